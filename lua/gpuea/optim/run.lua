-- A run is one search. This file has its state and all that a method may call; driver.lua adds the
-- loop that calls the method.
local bundled = require("gpuea.compute.bundled")
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local history = require("gpuea.optim.history")
local noise = require("gpuea.base.lazy").module("gpuea.optim.noise")
local workspace = require("gpuea.optim.workspace")

---A point that a result can give. A noisy objective's has no cost, and its value is an estimate.
---@class ea.Best
---@field x number[]
---@field value? number
---@field violation number
---@field constraints? number[] their values
---@field cost? number
---@field standard_error? number
---@field samples? integer

---This is plain data and arrays, consistent between steps. Checkpoints hold it under these keys.
---@class ea.RunState
---@field evaluations integer
---@field generations integer
---@field batches? integer that methods have been told of, which keys the draws of kernels
---@field improved integer the generation that found the best point
---@field best? table the ea.Best of least cost. A stepper keeps only its value and cost
---@field noise? ea.Noise
---@field history ea.History
---@field memory table what the method keeps from one stage to the next
---@field current? table the state of the present stage
---@field known? ea.Known the values of the points so far, if the objective is costly
---@field finished? boolean the method has no further stage

---A stage keeps its arrays and runs its kernels at a site: the run's device, or else the CPU.
---@class ea.Site: ea.Launcher
---@field workspace ea.Workspace
---@field box {lower: ea.Array, upper: ea.Array, integer: ea.Array}
---@field batch? ea.PointBatch
---@field operators? ea.Genome

---@class ea.Asked
---@field method ea.Method
---@field points ea.Array|number[][]|nil as the method gave them
---@field lists boolean they are Lua lists
---@field rows integer
---@field count integer of those that need evaluating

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
---@field asked? ea.Asked the batch that awaits its values
---@field box {lower: ea.Array, upper: ea.Array, integer: ea.Array} the bounds, on the device
---@field site ea.Site of the present stage
---@field sites table<ea.Device, ea.Site>
---@field resources? table what the stage holds outside its state, with `save` and `free`
---@field rescued? {best: ea.Best?, evaluations: integer} from a batch that was cut short
---@field checkpoint? ea.Checkpoint
---@field archive? ea.Archive
---@field genome? ea.GenomeShape
---@field search? ea.LocalSearch|false the compiled local search for that genome
---@field workers integer the points that can be evaluated at a time
---@field [string] any
local Run = {}
Run.__index = Run

-- A card's launches and builds cost more than the CPU's work on a batch of up to so many genes.
-- Tests lower this, to run small stages on a card.
Run.most_host_genes = 2 ^ 14

---@param t ea.Task
---@param on ea.Device
---@return ea.Site # whose bounds become arrays when a method first uses them
local function new_site(t, on)
  local own = workspace.new(on)
  local function make(box, name)
    local whole = name == "integer"
    local values = whole and t.is_integer or t[name]
    box[name] = own:array({ values = values, type = whole and "integer" or t.precision })
    return box[name]
  end
  local box = setmetatable({}, { __index = make })
  return { device = on, seed = t.seed, round = 0, workspace = own, box = box }
end

---@param t ea.Task
---@param on ea.Device
---@return ea.Run
function Run.new(t, on)
  local state = { evaluations = 0, generations = 0, improved = 0, memory = {} }
  state.noise = t.noisy and noise.new() or nil
  local run = { task = t, device = on, state = state, batch_size = 1, started = core.now() }
  state.history, run.ranks = history.new(), t.caller == "optimizer" and 1 or cluster.ranks()
  run.dim, run.lower, run.upper, run.start, run.options =
    t.dim, t.lower, t.upper, t.start, t.options
  run.seed, run.precision, run.genome, run.sites = t.seed, t.precision, t.genome, {}
  run.workers = t.workers or t.command and context.threads or 1
  local is_shared = run.ranks > 1 and (t.command or t.spec and t.spec.refusal)
  if is_shared then run.workers = cluster.first(run.workers) * run.ranks end
  setmetatable(run, Run):work_on_host(false)
  return run
end

---@param on_host? boolean
function Run:work_on_host(on_host)
  local on = on_host and self.device.name ~= "cpu" and device.resolve("cpu", 0) or self.device
  self.sites[on] = self.sites[on] or new_site(self.task, on)
  self.site = self.sites[on]
  self.box, self.batch = self.site.box, self.site.batch
end

---A stage may call this before it makes any array. If its batches are small, it then runs on the
---CPU, and only the objective runs on the card.
---@param rows integer the most that a batch usually has
function Run:expect_rows(rows) self:work_on_host(rows * self.dim <= Run.most_host_genes) end

---Puts the arrays of a checkpoint back into its state, each at the site that it came from.
---@param state table
---@param arrays table[] as `workspace.freeze` lists them
function Run:thaw(state, arrays)
  workspace.thaw(state, arrays, function(path, shape)
    self:work_on_host(path[1] == "current" and state.current.on_host)
    return self:array(shape)
  end)
  self:work_on_host(state.current and state.current.on_host)
end

---Makes an array at the stage's site. It lives for as long as the run's state holds it.
---@param options table
---@return ea.Array
function Run:array(options) return self.site.workspace:array(options) end

---Refuses a stage that cannot fit the device.
---@param bytes number of the method's arrays
---@param rows integer of its batches
---@param what string
function Run:check_room(bytes, rows, what)
  local repaired = self.task.box_only and 0 or self.dim
  device.check_room(self.site.device, bytes + 8 * rows * (repaired + 4), what)
end

---Queues a kernel for the individuals 1 to `count`. Its draws depend only on the seed and on the
---batch, so a resumed run draws the same ones.
---@param kernel ea.Bundled|ea.Kernel
---@param count integer
---@param ... any
function Run:launch(kernel, count, ...)
  if count == 0 then return end
  if type(kernel) == "table" and rawget(kernel, "kinds") then
    self.site.round = self.round
    return bundled.launch(self.site, kernel --[[@as ea.Bundled]], count, ...)
  end
  self.stream = self.stream + 1
  local key = { seed = self.seed, stream = self.stream, round = self.round }
  require("gpuea.compute.kernel").run_keyed(kernel --[[@as ea.Kernel]], key, count, ...)
end

---@return number # infinity until a point has a finite value
function Run:best_cost() return self.state.best and self.state.best.cost or math.huge end

---@return number # infinity in a batch of many problems, each of which keeps its own count
function Run:evaluations_left()
  local budget = not self.task.data and self.task.evaluations or math.huge
  return budget - self.state.evaluations - (self.state.noise and noise.reserve(self) or 0)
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
