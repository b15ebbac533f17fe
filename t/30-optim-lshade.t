#!/usr/bin/env t/run
-- The points that L-SHADE asks for, against a plain version of Tanabe and Fukunaga (2014). The
-- method runs on the host whatever the device is.
local draws = require("draws")
local optim = require("optim")
local tap = require("tap")

local SEED, STREAM, DIM, LOW, HIGH = 7, 2, 4, -2, 3
local FIRST_SIZE, LAST_SIZE, BUDGET = 30, 4, 400
local MEMORY, BEST_SHARE, ARCHIVE_SHARE = 6, 0.11, 2.6
local draw = draws.source(7, SEED)

-- Returns a function that gives a generation's uniform numbers in turn.
local function uniforms(generation)
  local taken = -1
  return function()
    taken = taken + 1
    return (draw("strategy", STREAM, generation, taken - taken % 4)[taken % 4 + 1] + 0.5) / 2 ^ 32
  end
end

local function round(x) return math.floor(x + 0.5) end
local function pick(u, count) return math.floor(u * count) + 1 end

local function first_population()
  local uniform, population = uniforms(0), {}
  for i = 1, FIRST_SIZE do
    population[i] = { x = {} }
    for j = 1, DIM do
      population[i].x[j] = LOW + uniform() * (HIGH - LOW)
    end
  end
  return population
end

-- The weight has a Cauchy distribution that is cut off at 0, and the rate a normal one.
local function draw_parameters(memory, uniform)
  local centre = memory[pick(uniform(), MEMORY)]
  local below_zero = 0.5 + math.atan(-centre.weight / 0.1) / math.pi
  local quantile = below_zero + uniform() * (1 - below_zero)
  local normal = math.sqrt(-2 * math.log(uniform())) * math.cos(2 * math.pi * uniform())
  return math.min(centre.weight + 0.1 * math.tan(math.pi * (quantile - 0.5)), 1),
    math.min(math.max(centre.rate + 0.1 * normal, 0), 1)
end

-- This is current-to-pbest/1/bin. The subtracted donor may come from the archive.
local function trial_of(population, archive, memory, i, uniform)
  local trial, others = { x = {} }, { unpack(population) }
  trial.weight, trial.rate = draw_parameters(memory, uniform)
  table.remove(others, i)
  local plus = table.remove(others, pick(uniform(), #others)).x
  table.move(archive, 1, #archive, #others + 1, others)
  local minus = others[pick(uniform(), #others)].x
  local best = population[pick(uniform(), math.max(2, round(BEST_SHARE * #population)))].x
  local forced = pick(uniform(), DIM)
  trial.eviction = uniform()
  for j, own in ipairs(population[i].x) do
    local mutant = own + trial.weight * (best[j] - own + plus[j] - minus[j])
    mutant = mutant < LOW and (own + LOW) / 2 or mutant > HIGH and (own + HIGH) / 2 or mutant
    trial.x[j] = (uniform() < trial.rate or j == forced) and mutant or own
  end
  return trial
end

local function lehmer_mean(successes, field)
  local squares, sum = 0, 0
  for _, trial in ipairs(successes) do
    squares, sum = squares + trial.gain * trial[field] ^ 2, sum + trial.gain * trial[field]
  end
  return squares / sum
end

-- Returns the trials that were better than their parents, which go to the archive.
local function select_survivors(population, archive, trials, f)
  local successes, room = {}, math.floor(ARCHIVE_SHARE * #population)
  for i, trial in ipairs(trials) do
    trial.gain = f(population[i].x) - f(trial.x)
    if trial.gain > 0 then
      archive[#archive < room and #archive + 1 or pick(trial.eviction, #archive)] = population[i]
      successes[#successes + 1] = trial
    end
    if trial.gain >= 0 then population[i] = trial end
  end
  return successes
end

local function points_of(individuals)
  return optim.fitness_of(individuals, function(individual) return individual.x end)
end

local function reference(f)
  local population, archive, memory, updates = first_population(), {}, {}, 0
  local generations, spent = { points_of(population) }, FIRST_SIZE
  for slot = 1, MEMORY do
    memory[slot] = { weight = 0.5, rate = 0.5 }
  end
  while true do
    table.sort(population, function(a, b) return f(a.x) < f(b.x) end)
    local size = round(FIRST_SIZE + (LAST_SIZE - FIRST_SIZE) * spent / BUDGET)
    if spent + size > BUDGET then return generations end
    population = { unpack(population, 1, size) }
    archive = { unpack(archive, 1, math.min(#archive, math.floor(ARCHIVE_SHARE * size))) }
    local uniform, trials = uniforms(#generations), {}
    for i = 1, size do
      trials[i] = trial_of(population, archive, memory, i, uniform)
    end
    generations[#generations + 1], spent = points_of(trials), spent + size
    local successes = select_survivors(population, archive, trials, f)
    if successes[1] then
      memory[updates % MEMORY + 1], updates =
        { weight = lehmer_mean(successes, "weight"), rate = lehmer_mean(successes, "rate") },
        updates + 1
    end
  end
end

for _, name in ipairs({ "rosenbrock", "rastrigin" }) do
  local f, got = optim.functions[name], {}
  local want = reference(f)
  local optimizer = ea.optimizer({
    algorithm = "lshade",
    dim = DIM,
    lower = LOW,
    upper = HIGH,
    population = FIRST_SIZE,
    evaluations = BUDGET,
    seed = SEED,
  })
  for generation = 1, #want do
    got[generation] = optimizer:ask()
    optimizer:tell(optim.fitness_of(got[generation], f))
  end
  optim.close(got, want, 1e-9, ("%d generations on %s"):format(#want, name))
end
tap.done()
