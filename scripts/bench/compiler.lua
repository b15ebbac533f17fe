-- The study of Zgeras, Brehm and Knoppik (PBA2CUDA), and what compiling from Lua costs.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local ea = require("gpuea")
local measure = require("bench.measure")
local population = require("gpuea.optim.population")

-- As a user would write them. Each is also the built-in of that name.
local TEXTS = {
  euclid = [[
    local sum = 0
    for i = 1, n do sum = sum + (x[i] - 500) ^ 2 end
    return math.sqrt(sum)]],
  rosenbrock = [[
    local sum = 0
    for i = 1, n - 1 do sum = sum + 100 * (x[i + 1] - x[i] ^ 2) ^ 2 + (1 - x[i]) ^ 2 end
    return sum]],
  griewank = [[
    local sum, product = 0, 1
    for i = 1, n do
      sum = sum + x[i] ^ 2 / 4000
      product = product * math.cos(x[i] / math.sqrt(i))
    end
    return 1 + sum - product]],
}

---@param name string
---@return string
local function file_text(name) return "return function(x, n)\n" .. TEXTS[name] .. "\nend\n" end

---@param name string
---@param genes integer
---@return ea.Problem built_in
---@return ea.Problem in_lua
local function problems_of(name, genes)
  local built_in = ea.problem({ objective = name, dim = genes, precision = "fp32" })
  local f = assert(load(file_text(name)))()
  return built_in,
    ea.problem({
      objective = f,
      lower = built_in.lower,
      upper = built_in.upper,
      precision = "fp32",
    })
end

---Calls `visit` with each case of the study.
---@param scale number
---@param visit fun(algorithm: string, name: string, size: integer, genes: integer)
local function each_case(scale, visit)
  for _, algorithm in ipairs({ "ga", "pso" }) do
    for _, name in ipairs({ "euclid", "griewank" }) do
      for _, size in ipairs(scale < 1 and { 100 } or { 100, 500 }) do
        for _, genes in ipairs(scale < 1 and { 30 } or { 30, 100, 500 }) do
          visit(algorithm, name, size, genes)
        end
      end
    end
  end
end

---@param report ea.Report
---@param device ea.Device
---@param scale number
local function study(report, device, scale)
  local one, all = ea.device("cpu", { threads = 1 }), ea.device("cpu")
  report:table(
    ("Microseconds a generation in fp32, on 1 and %d threads and on %s"):format(
      context.threads,
      device
    ),
    {
      "algorithm",
      "function",
      "individuals",
      "genes",
      "serial",
      "threaded",
      "hand_written",
      "compiled",
      "speed_up",
    }
  )
  each_case(scale, function(algorithm, name, size, genes)
    local built_in, in_lua = problems_of(name, genes)
    local function time(problem, on)
      local create = algorithm == "ga" and ea.ga or ea.pso
      local function fresh() return create(problem, { size = size, device = on }) end
      return 1e6 * report:generation_seconds(fresh)
    end
    local serial, compiled = time(in_lua, one), time(in_lua, device)
    report:row(
      algorithm,
      name,
      size,
      genes,
      serial,
      time(in_lua, all),
      time(built_in, device),
      compiled,
      serial / compiled
    )
  end)
end

---@param report ea.Report
---@param device ea.Device
---@param scale number
local function overhead(report, device, scale)
  local side, many = math.max(math.ceil(5000 * math.sqrt(scale)), 2), math.ceil(16384 * scale)
  local cases = { { "islands", 128, 10, count = math.ceil(1024 * scale) } }
  for _, algorithm in ipairs({ "ga", "pso" }) do
    for _, shape in ipairs({ { 500, 100 }, { many, 100 }, { side, side } }) do
      cases[#cases + 1] = { algorithm, unpack(shape) }
    end
  end
  for _, layout in ipairs(scale < 1 and { "auto" } or population.LAYOUTS) do
    cases[#cases + 1] = { "population", side, side, layout = layout }
  end
  report:table(
    ("Microseconds on %s in fp32, for a generation or, in a layout, an evaluation"):format(device),
    { "function", "in", "individuals", "genes", "built_in", "lua", "ratio" }
  )
  for _, name in ipairs({ "rosenbrock", "griewank" }) do
    for _, case in ipairs(cases) do
      local times = {}
      for k, problem in ipairs({ problems_of(name, case[3]) }) do
        local function create()
          return ea[case[1]](
            problem,
            { size = case[2], count = case.count, layout = case.layout, device = device }
          )
        end
        times[k] = 1e6
          * (case.layout and report:evaluation_seconds(create) or report:generation_seconds(create))
      end
      report:row(
        name,
        case.layout or case[1],
        case[2] * (case.count or 1),
        case[3],
        times[1],
        times[2],
        times[2] / times[1]
      )
    end
  end
end

---@param words (string|number)[] what follows `gpuea run`
---@return number seconds
---@return string output
local function process(words)
  local output, seconds = measure.output_of({ context.program, "run", unpack(words) })
  if not output:find('"best"') then error("the run failed: " .. table.concat(words, " "), 0) end
  return seconds, output
end

---@param text string
---@return string path
local function write_objective(text)
  local stem = os.tmpname()
  core.replace_file(stem .. ".lua", text)
  os.remove(stem)
  return stem .. ".lua"
end

---@param report ea.Report
---@param device ea.Device
local function whole_runs(report, device)
  report:table("Whole scripts on " .. device.name, { "measure", "value", "spread" })
  local path
  local function first_result()
    return (
      process({
        "pso",
        "--json",
        "--device",
        device.name,
        "--objective",
        path,
        "--dim",
        100,
        "--lower=-5",
        "--upper",
        5,
        "--generations",
        1,
      })
    )
  end
  report:row(
    "seconds to a first result, with a new objective",
    report:median(function()
      if path then os.remove(path) end
      path = write_objective(
        file_text("griewank"):gsub(
          "4000",
          ("%.17g"):format(4000 + os.time() % 1e6 / 1e6 + ea.clock())
        ) .. ""
      )
      return first_result()
    end)
  )
  report:row("and with a cached one", report:median(first_result))
  os.remove(path)
end

---@param report ea.Report
---@param scale number
local function choices(report, scale)
  report:table("Seconds for a whole process, with a Lua objective in fp32", {
    "algorithm",
    "function",
    "individuals",
    "genes",
    "generations",
    "cpu",
    "cuda",
    "auto",
    "chose",
    "ratio",
  })
  local function row(algorithm, name, size, genes, generations)
    local path, times, output = write_objective(file_text(name)), {}, ""
    for k, on in ipairs({ "cpu", "cuda", "auto" }) do
      -- stylua: ignore
      local words = {
        algorithm, "--json", "--device", on, "--objective", path, "--dim", genes, "--lower=-600",
        "--upper", 600, "--population", size, "--precision", "fp32",
        "--generations", generations or 1000,
      }
      local seconds, _, printed = report:median(function() return process(words) end)
      times[k], output = seconds, printed
    end
    os.remove(path)
    report:row(
      algorithm,
      name,
      size,
      genes,
      generations or 1000,
      times[1],
      times[2],
      times[3],
      output:match('"device": "(%a+)'),
      times[3] / math.min(times[1], times[2])
    )
  end
  each_case(scale, row)
  for _, algorithm in ipairs(scale < 1 and {} or { "ga", "pso" }) do
    row(algorithm, "griewank", 16384, 100, 100)
    row(algorithm, "griewank", 16384, 100, 1000)
    row(algorithm, "griewank", 5000, 5000, 10)
    row(algorithm, "griewank", 5000, 5000, 100)
  end
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  study(report, device, options.scale)
  overhead(report, device, options.scale)
  whole_runs(report, device)
  if device.name ~= "cpu" then choices(report, options.scale) end
end
