#!/usr/bin/env t/run
-- `ea.minimize`: the ways in which optimisers go wrong, for every algorithm on both back ends.
local optim = require("optim")
local tap = require("tap")

local ALGORITHMS = optim.ALGORITHMS
local BUDGET = tap.emulated and 12000 or 30000

-- The first variable picks the behaviour, so that one build serves most cases.
local function troublesome(x, n)
  local mode, sum = x[1], 0
  for j = 2, n do
    sum = sum + (x[j] - 1) ^ 2
  end
  if mode == 1 then return x[2] < -4 and 0 / 0 or sum end
  if mode == 2 then return 0 / 0 end
  if mode == 3 then return x[2] < 0.5 and math.huge or sum end
  if mode == 4 then return x[2] < 4.9 and math.huge or sum end
  if mode == 5 then return (x[2] - 0.99) ^ 2 + (x[3] - 0.99) ^ 2 end
  if mode == 6 then
    assert(x[2] >= 0.1 and x[2] <= 0.7 and x[3] >= 0.1 and x[3] <= 0.7, "outside the box")
    return x[2] - x[3]
  end
  if mode == 7 then return 7 - sum end
  if mode == 8 then return (x[2] - 0.3) ^ 2 + 1e6 * (x[3] - 0.3) ^ 2 end
  if mode == 9 then return (x[2] - 0.3) ^ 2 + (x[3] * 1e6 - 0.3) ^ 2 end
  if mode == 10 then return 1 end
  if mode == 11 then return math.floor(sum) end
  return sum
end

local function essence(result)
  return { result.best, result.x, result.evaluations, result.generations }
end

local function check(algorithm, device)
  local label = (", %s on %s"):format(algorithm, device.name)
  local function solve(mode, low, high, more)
    local options =
      { objective = troublesome, algorithm = algorithm, device = device, evaluations = BUDGET }
    options.lower, options.upper = { mode, low, low }, { mode, high, high }
    for key, value in pairs(more or {}) do
      options[key] = value
    end
    return ea.minimize(options)
  end
  local function finds(name, want, tolerance, mode, low, high, more)
    more = more or {}
    more.target, more.evaluations = want + (more.maximize and -tolerance or tolerance), 1e6
    local result = solve(mode, low, high, more)
    tap.ok(
      result.stopped == "target" and optim.error(troublesome(result.x, 3), result.best) < 1e-13,
      name .. label,
      tap.dump(result)
    )
  end

  finds("NaN is never the best", 0, 1e-6, 1, -5, 5)
  tap.raises("no finite value", solve, 2, -5, 5, { evaluations = 600 })
  finds("infinity on half the box", 0, 1e-6, 3, -5, 5)
  tap.ok(solve(4, -5, 5).best < 60, "infinity on nearly all of it" .. label)
  finds("an optimum near a bound", 0, 1e-8, 5, 0, 1)
  finds("one on the bounds, and no point outside", -0.6, 1e-8, 6, 0.1, 0.7)
  finds("a maximum keeps its sign", 7, 1e-6, 7, -5, 5, { maximize = true })
  if algorithm ~= "openai-es" then -- which follows a gradient, and learns no shape
    finds("condition 1e6", 0, 1e-8, 8, 0, 1)
  end
  finds("scales from 1e-6 to 1", 0, 1e-8, 9, 0, 1, { upper = { 9, 1, 1e-6 } })
  local fixed = solve(0, 2, 2, { evaluations = 1000 })
  tap.is({ fixed.best, fixed.x }, { 2, { 0, 2, 2 } }, "every variable fixed" .. label)
  tap.raises("variable 2", solve, 0, 1, 0)
  local flat = solve(10, -5, 5)
  tap.ok(flat.best == 1 and flat.stopped and flat.evaluations <= BUDGET, "a constant" .. label)
  tap.is(solve(0, -5, 5, { start = { 0, 1, 1 }, generations = 0 }).best, 0, "a start" .. label)

  local function brief(seed) return essence(solve(11, -5, 5, { seed = seed, evaluations = 2000 })) end
  tap.is(
    { brief(0), brief(2 ^ 32 + 1) },
    { brief(0), brief(2 ^ 32 + 1) },
    "a seed repeats" .. label
  )
  local ends = {}
  for _, seed in ipairs({ 0, 1, 2 ^ 32 + 1 }) do
    ends[tap.dump(solve(4, -5, 5, {
      seed = seed,
      evaluations = 2000,
      lower = { 4, 4.7, -5 },
      generations = 1 + (algorithm == "line" and 9 or algorithm == "polish" and 9 or 60),
    }).x)] =
      true
  end
  if algorithm ~= "auto" and algorithm ~= "line" then -- whose first steps have no draws
    tap.ok(next(ends, (next(ends))), "seeds differ" .. label)
  end

  for _, dim in
    ipairs((tap.emulated or algorithm == "sqp") and { 1, 33 } or { 1, 31, 33, 1025, 5000 })
  do
    local result = ea.minimize({
      objective = "rastrigin",
      dim = dim,
      lower = -4,
      upper = 5,
      algorithm = algorithm,
      generations = 3,
      device = device,
    })
    tap.ok(
      #result.x == dim and optim.error(result.best, optim.functions.rastrigin(result.x)) < 1e-12,
      dim .. " variables" .. label
    )
  end
end

tap.forbid_notices()
for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  for _, algorithm in ipairs(ALGORITHMS) do
    -- A stand-in for a card would take too long over its many short generations.
    if not (tap.emulated and device.name ~= "cpu" and algorithm == "openai-es") then
      check(algorithm, device)
    end
  end
end

local function rotated_ellipsoid(x, n)
  local sum, running = 0, 0
  for j = 1, n do
    running = running + x[j] - 0.5
    sum = sum + 1e6 ^ ((j - 1) / (n - 1)) * running ^ 2
  end
  return sum
end

-- The median of pycma 4.6 here is 5,300 evaluations, and 11,700 without the active update.
for _, device in ipairs(tap.devices()) do
  local options = {
    objective = rotated_ellipsoid,
    dim = 10,
    lower = -5,
    upper = 5,
    algorithm = "cmaes",
    instances = 1,
    target = 1e-8,
    device = device,
  }
  local counts = {}
  for seed = 1, tap.emulated and device.name ~= "cpu" and 5 or 15 do
    options.seed = seed
    counts[seed] = ea.minimize(options).evaluations
  end
  table.sort(counts)
  tap.ok(
    counts[(#counts + 1) / 2] < 9000,
    "CMA-ES learns its shape, " .. tap.label(device),
    tap.dump(counts)
  )
  options.population, options.instances, options.diagonal, options.objective = 33, 3, true, "sphere"
  local result = ea.minimize(options)
  tap.ok(result.stopped == "target" and result.evaluations % 33 == 0, "three diagonal runs of 33")
end

local wide = ea.minimize({
  objective = "sphere",
  dim = 400,
  lower = -4,
  upper = 5,
  algorithm = "cmaes",
  target = 1e-8,
})
tap.ok(
  wide.stopped == "target" and wide.evaluations < 1e5,
  "the diagonal form is chosen",
  wide.evaluations
)

local function on_threads(algorithm, threads, instances)
  local device = ea.device("cpu", { threads = threads })
  return essence(ea.minimize({
    objective = "ackley",
    dim = 40,
    lower = -20,
    upper = 30,
    algorithm = algorithm,
    population = 600,
    instances = instances,
    generations = 8,
    device = device,
  }))
end
for _, case in ipairs({ { "de" }, { "cmaes" }, { "cmaes", 4 }, { "lshade" } }) do
  tap.is(
    on_threads(case[1], 3, case[2]),
    on_threads(case[1], 1, case[2]),
    case[1] .. " on three threads"
  )
end

-- Ask and tell sees every point, so it can check the counts and the best.
for _, algorithm in ipairs(ALGORITHMS) do
  local optimizer =
    ea.optimizer({ dim = 3, lower = -5, upper = 5, algorithm = algorithm, evaluations = 3000 })
  local count, least, steady = 0, math.huge, true
  for points in optimizer.ask, optimizer do
    local values = optim.fitness_of(points, optim.functions.rosenbrock)
    steady = steady and tap.dump(optimizer:ask()) == tap.dump(points)
    count, least = count + #points, math.min(least, unpack(values))
    optimizer:tell(values)
    steady = steady and optimizer:result().best == least
  end
  local result = optimizer:result()
  tap.ok(
    steady and result.evaluations == count and count <= 3000 and least < 5,
    "ask and tell, " .. algorithm,
    tap.dump(result)
  )
end

local function told(algorithm)
  local optimizer =
    ea.optimizer({ dim = 2, lower = -4, upper = 5, algorithm = algorithm, generations = 25 })
  for points in optimizer.ask, optimizer do
    optimizer:tell(optim.fitness_of(points, function(x) return math.abs(x[1]) + math.abs(x[2]) end))
  end
  return essence(optimizer:result())
end
for _, algorithm in ipairs({ "cmaes", "de", "ga", "islands", "pso" }) do
  local direct = ea.minimize({
    objective = function(x) return math.abs(x[1]) + math.abs(x[2]) end,
    dim = 2,
    lower = -4,
    upper = 5,
    algorithm = algorithm,
    generations = 25,
  })
  tap.is(
    told(algorithm),
    essence(direct),
    "it is the same search as with an objective, " .. algorithm
  )
end

local optimizer = ea.optimizer({ dim = 2, lower = 0, upper = 1 })
tap.raises("ask comes first", optimizer.tell, optimizer, { 1 })
optimizer:ask()
tap.raises("expected a list of 1 value", optimizer.tell, optimizer, { 1, 2 })
tap.raises("value 1: expected a number", optimizer.tell, optimizer, { "1" })

local seen = {}
local called = ea.maximize({
  objective = function(x) return 7 - (x[1] - 1) ^ 2 end,
  dim = 1,
  lower = -5,
  upper = 5,
  algorithm = "de",
  callback = function(now)
    seen[#seen + 1] = now.generations
    return now.best <= 7 and now.generations == 4
  end,
})
tap.is(
  { seen, called.stopped, called.evaluations },
  { { 1, 2, 3, 4 }, "callback", 150 },
  "a callback"
)
tap.is(ea.minimize({ objective = "sphere", dim = 2, stall = 50 }).stopped, "stall", "stall")
tap.is(ea.minimize({ objective = "sphere", dim = 2, seconds = 0 }).stopped, "seconds", "seconds")
tap.is(
  ea.minimize({ objective = "sphere", dim = 2, algorithm = "cmaes", restarts = "none" }).stopped,
  "converged",
  "no restarts"
)

for message, more in pairs({
  ["either an objective or a command"] = { command = "x" },
  ["islands is for the algorithm islands or memetic, not auto"] = { islands = 3 },
  ["population: expected a whole number from 4"] = { algorithm = "de", population = 3 },
  ["fp32 is only for"] = { precision = "fp32" },
  ["start: variable 2: expected a number from"] = { start = { 0, 9 } },
  ["integer: expected a whole number from 1 to 2"] = { integer = { 3 } },
  ["variable 1: its bounds hold no whole number"] = { integer = true, lower = 0.2, upper = 0.8 },
  ["inequalities: expected a list of functions"] = { inequalities = { 1 } },
  ["expected a constraint to return a number"] = { equalities = { function() end } },
  ["10 are fewer than one generation"] = { algorithm = "ga", evaluations = 10 },
  ['unknown option "bounds"; the options are objective, command,'] = { bounds = { 0, 1 } },
  ['unknown option "evaluation" (did you mean evaluations?)'] = { evaluation = 9 },
}) do
  more.objective, more.dim = "sphere", 2
  tap.raises(message, ea.minimize, more)
end
seen = {}
ea.minimize {
  objective = "sphere",
  dim = 4,
  algorithm = "cmaes",
  generations = 3,
  callback = function(now) seen[#seen + 1] = now.generations end,
}
tap.is(seen, { 1, 2, 3 }, "a callback sees the first generations of CMA-ES too")
tap.done()
