-- A front on the command line: its progress and log, its table, and the file of `--front`.
local columns = require("gpuea.report.front.columns")
local core = require("gpuea.core")
local driver = require("gpuea.optim.driver")
local log = require("gpuea.cli.search.log")
local output = require("gpuea.base.output")
local points_file = require("gpuea.optim.points_file")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local front = {}

local KNEE = "  <- knee"
local MOST_VARIABLES = 20 -- that could fit a line
local LOGGED_GROWTH = 1.1 -- of the evaluations between lines of the log, as each needs a ranking

---@param summary table<string, any>
---@return string # the log's cells after the number of points
local function logged_cells(summary)
  local cells = { "", summary.violation and text.number(summary.violation) or "" }
  for m, objective in ipairs(columns.objectives(summary)) do
    cells[m + 2] = summary.feasible and text.number((columns.ends(objective))) or ""
  end
  return table.concat(cells, ",")
end

---@param path? string of the log
---@param t ea.Task
---@return fun(run: ea.FrontRun) # which shows the progress after a step, and writes the log
function front.follow(path, t)
  local bests = tables.map(
    t.objective_names,
    function(name) return points_file.cell("best_" .. name) end
  )
  local header = ("%s,points,violation,%s"):format(log.HEADER, table.concat(bests, ","))
  local write, logged = path and log.open(path, header), 0
  return function(run)
    local state, now = run.state, run:progress()
    local found = now.points > 0 and text.count(now.points, "non-dominated point")
      or ("least violation %.6g"):format(now.violation)
    output.progress("%.0f evaluations, %s, %.1f s", state.evaluations, found, core.now())
    local due = state.evaluations > logged * (run.stopped and 1 or LOGGED_GROWTH)
    if not (write and due) or driver.SIGNALS[run.stopped] then return end
    local summary = run:summary()
    write(
      state.generations,
      state.evaluations,
      summary.feasible and #summary.front or 0,
      logged_cells(summary)
    )
    logged = state.evaluations
  end
end

---@param list ea.FrontColumn[]
---@param points integer[]
---@return string[]
local function lines_of(list, points)
  local grid = columns.rows(list, points)
  for k, i in ipairs(points) do
    table.insert(grid[k], 1, tostring(i))
  end
  table.insert(grid, 1, { "point", unpack(tables.map(list, columns.heading)) })
  return text.aligned(grid, 0)
end

---It has every objective, and as many variables as fit.
---@param result table<string, any>
---@param names? string[] of the variables
---@param width integer
---@param most_rows? integer
---@return string
function front.table(result, names, width, most_rows)
  local variables, count = columns.variables(result, names, MOST_VARIABLES)
  local list = tables.joined({ columns.violations(result), columns.objectives(result) })
  local points, shown = columns.sample(result, most_rows or #result.front), 0
  local lines = lines_of(list, points)
  for j, variable in ipairs(variables) do
    list[#list + 1] = variable
    local wider = lines_of(list, points)
    if text.length(wider[1]) + #KNEE >= width then break end
    lines, shown = wider, j
  end
  for k, i in ipairs(points) do
    if result.feasible and i == result.knee then lines[k + 1] = lines[k + 1] .. KNEE end
  end
  local left_out = {}
  if #points < #result.front then left_out[1] = text.count(#result.front - #points, "point") end
  if shown < count then table.insert(left_out, text.count(count - shown, "variable")) end
  lines[#lines + 1] = left_out[1] and ("(not shown: %s)"):format(table.concat(left_out, " and "))
  return table.concat(lines, "\n")
end

---@param result table<string, any>
---@return string
function front.summary(result)
  local size = text.count(#result.front, "point")
  if not result.feasible then
    local form = "NOT feasible: the nearest of %s misses the constraints by %.3g in all"
    return form:format(size, result.violation)
  end
  local form = "front: %s, hypervolume: %.6g, reference point: %s"
  return form:format(size, result.hypervolume, columns.reference(result))
end

---Its cells are as in the file of `points`, so it is exact, and a spreadsheet runs none of it.
---@param result table<string, any>
---@param names? string[] of the variables
---@return string
local function csv_of(result, names)
  local list = tables.joined({ (columns.variables(result, names)), columns.objectives(result) })
  local function is_knee(point) return point.knee and 1 or 0 end
  list[#list + 1] = columns.violations(result)[1]
    or { name = "knee", values = tables.map(result.front, is_knee) }
  local header, taken = {}, {}
  for c, column in ipairs(list) do
    local name = column.name
    while taken[name] do
      name = name .. "_"
    end
    header[c], taken[name] = points_file.cell(name), true
  end
  local lines = { table.concat(header, ",") }
  for i = 1, #result.front do
    local function cell(column) return points_file.cell(column.values[i]) end
    lines[i + 1] = table.concat(tables.map(list, cell), ",")
  end
  return table.concat(lines, "\n") .. "\n"
end

---A failure is told only after the result.
---@param result table<string, any>
---@param run ea.ReportedSearch
function front.write(result, run)
  local path = assert(run.front_file)
  output.try_writing(
    path,
    function() output.write_file(path, csv_of(result, run.space and run.space:names())) end
  )
end

return front
