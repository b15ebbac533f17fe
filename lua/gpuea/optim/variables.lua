-- Reads the option `variables`, and finds the variables whose bounds only mean "unbounded".
local errors = require("gpuea.base.errors")
local scales = require("gpuea.optim.scales")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local variables = {}

---@alias ea.Choice number|string|boolean

---A variable with choices is an integer, which is the position of one from 0.
---@class ea.Variable
---@field name? string
---@field lower number
---@field upper number
---@field scale? "linear"|"log"|"wide"
---@field integer? boolean
---@field choices? ea.Choice[]

---@type ea.Option[]
local FIELDS = {
  { "name", "string" },
  { "lower", "number" },
  { "upper", "number" },
  { "scale", { "linear", "log" } },
  { "integer", "boolean" },
  { "choices", "any" },
}

---@param value any
---@return boolean
local function is_list(value)
  if type(value) ~= "table" then return false end
  for key in pairs(value) do
    if type(key) ~= "number" or key % 1 ~= 0 or key < 1 or key > #value then return false end
  end
  return true
end

---@param v table
---@param place string
local function read_choices(v, place)
  if v.lower or v.upper or v.scale or v.integer then
    errors.fail("%s: choices go with none of lower, upper, scale and integer", place)
  elseif not is_list(v.choices) then
    errors.fail("%s: choices: expected a list, got %s", place, text.show(v.choices))
  elseif #v.choices == 0 then
    errors.fail("%s: the list of choices is empty: give at least one", place)
  end
  local seen = {}
  for k = 1, #v.choices do
    local choice = v.choices[k]
    local finite = type(choice) == "number" and choice - choice == 0
    if not (finite or type(choice) == "string" or type(choice) == "boolean") then
      local form = "%s: choice %d: expected text, a finite number or a boolean, got %s"
      errors.fail(form, place, k, text.show(choice))
    end
    if seen[choice] then errors.fail("%s: %s is a choice twice", place, text.show(choice)) end
    seen[choice] = true
  end
  v.choices, v.lower, v.upper, v.integer = tables.copy_list(v.choices), 0, #v.choices - 1, true
end

---@param v table
---@param place string
local function read_range(v, place)
  if not (v.lower and v.upper) then
    errors.fail("%s: give both lower and upper, or else choices", place)
  end
  local range = ("from %s to %s"):format(text.number(v.lower), text.number(v.upper))
  if v.lower > v.upper then
    errors.fail("%s: %s is no range: lower is above upper", place, range)
  elseif v.scale == "log" and v.lower <= 0 then
    local form = "%s: a log scale cannot include zero or a negative number, but it is %s"
    errors.fail(form .. ": raise lower above 0", place, range)
  end
  if not v.integer then return end
  v.lower, v.upper = math.ceil(v.lower) + 0, math.floor(v.upper)
  if v.lower > v.upper then errors.fail("%s: there is no whole number %s", place, range) end
end

---Names go into commands' lines, flags and headers, so they have none of their separators.
---@param given any
---@param j integer
---@param caller string
---@return ea.Variable
local function read_one(given, j, caller)
  local name = type(given) == "table" and given.name
  local valid = type(name) == "string" and name:find('^[^%c =,"]+$') and not tonumber(name)
  local place = ("%s: variable %s"):format(caller, valid and name or j)
  local v = schema.apply(FIELDS, given, place)
  if not valid then
    local form = '%s: name: expected a word without spaces, commas, " or =, got %s'
    errors.fail(form, place, text.show(name))
  end
  local read = v.choices ~= nil and read_choices or read_range
  read(v, place)
  return v
end

---@param given any the option
---@param caller string
---@return ea.Variable[]
function variables.read(given, caller)
  if not is_list(given) or #given == 0 then
    local example = '{ { name = "rate", lower = 0, upper = 1 } }'
    errors.fail("%s: variables: expected a list of at least one, such as %s", caller, example)
  end
  local list, seen = {}, {}
  for j = 1, #given do
    list[j] = read_one(given[j], j, caller)
    local name = assert(list[j].name)
    if seen[name] then errors.fail("%s: two variables are named %s", caller, name) end
    seen[name] = true
  end
  return list
end

---@param given any a bound or a first guess: one for all variables, or a list
---@param j integer
---@param dim integer
---@return number? # if it is a finite number
local function item_of(given, j, dim)
  if type(given) == "table" then given = #given == dim and given[j] end
  return type(given) == "number" and given - given == 0 and given or nil
end

---The variables of `lower` and `upper`, if any of them is wide. Options that are not valid give
---nothing, and are refused where the problem is described.
---@param t ea.Task as it was read
---@return ea.Variable[]?
---@return number[]? start
function variables.of_wide_box(t)
  local function length(given) return type(given) == "table" and #given or nil end
  local dim = t.dim or length(t.lower) or length(t.upper) or length(t.start) or 0
  local whole, any = {}, false
  for _, given in ipairs({ t.integer or {}, t.binary or {} }) do
    if type(given) ~= "table" then return nil end
    tables.update(whole, tables.positions(tables.filter(given, function(j) return j == j end)))
  end
  for j = 1, (length(t.lower) or length(t.upper)) and dim or math.min(dim, 1) do
    any = any or scales.is_wide(item_of(t.lower, j, dim) or 0, item_of(t.upper, j, dim) or 0)
  end
  local list, start = {}, t.start ~= nil and {} or nil
  for j = 1, any and dim or 0 do
    local low, high, x =
      item_of(t.lower, j, dim), item_of(t.upper, j, dim), item_of(t.start, j, dim)
    if not (low and high and low <= high) then return nil end
    if start and not (x and x >= low and x <= high) then return nil end
    list[j] = { lower = low, upper = high, integer = whole[j] ~= nil }
    if start then start[j] = x end
  end
  return list[1] and list, start
end

---Gives a wide scale to each real variable with such bounds, unless the user chose its scale.
---@param list ea.Variable[]
---@return boolean # whether there is one
function variables.widen(list)
  local any = false
  for _, v in ipairs(list) do
    if not (v.scale or v.integer) and scales.is_wide(v.lower, v.upper) then
      v.scale, any = "wide", true
    end
  end
  return any
end

return variables
