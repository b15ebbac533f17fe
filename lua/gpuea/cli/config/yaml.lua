-- The entries of a YAML config file.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local schema = require("gpuea.base.schema")
local text_file = require("gpuea.base.text_file")

-- Lines that libyaml would blame on another line, or not explain.
local SLIPS = {
  { "\n[%w_-]+:[^%s]", "expected a space after the colon" },
  { "\n[%w_-]+[ \t]*=", 'expected "key: value", with a colon' },
  { "\n```", "a code fence is not YAML: remove this line" },
}

local NULLS = { null = true, Null = true, NULL = true, ["~"] = true }
local NOT_NULL = { delimiter = "~", missing = "NULL" } -- these are meant as they are written
local BOOLEANS = { ["true"] = true, True = true, ["false"] = false, False = false }
local MOST_DEPTH = 8

---YAML has no tabs in indentation and no no-break spaces, but people's files do.
---@param source string
---@return string
local function with_plain_spaces(source)
  local lines = text_file.lines(source)
  for i, line in ipairs(lines) do
    local start, rest = line:gsub("^([%w_-]*:?)\194\160", "%1 "):match("^([ \t-]*)(.*)$")
    lines[i] = start:gsub("\t", "  ") .. rest
  end
  return table.concat(lines, "\n")
end

---@param source string
---@param path string
---@param pattern string
---@param cause string
local function refuse(source, path, pattern, cause)
  local _, at = ("\n" .. source):find(pattern)
  if at then errors.fail("%s:%d: %s", path, text_file.line_at(source, at - 1), cause) end
end

---@param events ea.YamlEvent[]
---@param first integer
---@return boolean # whether only empty documents follow, as a last line of "---" makes one
local function is_blank(events, first)
  for at = first, #events do
    if events[at].text ~= "" then return false end
  end
  return true
end

---@param source string
---@param path string
---@return ea.YamlEvent[] # none, or those of a map
local function events_of(source, path)
  refuse(source, path, "%%TAG[ \t]", "a config file has no tags") -- many take quadratic time
  local parsed, events = pcall(core.parse_yaml, source, path)
  if parsed and is_blank(events, 1) then return {} end
  if parsed and events[1].type == "map" then return events end
  for _, slip in ipairs(SLIPS) do
    refuse(source, path, slip[1], slip[2])
  end
  if not parsed then error(events, 0) end
  error(('%s:%d: expected lines of the form "key: value"'):format(path, events[1].line), 0)
end

---@param events ea.YamlEvent[]
---@param at integer where a value starts
---@return string|string[]|nil value nil unless it is a scalar or a list of scalars
---@return integer last its last event, or the one that is amiss
local function value_at(events, at)
  if events[at].type ~= "list" then return events[at].text, at end
  local items = {}
  while events[at + #items + 1].type == "scalar" do
    items[#items + 1] = events[at + #items + 1].text
  end
  return events[at + #items + 1].type == "end" and items or nil, at + #items + 1
end

---No option gives the types within such a value, so its numbers and booleans are those of YAML.
---@param events ea.YamlEvent[]
---@param at integer where a value starts
---@param path string
---@param depth integer
---@return any value
---@return integer last its last event
local function nested_at(events, at, path, depth)
  local event, made = events[at], {}
  if event.type == "scalar" then
    if event.plain and BOOLEANS[event.text] ~= nil then return BOOLEANS[event.text], at end
    return event.plain and schema.read({ "", "number" }, event.text) or event.text, at
  elseif event.type == "alias" or depth > MOST_DEPTH then
    errors.fail("%s:%d: expected a few levels of lists and maps, with no alias", path, event.line)
  end
  while events[at + 1].type ~= "end" do
    local key = #made + 1 ---@type integer|string?
    if event.type == "map" then
      key, at = events[at + 1].text, at + 1
      local fault = not key and "expected a name" or made[key] ~= nil and key .. " is given twice"
      if fault then errors.fail("%s:%d: %s", path, events[at].line, fault) end
    end
    made[assert(key)], at = nested_at(events, at + 1, path, depth + 1)
  end
  return made, at + 1
end

---@param source string
---@param path string
---@param options ea.Option[]
---@return ea.ConfigEntry[]
return function(source, path, options)
  local events, entries, at = events_of(with_plain_spaces(source), path), {}, 2
  while events[at] and events[at].type ~= "end" do
    local key, line = events[at].text, events[at].line
    if not key then errors.fail("%s:%d: expected an option's name", path, line) end
    local value, last = value_at(events, at + 1)
    local option = schema.find(options, (tostring(key):gsub("-", "_")))
    if not value and option and option[2] == "table" then
      value, last = nested_at(events, at + 1, path, 1)
    elseif not value then
      local found = events[last].type == "alias" and ", not an alias" or ""
      errors.fail("%s:%d: %s: expected a plain value or a list of them%s", path, line, key, found)
    end
    if events[at + 1].plain and NULLS[value] and NOT_NULL[key] ~= value then value = nil end
    entries[#entries + 1], at = { key = key, value = value, line = line }, last + 1
  end
  if not is_blank(events, at + 1) then
    errors.fail("%s:%d: expected one document only", path, events[at + 1].line)
  end
  return entries
end
