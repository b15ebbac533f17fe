#!/usr/bin/env t/run
-- Generations of active CMA-ES against a plain version of Hansen's tutorial (2016), with the rates
-- of Ros and Hansen (2008) for the diagonal form. Points are sampled through a Cholesky factor.
local draws = require("draws")
local form = require("gpuea.optim.methods.cmaes.form")
local optim = require("optim")
local tap = require("tap")

local SEED, RUN, GENERATIONS, LOW, HIGH = 3, 1, 12, -2, 3
local draw = draws.source(7, SEED)

local function list(count, item)
  local items = {}
  for i = 1, count do
    items[i] = item(i)
  end
  return items
end

local function sum(count, term)
  local total = 0
  for i = 1, count do
    total = total + term(i)
  end
  return total
end

local function square_norm(v)
  return sum(#v, function(j) return v[j] ^ 2 end)
end

-- The draws of a batch of small runs.
local function keyed_normal(generation, individual, j)
  local words = draw("sample", RUN, generation, individual - 1, math.floor((j - 1) / 4))
  local first = (j - 1) % 4 < 2 and 1 or 3
  local radius = math.sqrt(-2 * math.log((math.floor(words[first] / 4) * 2 + 1) / 2 ^ 31))
  return radius * math.cos(words[first + 1] / 2 ^ 31 * math.pi + (j - 1) % 2 * math.pi / 2)
end

local function cholesky(matrix)
  local lower = {}
  for i = 1, #matrix do
    lower[i] = {}
    for j = 1, i do
      local rest = matrix[i][j] - sum(j - 1, function(k) return lower[i][k] * lower[j][k] end)
      lower[i][j] = i == j and math.sqrt(rest) or rest / lower[j][j]
    end
  end
  return lower
end

local function parameters(n, size, diagonal)
  local raw = list(size, function(rank) return math.log((size + 1) / 2 / rank) end)
  local function moment(sign, power)
    return sum(size, function(rank) return math.max(sign * raw[rank], 0) ^ power end)
  end
  local mu, faster = moment(1, 1) ^ 2 / moment(1, 2), diagonal and (n + 2) / 3 or 1
  local p = { mu = mu, c_sigma = (mu + 2) / (n + mu + 5) }
  p.damping = 1 + 2 * math.max(0, math.sqrt((mu - 1) / (n + 1)) - 1) + p.c_sigma
  p.c_path = diagonal and (1 + (1 + mu) / n) / (math.sqrt(n) + (1 + 2 * mu) / n)
    or (4 + mu / n) / (n + 4 + 2 * mu / n)
  p.c_one = faster * 2 / ((n + 1.3) ^ 2 + mu)
  p.c_mu = math.min(faster * 2 * (mu - 1.75 + 1 / mu) / ((n + 2) ^ 2 + mu), 0.999 - p.c_one)
  local negative = math.min(
    1 + p.c_one / p.c_mu,
    1 + 2 * moment(-1, 1) ^ 2 / moment(-1, 2) / (mu + 2),
    diagonal and math.huge or (1 - p.c_one - p.c_mu) / (n * p.c_mu)
  )
  p.weights = list(
    size,
    function(rank)
      return raw[rank] * (raw[rank] > 0 and 1 / moment(1, 1) or negative / moment(-1, 1))
    end
  )
  return p
end

local function sample(state, size, generation, normal)
  local n = #state.mean
  return list(size, function(i)
    local z = list(n, function(j) return normal(generation, i, j) end)
    local y = list(n, function(j)
      return sum(j, function(k) return state.factor[j][k] * z[k] end)
    end)
    local x = list(
      n,
      function(j) return optim.fold(state.mean[j] + state.sigma * state.scale[j] * y[j], LOW, HIGH) end
    )
    return { x = x, y = y, z = z }
  end)
end

-- Moves the mean, both paths and the step size. Returns h_sigma, which is 0 if the path stalls.
local function adapt_paths(state, p, ranked, generation)
  local n = #state.mean
  local function recombined(field, j)
    return sum(#ranked, function(k) return math.max(p.weights[k], 0) * ranked[k][field][j] end)
  end
  local function cumulated(path, rate, field, h)
    local gain = h * math.sqrt(rate * (2 - rate) * p.mu)
    return list(n, function(j) return (1 - rate) * (path[j] or 0) + gain * recombined(field, j) end)
  end
  state.mean = list(
    n,
    function(j) return state.mean[j] + state.sigma * state.scale[j] * recombined("y", j) end
  )
  state.sigma_path = cumulated(state.sigma_path, p.c_sigma, "z", 1)
  local ratio = math.sqrt(square_norm(state.sigma_path) / n) / (1 - 1 / (4 * n) + 1 / (21 * n ^ 2))
  local unbiased = ratio / math.sqrt(1 - (1 - p.c_sigma) ^ (2 * generation + 2))
  local h = unbiased < 1.4 + 2 / (n + 1) and 1 or 0
  state.path = cumulated(state.path, p.c_path, "y", h)
  state.sigma = state.sigma * math.exp(math.min(p.c_sigma / p.damping * (ratio - 1), 1))
  return h
end

local function adapt_covariance(state, p, ranked, h, diagonal)
  local n, total = #state.mean, sum(#ranked, function(k) return p.weights[k] end)
  local kept = 1 - p.c_one * (1 - (1 - h) * p.c_path * (2 - p.c_path)) - p.c_mu * total
  for i, row in ipairs(state.covariance) do
    for j = diagonal and i or 1, i do
      local rank_mu = sum(#ranked, function(k)
        local active = p.weights[k] < 0 and n / square_norm(ranked[k].z) or 1
        return p.weights[k] * active * ranked[k].y[i] * ranked[k].y[j]
      end)
      local new = kept * row[j] + p.c_one * state.path[i] * state.path[j] + p.c_mu * rank_mu
      row[j] = diagonal and math.max(new, row[j] / 4) or new
    end
  end
end

-- No variable's deviation exceeds its range.
local function bound_deviations(state)
  for j, scale in ipairs(state.scale) do
    local unit = state.sigma * math.sqrt(state.covariance[j][j])
    state.scale[j] = math.min(scale, (HIGH - LOW) / unit)
  end
end

-- Returns the points of every generation, and the best of them all.
local function reference(options, f, normal)
  local n, generations, best = #options.start, {}, options.start
  local p = parameters(n, options.population, options.diagonal)
  local state = { mean = options.start, sigma = options.sigma * (HIGH - LOW) }
  state.sigma_path, state.path, state.scale = {}, {}, list(n, function() return 1 end)
  state.covariance = list(n, function(i)
    return list(i, function(j) return i == j and 1 or 0 end)
  end)
  state.factor = cholesky(state.covariance)
  for generation = 0, GENERATIONS - 1 do
    local ranked = sample(state, options.population, generation, normal)
    generations[generation + 1] = list(#ranked, function(i) return ranked[i].x end)
    table.sort(ranked, function(a, b) return f(a.x) < f(b.x) end)
    adapt_covariance(state, p, ranked, adapt_paths(state, p, ranked, generation), options.diagonal)
    local every = options.diagonal and 1 or 1 + math.floor(n / (3 * options.population))
    if (generation + 1) % every == 0 then state.factor = cholesky(state.covariance) end
    bound_deviations(state)
    best = f(ranked[1].x) < f(best) and ranked[1].x or best
  end
  return generations, best
end

local f = optim.functions.rosenbrock

local function options_of(case)
  local options = { algorithm = "cmaes", seed = SEED, lower = LOW, upper = HIGH, dim = case.dim }
  options.population, options.sigma, options.diagonal = case.population, case.sigma, case.diagonal
  options.start = list(case.dim, function(j) return j % 2 == 0 and 2.5 or -1.5 end)
  options.precision = case.precision
  return options
end

local function use(name)
  form.choose = function() return name end
end

-- Small steps far from the optimum stall the path, and large ones reach the walls.
for _, case in ipairs({
  { name = "small steps", dim = 3, population = 8, sigma = 0.002, diagonal = false },
  { name = "large steps", dim = 11, population = 33, sigma = 0.3, diagonal = false },
  { name = "the diagonal form", dim = 9, population = 10, sigma = 0.1, diagonal = true },
}) do
  local options = options_of(case)
  local want, best = reference(options, f, keyed_normal)

  use("unfused")
  local optimizer, got = ea.optimizer(options), {}
  for generation = 0, GENERATIONS do -- The start is asked for first, on its own.
    got[generation] = optimizer:ask()
    optimizer:tell(optim.fitness_of(got[generation], f))
  end
  optim.close(got, want, 1e-4, case.name .. ", by ask and tell") -- The normal draws are in fp32.

  options.objective, options.evaluations = "rosenbrock", 1 + GENERATIONS * case.population
  for _, device in ipairs(tap.devices()) do
    options.device = device
    for _, name in ipairs({ "fused", "unfused" }) do
      use(name)
      local label = ("%s, %s on %s"):format(case.name, name, tap.label(device))
      optim.close(ea.minimize(options).x, best, 1e-4, label)
    end
  end
end

-- The runs stop one after another, and the points of the others then move up.
for _, device in ipairs(tap.devices()) do
  local function outcome(name)
    use(name)
    local options = { algorithm = "cmaes", objective = "rosenbrock", dim = 3, device = device }
    options.lower, options.upper, options.instances, options.restarts = 2, 3, 3, "none"
    local result = ea.minimize(options)
    return { result.stopped, result.evaluations % (3 * 7) ~= 0, result.evaluations, result.x }
  end
  tap.is(outcome("unfused"), outcome("fused"), "several runs, " .. tap.label(device))
end

-- One large run. The reference takes the run's own normal draws. A stand-in for a card builds its
-- kernels slowly, so it gets only the first two cases.
use("large")
for k, case in ipairs({
  { name = "large steps", dim = 33, population = 65, sigma = 1, diagonal = false },
  { name = "diagonal", dim = 33, population = 65, sigma = 1, diagonal = true },
  { name = "a stalled path", dim = 3, population = 8, sigma = 0.002, diagonal = false },
  { name = "a lazy factor", dim = 31, population = 4, sigma = 0.1, diagonal = false },
  { name = "many points", dim = 2, population = 257, sigma = 0.002, diagonal = true },
  { name = "many variables", dim = 129, population = 5, sigma = 0.01, diagonal = true },
  { name = "fp32", dim = 32, population = 31, sigma = 0.3, diagonal = true, precision = "fp32" },
}) do
  for _, device in ipairs(tap.devices()) do
    if k > 2 and tap.emulated and device.name ~= "cpu" then break end
    local options, label = options_of(case), ("large: %s, %s"):format(case.name, tap.label(device))
    options.objective, options.device = "rosenbrock", device
    options.generations = GENERATIONS
    local points, normals = optim.watch(case.diagonal and "cmaes.diagonal" or "cmaes.full", options)
    local want = reference(options, f, function(g, i, j) return normals[g + 1][i][j] end)
    optim.close(points, want, case.precision and 1e-4 or 1e-10, label)
    if k <= 2 then optim.are_normal(normals, label) end
  end
end
tap.done()
