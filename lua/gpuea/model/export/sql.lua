-- A model as one SQL expression.
local dialect = require("gpuea.model.export.dialect")
local of_formula = require("gpuea.model.export.sql.formula")
local output = require("gpuea.base.output")
local syntax = require("gpuea.model.export.sql.syntax")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local with_totals = require("gpuea.model.export.sql.totals")

local d = syntax.dialect

-- The subquery has a row for each class that can win, and adds up its votes. With K classes,
-- the greatest sum * K + K - class tells the winner, and the first in a tie. This keeps the
-- conditions out of FROM and ORDER BY, where MariaDB and SQLite do not see the outer row. The large
-- first term makes the sum a BIGINT.
local ENSEMBLE = [[
CASE (SELECT MAX((3000000000 +
%s
) * %d + %d - %s) FROM (%s) AS classes) %% %d
%s
END
]]

---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@return string
local function ensemble(content, columns)
  local column, running = syntax.free_name(content.attributes), { true } -- the classes that can win
  local lists = dialect.voters(d, content, columns, function(ballot)
    if not ballot.classes[1] then return "0" end
    for _, c in ipairs(ballot.classes) do
      running[c] = true
    end
    local votes = dialect.votes(ballot, "WHEN %d THEN %d", " ", 1)
    return ("CASE %s %s ELSE 0 END"):format(column, votes)
  end)
  local numbers, names, count = tables.sorted_keys(running), {}, #content.classes
  for k, c in ipairs(numbers) do
    names[k] = ("  WHEN %d THEN %s"):format(count - c, d.quote(content.classes[c]))
  end
  local sum = syntax.grouped(tables.map(lists, syntax.case), " +\n", "(%s)")
  local rows = syntax.rows_of(numbers, column)
  return ENSEMBLE:format(sum, count, count, column, rows, count, table.concat(names, "\n"))
end

---@param content ea.ModelContent
local function notice_time_zones(content)
  for _, attribute in ipairs(content.attributes) do
    if attribute.type == "date" then
      local form = "the SQL needs the times of %s in UTC: it ignores an offset such as +02:00"
      return output.notice(form:format(text.show(attribute.name)))
    end
  end
end

---@param content ea.ModelContent
---@param wanted ea.Wanted
---@return string
return function(content, wanted)
  notice_time_zones(content)
  local columns, method = dialect.cells(content, syntax.code_of), dialect.method(content, wanted)
  if method == "formula" then return of_formula(content, columns) .. "\n" end
  if method == "vote" then return ensemble(content, columns) end
  if method == "totals" then return with_totals(content, columns, wanted) .. "\n" end
  return syntax.case(dialect.answers(d, content, columns, wanted)) .. "\n"
end
