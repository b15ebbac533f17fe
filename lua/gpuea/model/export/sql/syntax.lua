-- The SQL that SQLite, PostgreSQL, MySQL and MariaDB have in common.
local dates = require("gpuea.data.dates")
local dialect = require("gpuea.model.export.dialect")
local text = require("gpuea.base.text")

local syntax = {}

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
  local typed = cell.boolean or cell.whole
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

---MySQL takes a number with no exponent for a decimal.
---@param x number
---@return string
local function real(x)
  local written = text.number(x)
  return written:find("e") and written or written .. "e0"
end

---Counts days as in Howard Hinnant's `days_from_civil`, as the databases share no such function.
---@param code string a moment as ISO text
---@return string # whole seconds since 1970
local function seconds_of(code)
  local function field(first, length)
    return ("CAST(COALESCE(NULLIF(SUBSTR(%s, %d, %d), ''), '0') AS DECIMAL)"):format(
      code,
      first,
      length
    )
  end
  local function quotient(x, by) return ("(%s - %s %% %d) / %d"):format(x, x, by, by) end
  local month = field(6, 2) -- the year begins in March
  local year = ("(%s - CASE WHEN %s < 3 THEN 1 ELSE 0 END)"):format(field(1, 4), month)
  local days = ("365 * %s + %s - %s + %s + %s + %s - 719469"):format(
    year,
    quotient(year, 4),
    quotient(year, 100),
    quotient(year, 400),
    quotient(("(153 * ((%s + 9) %% 12) + 2)"):format(month), 5),
    field(9, 2)
  )
  return ("(((%s) * 24 + %s) * 60 + %s) * 60 + %s"):format(
    days,
    field(12, 2),
    field(15, 2),
    field(18, 2)
  )
end

-- Adding to this makes a double in each database, and no name for that type works in all of them.
syntax.ZERO = "CAST(0 AS FLOAT)"

---@param cell ea.ExportCell
---@return string
local function operand(cell)
  local x = cell.type == "date" and "(" .. seconds_of(cell.code) .. ")" or cell.code
  return ("(%s + %s)"):format(syntax.ZERO, x)
end

---@type ea.Dialect
syntax.dialect = {
  quote = quote,
  both = " AND ",
  either = " OR ",
  always = "1 = 1",
  never = "1 = 0",
  range = range,
  real = real,
  operand = operand,
  choose = function(test, yes, no)
    return ("CASE WHEN %s THEN %s ELSE %s END"):format(test, yes, no)
  end,
  abs = "ABS(%s)",
  exp = "EXP(%s)",
  power = "POWER(%s, %s)",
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
function syntax.code_of(cell)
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
function syntax.case(branches)
  if not branches[2] then return branches[1].result end
  return "CASE\n" .. dialect.lines(branches, "  WHEN %s THEN %s", "  ELSE %s") .. "\nEND"
end

---@param terms string[]
---@param between string
---@param around string the form of a group of them
---@return string
function syntax.grouped(terms, between, around)
  if #terms <= MOST_TERMS then return table.concat(terms, between) end
  local groups = {}
  for first = 1, #terms, MOST_TERMS do
    local last = math.min(first + MOST_TERMS - 1, #terms)
    groups[#groups + 1] = around:format(table.concat(terms, between, first, last))
  end
  return syntax.grouped(groups, between, around)
end

---@param attributes ea.ModelAttribute[]
---@return string # a name for the column of class numbers, which hides none of them
function syntax.free_name(attributes)
  local name, taken = "class_id", {}
  for _, attribute in ipairs(attributes) do
    taken[attribute.name:lower()] = true
  end
  while taken[name] do
    name = name .. "_"
  end
  return name
end

---@param numbers integer[]
---@param column string
---@return string # a query with a row for each
function syntax.rows_of(numbers, column)
  local rows = {}
  for k, number in ipairs(numbers) do
    rows[k] = ("SELECT %d AS %s"):format(number, column)
  end
  return syntax.grouped(rows, " UNION ALL ", "SELECT * FROM (%s) AS part")
end

return syntax
