-- BioHEL (Bacardit, Burke and Krasnogor, 2009): a GA finds one rule, the rows that it covers are
-- removed, and so on until no good rule is left. Copy this file to change the loop or the fitness.
local ea = require("gpuea")

-- stylua: ignore
local options = ea.options {
  about = "Learns an ordered list of rules from a table. "
    .. "With no --train, it uses a bundled example.",
  { "train", "path", help = "ARFF or CSV, plain or gzipped" },
  { "test", "path", help = "rows to measure accuracy on" },
  { "model", "path", help = "save the rules here, for predict and export" },
  { "target", "string", help = "the class column, by name or number (default: the last)" },
  { "ignore", "list", help = "columns to leave out" },
  { "nominal", "list", help = "columns to read as categories, whatever they hold" },
  { "preset", { "classic" }, default = "classic",
    help = "classic is BioHEL, but for early ends by --patience" },
  { "strata", "integer", default = 1, min = 1, max = 1000,
    help = "a generation sees one in N rows" },
  { "coverage_breakpoint", "number", default = 0.01, min = 1e-12, max = 1,
    help = "the share of rows a rule aims at; more gives fewer rules" },
  { "default_class", "string", default = "major", help = "major, minor, disabled or a class" },
  { "max_rules", "integer", min = 0, help = "stop at this many rules" },
  { "max_conditions", "integer", default = 32, min = 1, max = 1000, help = "in one rule" },
  { "seconds", "number", min = 0, help = "stop learning after so long" },
  { "refine", "boolean", default = false, help = "clean, prune and swap the rules afterwards" },
  { "population", "integer", default = 500, min = 1, max = 1e6, help = "rules in a run of the GA" },
  { "generations", "integer", default = 50, min = 1, max = 1e9, help = "of a run" },
  { "repetitions", "integer", default = 2, min = 1, max = 1e5, help = "runs for each rule" },
  { "patience", "integer", default = 20, min = 0, max = 1e9,
    help = "idle generations that end a run early; 0 for never" },
  { "tournament", "integer", default = 4, min = 1, max = 1000, help = "entrants in each" },
  { "crossover", "number", default = 0.6, min = 0, max = 1, help = "its probability" },
  { "mutation", "number", default = 0.6, min = 0, max = 1, help = "its probability" },
  { "generalize", "number", default = 0.1, min = 0, max = 1,
    help = "probability of dropping a condition" },
  { "specialize", "number", default = 0.1, min = 0, max = 1, help = "probability of adding one" },
  { "counting", { "index", "published", "scalar" }, default = "index",
    help = "how rules are counted; the result is the same" },
}

local MAX_REJECTIONS = 3
local PROGRESS = "%d rules, %d rows to cover, generation %d, %.1f s"

if not options.train then
  if options.test then ea.usage_error("--test needs --train") end
  ea.notice("no --train given, so learning from the bundled example of loans")
  options.train, options.test =
    "bundled:examples/loans-train.csv", "bundled:examples/loans-test.csv"
end
local train = ea.load(
  options.train,
  { target = options.target, ignore = options.ignore, nominal = options.nominal }
)
local test = options.test and ea.load(options.test, { like = train })
if options.model then ea.check_model_path(options.model, train) end
local rows = ea.upload(train, { strata = options.strata, counting = options.counting })

---The class with the most rows, or with `sign` -1 the fewest. The first one wins a tie.
---@param by_class table<string, integer>
---@param sign? integer
---@return string
local function commonest(by_class, sign)
  local best = train.classes[1]
  for _, class in ipairs(train.classes) do
    if (by_class[class] - by_class[best]) * (sign or 1) > 0 then best = class end
  end
  return best
end

---@return string? # no rule predicts it, so its rows serve only as negatives
local function default_class()
  local choice = options.default_class
  if choice == "disabled" then return nil end
  if choice == "major" or choice == "minor" then
    return commonest(train.class_rows, choice == "major" and 1 or -1)
  end
  if not train.class_rows[choice] then
    ea.usage_error(
      ('--default-class: expected major, minor, disabled or a class, got "%s"'):format(choice)
    )
  end
  return choice
end

local rules = { default = default_class() }

---@return integer # how many rows a rule could still get right
local function rows_to_cover()
  local left, by_class = rows:count()
  return left - (by_class[rules.default] or 0)
end

---Runs the GA, all its repetitions at once.
---@param population ea.RulePopulation
---@return ea.Rule? # none if time ran out, so that a short run is the start of the full one
---@return ea.Score?
local function evolve(population)
  local breeding = {
    tournament = options.tournament,
    crossover = options.crossover,
    mutation = options.mutation,
    generalize = options.generalize,
    specialize = options.specialize,
  }
  local left = rows_to_cover()
  for generation = 1, options.generations do
    if ea.clock() >= (options.seconds or math.huge) then return nil end
    ea.progress(PROGRESS, #rules, left, generation, ea.clock())
    population:breed(breeding)
    population:evaluate(generation < options.generations and rows:stratum(generation + 1) or rows)
    -- Asking makes a card wait, and a finished run stands still, so ask only now and then.
    if generation % 5 == 0 and population:finished() then break end
  end
  return population:best()
end

---A rule must get a third of the way to its breakpoint, and its class must lead among its rows.
---@param rule ea.Rule
---@param score ea.Score
---@return boolean
local function acceptable(rule, score)
  local breakpoint =
    math.min(1, options.coverage_breakpoint * train.rows / train.class_rows[rule.class])
  if score.correct == 0 or score.correct / score.positives < breakpoint / 3 then return false end
  if 2 * score.correct > score.matched then return true end
  local _, matched = rows:count(rule)
  for class, count in pairs(matched) do
    if class ~= rule.class and count >= score.correct then return false end
  end
  return true
end

local function learn()
  local population, rejections = nil, 0
  while rejections < MAX_REJECTIONS and rows_to_cover() > 0 and #rules ~= options.max_rules do
    if population then
      population:restart()
    else
      population = ea.rule_population(rows, {
        size = options.population,
        runs = options.repetitions,
        default_class = rules.default,
        max_conditions = options.max_conditions,
        coverage_breakpoint = options.coverage_breakpoint,
        patience = options.patience,
        -- For a fitness of your own, lower being better:
        -- fitness = function(score) return -(score.correct + 1) / (score.matched + 2) end,
      })
    end
    local rule, score = evolve(population)
    if not (rule and score) then
      return ea.notice("time is up: these are the rules learned so far")
    elseif acceptable(rule, score) then
      rules[#rules + 1], rejections = rule, 0
      rows:remove(rule)
    else
      rejections = rejections + 1
    end
  end
end

local finished = ea.interruptible(learn)
local left, by_class = rows:count()
rules.default = rules.default or commonest(left > 0 and by_class or train.class_rows)
if finished and options.refine then
  finished = ea.interruptible(function() rules = ea.refine(rules, train) end)
end
if not finished then ea.notice("interrupted: these are the rules learned so far") end

local model = ea.model(rules, train)
local quality = model:assess(test or train)

local lines, conditions = ea.describe_rules(rules, train)
local result = {
  rules = #rules,
  conditions = conditions,
  rule_list = lines,
  train_accuracy = test and ea.accuracy(rules, train) or quality.accuracy,
  test_accuracy = test and quality.accuracy,
  balanced_accuracy = quality.balanced_accuracy,
  classes = quality.classes,
  confusion = quality.confusion,
  device = rows.device.name,
  seed = options.seed,
}
result.seconds = ea.clock()
local report = {
  tostring(model) .. "\n",
  ("rules: %d, conditions: %d"):format(#rules, conditions),
  ("train accuracy: %.2f%% of %d rows"):format(100 * result.train_accuracy, train.rows),
  test and ("test accuracy:  %.2f%% of %d rows"):format(100 * result.test_accuracy, test.rows)
    or "These figures are for the rows that it learned from. For fair ones, give others as --test.",
  tostring(quality),
}
-- The file and the printout each survive the other's failure, such as a full disk or a closed pipe.
local _, problem = pcall(function() return options.model and model:save(options.model) end)
ea.result(result, table.concat(report, "\n"))
if problem then error(problem, 0) end
if not options.json then
  ea.notice(("%.2f s on %s, seed %d"):format(result.seconds, result.device, options.seed))
end
