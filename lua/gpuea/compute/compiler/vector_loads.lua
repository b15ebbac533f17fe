-- Finds the parallel loops of a kernel that go along rows. A card's thread then takes four
-- iterations at a time, and loads and stores their items as one vector (see EA_FOR_VEC4).
local graph = require("gpuea.compute.compiler.graph")
local simplify = require("gpuea.compute.compiler.simplify")
local tables = require("gpuea.base.tables")

local vector_loads = {}

---@class ea.Vec4
---@field access ea.Node the first load or store of the row
---@field loaded? boolean its items are needed before the loop's body
---@field stored? boolean and are written after it
---@field code? string

---Moves a node in front of the loop, if every iteration gives it the same value.
---@param node ea.Node
---@param loop ea.Loop
---@return boolean outside
local function hoist(node, loop)
  if not (node.block and graph.within(node.block.loop, loop)) then return true end
  if not simplify.is_pure(node) then return false end
  for _, operand in ipairs(node) do
    if not hoist(operand, loop) then return false end
  end
  for k, other in ipairs(node.block.nodes) do
    if other == node then table.remove(node.block.nodes, k) end
  end
  node.block = loop.head.dominator
  table.insert(node.block.nodes, node)
  return true
end

---@param node ea.Node a load or a store
---@param loop ea.Loop
---@param real string the type of the kernel's reals
---@return boolean
local function goes_along(node, loop, real)
  local array, column = node.array, node[2]
  return column.op == "sub"
    and column[1] == loop.index
    and column[2].value == 1
    and array.type == real
    and array.group == 0
    and (array.aligned or (array.pitch or 1) % 4 == 0)
    and not node.guarded
    and hoist(node[1], loop)
    and (not array.members or hoist(node[3], loop))
end

---@param list ea.Vec4[]
---@param node ea.Node
---@return ea.Vec4? # nil if another row of the same array, which may be the same one, is in the way
local function vec4_for(list, node)
  for _, vec4 in ipairs(list) do
    local other = vec4.access
    local same_row = other[1] == node[1] and (not node.array.members or other[3] == node[3])
    if other.array == node.array and same_row then return vec4 end
    if other.array == node.array and node.array.written then return nil end
  end
  list[#list + 1] = { access = node }
  return list[#list]
end

---@param block ea.Block
---@param loop ea.Loop
---@return boolean # whether every iteration passes it
local function always_runs(block, loop)
  for k = 2, #loop.head.entries do
    if not graph.dominates(block, loop.head.entries[k].from) then return false end
  end
  return true
end

---@param loop ea.Loop
---@param real string
local function find_in(loop, real)
  local list, vec4_of, index = {}, {}, loop.index --[[@as ea.Node]]
  if index[1].value ~= 1 or index[3].value ~= 1 then return end
  for _, parameter in ipairs(loop.head.parameters) do
    if parameter.gathering ~= "sum" and parameter.gathering ~= "product" then return end
  end
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(tables.copy_list(block.nodes)) do
      if graph.CHECKS[node.op] or node.op == "new" or block.loop ~= loop then return end
      if node.op == "assume" and not always_runs(block, loop) then return end -- a branch guards it
      if node.array and node.array.columns then
        local vec4 = goes_along(node, loop, real) and vec4_for(list, node)
        if not vec4 then return end
        local fills = node.op == "store"
          and always_runs(block, loop)
          and index[2].value == node.array.columns
        vec4.loaded = vec4.loaded or not fills and not vec4.stored
        vec4.stored, vec4_of[node] = vec4.stored or node.op == "store", vec4
      end
    end
  end
  for node, vec4 in pairs(vec4_of) do
    node.vec4, loop.vec4s = vec4, list
  end
end

---@param g ea.Graph
---@param fp64 boolean
function vector_loads.find(g, fp64)
  for _, block in ipairs(g.blocks) do
    local loop = block.loop
    if loop and loop.head == block and loop.shared and not loop.long then
      find_in(loop, fp64 and "fp64" or "fp32")
    end
  end
end

return vector_loads
