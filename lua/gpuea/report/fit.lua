-- The report on a fit: its parameters, a plot of the curve through the data, and the residuals.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local page = require("gpuea.report.page")
local scale = require("gpuea.report.scale")
local settings = require("gpuea.report.settings")
local source = require("gpuea.optim.fit.source")
local tables = require("gpuea.base.tables")

local report = {}

local MOST_DOTS, CURVE_POINTS, MOST_PLOTS, MOST_ROWS, MOST_CORRELATED = 1500, 400, 12, 1000, 12

---@class (private) ea.ReportedFit
---@field options table<string, any> the script's
---@field data ea.FitTable
---@field fits ea.Fit[]

---@param value number
---@param digits integer
---@return string
local function shown(value, digits) return value == value and figures.real(value, digits) or "–" end

---The model between the data's ends, and a band of two standard errors on each side of it.
---@param data ea.FitTable of one input
---@param fit ea.Fit
---@param low number
---@param high number
---@return ea.Series line
---@return ea.Series band
local function curve_of(data, fit, low, high)
  local x, rows, n = {}, {}, #fit.parameters
  for j = 1, CURVE_POINTS do
    x[j] = low + (high - low) * (j - 1) / (CURVE_POINTS - 1)
  end
  for k = 1, n + 1 do
    rows[k] = tables.copy_list(x)
  end
  local kernel = source.of_formula(data.formula.tree, data.parameters, data.input_names)
  kernel(1, rows, { tables.joined({ fit.parameters, { 0 } }) }, { x })
  local line = { style = "second", name = "fit" }
  local band = { style = "second", shape = "band", name = "± 2 standard errors" }
  for j, value in ipairs(rows[1]) do
    local slopes = tables.pluck({ unpack(rows, 2) }, j)
    local weighed = tables.map(fit.covariance, function(row) return tables.dot(row, slopes) end)
    local reach = 2 * math.sqrt(tables.dot(weighed, slopes))
    line[#line + 1] = value - value == 0 and { x[j], value } or nil
    band[#band + 1] = reach + math.abs(value) < math.huge and { x[j], value - reach, value + reach }
      or nil
  end
  return line, band
end

---With several inputs, the fitted value takes the place of the input.
---@param data ea.FitTable
---@param fit ea.Fit
---@param g integer the group
---@return ea.Chart curve
---@return ea.Chart residuals
local function charts_of(data, fit, g)
  local outputs, input = data.outputs[g], not data.input_names[2] and data.input_names[1]
  local style = #outputs > 100 and "first.cloud" or "first"
  local dots, misses = { style = style, shape = "dots" }, { style = style, shape = "dots" }
  for k = 1, math.min(#outputs, MOST_DOTS) do
    local j = math.ceil(k * math.max(#outputs / MOST_DOTS, 1) - 1e-6)
    local x = input and data.inputs[input][g][j] or outputs[j] - fit.residuals[j]
    if fit.residuals[j] - fit.residuals[j] == 0 then
      dots[#dots + 1], misses[#misses + 1] = { x, outputs[j] }, { x, fit.residuals[j] }
    end
  end
  local low, high = scale.range_of(tables.pluck(dots, 1))
  local axes = { x = scale.linear(low, high), x_title = input or ("fitted " .. data.target) }
  local line, band =
    { { low, low }, { high, high }, style = "plain", unmarked = true }, { style = "plain" }
  if input then
    line, band = curve_of(data, fit, low, high)
  end
  local bottom, top = scale.range_of(tables.pluck(dots, 2))
  local least, most = scale.range_of(
    tables.joined({ tables.pluck(line, 2), tables.pluck(band, 2), tables.pluck(band, 3) })
  )
  local margin = (top - bottom) / 2 -- so that a pole between two points does not flatten the plot
  local y = scale.linear(
    math.min(bottom, math.max(least, bottom - margin)),
    math.max(top, math.min(most, top + margin))
  )
  local zero = { { -math.huge, 0 }, { math.huge, 0 }, style = "plain", unmarked = true }
  local spread = scale.linear(scale.range_of(tables.joined({ { 0 }, tables.pluck(misses, 2) })))
  return tables.copy(axes, { y = y, y_title = data.target, band, line, dots }),
    tables.copy(axes, { y = spread, y_title = "Residual: actual minus fitted", zero, misses })
end

---@param fit ea.Fit
---@param name string
---@return string
local function remark_on(fit, name)
  local remarks = { tables.positions(fit.at_bound)[name] and "on a bound" }
  remarks[#remarks + 1] = tables.positions(fit.unidentified)[name] and "not identified"
  return table.concat(remarks, ", ")
end

---@param fit ea.Fit
---@return ea.Markup
local function correlations_of(fit)
  local rows = {}
  for a, name in ipairs(fit.names) do
    rows[a] = { h("code", name) }
    for b, item in ipairs(fit.covariance[a]) do
      local share = item / (fit.errors[a] * fit.errors[b])
      rows[a][b + 1] = figures.fixed(share == share and share or nil)
    end
  end
  local headings = tables.map(fit.names, function(name) return "#" .. name end)
  return page.folded("Correlations", page.table("correlations", { "", unpack(headings) }, rows))
end

---@param run ea.ReportedFit
---@return any[] tiles
---@return any[] sections
local function one_fit(run)
  local data, fit, rows = run.data, run.fits[1], {}
  for k, name in ipairs(fit.names) do
    rows[k] = {
      h("code", name),
      shown(fit.parameters[k], 8),
      shown(fit.errors[k], 4),
      remark_on(fit, name),
    }
  end
  local curve, residuals = charts_of(data, fit, 1)
  local about = data.rows > MOST_DOTS and ("A sample of %s rows."):format(figures.count(MOST_DOTS))
    or nil
  local deviation = fit.degrees_of_freedom > 0 and math.sqrt(fit.rss / fit.degrees_of_freedom)
    or 0 / 0
  local weighted = data.weights and "weighted" or nil
  return {
    page.tile("rss", "Sum of squared residuals", shown(fit.rss, 6), weighted),
    page.tile("deviation", "Residual standard deviation", shown(deviation, 4), weighted),
    page.tile("degrees_of_freedom", "Degrees of freedom", figures.count(fit.degrees_of_freedom)),
  }, {
    page.section("fit", "The fit", about, { chart.draw(curve), chart.draw(residuals) }),
    page.section("estimates", "Parameters", nil, {
      page.table("parameters", { "", "#Value", "#Standard error", "" }, rows),
      #rows > 1 and #rows <= MOST_CORRELATED and correlations_of(fit),
    }),
  }
end

---@param run ea.ReportedFit
---@return any[] tiles
---@return any[] sections
local function grouped_fits(run)
  local data, rows, plots = run.data, {}, {}
  for g = 1, math.min(#run.fits, MOST_ROWS) do
    local fit, row = run.fits[g], { data.groups[g] }
    for k, name in ipairs(fit.names) do
      local remark = remark_on(fit, name)
      row[k + 1] = ("%s ± %s%s"):format(
        shown(fit.parameters[k], 6),
        shown(fit.errors[k], 2),
        remark ~= "" and ", " .. remark or ""
      )
    end
    row[#row + 1], rows[g] = shown(fit.rss, 6), row
    if #plots < MOST_PLOTS and fit.rss == fit.rss then
      local curve = charts_of(data, fit, g)
      curve.y_title, curve[1].name, curve[2].name = data.groups[g], nil, nil
      plots[#plots + 1] = chart.draw(curve)
    end
  end
  local function first(count)
    return count < #run.fits and (" Only %d of them are shown."):format(count) or ""
  end
  local headings = tables.map(
    tables.joined({ data.parameters, { "rss" } }),
    function(name) return "#" .. name end
  )
  return {
    page.tile("groups", "Groups", figures.count(#run.fits)),
    page.tile("rows", "Rows", figures.count(data.rows)),
  }, {
    page.section(
      "fit",
      "The fits",
      ("These plot %s for the groups.%s"):format(data.target, first(#plots)),
      h("div.charts", plots)
    ),
    page.section(
      "estimates",
      "Parameters",
      "The groups' values, with their standard errors." .. first(#rows),
      page.table("parameters", { "Group", unpack(headings) }, rows)
    ),
  }
end

---@param fits ea.Fit[]
---@return string?
local function warning_of(fits)
  local said = {}
  local function say(test, words) said[#said + 1] = tables.any(fits, test) and words or nil end
  say(
    function(fit) return fit.unidentified[1] ~= nil end,
    "The data do not identify every parameter."
  )
  say(function(fit) return fit.at_bound[1] ~= nil end, "A parameter is on a bound.")
  say(function(fit) return not fit.converged end, "A search did not converge.")
  return said[1] and table.concat(said, " ")
end

---@param run ea.ReportedFit
---@param result table<string, any>
---@return string
function report.page(run, result)
  local options, data = run.options, run.data
  local tiles, sections = (data.groups and grouped_fits or one_fit)(run)
  local about = settings.summary(result, result.device)
    .. " This command gives the same result on the same kind of device."
  sections[#sections + 1] =
    settings.section(options, about, { seed = result.seed, device = result.device })
  return page.document(tables.copy(sections, {
    title = ("%s = %s"):format(data.target, options.formula),
    subtitle = ("%s · %s · %s"):format(
      options.data,
      figures.counted(data.rows, "row"),
      options.loss == "linear" and "least squares" or options.loss .. " loss"
    ),
    warning = warning_of(run.fits),
    tiles = tiles,
  }))
end

return report
