-- Compiles `x[i] = row`, which means that x gets a new row with the same items. The items are
-- copied in place, so a variable that still holds the old row would see them change. Using such a
-- variable is refused.
local choice = require("gpuea.compute.compiler.choice")
local graph = require("gpuea.compute.compiler.graph")
local tables = require("gpuea.base.tables")
local value = require("gpuea.compute.compiler.value")

local row_copy = {}

---@class ea.RowCopy
---@field to ea.Value a row of an array
---@field from ea.Value any list

---@param ours ea.Parameter[]
---@param theirs ea.Parameter[]
---@return boolean
local function overlap(ours, theirs)
  local position = tables.positions(theirs)
  return tables.any(ours, function(array) return position[array] end)
end

---@param g ea.Graph
---@param a ea.Value a row
---@param b ea.Value any list
---@return boolean # whether they may be in the same array
local function may_meet(g, a, b)
  if a.object ~= (b.object and b.object.outside) then return false end
  local ours, _, more = choice.candidates(g, a.tag)
  local theirs, _, others = choice.candidates(g, b.tag)
  return more or others or overlap(ours, theirs)
end

---Copies that may touch each other's rows, as those of a swap do, go into one group.
---@param g ea.Graph
---@param copies ea.RowCopy[]
---@return ea.RowCopy[][]
local function groups_of(g, copies)
  local groups = {}
  for _, copy in ipairs(copies) do
    local function meets(other)
      return may_meet(g, copy.to, other.from)
        or may_meet(g, other.to, copy.from)
        or may_meet(g, copy.to, other.to)
    end
    local apart, met = {}, {}
    for _, group in ipairs(groups) do
      table.insert(tables.any(group, meets) and met or apart, group)
    end
    groups = tables.joined({ apart, { tables.joined({ tables.joined(met), { copy } }) } })
  end
  return groups
end

---@param g ea.Graph
---@param last ea.Node
---@param body fun(index: ea.Value)
local function count_to(g, last, body)
  local loop = { parent = g.loop }
  g.loop = loop
  loop.head = g:open({ (g:leave()) })
  loop.index = g:append({ op = "index", label = "j", g:constant(1), last, g:constant(1) })
  local more, done = g:leave(loop.index)
  g:open({ more })
  body(value.of_number(g, loop.index))
  local back = g:leave()
  back.to, g.loop = loop.head, loop.parent
  table.insert(loop.head.entries, back)
  g:open({ done })
end

---Each column is read from all rows before it is written to any.
---@param g ea.Graph
---@param group ea.RowCopy[]
local function copy_group(g, group)
  local length = group[1].to.object:length(g, group[1].to)
  for _, copy in ipairs(group) do
    local message = ("%s is given a list of another length"):format(copy.to.name or "a row")
    for _, list in ipairs({ copy.to, copy.from }) do
      local own = value.object(g, list, "length", "replacing a row with"):length(g, list)
      value.require(g, own == length and g:constant(1) or g:apply("eq", own, length), message)
    end
  end
  count_to(g, length, function(j)
    local items = {}
    for k, copy in ipairs(group) do
      items[k] = copy.from.object:index(g, copy.from, j, false) or g:refuse("storing an empty row")
    end
    for k, copy in ipairs(group) do
      copy.to.object:store(g, copy.to, j, items[k])
    end
  end)
end

---Makes the copies as if all at once.
---@param g ea.Graph
---@param copies ea.RowCopy[]
function row_copy.make(g, copies)
  for _, copy in ipairs(copies) do
    for _, array in ipairs((choice.candidates(g, copy.to.tag))) do
      array.replaced = true
    end
  end
  for _, group in ipairs(groups_of(g, copies)) do
    copy_group(g, group)
  end
  g.block.replaced, g.replaces = g.block.replaced or {}, true
  for _, copy in ipairs(copies) do
    table.insert(g.block.replaced, g:node({ tag = copy.to.tag }))
  end
end

---Walks back from a place to where a value was made, in search of a replaced row.
---@param made? ea.Node nil to go back to the start
---@param block ea.Block
---@param before number the id of a node, or math.huge for the block's end
---@param matters fun(replaced: ea.Node): boolean
---@return boolean
local function replaced_since(made, block, before, matters)
  local queue, seen = { block }, {}
  for _, at in ipairs(queue) do
    local after = made and made.block == at and made.id < before and made.id or nil
    for _, replaced in ipairs(at.replaced or {}) do
      if replaced.id > (after or 0) and replaced.id < before and matters(replaced) then
        return true
      end
    end
    for _, edge in ipairs(after and {} or at.entries) do
      queue[#queue + 1], seen[edge.from] = not seen[edge.from] and edge.from or nil, true
    end
    before = math.huge
  end
  return false
end

---@param g ea.Graph
---@param use ea.Node that reads or writes an item `of` a row
---@return boolean # whether the row may have been replaced since it was taken from its table
local function is_stale(g, use)
  local arrays, seen = choice.candidates(g, use.of.tag), {}
  local function matters(replaced)
    replaced.arrays = replaced.arrays or choice.candidates(g, replaced.tag)
    return overlap(arrays, replaced.arrays)
  end
  local function stale(row, block, before)
    if row.value then return false end
    if replaced_since(row.op ~= "get" and row or nil, block, before, matters) then return true end
    if seen[row] or row.op ~= "parameter" and row.op ~= "select" then return false end
    seen[row] = true
    if row.op == "select" then
      return stale(row[2], row.block, row.id) or stale(row[3], row.block, row.id)
    end
    for k, input in ipairs(graph.inputs(row)) do
      if stale(input, row.block.entries[k].from, math.huge) then return true end
    end
    return false
  end
  return stale(use.of.number, use.block, use.id)
end

---@param g ea.Graph that has been read to its end
function row_copy.refuse_stale(g)
  if not g.replaces then return end
  g:each(function(node)
    if not (node.of and is_stale(g, node)) then return end
    g.place = node.place
    g:refuse(
      "using %s after it may have been replaced: take the row again, or swap in one statement",
      node.of.name or "a row"
    )
  end)
end

return row_copy
