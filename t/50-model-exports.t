#!/usr/bin/env t/run
-- Exports decide as `predict` does when they are fed the types that their users have.
local data_module = require("gpuea.data")
local databases = require("databases")
local exports = require("exports")
local ffi = require("ffi")
local tables = require("tables")
local tables_module = require("gpuea.base.tables")
local tap = require("tap")

require("gpuea.base.context").quiet = true
math.randomseed(5)

local function pick(list) return list[math.random(#list)] end
local function single(x) return tonumber(ffi.new("float", x)) end

-- Its class depends on every column, at places where a careless export goes wrong.
local NAMES = { "dose", "member", "signed", "seen", "city" }
local CITIES = { "Z\u{fc}rich", "Bern", "Chur", "N" }
local rows = {}
for r = 1, 600 do
  local day, hour = math.random(40), math.random(0, 47)
  local row = {
    dose = math.random(15) / 10,
    member = pick({ "True", "False" }),
    signed = os.date("!%Y-%m-%d", 1706000000 + 86400 * day),
    seen = os.date("!%Y-%m-%dT%H:%M:%S", 1706054400 + 1800 * hour),
    city = pick(CITIES),
  }
  local gap = math.random(20)
  if NAMES[gap] then row[NAMES[gap]] = nil end
  row.y = row.dose and row.dose >= 0.7 and row.dose <= 1.1 and row.member == "True" and "a"
    or row.signed and day >= 12 and day <= 20 and "b"
    or row.seen and hour >= 21 and hour <= 30 and "c"
    or row.city == CITIES[1] and "d"
    or "e"
  rows[r] = row
end

local function csv(list, cell_of)
  local lines = { table.concat(NAMES, ",") .. ",y" }
  for r, row in ipairs(list) do
    local cells = {}
    for c, name in ipairs(NAMES) do
      cells[c] = cell_of(row[name], name)
    end
    lines[r + 1] = table.concat(cells, ",") .. "," .. row.y
  end
  return table.concat(lines, "\n") .. "\n"
end
local plain = tap.write("plain.csv", csv(rows, function(cell) return cell or "" end))

local WORDS = { "", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N" }
local SPELLINGS = {
  True = { "t", "TRUE", "1", "yes" },
  False = { "f", "FALSE", "0", "No" },
  [CITIES[1]] = { "Zu\u{308}rich" },
}
local function respelt(cell, name)
  if cell then return SPELLINGS[cell] and pick(SPELLINGS[cell]) or cell end
  return pick((name == "member" or name == "city") and WORDS or { "", "N/A", "-", "None" })
end
local odd = {}
for r, row in ipairs(rows) do
  odd[r] = { y = row.y }
  for _, name in ipairs(NAMES) do
    odd[r][name] = respelt(row[name], name)
  end
end
local odd_path = tap.write("odd.csv", csv(odd, tostring))

local function literals(list, write)
  local all = {}
  for r, row in ipairs(list) do
    all[r] = {}
    for c, name in ipairs(NAMES) do
      all[r][c] = row[name] == nil and "NULL" or write(row[name], name)
    end
  end
  return all
end

local TYPES = {
  sqlite = "dose REAL, member BOOLEAN, signed DATE, seen TIMESTAMP, city TEXT",
  postgresql = "dose REAL, member BOOLEAN, signed DATE, seen TIMESTAMPTZ, city TEXT",
  mariadb = "dose FLOAT, member BOOLEAN, signed DATE, seen DATETIME(6), city TEXT",
}
local function typed(cell, name)
  if name == "dose" then return ("%.17g"):format(single(cell)) end
  return name == "member" and cell:upper() or "'" .. cell .. "'"
end
local function as_text(cell, name, kind)
  if name ~= "dose" then return "'" .. cell .. "'" end
  return tonumber(cell) or ({ sqlite = "'" .. cell .. "'", postgresql = "'NaN'" })[kind] or "NULL"
end

local function check_sql(model, want, name)
  for _, kind in ipairs(databases.all()) do
    local function decide(columns, list, write)
      return databases.evaluate(kind, model:export("sql"), columns, literals(list, write))
    end
    tap.is(decide(TYPES[kind.name], rows, typed), want, name .. ": typed columns of " .. kind.name)
    local texts = "dose DOUBLE PRECISION, member TEXT, signed TEXT, seen TEXT, city TEXT"
    local got = decide(
      texts,
      odd,
      function(cell, column) return as_text(cell, column, kind.name) end
    )
    tap.is(got, want, name .. ": other spellings in " .. kind.name)
  end
end

local PYTHON = {
  csv = "rows = csv.DictReader(open(sys.argv[2], encoding='utf-8'))",
  pandas = [[
frame = pandas.read_csv(sys.argv[1], parse_dates=["signed", "seen"], dtype={"dose": "float32"})
rows = frame.to_dict("records")]],
  ["pandas, with nullable types and a time zone"] = [[
frame = pandas.read_csv(sys.argv[1], parse_dates=["signed", "seen"]).convert_dtypes()
frame["seen"] = frame["seen"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT+5")
frame["signed"] = frame["signed"].dt.date
rows = [row for _, row in frame.iterrows()]
assert str(frame["member"].dtype) == "boolean"]],
  ["NumPy's scalars, by way of pandas"] = [[
frame = pandas.read_csv(sys.argv[1], parse_dates=["signed", "seen"], dtype={"dose": "float32"})
rows = [{name: frame[name].to_numpy()[i] for name in frame} for i in range(len(frame))]
]],
}

local PYTHON_WITH = {}
for _, module in ipairs({ "csv", "pandas" }) do
  local probe = "for p in python3 /usr/bin/python3; do $p -c 'import %s' && exec printf $p; done"
  PYTHON_WITH[module] = tap.shell(probe:format(module)).out
end

local function check_python(model, want, name)
  for how, reading in pairs(PYTHON) do
    local module = how == "csv" and "csv" or "pandas"
    local python = PYTHON_WITH[module]
    if python ~= "" then
      local main = "\nimport sys, %s\n%s\nfor row in rows: print(predict(row).encode().hex())\n"
      local script = tap.write("model.py", model:export("python") .. main:format(module, reading))
      local result = tap.shell(("%s %s %s %s"):format(python, script, plain, odd_path))
      tap.is(result.err .. result.out, want, name .. ": Python, from " .. how)
    else
      assert(not os.getenv("GPUEA_REQUIRE_DATABASES"), "no " .. module)
      tap.skip("no Python with " .. module)
    end
  end
end

local function check_lua(model, want, name)
  local predict, got = assert(load(model:export("lua")))(), {}
  for r, row in ipairs(odd) do
    got[r] = predict(row)
  end
  tap.is(exports.lines_in_hex(got), want, name .. ": Lua")
end

local function check_c(model, want, name)
  local loaded, columns = ea.load(plain), {}
  for a, attribute in ipairs(loaded.attributes) do
    columns[a] = require("gpuea.core").column_cells(require("gpuea.data").handle(loaded, "test"), a)
    columns[a].nominal = attribute.values ~= nil
    for r, row in ipairs(odd) do
      local cell = columns[a][r]
      columns[a][r] = attribute.values and row[attribute.name]
        or cell and a == 1 and single(cell)
        or cell
    end
  end
  columns[#columns + 1] = {}
  tap.is(exports.run_c(model:export("c"), columns), want, name .. ": C")
end

local function check(model, name)
  local want = exports.lines_in_hex(model:predict(plain))
  tap.is(#model:importance(), #NAMES, name .. " tests every attribute")
  tap.is(
    exports.lines_in_hex(model:predict(odd_path)),
    want,
    name .. ": predict, on other spellings"
  )
  for _, export in ipairs({ check_sql, check_python, check_lua, check_c }) do
    export(model, want, name)
  end
end

for name, flags in pairs({ ["a list"] = "--refine", ["an ensemble"] = "--ensemble 3" }) do
  local path = tap.folder .. "/model.json"
  local form =
    "gpuea run biohel --device cpu --preset classic --generations 20 --population 100 --train %s --model %s %s"
  tap.is(tap.shell(form:format(plain, path, flags)).status, 0, name .. " is learnt")
  check(ea.load_model(path), name)
end

local function moment(written) return require("gpuea.data.dates").parse(written) end
check(
  ea.model({
    { dose = { max = 0.35, missing = true }, member = { except = { "True" } }, class = "a" },
    {
      signed = { max = moment("2024-02-01"), missing = true },
      city = { "N", missing = true },
      class = "b",
    },
    { seen = { min = moment("2024-01-24T10:30"), max = moment("2024-01-24T15:00") }, class = "c" },
    { city = { except = { CITIES[1] } }, dose = { min = 0.95 }, class = "d" },
    { member = { "False", missing = true }, signed = { min = moment("2024-02-10") }, class = "a" },
    { seen = {}, class = "b" },
    default = "e",
  }, ea.load(plain)),
  "every form of condition"
)

local noon = moment("2024-01-24T12:00")
check(
  ea.model({
    base = { a = 0.3 },
    { weight = { a = 1.1 }, linear = { attribute = "dose", centre = 0.8 } },
    { weight = { b = 1e-6 }, linear = { attribute = "signed", centre = moment("2024-02-20") } },
    { weight = { c = -9e-5 }, linear = { attribute = "seen", centre = noon, min = noon - 9e3 } },
    { weight = { d = 0.43 }, rule = { city = { missing = "only" } } },
    { weight = { e = 0.57 }, rule = { member = { missing = "only" } } },
    { weight = { e = 0.21 }, rule = { signed = { missing = "only" }, member = { "True" } } },
  }, ea.load(plain)),
  "a sum with trends in dates"
)

do -- The words of --missing hold in the exports, in place of the usual ones.
  local path = tap.write("own.csv", "x,c,y\n1,NA,a\n-999,gone,b\n5,k,c\n-999,NA,d\n-5,gone,d\n")
  local rules = {
    { x = { max = 2 }, c = { except = { "k" } }, class = "a" },
    { x = { min = 3, missing = true }, c = { "k", missing = true }, class = "b" },
    { x = { max = 0 }, class = "c" },
    default = "d",
  }
  local model = tap.folder .. "/own.json"
  ea.model(rules, ea.load(path, { missing = { "-999", "gone" } })):save(model)
  local columns = {
    { name = "x", 1, -999, 5, -999, -5 },
    { name = "c", nominal = true, "NA", "gone", "k", "NA", "gone" },
    {},
  }
  tap.is(ea.load_model(model):predict(path), { "a", "b", "b", "d", "c" }, "--missing: predict")
  exports.check(model, columns, { "a", "b", "b", "d", "c" }, "--missing")
end

-- Everything that an export can give, for every kind of model.
local RESULTS = {
  prediction = function(outcome) return outcome.class or outcome.value end,
  rule = function(outcome) return outcome.rule end,
  confidence = function(outcome) return outcome.confidence end,
  score = function(outcome, classes) return outcome.scores[tables_module.positions(classes).yes] end,
}

local function check_results(model, columns, case)
  local path, threshold = tap.folder .. "/results.json", case.threshold
  model:save(path)
  model = threshold and model:with_threshold(threshold) or model
  local decided, outcomes = model:decide(exports.records(columns))
  for result in case[3]:gmatch("%a+") do
    local function wanted(row) return RESULTS[result](outcomes[decided[row]], model.classes) end
    local flags = "--result "
      .. result
      .. (result == "score" and " --class yes" or "")
      .. (threshold and " --threshold " .. threshold or "")
    local name = ("%s of %d classes, %s"):format(case[1], case[2], result)
    exports.check(path, columns, tap.list_of(#decided, wanted), name, flags)
  end
end

local function random_list(train, trained)
  local rules = { { tiny = { missing = "only" }, select = { max = 3 }, class = "yes" } }
  while #rules < 12 do
    local rule = tables.random_rule(train, trained, 6)
    if tables.count({ rule }, trained)[1].matched < 40 then rules[#rules + 1] = rule end
  end
  rules.default = "yes"
  return rules
end

local awkward, unseen = exports.awkward_columns(200), exports.awkward_columns(60, true)
local CASES = {
  { "sum", 2, "prediction score rule" },
  { "sum", 0, "prediction rule" },
  { "sum", 3, "prediction confidence rule" },
  { "ensemble", 2, "prediction score", threshold = 0.4 },
  { "ensemble", 3, "confidence rule" },
  { "list", 2, "score rule", threshold = 0.4 },
}
for k = 1, os.getenv("GPUEA_QUICK") and 1 or #CASES do
  local kind, classes = CASES[k][1], CASES[k][2]
  local trained = exports.with_target(awkward, classes)
  local train = data_module.from_columns(trained)
  local function list() return random_list(train, trained) end
  local rules = kind == "sum" and exports.awkward_sum(train, trained)
    or kind == "list" and list()
    or tap.list_of(3, list)
  local options = { class_weights = classes > 0 and { yes = 1.5 } or nil }
  check_results(ea.model(rules, train, options), unseen, CASES[k])
end

do
  local train = data_module.from_columns(exports.with_target(exports.awkward_columns(200), 0))
  local model = ea.model({ formula = exports.awkward_formula(), otherwise = -7 }, train)
  local columns, saved = exports.awkward_columns(150, true), tap.folder .. "/formula.json"
  local want = model:predict(exports.records(columns))
  local fallen = #tables_module.filter(want, function(value) return value == -7 end)
  tap.ok(fallen > 20 and fallen < 100, "a formula is undefined in some rows, and not in most")
  model:save(saved)
  exports.check(saved, columns, want, "a formula")
end
tap.done()
