-- The coordinates and the routes with which an order is shown: `--coordinates`, and what a script
-- gives to `search:report`.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")

local tour = {}

---@type ea.Option[]
local OPTIONS = {
  { "coordinates", "any", help = "a list with { x, y } for each item of a permutation" },
  { "routes", "function", help = "turns the best point into lists of the points to join" },
}

---@param value any
---@return boolean
local function is_finite(value) return type(value) == "number" and value - value == 0 end

---Reads a line of x and y for each item, after a header if there is one.
---@param path string
---@param items integer
---@return number[][]
function tour.read_coordinates(path, items)
  local points = {}
  for number, line in ipairs(text_file.lines(core.read_text(path))) do
    local words = text.matches(line, "[^%s,;]+")
    local x, y = tonumber(words[1]), tonumber(words[2])
    if #words == 2 and is_finite(x) and is_finite(y) then
      points[#points + 1] = { x, y }
    elseif words[1] and (number > 1 or x) then
      errors.fail("%s:%d: expected two numbers, x and y, got %s", path, number, text.show(line))
    end
  end
  if #points ~= items then
    errors.fail("%s: expected a line for each of the %d items, got %d", path, items, #points)
  end
  return points
end

---@param coordinates any
local function check_coordinates(coordinates)
  if type(coordinates) ~= "table" or coordinates[1] == nil then
    errors.fail("report: coordinates: expected a list of { x, y }, got %s", text.show(coordinates))
  end
  for k = 1, #coordinates do
    local point = coordinates[k]
    if not (type(point) == "table" and is_finite(point[1]) and is_finite(point[2])) then
      errors.fail("report: coordinates[%d]: expected { x, y }, with two finite numbers", k)
    end
  end
end

---@param routes any
---@param most? integer the number of points that have coordinates
---@return integer[][] # a copy, with nothing but the lists
local function checked_routes(routes, most)
  local function is_list(given) return type(given) == "table" and given[1] ~= nil end
  if not is_list(routes) or #tables.filter(routes, is_list) < #routes then
    errors.fail("report: routes: expected it to return a list of lists, none of them empty")
  end
  for r, route in ipairs(routes) do
    for k = 1, #route do
      schema.argument({ "routes: route " .. r, "integer", min = 1, max = most }, route[k], "report")
    end
  end
  return tables.map(routes, tables.copy_list)
end

---Adds the coordinates to the run, and the routes to the result. An error leaves both as they were.
---@param given any the argument of `search:report`
---@param result table
---@param run ea.ReportedSearch
function tour.add(given, result, run)
  local shown = schema.apply(OPTIONS, given, "report")
  local coordinates = run.coordinates or shown.coordinates
  if coordinates ~= nil then check_coordinates(coordinates) end
  if shown.routes then
    result.routes =
      checked_routes(shown.routes(tables.copy(result.x)), coordinates and #coordinates)
  elseif coordinates and not (run.genome and run.genome.kind == "permutation") then
    errors.fail("report: coordinates need a permutation, or else routes")
  elseif coordinates and #coordinates ~= #result.x then
    errors.fail("report: coordinates: expected %d points, got %d", #result.x, #coordinates)
  end
  run.coordinates = coordinates
end

return tour
