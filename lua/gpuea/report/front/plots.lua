-- The charts of a front: a scatter plot for each pair of objectives, and parallel axes.
local chart = require("gpuea.report.chart")
local columns = require("gpuea.report.front.columns")
local h = require("gpuea.report.html").element
local scale = require("gpuea.report.scale")
local tables = require("gpuea.base.tables")

local plots = {}

local MOST_DRAWN = 1000 -- points
local MOST_IN_PAIRS = 4 -- objectives, which make six charts
local MARGIN = 0.04 -- of an objective's range, at each end of its axis

---@class ea.Plotted
---@field objectives ea.FrontColumn[]
---@field points integer[] their places in the front
---@field tips table<integer, string> what a pointer over each shows
---@field knee? integer
---@field style string

---@param result table<string, any>
---@return ea.Plotted
local function plotted(result)
  local objectives, points, tips =
    columns.objectives(result), columns.sample(result, MOST_DRAWN), {}
  for k, row in ipairs(columns.rows(objectives, points)) do
    for m, objective in ipairs(objectives) do
      row[m] = objective.name .. " " .. row[m]
    end
    tips[points[k]] = ("Point %d: %s"):format(points[k], table.concat(row, ", "))
  end
  return {
    objectives = objectives,
    points = points,
    tips = tips,
    knee = result.feasible and result.knee or nil,
    style = result.feasible and "first" or "plain",
  }
end

---@param objective ea.FrontColumn
---@param steps number
---@return ea.Scale
local function axis_of(objective, steps)
  local low, high = scale.range_of(objective.values)
  local margin = MARGIN * high - MARGIN * low
  return scale.linear(low - margin, high + margin, { tight = true, steps = steps })
end

---@param p ea.Plotted
---@param across ea.FrontColumn
---@param up ea.FrontColumn
---@param steps number on the horizontal axis, whose labels must not meet
---@return ea.Markup
local function scatter(p, across, up, steps)
  local function dot(i) return { across.values[i], up.values[i], tip = p.tips[i] } end
  return chart.draw({
    x = axis_of(across, steps),
    y = axis_of(up, 7),
    x_title = columns.heading(across),
    y_title = columns.heading(up),
    tables.copy(tables.map(p.points, dot), { style = p.style, shape = "dots", radius = 3 }),
    { p.knee and dot(p.knee), style = "second.knee", shape = "dots", radius = 6 },
  })
end

---@param p ea.Plotted
---@return ea.Markup
local function pairs_of(p)
  local charts, objectives = {}, p.objectives
  if #objectives == 2 then return h("div.front", scatter(p, objectives[1], objectives[2], 6)) end
  for a, across in ipairs(objectives) do
    for b = a + 1, #objectives do
      charts[#charts + 1] = scatter(p, across, objectives[b], 4.5)
    end
  end
  return h("div.charts", charts)
end

---The axes lie one under another, so that any number of them fits a narrow screen.
---@param p ea.Plotted
---@return ea.Markup
local function parallel_axes(p)
  local axes, lines = {}, {}
  for m, objective in ipairs(p.objectives) do
    local write, best, worst = columns.writer(objective), columns.ends(objective)
    axes[m] = { name = columns.heading(objective), left = write(best), right = write(worst) }
    for k, i in ipairs(p.points) do
      lines[k] = lines[k] or { style = i == p.knee and "second.knee" or p.style, tip = p.tips[i] }
      lines[k][m] = scale.share(objective.values[i], best, worst)
    end
  end
  local knee = p.knee and table.remove(lines, tables.positions(p.points)[p.knee])
  lines[#lines + 1] = knee -- on top
  return chart.parallel("Each line is a point, and each axis runs from best to worst", axes, lines)
end

---@param result table<string, any>
---@return any[]
function plots.draw(result)
  local p = plotted(result)
  local name = result.feasible and "points of the front" or "points that are not feasible"
  if #p.points < #result.front then name = ("%d of the %s"):format(#p.points, name) end
  return {
    h("div.legend", {
      h("span.key.dot." .. p.style, name),
      p.knee and h("span.key.dot.second", "the knee"),
    }),
    #p.objectives <= MOST_IN_PAIRS and pairs_of(p),
    #p.objectives > 2 and parallel_axes(p),
  }
end

return plots
