-- Reference directions are evenly spread points on the unit simplex.
local schema = require("gpuea.base.schema")

local directions = {}

local MAX_ITEMS = 1e7
local INNER_SCALE = 0.5 -- as in Deb and Jain (2014)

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

---@param objectives integer
---@param count integer
---@return integer # of the smallest lattice that has so many points
local function divisions_for(objectives, count)
  local divisions = 1
  while lattice_size(objectives, divisions) < count do
    divisions = divisions + 1
  end
  return divisions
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

---Adds `count` points of the smallest lattice that has enough, shrunk about the centre. It keeps
---the corners if it can, and leaves others out at even steps. A lone point is the centre.
---@param list number[][]
---@param objectives integer
---@param count integer
---@param scale number
local function add_layer(list, objectives, count, scale)
  if count == 1 then scale = 0 end
  local divisions = divisions_for(objectives, count)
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

---A lattice with fewer divisions than objectives lies wholly on the boundary, so it is joined by an
---inner one, which is never the finer of the two.
---@param objectives integer
---@param count integer
---@return integer
local function inner_count(objectives, count)
  local divisions = divisions_for(objectives, count + 1) - 1
  local outer = lattice_size(objectives, divisions)
  if count < objectives or divisions >= objectives then return 0 end
  if count <= 2 * outer then return count - outer end
  return divisions + 1 < objectives and objectives or 0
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
  local list, inner = {}, inner_count(objectives, count)
  add_layer(list, objectives, count - inner, 1)
  if inner > 0 then add_layer(list, objectives, inner, INNER_SCALE) end
  return list
end

return directions
