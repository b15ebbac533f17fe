-- Packs the rows on which trees are evaluated, as ea_tree_job in kernels/optim/tree_job.h has them.
local array = require("gpuea.compute.array")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local data = {}

local PADDED_TO, MOST_ROWS, LARGEST = 256, 9999872, 3.4e38

---@type ea.Option[]
local OPTIONS = {
  { "inputs", "any", help = "a list of columns, or an array with a column for each variable" },
  { "targets", "any", help = "a list or an array, with a number for each row" },
  { "weights", "any", help = "likewise (default: all equal)" },
  { "lower", "any", help = "each variable's least value, for the check (default: the column's)" },
  { "upper", "any", help = "and its greatest" },
}

---@class ea.TreeData
---@field rows integer
---@field variance number of the targets, with the rows' weights
local TreeData = object.class("data for trees")
data.class = TreeData

---@param given any
---@param length? integer
---@param name string
---@param least? number
---@return number[]
local function read_list(given, length, name, least)
  local list = object.is(given, array.class) and given:get() or given
  if type(list) ~= "table" or #list ~= (length or math.max(1, math.min(#list, MOST_ROWS))) then
    local got = type(list) == "table" and "one of " .. #list or text.show(list)
    errors.fail(
      "data: %s: expected a list of %s, got %s",
      name,
      length or ("1 to " .. MOST_ROWS),
      got
    )
  end
  for i = 1, #list do
    local x = list[i]
    if type(x) ~= "number" or not (x >= (least or -LARGEST) and x <= LARGEST) then
      local form = "data: %s[%d]: expected a number from %g to %g, got %s"
      errors.fail(form, name, i, least or -LARGEST, LARGEST, text.show(x))
    end
  end
  return list
end

---@param given any
---@param variables integer
---@return number[][]
local function read_columns(given, variables)
  local columns = given
  if object.is(given, array.class) then
    local rows = given:get()
    columns = { not given.columns and rows or nil }
    for j = 1, given.columns or 0 do
      columns[j] = tables.pluck(rows, j)
    end
  end
  if type(columns) ~= "table" or #columns ~= variables then
    local got = type(columns) == "table" and #columns or text.show(columns)
    errors.fail("data: inputs: expected %s, got %s", text.count(variables, "column"), got)
  end
  local read = {}
  for j = 1, variables do
    read[j] = read_list(columns[j], read[1] and #read[1], ("inputs[%d]"):format(j))
  end
  return read
end

---@param columns number[][]
---@param s table the options
---@return number[][]
local function ranges_of(columns, s)
  local lower = s.lower ~= nil and read_list(s.lower, #columns, "lower") or {}
  local upper = s.upper ~= nil and read_list(s.upper, #columns, "upper") or {}
  local ranges = {}
  for j, column in ipairs(columns) do
    local low, high = column[1], column[1]
    for i = 2, #column do
      low, high = math.min(low, column[i]), math.max(high, column[i])
    end
    low, high = lower[j] or low, upper[j] or high
    if low > high then
      errors.fail("data: variable %d: lower %g is above upper %g", j, low, high)
    end
    ranges[j] = { low, high }
  end
  return ranges
end

---@param given any
---@param rows integer
---@return number[] # whose mean is 1
local function weights_of(given, rows)
  local listed, weights, total = given ~= nil and read_list(given, rows, "weights", 0) or {}, {}, 0
  for i = 1, rows do
    total = total + (listed[i] or 1)
  end
  if total == 0 then errors.fail("data: weights: all are 0") end
  for i = 1, rows do
    weights[i] = (listed[i] or 1) / total * rows
  end
  return weights
end

---Welford's method, by which equal targets have a variance of exactly 0.
---@param targets number[]
---@param weights number[]
---@return number mean
---@return number variance
local function moments_of(targets, weights)
  local total, mean, squares = 0, 0, 0
  for i, y in ipairs(targets) do
    if weights[i] > 0 then
      total = total + weights[i]
      local before = y - mean
      mean = mean + weights[i] / total * before
      squares = squares + weights[i] * before * (y - mean)
    end
  end
  return mean, squares / #weights
end

---@param options table
---@param variables integer
---@param device any
---@return ea.TreeData
function data.new(options, variables, device)
  local s = schema.apply(OPTIONS, options, "data")
  local columns = read_columns(s.inputs, variables)
  local rows = #columns[1]
  local targets = s.targets ~= nil and read_list(s.targets, rows, "targets") or {}
  local weights = weights_of(s.weights, rows)
  local mean, variance = moments_of(targets, weights)
  local state =
    { rows = rows, mean = mean, spread = math.sqrt(variance), has_targets = #targets > 0 }
  local padded = math.ceil(rows / PADDED_TO) * PADDED_TO
  state.ranges = array.new({ values = ranges_of(columns, s), type = "fp32", device = device })
  local lines, roots, standard = {}, {}, {}
  for j, column in ipairs(columns) do
    local line = tables.copy_list(column)
    for i = rows + 1, padded do
      line[i] = column[rows]
    end
    lines[j] = line
  end
  for i = 1, padded do
    roots[i] = math.sqrt(weights[i] or 0)
    standard[i] = variance > 0 and roots[i] * ((targets[i] or mean) - mean) / state.spread or 0
  end
  lines[variables + 1], lines[variables + 2] = roots, standard
  state.items = array.new({ values = lines, type = "fp32", device = device })
  return object.new(TreeData, { rows = rows, variance = variance }, state)
end

function TreeData:__tostring() return text.count(self.rows, "row") .. " for trees" end

return data
