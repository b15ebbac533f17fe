-- BioHEL (Bacardit, Burke and Krasnogor, 2009): a GA finds one rule, the rows that it covers are
-- removed, and so on until no good rule is left. Copy this file to change the loop or the fitness.
local auto = require("biohel.auto")
local batches = require("biohel.batches")
local ea = require("gpuea")
local input = require("biohel.input")
local original = require("biohel.original")
local report = require("biohel.report")

-- stylua: ignore
local options = ea.options {
  about = "Learns an ordered list of rules from a table. "
    .. "With no --train, it uses a bundled example.",
  words = { "original", "train", "test" },
  defaults = original.defaults,
  { "train", "path", help = "ARFF, KEEL or delimited text, plain or gzipped; - is standard input" },
  { "test", "path", help = "rows to measure accuracy on" },
  { "folds", "integer", min = 2, max = 1000, help = "measure it by cross-validation" },
  { "model", "path", help = "save the rules here, for predict and export" },
  { "report", "path", help = "write a page of HTML on the run here" },
  { "class_weights", "list", help = "balanced, or CLASS=WEIGHT,..." },
  { "preset", { "auto", "classic" }, default = "auto",
    help = "auto tunes itself; classic is the published BioHEL" },
  { "original", "path", help = "a config file of the original BioHEL; also prints as that does" },
  { "ensemble", "integer", default = 1, min = 1, max = 1e5, help = "lists that vote" },
  { "max_rules", "integer", min = 0, help = "in one list" },
  { "max_conditions", "integer", default = 32, min = 1, max = 1000, help = "in one rule" },
  { "seconds", "number", min = 0, help = "stop learning after so long" },
  { "refine", "boolean", default = false, help = "clean, prune and swap the rules afterwards" },
  { "default_class", "string", help = "major (classic's), minor, disabled (auto's) or a class" },
  { "strata", "integer", min = 1, max = 1000, help = "a generation sees one in N rows" },
  { "coverage_breakpoint", "number", min = 1e-12, max = 1,
    help = "classic: the share of rows a rule aims at (default: 0.01)" },
  { "population", "integer", min = 1, max = 1e6, help = "rules in a run of the GA" },
  { "generations", "integer", min = 1, max = 1e9, help = "of a run" },
  { "repetitions", "integer", min = 1, max = 1e5, help = "runs for each rule" },
  { "patience", "integer", min = 0, max = 1e9,
    help = "idle generations that end a run early; 0 for never" },
  { "tournament", "integer", default = 4, min = 1, max = 1000, help = "entrants in each" },
  { "crossover", "number", default = 0.6, min = 0, max = 1, help = "its probability" },
  { "mutation", "number", default = 0.6, min = 0, max = 1, help = "its probability" },
  { "generalize", "number", default = 0.1, min = 0, max = 1,
    help = "probability of dropping a condition" },
  { "specialize", "number", min = 0, max = 1, help = "probability of adding one" },
  { "counting", { "index", "published", "scalar" }, default = "index",
    help = "how rules are counted; the result is the same" },
  { "share_rows", "boolean",
    help = "each MPI rank holds only some rows (default: for one list from a large table)" },
  unpack(input.FILE_OPTIONS),
}

local MAX_REJECTIONS = 3

---One rule list to learn. Its rules are a sound model at every moment.
---@class biohel.Job
---@field part ea.Data|ea.Part
---@field rules ea.RuleList
---@field goal? ea.Goal
---@field setting? biohel.Setting
---@field done? boolean

---How to learn: settings as in `options`, and these.
---@class biohel.Method
---@field [string] any
---@field accepts fun(batch: biohel.Batch, l: integer, rule: ea.Rule, score: ea.Score): boolean
---@field afterwards? fun(batch: biohel.Batch)

local given = input.read(options)
if options.original then original.prepare(options, given) end

---@class biohel.Learner
local learner = { options = options, given = given }

---@param number integer
---@return integer # a seed of its own for each number
function learner.seed(number) return (options.seed + number * 2 ^ 32) % 2 ^ 53 end

---Runs the GA for every list, all repetitions at once.
---@param batch biohel.Batch
---@param goals? ea.Goal[]
---@param seed integer of a new population, if the batch has none
---@return table<integer, ea.Rule>? # by list; nothing if time ran out
---@return table<integer, ea.Score>?
function learner.evolve(batch, goals, seed)
  local rows, method, population = batch.rows, batch.method, batch.population
  if population then
    population:restart(goals)
  else
    population = ea.rule_population(rows, {
      size = method.population,
      runs = method.repetitions,
      first_list = batch.first,
      seed = seed,
      goals = goals,
      default_class = given.default_class,
      max_conditions = options.max_conditions,
      expressed = method.expressed,
      value_probability = method.value_probability,
      seeding = method.seeding,
      coverage_breakpoint = method.coverage_breakpoint,
      coverage_ratio = method.coverage_ratio,
      weight_from = method.weight_from,
      length_ratio = method.length_ratio,
      weight_relax = method.weight_relax,
      fixed_weight = method.fixed_weight,
      patience = method.patience,
      -- For a fitness of your own with --preset classic, lower being better:
      -- fitness = function(score) return -(score.correct + 1) / (score.matched + 2) end,
    })
    batch.population = population
  end
  local breeding = {
    tournament = options.tournament,
    crossover = options.crossover,
    mutation = options.mutation,
    generalize = options.generalize,
    specialize = method.specialize,
  }
  local stage = report.stage(batch)
  for generation = 1, method.generations do
    batch.late = batches.is_late(given.train, method.seconds)
    if batch.late then return nil end
    ea.progress("%s, generation %d, %.1f s", stage, generation, ea.clock())
    population:breed(breeding)
    population:evaluate(generation < method.generations and rows:stratum(generation + 1) or rows)
    -- Asking makes a card wait, and a finished run stands still, so ask only now and then.
    if generation % 5 == 0 and population:finished() then break end
  end
  return population:best_each()
end

---Gives a list the best default for the rows that it has left.
---@param batch biohel.Batch
---@param l integer
---@return boolean # whether a rule could still get one of those right
function learner.settle(batch, l)
  local left, by_class = batch.rows:count(nil, l)
  local best = left > 0 and input.commonest(given.train, by_class) or given.commonest
  local fixed = batch[l].goal and batch[l].goal.default_class or given.default_class
  batch[l].rules.default = fixed or best
  return left > (by_class[fixed] or 0)
end

---Adds rules to the lists, one at a time, until none is worth having.
---@param batch biohel.Batch
local function cover(batch)
  local method, parts, goals, rejections = batch.method, {}, {}, {}
  for l, job in ipairs(batch) do
    parts[l], goals[l], rejections[l] = job.part, job.goal, 0
  end
  batch.rows:reset(parts)
  while true do
    local ends, taken = {}, {}
    for l in pairs(rejections) do
      local rules = batch[l].rules
      if
        not learner.settle(batch, l)
        or #rules == method.max_rules
        or rejections[l] == MAX_REJECTIONS
      then
        ends[l], rejections[l] = { class = rules.default }, nil
      end
    end
    if not next(rejections) then return end
    batch.rows:remove_each(ends) -- a list with no rows is idle
    local rules, scores = learner.evolve(batch, goals[1] and goals, options.seed)
    if not (rules and scores) then return end
    for l, rule in pairs(rules) do
      if method.accepts(batch, l, rule, scores[l]) then
        table.insert(batch[l].rules, rule)
        taken[l], rejections[l] = rule, 0
      else
        rejections[l] = rejections[l] + 1
      end
    end
    batch.rows:remove_each(taken)
  end
end

---Learns the jobs, on all ranks, and as many at once as suits the device.
---@param rows ea.Rows
---@param jobs biohel.Job[]
---@param method biohel.Method
function learner.learn(rows, jobs, method)
  local own = batches.deal(given.train, rows, jobs, method)
  for _, batch in ipairs(own) do
    cover(batch)
    if method.afterwards and not batch.late then method.afterwards(batch) end
    if batch.population then batch.population:free() end
    if batch.late then break end
    for _, job in ipairs(batch) do
      job.done = true
    end
  end
  batches.collect(given.train, jobs, own)
end

---The published algorithm.
---@param tasks biohel.Task[]
local function classic(tasks)
  local method = input.settings(options, {
    strata = 1,
    coverage_breakpoint = 0.01,
    population = 500,
    generations = 50,
    repetitions = 2,
    patience = 20,
    specialize = 0.1,
  })
  local rows, jobs = input.upload(given, method, #tasks * options.ensemble), {}
  local all, totals = rows:count()

  -- A rule must get a third of the way to its breakpoint, and its class must lead among its rows.
  function method.accepts(_, l, rule, score)
    local breakpoint = math.min(1, method.coverage_breakpoint * all / totals[rule.class])
    if score.correct == 0 or score.correct / score.positives < breakpoint / 3 then return false end
    if 2 * score.correct > score.matched then return true end
    local _, matched = rows:count(rule, l)
    for class, count in pairs(matched) do
      if class ~= rule.class and count >= score.correct then return false end
    end
    return true
  end

  for _, task in ipairs(tasks) do
    for i = 1, options.ensemble do
      task.jobs[i] = { part = task.part, rules = {} }
      jobs[#jobs + 1] = task.jobs[i]
    end
  end
  learner.learn(rows, jobs, method)
end

local tasks = input.tasks(given, options.folds)
local finished = ea.interruptible(function()
  if options.preset == "classic" then return classic(tasks) end
  auto.learn(learner, tasks)
end)
report.finish(options, given, tasks, finished)
