#!/usr/bin/env t/run
-- `--report`: each page is read by Python, and compared with the run's `--json`.
local core = require("gpuea.core")
local tap = require("tap")

if tap.shell("command -v python3").status ~= 0 then tap.skip_all("no python3") end

local out = tap.folder .. "/out.html"
local HERE = 'cd "$TEST_FOLDER"; '
tap.shell('cp -r examples "$TEST_FOLDER"')

local function outcome(command)
  local ran = tap.shell(HERE .. command .. " --json")
  local result = core.read_json(ran.out) or error(command .. ": " .. ran.err)
  result.seconds = nil
  return result, ran.status
end

local function reported(command)
  os.remove(out)
  local result, status = outcome(command .. " --report out.html")
  local read = tap.shell("python3 t/lib/read_page.py " .. out)
  tap.ok(read.status == 0, "well-formed and inert: " .. command, read.err)
  return core.read_json(read.out), result, status
end

local function repeats(page, result)
  local again = outcome(page.command)
  if result.stopped == "seconds" or result.stopped == "interrupted" then
    again.stopped = result.stopped
  end
  -- Ctrl-C can cut a generation short, and the command repeats only the whole ones.
  local cut_short = result.stopped == "interrupted" and (result.evaluations or 0) > 0
  if cut_short and again.evaluations < result.evaluations then
    local further = outcome(page.command .. " --generations " .. result.generations + 1)
    if further.evaluations >= result.evaluations then again.evaluations = result.evaluations end
  end
  tap.is(again, result, "its command repeats it: " .. page.command)
end

local function number(shown) return tonumber((shown:gsub("[,%%]", ""))) end
local function percent(share, decimals)
  return share and ("%." .. decimals .. "f%%"):format(100 * share)
end

-- Reads a height off a chart's axis, as a person would.
local function value_at(chart, height)
  local low, high = chart.ticks[#chart.ticks - 1], chart.ticks[#chart.ticks]
  local a, b, share = number(low.label), number(high.label), (height - low.at) / (high.at - low.at)
  return chart.title:find("logarithmic") and a * (b / a) ^ share or a + (b - a) * share
end

local function ends_at(chart, l) return value_at(chart, chart.lines[l][#chart.lines[l]][2]) end

-- Rules

local function check_figures(page, result)
  local got, want =
    { number(page.rules), number(page.conditions) }, { result.rules, result.conditions }
  for _, key in ipairs({ "train_accuracy", "test_accuracy", "cv_accuracy", "balanced_accuracy" }) do
    got[key], want[key] = page[key], percent(result[key], 2)
  end
  for _, row in ipairs(page.classes) do
    got["class " .. row[1]] = { number(row[2]), row[3], row[4] }
  end
  for _, c in ipairs(result.classes) do
    want["class " .. c.class] =
      { c.rows, percent(c.precision, 1) or "–", percent(c.recall, 1) or "–" }
  end
  got.matrix, want.matrix = page.matrix and {}, #result.classes <= 20 and result.confusion or nil
  for c, row in ipairs(page.matrix or {}) do
    got.matrix[c] = {}
    for other = 2, #row do
      got.matrix[c][other - 1] = number(row[other])
    end
  end
  for r, line in ipairs(result.rule_list or {}) do
    got["rule " .. r], want["rule " .. r] = page.rule_list[r].text, line
  end
  tap.is(got, want, "its figures, classes, matrix and rules")
  for l, accuracy in ipairs(page.growth and { result.train_accuracy, result.test_accuracy } or {}) do
    tap.near(
      ends_at(page.growth[1], l),
      100 * accuracy,
      0.05,
      "a curve ends at the model's accuracy"
    )
  end
end

local LOANS = "gpuea run biohel --preset classic --population 60 --generations 15 "
local page, result = reported(LOANS .. "--model loans.json --seed 7")
check_figures(page, result)
repeats(page, result)
tap.ok(not page.command:find("model"), "which overwrites nothing")
local model, tested = ea.load_model(tap.folder .. "/loans.json"), 0
local printed = {}
for r, rule in ipairs(page.rule_list) do
  printed[r] = ("%s  # %s row%s, %s"):format(
    rule.text,
    rule.bars[1],
    rule.bars[1] == "1" and "" or "s",
    rule.bars[3]
  )
  tested = tested + number(rule.bars[2]) * (number(rule.bars[4]) or 0) / 100
end
tap.is(table.concat(printed, "\n"), tostring(model), "training bars are as printed")
tap.near(tested, 500 * result.test_accuracy, 0.5, "test bars add up to the accuracy")
local train = ea.load("examples/loans-train.csv")
local rules = model:rules(train)
tap.near(
  value_at(page.growth[1], page.growth[1].lines[1][3][2]),
  100 * ea.accuracy({ rules[1], rules[2], default = rules.default }, train),
  0.05,
  "the curve at two rules"
)

page, result = reported(LOANS .. "--train examples/loans-train.csv --ensemble 5 --folds 2")
check_figures(page, result)
local uses = {}
for k, row in ipairs(page.importance) do
  uses[k] = { attribute = row[1], rules = number(row[2]) }
end
tap.is(uses, result.importance, "an ensemble's importance")
tap.is(#page.growth[1].lines[1], 4, "its votes of 1, 2, 4 and 5 lists")

page, result = reported(LOANS .. "--train examples/loans-train.csv --max-rules 0")
check_figures(page, result)
tap.is({ #page.rule_list, page.growth, page.importance }, { 1 }, "an empty list has only its else")
tap.has(page.warning, "flatter")

tap.shell(
  HERE
    .. "awk -F, -v OFS=, '$7 != \"decline\" && !/none/ { print $3, $2, $1, $4, $5, $6, $7 }' examples/loans-test.csv > few.csv"
)
page, result = reported(
  LOANS .. "--train examples/loans-train.csv --test few.csv --class-weights balanced --refine"
)
check_figures(page, result)
tap.is(
  result.classes[2].rows,
  0,
  "test rows that lack a class, with their columns in another order"
)

tap.write("original.conf", "pop size 40\niterations 5\ntournament size 7\n")
repeats(
  reported(
    "gpuea run biohel original.conf examples/loans-train.csv examples/loans-test.csv --tournament 4"
  )
)

local function marked_up(name, classes)
  local lines = { '<script>alert(1)</script>,"a,b",]]>&amp;<!--,"</title>""\'"' }
  for i = 0, 8 * classes - 1 do
    local c = i % classes
    local class = i % 7 == 0 and (c + 1) % classes or c
    lines[#lines + 1] = ("%d,%d,<b>%d</b>,<img src=x>é%d"):format(c, i % 3, c % 2, class)
  end
  tap.write(name, table.concat(lines, "\n"))
end
marked_up("it's $x <b>\233\1.csv", 4)
tap.write("run.yaml", 'ignore: ["a,b"]\nheader: yes\n')
page, result = reported(LOANS .. "--train it*.csv --config run.yaml")
check_figures(page, result)
repeats(page, result)
tap.is(
  { page.title, page.importance[1][1] },
  { "Rules for </title>\"'", "<script>alert(1)</script>" },
  "markup stays text"
)

marked_up("many.csv", 300)
marked_up("more.csv", 310)
page, result = reported(
  LOANS .. "--train many.csv --test more.csv --header --default-class disabled --max-rules 20"
)
check_figures(page, result)
local numbers, commonest, shown, counted = {}, 0, {}, {}
for c, class in ipairs(result.classes) do
  numbers[class.class] = c
  for other, count in ipairs(result.confusion[c]) do
    commonest = math.max(commonest, other ~= c and count or 0)
  end
end
for k, row in ipairs(page.mistakes) do
  shown[k], counted[k] = number(row[3]), result.confusion[numbers[row[1]]][numbers[row[2]]]
end
tap.is(
  { shown, shown[1], page.squares > 100 },
  { counted, commonest, true },
  "hundreds of classes: a picture and the mistakes"
)

-- Ctrl-C comes in the second batch of two lists.
tap.write(
  "stopping.lua",
  [[
local ffi = require("ffi")
ffi.cdef("int raise(int);")
function ea.progress(_, stage)
  if stage:find("list 4 ") then ffi.C.raise(2) end
end
return ea.learner(require("biohel"))
]]
)
local status
page, result, status =
  reported("gpuea run stopping.lua --preset classic --ensemble 8 --device cpu --threads 1")
check_figures(page, result)
tap.is(
  { status, result.lists, page.warning:match("interrupted") },
  { 130, 2, "interrupted" },
  "rules after Ctrl-C"
)

-- Curves, scorecards, residuals and `evaluate`

local function fixed(value) return value and ("%.3f"):format(value) end

local function area_under(line)
  local area = 0
  for k = 2, #line do
    area = area + (line[k][1] - line[k - 1][1]) * (line[k][2] + line[k - 1][2]) / 2
  end
  return area
end

local function check_shuffles(read, ranked)
  local worst = math.abs(#read.permutation_importance - #ranked)
  for k, row in ipairs(read.permutation_importance) do
    local mean, std = row[2]:match("^(%S+) ± (%S+)$")
    local miss = math.max(math.abs(mean - ranked[k].mean), math.abs(std - ranked[k].std))
    worst = math.max(worst, row[1] == ranked[k].attribute and miss / ranked[1].mean or 1)
  end
  tap.ok(worst < 0.01, "its permutation importance", tap.dump(read.permutation_importance))
end

-- `dose` matters most, `<i>site` less, and `noise` not at all.
local function write_trial(name, first)
  local lines = { "noise,dose,<i>site,level,ill" }
  for i = first, first + 299 do
    local dose, site, luck = i * 37 % 101, i % 3, i * 7919 % 211 / 211
    local level = dose / 10 + (site == 0 and 3 or 0) + 4 * luck
    local ill = level > 10 and "<b>yes" or "no"
    lines[#lines + 1] = ("%d,%d,s%d,%.3f,%s"):format(i * 53 % 89, dose, site, level, ill)
  end
  tap.write(name, table.concat(lines, "\n"))
end
write_trial("trial.csv", 0)
write_trial("later.csv", 300)

local function check_scorecard(read, file)
  local terms, want = {}, {}
  for t, term in ipairs(read.terms) do
    terms[t] = term.text
  end
  for line in tostring(ea.load_model(tap.folder .. "/" .. file)):gmatch("[^\n]+") do
    want[#want + 1] = line:gsub("  #.*", ""):match("^[%s%d:]*([-+].*)")
  end
  tap.is(terms, want, "the scorecard is the printed sum")
end

local function evaluated(file, learned, keys)
  local read, json = reported("gpuea run evaluate --data later.csv --model " .. file)
  local got, want =
    { json.rows, json.permutation_importance }, { 300, learned.permutation_importance }
  for _, key in ipairs(keys) do
    got[key], want[key] = json[key] or "absent", learned["test_" .. key]
  end
  tap.is(got, want, "evaluate gives the figures of --test")
  repeats(read, json)
  return read, json
end

local TRIAL = "gpuea run rulesum --train trial.csv --max-rules 4 --generations 3 "
page, result = reported(TRIAL .. "--ignore level --test later.csv --model ill.json")
check_figures(page, result)
check_scorecard(page, "ill.json")
check_shuffles(page, result.permutation_importance)
tap.is(
  { page.test_auc, page.test_log_loss, result.permutation_importance[1].attribute },
  { fixed(result.test_auc), fixed(result.test_log_loss), "dose" },
  "a sum's AUC and log loss, and what matters most"
)
tap.near(area_under(page.curves[1].lines[2]), result.test_auc, 0.005, "the ROC curve has that area")
tap.near(
  area_under(page.curves[2].lines[2]),
  tonumber(page.areas:match("average precision (%S+)")),
  0.005,
  "and that of precision its average"
)
tap.is(page.curves[3].dots, 10, "calibration has ten bins")
tap.is(
  evaluated("ill.json", result, { "accuracy", "auc", "log_loss" }).curves,
  page.curves,
  "curves"
)

page, result = reported(TRIAL .. "--ignore ill --target level --test later.csv --model level.json")
check_scorecard(page, "level.json")
check_shuffles(page, result.permutation_importance)
tap.is(
  { page.test_r2, page.residuals[1].dots, page.residuals[2].dots, page.curves, page.matrix },
  { fixed(result.test_r2), 300, 300 },
  "a numeric target has residuals in place of curves"
)
evaluated("level.json", result, { "r2", "rmse" })

local LIST = LOANS .. "--train trial.csv --ignore level --max-rules 3 "
for _, lists in ipairs({ 1, 3 }) do
  result = outcome(LIST .. "--test later.csv --model list.json --ensemble " .. lists)
  page = evaluated("list.json", result, { "accuracy", "auc", "log_loss" })
  tap.near(area_under(page.curves[1].lines[2]), result.test_auc, 0.005, "the ROC curve of lists")
end

page, result = reported(LIST .. "--folds 2")
check_shuffles(page, result.permutation_importance)
tap.is(page.cv_auc, fixed(result.cv_auc), "without test rows, the folds are measured")
page, result = reported(LIST)
tap.is(
  { page.permutation_importance, result.permutation_importance, #page.curves },
  { nil, nil, 3 },
  "training rows are never shuffled"
)

tap.shell(HERE .. "sed 1s/ill/truth/ later.csv > renamed.csv; grep -v yes later.csv > well.csv")
local EVALUATE = "gpuea run evaluate --model ill.json --data "
tap.is(
  outcome(EVALUATE .. "renamed.csv --target truth"),
  outcome(EVALUATE .. "later.csv"),
  "--target"
)
page, result = reported(EVALUATE .. "well.csv")
tap.is(
  { result.auc, page.curves, result.accuracy > 0.8 },
  { nil, nil, true },
  "one class has no AUC"
)
for _, case in ipairs({
  { EVALUATE .. "renamed.csv", 1, "ill" },
  { "gpuea run evaluate --model level.json --data later.csv --target ill", 1, "later.csv:2" },
  { "gpuea run evaluate --model ill.json", 2, "--data is missing" },
  { EVALUATE .. "later.csv --report ill.json", 2, "also the file of --model" },
}) do
  tap.fails(HERE .. case[1], case[2], case[3])
end

-- Optimisers

local function searched(command)
  local found, json, code = reported(command)
  local x = {}
  for written in found.x:gmatch("[^, ]+") do
    x[#x + 1] = tonumber(written)
  end
  tap.is(
    { number(found.best), number(found.evaluations), number(found.generations), found.stopped, x },
    {
      tonumber(json.best) and tonumber(("%.10g"):format(json.best)),
      json.evaluations,
      json.generations,
      json.stopped,
      json.x,
    },
    "its figures and point"
  )
  repeats(found, json)
  return found, json, code
end

for _, script in ipairs({ "ga", "pso", "islands", "minimize --algorithm islands" }) do
  page, result =
    searched("gpuea run " .. script .. " --objective sphere --dim 8 --lower=-3 --target 1e-3")
  local chart = page.convergence[1]
  tap.ok(
    chart.title:find("logarithmic") and #chart.lines[1] > 20,
    "a logarithmic curve",
    tap.dump(chart)
  )
  tap.near(ends_at(chart, 1) / result.best, 1, 0.02, "which ends at the best")
  tap.is(
    { #page.variables, page.islands ~= nil },
    { 8, script:find("islands") ~= nil },
    "a spread only with islands"
  )
end
searched("gpuea run ga --objective sphere --dim 8 --target 1e-3 --log log.csv --no-elitism")

page, result =
  searched("gpuea run islands --islands 5 --elitism --migrants 0 --generations 30 --maximize")
tap.is(
  number(page.greatest),
  tonumber(("%.6g"):format(result.best)),
  "the best island holds the best"
)
tap.ok(
  number(page.least) < number(page.median) and page.title:find("^Maximum"),
  "and the others less"
)

page, result = searched("gpuea run pso --objective michalewicz --dim 3 --generations 200")
tap.near(ends_at(page.convergence[1], 1), result.best, 0.01, "negative values are on a linear axis")
tap.has(page.convergence[2].title, "Distance from the final value (logarithmic)")

page = searched("gpuea run pso --objective sphere --dim 3000 --population 5 --generations 0")
tap.is(
  { #page.point[1].lines[2], page.convergence[1].dots },
  { 250, 1 },
  "thousands of variables, and one generation"
)

for name, body in pairs({
  constant = "return 7",
  zero = "return math.floor(1e4 * x[1] ^ 2)",
  patchy = "if x[1] < 0.9 then return x[2] < 0 and 0 / 0 or math.huge end return x[2]",
  bottomless = "return x[1] ^ 2 + x[2] ^ 2 < 1e-4 and -math.huge or x[1] ^ 2 + x[2] ^ 2",
  vast = "return 1.7e308 * x[1]",
  tiny = "return 1e-320 * x[1]",
  level = "return 1 + 1e-15 * x[1]",
}) do
  tap.write(name .. ".lua", "return function(x) tostring(x) " .. body .. " end") -- which spares compiling
  page = searched(
    "gpuea run islands --islands 3 --population 8 --generations 60 --dim 2 --lower=-1 --upper 1 --objective "
      .. name
      .. ".lua"
  )
  local ticks = page.convergence[1].ticks
  tap.ok(
    #ticks >= 2 and #ticks <= 10 and ticks[1].label ~= ticks[2].label,
    "an axis for " .. name,
    tap.dump(ticks)
  )
end

tap.write("walls.lua", "return { inequalities = { function(x) return 9.9 - x[1] - x[2] end } }")
local WALLED =
  "gpuea run minimize --objective sphere --dim 2 --evaluations 2000 --constraints walls.lua"
page = searched(WALLED)
tap.is(
  { page.convergence[1].keys, page.warning },
  { { "not feasible", "feasible" }, "" },
  "constraints"
)
page = searched(WALLED .. " --upper 1")
tap.has(page.warning, "not feasible")
tap.has(page.convergence[#page.convergence].title, "Violation")

searched("gpuea run minimize --seconds 0.2")
page, result, status = searched(
  [[sh -c '(until grep -qs ^0, begun.csv; do sleep 0.05; done; kill -INT $$) &
  exec "$GPUEA" run islands --device cpu --generations 1e9 --check-every 1e9 --log begun.csv "$@"' sh]]
)
tap.is(
  { status, page.warning:match(result.stopped) },
  { 130, "interrupted" },
  "islands after Ctrl-C"
)
tap.write(
  "signalling.lua",
  [[
local ffi, calls = require("ffi"), 0
ffi.cdef("int raise(int);")
return function(x)
  calls = calls + 1
  if calls == tonumber(os.getenv("AT")) then ffi.C.raise(2) end
  return math.sin(5 * x[1] * x[2]) + (x[1] - 1) ^ 2
end]]
)
for _, script in ipairs({ "minimize", "ga --population 50" }) do
  status = select(
    3,
    searched(
      "export AT=777; gpuea run "
        .. script
        .. " --objective signalling.lua --dim 2 --lower=-4 --upper 5"
    )
  )
  tap.is(status, 130, script .. " after Ctrl-C in the objective")
end

local unbroken = reported("gpuea run islands --generations 90")
reported("gpuea run islands --generations 37 --checkpoint saved")
page = reported("gpuea run islands --generations 90 --checkpoint saved")
tap.is(
  { page.convergence, page.islands },
  { unbroken.convergence, unbroken.islands },
  "a resumed run has the whole curves"
)

-- Where the page may go

tap.shell(HERE .. "ln -s many.csv link.csv; cp $OLDPWD/scripts/ga.lua own.lua")
for _, case in ipairs({
  { "biohel --train many.csv --report link.csv", 2, "also the file of --train" },
  { "biohel --model new.json --report ./new.json", 2, "also the file of --model" },
  { "biohel --config run.yaml --report run.yaml", 2, "also the file of --config" },
  { "ga --objective zero.lua --report zero.lua", 2, "also the file of --objective" },
  { "pso --log new.csv --report examples/../new.csv", 2, "also the file of --log" },
  { "minimize --checkpoint saved --report saved", 2, "also the file of --checkpoint" },
  { "minimize --constraints walls.lua --report walls.lua", 2, "also the file of --constraints" },
  { "own.lua --report own.lua", 2, "would overwrite the script" },
  { "ga --report -", 2, "not standard output" },
  { "biohel --train none.csv --report none/out.html", 1, "cannot write none/out.html" },
  { "islands --generations 4e9 --report examples", 1, "not a plain file" },
}) do
  tap.fails(HERE .. "gpuea run " .. case[1], case[2], case[3])
end

tap.write("out.html", "old")
local full = tap.shell(
  HERE .. "trap '' XFSZ; ulimit -f 4; gpuea run ga --generations 5 --device cpu --report out.html"
)
tap.is(
  { full.status, full.out:match("best"), tap.read(out), tap.shell(HERE .. "ls out.html*").out },
  { 1, "best", "old", "out.html\n" },
  "a failed write keeps the result and the old page"
)
tap.done()
