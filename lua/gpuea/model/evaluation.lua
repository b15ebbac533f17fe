-- Measures a model on the labelled rows of a file, or of a host program's table.
local decisions = require("gpuea.model.decisions")
local measures = require("gpuea.model.measures")
local permutation = require("gpuea.model.permutation")

local evaluation = {}

local KEYS = { "accuracy", "balanced_accuracy", "auc", "log_loss", "classes", "r2", "rmse" }

---@param content ea.ModelContent
---@param file ea.DataFile
---@param how {target: string?, seed: integer, full: boolean?} `full` adds what the text omits
---@return table<string, any> result
---@return ea.Quality|ea.NumericQuality quality
---@return ea.Data rows
function evaluation.of(content, file, how)
  local rows = decisions.table_in(content, file, how.target or content.target)
  ---@type any, table<string, any>
  local quality, result = measures.of(content, rows), { rows = rows.rows }
  for _, key in ipairs(KEYS) do
    result[key] = quality[key]
  end
  if how.full then
    result.confusion = quality.confusion
    result.permutation_importance =
      permutation.importance({ permutation.shuffle(content, rows, how.seed) })
  end
  return result, quality, rows
end

return evaluation
