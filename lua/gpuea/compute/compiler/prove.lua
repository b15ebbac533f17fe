-- Removes the checks that cannot fail, given the ranges of types.lua.
local graph = require("gpuea.compute.compiler.graph")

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

---Finds the indices that a store has surely set by the time that `read` runs.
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

---@param cell ea.Cell
---@return {at: table<ea.Node|number, ea.Node[]>, moving: ea.Node[], tag: ea.Node?} # its stores by
---index, those whose index is no constant, and the tag of all that they store, unless that is nil
local function stores_of(cell)
  local puts = cell.puts
  if puts.sorted then return puts.sorted end
  local at, moving, tag = {}, {}, puts[1] and puts[1][3]
  for _, put in ipairs(puts) do
    local index = put[2].value or put[2]
    at[index] = at[index] or {}
    table.insert(at[index], put)
    if not put[2].value then table.insert(moving, put) end
    tag = put[3] == tag and tag or nil
  end
  puts.sorted = { at = at, moving = moving, tag = tag and (tag.value or 0) > 0 and tag or nil }
  return puts.sorted
end

---@param read ea.Node a tag or a length
---@param from number
---@param to number
---@return boolean # whether all those indices are surely set
local function is_filled(read, from, to)
  local stores, last = stores_of(read.cell), from - 1
  local function extend(puts)
    for _, put in ipairs(puts) do
      local low, high = filled_by(put, read)
      if low and high and put[1] == read[1] and low <= last + 1 then
        last = math.max(last, math.floor(high))
      end
    end
  end
  repeat
    local before = last
    extend(stores.at[last + 1] or {})
    extend(stores.moving)
  until last == before or last >= to
  return last >= to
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
  local stores, index = stores_of(node.cell), node[2]
  local tag = stores.tag
  for _, put in ipairs(tag and stores.at[index.value or index] or {}) do
    local same = put[1] == node[1]
    if same and put.id < node.id and graph.dominates(put.block, node.block) then return tag end
  end
  return tag and is_filled(node, index.low, index.high) and tag
end

function PROVE.length(g, node)
  local cell = node.cell
  local full = not cell.grows and stores_of(cell).tag and is_filled(node, 1, cell.capacity)
  return full and g:constant(cell.capacity)
end

PROVE.count = PROVE.length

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

---Takes the remaining checks of trusted code on faith. This comes last, because until then they
---keep a read from being moved out of the branch that guards it.
---@param g ea.Graph
function prove.assume(g)
  g:each(function(node)
    for k, operand in ipairs(node) do
      local of_loop = operand.op == "assume" and operand[1].op == "index"
      node[k] = of_loop and operand[1].type == "int" and operand[1] or operand
    end
    if node.op == "require" then node[1] = g:constant(1) end
    if graph.CHECKS[node.op] then
      node.op, node[2], node[3] = "assume", nil, nil
    end
  end)
end

return prove
