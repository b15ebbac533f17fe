#!/usr/bin/env t/run
-- Groups and times decide every split: the folds, the tuning inside them, and an ensemble's samples.
local core = require("gpuea.core")
local ranks = require("ranks")
local rule_sums = require("gpuea.rules.sums")
local tables = require("gpuea.base.tables")
local tap = require("tap")

require("gpuea.base.context").quiet = true -- about the column of subjects

local QUICK, ROWS = os.getenv("GPUEA_QUICK"), 240

-- The attribute `serial` tells which rows a part has. Subjects differ in size, days are out of order
-- and repeat, and the class is a subject's own.
local draws, visits = core.uniform(3, 0, 0, 4 * ROWS), {}
local lines = { "subject,day,serial,x,y" }
for i = 1, ROWS do
  local subject, day = math.floor(30 * draws[i] ^ 1.5) + 1, math.floor(28 * draws[ROWS + i]) + 1
  local y = subject % 2 == 0 and "ill" or "well"
  visits[i] = { subject = subject, day = day, y = y }
  local x = draws[2 * ROWS + i] + (y == "ill" and 0.7 or 0)
  lines[i + 1] = ("S%d,2026-02-%02d,%d.5,%.2f,%s"):format(subject, day, i, x, y)
end
local TRAIN = tap.write("visits.csv", table.concat(lines, "\n") .. "\n")
local COLUMNS = { group = "subject", order = "day" }

local function visits_of(part)
  local serials = (part.column and part or part:data()):column("serial")
  return tables.map(serials, function(serial) return visits[serial - 0.5] end)
end

local function set_of(some, name) return tables.positions(name and tables.pluck(some, name) or some) end

local is_fair = {}

function is_fair.group(train, test)
  local trained = set_of(train, "subject")
  return not tables.any(test, function(visit) return trained[visit.subject] end)
end

function is_fair.order(train, test)
  return math.max(unpack(tables.pluck(train, "day"))) < math.min(unpack(tables.pluck(test, "day")))
end

local function check_splits(by, splits, least, name)
  local unfair = tables.filter(splits, function(split)
    local train, test = visits_of(split.train), visits_of(split.test)
    return not (train[1] and test[1] and is_fair[by](train, test))
  end)
  tap.is({ #unfair, #splits >= least }, { 0, true }, ("by %s: %s"):format(by, name))
end

local function times_tested(folds)
  local times = {}
  for _, fold in ipairs(folds) do
    for _, visit in ipairs(visits_of(fold.test)) do
      times[visit] = (times[visit] or 0) + 1
    end
  end
  return tables.map(visits, function(visit) return times[visit] or 0 end)
end

local whole = ea.load(TRAIN)
for by, column in pairs(COLUMNS) do
  local data = ea.load(TRAIN, { [by] = column })
  tap.ok(
    not set_of(data.attributes, "name")[column],
    "the column of --" .. by .. " is no attribute"
  )
  for _, count in ipairs({ 2, 5, 27 }) do
    local folds = ea.folds(data, count)
    check_splits(by, folds, count, count .. " folds")
    local untested = by == "order" and set_of(visits_of(folds[count].train)) or {}
    local once = tables.map(visits, function(visit) return untested[visit] and 0 or 1 end)
    tap.is(times_tested(folds), once, "each row is tested once, but for the first period")
  end
  local outer = ea.folds(data, 3)[1].train
  check_splits(by, ea.folds(outer, 3), 3, "folds of a part")
  check_splits(by, ea.folds(outer:data(), 3), 3, "folds of its copy")
  check_splits(by, ea.folds(whole, 3, { [by] = column }), 3, "folds by an attribute")
end

local grouped = ea.load(TRAIN, { group = "subject" })
local function first_fold(seed) return times_tested({ ea.folds(grouped, 3, { seed = seed })[1] }) end
tap.ok(tap.dump(first_fold(1)) ~= tap.dump(first_fold(2)), "the seed deals the groups")
for _, fold in ipairs(ea.folds(grouped, 3)) do
  local ill = fold.test:data().class_rows.ill
  tap.near(ill, grouped.class_rows.ill / 3, 5, "grouped folds have like shares of a class")
end
tap.is(#ea.folds(grouped, 40, { fewer = true }), 30, "fewer: a fold for each group")

-- Each learner runs with two folds, and the splits of its tuning are recorded.
local tuning_of = {}

function tuning_of.biohel(options)
  local biohel, splits = dofile("scripts/biohel.lua"), {}
  local function cover(batch)
    for _, job in ipairs(batch) do
      splits[#splits + 1] = job.held_out and { train = job.part, test = job.held_out }
    end
    biohel.cover(batch)
  end
  local algorithm = { options = biohel.options, cover = cover, evolve = biohel.evolve }
  ea.learn(tables.copy(options, { algorithm = algorithm, population = 4, generations = 1 }))
  return splits
end

function tuning_of.rulesum(options)
  local new, splits = rule_sums.new, {}
  function rule_sums.new(rows, plans, ...)
    splits = tables.joined({ splits, tables.filter(plans, function(plan) return plan.test end) })
    return new(rows, plans, ...)
  end
  ea.learn(tables.copy(options, { algorithm = "rulesum", max_rules = 1, generations = 1 }))
  rule_sums.new = new
  return splits
end

for by, column in pairs(COLUMNS) do
  local options =
    { train = ea.load(TRAIN, { [by] = column }), folds = 2, threads = 1, device = "cpu" }
  for _, learner in ipairs({ "biohel", "rulesum" }) do
    check_splits(by, tuning_of[learner](options), 15, "the tuning of " .. learner)
  end

  -- A learner of the user's: the first three calls are for the model, and three more for each fold.
  local seen = {}
  local function fit(_, data)
    seen[#seen + 1] = visits_of(data)
    return { default = "ill" }
  end
  ea.learn(tables.copy(options, { algorithm = { fit = fit }, ensemble = 3 }))
  local folds, torn, leaks, ill, tested = ea.folds(options.train, 2), 0, 0, 0, 0
  for call, sample in ipairs(seen) do
    local keys, fold = set_of(sample, column), folds[math.ceil(call / 3) - 1]
    local kin = tables.filter(visits, function(visit) return keys[visit[column]] end)
    torn = torn + (#kin == #sample and #sample < ROWS and 0 or 1)
    leaks = leaks + (fold and not is_fair[by](sample, visits_of(fold.test)) and 1 or 0)
  end
  tap.is({ #seen, torn, leaks }, { 9, 0, 0 }, "an ensemble samples whole groups or times: " .. by)
  local _, result = ea.learn(tables.copy(options, { algorithm = { fit = fit } }))
  for r, times in ipairs(times_tested(folds)) do
    ill, tested = ill + (visits[r].y == "ill" and times or 0), tested + times
  end
  tap.near(result.cv_accuracy, ill / tested, 1e-12, "cv_accuracy is that of the tested rows")
end

local function remember(_, data)
  local rules = { default = "well" }
  for a, attribute in ipairs(data.attributes) do
    for r, cell in ipairs(attribute.values and data:column(attribute.name) or {}) do
      rules[#rules + 1] = { [a] = { cell }, class = data:column("y")[r] }
    end
  end
  return rules
end

local function remembered(options)
  options.algorithm, options.train, options.folds = { fit = remember }, TRAIN, 3
  return select(2, ea.learn(options))
end
tap.ok(remembered({}).cv_accuracy > 0.95, "random folds reward a learner that remembers subjects")
local honest = remembered({ group = "subject", nominal = { "subject" } })
tap.is({ honest.train_accuracy, honest.balanced_accuracy }, { 1, 0.5 }, "grouped folds do not")

local function spoilt(from, to) return tap.write("bad.csv", (tap.read(TRAIN):gsub(from, to))) end
for _, case in ipairs({
  {
    "--group subject --folds 31",
    2,
    '--folds: 31 folds need as many groups, and "subject" has 30',
  },
  { "--order day --folds 28", 2, '28 folds need 29 different times, and "day" has 28' },
  { "--group subject --order day", 2, "give --group or --order, not both" },
  { "--group subjects", 1, "did you mean subject?" },
  { "--group y --target y", 1, "also the column that splits the rows" },
  { "--order subject", 1, "visits.csv:2: subject: expected a finite number" },
  { "--group subject", 2, '"subject" is the same in every row', { "S%d+", "S" } },
  { "--group subject", 1, 'bad.csv:8: "subject" is missing', { "S%d+(,[^,]*,7%.5)", "%1" } },
  { "--order day", 1, 'bad.csv:8: "day" is missing', { "[^,]*(,7%.5)", "%1" } },
}) do
  local path = case[4] and spoilt(unpack(case[4])) or TRAIN
  tap.fails(("gpuea run rulesum --train %s %s"):format(path, case[1]), case[2], case[3])
end
local misspelt =
  tap.shell("gpuea run inspect --group subject " .. spoilt("S(%d+,[^,]*,7%.5)", "s%1"))
tap.has(misspelt.err, '"subject" has both', "a subject with two spellings gets a notice")

local ACROSS_RANKS = [=[
  for _, by in ipairs({ { "group", "subject" }, { "order", "day" } }) do
    for _, share in ipairs({ false, true }) do
      local train = ea.load(%q, { [by[1]] = by[2], share = share })
      say(ea.folds(train, 3)[2].test:data():column("serial"))
      local model, result = ea.learn {
        algorithm = by[1] == "group" and share and "biohel" or "rulesum", train = train, folds = 2,
        population = 4, generations = 1, max_rules = 2, threads = 1, device = "cpu",
      }
      say(tostring(model), result.cv_accuracy, result.cv_auc, result.cv_log_loss)
    end
  end
]=]
if not QUICK and ranks.available() then
  local want = ranks.script(1, ACROSS_RANKS:format(TRAIN))
  tap.is(want.status, 0, "one process learns by group and by order")
  tap.is(ranks.script(2, ACROSS_RANKS:format(TRAIN)), want, "two ranks get the same, shared or not")
end

tap.done()
