#!/usr/bin/env t/run
-- The GA on every device: its rules are what its counts say, and a seed fixes them.
local tables = require("tables")
local tap = require("tap")

local KINDS = {
  "few",
  "byte?",
  "real?",
  "constant",
  "empty",
  "skewed",
  "vast",
  "one",
  "pair?",
  "seven",
  "many?",
  "wide?",
}
local WIDE = {}
for a = 1, 300 do
  WIDE[a] = KINDS[a % 3 + 1]
end

local function evolve(rows, population, generations)
  for generation = 1, generations do
    population:breed({ generalize = 0.3, specialize = 0.3 })
    population:evaluate(generation < generations and rows:stratum(generation + 1) or rows)
  end
end

local function counts_of(scores)
  local counts = {}
  for i, score in ipairs(scores) do
    counts[i] = { matched = score.matched, correct = score.correct, positives = score.positives }
  end
  return counts
end

local cases = {
  { "mixed", 700, KINDS, { size = 33, runs = 2, expressed = 3, weight_from = 2 } },
  {
    "strata",
    900,
    KINDS,
    { size = 20, runs = 3, expressed = 3, default_class = "c2", seeding = "frequency" },
    5,
  },
  { "long rules", 200, WIDE, { size = 9, expressed = 70, max_conditions = 100, seeding = "none" } },
  {
    "a cap",
    300,
    KINDS,
    { size = 16, max_conditions = 2, patience = 1, weight_from = 1, runs = 2 },
  },
  { "many values", 900, { "wide?", "few", "wide" }, { size = 24, expressed = 2 } },
  { "one rule", 1, KINDS, { size = 1 } },
  { "more strata than rules", 400, KINDS, { size = 2, expressed = 2 }, 9 },
}
if not tap.emulated then
  cases[#cases + 1] = { "large", 3000, KINDS, { size = 600, expressed = 3, weight_from = 2 }, 2 }
end

for number, case in ipairs(cases) do
  math.randomseed(number)
  local data, columns = tables.random(case[2], case[3], 3)
  local function history(upload)
    upload.strata = case[5]
    local rows = ea.upload(data, upload)
    local population, gone, seen = ea.rule_population(rows, case[4]), {}, {}
    for attempt = 1, 2 do
      evolve(rows, population, 6)
      local best, score = population:best()
      local rules, scores = population:rules(case[4].runs)
      seen[attempt] = { rules = rules, scores = scores, best = best, score = score, gone = gone }
      if score.matched == rows:count() then break end
      gone = setmetatable({}, { __index = gone })
      tables.remove(best, columns, gone)
      rows:remove(best)
      population:restart()
    end
    return seen
  end

  local want = history({ device = "cpu", counting = "scalar" })
  for _, seen in ipairs(want) do
    tap.is(
      counts_of(seen.scores),
      tables.count(seen.rules, columns, seen.gone),
      case[1] .. ": counts of the rules as read"
    )
    tap.is(
      counts_of({ seen.score }),
      tables.count({ seen.best }, columns, seen.gone),
      case[1] .. ": counts of the best"
    )
    local allowed = true
    for _, score in ipairs(seen.scores) do
      allowed = allowed
        and score.class ~= case[4].default_class
        and score.conditions <= (case[4].max_conditions or 32)
    end
    tap.ok(allowed, case[1] .. ": no default class, and within the cap")
  end
  for _, device in ipairs(tap.devices()) do
    tap.is(history({ device = device }), want, case[1] .. ": " .. tap.label(device))
    tap.is(
      history({ device = device, index_memory = 0 }),
      want,
      case[1] .. ", small index: " .. tap.label(device)
    )
  end
  if tap.card() and (number == 4 or not tap.emulated) then
    tap.is(
      history({ device = tap.card(), counting = "published" }),
      want,
      case[1] .. ": published kernels"
    )
  end
end

math.randomseed(9)
local data = tables.random(600, { "few", "byte", "seven" }, 2)
for _, device in ipairs(tap.devices()) do
  local rows = ea.upload(data, { device = device, strata = 3 })
  local function outcome(options)
    options.size = 12
    local population = ea.rule_population(rows, options)
    evolve(rows, population, 8)
    return { population:best(1) }
  end
  local alone = outcome({ patience = 2, weight_from = 1 })
  tap.is(
    outcome({ patience = 2, weight_from = 1, runs = 4 }),
    alone,
    "a run ignores its batch, " .. tap.label(device)
  )
  local score = outcome({
    fitness = function(s) return s.conditions > 0 and 0 / 0 or s.correct end,
    expressed = 1,
  })[2]
  tap.is(
    { score.conditions, score.fitness },
    { 0, score.correct },
    "a fitness in Lua, NaN being the worst"
  )
end

local population = ea.rule_population(ea.upload(data), { size = 12 })
local handle =
  require("gpuea.base.object").state(population, getmetatable(population), "test").handle
local unweighted = 0
for _ = 1, 12 do
  population:breed()
  population:evaluate()
  population:best()
  local weight = require("gpuea.core").best_of_run(handle, 1).weight
  unweighted = unweighted + (weight == 0 and 1 or 0)
end
tap.is(unweighted, 10, "ten generations have no weight")
tap.is(tostring(population), "1 run of 12 rules", "a population as text")
tap.is(tostring(ea.upload(data):stratum(2)), "stratum 2", "a stratum as text")

local ages = ea.load(tap.write("ages.csv", "age,y\n40,a\n44,b\n45,a\n49,b\n?,a\n"))
local whole = true
for _, rule in ipairs((ea.rule_population(ea.upload(ages), { seeding = "none" }):rules())) do
  local age = rule.age or {}
  whole = whole and (age.min or 0) % 1 == 0 and (age.max or 0) % 1 == 0
end
tap.ok(whole, "whole numbers with missing cells get whole bounds")
tap.done()
