-- The section of a report on a model's probabilities: ROC, precision-recall and calibration curves.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local page = require("gpuea.report.page")
local quality = require("gpuea.model.quality")
local ranking = require("gpuea.model.ranking")
local scale = require("gpuea.report.scale")
local tables = require("gpuea.base.tables")

local curves = {}

local STYLES = { "first", "second", "third", "fourth", "fifth", "sixth" }
local RESOLUTION = 0.004 -- of a curve, as a share of its axes: about a pixel
local MOST_BINS, LEAST_ROWS_A_BIN = 10, 20

---@param q ea.Quality
---@param positive? string
---@return table[] shown items of `q.classes`
---@return integer present how many classes have rows
local function shown_classes(q, positive)
  local present = tables.filter(q.classes, function(each) return each.rows > 0 end)
  local own = tables.filter(present, function(each) return each.class == positive end)
  if own[1] and #present == 2 then return own, 1 end
  if #present > #STYLES then
    table.sort(
      present,
      function(a, b) return a.rows > b.rows or a.rows == b.rows and a.class < b.class end
    )
  end
  return table.move(present, 1, #STYLES, 1, {}), #present
end

---@param ranked ea.Ranking
---@param bins integer
---@param style string
---@return {roc: ea.Series, precision: ea.Series, calibration: ea.Series, average: number}
local function series_of(ranked, bins, style)
  local points, average = ranking.thresholds(ranked, RESOLUTION)
  local roc, precision = { style = style, unmarked = true, { 0, 0 } }, { style = style }
  precision.unmarked = true
  -- Each gain in recall is made at the precision that it ends with, as in the average precision.
  for k, point in ipairs(points) do
    roc[k + 1] = { point.false_positive_rate, point.recall }
    precision[2 * k - 1] = { k > 1 and points[k - 1].recall or 0, point.precision }
    precision[2 * k] = { point.recall, point.precision }
  end
  local function point_of(bin) return { bin.score, bin.share } end
  local calibration = tables.map(ranking.calibration(ranked, bins), point_of) --[[@as any]]
  calibration.style = style
  return { roc = roc, precision = precision, calibration = calibration, average = average }
end

---@param series ea.Series[]
---@param guide number[] the heights at both ends of a dashed line
---@param titles string[] across and up
---@param top number where both axes end
---@return ea.Markup
local function square_chart(series, guide, titles, top)
  local axis = scale.linear(0, top)
  local dashed = { style = "plain", unmarked = true, { 0, guide[1] }, { 1, guide[2] } }
  local c = { x = axis, y = axis, x_title = titles[1], y_title = titles[2], guide[1] and dashed }
  return chart.draw(table.move(series, 1, #series, #c + 1, c))
end

---@param lines ea.Series[]
---@return number # so that the probabilities of a rare class do not crowd into a corner
local function greatest(lines)
  local top = 0
  for _, point in ipairs(tables.joined(lines)) do
    top = math.max(top, point[1], point[2])
  end
  return top > 0 and top or 1
end

---@param q ea.Quality
---@param positive? string the class to show, if there are two
---@param judged string which rows it was measured on
---@return ea.Markup?
function curves.section(q, positive, judged)
  if not q.auc then return nil end
  local rows, ranking_of, all, keys = quality.rows(q), quality.rankings(q), {}, {}
  local bins = math.max(math.min(math.floor(rows / LEAST_ROWS_A_BIN), MOST_BINS), 1)
  local shown, present = shown_classes(q, positive)
  for k, each in ipairs(shown) do
    local ranked = ranking_of(each.class)
    all[k] = series_of(ranked, bins, STYLES[k])
    local auc = figures.fixed((ranking.auc(ranked)))
    local areas = (": AUC %s, average precision %s"):format(auc, figures.fixed(all[k].average))
    keys[k] = h("span.key." .. STYLES[k], { h("bdi", each.class), areas })
  end
  local chance, binned =
    not shown[2] and shown[1].rows / rows or nil, tables.pluck(all, "calibration")
  local charts = {
    square_chart(tables.pluck(all, "roc"), { 0, 1 }, { "false positive rate", "ROC: recall" }, 1),
    square_chart(tables.pluck(all, "precision"), { chance, chance }, { "recall", "Precision" }, 1),
    square_chart(binned, { 0, 1 }, { "probability", "Calibration: true share" }, greatest(binned)),
  }
  local about = ("Of the %s%s. "):format(judged, shown[2] and ", each class against the rest" or "")
    .. (present > #shown and ("These are the %d commonest of %d. "):format(#shown, present) or "")
    .. "A dashed line is chance, or for calibration, probabilities that come true."
  local content = { h("p.legend", { id = "areas", keys }), h("div.charts", charts) }
  return page.section("curves", "ROC, precision-recall and calibration", about, content)
end

return curves
