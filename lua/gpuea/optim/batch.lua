-- A batch of points, on its way from a method to its costs. It stays at the stage's site: its
-- points are repaired, its values become costs, and the best point is kept until the host asks.
local bundled = require("gpuea.compute.bundled")
local constraints = require("gpuea.optim.constraints")
local object = require("gpuea.base.object")
local array = require("gpuea.compute.array")
local workspace = require("gpuea.optim.workspace")

local batch = {}

-- The items of the best point's record. The constraints' values follow the objective's.
local COST, VIOLATION, VALUE = 1, 2, 3

-- stylua: ignore start
local round = bundled.kernel("batch.round", "fp64[][] fp64[][] fp64[] fp64[] integer[]",
function(i, points, proposed, lower, upper, integer)
  local to, from = points[i], proposed[i]
  for j = 1, #to do
    local gene = from[j]
    local whole = constraints.rounded(gene, lower[j], upper[j])
    to[j] = integer[j] == 1 and whole or gene
  end
end)

local rank = bundled.kernel("batch.rank", "fp64[][] fp64[][]", function(i, points, proposed)
  constraints.rank(points[i], proposed[i])
end)

local to_costs = bundled.kernel("batch.to_costs", "fp64[] fp64[][] real[] number",
function(i, costs, values, objective, sign)
  local value = objective[i]
  values[i][1], costs[i] = value, value == value and sign * value or math.huge
end)

local keep_best = bundled.kernel("batch.keep_best",
  "fp64[] real[] real[][] fp64[][] fp64[] fp64[] integer[] number",
function(_, record, best, points, values, violations, costs, winner, bar)
  local k = winner[1]
  if costs[k] >= math.min(record[COST], bar) then return end
  record[COST], record[VIOLATION] = costs[k], violations[k]
  local x, row = points[k], values[k]
  for column = 1, #row do
    record[VALUE - 1 + column] = row[column]
  end
  for j = 1, #x do
    best[j] = x[j]
  end
end)
-- stylua: ignore end

---The arrays have a row for each point of the present batch.
---@class ea.PointBatch
---@field run ea.Run
---@field points ea.Array as they are evaluated
---@field objective ea.Array the objective's value, in the run's precision
---@field values ea.Array the objective's value, and then each number that the constraints return
---@field violations ea.Array
---@field costs ea.Array
---@field room integer the most rows that the method's array has room for
---@field [string] any
local Batch = {}
Batch.__index, batch.class = Batch, Batch

---@param run ea.Run
---@return ea.PointBatch
function batch.new(run)
  local own, rows = workspace.new(run.site.device), workspace.new(run.site.device)
  local self = { run = run, own = own, rows = rows, capacity = 0 }
  self.best = own:array({ rows = run.dim, type = run.precision })
  self.winner = own:array({ rows = 1, type = "integer" })
  self.constraints = run.task.constrained and constraints.open(run) or nil
  self.columns = self.constraints and self.constraints.columns or 1
  self.record = own:array({ rows = VALUE - 1 + self.columns })
  self.record:slice(COST, COST):set({ math.huge })
  return setmetatable(self, Batch)
end

---@param capacity integer rows
function Batch:grow(capacity)
  local run, rows = self.run, self.rows
  local repairs = next(run.task.integers) or run.task.equalities[1]
  rows:sweep()
  self.capacity = capacity
  self.whole = {
    points = repairs and rows:array({ rows = capacity, columns = run.dim }) or nil,
    objective = rows:array({ rows = capacity, type = run.precision }),
    values = rows:array({ rows = capacity, columns = self.columns }),
    violations = rows:array({ rows = capacity }),
    costs = rows:array({ rows = capacity }),
  }
end

---Takes a method's points, rounds their integer variables and moves them onto the equalities,
---unless the stage has `exact_points`. For a permutation it only ranks their genes.
---@param proposed ea.Array
function Batch:fill(proposed)
  local run, count = self.run, proposed.rows
  self.room = (object.state(proposed, array.class, "ask").root or proposed).rows
  if self.room > self.capacity then self:grow(self.room) end
  self.points = proposed
  for name, whole in pairs(self.whole) do
    self[name] = workspace.slice(whole, 1, count)
  end
  if not self.whole.points then return end
  if run.task.permutation then return run:launch(rank, count, self.points, proposed) end
  run:launch(round, count, self.points, proposed, run.box.lower, run.box.upper, run.box.integer)
  local moves = run.task.equalities[1] and not run.state.current.exact_points
  if moves then self.constraints.project(self.points, proposed) end
end

---Turns the objective's values into costs, and keeps the best point if it beats all before it.
function Batch:judge()
  local run, points, values, costs = self.run, self.points, self.values, self.costs
  if self.constraints then
    self.constraints.measure(points, self.objective, values, self.violations, costs)
  else
    run:launch(to_costs, costs.rows, costs, values, self.objective, run.task.sign)
  end
  costs:argmin(self.winner)
  -- stylua: ignore
  run:launch(keep_best, 1, self.record, self.best, points, values, self.violations, costs,
    self.winner, run:best_cost())
  self.judged = true
end

---What a method is told of the batch.
---@param lists boolean its points were Lua lists
---@return any costs
---@return any values
function Batch:outcome(lists)
  if lists then return self.costs:get() end
  return self.costs, self.values
end

---@param row number[] that ends with a row of `values`
---@return number[]? # the constraints' values, if there are any
function Batch:constraints_in(row)
  return self.constraints and table.move(row, #row - self.columns + 2, #row, 1, {})
end

---Tells the run of a better point, if the batches since the last call had one. This waits.
function Batch:report()
  local record = self.judged and self.record:get()
  self.judged = false
  if not record or record[COST] >= self.run:best_cost() then return end
  local held = self:constraints_in(record)
  self.run:record(record[COST], self.best:get(), record[VALUE], record[VIOLATION], held)
end

---Puts points that a method made as Lua lists on the device.
---@param points number[][]
---@return ea.Array
function Batch:upload(points)
  if not self.uploaded or self.uploaded.rows < #points then
    if self.uploaded then self.uploaded:free() end
    local room, run = 2 ^ math.ceil(math.log(#points, 2)), self.run
    self.uploaded = self.own:array({ rows = room, columns = run.dim, type = run.precision })
  end
  local rows = workspace.slice(self.uploaded, 1, #points)
  rows:set(points)
  return rows
end

function Batch:free()
  self.own:sweep()
  self.rows:sweep()
end

return batch
