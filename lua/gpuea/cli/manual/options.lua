-- The options of a library function, taken from the very list that it checks them against.
local options = {}

-- These hand their options on to a function that their upvalues do not lead to.
local CHECKED_BY = {
  ["ea.problem"] = { "gpuea.optim.problem", "with_data" },
  ["ea.minimize"] = { "gpuea.optim.task", "read" },
  ["ea.maximize"] = { "gpuea.optim.task", "read" },
  ["ea.optimizer"] = { "gpuea.optim.task", "read" },
  ["Trees:data"] = { "gpuea.optim.trees.data", "new" },
}

local LUA_TYPES = { path = "string", list = "(string|number)[]" }

---@param value any
---@return boolean
local function is_option_list(value)
  local first = type(value) == "table" and rawget(value, 1)
  return type(first) == "table" and type(first[1]) == "string" and first[2] ~= nil
end

---@param f function
---@param depth integer how many local functions deep to look
---@return ea.Option[]?
local function list_in(f, depth)
  local nested
  for i = 1, debug.getinfo(f, "u").nups do
    local _, value = debug.getupvalue(f, i)
    if is_option_list(value) then return value end
    nested = nested or depth > 0 and type(value) == "function" and list_in(value, depth - 1)
  end
  return nested or nil
end

---@param f function that has a parameter of options
---@param name string its public one
---@return ea.Option[]?
function options.declared(f, name)
  local other = CHECKED_BY[name]
  return list_in(other and require(other[1])[other[2]] or f, 1)
end

---@param x any
---@return string
local function literal(x)
  if type(x) == "string" then return '"' .. x .. '"' end
  if type(x) ~= "number" then return type(x) == "table" and "{}" or tostring(x) end
  local fraction, exponent = math.frexp(x)
  if fraction == 0.5 and exponent > 20 then return "2^" .. exponent - 1 end
  return (("%g"):format(x):gsub("e%+?(%-?)0?", "e%1"))
end

---@param option ea.Option
---@return string? # nil if it takes anything
local function type_of(option)
  local kind = option[2]
  if type(kind) == "table" then return '"' .. table.concat(kind, '"|"') .. '"' end
  return kind ~= "any" and (LUA_TYPES[kind] or kind) or nil
end

---@param option ea.Option
---@return string?
local function range_of(option)
  local min, max = option.min and literal(option.min), option.max and literal(option.max)
  return min and max and min .. " to " .. max or min and "from " .. min or max and "to " .. max
end

---@class (private) ea.OptionItem: ea.Item
---@field range? string

---@param declared ea.Option[]
---@param fields ea.Item[] of the class that annotates them, which may know more
---@return ea.OptionItem[]
function options.items(declared, fields)
  local items, annotated = {}, {}
  for _, field in ipairs(fields) do
    annotated[field.name] = field
  end
  for i, option in ipairs(declared) do
    local field = annotated[option[1]] or {}
    items[i] = {
      name = option[1],
      type = field.type or type_of(option) or "any",
      range = range_of(option),
      default = option.default ~= nil and literal(option.default) or nil,
      note = option.help or field.note or "",
    }
  end
  return items
end

return options
