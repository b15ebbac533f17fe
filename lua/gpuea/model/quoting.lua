-- ARFF's quotes. The original BioHEL takes them for part of a value, so they are in its rule text.
local core = require("gpuea.core")
local text = require("gpuea.base.text")

local quoting = {}

local CONTROLS = { n = "\n", t = "\t", r = "\r" }

---@param written string
---@param first integer
---@return integer? # where the quote that opens at `first` closes, if one does
local function closing(written, first)
  local quote = written:match("^['\"]", first)
  local at = quote and written:find("[\\" .. quote .. "]", first + 1)
  while at and written:sub(at, at) == "\\" do
    at = written:find("[\\" .. quote .. "]", at + 2)
  end
  return at
end

---@param written string
---@param at integer just after a backslash
---@return string character
---@return integer length of its escape, without the backslash
local function unescape(written, at)
  local hex, octal = written:match("^u(%x%x%x%x)", at), written:match("^[0-7][0-7][0-7]", at)
  local point = hex and tonumber(hex, 16) or octal and tonumber(octal, 8) or 0
  if point > 0 and (point < 0xd800 or point >= 0xe000) then
    return core.read_json(('["\\u%04x"]'):format(point))[1], hex and 5 or 3
  end
  local letter = written:sub(at, at)
  return CONTROLS[letter] or letter, 1
end

---@param written string
---@return string? # the text inside, if all of it is in quotes
function quoting.unquote(written)
  if closing(written, 1) ~= #written then return nil end
  local pieces, at = {}, 2
  while at < #written do
    local piece, length = written:sub(at, at), 0
    if piece == "\\" then
      piece, length = unescape(written, at + 1)
    end
    pieces[#pieces + 1], at = piece, at + 1 + length
  end
  return table.concat(pieces)
end

---Cuts a list at the commas that are not inside a quoted value.
---@param written string
---@return string[] values trimmed, and still in their quotes
function quoting.split(written)
  local values, first = {}, 1
  written = written == "" and "" or written .. ","
  while first <= #written do
    local last = closing(written, written:find("%S", first) --[[@as integer]])
    local comma = last and select(2, written:find("^%s*,", last + 1)) or written:find(",", first)
    values[#values + 1], first = text.trim(written:sub(first, comma - 1)), comma + 1
  end
  return values
end

return quoting
