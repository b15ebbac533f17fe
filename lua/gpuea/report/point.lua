-- What a report shows of the best point or the knee: its variables, and where they lie in the box.
local chart = require("gpuea.report.chart")
local discrete = require("gpuea.report.discrete")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local page = require("gpuea.report.page")
local problem = require("gpuea.optim.problem")
local scale = require("gpuea.report.scale")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")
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

---@param lower number
---@param upper number
---@param share number
---@return ea.Markup
local function within(lower, upper, share)
  return h("div.within", {
    h("span", figures.real(lower, 5)),
    chart.slider(share),
    h("span", figures.real(upper, 5)),
  })
end

---A slider is on its variable's own scale.
---@param x table<string, any>
---@param box ea.Problem of the genes
---@param own ea.Space
---@return any[]
local function named_parts(x, box, own)
  local rows, genes = {}, own:genes(x, "report")
  for j, v in ipairs(own.variables) do
    local value, note = x[v.name], v.scale == "log" and " (log scale)" or ""
    rows[j] = {
      { h("code", v.name), note },
      v.choices and space.written(value) or figures.real(value, 10),
      v.choices and "one of " .. table.concat(tables.map(v.choices, space.written), ", ")
        or within(v.lower, v.upper, position(genes, box, j)),
    }
  end
  local function exact(v) return v.name .. "=" .. space.written(x[v.name]) end
  local listed = table.concat(tables.map(own.variables, exact), ", ")
  return {
    page.table("variables", { "", "#Value", "Between its bounds" }, rows),
    page.folded("Exact values", h("pre", { id = "x", listed })),
  }
end

---@param x number[]
---@param box ea.Problem
---@return ea.Markup
local function table_of(x, box)
  local rows = {}
  for j, value in ipairs(x) do
    local slider = within(box.lower[j], box.upper[j], position(x, box, j))
    rows[j] = { h("code", ("x[%d]"):format(j)), figures.real(value, 10), slider }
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

---@param x table
---@param run ea.ReportedSearch
---@return any[]
function point.parts(x, run)
  local box, own, kind = assert(run.problem), run.space, run.genome and run.genome.kind
  if own and own.named then return named_parts(x, box, own) end
  if own then
    local lower, upper = tables.pluck(own.variables, "lower"), tables.pluck(own.variables, "upper")
    box = tables.copy(box, { lower = lower, upper = upper })
  end
  local listed = text.texts(table.move(x, 1, MOST_LISTED, 1, {}))
  local summary = #listed == #x and "Exact values"
    or ("The first %s exact values; --json has all"):format(figures.count(#listed))
  return {
    kind == "permutation" and discrete.order(x)
      or kind == "bits" and #x <= discrete.MOST_CELLS and discrete.bits(x)
      or (#x <= MOST_ROWS and table_of or chart_of)(x, box),
    page.folded(summary, h("pre", { id = "x", table.concat(listed, ", ") })),
  }
end

return point
