-- A model as one SQL expression, in what SQLite, PostgreSQL, MySQL and MariaDB have in common.
local dates = require("gpuea.data.dates")
local dialect = require("gpuea.model.export.dialect")
local output = require("gpuea.base.output")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

-- PostgreSQL's NaN, and a word such as NA in a numeric column of SQLite, are above every number.
local CEILING = "1e308"
local MOST_TERMS = 100 -- of one sum or UNION, as databases limit their depth and width

---@param value string
---@return string
local function quote(value) return "'" .. value:gsub("'", "''") .. "'" end

---Booleans and whole numbers may well be in a column of such a type, which needs a cast to be
---compared with words. Other columns get none, as MySQL would then ignore their collation.
---@param cell ea.ExportCell
---@param operator "IN"|"NOT IN"
---@return string
local function missing_words(cell, operator)
  local words, longest = {}, 0
  for w, word in ipairs(cell.words) do
    -- MySQL would read '\N' as N, unless it is told otherwise.
    words[w] = word == "\\N" and [[SUBSTR('\\N', LENGTH('\\N') - 1)]] or quote(word)
    longest = math.max(longest, #word)
  end
  if not words[1] then return cell.code .. (operator == "IN" and " IS NULL" or " IS NOT NULL") end
  local typed = cell.boolean or not table.concat(cell.named):find("[^-%d]")
  local code = typed and ("CAST(%s AS CHAR(%d))"):format(cell.code, longest + 1) or cell.code
  return ("%s %s (%s)"):format(code, operator, table.concat(words, ", "))
end

---As text, a moment may end after its day, minute or second. The shortest form is the least.
---@param seconds? number
---@return string
local function earliest(seconds)
  if not seconds then return "0000" end
  return (dates.nearest_iso(seconds):gsub("T", " "):gsub("(:%d%d):00$", "%1"))
end

---@param seconds? number
---@return string
local function latest(seconds)
  if not seconds then return "9999-13" end
  local written = dates.nearest_iso(seconds):gsub("T", " ")
  return written .. ("0000-00-00 00:00:00.000000"):sub(#written + 1)
end

---@param cell ea.ExportCell
---@param min? number
---@param max? number
---@return string
local function range(cell, min, max)
  if cell.type == "date" then
    return ("%s BETWEEN '%s' AND '%s'"):format(cell.code, earliest(min), latest(max))
  end
  local high = max and dialect.number(max) or CEILING
  if not min then return ("%s <= %s"):format(cell.code, high) end
  return ("%s BETWEEN %s AND %s"):format(cell.code, dialect.number(min), high)
end

---@type ea.Dialect
local d = {
  quote = quote,
  both = " AND ",
  either = " OR ",
  always = "1 = 1",
  never = "1 = 0",
  range = range,
  missing = function(cell)
    local otherwise = cell.type == "nominal" and missing_words(cell, "IN")
      or "NOT (" .. range(cell) .. ")"
    return ("%s IS NULL OR %s"):format(cell.code, otherwise)
  end,
  present = function(cell)
    return cell.type == "nominal" and missing_words(cell, "NOT IN") or range(cell)
  end,
  among = function(cell, values, negated)
    local code, list = cell.code, table.concat(values, ", ")
    if cell.boolean then code = ("LOWER(CAST(%s AS CHAR(6)))"):format(code) end
    if not negated then return ("%s IN (%s)"):format(code, list) end
    return ("%s NOT IN (%s) AND %s"):format(code, list, missing_words(cell, "NOT IN"))
  end,
}

---Dates are compared as ISO text, which is all that SQLite has and what the others cast them to.
---@param cell ea.ExportCell
---@return string
local function code_of(cell)
  local code = '"' .. cell.name:gsub('"', '""') .. '"'
  if cell.type == "date" then
    return ("REPLACE(REPLACE(CAST(%s AS CHAR(26)), 'T', ' '), 'Z', '')"):format(code)
  end
  for _, sentinel in ipairs(cell.sentinels) do
    code = ("NULLIF(%s, %s)"):format(code, dialect.number(sentinel))
  end
  return code
end

---@param branches ea.Branch[]
---@return string
local function case(branches)
  if not branches[2] then return branches[1].result end
  return "CASE\n" .. dialect.lines(branches, "  WHEN %s THEN %s", "  ELSE %s") .. "\nEND"
end

---@param terms string[]
---@param between string
---@param around string the form of a group of them
---@return string
local function grouped(terms, between, around)
  if #terms <= MOST_TERMS then return table.concat(terms, between) end
  local groups = {}
  for first = 1, #terms, MOST_TERMS do
    local last = math.min(first + MOST_TERMS - 1, #terms)
    groups[#groups + 1] = around:format(table.concat(terms, between, first, last))
  end
  return grouped(groups, between, around)
end

---@param attributes ea.ModelAttribute[]
---@return string # a name for the column of class numbers, which hides none of them
local function free_name(attributes)
  local name, taken = "class_id", {}
  for _, attribute in ipairs(attributes) do
    taken[attribute.name:lower()] = true
  end
  while taken[name] do
    name = name .. "_"
  end
  return name
end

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

---@param lists ea.Branch[][]
---@param classes string[]
---@param running table<integer, boolean> the numbers of the classes that can win
---@param column string
---@return string
local function ensemble(lists, classes, running, column)
  local cases, rows, names, count = tables.map(lists, case), {}, {}, #classes
  for k, c in ipairs(tables.sorted_keys(running)) do
    rows[k] = ("SELECT %d AS %s"):format(c, column)
    names[k] = ("  WHEN %d THEN %s"):format(count - c, quote(classes[c]))
  end
  local sum = grouped(cases, " +\n", "(%s)")
  local numbers = grouped(rows, " UNION ALL ", "SELECT * FROM (%s) AS part")
  return ENSEMBLE:format(sum, count, count, column, numbers, count, table.concat(names, "\n"))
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
---@return string
return function(content)
  notice_time_zones(content)
  local column, running = free_name(content.attributes), { true }
  local lists = dialect.branches(d, content, dialect.cells(content, code_of), function(ballot)
    if not ballot.classes[1] then return "0" end
    for _, c in ipairs(ballot.classes) do
      running[c] = true
    end
    return ("CASE %s %s ELSE 0 END"):format(
      column,
      dialect.votes(ballot, "WHEN %d THEN %d", " ", 1)
    )
  end)
  return lists[2] and ensemble(lists, content.classes, running, column) or case(lists[1]) .. "\n"
end
