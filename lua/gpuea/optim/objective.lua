-- Turns what a user names as the objective into what the core needs.
local c_file = require("gpuea.compute.serial_c.file")
local c_text = require("gpuea.compute.serial_c.text")
local errors = require("gpuea.base.errors")
local ffi = require("ffi")
local native = require("gpuea.optim.native")
local new_table = require("table.new")
local program = require("gpuea.compute.program")
local run_files = require("gpuea.base.run_files")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local objective = {}

local TEXT_NAME = "objective" -- Errors in source text give this in place of a file.

-- Each built-in objective has its usual bounds, and a rough count of operations for each gene.
local BUILT_IN = {
  sphere = { -5.12, 5.12, cost = 2 },
  euclid = { -1000, 1000, cost = 3 },
  rosenbrock = { -2.048, 2.048, cost = 7, least_dim = 2 },
  griewank = { -600, 600, cost = 35 },
  michalewicz = { 0, math.pi, cost = 60 },
  rastrigin = { -5.12, 5.12, cost = 30 },
  ackley = { -32.768, 32.768, cost = 30 },
  schwefel = { -500, 500, cost = 40 },
}

---@return string[]
function objective.names() return tables.sorted_keys(BUILT_IN) end

---@param name string of a function in kernels/optim/objectives.h
---@return string
function objective.source_of(name)
  return ('#include "objectives.h"\n#define EA_CHOSEN %s\n'):format(name)
end

---@param name string
---@param dim integer
---@return ea.Compiled
local function built_in(name, dim)
  local known = BUILT_IN[name]
  if not known then
    local hint = type(name) == "string" and text.suggest(name, objective.names()) or ""
    errors.fail(
      "problem: objective: expected a function, a .lua or .c file, or one of %s, got %s%s",
      table.concat(objective.names(), ", "),
      text.show(name),
      hint
    )
  end
  if dim < (known.least_dim or 1) then
    errors.fail("problem: %s needs at least %d variables", name, known.least_dim)
  end
  return {
    source = objective.source_of(name),
    data = "",
    faults = {},
    cost = known.cost * dim,
    parallelism = dim,
    branches = false,
  }
end

---Source text has brackets, which no name has. Of its two languages, only C needs semicolons, and
---only Lua ends its functions with a word.
---@param given any
---@return "lua"|"c"|nil
local function language_of(given)
  if type(given) ~= "string" or not given:find("(", 1, true) then return nil end
  local is_file = (given:find("%.lua$") or given:find("%.c$")) and not given:find("\n")
  if is_file then return nil end
  if given:find("double%s+objective%s*%(") or given:find("void%s+objective%s*%(") then
    return "c"
  end
  return given:find(";") and not given:find("%f[%w_]function%f[^%w_]") and "c" or "lua"
end

---@param source string a function, or a chunk that returns one
---@return function
local function load_text(source)
  local bare = ("\n" .. source):gsub("\n%s*%-%-[^\n]*", ""):find("^%s*function%s*%(")
  local chunk, problem = load((bare and "return " or "") .. source, "=" .. TEXT_NAME, "t")
  local f = (chunk or error(problem, 0))()
  if type(f) ~= "function" then
    errors.fail("%s: expected `function(x, n) ... end`, or Lua that returns one", TEXT_NAME)
  end
  return f
end

---@param given any
---@return function? # if it is a function, or a Lua file or source text that gives one
function objective.in_lua(given)
  if type(given) == "function" then return given end
  if language_of(given) == "lua" then return run_files.load(load_text, given) end
  if type(given) ~= "string" or not given:find("%.lua$") then return nil end
  return run_files.load(program.load, given, "function(x, n)")
end

local inner = setmetatable({}, { __mode = "kv" }) -- the user's function, by what is around it

---@param f function an objective or a constraint
---@param convert fun(genes: number[]): table makes its point
---@return function # which errors take for `f`
function objective.composed(f, convert)
  local function composed(genes, ...) return f(convert(genes), ...) end
  inner[composed] = f
  return composed
end

---@param f function an objective or a constraint
---@return string # its file and line
function objective.place_of(f)
  local info = debug.getinfo(inner[f] or f, "S")
  return ("%s:%d"):format(info.short_src, info.linedefined)
end

---@param f function
---@param value any what it returned
---@param role string
---@return number
function objective.expect_number(f, value, role)
  if type(value) == "number" then return value end
  local form = "%s: expected %s to return a number, got %s"
  error(form:format(objective.place_of(f), role, text.show(value)), 0)
end

---@param ... any
---@return number
local function weighted_sum(...)
  local sum = 0
  for k = 1, select("#", ...) do
    sum = sum + k * (tonumber((select(k, ...))) or 0)
  end
  return sum
end

---@param f function that returns several values
---@return function
local function summed(f)
  return function(x, n) return weighted_sum(f(x, n)) end
end

---@param f function that returns several values
---@param refusal? string of its weighted sum
---@return string? # which names the user's function, if the fault is in what that returns
local function in_users_terms(f, refusal)
  local here = debug.getinfo(weighted_sum, "S").short_src
  if not (refusal and refusal:sub(1, #here) == here) then return refusal end
  return objective.place_of(f) .. ": cannot compile a result that may be no number"
end

---@param given any
---@param dim integer
---@param fp64 boolean
---@param fast_math boolean
---@param data? any[] for each of many problems, the third argument of a Lua objective
---@param objectives? integer if there are several. The spec's objective is then a weighted sum,
---which identifies them and tells their cost, and its `several` is the function or the C file
---@return ea.ProblemSpec spec without the box
---@return number[] usual its lower and upper bound, if it has any
function objective.resolve(given, dim, fp64, fast_math, data, objectives)
  local extension, f = type(given) == "string" and given:match("%.(%l+)$"), objective.in_lua(given)
  local compiled, refusal
  local language, several = language_of(given), objectives and f ---@type string?, any
  if f then
    f = several and summed(f) or f
    local called = data and function(x, n, k) return f(x, n, data[k]) end or f
    compiled, refusal = require("gpuea.compute.compiler").objective(
      called,
      dim,
      { fp64 = fp64, problems = data and #data, objectives = objectives }
    )
    refusal = several and in_users_terms(several, refusal) or refusal
  elseif language or extension == "c" then
    local path, source = language and TEXT_NAME or given, language and given
    local file = run_files.load(c_text.read, path, "objective", source)
    compiled, several = c_file.objective(file, dim, objectives), objectives and file
  elseif native.is(given) then
    compiled = native.objective(given, dim)
    several = objectives and native.as_function(given, dim, objectives)
    f = several and summed(several)
  else
    compiled = built_in(given, dim)
  end
  if objectives and not several then
    local name = type(given) == "string" and given or "the objective"
    errors.fail("problem: objectives is %d, but %s gives 1 value", objectives, name)
  end
  ---@type any
  local spec = program.of(compiled, refusal, fp64, fast_math and "fast" or "fused")
  spec.f, spec.built_in = f, BUILT_IN[given] and given
  spec.name = type(given) == "string" and not language and given or "a function"
  spec.problems, spec.several = data and #data, several
  return spec, BUILT_IN[given] or {}
end

---Returns false, with a notice, if LuaJIT must run the objective. It fails if LuaJIT cannot either.
---@param spec ea.ProblemSpec
---@param on ea.Device
---@param insisted boolean the user has asked for this device
---@return boolean
function objective.compiles(spec, on, insisted)
  local obstacle = not spec.built_in and program.obstacle(spec, on, insisted, "objective.c")
  if spec.native and on.name ~= "cpu" then native.prepare_for_card(spec) end
  if not obstacle then return true end
  if not spec.f then error(obstacle, 0) end
  program.notice_once(obstacle .. ", so LuaJIT runs the objective on one thread")
  return false
end

---Returns what the core calls when LuaJIT runs the objective. `f` gets a new table for each point.
---@param spec ea.ProblemSpec
---@param f function
---@return fun(rows: lightuserdata, fitness: lightuserdata, count: integer)
function objective.interpreter(spec, f)
  local dim, real = spec.dim, spec.fp64 and "double" or "float"
  local rows_type, fitness_type = ffi.typeof(real .. " **"), ffi.typeof(real .. " *")
  return function(row_list, fitness_list, count)
    ---@type any, any
    local rows, fitness = ffi.cast(rows_type, row_list), ffi.cast(fitness_type, fitness_list)
    for i = 0, count - 1 do
      local x, row = new_table(dim, 0), rows[i]
      for j = 1, dim do
        x[j] = row[j - 1]
      end
      fitness[i] = objective.expect_number(f, f(x, dim), "the objective")
    end
  end
end

return objective
