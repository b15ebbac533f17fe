-- BioHEL's GA: populations of rules that stay on a device, for several independent runs at once.
local core = require("gpuea.core")
local device = require("gpuea.device")
local errors = require("gpuea.errors")
local object = require("gpuea.object")
local rows = require("gpuea.rows")
local rule_fitness = require("gpuea.rule_fitness")
local schema = require("gpuea.schema")
local session = require("gpuea.session")
local text = require("gpuea.text")

local rule_population = {}

---@class ea.Score: ea.Counts
---@field class string
---@field conditions integer how many attributes the rule lists
---@field length number the share of each attribute that it shuts out, averaged over all of them
---@field fitness? number
---@field error? number its fitness without the weighted length

---@class ea.RulePopulation
local Population = object.class("a rule population")

---@type ea.Option[]
local OPTIONS = {
  { "size", "integer", default = 500, min = 1, max = 1e6 },
  { "runs", "integer", default = 1, min = 1, max = 1e5 },
  { "seed", "integer", min = 0 },
  { "default_class", "string" },
  { "max_conditions", "integer", default = 32, min = 1, max = 1000 },
  { "expressed", "integer", default = 15, min = 1, max = 128 },
  { "value_probability", "number", default = 0.75, min = 0, max = 1 },
  { "seeding", { "class", "frequency", "none" }, default = "class" },
  { "coverage_breakpoint", "number", default = 0.01, min = 1e-12, max = 1 },
  { "coverage_ratio", "number", default = 0.9, min = 0, max = 1 },
  { "weight_from", "integer", default = 11, min = 1, max = 1e9 },
  { "length_ratio", "number", default = 0.25, min = 0, max = 0.99 },
  { "weight_relax", "number", default = 0.9, min = 0, max = 1 },
  { "fixed_weight", "number", min = 0, max = 1e9 },
  { "patience", "integer", default = 0, min = 0, max = 1e9 },
  { "fitness", "function" },
}

---@type ea.Option[]
local BREED_OPTIONS = {
  { "tournament", "integer", default = 4, min = 1, max = 1000 },
  { "crossover", "number", default = 0.6, min = 0, max = 1 },
  { "mutation", "number", default = 0.6, min = 0, max = 1 },
  { "generalize", "number", default = 0.1, min = 0, max = 1 },
  { "specialize", "number", default = 0.1, min = 0, max = 1 },
}

---@param classes string[]
---@param name string?
---@return integer number from 1, or 0 for none
local function class_number(classes, name)
  for number, class in ipairs(classes) do
    if class == name then return number end
  end
  if name then
    errors.fail("rule_population: default_class: no row has the class %s", text.show(name))
  end
  return 0
end

---Counts the rules and gives them their fitness.
---@param self ea.RulePopulation
---@param state table
---@param stratum integer?
---@param occasion "evaluation"|"verdict"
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
  local handle, classes, on = rows.handle(source, "rule_population")
  local settings = schema.apply(OPTIONS, options, "rule_population")
  settings.seed = settings.seed or session.seed
  settings.default_class = class_number(classes, settings.default_class)
  local state = { handle = core.rule_population(handle, settings), rows = handle }
  state.size, state.runs, state.device, state.classes = settings.size, settings.runs, on, classes
  -- The function is not in the hidden state, as it may well refer to the population.
  local population = object.new(Population, { fitness = settings.fitness }, state)
  population:restart()
  return population
end

---Begins new runs on the rows that are left now, with new strata and other random numbers.
function Population:restart()
  local state, fitness = object.state(self, Population, "restart"), rawget(self, "fitness")
  core.start_rules(state.handle)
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
  for _, run in ipairs(core.run_states(object.state(self, Population, "finished").handle, false)) do
    if not run.finished then return false end
  end
  return true
end

---The fittest rule of a run, judged on all rows that are left. With no run named, it is that of
---the run whose fittest rule has the least error.
---@param run? integer
---@return ea.Rule
---@return ea.Score
function Population:best(run)
  local state = object.state(self, Population, "best")
  local handle = state.handle
  evaluate(self, state, nil, "verdict")
  device.finish(state.device, "best")
  local verdicts = core.run_states(handle, true)
  local winner =
    verdicts[schema.argument({ "run", "integer", min = 1, max = #verdicts }, run or 1, "best")]
  for _, verdict in ipairs(run and {} or verdicts) do
    if verdict.error < winner.error then winner = verdict end
  end
  local rule, score = core.read_rule(handle, winner.slot)
  score.error = winner.error
  score.fitness = winner.error + (rawget(self, "fitness") and 0 or winner.weight * score.length)
  return rule, score
end

---The rules that survived a run's last evaluation, and their scores.
---@param run? integer 1 if not given
---@return ea.Rule[]
---@return ea.Score[]
function Population:rules(run)
  local state, rules, scores = object.state(self, Population, "rules"), {}, {}
  local handle = state.handle
  device.finish(state.device, "rules")
  for i, standing in ipairs(core.standings(handle, run or 1)) do
    rules[i], scores[i] = core.read_rule(handle, standing.slot)
    scores[i].fitness = standing.fitness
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

return rule_population
