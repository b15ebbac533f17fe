-- Checks the data of a fit. Inputs, outputs and weights each become rows of equal length.
local array = require("gpuea.compute.array")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local workspace = require("gpuea.optim.workspace")

local points = {}

local NAN = 0 / 0

---Rows of numbers on their way to a device, in an array or in Lua lists.
---@class (private) ea.FitRows
---@field rows integer
---@field columns integer
---@field nested boolean it was given as rows, and not as one list
---@field lists? number[][] which may be shorter than `columns`
---@field array? ea.Array

---@param list table
---@param label string
---@return number[] # a copy, with NaN for false
local function numbers_of(list, label)
  local numbers = {}
  for j = 1, table.maxn(list) do
    local item = list[j]
    if item ~= false and (type(item) ~= "number" or math.abs(item) == math.huge) then
      errors.fail("fit: %s: item %d: expected a finite number, got %s", label, j, text.show(item))
    end
    numbers[j] = item or NAN
  end
  return numbers
end

---@param given any a list of numbers, a list of such lists, or an array
---@param label string
---@return ea.FitRows
function points.rows_of(given, label)
  if object.is(given, array.class) then
    if not given.columns or given.type ~= "fp64" then return points.rows_of(given:get(), label) end
    return { rows = given.rows, columns = given.columns, nested = true, array = given }
  end
  if type(given) ~= "table" or given[1] == nil then
    local got = type(given) == "table" and "an empty list" or text.show(given)
    errors.fail("fit: %s: expected a list of numbers, got %s", label, got)
  end
  local made = { columns = 0, nested = type(given[1]) == "table", lists = {} }
  for r, list in ipairs(made.nested and given or { given }) do
    local place = made.nested and ("%s: list %d"):format(label, r) or label
    if type(list) ~= "table" then
      errors.fail("fit: %s: expected a list, got %s", place, text.show(list))
    end
    made.lists[r] = numbers_of(list, place)
    made.rows, made.columns = r, math.max(made.columns, #made.lists[r])
  end
  return made
end

---@param rows ea.FitRows
---@return number[][]
local function lists_of(rows) return rows.lists or rows.array:get() end

---@param rows ea.FitRows
---@param r integer a data set, which may share the only row
---@return integer
local function length_of(rows, r)
  return rows.lists and #(rows.lists[r] or rows.lists[1]) or rows.columns
end

---Fails unless there is a number for each output.
---@param rows ea.FitRows
---@param outputs ea.FitRows
---@param label string
function points.match(rows, outputs, label)
  if rows.rows ~= 1 and rows.rows ~= outputs.rows then
    local form = "fit: %s: expected one list, or one for each of %s, got %d"
    errors.fail(form, label, text.count(outputs.rows, "data set"), rows.rows)
  end
  for r = 1, (rows.lists or outputs.lists) and outputs.rows or 1 do
    if length_of(rows, r) ~= length_of(outputs, r) then
      local form = "fit: %s: expected %s, as outputs has%s, got %d"
      local where = outputs.nested and (" for data set %d"):format(r) or ""
      errors.fail(
        form,
        label,
        text.count(length_of(outputs, r), "number"),
        where,
        length_of(rows, r)
      )
    end
  end
end

---@param rows ea.FitRows with a row for each point
---@return table<integer, number[]> columns
local function transposed(rows)
  local columns = {}
  for j, row in ipairs(lists_of(rows)) do
    if #row ~= rows.columns then
      errors.fail(
        "fit: inputs: list %d: expected %s, got %d",
        j,
        text.count(rows.columns, "number"),
        #row
      )
    end
    for c, item in ipairs(row) do
      columns[c] = columns[c] or {}
      columns[c][j] = item
    end
  end
  return columns
end

---@param given any the option `inputs`
---@param outputs ea.FitRows
---@return table<string|integer, any> columns by key
---@return (string|integer)[]? keys nil for a single input with no name, whose key is "x"
function points.columns_of(given, outputs)
  local is_list = type(given) ~= "table"
    or object.class_of(given)
    or given[1] ~= nil
    or not next(given)
  if not is_list then
    for key in pairs(given) do
      if type(key) ~= "string" then
        errors.fail("fit: inputs: expected a name, got %s", text.show(key))
      end
    end
    return given, tables.sorted_keys(given)
  end
  local rows = not outputs.nested and points.rows_of(given, "inputs")
  if not (rows and rows.nested) then return { x = given }, nil end
  local columns = transposed(rows)
  return columns, tables.sorted_keys(columns)
end

---@param inputs ea.FitRows[]
---@return ea.FitRows # with all inputs of one data set after another, or once if they share all
function points.interleave(inputs)
  if not inputs[2] then return inputs[1] end
  local all, sets = tables.map(inputs, lists_of), math.max(unpack(tables.pluck(inputs, "rows")))
  local lists = {}
  for r = 1, sets do
    for _, rows in ipairs(all) do
      lists[#lists + 1] = rows[r] or rows[1]
    end
  end
  return { rows = #lists, columns = inputs[1].columns, nested = true, lists = lists }
end

---Makes an output missing where one of its inputs is.
---@param outputs ea.FitRows
---@param input ea.FitRows
function points.drop_missing(outputs, input)
  for r, list in ipairs(input.lists and outputs.lists or {}) do
    for j, item in ipairs(input.lists[r] or input.lists[1]) do
      if item ~= item then list[j] = NAN end
    end
  end
end

---@param rows ea.FitRows
---@param space ea.Workspace
---@return ea.Array # in which short lists end in NaN
function points.upload(rows, space)
  local given = rows.array
  if given and given.device == space.device then return given end
  device.check_room(space.device, 8 * rows.rows * rows.columns, "the data of a fit")
  local made = space:array({ rows = rows.rows, columns = rows.columns })
  if given then return workspace.transfer(given, made) end
  made:set(tables.map(rows.lists, function(list)
    local padded = #list < rows.columns and tables.copy_list(list) or list
    for j = #list + 1, rows.columns do
      padded[j] = NAN
    end
    return padded
  end))
  return made
end

return points
