-- Rows built in Lua, each a table from names to values, turned into columns.
local dates = require("gpuea.data.dates")
local errors = require("gpuea.base.errors")
local spellings = require("gpuea.data.spellings")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local records = {}

---@param list any
---@param caller string
---@return integer rows
function records.count(list, caller)
  if type(list) ~= "table" then
    errors.fail("%s: expected a list of rows, got %s", caller, text.show(list))
  end
  local rows = 0
  for key in pairs(list) do
    if type(key) ~= "number" then
      errors.fail("%s: expected a list of rows: put one row in braces", caller)
    end
    rows = rows + 1
  end
  for i = 1, rows do
    if type(list[i]) ~= "table" then
      errors.fail("%s: row %d: expected a table, got %s", caller, i, text.show(list[i]))
    end
  end
  return rows
end

---@param list table[]
---@param caller string
---@return string[] names that any row has, in byte order
function records.names(list, caller)
  local seen = {}
  for i, record in ipairs(list) do
    for name in pairs(record) do
      if type(name) ~= "string" then
        errors.fail(
          "%s: row %d: expected values by name, got the key %s",
          caller,
          i,
          text.show(name)
        )
      end
      seen[name] = true
    end
  end
  return tables.sorted_keys(seen)
end

---An attribute may be absent, as all its cells may be missing. The same name in another letter
---case is a mistake, though.
---@param names string[]
---@param attributes {name: string}[]
---@param caller string
local function check_names(names, attributes, caller)
  local present, by_lower = {}, {}
  for _, name in ipairs(names) do
    present[name], by_lower[name:lower()] = true, name
  end
  for _, attribute in ipairs(attributes) do
    present[attribute.name] = present[attribute.name] and "wanted"
  end
  for _, attribute in ipairs(attributes) do
    local twin = not present[attribute.name] and by_lower[attribute.name:lower()]
    if twin and present[twin] ~= "wanted" then
      errors.fail(
        "%s: no row has %s (there is %s)",
        caller,
        text.show(attribute.name),
        text.show(twin)
      )
    end
  end
end

---@param list table[]
---@param name string
---@return boolean # whether its first known cell is anything but a number
function records.is_nominal(list, name)
  for _, record in ipairs(list) do
    local cell = record[name]
    if cell ~= nil and cell == cell then return type(cell) ~= "number" end
  end
  return false
end

---The type of an attribute, or "empty" for a numeric one that had no value in training.
---@alias ea.CellKind "numeric"|"nominal"|"date"|"empty"

local AS_TEXT = { string = tostring, boolean = tostring, number = text.number }

---@param cell any
---@return number?
local function finite(cell)
  return type(cell) == "number" and math.abs(cell) < math.huge and cell or nil
end

-- Each gives nil for a cell that it cannot take, and false for one that is missing.
---@type table<ea.CellKind, fun(cell: any): string|number|false|nil>
local READERS = {
  nominal = function(cell) return AS_TEXT[type(cell)] and AS_TEXT[type(cell)](cell) end,
  numeric = function(cell) return cell == true and 1 or cell == false and 0 or finite(cell) end,
  date = function(cell) return type(cell) == "string" and dates.parse(cell) or finite(cell) end,
  empty = function(cell) return finite(cell) or false end,
}

---nil and NaN are missing. A nominal column takes a number or a boolean as its text, and a
---numeric one a boolean as 1 or 0.
---@param list table[]
---@param name string
---@param kind ea.CellKind
---@param caller string
---@return ea.Column
function records.column(list, name, kind, caller)
  local column = { name = name, nominal = kind == "nominal", date = kind == "date" }
  for i, record in ipairs(list) do
    local cell = record[name]
    column[i] = cell ~= nil and cell == cell and READERS[kind](cell)
    if column[i] == nil then
      local wanted = kind == "date" and "a date" or kind
      errors.fail("%s: row %d: %s is %s, but got %s", caller, i, name, wanted, text.show(cell))
    end
  end
  return column
end

---The columns of training, whose names the rows may write with other forms of their accents.
---@param list table[]
---@param wanted {name: string, type: ea.CellKind}[]
---@param caller string
---@return ea.Column[]
function records.columns(list, wanted, caller)
  local names, columns = records.names(list, caller), {}
  local spell = spellings.speller(names, false)
  check_names(names, wanted, caller)
  for a, attribute in ipairs(wanted) do
    columns[a] = records.column(list, spell(attribute.name), attribute.type, caller)
    columns[a].name = attribute.name
  end
  return columns
end

return records
