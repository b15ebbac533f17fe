-- Applies a saved model to the rows of a file, and writes CSV with a line for each.
local ea = require("gpuea")
local files = require("gpuea.data.reading.file")
local predictions = require("gpuea.cli.predictions")

local options = ea.options {
  about = "Predicts the target of each row. Columns are found by name, and no target is needed.",
  { "model", "path", help = "a file that a learner saved" },
  { "data", "path", help = "ARFF, KEEL or delimited text; - is standard input" },
  { "output", "path", help = "write the CSV here, and not to standard output" },
  { "keep", "list", default = {}, help = "columns to copy in front of the prediction" },
  { "scores", "boolean", default = false, help = "add a probability for each class" },
  { "explain", "boolean", default = false, help = "add the rules behind each prediction" },
  { "threshold", "string", help = "P or CLASS=P: the least probability that predicts a class" },
  {
    "verbatim",
    "boolean",
    default = false,
    help = "leave cells that look like formulas as they are",
  },
  unpack(files.OPTIONS),
}
for _, name in ipairs({ "model", "data" }) do
  if not options[name] then ea.usage_error("--" .. name .. " is missing") end
end

local model = ea.load_model(options.model)
predictions.write(options.threshold and model:with_threshold(options.threshold) or model, options)
