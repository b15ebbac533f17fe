-- Really running a model's exports, and a table that is hard to export.
local databases = require("databases")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local tables = require("tables")
local tap = require("tap")

local exports = {}

-- Names and values that break careless quoting, and numbers that break careless rounding.
local NAMES = { "select", 'a "b" c', "it's é", "x]]\\y??/", "%s*/", "tiny" }
local WORDS =
  { "plain", "O'Brien", 'say "hi"', "a,b", "naïve", "\\", "NULL", "%d", "line\nbreak", "unseen" }
local CLASSES = { "yes", 'it\'s "no"', "%s,\\" }
local DRAWS = {
  function() return math.random(9) end,
  function(last) return WORDS[math.random(last)] end,
  function() return 9876543210 + math.random(4) end,
  function(last) return WORDS[math.random(last)] end,
  function() return math.random(-3, 3) * 1e300 / 7 end,
  function() return math.random(-9, 9) * 1e-8 / 3 end,
}

-- One of its values occurs only if `unseen`.
function exports.awkward_columns(rows, unseen)
  local columns, last_word = {}, unseen and #WORDS or #WORDS - 1
  for a, name in ipairs(NAMES) do
    columns[a] = { name = name, nominal = a == 2 or a == 4 }
    for row = 1, rows do
      columns[a][row] = math.random() > 0.15 and DRAWS[a](last_word)
    end
  end
  columns[#NAMES + 1] = { name = "y" }
  for row = 1, rows do
    columns[#NAMES + 1][row] = CLASSES[row % 3 + 1]
  end
  return columns
end

local function quoted(cell, quote) return quote .. cell:gsub(quote, quote .. quote) .. quote end
local function hex(cell)
  return (cell:gsub(".", function(char) return ("%02x"):format(char:byte()) end))
end

local function rows_as(columns, order, write, between, around)
  local lines = {}
  for row = 1, #columns[1] do
    local cells = {}
    for k, a in ipairs(order) do
      local cell = columns[a][row]
      cells[k] = type(cell) == "number" and ("%.17g"):format(cell)
        or write(cell, columns[a].nominal)
    end
    lines[row] = around:format(table.concat(cells, between))
  end
  return table.concat(lines, "\n") .. "\n"
end

local function names_of(columns, order)
  local names = {}
  for k, a in ipairs(order) do
    names[k] = quoted(columns[a].name, '"')
  end
  return table.concat(names, ",")
end

local function attributes_of(columns, backwards)
  local order = {}
  for k = 1, #columns - 1 do
    order[k] = backwards and #columns - k or k
  end
  return order
end

-- With no class, and the columns in another order.
function exports.csv(columns)
  local order = attributes_of(columns, true)
  local function cell_of(cell) return cell and quoted(cell, '"') or "" end
  return names_of(columns, order) .. "\n" .. rows_as(columns, order, cell_of, ",", "%s")
end

function exports.records(columns)
  local records = {}
  for row = 1, #columns[1] do
    records[row] = {}
    for a = 1, #columns - 1 do
      records[row][columns[a].name] = columns[a][row] or nil
    end
  end
  return records
end

-- Each gives the results as text in hexadecimal, a line a row.
local RUNNERS = {}

function RUNNERS.python3(source, columns)
  local main =
    '\nimport csv, sys\nfor row in csv.DictReader(open(sys.argv[1], encoding="utf-8", newline="")):\n'
  return ("python3 %s %s"):format(
    tap.write("model.py", source .. main .. "    print(str(predict(row)).encode().hex())\n"),
    tap.write("rows.csv", exports.csv(columns))
  )
end

function RUNNERS.cc(source, columns)
  local function cell_of(cell, nominal)
    return cell and '"' .. hex(cell):gsub("..", "\\x%0") .. '"' or nominal and "0" or "NAN"
  end
  local form = source:find("\nconst char *predict", 1, true) and "%s"
    or source:find("\nint predict", 1, true) and "%d"
    or "%.17g"
  local main = '#define FORM "'
    .. form
    .. [["
#include <stdio.h>
int main(void) {
    char text[99];
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++, puts("")) {
        snprintf(text, sizeof text, FORM, predict(rows + i));
        for (const char *at = text; *at; at++) printf("%02x", *at & 255);
    }
}]]
  local path = tap.write(
    "model.c",
    ("%sstruct row rows[] = {%s};\n%s\n"):format(
      source,
      rows_as(columns, attributes_of(columns), cell_of, ",", "{%s},"),
      main
    )
  )
  return ("cc -std=c99 -Wall -Wextra -Werror -o %s.out %s -lm && %s.out"):format(path, path, path)
end

local function lines_in_hex(classes)
  local lines = {}
  for i, class in ipairs(classes) do
    lines[i] = hex(class) .. "\n"
  end
  return table.concat(lines)
end

exports.lines_in_hex = lines_in_hex

function exports.run_c(source, columns)
  local result = tap.shell(RUNNERS.cc(source, columns))
  return result.err .. result.out
end

local function in_sql(kind, source, columns)
  local declared, rows = {}, {}
  for a = 1, #columns - 1 do
    declared[a] = quoted(columns[a].name, '"')
      .. (columns[a].nominal and " TEXT" or " DOUBLE PRECISION")
    for row, cell in ipairs(columns[a]) do
      rows[row] = rows[row] or {}
      rows[row][a] = type(cell) == "number" and ("%.17e"):format(cell)
        or cell and quoted(cell, "'")
        or "NULL"
    end
  end
  return databases.evaluate(kind, source, table.concat(declared, ", "), rows)
end

local function byte_of(digits) return string.char(tonumber(digits, 16)) end

-- Numbers need only be close, as each language has its own exp and its own digits.
local function compare(printed, want, name)
  if type(want[1]) == "string" then return tap.is(printed, lines_in_hex(want), name) end
  local got = {}
  for line in printed:gmatch("(.-)\n") do
    local number, wanted = tonumber((line:gsub("%x%x", byte_of))), want[#got + 1] or 0
    local close = number and math.abs(number - wanted) <= 1e-11 * math.max(math.abs(wanted), 1)
    got[#got + 1] = close and wanted or number or line
  end
  tap.is(got, want, name)
end

-- Runs each export of the model in a file. It must test every attribute, to have them all in C.
function exports.check(path, columns, want, name, flags)
  local function source(format)
    local form = "gpuea run export --model %s --format %s %s"
    return tap.shell(form:format(path, format, flags or "")).out
  end
  local predict, in_lua, sql = assert(load(source("lua")))(), {}, source("sql")
  for row, record in ipairs(exports.records(columns)) do
    in_lua[row] = tostring(predict(record))
  end
  compare(lines_in_hex(in_lua), want, name .. ": Lua")
  if type(want[1]) == "number" then sql = ("CAST(%s AS CHAR(40))"):format(sql) end
  for _, kind in ipairs(databases.all()) do
    compare(in_sql(kind, sql, columns), want, name .. ": " .. kind.name)
  end
  for format, program in pairs({ python = "python3", c = "cc" }) do
    if tap.shell("command -v " .. program).status == 0 then
      local result = tap.shell(RUNNERS[program](source(format), columns))
      compare(result.err .. result.out, want, name .. ": " .. program)
    else
      tap.skip("no " .. program)
    end
  end
end

-- A sum for these rows that uses every attribute, every form of term and `is missing`.
function exports.awkward_sum(train, trained)
  local classes = train.task == "classify" and train.classes or {}
  local function weight(scale)
    if not classes[3] then return scale * (math.random() - 0.5) end
    local weights = {}
    for _, class in ipairs(classes) do
      weights[class] = math.random(4) > 1 and scale * (math.random() - 0.5) or nil
    end
    return weights
  end
  local far = { attribute = NAMES[3], centre = 9876543212, max = 9876543213 }
  local sum = {
    base = weight(1),
    unit = 0.75,
    positive = #classes == 2 and classes[1] or nil,
    { weight = weight(1), linear = { attribute = NAMES[1], centre = 5, min = 2, max = 8 } },
    { weight = weight(2), linear = far, rule = { [NAMES[2]] = { except = { WORDS[2] } } } },
    { weight = weight(1e-300), linear = { attribute = NAMES[5] } },
    { weight = weight(3), rule = { [NAMES[4]] = { missing = "only" }, [NAMES[6]] = {} } },
    { weight = weight(3), rule = { [NAMES[6]] = { missing = "only" } } },
    { weight = weight(3), rule = { [NAMES[2]] = { except = {} } } },
    { weight = weight(0.1) },
  }
  while #sum < 14 do
    local rule = tables.random_rule(train, trained, 2)
    rule.class = nil
    sum[#sum + 1] = { weight = weight(3), rule = rule }
  end
  return sum
end

-- A formula for these rows with every attribute and operator. Its last line is undefined in some
-- rows, in ways that the functions around those steps would hide.
function exports.awkward_formula()
  local forms = { x = "((@1 - 5) / 3)", y = "(@6 * -1e8)", u = "(0.5 + (@1 - 5) / 12)" }
  forms.n = "([@1 is missing] + 2)"
  local formula = ([=[
    (@3 - 9876543212) + @5 / 1e300 + [@2 = "plain"] * exp(-900 * abs($x)) - -$y
    + [@1 is missing] - 2 * [@2 is missing] + 4 * [@4 is missing] + 8 * [@6 is missing]
    + 0.1 * [@4 = "O'Brien"] + 0.2 * [@4 = "say \"hi\""] + 0.3 * [@4 = "naïve"]
    + 0.4 * [@4 = "\\"] + 0.5 * [@4 = "NULL"] + 0.6 * [@4 = "%d"] + 0.7 * [@4 = "line\nbreak"]
    + [@2 = "a,b"] / 2 + 1 / 3 - $x^2 + $x^3 + sqrt($u) + log($u) - log10($u) + $u^$y + (-2)^$n
    + sin($x) - cos($x) + tan($u) + asin($u) - acos($u) + atan($x) + atan2($y, $u) + aq($x, $y)
    + sinh($x) - cosh($y) + tanh($x) + tanh(500 * $y) + min($x, $y) - max($x, -$y)
    + min(1, log(abs(@1 - 2))) + tanh(1 / (@1 - 3)) + ((8.5 - @1)^0.5)^0 + (@1 - 6)^-3
  ]=]):gsub("%$(%l)", forms)
  return (formula:gsub("@(%d)", function(a) return json.encode(NAMES[tonumber(a)]) end))
end

-- The same attributes with another target: so many classes, or a number if that is 0.
function exports.with_target(columns, classes)
  local copy, target = { unpack(columns) }, { name = "y", response = classes == 0 or nil }
  for row = 1, #columns[1] do
    local level = (columns[1][row] or 0) + math.random(6)
    target[row] = classes == 0 and level / 7 or CLASSES[math.floor(level / 5) % classes + 1]
  end
  copy[#copy] = target
  return copy
end

-- The faults that come of damaging a model's text, but for refusals that name the file.
function exports.strange_faults(text, format)
  local strange = {}
  for _ = 1, 1500 do
    local at = math.random(#text)
    local damaged = text:sub(1, at - 1)
      .. ({ "", "0", "null", "[]", '"', "{}" })[math.random(6)]
      .. text:sub(at + math.random(0, 9))
    local opened, got = pcall(ea.load_model, tap.write("bad.json", damaged))
    local works = opened and got:predict({ {} }) and got:export(format) and tostring(got)
    if not works and (got:find(tap.folder, 1, true) ~= 1 or got:find("lua/gpuea")) then
      strange[#strange + 1] = got
    end
  end
  return strange
end

return exports
