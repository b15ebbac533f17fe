-- The sections of a report on a formula: its text, and its front of error against size.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local formula_text = require("gpuea.model.formula.text")
local h = require("gpuea.report.html").element
local kind = require("gpuea.model.kinds.formula")
local page = require("gpuea.report.page")
local scale = require("gpuea.report.scale")
local tables = require("gpuea.base.tables")

local formula = {}

local ERRORS = {
  { key = "train_rmse", name = "training", style = "first", heading = "#Training RMSE" },
  { key = "validation_rmse", name = "validation", style = "third", heading = "#Validation RMSE" },
}

---@param entry ea.FrontEntry
---@param key string
---@return table? # nil if that error is unknown or infinite
local function point_of(entry, key)
  local rmse = entry[key]
  return rmse and rmse < math.huge and { entry.size, rmse, tip = entry.formula } or nil
end

---@param front ea.FrontEntry[]
---@param errors table[] those of `ERRORS` that it has
---@return ea.Markup?
local function front_chart(front, errors)
  local drawn, values = { x_title = "size in nodes", y_title = "RMSE" }, {}
  local chosen = { style = "second.dot.knee", name = "the model", shape = "dots", radius = 6 }
  for _, which in ipairs(errors) do
    local points = {}
    for _, entry in ipairs(front) do
      local point = point_of(entry, which.key)
      points[#points + 1], values[#values + 1] = point, point and point[2]
      chosen[1] = entry.chosen and point or chosen[1]
    end
    local line = { style = which.style, name = which.name, unmarked = true }
    drawn[#drawn + 1] = tables.copy(points, line)
    drawn[#drawn + 1] = tables.copy(points, { style = which.style, shape = "dots" })
  end
  if not values[1] then return nil end
  drawn[#drawn + 1] = chosen
  drawn.x = scale.linear(0, front[#front].size, { whole = true, steps = 8 })
  local y, logarithmic = scale.fitting(values)
  drawn.y, drawn.y_title = y, logarithmic and "RMSE (logarithmic)" or "RMSE"
  return chart.draw(drawn)
end

---@param front ea.FrontEntry[]
---@return ea.Markup
local function front_section(front)
  local errors = tables.filter(ERRORS, function(which)
    return tables.any(front, function(entry) return entry[which.key] end)
  end)
  local rows = tables.map(front, function(entry)
    local cells = { entry.chosen and h("b.knee", entry.size) or entry.size } ---@type any[]
    for k, which in ipairs(errors) do
      cells[k + 1] = entry[which.key] and figures.real(entry[which.key], 4) or "–"
    end
    cells[#cells + 1] = h("code", entry.formula)
    return cells
  end)
  local columns = tables.joined({ { "#Size" }, tables.pluck(errors, "heading"), { "Formula" } })
  local about = "The best formulas that were found at each size. The model is marked."
  local content = { front_chart(front, errors), page.table("formulas", columns, rows) }
  return page.section("front", "Error against size", about, content)
end

---@param content ea.ModelContent
---@param front? ea.FrontEntry[]
---@return any[]
function formula.sections(content, front)
  local equation = formula_text.name(content.target) .. " = " .. formula_text.of(content.tree)
  local notes = tables.map(kind.notes(content), function(note) return h("div", h("code", note)) end)
  local shown = { h("pre", { id = "formula", equation }), h("div.about.formula", notes) }
  local others = front and front[2] and front_section(front)
  return { page.section("list", "Formula", nil, shown), others }
end

return formula
