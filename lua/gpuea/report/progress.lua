-- The sections of a report on how a search went: its convergence, and the spread of its islands.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local page = require("gpuea.report.page")
local scale = require("gpuea.report.scale")
local tables = require("gpuea.base.tables")

local progress = {}

local COUNTS = { whole = true, tight = true, label = scale.count_label } -- the style of an axis

---Makes a step chart with a point for each entry that has a finite value.
---@param series table how it looks
---@param entries ea.HistoryEntry[]
---@param value_of fun(entry: ea.HistoryEntry): number|false|nil
---@return ea.Series
local function steps(series, entries, value_of)
  series.shape = "steps"
  for _, entry in ipairs(entries) do
    local value = value_of(entry)
    if value and value - value == 0 then series[#series + 1] = { entry.evaluations, value } end
  end
  return series
end

---The axis is logarithmic if nearly all the gain came in the first tenth of the search.
---@param entries ea.HistoryEntry[]
---@return ea.Scale
---@return string title
local function evaluations_axis(entries)
  local first, last, early = entries[1], entries[#entries], entries[1]
  if not last.best then return scale.linear(0, last.evaluations, COUNTS), "evaluations" end
  for _, entry in ipairs(entries) do
    if entry.evaluations <= last.evaluations / 10 then early = entry end
  end
  local settled = math.abs(early.best - last.best) <= 0.01 * math.abs(first.best - last.best)
  local gaining_digits = math.abs(early.best) > 1e3 * math.abs(last.best)
  if settled and not gaining_digits and last.evaluations >= 100 * first.evaluations then
    return scale.growing(first.evaluations, last.evaluations), "evaluations (logarithmic)"
  end
  return scale.linear(0, last.evaluations, COUNTS), "evaluations"
end

---@param title string
---@param entries ea.HistoryEntry[] which set the horizontal axis
---@param series ea.Series[]
---@return ea.Markup? chart nothing if there is no point to draw
---@return boolean? logarithmic
local function draw(title, entries, series)
  local values = {}
  for _, each in ipairs(series) do
    for _, point in ipairs(each) do
      table.move(point, 2, #point, #values + 1, values)
    end
  end
  if not values[1] then return nil end
  local x, x_title = evaluations_axis(entries)
  local y, logarithmic = scale.fitting(values)
  local y_title = title .. (logarithmic and " (logarithmic)" or "")
  return chart.draw({ x = x, y = y, x_title = x_title, y_title = y_title, unpack(series) }),
    logarithmic
end

---Charts the distance from the final value, as a curve that converges away from 0 soon looks flat.
---@param entries ea.HistoryEntry[]
---@return ea.Markup?
local function remainder_chart(entries)
  local final = entries[#entries].best
  local function remainder(entry) return not entry.violation and math.abs(entry.best - final) end
  local drawn, logarithmic = draw(
    "Distance from the final value",
    entries,
    { steps({ style = "first" }, entries, remainder) }
  )
  return logarithmic and drawn or nil
end

---@param entries ea.HistoryEntry[]
---@return ea.Markup? # up to the first feasible point
local function violation_chart(entries)
  local early = {}
  for k, entry in ipairs(entries) do
    early[k] = entry
    if not entry.violation then break end
  end
  if not early[1].violation then return nil end
  local series = steps({ style = "second" }, early, function(e) return e.violation or 0 end)
  return (draw("Violation of the constraints", early, { series }))
end

---@param entries ea.HistoryEntry[]
---@return ea.Markup
function progress.convergence(entries)
  local constrained, final = entries[1].violation, entries[#entries].best
  local feasible = { style = "first", name = constrained and "feasible" or nil }
  local drawn, logarithmic = draw("Best value", entries, {
    steps(
      { style = "second", name = "not feasible" },
      entries,
      function(e) return e.violation and e.best end
    ),
    steps(feasible, entries, function(e) return not e.violation and e.best end),
  })
  local about = final - final ~= 0
      and ("It ended at %s, which no chart can show."):format(figures.real(final, 1))
    or nil
  return page.section("convergence", "Convergence", about, {
    drawn,
    not logarithmic and remainder_chart(entries),
    violation_chart(entries),
  })
end

---@param entries table[] of a search for a front
---@param reference? string the point that bounds the hypervolume
---@return ea.Markup
function progress.hypervolume(entries, reference)
  local series = steps({ style = "first" }, entries, function(e) return e.hypervolume end)
  local about = reference
    and (
      "The hypervolume is the size of the region that the front dominates, as far as the "
      .. "reference point (%s). A curve that still rises says that more evaluations would help."
    ):format(reference)
  local drawn = series[1]
    and chart.draw({
      x = scale.linear(0, entries[#entries].evaluations, COUNTS),
      y = scale.linear(scale.range_of(tables.pluck(series, 2))),
      x_title = "evaluations",
      y_title = "Hypervolume",
      series,
    })
  return page.section("convergence", "Convergence", about, { drawn, violation_chart(entries) })
end

---@param spreads {evaluations: integer, spread: number[]?}[]
---@param entries ea.HistoryEntry[] of the whole search
---@return ea.Markup? # nothing without islands
function progress.islands(spreads, entries)
  local all = { style = "first", shape = "band", name = "all islands" }
  local half = { style = "first.deep", shape = "band", name = "the middle half" }
  local median, last = { style = "first", name = "median" }, nil
  for _, entry in ipairs(spreads) do
    local n, s = entry.evaluations, entry.spread
    if s then
      last, all[#all + 1], half[#half + 1] = entry, { n, s[1], s[5] }, { n, s[2], s[4] }
      median[#median + 1] = { n, s[3] }
    end
  end
  if not last then return nil end
  local words = {}
  for k, name in ipairs({ "least", "median", "greatest" }) do
    words[k] =
      { k > 1 and ", ", name, " ", h("b", { id = name, figures.real(last.spread[2 * k - 1], 6) }) }
  end
  local about = "The best individual that each island held at the time. "
    .. "A narrow band means that the islands agree."
  return page.section("islands", "Spread across islands", about, {
    (draw("Best value on an island", entries, { all, half, median })),
    h("p", { "After ", figures.counted(last.evaluations, "evaluation"), ": ", words, "." }),
  })
end

return progress
