-- Several objectives: the fronts that `auto` and the other methods find (`quality`), a whole run
-- (`clock`) and a generation (`generations`). With --python, pymoo does the first two as well.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local devices = require("gpuea.compute.device")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local measure = require("bench.measure")
local methods = require("gpuea.optim.methods")
local problems = require("bench.front_problems")
local tables = require("gpuea.base.tables")

local METHODS = { "nsga2", "nsga3", "rvea" }
-- A population's size, and the generations that are timed.
local ON_CPU, ON_CARD =
  { { 100, 500 }, { 1000, 100 } }, { { 1e3, 1000 }, { 1e4, 1000 }, { 1e5, 40 } }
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
  for _, whole in ipairs(problems) do
    local budget = { evaluations = math.ceil(whole.options.evaluations * options.scale) }
    local p = tables.copy(whole, { options = tables.copy(whole.options, budget) })
    local function search(algorithm)
      local fronts, last = {}, nil
      for k = 1, options.repeats do
        local settings = { algorithm = algorithm, seed = options.seed + k - 1, device = device }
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
---@param count integer
---@return number seconds
---@return number bytes on the device at the end
local function generation_seconds(settings, count)
  local method, times, bytes = methods.load(settings.algorithm), {}, 0
  local tell = method.tell
  method.tell = function(state, run, ...)
    tell(state, run, ...)
    if run.state.generations % count > 0 then return end
    run.device:wait()
    times[#times + 1], bytes = ea.clock(), core.used_bytes(devices.handle(run.device))
  end
  collectgarbage() -- so that the bytes are this search's own
  local budget = { evaluations = (count + 1) * settings.population }
  local front = ea.minimize(tables.copy(by_name.dtlz2.options, settings, budget)).front
  method.tell = tell
  local volume = ea.hypervolume(checked_values(by_name.dtlz2, front), by_name.dtlz2.reference)
  assert(volume > 0.6 or settings.population < 100, "the front is wrong")
  return (times[2] - times[1]) / count, bytes
end

function parts.generations(report, device, options)
  report:table(
    ("A generation of DTLZ2 on %s"):format(device),
    { "population", "method", "generations", "microseconds", "megabytes" }
  )
  for _, case in ipairs(device.name == "cpu" and ON_CPU or ON_CARD) do
    local size, count = math.max(math.ceil(case[1] * options.scale), 4), case[2]
    for _, method in ipairs(METHODS) do
      local settings = { algorithm = method, population = size, device = device }
      local seconds, _, bytes = report:median(
        function() return generation_seconds(settings, count) end
      )
      report:row(size, method, count, 1e6 * seconds, bytes / 1e6)
    end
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
