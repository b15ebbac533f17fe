-- A front as columns with names, which its tables, its file and its charts are made from.
local scale = require("gpuea.report.scale")
local tables = require("gpuea.base.tables")

local columns = {}

local RANGE_DIGITS = 4 -- after the first digit of a column's range
local SMALLEST_PLAIN, LARGEST_PLAIN = 1e-3, 1e9 -- sizes of a column that needs no exponents

---@class ea.FrontColumn
---@field name string
---@field values any[] one for each point
---@field direction? "min"|"max" of an objective

---@param result table<string, any>
---@return ea.FrontColumn[]
function columns.objectives(result)
  local all, rows = {}, tables.pluck(result.front, "values")
  for m, direction in ipairs(result.directions) do
    local name = result.objective_names and result.objective_names[m] or "value" .. m
    all[m] = { name = name, direction = direction, values = tables.pluck(rows, m) }
  end
  return all
end

---@param result table<string, any>
---@param names? string[] of the variables, in order. Without them, names go by the alphabet
---@param most? integer columns to make
---@return ea.FrontColumn[]
---@return integer variables how many there are in all
function columns.variables(result, names, most)
  local all, points = {}, tables.pluck(result.front, "x")
  names = names or points[1][1] == nil and tables.sorted_keys(points[1]) or nil
  local count = #(names or points[1])
  for j = 1, math.min(count, most or count) do
    local key = points[1][j] ~= nil and j or (names or {})[j]
    all[j] = { name = names and names[j] or "x" .. j, values = tables.pluck(points, key) }
  end
  return all, count
end

---@param result table<string, any>
---@return ea.FrontColumn[] # none if the points are feasible
function columns.violations(result)
  if result.feasible then return {} end
  return { { name = "violation", values = tables.pluck(result.front, "violation") } }
end

---@param column ea.FrontColumn
---@return string
function columns.heading(column)
  return column.name .. (column.direction == "max" and " (max)" or "")
end

---@param column ea.FrontColumn an objective
---@return number best
---@return number worst
function columns.ends(column)
  local low, high = scale.range_of(column.values)
  if column.direction == "max" then return high, low end
  return low, high
end

---Numbers get the same decimals, and enough of them to tell the points apart.
---@param column ea.FrontColumn
---@return fun(value: any): string
function columns.writer(column)
  local numbers = tables.filter(
    column.values,
    function(x) return type(x) == "number" and x - x == 0 end
  )
  local low, high = scale.range_of(numbers)
  local size, whole =
    math.max(-low, high), not tables.any(numbers, function(x) return x % 1 ~= 0 end)
  local finest = size * (column.direction and 1e-9 or 0.1) -- A variable may hardly vary.
  local range = high > low and math.max(high - low, finest) or size
  local decimals = whole and 0 or math.max(RANGE_DIGITS - math.floor(math.log10(range)), 0)
  local digits = RANGE_DIGITS
    + (size > 0 and math.max(math.floor(math.log10(size / range)), 0) or 0)
  local plain = size >= SMALLEST_PLAIN and size < LARGEST_PLAIN
  return function(value)
    if type(value) ~= "number" then return tostring(value) end
    if value ~= value then return "none" end
    if value == 0 and not plain then return "0" end
    if not plain then return ("%." .. digits .. "e"):format(value) end
    local too_small = not whole and value ~= 0 and math.abs(value) < 10 ^ (1 - decimals)
    return (too_small and "%.2g" or "%." .. decimals .. "f"):format(value + 0)
  end
end

---@param result table<string, any> that is feasible
---@return string # its reference point, with the decimals of its objectives
function columns.reference(result)
  local words = {}
  for m, objective in ipairs(columns.objectives(result)) do
    table.insert(objective.values, result.reference_point[m])
    words[m] = columns.writer(objective)(result.reference_point[m])
  end
  return table.concat(words, ", ")
end

---@param list ea.FrontColumn[]
---@param points integer[] their places in the front
---@return string[][] # a row for each
function columns.rows(list, points)
  local writers = tables.map(list, columns.writer)
  return tables.map(points, function(i)
    local row = {}
    for c, column in ipairs(list) do
      row[c] = writers[c](column.values[i])
    end
    return row
  end)
end

---@param result table<string, any>
---@param most integer at least 3
---@return integer[] # the places of evenly spaced points, among them the ends and the knee
function columns.sample(result, most)
  local count, chosen = #result.front, { [result.knee or 1] = true }
  local spaced = count <= most and count or most - 1
  for k = 1, spaced do
    chosen[math.floor((k - 1) * (count - 1) / math.max(spaced - 1, 1) + 1.5)] = true
  end
  return tables.sorted_keys(chosen)
end

return columns
