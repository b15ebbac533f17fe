#!/usr/bin/env t/run
-- Large runs of CMA-ES and OpenAI-ES solve problems, stop, resume, and are chosen by their sizes.
local form = require("gpuea.optim.methods.cmaes.form")
local minimize = require("gpuea.optim.minimize")
local tables = require("gpuea.base.tables")
local tap = require("tap")

require("gpuea.base.context").quiet = true

-- The first variable picks the problem, so that one build serves them all.
local ELLIPSOID, VALLEY, WALLS, HOLES, FLAT, NOISE, NEEDLE, WHOLE = 1, 2, 3, 4, 5, 6, 7, 8
local function objective(x, n)
  local mode, sum = x[1], 0
  for j = 2, n do
    local term = (x[j] - 1) ^ 2
    if mode == ELLIPSOID then term = term * 10 ^ (j - 2) end
    if mode == VALLEY and j < n then term = term + 10 * (x[j + 1] - x[j] ^ 2) ^ 2 end
    if mode == WALLS then term = j % 2 == 0 and x[j] + 2 or 3 - x[j] end
    if mode == HOLES and x[j] < -1 then term = 0 / 0 end
    if mode == NEEDLE then term = j == 2 and math.abs(x[2] - x[3]) ^ 0.01 or 0 end
    if mode == WHOLE then term = (x[j] - 1.3) ^ 2 end
    sum = sum + term
  end
  return mode == FLAT and 1 or mode == NOISE and math.random() or sum
end

local function solve(method, mode, more, watch)
  local options = { objective = objective, evaluations = 1e5, device = "cpu" }
  options.lower, options.upper = { mode, -2, -2, -2, -2 }, { mode, 3, 3, 3, 3 }
  return minimize.solve(tables.update(tables.copy(options, method), more or {}), "minimize", watch)
end

local choose = form.choose
local function use(name)
  form.choose = name and function() return name end or choose
end

local FULL = { algorithm = "cmaes", population = 16, diagonal = false }
local DIAGONAL = tables.copy(FULL, { diagonal = true })
local METHODS = {
  full = FULL,
  diagonal = DIAGONAL,
  ["diagonal in fp32"] = tables.copy(DIAGONAL, { precision = "fp32" }),
  ["openai-es"] = { algorithm = "openai-es" },
  ["openai-es in fp32"] = { algorithm = "openai-es", precision = "fp32" },
}

-- A stand-in for a card would take too long over whole searches.
local devices = { "cpu", not tap.emulated and tap.card() or nil }
local path = tap.folder .. "/saved"

use("large")
for _, on in ipairs(devices) do
  for _, name in ipairs(tables.sorted_keys(METHODS)) do
    local method = tables.copy(METHODS[name], { device = on })
    for mode, problem in ipairs({ "an ellipsoid", "a valley", "walls", "regions of NaN" }) do
      local result = solve(method, mode, { target = method.precision and 1e-6 or 1e-10 })
      tap.is(result.stopped, "target", ("%s, %s, %s"):format(problem, name, on))
    end

    -- The search goes on past a restart.
    local function outcome(generations, checkpoint)
      local r = solve(method, VALLEY, { generations = generations, checkpoint = checkpoint })
      return { r.best, r.x, r.evaluations, r.generations }
    end
    os.remove(path)
    outcome(13, path)
    tap.is(outcome(40, path), outcome(40), ("it resumes: %s, %s"):format(name, on))
  end

  -- A large run stops by the same rules as a small one, though its draws are others.
  for _, method in ipairs({ FULL, DIAGONAL }) do
    for _, mode in ipairs({ ELLIPSOID, FLAT, NOISE, NEEDLE }) do
      local function generations(name, where)
        use(name)
        local result = solve(method, mode, { restarts = "none", device = where })
        return result.stopped == "converged" and result.generations or math.huge
      end
      local small, large = generations("fused", "cpu"), generations("large", on)
      local near = mode == FLAT and on == "cpu" and large == small
        or (mode ~= FLAT or on ~= "cpu") and large > small / 3 and large < 3 * small
      tap.ok(near, ("it stops, problem %d, %s"):format(mode, on), large .. " and " .. small)
    end
  end
end

-- Without its floor, an integer variable's deviation would shrink with those of the others.
for _, method in ipairs({ FULL, DIAGONAL }) do
  local deviations
  local result = solve(method, WHOLE, { integer = { 2 }, generations = 70 }, function(run)
    local state = run.state.current
    if run.stopped then return end
    local variance = method.diagonal and 1 or state.covariance:get()[2][2]
    deviations = state.normal:get()[2]
    deviations[2] = deviations[2] * math.sqrt(variance)
  end)
  tap.near(result.best, 0.09, 1e-6, "an integer variable")
  tap.ok(deviations[2] > 0.199 and deviations[3] < 0.01, "has a floor", tap.dump(deviations))
end
use(nil)

local function chosen(name, options, instances)
  local task = require("gpuea.optim.task")
  options.lower, options.upper, options.algorithm = 0, 1, "cmaes"
  options.objective = options.objective or "sphere"
  local t = task.complete(task.read(options, "minimize"))
  local run = { task = t, device = { name = name }, fused = true, ranks = 1, precision = "fp64" }
  return form.choose(run, t.method.shape(t), t.options.diagonal, instances or 1, instances ~= nil)
end

local function costly(x)
  local sum = 0
  for k = 1, 1e5 do
    sum = sum + math.sin(k * x[1])
  end
  return sum
end

for k, case in ipairs({
  { "fused", "cpu", { dim = 40 } },
  { "fused", "cpu", { dim = 4, objective = costly } },
  { "large", "cpu", { dim = 225, population = 4096 } },
  { "large", "cpu", { dim = 10000, population = 1024, diagonal = true } },
  { "fused", "cpu", { dim = 225, population = 4096 }, 2 },
  { "fused", "cuda", { dim = 10 } },
  { "large", "cuda", { dim = 10, population = 4096 } },
  { "large", "cuda", { dim = 10000, diagonal = true } },
  { "large", "cuda", { dim = 4, objective = costly, population = 256 } },
  { "unfused", "cuda", { dim = 4, objective = costly }, 8 },
}) do
  tap.is(chosen(unpack(case, 2)), case[1], "the choice of form " .. k)
end

-- Restarts go from a batch to a large run as the population doubles.
local kinds = {}
local GROWING = { algorithm = "cmaes", population = 1024, restarts = "ipop" }
solve(GROWING, FLAT, { generations = 15 }, function(run) kinds[run.state.current.method] = true end)
tap.is(kinds, { cmaes = true, ["cmaes.full"] = true }, "restarts change their form")

local notices = {}
require("gpuea.compute.matrix").missing_library = function(size) return size > 256 and "no cuBLAS" end
require("gpuea.compute.program").notice_once = function(notice) table.insert(notices, notice) end
local WIDE = { algorithm = "cmaes", objective = "sphere", dim = 257, population = 64, target = 1e9 }
tap.is(ea.minimize(tables.copy(WIDE, { device = "auto" })).device, "cpu", "auto without cuBLAS")
tap.is(chosen("cuda", { dim = 257, population = 64, diagonal = false }), "fused", "a card without")
tap.is(
  notices,
  { "using the CPU: no cuBLAS", "a run of CMA-ES uses only one block: no cuBLAS" },
  "both give a notice"
)

for message, options in pairs({
  ["cmaes needs diagonal = true"] = { precision = "fp32" },
  ["and a single instance"] = { precision = "fp32", diagonal = true, instances = 2 },
  ["memory for CMA-ES with a full covariance: 16001"] = { dim = 1e6, diagonal = false },
  ["memory for CMA-ES: 1052"] = { dim = 1e6, population = 2 ^ 16 },
  ["memory for OpenAI-ES: 1258"] = { dim = 1e6, population = 2 ^ 20, algorithm = "openai-es" },
}) do
  local all = { algorithm = "cmaes", objective = "sphere", dim = 2, device = "cpu" }
  tap.raises(message, ea.minimize, tables.update(all, options))
end
tap.done()
