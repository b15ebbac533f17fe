-- The entries of a Lua config file, which runs with nothing but `math`, briefly, in little memory.
local errors = require("gpuea.base.errors")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")

local MAX_SOURCE_BYTES = 2 ^ 17 -- a long chain of `or` takes quadratic time to compile
local MAX_STEPS = 1e6
local MAX_SECONDS = 1 -- a step on a long text is slow
local MAX_KILOBYTES = 2048 -- one step can join 200 copies of all that
local CHUNK = "=config"

local STRINGS = getmetatable("")

---A table of `known` in which reading any other name is an error, as nil would drop the option.
---@param known table
---@param hint string
---@return table
local function strict(known, hint)
  local function read(_, name)
    if known[name] ~= nil then return known[name] end
    STRINGS.__index = string -- the chunk cannot catch the error, so it never sees this
    error(("unknown name %s%s"):format(text.show(name), hint), 2)
  end
  return setmetatable({}, { __index = read })
end

local function no_methods() error("text has no methods in a config file", 2) end

---@return fun() # a hook for every instruction, as a few can double a text to gigabytes
local function new_watch()
  local steps, deadline = 0, os.clock() + MAX_SECONDS
  local most_kilobytes = collectgarbage("count") + MAX_KILOBYTES
  return function()
    steps = steps + 1
    if steps % 64 == 0 and os.clock() > deadline then steps = math.huge end
    local excess = steps > MAX_STEPS and "runs too long"
      or collectgarbage("count") > most_kilobytes and "takes too much memory"
    if excess and debug.getinfo(2, "S").source == CHUNK then
      error("the config file " .. excess, 2)
    end
  end
end

---@param chunk function
---@return boolean ok
---@return any result
local function confined(chunk)
  jit.off(chunk, true) -- compiled code would not run the hook
  collectgarbage("stop")
  STRINGS.__index = no_methods -- no hook can stop `rep` or `find` halfway
  debug.sethook(new_watch(), "", 1)
  local ok, result = pcall(chunk)
  debug.sethook()
  STRINGS.__index = string
  collectgarbage("restart")
  return ok, result
end

---@param source string
---@param path string
---@return table settings the table that it returns, or else the globals that it sets
local function run(source, path)
  local globals = strict({ math = strict(math, " in math") }, " (text needs quotes)")
  local chunk, result = load(source, CHUNK, "t", globals)
  local ok = false
  if chunk then
    ok, result = confined(chunk)
  end
  if not ok then
    local line, cause = tostring(result):match("^config:(%d+): (.*)")
    errors.fail("%s:%s: %s", path, line or 1, cause or result)
  elseif result ~= nil and type(result) ~= "table" then
    errors.fail("%s:1: expected it to return a table, got %s", path, text.show(result))
  end
  return result or globals
end

---@param source string
---@return table<string, integer> # for each name, the first line that seems to set it
local function assignments(source)
  local lines = {}
  for number, line in ipairs(text_file.lines(source)) do
    for name in (line:find("^%s*%-%-") and "" or line):gmatch("%f[%w_-]([%w_-]+)[\"'%]]*%s*=") do
      lines[name] = lines[name] or number
    end
  end
  return lines
end

---@param source string
---@param path string
---@return ea.ConfigEntry[]
return function(source, path)
  if #source > MAX_SOURCE_BYTES then
    errors.fail("%s:1: too large for a Lua config file, which has 128 KiB at most", path)
  end
  local settings, lines, entries = run(source, path), assignments(source), {}
  for key, value in next, settings do
    if type(key) ~= "string" then errors.fail("%s:1: expected values by name", path) end
    entries[#entries + 1] = { key = key, value = value, line = lines[key] or 1 }
  end
  table.sort(entries, function(a, b) return a.key < b.key end)
  return entries
end
