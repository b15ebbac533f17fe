-- Splits Lua source into tokens, just finely enough to find its names and where statements end.
local text = require("gpuea.base.text")

local tokens = {}

---@class (private) ea.Token
---@field kind "name"|"keyword"|"literal"|"symbol"|"comment"|"unfinished"
---@field text string
---@field last integer the position of its last byte

tokens.NAME = "[%a_\128-\255][%w_\128-\255]*"

---@type table<string, any>
tokens.KEYWORDS = text.word_set([[and break do else elseif end false for function goto if in local
  nil not or repeat return then true until while]])

---@param source string
---@param at integer where the opening quote is
---@return integer? last
local function end_of_quoted(source, at)
  local special = "[\\" .. source:sub(at, at) .. "]"
  local found = source:find(special, at + 1)
  while found and source:sub(found, found) == "\\" do
    found = source:find(special, found + 2)
  end
  return found
end

---@param source string
---@param at integer
---@return string kind
---@return integer? last nil if it is unfinished
local function scan(source, at)
  local function last_of(pattern) return (select(2, source:find(pattern, at))) end
  local dashes, level = source:match("^(%-?%-?)%[(=*)%[", at)
  if level and dashes ~= "-" then
    return dashes == "" and "literal" or "comment", last_of("%]" .. level .. "%]")
  end
  if last_of("^%-%-") then return "comment", last_of("^[^\r\n]*") end
  if last_of("^[\"']") then return "literal", end_of_quoted(source, at) end
  local name = source:match("^" .. tokens.NAME, at)
  if name then return tokens.KEYWORDS[name] and "keyword" or "name", at + #name - 1 end
  local number = last_of("^%.?%d[%w.]*") or last_of("^%.%.%.")
  if number then return "literal", number end
  return "symbol", last_of("^%.%.") or last_of("^::") or at
end

---@param source string
---@return ea.Token[]
function tokens.split(source)
  local list, at = {}, source:find("%S")
  while at do
    local kind, last = scan(source, at)
    kind, last = last and kind or "unfinished", last or #source
    if kind ~= "comment" then
      list[#list + 1] = { kind = kind, text = source:sub(at, last), last = last }
    end
    at = source:find("%S", last + 1)
  end
  return list
end

return tokens
