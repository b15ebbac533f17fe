-- A program is a user's compiled objective or kernel. This loads, places and checks it.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")

require("gpuea.compute.compiler.original") -- now, before any code of the user's has run

local program = {}

---The core reads this as an ea_program.
---@class ea.Program: ea.Compiled
---@field fp64 boolean
---@field rounding "exact"|"fused"|"fast"
---@field checks boolean
---@field refusal? string why it did not compile
---@field native? ea.Native if the host program has compiled it

---Tests and tuning overrule the choice of kernel here: see ea_layout_options.
---@type table<string, integer|boolean>
program.overrides = {}

local noticed = {} ---@type table<string, true>

---@param message string
function program.notice_once(message)
  if not noticed[message] then output.notice(message) end
  noticed[message] = true
end

---Runs a Lua file, which can `require` modules from its own folder.
---@param path string
---@param shape string of the function that it must return
---@return function
function program.load(path, shape)
  local chunk, problem = loadfile(path, "t")
  local folder = (path:match("^[^;?]*/") or "./") .. "?.lua;"
  if not package.path:find(folder, 1, true) then package.path = folder .. package.path end
  local f = (chunk or error(problem, 0))()
  if type(f) ~= "function" then
    errors.fail("%s: expected the file to end with `return %s ... end`", path, shape)
  end
  return f
end

---@param compiled? ea.Compiled
---@param refusal? string
---@param fp64 boolean
---@param rounding string
---@return ea.Program
function program.of(compiled, refusal, fp64, rounding)
  ---@type any
  local made = compiled
    or { source = "", faults = {}, cost = 1000, parallelism = 0, branches = true }
  made.refusal, made.fp64, made.rounding, made.checks =
    refusal, fp64, rounding, made.faults[1] ~= nil
  return made
end

---@param parameters ea.Parameter[] of a kernel that has been compiled
---@return table launch as `core.kernel` takes it, for one individual and the seed 0
function program.launch_of(parameters)
  local launch = { count = 1, columns = 1, reads = 0, writes = 0, seed = 0, stream = 0 }
  for position, parameter in ipairs(parameters) do
    launch.columns = math.max(launch.columns, tonumber(parameter.columns) or 1)
    launch.reads = launch.reads + (parameter.read and 2 ^ (position - 1) or 0)
    launch.writes = launch.writes + (parameter.written and 2 ^ (position - 1) or 0)
  end
  return launch
end

---Guesses, from sizes alone, how much sooner a card that has started would end than the CPU.
---@param made ea.Program
---@param count integer individuals
---@param genes integer how many of each are bred beside the calls
---@param rounds number
---@param most_threads? integer that the CPU can use, if not all
---@return number seconds
function program.card_saves(made, count, genes, rounds, most_threads)
  if made.refusal or made.serial or made.in_order then return 0 end
  if made.native and made.native.cpu_only then return 0 end
  local wide = made.fp64 and 1.6 or 1
  local each = made.cost * (made.branches and 0.25 or 0.03 * wide) + genes * 0.8 * wide + 15
  local threads = math.max(1, math.min(most_threads or context.threads, count * each / 3000))
  local on_cpu = count * each / threads ^ 0.8
  local on_card = 3000
    + math.max(
      count * (made.cost + 30 * genes) * wide * 5e-5,
      3 * wide * made.cost / math.min(made.parallelism + 1, 256)
    )
  return (rounds * (on_cpu - on_card) + 5 * count * genes) * 1e-9 -- the CPU also clears its memory
end

---Says why LuaJIT must run a function on this device, if it must. That is an error if the user has
---asked for a card.
---@param made ea.Program
---@param on ea.Device
---@param insisted boolean
---@param file string of kernels/, for the CPU
---@return string?
function program.obstacle(made, on, insisted, file)
  local cause = made.refusal or made.serial or made.native and made.native.cpu_only
  if cause and insisted and on.name ~= "cpu" then
    errors.fail("%s, so it cannot run on %s", cause, on)
  end
  if made.serial then program.notice_once(made.serial .. ", so it runs on one thread") end
  if made.in_order then program.notice_once(made.in_order) end
  if made.native and file == "objective.c" then return nil end -- The core calls it by itself.
  return made.refusal or on.name == "cpu" and core.try_native(device.handle(on), made, file) or nil
end

---@param made ea.Program
---@param code? integer
---@param culprit? any a number, or the bytes of the point at which native code failed
function program.raise(made, code, culprit)
  if code and made.native then made.native.fail_at(culprit) end
  if code then
    error(require("gpuea.compute.compiler.plan").explain(made.faults, code, culprit or 0), 0)
  end
end

return program
