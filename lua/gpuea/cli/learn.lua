-- The command that a learner's script becomes: its flags, its files and what it prints.
local core = require("gpuea.core")
local ea = require("gpuea")
local errors = require("gpuea.base.errors")
local input = require("gpuea.learn.input")
local kinds = require("gpuea.learn.kinds")
local learn = require("gpuea.learn")
local original = require("gpuea.learn.original")
local output = require("gpuea.base.output")
local report = require("gpuea.report")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local command = {}

---Turns to the bundled example, unless a forgotten --train would then cost the user a model.
---@param options table<string, any>
---@param name string of the example
local function use_example(options, name)
  if options.test then errors.usage("--test needs --train") end
  local old = options.model and core.is_plain_file(options.model) and io.open(options.model, "rb")
  local taken = old and old:read(1)
  if old then old:close() end
  if taken then
    local form = "--model: %s exists, and the bundled example does not replace it: give --train"
    errors.usage(form, options.model)
  end
  output.notice("no --train given, so learning from the bundled example of " .. name)
  local stem = "bundled:examples/" .. name
  options.train, options.test = stem .. "-train.csv", stem .. "-test.csv"
end

---@param options table<string, any>
---@param learner? ea.Learner
---@return ea.Setup
function command.read(options, learner)
  learn.check(options)
  local kind = kinds[learner and learner.kind or "list"]
  if not options.train then use_example(options, kind.example) end
  return input.read(options, 0, {}, learner)
end

---@param result table<string, any>
---@param prefix "train"|"test"|"cv"
---@param where string the rows, such as "of 10 rows"
---@return string
local function measures_line(result, prefix, where)
  local name, gap = prefix == "cv" and "cross-validated" or prefix, prefix == "test" and " " or ""
  if result.train_accuracy then
    return ("%s accuracy: %s%.2f%% %s"):format(
      name,
      gap,
      100 * result[prefix .. "_accuracy"],
      where
    )
  end
  local r2, rmse = result[prefix .. "_r2"], result[prefix .. "_rmse"]
  r2 = r2 and ("%.4f"):format(math.abs(r2) < 5e-5 and 0 or r2) or "-"
  return ("%s R²: %s%s, RMSE: %.5g %s"):format(name, gap, r2, rmse, (where:gsub("^of", "on")))
end

---@param learned ea.Learned
---@return string
local function folds_text(learned)
  local train, folds = learned.train, ("in %d folds"):format(learned.options.folds)
  return train.group and ("%s, grouped by %s"):format(folds, text.show(train.group))
    or train.order and ("%s, forward in %s"):format(folds, text.show(train.order))
    or folds
end

---@param result table<string, any>
---@return string
local function size_text(result)
  if not result.formula then
    return ("rules: %d, conditions: %d"):format(result.rules, result.conditions)
  end
  local size, front = ("size: %d"):format(result.size), result.front
  if not front[2] then return size end
  local any = tables.any(front, function(entry) return entry.validation_rmse end)
  local grid = { { "", "size", "train RMSE", any and "validation RMSE" or nil } }
  for k, entry in ipairs(front) do
    local validated = entry.validation_rmse and ("%.5g"):format(entry.validation_rmse)
      or any and "-"
      or nil
    local trained = ("%.5g"):format(entry.train_rmse)
    grid[k + 1] = { entry.chosen and "*" or "", tostring(entry.size), trained, validated }
  end
  local lines = text.aligned(grid, 0)
  for k, line in ipairs(lines) do
    lines[k] = ("%s  %s"):format(line, k == 1 and "formula" or front[k - 1].formula)
  end
  return ("%s\n\n%s"):format(table.concat(lines, "\n"), size)
end

---@param learned ea.Learned
---@return string
local function text_of(learned)
  local result, rows = learned.result, "of %d rows"
  local lines = {
    ("%s\n\n%s"):format(learned.model, size_text(result)),
    measures_line(result, "train", rows:format(learned.train.rows)),
  }
  local validated = result.cv_accuracy or result.cv_rmse
  if validated then lines[#lines + 1] = measures_line(result, "cv", folds_text(learned)) end
  if learned.test and result.cv_auc then -- the measures below are then those of the test rows
    local form = "cross-validated AUC: %.4f, log loss: %.4f"
    lines[#lines + 1] = form:format(result.cv_auc, result.cv_log_loss)
  end
  if learned.test then
    lines[#lines + 1] = measures_line(result, "test", rows:format(learned.test.rows))
  elseif not validated then
    lines[#lines + 1] = report.TRAINING_ONLY
  end
  if result.train_accuracy then lines[#lines + 1] = tostring(learned.quality) end
  return table.concat(lines, "\n")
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
  local flags, declared, fixed = {}, learn.options_of(learner)
  for _, option in ipairs(declared) do
    if option[2] == "function" then -- it has no flag, and keeps its default
      fixed[option[1]] = option.default
    else
      flags[#flags + 1] = option
    end
  end
  flags.about, flags.words = learner.about, learner.words
  flags.defaults = learner.cover and original.defaults
  local setup = command.read(tables.copy(ea.options(flags), fixed), learner)
  names.options = setup.options
  local learned = learn.run(learner, setup, ea.interruptible)
  names.model, names.result = learned.model, learned.result
  command.finish(learned)
end

return command
