-- Config files, in YAML or Lua: a value for some of a script's options.
local core = require("gpuea.core")
local errors = require("gpuea.errors")
local schema = require("gpuea.schema")
local text = require("gpuea.text")

local config = {}

local MAX_BYTES = 2 ^ 20
local MAX_LUA_STEPS = 1e7

---@class (private) ea.ConfigEntry
---@field key any
---@field value any
---@field place string the file, and the line if it is known

---@param path string
---@return string
local function read_file(path)
  local file, problem = io.open(path, "rb")
  if not file then error(problem, 0) end
  local content, failure = file:read(MAX_BYTES + 1)
  file:close()
  if failure then errors.fail("%s: %s", path, failure) end
  if content and #content > MAX_BYTES then errors.fail("%s: too large for a config file", path) end
  return content or ""
end

---@param events ea.YamlEvent[]
---@param at integer where a value starts
---@return string|string[]|nil value nil unless it is a scalar or a list of scalars
---@return integer next
local function yaml_value(events, at)
  if events[at].type ~= "list" then return events[at].text, at + 1 end
  local items = {}
  while events[at + #items + 1].type == "scalar" do
    items[#items + 1] = events[at + #items + 1].text
  end
  return events[at + #items + 1].type == "end" and items or nil, at + #items + 2
end

---@param path string
---@return ea.ConfigEntry[]
local function yaml_entries(path)
  local events, entries, at = core.parse_yaml(read_file(path), path), {}, 2
  if #events == 0 or events[1].text == "" then return entries end
  if events[1].type ~= "map" then
    errors.fail('%s:%d: expected lines of the form "key: value"', path, events[1].line)
  end
  while events[at].type ~= "end" do
    local entry = { key = events[at].text, place = ("%s:%d"):format(path, events[at].line) }
    if not entry.key then errors.fail("%s: expected an option's name", entry.place) end
    entry.value, at = yaml_value(events, at + 1)
    if not entry.value then
      errors.fail("%s: %s: expected a plain value or a list of them", entry.place, entry.key)
    end
    entries[#entries + 1] = entry
  end
  if events[at + 1] and events[at + 1].text ~= "" then
    errors.fail("%s:%d: expected one document only", path, events[at + 1].line)
  end
  return entries
end

---A table of `known` in which reading any other name is an error, as nil would drop the option.
---@param known table
---@param path string
---@param hint string
---@return table
local function strict(known, path, hint)
  local function read(_, name)
    if known[name] ~= nil then return known[name] end
    local line = debug.getinfo(2, "l").currentline
    errors.fail("%s:%d: unknown name %s%s", path, line, text.show(name), hint)
  end
  return setmetatable({}, { __index = read })
end

---Runs a chunk that can reach nothing but `math`, and not for long.
---@param source string
---@param path string
---@return table settings the table that it returns, or else the globals that it sets
local function run_lua(source, path)
  local globals = strict({ math = strict(math, path, " in math") }, path, " (text needs quotes)")
  local chunk, problem = load(source, "@" .. path, "t", globals)
  if not chunk then error(problem, 0) end
  jit.off(chunk, true) -- compiled code would not run the hook
  debug.sethook(
    function() errors.fail("%s: the config file runs too long", path) end,
    "",
    MAX_LUA_STEPS
  )
  local ok, result = pcall(chunk)
  debug.sethook()
  if not ok then error(result, 0) end
  if result ~= nil and type(result) ~= "table" then
    errors.fail("%s: expected it to return a table, got %s", path, text.show(result))
  end
  return result or globals
end

---@param path string
---@return ea.ConfigEntry[]
local function lua_entries(path)
  local source, entries = read_file(path), {}
  for key, value in next, run_lua(source, path) do
    local at = source:find("%f[%w_]" .. tostring(key):gsub("%p", "%%%0") .. "[\"'%]]*%s*=")
    local line = at and select(2, source:sub(1, at):gsub("\n", "")) + 1
    entries[#entries + 1] =
      { key = key, value = value, place = line and path .. ":" .. line or path }
  end
  table.sort(entries, function(a, b) return tostring(a.key) < tostring(b.key) end)
  return entries
end

---Reads a config file. A relative path in it starts at the file's own folder.
---@param path string
---@param options ea.Option[]
---@return table<string, any> values
---@return table<string, string> origins for messages, such as "run.yaml:3: max-rules"
function config.read(path, options)
  local values, origins = {}, {}
  for _, entry in ipairs((path:match("%.lua$") and lua_entries or yaml_entries)(path)) do
    local name = tostring(entry.key):gsub("-", "_")
    local option = name ~= "config" and schema.find(options, name)
    if not option then
      local hint = text.suggest(name, schema.names(options))
      error(("%s: unknown option %s%s"):format(entry.place, text.show(entry.key), hint), 0)
    end
    if values[name] ~= nil then errors.fail("%s: %s is given twice", entry.place, entry.key) end
    local convert = type(entry.value) == "string" and schema.read or schema.check
    local value, problem = convert(option, entry.value)
    if problem then errors.fail("%s: %s: %s", entry.place, entry.key, problem) end
    local is_file = option[1] == "objective" and type(value) == "string" and value:match("%.%l+$")
    if (option[2] == "path" or is_file) and not value:match("^/") then
      value = (path:match("^.*/") or "") .. value
    end
    values[name], origins[name] = value, ("%s: %s"):format(entry.place, entry.key)
  end
  return values, origins
end

return config
