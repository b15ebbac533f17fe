-- Differential evolution (DE/rand/1/bin), written wholly as Lua kernels.
--   gpuea run examples/de.lua --population 16384 --dim 100 --precision fp32
local ea = require("gpuea")

-- stylua: ignore
local options = ea.options {
  about = "DE on Rastrigin's function, with nothing built in.",
  { "population", "integer", default = 100, min = 4, help = "individuals" },
  { "dim", "integer", default = 10, min = 1, help = "variables" },
  { "generations", "integer", default = 500, min = 1, help = "rounded up to an even number" },
  { "precision", { "fp32", "fp64" }, default = "fp64", help = "of the arrays" },
}

local BOUND, WEIGHT, CROSSOVER = 5.12, 0.5, 0.1

local function rastrigin(x)
  local sum = 10 * #x
  for _, gene in ipairs(x) do
    sum = sum + gene ^ 2 - 10 * math.cos(2 * math.pi * gene)
  end
  return sum
end

local scatter = ea.kernel(function(i, x, value)
  for j = 1, #x[i] do
    x[i][j] = BOUND * (2 * math.random() - 1)
  end
  value[i] = rastrigin(x[i])
end)

-- Someone other than i, a and b.
local function other(count, i, a, b)
  local pick
  repeat
    pick = math.random(count)
  until pick ~= i and pick ~= a and pick ~= b
  return pick
end

local propose = ea.kernel(function(i, trial, x)
  local a = other(#x, i)
  local b = other(#x, i, a)
  local base, plus, minus = x[a], x[b], x[other(#x, i, a, b)]
  local forced = math.random(#base)
  for j = 1, #base do
    local mutant = math.min(math.max(base[j] + WEIGHT * (plus[j] - minus[j]), -BOUND), BOUND)
    local chance = j == forced and 1 or CROSSOVER
    trial[i][j] = math.random() < chance and mutant or x[i][j]
  end
end)

-- The trials become the next generation. No row of x changes while others may be reading it.
local keep_better = ea.kernel(function(i, trial, x, value)
  local tried = rastrigin(trial[i])
  if tried <= value[i] then
    value[i] = tried
  else
    trial[i] = x[i]
  end
end)

local x = ea.array { rows = options.population, columns = options.dim, type = options.precision }
local y, value = ea.array { like = x }, ea.array { like = x, rows = x.rows }

local function generation(from, to)
  propose(to, from)
  keep_better(to, from, value)
end

scatter(x, value)
local two_generations = ea.record(function()
  generation(x, y)
  generation(y, x)
end)

two_generations:run() -- This builds the kernels, so it is not timed.
local first, started = value:min(), ea.clock()
local passes = two_generations:run(math.ceil(options.generations / 2))
x.device:wait()
local each, least = (ea.clock() - started) / (2 * passes) * 1e6, value:min()
ea.result(
  { first = first, best = least, microseconds = each, device = x.device.name },
  ("from %g to %g, at %.1f microseconds a generation on %s"):format(first, least, each, x.device)
)
