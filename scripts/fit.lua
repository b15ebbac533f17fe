-- Fits the parameters of a formula to a table, with `ea.fit`.
local ea = require("gpuea")
local command = require("gpuea.cli.fit")
local files = require("gpuea.data.reading.file")
local losses = require("gpuea.optim.fit.losses")
local report = require("gpuea.report")

-- stylua: ignore
local options = ea.options {
  about = "Fits a formula to a table, without a first guess. With no --data, it runs an example.",
  { "data", "path", help = "ARFF, KEEL or delimited text; - is standard input" },
  { "target", "string", help = "the column to fit (default: the last)" },
  { "formula", "string", help = "of columns and parameters, such as 'a*exp(-b*t)'" },
  { "parameters", "list", help = "their names (default: all names that are not columns)" },
  { "lower", "list", help = "one bound for all parameters, one for each, or some as in a=0,b=1" },
  { "upper", "list", help = "as for --lower" },
  { "start", "list", help = "as for --lower; a start for every parameter makes the search local" },
  { "starts", "integer", min = 1, max = 2 ^ 20, help = "in each round of the global search" },
  { "weights", "string", help = "a column of relative weights for the squared residuals" },
  { "sigma", "string", help = "a column of the target's known standard deviations" },
  { "loss", losses.NAMES, default = "linear", help = "any but linear resists outliers" },
  { "loss_scale", "number", min = 1e-150, help = "where outliers begin (default: estimated)" },
  { "group", "string", help = "fit the rows of each value of this column separately" },
  { "report", "path", help = "write a page of HTML with a plot of the fit here" },
  unpack(files.OPTIONS),
}
if (options.data == nil) ~= (options.formula == nil) then
  ea.usage_error(options.data and "--formula is missing" or "--data is missing")
end
if options.weights and options.sigma then ea.usage_error("give --weights or --sigma, not both") end
report.check_path(options)
if not options.data then
  ea.notice("no --data given, so fitting a damped wave to the bundled example")
  options.data = "bundled:examples/wave.csv"
  options.formula = "exp(-decay*time) * (a*sin(frequency*time) + b*cos(frequency*time))"
end

local started, data = ea.clock(), command.read(options)
local fits = ea.fit {
  model = options.formula,
  parameters = data.parameters,
  inputs = data.inputs,
  outputs = data.outputs,
  weights = data.weights,
  absolute_weights = options.sigma ~= nil,
  lower = command.by_parameter(options, "lower"),
  upper = command.by_parameter(options, "upper"),
  start = command.by_parameter(options, "start"),
  starts = options.starts,
  loss = options.loss,
  loss_scale = options.loss_scale,
}

local result = command.result(data, fits)
result.seed, result.device, result.seconds = options.seed, fits[1].device, ea.clock() - started
report.write("fit", { options = options, data = data, fits = fits }, result)
ea.result(result, command.text(data, fits))
