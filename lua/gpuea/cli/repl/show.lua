-- Any value, as the REPL prints it.
local front = require("gpuea.base.lazy").module("gpuea.cli.repl.front")
local layout = require("gpuea.cli.repl.layout")
local manual = require("gpuea.cli.manual")
local object = require("gpuea.base.object")
local plot = require("gpuea.cli.repl.plot")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local tokens = require("gpuea.cli.repl.tokens")
local views = require("gpuea.cli.repl.views")

local show = {}

local MAX_DEPTH, MAX_ITEMS, MAX_FIELDS = 4, 40, 60

---@param f function
---@return string
local function show_function(f)
  if debug.getinfo(f, "S").what == "C" then return tostring(f) end
  local names = tables.pluck(manual.function_entry(f, "function").params, "name")
  return ("function(%s)"):format(table.concat(names, ", "))
end

---@param key any
---@return string
local function show_key(key)
  if type(key) ~= "string" then return "[" .. tostring(key) .. "]" end
  local plain = key:match(tokens.NAME) == key and not tokens.KEYWORDS[key]
  return plain and key or "[" .. text.quote(key) .. "]"
end

---@param t table
---@param hidden? table<string, true>
---@return {key: any, name: string}[] # those outside its list, by name
local function fields_of(t, hidden)
  local fields = {}
  for key in next, t do
    local listed = type(key) == "number" and key % 1 == 0 and key >= 1 and key <= #t
    if not listed and not (hidden and hidden[key]) then
      fields[#fields + 1] = { key = key, name = show_key(key) }
    end
  end
  table.sort(fields, function(a, b) return a.name < b.name end)
  return fields
end

---On one line if they fit. Else plain values fill their lines, and others have a line each.
---@param items string[]
---@param plain boolean
---@param width integer
---@return string
local function in_braces(items, plain, width)
  local line = items[1] and "{ " .. table.concat(items, ", ") .. " }" or "{}"
  if text.length(line) < width and not line:find("\n") then return line end
  local body = plain and layout.wrap(table.concat(items, ", "), width - 3)
    or table.concat(items, ",\n")
  return "{\n  " .. body:gsub("\n", "\n  ") .. ",\n}"
end

---@param value any
---@return boolean
local function prints_itself(value)
  local meta = debug.getmetatable(value)
  return meta ~= nil and rawget(meta, "__tostring") ~= nil
end

---@param value any
---@param width integer
---@param around table[] the tables that it is in
---@param hidden? table<string, true> keys to leave out
---@return string
local function nested(value, width, around, hidden)
  if type(value) == "string" then return text.quote(value) end
  if type(value) == "function" then return show_function(value) end
  if type(value) ~= "table" or prints_itself(value) then return tostring(value) end
  if object.class_of(value) then return value.__name end
  for _, outer in ipairs(around) do
    if rawequal(outer, value) or #around == MAX_DEPTH then return "{...}" end
  end
  local items, inside, fields = {}, { value, unpack(around) }, fields_of(value, hidden)
  local numbers = not fields[1]
  for i = 1, math.min(#value, MAX_ITEMS) do
    items[i] = nested(rawget(value, i), width - 3, inside)
    numbers = numbers and type(rawget(value, i)) == "number"
  end
  if #value > MAX_ITEMS then items[#items + 1] = ("... %d more"):format(#value - MAX_ITEMS) end
  for i = 1, math.min(#fields, MAX_FIELDS) do
    local name, item = fields[i].name, rawget(value, fields[i].key)
    items[#items + 1] = name .. " = " .. nested(item, math.max(width - #name - 6, 20), inside)
  end
  if #fields > MAX_FIELDS then items[#items + 1] = ("... %d more"):format(#fields - MAX_FIELDS) end
  return in_braces(items, numbers, width)
end

---@param list any
---@return boolean
local function seems_front(list)
  local first = type(list) == "table" and rawget(list, 1)
  return type(first) == "table"
    and rawget(first, "values") ~= nil
    and rawget(first, "violation") ~= nil
end

---@param value any
---@param width integer of the terminal
---@return string
function show.value(value, width)
  if type(value) == "string" then return value end
  if type(value) ~= "table" then return nested(value, width, {}) end
  if object.class_of(value) and prints_itself(value) then return views.object(value, width) end
  local listed = seems_front(value) and front.view(value, width)
  if listed then return listed end
  local points = seems_front(rawget(value, "front")) and front.view(value, width)
  local drawn = points or plot.convergence(rawget(value, "history"), width)
  local hidden = { history = true, front = points and true or nil }
  if drawn then return nested(value, width, {}, hidden) .. "\n" .. drawn end
  return not prints_itself(value) and views.rules(value) or nested(value, width, {})
end

return show
