-- Gives the problem that a bundled example would search, so that a benchmark measures its code.
local core = require("gpuea.core")
local ea = require("gpuea")
local tables = require("gpuea.base.tables")

---@param name string a file of examples/, without its ending
---@param given table<string, any> the values of its own flags
---@return table<string, any> options of `ea.minimize`
---@return table? shown what it gives to `search:report`
return function(name, given)
  local problem, shown
  local search = {}
  function search.minimize(_, options) problem = options end
  function search.report(_, more) shown = more end

  local library = setmetatable({}, { __index = ea })
  function library.search_options(declaration)
    local defaults = {}
    for _, option in ipairs(declaration) do
      defaults[option[1]] = option.default
    end
    return tables.copy(defaults, given), search
  end

  local globals = setmetatable({}, { __index = _G })
  function globals.require(module)
    if module == "gpuea" then return library end
    local path = ("examples/%s.lua"):format(module)
    return assert(load(assert(core.embedded(path)), "@" .. path, "t", globals))()
  end
  globals.require(name)
  return problem, shown
end
