-- Defines the functions of Lua's library that compile. They are known by identity, under any name.
local graph = require("gpuea.compute.compiler.graph")
local normal = require("gpuea.compute.normal")
local original = require("gpuea.compute.compiler.original")
local sort = require("gpuea.compute.compiler.sort")
local tables = require("gpuea.base.tables")
local value = require("gpuea.compute.compiler.value")

local library = {}

local base, bit, math = original._G, original.bit, original.math

local MAX_UNPACKED = 64
local SORT_FILE = debug.getinfo(sort.sort, "S").source:sub(2)

---The last argument is the number of results that the caller uses, if that is known.
---@alias ea.Builtin fun(g: ea.Graph, given: ea.Value[], captures: ea.Captures, wanted: any): any

---@type table<function, ea.Builtin>
local builtins = {}
library.builtins = builtins

---@param g ea.Graph
---@param given ea.Value[]
---@param k integer
---@return ea.Value
local function argument(g, given, k) return given[k] or value.of_plain(g, nil) end

---@param g ea.Graph
---@param v ea.Value
---@return ea.Node
local function operand(g, v) return value.number(g, v, "arithmetic on") end

---Defines a function from numbers to numbers.
---@param f function
---@param least integer arguments
---@param most integer that it looks at
---@param compute fun(g: ea.Graph, ...: ea.Node): ea.Node, ea.Node?
local function numeric(f, least, most, compute)
  builtins[f] = function(g, given)
    local numbers = {}
    for k = 1, math.max(least, math.min(#given, most)) do
      numbers[k] = operand(g, argument(g, given, k))
    end
    return tables.map({ compute(g, unpack(numbers)) }, function(x) return value.of_number(g, x) end)
  end
end

---@param g ea.Graph
---@param home table
---@param number? ea.Node
---@return ea.Node?
local function converted(g, home, number)
  return home == bit and number and g:apply("tobit", number) or number
end

---Defines a function of any number of arguments, which it combines from the left.
---@param home table
---@param name string
local function combining(home, name)
  builtins[home[name]] = function(g, given)
    local result = converted(g, home, operand(g, argument(g, given, 1)))
    for k = 2, #given do
      local v, present = given[k], given[k].present or g:constant(1)
      local item = value.choose(g, present, v, value.of_plain(g, 0))
      item.name = v.name
      local combined = g:apply(name, result, converted(g, home, operand(g, item)))
      result = g:apply("select", present, combined, result)
    end
    return {
      value.of_number(g, result --[[@as ea.Node]]),
    }
  end
end

local OF_TWO = graph.set("atan2 fmod ldexp pow lshift rshift arshift rol ror")
local OF_MANY = graph.set("min max band bor bxor")

for home, names in pairs({
  [math] = { "min", "max", "pow", unpack(graph.MATH) },
  [bit] = graph.BITS,
}) do
  for _, name in ipairs(names) do
    local count = OF_TWO[name] and 2 or 1
    if OF_MANY[name] then
      combining(home, name)
    else
      numeric(
        home[name],
        count,
        count,
        function(g, a, b) return g:apply(name, converted(g, home, a), converted(g, home, b)) end
      )
    end
  end
end

numeric(math.log, 1, 2, function(g, x, radix)
  if not radix then return g:apply("log", x) end
  return g:apply("mul", g:apply("log2", x), g:apply("div", 1, g:apply("log2", radix)))
end)
numeric(math.deg, 1, 1, function(g, x) return g:apply("mul", x, 180 / math.pi) end)
numeric(math.rad, 1, 1, function(g, x) return g:apply("mul", x, math.pi / 180) end)
numeric(math.modf, 1, 1, function(g, x)
  local whole = g:apply("select", g:apply("lt", x, 0), g:apply("ceil", x), g:apply("floor", x))
  local zero = g:apply("mul", g:apply("max", g:apply("min", x, 1), -1), 0) -- with the sign of x
  return whole, g:apply("select", g:apply("eq", x, whole), zero, g:apply("sub", x, whole))
end)
numeric(math.frexp, 1, 1, function(g, x) return g:apply("mantissa", x), g:apply("exponent", x) end)
numeric(normal, 0, 0, function(g) return g:append({ op = "draw", normal = true }) end)
numeric(math.random, 0, 2, function(g, low, high)
  local share = g:append({ op = "draw", whole = low ~= nil })
  if not low then return share end
  local span = high and g:apply("add", g:apply("sub", high, low), 1) or low
  return g:apply("add", g:apply("floor", g:apply("mul", share, span)), high and low or 1)
end)

builtins[base.tonumber] = function(g, given)
  local v = argument(g, given, 1)
  if given[2] and given[2].tag.value ~= value.NIL and given[2].number.value ~= 10 then
    g:refuse("tonumber with a base")
  end
  if v.object then g:refuse("tonumber of %s", value.describe(v)) end
  if v.number.blank then v.number.blank.taken_for_plain = true end
  local tag = g:apply("select", g:apply("eq", v.tag, value.NUMBER), value.NUMBER, value.NIL)
  return { { tag = tag, number = v.number } }
end

---@param v? ea.Value
---@return string?
local function text_of(v)
  return v and value.type(v) == "string" and not v.object.members[2] and v.object.members[1] or nil
end

---This stands for the iterator that ipairs gives a generic `for`.
---@type ea.Object
library.IPAIRS = { kind = "function" }

builtins[base.ipairs] = function(g, given)
  return { value.of_object(g, library.IPAIRS), argument(g, given, 1), value.of_plain(g, 0) }
end

builtins[base.error] = function(g, given) value.fail(g, text_of(given[1]) or "error") end

builtins[base.assert] = function(g, given)
  value.require(g, value.truth(g, argument(g, given, 1)), text_of(given[2]) or "assertion failed!")
  return given
end

builtins[base.type] = function(g, given, captures)
  return {
    captures:literal(
      g,
      value.type(argument(g, given, 1)) or g:refuse("the type of a value whose type varies")
    ),
  }
end

---@param g ea.Graph
---@param items ea.Value[]
---@return ea.Node
local function count_of(g, items)
  local count = g:constant(0)
  for _, v in ipairs(items) do
    count = g:apply("add", count, v.present or 1)
  end
  return count
end

---@param g ea.Graph
---@param position ea.Node which counts from the end if it is negative
---@param count ea.Node
---@return ea.Node # counted from the start
local function from_start(g, position, count)
  local back = g:apply("add", g:apply("ceil", position), g:apply("add", count, 1))
  local first = g:apply("select", g:apply("lt", position, 0), back, g:apply("floor", position))
  local fits = g:apply("select", g:apply("le", position, -1), 1, g:apply("le", 1, position))
  fits = g:apply("select", fits, g:apply("le", 1, first), 0)
  value.require(g, fits, "bad argument #1 to 'select' (index out of range)")
  return first
end

builtins[base.select] = function(g, given, _, wanted)
  local items, results = { unpack(given, 2) }, {}
  local count = count_of(g, items)
  if text_of(given[1]) == "#" then return { value.of_number(g, count) } end
  local first = from_start(g, value.number(g, argument(g, given, 1), "select with"), count)
  if first.value then
    return first.value >= 1 and first.value <= #items and { unpack(items, first.value) } or {}
  end
  for k = 1, math.min(wanted or #items, #items) do
    local v = value.of_plain(g, nil)
    for at = k, #items do
      v = value.choose(g, g:apply("eq", first, at - k + 1), items[at], v)
    end
    v.present, results[k] = g:apply("le", g:apply("add", first, k - 1), count), v
  end
  return results
end

---Unpacks a number of items that only a run can tell, as an objective with many values does.
---@param g ea.Graph whose `most_unpacked` bounds that number
---@param first integer
---@param last ea.Node
---@param item_at fun(key: ea.Value): ea.Value
---@return ea.Value[]
local function unpack_varying(g, first, last, item_at)
  local items, most = {}, g.most_unpacked
  local message = ("unpack gives more than %d values, which is too many"):format(most)
  value.require(g, g:apply("lt", last, first + most), message)
  for k = first, first + most - 1 do
    local present = g:apply("le", k, last)
    local item = item_at(value.of_number(g, g:apply("select", present, k, first)))
    item = value.choose(g, present, item, value.of_plain(g, nil))
    item.present, items[#items + 1] = present, item
  end
  return items
end

builtins[base.unpack] = function(g, given)
  local list, items = argument(g, given, 1), {}
  local object = value.object(g, list, "index", "unpacking")
  local own = object.own and object:own(g) or object
  local first = given[2] and value.number(g, given[2], "unpacking from") or g:constant(1)
  local varies = g.most_unpacked and object.is_filled_in_loop and object:is_filled_in_loop()
  local fixed = not (given[3] or varies) and object.fixed_length and object:fixed_length(g, list)
  local last = given[3] and value.number(g, given[3], "unpacking to")
    or fixed and g:constant(fixed)
    or object:length(g, list)
  local function item_at(key) return own:index(g, list, key, true) end
  if g.most_unpacked and first.value and first.value % 1 == 0 and not last.value then
    return unpack_varying(g, first.value, last, item_at)
  end
  if
    not (first.value and last.value and last.value - first.value < MAX_UNPACKED)
    or first.value % 1 ~= 0
    or last.value % 1 ~= 0
  then
    g:refuse("unpack, except of up to %d items whose number never varies", MAX_UNPACKED)
  end
  for k = first.value, last.value do
    items[#items + 1] = item_at(value.of_plain(g, k))
  end
  return items
end

builtins[original.table.insert] = function(g, given)
  if #given ~= 2 then g:refuse("table.insert, except at the end") end
  local object = value.object(g, given[1], "store", "inserting into")
  object:store(
    g,
    given[1],
    value.of_number(g, g:apply("add", object:length(g, given[1]), 1)),
    given[2]
  )
  return {}
end

---These are compiled from Lua that does the same.
---@type table<function, function>
library.IN_LUA = { [original.table.sort] = sort.sort }

---@param proto ea.Prototype
---@return boolean
function library.is_hidden(proto) return proto.source == SORT_FILE end

numeric(
  sort.within,
  2,
  2,
  function(g, index, last) return g:append({ op = "fit", index, g:constant(1), last }) end
)

builtins[base.require] = function(g, given, captures)
  local name = text_of(given[1]) or g:refuse("require of a name that is not constant")
  local found, module = pcall(require, name)
  if not found or type(module) ~= "table" and type(module) ~= "function" then
    g:refuse("require(%q), which gives no table or function", name)
  end
  return { value.of_object(g, captures:family({ module })) }
end

local BEYOND = {
  ["I/O"] = { io, os, { print } },
  strings = { string, { tostring } },
  ["the FFI"] = { (require("ffi")) },
}

---@param f function
---@return string? # the part of Lua's library that it belongs to, if none of that compiles
function library.beyond(f)
  for part, modules in pairs(BEYOND) do
    for _, module in ipairs(modules) do
      for _, member in pairs(module) do
        if member == f then return part end
      end
    end
  end
end

return library
