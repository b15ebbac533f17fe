#!/usr/bin/env t/run
-- A batch's way through the driver on each device: repair, values, costs and the best point.
local context = require("gpuea.base.context")
local optim = require("optim")
local output = require("gpuea.base.output")
local tap = require("tap")

local DIM, LOW, HIGH = 3, -4, 5
local devices = { ea.device("cpu"), tap.card() }

local notices = {}
context.quiet = true
function output.notice(message) notices[#notices + 1] = message end

local function with(base, more) return require("gpuea.base.tables").copy(base, more) end
local function essence(r) return { r.best, r.x, r.violation, r.evaluations, r.generations } end

local function objective(x)
  return x[1] > 4.5 and 0 / 0 or (x[1] - 1) ^ 2 + (x[2] - 2) ^ 2 + x[3], 99
end
local function walls(x) return x[1], x[2] - 1, false end
local function sphere(x, n) return x[1] ^ 2 + x[2] ^ 2 + x[n] ^ 2 - 9, x[1] + x[3] + 1 end

local BOX = { objective = objective, dim = DIM, lower = LOW, upper = HIGH }

-- A method on arrays that proposes the same points once, and keeps all that it is told.
local function told(rows, options)
  local heard = {}
  local method = { name = "listener" }
  function method.start(run, last) return not last and { x = run:array({ values = rows }) } or nil end
  function method.ask(state) return state.x end
  function method.tell(state, _, points, costs, values)
    heard.points, heard.costs, heard.values, state.done =
      points:get(), costs:get(), values:get(), true
  end
  heard.result = ea.minimize(with(with(BOX, options), { algorithm = method }))
  return heard
end

local function random_rows(count)
  local rows = {}
  for i = 1, count do
    rows[i] = { 10 * math.random() - 4.5, 10 * math.random() - 4.5, 10 * math.random() - 4.5 }
  end
  rows[count] = { -0.25, 0.5, 1.5 }
  return rows
end

local function inside(gene) return math.min(math.max(gene, LOW), HIGH) end

-- Deb's rules, for the two walls and an integer third variable.
local function reference(rows)
  local values, costs, best = {}, {}, 1
  for i, row in ipairs(rows) do
    local x = { inside(row[1]), inside(row[2]), inside(math.floor(row[3] + 0.5)) }
    local value, violation = objective(x), math.max(x[1], 0) + math.max(x[2] - 1, 0)
    values[i] = { value == value and value or "none", x[1], x[2] - 1 }
    costs[i] = value ~= value and math.huge or violation > 0 and 1e150 * violation or value
    best = costs[i] < costs[best] and i or best
    values[i].x = x
  end
  return values, costs, values[best].x
end

math.randomseed(1)
for _, device in ipairs(devices) do
  for _, count in ipairs(tap.emulated and { 33 } or { 1, 33, 1025 }) do
    local rows, name = random_rows(count), ("%d points on %s"):format(count, device.name)
    local heard = told(rows, { inequalities = walls, integer = { 3 }, device = device })
    local values, costs, best = reference(rows)
    for i, row in ipairs(values) do
      if row[1] == "none" and heard.values[i][1] ~= heard.values[i][1] then
        row[1], heard.values[i][1] = 0, 0
      end
    end
    optim.close(heard.values, values, 1e-14, "a row of values for each of " .. name)
    optim.close(heard.costs, costs, 1e-14, "their costs")
    tap.is(heard.result.x, best, "and the best of them")
  end
  local near = random_rows(40)
  for _, row in ipairs(near) do
    row[1], row[2], row[3] = row[1] / 5 - 0.5, row[2] / 5 + 3, row[3] / 5 - 0.5
  end
  local heard, worst = told(near, { equalities = sphere, device = device }), 0
  for _, row in ipairs(heard.values) do
    worst = math.max(worst, math.abs(row[2]), math.abs(row[3]))
  end
  tap.ok(worst <= 1e-8, "points are moved onto both values of an equality", worst)
  optim.close({ sphere(heard.result.x, DIM) }, { 0, 0 }, 1e-8, "and so is the result")
end
tap.is(notices, {}, "all of that compiles")

-- A callback keeps the constraints in LuaJIT.
local SEARCH =
  with(BOX, { inequalities = walls, equalities = sphere, generations = 15, device = "cpu" })
for _, algorithm in ipairs({ "de", "lshade", "pso" }) do
  tap.is(
    essence(ea.minimize(with(SEARCH, { algorithm = algorithm }))),
    essence(ea.minimize(with(SEARCH, { algorithm = algorithm, callback = function() end }))),
    "compiled constraints give LuaJIT's results: " .. algorithm
  )
end

local limit = 9
local result = ea.minimize(with(BOX, {
  inequalities = function(x) return x[1] - limit end,
  callback = function() limit = -5 end,
  algorithm = "de",
  generations = 3,
}))
local early = ea.minimize(with(BOX, { algorithm = "de", generations = 1 }))
tap.is(result.x, early.x, "a constraint sees what a callback changes")

for cause, wall in pairs({
  ["writes to its point"] = function(x)
    x[2] = x[2] - 1
    return x[1], x[2]
  end,
  ["cannot compile"] = function(x) return x[1], tonumber(("%.17g"):format(x[2] - 1)), "7" end,
}) do
  notices = {}
  local options = with(BOX, { algorithm = "de", generations = 15, device = devices[#devices] })
  tap.is(
    essence(ea.minimize(with(options, { inequalities = wall }))),
    essence(ea.minimize(with(options, { inequalities = walls }))),
    "LuaJIT runs a constraint that " .. cause
  )
  tap.has(notices[1], cause, "and says so")
end

local sometimes = function(x)
  if x[1] < 1 then return -1 end
  return -1, x[1] - 1
end
result = ea.maximize(
  with(
    BOX,
    { objective = function(x) return x[1] end, inequalities = sometimes, evaluations = 3000 }
  )
)
tap.near(result.best, 1, 1e-3, "a number that is returned only at some points counts too")

-- A user's random search on arrays, whose kernel draws by the driver's keys.
local sample = ea.kernel(function(i, x, lower, upper)
  for j = 1, #lower do
    x[i][j] = lower[j] + math.random() * (upper[j] - lower[j])
  end
end)
local search = { name = "search" }
function search.start(run)
  return {
    least = run:array({ rows = 1 }),
    scratch = { x = run:array({ rows = 20, columns = run.dim }) },
  }
end
function search.ask(state, run)
  run:launch(sample, 20, state.scratch.x, run.box.lower, run.box.upper)
  return state.scratch.x
end
function search.tell(state, _, _, costs) costs:min(state.least) end
function search.poll(state) state.done = state.least:get()[1] < -2 end

local path = tap.folder .. "/saved"
for _, device in ipairs(devices) do
  for _, algorithm in ipairs({ search, "lshade", "de", "islands" }) do
    local options = with(BOX, { algorithm = algorithm, integer = { 3 }, device = device })
    options.population, options.islands =
      algorithm ~= search and 8 or nil, algorithm == "islands" and 2 or nil
    os.remove(path)
    ea.minimize(with(options, { generations = 7, checkpoint = path }))
    tap.is(
      essence(ea.minimize(with(options, { generations = 18, checkpoint = path }))),
      essence(ea.minimize(with(options, { generations = 18 }))),
      ("%s resumes exactly on %s"):format(algorithm.name or algorithm, device.name)
    )
  end
end

-- Small stages leave a card for the CPU, and must give what they give when they stay there.
local Run = require("gpuea.optim.run")
for _, algorithm in ipairs(tap.card() and { "lshade", "line" } or {}) do
  local options = with(BOX, { algorithm = algorithm, inequalities = walls, generations = 9 })
  options.device = tap.card()
  local most, on_host = Run.most_host_genes, ea.minimize(options)
  Run.most_host_genes = 0
  local on_card = ea.minimize(options)
  Run.most_host_genes = most
  optim.close(essence(on_host), essence(on_card), 1e-9, algorithm .. " is the same at both sites")
end

local plain = with(search, { ask = function(_, run) run:launch(print, 1) end })
tap.raises("launch: expected a kernel", ea.minimize, with(BOX, { algorithm = plain }))
tap.raises("ask: expected an fp64 array with 3 columns, got 1 x 2 fp64", told, { { 1, 2 } }, {})
if tap.card() then
  local small = ea.device("cuda", { memory = 1e6 })
  local options = with(BOX, { algorithm = "lshade", population = 1e5, device = small })
  tap.raises("out of device memory for L-SHADE's population: 29.4 MB needed", ea.minimize, options)
end
tap.done()
