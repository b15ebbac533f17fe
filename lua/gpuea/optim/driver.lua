-- The driver of every optimiser. A run owns the limits, the best point, the history, the checkpoint
-- and the agreement between ranks, so a method only proposes points and takes in their costs.
local cluster = require("gpuea.base.cluster")
local constraints = require("gpuea.optim.constraints")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local evaluator = require("gpuea.optim.evaluator")
local history = require("gpuea.optim.history")
local methods = require("gpuea.optim.methods")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")

local driver = {}

driver.SIGNALS = { interrupted = true, terminated = true } -- as reasons for stopping

-- The first random streams of `Run:random`. Built-in methods number their own streams from 0.
local START_STREAMS, STEP_STREAMS = 2 ^ 30, 2 ^ 31

---This is plain data that is consistent between steps. Checkpoints hold it, so its keys are fixed.
---@class ea.RunState
---@field evaluations integer
---@field generations integer
---@field improved integer the generation that found the best point
---@field best? {cost: number, value: number?, violation: number, x: number[]}
---@field history ea.History
---@field memory table what the method keeps from one stage to the next
---@field current? table the state of the present stage
---@field finished? boolean the method has no further stage

---@class ea.Run
---@field task ea.Task
---@field device ea.Device
---@field state ea.RunState
---@field ranks integer how many work on it together
---@field started number
---@field batch_size integer it stops when fewer evaluations than this are left
---@field compiled? boolean the objective runs on the device
---@field fused? boolean a method may run whole generations there
---@field stopped? string the reason
---@field batch? {method: ea.Method, proposed: number[][], points: number[][]} awaits its values
---@field resources? table what the stage holds outside its state, with `save` and `free`
---@field checkpoint? ea.Checkpoint
---@field [string] any
local Run = {}
Run.__index = Run

---@param t ea.Task
---@param on ea.Device
---@return ea.Run
function driver.new(t, on)
  local state = { evaluations = 0, generations = 0, improved = 0, memory = {} }
  local run = { task = t, device = on, state = state, batch_size = 1, started = core.now() }
  state.history, run.ranks = history.new(), t.caller == "optimizer" and 1 or cluster.ranks()
  run.dim, run.lower, run.upper, run.start, run.options =
    t.dim, t.lower, t.upper, t.start, t.options
  return setmetatable(run, Run)
end

---@return number # infinity until a point has a finite value
function Run:best_cost() return self.state.best and self.state.best.cost or math.huge end

---@return number # infinity in a batch of many problems, each of which keeps its own count
function Run:evaluations_left()
  return (not self.task.data and self.task.evaluations or math.huge) - self.state.evaluations
end

---Draws uniform numbers between 0 and 1. They depend only on the seed, the generation and the
---calls before this one in the same step, so a resumed run draws the same ones.
---@param count integer
---@return number[]
function Run:random(count)
  if not count then error("random: expected a count, as in run:random(n)", 2) end
  self.stream = self.stream + 1
  return core.uniform(self.task.seed, self.stream, self.state.generations, count)
end

---Keeps a point if it is the best so far.
---@param cost number
---@param x? number[]
---@param value? number of the objective, if the cost does not give it
---@param violation? number
function Run:record(cost, x, value, violation)
  if not x or cost >= self:best_cost() then return end
  value, self.has_improved = value or self.task.sign * cost + 0, true
  self.state.best =
    { cost = cost, x = tables.copy_list(x), value = value, violation = violation or 0 }
end

---@generic T
---@param value T which may be nil on some ranks
---@return T? # the same on all ranks
function Run:agreed(value) return self.ranks > 1 and cluster.first(value) or value end

---@return table # what a checkpoint holds
function Run:snapshot()
  local stage = self.state.current
  if stage and self.resources then stage.saved = not stage.done and self.resources.save() or nil end
  return self.state
end

---Writes the checkpoint, if there is one and either it is due or the run has stopped.
function Run:save()
  local file = self.checkpoint
  if file and (self.stopped or file:due()) then file:write(self) end
end

function Run:free_resources()
  if self.resources then self.resources.free() end
  self.resources = nil
end

---@param reason string
function Run:stop(reason)
  self.stopped = reason
  self:save()
  self:free_resources()
end

---Stops the run if it has met a limit or received a signal. The first batch ignores the limits.
---@return integer? # how many generations may run before the next check; nil if it has stopped
function Run:check_limits()
  local t, state = self.task, self.state
  local left = (t.generations or math.huge) - state.generations
  local affordable = math.floor(self:evaluations_left() / self.batch_size)
  local patience = (t.stall or math.huge) - (state.generations - state.improved)
  local limit = t.goal and not t.data and self:best_cost() <= t.goal and "target"
    or left <= 0 and "generations"
    or affordable <= 0 and "evaluations"
    or patience <= 0 and "stall"
    or t.seconds and core.now() - self.started >= t.seconds and "seconds"
  local reason = self:agreed(state.evaluations > 0 and limit or signals.pending())
  if reason then return self:stop(reason) end
  self:save()
  return t.callback and 1 or math.max(math.min(left, affordable, patience), 1)
end

---Starts the next stage if the last one is done.
---@return ea.Method? # the method that runs the present stage; nil if there is none left
function Run:stage_method()
  local state, method = self.state, self.task.method
  if not state.finished and (not state.current or state.current.done) then
    self:free_resources()
    self.stream = START_STREAMS
    state.current = method.start(self, state.current)
    state.finished = not state.current
    if state.current then state.current.evaluations = 0 end
  end
  if state.finished then return self:stop("converged") end
  return state.current.method and methods.load(state.current.method) or method
end

---@return table # the best point and the counts, as a callback receives them
function Run:summary()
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

---Ends a step: counts its work, adds to the history and calls the user's callback.
---@param generations integer
---@param evaluations integer
function Run:count(generations, evaluations)
  local state, callback = self.state, self.task.callback
  state.generations = state.generations + generations
  state.evaluations = state.evaluations + evaluations
  state.current.evaluations = state.current.evaluations + evaluations
  state.improved, self.has_improved = self.has_improved and state.generations or state.improved, nil
  history.note(state.history, state.evaluations, history.entry, state.best)
  if generations > 0 and callback and self:agreed(callback(self:summary()) == true) then
    self:stop("callback")
  end
end

---Runs the fused generations of one step, which can be a whole search. The CPU pauses wherever an
---entry of the history is due. A card does not, because it would have to wait for each entry.
---@param generations integer
---@param size integer the most evaluations in a generation
---@param work fun(generations: integer): integer, number gives its evaluations and the least cost
function Run:run_fused(generations, size, work)
  local h, evaluations = self.state.history, self.state.evaluations
  while self.device.name == "cpu" and not self.task.data do
    local piece = history.generations_left(h, evaluations, size)
    if piece >= generations then break end
    local spent, cost = work(piece)
    if spent == 0 then break end
    generations, evaluations = generations - piece, evaluations + spent
    history.note(h, evaluations, history.entry_at, math.min(cost, self:best_cost()), self.task.sign)
  end
  work(generations)
end

---Takes one step. A method that can `advance` runs and evaluates generations by itself, and returns
---the generations and evaluations, or nil if none fit the budget. Any other proposes a batch.
---@return number[][]? # the points whose values `tell` needs, if there are any
function Run:step()
  local t, most = self.task, self:check_limits()
  local method = most and self:stage_method()
  if not method then return nil end
  self.stream = STEP_STREAMS
  if self.fused and method.advance then
    local generations, evaluations = method.advance(self.state.current, self, most or 1)
    if not generations then return self:stop("evaluations") end
    return self:count(generations, evaluations or 0)
  end
  local proposed = method.ask(self.state.current, self)
  if #proposed > self:evaluations_left() then return self:stop("evaluations") end
  local points = t.box_only and proposed or {}
  for i = 1, t.box_only and 0 or #proposed do
    points[i] = constraints.repair(t, proposed[i])
  end
  self.batch = { method = method, proposed = proposed, points = points }
  return points[1] and points or self:tell({})
end

---Turns the values of the last batch into costs, and gives those to the method. A batch counts as
---one generation, unless the method returns another number.
---@param values number[]
function Run:tell(values)
  local t, batch, costs, violations = self.task, assert(self.batch), {}, {}
  self.batch = nil
  for i, x in ipairs(batch.points) do
    costs[i] = values[i] == values[i] and t.sign * values[i] or math.huge
    if t.constrained then
      violations[i] = constraints.violation(t, x)
      costs[i] = constraints.cost(costs[i], violations[i])
    end
  end
  for i, x in ipairs(batch.points) do
    self:record(costs[i], x, values[i], violations[i])
  end
  local generations = batch.method.tell(self.state.current, self, batch.proposed, costs)
  self:count(generations or math.min(#batch.points, 1), #batch.points)
end

---Takes steps until the run stops. With a checkpoint, a signal waits until that has been saved.
---@param watch? fun(run: ea.Run) is called after each step. A signal then ends only the run
function Run:complete(watch)
  local holding, source = watch or self.task.checkpoint, nil
  if holding then signals.hold() end
  local ok, failure = xpcall(function()
    while not self.stopped do
      local points = self:step()
      if points then
        source = source or evaluator.open(self)
        local values = source.evaluate(points, self.state.generations)
        if values then self:tell(values) end
      end
      if watch then watch(self) end
    end
  end, errors.remember_place)
  if source then source.close() end
  self:free_resources()
  if holding then signals.release() end
  if not ok then error(failure, 0) end
  if not watch and driver.SIGNALS[self.stopped] then core.interrupt() end
end

---@return ea.Result
function Run:result()
  local state, result = self.state, self:summary()
  result.algorithm, result.seed = self.task.algorithm, self.task.seed
  result.stopped, result.device, result.failures = self.stopped, self.device.name, self.failures
  result.history = history.list(state.history, state.evaluations, history.entry(state.best))
  return result
end

return driver
