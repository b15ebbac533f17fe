#!/usr/bin/env t/run
-- Several lists on one upload: folds, weights, blurred copies, goals and focus, on every device.
local core = require("gpuea.core")
local data_module = require("gpuea.data")
local tables = require("tables")
local tap = require("tap")

local KINDS = { "few", "byte?", "real?", "constant", "empty", "pair?", "seven", "many?", "wide?" }
local ROWS = 700

math.randomseed(1)
local _, columns = tables.random(ROWS, KINDS, 3)
local ids, labels = { name = "id" }, columns[#columns]
for row = 1, ROWS do
  ids[row] = row
end
table.insert(columns, 1, ids)
local data = data_module.from_columns(columns)

local function rows_of(part)
  return core.column_cells(data_module.handle(part == data and data or part:data(), "test"), 1)
end

local function outside(part)
  local gone = {}
  for row = 1, ROWS do
    gone[row] = true
  end
  for _, row in ipairs(rows_of(part)) do
    gone[row] = nil
  end
  return gone
end

-- Folds

local folds, times_held, even, apart = ea.folds(data, 7), {}, true, true
for _, fold in ipairs(folds) do
  local not_trained = outside(fold.train)
  for _, row in ipairs(rows_of(fold.test)) do
    times_held[row], apart = (times_held[row] or 0) + 1, apart and not_trained[row]
  end
  for class, count in pairs(fold.test:data().class_rows) do
    even = even and math.abs(count - data.class_rows[class] / 7) < 1
  end
  apart = apart and fold.train.rows == 600 and fold.test.rows == 100
end
tap.is(table.concat(times_held), ("1"):rep(ROWS), "each row is held out once")
tap.ok(apart, "and is then not trained on")
tap.ok(even, "folds share each class evenly")
tap.is(rows_of(ea.folds(data, 7)[2].test), rows_of(folds[2].test), "a seed fixes them")
tap.ok(
  tap.dump(rows_of(ea.folds(data, 7, { seed = 2 })[2].test)) ~= tap.dump(rows_of(folds[2].test)),
  "and another changes them"
)
local nested, held = true, outside(folds[1].train)
for _, fold in ipairs(ea.folds(folds[1].train, 3)) do
  for _, row in ipairs(rows_of(fold.train)) do
    nested = nested and not held[row] and fold.train.rows == 400
  end
end
tap.ok(nested, "folds of a part stay inside it")
local single = ea.folds(data, ROWS)[1].test:data()
tap.is({ single.rows, single.classes }, { 1, data.classes }, "a part's copy knows all classes")
tap.is(ea.upload(single, { copies = 3 }):count(), 1, "and can be uploaded")
tap.raises("101 folds need as many rows, and there are 100", ea.folds, folds[1].test, 101)
tap.raises("count: expected a whole number from 2", ea.folds, data, 1)
local other = ea.upload(single)
tap.raises("reset: the part is of another data set", other.reset, other, { folds[1].train })

-- Counts

local function plain_count(rule, gone, weigh)
  local by_class = { c1 = 0, c2 = 0, c3 = 0 }
  for row = 1, ROWS do
    if not gone[row] and tables.matches(rule, columns, row) then
      by_class[labels[row]] = by_class[labels[row]] + (weigh and weigh(row) or 1)
    end
  end
  return by_class
end

local parts = { folds[1].train, data, folds[2].test }
for _, device in ipairs(tap.devices()) do
  math.randomseed(2)
  local rows, gone, got, want = ea.upload(data, { device = device }), {}, {}, {}
  rows:reset(parts)
  for l, part in ipairs(parts) do
    gone[l] = outside(part)
  end
  for _ = 1, 6 do
    local taken, probe = {}, tables.random_rule(data, columns, 1)
    for l = 1, #parts do
      taken[l] = math.random() < 0.7 and tables.random_rule(data, columns, 3) or nil
      if taken[l] then taken[l].id = { max = 300 } end
      if taken[l] then tables.remove(taken[l], columns, gone[l]) end
    end
    rows:remove_each(taken)
    for l = 1, #parts do
      got[#got + 1], want[#want + 1] = select(2, rows:count(probe, l)), plain_count(probe, gone[l])
    end
  end
  tap.is(got, want, tap.label(device) .. ": each list loses only its own rows")
  rows:reset()
  tap.is(rows:count(), ROWS, "a reset brings them back")
end

local function worst_difference(got, want)
  local worst = 0
  for key, value in pairs(want) do
    worst = math.max(worst, math.abs(got[key] - value))
  end
  return worst
end

for _, case in ipairs({
  { "whole weights", function() return math.random(0, 9) end, 1e-3 },
  { "real weights", function() return math.exp(3 * math.random()) / 1000 end, 0.3 },
}) do
  local weights, class_weights, sum, squares = { name = "w" }, { c1 = 0.5, c2 = 7, c3 = 1 }, 0, 0
  for row = 1, ROWS do
    weights[row] = case[2]()
    local weight = weights[row] * class_weights[labels[row]]
    sum, squares = sum + weight, squares + weight ^ 2
  end
  local function weigh(row) return weights[row] * class_weights[labels[row]] / sum * ROWS end
  local weighted = data_module.from_columns(columns, weights)
  for _, device in ipairs(tap.devices()) do
    local rows, worst = ea.upload(weighted, { device = device, class_weights = class_weights }), 0
    local gone = {}
    for step = 1, 8 do
      local rule = tables.random_rule(data, columns, 2)
      local want = plain_count(rule, gone, weigh)
      local counts = { matched = want.c1 + want.c2 + want.c3, correct = want[rule.class] }
      worst = math.max(worst, worst_difference(select(2, rows:count(rule)), want))
      worst = math.max(worst, worst_difference(rows:evaluate({ rule })[1], counts))
      rule = { class = "c1", id = { max = 60 * step } }
      rows:remove(rule)
      tables.remove(rule, columns, gone)
    end
    tap.near(worst, 0, case[3], ("%s: counts with %s"):format(tap.label(device), case[1]))
    tap.near(rows.effective_rows, sum ^ 2 / squares, 0.5, "effective rows")
  end
end

local blurred = ea.upload(data, { copies = 8, blur = 0.25 })
local nominal, low = { class = "c1", x7 = { "v1", "v2" } }, { class = "c1", id = { max = 100 } }
tap.is({ blurred:count(nominal) }, { ea.upload(data):count(nominal) }, "blur leaves categories")
tap.ok(
  blurred:count(low) ~= 100 and blurred:count() == ROWS,
  "and moves numbers, a copy being part of a row"
)
tap.is(
  ea.upload(data, { copies = 8, blur = 0 }):count({ class = "c1", x1 = { max = 4 } }),
  (ea.upload(data):count({ class = "c1", x1 = { max = 4 } })),
  "unless it is 0"
)

-- Goals

local GOALS = { { m = 20, cost = 1 }, { m = 3, cost = 0.1, default_class = "c2" }, { m = 50 } }

local function evolve(rows, population)
  for generation = 1, 5 do
    population:breed({ specialize = 0.5 })
    population:evaluate(rows:stratum(generation + 1))
  end
  return population:best_each()
end

-- Two rules for each of the lists from `first` to `last`, then the same relearned in place.
local function history(source, upload, first, last)
  local rows, own, goals, lists, seen = ea.upload(source, upload), {}, {}, {}, {}
  for l = 1, last - first + 1 do
    own[l] = source == data and parts[first + l - 1] or source
    goals[l], lists[l], seen[l] = GOALS[first + l - 1], { default = "c1" }, {}
  end
  local settings = { size = 12, runs = 2, first_list = first, goals = goals, expressed = 2 }
  rows:reset(own)
  local population = ea.rule_population(rows, settings)
  for step = 1, 4 do
    if step == 3 then rows:reset(own, lists) end
    for l = 1, step > 2 and #own or 0 do
      rows:focus(l)
      goals[l] = { cost = 0.5, rule = lists[l][step - 2] }
    end
    population:restart(goals)
    local rules, scores = evolve(rows, population)
    rows:remove_each(rules)
    for l = 1, #own do
      lists[l][step], seen[l][step] = step < 3 and rules[l] or nil, { rules[l], scores[l] }
    end
  end
  return seen
end

local want = history(data, { device = "cpu", counting = "scalar" }, 1, 3)
for l, seen in ipairs(want) do
  local gone, goal = outside(parts[l]), GOALS[l]
  for step = 1, 2 do
    local rule, score = unpack(seen[step])
    local counts, left = tables.count({ rule }, columns, gone)[1], plain_count({}, gone)
    local others = 1 - counts.positives / (left.c1 + left.c2 + left.c3)
    local wrong = counts.matched - counts.correct + (goal.cost or 0) * score.length
    tap.near(
      score.error,
      (wrong + goal.m * others) / (counts.matched + goal.m),
      1e-12,
      "the m-estimate"
    )
    tap.ok(rule.class ~= goal.default_class, "no rule predicts the goal's default")
    tables.remove(rule, columns, gone)
  end

  local function right(rules)
    rules.default = "c1"
    local source = parts[l] == data and data or parts[l]:data()
    return ea.accuracy(rules, source) * source.rows
  end
  local old, new, score = seen[1][1], unpack(seen[3])
  local gain = right({ new, seen[2][1] }) - right({ seen[2][1] })
  tap.near(0.5 * score.length - score.error, gain, 1e-9, "a mended rule's gain is that of its list")
  local before = right({ old, seen[2][1] }) - right({ seen[2][1] }) - 0.5 * seen[1][2].length
  tap.ok(new.class == old.class and -score.error >= before - 1e-9, "and no less than before")
end

local weights = { name = "w" }
for row = 1, ROWS do
  weights[row] = math.random(0, 5)
end
for _, case in ipairs({
  { "plain", data, {} },
  { "strata", data, { strata = 4 } },
  { "blurred", data, { copies = 3 } },
  { "planes", data, { index_memory = 0, class_weights = { c3 = 2 } } },
  { "weights", data_module.from_columns(columns, weights), { strata = 2 } },
}) do
  local upload = case[3]
  upload.device, upload.counting = "cpu", "scalar"
  want, upload.counting = history(case[2], upload, 1, 3), nil
  for _, device in ipairs(tap.devices()) do
    upload.device = device
    local name = ("%s, %s"):format(case[1], tap.label(device))
    tap.is(history(case[2], upload, 1, 3), want, name .. ": as by the reference")
    tap.is(history(case[2], upload, 2, 2)[1], want[2], name .. ": a list alone is as in a batch")
  end
  if tap.card() then
    upload.counting = "published"
    tap.is(history(case[2], upload, 1, 3), want, case[1] .. ": by the published kernels")
  end
end

local rows = ea.upload(data)
rows:reset(parts)
rows:remove_each({ [2] = { class = "c1" } })
local population = ea.rule_population(rows, { size = 4, goals = GOALS })
local best = evolve(rows, population)
tap.ok(best[1] and not best[2] and best[3], "a list with no rows is idle")
tap.is({ population:best(2), (population:rules(2)) }, { nil, {} }, "and has no rules")
tap.raises("goals: expected a list of 3", population.restart, population, { {} })
tap.raises('goals: unknown option "cots"', population.restart, population, { {}, {}, { cots = 1 } })
tap.raises("list 1 has no rule left", rows.focus, rows, 1)
tap.raises("list: expected a whole number from 1 to 3", rows.count, rows, nil, 4)
tap.raises("the rows are set for several lists", rows.evaluate, rows, { { class = "c1" } })
tap.raises("rule list 1 needs a default class", rows.reset, rows, { data }, { {} })
tap.raises("reset for another number of lists", population.restart, population)
tap.done()
