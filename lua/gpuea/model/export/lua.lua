-- A model as a chunk of Lua.
local cells = require("gpuea.model.export.cells")
local dialect = require("gpuea.model.export.dialect")
local formula = require("gpuea.model.export.formula")
local infix = require("gpuea.model.formula.infix")
local steps = require("gpuea.model.export.steps")

-- LuaJIT allows a function 65,536 constants of a kind, and each takes over four bytes of text.
local MAX_FUNCTION_BYTES = 200000

---@param pieces string[] statements
---@return string[] # the same, but in several functions if one could not hold them
local function in_functions(pieces)
  local calls, first, bytes = {}, 1, 0
  for p, piece in ipairs(pieces) do
    bytes = bytes + #piece
    if bytes > MAX_FUNCTION_BYTES or p == #pieces and calls[1] then
      calls[#calls + 1] = ("do (function()\n%s\nend)() end"):format(
        table.concat(pieces, "\n", first, p)
      )
      first, bytes = p + 1, 0
    end
  end
  return calls[1] and calls or pieces
end

local ARRAY = "local %s = { %s }"

local d = {
  quote = dialect.escaper("\\%03d", '[%c"\\]'),
  both = " and ",
  either = " or ",
  always = "true",
  never = "false",
  missing = dialect.by_type("not %s", "not (%s <= 1 / 0)"),
  present = dialect.by_type("%s", "%s <= 1 / 0"),
  real = dialect.real,
  choose = function(test, yes, no) return ("(%s and %s or %s)"):format(test, yes, no) end,
  abs = "math.abs(%s)",
  exp = "math.exp(%s)",
  power = "%s ^ %s",
  arithmetic = {
    call = infix.calls({ pow = "((%s) ^ (%s))" }, "math."),
    unusable = "not (math.abs(%s) < 1 / 0)",
  },
  statements = {
    first = 1,
    indent = "  ",
    number = "local %s = %s",
    arrays = { real = ARRAY, integer = ARRAY, text = ARRAY },
    set = "%s = %s",
    give = "return %s",
    open = "if %s then",
    close = "end",
    wrap = in_functions,
  },
}
d.among = dialect.one_by_one(d, "%s == %s", "%s ~= %s")

local CHUNK = [[
local function set(list)
  local members = {}
  for _, member in ipairs(list) do members[member] = true end
  return members
end

-- What means missing: in each nominal attribute, and in the others.
local missing_in = {%s
}
local missing, missing_in_any_case = set({ %s }), set({ %s })
local flags = { ["true"] = 1, t = 1, ["false"] = 0, f = 0 }

local function nominal(row, name, lower)
  local cell = row[name]
  if cell == nil or cell ~= cell then return false end
  local whole = type(cell) == "number" and cell %% 1 == 0
  local text = whole and ("%%.0f"):format(cell) or tostring(cell)
  return not missing_in[name][text] and (lower and text:lower() or text)
end

local function is_missing(cell)
  return cell == nil or missing[cell] or missing_in_any_case[tostring(cell):lower()]
end

local function numeric(row, name)
  local cell = row[name]
  if is_missing(cell) then return 0 / 0 end
  return tonumber(cell) or flags[tostring(cell):lower()] or error(name .. ": expected a number")
end

-- Seconds since 1970 in UTC, from those or from ISO text.
local function date(row, name)
  local cell = row[name]
  if is_missing(cell) or type(cell) == "number" then return numeric(row, name) end
  local year, month, day, rest = cell:match("^(%%d%%d%%d%%d)%%-(%%d%%d)%%-(%%d%%d)[T ]?(.*)")
  if not year then error(name .. ": expected an ISO date") end
  local hour, minute, second, fraction, sign, hours, minutes =
    rest:match("^(%%d?%%d?):?(%%d?%%d?):?(%%d?%%d?)([.%%d]*)([-+]?)(%%d?%%d?):?(%%d?%%d?)")
  local function n(digits) return tonumber(digits) or 0 end
  local y, m = n(year) - (n(month) < 3 and 1 or 0), (n(month) + 9) %% 12 -- from March
  local days = 365 * y + math.floor(y / 4) - math.floor(y / 100) + math.floor(y / 400)
    + math.floor((153 * m + 2) / 5) + n(day) - 719469
  local zone = (60 * n(hours) + n(minutes)) * (sign == "-" and -1 or 1)
  return 86400 * days + 60 * (60 * n(hour) + n(minute) - zone) + n(second) + n(fraction)
end
%s
-- %s of a row, which maps names to values. nil and NaN are missing.
return function(row)
  local x = {%s
  }
%s
end
]]

local LISTS = [[

-- Each list is one or more functions. The first with an answer gives votes, by number of class.
local classes, lists = { %s }, {}
%s
]]

local VOTE = [=[
  local votes, best = {}, 1
  for _, list in ipairs(lists) do
    local ballot
    for _, rules in ipairs(list) do ballot = ballot or rules(x) end
    for c, amount in pairs(ballot) do votes[c] = (votes[c] or 0) + amount end
  end
  for c = 2, #classes do
    if (votes[c] or 0) > (votes[best] or 0) then best = c end
  end
  return classes[best]]=]

---@param branches ea.Branch[]
---@return string
local function body(branches)
  return dialect.lines(branches, "  if %s then return %s end", "  return %s")
end

---@param branches ea.Branch[]
---@return string # as few functions as LuaJIT allows
local function functions_of(branches)
  local functions, part, bytes = {}, {}, 0
  for r, branch in ipairs(branches) do
    part[#part + 1], bytes = branch, bytes + #(branch.test or "") + #branch.result
    if r == #branches or bytes > MAX_FUNCTION_BYTES then
      functions[#functions + 1], part, bytes = ("function(x)\n%s\nend"):format(body(part)), {}, 0
    end
  end
  return table.concat(functions, ", ")
end

---@param lists ea.Branch[][]
---@param classes string[]
---@return string
local function list_functions(lists, classes)
  local statements = {}
  for l, branches in ipairs(lists) do
    statements[l] = ("lists[%d] = { %s }"):format(l, functions_of(branches))
  end
  return LISTS:format(dialect.list(classes, d.quote), table.concat(statements, "\n"))
end

---@param ballot ea.Ballot
---@return string
local function vote(ballot) return "{ " .. dialect.votes(ballot, "[%d] = %d", ", ", 1) .. " }" end

---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@param wanted ea.Wanted
---@return string functions
---@return string body
local function code_of(content, columns, wanted)
  local method = dialect.method(content, wanted)
  if method == "formula" then return "", formula.body(d, content, columns) end
  if method == "totals" then return "", steps.body(d, content, columns, wanted) end
  if method == "answers" then return "", body(dialect.answers(d, content, columns, wanted)) end
  return list_functions(dialect.voters(d, content, columns, vote), content.classes), VOTE
end

---@param content ea.ModelContent
---@param wanted ea.Wanted
---@return string
return function(content, wanted)
  local columns, reads = dialect.named_cells(d, content, "\n    [%s] = %s(row, %s%s),", ", true")
  local sets, words, among_numbers, sentinels = {}, cells.missing(content)
  for _, cell in ipairs(columns) do
    local name = d.quote(cell.name)
    local set = ("\n  [%s] = set({ %s }),"):format(name, dialect.list(cell.words, d.quote))
    sets[#sets + 1] = cell.type == "nominal" and set or nil
  end
  local functions, code = code_of(content, columns, wanted)
  return CHUNK:format(
    table.concat(sets),
    dialect.list(words, d.quote) .. ", " .. dialect.list(sentinels, dialect.number),
    dialect.list(among_numbers, d.quote),
    functions,
    wanted.subject,
    reads,
    code
  )
end
