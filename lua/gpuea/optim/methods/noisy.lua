-- What `auto` runs for a noisy objective: CMA-ES, with a population that is as large as the budget
-- allows, and that grows whenever noise has stopped its progress. A large population averages the
-- noise out, whereas differences and line searches would only follow it.
local cmaes = require("gpuea.optim.methods.cmaes")
local methods = require("gpuea.optim.methods")
local point = require("gpuea.optim.methods.point")
local restarts = require("gpuea.optim.methods.restarts")

local noisy = {}

local FIRST_GROWTH, GROWTH = 8, 4 -- the most, over the usual population and then over the last
local MOST_SIZE, MOST_GENES = 4096, 2 ^ 24 -- of one generation
local LEAST_GROWTH = 3 -- A run that has settled goes on, unless the next one can be so much larger.

---@param run ea.Run
---@param generations number that it should have time for
---@param most number
---@return integer
local function size_for(run, generations, most)
  local size = math.min(run:evaluations_left() / generations, most, MOST_SIZE, MOST_GENES / run.dim)
  return math.max(math.floor(size), restarts.usual_size(run.task))
end

---The state is that of a stage of CMA-ES, whose own method is its `inner` one.
function noisy.start(run, last)
  if not run.state.best then return point.start(run) end
  local size, from
  if last and last.inner then
    size = size_for(run, 1.5 * (last.settled_after or last.told), GROWTH * last.size)
    from = run.state.noise.past[1]
  else
    size = size_for(run, 20 + 5 * run.dim, FIRST_GROWTH * restarts.usual_size(run.task))
    from = run.state.best.x
  end
  local s = cmaes.restart(run, false, from, { size = size })
  s.inner, s.method, s.size, s.unsettled = s.method, "noisy", size, true
  s.told, s.medians = 0, 0
  return s
end

function noisy.ask(s, run) return methods.load(s.inner).ask(s, run) end

---@param costs ea.Array
---@return number
local function median_of(costs)
  local sorted = costs:get()
  table.sort(sorted)
  return sorted[math.ceil(#sorted / 2)]
end

---A run has settled once the median costs of some generations are no lower than those before them.
function noisy.tell(s, run, points, costs, values)
  local inner, window = methods.load(s.inner), 6 + math.ceil(10 * run.dim / s.size)
  s.told, s.medians = s.told + 1, s.medians + median_of(costs)
  local generations = inner.tell(s, run, points, costs, values)
  if inner.poll then inner.poll(s, run) end
  if s.told % window > 0 then return generations end
  if s.earlier_medians and s.medians >= s.earlier_medians then
    s.unsettled, s.settled_after = nil, s.settled_after or s.told
    s.done = s.done or run:evaluations_left() >= LEAST_GROWTH * s.size * s.settled_after
  end
  s.earlier_medians, s.medians = s.medians, 0
  return generations
end

return noisy
