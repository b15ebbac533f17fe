-- Turns what a user names as the objective into what the core needs.
local c_file = require("gpuea.c_file")
local c_text = require("gpuea.c_text")
local errors = require("gpuea.errors")
local ffi = require("ffi")
local new_table = require("table.new")
local program = require("gpuea.program")
local text = require("gpuea.text")

local objective = {}

-- The usual box of each, and about how many operations a gene costs.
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
function objective.names()
  local names = {}
  for name in pairs(BUILT_IN) do
    names[#names + 1] = name
  end
  table.sort(names)
  return names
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
  local source = ('#include "objectives.h"\n#define EA_CHOSEN %s\n'):format(name)
  return {
    source = source,
    data = "",
    faults = {},
    cost = known.cost * dim,
    spread = dim,
    branches = false,
  }
end

---@param given any
---@param dim integer
---@param fp64 boolean
---@param fast_math boolean
---@return ea.ProblemSpec spec without the box
---@return number[] usual its lower and upper bound, if it has any
function objective.resolve(given, dim, fp64, fast_math)
  local extension = type(given) == "string" and given:match("%.(%l+)$")
  local f = extension == "lua" and program.load(given, "function(x, n)")
    or type(given) == "function" and given
    or nil
  local compiled, refusal
  if f then
    compiled, refusal = require("gpuea.compiler").objective(f, dim, { fp64 = fp64 })
  else
    compiled = extension == "c" and c_file.objective(c_text.read(given, "objective"), dim)
      or built_in(given, dim)
  end
  ---@type any
  local spec = program.of(compiled, refusal, fp64, fast_math and "fast" or "fused")
  spec.f, spec.built_in, spec.name =
    f, BUILT_IN[given] and given, type(given) == "string" and given or "a function"
  return spec, BUILT_IN[given] or {}
end

---What the core calls when LuaJIT runs the objective. It gets a table of its own each time.
---@param spec ea.ProblemSpec
---@return fun(rows: lightuserdata, fitness: lightuserdata, count: integer)
function objective.interpreter(spec)
  local f = spec.f --[[@as function]]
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
      local value = f(x, dim)
      if type(value) ~= "number" then
        local info = debug.getinfo(f, "S")
        errors.fail(
          "%s:%d: expected the objective to return a number, got %s",
          info.short_src,
          info.linedefined,
          text.show(value)
        )
      end
      fitness[i] = value
    end
  end
end

return objective
