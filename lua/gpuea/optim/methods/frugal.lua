-- The schedule of `auto` for a costly objective. A few points show whether the variables are
-- separable, in which case the search along lines comes first. Then a trust region and CMA-ES with
-- a surrogate take turns. With several workers, it leaves out what would keep most of them waiting.
local bobyqa = require("gpuea.optim.methods.bobyqa")
local cube = require("gpuea.optim.methods.cube")
local line = require("gpuea.optim.methods.line")
local point = require("gpuea.optim.methods.point")
local sample = require("gpuea.optim.methods.sample")
local surrogate = require("gpuea.optim.methods.surrogate")
local tables = require("gpuea.base.tables")

local frugal = {}

-- These are evaluations for each variable.
local HORIZON = 2000 -- after which the usual schedule takes over
local FIRST_REGION, LATER_REGION = 15, 60 -- the most for a search by trust region
local SHORTEST_RUN = 30 -- of CMA-ES, for a restart to be worth while
local AMPLE, AMPLE_DOUBLINGS = 500, 1 -- With so many, CMA-ES begins with a larger population.
local LEAST_ROUNDS, MOST_ROUNDS = 8, 200 -- of the search along lines

local MOST_EVALUATIONS = 2e4 -- in all, since each takes up to a millisecond to choose
local MOST_VARIABLES = 40 -- With more, a model has too few points to do better than gradients.
local LINE_SHARE = 0.9 -- of the budget, at most
local LEAST_BUSY = 0.75 -- the share of the workers that the search along lines must use
local REFINING_STEP, JITTER = 1e-3, 0.1 -- as shares of the ranges

-- The trust region's share of the evaluations. It is large if one of its searches has ended as low
-- as the latest run of CMA-ES, since that suggests many separate basins and no trend across them.
local SMALL_SHARE, LARGE_SHARE = 0.05, 0.7

---@class ea.FrugalMemory
---@field spent table<string, integer> by method
---@field known? {points: number[][], costs: number[]} all so far, until the first run of CMA-ES
---@field sigma? number the size of the first steps, if it is not the usual one
---@field doublings? integer of the latest run's population
---@field region_cost? number the least that a trust region has found from a random point
---@field run_cost? number the least of the latest run of CMA-ES

---@param t ea.Task
---@return boolean
local function suits(t)
  local asks_for_cmaes = t.options.instances or t.options.diagonal ~= nil
  if not t.costly or t.noisy or t.constrained or asks_for_cmaes then return false end
  return cube.variables(t)[1] ~= nil and t.dim <= MOST_VARIABLES
end

---A search that is resumed with another budget keeps the schedule that it began with.
---@param run ea.Run
---@return boolean # whether this schedule is to choose the next stage
function frugal.applies(run)
  local memory = run.state.memory
  local horizon = math.min(HORIZON * run.dim, MOST_EVALUATIONS)
  if memory.turns or run.state.evaluations >= horizon then return false end
  return memory.frugal ~= nil or suits(run.task)
end

---@param run ea.Run
---@return table? state
local function along_lines(run)
  local count, best = #cube.variables(run.task), run.state.best
  local rounds = math.min(math.floor(LINE_SHARE * run:evaluations_left() / count), MOST_ROUNDS)
  local busy = count / (run.workers * math.ceil(count / run.workers))
  if not best or rounds < LEAST_ROUNDS or busy < LEAST_BUSY then return nil end
  return tables.update(line.new(run, best, 4, rounds), { in_steps = true })
end

---@param memory ea.FrugalMemory
---@param last table
local function account(memory, last)
  local known = memory.known
  memory.spent[last.method] = (memory.spent[last.method] or 0) + last.evaluations
  if last.method == "line" then
    memory.sigma = last.separable and REFINING_STEP or nil
  elseif known then
    known.points = tables.joined({ known.points, last.points })
    known.costs = tables.joined({ known.costs, last.costs })
  end
  if last.method == "bobyqa" and not known then
    memory.region_cost =
      math.min(memory.region_cost or math.huge, last.costs[last.best] or math.huge)
  end
  memory.run_cost = last.method == "surrogate" and last.least or memory.run_cost
end

---The first search is from the best point. Unless the user chose that, each seed moves it a little.
---@param run ea.Run
---@param memory ea.FrugalMemory
---@return table state
local function next_region(run, memory)
  local t, best, draws = run.task, assert(run.state.best), point.draws(run)
  local step = bobyqa.STEP * (0.75 + draws[t.dim + 1] / 2)
  if memory.spent.bobyqa or not memory.known then
    return bobyqa.new(run, point.in_box(t, draws, 0.1), step, LATER_REGION * t.dim)
  end
  local shares = cube.shares(t, best.x)
  for k = 1, (t.start or memory.sigma) and 0 or #shares do
    shares[k] = shares[k] + JITTER * (draws[k] - 0.5)
  end
  return bobyqa.new(
    run,
    cube.point(t, cube.clip(shares)),
    memory.sigma or step,
    FIRST_REGION * t.dim
  )
end

---The first run is from the best point, and its model begins with all that is known.
---@param run ea.Run
---@param memory ea.FrugalMemory
---@return table state
local function next_run(run, memory)
  local t, known, best = run.task, memory.known, run.state.best
  local from = known and assert(best).x or point.in_box(t, point.draws(run), 0.1)
  local first = (t.evaluations or math.huge) >= AMPLE * t.dim
      and not memory.sigma
      and AMPLE_DOUBLINGS
    or 0
  memory.known, memory.doublings = nil, memory.doublings and memory.doublings + 1 or first
  return surrogate.new(
    run,
    from,
    known and memory.sigma or surrogate.SIGMA,
    memory.doublings,
    known
  )
end

---@param run ea.Run
---@param memory ea.FrugalMemory
---@param last table
---@return boolean # whether the trust region has the next turn
local function is_turn_of_region(run, memory, last)
  if run.workers > 1 or bobyqa.obstacle(run.task) then return false end
  local short = run:evaluations_left() < SHORTEST_RUN * run.dim
  if memory.known and memory.spent.bobyqa then return short and last.settled == true end
  if memory.known then return #(run.task.stored or {}) <= 2 * run.dim end -- It cannot use those.
  local share = memory.region_cost and memory.region_cost <= memory.run_cost and LARGE_SHARE
    or SMALL_SHARE
  return short or not memory.region_cost or memory.spent.bobyqa < share * run.state.evaluations
end

---@param run ea.Run
---@param last? table
---@return table state
function frugal.start(run, last)
  local memory = run.state.memory.frugal
  if not (last and memory) then
    local known, sigma = surrogate.stored(run.task)
    run.state.memory.frugal = { spent = {}, known = known, sigma = run.options.sigma or sigma }
    return sample.opening(run)
  end
  local opened = not next(memory.spent)
  account(memory, last)
  local state = opened and not memory.sigma and sample.is_separable(last) and along_lines(run)
  if state then return state end
  if last.evaluations == 0 and not opened or not run.state.best then return sample.unseen(run) end
  return (is_turn_of_region(run, memory, last) and next_region or next_run)(run, memory)
end

return frugal
