-- Particle swarm optimisation, written wholly as Lua kernels.
--   gpuea run examples/pso.lua --population 16384 --dim 100 --precision fp32
local ea = require("gpuea")

-- stylua: ignore
local options = ea.options {
  about = "PSO on Rosenbrock's function, with nothing built in.",
  { "population", "integer", default = 200, min = 1, help = "particles" },
  { "particles", "integer", min = 1, help = "another name for --population" },
  { "dim", "integer", default = 5, min = 2, help = "variables" },
  { "generations", "integer", default = 1000, min = 1, help = "rounded up to an even number" },
  { "precision", { "fp32", "fp64" }, default = "fp64", help = "of the arrays" },
}

local LOWER, UPPER, INERTIA, PULL = -5, 10, 0.7298, 1.49618

local function rosenbrock(x)
  local sum = 0
  for j = 1, #x - 1 do
    sum = sum + 100 * (x[j + 1] - x[j] ^ 2) ^ 2 + (x[j] - 1) ^ 2
  end
  return sum
end

local scatter = ea.kernel(function(i, x, previous, best, best_value)
  for j = 1, #x[i] do
    local at = LOWER + (UPPER - LOWER) * math.random()
    x[i][j], previous[i][j], best[i][j] = at, at, at
  end
  best_value[i] = rosenbrock(x[i])
end)

-- This runs once, for the one row of `lead`. On a card, a team of threads shares its loops.
local choose_leader = ea.kernel(function(_, lead, best, best_value)
  local least, leader = math.huge, #best
  for k = 1, #best do
    least = math.min(least, best_value[k])
  end
  for k = 1, #best do
    if best_value[k] == least then leader = math.min(leader, k) end
  end
  lead[1] = best[leader]
end)

-- A particle's velocity is its last step, so it needs no array of its own. The next position
-- replaces the previous one. A particle that would leave the box goes half way to the wall.
local fly = ea.kernel(function(i, x, previous, best, lead)
  for j = 1, #x[i] do
    local at = x[i][j]
    local pull = math.random() * (best[i][j] - at) + math.random() * (lead[1][j] - at)
    local aim = at + INERTIA * (at - previous[i][j]) + PULL * pull
    local inside = math.min(math.max(aim, LOWER), UPPER)
    previous[i][j] = inside == aim and aim or (at + inside) / 2
  end
end)

local remember = ea.kernel(function(i, x, best, best_value)
  local value = rosenbrock(x[i])
  if value < best_value[i] then
    best_value[i] = value
    best[i] = x[i]
  end
end)

local size = options.particles or options.population
local x = ea.array { rows = size, columns = options.dim, type = options.precision }
local other, best = ea.array { like = x }, ea.array { like = x }
local best_value = ea.array { like = x, rows = size }
local lead = ea.array { like = x, rows = 1, columns = options.dim }

local function generation(from, to)
  choose_leader(lead, best, best_value)
  fly(from, to, best, lead)
  remember(to, best, best_value)
end

scatter(x, other, best, best_value)
local two_generations = ea.record(function()
  generation(x, other)
  generation(other, x)
end)

two_generations:run() -- This builds the kernels, so it is not timed.
local first, started = best_value:min(), ea.clock()
local passes = two_generations:run(math.ceil(options.generations / 2))
x.device:wait()
local each, least = (ea.clock() - started) / (2 * passes) * 1e6, best_value:min()
ea.result(
  { first = first, best = least, microseconds = each, device = x.device.name },
  ("from %g to %g, at %.1f microseconds a generation on %s"):format(first, least, each, x.device)
)
