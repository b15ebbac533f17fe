-- Gives arrays their matrix products, Cholesky factors and triangular solves.
local array = require("gpuea.compute.array")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local program = require("gpuea.compute.program")
local schema = require("gpuea.base.schema")
local sequence = require("gpuea.compute.sequence")

local matrix = {}

local Array = array.class ---@class ea.Array

local USUAL_CALLS, CPU_MULTIPLICATIONS_A_SECOND, CARD_SECONDS_A_CALL = 1000, 1e10, 1e-5

---@type ea.Option
local BATCHES = {
  "batches",
  "integer",
  default = 1,
  min = 1,
  max = 2 ^ 30,
  help = "how many matrices each array holds, one below the other",
}

---@type ea.Option[]
local MULTIPLY = {
  { "transpose_a", "boolean", default = false, help = "use the transpose of a" },
  { "transpose_b", "boolean", default = false, help = "use the transpose of b" },
  { "scale", "number", default = 1, help = "multiplies the product" },
  { "keep", "number", default = 0, help = "multiplies what the array held before" },
  BATCHES,
}

---@type ea.Option[]
local CHOLESKY = {
  BATCHES,
  {
    "failed",
    "any",
    help = "a list of integers, which gets 1 where a matrix is not positive definite, and else 0",
  },
}

---@type ea.Option[]
local SOLVE = {
  { "transpose", "boolean", default = false, help = "solve with the factor's transpose" },
  BATCHES,
}

---@param library? "cuBLAS"|"cuSOLVER"
---@return string? problem nil also where there is no driver, and so no card to give up
local function missing(library)
  return library and core.has_driver() and core.missing_library(library) or nil
end

---Says what to install if a card could not multiply and factor matrices of this size. It loads the
---libraries that they need, but does not start CUDA.
---@param size integer the rows of a square matrix
---@return string? problem
function matrix.missing_library(size)
  return missing(size > core.largest_own_matrix() and "cuSOLVER" or nil)
end

---@class (private) ea.MatrixCall
---@field name "multiply"|"cholesky"|"solve"
---@field settings table<string, any>
---@field arrays ea.Array[] in the order of ea_matrix_operation
---@field states ea.ArrayState[]

---@param f function of the core
---@param call ea.MatrixCall
---@return any ...
local function pass_to(f, call)
  local first, second, third = unpack(call.states)
  return f(call.name, call.settings, first.handle, second.handle, third and third.handle)
end

---Brings the arrays to one device. If all are free to move, they avoid a card that lacks a library.
---@param call ea.MatrixCall
local function place(call)
  local floating, on_card = true, false
  for _, state in ipairs(call.states) do
    floating, on_card = floating and state.floating or false, on_card or state.device.name ~= "cpu"
  end
  local multiplications, library = pass_to(core.plan_matrix, call)
  local on_cpu = multiplications / CPU_MULTIPLICATIONS_A_SECOND / context.threads ^ 0.8
  local saving = USUAL_CALLS * (on_cpu - CARD_SECONDS_A_CALL)
  local problem = floating and (on_card or device.is_worth_starting(saving)) and missing(library)
  if problem then program.notice_once("using the CPU: " .. problem) end
  local anchor = problem and array.new({ rows = 1, device = "cpu" }) or nil
  array.gather(anchor and { anchor, unpack(call.arrays) } or call.arrays, saving, call.name)
end

local fault_checks = setmetatable({}, { __mode = "k" }) ---@type table<ea.Device, function>

---@param on ea.Device
local function watch_factors(on)
  local handle = device.handle(on)
  fault_checks[on] = fault_checks[on]
    or function()
      local number = core.matrix_fault(handle)
      if number then errors.fail("cholesky: matrix %d is not positive definite", number) end
    end
  device.watch(on, fault_checks[on])
end

---@param call ea.MatrixCall
local function run(call)
  local on = call.states[1].device
  for _, state in ipairs(call.states) do
    if state.device ~= on then place(call) end
  end
  pass_to(core.run_matrix, call)
  if call.name == "cholesky" and not call.states[3] then watch_factors(call.states[1].device) end
end

---@param name "multiply"|"cholesky"|"solve"
---@param settings table<string, any>
---@param ... any the arrays
local function queue(name, settings, ...)
  local call, floating = { name = name, settings = settings, arrays = {}, states = {} }, true
  for i = 1, select("#", ...) do
    local given = select(i, ...)
    call.arrays[i] = array.of(given) or given
    call.states[i] = object.state(call.arrays[i], Array, name)
    floating = floating and call.states[i].floating or false
  end
  if floating then place(call) end
  if not device.recording then return run(call) end
  local _, library = pass_to(core.plan_matrix, call)
  -- A step that names no arrays stays out of graphs, in which the libraries are not safe.
  sequence.step(function() run(call) end, not library and call.arrays or nil)
end

---Sets this array to `scale` * a b + `keep` * itself. A list serves as a row or as a column.
---@param a ea.Array
---@param b ea.Array
---@param options? table
function Array:multiply(a, b, options)
  queue("multiply", schema.apply(MULTIPLY, options, "multiply"), self, a, b)
end

---Finds the lower triangular L for which L L' is this matrix, of which it reads the lower triangle.
---Without `failed`, a matrix that is not positive definite is an error.
---@param into ea.Array takes L, with zeros above the diagonal. It may be this array itself
---@param options? table
function Array:cholesky(into, options)
  local settings = schema.apply(CHOLESKY, options, "cholesky")
  if settings.failed == nil then return queue("cholesky", settings, into, self) end
  queue("cholesky", settings, into, self, settings.failed)
end

---Solves L x = row for each row of `b`, where L is the lower triangle of this matrix.
---@param b ea.Array a list, or a table of rows, each of which is replaced by its x
---@param options? table
function Array:solve(b, options) queue("solve", schema.apply(SOLVE, options, "solve"), b, self) end

return matrix
