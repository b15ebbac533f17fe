-- Modules that load at their first call. Parsing Lua is most of the program's start-up, and a run
-- uses only a part of the library.
local lazy = {}

local targets = {} ---@type table<function, fun(): function>

---@param name string of a module
---@return any # a table that has a stand-in for each of its functions
function lazy.module(name)
  local function stand_in(module, key)
    local function target() return require(name)[key] end
    module[key] = function(...) return target()(...) end
    targets[module[key]] = target
    return module[key]
  end
  return setmetatable({}, { __index = stand_in })
end

---@param f function
---@return function # the one that `f` stands in for, or else `f`
function lazy.resolve(f) return targets[f] and targets[f]() or f end

return lazy
