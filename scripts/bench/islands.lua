-- The tables of Pospichal, Jaros and Schwarz (2010), and the speed of the island GA.
local ea = require("gpuea")
local measure = require("bench.measure")

local FUNCTIONS = { "rosenbrock", "michalewicz", "griewank" }
local BOXES =
  { rosenbrock = { -5.12, 5.12 }, michalewicz = { 0, math.pi }, griewank = { -5.12, 5.12 } }
local SCHEDULE = { every = 10, count = 3 }

-- Table 2: the mean best at 2 to 10 genes, on one island and on 1024.
-- stylua: ignore
local PAPER = {
  rosenbrock = { { 3.468, 4.996, 4.997, 17.332, 56.045, 42.509, 155.233, 131.737, 184.370 },
    { 7.57e-7, 0.447, 0.494, 2.042, 4.313, 6.903, 9.257, 12.045, 15.379 } },
  michalewicz = { { -1.768, -2.336, -2.748, -3.184, -3.654, -3.646, -3.805, -4.830, -5.009 },
    { -1.801, -2.760, -3.696, -4.628, -5.440, -6.163, -6.659, -7.136, -7.649 } },
  griewank = { { 0.0020, 0.0048, 0.0188, 0.0414, 0.0570, 0.0620, 0.1360, 0.1444, 0.1758 },
    { 3.99e-12, 1.06e-8, 1.22e-7, 0.0001, 0.0005, 0.0012, 0.0027, 0.0042, 0.0058 } },
}

-- Table 1: the most that a GTX 285 did, in 10^9 IIGG/s, without and with fast math.
local PAPER_PEAKS =
  { rosenbrock = { 18.669, 24.288 }, michalewicz = { 12.937, 19.4 }, griewank = { 14.496, 20.92 } }

---@param name string
---@param genes integer
---@param precision string
---@param fast_math? boolean
---@return ea.Problem
local function problem_of(name, genes, precision, fast_math)
  local lower, upper = unpack(BOXES[name])
  return ea.problem({
    objective = name,
    dim = genes,
    lower = lower,
    upper = upper,
    precision = precision,
    fast_math = fast_math,
  })
end

---@param problem ea.Problem
---@param count integer
---@param runs integer
---@param device ea.Device
---@return number
local function mean_best(problem, count, runs, device)
  local sum = 0
  for seed = 1, runs do
    local islands = ea.islands(problem, { count = count, size = 32, seed = seed, device = device })
    islands:run(100, SCHEDULE)
    sum = sum + islands:best()
    islands:free()
  end
  return sum / runs
end

---@param report ea.Report
---@param device ea.Device
---@param runs integer
local function quality(report, device, runs)
  for _, name in ipairs(FUNCTIONS) do
    report:table(
      ("Table 2: mean best of %d runs, %s in [%.4g, %.4g], fp64"):format(
        runs,
        name,
        unpack(BOXES[name])
      ),
      {
        "genes",
        "paper_one_island",
        "one_island",
        "paper_1024_islands",
        "on_1024_islands",
        "as_good",
      }
    )
    for genes = 2, 10 do
      local problem, alone, many = problem_of(name, genes, "fp64"), unpack(PAPER[name])
      local best = mean_best(problem, 1024, runs, device)
      report:row(
        genes,
        alone[genes - 1],
        mean_best(problem, 1, runs, device),
        many[genes - 1],
        best,
        best <= many[genes - 1] and "yes" or "no"
      )
    end
  end
end

---Individuals times islands times genes times generations a second, in 10^9.
---@param problem ea.Problem
---@param shape {count: integer, size: integer, device: ea.Device}
---@return number
local function iigg(problem, shape)
  local islands, least = ea.islands(problem, shape), math.huge
  for _ = 1, 3 do
    least = math.min(least, measure.run_seconds(islands, 100))
  end
  islands:free()
  return islands.size * problem.dim * 100 / least / 1e9
end

---@param report ea.Report
---@param device ea.Device
---@param most integer islands
local function sweep(report, device, most)
  local on_card = device.name ~= "cpu"
  local rows = {
    { ea.device("cpu", { threads = 1 }), "cpu, 1 thread" },
    { ea.device("cpu"), "cpu, all threads" },
  }
  if on_card then
    rows[3], rows[4] = { device, device.name, paper = 1 }, { device, device.name, paper = 2 }
  end
  report:table(
    ("Table 1: 10^9 IIGG/s at 2 genes in fp32, islands of 2 to 256, 1 to %d of them"):format(most),
    { "function", "device", "fast_math", "least", "most", "paper_most" }
  )
  for _, name in ipairs(FUNCTIONS) do
    for _, row in ipairs(rows) do
      local problem, low, high = problem_of(name, 2, "fp32", row.paper == 2), math.huge, 0
      for size = 1, 8 do
        for count = 0, math.log(most, 2) + 1e-9 do
          local rate = iigg(problem, { count = 2 ^ count, size = 2 ^ size, device = row[1] })
          low, high = math.min(low, rate), math.max(high, rate)
        end
      end
      report:row(
        name,
        row[2],
        row.paper == 2 and "yes" or "no",
        low,
        high,
        PAPER_PEAKS[name][row.paper]
      )
    end
  end
end

---@param report ea.Report
---@param device ea.Device
local function galib(report, device)
  report:table(
    "One core, Rosenbrock in fp32, 16 islands of 128: 10^6 IIGG/s",
    { "genes", "galib", "gpuea", "ratio" }
  )
  local program = measure.build_peer("galib.cpp", "c++ -O3 -march=native -w -o %s -x c++ %s -lga")
  if not program then
    return ea.notice("skipping GAlib, which needs a C++ compiler and libga-dev")
  end
  for _, genes in ipairs({ 2, 10 }) do
    local problem = ea.problem({ objective = "rosenbrock", dim = genes, precision = "fp32" })
    local ours, theirs, work = {}, {}, 16 * 128 * genes * 100
    for i = 1, report.repeats do -- in turn, so that both meet the same load
      local printed = measure.output_of({ program, 16, 128, genes, 100 })
      theirs[i] = work / tonumber(printed:match("%S+")) / 1e6
      local islands = ea.islands(problem, { count = 16, size = 128, device = device })
      ours[i] = work / measure.run_seconds(islands, 100) / 1e6
    end
    local own, peer = measure.middle(ours), measure.middle(theirs)
    report:row(genes, peer, own, own / peer)
  end
  os.remove(program)
end

---@param report ea.Report
---@param device ea.Device
---@param count integer
local function speed(report, device, count)
  report:table(
    ("%d islands of 128 on %s, fp32 with fast math, 3 migrants every 10 generations"):format(
      count,
      device
    ),
    { "function", "genes", "migration", "microseconds", "spread", "giga_iigg", "time_ratio" }
  )
  for _, name in ipairs({ "rosenbrock", "griewank" }) do
    for _, genes in ipairs({ 2, 10 }) do
      local problem, alone = problem_of(name, genes, "fp32", true), nil
      for _, kind in ipairs({ "none", "ring", "asynchronous", "torus" }) do
        local schedule = {
          every = 10,
          count = 3,
          asynchronous = kind == "asynchronous",
          topology = kind == "torus" and kind or "ring",
        }
        local seconds, spread = report:generation_seconds(
          function() return ea.islands(problem, { count = count, size = 128, device = device }) end,
          kind ~= "none" and schedule or nil
        )
        alone = alone or seconds
        report:row(
          name,
          genes,
          kind,
          seconds * 1e6,
          spread,
          count * 128 * genes / seconds / 1e9,
          seconds / alone
        )
      end
    end
  end
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  local islands = math.ceil(1024 * options.scale)
  quality(report, device, math.ceil(100 * options.scale))
  sweep(report, device, islands)
  speed(report, device, islands)
  galib(report, assert(ea.device("cpu", { threads = 1 })))
end
