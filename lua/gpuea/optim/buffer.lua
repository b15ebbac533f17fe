-- An array for batches of changing sizes, which grows when one does not fit.
local array = require("gpuea.compute.array")
local workspace = require("gpuea.optim.workspace")

local buffer = {}

---@class ea.Buffer
---@field whole? ea.Array
local Buffer = {}
Buffer.__index = Buffer

---@return ea.Buffer
function buffer.new() return setmetatable({}, Buffer) end

---Returns its first rows. A card builds kernels for each size of the whole, so that doubles.
---@param on ea.Device
---@param kind string
---@param count integer
---@param columns? integer the same in all calls
---@param room? integer the most rows that later calls will ask for, if that is known
---@return ea.Array
function Buffer:rows(on, kind, count, columns, room)
  local whole = self.whole
  if not whole or whole.device ~= on or whole.type ~= kind or whole.rows < (room or count) then
    room = room or whole and whole.rows < count and math.min(2 * whole.rows, 2 ^ 30) or 0
    self:free()
    whole = array.new({ rows = math.max(count, room), columns = columns, type = kind, device = on })
    self.whole = whole
  end
  return workspace.slice(whole, 1, count)
end

function Buffer:free()
  if self.whole then self.whole:free() end
  self.whole = nil
end

return buffer
