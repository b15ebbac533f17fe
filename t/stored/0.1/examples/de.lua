-- Differential evolution (DE/rand/1/bin), written wholly as Lua kernels.
--   gpuea run examples/de.lua
local ea = require("gpuea")

local SIZE, DIM, BOUND, WEIGHT, CROSSOVER = 100, 10, 5.12, 0.5, 0.1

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

local propose = ea.kernel(function(i, x, trial)
  local a = other(#x, i)
  local b = other(#x, i, a)
  local base, plus, minus = x[a], x[b], x[other(#x, i, a, b)]
  local forced = math.random(#base)
  for j = 1, #base do
    local mutant = math.min(math.max(base[j] + WEIGHT * (plus[j] - minus[j]), -BOUND), BOUND)
    trial[i][j] = (math.random() < CROSSOVER or j == forced) and mutant or x[i][j]
  end
end)

local keep_better = ea.kernel(function(i, x, value, trial)
  local tried = rastrigin(trial[i])
  if tried <= value[i] then
    value[i] = tried
    for j, gene in ipairs(trial[i]) do
      x[i][j] = gene
    end
  end
end)

local x = ea.array { rows = SIZE, columns = DIM }
local trial, value = ea.array { like = x }, ea.array { rows = SIZE }

scatter(x, value)
ea.record(function()
  propose(x, trial)
  keep_better(x, value, trial)
end):run(500)
print(("least value %g, at %s"):format(value:min(), table.concat(x:get()[value:argmin()], " ")))
