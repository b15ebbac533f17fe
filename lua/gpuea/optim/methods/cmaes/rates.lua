-- The weights and learning rates of one large run of CMA-ES. They are the defaults of Hansen's
-- tutorial (2016), with those of Ros and Hansen (2008) for the diagonal form, which learns less and
-- so faster. src/optim/cmaes.c gives a batch of small runs the same ones.
local rates = {}

---@class ea.CmaRates
---@field sigma number the rate of sigma's evolution path
---@field sigma_gain number the weight of a generation's mean draw in that path
---@field damping number of sigma's changes
---@field path number the rate of the covariance's path
---@field path_gain number
---@field rank_one number
---@field rank_mu number
---@field kept number the share of the covariance that a generation keeps
---@field stalled number the share that it also keeps if that path stalls

---@param size integer
---@param sign 1|-1 for the better half of the ranks, or the worse one
---@return number sum of the raw weights
---@return number mass the effective number of individuals
local function half(size, sign)
  local sum, squares = 0, 0
  for rank = 1, size do
    local weight = math.max(sign * math.log((size + 1) / 2 / rank), 0)
    sum, squares = sum + weight, squares + weight ^ 2
  end
  return sum, sum ^ 2 / squares
end

---@param n integer variables
---@param size integer individuals
---@param diagonal boolean
---@return ea.CmaRates
---@return number[] weights by rank
function rates.of(n, size, diagonal)
  local better_sum, mass = half(size, 1)
  local worse_sum, worse_mass = half(size, -1)
  local boost = diagonal and (n + 2) / 3 or 1
  local one = math.min(boost * 2 / ((n + 1.3) ^ 2 + mass), 0.5)
  local mu = math.min(1 - one - 1e-3, boost * 2 * (mass - 1.75 + 1 / mass) / ((n + 2) ^ 2 + mass))
  local sigma = (mass + 2) / (n + mass + 5)
  local path = diagonal and (1 + (1 + mass) / n) / (math.sqrt(n) + (1 + 2 * mass) / n)
    or (4 + mass / n) / (n + 4 + 2 * mass / n)
  local definite = diagonal and math.huge or (1 - one - mu) / (n * mu) -- keeps the covariance so
  local negative, weights = math.min(1 + one / mu, 1 + 2 * worse_mass / (mass + 2), definite), {}
  for rank = 1, size do
    local weight = math.log((size + 1) / 2 / rank)
    weights[rank] = weight < 0 and weight * negative / worse_sum or weight / better_sum
  end
  local own = {
    sigma = sigma,
    sigma_gain = math.sqrt(sigma * (2 - sigma) * mass),
    damping = 1 + 2 * math.max(0, math.sqrt((mass - 1) / (n + 1)) - 1) + sigma,
    path = path,
    path_gain = math.sqrt(path * (2 - path) * mass),
    rank_one = one,
    rank_mu = mu,
    kept = 1 - mu * (1 - negative) - one,
    stalled = one * path * (2 - path),
  }
  return own, weights
end

return rates
