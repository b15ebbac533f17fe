-- The quality of searches with noise and with huge bounds. It times nothing.
local ea = require("gpuea")
local measure = require("bench.measure")

local DIM, SHIFT, NOISE = 5, 1.3, 0.3

-- A bound, and where the minimum is.
local BOXES =
  { { 1e9, 1 }, { 1e12, 1 }, { 1e12, 1e7 }, { 1e12, 1e11 }, { 1e30, 1e29 }, { 1e300, 1 } }

local function sphere(x)
  local sum = 0
  for i = 1, DIM do
    sum = sum + (x[i] - SHIFT) ^ 2
  end
  return sum
end

local function skewed(x)
  local sum = 0
  for i = 1, DIM do
    sum = sum + math.exp(x[i] - SHIFT) - (x[i] - SHIFT) - 1
  end
  return sum
end

---@param unit number the value of each variable at the minimum
---@return fun(x: number[]): number
local function rosenbrock(unit)
  return function(x)
    local sum = 0
    for i = 1, DIM - 1 do
      sum = sum + 100 * (x[i + 1] / unit - (x[i] / unit) ^ 2) ^ 2 + (1 - x[i] / unit) ^ 2
    end
    return sum
  end
end

---@param truth fun(x: number[]): number whose minimum is 0
---@param noisy boolean
---@param seeds integer
---@return number height the median of the true values
---@return number bias the mean error of the reported value
---@return number covered the share of runs in which that is within two standard errors
local function under_noise(truth, noisy, seeds)
  local heights, bias, covered = {}, 0, 0
  local function objective(x) return truth(x) + NOISE * ea.normal() end
  for seed = 1, seeds do
    -- stylua: ignore
    local r = ea.minimize { objective = objective, dim = DIM, lower = -5, upper = 5,
      evaluations = 2000, noisy = noisy, seed = seed, device = "cpu" }
    heights[seed] = truth(r.x)
    local miss = r.best - heights[seed]
    bias, covered =
      bias + miss, covered + (math.abs(miss) <= 2 * (r.standard_error or 0) and 1 or 0)
  end
  return measure.middle(heights), bias / seeds, covered / seeds
end

---@param bound number
---@param unit number
---@param scale? "linear"
---@param seeds integer
---@param evaluations integer
---@return integer # the runs that reach 1e-8
local function solved_within(bound, unit, scale, seeds, evaluations)
  local variables, valley, solved = {}, rosenbrock(unit), 0
  for j, name in ipairs({ "a", "b", "c", "d", "e" }) do
    variables[j] = { name = name, lower = -bound, upper = bound, scale = scale }
  end
  local function objective(x) return valley({ x.a, x.b, x.c, x.d, x.e }) end
  for seed = 1, seeds do
    -- stylua: ignore
    local r = ea.minimize { objective = objective, variables = variables, target = 1e-8,
      evaluations = evaluations, seed = seed, device = "cpu" }
    solved = solved + (r.stopped == "target" and 1 or 0)
  end
  return solved
end

return function(report, _, options)
  local seeds = math.ceil(200 * options.scale)
  report:table("noise", { "function", "noisy", "runs", "true_value", "bias", "covered" })
  for _, case in ipairs({
    { "sphere", sphere },
    { "skewed", skewed },
    { "rosenbrock", rosenbrock(1) },
  }) do
    for _, noisy in ipairs({ false, true }) do
      report:row(case[1], tostring(noisy), seeds, under_noise(case[2], noisy, seeds))
    end
  end
  seeds = math.ceil(10 * options.scale)
  local budget = math.ceil(1e5 * math.min(math.max(10 * options.scale, 0.01), 1))
  report:table("huge bounds", { "bound", "minimum", "runs", "solved", "solved_if_linear" })
  for _, case in ipairs(BOXES) do
    local bound, unit = case[1], case[2]
    local solved, plainly =
      solved_within(bound, unit, nil, seeds, budget),
      solved_within(bound, unit, "linear", seeds, budget)
    report:row(("%g"):format(bound), ("%g"):format(unit), seeds, solved, plainly)
  end
end
