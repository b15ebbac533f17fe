-- Active CMA-ES in Lua lists, for a few variables in the unit cube. Unlike the forms on the device,
-- it learns from points that it did not draw itself (Hansen, 2011), such as a model's minimum.
local rates = require("gpuea.optim.methods.cmaes.rates")
local tables = require("gpuea.base.tables")

local strategy = {}

---@class ea.Strategy
---@field mean number[]
---@field sigma number
---@field size integer
---@field generation integer
---@field covariance number[][] its lower triangle
---@field factor number[][] Cholesky's
---@field path number[]
---@field sigma_path number[]

---@param mean number[]
---@param sigma number
---@param size integer
---@return ea.Strategy
function strategy.new(mean, sigma, size)
  local es = { mean = mean, sigma = sigma, size = size, generation = 0 }
  es.covariance, es.factor, es.path, es.sigma_path = {}, {}, {}, {}
  for i = 1, #mean do
    es.covariance[i], es.factor[i], es.path[i], es.sigma_path[i] = {}, {}, 0, 0
    for j = 1, i do
      es.covariance[i][j], es.factor[i][j] = i == j and 1 or 0, i == j and 1 or 0
    end
  end
  return es
end

---@param es ea.Strategy
---@param z number[] in the coordinates in which the distribution is a standard normal one
---@return number[] point
function strategy.point_at(es, z)
  local x = {}
  for i, row in ipairs(es.factor) do
    x[i] = es.mean[i] + es.sigma * tables.dot(row, z)
  end
  return x
end

---The inverse of `point_at`.
---@param es ea.Strategy
---@param x number[]
---@return number[]
function strategy.whitened(es, x)
  local z = {}
  for i, row in ipairs(es.factor) do
    local rest = (x[i] - es.mean[i]) / es.sigma
    for j = 1, i - 1 do
      rest = rest - row[j] * z[j]
    end
    z[i] = rest / row[i]
  end
  return z
end

---@param es ea.Strategy
---@return boolean # false if the covariance is singular within rounding
local function factorise(es)
  for i, row in ipairs(es.factor) do
    for j = 1, i do
      local rest, other = es.covariance[i][j], es.factor[j]
      for k = 1, j - 1 do
        rest = rest - row[k] * other[k]
      end
      local sound = j < i or rest > 1e-15 * es.covariance[i][i] -- and not NaN
      if not sound then return false end
      row[j] = j == i and math.sqrt(rest) or rest / other[j]
    end
  end
  return true
end

---@param covariance number[][]
---@param weight number
---@param step number[]
local function add_square(covariance, weight, step)
  for i, row in ipairs(covariance) do
    local scaled = weight * step[i]
    for j = 1, i do
      row[j] = row[j] + scaled * step[j]
    end
  end
end

---@param es ea.Strategy
---@param r ea.CmaRates
---@param drift number[] of the mean, in units of sigma
---@param white number[] the same, whitened
---@return boolean stalled the tutorial's h_sigma is 0
local function move(es, r, drift, white)
  local n = #drift
  for j = 1, n do
    es.mean[j] = es.mean[j] + es.sigma * drift[j]
    es.sigma_path[j] = (1 - r.sigma) * es.sigma_path[j] + r.sigma_gain * white[j]
  end
  es.generation = es.generation + 1
  local expected = math.sqrt(n) * (1 - 1 / (4 * n) + 1 / (21 * n * n))
  local ratio = math.sqrt(tables.dot(es.sigma_path, es.sigma_path)) / expected
  local stalled = ratio >= (1.4 + 2 / (n + 1)) * math.sqrt(1 - (1 - r.sigma) ^ (2 * es.generation))
  es.sigma = es.sigma * math.exp(math.min(r.sigma / r.damping * (ratio - 1), 1))
  for j = 1, n do
    es.path[j] = (1 - r.path) * es.path[j] + (stalled and 0 or r.path_gain * drift[j])
  end
  return stalled
end

---No standard deviation is above half its range, or below its floor.
---@param es ea.Strategy
---@param floor number[]
---@return boolean # whether any is still above rounding
local function bound_deviations(es, floor)
  local widest = 0
  for j, row in ipairs(es.covariance) do
    widest = math.max(widest, es.sigma * math.sqrt(row[j]))
  end
  es.sigma = es.sigma / math.max(2 * widest, 1)
  for j, row in ipairs(es.covariance) do
    row[j] = math.max(row[j], (floor[j] / es.sigma) ^ 2)
  end
  return widest > 1e-14
end

---@param es ea.Strategy
---@param ranked number[][] a generation's points, from the best to the worst
---@param floor number[] the least standard deviation of each variable
---@param injected? number[] a point that was not drawn, and so gets no negative weight
---@return boolean # whether it can go on
function strategy.update(es, ranked, floor, injected)
  local n, drift, white = #es.mean, {}, {}
  local r, weights = rates.of(n, es.size, false)
  local longest, change = math.sqrt(n) + 2 * n / (n + 2), {}
  for k, x in ipairs(ranked) do
    local z, step, weight = strategy.whitened(es, x), {}, math.max(weights[k], 0)
    local length = math.sqrt(tables.dot(z, z)) + 1e-30
    local scale = weights[k] < 0 and math.sqrt(n) / length or math.min(longest / length, 1)
    for j = 1, n do
      step[j] = scale * (x[j] - es.mean[j]) / es.sigma
      drift[j], white[j] =
        (drift[j] or 0) + weight * step[j], (white[j] or 0) + weight * scale * z[j]
    end
    change[k] = step
  end
  local kept = r.kept + (move(es, r, drift, white) and r.stalled or 0)
  for i, row in ipairs(es.covariance) do
    for j = 1, i do
      row[j] = kept * row[j]
    end
  end
  add_square(es.covariance, r.rank_one, es.path)
  for k, step in ipairs(change) do
    local ignored = weights[k] < 0 and ranked[k] == injected
    add_square(es.covariance, ignored and 0 or r.rank_mu * weights[k], step)
  end
  return bound_deviations(es, floor) and factorise(es)
end

return strategy
