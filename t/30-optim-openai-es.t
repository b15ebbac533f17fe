#!/usr/bin/env t/run
-- Generations of OpenAI-ES against a plain version, which takes the method's own normal draws.
local optim = require("optim")
local tap = require("tap")

local GENERATIONS, LOW, HIGH = 10, -2, 3
local f = optim.functions.rosenbrock

-- Returns each individual's rank, scaled to lie between -1/2 and 1/2.
local function centred_ranks(points)
  local values, ranks = optim.fitness_of(points, f), {}
  for i, value in ipairs(values) do
    ranks[i] = -0.5
    for _, other in ipairs(values) do
      ranks[i] = ranks[i] + (other < value and 1 / (#points - 1) or 0)
    end
  end
  return ranks
end

-- Returns the points of every generation.
local function reference(options, draws)
  local mean, m, v, all, half = { unpack(options.start) }, {}, {}, {}, options.population / 2
  for g = 1, GENERATIONS do
    local reach, points = options.decay ^ (g - 1) * (HIGH - LOW), {}
    for i = 1, half do
      points[i], points[half + i] = {}, {}
      for j, z in ipairs(draws[g][i]) do
        points[i][j] = optim.fold(mean[j] + options.sigma * reach * z, LOW, HIGH)
        points[half + i][j] = optim.fold(mean[j] - options.sigma * reach * z, LOW, HIGH)
      end
    end
    local ranks = centred_ranks(points)
    for j = 1, #mean do
      local gradient = 0
      for i = 1, half do
        gradient = gradient + (ranks[i] - ranks[half + i]) * draws[g][i][j] / #points
      end
      m[j], v[j] = 0.9 * (m[j] or 0) + 0.1 * gradient, 0.999 * (v[j] or 0) + 0.001 * gradient ^ 2
      local step = m[j] / (1 - 0.9 ^ g) / ((math.sqrt(v[j]) + 1e-8) / math.sqrt(1 - 0.999 ^ g))
      mean[j] = mean[j] - options.learning_rate * reach * step
    end
    all[g] = points
  end
  return all
end

-- A stand-in for a card builds its kernels slowly, so it gets only the first case.
for k, case in ipairs({
  { dim = 33, population = 66, precision = "fp32" },
  { dim = 31, population = 64, precision = "fp64" },
  { dim = 2, population = 4, precision = "fp64" },
  { dim = 257, population = 6, precision = "fp64" },
}) do
  for _, device in ipairs(tap.devices()) do
    if k > 1 and tap.emulated and device.name ~= "cpu" then break end
    local options = { algorithm = "openai-es", objective = "rosenbrock", lower = LOW, upper = HIGH }
    options.population, options.precision, options.device = case.population, case.precision, device
    options.sigma, options.learning_rate, options.decay, options.start = 0.3, 0.05, 0.9, {}
    options.generations = GENERATIONS
    for j = 1, case.dim do
      options.start[j] = j % 2 == 0 and 2.5 or -1.5
    end
    local label = ("%d x %d, %s"):format(case.population, case.dim, tap.label(device))
    local points, draws = optim.watch("openai_es", options)
    optim.close(
      points,
      reference(options, draws),
      case.precision == "fp32" and 1e-4 or 1e-10,
      label
    )
    if k <= 2 then optim.are_normal(draws, label) end
  end
end

local ODD = { algorithm = "openai-es", objective = "sphere", dim = 2, population = 7 }
tap.raises("population: openai-es needs an even number, got 7", ea.minimize, ODD)
tap.done()
