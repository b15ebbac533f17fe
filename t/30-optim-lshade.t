#!/usr/bin/env t/run
-- The points that L-SHADE asks for, against Tanabe and Fukunaga (2014). The test keeps a plain
-- population and archive of its own, and finds the donors and the weight that explain each trial.
local optim = require("optim")
local tap = require("tap")

require("gpuea.optim.run").most_host_genes = 0 -- so that a card runs small stages itself

local DIM, LOW, HIGH, LAST_SIZE, BEST_SHARE = 8, -2, 3, 4, 0.11

local function round(x) return math.floor(x + 0.5) end

local function optimizer_of(size, budget)
  local options = { algorithm = "lshade", dim = DIM, lower = LOW, upper = HIGH, seed = 7 }
  options.population, options.evaluations = size, budget
  options.costly = false -- or it would leave out the trials that it has seen before
  return ea.optimizer(options)
end

-- A gene is its parent's, or half way from that to a wall, or the mutant's.
local function mutated_genes(trial, own)
  local genes, crossed = {}, 0
  for j, gene in ipairs(trial) do
    local walled = math.abs(2 * gene - own[j] - (gene < own[j] and LOW or HIGH)) < 1e-12
    crossed = crossed + (gene ~= own[j] and 1 or 0)
    genes[#genes + 1] = gene ~= own[j] and not walled and j or nil
  end
  return genes, crossed
end

local function weight_for(trial, own, genes, best, plus, minus)
  local function difference(j) return best[j] - own[j] + plus[j] - minus[j] end
  local weight = (trial[genes[1]] - own[genes[1]]) / difference(genes[1])
  for _, j in ipairs(genes) do
    if math.abs(own[j] + weight * difference(j) - trial[j]) > 1e-11 then return nil end
  end
  return weight > 0 and weight < 1 + 1e-9 and weight or nil
end

-- Returns the weight of current-to-pbest/1, and whether only an archived donor explains the trial.
local function explain(trial, i, genes, population, archive)
  for _, pool in ipairs({ population, archive }) do
    for best = 1, math.max(2, round(BEST_SHARE * #population)) do
      for p, plus in ipairs(population) do
        for _, minus in ipairs(p ~= i and pool or {}) do
          local weight = minus ~= plus
            and minus ~= population[i]
            and weight_for(trial, population[i].x, genes, population[best].x, plus.x, minus.x)
          if weight then return weight, pool == archive end
        end
      end
    end
  end
end

-- `cost_of` gets a trial with its `x`, `weight` and `crossed`, and its parent if it has one.
local function follow(size, budget, cost_of)
  local optimizer, population, archive = optimizer_of(size, budget), {}, {}
  local seen, spent = { sizes = true, explained = 0, failed = 0, archived = 0, trials = {} }, 0
  while spent + #population <= budget do
    local points, costs = optimizer:ask(), {}
    seen.sizes = seen.sizes and #points == (population[1] and #population or size)
    local survivors, lost = {}, {}
    for i, x in ipairs(points) do
      local trial, parent, archived = { x = x, number = i }, population[i], nil
      local genes, crossed = mutated_genes(x, (parent or trial).x)
      if genes[3] then
        trial.weight, archived = explain(x, i, genes, population, archive)
      end
      seen.explained = seen.explained + (trial.weight and 1 or 0)
      seen.failed = seen.failed
        + (parent and (crossed == 0 or genes[3] and not trial.weight) and 1 or 0)
      seen.archived, trial.crossed = seen.archived + (archived and 1 or 0), crossed
      trial.cost = cost_of(trial, parent)
      costs[i], survivors[i] = trial.cost, parent and parent.cost < trial.cost and parent or trial
      lost[#lost + 1] = parent and trial.cost < parent.cost and parent or nil
      survivors[i].number, seen.trials[#seen.trials + 1] = i, parent and trial
    end
    optimizer:tell(costs)
    table.move(lost, 1, #lost, #archive + 1, archive)
    table.sort(
      survivors,
      function(a, b) return a.cost < b.cost or a.cost == b.cost and a.number < b.number end
    )
    spent = spent + #points
    population = {
      unpack(survivors, 1, math.max(round(size + (LAST_SIZE - size) * spent / budget), LAST_SIZE)),
    }
  end
  return seen
end

local seen = follow(30, 400, function(trial) return optim.functions.rastrigin(trial.x) end)
tap.ok(seen.sizes, "the population shrinks linearly")
tap.ok(
  seen.failed == 0 and seen.explained > 250,
  "each trial is current-to-pbest/1/bin",
  seen.failed
)
tap.ok(
  seen.archived > 30 and seen.archived < seen.explained - 30,
  "some donors are archived",
  seen.archived
)

-- When only some trials succeed, the later ones come to be like those.
local function late_mean(field, succeeds)
  local trials = follow(
    20,
    1000,
    function(trial, parent)
      return not parent and trial.number or parent.cost + (succeeds(trial) and -1 or 1)
    end
  ).trials
  local sum, count = 0, 0
  for k = #trials - 200, #trials do
    sum, count = sum + (trials[k][field] or 0), count + (trials[k][field] and 1 or 0)
  end
  return sum / count
end
local light = late_mean("weight", function(trial) return (trial.weight or 1) < 0.35 end)
local heavy = late_mean("weight", function(trial) return (trial.weight or 0) > 0.65 end)
tap.ok(light < 0.42 and heavy > 0.7, "it remembers weights", tap.dump({ light, heavy }))
local few = late_mean("crossed", function(trial) return trial.crossed <= 2 end)
local many = late_mean("crossed", function(trial) return trial.crossed >= 7 end)
tap.ok(few < many - 1, "and crossover rates", tap.dump({ few, many }))

for _, device in ipairs(tap.devices()) do
  local options = { algorithm = "lshade", objective = "rosenbrock", dim = 5, population = 33 }
  options.generations, options.device = 20, device
  local got = ea.minimize(options)
  options.device = "cpu"
  local want = ea.minimize(options)
  tap.is(got.evaluations, want.evaluations, "the same batches on " .. tap.label(device))
  optim.close(got.x, want.x, 1e-6, "and the same best point")
end
tap.done()
