-- Permutations and strings of bits: how near `auto` comes to the best known values of public
-- instances in a given time, by way of the examples. With --python, pymoo's GA runs on two of them.
local core = require("gpuea.core")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local load_example = require("bench.examples")
local measure = require("bench.measure")
local tables = require("gpuea.base.tables")

---@class (private) ea.DiscreteCase
---@field name string
---@field example string
---@field file string
---@field best number the best known value
---@field given string
---@field seconds number
---@field target number a percentage above `best`

local ENDINGS = { tsp = ".tsp", qap = ".dat", ["flow-shop"] = ".fsp", vrp = ".vrp" }
local PEER_EVALUATIONS, PEER_SHARE = 1e5, 0.01 -- gpuea gets this share of the time that those take

local cases, by_name = {}, {} ---@type ea.DiscreteCase[], table<string, ea.DiscreteCase>

-- The best known values are those of TSPLIB, QAPLIB, CVRPLIB, the OR-Library and the literature.
-- stylua: ignore
for _, row in ipairs({
  { "ulysses22", "tsp", 7013, "objective", 5, 1 },
  { "bayg29", "tsp", 1610, "objective", 5, 1 },
  { "att48", "tsp", 10628, "objective", 5, 1 },
  { "berlin52", "tsp", 7542, "objective", 5, 1 },
  { "ftv70", "tsp", 1950, "objective", 5, 1, ".atsp" },
  { "gr96", "tsp", 55209, "objective", 5, 1 },
  { "kroA100", "tsp", 21282, "objective", 5, 1 },
  { "gr120", "tsp", 6942, "objective", 5, 1 },
  { "ch150", "tsp", 6528, "objective", 5, 1 },
  { "pcb442", "tsp", 50778, "moves", 5, 0.3 },
  { "pr1002", "tsp", 259045, "moves", 30, 1 },
  { "nug30", "qap", 6124, "moves", 2, 0 },
  { "tai35a", "qap", 2422002, "moves", 2, 0 },
  { "sko49", "qap", 23386, "moves", 2, 0 },
  { "tai50b", "qap", 458821517, "moves", 2, 0 },
  { "tai50a", "qap", 4938796, "moves", 5, 0.6 },
  { "ta031", "flow-shop", 2724, "objective" },
  { "ta051", "flow-shop", 3846, "objective", 10, 1 },
  { "X-n101-k25", "vrp", 27591, "objective", 10, 1 },
  { "G1", "max-cut", 11624, "moves", 5, 0 },
  { "G14", "max-cut", 3064, "moves", 5, 0.2 },
  { "mknapcb1-00", "knapsack", 24381, "constraints", 5, 0.1 },
  { "mknapcb5-00", "knapsack", 59187, "constraints", 5, 0.1 },
}) do
  local case = { name = row[1], example = row[2], best = row[3], given = row[4], seconds = row[5] }
  case.target, case.file = row[6], row[1] .. (row[7] or ENDINGS[row[2]] or ".txt")
  by_name[case.name], cases[#cases + 1] = case, case.seconds and case
end

---@param case ea.DiscreteCase
---@param folder string
---@return table<string, any> # options of `ea.minimize`
local function problem_of(case, folder)
  local path = folder .. "/" .. case.file
  path = not core.is_plain_file(path) and core.is_plain_file(path .. ".gz") and path .. ".gz"
    or path
  return (load_example(case.example, { data = path, objective_only = case.given == "objective" }))
end

---Has LuaJIT evaluate a point again.
---@param problem table<string, any>
---@param x integer[]
---@param claimed number
local function check(problem, x, claimed)
  local items = problem.permutation and tables.positions(x)
  for k = 1, problem.permutation or problem.dim do
    assert(items and items[k] or not items and (x[k] == 0 or x[k] == 1), "that is no genome")
  end
  assert(problem.objective(x, #x) == claimed, "the value is not that of the point")
  for _, excess in ipairs(problem.inequalities or {}) do
    assert(excess(x, #x) <= 0, "the point is infeasible")
  end
end

---@param case ea.DiscreteCase
---@param value number
---@return number # the percentage by which it is worse than the best known value
local function gap_of(case, value) return 100 * math.abs(value - case.best) / case.best end

---Each search's time is the whole call's, with its kernels already built.
---@param problem table<string, any>
---@param settings table<string, any>
---@param options table<string, any>
---@return table<string, number>[] # the best value, seconds and evaluations of each seed
local function runs_of(problem, settings, options)
  ea.minimize(tables.copy(problem, settings, { generations = 2, seconds = 1 }))
  local runs = {}
  for k = 1, options.repeats do
    local started = ea.clock()
    local result = ea.minimize(tables.copy(problem, settings, { seed = options.seed + k - 1 }))
    runs[k] = { best = result.best, evaluations = result.evaluations }
    runs[k].seconds = ea.clock() - started
    if result.feasible then
      check(problem, result.x, result.best)
    else -- A very short limit can end a search before it has a feasible point.
      runs[k].best = problem.maximize and -math.huge or math.huge
    end
  end
  return runs
end

---@param runs table[]
---@param key string
---@return number
local function median(runs, key) return measure.middle(tables.pluck(runs, key)) end

---@param report ea.Report
---@param case ea.DiscreteCase
---@param device ea.Device
---@param options table<string, any>
local function measure_case(report, case, device, options)
  local problem, limit = problem_of(case, options.data), case.seconds * options.scale
  local sign = problem.maximize and -1 or 1
  local goal = case.best * (1 + sign * case.target / 100)
  local settings =
    { device = device, seconds = limit, target = options.until_target and goal or nil }
  local runs, met, worst = runs_of(problem, settings, options), 0, -math.huge
  for _, run in ipairs(runs) do
    run.gap = 100 * (sign * run.best - sign * case.best) / case.best
    run.rate, worst = run.evaluations / run.seconds / 1e6, math.max(worst, run.gap)
    met = met + (sign * run.best <= sign * goal and 1 or 0)
  end
  -- stylua: ignore
  report:row(case.name, case.given, limit, case.target, median(runs, "gap"), worst, met,
    median(runs, "seconds"), median(runs, "rate"))
end

---@param case ea.DiscreteCase
---@param options table<string, any>
---@return {x: integer[], best: number, seconds: number}[] # for each seed
local function peer_runs(case, options)
  local job = { path = options.data .. "/" .. case.file, seeds = options.repeats }
  job.evaluations = math.ceil(PEER_EVALUATIONS * options.scale)
  local script, path = measure.unpack_peer("discrete.py"), measure.temporary_file(json.encode(job))
  local printed = measure.output_of({ "env", "OMP_NUM_THREADS=1", options.python, script, path })
  os.remove(script)
  os.remove(path)
  return core.read_json(printed) or error("the peer failed", 0)
end

---@param report ea.Report
---@param options table<string, any>
local function compare_with_pymoo(report, options)
  report:table(
    "On one core, with only the objective: percent above the optimum, and seconds",
    { "instance", "pymoo_gap", "pymoo_seconds", "gap", "seconds", "seconds_to_beat_pymoo" }
  )
  local device = assert(ea.device("cpu", { threads = 1 }))
  for _, case in ipairs({ by_name.kroA100, by_name.ta031 }) do
    local problem, theirs = problem_of(case, options.data), peer_runs(case, options)
    for _, run in ipairs(theirs) do
      check(problem, run.x, run.best)
    end
    local best, seconds = median(theirs, "best"), median(theirs, "seconds")
    local ours = runs_of(problem, { device = device, seconds = PEER_SHARE * seconds }, options)
    local better = math.max(best - 1, case.best)
    local quick = runs_of(problem, { device = device, seconds = seconds, target = better }, options)
    -- stylua: ignore
    report:row(case.name, gap_of(case, best), seconds, gap_of(case, median(ours, "best")),
      median(ours, "seconds"), median(quick, "best") <= better and median(quick, "seconds") or nil)
  end
end

---@param sets string[] names of instances or of examples, or pymoo
---@return ea.DiscreteCase[]
local function chosen_cases(sets)
  return tables.joined(tables.map(sets, function(name)
    local found = tables.filter(cases, function(c) return c.name == name or c.example == name end)
    if not found[1] and name ~= "pymoo" then
      local form = "--sets: expected pymoo, an example such as tsp, or one of %s, got %s"
      ea.usage_error(form:format(table.concat(tables.pluck(cases, "name"), ", "), name))
    end
    return found
  end))
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  if not options.data then ea.usage_error("--data: this suite needs the instances' folder") end
  local chosen = options.sets and chosen_cases(options.sets) or cases
  local named = options.sets and tables.positions(options.sets).pymoo
  if named and not options.python then ea.usage_error("--sets: pymoo needs --python") end
  if chosen[1] then
    local title = "Percent worse than the best known value on %s, the median of %d seeds"
    -- stylua: ignore
    report:table(title:format(device, options.repeats), { "instance", "given", "limit", "target",
      "gap", "worst_gap", "seeds_on_target", "seconds", "million_moves_a_second" })
  end
  for _, case in ipairs(chosen) do
    measure_case(report, case, device, options)
  end
  if named or options.python and not options.sets then compare_with_pymoo(report, options) end
end
