#!/usr/bin/env t/run
-- Formulas as models: against a plain evaluator, through their text and files, and as the result of
-- a learner. t/50-model-exports.t runs their exports.
local core = require("gpuea.core")
local data_module = require("gpuea.data")
local exports = require("exports")
local tables = require("gpuea.base.tables")
local tap = require("tap")

require("gpuea.base.context").quiet = true
math.randomseed(26)
local path = tap.folder .. "/model.json"

local function pick(list) return list[math.random(#list)] end
local function number(value) return { op = "number", value = value } end

local PLAIN = tables.copy(math, {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  div = function(a, b) return a / b end,
  log = function(a) return math.log(a) end,
  neg = function(a) return -a end,
  square = function(a) return a * a end,
  cube = function(a) return math.pow(a, 3) end,
  aq = function(a, b) return b * b < math.huge and a / math.sqrt(1 + b * b) end,
})
local BINARY = { "add", "sub", "mul", "div", "pow", "min", "max", "atan2", "aq" }
-- stylua: ignore
local UNARY = {
  "neg", "abs", "square", "cube", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "asin",
  "acos", "atan", "sinh", "cosh", "tanh",
}

-- Gives nil if any step is not finite.
local function plain(node, row, fills)
  if node.op == "number" then return node.value end
  if node.op == "name" then return row[node.name] or fills[node.name] end
  if node.op == "is" then return row[node.name] == node.value and 1 or 0 end
  if node.op == "missing" then return row[node.name] and 0 or 1 end
  local a, b = plain(node[1], row, fills), not node[2] or plain(node[2], row, fills)
  local value = a and b and PLAIN[node.op](a, node[2] and b or nil)
  return value and value - value == 0 and value or nil
end

local trained = exports.with_target(exports.awkward_columns(200), 0)
local train, columns = data_module.from_columns(trained), exports.awkward_columns(300, true)
local rows, names = exports.records(columns), tables.pluck(train.attributes, "name")
local FILLS = { [names[1]] = 4.5, [names[3]] = 9876543212, [names[5]] = -1e299, [names[6]] = 1e-9 }
local function cell(a) return { op = "name", name = names[a] } end
local function indicator(a)
  return { op = "is", name = names[a], value = pick(train.attributes[a].values) }
end

local function model_of(tree)
  return ea.model({ formula = tree, fills = FILLS, otherwise = -7 }, train)
end
local function wanted(tree, list)
  return tables.map(list, function(row) return (plain(tree, row, FILLS) or -7) + 0 end)
end

local function random_tree(depth)
  local draw = math.random(depth > 0 and 14 or 6)
  if draw <= 2 then return number(pick({ 0, 1, 2, -2, 0.1, -1 / 3, 1e-20, 3e200 })) end
  if draw <= 4 then return cell(pick({ 1, 1, 1, 3, 5, 6 })) end
  if draw <= 6 then return draw == 5 and indicator(2) or { op = "missing", name = pick(names) } end
  if draw <= 9 then return { op = pick(UNARY), random_tree(depth - 1) } end
  return { op = pick(BINARY), random_tree(depth - 1), random_tree(depth - 1) }
end

do
  local new, wrong, unstable = data_module.from_columns(columns), {}, {}
  for _ = 1, os.getenv("GPUEA_QUICK") and 60 or 300 do
    local tree = random_tree(4)
    local model = model_of(tree)
    local got, want = model:predict(new), wanted(tree, rows)
    for r = 1, #rows do
      if got[r] ~= want[r] then wrong[model.formula] = { got[r], want[r] } end
    end
    if model_of(model.formula).formula ~= model.formula then
      table.insert(unstable, model.formula)
    end
  end
  tap.is(wrong, {}, "random formulas give a plain evaluator's numbers, to the last bit")
  tap.is(unstable, {}, "and the text of each is read back as itself")
end

do
  local every = exports.awkward_formula()
  local want = wanted(require("gpuea.model.formula.tree").of(every, "every"), rows)
  model_of(every):save(path)
  local fallen = #tables.filter(want, function(value) return value == -7 end)
  tap.is(ea.load_model(path):predict(rows), want, "a saved formula with every operator")
  local new = tap.write("rows.csv", exports.csv(columns))
  local ran = tap.shell(("gpuea run predict --model %s --data %s"):format(path, new))
  tap.has(ran.err, ("undefined or infinite in %d of 300 rows, where it predicts -7"):format(fallen))
  local lines = tables.map(want, function(value) return ("%.15g\n"):format(value) end)
  tap.is(ran.out, "prediction\n" .. table.concat(lines), "predict writes those numbers")
end

-- Text, and the meaning of cells

local SMALL = [[
x,E,flag,day,town,a b,y
1,2,true,1970-01-02,Zürich,1,10
3,,false,1970-01-04,Bern,2,20
8,4,true,1970-01-03,,3,60
]]
local small_path = tap.write("small.csv", SMALL)
local small = ea.load(small_path, { task = "regress" })
local function of(text, more) return ea.model(tables.copy(more or {}, { formula = text }), small) end

for given, printed in pairs({
  ["x + -2*E - (-x)"] = "x - 2 * E + x",
  ["(x*E)*(x/E) - (x - (E + 1))"] = "x * E * (x / E) - (x - (E + 1))",
  ["-x**2 + (-2)^x^-1 * -(x*E)"] = "-x^2 + (-2)^(x^(-1)) * (-(x * E))",
  ['ln(square("a b")) * [town=Bern] + [E is missing]'] = 'log(`a b`^2) * [town = "Bern"] + [E is missing]',
}) do
  tap.is(of(given).formula, printed, "printed as " .. printed)
end
tap.is(select(3, of("2 * x^2 - 1"):size()), 6, "a square is one node")
tap.is(
  tostring(of("E + day")),
  "y = E + day\nin seconds since 1970: day\nwhere missing: E = 3, day = 172800\nwhere undefined: y = 30",
  "the text has all that a prediction depends on"
)
tap.is(
  of('[flag = "true"] + 2 * [town = "Zürich"] + 4 * [town is missing] + day / 8640'):predict(
    tap.write("new.csv", "town,flag,day\nZu\u{308}rich,T,1970-01-02\nChur,no,\n,YES,1970-01-01\n")
  ),
  { 13, 20, 5 },
  "other spellings, unseen values, dates and missing cells"
)
tap.is(
  of('-2.5e-7 * x^2 / sqrt(`a b`) + abs(E - 1) * [town = "$_\\\\{"]'):export("latex"),
  "y = \\frac{-2.5 \\cdot 10^{-7} \\cdot x^{2}}{\\sqrt{{\\text{a b}}}} + \\left|E - 1\\right| \\cdot "
    .. "[{\\text{town}} = {\\$\\_\\backslash \\{}]\n",
  "LaTeX"
)

local SCALE = 0.5
local OWN = { bell = function(a) return math.exp(-SCALE * a ^ 2) end, gap = "abs(x - y)" }
tap.is(
  of("bell(gap(E, bell(x)))", { operators = OWN }).formula,
  "exp(-0.5 * abs(E - exp(-0.5 * x^2))^2)",
  "users' operators are written out"
)
for message, definition in pairs({
  ["must be a formula of the built-in operators: it uses floor"] = function(a) return math.floor(a) end,
  ["it has a branch or a loop"] = function(a) return a == 0 and 1 or math.sin(a) / a end,
  ["one named parameter or two"] = math.max,
  ['its operands are x and y, but it has "z"'] = "x + z",
}) do
  tap.raises(message, of, "f(x)", { operators = { f = definition } })
end
tap.raises(
  "it has over 1000 nodes",
  of,
  ("f("):rep(12) .. "x" .. (")"):rep(12),
  { operators = { f = "x * x" } }
)
tap.raises(
  "functions nested this deeply",
  of(("tanh("):rep(30) .. "x" .. (")"):rep(30)).export,
  of(("tanh("):rep(30) .. "x" .. (")"):rep(30)),
  "sql"
)

-- The file

of('2 * x - E / 4 + 3 - [town = "Bern"] + log(x - 1)'):save(path)
local saved = tap.read(path)
local function edited(old, new)
  local first, last = assert(saved:find(old, 1, true))
  return tap.write("edited.json", saved:sub(1, first - 1) .. new .. saved:sub(last + 1))
end
tap.is(
  ea.load_model(edited("E / 4", "1")):predict(tap.write("few.csv", "x,town\n2,Bern\n")),
  { 5 },
  "after an edit, an unused column is not needed"
)
for _, case in ipairs({
  { "2 * x", "2 x", "formula: at character 3: expected an operator" },
  { "log(", "os_exit(", 'unknown function "os_exit"' },
  { "2 * x", "2 * twon", '"twon" is not among the attributes' },
  { "2 * x", "town", '"town" is nominal, so it needs an indicator' },
  { "2 * x", "[x = 1]", '"x" is not nominal' },
  { "2 * x", "[x is big]", 'expected "=" or "is missing"' },
  { '"E": 3, ', "", 'fills: "E": expected a finite number, got nil' },
  { '"otherwise": 30', '"otherwise": "30"', "otherwise: expected a finite number" },
  { '"otherwise"', '"otherwize"', 'an unknown key "otherwize"' },
  { '"target"', '"classes": ["a"], "target"', "classes: a formula has none" },
}) do
  tap.raises(case[3], ea.load_model, edited(case[1], case[2]))
end
tap.is(exports.strange_faults(saved, "sql"), {}, "damaged files work, or are refused by name")

local function command(name, flags) return ("gpuea run %s --model %s %s"):format(name, path, flags) end
tap.is(
  tap.shell(command("predict", "--explain --data " .. small_path) .. " | head -3").out,
  'prediction,explanation\n30,base +30 [undefined]\n7.94314718055995,"base +3; term 1 +6 [2 * x]; '
    .. 'term 3 -1 [-[town = ""Bern""]]; term 2 -0.75 [-E / 4]; term 4 +0.6931472 [log(x - 1)]"\n',
  "an explanation has the terms"
)
tap.fails(command("show", "--recount " .. small_path), 1, "a formula has no counts")
tap.fails(command("export", "--result rule"), 1, "a formula has no rules")
tap.fails(command("export", "--format biohel"), 1, "the biohel format is for rule lists")
tap.fails(
  "gpuea run export --format latex --model t/stored/models/sum-3.json",
  1,
  "is for formulas"
)

-- A learner

local LEARNER = [[
return require("gpuea").learner { kind = "formula", fit = function(_, data)
  local x, y, xy, xx = data:column(data.attributes[1].name), data:column(data.target), 0, 0
  for row = 1, data.rows do xy, xx = xy + x[row] * y[row], xx + x[row] ^ 2 end
  local line = { op = "mul", { op = "number", value = xy / xx }, { op = "name", name = data.attributes[1].name } }
  return { formula = line, front = { { formula = line, error = 1.5 }, { formula = "4", error = 2.5 } } }
end }
]]
local learner = tap.write("line.lua", LEARNER)
local line_path = tap.write("line.csv", "<b>x,y\n1,2\n2,2\n3,8\n")
local page = tap.folder .. "/page.html"
local form = "gpuea run %s --train %s --folds 3 --model %s --report %s --json"
local result = core.read_json(tap.shell(form:format(learner, line_path, path, page)).out)
tap.is({ result.formula, result.size }, { "2.142857142857143 * `<b>x`", 3 }, "a learner's formula")
local held_out = (2 - 28 / 13) ^ 2 + (2 - 2 * 2.6) ^ 2 + (8 - 3 * 1.2) ^ 2
tap.near(result.cv_rmse, math.sqrt(held_out / 3), 1e-12, "each fold has its own formula")
tap.is(result.front, {
  { formula = "4", size = 1, train_rmse = math.sqrt(8), validation_rmse = 2.5 },
  {
    formula = result.formula,
    size = 3,
    train_rmse = result.train_rmse,
    validation_rmse = 1.5,
    chosen = true,
  },
}, "the front is measured and ordered")
local evaluated = core.read_json(tap.shell(command("evaluate", "--json --data " .. line_path)).out)
tap.is(evaluated.rmse, result.train_rmse, "evaluate agrees with the learner")
tap.has(
  tap.read(page),
  '<pre id="formula">y = 2.142857142857143 * `&lt;b&gt;x`</pre>',
  "the report"
)
tap.has(tap.read(page), "Error against size")
if tap.shell("command -v python3").status == 0 then
  tap.is(tap.shell("python3 t/lib/read_page.py " .. page).status, 0, "it is well-formed and inert")
end
local function learning(content)
  return ("gpuea run %s --train %s"):format(learner, tap.write("bad.csv", content))
end
tap.fails(learning("a,b,y\n1,,1\n1,,2\n1,,4\n"), 2, "no usable column")
tap.fails(learning("a,y\n1,low\n2,high\n"), 1, 'y: expected a finite number, got "low"')
tap.fails(learning("a,y\n1,low\n2,high\n"), 1, "This learner needs a numeric target")
local defining = "gpuea run formula --train %s --define 'f=min(x,max(y,2)),g=-x' --generations 1"
tap.is(tap.shell(defining:format(line_path)).status, 0, "a definition may have commas")
tap.done()
