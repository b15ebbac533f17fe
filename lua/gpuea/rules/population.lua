-- BioHEL's GA: populations of rules that stay on a device, for several independent runs at once.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local rows = require("gpuea.rules.rows")
local rule_fitness = require("gpuea.rules.fitness")
local rule_list = require("gpuea.rules.list")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local rule_population = {}

---@class ea.Score: ea.Counts
---@field class string
---@field conditions integer how many attributes the rule lists
---@field length number the share of each attribute that it shuts out, averaged over all of them;
---with goals, its number of tests
---@field fitness? number
---@field error? number its fitness without the weighted length

---@class ea.RulePopulation
local Population = object.class("a rule population")

-- stylua: ignore
---@type ea.Option[]
local OPTIONS = {
  { "size", "integer", default = 500, min = 1, max = 1e6, help = "rules in each run" },
  { "runs", "integer", default = 1, min = 1, max = 1e5, help = "for each list" },
  { "first_list", "integer", default = 1, min = 1, max = 1e9,
    help = "the number by which the first list draws its random numbers" },
  { "seed", "integer", min = 0, help = "of its random numbers (default: --seed)" },
  { "default_class", "string", help = "a class that no rule predicts" },
  { "max_conditions", "integer", default = 32, min = 1, max = 1000, help = "of a rule" },
  { "expressed", "integer", default = 15, min = 1, max = 128,
    help = "conditions in a new rule on average, or with goals at most" },
  { "value_probability", "number", default = 0.75, min = 0, max = 1,
    help = "the chance that a new nominal condition lets a value pass" },
  { "seeding", { "class", "frequency", "none" }, default = "class",
    help = "the row behind a new rule: classes evenly, rows evenly, or none" },
  { "coverage_breakpoint", "number", default = 0.01, min = 1e-12, max = 1,
    help = "the share of the rows that a rule aims to cover" },
  { "coverage_ratio", "number", default = 0.9, min = 0, max = 1,
    help = "the coverage term at the breakpoint" },
  { "weight_from", "integer", default = 11, min = 1, max = 1e9,
    help = "the first generation in which length has a weight" },
  { "length_ratio", "number", default = 0.25, min = 0, max = 0.99,
    help = "length's share of the best fitness in that generation" },
  { "weight_relax", "number", default = 0.9, min = 0, max = 1,
    help = "what a stall multiplies the weight by" },
  { "fixed_weight", "number", min = 0, max = 1e9, help = "a constant weight instead" },
  { "patience", "integer", default = 0, min = 0, max = 1e9,
    help = "generations without progress that end a run; 0 for no limit" },
  { "goals", "any", help = "an ea.Goal for each list, in place of BioHEL's fitness" },
  { "fitness", "function", help = "your own function of an ea.Score" },
  { "missing_tests", "boolean",
    help = "with goals: also try `is missing` and `is not missing` (default: only with gain)" },
  { "gain", "boolean", default = false,
    help = "look for the rules of a sum, by the gradients that the rows were given" },
  { "monotone", "any",
    help = 'with gain: a table from numeric attributes to "up" or "down"' },
}

rule_population.OPTIONS = OPTIONS

-- stylua: ignore
---@type ea.Option[]
local BREED_OPTIONS = {
  { "tournament", "integer", default = 4, min = 1, max = 1000, help = "entrants in each" },
  { "crossover", "number", default = 0.6, min = 0, max = 1, help = "its probability" },
  { "mutation", "number", default = 0.6, min = 0, max = 1, help = "its probability" },
  { "generalize", "number", default = 0.1, min = 0, max = 1,
    help = "the probability of dropping a condition" },
  { "specialize", "number", default = 0.1, min = 0, max = 1,
    help = "the probability of adding one" },
}

---@class ea.Goal
---@field m? number of the m-estimate, in rows
---@field cost? number of a test, in rows
---@field default_class? string that no rule predicts; if not given, the population's
---@field rule? ea.Rule to start from; the fitness then counts right rows less wrong ones
---@field ridge? number with `gain`: what is added to a rule's curvature
---@field penalty? number with `gain`: it is divided by 1, plus this for each test but the first
---@field least_rows? number with `gain`: how many a rule must match, and how many it must not

---@class ea.Candidate
---@field rule ea.Conditions
---@field gain number less the goal's penalty and cost
---@field matched number the list's rows that it matches
---@field gradient number their sum, after rounding
---@field curvature number their sum, after rounding
---@field length integer its number of tests
---@field sign integer that `monotone` demands of its weight: 1, -1, or 0 for none

---@type ea.Option[]
local GOAL = {
  { "m", "number", default = 0, min = 0, max = 1e15 },
  { "cost", "number", default = 0, min = 0, max = 1e300 },
  { "ridge", "number", default = 0, min = 0, max = 1e300 },
  { "penalty", "number", default = 0, min = 0, max = 1e15 },
  { "least_rows", "number", default = 0, min = 0, max = 1e15 },
  { "default_class", "string" },
  { "rule", "any" },
}

---@param classes string[]
---@param name string?
---@param caller string
---@return integer? number
local function default_number(classes, name, caller)
  return name and data.class_number(classes, name, caller .. ": default_class")
end

---@param goals any
---@param state table
---@return ea.Goal[] goals
---@return ea.Rule[] rules those that they have
local function checked_goals(goals, state)
  local lists = state.lists
  if type(goals) ~= "table" or #goals ~= lists then
    errors.fail("goals: expected a list of %d, one for each rule list", lists)
  end
  local checked, rules = {}, {}
  for l = 1, lists do
    checked[l] = schema.apply(GOAL, goals[l], "goals")
    checked[l].default_class = default_number(state.classes, checked[l].default_class, "goals")
      or state.default_class
    rules[#rules + 1] = checked[l].rule
  end
  return checked, rules
end

---@param monotone any
---@param attributes ea.Attribute[]
---@return integer[] # by attribute: 1 for up, -1 for down, and else 0
local function listed_trends(monotone, attributes)
  if type(monotone) ~= "table" then
    errors.fail('monotone: expected a table such as { age = "up" }, got %s', text.show(monotone))
  end
  local trends = tables.map(attributes, function() return 0 end)
  for key, trend in next, monotone do
    local a = rule_list.numbers(attributes)[key] or key
    if not trends[a] then errors.fail("monotone: there is no attribute %s", text.show(key)) end
    local name = attributes[a].name
    if attributes[a].values then errors.fail("monotone: %s is not numeric", text.show(name)) end
    trends[a] = schema.argument({ name, { "up", "down" } }, trend, "monotone") == "up" and 1 or -1
  end
  return trends
end

---@param settings table changed in place, to what the core takes
---@param lists integer
---@param attributes ea.Attribute[]
local function prepare_gain(settings, lists, attributes)
  if not settings.gain then
    if settings.monotone ~= nil then errors.fail("rule_population: monotone needs gain") end
    return
  end
  if settings.fitness then errors.fail("rule_population: give either gain or fitness") end
  settings.missing_tests = settings.missing_tests ~= false
  if settings.monotone ~= nil then
    settings.trends = listed_trends(settings.monotone, attributes)
  end
  if settings.goals ~= nil then return end
  settings.goals = {}
  for l = 1, lists do
    settings.goals[l] = {}
  end
end

---Counts the rules and gives them their fitness.
---@param self ea.RulePopulation
---@param state table
---@param stratum integer?
---@param occasion "evaluation"|"find_best"
local function evaluate(self, state, stratum, occasion)
  local own = rawget(self, "own_fitness")
  if own then core.evaluate_population(state.handle, stratum, "collect") end
  core.evaluate_population(state.handle, stratum, occasion, own and own())
end

---Makes a population for each run, and evaluates it on the first stratum.
---@param source ea.Rows
---@param options? table
---@return ea.RulePopulation
function rule_population.new(source, options)
  local handle, classes, on, lists, attributes = rows.handle(source, "rule_population")
  local settings = schema.apply(OPTIONS, options, "rule_population")
  settings.seed = settings.seed or context.seed
  prepare_gain(settings, lists, attributes)
  settings.default_class = default_number(classes, settings.default_class, "rule_population") or 0
  local state = { handle = core.rule_population(handle, settings), rows = handle, lists = lists }
  state.size, state.runs, state.gain = settings.size, lists * settings.runs, settings.gain
  state.device, state.classes, state.default_class = on, classes, settings.default_class
  -- The function is not in the hidden state, as it may well refer to the population.
  local population = object.new(Population, { fitness = settings.fitness }, state)
  device.mention_overflow(on)
  population:restart(settings.goals)
  return population
end

---Begins new runs on the rows that are left now, with new strata and other random numbers.
---@param goals? ea.Goal[] one for each list; if not given, as before
function Population:restart(goals)
  local state, fitness = object.state(self, Population, "restart"), rawget(self, "fitness")
  if goals ~= nil then
    state.goals, state.start_rules = checked_goals(goals, state)
  end
  core.start_rules(state.handle, state.goals, state.start_rules)
  rawset(self, "own_fitness", fitness and rule_fitness.prepare(fitness, state))
  evaluate(self, state, 1, "evaluation")
end

---Replaces each run's rules with children, by selection, crossover, mutation, generalising and
---specialising.
---@param options? table
function Population:breed(options)
  local handle = object.state(self, Population, "breed").handle
  core.breed_rules(handle, schema.apply(BREED_OPTIONS, options, "breed"))
end

---Scores the rules on a stratum, or on all rows that are left, and lets the elite back in.
---@param stratum? ea.Stratum|ea.Rows
function Population:evaluate(stratum)
  local state = object.state(self, Population, "evaluate")
  evaluate(self, state, rows.stratum_number(stratum, state.rows, "evaluate"), "evaluation")
end

---Whether every run has gone `patience` generations without progress. It waits for the device.
---@return boolean
function Population:finished()
  return core.runs_finished(object.state(self, Population, "finished").handle)
end

---With `gain`: each list's fittest rules on all its rows, best first. No two test the same
---attributes, and all gain something, so there may be fewer or none. It waits for the device.
---@param count? integer the most for each list; 1 if not given
---@return ea.Candidate[][] # by list
function Population:fittest(count)
  local state = object.state(self, Population, "fittest")
  if not state.gain then errors.fail("fittest: the population needs the option gain") end
  if count == nil then count = 1 end
  schema.argument({ "count", "integer", min = 1, max = 1000 }, count, "fittest")
  return core.fittest_rules(state.handle, count)
end

---@param self ea.RulePopulation
---@param caller string
---@return table state of a population whose rules have classes
local function covering_state(self, caller)
  local state = object.state(self, Population, caller)
  if state.gain then errors.fail("%s: with gain, call fittest instead", caller) end
  return state
end

---Scores the fittest rule of each run on all rows that are left, and waits for the device.
---@param self ea.RulePopulation
---@param caller string
---@return table state
local function judged(self, caller)
  local state = covering_state(self, caller)
  evaluate(self, state, nil, "find_best")
  device.finish(state.device, caller)
  return state
end

---@param self ea.RulePopulation
---@param score table with the `error` and the `weight` of its run's verdict
local function add_fitness(self, score)
  score.fitness = score.error + (rawget(self, "fitness") and 0 or score.weight * score.length)
  score.weight = nil
end

---For each list, the rule with the least error among its runs' fittest, judged on all its rows that
---are left. A list with no rows that a rule could get right has none.
---@return table<integer, ea.Rule>
---@return table<integer, ea.Score>
function Population:best_each()
  local rules, scores = core.best_rules(judged(self, "best_each").handle)
  for _, score in pairs(scores) do
    add_fitness(self, score)
  end
  return rules, scores
end

---The fittest rule of a run, judged on all rows that are left. With no run named, it is the first
---list's as in `best_each`.
---@param run? integer
---@return ea.Rule?
---@return ea.Score?
function Population:best(run)
  local runs = object.state(self, Population, "best").runs
  if run == nil then
    local rules, scores = self:best_each()
    return rules[1], scores[1]
  end
  schema.argument({ "run", "integer", min = 1, max = runs }, run, "best")
  local handle = judged(self, "best").handle
  local verdict = core.best_of_run(handle, run)
  local rule, score = core.read_rule(handle, verdict.slot)
  if not score then return nil, nil end
  score.error, score.weight = verdict.error, verdict.weight
  add_fitness(self, score)
  return rule, score
end

---The rules that survived a run's last evaluation, and their scores.
---@param run? integer 1 if not given
---@return ea.Rule[]
---@return ea.Score[]
function Population:rules(run)
  local state, rules, scores = covering_state(self, "rules"), {}, {}
  local handle = state.handle
  device.finish(state.device, "rules")
  for i, ranked in ipairs(core.survivors(handle, run or 1)) do
    rules[i], scores[i] = core.read_rule(handle, ranked.slot)
    if not rules[i] then break end -- the run is idle
    scores[i].fitness = ranked.fitness
  end
  return rules, scores
end

---Releases its device memory. The collector does the same, but later.
function Population:free()
  local state = object.state(self, Population, "free")
  core.free(state.handle)
  for _, view in ipairs(state.views or {}) do
    view:free()
  end
end

function Population:__tostring()
  local state = object.state(self, Population, "tostring")
  return ("%s of %s"):format(text.count(state.runs, "run"), text.count(state.size, "rule"))
end

---@param source ea.Rows
---@param settings {population: integer, max_conditions: integer}
---@return number # runs that the device has memory for
function rule_population.runs_that_fit(source, settings)
  local handle, _, on = rows.handle(source, "runs_that_fit")
  if on.name == "cpu" then return math.huge end
  return core.free_bytes(device.handle(on))
    / core.run_bytes(handle, settings.population, settings.max_conditions)
end

return rule_population
