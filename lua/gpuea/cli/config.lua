-- Config files, in YAML or Lua: a value for some of a script's options.
local errors = require("gpuea.base.errors")
local lua_entries = require("gpuea.cli.config.sandbox")
local run_files = require("gpuea.base.run_files")
local schema = require("gpuea.base.schema")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")
local yaml_entries = require("gpuea.cli.config.yaml")

local config = {}

---@class (private) ea.ConfigEntry
---@field key string
---@field value any nil leaves the option unset
---@field line integer

---@param path string
---@return string # with its last slash. A pipe has none, so its paths start at the working folder
local function folder_of(path)
  if path == "/dev/stdin" or path:find("^/dev/fd/") or path:find("^/proc/self/fd/") then
    return ""
  end
  return path:match("^.*/") or ""
end

---@param key string
---@param options ea.Option[]
---@param place string
---@return ea.Option
local function option_of(key, options, place)
  local name = key:gsub("-", "_")
  if name == "config" then errors.fail("%s: a config file cannot name another", place) end
  local option = schema.find(options, name)
  if option then return option end
  local hint = text.suggest(name:lower(), schema.names(options))
  error(("%s: unknown option %s%s"):format(place, text.show(key), hint), 0)
end

---@param option ea.Option
---@param given any
---@param origin string
---@param path string of the config file
---@return any
local function value_of(option, given, origin, path)
  if given == "" and option[2] ~= "list" then errors.fail("%s has no value", origin) end
  local convert = type(given) == "string" and schema.read or schema.check
  local value, problem = convert(option, given)
  if problem then errors.fail("%s: %s", origin, problem) end
  local relative = run_files.named_by(option, value) and value ~= "-" and not value:find("^/")
  return relative and folder_of(path) .. value or value
end

---Any fault is raised as "path:line: cause".
---@param bytes string
---@param path string tells the language, and where relative paths start
---@param options ea.Option[]
---@return table<string, any> values
---@return table<string, string> origins for messages, such as "run.yaml:3: max-rules"
function config.parse(bytes, path, options)
  local entries_of = path:lower():find("%.lua$") and lua_entries or yaml_entries
  local values, origins, seen = {}, {}, {}
  for _, entry in ipairs(entries_of(text_file.decode(bytes, path), path, options)) do
    local place = ("%s:%d"):format(path, entry.line)
    local option = option_of(entry.key, options, place)
    local name, origin = option[1], place .. ": " .. entry.key
    if seen[name] then errors.fail("%s is given twice", origin) end
    seen[name] = true
    if entry.value ~= nil then
      values[name], origins[name] = value_of(option, entry.value, origin, path), origin
    end
  end
  return values, origins
end

return config
