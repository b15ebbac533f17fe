-- Several objectives: the fronts that `auto` and the other methods find (`quality`), a whole run
-- (`clock`) and a generation (`generations`). With --python, pymoo does the first two as well.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local measure = require("bench.measure")
local methods = require("gpuea.optim.methods")
local problems = require("bench.front_problems")
local tables = require("gpuea.base.tables")

local METHODS = { "nsga2", "nsga3", "rvea" }
local SAMPLES = 5 -- points at which pymoo must agree with each definition

local ZDT1 = [[
return function(x, n)
  local sum = 0
  for i = 2, n do sum = sum + x[i] end
  local g = 1 + 9 * sum / (n - 1)
  return x[1], g - math.sqrt(x[1] * g)
end
]]

local by_name = {} ---@type table<string, ea.FrontProblem>
for _, p in ipairs(problems) do
  by_name[p.name] = p
end

---@param python string
---@param job table
---@return any answer
---@return number seconds from start to exit
local function ask_python(python, job)
  local script, path = measure.unpack_peer("fronts.py"), measure.temporary_file(json.encode(job))
  local printed, seconds = measure.output_of({ "env", "OMP_NUM_THREADS=1", python, script, path })
  os.remove(script)
  os.remove(path)
  return core.read_json(printed) or error("the peer failed", 0), seconds
end

---@param p ea.FrontProblem
---@param x number[]
---@return {x: number[], values: number[], feasible: boolean}
local function sample_at(p, x)
  local worst = 0
  for _, limit in ipairs(p.options.inequalities or {}) do
    worst = math.max(worst, limit(x, #x))
  end
  return { x = x, values = { p.options.objective(x, #x) }, feasible = worst == 0 }
end

---@param p ea.FrontProblem
---@param front any points with an `x`, which the problem's own functions evaluate again
---@return number[][]
local function checked_values(p, front)
  assert(#front <= p.options.front_size, "the front is too large")
  return tables.map(front, function(point)
    local sample = sample_at(p, point.x)
    assert(sample.feasible, "a point of the front is infeasible")
    return sample.values
  end)
end

---@param p ea.FrontProblem
---@param fronts number[][][]
---@return number hypervolume the median
---@return number? igd
local function medians(p, fronts)
  local function median(f, other)
    return measure.middle(tables.map(fronts, function(front) return f(front, other) end))
  end
  return median(ea.hypervolume, p.reference), p.front and median(ea.igd, p.front)
end

---@param p ea.FrontProblem
---@param front {x: number[]}[] some points of its box
---@param seeds integer
---@return table # a job for fronts.py
local function peer_job(p, front, seeds)
  local job =
    { name = p.name, dim = p.options.dim or #p.options.lower, seeds = seeds, samples = {} }
  job.objectives, job.size, job.evaluations =
    #p.reference, p.options.front_size, p.options.evaluations
  for k = 1, math.min(SAMPLES, #front) do
    job.samples[k] = sample_at(p, front[math.ceil(k * #front / SAMPLES)].x)
  end
  return job
end

local parts = {}

function parts.quality(report, device, options)
  report:table(
    ("Fronts on %s, the median of %d seeds"):format(device, options.repeats),
    { "problem", "auto", "auto_igd", "pymoo", "pymoo_igd", unpack(METHODS) }
  )
  for _, p in ipairs(problems) do
    local function search(algorithm)
      local fronts, last = {}, nil
      for k = 1, options.repeats do
        local settings = { algorithm = algorithm, seed = options.seed + k - 1, device = device }
        settings.evaluations = math.ceil(p.options.evaluations * options.scale)
        last = ea.minimize(tables.copy(p.options, settings))
        fronts[k] = checked_values(p, last.feasible and last.front or {})
      end
      return fronts, last.front
    end
    local fronts, last = search("auto")
    local row = { p.name, medians(p, fronts) }
    if options.python then
      row[4], row[5] = medians(p, (ask_python(options.python, peer_job(p, last, options.repeats))))
    end
    for k, method in ipairs(METHODS) do
      row[5 + k] = medians(p, (search(method)))
    end
    report:row(unpack(row, 1, 5 + #METHODS))
  end
end

function parts.clock(report, _, options)
  local p, path = by_name.zdt1, os.tmpname()
  core.replace_file(path .. ".lua", ZDT1)
  local function ours()
    -- stylua: ignore
    local printed, seconds = measure.output_of({
      context.program, "run", "minimize", "--json", "--quiet", "--device", "cpu", "--threads", 1,
      "--objective", path .. ".lua", "--objectives", 2, "--dim", 30, "--lower", 0, "--upper", 1,
      "--evaluations", p.options.evaluations,
    })
    local values = checked_values(p, assert(core.read_json(printed)).front)
    assert(ea.igd(values, p.front) < 0.01, "the front is wrong")
    return seconds
  end
  local function theirs() return (select(2, ask_python(options.python, peer_job(p, {}, 1)))) end
  report:table(
    "Seconds for ZDT1 with 25,000 evaluations on one core, whole process",
    { "gpuea", "first_run", "pymoo", "ratio" }
  )
  local first, seconds, peer = ours(), report:median(ours), options.python and report:median(theirs)
  report:row(seconds, first, peer, peer and peer / seconds)
  os.remove(path .. ".lua")
  os.remove(path)
end

---The mean of a search's generations after the first, with the driver's archive but without the
---choice of the final front.
---@param settings table
---@return number seconds
local function generation_seconds(settings)
  local method, times = methods.load(settings.algorithm), {}
  local tell, count = method.tell, settings.population > 3e4 and 64 or 256
  method.tell = function(state, run, ...)
    tell(state, run, ...)
    if run.state.generations % count > 0 then return end
    run.device:wait()
    times[#times + 1] = ea.clock()
  end
  local budget = { evaluations = (count + 1) * settings.population }
  local front = ea.minimize(tables.copy(by_name.dtlz2.options, settings, budget)).front
  method.tell = tell
  local volume = ea.hypervolume(checked_values(by_name.dtlz2, front), by_name.dtlz2.reference)
  assert(volume > 0.6 or settings.population < 100, "the front is wrong")
  return (times[2] - times[1]) / count
end

function parts.generations(report, device, options)
  report:table(
    ("Microseconds for a generation of DTLZ2 on %s"):format(device),
    { "population", unpack(METHODS) }
  )
  for _, size in ipairs(device.name == "cpu" and { 1e2, 1e3 } or { 1e3, 1e4, 1e5 }) do
    local row = { math.max(math.ceil(size * options.scale), 4) }
    for k, method in ipairs(METHODS) do
      local settings = { algorithm = method, population = row[1], device = device }
      generation_seconds(settings) -- which builds the kernels
      row[1 + k] = 1e6 * report:median(function() return generation_seconds(settings) end)
    end
    report:row(unpack(row))
  end
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  for _, name in ipairs(options.sets or { "quality", "clock", "generations" }) do
    if not parts[name] then
      ea.usage_error("--sets: expected quality, clock or generations, got " .. name)
    end
    parts[name](report, device, options)
  end
end
