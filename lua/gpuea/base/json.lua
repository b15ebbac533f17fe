-- JSON for results. Keys are sorted, so equal results give equal text.
local errors = require("gpuea.base.errors")
local text = require("gpuea.base.text")

local json = {}

local MAX_DEPTH = 50

---@param bytes string
---@return string
local function as_latin1(bytes)
  return (bytes:gsub(".", function(c) return ("\\u%04x"):format(c:byte()) end))
end

---@param value any
---@param depth integer
---@param infinities table<number, string>
---@return string
local function encode(value, depth, infinities)
  local kind = type(value)
  if kind == "string" then return text.replace_stray_bytes(text.quote(value), as_latin1) end
  if kind == "number" then
    return value - value == 0 and text.number(value) or infinities[value] or "null"
  end
  if kind == "boolean" then return tostring(value) end
  if kind ~= "table" then errors.fail("JSON cannot hold %s", text.show(value)) end
  if depth > MAX_DEPTH then errors.fail("JSON cannot hold a table nested so deeply") end
  local parts = {}
  if #value > 0 or (next(value) == nil and depth > 0) then
    for i, item in ipairs(value) do
      parts[i] = encode(item, depth + 1, infinities)
    end
    return "[" .. table.concat(parts, ", ") .. "]"
  end
  for key, item in next, value do
    parts[#parts + 1] = encode(tostring(key), depth, infinities)
      .. ": "
      .. encode(item, depth + 1, infinities)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ", ") .. "}"
end

---A table with items 1 to n is an array, and so is an empty one inside another.
---@param value any
---@return string
function json.encode(value) return encode(value, 0, {}) end

---As for a value inside another, but an infinity is a number too large to hold. NaN is null.
---@param value any
---@return string
function json.encode_field(value)
  return encode(value, 1, { [math.huge] = "1e999", [-math.huge] = "-1e999" })
end

return json
