-- A problem: an objective, and the box in which its best value is sought.
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local ffi = require("ffi")
local new_table = require("table.new")
local object = require("gpuea.base.object")
local objective = require("gpuea.optim.objective")
local run_files = require("gpuea.base.run_files")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local problem = {}

---@class ea.Problem
---@field dim integer
---@field lower number[]
---@field upper number[]
---@field maximize boolean
---@field precision "fp32"|"fp64"
local Problem = object.class("a problem")

---@type ea.Option[]
local OPTIONS = {
  { "objective", "any", help = "a function(x, n), a .lua or .c file, or a built-in name" },
  { "dim", "integer", min = 1, max = 1e7, help = "the number of variables" },
  { "lower", "any", help = "a bound for all variables, or a list" },
  { "upper", "any", help = "the same; a built-in objective has its usual box" },
  { "maximize", "boolean", default = false, help = "seek the greatest value" },
  { "precision", { "fp32", "fp64" }, default = "fp64", help = "of genes and fitness" },
  { "fast_math", "boolean", default = false, help = "rougher fp32 functions on a card" },
}

local FP32_LEAST_NORMAL = 2 ^ -126

---@type any
local single = ffi.new("union { float value; int32_t bits; }")

---The nearest fp32 number at or above `x`. Fast math takes subnormal ones for 0, so it is none.
---@param x number
---@return number
local function round_up(x)
  if math.abs(x) < FP32_LEAST_NORMAL then return x > 0 and FP32_LEAST_NORMAL or 0 end
  single.value = x
  if single.value < x then single.bits = single.bits + (x > 0 and 1 or -1) end
  return single.value
end

---@param given any a number, or a list of them
---@param name string
---@param dim integer
---@return number[]
local function bounds_of(given, name, dim)
  if given == nil then
    errors.fail("problem: %s is missing: give a number, or one for each variable", name)
  end
  if type(given) == "table" and #given ~= dim then
    errors.fail("problem: %s has %s, but dim is %d", name, text.count(#given, "number"), dim)
  end
  local bounds = new_table(dim, 0)
  for j = 1, dim do
    local bound = given
    if type(given) == "table" then bound = rawget(given, j) end
    if type(bound) ~= "number" or bound - bound ~= 0 then
      errors.fail(
        "problem: variable %d: %s: expected a finite number, got %s",
        j,
        name,
        text.show(bound)
      )
    end
    bounds[j] = bound
  end
  return bounds
end

---@param j integer
---@param low number
---@param high number
---@param cause string
local function refuse(j, low, high, cause)
  local form = "problem: variable %d: from %s to %s %s"
  errors.fail(form, j, text.number(low), text.number(high), cause)
end

---The bounds that the kernels use: rounded inwards, so that no point leaves the box.
---@param j integer
---@param low number
---@param high number
---@param fp64 boolean
---@return number low
---@return number high
local function inner_bounds(j, low, high, fp64)
  if low > high then refuse(j, low, high, "is no range: lower is above upper") end
  if high - low == math.huge then refuse(j, low, high, "is too wide: the width overflows") end
  if fp64 then return low, high end
  local inner_low, inner_high = round_up(low), 0 - round_up(-high)
  single.value = high - low
  if math.max(single.value, -low, high) > 3.4e38 then
    refuse(j, low, high, "overflows in fp32: use fp64")
  end
  if inner_low > inner_high then refuse(j, low, high, "holds no fp32 number: use fp64") end
  return inner_low, inner_high
end

---@param settings table<string, any>
---@return integer
local function dim_of(settings)
  local listed = type(settings.lower) == "table" and settings.lower or settings.upper
  local dim = settings.dim or type(listed) == "table" and #listed or 0
  if dim == 0 then errors.fail("problem: dim, the number of variables, is missing") end
  return dim
end

---@param options table
---@param data? any[] see `objective.resolve`
---@return ea.Problem
function problem.with_data(options, data)
  local settings = schema.apply(OPTIONS, options, "problem")
  local dim, fp64 = dim_of(settings), settings.precision == "fp64"
  device.check_host_room(6 * dim, "a problem's bounds") -- as given, as rounded, and the core's copy
  local spec, usual = objective.resolve(settings.objective, dim, fp64, settings.fast_math, data)
  local box = {
    lower = settings.lower == nil and usual[1] or settings.lower,
    upper = settings.upper == nil and usual[2] or settings.upper,
  }
  local lower, upper = bounds_of(box.lower, "lower", dim), bounds_of(box.upper, "upper", dim)
  for side, given in pairs(box) do
    box[side] = type(given) == "table" and tables.copy_list(given) or given
  end
  spec.dim, spec.maximize = dim, settings.maximize
  spec.lower, spec.upper = new_table(dim, 0), new_table(dim, 0)
  for j = 1, dim do
    spec.lower[j], spec.upper[j] = inner_bounds(j, lower[j], upper[j], fp64)
  end
  local public = {
    dim = dim,
    lower = lower,
    upper = upper,
    maximize = settings.maximize,
    precision = settings.precision,
  }
  return object.new(Problem, public, { spec = spec, box = box })
end

---Describes a problem. It belongs to no device: populations do.
---@param options table
---@return ea.Problem
function problem.new(options) return problem.with_data(options, nil) end

---@param value any
---@param caller string
---@return ea.ProblemSpec spec what the core is given
---@return {lower: number|number[], upper: number|number[]} box as the user gave it
function problem.spec(value, caller)
  local state = object.state(value, Problem, caller)
  return state.spec, state.box
end

---What ranks compare before they share work on it. Their files may lie in different folders.
---@param value ea.Problem
---@return table<string, any>
function problem.identity(value)
  local spec = problem.spec(value, "identity")
  local code = spec.source:gsub('#line %d+ "[^\n]*', "")
  return {
    objective = { code, spec.data, not spec.built_in and run_files.digest(spec.name) },
    problems = spec.problems,
    lower = spec.lower,
    upper = spec.upper,
    maximize = spec.maximize,
    precision = value.precision,
  }
end

---The C that the objective becomes. It is an error if the objective does not compile.
---@return string
function Problem:source()
  local spec = problem.spec(self, "source")
  return spec.refusal and error(spec.refusal, 0)
    or spec.built_in and core.embedded("kernels/optim/objectives.h")
    or spec.source
end

function Problem:__tostring()
  local spec = problem.spec(self, "tostring")
  return ("%s %s of %s in %s"):format(
    spec.maximize and "maximise" or "minimise",
    spec.name,
    text.count(spec.dim, "variable"),
    self.precision
  )
end

return problem
