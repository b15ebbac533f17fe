-- The section of a report on how accuracy grows with a model: by rules, or an ensemble's by lists.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local measures = require("gpuea.model.measures")
local page = require("gpuea.report.page")
local scale = require("gpuea.report.scale")
local tables = require("gpuea.base.tables")

local growth = {}

---@param series ea.Series[]
---@param x ea.Scale
---@param x_title string
---@return ea.Markup
local function accuracy_chart(series, x, x_title)
  local low, high = 1, 0
  for _, line in ipairs(series) do
    for _, point in ipairs(line) do
      low, high = math.min(low, point[2]), math.max(high, point[2])
    end
  end
  if high - low < 0.01 then
    low, high = math.max(low - 0.01, 0), math.min(high + 0.01, 1)
  end
  local y = scale.linear(
    low,
    high,
    { label = function(share) return figures.real(100 * share, 6) .. "%" end }
  )
  return chart.draw({ x = x, y = y, x_title = x_title, y_title = "Accuracy", unpack(series) })
end

---@param sets ea.ReportedRows[]
---@return ea.Markup
function growth.by_rules(sets)
  local series, rules = {}, #sets[1].firings - 1
  local default = sets[1].firings[rules + 1].class
  for k, set in ipairs(sets) do
    local right = set.data.class_rows[default] or 0
    series[k] = { name = set.name, style = set.style, { 0, right / set.data.rows } }
    for r = 1, rules do
      right = right + set.firings[r].right - (set.firings[r].rows[default] or 0)
      series[k][r + 1] = { r, right / set.data.rows }
    end
  end
  local about = "If the list ended after so many rules, and kept its else."
  local x = scale.linear(0, rules, { whole = true, tight = true })
  local drawn = accuracy_chart(series, x, "rules")
  return page.section("growth", "Accuracy against the number of rules", about, drawn)
end

---Doubling the count keeps the work to twice that of the whole ensemble's vote.
---@param content ea.ModelContent
---@param sets ea.ReportedRows[]
---@return ea.Markup
function growth.by_lists(content, sets)
  local series, count = {}, 1
  for k, set in ipairs(sets) do
    series[k] = { name = set.name, style = set.style }
  end
  while count < #content.lists do
    local lists = table.move(content.lists, 1, count, 1, {})
    local first = tables.copy(content, { kind = lists[2] and "ensemble" or "list", lists = lists })
    for k, set in ipairs(sets) do
      table.insert(series[k], { count, measures.of(first, set.data).accuracy })
    end
    count = 2 * count
  end
  for k, set in ipairs(sets) do
    table.insert(series[k], { #content.lists, set.accuracy })
  end
  local drawn = accuracy_chart(series, scale.growing(1, #content.lists), "lists (logarithmic)")
  local about = "If only the first so many voted."
  return page.section("growth", "Accuracy against the number of lists", about, drawn)
end

return growth
