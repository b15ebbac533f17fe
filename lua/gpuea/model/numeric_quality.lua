-- How well a model predicts a number.
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local tables = require("gpuea.base.tables")

local numeric_quality = {}

---@class ea.NumericQuality
---@operator add(ea.NumericQuality): ea.NumericQuality
---@field rows integer
---@field r2? number the share of the target's variance that it explains; nil if there is none
---@field rmse number the root of the mean squared error
local NumericQuality = object.metatable()

---@class (private) ea.Errors
---@field rows integer
---@field mean number of the target
---@field scatter number the summed squares of the target's distances from that mean
---@field squared_error number summed
---@field sample {row: integer, predicted: number, actual: number}[] the rows that `is_sampled`

local SAMPLE = 1000 -- rows
local GOLDEN_RATIO = (math.sqrt(5) - 1) / 2 -- its multiples spread evenly and follow no period

local errors_of = setmetatable({}, { __mode = "k" })

---Picks about a thousand rows. Those picked among more rows are also picked among fewer.
---@param row integer from 0
---@param rows integer
---@return boolean
function numeric_quality.is_sampled(row, rows) return row * GOLDEN_RATIO % 1 * rows < SAMPLE end

---@param sums ea.Errors
---@return ea.NumericQuality
function numeric_quality.of(sums)
  local measures = { rows = sums.rows, rmse = math.sqrt(sums.squared_error / sums.rows) }
  measures.r2 = sums.scatter > 0 and 1 - sums.squared_error / sums.scatter or nil
  errors_of[measures] = sums
  return setmetatable(measures, NumericQuality)
end

---@param measures ea.NumericQuality
---@return {predicted: number, actual: number}[] # of about a thousand rows at most
function numeric_quality.sample(measures) return errors_of[measures].sample end

---The measures of both sets of rows together, as for the folds of a cross-validation. The scatter
---pools as in Chan, Golub and LeVeque (1979).
---@param other ea.NumericQuality
---@return ea.NumericQuality
function NumericQuality:__add(other)
  local a, b = errors_of[self], errors_of[other]
  if not (a and b) then errors.fail("only an assessment of numbers can be added to another") end
  local rows, gap = a.rows + b.rows, b.mean - a.mean
  local function is_kept(point) return numeric_quality.is_sampled(point.row, rows) end
  return numeric_quality.of({
    rows = rows,
    mean = a.mean + gap * b.rows / rows,
    scatter = a.scatter + b.scatter + gap * gap * a.rows * b.rows / rows,
    squared_error = a.squared_error + b.squared_error,
    sample = tables.filter(tables.joined({ a.sample, b.sample }), is_kept),
  })
end

function NumericQuality:__tostring()
  return ("R²: %s, RMSE: %.6g"):format(self.r2 and ("%.4f"):format(self.r2) or "-", self.rmse)
end

return numeric_quality
