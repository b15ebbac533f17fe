-- Operators that a user adds. A model has them written out, so its file holds no code.
local errors = require("gpuea.base.errors")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local tree = require("gpuea.model.formula.tree")

local operators = {}

local OPERANDS = { "x", "y" }
local NO_BRANCHES = "it has a branch or a loop, where math.min, math.max or math.abs may serve"

---The compiler's own operations that are formulas under another name.
---@type table<string, fun(a: ea.FormulaTerm, b: ea.FormulaTerm): ea.FormulaTerm>
local REWRITTEN = {
  root = function(a) return { op = "sqrt", a } end,
  log2 = function(a) return { op = "div", { op = "log", a }, tree.number(math.log(2)) } end,
  min_or_first = function(a, b) return { op = "min", a, b } end,
  max_or_first = function(a, b) return { op = "max", a, b } end,
}

---@param f function
---@param label string
---@return ea.FormulaTerm
---@return integer arity
local function translated(f, label)
  local about, made = debug.getinfo(f, "u"), {}
  local arity = about.nparams
  if about.isvararg or not OPERANDS[arity] then
    errors.fail("%s: expected a Lua function with one named parameter or two", label)
  end
  local result, refusal = require("gpuea.compute.compiler").expression(f, arity)
  local function refuse(what)
    local form = "%s: a model holds no code, so it must be a formula of the built-in operators: %s"
    errors.fail(form, label, what)
  end
  local function term_of(node)
    if node.op == "constant" then return tree.number(node.value) end
    if node.op == "gene" then return { op = "name", name = OPERANDS[node.operand] } end
    if node.op == "select" or not node[1] then refuse(NO_BRANCHES) end
    if not (tree.ARITIES[node.op] or REWRITTEN[node.op]) then refuse("it uses " .. node.op) end
    if not made[node] then
      local a, b = term_of(node[1]), node[2] and term_of(node[2])
      made[node] = REWRITTEN[node.op] and REWRITTEN[node.op](a, b)
        or node.op == "mul" and node[1] == node[2] and { op = "square", a }
        or { op = node.op, a, b }
    end
    return made[node]
  end
  if not result then refuse(refusal or NO_BRANCHES) end
  return term_of(result), arity
end

---@param name any
---@param definition any a Lua function, or a formula of x, or of x and y, as text or as a tree
---@return ea.DefinedOperator
function operators.define(name, definition)
  local label = "the operator " .. text.show(name)
  if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
    errors.fail("%s: expected a name of letters, digits and underscores", label)
  elseif tree.ARITIES[name] then
    errors.fail("%s is built in", label)
  end
  local defined = { arity = 1 }
  if type(definition) == "function" then
    definition, defined.arity = translated(definition, label)
  end
  defined.tree = tree.of(definition, label)
  for _, leaf in ipairs(tree.cells(defined.tree)) do
    if leaf.op ~= "name" or leaf.name ~= "x" and leaf.name ~= "y" then
      errors.fail("%s: its operands are x and y, but it has %s", label, text.show(leaf.name))
    end
    if leaf.name == "y" then defined.arity = 2 end
  end
  return defined
end

---@param given any definitions by name
---@param caller string
---@return table<string, ea.DefinedOperator>
function operators.all(given, caller)
  if type(given or {}) ~= "table" then
    errors.fail("%s: operators: expected formulas by name, got %s", caller, text.show(given))
  end
  local all = {}
  for _, name in ipairs(tables.sorted_keys(given or {})) do
    all[name] = operators.define(name, given[name])
  end
  return all
end

return operators
