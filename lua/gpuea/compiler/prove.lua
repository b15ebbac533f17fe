-- Removes the checks that cannot fail, given the ranges of types.lua.
local graph = require("gpuea.compiler.graph")

local prove = {}

---@param index ea.Node
---@param first number
---@param last ea.Node
---@return boolean
local function lies_within(index, first, last)
  if index.type ~= "int" or index.low < first then return false end
  local ends_there = index.op == "index" and (index[3].low > 0 and index[2] or index[1]) == last
  return index.high <= last.low or ends_there
end

---The indices that a store has surely set by the time that `read` runs.
---@param put ea.Node
---@param read ea.Node
---@return number? first
---@return number? last
local function filled_by(put, read)
  local index, loop = put[2], put.block.loop
  if index.low == index.high and put.id < read.id and graph.dominates(put.block, read.block) then
    return index.low, index.high
  end
  if
    not loop
    or loop.index ~= index
    or index.type ~= "int"
    or math.abs(index[3].value or 0) ~= 1
  then
    return nil
  end
  for k = 2, #loop.head.entries do
    if not graph.dominates(put.block, loop.head.entries[k].from) then return nil end
  end
  local after = loop.head.exits[2].to
  if
    #after.entries > 1
    or not graph.dominates(after, read.block)
    or graph.within(put[1].block.loop, loop)
  then
    return nil
  end
  if index[3].value == 1 then return index[1].high, index[2].low end
  return index[2].high, index[1].low
end

---@param read ea.Node a tag or a length
---@param from number
---@return number # the last index up to which all from `from` are surely set
local function filled_from(read, from)
  local last = from - 1
  repeat
    local before = last
    for _, put in ipairs(read.cell.puts) do
      local low, high = filled_by(put, read)
      if low and high and put[1] == read[1] and low <= last + 1 then
        last = math.max(last, math.floor(high))
      end
    end
  until last == before
  return last
end

---@param cell ea.Cell
---@return ea.Node? # the tag of all that is stored there, unless that is nil
local function only_tag(cell)
  local tag = cell.puts[1] and cell.puts[1][3]
  for _, put in ipairs(cell.puts) do
    if put[3] ~= tag then return nil end
  end
  return tag and (tag.value or 0) > 0 and tag or nil
end

---@type table<string, fun(g: ea.Graph, node: ea.Node): ea.Node|false|nil>
local PROVE = {}

function PROVE.check(_, node) return lies_within(node[1], node[2].low, node[3]) and node[1] end

function PROVE.room(g, node)
  return lies_within(node[1], 0, { op = "constant", id = g.count, low = node.cell.capacity })
    and not node.cell.guessed
    and node[1]
end

PROVE.fit, PROVE.slot = PROVE.check, PROVE.room

function PROVE.tobit(_, node) return node[1].type == "int" and node[1] end

function PROVE.tag(g, node)
  if not node.cell.puts[1] then return g:constant(0) end
  local tag, index = only_tag(node.cell), node[2]
  for _, put in ipairs(tag and node.cell.puts or {}) do
    local same = put[1] == node[1] and put[2] == index
    if same and put.id < node.id and graph.dominates(put.block, node.block) then return tag end
  end
  return tag and index.high <= filled_from(node, index.low) and tag
end

function PROVE.length(g, node)
  local full = only_tag(node.cell) and filled_from(node, 1) == node.cell.capacity
  return full and g:constant(node.cell.capacity)
end

---@param g ea.Graph
---@return boolean changed
function prove.run(g)
  local changed = false
  g:each(function(node)
    node.same = PROVE[node.op] and PROVE[node.op](g, node) or nil
    changed = changed or node.same ~= nil
  end)
  return changed
end

return prove
