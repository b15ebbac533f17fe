-- `ea.minimize`, `ea.maximize` and `ea.optimizer`, which set up a run of the driver.
local archive = require("gpuea.optim.archive")
local buffer = require("gpuea.optim.buffer")
local checkpoint = require("gpuea.optim.checkpoint")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local driver = require("gpuea.optim.driver")
local errors = require("gpuea.base.errors")
local front_evaluator = require("gpuea.base.lazy").module("gpuea.optim.front.evaluator")
local front_run = require("gpuea.base.lazy").module("gpuea.optim.front.run")
local history = require("gpuea.optim.history")
local identity = require("gpuea.optim.identity")
local matrix = require("gpuea.compute.matrix")
local noise_watch = require("gpuea.optim.noise_watch")
local object = require("gpuea.base.object")
local objective = require("gpuea.optim.objective")
local program = require("gpuea.compute.program")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")
local task = require("gpuea.optim.task")
local text = require("gpuea.base.text")
local unfinished = require("gpuea.optim.unfinished")

local minimize = {}

local FEW_GENES = 2 ^ 15 -- in a batch, or in a covariance matrix

---@class ea.Result
---@field best number the objective's value, unless there are several
---@field x number[]|table<string, any> by name, with `variables`. With a front, it is the knee's
---@field front? ea.FrontPoint[] with several `objectives`, by the first of their values
---@field knee? integer the position in it of a good compromise
---@field values? number[] the objectives' values there
---@field directions? string[] min or max for each objective
---@field objective_names? string[] a name for each
---@field hypervolume? number of a feasible front
---@field reference_point? number[] of that hypervolume, and of those in the history
---@field standard_error? number of `best`, with `noisy`
---@field samples? integer the values of which `best` is then the mean
---@field feasible boolean
---@field violation number
---@field inequalities? number[] each value of the inequalities at `x`, if there are any
---@field equalities? number[] likewise
---@field stopped string
---@field evaluations integer
---@field generations integer
---@field seconds number
---@field algorithm string
---@field device string
---@field seed integer
---@field history ea.HistoryEntry[] at most 200, of which the last is the result
---@field failures? integer of a command's workers

---@param t ea.Task
---@return number # an estimate, from sizes alone, of the seconds that a card would save
local function card_saves(t)
  if not t.method.shape then return 0 end
  local size, count, work = t.method.shape(t)
  if not count then return 0 end
  local generations = (work and work.evaluations or t.evaluations or math.huge)
    / (t.data and size or size * count)
  local genes, rounds = work and work.genes or t.dim, math.min(generations, t.generations or 1e7)
  local saving = program.card_saves(t.spec, size * count, genes, rounds, work and work.threads)
  saving = math.min(saving, t.seconds or math.huge)
  local considered = device.is_automatic(t.device) and device.is_worth_starting(saving)
  local problem = considered and work and work.matrix and matrix.missing_library(work.matrix)
  if problem then program.notice_once("using the CPU: " .. problem) end
  return problem and 0 or saving
end

local one_thread ---@type ea.Device?

---Threads fall asleep while the host program evaluates a batch, and waking them takes longer than
---a small search's kernels do. A user's method may have arrays of its own on the usual device.
---@param t ea.Task whose values come from elsewhere
---@return ea.Device
local function cpu_for(t)
  local points = (t.options.population or t.dim) * (t.options.instances or t.options.islands or 1)
  if t.own or math.max(points, t.dim) * t.dim > FEW_GENES then return device.resolve("cpu", 0) end
  one_thread = one_thread or assert(device.open("cpu", { threads = 1 }))
  return one_thread
end

---@param t ea.Task
---@return ea.Device
local function device_for(t)
  if not t.external then return device.resolve(t.device, card_saves(t)) end
  if not t.foreign then return cpu_for(t) end
  local on = device.resolve(t.device, t.foreign.on_device and math.huge or 0)
  return on == device.resolve("cpu", 0) and cpu_for(t) or on
end

---@param run ea.Run
---@param known_by table<string, any> its identity
local function resume(run, known_by)
  local saved, version = checkpoint.open(run, known_by)
  run.state = saved or run.state
  run.state.history = run.state.history or history.new() -- The earliest checkpoints have none.
  if version == 1 then run:migrate() end
end

---Chooses the device, and resumes from the checkpoint if there is one.
---@param t ea.Task that is complete
---@return ea.Run? # nil for many problems whose objective does not compile
local function begin(t)
  local on, automatic = device_for(t), device.is_automatic(t.device)
  if t.spec.several and automatic then on = front_evaluator.able_device(t, on) end
  local compiled = t.spec.several and front_evaluator.compiles(t, on, not automatic)
    or not (t.external or t.objectives) and objective.compiles(t.spec, on, not automatic)
  t.spec.automatic_choice = automatic and on or nil
  if t.data and not compiled then return nil end
  if t.precision == "fp32" and not (compiled or t.foreign) then
    errors.fail("%s: fp32 needs an objective that compiles", t.caller)
  end
  local known_by = t.checkpoint and identity.of_task(t, on)
  local run = (t.objectives and front_run or driver).new(t, on)
  run.compiled = compiled or t.foreign ~= nil and t.foreign.on_device and on.name ~= "cpu"
  run.fused = compiled and t.box_only and not (t.scaled_apart or t.noisy or t.objectives)
  run.noise_watch = noise_watch.new(run)
  if run.ranks > 1 then identity.check_ranks(t, on) end
  if known_by then resume(run, known_by) end
  run.archive = archive.open(run)
  run.fused = run.fused and not run.archive
  return run
end

---Fails if a run that has stopped found nothing, unless a signal stopped it.
---@param run ea.Run
---@param result ea.Result
local function check_found(run, result)
  local t = run.task
  if result.evaluations == 0 and result.stopped == "evaluations" and not result.x then
    errors.fail("%s: evaluations: %d are fewer than one generation", t.caller, t.evaluations)
  elseif not (result.x or t.data or driver.SIGNALS[run.stopped]) then
    local lack = t.objectives and t.constrained and "no point had finite values and constraints"
      or "the objective gave no finite value"
    errors.fail("%s in %.0f evaluations", lack, result.evaluations)
  end
end

---@param run? ea.Run that an error or Ctrl-C has ended
---@param reason string
---@return ea.Result?
local function result_so_far(run, reason)
  if not (run and run:has_points()) then return nil end
  -- Workers fail in this way only if their answers may have been matched to the wrong points.
  if reason == "error" and run.evaluating and run.task.command then return nil end
  run.stopped = driver.SIGNALS[run.stopped] and run.stopped or reason
  local result = run:result() --[[@as table]]
  -- Python adds the values of the last batch, unless its objective got infeasible points too.
  result.mixed_batch = run.task.ranges and run.state.current and run.state.current.exact_points
  return result.x and result
end

---Solves many problems one after another.
---@param t ea.Task as it was read
---@return ea.Result[]
local function solve_in_turn(t)
  if t.checkpoint then
    errors.fail("%s: these problems run one by one, and so cannot share a checkpoint", t.caller)
  end
  local results, started, run = {}, core.now(), nil
  local function solve_all()
    for k, item in ipairs(t.data) do
      local own, left = task.for_item(t, item), t.seconds and t.seconds - (core.now() - started)
      own.seconds = left and math.max(left, 0) / (#t.data - k + 1)
      run = assert(begin(task.complete(own)))
      run:complete()
      results[k], run = run:result(), nil
    end
    return results
  end
  return unfinished.guard(solve_all, function(reason)
    local so_far = tables.joined({ results, { result_so_far(run, reason) } })
    return so_far[1] and so_far
  end)
end

---Solves many problems, as one batch of CMA-ES if their options and objective allow that.
---@param t ea.Task as it was read
---@return ea.Result[]
local function solve_many(t)
  local many, batch = require("gpuea.optim.methods.many"), tables.copy(t)
  batch.method = setmetatable({ options = t.method.options }, { __index = many })
  local run = many.accepts(t) and begin(task.complete(batch))
  if not run then return solve_in_turn(t) end
  local results
  unfinished.guard(function() run:complete() end, function(reason)
    run.stopped = driver.SIGNALS[run.stopped] and run.stopped or reason
    results = results or many.results(run)
    return results
  end)
  results = many.results(run)
  check_found(run, results[1])
  return results
end

---@param options table
---@param caller "minimize"|"maximize"
---@param watch? fun(run: ea.Run) as for `Run:complete`
---@param loaded? fun(t: ea.Task) is called once the objective has been loaded
---@return any
function minimize.solve(options, caller, watch, loaded)
  unfinished.forget()
  local t = task.read(options, caller)
  if t.data then return solve_many(t) end
  task.complete(t)
  if loaded then loaded(t) end
  local run = assert(begin(t))
  unfinished.guard(
    function() run:complete(watch) end,
    function(reason) return result_so_far(run, reason) end
  )
  local result = run:result()
  if run.front then run.front:free() end
  check_found(run, result)
  return result
end

---Seeks the least value of an objective. With `data`, it gives a list of results.
---@param options table see docs/minimizing.md
---@return ea.Result
function minimize.minimize(options) return minimize.solve(options, "minimize") end

---Seeks the greatest value.
---@param options table
---@return ea.Result
function minimize.maximize(options) return minimize.solve(options, "maximize") end

---@class ea.Optimizer
local Optimizer = object.class("an optimizer")
minimize.Optimizer = Optimizer

---A search whose points you evaluate yourself.
---@param options table those of `ea.minimize`, with no objective
---@return ea.Optimizer
function minimize.optimizer(options)
  local run = begin(task.complete(task.read(options, "optimizer")))
  return object.new(Optimizer, {}, { run = run, scaled = buffer.new() })
end

---@param run ea.Run
---@return ea.Array? # the genes that await their values, unless the search has stopped
local function asked_of(run)
  while not run.asked do
    if run.stopped then return nil end
    run:step()
  end
  return run.batch.points
end

---@param self ea.Optimizer
---@return ea.Array? # the points that `ask` gives, as numbers
function minimize.asked(self)
  local state = object.state(self, Optimizer, "ask")
  local genes, own = asked_of(state.run), state.run.task.space
  return genes and own and own:numbers(genes, state.scaled) or genes
end

---@param self ea.Optimizer
---@param write fun(values: ea.Array) fills in each point's value, or its row of several
function minimize.told(self, write)
  local run = object.state(self, Optimizer, "tell").run
  if not run.asked then errors.fail("tell: ask comes first") end
  write(run.batch.objective)
  run:tell()
  run:end_step()
  -- A value that was told cannot be asked for again, and the program may end at any time.
  local each_time = run.checkpoint and not run.task.checkpoint_every
  if each_time then run.checkpoint.due_at = 0 end
  if not run.stopped then run:save() end
end

---Returns the points to evaluate next. It returns the same ones until `tell` has their values.
---@return table[]? # nothing once the search has stopped
function Optimizer:ask()
  local run = object.state(self, Optimizer, "ask").run
  local genes = asked_of(run)
  return genes and tables.map(genes:get(), function(x) return space.point(run.task, x) end)
end

---@param given any what `tell` got for a point
---@param i integer the point's number
---@param objectives? integer if there are several
local function check_told(given, i, objectives)
  local list = objectives and given or { given }
  if objectives and (type(given) ~= "table" or #given ~= objectives) then
    local got = type(given) == "table" and text.count(#given, "value") or text.show(given)
    errors.fail("tell: point %d: expected a list of %d values, got %s", i, objectives, got)
  end
  for m = 1, objectives or 1 do
    if type(list[m]) ~= "number" then
      local place = objectives and ("point %d: value %d"):format(i, m) or "value " .. i
      errors.fail("tell: %s: expected a number, got %s", place, text.show(list[m]))
    end
  end
end

---Takes the values of the points that were asked for. With several objectives, each is a list.
---@param values number[]|number[][] one for each point of `ask`, in order; NaN where there is none
function Optimizer:tell(values)
  minimize.told(self, function(into)
    if type(values) ~= "table" or #values ~= into.rows then
      errors.fail("tell: expected a list of %s", text.count(into.rows, "value"))
    end
    for i = 1, #values do
      check_told(values[i], i, into.columns)
    end
    into:set(values)
  end)
end

---The best so far. Until the search ends, it has no `stopped`.
---@return ea.Result
function Optimizer:result()
  local run = object.state(self, Optimizer, "result").run
  local result = run:result()
  if run.stopped then check_found(run, result) end
  return result
end

return minimize
