-- The section of a report on the best point: its variables, and where they lie in the box.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local page = require("gpuea.report.page")
local problem = require("gpuea.optim.problem")
local scale = require("gpuea.report.scale")
local text = require("gpuea.base.text")

local point = {}

local MOST_ROWS = 30 -- variables in a table; more make a chart
local MOST_COLUMNS = 250 -- in that chart
local MOST_LISTED = 20000

---@param x number[]
---@param box ea.Problem
---@param j integer
---@return number # from 0 at the lower bound to 1 at the upper
local function position(x, box, j)
  local range = box.upper[j] - box.lower[j]
  return range > 0 and (x[j] - box.lower[j]) / range or 0.5
end

---@param x number[]
---@param box ea.Problem
---@return ea.Markup
local function table_of(x, box)
  local rows = {}
  for j, value in ipairs(x) do
    local within = h("div.within", {
      h("span", figures.real(box.lower[j], 5)),
      chart.slider(position(x, box, j)),
      h("span", figures.real(box.upper[j], 5)),
    })
    rows[j] = { h("code", ("x[%d]"):format(j)), figures.real(value, 10), within }
  end
  return page.table("variables", { "", "#Value", "Between its bounds" }, rows)
end

---@param count integer variables
---@param height_of fun(j: integer): number
---@return ea.Series[] # a dot for each, or else a band over those that share a column
local function series_of(count, height_of)
  local group = math.ceil(count / MOST_COLUMNS)
  local name = ("least to greatest of each %s"):format(figures.count(group))
  local band, means =
    { style = "first", shape = "band", name = name }, { style = "first", name = "their mean" }
  for first = 1, count, group do
    local last, low, high, mean = math.min(first + group - 1, count), math.huge, -math.huge, 0
    for j = first, last do
      local height = height_of(j)
      low, high, mean =
        math.min(low, height), math.max(high, height), mean + height / (last - first + 1)
    end
    band[#band + 1], means[#means + 1] = { first, low, high }, { first, mean }
  end
  if group > 1 then return { band, means } end
  means.shape, means.name = "dots", nil
  return { means }
end

---@param x number[]
---@param box ea.Problem
---@return ea.Markup
local function chart_of(x, box)
  local alike = problem.has_one_range(box)
  local function percent(share) return figures.percent(share, 0) end
  return chart.draw({
    x = scale.linear(1, #x, { whole = true, tight = true, label = scale.count_label }),
    y = alike and scale.linear(box.lower[1], box.upper[1], { tight = true })
      or scale.linear(0, 1, { label = percent }),
    x_title = "variable",
    y_title = alike and "Value, between the bounds" or "Share of the way from lower to upper bound",
    unpack(series_of(#x, function(j) return alike and x[j] or position(x, box, j) end)),
  })
end

---@param x number[]
---@param box ea.Problem
---@return ea.Markup
function point.section(x, box)
  local listed = text.texts(table.move(x, 1, MOST_LISTED, 1, {}))
  local summary = #listed == #x and "Exact values"
    or ("The first %s exact values; --json has all"):format(figures.count(#listed))
  return page.section("point", "The best point", nil, {
    #x <= MOST_ROWS and table_of(x, box) or chart_of(x, box),
    page.folded(summary, h("pre", { id = "x", table.concat(listed, ", ") })),
  })
end

return point
