-- A run of CMA-ES on the values of variables that have a wide scale, and not on their genes. That
-- scale finds the right order of magnitude, but it bends the trend by which a large population
-- finds the best of many minima. So such runs take turns in the whole box, which may be meant, and
-- in one around the best point's order of magnitude.
local batch = require("gpuea.optim.methods.cmaes.batch")
local restarts = require("gpuea.optim.methods.restarts")
local scales = require("gpuea.optim.scales")
local tables = require("gpuea.base.tables")

local unscaled = {}

local MOST_VARIABLES = 100
local REACH = 4 -- of the smaller box, as a multiple of the best point's largest value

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
---@param best? ea.Best
---@return table? state nil unless some variable has a wide scale
function unscaled.new(run, best)
  local t, memory, wide, size = run.task, run.state.memory, wide_of(run.task), 1
  if not (best and wide[1] and memory.restarts) or t.dim > MOST_VARIABLES then return nil end
  local box = { lower = tables.copy_list(t.lower), upper = tables.copy_list(t.upper) }
  for _, j in ipairs(wide) do
    size = math.max(size, math.abs(scales.value(best.x[j], t.space.scales[j])))
  end
  memory.whole_box = not memory.whole_box
  for _, j in ipairs(wide) do
    local v = t.space.variables[j]
    local is_meant = memory.whole_box and math.max(-v.lower, v.upper) <= scales.LARGEST_MEANT
    local reach = is_meant and math.huge or math.min(REACH * size, 1e307)
    box.lower[j] = math.min(math.max(v.lower, -reach), v.upper)
    box.upper[j] = math.max(math.min(v.upper, reach), v.lower)
  end
  local r = restarts.next(memory.restarts, tables.copy(t, box), false, run:best_cost())
  local s = batch.new({ r }, memory.diagonal)
  return tables.update(s, { method = "unscaled", box = box, unfused = true, large = true })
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
