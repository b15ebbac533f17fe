#!/usr/bin/env t/run
-- `ea.learn` gives what a learner's command gives, and a user's own learner takes the same path.
local core = require("gpuea.core")
local ranks = require("ranks")
local tap = require("tap")

local TRAIN, TEST = "examples/loans-train.csv", "examples/loans-test.csv"
local SAVED, PAGE = tap.folder .. "/model.json", tap.folder .. "/page.html"

local function with(options, more)
  for name, value in pairs(more) do
    options[name] = value
  end
  return options
end

local function command(script, flags)
  local form = "gpuea run %s --train %s --device cpu --json --model %s %s"
  local ran = tap.shell(form:format(script, TRAIN, SAVED, flags))
  assert(ran.status == 0, ran.err)
  return { tap.read(SAVED), with(core.read_json(ran.out), { seconds = 0 }) }
end

local function library(options)
  local model, result = ea.learn(with({ train = TRAIN }, options))
  model:save(SAVED)
  return { tap.read(SAVED), with(result, { seconds = 0 }) }
end

local function brief(options) return with({ population = 16, generations = 6 }, options) end

local config = tap.write("original.conf", "pop size 30\niterations 9\nrandom seed 5\nsmart init\n")
for flags, options in pairs({
  ["--seed 3 --test " .. TEST] = { algorithm = "biohel", seed = 3, test = TEST },
  ["--target housing --ignore age --max-rules 2"] = {
    target = "housing",
    ignore = { "age" },
    max_rules = 2,
  },
  ["--ensemble 3 --class-weights balanced"] = { ensemble = 3, class_weights = "balanced" },
  ["--preset classic --folds 2 --seed 2 --refine --class-weights review=2.5"] = {
    preset = "classic",
    folds = 2,
    seed = 2,
    refine = true,
    class_weights = { review = 2.5 },
  },
  ["--original " .. config] = { original = config },
}) do
  local want = command("biohel", "--population 16 --generations 6 " .. flags)
  tap.is(library(brief(options)), want, "the same bytes and figures as " .. flags:sub(1, 20))
end

local data = ea.load(TRAIN)
tap.is(
  library(brief({ train = data, test = ea.load(TEST, { like = data }), target = "decision" })),
  library(brief({ test = TEST })),
  "data sets do as well as files"
)
tap.is(
  library(brief({ algorithm = tap.write("copy.lua", tap.read("scripts/biohel.lua")) })),
  library(brief({})),
  "so does a copy of the script"
)

local SILENT = "ea."
  .. "options { { 'folds', 'string' } } ea.learn { train = '%s', seconds = 0, %s }"
local function output_of(more)
  return tap.shell(('gpuea -e "%s" --folds many --device cpu'):format(SILENT:format(TRAIN, more)))
end
tap.is(output_of(""), { status = 0, out = "", err = "" }, "it prints nothing and reads no flag")
tap.has(output_of("quiet = false").err, "time is up", "unless asked for its notices")
tap.ok(
  ea.clock() > select(2, ea.learn { train = data, seconds = 0 }).seconds * 2,
  "its seconds count from the call"
)

local narrow = ea.learn {
  train = data,
  preset = "classic",
  max_rules = 1,
  fitness = function(s) return s.correct == s.matched and s.correct >= 10 and s.matched or 1e9 end,
}
tap.has(narrow, "# 10 rows, 100.0%", "a fitness of one's own")

-- A learner of one's own, whose single rule is known beforehand.

local LEARNER = [[
return ea.learner {
  options = { { "late", "integer", default = 4, help = "payments" } },
  fit = function(_, _, options)
    return { { late_payments = { min = options.late }, class = "decline" }, default = "approve" }
  end,
}]]
local script, right = tap.write("own.lua", LEARNER), 0
for line in tap.read(TRAIN):gmatch("\n([^\n]+)") do
  local cells = {}
  for cell in (line .. ","):gmatch("(.-),") do
    cells[#cells + 1] = cell
  end
  local column = select(2, tap.read(TRAIN):match("^(.-)late_payments"):gsub(",", "")) + 1
  local predicted = (tonumber(cells[column]) or 0) >= 3 and "decline" or "approve"
  right = right + (cells[#cells] == predicted and 1 or 0)
end
local own = command(script, "--late 3 --folds 3 --report " .. PAGE)
tap.is({ own[2].train_accuracy, own[2].cv_accuracy }, { right / 1500, right / 1500 }, "own figures")
tap.has(tap.read(PAGE), "--late 3", "its report")
tap.has(tap.shell("gpuea run " .. script .. " --help").out, "--late N", "its help")
tap.is(library({ algorithm = script, late = 3, folds = 3 }), own, "its file, from Lua")
tap.is(library({ algorithm = dofile(script), late = 3, folds = 3 }), own, "and its table")

local calls = {}
local recording = {
  fit = function(rows, rows_data, options)
    local _, totals = rows:count()
    local fold = ea.folds(rows_data, 2)[1].test:data()
    local seeded = ea.folds(rows_data, 2, { seed = options.seed })[1].test:data()
    local rule = { { age = { min = 40 }, class = "review" }, default = "approve" }
    calls[#calls + 1] = {
      rows = rows_data.rows,
      seed = options.seed,
      balanced = math.abs(totals.review / totals.approve - 1) < 0.05,
      default_seed = ea.accuracy(rule, fold) == ea.accuracy(rule, seeded),
    }
    return rule
  end,
}
os.remove(SAVED)
local _, result = ea.learn {
  algorithm = recording,
  train = data,
  ensemble = 2,
  folds = 2,
  class_weights = "balanced",
  seed = 7,
  model = SAVED,
  report = PAGE,
}
local want = {}
for k, rows in ipairs({ 1000, 1000, 500, 500, 500, 500 }) do
  want[k] = { rows = rows, seed = 7 + (k - 1) * 2 ^ 32, balanced = true, default_seed = true }
end
tap.is(calls, want, "each member of each fold gets its rows, weights and seed")
tap.is({ result.lists, (ea.load_model(SAVED):size()) }, { 2, 2 }, "the ensemble is saved")
local page = tap.read(PAGE)
tap.ok(
  page:find("a data set · 1,500 rows") and not page:find("gpuea run"),
  "a page with no command"
)

local EXAMPLE = "examples/own-fitness.lua"
local ensemble = command(EXAMPLE, "--ensemble 3 --generations 8 --seed 2")
tap.is(
  library({ algorithm = EXAMPLE, ensemble = 3, generations = 8, seed = 2 }),
  ensemble,
  "the example"
)
if ranks.available() then
  local flags = " --ensemble 3 --generations 8 --seed 2 --device cpu --train %s --model %s"
  os.remove(SAVED)
  ranks.run(2, "run " .. EXAMPLE .. flags:format(TRAIN, SAVED))
  tap.is(tap.read(SAVED), ensemble[1], "gives the same ensemble on two ranks")
  local source =
    "ea.learn { algorithm = %q, train = %q, model = %q, ensemble = 3, generations = 8, seed = 2 }"
  os.remove(SAVED)
  ranks.script(2, source:format(EXAMPLE, TRAIN, SAVED), "--device cpu")
  tap.is(tap.read(SAVED), ensemble[1], "also from Lua")
end

local copy = tap.write("train.csv", tap.read(TRAIN))
local function nothing() end
for message, options in pairs({
  ['learn: unknown option "fold" (did you mean folds?)'] = { fold = 2 },
  ['learn: algorithm: expected one of biohel, formula, rulesum, got "c45"'] = { algorithm = "c45" },
  ["returns no learner"] = { algorithm = tap.write("empty.lua", "") },
  ["learn: train: expected a data set"] = { train = {} },
  ["learn: target: train is a data set"] = { target = "age" },
  ['learn: class_weights: no row has the class "x"'] = { class_weights = { x = 2 } },
  ['a weight of at least 0, got "review=true"'] = { class_weights = { review = true } },
  ["learn: coverage_breakpoint needs preset classic"] = { coverage_breakpoint = 0.1 },
  ["a fitness of your own needs classic"] = { fitness = nothing },
  ["which is also the file of train"] = { train = copy, model = copy },
  ["device: expected auto, cpu, cuda"] = { device = "tpu", seed = 99 },
  ["either the function fit, or both cover and evolve"] = { algorithm = { cover = nothing } },
  ["every learner has folds already"] = {
    algorithm = { fit = nothing, options = { { "folds", "integer" } } },
  },
  ["fit: expected it to return a rule list with a default"] = { algorithm = { fit = nothing } },
}) do
  tap.raises(message, ea.learn, with({ train = data }, options))
end
tap.raises("learn: expected a table of options with train", ea.learn)
tap.is(
  select(2, ea.learn { train = data, seconds = 0 }).seed,
  1,
  "a call leaves the defaults as they were"
)
local unreturned = tap.write("unreturned.lua", "ea.learner { fit = print }")
tap.fails(
  "gpuea run " .. unreturned,
  1,
  "unreturned.lua: expected the script to end with `return ea.learner"
)
local afterwards =
  "echo 'print(options.seed, model:size(), result.rules)' | gpuea run -i biohel --preset classic --max-rules 1 --device cpu"
tap.has(tap.shell(afterwards).out, "1\t1\t1\n", "the REPL after a learner")
tap.done()
