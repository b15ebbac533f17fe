-- Compiles the tables that a function makes itself. Each kind of table has storage of a fixed size,
-- with a cell for its list and one for each field. A cell holds tags and numbers, by instance and
-- index. Each constructor starts a kind, and kinds merge when one variable or cell may hold both.
local graph = require("gpuea.compute.compiler.graph")
local value = require("gpuea.compute.compiler.value")

local local_table = {}

---@class ea.Cell
---@field table ea.LocalTable
---@field key string|boolean true for the list
---@field items ea.Value[] all that is stored in it
---@field object? ea.Object
---@field grows? boolean whether it moves to the heap when an index is beyond its `capacity`
---@field top? number the greatest index stored to, where that is known
---@field [string] any

---@class ea.LocalTable: ea.Object
---@field cells ea.Cell[]
---@field home? ea.Loop the innermost loop, if any, whose iterations its instances do not outlive
---@field held? boolean whether another table holds its instances
---@field of_sort? boolean whether table.sort has made it for itself
---@field merged? ea.LocalTable the kind that it has become part of
---@field walked? ea.Node the index of a loop over it with ipairs
local LocalTable = {}
LocalTable.__index = LocalTable

---@param g ea.Graph
---@param live ea.Value[] all that variables hold now
---@return ea.Value
function local_table.new(g, live)
  local self = setmetatable({ kind = "table", cells = {}, home = g.loop }, LocalTable)
  self.of_sort = g.sorting
  table.insert(g.tables, self)
  return value.of_object(g, self, g:append({ op = "new", table = self, live = live }))
end

---@return ea.LocalTable
function LocalTable:root() return self.merged and self.merged:root() or self end

---@param key string|boolean
---@return ea.Cell
function LocalTable:cell(key)
  local cells = self:root().cells
  for _, cell in ipairs(cells) do
    if cell.key == key then return cell end
  end
  cells[#cells + 1] = { table = self:root(), key = key, items = {} }
  return cells[#cells]
end

---Says that its instances may last through an iteration of `loop`, or with none to the end.
---@param loop? ea.Loop
---@return boolean changed
function LocalTable:keep_for(loop)
  local root = self:root()
  local before = root.home
  while root.home and not graph.within(loop, root.home) do
    root.home = root.home.parent
  end
  return root.home ~= before
end

---@param cell ea.Cell
---@param items ea.Value[]
local function add_items(cell, items)
  table.move(items, 1, #items, #cell.items + 1, cell.items)
  local object = value.common_object(cell.items)
  -- What has been read was taken for a number.
  local misread = cell.read and object and not cell.object
  cell.object = (misread or object and object.made) and value.MIXED or object
end

---@param other ea.LocalTable
function LocalTable:merge(other)
  local root, joining = self:root(), other:root()
  if root == joining then return end
  root:keep_for(joining.home)
  joining.merged, root.walked = root, root.walked or joining.walked
  for _, cell in ipairs(joining.cells) do
    local kept = root:cell(cell.key)
    local misread = cell.read and not cell.object and kept.object
    add_items(kept, cell.items)
    kept.read, kept.object = kept.read or cell.read, misread and value.MIXED or kept.object
    kept.top = math.max(kept.top or 0, cell.top or 0)
  end
end

---@param g ea.Graph
---@param of ea.Value
---@param key ea.Value
---@param op "slot"|"room" for reading or writing
---@return ea.Cell
---@return ea.Node index
---@return string? name
function LocalTable:locate(g, of, key, op)
  local text = value.type(key) == "string" and not key.object.members[2] and key.object.members[1]
  if text then return self:cell(text), g:constant(0), of.name and of.name .. "." .. text end
  local cell = self:cell(true)
  local index =
    g:append({ op = op, cell = cell, subject = of.name, value.number(g, key, "indexing with") })
  return cell, index, of.name and of.name .. "[...]"
end

---@param g ea.Graph
---@param of ea.Value
---@param key ea.Value
---@return ea.Value
function LocalTable:index(g, of, key)
  local cell, index, name = self:locate(g, of, key, "slot")
  cell.read = true
  local tag = g:append({ op = "tag", cell = cell, of.number, index })
  local number = g:append({ op = "get", cell = cell, of.number, index })
  return { tag = tag, number = number, object = cell.object, name = name }
end

---@param g ea.Graph
---@param of ea.Value
---@param key ea.Value
---@param item ea.Value
function LocalTable:store(g, of, key, item)
  local cell, index = self:locate(g, of, key, "room")
  local root, at = self:root(), key.number
  if item.object and item.object.made_in_loop then
    g:refuse("storing a function that is made in a loop")
  end
  if
    root.walked
    and cell.key == true
    and (at ~= root.walked or (item.tag.value or 0) == value.NIL)
  then
    g:refuse("changing %s in a loop over it with ipairs", of.name or "a table")
  end
  -- Sorting only moves items, so it says nothing about the list's size or what it holds.
  local moves = g.sorting and not root.of_sort
  if not moves then
    add_items(cell, { item })
    cell.top = math.max(cell.top or 0, at.value or at.op == "index" and at[2].value or math.huge)
  end
  root.label = root.label or of.name
  g:append({ op = "put", cell = cell, moves = moves, of.number, index, item.tag, item.number })
end

---@param g ea.Graph
---@param of ea.Value
---@return ea.Node # how many items come before the first nil
function LocalTable:run_length(g, of)
  return g:append({ op = "length", cell = self:cell(true), of.number })
end

---With gaps, LuaJIT's answer depends on how it happens to store the table.
---@param g ea.Graph
---@param of ea.Value
---@return ea.Node
function LocalTable:length(g, of)
  local length = self:run_length(g, of)
  value.require(
    g,
    g:apply("eq", length, g:append({ op = "count", cell = self:cell(true), of.number })),
    ("%s has gaps, so Lua does not define its length"):format(of.name or "a table")
  )
  return length
end

---@return boolean # whether its length is unknown before a run
function LocalTable:is_filled_in_loop() return self:cell(true).top == math.huge end

---@param g ea.Graph
---@param of ea.Value
---@return number? # its length, for `unpack`, which a run then checks
function LocalTable:fixed_length(g, of)
  local top = self:cell(true).top or 0
  value.require(
    g,
    g:apply("eq", self:length(g, of), top),
    "unpack needs a list whose length never varies"
  )
  return top
end

---Lists as operands the instances that a new one must avoid, if only variables hold its kind.
---@param node ea.Node
local function list_taken(node)
  local listed = {}
  for _, v in ipairs(node.table.held and {} or node.live) do
    local object = v.object and v.object.made or v.object
    local same_kind = object and object.root and object:root() == node.table
    if (same_kind or v.number.blank and not v.object) and not listed[v.number] then
      node[#node + 1], listed[v.number] = v.number, true
    end
  end
end

---Points every node at the kinds that are left, and lets a table last as long as any that holds it.
---@param g ea.Graph
function local_table.finish(g)
  g:each(function(node)
    node.table = node.table and node.table:root()
    node.cell = node.cell and node.cell.table:cell(node.cell.key)
    g.place = node.place or g.place
    if node.op == "get" and node.cell.object == value.MIXED then
      g:refuse("%s, whose items are of different types", node.cell.table.label or "a local table")
    end
  end)
  repeat
    local changed = false
    for _, made in ipairs(g.tables) do
      for _, cell in ipairs(made.merged and {} or made.cells) do
        if cell.object and cell.object.root then cell.object:root().held = true end
        changed = cell.object and cell.object.keep_for and cell.object:keep_for(made.home)
          or changed
      end
    end
  until not changed
  g:each(function(node)
    if node.op == "new" then list_taken(node) end
  end)
end

return local_table
