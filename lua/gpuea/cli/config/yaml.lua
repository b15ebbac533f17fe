-- The entries of a YAML config file.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local text_file = require("gpuea.base.text_file")

-- Lines that libyaml would blame on another line, or not explain.
local SLIPS = {
  { "\n[%w_-]+:[^%s]", "expected a space after the colon" },
  { "\n[%w_-]+[ \t]*=", 'expected "key: value", with a colon' },
  { "\n```", "a code fence is not YAML: remove this line" },
}

local NULLS = { null = true, Null = true, NULL = true, ["~"] = true }
local NOT_NULL = { delimiter = "~", missing = "NULL" } -- these are meant as they are written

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

---@param source string
---@param path string
---@return ea.ConfigEntry[]
return function(source, path)
  local events, entries, at = events_of(with_plain_spaces(source), path), {}, 2
  while events[at] and events[at].type ~= "end" do
    local key, line = events[at].text, events[at].line
    if not key then errors.fail("%s:%d: expected an option's name", path, line) end
    local value, last = value_at(events, at + 1)
    if not value then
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
