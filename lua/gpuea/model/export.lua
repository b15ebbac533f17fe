-- A model as source text in other languages. Names and values appear only as quoted text.
local file = require("gpuea.model.file")
local text = require("gpuea.text")

local export = {}

export.FORMATS = { "sql", "python", "c", "lua" }

---How a language says the parts of a condition. A missing number fails every comparison in each.
---@class (private) ea.Dialect
---@field quote fun(value: string): string
---@field both string
---@field either string
---@field always string
---@field never string
---@field missing table<string, string> by the attribute's type
---@field present table<string, string>
---@field among fun(cell: string, values: string[], negated: boolean): string

---A long whole number is written as a real, as it may not fit an integer.
---@param x number
---@return string
local function number(x)
  local written = text.number(x)
  return math.abs(x) >= 2 ^ 31 and not written:find("[.e]") and written .. ".0" or written
end

---@param d ea.Dialect
---@param clause ea.Clause
---@param cell string
---@return string
local function condition(d, clause, cell)
  local listed, parts, quoted = clause.values or clause.except, {}, {}
  local kind = listed and "nominal" or "numeric"
  for i, value in ipairs(listed or {}) do
    quoted[i] = d.quote(value)
  end
  parts[1] = quoted[1] and d.among(cell, quoted, clause.except ~= nil) or clause.values and d.never
  parts[#parts + 1] = clause.min and ("%s >= %s"):format(cell, number(clause.min))
  parts[#parts + 1] = clause.max and ("%s <= %s"):format(cell, number(clause.max))
  local passes = parts[1] and table.concat(parts, d.both) or d.present[kind]:format(cell)
  if not clause.missing then return passes end
  local form = passes:find(d.both, 1, true) and "(%s%s(%s))" or "(%s%s%s)"
  return form:format(d.missing[kind]:format(cell), d.either, passes)
end

---@param d ea.Dialect
---@param content ea.ModelContent
---@param cells table<string, string> the expression for each attribute
---@param form string of a rule: its conditions, then its class
---@param last string of the last rule: its class
---@return string
local function rule_lines(d, content, cells, form, last)
  local lines = {}
  for r, rule in ipairs(content.rules) do
    local parts = {}
    for k, clause in ipairs(rule.conditions) do
      parts[k] = condition(d, clause, cells[clause.attribute])
    end
    local all = parts[1] and table.concat(parts, d.both) or d.always
    lines[r] = r < #content.rules and form:format(all, d.quote(rule.class))
      or last:format(d.quote(rule.class))
  end
  return table.concat(lines, "\n")
end

---@param form string for a byte
---@param special string a pattern for the bytes that need it
---@return fun(value: string): string
local function escaper(form, special)
  return function(value)
    return '"' .. value:gsub(special, function(char) return form:format(char:byte()) end) .. '"'
  end
end

---@param form string
---@return table<string, string>
local function alike(form) return { numeric = form, nominal = form } end

---Makes `among` of a test for each value.
---@param d table a dialect
---@param equal string
---@param unequal string
---@return fun(cell: string, values: string[], negated: boolean): string
local function one_by_one(d, equal, unequal)
  return function(cell, values, negated)
    local tests = {}
    for i, value in ipairs(values) do
      tests[i] = (negated and unequal or equal):format(cell, value)
    end
    local all = table.concat(tests, negated and d.both or d.either)
    return d.present.nominal:format(cell)
      .. d.both
      .. (tests[2] and not negated and "(" .. all .. ")" or all)
  end
end

---@type table<string, fun(content: ea.ModelContent): string>
local WRITERS = {}

function WRITERS.sql(content)
  local cells = {}
  for _, attribute in ipairs(content.attributes) do
    cells[attribute.name] = '"' .. attribute.name:gsub('"', '""') .. '"'
  end
  ---@type ea.Dialect
  local d = {
    quote = function(value) return "'" .. value:gsub("'", "''") .. "'" end,
    both = " AND ",
    either = " OR ",
    always = "1 = 1",
    never = "1 = 0",
    missing = alike("%s IS NULL"),
    present = alike("%s IS NOT NULL"),
    among = function(cell, values, negated)
      return ("%s %s (%s)"):format(cell, negated and "NOT IN" or "IN", table.concat(values, ", "))
    end,
  }
  if not content.rules[2] then return d.quote(content.rules[1].class) .. "\n" end
  return "CASE\n" .. rule_lines(d, content, cells, "  WHEN %s THEN %s", "  ELSE %s") .. "\nEND\n"
end

local PYTHON = [[
from math import isnan

_AS_WRITTEN = [%s]


def _cell(row, name, kind):
    cell = row[name]
    if kind is str and (name, cell) in _AS_WRITTEN:
        return cell
    if isinstance(cell, str):
        cell = cell.strip(" \t")
    missing = cell is None or cell != cell or cell in ("", "?", "NA")
    if kind is float:
        return float("nan" if missing or str(cell).lower() in ("na", "n/a", "null") else cell)
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return None if missing else str(cell).lower() if isinstance(cell, bool) else str(cell)


def predict(row):
    """The class of a row, which maps names to values. None, NaN, "", "?" and "NA" are missing."""
    x = {%s
    }
%s
]]

---The rules' values that a CSV file must quote, or they would be trimmed or taken for missing.
---@param content ea.ModelContent
---@param quote fun(value: string): string
---@return string # Python pairs of an attribute and a value
local function fragile_values(content, quote)
  local found, seen = {}, {}
  file.each_value(content, function(name, value)
    local pair = ("(%s, %s)"):format(quote(name), quote(value))
    local fragile = value == "NA" or value:find("^%??$") or value:find("^%s") or value:find("%s$")
    if fragile and not seen[pair] then
      found[#found + 1], seen[pair] = pair, true
    end
  end)
  return table.concat(found, ", ")
end

function WRITERS.python(content)
  local quote, cells, reads = escaper("\\x%02x", '[%c"\\]'), {}, {}
  for a, attribute in ipairs(content.attributes) do
    local name = quote(attribute.name)
    cells[attribute.name] = ("x[%s]"):format(name)
    reads[a] = ("\n        %s: _cell(row, %s, %s),"):format(
      name,
      name,
      attribute.type == "numeric" and "float" or "str"
    )
  end
  ---@type ea.Dialect
  local d = {
    quote = quote,
    both = " and ",
    either = " or ",
    always = "True",
    never = "False",
    missing = { numeric = "isnan(%s)", nominal = "%s is None" },
    present = { numeric = "not isnan(%s)", nominal = "%s is not None" },
    among = function(cell, values, negated)
      return ("%s %s {%s%s}"):format(
        cell,
        negated and "not in" or "in",
        negated and "None, " or "",
        table.concat(values, ", ")
      )
    end,
  }
  return PYTHON:format(
    fragile_values(content, quote),
    table.concat(reads),
    rule_lines(d, content, cells, "    if %s:\n        return %s", "    return %s")
  )
end

local C = [[
#include <math.h>
#include <string.h>

/* A missing number is NAN, and a missing text is NULL. */
struct row {
%s
};

const char *predict(const struct row *row)
{
    (void)row;
%s
}
]]

function WRITERS.c(content)
  local cells, fields = {}, { not content.attributes[1] and "    int unused;" or nil }
  for a, attribute in ipairs(content.attributes) do
    local field = ("a%d_%s"):format(a, (attribute.name:gsub("%W", "_"):sub(1, 40)))
    cells[attribute.name] = "row->" .. field
    fields[a] = ("    %s%s;"):format(
      attribute.type == "numeric" and "double " or "const char *",
      field
    )
  end
  local d = {
    quote = escaper("\\%03o", '[%c"\\?\128-\255]'),
    both = " && ",
    either = " || ",
    always = "1",
    never = "0",
    missing = { numeric = "isnan(%s)", nominal = "!%s" },
    present = { numeric = "!isnan(%s)", nominal = "%s" },
  }
  d.among = one_by_one(d, "!strcmp(%s, %s)", "strcmp(%s, %s)")
  return C:format(
    table.concat(fields, "\n"),
    rule_lines(d, content, cells, "    if (%s)\n        return %s;", "    return %s;")
  )
end

local LUA = [[
local function text(cell)
  if type(cell) == "number" and cell %% 1 == 0 then return ("%%.0f"):format(cell) end
  return cell ~= nil and cell == cell and tostring(cell)
end

-- The class of a row, which maps names to values. nil and NaN are missing.
return function(row)
  local x = {%s
  }
%s
end
]]

function WRITERS.lua(content)
  local quote, cells, reads = escaper("\\%03d", '[%c"\\]'), {}, {}
  for a, attribute in ipairs(content.attributes) do
    local name = quote(attribute.name)
    cells[attribute.name] = ("x[%s]"):format(name)
    local read = attribute.type == "numeric" and "row[%s] or 0 / 0" or "text(row[%s])"
    reads[a] = ("\n    [%s] = %s,"):format(name, read:format(name))
  end
  local d = {
    quote = quote,
    both = " and ",
    either = " or ",
    always = "true",
    never = "false",
    missing = { numeric = "not (%s <= 1 / 0)", nominal = "not %s" },
    present = { numeric = "%s <= 1 / 0", nominal = "%s" },
  }
  d.among = one_by_one(d, "%s == %s", "%s ~= %s")
  return LUA:format(
    table.concat(reads),
    rule_lines(d, content, cells, "  if %s then return %s end", "  return %s")
  )
end

---@param content ea.ModelContent
---@param format string one of FORMATS
---@return string
function export.source(content, format) return WRITERS[format](content) end

return export
