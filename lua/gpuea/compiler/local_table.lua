-- Tables that the function makes itself. Each constructor has storage of a fixed size: a cell for
-- its list and one for each field. A cell holds tags and numbers, by instance and index.
local value = require("gpuea.compiler.value")

local local_table = {}

---@class ea.Cell
---@field table ea.LocalTable
---@field listed boolean
---@field items ea.Value[] all that is stored in it
---@field object? ea.Object
---@field [string] any

---@class ea.LocalTable: ea.Object
---@field cells ea.Cell[]
---@field by_key table<string|boolean, ea.Cell>
---@field made ea.Node its instance
---@field escapes? boolean it may outlive the iteration that made it, so each needs its own storage
---@field walked? ea.Node the index of a loop over it with ipairs
local LocalTable = {}
LocalTable.__index = LocalTable

---@param g ea.Graph
---@return ea.Value
function local_table.new(g)
  local self = setmetatable({ kind = "table", cells = {}, by_key = {} }, LocalTable)
  self.made = g:append({ op = "new", table = self })
  table.insert(g.tables, self)
  return value.of_object(g, self, self.made)
end

---@param key string|boolean true for the list
---@return ea.Cell
function LocalTable:cell(key)
  if not self.by_key[key] then
    self.by_key[key] = { table = self, listed = key == true, items = {} }
    table.insert(self.cells, self.by_key[key])
  end
  return self.by_key[key]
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
  return {
    tag = tag,
    number = g:append({ op = "get", cell = cell, of.number, index }),
    object = cell.object,
    name = name,
  }
end

---@param g ea.Graph
---@param of ea.Value
---@param key ea.Value
---@param item ea.Value
function LocalTable:store(g, of, key, item)
  local cell, index, name = self:locate(g, of, key, "room")
  table.insert(cell.items, item)
  local object = value.common_object(cell.items)
  if object ~= cell.object and cell.read or item.object and item.object.made_in_loop then
    g:refuse("%s, which may be one of several tables, strings or functions", name or "an item")
  end
  if
    self.walked
    and cell.listed
    and (key.number ~= self.walked or (item.tag.value or 0) == value.NIL)
  then
    g:refuse("changing %s in a loop over it with ipairs", of.name or "a table")
  end
  if item.object then item.object.escapes = true end
  cell.object, self.label = object, self.label or of.name
  g:append({ op = "put", cell = cell, of.number, index, item.tag, item.number })
end

---@param g ea.Graph
---@param of ea.Value
---@return ea.Node
function LocalTable:length(g, of)
  return g:append({ op = "length", cell = self:cell(true), of.number })
end

return local_table
