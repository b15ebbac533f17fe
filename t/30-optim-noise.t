#!/usr/bin/env t/run
-- Noisy objectives: the estimate, its standard error, the limits, and the notice.
local ea = require("gpuea")
local output = require("gpuea.base.output")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local notices = {}
function output.notice(message) notices[#notices + 1] = message:find("noisy") and message or nil end

local calls = 0
local function bowl(x) return 0.1 + (x[1] - 1) ^ 2 + (x[2] + 2) ^ 2 end
local function noisy_bowl(x)
  calls = calls + 1
  return bowl(x) + ea.normal()
end

local function search(more)
  math.randomseed(more.seed or 1)
  calls = 0
  local usual = { objective = noisy_bowl, dim = 2, lower = -5, upper = 5, noisy = true }
  return ea.minimize(tables.copy(usual, { device = "cpu" }, more))
end

do -- The errors, in standard errors, should follow Student's t with some 20 degrees of freedom.
  local runs, covered, bias, regret = os.getenv("GPUEA_QUICK") and 50 or 200, 0, 0, 0
  for seed = 1, runs do
    local r = search({ seed = seed, evaluations = 350 })
    local t = (r.best - bowl(r.x)) / r.standard_error
    covered, bias = covered + (math.abs(t) < 2.08 and 1 or 0), bias + t
    regret = regret + (bowl(r.x) - 0.1) / runs
    assert(r.evaluations == 350 and calls == 350 and r.samples >= 20)
  end
  tap.near(covered / runs, 0.95, 3 * math.sqrt(0.95 * 0.05 / runs), "the interval covers the truth")
  tap.near(bias / runs, 0, 3.2 / math.sqrt(runs), "the estimate has no bias")
  tap.ok(regret < 0.05, "the point is nearer to the minimum than one value could tell", regret)
end

local function is_fair(r, truth)
  return math.abs(r.best - (truth or bowl(r.x))) < 5 * r.standard_error
end

for _, algorithm in ipairs({ "surrogate", "bobyqa", unpack(require("optim").ALGORITHMS) }) do
  local r = search({ algorithm = algorithm, evaluations = 1200 })
  tap.ok(is_fair(r) and r.evaluations == calls and calls <= 1200, algorithm, tap.dump(r))
end
for name, limit in pairs({ generations = 30, stall = 10, target = 1, seconds = 0.05 }) do
  local r = search({ [name] = limit })
  tap.ok(r.stopped == name and is_fair(r), "a limit of " .. name, tap.dump(r))
  tap.is(r.history[#r.history].best, r.best, "and the history ends with the estimate")
end
for budget = 1, 12 do
  tap.ok(search({ evaluations = budget }).evaluations == budget, "a budget of " .. budget)
end

for _, device in ipairs({ "cpu", tap.card() and "cuda" }) do
  local function hill(x) return -bowl(x) + ea.normal() end
  local r = search({ objective = hill, maximize = true, evaluations = 4000, device = device })
  tap.ok(is_fair(r, -bowl(r.x)) and bowl(r.x) < 0.3, "a compiled maximum on " .. device)
  tap.near(r.standard_error * math.sqrt(r.samples), 1, 0.2, "has the noise's own deviation")
end

do
  local function right(x) return 2 - x[1] end
  local r = search({ inequalities = { right }, integer = { 2 }, evaluations = 2000 })
  tap.ok(r.feasible and r.x[1] >= 2 and r.x[1] < 2.3 and r.x[2] == -2, "constraints", tap.dump(r.x))
  local function flaky(x) return math.random() < 0.2 and 0 / 0 or noisy_bowl(x) end
  tap.ok(is_fair(search({ objective = flaky, evaluations = 1000 })), "failures are left out")
  local exact = search({ objective = bowl, evaluations = 500 })
  tap.ok(exact.standard_error == 0 and math.abs(exact.best - bowl(exact.x)) < 1e-15, "no noise")
end

do -- An optimizer that is opened again for each batch goes through every state of a review.
  local function told(checkpoint)
    local options = { dim = 2, lower = -5, upper = 5, noisy = true, evaluations = 200 }
    local optimizer = ea.optimizer(tables.copy(options, { checkpoint = checkpoint }))
    math.randomseed(1)
    while optimizer:ask() do
      optimizer:tell(tables.map(optimizer:ask(), noisy_bowl))
      if checkpoint then
        optimizer = ea.optimizer(tables.copy(options, { checkpoint = checkpoint }))
      end
    end
    return tables.copy(optimizer:result(), { seconds = 0 })
  end
  tap.is(told(tap.folder .. "/told"), told(nil), "every value that was told is in the checkpoint")
end
tap.is(notices, {}, "with noisy there is no notice")

local path = tap.write("bowl.lua", "return function(x) return x[1] ^ 2 + ea.normal() end")
local SCRIPT = "gpuea run minimize --dim 1 --lower=-1 --upper 1 --evaluations 500 --objective "
tap.has(tap.shell(SCRIPT .. path .. " --noisy").out, "with a standard error of", "the script")
tap.has(tap.shell(SCRIPT .. path).err, "the objective draws random numbers", "and its notice")

local function notice_of(more)
  notices = {}
  local r = search(tables.copy({ noisy = false, evaluations = 3000 }, more))
  assert(r.evaluations == calls and not r.standard_error and #notices <= 1)
  return notices[1]
end
tap.has(notice_of({}), "noisy", "a notice, for which no point is evaluated again")
tap.has(notice_of({ algorithm = "ga" }), "is noisy: one point gave", "a point that came twice")
for name, f in pairs({
  smooth = bowl,
  logarithm = function(x) return math.log(bowl(x) - 0.1 + 1e-300) end,
  cusp = function(x) return math.abs(x[1] - 1) ^ 0.2 + 2 * math.abs(x[2]) ^ 0.2 end,
  wall = function(x) return bowl(x) + (x[1] > 0.5 and 100 or 0) end,
  rounded = function(x) return tonumber(("%.4g"):format(bowl(x))) end,
}) do
  local function counted(x)
    calls = calls + 1
    return f(x)
  end
  tap.is(notice_of({ objective = counted }), nil, "no notice: " .. name)
end

do -- A fractal is as rough as noise at one scale, but calmer at a finer one.
  local function notice_for(f)
    local t = { dim = 1, lower = { 0 }, upper = { 1 }, sign = 1 }
    local watch = assert(require("gpuea.optim.noise_watch").new({ task = t } --[[@as any]]))
    for i = 1, 60 do
      local x = i <= 20 and i / 20 or 0.52 + 1e-6 * math.floor((i - 21) / 4) + 1e-9 * (i % 4)
      watch.points[i], watch.values[i] = { x }, f(x) + (i == 1 and -5 or 0)
    end
    notices = {}
    watch:finish()
    return notices[1]
  end
  tap.is(notice_for(function(x) return math.sin(1e6 * x) end), nil, "no notice: a fine ripple")
  tap.has(notice_for(function(x) return math.sin(1e12 * x) end), "seems noisy", "unlike scatter")
end

tap.done()
