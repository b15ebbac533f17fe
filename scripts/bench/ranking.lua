-- Times the Pareto primitives. Its parts are `ranks`, `selection` and `hypervolume`. With --python,
-- moocore does the same work on one core, and its results must agree. One core is timed in CPU
-- seconds, so that other processes matter less.
local core = require("gpuea.core")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local measure = require("bench.measure")

local REFERENCE = 1.1
local BATCH_SECONDS = 0.01

---@param objectives integer
---@param item fun(): number
---@return number[]
local function point_of(objectives, item)
  local point = {}
  for m = 1, objectives do
    point[m] = item()
  end
  return point
end

---@type table<string, fun(objectives: integer): number[]>
local SHAPES = {
  cube = function(objectives) return point_of(objectives, math.random) end,
  -- No point dominates another.
  sphere = function(objectives)
    local point, square = point_of(objectives, math.random), 0
    for m = 1, objectives do
      square = square + point[m] ^ 2
    end
    for m = 1, objectives do
      point[m] = point[m] / math.sqrt(square)
    end
    return point
  end,
  -- Each point is a front.
  chain = function(objectives)
    local value = math.random()
    return point_of(objectives, function() return value end)
  end,
}

---@class (private) ea.RankingCase
---@field [1] string shape
---@field [2] integer points
---@field [3] integer objectives
---@field card_only? boolean

-- stylua: ignore
---@type table<string, ea.RankingCase[]>
local CASES = {
  ranks = {
    { "cube", 200, 2 }, { "cube", 200, 3 }, { "cube", 20000, 2 }, { "cube", 20000, 3 },
    { "cube", 20000, 5 }, { "sphere", 20000, 2 }, { "sphere", 20000, 3 }, { "sphere", 20000, 5 },
    { "chain", 5000, 3 },
  },
  selection = {
    { "cube", 200, 2 }, { "cube", 2000, 3 }, { "sphere", 2000, 3 }, { "cube", 20000, 3 },
    { "sphere", 20000, 3 }, { "cube", 200000, 3, card_only = true },
    { "sphere", 200000, 3, card_only = true },
  },
  hypervolume = {
    { "sphere", 20000, 2 }, { "sphere", 20000, 3 }, { "sphere", 1000, 4 }, { "sphere", 200, 5 },
    { "sphere", 100, 8 },
  },
}

---@param case ea.RankingCase
---@param scale number
---@return number[][]
local function points_of(case, scale)
  local points = {}
  math.randomseed(1)
  for i = 1, math.ceil(case[2] * scale) do
    points[i] = SHAPES[case[1]](case[3])
  end
  return points
end

---@param report ea.Report
---@param device ea.Device
---@param call fun()
---@return number microseconds for one of many calls, queued back to back
local function time_of(report, device, call)
  local clock = device.name == "cpu" and device.threads == 1 and os.clock or ea.clock
  local function seconds(calls)
    local start = clock()
    for _ = 1, calls do
      call()
    end
    device:wait()
    return (clock() - start) / calls
  end
  seconds(1)
  local calls = math.ceil(BATCH_SECONDS / math.max(seconds(1), 1e-5))
  return 1e6 * report:median(function() return seconds(calls) end)
end

---@param python string?
---@param job table
---@return number? microseconds
---@return number[]? result
local function ask_moocore(python, job)
  if not python then return nil end
  local script, path = measure.unpack_peer("ranking.py"), measure.temporary_file(json.encode(job))
  local printed = measure.output_of({ python, script, path })
  os.remove(script)
  os.remove(path)
  local answer = core.read_json(printed) or error("moocore failed in " .. python, 0)
  return answer.seconds * 1e6, answer.result
end

---@alias (private) ea.RankingPart fun(report: ea.Report, values: ea.Array, options: table): ...

---@type ea.RankingPart
local function time_ranks(report, values, options)
  local into = ea.array({ like = values, rows = values.rows, type = "integer" })
  local own = time_of(
    report,
    values.device,
    function() ea.pareto_ranks(values, { into = into }) end
  )
  local job = { primitive = "ranks", points = values:get(), repeats = options.repeats }
  local peer, ranks = ask_moocore(options.python, job)
  ranks = ranks or ea.pareto_ranks(job.points)
  assert(table.concat(into:get(), " ") == table.concat(ranks, " "), "the ranks differ")
  return into:max(), own, peer
end

-- This is what NSGA-II asks for: the better half of the points, and their distances.
---@type ea.RankingPart
local function time_selection(report, values)
  local ranks = ea.array({ like = values, rows = values.rows, type = "integer" })
  local distances = ea.array({ like = ranks, type = "fp64" })
  local half = { enough = math.ceil(values.rows / 2), into = ranks }
  local crowding = { ranks = ranks, into = distances }
  return time_of(report, values.device, function() ea.pareto_ranks(values, half) end),
    time_of(report, values.device, function() ea.crowding_distances(values, crowding) end)
end

---@type ea.RankingPart
local function time_hypervolume(report, values, options)
  local into = ea.array({ like = values, rows = 1 })
  local reference = point_of(values.columns, function() return REFERENCE end)
  local function measured(exact)
    local settings = { exact = exact, into = into }
    local time = time_of(
      report,
      values.device,
      function() ea.hypervolume(values, reference, settings) end
    )
    return time, into:get()[1]
  end
  local own, volume = measured(true)
  local job = { primitive = "hypervolume", points = values:get(), reference = reference }
  job.repeats = options.repeats
  local peer, result = ask_moocore(options.python, job)
  assert(not result or math.abs(result[1] - volume) <= 1e-10 * volume, "the volumes differ")
  if values.columns <= 3 then return own, peer end
  local time, estimate = measured(false)
  return own, peer, time, 100 * math.abs(estimate / volume - 1)
end

local PARTS = {
  { name = "ranks", time = time_ranks, "fronts", "us", "moocore_us" },
  { name = "selection", time = time_selection, "ranks_us", "crowding_us" },
  {
    name = "hypervolume",
    time = time_hypervolume,
    "us",
    "moocore_us",
    "estimate_us",
    "error_percent",
  },
}

---@param report ea.Report
---@param device ea.Device
---@param options table
return function(report, device, options)
  local wanted = {}
  for _, name in ipairs(options.sets or { "ranks", "selection", "hypervolume" }) do
    if not CASES[name] then ea.usage_error("--sets: expected ranks, selection or hypervolume") end
    wanted[name] = true
  end
  for _, part in ipairs(PARTS) do
    local name, time = part.name, part.time
    if wanted[name] then report:table(name, { "shape", "points", "objectives", unpack(part) }) end
    for _, case in ipairs(wanted[name] and CASES[name] or {}) do
      if device.name ~= "cpu" or not case.card_only then
        local values = ea.array({ values = points_of(case, options.scale), device = device })
        report:row(case[1], values.rows, case[3], time(report, values, options))
      end
    end
  end
end
