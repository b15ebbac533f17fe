-- The driver of every optimiser. A run owns the limits, the best point, the history, the checkpoint
-- and the agreement between ranks, so a method only proposes points and takes in their costs.
local array = require("gpuea.compute.array")
local batch = require("gpuea.optim.batch")
local cluster = require("gpuea.base.cluster")
local constraints = require("gpuea.optim.constraints")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local evaluator = require("gpuea.optim.evaluator")
local history = require("gpuea.optim.history")
local methods = require("gpuea.optim.methods")
local noise = require("gpuea.base.lazy").module("gpuea.optim.noise")
local signals = require("gpuea.base.signals")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")

local driver = {}

driver.SIGNALS = { interrupted = true, terminated = true } -- as reasons for stopping

-- The first random streams of `Run:random`. Built-in methods number their own streams from 0.
local START_STREAMS, STEP_STREAMS = 2 ^ 30, 2 ^ 31

-- Before the host looks, a card queues about so many operations, and at most so many batches.
local WORK_A_LOOK, MOST_QUEUED = 5e10, 32

---@class ea.Run
local Run = require("gpuea.optim.run")

driver.new, driver.Run = Run.new, Run
Run.new_batch = batch.new

---Keeps a point if it is the best so far.
---@param cost number
---@param x? number[]
---@param value? number of the objective, if the cost does not give it
---@param violation? number
---@param held? number[] the values of the constraints
function Run:record(cost, x, value, violation, held)
  if not x or cost >= self:best_cost() then return end
  value, self.has_improved = value or self.task.sign * cost + 0, true
  self.state.best =
    { cost = cost, x = tables.copy_list(x), value = value, violation = violation or 0 }
  self.state.best.constraints = held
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
  for _, site in pairs(self.sites) do
    site.workspace:sweep()
    if site.batch then site.batch:free() end
  end
  self.sites, self.batch = {}, nil
end

---@param reason string
function Run:stop(reason)
  self.stopped = reason
  if self.noise_watch then self.noise_watch:finish() end
  self:save()
  self:free()
end

---@return boolean
function Run:is_reviewing() return self.state.noise ~= nil and self.state.noise.review ~= nil end

---Stops the run at a limit. A noisy one first has its last review, and then meets the limit again.
---@param limit string
function Run:finish(limit)
  if self.stopped or not (self.state.noise and noise.close(self, limit)) then self:stop(limit) end
end

---Stops the run if it has met a limit or received a signal. The first batch ignores the limits.
---@return integer? # how many generations may run before the next check; nil if it has stopped
function Run:check_limits()
  local t, state = self.task, self.state
  local left = (t.generations or math.huge) - state.generations
  local affordable = math.floor(self:evaluations_left() / self.batch_size)
  local patience = (t.stall or math.huge) - (state.generations - state.improved)
  local seconds = t.seconds and state.noise and noise.seconds_to_search(t.seconds) or t.seconds
  local reached = state.noise and state.noise.reached
    or not state.noise and t.goal and not t.data and self:best_cost() <= t.goal
  local limit = reached and "target"
    or left <= 0 and "generations"
    or affordable <= 0 and "evaluations"
    or patience <= 0 and "stall"
    or self.archive and self.archive:is_exhausted() and "converged"
    or seconds and core.now() - self.started >= seconds and "seconds"
  local heeded = (state.evaluations > 0 or state.batches) and not self:is_reviewing() and limit
  local reason = self:agreed(heeded or signals.pending())
  if reason and driver.SIGNALS[reason] then return self:stop(reason) end
  if reason then return self:finish(reason) end
  self:save()
  return t.callback and 1 or math.max(math.min(left, affordable, patience), 1)
end

---Starts the next stage if the last one is done.
---@return ea.Method? # the method that runs the present stage; nil if there is none left
function Run:stage_method()
  local state, method = self.state, self.task.method
  if state.noise then noise.review_if_due(self) end
  if self:is_reviewing() then
    return require("gpuea.optim.review") --[[@as ea.Method]]
  end
  if not state.finished and (not state.current or state.current.done) then
    if state.noise then noise.end_stage(state.noise) end
    self:free_resources()
    self.stream, self.round = START_STREAMS, state.batches or 0
    self:work_on_host(false)
    state.current = method.start(self, state.current)
    state.finished = not state.current
    if state.current then
      state.current.evaluations, state.current.on_host = 0, self.site.device ~= self.device or nil
    end
    for _, site in pairs(self.sites) do
      site.workspace:sweep({ state, site.box })
    end
  end
  if state.finished then
    state.current = state.noise and { evaluations = 0 } -- for the last review to count in
    return self:finish("converged")
  end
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
  self.state.current.on_host = self.site.device ~= self.device or nil
end

---@return ea.Best? # the point to report
function Run:best()
  local state = self.state
  return state.noise and state.noise.estimate or self.rescued and self.rescued.best or state.best
end

---@return boolean # whether a result would have a point
function Run:has_points() return self:best() ~= nil end

---@return table # the best point and the counts, as a callback receives them
function Run:summary()
  local state, best = self.state, self:best()
  return tables.update(constraints.named(self.task, best and best.constraints), {
    best = best and best.value,
    x = best and space.point(self.task, best.x),
    feasible = best ~= nil and best.violation == 0,
    violation = best and best.violation,
    standard_error = best and best.standard_error,
    samples = best and best.samples,
    generations = state.generations,
    evaluations = state.evaluations + (self.rescued and self.rescued.evaluations or 0),
    seconds = core.now() - self.started,
  })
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
  if self:is_reviewing() and not self.has_advanced then self.has_improved = nil end
  if state.noise then noise.conclude(self) end
  state.improved = self.has_improved and state.generations or state.improved
  self.has_improved, self.has_advanced = nil, nil
  if not state.noise or state.noise.estimate then
    history.note(state.history, state.evaluations, history.entry, self:best())
  end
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
  if count > self:evaluations_left() and not method.keeps_budget then return false end
  self.site.batch = self.site.batch or self:new_batch()
  self.batch = self.site.batch
  if count > 0 then
    self.batch:fill(rows or self.batch:upload(points --[[@as number[][] ]]))
  end
  local new = count > 0 and self.archive and self.archive:narrow(self.batch) or count
  if new > self:evaluations_left() then return false end
  local lists = points ~= nil and not rows
  self.asked = { method = method, points = points, lists = lists, rows = count, count = new }
  return true
end

---@return integer # how many batches like the present one are queued before the host looks
function Run:pace()
  local rows, held = self.batch.room, self.batch.constraints
  local queues = self.compiled
    and not (self.asked.lists or self.archive)
    and (not held or held.compiled)
  if self.site.device.name == "cpu" or self.state.noise or not (queues and rows) then return 1 end
  -- Fewer rows than a card can take at once are no quicker to evaluate.
  local work = math.max(rows, 1e4) * self.task.spec.cost + 100 * rows * self.dim
  return math.max(math.floor(math.min(WORK_A_LOOK / work, math.max(rows / 32, 4), MOST_QUEUED)), 1)
end

---Turns the values of the batch into costs, and gives those to the method. A batch counts as one
---generation, unless the method returns another number.
---@return boolean looked whether the host has looked at the device, or the stage is done
function Run:tell()
  local state, pace = self.state, self:pace()
  local stage, asked = assert(state.current), assert(self.asked)
  local archive = asked.rows > 0 and self.archive
  if archive then asked.count = asked.count + archive:widen(self.batch) end
  local method, judged = asked.method, asked.rows > 0
  if judged then self.batch:judge() end
  if archive then archive:note(self.batch) end
  if judged and self.noise_watch then self.noise_watch:observe(self.batch) end
  if judged and state.noise and method ~= require("gpuea.optim.review") then
    noise.observe(state.noise, self.batch)
  end
  if pace == 1 then self.batch:report() end
  local outcome = judged and { self.batch:outcome(asked.lists) } or { asked.lists and {} or nil }
  local generations = method.tell(stage, self, asked.points, unpack(outcome))
  self:count(generations or math.min(asked.rows, 1), asked.count)
  self.asked, state.batches, stage.batches = nil, self.round + 1, (stage.batches or 0) + 1
  if stage.batches % pace > 0 then return stage.done or false end
  self.batch:report()
  if method.poll then method.poll(stage, self) end
  return true
end

---Keeps the best of the values that a batch had when it was cut short. They stay out of the state,
---from which a checkpoint resumes with the whole batch. After Ctrl-C no kernel runs, so LuaJIT
---judges them.
---@param source ea.Evaluator
function Run:rescue(source)
  if not source.so_far or self.task.ranges then return end
  local points, values = source.so_far()
  self.rescued = { best = self.state.best, evaluations = 0 }
  for i, value in ipairs(values) do
    local cost, violation, held = constraints.judge(self.task, points[i], value)
    if self.archive and value == value then self.archive:rescue(i, value, violation) end
    self.rescued.evaluations = self.rescued.evaluations + (value == value and 1 or 0)
    if cost < (self.rescued.best and self.rescued.best.cost or math.huge) then
      self.rescued.best = { cost = cost, x = points[i], value = value, violation = violation }
      self.rescued.best.constraints = held
    end
  end
end

---Takes one step. A method that can `advance` runs and evaluates generations by itself, and returns
---the generations and evaluations, or nil if none fit the budget. Any other goes batch by batch.
---@param source? ea.Evaluator without one, the step ends as soon as a batch is `asked`
function Run:step(source)
  local most = self:check_limits()
  local method = most and self:stage_method()
  if not (most and method) then return end
  local fused = self.fused and method.advance and not self.state.current.unfused
  if fused or method.walks and not self.state.current.on_host and method.walks(self) then
    self.stream = STEP_STREAMS
    local generations, evaluations = method.advance(self.state.current, self, most)
    if not generations then return self:finish("evaluations") end
    self:count(generations, evaluations or 0)
    return self:end_step()
  end
  for _ = 1, math.min(most, MOST_QUEUED) do
    if not self:ask(method) then
      self:end_step()
      return self:finish("evaluations")
    end
    self.evaluating = self.asked.count > 0
    if self.evaluating and not (source and source.evaluate(self.batch)) then
      return source and self:rescue(source)
    end
    self.evaluating = nil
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
  if not ok and self.evaluating and not self.stopped then -- The state is whole, so it can be saved.
    pcall(self.rescue, self, source)
    if self.checkpoint and self.ranks == 1 and not self.task.command then
      pcall(self.checkpoint.write, self.checkpoint, self)
    end
  end
  if source then source.close() end
  self:free()
  if holding then signals.release() end
  if not ok then error(failure, 0) end
  if not watch and driver.SIGNALS[self.stopped] then core.interrupt() end
end

---@param result table a summary
---@return ea.Result # the same, with how the search ran
function Run:describe(result)
  result.algorithm, result.seed = self.task.algorithm, self.task.seed
  result.stopped, result.device, result.failures = self.stopped, self.device.name, self.failures
  return result
end

---@return ea.Result
function Run:result()
  local result = self:describe(self:summary())
  result.history = history.list(self.state.history, result.evaluations, history.entry(self:best()))
  return result
end

return driver
