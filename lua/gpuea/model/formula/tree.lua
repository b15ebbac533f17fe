-- The tree of a model's formula. It has only built-in operators, and is the very tree that its text
-- parses to.
local errors = require("gpuea.base.errors")
local syntax = require("gpuea.base.formula")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local tree = {}

tree.MAX_NODES = 1000

local POWERS = { square = 2, cube = 3 }
local OPPOSITES = { add = "sub", sub = "add" }
local CELLS = text.word_set("name is missing")

---The operators that are written as calls, with their numbers of operands.
tree.FUNCTIONS = tables.copy(syntax.FUNCTIONS, { square = 1, cube = 1, aq = 2 })
tree.ARITIES = tables.copy(tree.FUNCTIONS, { add = 2, sub = 2, mul = 2, div = 2, neg = 1 })

---An operator of the user's, as a formula of the names x and y.
---@class (private) ea.DefinedOperator
---@field arity integer
---@field tree ea.FormulaTerm

---@type ea.DefinedOperator
local ANALYTIC_QUOTIENT = { arity = 2, tree = syntax.parse("x / sqrt(1 + y^2)", "aq").tree }

---@param value number
---@return ea.FormulaTerm
function tree.number(value) return { op = "number", value = value == 0 and 0 or value } end

---@param node ea.FormulaTerm
---@return ea.FormulaTerm? # its exact opposite, if its text starts with a sign that can go
local function without_sign(node)
  if node.op == "number" then return node.value < 0 and tree.number(-node.value) or nil end
  if node.op == "neg" then return node[1] end
  local first = (node.op == "mul" or node.op == "div") and without_sign(node[1])
  return first and { op = node.op, first, node[2] } or nil
end

---Makes a node as a person would write it, such as `a - 2` for `a + -2`. No value changes by a bit.
---@param op string
---@param a ea.FormulaTerm
---@param b? ea.FormulaTerm
---@return ea.FormulaTerm
local function tidy(op, a, b)
  if POWERS[op] then return { op = "pow", a, tree.number(POWERS[op]) } end
  if op == "neg" and a.op == "number" then return tree.number(-a.value) end
  if op == "neg" and a.op == "neg" then return a[1] end
  local positive = b and OPPOSITES[op] and without_sign(b)
  return positive and tidy(OPPOSITES[op], a, positive) or { op = op, a, b }
end

---@class (private) ea.TreeReading
---@field label string what messages start with
---@field operators table<string, ea.DefinedOperator>
---@field nodes integer so far

---@param r ea.TreeReading
---@param node table
---@return ea.FormulaTerm
local function leaf_of(r, node)
  if node.op == "number" then
    if type(node.value) == "number" and math.abs(node.value) < math.huge then
      return tree.number(node.value)
    end
    errors.fail("%s: expected a finite number, got %s", r.label, text.show(node.value))
  elseif type(node.name) ~= "string" or node.op == "is" and type(node.value) ~= "string" then
    errors.fail("%s: a node %s lacks its name or value as text", r.label, text.show(node.op))
  end
  return { op = node.op, name = node.name, value = node.op == "is" and node.value or nil }
end

---@param r ea.TreeReading
---@param node any
---@param operands? table<string, fun(): ea.FormulaTerm> inside a user's operator, by name
---@return ea.FormulaTerm
local function written_out(r, node, operands)
  if type(node) ~= "table" then
    errors.fail("%s: expected a text or a tree, got %s", r.label, text.show(node))
  end
  if operands and node.op == "name" then return operands[node.name]() end
  r.nodes = r.nodes + 1
  if r.nodes > tree.MAX_NODES then
    errors.fail("%s: it has over %d nodes", r.label, tree.MAX_NODES)
  end
  if node.op == "number" or CELLS[node.op or false] then return leaf_of(r, node) end
  local own = r.operators[node.op or false] or node.op == "aq" and ANALYTIC_QUOTIENT
  local arity = own and own.arity or tree.ARITIES[node.op or false]
  if not arity then errors.fail("%s: unknown operator %s", r.label, text.show(node.op)) end
  if #node ~= arity then
    errors.fail("%s: %s takes %s, not %d", r.label, node.op, text.count(arity, "operand"), #node)
  end
  local function x() return written_out(r, node[1], operands) end
  local function y() return written_out(r, node[2], operands) end
  if own then return written_out(r, own.tree, { x = x, y = y }) end
  return tidy(node.op, x(), node[2] and y())
end

---Checks a formula, and writes out the user's operators in it.
---@param given any its text or its tree
---@param label string what messages start with
---@param operators? table<string, ea.DefinedOperator>
---@return ea.FormulaTerm
function tree.of(given, label, operators)
  if type(given) == "string" then
    local functions = tables.copy(tree.FUNCTIONS)
    for name, operator in pairs(operators or {}) do
      functions[name] = operator.arity
    end
    given = syntax.parse(given, label, functions).tree
  end
  return written_out({ label = label, operators = operators or {}, nodes = 0 }, given)
end

---@param node ea.FormulaTerm
---@param list? ea.FormulaTerm[] to add to
---@return ea.FormulaTerm[] # its nodes, each after its operands
function tree.postfix(node, list)
  list = list or {}
  for _, operand in ipairs(node) do
    tree.postfix(operand, list)
  end
  list[#list + 1] = node
  return list
end

---@param node ea.FormulaTerm
---@return ea.FormulaTerm[] # the leaves that read a cell
function tree.cells(node)
  return tables.filter(tree.postfix(node), function(each) return CELLS[each.op] ~= nil end)
end

---Counts the nodes. A square or a cube is one operator, as it is for a search.
---@param node ea.FormulaTerm
---@return integer
function tree.size(node)
  local size = 0
  for _, each in ipairs(tree.postfix(node)) do
    local exponent = each.op == "pow" and each[2].value
    size = size + ((exponent == POWERS.square or exponent == POWERS.cube) and 0 or 1)
  end
  return size
end

---@param node ea.FormulaTerm
---@return ea.FormulaTerm # its opposite, with the sign on its first factor
local function negated(node)
  if node.op ~= "mul" and node.op ~= "div" then return tidy("neg", node) end
  return { op = node.op, negated(node[1]), node[2] }
end

---@param node ea.FormulaTerm
---@return ea.FormulaTerm[] # what it adds up, each with its sign
function tree.terms(node)
  if not OPPOSITES[node.op] then return { node } end
  local terms = tree.terms(node[1])
  for _, term in ipairs(tree.terms(node[2])) do
    terms[#terms + 1] = node.op == "sub" and negated(term) or term
  end
  return terms
end

return tree
