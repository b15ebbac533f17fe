-- The report on how a saved model does on new rows.
local figures = require("gpuea.report.figures")
local model = require("gpuea.report.model")
local models = require("gpuea.model")
local page = require("gpuea.report.page")
local settings = require("gpuea.report.settings")

local evaluation = {}

---@class (private) ea.Evaluation
---@field options? table<string, any> those of the command, if one ran it
---@field model ea.Model
---@field data ea.Data
---@field quality ea.Quality|ea.NumericQuality
---@field result table<string, any> as for `--json`

local MEASURES = { "accuracy", "balanced_accuracy", "auc", "log_loss", "r2", "rmse" }

---@param options table<string, any>
---@return ea.Markup
local function repeat_section(options)
  local about = "This command gives the same figures."
    .. (options.data == "-" and " It needs the same standard input." or "")
  return settings.section(options, about, { seed = options.seed }, { model = false })
end

---@param run ea.Evaluation
---@return string
function evaluation.page(run)
  local content, options, result = models.content(run.model, "report"), run.options, run.result
  local set = { name = "new rows", style = "second", data = run.data, accuracy = result.accuracy }
  local rows = figures.counted(run.data.rows, "row")
  local origin = options and (options.model or "the bundled example") .. " on " or ""
  return page.document({
    title = ("Evaluation of the %s for %s"):format(
      content.tree and "formula" or "rules",
      content.target
    ),
    subtitle = origin .. model.subtitle(options and options.data, run.data),
    tiles = { model.measure_tiles(result, "", MEASURES, rows), model.size_tiles(content) },
    model.sections({
      content = content,
      sets = { set },
      quality = run.quality,
      judged = "new rows",
      result = result,
    }),
    options and repeat_section(options),
  })
end

return evaluation
