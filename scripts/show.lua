-- Prints a saved model, and can recount it or set its threshold and save the result.
local decisions = require("gpuea.model.decisions")
local ea = require("gpuea")
local files = require("gpuea.data.reading.file")
local model_file = require("gpuea.model.file")
local models = require("gpuea.model")
local run_files = require("gpuea.base.run_files")
local summary = require("gpuea.model.summary")

local options = ea.options {
  about = "Prints a saved model as its learner did. It can also save a changed copy.",
  { "model", "path", help = "a file that a learner's --model saved, or rule text" },
  { "all", "boolean", default = false, help = "print every rule of an ensemble" },
  { "recount", "path", help = "count the rules anew on the rows of this file" },
  { "target", "string", help = "that file's column of true values (default: the model's target)" },
  { "threshold", "string", help = "P or CLASS=P: the least probability that predicts a class" },
  { "output", "path", help = "save the model here, which may be the file of --model" },
  unpack(files.OPTIONS),
}
if not options.model and (options.recount or options.output) then
  ea.usage_error("--model is missing")
elseif options.target and not options.recount then
  ea.usage_error("--target needs --recount")
end
run_files.check_output({ output = options.output, recount = options.recount }, "output")
if options.output then model_file.check_path(options.output) end

---@return ea.Model
local function opened()
  if options.model then return models.read(options.model, options.recount ~= nil) end
  ea.notice("no --model given, so showing rules for the bundled example of loans")
  return (ea.learn { train = "bundled:examples/loans-train.csv", preset = "classic" })
end

---@param model ea.Model
---@return ea.Model
local function recounted(model)
  local content = models.content(model, "show")
  options.missing = options.missing or content.missing
  local file = files.open(options.recount, options)
  local target = options.target and file.header[file:choose(options.target, "--target")].name
  local rows = decisions.table_in(content, file, target or content.target)
  file:close()
  return model:recount(rows)
end

local model = opened()
if options.recount then model = recounted(model) end
if options.threshold then model = model:with_threshold(options.threshold) end
if options.output then model:save(options.output) end

local text, lists, rules, conditions = tostring(model), model:size()
if options.all and model.kind == "ensemble" then
  text = text .. summary.every_list(models.content(model, "show"))
end
local result = model.formula and { formula = model.formula, size = conditions }
  or { lists = lists, rules = rules, conditions = conditions }
result.kind, result.task, result.target, result.text = model.kind, model.task, model.target, text
ea.result(result, text)
