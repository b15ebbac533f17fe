-- `ea.fit`, which fits a model's parameters to data. docs/fitting.md describes it.
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local losses = require("gpuea.optim.fit.losses")
local output = require("gpuea.base.output")
local schema = require("gpuea.base.schema")
local stages = require("gpuea.optim.fit.stages")
local tables = require("gpuea.base.tables")
local tasks = require("gpuea.optim.fit.task")
local uncertainty = require("gpuea.optim.fit.uncertainty")

local fit = {}

---The fit of one data set. If the parameters have names, `parameters` and `errors` also take those.
---@class ea.Fit
---@field parameters number[]
---@field errors number[] their standard errors
---@field covariance number[][]
---@field residuals? number[] each output minus the model's value
---@field rss number the weighted sum of their squares
---@field degrees_of_freedom integer the points that count, less the free parameters
---@field names? string[] of the parameters
---@field at_bound (string|integer)[] the names, or else the numbers, of the parameters on a bound
---@field unidentified (string|integer)[] those of the parameters that the data do not determine
---@field converged boolean
---@field loss_scale? number of a robust loss
---@field device string

---The fits of an array of outputs. Each array has a row or an item for each data set.
---@class ea.Fits
---@field parameters ea.Array
---@field errors ea.Array
---@field covariance ea.Array a matrix's rows follow each other
---@field residuals? ea.Array
---@field rss ea.Array
---@field degrees_of_freedom ea.Array
---@field flags ea.Array for each parameter: 1 if it is on a bound, plus 2 if it is not identified
---@field converged ea.Array 1 or 0
---@field loss_scale ea.Array
---@field names? string[]

---@type ea.Option[]
-- stylua: ignore
local OPTIONS = {
  { "model", "any", help = "a function of the parameters and an input, or a formula" },
  { "inputs", "any", help = "a list of numbers or of rows, or a table of such lists by name" },
  { "outputs", "any", help = "a list of numbers, or a list or an array's row for each data set" },
  { "parameters", "list", help = "their names (default: a formula's names that are not inputs)" },
  { "lower", "any", help = "a bound for all parameters, a list, or a table by name" },
  { "upper", "any", help = "as for lower" },
  { "start", "any", help = "as for lower, or a list for each data set; it makes the search local" },
  { "starts", "integer", min = 1, max = 2 ^ 20, help = "in each round of the global search" },
  { "weights", "any", help = "of the squared residuals, such as 1 / sigma ^ 2" },
  { "absolute_weights", "boolean", default = false, help = "the weights are not just relative" },
  { "loss", losses.NAMES, default = "linear", help = "any but linear resists outliers" },
  { "loss_scale", "number", min = 1e-150, max = 1e150,
    help = "where outliers begin (default: estimated)" },
  { "residuals", "boolean", default = true, help = "whether the result has them" },
  { "seed", "integer", min = 0, help = "of the starts (default: --seed)" },
  { "device", "any", help = "a device or its name (default: --device)" },
}

local FLAGS = {
  {
    "at_bound",
    uncertainty.AT_BOUND,
    "%s is on a bound%s, so its standard error is only a rough guide",
  },
  {
    "unidentified",
    uncertainty.UNIDENTIFIED,
    "%s is not identified by the data%s: other values fit as well",
  },
}

---@param task ea.FitTask
---@param count integer
---@return string
local function in_sets(task, count)
  return task.y.rows > 1 and (" in %d of %d data sets"):format(count, task.y.rows) or ""
end

---@param task ea.FitTask
---@param fits ea.Fits
local function mention_flags(task, fits)
  local flags = math.max(unpack(fits.flags:max())) > 0 and fits.flags:get() or {}
  for _, kind in ipairs(FLAGS) do
    for k = 1, task.dim do
      local count = #tables.filter(flags, function(row) return bit.band(row[k], kind[2]) > 0 end)
      if count > 0 then
        output.notice(kind[3]:format(tasks.name_of(task, k), in_sets(task, count)))
      end
    end
  end
end

---@param task ea.FitTask
---@param fits ea.Fits
local function mention_failures(task, fits)
  local freedom, converged = fits.degrees_of_freedom:get(), fits.converged:get()
  local counts = { 0, 0, 0, 0 }
  for set, rss in ipairs(fits.rss:get()) do
    local kind = freedom[set] < 0 and 1
      or rss ~= rss and 2
      or converged[set] == 0 and 3
      or freedom[set] == 0 and not task.absolute_weights and 4
    if kind then counts[kind] = counts[kind] + 1 end
  end
  local where = task.global and "any start that was tried" or "the start"
  for kind, form in ipairs({
    "too few points for the parameters%s",
    "the model is not finite for all points at " .. where .. "%s",
    "the fit was still improving at the limit on iterations%s",
    "there are only as many points as parameters%s, so the standard errors are unknown",
  }) do
    local message = form:format(in_sets(task, counts[kind]))
    if kind <= 2 and counts[kind] == task.y.rows then errors.fail("fit: %s", message) end
    if counts[kind] > 0 then output.notice(message) end
  end
end

---@param task ea.FitTask
---@param fits ea.Fits
---@return ea.Fit[]
local function as_lists(task, fits)
  local columns, list, n = {}, {}, task.dim
  for name, each in pairs(fits) do
    columns[name] = each:get()
  end
  local positions = tables.positions(task.names or {})
  local by_name =
    { __index = function(values, name) return rawget(values, positions[name] or 0) end }
  for set, flags in ipairs(columns.flags) do
    local one = { names = task.names, device = task.device.name, covariance = {} }
    one.parameters = setmetatable(columns.parameters[set], by_name)
    one.errors = setmetatable(columns.errors[set], by_name)
    one.rss, one.degrees_of_freedom = columns.rss[set], columns.degrees_of_freedom[set]
    one.converged = columns.converged[set] > 0
    one.loss_scale = task.loss ~= losses.LINEAR and columns.loss_scale[set] or nil
    one.residuals = task.residuals
        and table.move(columns.residuals[set], 1, #task.outputs.lists[set], 1, {})
      or nil
    for k = 1, n do
      one.covariance[k] = table.move(columns.covariance[set], (k - 1) * n + 1, k * n, 1, {})
    end
    for _, kind in ipairs(FLAGS) do
      local flagged = {}
      one[kind[1]] = flagged
      for k, flag in ipairs(flags) do
        if bit.band(flag, kind[2]) > 0 then
          table.insert(flagged, task.names and task.names[k] or k)
        end
      end
    end
    list[set] = one
  end
  return list
end

---Fits a model's parameters to data by least squares or a robust loss. It searches globally, unless
---it is given a start. Several lists of outputs give a list of fits, and an array `ea.Fits`.
---@param options table
---@return ea.Fit|ea.Fit[]|ea.Fits
function fit.fit(options)
  device.forbid_recording("fit")
  local task = tasks.new(schema.apply(OPTIONS, options, "fit"))
  local fits = stages.run(task)
  mention_failures(task, fits)
  mention_flags(task, fits)
  local result = task.outputs.array and tables.copy(fits, { names = task.names })
    or as_lists(task, fits)
  task.space:sweep(task.outputs.array and fits or nil)
  return task.outputs.nested and result or result[1]
end

return fit
