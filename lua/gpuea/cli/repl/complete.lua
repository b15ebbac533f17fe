-- What Tab does. It only looks into tables: it calls no function, and no metamethod.
local layout = require("gpuea.cli.repl.layout")
local object = require("gpuea.base.object")
local scope = require("gpuea.cli.repl.scope")
local tables = require("gpuea.base.tables")
local tokens = require("gpuea.cli.repl.tokens")

local complete = {}

local MAX_INHERITED, MAX_LISTED = 10, 200

---@param value any
---@return table[] # where indexing looks, in order
local function tables_behind(value)
  local behind = {}
  for _ = 1, MAX_INHERITED do
    if type(value) == "table" then behind[#behind + 1] = value end
    local meta = debug.getmetatable(value)
    value = object.class_of(value) or meta and rawget(meta, "__index")
    if type(value) ~= "table" then break end
  end
  return behind
end

---@param value any
---@param key any
---@return any
local function field(value, key)
  for _, t in ipairs(tables_behind(value)) do
    if rawget(t, key) ~= nil then return rawget(t, key) end
  end
end

---The value of a path such as `a.b[1]["c"]`, or nil if it is anything else.
---@param list ea.Token[]
---@param last integer where the path ends
---@return any
local function value_at(list, last)
  local token, before = list[last], list[last - 1] or {}
  if not token then return nil end
  if token.text == "]" and before.kind == "literal" and (list[last - 2] or {}).text == "[" then
    return field(value_at(list, last - 3), tonumber(before.text) or before.text:sub(2, -2))
  end
  if token.kind ~= "name" or before.text == ":" then return nil end
  if before.text == "." then return field(value_at(list, last - 2), token.text) end
  return scope.value(token.text)
end

---@param value any
---@param methods boolean
---@return table<any, true> keys
local function members(value, methods)
  local keys = {}
  for _, t in ipairs(tables_behind(value)) do
    local of_a_class = t == object.class_of(value)
    for key, item in next, t do
      if methods and type(item) == "function" or not methods and not of_a_class then
        keys[key] = true
      end
    end
  end
  return keys
end

---@param keys table<any, any>
---@param start string
---@return string[]
local function matching(keys, start)
  local found = {}
  for key in pairs(keys) do
    local is_name = type(key) == "string" and key:match(tokens.NAME) == key
    if is_name and key:sub(1, #start) == start and (start ~= "" or not key:find("^__")) then
      found[#found + 1] = key
    end
  end
  table.sort(found)
  return found
end

---@param first string
---@param last string
---@return string # in whole characters
local function common_start(first, last)
  local length = #first
  while first:sub(1, length) ~= last:sub(1, length) or first:find("^[\128-\191]", length + 1) do
    length = length - 1
  end
  return first:sub(1, length)
end

---@param names string[]
---@param width integer
---@return string
local function listing(names, width)
  local shown = layout.columns({ unpack(names, 1, math.min(#names, MAX_LISTED)) }, width)
  return #names > MAX_LISTED and ("%s\nand %d more"):format(shown, #names - MAX_LISTED) or shown
end

---@param typed string the entry up to the cursor
---@param width integer of the terminal
---@return string? insertion
---@return string? listing of the choices, if they have nothing more in common
function complete.at_end(typed, width)
  local list = tokens.split(typed)
  local last = list[#list]
  local is_word = last and (last.kind == "name" or last.kind == "keyword")
  local at_member = last and (last.text == "." or last.text == ":")
  -- Anywhere else it is a plain tab, as in code that is pasted.
  if not (is_word or at_member) or last.last < #typed then return "\t" end
  local start = is_word and table.remove(list).text or ""
  local link = list[#list] and list[#list].text
  local keys = (link == "." or link == ":") and members(value_at(list, #list - 1), link == ":")
  keys = keys or tables.update(members(_G, false), tables.positions(scope.names()), tokens.KEYWORDS)
  local found = matching(keys, start)
  if not found[1] then return nil end
  local insertion = common_start(found[1], found[#found]):sub(#start + 1)
  if insertion == "" and found[2] then return nil, listing(found, width) end
  return insertion
end

return complete
