#!/usr/bin/env t/run
-- Wrong arguments give errors that name the cause, and no call can crash the process.
local core = require("gpuea.core")
local tables = require("tables")
local tap = require("tap")

local function handle_of(instance)
  return require("gpuea.base.object").state(instance, getmetatable(instance), "test").handle
end

math.randomseed(1)
local data = tables.random(200, { "few", "seven" }, 2)
local rows = ea.upload(data)

for _, case in ipairs({
  { {}, "rule 1: class: expected text, got nil" },
  { { class = "c9" }, 'rule 1: class: no row has the value "c9"' },
  { { class = "c1", x9 = {} }, 'rule 1: there is no attribute "x9"' },
  { { class = "c1", y = {} }, 'there is no attribute "y"' },
  { { class = "c1", x1 = 3 }, "rule 1: x1: expected a condition" },
  { { class = "c1", x1 = { mini = 3 } }, "takes min and max" },
  { { class = "c1", x1 = { min = 0 / 0 } }, "rule 1: x1: expected a number" },
  { { class = "c1", x2 = { min = 3 } }, "takes a list of values" },
  { { class = "c1", x2 = { "v0" } }, 'rule 1: x2: no row has the value "v0"' },
  { { class = "c1", x2 = { "v1", except = { "v2" } } }, "either a list of values or except" },
  { { class = "c1", x1 = {}, [1] = {} }, "x1 has two conditions" },
}) do
  tap.raises(case[2], rows.evaluate, rows, { case[1] })
end
tap.raises("put it in braces", rows.evaluate, rows, { class = "c1" })
tap.raises(
  'upload: unknown option "stratas" (did you mean strata?)',
  ea.upload,
  data,
  { stratas = 2 }
)
tap.raises("upload: expected a data set, got uploaded rows", ea.upload, rows)
tap.raises("needs a CUDA device", ea.upload, data, { counting = "published", device = "cpu" })
tap.raises("evaluate: expected uploaded rows, got a table", rows.evaluate, {})
tap.raises("the stratum is of other rows", rows.evaluate, rows, {}, ea.upload(data):stratum(1))
tap.raises(
  "size: expected a whole number from 1 to 1000000, got 0",
  ea.rule_population,
  rows,
  { size = 0 }
)
tap.raises("expected it to return a number", ea.rule_population, rows, { fitness = function() end })

local population = ea.rule_population(rows, { size = 8, default_class = "c1" })
tap.is(
  core.best_of_run(handle_of(population), 1),
  { slot = 1, error = 0, weight = 0 },
  "verdicts can be read before the first one"
)
population:breed()
tap.raises("evaluate the last children first", population.breed, population)
data:free()
rows:free()
rows:free()
population:evaluate()
tap.is(population:best().class, "c2", "a population outlives its rows and their data")
tap.raises("has been freed", rows.count, rows)
tap.raises("has been freed", ea.upload, data)
population:free()
tap.raises("has been freed", population.best, population)

for _, device_name in ipairs({ "cpu", tap.card() and "cuda" }) do
  data = tables.random(20000, { "byte", "byte" }, 2)
  local tight = ea.device(device_name, { memory = 1e5 })
  if device_name == "cpu" then
    tap.raises("out of host memory", ea.upload, data, { device = tight })
  end
  local roomy = ea.device(device_name, { memory = 5e6 })
  collectgarbage("stop")
  for _ = 1, 12 do
    ea.upload(data, { device = roomy })
  end
  collectgarbage("restart")
  collectgarbage()
  collectgarbage()
  tap.is(
    core.used_bytes(require("gpuea.compute.device").handle(roomy)),
    0,
    device_name .. ": the collector frees device memory"
  )
end

require("gpuea.base.context").quiet = true

-- Given the chance, these would replay 2^31 times, sleep, and write files named by the pool.
local SPARED = { free = true, replay = true, pause = true, replace_file = true }
SPARED.attempt, SPARED.interrupt = true, true -- which change or imitate Ctrl-C

-- In a fixed order, so that a seed repeats.
local function callable(module)
  local names, functions = {}, {}
  for name, f in pairs(module) do
    if type(f) == "function" and not SPARED[name] then names[#names + 1] = name end
  end
  table.sort(names)
  for i, name in ipairs(names) do
    functions[i] = module[name]
  end
  return ipairs(functions)
end

-- Calls everything, public and private, with arguments from a pool of the right and the wrong.
local function call_at_random(functions, instances, pool)
  local raw = {}
  for _, instance in ipairs(instances) do
    raw[#raw + 1] = handle_of(instance)
    for _, method in callable(getmetatable(instance)) do
      functions[#functions + 1] = function(...) return method(instance, ...) end
    end
  end
  for _, f in callable(core) do
    for _, handle in ipairs(raw) do
      functions[#functions + 1] = function(...) return f(handle, ...) end
    end
    functions[#functions + 1] = f
  end
  local done = 0
  for _ = 1, 4000 do
    local function pick() return pool[math.random(#pool + 12)] end
    done = done + (pcall(functions[math.random(#functions)], pick(), pick(), pick()) and 1 or 0)
  end
  return done
end

local function fuzz_rules(device)
  data = tables.random(70, { "few?", "seven", "wide" }, 3)
  rows = ea.upload(data, { strata = 3, device = device })
  population = ea.rule_population(rows, { size = 5, runs = 2 })
  local cycle, part = {}, ea.folds(data, 70)[1].test
  cycle[1], cycle.x1, cycle.class = cycle, cycle, "c1"
  -- stylua: ignore
  local pool = {
    0, 1, 2, 3, -1, 0.5, 2 ^ 31, 2 ^ 53, 1e308, math.huge, 0 / 0, true, false, "", "c1",
    "cpu", "find_best", "evaluation", "a\0b", "%s%n", {}, { {} }, cycle, { cycle }, print, io.stdout,
    newproxy(), require("ffi").new("int64_t"), { class = "c1" },
    { { class = "c2", x1 = { max = 4.5 }, x3 = { except = {} } } },
    { class = "c2", x1 = { min = 7 } },
    { { default = "c1" }, { { class = "c2", x2 = { "v1" } }, default = "c1" } },
    { class_weights = { c1 = 2 } }, { target = "x1", weights = "x2" },
    { size = 3, runs = 3 }, { strata = 1000 }, { levels = 8 }, { tournament = 9 }, { like = data },
    { copies = 3, class_weights = { c2 = 0 } }, { goals = { { m = 1 } } }, "tail", "remove", ("1"):rep(70),
    { { m = 0, cost = 0, default_class = 0 } }, { { rule = { class = "c1", x1 = { min = 99 }, x3 = {} } } },
    { 1 }, { false }, { data }, { part, data }, { { { class = "c2" }, default = "c1" } },
    data, part, rows, population, rows:stratum(2), device,
  }
  local functions = {
    ea.load,
    ea.folds,
    function(...) return part.data(...) end,
    ea.upload,
    ea.rule_population,
    ea.accuracy,
    ea.describe_rules,
    ea.data,
    ea.refine,
    ea.model,
    ea.device,
    ea.options,
  }
  return call_at_random(functions, { data, rows, population, device }, pool)
end

local function fuzz_populations(device)
  local problem = ea.problem({ objective = "sphere", dim = 2 })
  local instances = {
    ea.population(problem, { size = 3, layout = "s4-float4", device = device }),
    ea.islands(problem, { count = 3, size = 3, device = device }),
    ea.pso(problem, { size = 3, device = device }),
  }
  -- stylua: ignore
  local pool = {
    0, 1, 2, 3, 9, 10, -1, 0.5, 2 ^ 53, math.huge, 0 / 0, true, false, "", "ring", {}, { {} },
    { 1, 2, 3 }, { 0 / 0, math.huge }, { { 1, 2 } }, { { 1, 2 }, { 1 } }, { { 9, 0 / 0 } },
    print, { size = 3 }, { count = 4 },
    { topology = "torus", count = 3 }, { topology = "full", count = 0 },
    { topology = "random", count = 2, every = 1, asynchronous = true },
    { objective = "ackley", dim = 1 }, problem, device, unpack(instances),
  }
  return call_at_random({ ea.problem, ea.population, ea.ga, ea.islands, ea.pso }, instances, pool)
end

local function fuzz_arrays(device)
  local swarm = ea.pso(ea.problem({ objective = "sphere", dim = 2 }), { size = 3, device = device })
  local instances = {
    ea.array({ values = { 3, 1, 2 }, device = device }),
    ea.array({ rows = 3, columns = 2, type = "fp32", device = device }),
    ea.array({ rows = 2, type = "integer", device = device }),
    swarm:arrays(),
  }
  local kernel, steps =
    ea.kernel(function(i, a) a[i] = a[i + 1] end), ea.record(function() swarm:run(1) end)
  -- stylua: ignore
  local pool = {
    0, 1, 3, -1, 0.5, 2 ^ 53 + 2, 0 / 0, true, "", "sum", "rank", "none.c", {}, { {} }, { 1, 2 }, { 1, 2, 2 ^ 40 },
    { { 1, 2 }, { 3, 4 }, { 5, "6" } }, { rows = 2 }, { like = swarm }, { values = { {} } }, { rows = 2 ^ 30, columns = 1e7 },
    swarm, kernel, device, unpack(instances),
  }
  local functions =
    { ea.array, ea.kernel, ea.record, function(a) kernel(a) end, function(n) steps:run(n) end }
  return call_at_random(functions, instances, pool)
end

for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  for k, fuzz in callable({
    rules = fuzz_rules,
    populations = fuzz_populations,
    arrays = fuzz_arrays,
  }) do
    local done = 0
    for _ = 1, device.name == "cpu" and 8 or 1 do
      done = done + fuzz(device)
    end
    tap.ok(done > 100, ("random calls, set %d, on %s"):format(k, device.name))
  end
end

local Long = require("gpuea.base.object").class("a long text")
function Long.__tostring()
  local long = ("%s%s"):format(("x"):rep(1e5), "y")
  collectgarbage()
  collectgarbage()
  return long
end
local formatted = 0
for _ = 1, 20 do
  formatted = formatted + #("%s."):format(setmetatable({}, Long))
end
tap.is(formatted, 20 * 100002, "an object can be formatted while the collector runs")
tap.done()
