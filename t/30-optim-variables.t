#!/usr/bin/env t/run
-- Variables with names, log scales and choices, and bounds that only mean "unbounded".
local core = require("gpuea.core")
local ea = require("gpuea")
local output = require("gpuea.base.output")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local notices = {}
output.notice = function(message) notices[#notices + 1] = message end

local VARIABLES = {
  { name = "rate", lower = 1e-6, upper = 0.3, scale = "log" },
  { name = "layers", lower = 1, upper = 8, integer = true },
  { name = "kind", choices = { "relu", "tanh", "gelu" } },
  { name = "width", lower = 1, upper = 4096, integer = true, scale = "log" },
  { name = "bias", choices = { true, false } },
}
local PENALTY = { relu = 2, tanh = 1, gelu = 0 }

local function loss(x)
  local sizes = math.abs(x.layers - 3) + math.log(x.width / 48) ^ 2
  return math.log10(x.rate / 2e-5) ^ 2 + sizes + PENALTY[x.kind] + (x.bias and 1 or 0)
end

local function search(more)
  local usual = { variables = VARIABLES, objective = loss, evaluations = 3000, device = "cpu" }
  return ea.minimize(tables.copy(usual, more))
end

for _, device in ipairs({ "cpu", tap.card() and "cuda" }) do
  local x = search({ device = device, target = 1e-12 }).x
  tap.near(x.rate, 2e-5, 1e-9, "a rate on a log scale, on " .. device)
  x.rate = nil
  tap.is(x, { layers = 3, kind = "gelu", width = 48, bias = false }, "and the others, by name")
  local function limit(p) return p.kind == "gelu" and 5 - p.layers or 0 end
  local held = search({ device = device, inequalities = { limit } })
  tap.is({ held.x.kind, held.x.layers }, { "tanh", 3 }, "a constraint reads the names")
end
tap.is(notices, {}, "all of that compiled")

do
  local seen, valid, small, last = {}, true, 0, nil
  local result = search({
    algorithm = "de",
    population = 600,
    generations = 0,
    callback = function(so_far) last = so_far.x end,
    objective = function(x)
      seen[#seen + 1] = x
      valid = valid and x.rate >= 1e-6 and x.rate <= 0.3 and PENALTY[x.kind] and x.layers % 1 == 0
      valid = valid and x.width % 1 == 0 and x.width >= 1 and x.width <= 4096
      small = small + (x.rate < 1e-4 and 1 or 0)
      return loss(x)
    end,
  })
  tap.ok(valid and #seen == 600, "every point is valid")
  tap.near(small / 600, 2 / math.log10(3e5), 0.06, "each factor of ten gets its share")
  tap.is(loss(result.x), result.best, "the result is exactly a point that was evaluated")
  search({ evaluations = 50, callback = function(so_far) last = so_far.x end })
  tap.ok(PENALTY[last.kind], "a callback gets names")
end

do
  local start = { rate = 0.0123, layers = 8, kind = "relu", width = 77, bias = false }
  local optimizer = ea.optimizer({ variables = VARIABLES, start = start, evaluations = 1500 })
  tap.ok(optimizer:ask()[1].rate == start.rate, "the first guess is exact")
  tap.is(optimizer:ask(), { start }, "and is asked for by name")
  for points in optimizer.ask, optimizer do
    optimizer:tell(tables.map(points, loss))
  end
  tap.is(optimizer:result().x.kind, "gelu", "ask and tell")
  local partly = ea.optimizer({ variables = VARIABLES, start = { layers = 2 } }):ask()[1]
  tap.near(partly.rate, math.sqrt(3e-7), 1e-15, "one that is left out starts in the middle")
end

local RATE = { { name = "rate", lower = 1e-6, upper = 0.3, scale = "log" } }
local rates = ea.minimize({
  variables = RATE,
  objective = function(x, _, wanted) return math.log(x.rate / wanted) ^ 2 end,
  data = { 1e-3, 1e-9, 5 },
})
tap.near(rates[1].x.rate, 1e-3, 1e-9, "many problems")
tap.near(rates[2].x.rate, 1e-6, 1e-15, "with an optimum on the lower bound")
tap.near(rates[3].x.rate, 0.3, 1e-9, "and on the upper")

local IN_C =
  "double objective(const double *x, int n) { return fabs(x[0] - 2e-5) + fabs(x[2] - 1); }"
for _, device in ipairs({ "cpu", tap.card() and "cuda" }) do
  local x = search({ objective = "#include <math.h>\n" .. IN_C, device = device }).x
  tap.ok(math.abs(x.rate - 2e-5) < 1e-8 and x.kind == "tanh", "C gets values and positions")
end

do
  local path = tap.folder .. "/named"
  search({ checkpoint = path, generations = 20 })
  local resumed, whole = search({ checkpoint = path }), search({})
  tap.is({ resumed.x, resumed.best }, { whole.x, whole.best }, "a checkpoint resumes")
  local other =
    tables.copy(VARIABLES, { [3] = { name = "kind", choices = { "tanh", "relu", "gelu" } } })
  tap.raises("differs in variables", search, { checkpoint = path, variables = other })
end

for _, case in ipairs({
  { "variable a: a log scale cannot include zero", { lower = 0, upper = 1, scale = "log" } },
  { "variable a: the list of choices is empty", { choices = {} } },
  { '"x" is a choice twice', { choices = { "x", "x" } } },
  { "choice 1: expected text, a finite number or a boolean", { choices = { print } } },
  { "choices go with none of lower", { choices = { 1 }, lower = 0 } },
  { "give both lower and upper", { lower = 0 } },
  { "lower is above upper", { lower = 1, upper = 0 } },
  { "there is no whole number from 0.2 to 0.8", { lower = 0.2, upper = 0.8, integer = true } },
  { 'unknown option "uper"', { lower = 0, uper = 1 } },
  { "variable 1: name: expected a word", { name = "a b", lower = 0, upper = 1 } },
}) do
  tap.raises(case[1], search, { variables = { tables.copy({ name = "a" }, case[2]) } })
end
tap.raises("expected a list of at least one", search, { variables = {} })
tap.raises("two variables are named rate", search, { variables = { RATE[1], RATE[1] } })
tap.raises("give variables or lower, not both", search, { lower = 0 })
tap.raises('start: there is no variable "rates"', search, { start = { rates = 1 } })
tap.raises("start: rate: expected a number from 1e-06", search, { start = { rate = 1 } })
tap.raises('start: kind: expected one of "relu"', search, { start = { kind = "elu" } })
tap.raises("expected values by name", search, { start = { 1, 2, 3, 4, 5 } })
tap.raises("30-optim-variables.t:", search, { objective = function() return io.stdout end })

-- The script.
tap.write("loss.lua", "return function(x) return math.log(x.rate / 1e-3) ^ 2 + x.size end")
local FLAGS = "--variables rate=1e-6:1:log,size=32/16/64 --variables 'kind=<b>' --start size=64 "
local MINIMIZE = ("cd %s && gpuea run minimize --evaluations 600 "):format(tap.folder)
local by_flags = tap.shell(MINIMIZE .. FLAGS .. "--objective loss.lua --report page.html")
tap.has(by_flags.out, ", size = 16, kind = <b>\n", "the script prints names")
local page = tap.read(tap.folder .. "/page.html")
tap.ok(page:find("size=16, kind=&lt;b&gt;", 1, true), "and so does its report, as text")
tap.write(
  "run.yaml",
  [[
objective: loss.lua
variables:
  - {name: rate, lower: 1e-6, upper: 1, scale: log}
  - name: size
    choices: [32, 16, 64]
  - kind=<b>
start: {size: 64}
]]
)
tap.is(tap.shell(MINIMIZE .. "--config run.yaml --report page.html").out, by_flags.out, "YAML")
tap.has(tap.read(tap.folder .. "/page.html"), "--config run.yaml", "which a repeat needs")
tap.write("worker", 'while read -r line; do echo "$line" >>lines; echo 1; done')
local WORKER = "--command 'sh worker' --workers 1 --generations 0 --json "
local ran = tap.shell(MINIMIZE .. WORKER .. FLAGS .. "--start rate=0.02")
tap.is(core.read_json(ran.out).x, { rate = 0.02, size = 64, kind = "<b>" }, "--json")
tap.has(tap.read(tap.folder .. "/lines"), "rate=0.02 size=64 kind=<b>\n", "a program's line")
tap.fails(MINIMIZE .. WORKER .. "--variables 'a=b c/d'", 1, "cannot hold the white space")
tap.fails(MINIMIZE .. WORKER .. "--variables a=1:2:lg", 2, "expected NAME=LOWER:UPPER")
tap.fails(MINIMIZE .. WORKER .. "--variables a=", 1, "the list of choices is empty")

-- Huge bounds. The valley's end is at `unit` in each variable.
local unit = 1
local function valley(x)
  local a, b = x[1] / unit, x[2] / unit
  return 100 * (b - a ^ 2) ^ 2 + (1 - a) ^ 2
end
for _, case in ipairs({
  { -1e12, 1e12, 1 },
  { 0, 1e12, 1e-3 },
  { -1e12, 1e12, -3e11 },
  { 0, 1e30, 1e29 },
  { -1.7e308, 1.7e308, 1 },
}) do
  unit = case[3]
  local options = { objective = valley, dim = 2, lower = case[1], upper = case[2] }
  local result = ea.minimize(tables.copy(options, { target = 1e-12, evaluations = 3e4 }))
  tap.near(result.x[2] / unit, 1, 1e-5, ("from %g to %g, a minimum at %g"):format(unpack(case)))
end
unit = 1
local wide = { lower = { -1e12, -1e12, -9 }, upper = { 1e12, 1e12, 9 }, integer = { 3 } }
local first = ea.optimizer(tables.copy(wide, { start = { 0.1, -7e11, 2 } })):ask()[1]
tap.ok(first[1] == 0.1 and first[2] == -7e11 and first[3] == 2, "an exact first guess")
local function level(x) return x[1] + x[2] - x[3] end
local met = ea.minimize(
  tables.copy(
    wide,
    { objective = valley, equalities = { level }, target = 1e-8, evaluations = 3e4 }
  )
)
tap.ok(met.feasible and met.x[3] == 2 and met.best <= 1e-8, "with an equality", tap.dump(met.x))
local built_in = { objective = "rosenbrock", dim = 3, lower = -1e12, upper = 1e12, target = 1e-12 }
tap.near(ea.minimize(built_in).x[3], 1, 1e-5, "and with a built-in objective")

do -- CMA-ES also runs on the values themselves, and such a run is in the checkpoint too.
  local minimize, path, at = require("gpuea.optim.minimize"), tap.folder .. "/wide", nil
  local options = { objective = "rastrigin", dim = 2, lower = 0.5, upper = 1e12, evaluations = 1e4 }
  local whole = minimize.solve(
    options,
    "minimize",
    function(run)
      at = at or run.state.current.method == "unscaled" and run.state.generations + 3 or nil
    end
  )
  ea.minimize(tables.copy(options, { checkpoint = path, generations = assert(at) }))
  local resumed = ea.minimize(tables.copy(options, { checkpoint = path }))
  tap.is({ resumed.x, resumed.generations }, { whole.x, whole.generations }, "and resumes")
end

do -- A late run starts from the best point's values, in a box of their size.
  local minimize, near = require("gpuea.optim.minimize"), nil
  local function objective(x) return (x[1] / 1e7 - 3) ^ 2 + (x[2] / 1e7 - 2) ^ 2 end
  local options = { objective = objective, dim = 2, lower = 0, upper = 1e12, evaluations = 1e4 }
  minimize.solve(
    options,
    "minimize",
    function(run) near = near or run.state.current.turn == "near" and run.state.current or nil end
  )
  tap.near(near.runs[1].mean[2] / 2e7, 1, 1e-6, "a run from the best point works on its values")
  tap.near(near.box.upper[2] / 6e7, 1, 1e-6, "and in a smaller box")
end

tap.done()
