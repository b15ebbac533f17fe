#!/usr/bin/env t/run
-- Models: their files, predictions and exports, against a plain matcher and really run.
local data_module = require("gpuea.data")
local exports = require("exports")
local tables = require("tables")
local tap = require("tap")

local path = tap.folder .. "/model.json"
for seed = 1, 4 do
  math.randomseed(seed)
  local trained, columns = exports.awkward_columns(200), exports.awkward_columns(600, true)
  local train, rules, want, records =
    data_module.from_columns(trained), { default = "yes" }, {}, exports.records(columns)
  while #rules < 30 do
    local rule = tables.random_rule(train, trained, 6)
    if tables.count({ rule }, trained)[1].matched < 25 then rules[#rules + 1] = rule end
  end
  for row = 1, 600 do
    for r = #rules, 1, -1 do
      if tables.matches(rules[r], columns, row) then want[row] = rules[r].class end
    end
    want[row] = want[row] or rules.default
  end
  ea.model(rules, train):save(path)
  local model = ea.load_model(path)
  tap.is(
    (model:predict(tap.write("rows.csv", exports.csv(columns)))),
    want,
    "a file with no class, in another order"
  )
  tap.is(
    { (model:predict(records)), (model:predict(data_module.from_columns(columns))) },
    { want, want },
    "records and a data set"
  )
  tap.is(tostring(model), tostring(ea.model(rules, train)), "a saved model is the same model")
  exports.check(path, columns, want, "a list")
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
tap.fails(predict .. "--keep idd", 1, 'the column "idd" is missing (did you mean id?)')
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

tap.fails(predict .. "--keep rule", 2, 'already has a column "rule"')
tap.is(
  tap.shell("cat " .. rows .. " | " .. predict .. "--data - --keep id").out,
  tap.shell(predict .. "--keep id").out,
  "--keep from a pipe"
)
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
  ["of version 4: upgrade gpuea"] = { '"version": 1', '"version": 4' },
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
tap.is(exports.strange_faults(RELEASED, "c"), {}, "a damaged file works or is refused by name")

local many = {}
for row = 1, 1200 do
  many[row] = { x = row, y = "c" .. row }
end
many = ea.data(many, { target = "y" })
quality = ea.model({ default = "c1" }, many):assess(many)
tap.is({
  quality.accuracy,
  #quality.confusion,
  #quality.confusion[9],
  quality.confusion[9][1],
  quality.confusion[9][9],
}, { 1 / 1200, 1200, 1200, 1, 0 }, "very many classes")

local learn = "gpuea run biohel --preset classic --device cpu --train examples/loans-train.csv "
local first = tap.shell(learn .. "--model " .. path).out
local saved = tap.read(path)
tap.shell(learn .. "--threads 1 --model " .. path)
tap.has(saved, '"version": 3', "a new list is saved as version 3")
tap.is(tap.read(path), saved, "equal runs give equal files")
tap.has(first, tostring(ea.load_model(path)) .. "\n", "which hold what was printed")
tap.has(first, "For fair ones, use --folds 10 or --test")
tap.fails(
  learn .. "--model " .. tap.folder .. "/absent/m.json",
  1,
  "absent/m.json: No such file or directory"
)
tap.fails(learn .. "--model " .. tap.folder, 1, "it is not a plain file")
tap.fails(learn .. "--model " .. tap.write("notes", 'a "gpuea model"'), 1, "is not a model")
tap.fails(learn .. "--model " .. path .. " >>" .. path, 1, "standard output or error goes there")
tap.fails(learn .. "--model " .. rows, 1, "exists and is not a model")
tap.raises(
  "save it as UTF-8",
  ea.check_model_path,
  path,
  ea.data({ { x = "caf\233", y = "a" } }, { target = "y" })
)
tap.shell(learn .. "--max-rules 0 --model " .. path)
tap.is(tap.shell("gpuea run export --model " .. path).out, "'approve'\n", "a model with no rules")
tap.has(tap.shell(predict .. "--model " .. path).out, ",1\napprove,")
tap.done()
