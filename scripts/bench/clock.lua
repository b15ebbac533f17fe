-- Whole runs of `minimize` to the optimum of objectives in plain Lua, and with --python those of
-- pycma and SciPy on the same problems.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local ea = require("gpuea")
local json = require("gpuea.base.json")
local measure = require("bench.measure")
local tables = require("gpuea.base.tables")

local DIM, CAP_SECONDS = 20, 120

local TURNED = [[
local shift, rotation = %s, %s
return function(x, n)
  local z, sum = {}, 0
  for i = 1, n do
    local turned = 0
    for j = 1, n do turned = turned + rotation[i][j] * (x[j] - shift[j]) end
    z[i] = turned
  end
  %s
  return sum
end
]]

local CLUSTER = [[
return function(x, n)
  local energy = 0
  for a = 3, n - 3, 3 do
    for b = 0, a - 3, 3 do
      local square = (x[a + 1] - x[b + 1]) ^ 2 + (x[a + 2] - x[b + 2]) ^ 2
        + (x[a + 3] - x[b + 3]) ^ 2
      local sixth = 1 / square ^ 3
      energy = energy + 4 * sixth * (sixth - 1)
    end
  end
  return energy
end
]]

-- stylua: ignore
local CASES = {
  { "rastrigin",
    "for i = 1, n do sum = sum + z[i] ^ 2 + 10 - 10 * math.cos(2 * math.pi * z[i]) end" },
  { "rosenbrock",
    "for i = 1, n - 1 do sum = sum + 100 * ((z[i] + 1) ^ 2 - z[i + 1] - 1) ^ 2 + z[i] ^ 2 end" },
  { "ellipsoid", "for i = 1, n do sum = sum + 1e6 ^ ((i - 1) / (n - 1)) * z[i] ^ 2 end" },
  { "cluster", dim = 39, bound = 2, target = -44.326801 + 1e-4 },
}

---@return {shift: number[], rotation: number[][]}
local function random_frame()
  local shift, rotation = {}, {}
  math.randomseed(1)
  for i = 1, DIM do
    local row = {}
    for j = 1, DIM do
      row[j] = ea.normal()
    end
    rotation[i], shift[i] = row, 6 * math.random() - 3
    for _, other in ipairs(rotation) do -- Gram and Schmidt, ending with the row's own length
      local product = tables.dot(row, other)
      for j = 1, DIM do
        row[j] = other == row and row[j] / math.sqrt(product) or row[j] - product * other[j]
      end
    end
  end
  return { shift = shift, rotation = rotation }
end

---@param list table
---@return string
local function in_lua(list) return (json.encode(list):gsub("%[", "{"):gsub("%]", "}")) end

---@param case table
---@param path string of the objective
---@param device ea.Device
---@param seed integer
---@param cache string
---@return number seconds the cap if it missed
local function time_ours(case, path, device, seed, cache)
  -- stylua: ignore
  local words = {
    "env", "XDG_CACHE_HOME=" .. cache, context.program, "run", "minimize", "--json",
    "--objective", path, "--dim", case.dim, "--lower=" .. -case.bound, "--upper", case.bound,
    "--target=" .. case.target, "--seconds", CAP_SECONDS, "--seed", seed, "--device", device.name,
  }
  local printed, seconds = measure.output_of(words)
  return assert(core.read_json(printed)).best <= case.target and seconds or CAP_SECONDS
end

---A peer that is slower than the one before cannot change the result, so it is cut off there.
---@param python string
---@param case table
---@param repeats integer
---@return number[] seconds of pycma and of SciPy
local function time_peers(python, case, repeats)
  local script, medians = measure.unpack_peer("optimisers.py"), {}
  for p, peer in ipairs({ "pycma", "scipy" }) do
    local times, cap = {}, math.min(CAP_SECONDS, medians[1] or CAP_SECONDS)
    for seed = 1, repeats do
      local words = { "timeout", cap, python, script, peer, seed, json.encode(case.described) }
      local printed, seconds = measure.output_of(words)
      times[seed] = printed:find("reached") and seconds or cap
    end
    medians[p] = measure.middle(times)
  end
  os.remove(script)
  return medians
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  local frame, folder = random_frame(), measure.output_of({ "mktemp", "-d" }):match("[^\n]+")
  report:table(
    ("Seconds to the optimum on %s, whole process; SciPy is cut off at pycma's"):format(device),
    { "problem", "gpuea", "slowest", "cold_cache", "pycma", "scipy", "ratio" }
  )
  local logs = 0
  for _, case in ipairs(CASES) do
    case.dim, case.bound, case.target = case.dim or DIM, case.bound or 5, case.target or 1e-8
    local path, times = ("%s/%s.lua"):format(folder, case[1]), {}
    core.replace_file(
      path,
      case[2] and TURNED:format(in_lua(frame.shift), in_lua(frame.rotation), case[2]) or CLUSTER
    )
    local cold = time_ours(case, path, device, 1, folder .. "/" .. case[1])
    for seed = 1, options.repeats do
      times[seed] = time_ours(case, path, device, seed, folder .. "/" .. case[1])
    end
    case.described =
      { name = case[1], dim = case.dim, bound = case.bound, target = case.target, frame = frame }
    local ours, peers =
      measure.middle(times),
      options.python and time_peers(options.python, case, options.repeats) or {}
    local ratio = peers[1] and math.min(peers[1], peers[2]) / ours
    report:row(case[1], ours, times[#times], cold, peers[1], peers[2], ratio)
    logs = logs + math.log(ratio or 1)
  end
  if options.python then
    report:row("geometric mean", nil, nil, nil, nil, nil, math.exp(logs / #CASES))
  end
  measure.output_of({ "rm", "-r", folder })
end
