-- A model as a C function.
local dialect = require("gpuea.model.export.dialect")
local formula = require("gpuea.model.export.formula")
local infix = require("gpuea.model.formula.infix")
local steps = require("gpuea.model.export.steps")

local d = {
  quote = dialect.escaper("\\%03o", '[%c"\\?\128-\255]'),
  both = " && ",
  either = " || ",
  always = "1",
  never = "0",
  missing = dialect.by_type("!%s", "isnan(%s)"),
  present = dialect.by_type("%s", "!isnan(%s)"),
  real = dialect.real,
  choose = function(test, yes, no) return ("(%s ? %s : %s)"):format(test, yes, no) end,
  abs = "fabs(%s)",
  exp = "exp(%s)",
  power = "pow(%s, %s)",
  arithmetic = {
    call = infix.calls({ abs = "fabs(%s)", min = "fmin(%s, %s)", max = "fmax(%s, %s)" }),
    unusable = "!isfinite(%s)",
  },
  statements = {
    first = 0,
    indent = "    ",
    number = "double %s = %s;",
    arrays = {
      real = "double %s[] = {%s};",
      integer = "int %s[] = {%s};",
      text = "const char *%s[] = {%s};",
    },
    set = "%s = %s;",
    give = "return %s;",
    open = "if (%s) {",
    close = "}",
  },
}
d.among = dialect.one_by_one(d, "!strcmp(%s, %s)", "strcmp(%s, %s)")

local TYPES = { text = "const char *", real = "double ", integer = "int " }

local FILE = [[
#include <math.h>
#include <string.h>

/* A missing number is NAN, and a missing text is NULL. A date is seconds since 1970 in UTC. */
struct row {
%s
};
%s%s
%spredict(const struct row *row)
{
    struct row known = *row;
%s    row = &known;
%s
}
]]

local UNLESS_MISSING = [[

static const char *unless_among(const char *text, const char *const *words)
{
    for (; text && *words; words++)
        if (!strcmp(text, *words))
            return NULL;
    return text;
}
]]

local LOWER = [[

/* No word for true or false is longer than five letters. */
static const char *lower(const char *text, char room[6])
{
    if (!text || strlen(text) > 5)
        return text;
    for (size_t i = 0; i <= strlen(text); i++)
        room[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    return room;
}
]]

local LIST = [[

static void list%d(const struct row *row, long long *votes)
{
    (void)row;
    (void)votes;
%s
}
]]

local VOTE = [[
    static const char *const classes[] = {%s};
    long long votes[%d] = {0};
    size_t best = 0;
%s
    for (size_t c = 0; c < sizeof votes / sizeof *votes; c++)
        if (votes[c] > votes[best])
            best = c;
    return classes[best];]]

---@param ballot ea.Ballot
---@return string statements
local function vote(ballot)
  local additions = dialect.votes(ballot, "votes[%d] += %d; ", "", 0)
  return additions .. "return;"
end

---@param lists ea.Branch[][]
---@param classes string[]
---@return string functions one for each list
---@return string body of `predict`
local function ensemble(lists, classes)
  local functions, calls = {}, {}
  for l, branches in ipairs(lists) do
    local lines = dialect.lines(branches, "    if (%s) {\n        %s\n    }", "    %s")
    functions[l], calls[l] = LIST:format(l, lines), ("    list%d(row, votes);"):format(l)
  end
  local names = dialect.list(classes, d.quote)
  return table.concat(functions), VOTE:format(names, #classes, table.concat(calls, "\n"))
end

---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@param wanted ea.Wanted
---@return string functions
---@return string body
local function code_of(content, columns, wanted)
  local method = dialect.method(content, wanted)
  if method == "vote" then
    return ensemble(dialect.voters(d, content, columns, vote), content.classes)
  end
  if method == "totals" then
    return "", "    (void)row;\n" .. steps.body(d, content, columns, wanted)
  elseif method == "formula" then
    return "", "    (void)row;\n" .. formula.body(d, content, columns)
  end
  local branches = dialect.answers(d, content, columns, wanted)
  return "",
    "    (void)row;\n" .. dialect.lines(
      branches,
      "    if (%s)\n        return %s;",
      "    return %s;"
    )
end

---@param cell ea.ExportCell
---@param field string
---@return string # the statements that leave its field in `known` as the rules expect it
local function tidying(cell, field)
  local lines = {}
  local function add(form, value)
    lines[#lines + 1] = ("    " .. form:gsub("@", field) .. "\n"):format(value)
  end
  for _, sentinel in ipairs(cell.sentinels) do
    add("known.@ = known.@ == %s ? NAN : known.@;", dialect.number(sentinel))
  end
  if cell.type == "nominal" and cell.words[1] then
    add("static const char *const missing_@[] = {%s, NULL};", dialect.list(cell.words, d.quote))
    add("known.@ = unless_among(known.@, missing_@);")
  end
  if cell.boolean then
    add("char lower_@[6];")
    add("known.@ = lower(known.@, lower_@);")
  end
  return table.concat(lines)
end

---@param content ea.ModelContent
---@param wanted ea.Wanted
---@return string
return function(content, wanted)
  local fields, tidyings = { not content.attributes[1] and "    int unused;" or nil }, {}
  local helpers = { "", "" } -- only those in use, or a compiler would warn
  local columns = dialect.cells(content, function(cell, a)
    local field = ("a%d_%s"):format(a, (cell.name:gsub("%W", "_"):sub(1, 40)))
    fields[a] = ("    %s%s;"):format(cell.type == "nominal" and "const char *" or "double ", field)
    tidyings[a] = tidying(cell, field)
    if cell.type == "nominal" and cell.words[1] then helpers[1] = UNLESS_MISSING end
    if cell.boolean then helpers[2] = LOWER end
    return "row->" .. field
  end)
  local functions, body = code_of(content, columns, wanted)
  return FILE:format(
    table.concat(fields, "\n"),
    table.concat(helpers),
    functions,
    TYPES[wanted.type],
    table.concat(tidyings),
    body
  )
end
