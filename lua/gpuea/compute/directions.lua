-- Reference directions are evenly spread points on the unit simplex.
local schema = require("gpuea.base.schema")

local directions = {}

local MAX_ITEMS = 1e7

---@param objectives integer
---@param divisions integer
---@return number
local function lattice_size(objectives, divisions)
  local size = 1
  for k = 1, objectives - 1 do
    size = size * (divisions + k) / k
  end
  return size
end

---All points whose coordinates are multiples of 1 / divisions (Das and Dennis, 1998).
---@param objectives integer
---@param divisions integer
---@param visit fun(parts: integer[], is_corner: boolean)
local function walk_lattice(objectives, divisions, visit)
  local parts = {}
  local function deal(m, left, is_corner)
    for part = left, m == objectives and left or 0, -1 do
      parts[m] = part
      local corner = is_corner or part == divisions
      if m == objectives then
        visit(parts, corner)
      else
        deal(m + 1, left - part, corner)
      end
    end
  end
  deal(1, divisions, false)
end

---Adds `count` points of a lattice, shrunk about the centre. It keeps the corners if it can, and
---leaves others out at even steps.
---@param list number[][]
---@param objectives integer
---@param divisions integer
---@param count integer
---@param scale number
local function add_layer(list, objectives, divisions, count, scale)
  local corners = count >= objectives and objectives or 0
  local wanted, offered = count - corners, lattice_size(objectives, divisions) - corners
  local credit = math.floor(offered / 2)
  walk_lattice(objectives, divisions, function(parts, is_corner)
    if corners == 0 or not is_corner then
      credit = credit + wanted
      if credit < offered then return end
      credit = credit - offered
    end
    local point = {}
    for m = 1, objectives do
      point[m] = parts[m] / divisions * scale + (1 - scale) / objectives
    end
    list[#list + 1] = point
  end)
end

---Exactly `count` evenly spread directions, whose coordinates are not negative and add up to 1.
---They are a Das-Dennis lattice, with an inner layer if all of that lattice is on the boundary.
---@param objectives integer
---@param count integer
---@return number[][]
function directions.reference(objectives, count)
  local caller = "reference_directions"
  schema.argument({ "objectives", "integer", min = 2, max = 1000 }, objectives, caller)
  local most = math.floor(MAX_ITEMS / objectives)
  schema.argument({ "count", "integer", min = 1, max = most }, count, caller)
  local list, scale = {}, 1
  while #list < count do
    local left, divisions = count - #list, 1
    while lattice_size(objectives, divisions + 1) <= left do
      divisions = divisions + 1
    end
    local size = math.min(lattice_size(objectives, divisions), left)
    if size < left and divisions >= objectives then
      divisions, size = divisions + 1, left
    end
    add_layer(list, objectives, divisions, size, left == 1 and 0 or scale)
    scale = scale / 2 -- as in Deb and Jain (2014)
  end
  return list
end

return directions
