-- Times the examples that write an algorithm as Lua kernels, against the built-in algorithms.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local ea = require("gpuea")
local measure = require("bench.measure")

-- A card runs enough generations that loading and recording a graph count for little.
local SIZE, DIM, CARD_GENERATIONS, CPU_GENERATIONS = 16384, 100, 4000, 20

-- Each built-in gets its example's objective, box and rates.
local CASES = {
  { name = "pso", problem = { objective = "rosenbrock", lower = -5, upper = 10 }, options = {} },
  {
    name = "de",
    problem = { objective = "rastrigin" },
    options = { crossover = 0.1, least_weight = 0.5, greatest_weight = 0.5 },
  },
  { name = "ga", problem = { objective = "rastrigin" }, options = {} },
}

---@param name string
---@param device ea.Device
---@param size integer
---@param generations integer
---@return number microseconds
local function time_example(name, device, size, generations)
  -- stylua: ignore
  local words = {
    context.program, "run", ("examples/%s.lua"):format(name), "--json",
    "--device", device.name, "--threads", device.threads, "--precision", "fp32",
    "--population", size, "--dim", DIM, "--generations", generations,
  }
  local result = core.read_json((measure.output_of(words)))
    or error("the run failed: " .. table.concat(words, " "), 0)
  assert(result.best < result.first or size < 100, "the example found nothing better")
  return result.microseconds
end

---@param case table
---@param device ea.Device
---@param size integer
---@param generations integer
---@return number microseconds
local function time_built_in(case, device, size, generations)
  case.problem.dim, case.problem.precision = DIM, "fp32"
  case.options.size, case.options.device = size, device
  local algorithm = ea[case.name](ea.problem(case.problem), case.options)
  algorithm:run(2)
  local seconds = measure.run_seconds(algorithm, generations)
  algorithm:free()
  return seconds / generations * 1e6
end

---Times a generation of 16,384 individuals of 100 variables, in fp32.
---@param report ea.Report
---@param device ea.Device
---@param scale number of the individuals and the generations
---@return [string, number, number, number][] rows name, microseconds written and built in, ratio
return function(report, device, scale)
  local most = device.name == "cpu" and CPU_GENERATIONS or CARD_GENERATIONS
  local size, generations = math.max(math.ceil(SIZE * scale), 4), 2 * math.ceil(most * scale / 2)
  local rows = {}
  for k, case in ipairs(CASES) do
    local written = report:median(
      function() return time_example(case.name, device, size, generations) end
    )
    local built_in = report:median(
      function() return time_built_in(case, device, size, generations) end
    )
    rows[k] = { case.name, written, built_in, written / built_in }
  end
  return rows
end
