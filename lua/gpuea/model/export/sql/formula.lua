-- A formula as one SQL expression. A step that is undefined gives NULL, where some databases would
-- raise an error, and the whole then falls back on the model's `otherwise`.
local errors = require("gpuea.base.errors")
local formula = require("gpuea.model.export.formula")
local infix = require("gpuea.model.formula.infix")
local syntax = require("gpuea.model.export.sql.syntax")

local d = syntax.dialect

local MOST_BYTES = 2 ^ 22

-- PostgreSQL raises an error if EXP underflows, and MySQL has no hyperbolic functions.
local FORMS = {
  div = "(@x / NULLIF(@y, 0))",
  sqrt = "CASE WHEN @x >= 0 THEN SQRT(@x) END",
  log = "CASE WHEN @x > 0 THEN LN(@x) END",
  log10 = "CASE WHEN @x > 0 THEN LOG10(@x) END",
  exp = "CASE WHEN @x < -745 THEN 0 WHEN @x <= 709.78 THEN EXP(@x) END",
  asin = "CASE WHEN ABS(@x) <= 1 THEN ASIN(@x) END",
  acos = "CASE WHEN ABS(@x) <= 1 THEN ACOS(@x) END",
  sinh = "CASE WHEN ABS(@x) <= 709.78 THEN (EXP(@x) - EXP(-@x)) / 2 END",
  cosh = "CASE WHEN ABS(@x) <= 709.78 THEN (EXP(@x) + EXP(-@x)) / 2 END",
  tanh = "CASE WHEN ABS(@x) > 20 THEN SIGN(@x) ELSE 1 - 2 / (EXP(2 * @x) + 1) END",
  min = "CASE WHEN @x <= @y THEN @x WHEN @x > @y THEN @y END",
  max = "CASE WHEN @x >= @y THEN @x WHEN @x < @y THEN @y END",
  pow = "CASE WHEN @x > 0 OR @x = 0 AND @y >= 0 OR @x < 0 AND @y = FLOOR(@y) "
    .. "THEN POWER(@x, @y) END",
}
local AS_DOUBLE = "(" .. syntax.ZERO .. " + %s)"

---@param node ea.FormulaTerm
---@return string
local function form_of(node)
  local exponent = node.op == "pow" and node[2].op == "number" and node[2].value
  if exponent and exponent % 1 == 0 then
    return exponent >= 0 and "POWER(@x, @y)" or "POWER(NULLIF(@x, 0), @y)"
  end
  local form = FORMS[node.op] or node.op:upper() .. (node[2] and "(@x, @y)" or "(@x)")
  return node.op == "exp" and AS_DOUBLE:format(form) or form
end

---@param node ea.FormulaTerm
---@param write ea.NodeWriter
---@return string
local function call(node, write)
  local operands = { x = write(node[1], infix.ATOM), y = node[2] and write(node[2], infix.ATOM) }
  local written = form_of(node):gsub("@(%l)", operands)
  if #written > MOST_BYTES then
    errors.fail("export: SQL has no variables, so it cannot hold functions nested this deeply")
  end
  return written
end

---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@return string
return function(content, columns)
  local cell = formula.cell_writer(d, content, columns)
  local function leaf_text(leaf)
    return leaf.op == "name" and cell(leaf) or AS_DOUBLE:format(cell(leaf))
  end
  local write = infix.writer({
    number = d.real,
    cell = leaf_text,
    call = call,
    special = function(node, own) return node.op == "div" and call(node, own) or nil end,
  })
  return ("COALESCE(%s, %s)"):format(write(content.tree), d.real(content.otherwise))
end
