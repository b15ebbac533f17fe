-- Particle swarm optimisation, written wholly as Lua kernels.
--   gpuea run examples/pso.lua --particles 16384 --dim 100 --precision fp32
local ea = require("gpuea")

-- stylua: ignore
local options = ea.options {
  about = "PSO on Rosenbrock's function, with nothing built in.",
  { "particles", "integer", default = 200, min = 1, help = "how many" },
  { "dim", "integer", default = 5, min = 2, help = "variables" },
  { "generations", "integer", default = 1000, min = 1, help = "how many" },
  { "precision", { "fp32", "fp64" }, default = "fp64", help = "of the arrays" },
}

local LOWER, UPPER, INERTIA, PULL = -5, 10, 0.7298, 1.49618

local function objective(x)
  local sum = 0
  for j = 1, #x - 1 do
    sum = sum + 100 * (x[j + 1] - x[j] ^ 2) ^ 2 + (x[j] - 1) ^ 2
  end
  return sum
end

local scatter = ea.kernel(function(i, x, best_value)
  for j = 1, #x[i] do
    x[i][j] = LOWER + (UPPER - LOWER) * math.random()
  end
  best_value[i] = math.huge
end)

-- Others read a particle's best while they fly, so changing it takes a kernel of its own.
local judge = ea.kernel(function(i, x, best, best_value)
  local value = objective(x[i])
  if value < best_value[i] then
    best_value[i] = value
    for j = 1, #x[i] do
      best[i][j] = x[i][j]
    end
  end
end)

local fly = ea.kernel(function(i, x, velocity, best, leader)
  local own, lead = best[i], best[leader[1]]
  for j = 1, #own do
    local at = x[i][j]
    local pull = math.random() * (own[j] - at) + math.random() * (lead[j] - at)
    local speed = INERTIA * velocity[i][j] + PULL * pull
    local moved = math.min(math.max(at + speed, LOWER), UPPER)
    x[i][j], velocity[i][j] = moved, moved == at + speed and speed or (at - moved) / 2
  end
end)

local x = ea.array { rows = options.particles, columns = options.dim, type = options.precision }
local velocity, best = ea.array { like = x }, ea.array { like = x }
local best_value = ea.array { like = x, rows = x.rows }
local leader = ea.array { like = x, rows = 1, type = "integer" }

scatter(x, best_value)
local generation = ea.record(function()
  judge(x, best, best_value)
  best_value:argmin(leader)
  fly(x, velocity, best, leader)
end)

generation:run()
local first, started = best_value:min(), ea.clock()
generation:run(options.generations)
local least = best_value:min()
local each = (ea.clock() - started) / options.generations * 1e6
ea.result(
  { first = first, best = least, microseconds = each, device = x.device.name },
  ("from %g to %g, at %.1f microseconds a generation on %s"):format(first, least, each, x.device)
)
