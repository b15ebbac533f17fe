-- Describes a front as the user sees it: its points, their hypervolume, and how that grew.
local array = require("gpuea.compute.array")
local choice = require("gpuea.optim.front.choice")
local constraints = require("gpuea.optim.constraints")
local front_task = require("gpuea.optim.front.task")
local history = require("gpuea.optim.history")
local pareto = require("gpuea.compute.pareto")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")

local front_result = {}

---@class ea.FrontPoint
---@field x number[]|table<string, any> by name, with `variables`
---@field values number[] of the objectives
---@field violation number
---@field inequalities? number[] each value of the inequalities at `x`, if there are any
---@field equalities? number[] likewise
---@field knee? true on one point of the front

---@param run ea.FrontRun
---@param rows integer[] of the archive
---@return ea.FrontPoint[]
local function points_at(run, rows)
  local t, found, points = run.task, run.front:read(rows), {}
  for i, row in ipairs(found.values) do
    local held = t.constrained and table.move(row, t.objectives + 1, #row, 1, {}) or nil
    points[i] = tables.update(constraints.named(t, held), {
      x = space.point(t, found.points[i]),
      values = table.move(row, 1, t.objectives, 1, {}),
      violation = found.violations[i],
    })
  end
  return points
end

---@param run ea.FrontRun
---@param rows integer[] from the least violation up
---@return ea.FrontPoint[] # the first that differ from each other
local function least_violating(run, rows)
  local found, first = run.front:read(rows), {}
  local distinct = tables.positions(choice.distinct(found.points))
  for i, row in ipairs(rows) do
    local counts = distinct[i] and found.violations[i] < math.huge and #first < run.front_size
    first[#first + 1] = counts and row or nil
  end
  return points_at(run, first)
end

---@param t ea.Task
---@param points ea.FrontPoint[]
---@return number[][]
local function costs_of(t, points)
  return tables.map(points, function(point) return front_task.costs(t, point.values) end)
end

---@param run ea.FrontRun
---@param rough? boolean the points are only thinned on the device, which is much quicker
---@return ea.FrontPoint[] front
---@return integer? knee
local function front_of(run, rough)
  local violation, rows, costs = run.front:candidates(rough and run.front_size or nil)
  if violation == math.huge then return {}, nil end
  if not costs then return least_violating(run, rows), 1 end
  local chosen = choice.choose(costs, run.front_size)
  local points = points_at(run, tables.map(chosen, function(i) return rows[i] end))
  local order = choice.distinct(tables.pluck(points, "values"))
  points = tables.map(order, function(i) return points[i] end)
  return points, choice.knee(costs_of(run.task, points))
end

---@param run ea.FrontRun
---@param rough? boolean
---@return table # the keys of a result that tell of the front
function front_result.describe(run, rough)
  local front, knee = front_of(run, rough)
  local described = { front = front, knee = knee, feasible = false }
  described.directions = tables.map(run.task.signs, function(s) return s > 0 and "min" or "max" end)
  described.objective_names = tables.copy_list(run.task.objective_names)
  if not knee then return described end
  local point = front[knee]
  point.knee, described.feasible, described.violation = true, point.violation == 0, point.violation
  described.x, described.values = tables.copy(point.x), tables.copy_list(point.values)
  return described
end

---@param costs number[][]
---@return number[] # a little worse than the worst of each objective
function front_result.reference_for(costs)
  local extents, reference = choice.extents(costs), {}
  for m, least in ipairs(extents.least) do
    reference[m] = least + (1 + choice.MARGIN) * extents.range[m]
  end
  return reference
end

---@param costs number[][]
---@param reference number[]
---@return number
function front_result.hypervolume(costs, reference)
  local on_host = array.new({ values = costs, device = "cpu" })
  local volume = pareto.hypervolume(on_host, reference)
  on_host:free()
  return volume
end

---Adds the hypervolume and the history. The reference point is known only now, so the history has
---kept the costs of earlier fronts.
---@param run ea.FrontRun
---@param result table
function front_result.add_history(run, result)
  local costs = result.feasible and costs_of(run.task, result.front) or nil
  local reference = costs and front_result.reference_for(costs)
  local last = result.knee and { costs = costs, violation = not costs and result.violation or nil }
  result.history = history.list(run.state.history, result.evaluations, last)
  for _, entry in ipairs(result.history) do
    entry.hypervolume = entry.costs and front_result.hypervolume(entry.costs, reference)
    entry.costs = nil
  end
  if not reference then return end
  result.hypervolume = result.history[#result.history].hypervolume
  result.reference_point = front_task.costs(run.task, reference)
end

return front_result
