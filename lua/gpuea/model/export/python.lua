-- A model as a Python function.
local cells = require("gpuea.model.export.cells")
local dialect = require("gpuea.model.export.dialect")
local formula = require("gpuea.model.export.formula")
local infix = require("gpuea.model.formula.infix")
local steps = require("gpuea.model.export.steps")
local text = require("gpuea.base.text")

---@type ea.Dialect
local d = {
  quote = dialect.escaper("\\x%02x", '[%c"\\]'),
  both = " and ",
  either = " or ",
  always = "True",
  never = "False",
  missing = dialect.by_type("%s is None", "isnan(%s)"),
  present = dialect.by_type("%s is not None", "not isnan(%s)"),
  real = dialect.real,
  choose = function(test, yes, no) return ("(%s if %s else %s)"):format(yes, test, no) end,
  abs = "abs(%s)",
  exp = "exp(%s)",
  power = "%s ** %s",
  arithmetic = {
    call = infix.calls({ abs = "abs(%s)", min = "min(%s, %s)", max = "max(%s, %s)" }, "math."),
    unusable = "not math.isfinite(%s)",
  },
  statements = {
    first = 0,
    indent = "    ",
    number = "%s = %s",
    arrays = { real = "%s = [%s]", integer = "%s = [%s]", text = "%s = [%s]" },
    set = "%s = %s",
    give = "return %s",
    open = "if %s:",
  },
  among = function(cell, values, negated)
    return ("%s %s {%s%s}"):format(
      cell.code,
      negated and "not in" or "in",
      negated and "None, " or "",
      table.concat(values, ", ")
    )
  end,
}

local MODULE = [[
%simport re
from datetime import date
from math import %sisnan, nan
from unicodedata import normalize

_MISSING = {%s}
_MISSING_AMONG_NUMBERS = {%s}
_MISSING_NUMBERS = [%s]
# The texts that are values of each nominal attribute, whatever they look like.
_VALUES = {%s
}
_ISO = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(\.\d+)?)?(?:Z|([-+])(\d\d):?(\d\d)?)?)?"
)


def _is_null(cell):
    return not isinstance(cell, str) and str(cell) in ("None", "nan", "NaN", "NaT", "<NA>", "--")


def _nominal(row, name, lower=False):
    cell, values = row[name], _VALUES[name]
    if _is_null(cell):
        return None
    text = normalize("NFC", str(cell))
    if not isinstance(cell, str):  # a boolean or a number, as the training file may have spelt it
        whole = str(int(cell)) if re.fullmatch(r"-?\d+\.0|.*e\+\d+", text) else text
        text = next((t for t in (text, text.lower(), text.upper()) if t in values), whole)
    if text not in values:
        text = text.strip(" \t")
        if text in _MISSING and text not in values:
            return None
    return text.lower() if lower else text


def _known(cell):
    """The text of a numeric or date cell, or None if it is missing."""
    text = str(cell).strip(" \t")
    missing = _is_null(cell) or text in _MISSING or text.lower() in _MISSING_AMONG_NUMBERS
    return None if missing else text


def _numeric(row, name):
    cell = row[name]
    text = _known(cell)
    if text is None:
        return nan
    if isinstance(cell, str):
        return float({"true": 1, "t": 1, "false": 0, "f": 0}.get(text.lower(), text))
    return nan if cell in _MISSING_NUMBERS else float(cell)


def _date(row, name):
    """Seconds since 1970, in UTC unless the cell has a time zone."""
    text = _known(row[name])
    if text is None:
        return nan
    parts = _ISO.fullmatch(text)
    if not parts:
        raise ValueError(f"{name}: expected an ISO date, got {text!r}")
    year, month, day, hour, minute, second, fraction, sign, hours, minutes = parts.groups("0")
    days = (date(int(year), int(month), int(day)) - date(1970, 1, 1)).days
    zone = (60 * int(hours) + int(minutes)) * (-1 if sign == "-" else 1)
    return 86400 * days + 60 * (60 * int(hour) + int(minute) - zone) + int(second) + float(fraction)
%s

def predict(row):
    """%s of a row, which maps names to values or their text."""
    x = {%s
    }
%s
]]

local LISTS = [[


# Each list gives votes, by the number of the class.
%s


_LISTS = [%s]
_CLASSES = [%s]
]]

local FORMULA = [[
    try:
    %s
    except (ArithmeticError, ValueError):  # the formula is undefined here
        return %s]]

local VOTE = [=[
    votes = [0] * len(_CLASSES)
    for rules in _LISTS:
        for number, amount in rules(x).items():
            votes[number] += amount
    return _CLASSES[votes.index(max(votes))]]=]

---@param columns ea.ExportCell[]
---@param words string[] all that may mean missing
---@return string # the entries of _VALUES
local function values_of(columns, words)
  local function composed(value) return d.quote(text.normalize(value, "composed")) end
  local entries = {}
  for _, cell in ipairs(columns) do
    local values = dialect.list(cells.values(cell, words), composed)
    local entry = ("\n    %s: %s,"):format(
      d.quote(cell.name),
      values == "" and "()" or "{" .. values .. "}"
    )
    entries[#entries + 1] = cell.type == "nominal" and entry or nil
  end
  return table.concat(entries)
end

---@param branches ea.Branch[]
---@return string
local function body(branches)
  return dialect.lines(branches, "    if %s:\n        return %s", "    return %s")
end

---@param lists ea.Branch[][]
---@param classes string[]
---@return string
local function list_functions(lists, classes)
  local functions, names = {}, {}
  for l, branches in ipairs(lists) do
    names[l] = "_list" .. l
    functions[l] = ("def %s(x):\n%s"):format(names[l], body(branches))
  end
  return LISTS:format(
    table.concat(functions, "\n\n\n"),
    table.concat(names, ", "),
    dialect.list(classes, d.quote)
  )
end

---@param ballot ea.Ballot
---@return string
local function vote(ballot) return "{" .. dialect.votes(ballot, "%d: %d", ", ", 0) .. "}" end

---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@param wanted ea.Wanted
---@return string functions
---@return string body
local function code_of(content, columns, wanted)
  local method = dialect.method(content, wanted)
  if method == "formula" then
    local lines = formula.body(d, content, columns):gsub("\n", "\n    ")
    return "", FORMULA:format(lines, d.real(content.otherwise))
  end
  if method == "totals" then return "", steps.body(d, content, columns, wanted) end
  if method == "answers" then return "", body(dialect.answers(d, content, columns, wanted)) end
  return list_functions(dialect.voters(d, content, columns, vote), content.classes), VOTE
end

---@param content ea.ModelContent
---@param wanted ea.Wanted
---@return string
return function(content, wanted)
  local form = "\n        %s: _%s(row, %s%s),"
  local columns, reads = dialect.named_cells(d, content, form, ", lower=True")
  local words, among_numbers, sentinels = cells.missing(content)
  local functions, code = code_of(content, columns, wanted)
  return MODULE:format(
    content.tree and "import math\n" or "",
    content.terms and "exp, " or "",
    dialect.list(words, d.quote),
    dialect.list(among_numbers, d.quote),
    dialect.list(sentinels, dialect.number),
    values_of(columns, words),
    functions,
    wanted.subject,
    reads,
    code
  )
end
