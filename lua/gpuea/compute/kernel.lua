-- A user's kernel is a serial function, in Lua or C, that a device runs for every individual.
local array = require("gpuea.compute.array")
local c_file = require("gpuea.compute.serial_c.file")
local c_text = require("gpuea.compute.serial_c.text")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local fusion = require("gpuea.compute.fusion")
local interpreter = require("gpuea.compute.interpreter")
local object = require("gpuea.base.object")
local program = require("gpuea.compute.program")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local kernel = {}

---@class ea.Kernel
---@operator call: nil
local Kernel = object.class("a kernel")

---A call holds the arguments that a kernel was given.
---@class ea.Call
---@field count integer of individuals
---@field given any[] with populations replaced by their genes
---@field arrays ea.Array[]
---@field has_slice? boolean only then can two different arrays overlap

local MAX_ARGUMENTS, USUAL_CALLS = 24, 1000

---@type ea.Option[]
local OPTIONS = {
  { "seed", "integer", min = 0, help = "of its random numbers (default: --seed)" },
  { "fast_math", "boolean", default = false, help = "rougher fp32 functions on a card" },
  { "independent", "boolean", default = false, help = "no two individuals share a written cell" },
}

local streams = 0

---Makes a kernel of a serial `function(i, ...)`, which a device runs for every individual `i`.
---@param f function|string a function, or the name of a Lua or C file
---@param options? {seed: integer?, fast_math: boolean?, independent: boolean?}
---@return ea.Kernel
function kernel.new(f, options)
  local state = schema.apply(OPTIONS, options, "kernel")
  if type(f) == "string" and f:match("%.c$") then
    state.file = c_text.read(f, "kernel")
  else
    state.f = type(f) == "string" and f:match("%.lua$") and program.load(f, "function(i, ...)") or f
    if type(state.f) ~= "function" then
      errors.fail("kernel: expected a function, or a .lua or .c file, got %s", text.show(f))
    end
  end
  streams = streams + (state.seed and 0 or 1)
  state.stream, state.seed = state.seed and 0 or streams, state.seed or context.seed
  state.calls, state.variants = 0, {}
  return object.new(Kernel, {}, state)
end

---@param count? integer
---@param ... any
---@return ea.Call
local function call_of(count, ...)
  local call = { given = { ... }, arrays = {} }
  if select("#", ...) > MAX_ARGUMENTS then
    errors.fail("kernel: it takes at most %d arguments", MAX_ARGUMENTS)
  end
  for k = 1, select("#", ...) do
    local given = call.given[k]
    if type(given) ~= "number" and type(given) ~= "boolean" then
      call.given[k] = array.of(given)
        or errors.fail(
          "kernel: argument %d: expected an array, a population, a number or a boolean, got %s",
          k,
          text.show(given)
        )
      table.insert(call.arrays, call.given[k])
      call.has_slice = call.has_slice
        or object.state(call.given[k], array.class, "kernel").root ~= nil
    end
  end
  if not call.arrays[1] then errors.fail("kernel: no argument is an array or a population") end
  call.count = count or object.state(call.arrays[1], array.class, "kernel").rows
  return call
end

---@param call ea.Call
---@return ea.Parameter[]
---@return string signature
local function parameters_of(call)
  local parameters, first, signature = {}, {}, { tostring(call.count) }
  for position, given in ipairs(call.given) do
    local parameter = { position = position }
    if type(given) == "table" then
      local state = object.state(given, array.class, "kernel")
      first[given] = first[given] or position
      parameter = {
        position = first[given],
        type = state.type,
        rows = state.rows,
        columns = state.columns,
        pitch = state.pitch,
        group = state.group,
        boxed = state.boxed,
      }
      signature[position + 1] = table.concat({
        first[given],
        state.type,
        state.rows,
        state.columns or 0,
        state.pitch,
        state.group,
        state.boxed,
      }, ",")
    elseif type(given) == "number" then
      parameter.whole = given % 1 == 0 and math.abs(given) < 2 ^ 30
      signature[position + 1] = parameter.whole and "whole" or "number"
    else
      parameter.flag, signature[position + 1] = given, tostring(given)
    end
    parameters[position] = parameter
  end
  return parameters, table.concat(signature, " ")
end

---It computes in fp32 if some array is of that type and none is of fp64.
---@param state table
---@param count integer
---@param parameters ea.Parameter[]
---@return ea.Program|table
local function compile(state, count, parameters)
  local types = {}
  for _, parameter in ipairs(parameters) do
    types[parameter.type or "none"] = true
  end
  local fp64 = types.fp64 or not types.fp32
  local compiled, refusal
  if state.file then
    compiled = c_file.kernel(state.file, count, parameters)
  else
    local compiler = require("gpuea.compute.compiler")
    state.captures = state.captures or compiler.captures()
    compiled, refusal = compiler.kernel(state.f, count, parameters, {
      fp64 = fp64,
      literal = state.literal,
      vectors = state.vectors,
      captures = state.captures,
      independent = state.independent,
    })
  end
  local made = program.of(
    compiled,
    refusal,
    fp64,
    state.literal and "exact" or state.fast_math and "fast" or "fused"
  ) --[[@as table]]
  made.built, made.parameters, made.launch = {}, parameters, program.launch_of(parameters)
  made.launch.count, made.launch.seed, made.launch.stream = count, state.seed, state.stream
  return made
end

---@param state table
---@param call ea.Call
---@return ea.Program|table
local function variant_for(state, call)
  local parameters, signature = parameters_of(call)
  state.variants[signature] = state.variants[signature] or compile(state, call.count, parameters)
  return state.variants[signature]
end

---@param state table
---@param made ea.Program|table
---@param on ea.Device
---@param insisted boolean
---@return {handle: ea.Handle?, team: integer?, check: function?, obstacle: string?}
local function build(state, made, on, insisted)
  local obstacle = program.obstacle(made, on, insisted or state.file ~= nil, "user_kernel.c")
  if obstacle then return { obstacle = state.file and error(obstacle, 0) or obstacle } end
  if not made.built[on] then
    local handle, team =
      core.kernel(device.handle(on), made, made.launch, state.file and {} or program.overrides)
    made.built[on] = {
      handle = handle,
      team = team,
      check = made.checks and function() program.raise(made, core.kernel_fault(handle)) end,
    }
  end
  return made.built[on]
end

---@param state table
---@param call ea.Call
---@param handle? ea.Handle
---@return fun(): table
local function call_counter(state, call, handle)
  local list = { handle or false, 0, 0 }
  for k, each in ipairs(call.given) do
    list[3 + k] = type(each) == "table" and object.state(each, array.class, "kernel").handle
      or tonumber(each)
      or each and 1
      or 0
  end
  return function()
    state.calls = state.calls + 1
    list[2], list[3] = state.calls, state.calls_a_replay or 0
    return list
  end
end

---@param state table
---@param call ea.Call
---@return ea.Prepared
local function prepare(state, call)
  local made = variant_for(state, call)
  for position, parameter in ipairs(call.has_slice and made.parameters or {}) do
    if parameter.written then array.refuse_overlap(call.given, position) end
  end
  local on, insisted = array.bring_together(
    call.arrays,
    program.card_saves(made, call.count, 0, USUAL_CALLS),
    "kernel"
  )
  local built = build(state, made, on, insisted)
  local next_call = call_counter(state, call, built.handle)
  if made.data_race then
    program.notice_once(
      made.data_race
        .. ": this reads a row that another individual may be writing, so runs can differ"
    )
  end
  local function launch()
    if built.obstacle then
      program.notice_once(built.obstacle .. ", so LuaJIT runs the kernel on one thread")
      return interpreter.run(state.f, call, made.parameters)
    end
    local key, list = state.key, next_call()
    if key then
      local seed, stream, round = key.seed, key.stream, key.round
      core.launch_kernel(built.handle, call.count, made.cost, seed, stream, round, unpack(list, 4))
    else
      core.run_kernels(false, list)
    end
    if built.check then device.watch(on, built.check) end
  end
  return {
    launch = launch,
    obstacle = built.obstacle,
    device = on,
    count = call.count,
    program = made,
    team = built.team,
    given = call.given,
    fusable = not (built.obstacle or state.file or state.key or made.in_order),
    next_call = next_call,
    check = built.check,
  }
end

---@param state table
---@param call ea.Call
local function queue(state, call)
  local prepared = prepare(state, call)
  if not device.recording then return prepared.launch() end
  fusion.record(
    function() return prepare(state, call) end,
    state,
    not prepared.obstacle and call.arrays
  )
end

---Runs it for each row of its first array.
function Kernel:__call(...) queue(object.state(self, Kernel, "kernel"), call_of(nil, ...)) end

---Runs it for the individuals 1 to `count`.
---@param count integer
---@param ... any
function Kernel:run(count, ...)
  schema.argument({ "count", "integer", min = 1, max = 2 ^ 30 }, count, "run")
  queue(object.state(self, Kernel, "run"), call_of(count, ...))
end

---The C that it becomes for these arguments.
---@param ... any
---@return string
function Kernel:source(...)
  local made = variant_for(object.state(self, Kernel, "source"), call_of(nil, ...))
  return made.refusal and error(made.refusal, 0) or made.source
end

function Kernel.__tostring() return "a kernel" end

---Runs a user's kernel with draws that the caller keys, whatever calls came before.
---@param self ea.Kernel
---@param key {seed: integer, stream: integer, round: integer}
---@param count integer
---@param ... any
function kernel.run_keyed(self, key, count, ...)
  local state = object.state(self, Kernel, "launch")
  schema.argument({ "count", "integer", min = 1, max = 2 ^ 30 }, count, "launch")
  if device.recording then
    errors.fail("launch: it cannot be recorded, as every pass would draw the same random numbers")
  end
  state.keyed = state.keyed or tables.copy(state, { variants = {} })
  state.keyed.key = key
  queue(state.keyed, call_of(count, ...))
end

---Prepares a call of the library's own that rounds as LuaJIT does, on every device.
---@param f function
---@param ... ea.Array
---@return fun()? launch nil if it does not compile
---@return string? obstacle
function kernel.literal(f, ...)
  local prepared = prepare(
    { f = f, literal = true, seed = context.seed, stream = 0, calls = 0, variants = {} },
    call_of(nil, ...)
  )
  return not prepared.obstacle and prepared.launch or nil, prepared.obstacle
end

---Prepares CPU calls of the library's own, whose draws depend only on the seed and their number.
---@param f function
---@param seed integer
---@param vectors boolean its loops go in vectors, where maths functions differ in their last digits
---@param ... ea.Array
---@return fun(number: integer)
function kernel.numbered(f, seed, vectors, ...)
  local state = { f = f, literal = true, seed = seed, stream = 0, calls = 0, variants = {} }
  state.vectors = vectors
  local prepared = prepare(state, call_of(nil, ...))
  return function(number)
    state.calls = number - 1
    if prepared.obstacle then math.randomseed(seed + number / 2 ^ 20) end
    prepared.launch()
  end
end

return kernel
