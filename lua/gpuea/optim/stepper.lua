-- A run of the driver over a population whose generations the caller runs, as the scripts `ga`,
-- `pso` and `islands` do. The stepper tells the caller how many generations to run next.
local algorithms = require("gpuea.optim.algorithms")
local checkpoint = require("gpuea.optim.checkpoint")
local driver = require("gpuea.optim.driver")
local errors = require("gpuea.base.errors")
local history = require("gpuea.optim.history")
local identity = require("gpuea.optim.identity")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local share = require("gpuea.optim.share")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")
local task = require("gpuea.optim.task")

local stepper = {}

---@param values table<string, any> with the limits, `maximize` and `seed`
---@return ea.Task # only as much of one as the limits need
local function task_of(values)
  local t = schema.pick(task.LIMITS, values)
  t.sign, t.seed = values.maximize and -1 or 1, values.seed
  t.goal = t.target and t.sign * t.target
  return t
end

---@param values table<string, any> as above. The caller may change the limits between steps
---@param on ea.Device
---@param traced boolean whether to keep a history
---@return ea.Run
function stepper.new(values, on, traced)
  local run = driver.new(task_of(values), on)
  run.values, run.started, run.traced = values, 0, traced
  return run
end

---Describes a population for the history of a report. Islands add the `spread` of their best finite
---values, which is the least, the quartiles and the greatest.
---@param algorithm ea.Algorithm
---@return table? # nil while there is no best
function stepper.describe(algorithm)
  local best, size =
    algorithm:best(), object.state(algorithm, algorithms.class, "report").island_size
  if not best or size == algorithm.size then return best and { best = best } end
  local sign, fitness, bests, spread =
    algorithm.problem.maximize and -1 or 1, algorithm:fitness(), {}, {}
  for first = 1, #fitness, size do
    local least = math.huge
    for i = first, first + size - 1 do
      if sign * fitness[i] < least then least = sign * fitness[i] end
    end
    if least - least == 0 then bests[#bests + 1] = sign * least end
  end
  table.sort(bests)
  for quarter = 0, 4 do
    spread[quarter + 1] = bests[math.floor((#bests - 1) * quarter / 4 + 1.5)]
  end
  return { best = best, spread = spread[1] and spread }
end

---Opens the checkpoint, and restores the population from it. The population holds its own counts
---and best point, so these checkpoints have fewer keys than those of `ea.minimize`.
---@param run ea.Run
---@param algorithm ea.Algorithm
---@param settings table<string, any> the caller's, which must be the same on resuming
local function resume(run, algorithm, settings)
  local state, own = run.state, object.state(algorithm, algorithms.class, "steps")
  local described = algorithm.problem
  local known = {
    algorithm = getmetatable(algorithm).__name,
    objective = identity.of_objective(described),
    size = algorithm.size,
    seed = run.task.seed,
    lower = described.lower,
    upper = described.upper,
    maximize = described.maximize,
    precision = described.precision,
  }
  tables.update(known, settings)
  function run.snapshot()
    local best, trace = state.best and state.best.value, run.traced and state.history or nil
    return { population = share.save(own), best = best, improved = state.improved, trace = trace }
  end
  local saved = checkpoint.open(run, known)
  if not saved then return end
  share.restore(own, saved.population)
  state.best, state.improved = { value = saved.best }, saved.improved
  state.history, run.traced = saved.trace or state.history, run.traced or saved.trace ~= nil
end

---Takes the counts and the best point from the population, which makes a card wait.
---@param run ea.Run
---@param algorithm ea.Algorithm
local function observe(run, algorithm)
  run.task = task_of(run.values)
  local state, best = run.state, algorithm:best()
  state.generations, state.evaluations = algorithm:progress()
  if not state.best or best ~= state.best.value then state.improved = state.generations end
  state.best = { value = best, cost = best and run.task.sign * best or math.huge }
end

---Returns an iterator over the number of generations to run next. If the run is `traced`, a step is
---cut wherever an entry of the history is due, but the limits are checked only after whole steps.
---@param run ea.Run
---@param algorithm ea.Algorithm
---@param step integer the most generations between two checks of the limits
---@param settings table<string, any> for the checkpoint
---@param watch fun(state: ea.RunState) is called before each check
---@return fun(): integer?
function stepper.steps(run, algorithm, step, settings, watch)
  local left, traced = 0, run.traced
  run.device, run.batch_size, run.stopped = algorithm.device, algorithm.size, nil
  if run.task.checkpoint then
    resume(run, algorithm, settings)
    signals.hold()
  end
  return function()
    local h, _, evaluations = run.state.history, algorithm:progress()
    if traced then history.note(h, evaluations, stepper.describe, algorithm) end
    if left == 0 then
      observe(run, algorithm)
      watch(run.state)
      left = math.min(run:check_limits() or 0, step)
    end
    if left == 0 then return run.checkpoint and signals.release() end
    local piece =
      math.min(left, traced and history.generations_left(h, evaluations, algorithm.size) or left)
    left = left - piece
    return piece
  end
end

---Reads the result from the population, since Ctrl-C may have come in the middle of a step.
---@param run ea.Run
---@param algorithm ea.Algorithm
---@return table
function stepper.result(run, algorithm)
  local result =
    { stopped = run.stopped or "interrupted", device = run.device.name, seed = run.task.seed }
  result.best, result.x = algorithm:best()
  result.generations, result.evaluations = algorithm:progress()
  if not result.best then
    errors.fail("the objective gave no finite value in %.0f evaluations", result.evaluations)
  end
  local last = run.traced and stepper.describe(algorithm) or nil
  result.history = history.list(run.state.history, result.evaluations, last)
  return result
end

return stepper
