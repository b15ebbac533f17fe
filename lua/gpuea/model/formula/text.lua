-- A formula as people read it, which is also how a model's file holds it.
local infix = require("gpuea.model.formula.infix")
local text = require("gpuea.base.text")

local formula_text = {}

---@param name string of an attribute
---@return string
function formula_text.name(name)
  if name:find("^[%a_\128-\255][%w_\128-\255]*$") and name ~= "pi" then return name end
  return name:find("^[^`%c]+$") and "`" .. name .. "`" or text.quote(name)
end

---@param leaf ea.FormulaTerm
---@return string
local function cell(leaf)
  local name = formula_text.name(leaf.name)
  if leaf.op == "is" then return ("[%s = %s]"):format(name, text.quote(leaf.value)) end
  return leaf.op == "missing" and ("[%s is missing]"):format(name) or name
end

---@type fun(tree: ea.FormulaTerm): string
formula_text.of =
  infix.writer({ number = text.number, cell = cell, call = infix.calls({}), power = "^" })

return formula_text
