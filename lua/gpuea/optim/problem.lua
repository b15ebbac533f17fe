-- A problem: an objective, and the box in which its best value is sought.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local ffi = require("ffi")
local new_table = require("table.new")
local object = require("gpuea.base.object")
local objective = require("gpuea.optim.objective")
local run_files = require("gpuea.base.run_files")
local schema = require("gpuea.base.schema")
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
  { "objective", "any", help = "a function(x, n), Lua or C as text or a file, or a built-in name" },
  { "dim", "integer", min = 1, max = 1e7, help = "the number of variables" },
  { "lower", "any", help = "a bound for all variables, or a list" },
  { "upper", "any", help = "the same; a built-in objective has its usual box" },
  { "maximize", "boolean", default = false, help = "seek the greatest value" },
  { "precision", { "fp32", "fp64" }, default = "fp64", help = "of genes and fitness" },
  { "fast_math", "boolean", default = false, help = "rougher fp32 functions on a card" },
}
problem.OPTIONS = OPTIONS

local FP32_LEAST_NORMAL = 2 ^ -126

---@type any
local single = ffi.new("union { float value; int32_t bits; }")

---Rounds up to an fp32 number. It is never subnormal, as fast math takes those for 0.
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
      local form = "problem: variable %d: %s: expected a finite number, got %s"
      errors.fail(form, j, name, text.show(bound))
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
---@param objectives? integer likewise
---@return ea.Problem
function problem.with_data(options, data, objectives)
  local settings = schema.apply(OPTIONS, options, "problem")
  local dim, fp64 = dim_of(settings), settings.precision == "fp64"
  device.check_host_room(6 * dim, "a problem's bounds") -- as given, as rounded, and the core's copy
  local spec, usual =
    objective.resolve(settings.objective, dim, fp64, settings.fast_math, data, objectives)
  local lower = bounds_of(settings.lower == nil and usual[1] or settings.lower, "lower", dim)
  local upper = bounds_of(settings.upper == nil and usual[2] or settings.upper, "upper", dim)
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
  return object.new(Problem, public, { spec = spec })
end

---Describes a problem. It belongs to no device: populations do.
---@param options table
---@return ea.Problem
function problem.new(options) return problem.with_data(options, nil) end

---@param value any
---@param caller string
---@return ea.ProblemSpec # what the core is given
function problem.spec(value, caller) return object.state(value, Problem, caller).spec end

---@param box {dim: integer, lower: number[], upper: number[]}
---@return boolean # whether all variables have the same bounds
function problem.has_one_range(box)
  for j = 2, box.dim do
    if box.lower[j] ~= box.lower[1] or box.upper[j] ~= box.upper[1] then return false end
  end
  return true
end

---Fails unless all ranks have this problem and these settings. Their paths may differ.
---@param value ea.Problem
---@param settings table<string, any> to which the problem is added
---@param caller string
function problem.check_alike(value, settings, caller)
  local spec = problem.spec(value, caller)
  local code = spec.source:gsub('#line %d+ "[^\n]*', "")
  settings.objective = { code, spec.data, not spec.built_in and run_files.digest(spec.name) }
  settings.lower, settings.upper, settings.problems = spec.lower, spec.upper, spec.problems
  settings.maximize, settings.precision = spec.maximize, value.precision
  cluster.check_alike(settings, caller)
end

---A problem whose objective is infinite, for a population whose costs come from elsewhere.
---@param lower number[]
---@param upper number[]
---@param precision? "fp32"|"fp64"
---@return ea.Problem
function problem.of_box(lower, upper, precision)
  local made =
    problem.new({ objective = "sphere", lower = lower, upper = upper, precision = precision })
  local spec = problem.spec(made, "problem")
  spec.built_in, spec.source, spec.told = "unknown", objective.source_of("unknown"), true
  return made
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
