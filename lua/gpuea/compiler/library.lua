-- The functions of Lua's library that compile. They are known by identity, under any name.
local graph = require("gpuea.compiler.graph")
local normal = require("gpuea.normal")
local value = require("gpuea.compiler.value")

local library = {}

local MAX_UNPACKED = 64

---@alias ea.Builtin fun(g: ea.Graph, given: ea.Value[], captures: ea.Captures): ea.Value[]?

---@type table<function, ea.Builtin>
local builtins = {}
library.builtins = builtins

---@param g ea.Graph
---@param given ea.Value[]
---@param k integer
---@return ea.Value
local function argument(g, given, k) return given[k] or value.of_plain(g, nil) end

---Defines a function from numbers to numbers.
---@param f function
---@param least integer arguments
---@param compute fun(g: ea.Graph, ...: ea.Node): ea.Node, ea.Node?
local function numeric(f, least, compute)
  builtins[f] = function(g, given)
    local numbers, results = {}, {}
    for k = 1, math.max(least, #given) do
      numbers[k] = value.number(g, argument(g, given, k), "arithmetic on")
    end
    for k, number in ipairs({ compute(g, unpack(numbers)) }) do
      results[k] = value.of_number(g, number)
    end
    return results
  end
end

local OF_TWO = graph.set("atan2 fmod ldexp pow lshift rshift arshift rol ror")
local OF_MANY = graph.set("min max band bor bxor")

for home, names in pairs({
  [math] = { "min", "max", "pow", unpack(graph.MATH) },
  [bit] = graph.BITS,
}) do
  for _, name in ipairs(names) do
    numeric(home[name], OF_TWO[name] and 2 or 1, function(g, ...)
      local numbers = { ... }
      for k, number in ipairs(home == bit and numbers or {}) do
        numbers[k] = g:apply("tobit", number)
      end
      if OF_TWO[name] then return g:apply(name, numbers[1], numbers[2]) end
      local result = OF_MANY[name] and numbers[1] or g:apply(name, numbers[1])
      for k = 2, OF_MANY[name] and #numbers or 0 do
        result = g:apply(name, result, numbers[k])
      end
      return result
    end)
  end
end

numeric(math.log, 1, function(g, x, base)
  if not base then return g:apply("log", x) end
  return g:apply("mul", g:apply("log2", x), g:apply("div", 1, g:apply("log2", base)))
end)
numeric(math.deg, 1, function(g, x) return g:apply("mul", x, 180 / math.pi) end)
numeric(math.rad, 1, function(g, x) return g:apply("mul", x, math.pi / 180) end)
numeric(math.modf, 1, function(g, x)
  local whole = g:apply("select", g:apply("lt", x, 0), g:apply("ceil", x), g:apply("floor", x))
  return whole, g:apply("select", g:apply("eq", x, whole), 0, g:apply("sub", x, whole))
end)
numeric(math.frexp, 1, function(g, x) return g:apply("mantissa", x), g:apply("exponent", x) end)
numeric(normal, 0, function(g) return g:append({ op = "draw", normal = true }) end)
numeric(math.random, 0, function(g, low, high)
  local share = g:append({ op = "draw", whole = low ~= nil })
  if not low then return share end
  local span = high and g:apply("add", g:apply("sub", high, low), 1) or low
  return g:apply("add", g:apply("floor", g:apply("mul", share, span)), high and low or 1)
end)
numeric(tonumber, 1, function(_, x) return x end)

---@param v? ea.Value
---@return string?
local function text_of(v)
  return v and value.type(v) == "string" and not v.object.members[2] and v.object.members[1] or nil
end

---What ipairs gives a generic `for`.
---@type ea.Object
library.IPAIRS = { kind = "function" }

builtins[ipairs] = function(g, given)
  return { value.of_object(g, library.IPAIRS), argument(g, given, 1) }
end

builtins[error] = function(g, given) value.fail(g, text_of(given[1]) or "error") end

builtins[assert] = function(g, given)
  value.require(g, value.truth(g, argument(g, given, 1)), text_of(given[2]) or "assertion failed!")
  return given
end

builtins[type] = function(g, given, captures)
  return {
    captures:literal(
      g,
      value.type(argument(g, given, 1)) or g:refuse("the type of a value whose type varies")
    ),
  }
end

builtins[select] = function(g, given)
  if text_of(given[1]) == "#" then return { value.of_plain(g, #given - 1) } end
  local k = value.number(g, argument(g, given, 1), "select with").value
  if not k or k < 1 or k % 1 ~= 0 then
    g:refuse("select with a position that is not a positive constant")
  end
  return { unpack(given, math.min(k, #given) + 1) }
end

builtins[unpack] = function(g, given)
  local list, items = argument(g, given, 1), {}
  local object = value.object(g, list, "index", "unpacking")
  local first = given[2] and value.number(g, given[2], "unpacking from") or g:constant(1)
  local fixed = not given[3] and object.fixed_length and object:fixed_length(g, list)
  local last = given[3] and value.number(g, given[3], "unpacking to")
    or fixed and g:constant(fixed)
    or object:length(g, list)
  if not (first.value and last.value and last.value - first.value < MAX_UNPACKED) then
    g:refuse("unpack, except of up to %d items whose number never varies", MAX_UNPACKED)
  end
  for k = first.value, last.value do
    items[#items + 1] = object:index(g, list, value.of_plain(g, k), true)
  end
  return items
end

builtins[table.insert] = function(g, given)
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

builtins[require] = function(g, given, captures)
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
