-- Work that no hand-fused kernel does: methods on arrays, algorithms that are written as Lua
-- kernels, and whole searches by `auto`. With --python, evosax and pyribs are timed too.
-- It runs files of examples/, so start it in the folder that has that one.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local ea = require("gpuea")
local measure = require("bench.measure")
local tables = require("gpuea.base.tables")

local PARTS = { "methods", "written", "map-elites", "cartpole", "cluster", "fit" }
local SEEDS, SEARCH_SECONDS = 5, 20

---@param x number[]
---@param n integer
---@return number
local function rosenbrock(x, n)
  local sum = 0
  for j = 2, n do
    sum = sum + 100 * (x[j] - x[j - 1] ^ 2) ^ 2 + (x[j - 1] - 1) ^ 2
  end
  return sum
end

---@param x number[]
---@return number
local function in_ball(x)
  local sum = 0
  for _, gene in ipairs(x) do
    sum = sum + gene ^ 2
  end
  return sum - #x / 2
end

local ONE_RUN = { algorithm = "cmaes", restarts = "none", instances = 1 }

-- Each has a name, a population, the variables, the generations to time on a card, and its options.
local METHODS = {
  { "de", 16384, 50, 2000, { algorithm = "de" } },
  { "constrained-de", 16384, 50, 2000, { algorithm = "de", inequalities = in_ball } },
  { "lshade", 16384, 50, 64, { algorithm = "lshade" } },
  { "cmaes", 1024, 1000, 100, tables.copy(ONE_RUN, { diagonal = false }) },
  {
    "diagonal-cmaes",
    1024,
    1e4,
    500,
    tables.copy(ONE_RUN, { diagonal = true, precision = "fp32" }),
  },
  { "openai-es", 1024, 1e4, 500, { algorithm = "openai-es", precision = "fp32" } },
}

---Times a generation of `ea.minimize` as the difference between a short search and a longer one.
---@param report ea.Report
---@param options table
---@param generations integer
---@return number seconds
---@return number spread
---@return number evaluations in a generation, on average
local function generation_seconds(report, options, generations)
  local function search(count)
    local started = ea.clock()
    local result = ea.minimize(tables.copy(options, { generations = count }))
    assert(result.stopped == "generations", "the search ended early")
    return ea.clock() - started, result
  end
  search(2)
  return report:median(function()
    local short, early = search(2)
    local long, late = search(2 + generations)
    assert(late.violation < early.violation or late.best <= early.best, "the search got worse")
    return (long - short) / generations, (late.evaluations - early.evaluations) / generations
  end)
end

---@param python string
---@param case string as peers.py takes it
---@return number? microseconds
local function time_evosax(python, case)
  local script = measure.unpack_peer("peers.py")
  local output = measure.output_of({ python, script, "evosax", case })
  os.remove(script)
  return tonumber(output:match(" ([%d.]+)\n"))
end

local parts = {} ---@type table<string, fun(report: ea.Report, device: ea.Device, options: table)>

function parts.methods(report, device, options)
  report:table(
    ("Microseconds a generation of ea.minimize on %s, Rosenbrock in Lua"):format(device),
    { "method", "population", "variables", "gpuea", "spread", "ns_an_evaluation", "evosax" }
  )
  for _, case in ipairs(METHODS) do
    local size = 2 * math.max(4, math.ceil(case[2] * options.scale / 2))
    local dim = math.max(2, math.ceil(case[3] * math.sqrt(options.scale)))
    local task = { objective = rosenbrock, dim = dim, lower = -5, upper = 5, population = size }
    tables.update(task, case[5], { device = device })
    local generations = (device.name == "cpu" or options.scale < 1) and 20 or case[4]
    local seconds, spread, evaluations = generation_seconds(report, task, generations)
    local peer = options.python
      and case[2] <= 1024
      and time_evosax(options.python, ("%s:1:%d:%d"):format(case[1], size, dim))
    report:row(case[1], size, dim, seconds * 1e6, spread, seconds / evaluations * 1e9, peer or nil)
  end
end

function parts.written(report, device, options)
  report:table(
    ("Microseconds a generation on %s, 16,384 x 100 in fp32"):format(device),
    { "algorithm", "lua_kernels", "built_in", "ratio" }
  )
  for _, row in ipairs(require("bench.written")(report, device, options.scale)) do
    report:row(unpack(row))
  end
end

---@param words (string|number)[] a command that prints the JSON of examples/map-elites.lua
---@return number evaluations a second
---@return number coverage
local function time_map_elites(words)
  local result = core.read_json((measure.output_of(words)))
    or error("the run failed: " .. table.concat(words, " "), 0)
  return result.evaluations_a_second, result.coverage
end

parts["map-elites"] = function(report, device, options)
  report:table(
    ("MAP-Elites on %s: the sphere in 100 variables, 100 x 100 cells, fp32"):format(device),
    { "library", "batch", "evaluations_a_second", "spread", "coverage" }
  )
  local batch = math.ceil((device.name == "cpu" and 2048 or 32768) * options.scale)
  -- stylua: ignore
  local words = {
    context.program, "run", "examples/map-elites.lua", "--json", "--device", device.name,
    "--dim", 100, "--cells", 100, "--batch", batch, "--precision", "fp32",
    "--generations", math.ceil((device.name == "cpu" and 300 or 3000) * options.scale),
  }
  report:row("gpuea", batch, report:median(function() return time_map_elites(words) end))
  if not options.python then return end
  local script = measure.unpack_peer("map_elites.py")
  for _, size in ipairs({ 2048, 32768 }) do
    words = { options.python, script, "--batch", size, "--generations", 2 ^ 19 / size }
    local rate, coverage = time_map_elites(words)
    report:row("pyribs", size, rate, nil, coverage)
  end
  os.remove(script)
end

---@param name string of a problem in searches.lua
---@return fun(report: ea.Report, device: ea.Device, options: table)
local function searching(name)
  return function(report, device, options)
    local function search(seed, limit)
      local form = "require('bench.searches').run(%q, %q, %d, %g)"
      local code = form:format(name, device.name, seed, limit)
      local output = measure.output_of({ context.program, "-e", code })
      local seconds, best, evaluations, stopped = output:match("(%S+)\t(%S+)\t(%S+)\t(%S+)")
      return tonumber(seconds) or error("the search failed: " .. code, 0),
        tonumber(best),
        tonumber(evaluations),
        stopped
    end
    report:table(
      ("The search %s, by auto on %s"):format(name, device),
      { "seed", "seconds", "best", "evaluations", "stopped" }
    )
    search(0, SEARCH_SECONDS * options.scale) -- which fills the kernel cache
    for seed = 1, math.min(options.repeats, SEEDS) do
      report:row(seed, search(seed, SEARCH_SECONDS * options.scale))
    end
  end
end

parts.cartpole, parts.cluster, parts.fit =
  searching("cartpole"), searching("cluster"), searching("fit")

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  for _, name in ipairs(options.sets or PARTS) do
    local part = parts[name] or error("--sets: expected some of " .. table.concat(PARTS, ", "), 0)
    part(report, device, options)
  end
end
