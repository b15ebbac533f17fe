-- A run of CMA-ES on the values of variables that have a wide scale, and not on their genes. That
-- scale finds the right order of magnitude, but it bends the trend by which a large population
-- finds the best of many minima. So such runs take turns in the whole box, which may be meant, and
-- in one around the best point's order of magnitude. Runs from the best point use the latter.
local batch = require("gpuea.optim.methods.cmaes.batch")
local restarts = require("gpuea.optim.methods.restarts")
local scales = require("gpuea.optim.scales")
local tables = require("gpuea.base.tables")

local unscaled = {}

local MOST_VARIABLES = 100
local REACH = 2 -- of the smaller box, as a multiple of the best point's largest value

---@param t ea.Task
---@return integer[] # the numbers of the variables with a wide scale
local function wide_of(t)
  local wide = {}
  for j, v in ipairs(t.space and t.space.variables or {}) do
    wide[#wide + 1] = v.scale == "wide" and j or nil
  end
  return wide
end

---@param run ea.Run
---@return boolean
function unscaled.suits(run)
  local t, state = run.task, run.state
  return state.best and state.memory.restarts and wide_of(t)[1] and t.dim <= MOST_VARIABLES or false
end

---@param run ea.Run
---@param whole boolean
---@return {lower: number[], upper: number[]} box of values
---@return number[] # the best point's values
local function box_of(run, whole)
  local t, x, size = run.task, tables.copy_list(assert(run.state.best).x), 1
  local box = { lower = tables.copy_list(t.lower), upper = tables.copy_list(t.upper) }
  for _, j in ipairs(wide_of(t)) do
    x[j] = scales.value(x[j], t.space.scales[j])
    size = math.max(size, math.abs(x[j]))
  end
  for _, j in ipairs(wide_of(t)) do
    local v = t.space.variables[j]
    local is_meant = whole and math.max(-v.lower, v.upper) <= scales.LARGEST_MEANT
    local reach = is_meant and math.huge or math.min(REACH * size, 1e307)
    box.lower[j] = math.min(math.max(v.lower, -reach), v.upper)
    box.upper[j] = math.max(math.min(v.upper, reach), v.lower)
    x[j] = math.min(math.max(x[j], box.lower[j]), box.upper[j])
  end
  return box, x
end

---@param run ea.Run
---@param near boolean whether it starts from the best point in the smaller box, or is a large run
---@param regime? ea.Regime
---@return table state
function unscaled.new(run, near, regime)
  local t, memory = run.task, run.state.memory
  if not near then memory.whole_box = not memory.whole_box end
  local box, x = box_of(run, not near and memory.whole_box)
  local r =
    restarts.next(memory.restarts, tables.copy(t, box), near, run:best_cost(), near and x or nil)
  if regime then regime(r, t, memory.restarts) end
  local s = batch.new({ r }, memory.diagonal)
  return tables.update(s, { method = "unscaled", box = box, unfused = true, large = not near })
end

function unscaled.ask(s, run)
  local points = batch.ask(s, run):get()
  for _, j in ipairs(wide_of(run.task)) do
    for _, x in ipairs(points) do
      x[j] = scales.gene(x[j], run.task.space.scales[j])
    end
  end
  return points
end

function unscaled.tell(s, run) return batch.tell(s, run, nil, run.batch.costs) end

return unscaled
