-- Measures a saved model on rows whose target is known.
local ea = require("gpuea")
local decisions = require("gpuea.model.decisions")
local evaluation = require("gpuea.model.evaluation")
local files = require("gpuea.data.reading.file")
local models = require("gpuea.model")
local report = require("gpuea.report")

local options = ea.options {
  about = "Measures a saved model on new rows. Columns are found by name.",
  { "model", "path", help = "a file that a learner's --model saved, or rule text" },
  { "data", "path", help = "ARFF, KEEL or delimited text; - is standard input" },
  { "target", "string", help = "the column of true values (default: the model's target)" },
  { "threshold", "string", help = "P or CLASS=P: the least probability that predicts a class" },
  { "report", "path", help = "write a page of HTML on the measures here" },
  unpack(files.OPTIONS),
}
if (options.model == nil) ~= (options.data == nil) then
  ea.usage_error(options.model and "--data is missing" or "--model is missing")
end
report.check_path(options)

local function bundled_example()
  ea.notice("no --model given, so measuring rules for the bundled example of loans")
  options.data = "bundled:examples/loans-test.csv"
  return (ea.learn { train = "bundled:examples/loans-train.csv", preset = "classic" })
end

local model = options.model and ea.load_model(options.model) or bundled_example()
if options.threshold then model = model:with_threshold(options.threshold) end
local content = models.content(model, "evaluate")
options.missing = options.missing or content.missing
local file = files.open(options.data, options)
local target = options.target and file.header[file:choose(options.target, "--target")].name
local rows = decisions.table_in(content, file, target or content.target)
file:close()
local result, quality =
  evaluation.of(content, rows, (options.json or options.report) and options.seed or nil)

report.write(
  "evaluation",
  { options = options, model = model, data = rows, quality = quality, result = result }
)
local accuracy = result.accuracy and ("accuracy: %.2f%%\n"):format(100 * result.accuracy) or ""
ea.result(result, ("rows: %d\n%s%s"):format(result.rows, accuracy, quality))
