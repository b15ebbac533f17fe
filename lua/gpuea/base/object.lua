-- The library's objects: Lua tables that hide a handle of the core.
local errors = require("gpuea.base.errors")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local object = {}

---@type table<string, table> by name, for the manual
object.classes = {}

-- Each object's hidden state. It must not refer to the object, or neither would be collected.
local private = setmetatable({}, { __mode = "k" })

-- `string.format` calls `__tostring` and then writes on in LuaJIT's one buffer for strings. If the
-- collector has shrunk that buffer to less than it last held, the write goes past its end. So every
-- `__tostring` ends by emptying the buffer.
---@param describe fun(self: any): string
---@return fun(self: any): string
local function emptying_buffer(describe)
  local function guarded(self)
    local described, _ = describe(self), string.format("")
    return described
  end
  jit.off(guarded) -- Compiled code would leave that call out.
  return guarded
end

local GUARD = {
  __newindex = function(class, key, value)
    rawset(class, key, key == "__tostring" and emptying_buffer(value) or value)
  end,
}

---Makes a metatable that may be given a `__tostring`.
---@param fields? table
---@return table
function object.metatable(fields) return setmetatable(fields or {}, GUARD) end

---@param name string as messages call an instance
---@param parent? table whose methods, as they are now, it also has
---@return table
function object.class(name, parent)
  local class = object.metatable(tables.copy(parent or {}))
  class.__name, class.__index, class.__parent = name, class, parent
  object.classes[name] = class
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
function object.is(value, class)
  local own = private[value] and private[value].class
  while own and own ~= class do
    own = own.__parent
  end
  return own ~= nil
end

---@param value any
---@return table? class if it is one of the library's objects
function object.class_of(value) return private[value] and private[value].class end

---The hidden state of an instance. Anything else is an error.
---@param value any
---@param class table
---@param caller string
---@return table
function object.state(value, class, caller)
  local state = private[value]
  if state and state.class == class then return state end -- Every launch asks for each array.
  if not object.is(value, class) then
    local got = private[value] and private[value].class.__name or text.show(value)
    errors.fail_as("type", "%s: expected %s, got %s", caller, class.__name, got)
  end
  return private[value]
end

return object
