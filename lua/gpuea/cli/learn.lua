-- The command that a learner's script becomes: its flags, its files and what it prints.
local core = require("gpuea.core")
local ea = require("gpuea")
local errors = require("gpuea.base.errors")
local input = require("gpuea.learn.input")
local learn = require("gpuea.learn")
local original = require("gpuea.learn.original")
local output = require("gpuea.base.output")
local report = require("gpuea.report")
local tables = require("gpuea.base.tables")

local command = {}

---Turns to the bundled example, unless a forgotten --train would then cost the user a model.
---@param options table<string, any>
local function use_example(options)
  if options.test then errors.usage("--test needs --train") end
  local old = options.model and core.is_plain_file(options.model) and io.open(options.model, "rb")
  local taken = old and old:read(1)
  if old then old:close() end
  if taken then
    local form = "--model: %s exists, and the bundled example does not replace it: give --train"
    errors.usage(form, options.model)
  end
  output.notice("no --train given, so learning from the bundled example of loans")
  options.train, options.test =
    "bundled:examples/loans-train.csv", "bundled:examples/loans-test.csv"
end

---@param options table<string, any>
---@return ea.Setup
function command.read(options)
  learn.check(options)
  if not options.train then use_example(options) end
  return input.read(options, 0, {})
end

---@param learned ea.Learned
---@return string
local function text_of(learned)
  local result, accuracy = learned.result, "%s %.2f%% of %d rows"
  local lines = {
    ("%s\n\nrules: %d, conditions: %d"):format(learned.model, result.rules, result.conditions),
    accuracy:format("train accuracy:", 100 * result.train_accuracy, learned.train.rows),
  }
  if result.cv_accuracy then
    local form = "cross-validated accuracy: %.2f%% in %d folds"
    lines[#lines + 1] = form:format(100 * result.cv_accuracy, learned.options.folds)
  end
  if learned.test then
    local percent = 100 * result.test_accuracy
    lines[#lines + 1] = accuracy:format("test accuracy: ", percent, learned.test.rows)
  elseif not result.cv_accuracy then
    lines[#lines + 1] = report.TRAINING_ONLY
  end
  return ("%s\n%s"):format(table.concat(lines, "\n"), learned.quality)
end

---Saves and prints. Each output survives the failure of the others, such as a full disk.
---@param learned ea.Learned
function command.finish(learned)
  local options, result, imitates = learned.options, learned.result, learned.options.original_config
  if options.model then
    output.try_writing(options.model, function() learned.model:save(options.model) end)
  end
  report.write("rules", learned)
  output.result(result, (imitates and require("gpuea.report.original").text or text_of)(learned))
  if not (options.json or imitates) then
    output.notice(("%.2f s on %s, seed %d"):format(result.seconds, result.device, options.seed))
  end
end

---@param learner ea.Learner
---@param names table gets `options`, `model` and `result`, for the REPL
function command.run(learner, names)
  local flags, functions = {}, {} -- an option that is a function has no flag, and keeps its default
  for _, option in ipairs(tables.joined({ learn.FLAGS[1], learner.options, learn.FLAGS[2] })) do
    if option[2] == "function" then
      functions[option[1]] = option.default
    else
      flags[#flags + 1] = option
    end
  end
  flags.about, flags.words = learner.about, learner.words
  flags.defaults = learner.cover and original.defaults
  local setup = command.read(tables.copy(ea.options(flags), functions))
  names.options = setup.options
  local learned = learn.run(learner, setup, ea.interruptible)
  names.model, names.result = learned.model, learned.result
  command.finish(learned)
end

return command
