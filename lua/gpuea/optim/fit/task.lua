-- Checks the options of `ea.fit`, and puts its data on a device.
local array = require("gpuea.compute.array")
local context = require("gpuea.base.context")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local foreign = require("gpuea.optim.foreign")
local formula = require("gpuea.optim.fit.formula")
local losses = require("gpuea.optim.fit.losses")
local object = require("gpuea.base.object")
local points = require("gpuea.optim.fit.points")
local source = require("gpuea.optim.fit.source")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local workspace = require("gpuea.optim.workspace")

local task = {}

local NAN, MOST_PARAMETERS = 0 / 0, 200

---@class (private) ea.FitTask
---@field dim integer parameters
---@field free integer those whose bounds differ
---@field names? string[]
---@field lower number[]
---@field upper number[]
---@field start ea.Array one row, or one for each data set, with NaN where none was given
---@field global boolean
---@field starts? integer
---@field kernel function see source.lua
---@field exact boolean whether the kernel gives derivatives
---@field callback? ea.Foreign in place of the kernel
---@field interpreted? boolean the user has been told that the kernel did not compile
---@field x ea.Array
---@field y ea.Array
---@field weights ea.Array
---@field inputs_a_set integer rows of `x`, or 0 if all data sets share them
---@field outputs ea.FitRows
---@field absolute_weights boolean
---@field loss integer
---@field loss_scale? number
---@field residuals boolean
---@field device ea.Device
---@field insisted boolean the user named the device
---@field seed integer
---@field space ea.Workspace

---@param names? any[]
local function check_names(names)
  local first = {}
  for _, name in ipairs(names or {}) do
    if type(name) ~= "string" or first[name] then
      errors.fail("fit: parameters: expected different names, got %s", text.show(name))
    end
    first[name] = true
  end
end

---@param options table<string, any>
---@return integer
local function count_parameters(options)
  for _, name in ipairs({ "parameters", "lower", "upper", "start" }) do
    local given = options[name]
    if object.is(given, array.class) then return given.columns or given.rows end
    if type(given) == "table" and given[1] then
      return type(given[1]) == "table" and #given[1] or #given
    end
  end
  return errors.fail(
    "fit: give parameters, lower, upper or start as a list, to show how many parameters there are"
  ) --[[@as integer]]
end

---Sets the task's model and its parameters.
---@param made table
---@param options table<string, any>
---@param keys? (string|integer)[] of the inputs
---@return (string|integer)[] keys of those that the model uses
local function read_model(made, options, keys)
  local model = options.model
  check_names(options.parameters)
  if type(model) == "string" then
    local function name_of(key) return type(key) == "string" and key or "x" .. key end
    local parsed, available =
      formula.parse(model, "fit: model"), tables.map(keys or { "x" }, name_of)
    local names, used = formula.resolve(parsed, available, options.parameters, "fit: model")
    made.names, made.dim, made.exact = names, #names, true
    made.kernel = source.of_formula(parsed.tree, names, used)
    local positions = tables.positions(available)
    return tables.map(used, function(name) return keys and keys[positions[name]] or "x" end)
  end
  made.names, made.dim, made.exact = options.parameters, count_parameters(options), false
  if foreign.is(model) then
    made.callback = model
  elseif type(model) == "function" then
    made.kernel = source.of_function(model, made.dim, made.names, keys)
  else
    errors.fail_as("type", "fit: model: expected a function or a formula, got %s", text.show(model))
  end
  return keys or { "x" }
end

---@param made ea.FitTask|table
---@param k integer
---@return string # how messages call a parameter
function task.name_of(made, k) return made.names and made.names[k] or ("parameter %d"):format(k) end

---@param made table
---@param given any a number for all parameters, a list, or a table by name
---@param label string
---@param default number
---@return number[]
local function for_each_parameter(made, given, label, default)
  local list, positions = {}, tables.positions(made.names or {})
  if
    type(given) ~= "table" and type(given) ~= "number" and given ~= nil or object.class_of(given)
  then
    errors.fail_as("type", "fit: %s: expected a number or a table, got %s", label, text.show(given))
  end
  for k = 1, made.dim do
    list[k] = type(given) == "number" and given or default
  end
  if type(given) ~= "table" then return list end
  if given[1] ~= nil and table.maxn(given) ~= made.dim then
    local order = made.names and (" (%s)"):format(table.concat(made.names, ", ")) or ""
    errors.fail(
      "fit: %s: expected %s%s, got %d",
      label,
      text.count(made.dim, "number"),
      order,
      table.maxn(given)
    )
  end
  for key, value in pairs(given) do
    local k = positions[key] or list[key] and key
    if not k then
      local known = made.names and "; the parameters are " .. table.concat(made.names, ", ") or ""
      errors.fail("fit: %s: unknown name %s%s", label, text.show(key), known)
    elseif type(value) ~= "number" or value ~= value then
      errors.fail(
        "fit: %s: %s: expected a number, got %s",
        label,
        task.name_of(made, k),
        text.show(value)
      )
    end
    list[k] = value
  end
  return list
end

---@param made table
---@param options table<string, any>
local function read_bounds(made, options)
  made.lower = for_each_parameter(made, options.lower, "lower", -math.huge)
  made.upper, made.free = for_each_parameter(made, options.upper, "upper", math.huge), 0
  for k, lower in ipairs(made.lower) do
    local upper = made.upper[k]
    if not (lower <= upper and lower < math.huge and upper > -math.huge) then
      errors.fail(
        "fit: %s: no number lies from %s to %s",
        task.name_of(made, k),
        text.number(lower),
        text.number(upper)
      )
    end
    made.free = made.free + (lower < upper and 1 or 0)
  end
end

---The search is global unless every parameter has a start.
---@param made table
---@param given any
---@return ea.FitRows
local function read_start(made, given)
  if object.is(given, array.class) then given = given:get() end
  local lists, several = {}, type(given) == "table" and type(given[1]) == "table"
  if several and #given > 1 and #given ~= made.outputs.rows then
    errors.fail(
      "fit: start: expected one list, or one for each of %s, got %d",
      text.count(made.outputs.rows, "data set"),
      #given
    )
  end
  for r = 1, several and #given or 1 do
    lists[r] = for_each_parameter(made, several and given[r] or given, "start", NAN)
    for k, value in ipairs(lists[r]) do
      if value ~= value and made.lower[k] == made.upper[k] then
        lists[r][k] = made.lower[k]
      elseif value < made.lower[k] or value > made.upper[k] or math.abs(value) == math.huge then
        errors.fail(
          "fit: start: %s: %s is outside its bounds",
          task.name_of(made, k),
          text.number(value)
        )
      end
      made.global = made.global or lists[r][k] ~= lists[r][k]
    end
  end
  return { rows = #lists, columns = made.dim, nested = several, lists = lists }
end

---@param given any
---@param outputs ea.FitRows
---@return ea.FitRows
local function read_weights(given, outputs)
  if given == nil then
    local ones = {}
    for j = 1, outputs.columns do
      ones[j] = 1
    end
    return { rows = 1, columns = #ones, nested = false, lists = { ones } }
  end
  local weights = points.rows_of(given, "weights")
  points.match(weights, outputs, "weights")
  for _, list in ipairs(weights.lists or { weights.array:min() }) do
    for j, weight in ipairs(list) do
      if weight < 0 then
        errors.fail("fit: weights: item %d: expected at least 0, got %s", j, text.number(weight))
      end
    end
  end
  return weights
end

---In a batch, a data set with too few points fails alone.
---@param made table
---@param weights ea.FitRows
local function check_enough(made, weights)
  local outputs = made.outputs
  local count = outputs.columns
  for j, output in ipairs(not outputs.nested and weights.lists and outputs.lists[1] or {}) do
    local counts = output == output and weights.lists[1][j] > 0
    count = count - (counts and 0 or 1)
  end
  if count < math.max(made.free, 1) then
    errors.fail(
      "fit: too few points: %s cannot determine %s",
      text.count(count, "point"),
      text.count(made.free, "parameter")
    )
  end
end

---@param made table
---@param choice any the option `device`
---@return ea.Device
local function choose_device(made, choice)
  local outputs = made.outputs
  if outputs.array and outputs.array.device.name ~= "cpu" and choice == nil then
    return outputs.array.device
  end
  local searches = made.global and 8 * (made.starts or math.max(256 / outputs.rows, 32)) or 0
  local iterations = outputs.rows * (10 + 30 * searches * math.min(1, 2048 / outputs.columns))
  local seconds = iterations * outputs.columns * (made.dim + 1) * (made.exact and 2e-9 or 4e-9)
  return device.resolve(choice, made.callback and 0 or seconds / context.threads ^ 0.8 - 0.3)
end

---@param options table<string, any> checked against those of `ea.fit`
---@return ea.FitTask
function task.new(options)
  local outputs = points.rows_of(options.outputs, "outputs")
  local columns, keys = points.columns_of(options.inputs, outputs)
  local made = { outputs = outputs, starts = options.starts, global = options.starts ~= nil }
  local inputs = tables.map(read_model(made, options, keys), function(key)
    local label = keys and "inputs: " .. key or "inputs"
    local input = points.rows_of(columns[key], label)
    points.match(input, outputs, label)
    points.drop_missing(outputs, input)
    return input
  end)
  if made.dim < 1 or made.dim > MOST_PARAMETERS then
    errors.fail("fit: expected 1 to %d parameters, got %d", MOST_PARAMETERS, made.dim)
  end
  read_bounds(made, options)
  local start, weights = read_start(made, options.start), read_weights(options.weights, outputs)
  check_enough(made, weights)
  local x = points.interleave(inputs)
  made.inputs_a_set = x.rows > #inputs and #inputs or 0
  made.loss, made.loss_scale = tables.positions(losses.NAMES)[options.loss], options.loss_scale
  made.absolute_weights, made.residuals = options.absolute_weights, options.residuals
  made.device, made.insisted =
    choose_device(made, options.device), not device.is_automatic(options.device)
  made.seed, made.space = options.seed or context.seed, workspace.new(made.device)
  for name, rows in pairs({ x = x, y = outputs, weights = weights, start = start }) do
    made[name] = points.upload(rows, made.space)
  end
  return made
end

return task
