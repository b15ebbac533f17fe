#!/usr/bin/env t/run
-- BioHEL's initialisation, operators and fitness against their published definitions.
local data_module = require("gpuea.data")
local tables = require("tables")
local tap = require("tap")

local NOTHING = { crossover = 0, mutation = 0, generalize = 0, specialize = 0, tournament = 1 }

local function mean(list, of)
  local sum = 0
  for i, item in ipairs(list) do
    local value = of(item, i)
    sum = sum + (value == true and 1 or value or 0)
  end
  return sum / #list
end

-- The rules after one generation in which only the given operators act, and those before it.
local function after(rows, options, operators)
  options.size, options.fitness = 4000, function() return 0 end
  local population = ea.rule_population(rows, options)
  local before, old_scores = population:rules()
  for key, value in pairs(NOTHING) do
    operators[key] = operators[key] or value
  end
  population:breed(operators)
  population:evaluate()
  local rules, scores = population:rules()
  return rules, scores, before, old_scores
end

local function new_share(rules, before)
  local known = {}
  for _, rule in ipairs(before) do
    known[tap.dump(rule)] = true
  end
  return mean(rules, function(rule) return not known[tap.dump(rule)] end)
end

local function conditions(score) return score.conditions end

math.randomseed(1)
local kinds = {}
for a = 1, 40 do
  kinds[a] = "byte"
end
local numeric = ea.upload((tables.random(3000, kinds, 3)))

local _ -- for the results of `after` that a case does not need
local rules, scores, before, old = after(numeric, {}, {})
tap.near(mean(old, conditions), 15, 0.2, "15 attributes are listed")
tap.near(
  mean(old, function(s) return (s.conditions - 15) ^ 2 end),
  40 * 0.375 * 0.625,
  0.8,
  "each independently"
)
for _, name in ipairs({ "x1", "x20", "x40" }) do
  tap.near(
    mean(before, function(rule) return rule[name] ~= nil end),
    0.375,
    0.03,
    name .. " is as likely as any"
  )
end
tap.near(
  mean(old, function(s) return s.length * 40 / s.conditions end),
  0.5,
  0.01,
  "intervals take half the range"
)
tap.is(mean(old, function(s) return s.correct > 0 end), 1, "every rule matches its seed row")
tap.near(
  mean(old, function(s) return s.class == "c1" end),
  1 / 3,
  0.03,
  "classes are equally likely"
)
tap.is(
  { new_share(rules, before), mean(scores, conditions) },
  { 0, mean(old, conditions) },
  "each enters one tournament of 1"
)

_, scores, _, old = after(numeric, {}, { generalize = 0.3 })
tap.near(mean(scores, conditions) - mean(old, conditions), -0.3, 0.03, "generalising")
_, scores, _, old = after(numeric, {}, { specialize = 0.3 })
tap.near(mean(scores, conditions) - mean(old, conditions), 0.3, 0.03, "specialising")
rules, scores, before, old = after(numeric, {}, { crossover = 0.6 })
tap.near(mean(scores, conditions), mean(old, conditions), 1e-9, "crossover keeps every condition")
tap.near(new_share(rules, before), 0.6, 0.04, "and acts on 60%")
rules, _, before = after(numeric, {}, { mutation = 0.6 })
tap.near(
  new_share(rules, before),
  0.6 * 0.87,
  0.05,
  "mutation acts on 60%, less bounds at the edge"
)

local nominal = ea.upload((tables.random(500, { "many" }, 2)))
_, _, _, old = after(nominal, {}, {})
tap.near(mean(old, function(s) return s.length end), 0.25, 0.01, "three values in four are let in")
_, scores = after(
  ea.upload((tables.random(500, { "pair" }, 2))),
  {},
  { generalize = 1, specialize = 1 }
)
tap.is(
  mean(scores, function(s) return s.length == 0.5 end),
  1,
  "specialising adds neither all values nor none"
)

-- The winner of four ranks has, on average, a fifth of the population before it.
local population =
  ea.rule_population(numeric, { size = 2000, fitness = function(s) return s.length end })
_, old = population:rules()
population:breed({ crossover = 0, mutation = 0, generalize = 0, specialize = 0 })
population:evaluate()
_, scores = population:rules()
local function rank(s)
  return mean(old, function(other) return other.length < s.length end)
end
tap.near(mean(scores, rank), 0.2, 0.01, "tournaments of four")

local function exception_length(s, b)
  local recall = s.correct / s.positives
  local coverage = recall < b / 3 and 0
    or b == 1 and recall
    or recall < b and 0.9 * recall / b
    or 0.9 + 0.1 * (math.min(recall, 3 * b, 1) - b) / (1 - b)
  return 2 - (s.matched > 0 and s.correct / s.matched or 0) - coverage
end

local data = tables.random(2000, { "few", "byte", "seven", "byte" }, 3)
local rows = ea.upload(data)
for _, breakpoint in ipairs({ 0.01, 0.1, 0.9 }) do
  population = ea.rule_population(rows, { coverage_breakpoint = breakpoint })
  local weight, worst, elite, best = 0, 0, true, nil
  for t = 0, 14 do
    if t == 10 then weight = best.error / best.length / 3 end
    if t == 10 and best.length == 0 then weight = 0.1 end
    local was = best and best.error + weight * best.length
    population:breed()
    population:evaluate()
    for _, s in ipairs(select(2, population:rules())) do
      local b = math.min(1, breakpoint * data.rows / data.class_rows[s.class])
      local difference = math.abs(s.fitness - weight * s.length - exception_length(s, b))
      if t < 10 or difference > 1e-12 then -- or the weight has been relaxed once
        difference = math.min(
          difference,
          math.abs(s.fitness - 0.9 * weight * s.length - exception_length(s, b))
        )
      end
      worst = difference <= worst and worst or difference
    end
    best = select(2, population:best())
    elite = elite and (not was or best.fitness <= was + 1e-12)
  end
  tap.near(worst, 0, 1e-12, "MDL fitness at breakpoint " .. breakpoint)
  tap.ok(elite, "the best rule is never lost")
end

-- A class of 294 in 1000 rows has b = 0.034014, for which the original gives 0.092958.
local x, y = { name = "x" }, { name = "y" }
for row = 1, 1000 do
  x[row], y[row] = row, row <= 294 and "yes" or "no"
end
population = ea.rule_population(
  ea.upload(data_module.from_columns({ x, y })),
  { default_class = "no", patience = 5 }
)
local generations = 0
repeat
  population:breed()
  population:evaluate()
  generations = generations + 1
until population:finished() or generations == 50
tap.near(select(2, population:best()).error, 0.092958, 1e-6, "the original's check value")
tap.is(generations, 16, "a run that cannot improve ends early")

-- One row in 20,000 is far out: cuts must let a rule take it alone.
for row = 1, 20000 do
  x[row], y[row] = row == 7 and 1e6 or math.random(), row == 7 and "yes" or "no"
end
population =
  ea.rule_population(ea.upload(data_module.from_columns({ x, y })), { default_class = "no" })
local rule, score = population:best()
tap.is(
  { rule, score.matched },
  { { class = "yes", x = { min = 500000 } }, 1 },
  "a rare extreme, with a round, open bound"
)
tap.done()
