-- What the exports share: conditions and rules in the words of one language.
local cells = require("gpuea.model.export.cells")
local rule_list = require("gpuea.rules.list")
local scores = require("gpuea.model.scores")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local dialect = {}

---How a language says the parts of a condition. A missing number fails every comparison in each.
---@class ea.Dialect
---@field quote fun(value: string): string
---@field both string
---@field either string
---@field always string
---@field never string
---@field missing fun(cell: ea.ExportCell): string
---@field present fun(cell: ea.ExportCell): string
---@field among fun(cell: ea.ExportCell, values: string[], negated: boolean): string
---@field range? fun(cell: ea.ExportCell, min: number?, max: number?): string in place of >=, <=
---@field real fun(x: number): string a number that is worked with in double precision
---@field operand? fun(cell: ea.ExportCell): string the cell as such a number, if `code` is not one
---@field choose fun(test: string, yes: string, no: string): string
---@field abs string the form of the function
---@field exp string likewise
---@field power string likewise
---@field statements? ea.Statements in all but SQL
---@field arithmetic? ea.Arithmetic likewise

---A long whole number is written as a real, as it may not fit an integer.
---@param x number
---@return string
function dialect.number(x)
  local written = text.number(x)
  return math.abs(x) >= 2 ^ 31 and not written:find("[.e]") and written .. ".0" or written
end

---@param x number
---@return string # as a real even if it is whole
function dialect.real(x)
  local written = text.number(x)
  return written:find("[.e]") and written or written .. ".0"
end

---@param content ea.ModelContent
---@param code_of fun(cell: ea.ExportCell, a: integer): string
---@return ea.ExportCell[] # with their expressions
function dialect.cells(content, code_of)
  local list = cells.of(content)
  for a, cell in ipairs(list) do
    cell.code = code_of(cell, a)
  end
  return list
end

---Builds a dialect's `missing` or `present` from a format for text and one for numbers and dates.
---@param of_text string
---@param of_number string
---@return fun(cell: ea.ExportCell): string
function dialect.by_type(of_text, of_number)
  local forms = { nominal = of_text, numeric = of_number, date = of_number }
  return function(cell) return forms[cell.type]:format(cell.code) end
end

---@param values any[]
---@param write fun(value: any): string
---@return string # with commas between
function dialect.list(values, write) return table.concat(tables.map(values, write), ", ") end

---@param d ea.Dialect
---@param clause ea.Clause
---@param cell ea.ExportCell
---@return string? # nil if every value that is not missing passes
local function test_of(d, clause, cell)
  if cell.type == "nominal" then
    local listed = clause.values or clause.except --[[@as string[] ]]
    local quoted = tables.map(cells.spellings(cell, listed), d.quote)
    return quoted[1] and d.among(cell, quoted, clause.except ~= nil) or clause.values and d.never
  end
  if d.range then return d.range(cell, clause.min, clause.max) end
  local parts = {}
  parts[#parts + 1] = clause.min and ("%s >= %s"):format(cell.code, dialect.number(clause.min))
  parts[#parts + 1] = clause.max and ("%s <= %s"):format(cell.code, dialect.number(clause.max))
  return parts[1] and table.concat(parts, d.both)
end

---@param d ea.Dialect
---@param clause ea.Clause
---@param cell ea.ExportCell
---@return string
local function condition(d, clause, cell)
  if clause.missing == "only" then return ("(%s)"):format(d.missing(cell)) end
  local passes = test_of(d, clause, cell) or d.present(cell)
  if not clause.missing then return passes end
  local form = passes:find(d.both, 1, true) and "(%s%s(%s))" or "(%s%s%s)"
  return form:format(d.missing(cell), d.either, passes)
end

---A rule in a language: what it tests, and what it gives if that holds.
---@class ea.Branch
---@field test? string the last of a list has none
---@field result string

---@param d ea.Dialect
---@param columns ea.ExportCell[]
---@return fun(rule: {conditions: ea.Clause[]}): string[] # gives the tests of its conditions
function dialect.tester(d, columns)
  local numbers, made = rule_list.numbers(columns), {} -- an ensemble shares its clauses
  local function test(clause)
    made[clause] = made[clause] or condition(d, clause, columns[numbers[clause.attribute]])
    return made[clause]
  end
  return function(rule) return tables.map(rule.conditions, test) end
end

---@param d ea.Dialect
---@param content ea.ModelContent of a list or an ensemble
---@param columns ea.ExportCell[]
---@param result_of fun(n: integer, l: integer, r: integer): any for rule r of list l, n-th of all
---@return ea.Branch[][] # by list
function dialect.branches(d, content, columns, result_of)
  local tests_of, lists, n = dialect.tester(d, columns), {}, 0
  for l, list in ipairs(content.lists) do
    lists[l] = {}
    for r, rule in ipairs(list) do
      local parts = tests_of(rule)
      n = n + 1
      lists[l][r] = {
        test = r < #list and (parts[1] and table.concat(parts, d.both) or d.always) or nil,
        result = result_of(n, l, r),
      }
    end
  end
  return lists
end

---@param d ea.Dialect
---@param content ea.ModelContent of a single list
---@param columns ea.ExportCell[]
---@param wanted ea.Wanted
---@return ea.Branch[]
function dialect.answers(d, content, columns, wanted)
  local outcomes = scores.outcomes(content, wanted.result == "score")
  return dialect.branches(d, content, columns, function(r)
    local outcome = outcomes[r]
    if wanted.result == "prediction" then return d.quote(outcome.class) end
    if wanted.result == "rule" then return tostring(r) end
    return d.real(outcome.scores[wanted.class] or outcome.confidence)
  end)[1]
end

---@param d ea.Dialect
---@param content ea.ModelContent of an ensemble
---@param columns ea.ExportCell[]
---@param vote fun(ballot: ea.Ballot): string
---@return ea.Branch[][] # by list
function dialect.voters(d, content, columns, vote)
  local ballots = scores.ballots(content)
  return dialect.branches(d, content, columns, function(n) return vote(ballots[n]) end)
end

---A single list has a constant for each rule, and a plain vote needs only whole numbers. All else
---is worked out as totals.lua describes.
---@param content ea.ModelContent
---@param wanted ea.Wanted
---@return "answers"|"vote"|"totals"|"formula"
function dialect.method(content, wanted)
  if content.tree then return "formula" end
  if content.kind == "list" then return "answers" end
  local plain = content.kind == "ensemble" and wanted.result == "prediction"
  return plain and not content.threshold and "vote" or "totals"
end

---@param branches ea.Branch[]
---@param form string of a rule: its test, then its result
---@param last string of the last rule: its result
---@return string
function dialect.lines(branches, form, last)
  local lines = {}
  for r, branch in ipairs(branches) do
    lines[r] = branch.test and form:format(branch.test, branch.result) or last:format(branch.result)
  end
  return table.concat(lines, "\n")
end

---The votes that all classes get alike cannot change the winner, so they are left out.
---@param ballot ea.Ballot
---@param form string of a class's number and its votes
---@param between string
---@param first integer the number of the first class
---@return string
function dialect.votes(ballot, form, between, first)
  local parts = {}
  for k, c in ipairs(ballot.classes) do
    parts[k] = form:format(c - 1 + first, ballot.extras[k])
  end
  return table.concat(parts, between)
end

---@param form string for a byte
---@param special string a pattern for the bytes that need it
---@return fun(value: string): string
function dialect.escaper(form, special)
  return function(value)
    return '"' .. value:gsub(special, function(char) return form:format(char:byte()) end) .. '"'
  end
end

---Builds a dialect's `among` for a language without sets, by comparing with each value in turn.
---@param d table a dialect
---@param equal string
---@param unequal string
---@return fun(cell: ea.ExportCell, values: string[], negated: boolean): string
function dialect.one_by_one(d, equal, unequal)
  return function(cell, values, negated)
    local form = negated and unequal or equal
    local tests = tables.map(values, function(value) return form:format(cell.code, value) end)
    local all = table.concat(tests, negated and d.both or d.either)
    return d.present(cell) .. d.both .. (tests[2] and not negated and "(" .. all .. ")" or all)
  end
end

---For a language that first reads a row's cells into a table `x`, by name.
---@param d ea.Dialect
---@param content ea.ModelContent
---@param form string of one entry, with places for the name, the type, the name and `lowering`
---@param lowering string the argument that asks for a boolean's text in lower case
---@return ea.ExportCell[] columns
---@return string entries
function dialect.named_cells(d, content, form, lowering)
  local entries = {}
  local columns = dialect.cells(content, function(cell, a)
    local name = d.quote(cell.name)
    entries[a] = form:format(name, cell.type, name, cell.boolean and lowering or "")
    return ("x[%s]"):format(name)
  end)
  return columns, table.concat(entries)
end

return dialect
