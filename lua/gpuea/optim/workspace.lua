-- The arrays in which methods keep their state. A run's workspace frees those that its state no
-- longer holds, and turns them into plain data for a checkpoint.
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local object = require("gpuea.base.object")
local tables = require("gpuea.base.tables")

local workspace = {}

---@class ea.Workspace
---@field device ea.Device
---@field arrays table<ea.Array, true>
local Workspace = {}
Workspace.__index = Workspace

---@param on ea.Device
---@return ea.Workspace
function workspace.new(on) return setmetatable({ device = on, arrays = {} }, Workspace) end

---@param options table those of `ea.array`, but for the device
---@return ea.Array
function Workspace:array(options)
  local made = array.new(tables.copy(options, { device = self.device }))
  self.arrays[made] = true
  return made
end

---@param value any
---@return boolean
local function is_array(value) return object.is(value, array.class) end

---@param value any
---@param held table<table, true> gains the tables and arrays that can be reached from the value
local function mark(value, held)
  if type(value) ~= "table" or held[value] then return end
  held[value] = true
  for _, item in pairs(is_array(value) and {} or value) do
    mark(item, held)
  end
end

---Frees the arrays that cannot be reached from `kept`.
---@param kept? table
function Workspace:sweep(kept)
  local held = {}
  mark(next(self.arrays) and kept, held)
  for each in pairs(self.arrays) do
    if not held[each] then
      self.arrays[each] = nil
      each:free()
    end
  end
end

local slices = setmetatable({}, { __mode = "k" }) -- by array, and then by their last row

---As `whole:slice`, but it keeps the slices in use, since making one takes as long as a launch.
---@param whole ea.Array whose slices that end at one row all begin at one row
---@param first integer
---@param last integer
---@return ea.Array
function workspace.slice(whole, first, last)
  slices[whole] = slices[whole] or setmetatable({}, { __mode = "v" })
  local kept = slices[whole][last] or whole:slice(first, last)
  slices[whole][last] = kept
  return kept
end

---@param each ea.Array
---@return ea.Handle
local function handle_of(each) return object.state(each, array.class, "checkpoint").handle end

---Copies an array to one of the same shape on another device.
---@param from ea.Array
---@param to ea.Array
---@return ea.Array to
function workspace.transfer(from, to)
  device.raise_faults(from.device)
  core.restore_array(handle_of(to), core.save_array(handle_of(from)))
  return to
end

---Copies a state without its arrays. Each is listed with the keys that lead to it, and with its
---items unless one of those keys is "scratch".
---@param state table
---@return table plain
---@return table[] arrays
function workspace.freeze(state)
  local listed, path, first = {}, {}, {}
  local function copy(value, scratch)
    if type(value) ~= "table" then return value end
    if is_array(value) then
      local entry = { path = tables.copy_list(path), same_as = first[value] }
      listed[#listed + 1], first[value] = entry, first[value] or #listed + 1
      entry.shape = { rows = value.rows, columns = value.columns, type = value.type }
      entry.items = not scratch and core.save_array(handle_of(value)) or nil
      return nil
    end
    local plain = {}
    for key, item in pairs(value) do
      path[#path + 1] = key
      plain[key] = copy(item, scratch or key == "scratch")
      path[#path] = nil
    end
    return plain
  end
  return assert(copy(state, false)), listed
end

---Puts back into a state the arrays that `freeze` listed.
---@param state table
---@param listed table[]
---@param make fun(path: any[], shape: table): ea.Array
function workspace.thaw(state, listed, make)
  local made = {}
  for k, entry in ipairs(listed) do
    local holder, path = state, entry.path
    for depth = 1, #path - 1 do
      holder = holder[path[depth]]
    end
    made[k] = made[entry.same_as] or make(path, entry.shape)
    holder[path[#path]] = made[k]
    if entry.items then core.restore_array(handle_of(made[k]), entry.items) end
  end
end

return workspace
