-- The library's objects: Lua tables that hide a handle of the core.
local errors = require("gpuea.errors")
local text = require("gpuea.text")

local object = {}

-- What users must not change, by object. No value refers to its own key, or neither would go.
local private = setmetatable({}, { __mode = "k" })

---@param name string as messages call an instance
---@return table
function object.class(name)
  local class = { __name = name }
  class.__index = class
  return class
end

---@generic T
---@param class T
---@param public table
---@param state table
---@return T
function object.new(class, public, state)
  state.class = class
  private[public] = state
  return setmetatable(public, class --[[@as table]])
end

---@param value any
---@param class table
---@return boolean
function object.is(value, class) return private[value] ~= nil and private[value].class == class end

---The hidden state of an instance. Anything else is an error.
---@param value any
---@param class table
---@param caller string
---@return table
function object.state(value, class, caller)
  if not object.is(value, class) then
    local got = private[value] and private[value].class.__name or text.show(value)
    errors.fail("%s: expected %s, got %s", caller, class.__name, got)
  end
  return private[value]
end

return object
