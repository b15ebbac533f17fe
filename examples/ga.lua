-- A genetic algorithm with tournaments, blend crossover and elitism, written wholly as Lua kernels.
--   gpuea run examples/ga.lua --population 16384 --dim 100 --precision fp32
local ea = require("gpuea")

-- stylua: ignore
local options = ea.options {
  about = "A GA on Rastrigin's function, with nothing built in.",
  { "population", "integer", default = 200, min = 1, help = "individuals" },
  { "dim", "integer", default = 10, min = 1, help = "variables" },
  { "generations", "integer", default = 1000, min = 1, help = "rounded up to an even number" },
  { "precision", { "fp32", "fp64" }, default = "fp64", help = "of the arrays" },
}

local BOUND, CROSSOVER, WIDEST_STEP, SCALES = 5.12, 0.7, 2, 12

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

local function tournament(value)
  local a, b = math.random(#value), math.random(#value)
  return value[b] < value[a] and b or a
end

-- The first child is the best of its parents' generation, unchanged.
local cross = ea.kernel(function(i, children, parents, value, elite)
  local a, b = tournament(value), tournament(value)
  if i == 1 then
    a, b = elite[1], elite[1]
  end
  local mother, father = parents[a], parents[b]
  local weight = math.random() < CROSSOVER and math.random() or 0
  for j = 1, #mother do
    children[i][j] = mother[j] + weight * (father[j] - mother[j])
  end
end)

-- One gene takes a Gaussian step. Most steps are wide, to explore, and the rest are ever finer.
local mutate = ea.kernel(function(i, x)
  if i == 1 then return end
  local j, width = math.random(#x[i]), WIDEST_STEP * math.exp(-SCALES * math.random() ^ 2)
  x[i][j] = math.min(math.max(x[i][j] + width * ea.normal(), -BOUND), BOUND)
end)

local evaluate = ea.kernel(function(i, x, value) value[i] = rastrigin(x[i]) end)

local x = ea.array { rows = options.population, columns = options.dim, type = options.precision }
local y, x_value = ea.array { like = x }, ea.array { like = x, rows = x.rows }
local y_value = ea.array { like = x_value }
local elite = ea.array { like = x, rows = 1, type = "integer" }

local function generation(parents, parent_value, children, child_value)
  parent_value:argmin(elite)
  cross(children, parents, parent_value, elite)
  mutate(children)
  evaluate(children, child_value)
end

scatter(x, x_value)
local two_generations = ea.record(function()
  generation(x, x_value, y, y_value)
  generation(y, y_value, x, x_value)
end)

two_generations:run() -- This builds the kernels, so it is not timed.
local first, started = x_value:min(), ea.clock()
local passes = two_generations:run(math.ceil(options.generations / 2))
x.device:wait()
local each, least = (ea.clock() - started) / (2 * passes) * 1e6, x_value:min()
ea.result(
  { first = first, best = least, microseconds = each, device = x.device.name },
  ("from %g to %g, at %.1f microseconds a generation on %s"):format(first, least, each, x.device)
)
