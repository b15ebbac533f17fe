-- The parts of a report on a search with several objectives.
local chart = require("gpuea.report.chart")
local columns = require("gpuea.report.front.columns")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local page = require("gpuea.report.page")
local plots = require("gpuea.report.front.plots")
local progress = require("gpuea.report.progress")
local scale = require("gpuea.report.scale")
local tables = require("gpuea.base.tables")

local front = {}

local MOST_ROWS, MOST_VARIABLES = 1000, 12 -- in the table

---@param result table<string, any>
---@return any[]
function front.tiles(result)
  local size = page.tile(
    "front_size",
    result.feasible and "Points on the front" or "Least violating points",
    figures.count(#result.front)
  )
  if not result.feasible then
    return { size, page.tile("violation", "Least violation", figures.real(result.violation, 6)) }
  end
  return { size, page.tile("hypervolume", "Hypervolume", figures.real(result.hypervolume, 6)) }
end

---@param result table<string, any>
---@return string?
function front.warning(result)
  if result.feasible then return nil end
  local form = "No point is feasible, so this is no front. "
    .. "These points come nearest, and the nearest misses the constraints by %s in all."
  return form:format(figures.real(result.violation, 3))
end

---@param result table<string, any>
---@return ea.Markup?
local function plots_section(result)
  if not result.feasible then -- Python's objective is not called at such points.
    local values = tables.joined(tables.pluck(result.front, "values"))
    if tables.any(values, function(value) return value - value ~= 0 end) then return nil end
    return page.section("front", "The least violating points", nil, plots.draw(result))
  end
  local about = "No point that was found is better than one of these in every objective. "
    .. "The knee is a balanced choice among them."
  return page.section("front", "The front", about, plots.draw(result))
end

---@param result table<string, any>
---@param names? string[] of the variables
---@return ea.Markup
local function table_section(result, names)
  local variables, count = columns.variables(result, names, MOST_VARIABLES)
  local list = tables.joined({ columns.violations(result), columns.objectives(result), variables })
  local points, headings = columns.sample(result, MOST_ROWS), { "Point" }
  for c, column in ipairs(list) do
    headings[c + 1] = "#" .. columns.heading(column)
  end
  local rows = columns.rows(list, points) ---@type table[]
  for k, i in ipairs(points) do
    local is_knee = result.feasible and i == result.knee
    table.insert(rows[k], 1, { i, is_knee and { " ", h("b.knee", "knee") } })
  end
  local about = (#points < #result.front or #variables < count)
    and ("This shows %s of %s, and %d of %s."):format(
      figures.count(#points),
      figures.counted(#result.front, "point"),
      #variables,
      figures.counted(count, "variable")
    )
  return page.section(
    "points",
    "The points",
    about or nil,
    page.table("front-points", headings, rows)
  )
end

---@param result table<string, any>
---@return ea.Markup # where the knee lies among the front's values
function front.knee_table(result)
  local rows = {}
  for m, objective in ipairs(columns.objectives(result)) do
    local value, best, worst = objective.values[result.knee], columns.ends(objective)
    rows[m] = {
      h("code", columns.heading(objective)),
      columns.writer(objective)(value),
      chart.slider(scale.share(value, best, worst)),
    }
  end
  return page.table("knee-values", { "", "#Value", "From best to worst" }, rows)
end

---@param result table<string, any>
---@param history ea.HistoryEntry[]
---@param names? string[] of the variables
---@param about_knee? any further sections
---@return any[]
function front.sections(result, history, names, about_knee)
  return {
    plots_section(result),
    about_knee,
    table_section(result, names),
    progress.hypervolume(history, result.feasible and columns.reference(result) or nil),
  }
end

---A page for a notebook, where there is no command line to describe.
---@param result table<string, any>
---@param names? string[] of the variables
---@return string
function front.page(result, names)
  local facts = { result.algorithm, figures.counted(result.evaluations, "evaluation") }
  facts[3] = result.hypervolume and "hypervolume " .. figures.real(result.hypervolume, 6)
  return page.document({
    title = ("%s, %s"):format(
      figures.counted(#result.front, "point"),
      figures.counted(#result.directions, "objective")
    ),
    subtitle = table.concat(facts, " · "),
    warning = front.warning(result),
    tiles = {}, -- They would push the plot out of the frame.
    front.sections(result, result.history, names),
  })
end

return front
