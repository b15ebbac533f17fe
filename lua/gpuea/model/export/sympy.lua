-- A formula as text for SymPy's `sympify` and `parse_expr`.
local dialect = require("gpuea.model.export.dialect")
local infix = require("gpuea.model.formula.infix")
local text = require("gpuea.base.text")

local quote = dialect.escaper("\\x%02x", '[%c"\\]')

---SymPy runs its input as Python, and has its own meaning for many words, such as E and gamma. It
---has none for a small letter with digits, so only such a name goes without quotes.
---@param leaf ea.FormulaTerm
---@return string
local function symbol(leaf)
  local name = leaf.name --[[@as string]]
  if leaf.op == "name" and name:find("^[a-z]_?%d*$") then return name end
  local suffix = leaf.op == "is" and "=" .. leaf.value or leaf.op == "missing" and " is missing"
  return ("Symbol(%s)"):format(quote(name .. (suffix or "")))
end

local FORMS = { abs = "Abs(%s)", log10 = "log(%s, 10)", min = "Min(%s, %s)", max = "Max(%s, %s)" }

local write =
  infix.writer({ number = text.number, cell = symbol, call = infix.calls(FORMS), power = "**" })

---@param content ea.ModelContent
---@return string
return function(content) return write(content.tree) .. "\n" end
