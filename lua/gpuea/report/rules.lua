-- The report on a learner's run.
local figures = require("gpuea.report.figures")
local importance = require("gpuea.report.importance")
local model = require("gpuea.report.model")
local models = require("gpuea.model")
local page = require("gpuea.report.page")
local report = require("gpuea.report")
local settings = require("gpuea.report.settings")

local rules = {}

local JUDGED = { test_ = "test rows", cv_ = "held-out folds", train_ = "training rows" }

---@param run ea.Learned
---@param prefix "test_"|"cv_"|"train_" of the rows that `run.quality` is of
---@return any[]
local function tiles_of(run, prefix)
  local result, train, folds = run.result, run.train, run.options.folds
  local split = train.group and ", by " .. train.group or train.order and ", forward" or ""
  local details = {
    test_ = run.test and figures.counted(run.test.rows, "row"),
    cv_ = folds and figures.counted(folds, "fold") .. split,
    train_ = figures.counted(train.rows, "row"),
  }
  local function tiles(own, ...) return model.measure_tiles(result, own, { ... }, details[own]) end
  return {
    tiles("test_", "accuracy", "r2"),
    tiles("cv_", "accuracy", "r2"),
    tiles("train_", "accuracy", "r2"),
    model.measure_tiles(result, "", { "balanced_accuracy" }, JUDGED[prefix]),
    tiles(prefix, "auc", "log_loss", "rmse"),
  }
end

---@param run ea.Learned
---@return ea.Markup
local function repeat_section(run)
  local about = settings.summary(run.result, run.result.device)
  if run.from_lua then return settings.section(run.options, about) end
  if run.cut_short then
    about = about .. " It was cut short, so a repeat will stop elsewhere."
  elseif run.result.formula then
    about = about
      .. " This command gives the same formula on the same kind of device, "
      .. "unless the clock ends the search."
  else
    about = about .. " This command gives the same rules on any device."
  end
  if run.options.train == "-" or run.options.test == "-" then
    about = about .. " It needs the same standard input."
  end
  local pinned = { seed = run.result.seed }
  return settings.section(run.options, about, pinned, { seconds = not run.cut_short })
end

---@param run ea.Learned
---@return string
function rules.page(run)
  local content, train, result = models.content(run.model, "report"), run.train, run.result
  local prefix = run.test and "test_"
    or (result.cv_accuracy or result.cv_rmse) and "cv_"
    or "train_"
  local sets = {
    { name = "training", style = "first", data = train, accuracy = result.train_accuracy },
    run.test
      and { name = "test", style = "second", data = run.test, accuracy = result.test_accuracy },
  }
  return page.document({
    title = (content.tree and "A formula for " or "Rules for ") .. train.target,
    subtitle = model.subtitle(run.options.train, train, true),
    warning = run.cut_short and ("Cut short (%s): this is what had been learned."):format(
      run.cut_short
    ) or prefix == "train_" and (run.training_only or report.TRAINING_ONLY) or nil,
    tiles = { tiles_of(run, prefix), model.size_tiles(content) },
    model.sections({
      content = content,
      sets = sets,
      quality = run.quality,
      judged = JUDGED[prefix],
      result = result,
      brief = run.brief,
    }),
    importance.by_rules(content, train),
    repeat_section(run),
  })
end

return rules
