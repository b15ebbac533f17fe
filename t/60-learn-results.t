#!/usr/bin/env t/run
-- What a learner reports for classes and for numbers, its threshold, and rule lists on a rare class.
local core = require("gpuea.core")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local function csv(name, rows, line)
  return tap.write(name, "x,z,y\n" .. table.concat(tap.list_of(rows, line), "\n") .. "\n")
end

local function run(script, flags)
  local ran = tap.shell(("gpuea run %s --device cpu --threads 1 %s"):format(script, flags))
  assert(ran.status == 0, ran.err)
  return ran, flags:find("--json", 1, true) and core.read_json(ran.out)
end

local function prefixed(result)
  local keys = tables.filter(
    tables.sorted_keys(result),
    function(key) return key:find("^train_") or key:find("^test_") or key:find("^cv_") end
  )
  return table.concat(keys, " ")
end

-- A user's learner of sums predicts the mean, so that every figure can be worked out here.
local MEAN = tap.write(
  "mean.lua",
  [[
  local function fit(_, data)
    local total = 0
    for _, y in ipairs(data:column(data.target)) do total = total + y end
    return { base = total / data.rows }
  end
  return require("gpuea").learner { kind = "sum", tasks = { "regress" }, fit = fit }
]]
)
local numbers = csv("numbers.csv", 6, function(i) return ("%d,0,%d"):format(7 - i, 2 * i) end)
local others = csv("others.csv", 2, function(i) return ("0,0,%d"):format(4 * i + 2) end)
local flags = ("--train %s --test %s --order x --folds 2"):format(numbers, others)
local _, result = run(MEAN, flags .. " --json")
tap.is(prefixed(result), "cv_r2 cv_rmse test_r2 test_rmse train_r2 train_rmse", "keys for numbers")
-- The mean is 7. In time the targets run 12 10 | 8 6 | 4 2, so the folds predict 11 and 9.
for key, want in pairs({
  train_r2 = 0,
  train_rmse = math.sqrt(70 / 6),
  test_r2 = 1 - (1 + 9) / 8,
  test_rmse = math.sqrt(5),
  cv_r2 = 1 - (9 + 25 + 25 + 49) / 20,
  cv_rmse = math.sqrt(27),
}) do
  tap.near(result[key], want, 1e-9, key)
end
local printed = run(MEAN, flags).out
tap.has(printed, 'cross-validated R²: -4.4000, RMSE: 5.1962 in 2 folds, forward in "x"')
tap.has(printed, "test R²:  -0.2500, RMSE: 2.2361 on 2 rows")

local function fit_batch(batch)
  for _, job in ipairs(batch) do
    job.rules = { base = job.part.rows }
  end
end
local together = { kind = "sum", fit_batch = fit_batch }
_, result =
  ea.learn { algorithm = together, train = numbers, task = "regress", order = "x", folds = 2 }
tap.near(result.cv_rmse, math.sqrt((36 + 16 + 0 + 4) / 4), 1e-9, "fit_batch learns each job's part")
together.fit_batch = function() end
tap.raises("a rule sum with a base", ea.learn, { algorithm = together, train = numbers })
local numeric_lists = { fit = print, tasks = { "regress" } }
tap.raises("learner: tasks", ea.learn, { algorithm = numeric_lists, train = numbers })

-- One row in 20 is a claim: a quarter of those with an x of 88 or more, and 1 in 50 of the others.
local draws = core.uniform(1, 0, 0, 1000)
local function claims(name, is_claim)
  return csv(
    name,
    1000,
    function(i) return ("%d,%d,%s"):format(i % 100, 100 * draws[i], is_claim(i) and "yes" or "no") end
  )
end
local rare = claims("rare.csv", function(i) return i % (i % 100 >= 88 and 4 or 47) == 0 end)
local BRIEF, saved = " --population 16 --generations 5", tap.folder .. "/model.json"

local function risk_of(x)
  local row = tap.write("row.csv", ("x,z\n%d,50\n"):format(x))
  local ran = tap.shell(("gpuea run predict --scores --model %s --data %s"):format(saved, row))
  return tonumber(ran.out:match("([^,]*)\n$")), ran.out:match("\n(%a+),")
end

local ran
ran, result = run("biohel", ("--train %s --json --model %s"):format(rare, saved) .. BRIEF)
tap.has(ran.err, 'the class "yes" is rare (4.7%), so some rules only raise the risk')
tap.has(ran.err, "rulesum")
tap.is(result.train_accuracy, 0.953, "rules that raise the risk leave the decisions alone")
tap.near(risk_of(95), 0.25, 0.05, "they give the risk of the rows that they match")
tap.near(risk_of(40), 0.02, 0.01, "and leave a lower one to the rest")

local noise = claims("noise.csv", function(i) return i * 7 % 19 == 0 end)
ran, result = run("biohel", "--json --train " .. noise .. BRIEF)
tap.is(result.rules, 0, "no rule raises the risk in noise")
tap.has(ran.err, "--class-weights balanced finds more of them, and rulesum")

for _, learner in ipairs({ "biohel" .. BRIEF, "rulesum --max-rules 3" }) do
  ran, result = run(learner, ("--train %s --json --threshold 0.1 --model %s"):format(rare, saved))
  tap.is(
    { select(2, risk_of(95)), (select(2, risk_of(40))) },
    { "yes", "no" },
    "a threshold decides"
  )
  tap.ok(result.classes[2].recall > 0.5, "the measures are those of its decisions", ran.out)
  tap.ok(not ran.err:find("is rare"), "and nobody is told to use one", ran.err)
  if result.rule_list then tap.has(result.rule_list[1], "then yes") end
end

local STUMP = tap.write(
  "stump.lua",
  'local function fit() return { { class = "yes", x = { min = 88 } }, default = "no" } end\n'
    .. 'return require("gpuea").learner { fit = fit }'
)
flags = ("--train %s --test %s --folds 2"):format(rare, rare)
_, result = run(STUMP, flags .. " --json")
local KEYS = "cv_accuracy cv_auc cv_log_loss test_accuracy test_auc test_log_loss "
tap.is(prefixed(result), KEYS .. "train_accuracy train_auc train_log_loss", "keys for classes")
-- The rule matches 30 of the 47 claims, and 90 of the 953 other rows.
tap.near(result.test_auc, (30 / 47 + 863 / 953) / 2, 1e-12, "AUC")
local yes = { class = "yes", rows = 47, precision = 30 / 120, recall = 30 / 47 }
tap.is(result.classes[2], yes, "a class's precision and recall")
printed = run(STUMP, flags).out
tap.has(printed, ("\nAUC: %.4f, log loss: %.4f"):format(result.test_auc, result.test_log_loss))
tap.has(printed, ("cross-validated AUC: %.4f"):format(result.cv_auc))

for _, case in ipairs({
  { "rulesum --threshold 1 --train " .. rare, "with P above 0 and below 1" },
  { "rulesum --threshold maybe=0.5 --train " .. rare, 'no row has the class "maybe"' },
  { "biohel --threshold 0.5", "it needs two classes, and there are 3" },
  { "rulesum --threshold 0.5 --train " .. numbers, '"y" is numeric, so there are no classes' },
  { "rulesum --class-weights balanced --train " .. numbers, "so there are no classes" },
  { "biohel --task regress --train " .. numbers, "for a numeric target, use rulesum" },
  { MEAN .. " --task classify --train " .. rare, "it needs a numeric target" },
}) do
  tap.fails("gpuea run " .. case[1], 2, case[2])
end

tap.done()
