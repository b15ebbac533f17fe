#!/usr/bin/env t/run
-- A user's method gets all that the driver offers, and populations breed once for each batch.
local core = require("gpuea.core")
local tap = require("tap")

local annealing = dofile("examples/annealing.lua")

local function with(base, more)
  local all = {}
  for _, options in ipairs({ base, more }) do
    for key, value in pairs(options) do
      all[key] = value
    end
  end
  return all
end

local function bowl(x) return (x[1] - 1) ^ 2 + (x[2] - 2) ^ 2 end

local BOX = { dim = 2, lower = -5, upper = 5, algorithm = annealing, evaluations = 12000 }
local function solve(more) return ea.minimize(with(with(BOX, { objective = bowl }), more)) end
local function essence(r) return { r.best, r.x, r.evaluations, r.generations, r.stopped, r.history } end

require("gpuea.base.context").quiet = true

local result = solve({})
tap.ok(result.best < 1e-9 and result.algorithm == "annealing", "it finds the minimum", result.best)
tap.ok(solve({ seed = 2 }).x[1] ~= result.x[1], "seeds differ")
tap.is(solve({ start = { 1, 2 }, generations = 1 }).best, 0, "a first guess")
local greatest = ea.maximize(with(BOX, { objective = function(x) return 7 - bowl(x) end }))
tap.near(greatest.best, 7, 1e-3, "a maximum")

for _, case in ipairs({
  { { evaluations = 100 }, "evaluations", 96 },
  { { evaluations = 100, chains = 7 }, "evaluations", 98 },
  { { generations = 5 }, "generations", 80 },
  { { seconds = 0 }, "seconds", 16 },
  { { stall = 9, lower = 1, upper = 1 }, "stall", 160 },
  { { callback = function(now) return now.generations == 3 end }, "callback", 48 },
}) do
  result = solve(case[1])
  tap.is({ result.stopped, result.evaluations }, { case[2], case[3] }, "the limit " .. case[2])
end
result = solve({ target = 1e-3 })
tap.ok(result.stopped == "target" and result.best <= 1e-3, "a target")

-- The nearest point to (1, 2) with x + y <= 1 is (0, 1), and on x = y it is (1.5, 1.5).
result = solve({ inequalities = { function(x) return x[1] + x[2] - 1 end } })
tap.ok(result.feasible and math.abs(result.best - 2) < 1e-2, "an inequality", tap.dump(result.x))
result = solve({ equalities = { function(x) return x[1] - x[2] end } })
tap.ok(result.feasible and math.abs(result.best - 0.5) < 1e-4, "an equality", tap.dump(result.x))
tap.is(solve({ integer = true, lower = 2.5 }).x, { 3, 3 }, "integers")

-- With this cooling, it starts again every 24 generations.
local path = tap.folder .. "/saved"
for _, pause in ipairs({ 1, 24, 37 }) do
  os.remove(path)
  solve({ cooling = 0.5, generations = pause, checkpoint = path })
  local asked = 0
  local counting = with(annealing, {
    ask = function(...)
      asked = asked + 1
      return annealing.ask(...)
    end,
  })
  result = solve({ cooling = 0.5, generations = 90, checkpoint = path, algorithm = counting })
  tap.is(
    { asked, essence(result) },
    { 90 - pause, essence(solve({ cooling = 0.5, generations = 90 })) },
    "a checkpoint after generation " .. pause
  )
end
tap.raises("it differs in cooling", solve, { checkpoint = path })

local optimizer, inside = ea.optimizer(with(BOX, { generations = 50 })), true
for points in optimizer.ask, optimizer do
  local values = {}
  for i, x in ipairs(points) do
    values[i], inside = bowl(x), inside and math.max(math.abs(x[1]), math.abs(x[2])) <= 5
  end
  optimizer:tell(values)
end
tap.is(optimizer:result().x, solve({ generations = 50 }).x, "ask and tell")
tap.ok(inside, "no point leaves the box")

local many = solve({ objective = function(x, _, at) return (x[1] - at) ^ 2 end, data = { 1, -3 } })
tap.near(many[2].x[1], -3, 1e-4, "many problems")

local once =
  with(annealing, { start = function(_, last) return not last and annealing.start() or nil end })
result = solve({ algorithm = once, cooling = 0.5 })
tap.is(
  { result.stopped, result.generations },
  { "converged", 24 },
  "a method that does not restart"
)

local HERE = 'cp examples/annealing.lua "$TEST_FOLDER"; cd "$TEST_FOLDER"; '
local SCRIPT = HERE .. "gpuea run minimize --algorithm annealing.lua --objective sphere --dim 2 "
local ran =
  tap.shell(SCRIPT .. "--chains 5 --generations 30 --json --log log.csv --report page.html")
result = core.read_json(ran.out) or ran
tap.is({ result.algorithm, result.evaluations }, { "annealing", 150 }, "its options are flags")
tap.has(tap.read(tap.folder .. "/log.csv"), "\n30,150,", "the log")
local page = tap.read(tap.folder .. "/page.html")
for _, part in ipairs({
  "minimize (annealing)",
  "Convergence",
  "--algorithm annealing.lua",
  "--chains 5",
}) do
  tap.has(page, part, "the report has " .. part)
end
tap.has(tap.shell(SCRIPT .. "--help").out, "--cooling X", "the help")
tap.fails(SCRIPT .. "--chains 0", 2, "--chains: expected a whole number from 1")
tap.fails(SCRIPT .. "--log annealing.lua", 2, "also the file of --algorithm")
tap.fails(SCRIPT .. "--algorithm=none.lua", 1, "none.lua")
tap.write("empty.lua", "")
tap.fails(SCRIPT .. "--algorithm empty.lua", 1, "empty.lua: expected it to return a method")

for message, changed in pairs({
  ["algorithm: tell: expected a function"] = { tell = 1 },
  ['algorithm: unknown option "tel"'] = { tel = print },
  ["cmaes is a built-in method"] = { name = "cmaes" },
  ["options: expected a list of options"] = { options = { chains = 3 } },
  ["seed is already an option of minimize"] = { options = { { "seed", "integer" } } },
  ["annealing: start: expected it to return a table"] = { start = function() end },
  ["ask: expected a list of at least one point"] = { ask = function() return {} end },
  ["point 1: expected a list of 2 numbers"] = { ask = function() return { 1, 2 } end },
  ["point 2: expected a list of 2 numbers"] = {
    ask = function() return { { 1, 2 }, { 0 / 0, 2 } } end,
  },
  ["can be saved, not a function"] = { tell = function(state) state.f = print end },
}) do
  os.remove(path)
  tap.raises(message, solve, { algorithm = with(annealing, changed), checkpoint = path })
end
tap.raises("algorithm: name: expected text, got nil", solve, { algorithm = {} })
tap.raises('unknown option "population"', solve, { population = 9 })

local run, bred = core.run, 0
function core.run(handle, generations, schedule)
  bred = bred + generations
  return run(handle, generations, schedule)
end
for _, algorithm in ipairs({ "de", "ga", "islands", "pso" }) do
  bred = 0
  solve({ algorithm = algorithm, integer = { 1 }, generations = 12 })
  tap.is(bred, 12, "ask and tell breeds each generation once: " .. algorithm)
end
tap.done()
