-- The formula of a curve to fit, and which of its names are parameters.
local errors = require("gpuea.base.errors")
local syntax = require("gpuea.base.formula")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local formula = { parse = syntax.parse }

---@param name string
---@param unused string[] inputs
---@return string # a suggestion, if the name looks like one of them mistyped
local function mistyped(name, unused)
  local function starts_alike(input) return input:sub(1, 1):lower() == name:sub(1, 1):lower() end
  return #name > 3 and #name < 100 and text.suggest(name, tables.filter(unused, starts_alike)) or ""
end

---Divides a formula's names into parameters and inputs. A name that is no input is a parameter,
---unless the parameters are declared, or it looks like a mistyped input.
---@param parsed ea.Formula
---@param available string[] the names of the inputs
---@param declared? string[] the parameters
---@param label string
---@return string[] parameters
---@return string[] inputs those that it uses
function formula.resolve(parsed, available, declared, label)
  local is_input, is_declared = tables.positions(available), tables.positions(declared or {})
  local used, parameters, inputs = tables.positions(parsed.names), {}, {}
  local unused = tables.filter(available, function(name) return not used[name] end)
  for _, name in ipairs(parsed.names) do
    local hint = not (is_input[name] or is_declared[name]) and mistyped(name, unused)
    if hint and (declared or hint ~= "") then
      local form = "%s: unknown name %s%s: it is not an input, nor listed in the option parameters"
      errors.fail(form, label, text.show(name), hint)
    end
    table.insert(is_input[name] and not is_declared[name] and inputs or parameters, name)
  end
  if not inputs[1] then
    local shown = table.concat(available, ", ", 1, math.min(#available, 20))
    local form = "%s: unknown name: none of its names (%s) is an input (%s)"
    errors.fail(form, label, table.concat(parsed.names, ", "), shown)
  end
  if not parameters[1] then errors.fail("%s: it has no parameter to fit", label) end
  for _, name in ipairs(declared or {}) do
    if not used[name] then errors.fail("%s: it has no parameter %s", label, text.show(name)) end
  end
  return declared or parameters, inputs
end

return formula
