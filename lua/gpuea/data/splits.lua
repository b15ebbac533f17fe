-- A column by which folds are made: one of groups that stay together, or one of times.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local splits = {}

---@type ea.Option
splits.GROUP = { "group", "string", help = "a column of subjects, each kept within one fold" }
---@type ea.Option
splits.ORDER = { "order", "string", help = "a column of times; folds then test on later rows" }

---@class (private) ea.Splits
---@field kind "group"|"order"
---@field name string of the column
---@field keys string for the rows of all ranks, as the core takes them

---@param options {group: string?, order: string?}
---@param caller string
---@return "group"|"order"? kind
---@return string name
function splits.chosen(options, caller)
  if options.group and options.order then
    errors.fail("%s: rows are split by group or by order, so give only one of them", caller)
  end
  local kind = options.group and "group" or options.order and "order" or nil
  return kind, options[kind]
end

---@param handle ea.Handle
---@param a integer an attribute
---@param kind "group"|"order"
---@param name string
---@return ea.Splits?
---@return integer? row the first whose cell is missing, if there are no splits
function splits.of(handle, a, kind, name)
  local keys, row = core.split_keys(handle, a, kind == "order")
  return keys and { kind = kind, name = name, keys = keys }, row
end

---@param kind "group"|"order"
---@param name string
---@return string
function splits.missing_message(kind, name)
  local form = "%s is missing, and every row needs a %s to be put in a fold"
  return form:format(text.show(name), kind == "group" and "group" or "time")
end

---@param handle ea.Handle
---@param attributes ea.Attribute[]
---@param kind "group"|"order"
---@param name string
---@param caller string
---@return ea.Splits
---@return integer attribute
function splits.of_attribute(handle, attributes, kind, name, caller)
  local names = tables.pluck(attributes, "name")
  local a, place = tables.positions(names)[name], caller .. ": " .. kind
  if not a then
    errors.fail("%s: there is no attribute %s%s", place, text.show(name), text.suggest(name, names))
  elseif kind == "order" and attributes[a].values then
    errors.fail("%s: %s is nominal: expected numbers or dates", place, text.show(name))
  end
  local made, row = splits.of(handle, a, kind, name)
  if not made then errors.fail("%s: row %d: %s", place, row, splits.missing_message(kind, name)) end
  ---@cast made -nil
  return made, a
end

---@param whole ea.Splits
---@param outline ea.Handle
---@param bytes string a part
---@return ea.Splits # for a copy of that part
function splits.select(whole, outline, bytes)
  return tables.copy(whole, { keys = core.select_keys(outline, bytes, whole.keys) })
end

return splits
