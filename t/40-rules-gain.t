#!/usr/bin/env t/run
-- The GA for the rules of a sum, against plain sums over the rows, and the same on every device.
local ranks = require("ranks")
local tables = require("tables")
local tap = require("tap")
require("gpuea.base.context").quiet = true

local QUICK = os.getenv("GPUEA_QUICK") or tap.emulated

local function search(rows, slopes, options, generations, count)
  options.gain, options.size, options.expressed = true, options.size or 40, 2
  rows:set_gradients(slopes)
  local population = ea.rule_population(rows, options)
  for generation = 1, generations do
    population:breed { generalize = 0.3, specialize = 0.3 }
    population:evaluate(rows:stratum(generation + 1))
  end
  return population:fittest(count)
end

local function plain_candidate(rule, columns, slopes, goal, length)
  local sums, all = { matched = 0, gradient = 0, curvature = 0 }, { gradient = 0, curvature = 0 }
  for row, gradient in ipairs(slopes.gradient) do
    local curvature = slopes.curvature and slopes.curvature[row] or 1
    all.gradient, all.curvature = all.gradient + gradient, all.curvature + curvature
    if tables.matches(rule, columns, row) then
      sums.matched, sums.gradient = sums.matched + 1, sums.gradient + gradient
      sums.curvature = sums.curvature + curvature
    end
  end
  local share = sums.curvature / all.curvature
  sums.gain = (sums.gradient - share * all.gradient) ^ 2
      / (sums.curvature * (1 - share) + (goal.ridge or 0))
      / (1 + (goal.penalty or 0) * (length - 1))
    - (goal.cost or 0) * length
  return sums
end

local function size_of(rule) return #require("gpuea.base.tables").sorted_keys(rule) end

-- Numbers of one size lose nothing in rounding, so the sums must be those of a plain loop.
for number, case in ipairs({
  { 33, { "few", "pair?", "constant", "empty" } },
  { 513, { "real?", "seven?", "byte", "one?" } },
  { 1500, { "skewed", "wide?", "many", "few?" } },
}) do
  math.randomseed(number)
  local data, columns = tables.random(case[1], case[2], 3)
  local slopes = {
    gradient = tap.list_of(data.rows, function() return 2.5 * math.random(-1, 1) end),
    curvature = number > 1 and tap.list_of(data.rows, function() return math.random(0, 1) / 4 end)
      or nil,
  }
  local goal = { ridge = 2, penalty = 0.1, cost = 0.01, least_rows = 3 }
  local options = { goals = { goal }, max_conditions = 2, runs = 3 }
  local rows = ea.upload(data, { device = "cpu" })
  local found = search(rows, { slopes }, options, 6, 4)[1]
  tap.ok(#found >= 2, "several distinct rules of " .. data.rows .. " rows")
  for k, each in ipairs(found) do
    local want, worst = plain_candidate(each.rule, columns, slopes, goal, each.length), 0
    for key, value in pairs(want) do
      worst = worst + math.abs(each[key] - value) / (1 + math.abs(value))
    end
    tap.near(worst, 0, 1e-7, "the sums and the gain")
    local legal = size_of(each.rule) <= 2 and math.min(want.matched, data.rows - want.matched) >= 3
    tap.ok(legal and (k == 1 or each.gain <= found[k - 1].gain), "within the limits, and in order")
    local listed = {}
    for row = 1, data.rows do
      listed[#listed + 1] = tables.matches(each.rule, columns, row) and row or nil
    end
    tap.is(rows:matches(each.rule), listed, "its rows")
  end
end

-- Real gradients, several lists of which one is idle, weights, strata and every encoding.
for number, case in ipairs({
  { 700, { "real?", "seven?", "few" }, { strata = 1 } },
  { QUICK and 2600 or 9000, { "byte?", "wide?", "pair" }, { strata = 3 } },
  { 1100, { "real", "many?" }, { index_memory = 0, copies = 2, class_weights = { c1 = 3 } } },
}) do
  math.randomseed(number)
  local data = tables.random(case[1], case[2], 3)
  local fold = ea.folds(data, 3, { seed = 1 })[1]
  local gradient = tap.list_of(data.rows, function() return math.random() ^ 9 - 0.1 end)
  local curvature = tap.list_of(data.rows, function() return math.random() ^ 2 end)
  local function found_on(device, counting)
    local options = { device = device, counting = counting, seed = 5 }
    for key, value in pairs(case[3]) do
      options[key] = value
    end
    local rows = ea.upload(data, options)
    rows:reset({ fold.train, data, fold.test })
    local slopes = { { gradient = gradient, curvature = curvature }, [3] = { gradient = gradient } }
    local monotone = { x1 = "up" }
    local found = search(rows, slopes, { size = 21, runs = 2, seed = 9, monotone = monotone }, 4, 3)
    return { found, rows:matches(found[3][1].rule, 3) }
  end
  local want = found_on("cpu", "scalar")
  tap.ok(#want[1][1] > 0 and #want[1][2] == 0, "only a list with gradients has rules")
  for _, device in ipairs(tap.devices()) do
    tap.is(found_on(device), want, ("%d rows on %s"):format(data.rows, tap.label(device)))
  end
  if tap.card() then
    for _, memory in ipairs({ 0, 2e5 }) do
      tap.is(found_on(ea.device("cuda", { memory = memory })), want, "and out of core")
    end
  end
end

math.randomseed(4)
local data, columns = tables.random(2000, { "few", "byte?", "seven", "real", "few" }, 2)
local function gradients_of(score)
  return {
    {
      gradient = tap.list_of(data.rows, function(row) return math.random() - 0.5 - score(row) end),
    },
  }
end
local function uploaded() return ea.upload(data, { device = "cpu", seed = 1 }) end

for _, planted in ipairs({
  { x1 = { min = 4 }, x3 = { "v2", "v5" }, x5 = { max = 6 } },
  { x2 = { missing = "only" }, x1 = { max = 4 } },
  { x2 = {}, x5 = { min = 3 } },
}) do
  local slopes = gradients_of(
    function(row) return tables.matches(planted, columns, row) and 1 or 0 end
  )
  local rows = uploaded()
  local options = { size = 100, goals = { { penalty = 0.01 } }, max_conditions = 3, seed = 1 }
  local best = search(rows, slopes, options, 50)[1][1]
  tap.is(rows:matches(best.rule), rows:matches(planted), "it finds " .. tap.dump(planted))
end

do -- The target is high in the middle of x4, so a rule that broke the trend would gain most.
  local slopes = gradients_of(
    function(row) return math.abs(columns[4][row] - 10) < 30 and 1 or 0 end
  )
  for trend, up in pairs({ up = 1, down = -1 }) do
    local options = { monotone = { x4 = trend }, runs = 4, max_conditions = 3, seed = 2 }
    local obeyed, bounded = true, 0
    for _, each in ipairs(search(uploaded(), slopes, options, 10, 20)[1]) do
      local bounds, share = each.rule.x4 or {}, each.matched / data.rows
      local total = require("gpuea.base.tables").total(slopes[1].gradient)
      local sign = bounds.min and up or bounds.max and -up or 0
      obeyed = obeyed and not (bounds.min and bounds.max) and each.sign == sign
      obeyed = obeyed and sign * (each.gradient - share * total) <= 0
      bounded = bounded + math.abs(sign)
    end
    tap.ok(obeyed and bounded > 0, "rules keep to the trend " .. trend)
  end
end

do -- One huge gradient leaves the others less than a unit each, and yet their sum is right.
  local gradient = tap.list_of(
    data.rows,
    function(row) return columns[1][row] > 4 and 0.01 or 0 end
  )
  local rule, rows, sum, TRIALS = { x1 = { min = 5 } }, uploaded(), 0, 50
  gradient[rows:matches(rule)[1]] = 30
  local want = plain_candidate(rule, columns, { gradient = gradient }, {}, 1).gradient
  for _ = 1, TRIALS do
    local options = { size = 1, goals = { { rule = rule } } }
    sum = sum + search(rows, { { gradient = gradient } }, options, 0)[1][1].gradient
  end
  tap.near(sum / TRIALS, want, 0.5, "rounding has no bias")
end

do
  local rows, ones = uploaded(), tap.list_of(data.rows, function() return 1 end)
  local function with(value)
    return tap.list_of(data.rows, function(row) return row == 7 and value or 1 end)
  end
  tap.raises("need gradients", ea.rule_population, rows, { gain = true })
  tap.raises("not finite", rows.set_gradients, rows, { { gradient = with(0 / 0) } })
  tap.raises("not finite", rows.set_gradients, rows, { { gradient = with(math.huge) } })
  tap.raises("negative", rows.set_gradients, rows, { { gradient = ones, curvature = with(-1) } })
  tap.raises("expected 2000 numbers", rows.set_gradients, rows, { { gradient = { 1 } } })
  tap.raises("for each list", rows.set_gradients, rows, { gradient = ones })
  tap.is(search(rows, { { gradient = ones } }, {}, 2), { {} }, "equal gradients give no rule")
  for part, monotone in pairs({
    ['no attribute "age"'] = { age = "up" },
    ['"x3" is not numeric'] = { x3 = "up" },
    ["sideways"] = { x1 = "sideways" },
  }) do
    tap.raises(part, ea.rule_population, rows, { gain = true, monotone = monotone })
  end
  local population = ea.rule_population(rows, { gain = true, size = 4 })
  tap.raises("call fittest", population.best, population)
  rows:set_gradients({ { gradient = ones } })
  tap.raises("restart the population", population.fittest, population)
  rows:remove({ class = "c1", x1 = { max = 4 } })
  tap.raises("need gradients", population.restart, population)
end

do -- With this many rows, the threads share the rounding and each rule's sums.
  local large = ea.load("generated:waveform,rows=" .. (QUICK and 34000 or 70000))
  local slopes = { gradient = tap.list_of(large.rows, math.sin) }
  slopes.curvature = tap.list_of(large.rows, function(row) return row % 5 end)
  local function found_on(device)
    local rows = ea.upload(large, { device = device, levels = 16, seed = 1 })
    return search(rows, { slopes }, { size = 12, seed = 1 }, 2, 3)
  end
  local want = found_on(ea.device("cpu", { threads = 1 }))
  tap.ok(#want[1] > 0, "rules of a large table")
  for _, device in ipairs({ unpack(tap.devices(), 2) }) do
    tap.is(found_on(device), want, "the same on " .. tap.label(device))
  end
  tap.is(found_on(ea.device("cpu", { threads = 7 })), want, "and on 7 threads")
end

if ranks.available() then
  local path = tap.write("shared.csv", tables.csv(columns))
  ranks.alike(
    "a shared table",
    ([[
local data = ea.load(%q, { share = true })
local rows = ea.upload(data, { strata = 2, seed = 3 })
local slopes = { gradient = tap.list_of(2000, math.sin) }
slopes.curvature = tap.list_of(2000, function(row) return row %% 7 end)
rows:set_gradients({ slopes })
local population = ea.rule_population(rows, { gain = true, size = 20, runs = 2, expressed = 2, seed = 4 })
for generation = 1, 3 do
  population:breed()
  population:evaluate(rows:stratum(generation + 1))
end
local found = population:fittest(3)[1]
say(found, rows:matches(found[1].rule))
]]):format(path)
  )
end
tap.done()
