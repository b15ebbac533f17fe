-- Applies a saved model to the rows of a file, and writes CSV with a line for each.
local ea = require("gpuea")
local files = require("gpuea.data.reading.file")
local predictions = require("gpuea.cli.predictions")

local options = ea.options {
  about = "Predicts the class of each row. Columns are found by name, and no class is needed.",
  { "model", "path", help = "a file that biohel --model saved" },
  { "data", "path", help = "ARFF, KEEL or delimited text; - is standard input" },
  { "output", "path", help = "write the CSV here, and not to standard output" },
  { "keep", "list", default = {}, help = "columns to copy in front of the prediction" },
  { "scores", "boolean", default = false, help = "add a probability for each class" },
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

predictions.write(ea.load_model(options.model), options)
