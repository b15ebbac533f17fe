#!/usr/bin/env t/run
-- Rule sums: their weights against closed forms, the promises of `rulesum`, and one model everywhere.
local ea = require("gpuea")
local ranks = require("ranks")
local tap = require("tap")

local quick = os.getenv("GPUEA_QUICK") or tap.emulated
local COLOURS = { "red", "green", "blue" }

local function chance(log_odds) return 1 / (1 + math.exp(-log_odds)) end
local function draw(log_odds) return math.random() < chance(log_odds) and "yes" or "no" end

-- Rows of a, b, colour and a weight, to which `finish` adds y.
local function rows_of(count, finish)
  math.randomseed(count)
  return tap.list_of(count, function(i)
    local row = { a = math.random(0, 100), b = math.random(0, 100), w = math.random(3) }
    row.colour = COLOURS[math.random(3)]
    row.y = finish(row, i)
    return row
  end)
end

local function data_of(rows, options)
  options = options or {}
  options.target, options.task = "y", type(rows[1].y) == "number" and "regress" or "classify"
  options.ignore = not options.weights and { "w" } or nil
  return ea.data(rows, options)
end

local function learn(data, options)
  options = options or {}
  options.algorithm, options.train, options.device = "rulesum", data, options.device or "cpu"
  if quick then options.ridge = options.ridge or 3 end -- one trial, not three
  return ea.learn(options)
end

-- The predicted numbers, or the probabilities of "yes".
local function scores(model, rows)
  local predicted, confidences = model:predict(rows)
  for i, confidence in ipairs(confidences) do
    predicted[i] = predicted[i] == "yes" and confidence or 1 - confidence
  end
  return predicted
end

local function mean(rows, value, weight)
  local total, weights = 0, 0
  for i, row in ipairs(rows) do
    local own = weight and weight(row) or 1
    total, weights = total + own * value(row, i), weights + own
  end
  return total / weights
end

local function rms_error(model, rows, truth)
  local got = scores(model, rows)
  return math.sqrt(mean(rows, function(row, i) return (got[i] - truth(row)) ^ 2 end))
end

-- With no ridge, one rule fits the weighted frequencies or means inside and outside it.
for _, case in ipairs({
  { "a number", function(row) return (row.a >= 40 and 3 or 1) + ea.normal() end },
  { "two classes", function(row) return draw(row.a >= 40 and 1 or -2) end },
  {
    "three classes",
    function(row) return COLOURS[math.random(row.a >= 40 and 3 or 5) % 3 + 1] end,
  },
}) do
  local rows = rows_of(700, case[2])
  local data = data_of(rows, { weights = "w" })
  local sums = ea.sums(ea.upload(data, { device = "cpu" }), { { ridge = 1e-6 } })
  local by_class = data.classes[3] and { red = 0.1, green = 0.1, blue = 0.1 }
  sums:set(1, { base = by_class or 0, { weight = by_class or 0.1, rule = { a = { min = 40 } } } })
  sums:refit()
  local function within(row, value)
    return mean(
      rows,
      value,
      function(other) return (other.a >= 40) == (row.a >= 40) and other.w or 0 end
    )
  end
  local function loss(row)
    if data.task == "regress" then return (row.y - within(row, function(r) return r.y end)) ^ 2 end
    return -math.log(within(row, function(other) return other.y == row.y and 1 or 0 end))
  end
  local got = sums:loss(1)
  local want = mean(rows, loss, function(row) return row.w end)
  tap.near(got.train_loss / got.train_weight, want, 1e-4, "the least loss for " .. case[1])
end

do
  local rows = rows_of(500, function(row) return 0.3 * row.a + ea.normal() end)
  local data = data_of(rows)
  local fold = ea.folds(data, 2)[1]
  local sums =
    ea.sums(ea.upload(data), { { ridge = 1e-6 }, { train = fold.train, test = fold.test } })
  sums:set(
    1,
    { base = 0, { weight = 1, linear = { attribute = "a", min = 0, max = 100, centre = 0 } } }
  )
  local x = mean(rows, function(row) return row.a end)
  local slope = mean(rows, function(row) return (row.a - x) * row.y end)
    / mean(rows, function(row) return (row.a - x) ^ 2 end)
  tap.near(sums:get(1)[1].weight, slope, 5e-4, "a linear term has the slope of least squares")
  local rmse = ea.model(sums:get(2), data):assess(fold.test:data()).rmse
  tap.near(sums:loss(2).test_loss / fold.test.rows / rmse ^ 2, 1, 1e-3, "the loss on held-out rows")
  tap.raises("a list with a table for each sum", ea.sums, ea.upload(data), {})
  sums:free()
  tap.raises("freed", sums.refit, sums)
end

local function trend(row)
  return 0.05 * row.a + (row.colour == "red" and 0.08 * row.b or 0) + (row.b >= 70 and 2 or 0)
end
local function risk(row)
  return -3 + (row.a >= 60 and row.colour ~= "blue" and 2.5 or 0) + (row.b <= 20 and 1.5 or 0)
end
local numbers = rows_of(
  quick and 400 or 1200,
  function(row) return trend(row) + ea.normal() / 2 end
)
local risks = rows_of(4000, function(row) return draw(risk(row)) end)

do
  local model, result = learn(data_of(numbers))
  tap.ok(
    rms_error(model, numbers, trend) < 0.25,
    "it finds trends, also within a rule",
    tostring(model)
  )
  tap.ok(result.rules <= 15, "with few terms", tostring(model))
  model = learn(data_of(numbers), { linear = false, max_rules = 5 })
  tap.ok(not tostring(model):find("clamp"), "or with no linear ones")

  model = learn(data_of(risks))
  local error = rms_error(model, risks, function(row) return chance(risk(row)) end)
  tap.ok(error < 0.05, "it finds the true probabilities", tostring(model))
  local weighted = learn(data_of(risks), { class_weights = "balanced" })
  tap.ok(
    rms_error(weighted, risks, function(row) return scores(model, { row })[1] end) < 1e-12,
    "class weights leave the probabilities"
  )
  local function recall(which) return which:assess(data_of(risks)).balanced_accuracy end
  tap.ok(recall(weighted) > recall(model) + 0.03, "and move the decisions")

  local noise = rows_of(600, function() return draw(0) end)
  tap.ok(select(2, learn(data_of(noise))).rules <= 3, "it learns next to nothing from noise")
end

do
  local function class(row) return row.a > 70 and "high" or row.colour == "red" and "red" or "rest" end
  local rows = rows_of(300, class)
  tap.near(select(2, learn(data_of(rows))).train_accuracy, 1, 0.01, "three classes")
  for _, most in ipairs({ 0, 1, 3 }) do
    local _, result = learn(data_of(rows), { max_rules = most, max_conditions = 1 })
    tap.ok(result.rules <= most and result.rules >= math.min(most, 2), "max_rules " .. most)
    tap.ok(result.conditions <= result.rules, "max_conditions")
  end

  rows = rows_of(400, function(row, i)
    row.w = i % 2
    return (row.w > 0 and row.a or row.b) > 50 and 10 or 0
  end)
  local model = learn(data_of(rows, { weights = "w" }))
  local error = rms_error(model, rows, function(row) return row.a > 50 and 10 or 0 end)
  tap.ok(error < 1, "rows that weigh nothing do not count", tostring(model))

  rows = rows_of(300, function(row)
    row.b = math.random() < 0.7 and row.b or nil
    return (row.b and 0 or 5) + ea.normal()
  end)
  tap.has((tostring(learn(data_of(rows))):gsub("is not", "is")), "b is missing")
end

-- Each subject has its own a and b, and a class that follows from nothing.
do
  local subjects, rows = rows_of(60, function() return draw(0) end), {}
  for i = 1, 600 do
    local own = subjects[i % 60 + 1]
    rows[i] = { a = own.a, b = own.b, y = own.y, w = i % 60 }
  end
  local _, leaky = learn(data_of(rows), { max_rules = 15 })
  local _, grouped = learn(ea.data(rows, { target = "y", group = "w" }), { max_rules = 15 })
  tap.ok(leaky.rules > 10 and grouped.rules < 4, "tuning keeps a group's rows together")
end

-- The truth goes the wrong way for a part of each range, and within a colour.
for _, finish in ipairs({ draw, function(x) return x + ea.normal() / 4 end }) do
  local rows = rows_of(quick and 300 or 800, function(row)
    local a = math.sin(row.a / 8) + row.a / 40 * (row.colour == "red" and -1 or 1)
    return finish(a - math.abs(row.b - 30) * (row.a - 20) / 1000)
  end)
  local grid = {}
  for i = 0, 3 * 23 * 23 - 1 do
    local a, b = i % 23 * 5 - 5, math.floor(i / 23) % 23 * 5 - 5
    grid[i + 1] = { a = a, b = b, colour = COLOURS[math.floor(i / 23 ^ 2) + 1] }
  end
  local function worst_step(options)
    options.max_rules = 12
    local model, result = learn(data_of(rows), options)
    local got, worst = scores(model, grid), 0
    for i, row in ipairs(grid) do
      worst = math.max(worst, row.a > -5 and got[i - 1] - got[i] or 0)
      worst = math.max(worst, row.b > -5 and got[i] - got[i - 23] or 0)
    end
    return result.rules > 1 and worst or 0 / 0
  end
  local trends = { "a=up", "b=down" }
  tap.ok(worst_step({}) > 0.05, "a free sum is not monotone")
  tap.near(worst_step({ monotone = trends }), 0, 1e-12, "monotone holds everywhere")
  tap.near(worst_step({ monotone = { a = "up", b = "down" }, points = 5 }), 0, 1e-12, "with points")
end

do
  local data = data_of(risks)
  local model = learn(data, { points = 10 })
  local sum, whole, most = model:rules(data), true, 0
  for _, term in ipairs(sum) do
    whole, most =
      whole and term.weight % 1 == 0 and not term.linear, math.max(most, math.abs(term.weight))
  end
  tap.ok(whole and sum.base % 1 == 0 and most <= 10 and most >= 9, "whole points", tostring(model))
  local error = rms_error(model, risks, function(row) return chance(risk(row)) end)
  tap.ok(error < 0.05, "which still give the probabilities", error)
end

-- Such a table holds out one fold, and is searched and fitted by samples.
if not quick then
  local data = ea.generate("friedman", { rows = 210000, noise = 0 })
  local model, result = learn(data, { max_rules = 10, generations = 4, threads = 3 })
  tap.ok(result.rules == 10 and result.train_r2 > 0.88, "a large table", tostring(model))
  local alone = learn(data, { max_rules = 10, generations = 4, threads = 1 })
  tap.is(tostring(alone), tostring(model), "on any number of threads")
end

local function csv(name, rows, count)
  local lines = { "a,b,colour,y" }
  for i = 1, count do
    lines[i + 1] =
      table.concat({ rows[i].a, i % 9 > 0 and rows[i].b or "", rows[i].colour, rows[i].y }, ",")
  end
  return tap.write(name, table.concat(lines, "\n"))
end

local numeric, two = csv("numbers.csv", numbers, 400), csv("risks.csv", risks, 1100)
local three = "examples/loans-test.csv"
local small = { max_rules = 3, population = 8, generations = 2, ridge = 2 }
for _, path in ipairs(quick and { two } or { numeric, two, three }) do
  local want
  local devices = tap.devices()
  devices[#devices + 1] = tap.card() and ea.device("cuda", { memory = 0 })
  for _, device in ipairs(devices) do
    small.device, small.model = device, tap.folder .. "/model.json"
    learn(path, small)
    want = want or tap.read(small.model)
    tap.is(tap.read(small.model), want, "the same model on " .. tap.label(device))
  end
end

if not quick and ranks.available() then
  local function run(count, flags)
    local ran =
      ranks.run(count, "run rulesum --quiet --device cpu --max-rules 3 --ridge 2 " .. flags)
    return ran.status == 0 and ran.out or ran.status .. ran.err .. count
  end
  for _, flags in ipairs({ "--share-rows --train " .. two, "--folds 3 --train " .. numeric }) do
    tap.is(run(2, flags), run(1, flags), "the same on two ranks: " .. flags:match("%S+"))
  end
end

for _, count in ipairs({ 51, 201, 300 }) do
  local rows = tap.list_of(count, function(i) return { x = i - 1, y = i - 1 } end)
  local data = ea.data(rows, { target = "y", task = "regress" })
  local model = ea.learn { algorithm = "rulesum", train = data, device = "cpu" }
  local got = model:predict { { x = 0 }, { x = 7 }, { x = count - 1 } }
  tap.is(got, { 0, 7, count - 1 }, ("y = x is exact on %d rows"):format(count))
end

-- As text, the greater of each pair comes first.
for _, labels in ipairs({ { "2", "10" }, { "-2", "-1" } }) do
  local rows = rows_of(60, function(row) return labels[row.a >= 50 and 2 or 1] end)
  local model = learn(data_of(rows), { monotone = { a = "up" }, max_rules = 1, ridge = 3 })
  tap.is(model:predict { { a = 0, b = 50 }, { a = 100, b = 50 } }, labels, "up is to " .. labels[2])
end

local command = "gpuea run rulesum --device cpu --train "
tap.has(
  tap.shell(command .. two .. " --max-rules 0 --class-weights balanced --threshold 0.2").err,
  "in place of the class weights"
)
do
  local skewed = tap.write("skewed.csv", "x,y\n" .. ("1,no\n1,no\n1,no\n1,yes\n"):rep(5))
  local model = " --model " .. tap.folder .. "/skewed.json"
  tap.shell(command .. skewed .. model)
  local evaluate = "gpuea run evaluate --data " .. skewed .. model
  tap.has(tap.shell(evaluate).out, "accuracy: 75.00%")
  tap.has(tap.shell(evaluate .. " --threshold 0.2").out, "accuracy: 25.00%", "evaluate --threshold")
end
tap.has(tap.shell(command .. two .. " --seconds 0").out, "rules: 0,", "--seconds stops it")
tap.has(
  tap.shell("gpuea run rulesum --device cpu" .. (quick and " --ridge 6" or "")).out,
  "employment = none and housing != owns"
)
do
  local raise = 'if #job.rules >= 2 then local ffi = require("ffi") '
    .. 'ffi.cdef("int raise(int);") ffi.C.raise(2) end sums:prune()'
  local script =
    tap.write("copy.lua", (tap.read("scripts/rulesum.lua"):gsub("sums:prune%(%)", raise)))
  local path = tap.folder .. "/interrupted.json"
  local ran =
    tap.shell(("gpuea run %s --device cpu --train %s --model %s"):format(script, numeric, path))
  tap.is(ran.status, 130, "Ctrl-C stops it")
  tap.ok(select(2, ea.load_model(path):size()) >= 2, "and the terms so far are saved")
end

for flags, message in pairs({
  ["--monotone age=up"] = '--monotone: there is no attribute "age"',
  ["--monotone colour=up"] = '"colour" is nominal',
  ["--monotone a=rising"] = 'expected up or down, got "rising"',
  ["--monotone a"] = "expected COLUMN=up or COLUMN=down",
  ["--monotone a=up,a=down"] = "is named twice",
  ["--positive maybe"] = 'no row has the class "maybe"',
  ["--target colour --monotone a=up"] = "3 classes have no order",
}) do
  tap.fails(command .. two .. " " .. flags, 2, message)
end
tap.done()
