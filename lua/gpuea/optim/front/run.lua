-- A run with several objectives. It is the driver's run, with an archive of non-dominated points in
-- the place of the best point.
local array = require("gpuea.compute.array")
local archive = require("gpuea.optim.front.archive")
local choice = require("gpuea.optim.front.choice")
local constraints = require("gpuea.optim.constraints")
local core = require("gpuea.core")
local driver = require("gpuea.optim.driver")
local front_batch = require("gpuea.optim.front.batch")
local front_result = require("gpuea.optim.front.result")
local history = require("gpuea.optim.history")
local tables = require("gpuea.base.tables")

local front_run = {}

-- An entry of the history needs a merge, and a hypervolume, which is slow for many objectives.
local ENTRIES_A_DOUBLING, MANY_OBJECTIVES = 2, 5
local REMEMBERED, MOST_REMEMBERED = 3, 1000 -- points of an earlier front, for each of the result's
local LEAST_GROWTH = 1e-4 -- of the hypervolume in `stall` generations

local Run = driver.Run

---@class ea.FrontRun: ea.Run
---@field objectives integer
---@field front_size integer
---@field constrained boolean
---@field starts? number[][] the points of `start_from`, best first
---@field front ea.FrontArchive
---@field check_values? fun() fails if a compiled objective has given a wrong number of values
local FrontRun = setmetatable({}, Run)
FrontRun.__index = FrontRun

---@param t ea.Task
---@param on ea.Device
---@return ea.FrontRun
function front_run.new(t, on)
  local run = setmetatable(driver.new(t, on), FrontRun) --[[@as ea.FrontRun]]
  run.objectives, run.front_size, run.constrained = t.objectives, t.front_size, t.constrained
  run.front, run.starts = archive.new(t, on), t.starts
  run.state.history.rungs = t.objectives > MANY_OBJECTIVES and 1 or ENTRIES_A_DOUBLING
  return run
end

FrontRun.new_batch = front_batch.new

---All stages stay on the device, where the archive is.
function FrontRun.expect_rows() end

---@return table
function FrontRun:snapshot()
  local saved = tables.copy(Run.snapshot(self))
  saved.front = self.front:save()
  return saved
end

---@param state table
---@param arrays table[]
function FrontRun:thaw(state, arrays)
  Run.thaw(self, state, arrays)
  self.front:restore(state.front)
  state.front = nil
  self.site.workspace:sweep({ state, self.site.box })
end

---The points of `start_from` go through the driver as a batch, whose values are already known.
---@type any
local stored_points = {
  keeps_budget = true,
  ask = function(_, run) return run.starts end,
  tell = function(_, run)
    run.state.has_stored = true
    return 0
  end,
}

---@return ea.Method?
function FrontRun:stage_method()
  local method = Run.stage_method(self)
  return method and self.starts and not self.state.has_stored and stored_points or method
end

---@return table? # an entry of the history, with the costs of some of the archive's points
function FrontRun:recall()
  self.front:merge()
  local violation, _, costs =
    self.front:candidates(math.min(REMEMBERED * self.front_size, MOST_REMEMBERED))
  if violation == math.huge then return nil end
  return { costs = costs, violation = violation > 0 and violation or nil }
end

---@return boolean
function FrontRun:tell()
  local looked, state = Run.tell(self), self.state
  if state.evaluations > 0 then
    history.note(state.history, state.evaluations, self.recall, self)
  end
  return looked
end

---@return boolean # whether the front is better than at the last call
function FrontRun:has_grown()
  local before, now = self.state.mark, self:recall()
  self.state.mark = now
  if not (before and now) then return now ~= nil end
  if not before.costs then return (now.violation or 0) < before.violation end
  local extents = choice.extents(now.costs)
  local volume = front_result.hypervolume(now.costs, extents)
  return volume > (1 + LEAST_GROWTH) * front_result.hypervolume(before.costs, extents)
end

function FrontRun:end_step()
  local state, stall = self.state, self.task.stall
  if self.check_values then self.check_values() end
  if stall and state.generations - state.improved >= stall then
    self.has_improved = self:has_grown()
  end
  Run.end_step(self)
end

---Keeps the values that a batch had when it was cut short, for the result but not for a checkpoint.
---@param source ea.Evaluator
function FrontRun:rescue(source)
  if not source.so_far or self.task.ranges then return end
  local points, rows = source.so_far()
  local kept = { points = {}, values = {}, violations = {} }
  for i, row in ipairs(rows) do
    if not tables.any(row, function(value) return value - value ~= 0 end) then
      local _, violation, held = constraints.judge(self.task, points[i], 0)
      if self.archive then self.archive:rescue(i, row, violation) end
      table.insert(kept.points, points[i])
      table.insert(kept.values, tables.joined({ row, held }))
      table.insert(kept.violations, violation)
    end
  end
  self.rescued = { evaluations = #kept.points, batch = kept.points[1] and kept }
end

function FrontRun:add_rescued()
  local kept = self.stopped and self.rescued and self.rescued.batch
  if not kept then return end
  local function upload(values) return array.new({ values = values, device = self.device }) end
  self.front:add(upload(kept.points), upload(kept.values), upload(kept.violations), #kept.points)
  self.rescued.batch = nil
end

---@return boolean
function FrontRun:has_points()
  return self.front.state.count > 0 or self.rescued ~= nil and self.rescued.evaluations > 0
end

---What the archive held at its last merge. This does not wait.
---@return {points: integer, violation: number}
function FrontRun:progress()
  local state = self.front.state
  return { points = state.violation == 0 and state.kept or 0, violation = state.violation }
end

---@param fine? boolean the front is chosen with care
---@return table
function FrontRun:summary(fine)
  return tables.update(Run.summary(self), front_result.describe(self, not fine))
end

---No kernel runs while Ctrl-C is pending, so that is set aside for this call.
---@return ea.Result
function FrontRun:result()
  local interrupted = self.stopped and core.take_interrupt()
  self:add_rescued()
  local result = self:describe(self:summary(true))
  front_result.add_history(self, result)
  if interrupted then pcall(core.interrupt) end
  return result
end

return front_run
