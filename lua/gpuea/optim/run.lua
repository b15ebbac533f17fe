-- A run is one search. This file has its state and all that a method may call; driver.lua adds the
-- loop that calls the method.
local bundled = require("gpuea.compute.bundled")
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local history = require("gpuea.optim.history")
local object = require("gpuea.base.object")
local workspace = require("gpuea.optim.workspace")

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

---@class ea.Asked
---@field method ea.Method
---@field points ea.Array|number[][]|nil as the method gave them
---@field lists boolean they are Lua lists
---@field count integer

---@class ea.Run: ea.Launcher
---@field task ea.Task
---@field state ea.RunState
---@field ranks integer how many work on it together
---@field started number
---@field batch_size integer it stops when fewer evaluations than this are left
---@field compiled? boolean the objective runs on the device
---@field fused? boolean a method may run whole generations there
---@field stopped? string the reason
---@field batch? ea.PointBatch the arrays that points go through
---@field asked? ea.Asked the batch that awaits its values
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
function Run.new(t, on)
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

return Run
