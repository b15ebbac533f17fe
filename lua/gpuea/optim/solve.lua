-- From a task to its result: the device, the checkpoint's identity, and the loop over steps.
local checkpoint = require("gpuea.optim.checkpoint")
local constraints = require("gpuea.optim.constraints")
local convergence = require("gpuea.optim.convergence")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local evolution = require("gpuea.optim.methods.evolution")
local many = require("gpuea.optim.methods.many")
local output = require("gpuea.base.output")
local packing = require("gpuea.base.packing")
local program = require("gpuea.compute.program")
local restarts = require("gpuea.optim.methods.restarts")
local run = require("gpuea.optim.driver")
local signals = require("gpuea.base.signals")
local task = require("gpuea.optim.task")
local values = require("gpuea.optim.values")

local search = {}

-- stylua: ignore
local IDENTIFYING = {
  "algorithm", "seed", "precision", "start", "command", "tolerance", "population",
  "islands", "restarts", "diagonal", "instances", "sigma",
}

---@param t ea.Task
---@return number # how much sooner a card would end, from sizes alone
local function card_saves(t)
  local size, islands = restarts.usual_size(t), t.data and #t.data or t.instances
  if task.EVOLVING[t.algorithm] then
    size, islands = evolution.shape(t)
  end
  if t.external or not t.plain or not islands then return 0 end
  local generations = (t.evaluations or math.huge) / (t.data and size or size * islands)
  local saving =
    program.card_saves(t.spec, size * islands, t.dim, math.min(generations, t.generations or 1e7))
  return math.min(saving, t.seconds or math.huge)
end

---@param t ea.Task
---@return ea.Device
---@return boolean compiled whether the objective is, for that device
local function place(t)
  if t.external then return device.resolve("cpu", 0), false end
  local on = device.resolve(t.device, card_saves(t))
  local obstacle = not t.spec.built_in and program.obstacle(t.spec, on, t.insisted, "objective.c")
  if obstacle and not t.spec.f then error(obstacle, 0) end
  if obstacle then
    program.notice_once(obstacle .. ", so LuaJIT runs the objective on one thread")
  end
  t.spec.automatic_choice = not t.insisted and on or nil
  return on, not obstacle
end

---@param t ea.Task
---@return table<string, any>
local function identity_of(t)
  local identity = { lower = t.problem.lower, upper = t.problem.upper, constraints = {} }
  for _, name in ipairs(IDENTIFYING) do
    identity[name] = t[name]
  end
  local function probe(f)
    return checkpoint.probe(function(point)
      if not t.data then return f(constraints.settle(t, point), t.dim) end
      local sum = 0
      for _, item in ipairs(t.data) do
        local value = f(constraints.settle(t, point), t.dim, item)
        sum = sum + (value - value == 0 and value or 0)
      end
      return sum
    end, t.problem)
  end
  for k, list in ipairs({ t.inequalities, t.equalities }) do
    identity.constraints[k] = {}
    for i, f in ipairs(list) do
      identity.constraints[k][i] = probe(f)
    end
  end
  if t.spec.f then
    identity.objective = probe(t.spec.f)
  elseif not t.external then
    identity.objective = checkpoint.objective_of(t.problem)
  end
  if t.data then -- whose runs have their limits built in
    identity.data = core.checksum(packing.pack(t.data))
    identity.evaluations = t.evaluations
  end
  identity.target, identity.maximize, identity.integer = t.target, t.sign < 0, t.whole
  return identity
end

---@param t ea.Task that is complete
---@return ea.Run?  # nil for many problems that cannot be one batch
---@return boolean? compiled
function search.begin(t)
  local on, compiled = place(t)
  if t.data and not compiled then return nil end
  if t.precision == "fp32" and not compiled then
    errors.fail("%s: fp32 needs an objective that compiles", t.caller)
  end
  return run.new(t, on, compiled and t.plain, t.checkpoint and identity_of(t)), compiled
end

---@param searching ea.Run
---@param result table
---@return table
local function finish_result(searching, result)
  local t = searching.task
  result.stopped = result.stopped or searching.stopped
  result.algorithm, result.device, result.seed = t.algorithm, searching.device.name, t.seed
  return result
end

---@param searching ea.Run
---@return table
function search.result(searching)
  local result = finish_result(searching, searching:standing())
  result.history = convergence.of(searching.state)
  return result
end

---@param searching ea.Run
---@return table[]
local function results_of_many(searching)
  local results, seconds = {}, searching:standing().seconds
  for k, lane in ipairs(many.lanes(searching.state)) do
    results[k] = finish_result(searching, {
      best = lane.x and searching.task.sign * lane.cost + 0,
      x = lane.x,
      feasible = lane.x ~= nil,
      violation = lane.x and 0,
      generations = lane.generations,
      evaluations = lane.evaluations,
      stopped = lane.stopped,
      history = many.history(lane, searching.task),
      seconds = seconds,
    })
  end
  return results
end

---@param result table
---@param t ea.Task
function search.check(result, t)
  if result.evaluations == 0 and result.stopped == "evaluations" then
    errors.fail("%s: evaluations: %d are fewer than one generation", t.caller, t.evaluations)
  elseif not result.best and result.stopped ~= "interrupted" and result.stopped ~= "terminated" then
    errors.fail("the objective gave no finite value in %.0f evaluations", result.evaluations)
  end
end

---Runs a search to its end.
---@param searching ea.Run
---@param compiled boolean
---@param watch? fun(run: ea.Run) follows each step. Signals then end only the search
---@return table result or a list of them
function search.drive(searching, compiled, watch)
  local t, source = searching.task, nil
  local function opened()
    source = source or values.open(t, searching.device, compiled)
    return source
  end
  local holding = watch or t.checkpoint
  if holding then signals.hold() end
  local sound, failure = xpcall(function()
    while not searching.stopped do
      searching:step(opened)
      if watch then watch(searching) end
    end
  end, errors.remember_place)
  if source then source.close() end
  searching:release()
  if holding then signals.release() end
  output.clear_progress()
  if not sound then error(failure, 0) end
  if not watch and (searching.stopped == "interrupted" or searching.stopped == "terminated") then
    core.interrupt()
  end
  if t.data then return results_of_many(searching) end
  local result = search.result(searching)
  result.failures = t.command and source and source.failures
  return result
end

return search
