-- One search, a step at a time: its plan picks a method, and the method proposes points or, with a
-- compiled objective, runs generations by itself. All that it knows is in `state`, which is whole
-- between steps. Asking never changes that, so a batch can be given up at any time.
local checkpoint = require("gpuea.optim.checkpoint")
local cluster = require("gpuea.base.cluster")
local constraints = require("gpuea.optim.constraints")
local convergence = require("gpuea.optim.convergence")
local core = require("gpuea.core")
local history = require("gpuea.optim.history")
local many = require("gpuea.optim.methods.many")
local plans = require("gpuea.optim.methods.plans")
local problem = require("gpuea.optim.problem")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")

local run = {}

local METHODS = {
  cmaes = require("gpuea.optim.methods.cmaes"),
  evolution = require("gpuea.optim.methods.evolution"),
  line = require("gpuea.optim.methods.line"),
  lshade = require("gpuea.optim.methods.lshade"),
  polish = require("gpuea.optim.methods.polish"),
  point = {
    ask = function(s) return { s.x } end,
    tell = function(s, searching)
      s.done = true
      return searching.state.evaluations > 1 and 1 or 0
    end,
  },
}

---@class ea.Best
---@field cost number what is minimised
---@field x number[]
---@field value number the objective's own
---@field violation number

---@class ea.RunState
---@field evaluations integer
---@field generations integer
---@field improved integer the generation of the latest record
---@field best? ea.Best
---@field history ea.History
---@field memory table the plan's
---@field current? table the method's
---@field finished? boolean the plan has nothing more

---@class ea.Run
---@field task ea.Task
---@field device ea.Device
---@field fused boolean methods that can run generations by themselves may do so
---@field state ea.RunState
---@field ranks integer that work on it together
---@field started number
---@field stopped? string why
---@field live? table what the method holds outside `state`, with `save` and `free`
---@field checkpoint? ea.Checkpoint
local Run = {}
Run.__index = Run

-- stylua: ignore
local SHARED_SETTINGS = {
  "algorithm", "seed", "start", "whole", "inequalities", "equalities", "tolerance",
  "population", "islands", "restarts", "diagonal", "instances", "sigma",
  "generations", "evaluations", "target", "stall",
}

---@param t ea.Task
---@param on ea.Device
local function check_alike(t, on)
  local identity = problem.identity(t.problem)
  for _, name in ipairs(SHARED_SETTINGS) do
    identity[name] = t[name]
  end
  identity["the kind of device"] = on.name == "cpu"
  cluster.check_alike(identity, t.caller)
end

---@param t ea.Task
---@param on ea.Device
---@param fused boolean
---@param identity? table for a checkpoint
---@return ea.Run
function run.new(t, on, fused, identity)
  local self = setmetatable({ task = t, device = on, fused = fused, started = core.now() }, Run)
  self.ranks = t.caller == "optimizer" and 1 or cluster.ranks()
  if self.ranks > 1 then check_alike(t, on) end
  self.checkpoint = identity and checkpoint.open(t.checkpoint, identity, on, t.checkpoint_every)
  self.state = self.checkpoint and self.checkpoint.saved
    or { evaluations = 0, generations = 0, improved = 0, memory = {} }
  self.state.history = self.state.history or history.new()
  return self
end

---A problem over the box that is searched, for primitives whose costs come from `tell`.
---@return ea.ProblemSpec
---@return ea.Problem
function Run:stand_in()
  local made =
    problem.new({ objective = "sphere", lower = self.task.lower, upper = self.task.upper })
  return problem.spec(made, self.task.caller), made
end

---@return number
function Run:best_cost() return self.state.best and self.state.best.cost or math.huge end

---@return number # evaluations that are still allowed; each of many problems keeps its own count
function Run:room()
  return (not self.task.data and self.task.evaluations or math.huge) - self.state.evaluations
end

---@param cost number
---@param x? number[]
---@param value? number
---@param violation? number
function Run:offer(cost, x, value, violation)
  if not x or cost >= self:best_cost() then return end
  value = value or self.task.sign * cost + 0
  self.state.best = { cost = cost, x = x, value = value, violation = violation or 0 }
  self.state.improved = -1 -- see `count`
end

---@generic T
---@param value T that may be nil on some ranks
---@return T?
function Run:agreed(value) return self.ranks > 1 and cluster.first(value) or value end

---@return string? reason to stop
---@return number generations that may be run before the next look
function Run:limit()
  local t, state = self.task, self.state
  local left = (t.generations or math.huge) - state.generations
  local patience = (t.stall or math.huge) - (state.generations - state.improved)
  local most = t.callback and 1 or math.min(left, patience)
  if state.evaluations == 0 then return signals.pending(), math.max(most, 1) end
  local reason = not t.data and self:best_cost() <= t.goal and "target"
    or left <= 0 and "generations"
    or self:room() < 1 and "evaluations"
    or patience <= 0 and "stall"
    or t.seconds and core.now() - self.started >= t.seconds and "seconds"
  return reason or signals.pending(), most
end

function Run:release()
  if self.live then self.live.free() end
  self.live = nil
end

function Run:save()
  self.checkpoint:write(function()
    local current = self.state.current
    if self.live and current then current.saved = not current.done and self.live.save() or nil end
    return self.state
  end)
end

---@param reason string
function Run:stop(reason)
  self.stopped = reason
  if self.checkpoint then self:save() end
  self:release()
end

---Decides whether to go on, and with what.
---@return table? method
---@return number? generations at most
function Run:prepare()
  local state, reason, most = self.state, self:limit()
  if self.stopped then return nil end
  reason = self:agreed(reason)
  if reason then return self:stop(reason) end
  if not state.finished and (not state.current or state.current.done) then
    self:release()
    local plan = self.task.data and many.plan or plans[self.task.algorithm]
    state.current = plan(state.memory, self, state.current)
    state.finished = not state.current
    if state.current then state.current.evaluations = 0 end
  end
  if state.finished then return self:stop("converged") end
  if self.checkpoint and self.checkpoint:due() then self:save() end
  return METHODS[state.current.method], most
end

---@return table # the best so far, as users see it
function Run:standing()
  local state, best = self.state, self.state.best
  return {
    best = best and best.value,
    x = best and tables.copy_list(best.x),
    feasible = best ~= nil and best.violation == 0,
    violation = best and best.violation,
    generations = state.generations,
    evaluations = state.evaluations,
    seconds = core.now() - self.started,
  }
end

---@param generations integer
function Run:count(generations)
  local state, callback = self.state, self.task.callback
  state.generations = state.generations + generations
  if state.improved < 0 then state.improved = state.generations end
  if generations > 0 and callback and self:agreed(callback(self:standing()) == true) then
    self:stop("callback")
  end
end

---@param evaluations integer
function Run:spend(evaluations)
  local state = self.state
  state.evaluations = state.evaluations + evaluations
  state.current.evaluations = state.current.evaluations + evaluations
  convergence.note(state)
end

---@class ea.Batch
---@field method table
---@field points number[][] as the method has them
---@field settled number[][] as the objective gets them

---@param method table
---@return ea.Batch? # nothing if it does not fit the budget
function Run:ask(method)
  local t, points = self.task, method.ask(self.state.current, self)
  if #points > self:room() then return self:stop("evaluations") end
  local settled = t.plain and points or {}
  for i = 1, t.plain and 0 or #points do
    settled[i] = constraints.settle(t, points[i])
  end
  return { method = method, points = points, settled = settled }
end

---@param batch ea.Batch
---@param values number[]
function Run:tell(batch, values)
  local t, costs, violations = self.task, {}, {}
  local constrained = t.inequalities[1] or t.equalities[1]
  for i, x in ipairs(batch.settled) do
    costs[i] = values[i] == values[i] and t.sign * values[i] or math.huge
    if constrained then
      violations[i] = constraints.violation(t, x)
      costs[i] = constraints.cost(costs[i], violations[i])
    end
  end
  for i, x in ipairs(batch.settled) do
    self:offer(costs[i], x, values[i], violations[i])
  end
  self:spend(#costs)
  local generations = batch.method.tell(self.state.current, self, batch.points, costs)
  self:count(generations or math.min(#costs, 1))
end

---@param values fun(): ea.Values
function Run:step(values)
  local method, most = self:prepare()
  if not method then return end
  if self.fused and method.advance then
    local generations, evaluations = method.advance(self.state.current, self, most, self:room())
    if not generations then return self:stop("evaluations") end
    self:spend(evaluations)
    return self:count(generations)
  end
  local batch = self:ask(method)
  local found = batch
    and (batch.points[1] == nil and {} or values().of(batch.settled, self.state.generations))
  if batch and found then self:tell(batch, found) end
end

return run
