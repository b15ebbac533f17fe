-- How the REPL shows a front: as a table, and with two objectives also as a plot.
local columns = require("gpuea.report.front.columns")
local front_text = require("gpuea.cli.search.front")
local plot = require("gpuea.cli.repl.plot")
local tables = require("gpuea.base.tables")

local front = {}

local MOST_ROWS = 16

---A list of points says neither its objectives' names nor their directions.
---@param points table[]
---@return table<string, any>
local function result_of(points)
  local result = { front = points, feasible = true }
  result.directions = tables.map(points[1].values, function() return "min" end)
  for i, point in ipairs(points) do
    result.knee = point.knee and i or result.knee
    result.feasible = result.feasible and point.violation == 0
  end
  return result
end

---@param value table
---@param width integer
---@return string
local function view(value, width)
  local result = rawget(value, "front") and value or result_of(value)
  local objectives, listed =
    columns.objectives(result), front_text.table(result, nil, width, MOST_ROWS)
  if #objectives ~= 2 or not result.feasible or #result.front < 2 then return listed end
  return listed .. "\n" .. plot.scatter(objectives[1], objectives[2], result.knee, width)
end

---@param value table a result or its list of points, which the user may have changed
---@param width integer of the terminal
---@return string? # nil if it turns out to be something else
function front.view(value, width)
  local fits, shown = pcall(view, value, width)
  return fits and shown or nil
end

return front
