-- Differential evolution for several objectives, as a method of your own. Parents and trials
-- compete by Pareto rank and then by crowding distance, and no batch leaves the device.
--   gpuea run examples/welded-beam.lua --algorithm examples/pareto-de.lua --population 200
local ea = require("gpuea")

local method = {
  name = "pareto-de",
  fronts = true,
  options = {
    { "population", "integer", default = 100, min = 4, max = 1e6, help = "points in a generation" },
    { "crossover", "number", default = 0.9, min = 0, max = 1, help = "the share of mutated genes" },
  },
}

local scatter = ea.kernel(function(i, trials, lower, upper)
  for j = 1, #lower do
    trials[i][j] = lower[j] + math.random() * (upper[j] - lower[j])
  end
end)

local breed = ea.kernel(function(i, trials, x, crossover)
  local base, plus, minus = x[math.random(#x)], x[math.random(#x)], x[math.random(#x)]
  local forced = math.random(#base)
  for j = 1, #base do
    local mutated = math.random() < crossover or j == forced
    trials[i][j] = mutated and base[j] + 0.5 * (plus[j] - minus[j]) or x[i][j]
  end
end)

local stack = ea.kernel(function(i, both, parents, trials)
  both[i], both[#parents + i] = parents[i], trials[i]
end)

local write_keys = ea.kernel(function(i, keys, ranks, crowding)
  keys[i][1], keys[i][2] = ranks[i], -crowding[i]
end)

local function group(run, rows)
  return {
    x = run:array { rows = rows, columns = run.dim },
    costs = run:array { rows = rows, columns = run.objectives },
    violations = run:array { rows = rows },
  }
end

function method.start(run)
  local n = run.options.population
  local scratch = group(run, 2 * n) -- parents and trials together
  scratch.trials, scratch.keys =
    run:array { rows = n, columns = run.dim }, run:array { rows = 2 * n, columns = 2 }
  scratch.ranks, scratch.crowding = run:array { rows = 2 * n }, run:array { rows = 2 * n }
  scratch.chosen = run:array { rows = n, type = "integer" }
  return { parents = group(run, n), scratch = scratch }
end

function method.ask(state, run)
  local trials = state.scratch.trials
  if state.begun then
    run:launch(breed, trials.rows, trials, state.parents.x, run.options.crossover)
  else
    run:launch(scatter, trials.rows, trials, run.box.lower, run.box.upper)
  end
  return trials
end

function method.tell(state, run, x, costs, violations)
  local all, trials = state.scratch, { x = x, costs = costs, violations = violations }
  for name, parents in pairs(state.begun and state.parents or trials) do
    run:launch(stack, x.rows, all[name], parents, trials[name])
  end
  ea.pareto_ranks(all.costs, { violations = all.violations, into = all.ranks })
  ea.crowding_distances(all.costs, { ranks = all.ranks, into = all.crowding })
  run:launch(write_keys, 2 * x.rows, all.keys, all.ranks, all.crowding)
  all.keys:bottom_k(x.rows, all.chosen)
  for name, parents in pairs(state.parents) do
    all[name]:gather(all.chosen, parents)
  end
  state.begun = true
end

return method
