-- The plan for many problems that share an objective: each has its own restarts of CMA-ES, and a
-- round holds the next run of every one that has not ended. None ever depends on another.
local cmaes = require("gpuea.optim.methods.cmaes")
local convergence = require("gpuea.optim.convergence")
local history = require("gpuea.optim.history")
local objective = require("gpuea.optim.objective")
local restarts = require("gpuea.optim.methods.restarts")

local many = {}

---@class ea.Lane
---@field restarts ea.Restarts
---@field evaluations integer
---@field generations integer
---@field large integer evaluations in that regime
---@field small integer
---@field cost number
---@field x? number[]
---@field stopped? string
---@field history? ea.History as each of its runs ended

---@param lane ea.Lane
---@param r ea.CmaRun
local function take_in(lane, r)
  lane.evaluations = lane.evaluations + r.size * r.generations
  lane.generations = lane.generations + r.generations
  if r.cost < lane.cost then
    lane.cost, lane.x = r.cost, r.x
  end
end

---@param lane ea.Lane
---@param t ea.Task
local function note(lane, t)
  lane.history = lane.history or history.new()
  history.note(
    lane.history,
    lane.evaluations,
    function() return convergence.entry_at(t, lane.cost) end
  )
end

---@param lane ea.Lane
---@param t ea.Task
---@return ea.HistoryEntry[]
function many.history(lane, t)
  local last = convergence.entry_at(t, lane.cost)
  return history.list(lane.history or history.new(), lane.evaluations, last)
end

---@param lane ea.Lane
---@param t ea.Task
---@return ea.CmaRun?
local function next_run(lane, t)
  local first = lane.restarts.count == 0
  local small = t.restarts ~= "ipop" and lane.small < lane.large
  local r = restarts.next(lane.restarts, t, small, lane.cost, first and t.start or nil)
  r.budget, r.small = math.min(r.budget, (t.evaluations or math.huge) - lane.evaluations), small
  lane.stopped = lane.cost <= t.goal and "target"
    or r.size > r.budget and "evaluations"
    or t.restarts == "none" and not first and "converged"
    or nil
  return not lane.stopped and r or nil
end

---@param lane ea.Lane
---@param t ea.Task
---@param item any
local function try_start(lane, t, item)
  local x = table.move(t.start, 1, t.dim, 1, {})
  local cost = t.sign
    * objective.expect_number(t.objective, t.objective(x, t.dim, item), "the objective")
  lane.evaluations = 1
  if cost < lane.cost then
    lane.cost, lane.x = cost, table.move(t.start, 1, t.dim, 1, {})
  end
end

---@param memory table
---@param run ea.Run
---@param last? table
---@return table?
function many.plan(memory, run, last)
  local t, runs = run.task, {}
  for k = 1, last and 0 or #t.data do
    memory[k] = {
      restarts = restarts.new(),
      evaluations = 0,
      generations = 0,
      large = 0,
      small = 0,
      cost = math.huge,
    }
  end
  for k = 1, t.start and not last and #t.data or 0 do
    try_start(memory[k], t, t.data[k])
  end
  for _, r in ipairs(last and last.runs or {}) do
    local lane, regime = memory[r.problem], r.small and "small" or "large"
    take_in(lane, r)
    note(lane, t)
    lane[regime] = lane[regime] + r.size * r.generations
    if not r.small then restarts.grow(lane.restarts, r) end
  end
  for k, lane in ipairs(memory) do
    local r = not lane.stopped and next_run(lane, t)
    if r then
      r.problem, runs[#runs + 1] = k, r
    end
  end
  return runs[1] and cmaes.new(runs, restarts.is_diagonal(t))
end

---@param state ea.RunState
---@return ea.Lane[] # with what the present round has found
function many.lanes(state)
  local lanes = {}
  for k, lane in ipairs(state.memory) do
    lanes[k] = setmetatable({}, { __index = lane })
  end
  for _, r in ipairs(state.current and state.current.runs or {}) do
    take_in(lanes[r.problem], r)
  end
  return lanes
end

return many
