#!/usr/bin/env t/run
-- The promises of `formula`. Its text is checked by running it as Lua.
local ea = require("gpuea")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local quick = os.getenv("GPUEA_QUICK") ~= nil

local function rows_of(count, target)
  math.randomseed(count)
  return tap.list_of(count, function(i)
    local row = { a = 1 + 3 * math.random(), b = 1 + 3 * math.random(), c = 4 * math.random() - 2 }
    row.y = target(row, i)
    return row
  end)
end

local function learn(rows, options, reading)
  local train = ea.data(rows, tables.copy({ target = "y", task = "regress" }, reading or {}))
  return ea.learn(
    tables.copy(
      { algorithm = "formula", train = train, device = "cpu", generations = 20 },
      options or {}
    )
  )
end

local function as_lua(formula, row)
  return setfenv(assert(loadstring("return " .. formula)), tables.copy(math, row))()
end

local function noisy(row) return 3 * row.a + math.exp(row.c) * row.b + 0.3 * math.random() end

do
  local model, result =
    learn(rows_of(100, function(r) return 2.5 * r.a ^ 2 / r.b end), { generations = 1e6 })
  tap.is(model.formula:gsub(" ", ""), "2.5*a^2/b", "a power law is exact, and ends the search")
  tap.is(result.size, 6, "its size")
end

if not quick then
  local model = learn(rows_of(16, function(r) return math.sqrt(r.a) / r.b end))
  tap.is(model.formula, "sqrt(a) / b", "a law from a few rows")
  local five = tap.list_of(5, function(i) return { x = i, y = ({ 0, 1, 1, 0, 1 })[i] } end)
  tap.ok(select(2, learn(five)).size < 6, "a curve through all rows is no answer")
end

if not quick then
  for name, law in pairs({
    ["a law"] = function(r) return r.a * math.sqrt(r.b) / (1 + r.c ^ 2) end,
    ["a sum"] = function(r) return 1.5 * r.a - 0.25 * r.b * r.c + 7 end,
  }) do
    local model, far = learn(rows_of(120, law), { generations = 400 }), { a = 30, b = 0.01, c = -9 }
    tap.near(
      as_lua(model.formula, far),
      law(far),
      1e-11,
      name .. " holds far from its rows: " .. model.formula
    )
  end
end

for _, device in ipairs({
  ea.device("cpu", { threads = 1 }),
  not tap.emulated and tap.card() or nil,
}) do
  local rows, label = rows_of(150, noisy), " on " .. device.name
  local options = { device = device, max_size = 20, generations = quick and 15 or 25 }
  local model, result = learn(rows, options)
  tap.ok(
    result.train_r2 > 0.9 and result.size <= 20,
    "it fits within its size" .. label,
    tap.dump(result)
  )
  tap.near(as_lua(model.formula, rows[1]), model:predict(rows)[1], 1e-12, "the text is the model")
  tap.ok(not model.formula:find("%d%d%d%d%d%d"), "its constants are short", model.formula)
  local chosen = tables.filter(result.front, function(entry) return entry.chosen end)
  tap.is({ #chosen, chosen[1].formula }, { 1, model.formula }, "it is on the front")
  tap.ok(#result.front > 3 and result.front[1].size == 1, "which starts with a constant")
  tap.ok(chosen[1].validation_rmse < result.front[1].validation_rmse / 3, "and was validated")
  options.device = device.name == "cpu" and ea.device("cpu", { threads = 3 }) or device
  tap.is(select(2, learn(rows, options)).front, result.front, "a seed repeats" .. label)
end

if not quick then
  local rows = rows_of(70, function(r) return 2 * math.exp(-r.c ^ 2) + r.a end)
  local define = { bell = function(x) return math.exp(-x * x) end }
  local model = learn(rows, { operators = { "+", "*" }, define = define, generations = 60 })
  local got = as_lua(model.formula, { a = 9, c = 0.5 })
  tap.near(got, 2 * math.exp(-0.25) + 9, 1e-9, "an operator in Lua: " .. model.formula)
end

if not quick then
  -- The true formula has a pole between the rows, so it must not be chosen.
  local rows = rows_of(100, function(r)
    r.c = r.c + (r.c < 0 and -0.3 or 0.3)
    return r.a / r.c
  end)
  local _, result = learn(rows)
  local function blows_up(entry)
    for c = -200, 200 do
      local value = as_lua(entry.formula, { a = 2, b = 2, c = c / 100 })
      if value - value ~= 0 then return true end
    end
  end
  tap.ok(
    result.front[2] and not tables.any(result.front, blows_up),
    "no formula has a pole",
    result.formula
  )
end

if not quick then
  local _, result = learn(rows_of(80, noisy), { operators = { "+", "*" } })
  local all = table.concat(tables.pluck(result.front, "formula"), " ")
  tap.ok(
    result.train_r2 > 0.8 and not all:find("[/^]") and not all:find("%a%("),
    "--operators",
    all
  )
  _, result = learn(rows_of(80, noisy), { operators = { "+", "*", "tanh" }, max_nesting = 1 })
  local function nests(entry)
    for operand in entry.formula:gmatch("tanh(%b())") do
      if operand:find("tanh") then return true end
    end
  end
  tap.ok(not tables.any(result.front, nests), "--max-nesting", result.formula)
  for _, most in ipairs({ 1, 3 }) do
    local model =
      learn(rows_of(30, function(r) return most == 1 and r.b or r.a * r.b end), { max_size = most })
    tap.is(model.formula:gsub(" ", ""), most == 1 and "b" or "a*b", "--max-size " .. most)
  end
end

do
  local rows = rows_of(90, function(r, i)
    r.colour = ({ "red", "green", "blue" })[i % 3 + 1]
    r.b, r.c = nil, nil
    if i % 10 == 0 then r.a = nil end
    return (r.a and 2 * r.a or -5) + (r.colour == "red" and 10 or 0)
  end)
  local model = learn(rows, { generations = 40 })
  local got =
    model:predict({ { a = 2, colour = "red" }, { colour = "blue" }, { a = 3, colour = "pink" } })
  tap.near(
    math.abs(got[1] - 14) + math.abs(got[2] + 5),
    0,
    1e-3,
    "indicators and missing cells: " .. model.formula
  )
  tap.ok(got[3] - got[3] == 0, "a new value has a prediction")
end

do
  local rows = rows_of(80, function(r)
    r.a, r.b, r.c = 1e24 * r.a, 1.7e9 + math.floor(1000 * r.b), nil
    return 1e-30 * r.a + 1e-9 * (r.b - 1.7e9)
  end)
  tap.ok(select(2, learn(rows)).train_r2 > 0.99999, "numbers that fp32 cannot hold")
  rows = rows_of(80, function(r, i)
    r.w = i % 4 == 0 and 0 or i % 3 + 1
    return r.w == 0 and 100 * math.random() or r.a + r.b
  end)
  tap.is(learn(rows, {}, { weights = "w" }).formula, "a + b", "rows that weigh 0 do not count")
end

do
  -- Only in the last period does y differ, so a validation that keeps the order sees all of that.
  local rows = rows_of(120, function(r, i)
    r.day = i
    return r.a + (i > 100 and 50 or 0)
  end)
  local _, result = learn(rows, { generations = 3 }, { order = "day" })
  tap.near(result.front[1].validation_rmse, 50, 1, "--order validates on the latest rows")
end

local lines = tables.map(
  rows_of(60, noisy),
  function(r) return table.concat({ r.a, r.b, r.c, r.y }, ",") end
)
local path = tap.write("noisy.csv", "a,b,c,y\n" .. table.concat(lines, "\n"))
local command = "gpuea run formula --device cpu --train "
tap.has(tap.shell(command .. path .. " --generations 5 --folds 2 --json").out, '"cv_r2"')
tap.has(tap.shell(command .. path .. " --seconds 0 --json").out, '"formula"', "--seconds 0")
do
  local raise = 'if search.generation == 12 then local ffi = require("ffi") '
    .. 'ffi.cdef("int raise(int);") ffi.C.raise(2) end ea.progress('
  local script =
    tap.write("copy.lua", (tap.read("scripts/formula.lua"):gsub("ea%.progress%(", raise)))
  local saved = tap.folder .. "/interrupted.json"
  local flags = "--device cpu --generations 100000 --train %s --model %s"
  tap.is(
    tap.shell(("gpuea run %s " .. flags):format(script, path, saved)).status,
    130,
    "Ctrl-C stops it"
  )
  tap.ok(
    ea.load_model(saved):assess(ea.load(path, { task = "regress" })).r2 > 0.5,
    "and keeps the best"
  )
end

tap.fails(command .. path .. " --operators +,sine", 2, 'unknown operator "sine"')
tap.fails(command .. path .. " --define gauss", 2, "expected NAME=FORMULA")
tap.fails(
  command .. tap.write("flat.csv", "x,z,y\n1,p,0.5\n1,q,1.5\n1,r,2.5\n"),
  2,
  "no usable column"
)
tap.fails(command .. tap.write("huge.csv", "x,y\n1,1e200\n2,3e200\n"), 2, "in other units")
tap.done()
