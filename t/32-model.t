#!/usr/bin/env t/run
-- Models: their files, predictions and exports, against a plain matcher and really run.
local data_module = require("gpuea.data")
local tables = require("tables")
local tap = require("tap")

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

local function random_columns(rows, last_word)
  local columns = {}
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

local function csv_of(columns)
  local order, names = { 6, 5, 4, 3, 2, 1 }, {}
  for k, a in ipairs(order) do
    names[k] = quoted(NAMES[a], '"')
  end
  return table.concat(names, ",")
    .. "\n"
    .. rows_as(
      columns,
      order,
      function(cell) return cell and quoted(cell, '"') or "" end,
      ",",
      "%s"
    )
end

local ALL = { 1, 2, 3, 4, 5, 6 }

-- Each gives the classes in hexadecimal, a line a row.
local RUNNERS = {}

function RUNNERS.sqlite3(source, columns)
  local names = {}
  for a, name in ipairs(NAMES) do
    names[a] = quoted(name, '"')
  end
  local inserts = rows_as(
    columns,
    ALL,
    function(cell) return cell and quoted(cell, "'") or "NULL" end,
    ",",
    "INSERT INTO t VALUES (%s);"
  )
  local script = ("CREATE TABLE t (%s);\n%sSELECT lower(hex(%s)) FROM t ORDER BY rowid;\n"):format(
    table.concat(names, ","),
    inserts,
    source
  )
  return "sqlite3 <" .. tap.write("model.sql", script)
end

function RUNNERS.python3(source)
  local main =
    '\nimport csv, sys\nfor row in csv.DictReader(open(sys.argv[1], encoding="utf-8", newline="")):\n'
  return ("python3 %s %s/rows.csv"):format(
    tap.write("model.py", source .. main .. "    print(predict(row).encode().hex())\n"),
    tap.folder
  )
end

function RUNNERS.cc(source, columns)
  local function cell_of(cell, nominal)
    return cell and '"' .. hex(cell):gsub("..", "\\x%0") .. '"' or nominal and "0" or "NAN"
  end
  local main = [[
#include <stdio.h>
int main(void) {
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++, puts(""))
        for (const char *at = predict(rows + i); *at; at++) printf("%02x", *at & 255);
}]]
  local path = tap.write(
    "model.c",
    ("%sstruct row rows[] = {%s};\n%s\n"):format(
      source,
      rows_as(columns, ALL, cell_of, ",", "{%s},"),
      main
    )
  )
  return ("cc -std=c99 -Wall -Wextra -Werror -o %s.out %s && %s.out"):format(path, path, path)
end

local function lines_in_hex(classes)
  local lines = {}
  for i, class in ipairs(classes) do
    lines[i] = hex(class) .. "\n"
  end
  return table.concat(lines)
end

local path = tap.folder .. "/model.json"
for seed = 1, 4 do
  math.randomseed(seed)
  local trained, columns = random_columns(200, #WORDS - 1), random_columns(600, #WORDS)
  local train, rules, want, records =
    data_module.from_columns(trained), { default = CLASSES[1] }, {}, {}
  while #rules < 30 do
    local rule = tables.random_rule(train, trained, 6)
    if tables.count({ rule }, trained)[1].matched < 25 then rules[#rules + 1] = rule end
  end
  for row = 1, 600 do
    records[row] = {}
    for a, name in ipairs(NAMES) do
      records[row][name] = columns[a][row] or nil
    end
    for r = #rules, 1, -1 do
      if tables.matches(rules[r], columns, row) then want[row] = rules[r].class end
    end
    want[row] = want[row] or rules.default
  end
  ea.model(rules, train):save(path)
  local model, in_lua = ea.load_model(path), {}
  tap.is(
    (model:predict(tap.write("rows.csv", csv_of(columns)))),
    want,
    "a file with no class, in another order"
  )
  tap.is(
    { (model:predict(records)), (model:predict(data_module.from_columns(columns))) },
    { want, want },
    "records and a data set"
  )
  tap.is(tostring(model), tostring(ea.model(rules, train)), "a saved model is the same model")
  local predict = assert(load(model:export("lua")))()
  for row, record in ipairs(records) do
    in_lua[row] = predict(record)
  end
  tap.is(in_lua, want, "Lua")
  for format, program in pairs({ sql = "sqlite3", python = "python3", c = "cc" }) do
    if tap.shell("command -v " .. program).status == 0 then
      local source = tap.shell(("gpuea run export --model %s --format %s"):format(path, format)).out
      local result = tap.shell(RUNNERS[program](source, columns))
      tap.is(result.err .. result.out, lines_in_hex(want), program)
    else
      tap.skip("no " .. program)
    end
  end
end

-- A file of version 1, as released. It must always open.
local RELEASED = [[
{"format": "gpuea model", "version": 1, "target": "y", "classes": ["a", "b, c"],
 "attributes": [{"name": "x", "type": "numeric"}, {"name": "c", "type": "nominal"}],
 "rules": [
  {"class": "a", "conditions": [{"attribute": "x", "min": 1, "max": 2, "missing": true},
                                {"attribute": "c", "except": ["u"]}], "rows": [3, 0]},
  {"class": "a", "conditions": [{"attribute": "c", "values": ["v"]}], "rows": [0, 0]},
  {"class": "b, c", "conditions": [], "rows": [2, 7]}]}
]]
local released, rows =
  tap.write("released.json", RELEASED),
  tap.write("new.csv", 'id,c,x\n007,w,\n"a ""b""",v,9\n,u,1.50\n')
local predict = ("gpuea run predict --model %s --data %s "):format(released, rows)
tap.is(
  tap.shell(predict).out,
  'prediction,confidence,rule\na,0.875,1\na,0.5,2\n"b, c",0.75,3\n',
  "predict"
)
tap.shell(predict .. "--keep id,x --scores --output " .. tap.folder .. "/out.csv")
tap.is(
  tap.read(tap.folder .. "/out.csv"),
  'id,x,prediction,confidence,rule,p_a,"p_b, c"\n007,,a,0.875,1,0.875,0.125\n'
    .. '"a ""b""",9,a,0.5,2,0.5,0.5\n,1.50,"b, c",0.75,3,0.25,0.75\n',
  "with kept columns and scores"
)
tap.is(
  tostring(ea.load_model(released)),
  "if (1 <= x <= 2 or missing) and c != u then a  # 3 rows, 100.0%\n"
    .. 'if c = v then a  # 0 rows\nelse "b, c"  # 9 rows, 77.8%',
  "its text"
)
local known = tap.write("known.csv", "x,c,y\n" .. ('1,w,a\n5,w,a\n5,w,"b, c"\n1,w,d\n'):rep(10))
local quality = ea.load_model(released):assess(ea.load(known))
tap.is({
  quality.accuracy,
  quality.balanced_accuracy,
  quality.confusion,
  quality.classes[1],
  quality.classes[3],
}, {
  0.5,
  0.5,
  { { 10, 10, 0 }, { 0, 10, 0 }, { 10, 0, 0 } },
  { class = "a", rows = 20, precision = 0.5, recall = 0.5 },
  { class = "d", rows = 10, recall = 0 },
}, "its quality")

tap.fails(predict .. "--output " .. tap.folder .. "/./new.csv", 2, "that would overwrite")
tap.fails(predict .. "--keep idd", 1, 'the column "idd" is missing (there is "id")')
tap.fails(predict .. "--data " .. tap.write("bad.csv", "c,x\nu,1\nu,ten\n"), 1, "bad.csv:3:")
tap.is(
  tap.shell(predict .. "--data " .. tap.write("none.csv", "c,x\n")).out,
  "prediction,confidence,rule\n",
  "no rows"
)
tap.fails("gpuea run predict --data " .. rows, 2, "--model is missing")
tap.raises(
  'row 1: x is numeric, but got "1"',
  ea.load_model(released).predict,
  ea.load_model(released),
  { { x = "1" } }
)

tap.fails(predict .. "--keep rule", 2, 'its own column "rule"')
tap.fails("cat " .. rows .. " | " .. predict .. "--data /dev/stdin --keep id", 2, "is a pipe")
tap.has(
  tap.shell(predict .. "--data " .. tap.write("upper.csv", "c,x\nV,1\n")).err,
  '"c" has "V" where the training data has "v"'
)
tap.raises(
  'no row has "x" (there is "X")',
  ea.load_model(released).predict,
  ea.load_model(released),
  { { X = 1 } }
)
local log = tap.write("log", "before\n")
tap.shell(("{ %s --output /dev/stdout; echo after; } >>%s"):format(predict, log))
tap.ok(tap.read(log):find("^before\nprediction.*\nafter\n$"), "a redirected standard output stays")

local function saved_model(name, records, rule)
  local source = ea.data(records, { target = "y" })
  ea.model({ rule, default = "b" }, source):save(tap.folder .. "/" .. name)
  return tap.folder .. "/" .. name
end
local lone = saved_model(
  "lone.json",
  { { column1 = 1, y = "a" }, { column1 = 9, y = "b" } },
  { column1 = { max = 5 }, class = "a" }
)
for content, want in pairs({
  ["column1\n\n1\n \n1\n"] = { "b", "a", "b", "a" },
  ["column1\r\n1\r\n\r\n"] = { "a", "b" },
  ["column1\n1\n\n1"] = { "a", "b", "a" },
}) do
  tap.is(
    (ea.load_model(lone):predict(tap.write("lone.csv", content))),
    want,
    "with one column, a blank line is a row"
  )
end
tap.has(
  tap.shell(predict .. "--model " .. lone .. " --data " .. tap.write("bare.csv", "1,2\n3,4\n")).err,
  "columns go by position"
)

local coded = ea.load_model(
  saved_model(
    "coded.json",
    { { c = "1", y = "a" }, { c = "2", y = "b" } },
    { c = { except = { "1234567890123456", " x" } }, class = "a" }
  )
)
tap.is(
  assert(load(coded:export("lua")))()({ c = 1234567890123456 }),
  "b",
  "Lua: a long number as a value"
)
if tap.shell("command -v python3").status == 0 then
  local main =
    'print(*(predict({"c": c}) for c in (1234567890123456.0, " 1234567890123456", " x", "x", "NA")))'
  local script = tap.write("coded.py", coded:export("python") .. main)
  tap.is(
    tap.shell("python3 " .. script).out,
    "b b b a b\n",
    "Python: cells as pandas and csv give them"
  )
end

for message, change in pairs({
  ["of version 2: upgrade gpuea"] = { '"version": 1', '"version": 2' },
  ["not a gpuea model"] = { "gpuea model", "other" },
  ["bad.json:7: not a model, or a damaged one"] = { "7%]}%]}\n", "7" },
  ['rule 2: "z" is not among the attributes'] = { '"c", "values"', '"z", "values"' },
  ['rule 1: x: a bad "mini"'] = { '"min"', '"mini"' },
  ['rule 3: "b" is not among the classes'] = { '"class": "b, c"', '"class": "b"' },
  ["rule 3: expected a count of rows for each class"] = { "2, 7", "2" },
  ["the last rule has conditions"] = { "%[%]", '[{"attribute": "x"}]' },
}) do
  tap.raises(message, ea.load_model, tap.write("bad.json", (RELEASED:gsub(unpack(change)))))
end
local strange = {}
for _ = 1, 1500 do
  local at = math.random(#RELEASED)
  local damaged = RELEASED:sub(1, at - 1)
    .. ({ "", "0", "null", "[]", '"', "{}" })[math.random(6)]
    .. RELEASED:sub(at + math.random(0, 9))
  local opened, model = pcall(ea.load_model, tap.write("bad.json", damaged))
  if
    not (
      opened and model:predict({ {} }) and model:export("c")
      or model:find("^" .. tap.folder:gsub("%p", "%%%0")) and not model:find("lua/gpuea")
    )
  then
    strange[#strange + 1] = model
  end
end
tap.is(strange, {}, "a damaged file works or is refused by name")

local learn = "gpuea run biohel --device cpu --train examples/loans-train.csv "
local first = tap.shell(learn .. "--model " .. path).out
local saved = tap.read(path)
tap.shell(learn .. "--threads 1 --model " .. path)
tap.is(tap.read(path), saved, "equal runs give equal files")
tap.has(first, tostring(ea.load_model(path)) .. "\n", "which hold what was printed")
tap.has(first, "For fair ones, give others as --test")
tap.fails(
  learn .. "--model " .. tap.folder .. "/absent/m.json",
  1,
  "absent/m.json: No such file or directory"
)
tap.fails(learn .. "--model " .. tap.folder, 1, "it is not a plain file")
tap.fails(learn .. "--model " .. tap.write("notes", 'a "gpuea model"'), 1, "is not a model")
tap.fails(learn .. "--model " .. path .. " >>" .. path, 1, "standard output or error goes there")
tap.fails(learn .. "--model " .. rows, 1, "exists and is not a model")
tap.fails(
  learn .. "--model " .. path .. " --train " .. tap.write("latin.csv", "x,y\ncaf\233,a\nb,b\n"),
  1,
  "save it as UTF-8"
)
tap.shell(learn .. "--max-rules 0 --model " .. path)
tap.is(tap.shell("gpuea run export --model " .. path).out, "'approve'\n", "a model with no rules")
tap.has(tap.shell(predict .. "--model " .. path).out, ",1\napprove,")
tap.done()
