-- The section of a report on the errors of a model that predicts a number.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local numeric_quality = require("gpuea.model.numeric_quality")
local page = require("gpuea.report.page")
local scale = require("gpuea.report.scale")
local tables = require("gpuea.base.tables")

local residuals = {}

---@param value number
---@return string
local function short_label(value)
  return (value < 0 and "-" or "") .. scale.count_label(math.abs(value))
end

---@param values number[]
---@return ea.Scale
local function axis_of(values)
  local low, high = scale.range_of(values)
  local large = math.max(-low, high) >= 1e4 and high - low >= 1e-3 * math.max(-low, high)
  return scale.linear(low, high, { label = large and short_label or nil })
end

---@param points number[][]
---@param guide number[][] the ends of a dashed line
---@param axes {x: ea.Scale, y: ea.Scale, y_title: string}
---@return ea.Markup
local function cloud(points, guide, axes)
  local dots = tables.copy(points, { style = "first.cloud", shape = "dots" })
  local dashed = tables.copy(guide, { style = "plain", unmarked = true })
  return chart.draw(tables.copy(axes, { x_title = "predicted", dashed, dots }))
end

---@param q ea.NumericQuality
---@param judged string which rows it was measured on
---@return ea.Markup?
function residuals.section(q, judged)
  local both, misses = {}, {}
  for _, row in ipairs(numeric_quality.sample(q)) do
    local miss = row.actual - row.predicted
    if miss - miss == 0 then
      both[#both + 1], misses[#misses + 1] = { row.predicted, row.actual }, { row.predicted, miss }
    end
  end
  if not both[1] then return nil end
  local values, inf = axis_of(tables.joined(both)), math.huge
  local charts = {
    cloud(both, { { -inf, -inf }, { inf, inf } }, { x = values, y = values, y_title = "Actual" }),
    cloud(misses, { { -inf, 0 }, { inf, 0 } }, {
      x = axis_of(tables.pluck(misses, 1)),
      y = axis_of(tables.joined({ { 0 }, tables.pluck(misses, 2) })),
      y_title = "Residual: actual minus predicted",
    }),
  }
  local sampled = #both < q.rows and (", in a sample of %s"):format(figures.count(#both)) or ""
  local about = ("Of the %s%s. A perfect model's dots lie on the dashed lines."):format(
    judged,
    sampled
  )
  return page.section("residuals", "Residuals", about, h("div.charts", charts))
end

return residuals
