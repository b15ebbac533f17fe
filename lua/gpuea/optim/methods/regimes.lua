-- The regimes of CMA-ES in a long search by `auto`. Each amends a run that BIPOP has chosen.
local core = require("gpuea.core")
local restarts = require("gpuea.optim.methods.restarts")

local regimes = {}

local STREAM = 2 -- of the seed's random numbers
local SHRINK, MOST_SHRINKS = 1.3, 8 -- of the first steps, whenever the population doubles
local LEAST_NEAR_SIGMA, MOST_NEAR_SIGMA = 1e-3, 0.1
local LARGE_LENGTH, SMALL_LENGTH, NEAR_LENGTH = 0.3, 0.1, 0.15 -- as shares of BIPOP's limit

---@alias ea.Regime fun(r: ea.CmaRun, t: ea.Task, state: ea.Restarts)

---On a rugged function a run can drift for far longer than a larger population takes to converge.
---@param r ea.CmaRun
---@param t ea.Task
---@param length number
---@return number evaluations
local function limit(r, t, length)
  return length * r.size * (100 + 50 * (t.dim + 3) ^ 2 / math.sqrt(r.size))
end

---As in NIPOP (Loshchilov, Schoenauer and Sebag, 2012), larger populations take smaller first
---steps, so that they are not all drawn into the widest funnel.
---@type ea.Regime
function regimes.large(r, t, state)
  r.sigma = r.sigma / SHRINK ^ math.min(state.doublings, MOST_SHRINKS)
  r.budget = limit(r, t, LARGE_LENGTH * (state.patience or 1))
end

---@type ea.Regime
function regimes.small(r, t) r.budget = math.min(r.budget, limit(r, t, SMALL_LENGTH)) end

---A run from the best point, since the best of many minima is often near other good ones. Its
---population and its first steps may be of any order of magnitude.
---@type ea.Regime
function regimes.near(r, t, state)
  local draws, usual = core.uniform(t.seed, STREAM, r.number, 2), restarts.usual_size(t)
  r.size = math.floor(usual * (restarts.large_size(state, t) / usual) ^ draws[1])
  r.sigma = MOST_NEAR_SIGMA * (LEAST_NEAR_SIGMA / MOST_NEAR_SIGMA) ^ draws[2]
  r.budget = limit(r, t, NEAR_LENGTH)
end

---If the limit has cut short a large run that led the search, the next may go on for longer.
---@param state ea.Restarts
---@param r ea.CmaRun
---@param best_cost number
function regimes.review(state, r, best_cost)
  local was_cut = (r.generations + 1) * r.size > r.budget
  if was_cut and best_cost < r.bar then state.patience = 2 * (state.patience or 1) end
end

return regimes
