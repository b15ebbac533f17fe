-- Charts in SVG. Everything is placed by percentages, so a chart takes the width of the page while
-- its text and lines keep their size.
local h = require("gpuea.report.html").element

local chart = {}

---@class ea.Series
---@field [integer] {[integer]: number, tip: string?} x and y; in a band, x and two y
---@field style string its class in the style sheet
---@field name? string for the legend
---@field unmarked? boolean a short line gets no dots
---@field radius? number of its dots
---@field shape? "band"|"steps"|"dots" a line if not given

---@class ea.Chart
---@field [integer] ea.Series
---@field x ea.Scale
---@field y ea.Scale
---@field x_title string
---@field y_title string

local SIDE = 1000 -- of the square that paths are drawn in
local MOST_DOTS = 20 -- a line with more points does not mark them

---@param share number
---@return string
local function percentage(share) return ("%.2f%%"):format(100 * share) end

---@param c ea.Chart
---@param series ea.Series
---@return string
local function path_of(c, series)
  local moves = {}
  local function move(form, x, y)
    moves[#moves + 1] = form:format(SIDE * c.x.place(x), SIDE * (1 - c.y.place(y)))
  end
  for k, point in ipairs(series) do
    local form = k == 1 and "M%.1f %.1f" or series.shape == "steps" and "H%.1fV%.1f" or "L%.1f %.1f"
    move(form, point[1], point[2])
  end
  for k = series.shape == "band" and #series or 0, 1, -1 do
    move("L%.1f %.1f", series[k][1], series[k][3])
  end
  return table.concat(moves)
end

---@param c ea.Chart
---@param series ea.Series
---@return ea.Markup
local function dots_of(c, series)
  local dots = {}
  local most = (series.shape or series.unmarked) and 1 or MOST_DOTS
  local all = series.shape == "dots" or #series <= most
  for k, point in ipairs(all and series or {}) do
    local x, y = percentage(c.x.place(point[1])), percentage(1 - c.y.place(point[2]))
    local radius = series.radius or #series > 100 and 2 or 3
    dots[k] = h("circle", { cx = x, cy = y, r = radius, point.tip and h("title", point.tip) })
  end
  return h("g.dots." .. series.style, dots)
end

---@param c ea.Chart
---@return ea.Markup[] marks
---@return integer width of the longest label at the side, in characters
local function axes_of(c)
  local marks, width = {}, 0
  for _, tick in ipairs(c.y.ticks) do
    local y = percentage(1 - tick.place)
    marks[#marks + 1] = h("line", { x1 = 0, x2 = "100%", y1 = y, y2 = y })
    marks[#marks + 1] = h("text.y", { x = -8, y = y, dy = 4, tick.label })
    width = math.max(width, #tick.label)
  end
  for _, tick in ipairs(c.x.ticks) do
    local x = percentage(tick.place)
    marks[#marks + 1] = h("line", { x1 = x, x2 = x, y1 = 0, y2 = "100%" })
    marks[#marks + 1] = h("text.x", { x = x, y = "100%", dy = 18, tick.label })
  end
  return marks, width
end

---@param paths ea.Markup[]
---@return ea.Markup # their square, which fills the chart
local function stretched(paths)
  return h(
    "svg",
    { viewBox = ("0 0 %d %d"):format(SIDE, SIDE), preserveAspectRatio = "none", paths }
  )
end

---@param c ea.Chart
---@return ea.Markup
function chart.draw(c)
  local paths, dots, legend = {}, {}, {}
  for _, series in ipairs(c) do
    local class = (series.shape == "band" and ".band." or ".line.") .. series.style
    if series[1] and series.shape ~= "dots" then
      paths[#paths + 1] = h("path" .. class, { d = path_of(c, series) })
    end
    dots[#dots + 1] = dots_of(c, series)
    legend[#legend + 1] = series[1] and series.name and h("span.key" .. class, series.name) or false
  end
  local axes, width = axes_of(c)
  local drawing = h("svg", {
    role = "img",
    ["aria-label"] = ("%s, against %s"):format(c.y_title, c.x_title),
    h("g.axes", axes),
    stretched(paths),
    dots,
  })
  return h("figure", {
    h("figcaption", { h("span.title", c.y_title), legend }),
    h("div.plot", {
      style = ("padding-left: calc(%dch + 10px)"):format(width),
      drawing,
      h("div.across", c.x_title),
    }),
  })
end

---Parallel axes, one under another.
---@param title string
---@param axes {name: string, left: string, right: string}[] with the labels of their ends
---@param lines {[integer]: number, style: string, tip: string}[] a share of the way along each axis
---@return ea.Markup
function chart.parallel(title, axes, lines)
  local left, right, marks, paths = {}, {}, {}, {}
  for m, axis in ipairs(axes) do
    local y = percentage((m - 1) / (#axes - 1))
    left[m] = h("div", { h("b", { title = axis.name, axis.name }), axis.left })
    right[m], marks[m] = h("div", axis.right), h("line", { x1 = 0, x2 = "100%", y1 = y, y2 = y })
  end
  for k, line in ipairs(lines) do
    local moves = {}
    for m, share in ipairs(line) do
      moves[m] = ("%.1f %.1f"):format(SIDE * share, SIDE * (m - 1) / (#axes - 1))
    end
    paths[k] =
      h("path.line." .. line.style, { d = "M" .. table.concat(moves, "L"), h("title", line.tip) })
  end
  local drawing =
    h("svg", { role = "img", ["aria-label"] = title, stretched(paths), h("g.axes", marks) })
  return h("figure", {
    h("figcaption", h("span.title", title)),
    h("div.parallel", { h("div.ends", left), h("div.lines", drawing), h("div.ends", right) }),
  })
end

---A bar that is filled to a share, with its figure.
---@param share? number
---@param label string
---@param style string
---@return ea.Markup
function chart.bar(share, label, style)
  local fill = h("rect", { width = percentage(share or 0), height = "100%" })
  return h("div.bar." .. style, { h("svg", { ["aria-hidden"] = "true", fill }), h("span", label) })
end

---A bar that reaches from one share to another, on a track that marks zero.
---@param ends {from: number, to: number, zero: number, low: number?, high: number?} with a whisker
---from `low` to `high`
---@param label any
---@param style string
---@return ea.Markup
function chart.span(ends, label, style)
  local zero, width = percentage(ends.zero), percentage(math.abs(ends.to - ends.from))
  local marks = {
    ["aria-hidden"] = "true",
    h("rect", { x = percentage(math.min(ends.from, ends.to)), width = width, height = "100%" }),
    h("line.zero", { x1 = zero, x2 = zero, y1 = -3, y2 = 11 }),
    ends.low
      and h("line", { x1 = percentage(ends.low), x2 = percentage(ends.high), y1 = 4, y2 = 4 }),
  }
  return h("div.bar.signed." .. style, { h("svg", marks), h("span", label) })
end

---A track with a dot on it.
---@param share number
---@return ea.Markup
function chart.slider(share)
  return h("svg.slider", {
    role = "img",
    ["aria-label"] = percentage(share) .. " of the way",
    h("line", { x1 = 0, x2 = "100%", y1 = "50%", y2 = "50%" }),
    h("circle", { cx = percentage(share), cy = "50%", r = 4.5 }),
  })
end

return chart
