#!/usr/bin/env t/run
-- The first individuals and the generations of differential evolution, on every path, against a
-- plain version of rand/1/bin (Storn and Price, 1997).
local draws = require("draws")
local optim = require("optim")
local tap = require("tap")

local SEED = 5
local draw = draws.source(7, SEED)

local function first_individuals(problem, size)
  local rows = {}
  for i = 1, size do
    rows[i] = {}
    for j = 1, problem.dim do
      local word = draw("genes", 0, 0, i - 1, math.floor((j - 1) / 2))[j % 2 == 1 and 1 or 3]
      rows[i][j] = problem.lower[j] + word / 2 ^ 32 * (problem.upper[j] - problem.lower[j])
    end
  end
  return rows
end

-- The three donors are drawn without replacement from all individuals but the parent.
local function trial_of(problem, options, rows, parent, generation)
  local words, others, donors = draw("donors", 0, generation, parent - 1), { unpack(rows) }, {}
  table.remove(others, parent)
  for k = 1, 3 do
    donors[k] = table.remove(others, draws.below(words[k], #others) + 1)
  end
  local range = options.greatest_weight - options.least_weight
  local weight, trial = options.least_weight + range * (words[1] % 65536) / 65536, {}
  for j, own in ipairs(rows[parent]) do
    local word =
      draw("crossing", 0, generation, parent - 1, math.floor((j - 1) / 4))[(j - 1) % 4 + 1]
    local mutant = donors[1][j] + weight * (donors[2][j] - donors[3][j])
    if mutant < problem.lower[j] then mutant = (own + problem.lower[j]) / 2 end
    if mutant > problem.upper[j] then mutant = (own + problem.upper[j]) / 2 end
    local forced = j == draws.below(words[4], problem.dim) + 1
    trial[j] = (forced or draws.happens(word, options.crossover)) and mutant or own
  end
  return trial
end

local function next_generation(problem, options, cost, rows, generation)
  local survivors = {}
  for i, parent in ipairs(rows) do
    local trial = trial_of(problem, options, rows, i, generation)
    survivors[i] = cost(trial) <= cost(parent) and trial or parent
  end
  return survivors
end

local function problem_of(objective, dim, precision, maximize)
  local box = { objective = objective, precision = precision, maximize = maximize }
  box.lower, box.upper = {}, {}
  for j = 1, dim do
    box.lower[j], box.upper[j] = -1 - j % 3, 0.5 + j % 2
  end
  return ea.problem(box)
end

local rosenbrock = optim.functions.rosenbrock
local function negated(x) return -rosenbrock(x) end
local function plateaus(x) return math.floor(x[1]) end

-- Each has a name, a problem, its cost, the size, the crossover rate and the range of the weight.
local CASES = {
  { "the fewest", problem_of("rosenbrock", 2, "fp32"), rosenbrock, 4, 1, 0.25, 0.75 },
  { "long rows", problem_of("rosenbrock", 37, "fp64"), rosenbrock, 150, 0.3, 0.125, 1.5 },
  { "maximising", problem_of("rosenbrock", 5, "fp32", true), negated, 33, 0, 2, 2 },
  { "ties", problem_of(plateaus, 3, "fp64"), plateaus, 31, 0.6, 0.5, 1 },
}

for _, path in ipairs(optim.paths()) do
  for _, case in ipairs(CASES) do
    local name, problem, cost = case[1] .. ", " .. path.name, case[2], case[3]
    local options = { size = case[4], crossover = case[5], seed = SEED, device = path.device }
    options.least_weight, options.greatest_weight = case[6], case[7]
    local de = optim.make("de", problem, options, path.overrides)
    local want = de:genes()
    optim.close(want, first_individuals(problem, options.size), 1e-6, "the start: " .. name)
    for generation = 1, 5 do
      want = next_generation(problem, options, cost, want, generation)
    end
    de:run(3)
    de:run(2)
    optim.close(de:genes(), want, 1e-5, "five generations: " .. name)
  end
end
tap.done()
