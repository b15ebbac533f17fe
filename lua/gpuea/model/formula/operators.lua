-- Operators that a user adds. A model has them written out, so its file holds no code.
local errors = require("gpuea.base.errors")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local tree = require("gpuea.model.formula.tree")

local operators = {}

---@param name any
---@param definition any a formula of x, or of x and y, as text or as a tree
---@return ea.DefinedOperator
function operators.define(name, definition)
  local label = "the operator " .. text.show(name)
  if type(name) ~= "string" or not name:find("^[%a_][%w_]*$") then
    errors.fail("%s: expected a name of letters, digits and underscores", label)
  elseif tree.ARITIES[name] then
    errors.fail("%s is built in", label)
  elseif type(definition) == "function" then
    errors.fail('%s: a model holds no code, so give it as a formula, such as "exp(-x^2)"', label)
  end
  local defined = { arity = 1, tree = tree.of(definition, label) }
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
