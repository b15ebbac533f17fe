-- Fits: NIST's problems with no start (`nist`, from the folder --data), and many small fits from a
-- given start (`batch`). With --python, SciPy does the same work, and `gpuea.curve_fit` the batch.
local core = require("gpuea.core")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local measure = require("bench.measure")
local nist = require("bench.nist")
local tables = require("gpuea.base.tables")

local FITS, POINTS, NOISE = 100000, 100, 0.05
local PEAK, START = "a * exp(-0.5 * ((x - b) / c)^2) + d", { 2, 5, 1, 0.5 }

local function peak(p, x) return p[1] * math.exp(-0.5 * ((x - p[2]) / p[3]) ^ 2) + p[4] end

---@param python string
---@param job table
---@return any
local function ask_python(python, job)
  local script, path = measure.unpack_peer("fitting.py"), measure.temporary_file(json.encode(job))
  local printed = measure.output_of({ python, script, path })
  os.remove(script)
  os.remove(path)
  return core.read_json(printed) or error("the peers failed", 0)
end

---@param problem table
---@param fits table[]
---@return integer solved to 6 digits of every parameter
---@return number digits the fewest of any parameter
---@return number error_digits
local function score(problem, fits)
  local solved, least, least_of_errors = 0, math.huge, math.huge
  for _, fit in ipairs(fits) do
    local digits, of_errors = nist.digits(problem, fit)
    solved = solved + (digits >= 6 and 1 or 0)
    least, least_of_errors = math.min(least, digits), math.min(least_of_errors, of_errors)
  end
  return solved, math.floor(10 * least) / 10, math.floor(10 * least_of_errors) / 10
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
local function run_nist(report, device, options)
  local problems = tables.map(
    nist.PROBLEMS,
    function(entry) return nist.read(options.data, entry) end
  )
  local peers = options.python
    and ask_python(options.python, { nist = problems, seeds = options.repeats })
  report:table(
    ("NIST on %s, %d seeds; `given` is from NIST's two starts, `random` from the box"):format(
      device,
      options.repeats
    ),
    {
      "problem",
      "solved",
      "digits",
      "error_digits",
      "cpu_seconds",
      "given",
      "scipy_random",
      "scipy_given",
    }
  )
  for p, problem in ipairs(problems) do
    local fits, started = {}, os.clock()
    for seed = 1, options.repeats do
      fits[seed] = ea.fit(tables.copy(problem.options, { seed = seed, device = device }))
    end
    local seconds, solved, digits, of_errors = (os.clock() - started) / #fits, score(problem, fits)
    local random, given =
      peers and score(problem, peers[p].random), peers and score(problem, peers[p].given)
    local function from(start)
      return ea.fit(tables.copy(problem.options, { start = start, device = device }))
    end
    local own = score(problem, tables.map(problem.starts, from))
    report:row(nist.PROBLEMS[p][1], solved, digits, of_errors, seconds, own, random, given)
  end
end

---@param count integer
---@param device ea.Device
---@return ea.Array outputs
---@return number[] inputs
local function noisy_peaks(count, device)
  local outputs, inputs = ea.array { rows = count, columns = POINTS, device = device }, {}
  for j = 1, POINTS do
    inputs[j] = 10 * (j - 1) / (POINTS - 1)
  end
  ea.kernel(function(i, y)
    local p =
      { 1 + 2 * math.random(), 4 + 2 * math.random(), 0.7 + 0.8 * math.random(), math.random() }
    for j = 1, POINTS do
      y[i][j] = peak(p, inputs[j]) + NOISE * ea.normal()
    end
  end)(outputs)
  return outputs, inputs
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
local function run_batch(report, device, options)
  local count = math.ceil(FITS * options.scale)
  local outputs, inputs = noisy_peaks(count, device)
  report:table(
    ("%d fits of 4 parameters to %d points on %s, with covariances"):format(count, POINTS, device),
    { "form", "seconds", "cpu_seconds", "first_call" }
  )
  for _, form in ipairs({ { "ea.fit, formula", PEAK }, { "ea.fit, Lua function", peak } }) do
    local cpu = {}
    local function sample()
      local started, used = ea.clock(), os.clock()
      local fits = ea.fit {
        model = form[2],
        inputs = inputs,
        outputs = outputs,
        start = START,
        residuals = false,
        device = device,
      }
      ---@cast fits ea.Fits
      local variance = fits.rss:mean() / (POINTS - #START)
      cpu[#cpu + 1] = os.clock() - used
      local right = math.abs(variance / NOISE ^ 2 - 1) < 1 / math.sqrt(count)
      assert(right and fits.converged:min() == 1, "the fits are wrong")
      return ea.clock() - started
    end
    local first = sample()
    report:row(form[1], report:median(sample), measure.middle(cpu), first)
  end
  local job = { fits = count, device = device.name, repeats = options.repeats }
  for _, row in ipairs(options.python and ask_python(options.python, job) or {}) do
    report:row(unpack(row))
  end
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  local parts = tables.positions(options.sets or { "batch", options.data and "nist" })
  if parts.nist and not options.data then
    ea.usage_error("nist needs --data, a folder of NIST's files")
  end
  if parts.nist then run_nist(report, device, options) end
  if parts.batch then run_batch(report, device, options) end
end
