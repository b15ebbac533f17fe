#!/usr/bin/env t/run
-- Generations of active CMA-ES against a plain version of Hansen's tutorial (2016), with the rates
-- of Ros and Hansen (2008) for the diagonal form. Points are sampled through a Cholesky factor.
local draws = require("draws")
local optim = require("optim")
local tap = require("tap")

local SEED, RUN, GENERATIONS, LOW, HIGH = 3, 1, 12, -2, 3
local MARGIN = 0.05 * (HIGH - LOW)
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

local function normal(generation, individual, j)
  local words = draw("sample", RUN, generation, individual - 1, math.floor((j - 1) / 4))
  local first = (j - 1) % 4 < 2 and 1 or 3
  local radius = math.sqrt(-2 * math.log((math.floor(words[first] / 4) * 2 + 1) / 2 ^ 31))
  return radius * math.cos(words[first + 1] / 2 ^ 31 * math.pi + (j - 1) % 2 * math.pi / 2)
end

-- The box is mirrored just outside each wall, and joined to the wall by a parabola.
local function fold(x)
  if x < LOW - MARGIN then return fold(2 * (LOW - MARGIN) - x) end
  if x > HIGH + MARGIN then return fold(2 * (HIGH + MARGIN) - x) end
  if x < LOW + MARGIN then return LOW + (x - LOW + MARGIN) ^ 2 / (4 * MARGIN) end
  if x > HIGH - MARGIN then return HIGH - (HIGH + MARGIN - x) ^ 2 / (4 * MARGIN) end
  return x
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
  p.c_mu = faster * 2 * (mu - 1.75 + 1 / mu) / ((n + 2) ^ 2 + mu)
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

local function sample(state, size, generation)
  local n = #state.mean
  return list(size, function(i)
    local z = list(n, function(j) return normal(generation, i, j) end)
    local y = list(n, function(j)
      return sum(j, function(k) return state.factor[j][k] * z[k] end)
    end)
    local x = list(n, function(j) return fold(state.mean[j] + state.sigma * y[j]) end)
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
  state.mean = list(n, function(j) return state.mean[j] + state.sigma * recombined("y", j) end)
  state.sigma_path = cumulated(state.sigma_path, p.c_sigma, "z", 1)
  local ratio = math.sqrt(square_norm(state.sigma_path) / n) / (1 - 1 / (4 * n) + 1 / (21 * n ^ 2))
  local unbiased = ratio / math.sqrt(1 - (1 - p.c_sigma) ^ (2 * generation + 2))
  local h = unbiased < 1.4 + 2 / (n + 1) and 1 or 0
  state.path = cumulated(state.path, p.c_path, "y", h)
  state.sigma = state.sigma * math.exp(p.c_sigma / p.damping * (ratio - 1))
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
      row[j] = kept * row[j] + p.c_one * state.path[i] * state.path[j] + p.c_mu * rank_mu
    end
  end
  state.factor = cholesky(state.covariance)
end

-- Returns the points of every generation, and the best of them all.
local function reference(options, f)
  local n, generations, best = #options.start, {}, options.start
  local p = parameters(n, options.population, options.diagonal)
  local state = { mean = options.start, sigma = options.sigma * (HIGH - LOW) }
  state.sigma_path, state.path = {}, {}
  state.covariance = list(n, function(i)
    return list(i, function(j) return i == j and 1 or 0 end)
  end)
  state.factor = cholesky(state.covariance)
  for generation = 0, GENERATIONS - 1 do
    local ranked = sample(state, options.population, generation)
    generations[generation + 1] = list(#ranked, function(i) return ranked[i].x end)
    table.sort(ranked, function(a, b) return f(a.x) < f(b.x) end)
    adapt_covariance(state, p, ranked, adapt_paths(state, p, ranked, generation), options.diagonal)
    best = f(ranked[1].x) < f(best) and ranked[1].x or best
  end
  return generations, best
end

local f = optim.functions.rosenbrock

-- Small steps far from the optimum stall the path, and large ones reach the walls.
for _, case in ipairs({
  { name = "small steps", dim = 3, population = 8, sigma = 0.002, diagonal = false },
  { name = "large steps", dim = 11, population = 33, sigma = 0.3, diagonal = false },
  { name = "the diagonal form", dim = 9, population = 10, sigma = 0.1, diagonal = true },
}) do
  local options = { algorithm = "cmaes", seed = SEED, lower = LOW, upper = HIGH, dim = case.dim }
  options.population, options.sigma, options.diagonal = case.population, case.sigma, case.diagonal
  options.start = list(case.dim, function(j) return j % 2 == 0 and 2.5 or -1.5 end)
  local want, best = reference(options, f)

  local optimizer, got = ea.optimizer(options), {}
  for generation = 0, GENERATIONS do -- The start is asked for first, on its own.
    got[generation] = optimizer:ask()
    optimizer:tell(optim.fitness_of(got[generation], f))
  end
  optim.close(got, want, 1e-4, case.name .. ", by ask and tell") -- The normal draws are in fp32.

  options.objective, options.evaluations = "rosenbrock", 1 + GENERATIONS * case.population
  for _, device in ipairs(tap.devices()) do
    options.device = device
    optim.close(ea.minimize(options).x, best, 1e-4, case.name .. ", " .. tap.label(device))
  end
end
tap.done()
