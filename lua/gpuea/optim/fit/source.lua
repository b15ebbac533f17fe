-- Writes a model's kernel, `function(i, out, points, x)`, as Lua. A row of `points` has the
-- parameters and then the row of `x` before its data set's inputs. For each such row, the kernel
-- gives `out` a row of the model's values, and for a formula also a row of derivatives for each
-- parameter. Those come from reverse-mode differentiation.
local tables = require("gpuea.base.tables")

local source = {}

local MAX_LOCALS = 80 -- outside the loop, and again inside; Lua allows 200 in all

local KERNEL = [[
local model, math, assert = ...
return function(i, out, points, x)
  local p, once = points[i], {}
  local inputs, first = p[%d], (i - 1) * %d
  %s
  for j = 1, #out[1] do
    local each = {}
    %s
  end
end]]
local CALL = 'values[j] = assert((model(parameters, %s)), "expected it to return a number") + 0'

-- stylua: ignore
local FORMS = {
  add = "%s + %s", sub = "%s - %s", mul = "%s * %s", div = "%s / %s", pow = "%s ^ %s", neg = "-%s",
  below = "%s < %s and 1 or 0",
}

---@class (private) ea.Operation
---@field code string how the kernel refers to its value
---@field op? string
---@field value? number of a constant
---@field varies? boolean from one data point to the next
---@field fitted? boolean it depends on a parameter
---@field [integer] ea.Operation

---Straight-line code, in which each value is computed once.
---@class (private) ea.Tape
---@field operations ea.Operation[]
---@field known table<string, ea.Operation> by expression
---@field lines table<"once"|"each", string[]> before the loop over data points, and inside it
local Tape = {}
Tape.__index = Tape

---@param value number finite
---@return ea.Operation
local function constant(value) return { code = ("(%.17g)"):format(value), value = value } end

---@param expression string
---@param operation table
---@return ea.Operation
function Tape:keep(expression, operation)
  if self.known[expression] then return self.known[expression] end
  local place = operation.varies and "each" or "once"
  local lines = self.lines[place]
  local spilled = #lines >= MAX_LOCALS
  operation.code = spilled and ("%s[%d]"):format(place, #lines + 1 - MAX_LOCALS) or place .. #lines
  lines[#lines + 1] = (spilled and "%s = %s" or "local %s = %s"):format(operation.code, expression)
  self.known[expression], self.operations[#self.operations + 1] = operation, operation
  return operation
end

---@param op string
---@param ... ea.Operation|number
---@return ea.Operation
function Tape:apply(op, ...)
  local operation, codes = { op = op }, {} ---@type any, string[]
  for k, given in ipairs({ ... }) do
    local operand = type(given) == "number" and constant(given) or given --[[@as ea.Operation]]
    operation[k], codes[k] = operand, operand.code
    operation.varies = operation.varies or operand.varies
    operation.fitted = operation.fitted or operand.fitted
  end
  local a, b = operation[1], operation[2]
  if op == "neg" and a.value then return constant(-a.value) end
  if op == "mul" and a.value == 1 then return b end
  if (op == "mul" or op == "pow") and b.value == 1 then return a end
  local call = not FORMS[op] and ("math.%s(%s)"):format(op, table.concat(codes, ", "))
  return self:keep(call or FORMS[op]:format(unpack(codes)), operation)
end

---@param term ea.FormulaTerm
---@param leaves table<string, ea.Operation>
---@return ea.Operation
function Tape:record(term, leaves)
  if term.value then return constant(term.value) end
  if term.name then return leaves[term.name] end
  local a = self:record(term[1], leaves)
  return self:apply(term.op, a, term[2] and self:record(term[2], leaves))
end

---The derivative of the result `r` by each operand. `f` applies an operation.
---@type table<string, (fun(f: function, r: ea.Operation, a: ea.Operation, b: ea.Operation): any)[]>
-- stylua: ignore
local SLOPES = {
  add = { function() return 1 end, function() return 1 end },
  sub = { function() return 1 end, function() return -1 end },
  neg = { function() return -1 end },
  mul = { function(_, _, _, b) return b end, function(_, _, a) return a end },
  div = {
    function(f, _, _, b) return f("div", 1, b) end,
    function(f, r, _, b) return f("mul", r, f("neg", f("div", 1, b))) end,
  },
  pow = {
    function(f, _, a, b)
      return f("mul", b, f("pow", a, b.value and b.value - 1 or f("sub", b, 1)))
    end,
    function(f, r, a) return f("mul", r, f("log", a)) end,
  },
  abs = { function(f, _, a) return f("sub", 1, f("mul", 2, f("below", a, 0))) end },
  sqrt = { function(f, r) return f("div", 0.5, r) end },
  exp = { function(_, r) return r end },
  log = { function(f, _, a) return f("div", 1, a) end },
  log10 = { function(f, _, a) return f("div", 1 / math.log(10), a) end },
  sin = { function(f, _, a) return f("cos", a) end },
  cos = { function(f, _, a) return f("neg", f("sin", a)) end },
  tan = { function(f, r) return f("add", 1, f("mul", r, r)) end },
  asin = { function(f, _, a) return f("div", 1, f("sqrt", f("sub", 1, f("mul", a, a)))) end },
  acos = { function(f, _, a) return f("div", -1, f("sqrt", f("sub", 1, f("mul", a, a)))) end },
  atan = { function(f, _, a) return f("div", 1, f("add", 1, f("mul", a, a))) end },
  sinh = { function(f, _, a) return f("cosh", a) end },
  cosh = { function(f, _, a) return f("sinh", a) end },
  tanh = { function(f, r) return f("sub", 1, f("mul", r, r)) end },
  atan2 = {
    function(f, _, a, b) return f("div", b, f("add", f("mul", a, a), f("mul", b, b))) end,
    function(f, _, a, b) return f("div", f("neg", a), f("add", f("mul", a, a), f("mul", b, b))) end,
  },
  min = {
    function(f, _, a, b) return f("below", a, b) end,
    function(f, _, a, b) return f("sub", 1, f("below", a, b)) end,
  },
  max = {
    function(f, _, a, b) return f("below", b, a) end,
    function(f, _, a, b) return f("sub", 1, f("below", b, a)) end,
  },
}

---@param result ea.Operation the last so far
---@return table<ea.Operation, ea.Operation> # the result's derivative by each operation
function Tape:differentiate(result)
  local adjoints = { [result] = constant(1) }
  local function f(...) return self:apply(...) end
  for position = #self.operations, 1, -1 do
    local operation = self.operations[position]
    for k, operand in ipairs(adjoints[operation] and operation or {}) do
      if operand.fitted then
        local slope = SLOPES[operation.op][k](f, operation, operation[1], operation[2])
        local part = f("mul", adjoints[operation], slope)
        adjoints[operand] = adjoints[operand] and f("add", adjoints[operand], part) or part
      end
    end
  end
  return adjoints
end

---@param dim integer parameters
---@param rows integer of `out` for each row of `points`
---@param lines table<"once"|"each", string[]>
---@param model? function
---@return function
local function kernel_of(dim, rows, lines, model)
  local once, each = table.concat(lines.once, " "), table.concat(lines.each, " ")
  local chunk = assert(load(KERNEL:format(dim + 1, rows, once, each), "=the model", "t", {}))
  return chunk(model, math, assert)
end

---@param c integer
---@return string
local function input(c) return ("x[inputs + %d][j]"):format(c) end

---@param tree ea.FormulaTerm
---@param parameters string[]
---@param inputs string[]
---@return function kernel
function source.of_formula(tree, parameters, inputs)
  local tape = setmetatable({ operations = {}, known = {}, lines = { once = {}, each = {} } }, Tape)
  local leaves = {}
  for k, name in ipairs(parameters) do
    leaves[name] = tape:keep(("p[%d]"):format(k), { fitted = true })
  end
  for c, name in ipairs(inputs) do
    leaves[name] = tape:keep(input(c), { varies = true })
  end
  local result = tape:record(tree, leaves)
  local adjoints = tape:differentiate(result)
  for k = 0, #parameters do
    local stored = k == 0 and result or adjoints[leaves[parameters[k]]] or constant(0)
    table.insert(tape.lines.each, ("out[first + %d][j] = %s"):format(k + 1, stored.code))
  end
  return kernel_of(#parameters, #parameters + 1, tape.lines)
end

---@param keys (string|integer)[]
---@param item fun(k: integer): string
---@return string[] # the fields of a table's constructor
local function fields(keys, item)
  local written = {}
  for k, key in ipairs(keys) do
    written[k] = type(key) == "string" and ("[%q] = %s"):format(key, item(k)) or item(k)
  end
  return written
end

---@param model function
---@param dim integer
---@param names? string[] of the parameters
---@param keys? (string|integer)[] of the inputs, unless the model takes one as a number
---@return function kernel
function source.of_function(model, dim, names, keys)
  local function parameter(k) return ("p[%d]"):format(k) end
  local listed = {}
  for k = 1, dim do
    listed[k] = parameter(k)
  end
  local all = table.concat(tables.joined({ listed, fields(names or {}, parameter) }), ", ")
  local once = { ("local values, parameters = out[i], { %s }"):format(all) }
  local function cell(c) -- Rows are taken before the loop, as their checks would keep it scalar.
    if c > MAX_LOCALS then return input(c) end
    once[#once + 1] = ("local x%d = x[inputs + %d]"):format(c, c)
    return ("x%d[j]"):format(c)
  end
  local point = keys and ("{ %s }"):format(table.concat(fields(keys, cell), ", ")) or cell(1)
  local each = { CALL:format(point) }
  return kernel_of(dim, 1, { once = once, each = each }, model)
end

return source
