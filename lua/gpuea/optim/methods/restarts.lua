-- Chooses the next run of CMA-ES. IPOP (Auger and Hansen, 2005) doubles the population each time.
-- BIPOP (Hansen, 2009) spends as much again on small populations with small steps.
local core = require("gpuea.core")
local point = require("gpuea.optim.methods.point")
local tables = require("gpuea.base.tables")

local restarts = {}

local MOST_SIZE, MOST_GENES = 4096, 2 ^ 24 -- of one generation
local USUAL_SIGMA = 0.2
local MARGIN = 0.1 -- Nearer to a bound, half of the first steps would be lost.
local STREAM = 0 -- of the seed's random numbers

---@class ea.CmaRun
---@field number integer keys its random numbers
---@field problem integer
---@field size integer
---@field sigma number
---@field mean number[]
---@field budget number
---@field target number
---@field bar number the best cost when it started: a run that converges far above it stops early
---@field cost number the least so far
---@field x? number[]
---@field generations integer
---@field small? boolean it is of BIPOP's small regime
---@field stop string "running", or why not

---@class ea.Restarts
---@field count integer runs so far
---@field doublings integer
---@field last_large integer the evaluations of the latest large run
---@field patience? number by which regimes.lua lengthens the large runs

---@return ea.Restarts
function restarts.new() return { count = 0, doublings = 0, last_large = 0 } end

---@param t ea.Task
---@return integer
function restarts.usual_size(t)
  local given = t.options.population
  return given or (4 + math.floor(3 * math.log(t.dim)))
end

---A full covariance takes some 10 n^2 evaluations to learn, and n^2 operations for each point.
---@param t ea.Task
---@return boolean
function restarts.is_diagonal(t)
  if t.options.diagonal ~= nil then return t.options.diagonal end
  local costly = t.external or t.spec.cost > t.dim ^ 2
  return t.dim > (costly and 1000 or 300)
    or t.dim > 30 and (t.evaluations or math.huge) < 10 * t.dim ^ 2
end

---An integer variable keeps enough variance to try its neighbours now and then.
---@param t ea.Task
---@return number[]
function restarts.least_deviations(t)
  local floor, count = {}, #tables.sorted_keys(t.integers)
  for j = 1, t.dim do
    floor[j] = t.integers[j] and t.lower[j] < t.upper[j] and (count > 10 and 0.17 or 0.2) or 0
  end
  return floor
end

---@param state ea.Restarts
---@param t ea.Task
---@return integer # the population of the next large run
function restarts.large_size(state, t)
  local usual = restarts.usual_size(t)
  local most = math.max(usual, math.min(MOST_SIZE, math.floor(MOST_GENES / t.dim)))
  return math.min(usual * 2 ^ state.doublings, most)
end

---@param state ea.Restarts
---@param t ea.Task
---@param small boolean
---@param best_cost number the least cost so far
---@param from? number[] where to start; anywhere if not given
---@param given_size? integer in place of the regime's own
---@return ea.CmaRun
function restarts.next(state, t, small, best_cost, from, given_size)
  local draws, usual = core.uniform(t.seed, STREAM, state.count, t.dim + 2), restarts.usual_size(t)
  local size, sigma = restarts.large_size(state, t), USUAL_SIGMA
  if small then
    size = math.floor(usual * math.max(size / usual / 2, 1) ^ (draws[t.dim + 1] ^ 2))
    sigma = sigma * 0.01 ^ draws[t.dim + 2]
  end
  state.count, size = state.count + 1, given_size or size
  return {
    number = state.count % 2 ^ 32,
    problem = 1,
    size = size,
    sigma = (from or state.doublings == 0) and t.options.sigma or sigma,
    mean = from or point.in_box(t, draws, MARGIN),
    budget = small and math.max(state.last_large / 2, 100 * size) or math.huge,
    target = t.goal,
    bar = best_cost,
    cost = math.huge,
    generations = 0,
    stop = "running",
  }
end

---@param state ea.Restarts
---@param large ea.CmaRun that has ended
function restarts.grow(state, large)
  state.doublings, state.last_large =
    math.min(state.doublings + 1, 20), large.size * large.generations
end

return restarts
