-- Describes a front as the user sees it: its points, their hypervolume, and how that grew.
local choice = require("gpuea.optim.front.choice")
local constraints = require("gpuea.optim.constraints")
local front_task = require("gpuea.optim.front.task")
local history = require("gpuea.optim.history")
local pareto = require("gpuea.compute.pareto")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")

local front_result = {}

local MOST_PAIRS = 2e7 -- of a candidate and a chosen point, with over two objectives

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
  local affordable = run.objectives > 2 and math.floor(MOST_PAIRS / run.front_size) or math.huge
  local most = math.max(run.front_size, rough and 0 or affordable)
  local violation, rows, costs = run.front:candidates(most)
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

---@param extents ea.Extents
---@return number[] # a little worse than the worst of each objective
local function reference_for(extents)
  local reference = {}
  for m, least in ipairs(extents.least) do
    reference[m] = least + (1 + choice.MARGIN) * extents.range[m]
  end
  return reference
end

---@param costs number[][]
---@param extents ea.Extents that give the reference point
---@return number
function front_result.hypervolume(costs, extents)
  return costs[1] and choice.on_host(costs, pareto.hypervolume, reference_for(extents)) or 0
end

---Adds the hypervolume and the history. The reference point is known only now, so the history has
---kept the costs of earlier fronts. An entry gives the best choice from any of them up to then.
---@param run ea.FrontRun
---@param result table
function front_result.add_history(run, result)
  local last = result.knee and { violation = not result.feasible and result.violation or nil }
  result.history = history.list(run.state.history, result.evaluations, last)
  if not result.feasible then return end
  local costs, best = costs_of(run.task, result.front), 0
  local extents = choice.extents(costs)
  for _, entry in ipairs(result.history) do
    if entry.costs then
      local chosen = choice.for_history(entry.costs, run.front_size, extents)
      best = math.max(best, front_result.hypervolume(chosen, extents))
      entry.hypervolume, entry.costs = best, nil
    end
  end
  result.hypervolume = front_result.hypervolume(costs, extents)
  result.reference_point = front_task.costs(run.task, reference_for(extents))
  last.hypervolume = result.hypervolume
end

return front_result
