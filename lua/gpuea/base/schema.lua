-- Declared options: one description checks a function's table, a flag and a config key alike.
local errors = require("gpuea.base.errors")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local schema = {}

---@alias ea.OptionType "integer"|"number"|"boolean"|"string"|"path"|"list"|"table"|"function"|"any"

---@class ea.Option
---@field [1] string name, with underscores
---@field [2] ea.OptionType|string[] its type, or the words to choose from
---@field default? any
---@field min? number
---@field max? number
---@field help? string
---@field alone? string what its flag stands for if no value follows

local LARGEST_INTEGER = 2 ^ 53
local LUA_TYPES = { integer = "number", path = "string", list = "table" } -- where the names differ
local WORDS = { ["true"] = true, yes = true, on = true, ["false"] = false, no = false, off = false }

---@class (private) ea.Type
---@field noun string
---@field accepts fun(value: any, option: ea.Option): boolean
---@field read? fun(written: string): any

---@param value any
---@param option ea.Option
---@param limit number
---@return boolean
local function in_range(value, option, limit)
  return type(value) == "number"
    and value >= (option.min or -limit)
    and value <= (option.max or limit)
end

---@param written string
---@return number?
local function read_number(written)
  local value = written:match("^[-+%d.eE]+$") and tonumber(written)
  if not value then return nil end
  local rounded = written:match("^%d+$")
    and value >= LARGEST_INTEGER
    and text.number(value) ~= written
  return not rounded and value or nil
end

---@param value any
---@return boolean
local function is_text(value) return type(value) == "string" and not value:find("\0", 1, true) end

---@param value any
---@return boolean
local function is_list(value)
  if type(value) ~= "table" then return false end
  local count = 0
  for _, item in next, value do
    if not is_text(item) and type(item) ~= "number" then return false end
    count = count + 1
  end
  return count == #value
end

---@param written string
---@return string[]
local function split(written) return tables.map(text.matches(written, "[^,]+"), text.trim) end

---@type table<string, ea.Type>
local TYPES = {
  integer = {
    noun = "a whole number",
    accepts = function(v, option) return in_range(v, option, LARGEST_INTEGER) and v % 1 == 0 end,
    read = read_number,
  },
  number = {
    noun = "a number",
    accepts = function(v, option) return in_range(v, option, math.huge) and v - v == 0 end,
    read = read_number,
  },
  boolean = {
    noun = "true or false",
    accepts = function(v) return type(v) == "boolean" end,
    read = function(written) return WORDS[written:lower()] end,
  },
  string = { noun = "text", accepts = is_text },
  path = { noun = "a file's name", accepts = function(v) return is_text(v) and v ~= "" end },
  list = { noun = "a list", accepts = is_list, read = split },
  -- As a flag it is a list, and in a config file it may also have names and nest.
  table = { noun = "a list", accepts = function(v) return type(v) == "table" end, read = split },
  ["function"] = { noun = "a function", accepts = function(v) return type(v) == "function" end },
  any = { noun = "a value", accepts = function() return true end },
}

---@param option ea.Option
---@return ea.Type
local function type_of(option)
  local choices = option[2]
  if type(choices) ~= "table" then return TYPES[choices] end
  local function accepts(value)
    for _, choice in ipairs(choices) do
      if value == choice then return true end
    end
    return false
  end
  return { noun = "one of " .. table.concat(choices, ", "), accepts = accepts }
end

---@param option ea.Option
---@return string
local function expectation(option)
  local noun, min, max = type_of(option).noun, option.min, option.max
  if min and max then
    return ("%s from %s to %s"):format(noun, text.number(min), text.number(max))
  end
  if min then return ("%s of at least %s"):format(noun, text.number(min)) end
  return max and ("%s of at most %s"):format(noun, text.number(max)) or noun
end

---@param option ea.Option
---@param value any
---@return any value nil if it is not valid
---@return string? problem
function schema.check(option, value)
  if option[2] == "string" and type(value) == "number" then value = text.number(value) end
  if type_of(option).accepts(value, option) then return value end
  local problem = ("expected %s, got %s"):format(expectation(option), text.show(value))
  local lua_type = LUA_TYPES[option[2]] or type(option[2]) == "table" and type(option[2][1])
  errors.note(type(value) == (lua_type or option[2]) and "value" or "type", problem)
  return nil, problem
end

---Like `check`, for a value as a person typed it.
---@param option ea.Option
---@param written string
---@return any value
---@return string? problem
function schema.read(option, written)
  local read, value = type_of(option).read, nil
  if read then value = read(written) end
  if value == nil then value = written end
  return schema.check(option, value)
end

---@param options ea.Option[]
---@param name any
---@return ea.Option?
function schema.find(options, name)
  for _, option in ipairs(options) do
    if option[1] == name then return option end
  end
  return nil
end

---@param name string of an option
---@return string
function schema.flag(name) return "--" .. name:gsub("_", "-") end

---@param options ea.Option[]
---@param spell? fun(name: string): string
---@return string[]
function schema.names(options, spell)
  local names = {}
  for i, option in ipairs(options) do
    names[i] = spell and spell(option[1]) or option[1]
  end
  return names
end

---@param options ea.Option[]
---@param values table<string, any>
---@return table<string, any> # the values of those options only
function schema.pick(options, values)
  local picked = {}
  for _, name in ipairs(schema.names(options)) do
    picked[name] = values[name]
  end
  return picked
end

---@param key any that is none of the options
---@param options ea.Option[]
---@return string # the nearest name, or else all of them
local function hint_for(key, options)
  if type(key) ~= "string" then return "" end
  local names = tables.filter(schema.names(options), is_text)
  local nearest = text.suggest(key, names)
  return nearest ~= "" and nearest or ("; the options are %s"):format(table.concat(names, ", "))
end

---Checks a function's table of options, and returns a copy with the defaults filled in.
---@param options ea.Option[]
---@param given any
---@param caller string
---@return table<string, any>
function schema.apply(options, given, caller)
  if given == nil then given = {} end
  if type(given) ~= "table" then
    errors.fail_as("type", "%s: expected a table of options, got %s", caller, text.show(given))
  end
  local values = {}
  for _, option in ipairs(options) do
    local name = option[1]
    values[name] = option.default
    if rawget(given, name) ~= nil then
      local value, problem = schema.check(option, rawget(given, name))
      if problem then errors.fail("%s: %s: %s", caller, name, problem) end
      values[name] = value
    end
  end
  for key in next, given do
    if values[key] == nil then
      errors.fail_as(
        "type",
        "%s: unknown option %s%s",
        caller,
        text.show(key),
        hint_for(key, options)
      )
    end
  end
  return values
end

---Checks one argument of a function.
---@param option ea.Option
---@param value any
---@param caller string
---@return any
function schema.argument(option, value, caller)
  local checked, problem = schema.check(option, value)
  if problem then errors.fail("%s: %s: %s", caller, option[1], problem) end
  return checked
end

local DECLARATION = {
  { 1, "string" },
  { 2, "any" },
  { "default", "any" },
  { "min", "number" },
  { "max", "number" },
  { "help", "string" },
  { "alone", "string" },
}

---Checks an option that a script declares.
---@param declared any
---@return ea.Option
function schema.declare(declared)
  local option = schema.apply(DECLARATION, declared, "options")
  local name, kind = option[1], option[2]
  if not (name or ""):match("^%l[%l%d_]*$") or not (TYPES[kind] or is_list(kind)) then
    errors.fail(
      'options: expected { name, type } such as { "size", "integer" } for %s',
      text.show(name)
    )
  end
  if option.default ~= nil then schema.argument(option, option.default, "options: default") end
  return option
end

return schema
