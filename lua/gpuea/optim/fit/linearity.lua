-- Finds parameters on which a model depends linearly, all together, by trying it at a few points.
-- The derivatives by such parameters do not change with any of them. A mistake here costs only
-- time, as every step is checked.
local levenberg = require("gpuea.optim.fit.levenberg")
local losses = require("gpuea.optim.fit.losses")
local tables = require("gpuea.base.tables")

local linearity = {}

local SAME, MAJORITY = 1e-5, 0.75

---@param task ea.FitTask
---@param probes number[][]
---@return number[][] # each probe, and then a copy of it for each parameter, with that one changed
local function with_changes(task, probes)
  local points = {}
  for _, probe in ipairs(probes) do
    points[#points + 1] = probe
    for k, value in ipairs(probe) do
      local changed, step = tables.copy_list(probe), value == 0 and 0.25 or 0.25 * math.abs(value)
      local above, below = task.upper[k] - value, value - task.lower[k]
      changed[k] = above >= below and value + math.min(step, above) or value - math.min(step, below)
      points[#points + 1] = changed
    end
  end
  return points
end

---@param problem ea.FitProblem
---@param points number[][]
---@return number[][] # the normal equations at each, for the first data set
local function normals_at(problem, points)
  local solver, normals = levenberg.new(problem, #points), {}
  local ones = tables.map(points, function() return 1 end)
  solver.trial:set(points)
  solver.sets:set(ones)
  solver.busy:set(ones)
  solver:each_chunk(true, function(ids)
    solver:accumulate(ids, losses.LINEAR)
    table.move(solver.found:get(), 1, ids.rows, #normals + 1, normals)
  end)
  solver:free()
  return normals
end

---Marks them in the third row of the problem's box.
---@param problem ea.FitProblem
---@param probes number[][] points in the box
function linearity.mark(problem, probes)
  local task, n = problem.task, problem.task.dim
  local normals, linear = normals_at(problem, with_changes(task, probes)), {}
  local function unchanged(derivative, changed)
    local same, tried, cell = 0, 0, levenberg.at(n, derivative, derivative)
    for first = 1, #normals, n + 1 do
      local before, after = normals[first], normals[first + changed]
      if before[1] + after[1] < math.huge and before[cell] + after[cell] > 0 then
        tried = tried + 1
        same = same + (math.abs(after[cell] - before[cell]) <= SAME * before[cell] and 1 or 0)
      end
    end
    return same > MAJORITY * tried
  end
  for k = 1, n do
    local joins = task.lower[k] < task.upper[k] and unchanged(k, k)
    for other = 1, k - 1 do
      joins = joins and (linear[other] == 0 or unchanged(k, other) and unchanged(other, k))
    end
    linear[k] = joins and 1 or 0
  end
  problem.box:set({ task.lower, task.upper, linear })
end

return linearity
