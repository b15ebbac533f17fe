-- A batch of points with several objectives. Its `objective` has a column for each of them, and its
-- `values` and `costs` are only what the constraints work in.
local batch = require("gpuea.optim.batch")
local bundled = require("gpuea.compute.bundled")

local front_batch = {}

---`held` has a spare column, and then the constraints' values. An objective is `excused` from
---having a value at an infeasible point if it may not have been called there.
-- stylua: ignore
local to_costs = bundled.kernel("front.to_costs",
  "fp64[][] fp64[][] fp64[] fp64[][] fp64[][] fp64[] integer",
function(i, costs, rows, violations, objective, held, signs, excused)
  local count, flaw = #costs[i], 0
  for m = 1, count do
    local value = objective[i][m]
    rows[i][m], flaw = value, flaw + (value - value == 0 and 0 or 1)
  end
  for m = 1, count do
    costs[i][m] = flaw == 0 and signs[m] * objective[i][m] or math.huge
  end
  for k = 2, #held[i] do
    rows[i][count + k - 1] = held[i][k]
  end
  local violation = #held[i] > 1 and violations[i] or 0
  violations[i] = (flaw == 0 or excused == 1 and violation > 0) and violation or math.huge
end)

---@class ea.FrontBatch: ea.PointBatch
---@field cost_rows ea.Array the objectives, all to be minimised
---@field value_rows ea.Array the objectives' values, and then the constraints'
local FrontBatch = setmetatable({}, batch.class)
FrontBatch.__index = FrontBatch

---@param run ea.FrontRun
---@return ea.FrontBatch
function front_batch.new(run)
  return setmetatable(batch.new(run), FrontBatch) --[[@as ea.FrontBatch]]
end

---@param capacity integer rows
function FrontBatch:grow(capacity)
  batch.class.grow(self, capacity)
  local whole, rows, count = self.whole, self.rows, self.run.objectives
  whole.zeros, whole.objective = whole.objective, rows:array({ rows = capacity, columns = count })
  whole.cost_rows = rows:array({ rows = capacity, columns = count })
  whole.value_rows = rows:array({ rows = capacity, columns = count + self.columns - 1 })
end

---Turns the objectives' values into costs, and hands the points to the archive.
function FrontBatch:judge()
  local run, points = self.run, self.points
  if self.constraints then
    self.constraints.measure(points, self.zeros, self.values, self.violations, self.costs)
  end
  -- stylua: ignore
  run:launch(to_costs, points.rows, self.cost_rows, self.value_rows, self.violations,
    self.objective, self.values, run.front.signs, run.task.ranges and 1 or 0)
  run.front:add(points, self.value_rows, self.violations, self.room)
end

---@param lists boolean the method's points were Lua lists
---@return any costs
---@return any violations
---@return ea.Array? values
function FrontBatch:outcome(lists)
  if lists then return self.cost_rows:get(), self.violations:get() end
  return self.cost_rows, self.violations, self.value_rows
end

return front_batch
