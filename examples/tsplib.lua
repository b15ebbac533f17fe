-- Reads the format of TSPLIB (Reinelt, 1991), which CVRPLIB uses too.
local Reader = require("reader")

local tsplib = {}

---@class example.Map
---@field size integer
---@field distance fun(a: integer, b: integer): number which compiles
---@field symmetric boolean
---@field coordinates? number[][] for drawing
---@field capacity? number of a vehicle
---@field demands? number[]
---@field depot? integer

local MOST_NODES = 16384
local MOST_TABULATED = 256 -- A larger table would not stay in a cache, so a formula is faster.

local floor, sqrt, cos = math.floor, math.sqrt, math.cos

-- Each of these takes the differences of two points' coordinates.
local PLANE = {
  EUC_2D = function(dx, dy) return floor(sqrt(dx * dx + dy * dy) + 0.5) end,
  CEIL_2D = function(dx, dy) return math.ceil(sqrt(dx * dx + dy * dy)) end,
  ATT = function(dx, dy) return math.ceil(sqrt((dx * dx + dy * dy) / 10)) end,
  MAN_2D = function(dx, dy) return floor(math.abs(dx) + math.abs(dy) + 0.5) end,
}

-- The first and the last column that each row has in the file.
local FORMATS = {
  FULL_MATRIX = function(_, n) return 1, n end,
  UPPER_ROW = function(row, n) return row + 1, n end,
  LOWER_ROW = function(row) return 1, row - 1 end,
  UPPER_DIAG_ROW = function(row, n) return row, n end,
  LOWER_DIAG_ROW = function(row) return 1, row end,
}
FORMATS.UPPER_COL, FORMATS.UPPER_DIAG_COL = FORMATS.LOWER_ROW, FORMATS.LOWER_DIAG_ROW
FORMATS.LOWER_COL, FORMATS.LOWER_DIAG_COL = FORMATS.UPPER_ROW, FORMATS.UPPER_DIAG_ROW

---@param matrix number[][]
---@return fun(a: integer, b: integer): number
local function looked_up(matrix)
  return function(a, b) return matrix[a][b] end
end

---@param n integer
---@param distance fun(a: integer, b: integer): number
---@return fun(a: integer, b: integer): number
local function tabulated(n, distance)
  local matrix = {}
  for a = 1, n do
    matrix[a] = {}
    for b = 1, n do
      matrix[a][b] = a == b and 0 or distance(a, b)
    end
  end
  return looked_up(matrix)
end

---@param points number[][]
---@param metric fun(dx: number, dy: number): number
---@return example.Map
local function in_plane(points, metric)
  local function distance(a, b)
    return metric(points[a][1] - points[b][1], points[a][2] - points[b][2])
  end
  local map = { size = #points, symmetric = true, coordinates = points }
  map.distance = #points <= MOST_TABULATED and tabulated(#points, distance) or distance
  return map
end

---@param written number degrees, with the minutes as its first two decimals
---@return number
local function radians(written)
  local degrees, minutes = math.modf(written)
  return 3.141592 * (degrees + 5 * minutes / 3) / 180 -- TSPLIB's own value of pi
end

---@param points number[][] latitudes and longitudes
---@return example.Map
local function on_globe(points)
  local north, east, drawn = {}, {}, {}
  for k, point in ipairs(points) do
    north[k], east[k] = radians(point[1]), radians(point[2])
    drawn[k] = { math.deg(east[k]), math.deg(north[k]) }
  end
  local function kilometres(a, b)
    local q1, q2, q3 = cos(east[a] - east[b]), cos(north[a] - north[b]), cos(north[a] + north[b])
    return floor(6378.388 * math.acos(math.min(((1 + q1) * q2 - (1 - q1) * q3) / 2, 1)) + 1)
  end
  local distance = tabulated(#points, kilometres)
  return { size = #points, symmetric = true, coordinates = drawn, distance = distance }
end

---@param file example.Reader
---@param n integer
---@param format? string
---@return example.Map
local function read_matrix(file, n, format)
  local columns = FORMATS[format]
  if not columns then file:fail("expected an EDGE_WEIGHT_FORMAT before this") end
  local matrix, symmetric = {}, true
  for a = 1, n do
    matrix[a] = {}
    local first, last = columns(a, n)
    for b = first, last do
      matrix[a][b] = file:number("a distance")
    end
  end
  local distance = tabulated(n, function(a, b)
    local there, back = matrix[a][b], matrix[b][a]
    symmetric = symmetric and (there == back or not (there and back))
    return there or back
  end)
  return { size = n, symmetric = symmetric, distance = distance }
end

---@param file example.Reader
---@param n integer
---@param read fun(): any what follows a node's number
---@return any[]
local function read_nodes(file, n, read)
  local items = {}
  for _ = 1, n do
    local node = file:integer("a node's number", 1, n)
    if items[node] then file:fail("node %d is listed twice", node) end
    items[node] = read()
  end
  return items
end

---@param file example.Reader
---@param key string
---@param found table<string, any> the values of the keys before it
---@return any
local function read_section(file, key, found)
  local n = found.DIMENSION or file:fail("expected DIMENSION before %s", key)
  if key == "NODE_COORD_SECTION" or key == "DISPLAY_DATA_SECTION" then
    return read_nodes(file, n, function() return file:list(2, "a coordinate") end)
  elseif key == "EDGE_WEIGHT_SECTION" then
    return read_matrix(file, n, found.EDGE_WEIGHT_FORMAT)
  elseif key == "DEMAND_SECTION" then
    return read_nodes(file, n, function()
      local demand = file:number("a demand", 0)
      if demand > (found.CAPACITY or demand) then file:fail("no vehicle holds this demand") end
      return demand
    end)
  elseif key == "DEPOT_SECTION" then
    local depot = file:integer("the depot's node", 1, n)
    if not file:take("%-1") then file:expected("-1 after the only depot", file:take("%S+")) end
    return depot
  end
  file:fail("%s is not supported", key)
end

---@param file example.Reader
---@param key string
---@param types table<string, boolean>
---@return any
local function read_value(file, key, types)
  if key == "NAME" or key == "COMMENT" then return file:take(":[^\n]*") end
  file:take(":")
  if key == "DIMENSION" then return file:integer("the number of nodes", 3, MOST_NODES) end
  if key == "CAPACITY" then return file:number("a capacity", 0) end
  local word = (file:take("[^\n]+") or ""):match("%S*")
  local known = key == "TYPE" and types[word]
    or key == "EDGE_WEIGHT_TYPE" and (PLANE[word] or word == "GEO" or word == "EXPLICIT")
    or key == "EDGE_WEIGHT_FORMAT" and (FORMATS[word] or word == "FUNCTION")
    or key == "NODE_COORD_TYPE"
    or key == "DISPLAY_DATA_TYPE"
  if not known then file:fail("%s: %s is not supported by this script", key, word) end
  return word
end

---@param path string
---@param types table<string, boolean> the values of TYPE that the caller takes
---@return example.Map
function tsplib.read(path, types)
  local file, found = Reader.open(path), {}
  for key in function() return file:take("[^%s:]+") end do
    if key == "EOF" then break end
    if not key:find("^%u[%u_]*$") then file:expected("a keyword of TSPLIB", key) end
    local is_section = key:find("_SECTION$")
    if is_section then file:take(":") end
    if found[key] and key ~= "COMMENT" then file:fail("%s is given twice", key) end
    found[key] = is_section and read_section(file, key, found) or read_value(file, key, types)
  end
  local function needed(key) return found[key] or file:fail("%s is missing", key) end
  local kind = needed("EDGE_WEIGHT_TYPE")
  local map = kind == "EXPLICIT" and needed("EDGE_WEIGHT_SECTION")
    or kind == "GEO" and on_globe(needed("NODE_COORD_SECTION"))
    or in_plane(needed("NODE_COORD_SECTION"), PLANE[kind])
  map.coordinates = found.DISPLAY_DATA_SECTION or map.coordinates or found.NODE_COORD_SECTION
  if types.CVRP then
    map.capacity, map.demands = needed("CAPACITY"), needed("DEMAND_SECTION")
    map.depot = found.DEPOT_SECTION or 1
  end
  return map
end

---@param n integer
---@return example.Map # random points in a square, the same in each run
function tsplib.made_up(n)
  math.randomseed(1)
  local points = {}
  for k = 1, n do
    points[k] = { math.random(1000), math.random(1000) }
  end
  return in_plane(points, PLANE.EUC_2D)
end

return tsplib
