-- Lets one variable hold either a local list, or numbers from outside: an objective's genes, or a
-- kernel's list or row. Only a local table has the tag OBJECT, so each use branches on that.
local control = require("gpuea.compute.compiler.control")
local value = require("gpuea.compute.compiler.value")

local either = {}

---@class ea.Either: ea.Object
---@field outside ea.Object
---@field made ea.LocalTable
local Either = { kind = "table" }
Either.__index = Either

---@param outside ea.Object
---@param made ea.LocalTable
---@return ea.Either
function either.new(outside, made)
  local self = { outside = outside, made = made }
  return setmetatable(self, Either)
end

---A read may be moved out of its branch, so each side sees a number that is harmless to it.
---@param g ea.Graph
---@param of ea.Value
---@param use fun(object: any, side: ea.Value): ea.Value?
---@return ea.Value?
function Either:on_each_side(g, of, use)
  local is_local, results, edges = g:apply("eq", of.tag, value.OBJECT), {}, {}
  local sides = {
    value.of_object(g, self.made, g:apply("select", is_local, of.number, 0)),
    { tag = of.tag, number = g:apply("select", is_local, 0, of.number), object = self.outside },
  }
  for k, edge in ipairs({ g:leave(is_local) }) do
    g:open({ edge })
    sides[k].name = of.name
    results[k] = use(sides[k].object, sides[k])
    edges[k] = g:leave()
  end
  g:open(edges)
  return results[1] and control.merge(g, results)
end

function Either:index(g, of, key, tested)
  return self:on_each_side(
    g,
    of,
    function(object, side) return object:index(g, side, key, tested) end
  )
end

function Either:store(g, of, key, item)
  self:on_each_side(g, of, function(object, side) object:store(g, side, key, item) end)
end

---@param method "length"|"run_length"
---@return fun(self: ea.Either, g: ea.Graph, of: ea.Value): ea.Node
local function measuring(method)
  return function(self, g, of)
    local function measure(object, side)
      return value.of_number(g, (object[method] or object.length)(object, g, side))
    end
    return self:on_each_side(g, of, measure).number
  end
end

Either.length, Either.run_length = measuring("length"), measuring("run_length")

---@param loop? ea.Loop
function Either:keep_for(loop) self.made:keep_for(loop) end

return either
