#!/usr/bin/env t/run
-- Constraints, integer variables, many problems at once, and objectives in other processes.
local core = require("gpuea.core")
local tap = require("tap")

local function solves(name, want, options)
  for seed = 1, os.getenv("GPUEA_QUICK") and 1 or 3 do
    options.seed = seed
    local result = ea.minimize(options)
    local feasible = result.feasible and result.violation == 0
    for _, g in ipairs(options.inequalities or {}) do
      feasible = feasible and g(result.x) <= 0
    end
    for _, h in ipairs(options.equalities or {}) do
      feasible = feasible and math.abs(h(result.x)) <= 1e-8
    end
    tap.ok(
      feasible and math.abs(result.best - want) <= 1e-4 * math.abs(want),
      name,
      tap.dump(result)
    )
  end
end

local vessel = core.read_json(tap.shell("gpuea run examples/vessel.lua --json").out)
tap.near(vessel.best, 6059.714, 0.6, "the pressure vessel")
tap.is({ vessel.feasible, vessel.x[1], vessel.x[2] }, { true, 13, 7 }, "in whole steps")

solves("the tension spring", 0.012665, {
  objective = function(x) return (x[3] + 2) * x[2] * x[1] ^ 2 end,
  lower = { 0.05, 0.25, 2 },
  upper = { 2, 1.3, 15 },
  inequalities = {
    function(x) return 1 - x[2] ^ 3 * x[3] / (71785 * x[1] ^ 4) end,
    function(x)
      return (4 * x[2] ^ 2 - x[1] * x[2]) / (12566 * (x[2] * x[1] ^ 3 - x[1] ^ 4))
        + 1 / (5108 * x[1] ^ 2)
        - 1
    end,
    function(x) return 1 - 140.45 * x[1] / (x[2] ^ 2 * x[3]) end,
    function(x) return (x[1] + x[2]) / 1.5 - 1 end,
  },
})
solves("g06", -6961.814, {
  objective = function(x) return (x[1] - 10) ^ 3 + (x[2] - 20) ^ 3 end,
  lower = { 13, 0 },
  upper = 100,
  inequalities = {
    function(x) return 100 - (x[1] - 5) ^ 2 - (x[2] - 5) ^ 2 end,
    function(x) return (x[1] - 6) ^ 2 + (x[2] - 5) ^ 2 - 82.81 end,
  },
})
solves("Hock and Schittkowski's 71, with a curved equality and a bound", 17.0140173, {
  objective = function(x) return x[1] * x[4] * (x[1] + x[2] + x[3]) + x[3] end,
  dim = 4,
  lower = 1,
  upper = 5,
  evaluations = 20000,
  inequalities = { function(x) return 25 - x[1] * x[2] * x[3] * x[4] end },
  equalities = { function(x) return x[1] ^ 2 + x[2] ^ 2 + x[3] ^ 2 + x[4] ^ 2 - 40 end },
})

math.randomseed(1)
local worth, weight, most = {}, {}, 0
for j = 1, 16 do
  worth[j], weight[j] = math.random(10, 99), math.random(10, 99)
end
local function total(list, x)
  local sum = 0
  for j = 1, 16 do
    sum = sum + list[j] * x[j]
  end
  return sum
end
for set = 0, 2 ^ 16 - 1 do
  local x = {}
  for j = 1, 16 do
    x[j] = bit.band(bit.rshift(set, j - 1), 1)
  end
  most = total(weight, x) <= 350 and math.max(most, total(worth, x)) or most
end
solves("a knapsack, against every choice", most, {
  objective = function(x) return total(worth, x) end,
  dim = 16,
  binary = true,
  maximize = true,
  evaluations = 40000,
  inequalities = { function(x) return total(weight, x) - 350 end },
})

for _, algorithm in ipairs(require("optim").ALGORITHMS) do
  local result = ea.minimize({
    objective = function(x)
      assert(x[1] % 1 == 0 and x[1] >= -2 and x[1] <= 3 and (x[2] == 0 or x[2] == 1))
      return (x[1] - 0.2) ^ 2 + (x[2] - 0.8) ^ 2 + (x[3] - 1) ^ 2 + (x[4] - 1) ^ 2
    end,
    dim = 4,
    lower = -2.5,
    upper = 3.5,
    integer = { 1 },
    binary = { 2 },
    start = { 0, 1, 2, 0 },
    equalities = { function(x) return x[3] + x[4] - 1 end },
    algorithm = algorithm,
    evaluations = 6000,
  })
  tap.ok(
    result.feasible and math.abs(result.best - 0.58) < 1e-3,
    "mixed variables, " .. algorithm,
    tap.dump(result)
  )
end

local hopeless = ea.minimize({
  objective = "sphere",
  dim = 1,
  evaluations = 3000,
  inequalities = function(x) return 6 - x[1] end,
})
tap.ok(
  not hopeless.feasible and math.abs(hopeless.violation - 0.88) < 1e-6,
  "no feasible point",
  tap.dump(hopeless)
)

local sets = {}
for k = 1, tap.emulated and 6 or 200 do
  sets[k] = { height = 1 + k / 100, rate = 0.5 + k % 7 / 5, y = {} }
  for i = 1, 10 + k % 30 do
    sets[k].y[i] = sets[k].height * math.exp(-sets[k].rate * i / 10)
  end
end
local function misfit(x, _, set)
  local sum = 0
  for i = 1, #set.y do
    sum = sum + (x[1] * math.exp(-x[2] * i / 10) - set.y[i]) ^ 2
  end
  return sum
end
for _, device in ipairs({ ea.device("cpu", { threads = 3 }), tap.card() }) do
  local function fit(data)
    local results = ea.minimize({
      objective = misfit,
      data = data,
      dim = 2,
      lower = 0,
      upper = 5,
      evaluations = 2500,
      device = device,
    })
    for _, result in ipairs(results) do
      result.seconds = nil
    end
    return results
  end
  local all, worst = fit(sets), 0
  for k, set in ipairs(sets) do
    worst = math.max(worst, math.abs(all[k].x[1] - set.height), math.abs(all[k].x[2] - set.rate))
  end
  tap.ok(#all == #sets and worst < 1e-6, "many problems on " .. device.name, worst)
  for _, k in ipairs({ 1, 5, #sets }) do
    tap.is(fit({ sets[k] }), { all[k] }, "each is as it is alone")
  end
end
local begun = ea.minimize({
  objective = misfit,
  data = { sets[1] },
  start = { sets[1].height, sets[1].rate },
  lower = 0,
  upper = 5,
  evaluations = 20,
})
tap.is(begun[1].best, 0, "each tries the start")
tap.is(
  ea.minimize({ objective = "sphere", binary = true, lower = { 1, 0 }, evaluations = 50 }).x,
  { 1, 0 },
  "a binary variable keeps its bound"
)
local bounded = ea.minimize({
  objective = function(x, _, least) return x[1] + least end,
  inequalities = { function(x, _, least) return least - x[1] end },
  data = { 1.5, 2.5 },
  dim = 1,
  lower = 0,
  upper = 9,
  integer = true,
  evaluations = 300,
})
tap.is({ bounded[1].best, bounded[2].best }, { 3.5, 5.5 }, "many problems with constraints")

local worker = tap.write(
  "the worker",
  [[#!/bin/sh
while read -r a b; do
  case $a in
    -4.*) kill -KILL $$ ;;
    -3.0*) [ -z "$HANG" ] || sleep 100 ;;
    4.*) echo oops; continue ;;
  esac
  awk -v a="$a" -v b="$b" 'BEGIN { printf "%.17g\n", (a - 1) ^ 2 + (b + 2) ^ 2 }'
  [ -z "$ONCE" ] || exit 0
done
]]
)
tap.shell("chmod +x '" .. worker .. "'")
local function with_workers(prefix, flags)
  local line = "%s gpuea run minimize --json --dim 2 --lower=-5 --upper 5 --command '%s' %s"
  local result = tap.shell(line:format(prefix, worker, flags))
  local parsed = core.read_json(result.out) or result
  parsed.seconds = nil
  return parsed, result.err
end
local found = with_workers("", "--target 1e-9")
tap.ok(found.stopped == "target" and math.abs(found.x[2] + 2) < 1e-4, "a command", tap.dump(found))
local flags = "--algorithm de --generations 3 --workers "
local crashing, notice = with_workers("", flags .. 3)
tap.ok(
  crashing.failures > 0 and crashing.evaluations == 120,
  "a crash costs one evaluation",
  tap.dump(crashing)
)
tap.has(notice, "counts as NaN")
tap.is(with_workers("", flags .. 1), crashing, "with any number of workers")
tap.is(
  with_workers("export ONCE=1;", flags .. 2),
  crashing,
  "or with one that ends after each answer"
)
local hanging =
  with_workers("export HANG=1;", "--start=-3.05,0 --timeout 2 --algorithm cmaes --evaluations 7")
tap.ok(hanging.failures >= 1 and hanging.best, "so does a hang", tap.dump(hanging))
local run = "gpuea run minimize --dim 2 --lower 0 --upper 1 "
tap.fails(
  run .. "--command ./nowhere",
  1,
  "the command has never answered: a worker ended with status 127"
)
tap.fails(run .. "--command cat", 1, "expected one line with one number")

tap.fails(
  run .. "--command 'while read -r x; do echo 1; sleep 0.01; echo 2; done' --workers 9",
  1,
  "also printed"
)
local sulky = tap.shell(run .. "--json --evaluations 30 --command 'read -r x; echo 1; exit 3'").out
tap.is(core.read_json(sulky).failures, 0, "a point that was never read is sent again")

local limits =
  tap.write("limits.lua", "return { inequalities = { function(x) return 9 - x[1] end } }")
tap.has(
  tap.shell(run .. "--objective sphere --evaluations 500 --constraints " .. limits).out,
  "NOT feasible"
)
tap.has(tap.shell(run .. "--objective euclid --binary all --evaluations 99").out, "x: 1, 1\n")
tap.done()
