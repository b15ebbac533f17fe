-- The figures of `evaluate`, for the script and for Python.
local measures = require("gpuea.model.measures")
local permutation = require("gpuea.model.permutation")

local evaluation = {}

local KEYS = { "accuracy", "balanced_accuracy", "auc", "log_loss", "classes", "r2", "rmse" }

---@param content ea.ModelContent
---@param rows ea.Data
---@param seed? integer of the shuffles; without it, the result has only what its text shows
---@return table<string, any> result
---@return ea.Quality|ea.NumericQuality quality
function evaluation.of(content, rows, seed)
  ---@type any, table<string, any>
  local quality, result = measures.of(content, rows), { rows = rows.rows }
  for _, key in ipairs(KEYS) do
    result[key] = quality[key]
  end
  if seed then
    result.confusion = quality.confusion
    result.permutation_importance =
      permutation.importance({ permutation.shuffle(content, rows, seed) })
  end
  return result, quality
end

return evaluation
