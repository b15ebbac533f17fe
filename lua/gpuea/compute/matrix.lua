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

-- What an error calls each array, in the order in which `queue` takes them.
local LABELS = {
  multiply = { "multiply", "multiply: a", "multiply: b" },
  cholesky = { "cholesky: into", "cholesky", "cholesky: failed" },
  solve = { "solve: b", "solve" },
}

local problems = {} ---@type table<string, string|false> by library

---@param library? "cuBLAS"|"cuSOLVER"
---@return string? problem nil also where there is no driver, and so no card to give up
local function missing(library)
  if library and problems[library] == nil then
    problems[library] = core.has_driver() and core.missing_library(library) or false
  end
  return problems[library] or nil
end

---Says what to install if a card could not multiply and factor matrices of this size. It loads the
---libraries that they need, but does not start CUDA.
---@param size integer the rows of a square matrix
---@return string? problem
function matrix.missing_library(size)
  return missing(size > core.largest_own_matrix() and "cuSOLVER" or nil)
end

local fault_checks = setmetatable({}, { __mode = "k" }) ---@type table<ea.Device, function>

---@param on ea.Device
---@return fun() # raises the error of a factorisation that had no `failed`
local function fault_check(on)
  local handle = device.handle(on)
  return function()
    local number = core.matrix_fault(handle)
    if number then errors.fail("cholesky: matrix %d is not positive definite", number) end
  end
end

---@param name string
---@param settings table<string, any>
---@param into ea.ArrayState
---@param a ea.ArrayState
---@param b? ea.ArrayState for a factorisation, its list of failures
local function run(name, settings, into, a, b)
  core.run_matrix(name, settings, into.handle, a.handle, b and b.handle)
  if name ~= "cholesky" or b then return end
  fault_checks[into.device] = fault_checks[into.device] or fault_check(into.device)
  device.watch(into.device, fault_checks[into.device])
end

---@param into ea.ArrayState
---@param a ea.ArrayState
---@param b? ea.ArrayState
---@return boolean
local function together(into, a, b)
  local on = into.device
  return a.device == on and (not b or b.device == on)
end

---Brings the arrays to one device. If all are free to move, they avoid a card that lacks a library.
---@param name string
---@param arrays ea.Array[]
---@param multiplications number
---@param library? "cuBLAS"|"cuSOLVER"
local function place(name, arrays, multiplications, library)
  local floating, on_card = true, false
  for _, each in ipairs(arrays) do
    floating = floating and object.state(each, Array, name).floating
    on_card = on_card or each.device.name ~= "cpu"
  end
  local on_cpu = multiplications / CPU_MULTIPLICATIONS_A_SECOND / context.threads ^ 0.8
  local saving = USUAL_CALLS * (on_cpu - CARD_SECONDS_A_CALL)
  local problem = floating and (on_card or device.is_worth_starting(saving)) and missing(library)
  if problem then
    program.notice_once("using the CPU: " .. problem)
    -- The others follow an array that cannot move.
    arrays = { array.new({ rows = 1, device = "cpu" }), unpack(arrays) }
  end
  array.bring_together(arrays, saving, name)
end

---@param name string
---@param settings table<string, any>
---@param arrays ea.Array[]
---@param into ea.ArrayState
---@param a ea.ArrayState
---@param b? ea.ArrayState
local function place_and_queue(name, settings, arrays, into, a, b)
  local work, library = core.plan_matrix(name, settings, into.handle, a.handle, b and b.handle)
  place(name, arrays, work, library)
  local moves = array.moves
  -- A step that names no arrays stays out of graphs, in which the libraries are not safe.
  sequence.step(function()
    if moves ~= array.moves then place(name, arrays, work, library) end
    moves = array.moves
    run(name, settings, into, a, b)
  end, not library and arrays or nil, { heeds_latch = true })
end

---Takes the arrays in the order of ea_matrix_operation.
---@param name "multiply"|"cholesky"|"solve"
---@param settings table<string, any>
---@param first any
---@param second any
---@param third any
local function queue(name, settings, first, second, third)
  first, second, third =
    array.of(first) or first, array.of(second) or second, array.of(third) or third
  local labels = LABELS[name]
  local into, a = object.state(first, Array, labels[1]), object.state(second, Array, labels[2])
  local b = (third ~= nil or name == "multiply") and object.state(third, Array, labels[3]) or nil
  -- Methods come here in every generation, so the usual case makes no closure.
  if together(into, a, b) and not into.floating and not device.recording then
    return run(name, settings, into, a, b)
  end
  place_and_queue(name, settings, { first, second, third }, into, a, b)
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
  queue("cholesky", settings, into, self, settings.failed)
end

---Solves L x = row for each row of `b`, where L is the lower triangle of this matrix.
---@param b ea.Array a list, or a table of rows, each of which is replaced by its x
---@param options? table
function Array:solve(b, options) queue("solve", schema.apply(SOLVE, options, "solve"), b, self) end

return matrix
