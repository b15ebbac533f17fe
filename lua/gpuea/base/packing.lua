-- Plain Lua values as bytes, exactly. Checkpoints hold these, so the tags are a format: see
-- docs/minimizing.md.
local errors = require("gpuea.base.errors")
local ffi = require("ffi")
local text = require("gpuea.base.text")

local packing = {}

packing.MAX_DEPTH = 20

---Fails unless `pack` would keep all of the value.
---@param value any
---@param caller string
---@param use "sent"|"saved"
---@param depth integer of the value in what is packed
---@param class? table of objects that the caller packs by itself
function packing.check(value, caller, use, depth, class)
  local kind = type(value)
  if class and getmetatable(value) == class then return end
  if kind == "table" and depth == packing.MAX_DEPTH then
    errors.fail("%s: the table holds itself, or nests over %d deep", caller, depth - 1)
  elseif kind == "table" and not getmetatable(value) then
    for key, item in pairs(value) do
      if type(key) ~= "number" and type(key) ~= "string" then
        errors.fail("%s: expected numbers and text as keys, got %s", caller, text.show(key))
      end
      packing.check(item, caller, use, depth + 1, class)
    end
  elseif kind ~= "number" and kind ~= "string" and kind ~= "boolean" and kind ~= "nil" then
    local form = "%s: only numbers, text, booleans and plain tables of them can be %s, not %s"
    errors.fail(form, caller, use, kind == "table" and "an object" or "a " .. kind)
  end
end

---@param numbers number[]
---@return string
local function doubles(numbers)
  ---@type any
  local array = ffi.new("double[?]", #numbers)
  for i, number in ipairs(numbers) do
    array[i - 1] = number
  end
  return ffi.string(array, 8 * #numbers)
end

---@param list table
---@return boolean
local function holds_only_numbers(list)
  local count = 0
  for _, item in pairs(list) do
    if type(item) ~= "number" then return false end
    count = count + 1
  end
  return count == #list and (count == 0 or next(list, count) == nil and list[1] ~= nil)
end

---@param a string|number
---@param b string|number
---@return boolean
local function before(a, b)
  if type(a) ~= type(b) then return type(a) == "number" end
  return a < b
end

---@param value any
---@param pieces string[]
---@param depth integer
local function put(value, pieces, depth)
  local kind, keys = type(value), {}
  if kind == "number" then
    pieces[#pieces + 1] = "n" .. doubles({ value })
  elseif kind == "string" then
    pieces[#pieces + 1] = "s" .. doubles({ #value })
    pieces[#pieces + 1] = value
  elseif kind ~= "table" or depth > packing.MAX_DEPTH then
    pieces[#pieces + 1] = value and "t" or "f"
  elseif holds_only_numbers(value) then
    pieces[#pieces + 1] = "l" .. doubles({ #value }) .. doubles(value)
  else
    for key in pairs(value) do
      keys[#keys + 1] = (type(key) == "number" or type(key) == "string") and key or nil
    end
    table.sort(keys, before)
    pieces[#pieces + 1] = "m" .. doubles({ #keys })
    for _, key in ipairs(keys) do
      put(key, pieces, depth + 1)
      put(value[key], pieces, depth + 1)
    end
  end
end

---Equal values give equal bytes. Anything but a number, a string, a boolean or a table of those
---becomes true.
---@param value any
---@return string
function packing.pack(value)
  local pieces = {}
  put(value, pieces, 0)
  return table.concat(pieces)
end

---@param bytes string
---@return any # it raises an error if they are not from `pack`
function packing.unpack(bytes)
  local at = 1
  local function take(count)
    assert(count >= 0 and count % 1 == 0 and at + count <= #bytes + 1, "it is cut short")
    at = at + count
    return bytes:sub(at - count, at - 1)
  end
  local function numbers(count)
    local taken, list = take(8 * count), {}
    ---@type any
    local array = ffi.new("double[?]", count + 1)
    ffi.copy(array, taken, #taken)
    for i = 1, count do
      local number = array[i - 1]
      list[i] = number == number and number or 0 / 0 -- other NaNs can be taken for pointers
    end
    return list
  end
  local function get()
    local tag, map = take(1), {}
    if tag == "t" or tag == "f" then return tag == "t" end
    local number = numbers(1)[1]
    if tag == "n" then return number end
    if tag == "s" then return take(number) end
    if tag == "l" then return numbers(number) end
    assert(tag == "m", "it has an unknown tag")
    for _ = 1, number do
      local key = get()
      map[key] = get()
    end
    return map
  end
  return get()
end

return packing
