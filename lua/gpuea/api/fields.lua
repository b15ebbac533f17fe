-- Options and fields by name, for a host program. src/api/fields.c calls it.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local json = require("gpuea.base.json")
local object = require("gpuea.base.object")
local text = require("gpuea.base.text")

local fields = {}

---@alias ea.FieldType "number"|"numbers"|"text"|"object"|"json"

local LUA_TYPES = { number = "number", numbers = "table", text = "string" }
local NOUNS = { number = "a number", numbers = "a list of numbers", text = "text" }

---@param name string
---@return string|number
local function key_of(name) return name:match("^[1-9]%d*$") and tonumber(name) or name end

---@param written string
---@param name string
---@return any
local function read_json(written, name)
  local list, _, cause = core.read_json("[" .. written .. "]") -- only a list can hold a bare value
  if not list or #list ~= 1 then
    errors.fail("%s: expected one JSON value%s", name, cause and ": " .. cause or "")
  end
  if text.trim(written) == "null" then return nil end
  return (list or {})[1]
end

---@param options any
---@param name string?
---@param kind ea.FieldType
---@param value any
function fields.set(options, name, kind, value)
  if not name then return errors.fail("an option needs a name") end
  if type(options) ~= "table" or object.class_of(options) then
    errors.fail_as("type", "%s: only options can be set", name)
  end
  if kind == "json" and value then value = read_json(value, name) end
  options[key_of(name)] = value
end

---@param owner any
---@param name string?
---@param kind ea.FieldType
---@return any
function fields.get(owner, name, kind)
  local value = owner
  if name then
    if type(owner) ~= "table" then errors.fail_as("type", "%s has no fields", text.show(owner)) end
    value = owner[key_of(name)]
  end
  if kind == "object" then return value end
  if value == nil then errors.fail("there is no field %s", text.show(name)) end
  if kind == "json" then return json.encode_field(value) end
  if kind == "number" and type(value) == "boolean" then return value and 1 or 0 end
  if type(value) ~= LUA_TYPES[kind] then
    local form = "%s: expected %s, got %s"
    errors.fail_as("type", form, name or "the object", NOUNS[kind], text.show(value))
  end
  return value
end

return fields
