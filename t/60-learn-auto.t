#!/usr/bin/env t/run
-- `biohel --preset auto`, ensembles, folds and the controls, as a user runs them.
local core = require("gpuea.core")
local tables = require("tables")
local tap = require("tap")

local QUICK = os.getenv("GPUEA_QUICK")
local BRIEF = " --population 16 --generations 6 "

local function biohel(arguments)
  local device = arguments:find("--device", 1, true) and "" or " --device cpu"
  local result = tap.shell("gpuea run biohel --json " .. arguments .. device)
  assert(result.status == 0, result.err)
  return core.read_json(result.out), result.err
end

local function model_of(arguments)
  local path = tap.folder .. "/model.json"
  biohel(arguments .. " --model " .. path)
  return tap.read(path)
end

-- `label` gives a row's class, and may give its weight, from its cells.
local function generate(name, rows, attributes, label)
  local columns, weights = {}, { name = "w" }
  for a = 1, attributes + 1 do
    columns[a] = { name = a <= attributes and "x" .. a or "y" }
  end
  for row = 1, rows do
    local cells = {}
    for a = 1, attributes do
      cells[a] = math.random(0, 999)
      columns[a][row] = cells[a]
    end
    columns[attributes + 1][row], weights[row] = label(unpack(cells))
  end
  if weights[1] then table.insert(columns, 1, weights) end
  return tap.write(name, tables.csv(columns))
end

local function both(rows, attributes, label)
  local train = generate("train.csv", rows, attributes, label)
  return ("--train %s --test %s "):format(train, generate("test.csv", 4000, attributes, label))
end

local function slope(a, b, c)
  return math.random() < 0.1 and "odd" or a + b > 1000 and "up" or c > 500 and "down" or "flat"
end

math.randomseed(1)
local small = "--train " .. generate("small.csv", 150, 3, slope) .. BRIEF
for _, more in ipairs({ "", "--ensemble 3 --class-weights balanced", "--max-rules 2 --strata 2" }) do
  local want = model_of(small .. more .. " --threads 1")
  tap.has(want, '"max"', "auto " .. more)
  tap.is(model_of(small .. more .. " --threads 5"), want, "the same on five threads")
  tap.is(model_of(small .. more .. " --folds 2"), want, "the same with folds")
  if tap.card() and not (tap.emulated and more ~= "") then
    tap.is(model_of(small .. more .. " --device cuda"), want, "the same on the card")
  end
end

local classic = small .. "--preset classic --max-rules 3 --ensemble 5 --folds 3"
local voted = biohel(classic .. " --threads 1")
tap.is({ voted.lists, voted.rules, voted.rule_list }, { 5, 15 }, "an ensemble of classic lists")
tap.ok(voted.importance[1].rules > 0 and #voted.pairs[1].attributes == 2, "with its importance")
tap.is(biohel(classic .. " --threads 4").confusion, voted.confusion, "batches change no fold")
if tap.card() then
  tap.is(biohel(classic .. " --device cuda").confusion, voted.confusion, "nor does the card")
end
local held, right = 0, 0
for c, line in ipairs(voted.confusion) do
  held, right = held + voted.classes[c].rows, right + line[c]
end
tap.is({ held, right / 150 }, { 150, voted.cv_accuracy }, "folds try each row once")

tap.has(tap.shell("gpuea run biohel --device cpu " .. small).out, "use --folds 10 or --test FILE")
local validated = tap.shell("gpuea run biohel --device cpu --folds 2 " .. small).out
tap.ok(
  validated:match("cross%-validated accuracy: [%d.]+%% in 2 folds\nbalanced"),
  "folds",
  validated
)

local stopped, notice = biohel(small .. "--seconds 0 --folds 2")
tap.is({ stopped.rules, stopped.cv_accuracy }, { 0 }, "--seconds stops it")
tap.has(notice, "time is up, so there is no cross-validation")
tap.is(model_of(small .. "--seconds 1e6"), model_of(small), "and changes nothing else")
for _, more in ipairs({ "", "--refine", "--ensemble 2" }) do
  local capped = biohel(small .. "--max-rules 2 --max-conditions 1 " .. more)
  tap.ok(
    capped.rules > 0 and capped.rules <= 2 * capped.lists and capped.conditions <= capped.rules,
    "caps hold " .. more
  )
end
tap.is(biohel(small .. "--max-rules 0").rules, 0, "--max-rules 0")
for _, preset in ipairs({ "auto", "classic" }) do
  local path = tap.write("skewed.csv", "x,y\n" .. ("1,common\n1,common\n1,rare\n"):rep(12))
  local flags = " --max-rules 0 --class-weights rare=5 --device cpu --preset " .. preset
  local ran = tap.shell("gpuea run biohel --train " .. path .. flags)
  tap.has(ran.out, "else rare", "with no rules, the class weights decide under " .. preset)
  tap.ok(not ran.err:find("no rules:"), "and nothing blames the table")
end
local fixed = biohel(small .. "--default-class flat").rule_list
tap.is(
  { fixed[#fixed], table.concat(fixed):match("then flat") },
  { "else flat" },
  "--default-class"
)
tap.is(biohel("--train " .. tap.write("one.csv", "x,y\n1,a\n")).rule_list, { "else a" }, "one row")
tap.is(
  biohel("--train " .. tap.write("five.csv", "x,y\n1,a\n2,a\n3,b\n4,b\n5,b\n")).train_accuracy,
  1,
  "five rows"
)

local run = "gpuea run biohel " .. small
tap.fails(run .. "--coverage-breakpoint 0.1", 2, "--coverage-breakpoint needs --preset classic")
tap.fails(run .. "--folds 151", 2, "--folds: there are only 150 rows")
tap.fails(run .. "--class-weights sideways=2", 2, 'no row has the class "sideways"')
tap.fails(run .. "--class-weights up=-1", 2, 'got "up=-1"')
tap.fails(run .. "--class-weights 1,2", 2, "2 weights for 4 classes")
tap.fails(run .. "--class-weights up", 2, "expected balanced, or CLASS=WEIGHT")
tap.fails(run .. "--class-weights up=1,up=2", 2, "named twice")
tap.fails(run .. "--class-weights 0,0,0,0", 2, "every row weighs 0")
tap.is(
  model_of(small .. "--class-weights 1,1,9,1"),
  model_of(small .. "--class-weights odd=9"),
  "class weights by name or in order"
)

-- Ctrl-C comes once there is a rule, first in the tuning and then in the model's own list.
local STOPPING = [[
  local ffi = require("ffi")
  ffi.cdef("int raise(int);")
  function ea.progress(_, stage)
    if stage:find("^%s.*: [1-9]") then ffi.C.raise(2) end
  end
  return ea.learner(require("biohel"))
]]
for _, stage in ipairs({ "tuning", "learning" }) do
  local script = tap.write("stop.lua", STOPPING:format(stage))
  local path = tap.folder .. "/stopped.json"
  os.remove(path)
  local result = tap.shell(("gpuea run %s --device cpu --model %s %s"):format(script, path, small))
  tap.ok(
    result.status == 130 and select(2, ea.load_model(path):size()) > 0,
    "Ctrl-C saves rules",
    tap.dump(result)
  )
end

for _, tick in ipairs({ "x", "1" }) do
  local lines = { "age,ticked,y" }
  for row = 1, 200 do
    local ticked, age = row % 3 == 0, math.random(18, 80)
    lines[row + 1] = ("%d,%s,%s"):format(age, ticked and tick or "", ticked and "rare" or "usual")
  end
  local ticks = "--train " .. tap.write("ticks.csv", table.concat(lines, "\n")) .. BRIEF
  local want = { "if ticked = " .. tick .. " then rare", "else usual" }
  tap.is(biohel(ticks).rule_list, want, "a column that is " .. tick .. " or blank")
  if tap.card() and not tap.emulated then
    tap.is(biohel(ticks .. "--device cuda").rule_list, want, "and on the card")
  end
end

local lone = tap.write("lone.csv", "w,x,y\n1,1,a\n" .. ("0,2,b\n0,1,a\n"):rep(20))
tap.fails("gpuea run biohel --weights w --folds 2 --train " .. lone, 2, "one fold holds every row")

if QUICK then return tap.done() end

local loans = biohel("")
tap.is({ loans.rules, loans.test_accuracy }, { 4, 1 }, "the example's four rules are found")

local files = both(2000, 6, slope)
local list, three = biohel(files), 0
tap.ok(list.test_accuracy > 0.84 and list.rules < 30, "noise is not learned", tap.dump(list))
for seed = 1, 4 do
  three = three + biohel(files .. "--max-rules 3 --seed " .. seed).test_accuracy / 4
end
tap.ok(three > 0.75, "three rules are chosen well", three)
files = both(1000, 6, function(a, b, c) return a + b + c > 1500 and "up" or "down" end)
local ensemble = biohel(files .. "--ensemble 10")
tap.ok(
  ensemble.test_accuracy > biohel(files).test_accuracy + 0.01,
  "an ensemble is better",
  ensemble.test_accuracy
)
local leading = {}
for rank = 1, 3 do
  leading[ensemble.importance[rank].attribute] = true
end
tap.is(leading, { x1 = true, x2 = true, x3 = true }, "and leans on the attributes that matter")

for _, rows in ipairs({ 60, 600, 6000 }) do
  files = both(rows, 10, function() return math.random() < 0.6 and "a" or "b" end)
  local noise, why = biohel(files)
  tap.is(noise.rule_list, { "else a" }, ("no rules for %d rows of noise"):format(rows))
  tap.has(why, "none did clearly better than chance")
end

files = both(
  9000,
  2,
  function(a, b) return "c" .. math.floor(a / 50) * 15 + math.floor(b * 15 / 1000) end
)
local many = biohel(files)
tap.ok(#many.classes == 300 and many.test_accuracy > 0.85, "300 classes", many.test_accuracy)

local seen = 0
files = both(3000, 3, function(a, b)
  seen = seen + 1
  return seen == 7 and "once" or a > 500 and b > 300 and "p" or "q"
end)
local lopsided = biohel(files .. "--class-weights balanced")
tap.ok(lopsided.test_accuracy > 0.95, "a class of one row drowns no other", tap.dump(lopsided))

files = both(
  40000,
  4,
  function(a, b) return a > 900 and b < 100 and math.random() < 0.1 and "rare" or "usual" end
)
tap.is(biohel(files).balanced_accuracy, 0.5, "a class of 0.1% that never leads is not predicted")
local balanced = biohel(files .. "--class-weights balanced")
tap.ok(
  balanced.balanced_accuracy > 0.85 and balanced.rules < 5,
  "but is with balanced weights",
  tap.dump(balanced)
)

-- Most rows go by x1, and the few that matter go against it.
local weighted = generate("weighted.csv", 3000, 1, function(a)
  if math.random() < 0.3 then return a < 500 and "p" or "q", 50 end
  return a < 500 and "q" or "p", 0.5
end)
for _, preset in ipairs({ "auto", "classic --coverage-breakpoint 0.4" }) do
  local test = generate("test.csv", 1000, 1, function(a) return a < 500 and "p" or "q" end)
  local got =
    biohel(("--preset %s --train %s --test %s --weights w"):format(preset, weighted, test))
  tap.ok(got.test_accuracy > 0.95, preset .. " goes by row weights", got.test_accuracy)
end

do -- A cap on the rules saves runs of the GA.
  local grid = generate(
    "grid.csv",
    600,
    2,
    function(a, b) return "c" .. math.floor(a / 250) .. math.floor(b / 334) end
  )
  local function runs(max_rules)
    local count = 0
    local options = { train = grid, device = "cpu", threads = 1 }
    options.max_rules, options.population, options.generations = max_rules, 300, 2
    local progress = ea.progress
    rawset(ea, "progress", function() count = count + 1 end)
    ea.learn(options)
    rawset(ea, "progress", progress)
    return count
  end
  tap.ok(2 * runs(2) < runs(), "--max-rules shortens a run")
end

do -- Made-up trials: each candidate gets a given number of rows wrong, with a given number of rules.
  local tuning = require("gpuea.learn.tuning")
  local records = tap.list_of(
    1000,
    function(row) return { x = row, y = row <= 300 and "a" or row <= 600 and "b" or "c" } end
  )
  local train = ea.data(records, { target = "y" })
  local tuner =
    tuning.new({ train = train, majority = "c", options = { ensemble = 1, seed = 1 } }, 1000)
  local function chosen(outcomes)
    local trials = tuning.trials(tuner, train)
    for _, trial in ipairs(trials) do
      local candidate = trial.candidate
      local wrong, rules =
        unpack(outcomes[candidate.copies > 1 and "jitter" or candidate.generality])
      trial.rules = tap.list_of(rules, function() return { x = { max = 300 }, class = "a" } end)
      trial.rules[1] = { x = { min = 301 + wrong, max = 600 }, class = "b" }
      trial.rules.default, trial.done = "c", true
    end
    local best = assert(tuning.best(tuner, trials))
    return { best.generality, best.copies }
  end
  local outcomes = { [0.5] = { 100, 9 }, { 101, 6 }, { 102, 3 }, jitter = { 105, 6 } }
  tap.is(chosen(outcomes), { 2, 8 }, "of near equals, the smallest wins, with jitter")
  outcomes[0.5], outcomes.jitter = { 80, 9 }, { 130, 6 }
  tap.is(chosen(outcomes), { 0.5, 1 }, "but not against a clear difference")
end
tap.done()
