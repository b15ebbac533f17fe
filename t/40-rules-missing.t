#!/usr/bin/env t/run
-- The conditions `is missing` and `is not missing`: counting, text, refining, and the GA.
local tables = require("tables")
local tap = require("tap")
require("gpuea.base.context").quiet = true

math.randomseed(1)
local KINDS = { "few?", "real?", "seven?", "many?", "wide?", "one?", "constant?", "empty", "byte" }
local data, columns = tables.random(700, KINDS, 3)
local rules = {}
for a, attribute in ipairs(data.attributes) do
  for _, condition in ipairs({ { missing = "only" }, { except = attribute.values and {} } }) do
    local mixed = tables.random_rule(data, columns, 2)
    mixed[columns[a].name] = condition
    rules[#rules + 1] = mixed
    rules[#rules + 1] = { class = "c1", [columns[a].name] = condition }
  end
end

local want = tables.count(rules, columns)
local function counted(options) return ea.upload(data, options):evaluate(rules) end
tap.is(counted({ counting = "scalar" }), want, "counts row by row")
for _, device in ipairs(tap.devices()) do
  tap.is(counted({ device = device }), want, "counts on " .. tap.label(device))
  tap.is(counted({ device = device, index_memory = 0 }), want, "and with the smallest index")
end

local list = {
  { x1 = { missing = "only" }, x3 = { except = {} }, class = "c1" },
  { x1 = {}, x3 = { missing = "only" }, class = "c2" },
  default = "c3",
}
tap.is(ea.describe_rules(list, data), {
  "if x1 is missing and x3 is not missing then c1",
  "if x1 is not missing and x3 is missing then c2",
  "else c3",
}, "text")
for _, condition in ipairs({ { missing = "only", min = 1 }, { missing = "never" } }) do
  tap.raises('"only"', ea.describe_rules, { { x1 = condition, class = "c1" } }, data)
end
local refined = ea.refine(list, data, { "clean", "cautious-clean" })
tap.is(refined, list, "cleaning keeps both conditions")
tap.ok(
  ea.accuracy(ea.refine(list, data), data) >= ea.accuracy(list, data),
  "refining loses nothing"
)

-- The class depends only on which cells are missing.
for _, planted in ipairs({
  { x2 = { missing = "only" }, x3 = { except = {} } },
  { x5 = { missing = "only" }, x1 = {} },
  { x4 = { missing = "only" } },
}) do
  local labels = columns[#columns]
  for row = 1, #labels do
    labels[row] = tables.matches(planted, columns, row) and "yes" or "no"
  end
  local labelled = require("gpuea.data").from_columns(columns)
  planted.class = "yes"
  local places = { { counting = "scalar" }, { device = "cpu", index_memory = 0 } }
  places[#places + 1] = tap.card() and not tap.emulated and { device = tap.card() } or nil
  for _, options in ipairs(places) do
    options.seed = 1
    local goals = { { m = 5, cost = 0.5, default_class = "no" } }
    local population = ea.rule_population(
      ea.upload(labelled, options),
      { size = 100, goals = goals, expressed = 3, missing_tests = true, seed = 1 }
    )
    for _ = 1, 30 do
      population:breed { specialize = 0.3 }
      population:evaluate()
    end
    tap.is(population:best(), planted, "the GA finds " .. tap.dump(planted))
    goals[1].rule = planted
    population:restart(goals)
    tap.is(population:best(), planted, "and can start from it")
  end
  local plain = ea.rule_population(ea.upload(labelled, { device = "cpu" }), { goals = { {} } })
  plain:breed()
  plain:evaluate()
  tap.ok(not tap.dump((plain:rules())):find('missing="only"'), "but only if it is asked to")
  local model, result = ea.learn { train = labelled, device = "cpu", seed = 1 }
  local tests = #require("gpuea.base.tables").sorted_keys(planted) - 1
  tap.is({ result.train_accuracy, result.conditions }, { 1, tests }, "`auto` finds it")
  tap.has(tostring(model), " missing")
end

local function bred_on(device)
  local options =
    { size = 24, goals = { { m = 1 } }, missing_tests = true, expressed = 4, seed = 3 }
  local population = ea.rule_population(ea.upload(data, { device = device, seed = 2 }), options)
  for _ = 1, 3 do
    population:breed { mutation = 1, specialize = 0.5 }
    population:evaluate()
  end
  return { population:rules() }
end
local bred = bred_on("cpu")
tap.has(tap.dump(bred), 'missing="only"')
for _, device in ipairs(tap.devices()) do
  tap.is(bred_on(device), bred, "the same rules on " .. tap.label(device))
end
tap.done()
