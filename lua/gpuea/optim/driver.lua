-- The driver of every optimiser. A run owns the limits, the best point, the history, the checkpoint
-- and the agreement between ranks, so a method only proposes points and takes in their costs.
local array = require("gpuea.compute.array")
local batch = require("gpuea.optim.batch")
local bundled = require("gpuea.compute.bundled")
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local evaluator = require("gpuea.optim.evaluator")
local history = require("gpuea.optim.history")
local methods = require("gpuea.optim.methods")
local object = require("gpuea.base.object")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")
local workspace = require("gpuea.optim.workspace")

local driver = {}

driver.SIGNALS = { interrupted = true, terminated = true } -- as reasons for stopping

-- The first random streams of `Run:random`. Built-in methods number their own streams from 0.
local START_STREAMS, STEP_STREAMS = 2 ^ 30, 2 ^ 31

-- Before the host looks, a card queues about so many operations, and at most so many batches.
local WORK_A_LOOK, MOST_QUEUED = 5e10, 32

---This is plain data and arrays, consistent between steps. Checkpoints hold it under these keys.
---@class ea.RunState
---@field evaluations integer
---@field generations integer
---@field batches? integer that methods have been told of, which keys the draws of kernels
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
---@field batch? ea.PointBatch the arrays that points go through
---@field asked? {method: ea.Method, points: ea.Array|number[][]|nil, count: integer} awaits values
---@field box {lower: ea.Array, upper: ea.Array, integer: ea.Array} the bounds, on the device
---@field workspace ea.Workspace
---@field resources? table what the stage holds outside its state, with `save` and `free`
---@field checkpoint? ea.Checkpoint
---@field [string] any
local Run = {}
Run.__index = Run

---@param run ea.Run
---@return table # whose arrays are made when a method first uses them
local function box_of(run)
  local function make(box, name)
    local whole = name == "integer"
    local values = whole and run.task.is_integer or run.task[name]
    box[name] = run:array({ values = values, type = whole and "integer" or run.precision })
    return box[name]
  end
  return setmetatable({}, { __index = make })
end

---@param t ea.Task
---@param on ea.Device
---@return ea.Run
function driver.new(t, on)
  local state = { evaluations = 0, generations = 0, improved = 0, memory = {} }
  local run = { task = t, device = on, state = state, batch_size = 1, started = core.now() }
  state.history, run.ranks = history.new(), t.caller == "optimizer" and 1 or cluster.ranks()
  run.dim, run.lower, run.upper, run.start, run.options =
    t.dim, t.lower, t.upper, t.start, t.options
  run.seed, run.precision, run.workspace, run.box =
    t.seed, t.precision, workspace.new(on), box_of(run)
  return setmetatable(run, Run)
end

---Makes an array on the run's device. It lives for as long as the run's state holds it.
---@param options table
---@return ea.Array
function Run:array(options) return self.workspace:array(options) end

---Refuses a stage that cannot fit the device.
---@param bytes number of the method's arrays
---@param rows integer of its batches
---@param what string
function Run:check_room(bytes, rows, what)
  local repaired = self.task.box_only and 0 or self.dim
  device.check_room(self.device, bytes + 8 * rows * (repaired + 4), what)
end

---Queues a kernel for the individuals 1 to `count`. Its draws depend only on the seed and on the
---batch, so a resumed run draws the same ones.
---@param kernel ea.Bundled|ea.Kernel
---@param count integer
---@param ... any
function Run:launch(kernel, count, ...)
  if count == 0 then return end
  if not object.class_of(kernel) then
    return bundled.launch(self, kernel --[[@as ea.Bundled]], count, ...)
  end
  self.stream = self.stream + 1
  local key = { seed = self.seed, stream = self.stream, round = self.round }
  require("gpuea.compute.kernel").run_keyed(kernel --[[@as ea.Kernel]], key, count, ...)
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

---Releases all that the run holds on its device.
function Run:free()
  self:free_resources()
  self.workspace:sweep()
  if self.batch then self.batch:free() end
  self.batch, self.box = nil, box_of(self)
end

---@param reason string
function Run:stop(reason)
  self.stopped = reason
  self:save()
  self:free()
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
    self.stream, self.round = START_STREAMS, state.batches or 0
    state.current = method.start(self, state.current)
    state.finished = not state.current
    if state.current then state.current.evaluations = 0 end
    self.workspace:sweep({ state, self.box })
  end
  if state.finished then return self:stop("converged") end
  return state.current.method and methods.load(state.current.method) or method
end

---Brings the state of a checkpoint of version 1, whose stages held Lua lists, up to date.
function Run:migrate()
  local old = self.state.current
  local method = old and old.method and methods.load(old.method)
  if not (old and method and method.migrate) then return end
  self.stream, self.round = START_STREAMS, 0
  local kept =
    { method = old.method, evaluations = old.evaluations, done = old.done, turn = old.turn }
  self.state.current = tables.update(method.migrate(old, self) or old, kept)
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

---@param generations integer
---@param evaluations integer
function Run:count(generations, evaluations)
  local state = self.state
  state.generations = state.generations + generations
  state.evaluations = state.evaluations + evaluations
  state.current.evaluations = state.current.evaluations + evaluations
  self.has_advanced = self.has_advanced or generations > 0
end

---Ends a step: takes the best point from the device, adds to the history and calls the callback.
function Run:end_step()
  local state, callback = self.state, self.has_advanced and self.task.callback
  if self.batch then self.batch:report() end
  state.improved = self.has_improved and state.generations or state.improved
  self.has_improved, self.has_advanced = nil, nil
  history.note(state.history, state.evaluations, history.entry, state.best)
  if callback and self:agreed(callback(self:summary()) == true) then self:stop("callback") end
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

---Has the method propose a batch, as an array or as Lua lists, and repairs its points.
---@param method ea.Method
---@return boolean fits the budget
function Run:ask(method)
  self.stream, self.round = STEP_STREAMS, self.state.batches or 0
  local points = method.ask(self.state.current, self)
  local rows = array.of(points)
  local count = rows and rows.rows or points and #points or 0
  if count > self:evaluations_left() then return false end
  self.asked, self.batch =
    { method = method, points = points, count = count }, self.batch or batch.new(self)
  self.asked.lists = points ~= nil and not rows
  if count > 0 then
    self.batch:fill(rows or self.batch:upload(points --[[@as number[][] ]]))
  end
  return true
end

---@return integer # how many batches like the present one are queued before the host looks
function Run:pace()
  local rows, held = self.batch.room, self.batch.constraints
  local queues = self.compiled and not self.asked.lists and (not held or held.compiled)
  if self.device.name == "cpu" or not (queues and rows) then return 1 end
  -- Fewer rows than a card can take at once are no quicker to evaluate.
  local work = math.max(rows, 1e4) * self.task.spec.cost + 100 * rows * self.dim
  return math.max(math.floor(math.min(WORK_A_LOOK / work, math.max(rows / 32, 4), MOST_QUEUED)), 1)
end

---Turns the values of the batch into costs, and gives those to the method. A batch counts as one
---generation, unless the method returns another number.
---@return boolean looked whether the host has looked at the device, or the stage is done
function Run:tell()
  local state, stage, asked, pace = self.state, self.state.current, self.asked, self:pace()
  local costs, method = asked.count > 0 and self.batch.costs or nil, asked.method
  if costs then self.batch:judge() end
  if pace == 1 then self.batch:report() end
  local values = costs and not asked.lists and self.batch.values or nil
  if asked.lists then costs = costs and costs:get() or {} end
  local generations = method.tell(stage, self, asked.points, costs, values)
  self:count(generations or math.min(asked.count, 1), asked.count)
  self.asked, state.batches, stage.batches = nil, self.round + 1, (stage.batches or 0) + 1
  if stage.batches % pace > 0 then return stage.done or false end
  self.batch:report()
  if method.poll then method.poll(stage, self) end
  return true
end

---Takes one step. A method that can `advance` runs and evaluates generations by itself, and returns
---the generations and evaluations, or nil if none fit the budget. Any other goes batch by batch.
---@param source? ea.Evaluator without one, the step ends as soon as a batch is `asked`
function Run:step(source)
  local most = self:check_limits()
  local method = most and self:stage_method()
  if not (most and method) then return end
  if self.fused and method.advance and not self.state.current.unfused then
    self.stream = STEP_STREAMS
    local generations, evaluations = method.advance(self.state.current, self, most)
    if not generations then return self:stop("evaluations") end
    self:count(generations, evaluations or 0)
    return self:end_step()
  end
  for _ = 1, math.min(most, MOST_QUEUED) do
    if not self:ask(method) then
      self:end_step()
      return self:stop("evaluations")
    end
    if self.asked.count > 0 and not (source and source.evaluate(self.batch)) then return end
    if self:tell() then break end
  end
  self:end_step()
end

---Takes steps until the run stops. With a checkpoint, a signal waits until that has been saved.
---@param watch? fun(run: ea.Run) is called after each step. A signal then ends only the run
function Run:complete(watch)
  local holding, source = watch or self.task.checkpoint, nil
  if holding then signals.hold() end
  local ok, failure = xpcall(function()
    source = evaluator.open(self)
    while not self.stopped do
      self:step(source)
      if watch then watch(self) end
    end
  end, errors.remember_place)
  if source then source.close() end
  self:free()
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
