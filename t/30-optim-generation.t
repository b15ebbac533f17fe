#!/usr/bin/env t/run
-- Generations of the GA and of PSO, on every path, against plain versions written from the docs.
local core = require("gpuea.core")
local optim = require("optim")
local tap = require("tap")

local SEED, f = 5, optim.functions.rosenbrock
local MATING, RIVALS, STRETCH, NOISE, FLIGHT = 12, 13, 14, 15, 16

local function draw(island, generation, individual, purpose, number)
  return core.philox(individual, generation, island, purpose * 2 ^ 24 + number, SEED, 0, true)
end
local function high(word) return math.floor(word / 65536) end
local function above_zero(word) return (math.floor(word / 4) * 2 + 1) / 2 ^ 31 end
local function clamp(box, j, x) return math.min(math.max(x, box.lower[j]), box.upper[j]) end

local function mutate(problem, o, x, island, g, t, mating)
  local function gap(word) return math.floor(math.log(above_zero(word), 1 - o.mutation)) end
  local stretch = math.min(math.max(math.ceil(2 / o.mutation), 4), #x)
  for s = 0, math.ceil(#x / stretch) - 1 do
    local own = t % 2 == 0 and high(mating[4]) * 65536 + mating[1] % 65536
      or mating[4] % 65536 * 65536 + mating[2] % 65536
    local j = s * stretch + gap(s == 0 and own or draw(island, g, t, STRETCH, s)[1]) + 1
    while j <= math.min((s + 1) * stretch, #x) do
      local w = draw(island, g, t, NOISE, j - 1)
      local normal = math.sqrt(-2 * math.log(above_zero(w[1])))
        * math.cos((high(w[2]) + 0.5) / 65536 * math.pi)
      local width = o.sigma * (o.finest_sigma / o.sigma) ^ ((high(w[3]) / 65536) ^ 2)
      x[j] = clamp(problem, j, x[j] + normal * width * (problem.upper[j] - problem.lower[j]))
      j = j + 1 + gap(w[4])
    end
  end
end

local function breed(problem, o, rows, fitness, g)
  local children = {}
  for i = 0, #rows - 1 do
    local island, t = math.floor(i / o.size), i % o.size
    local base, pair, child = island * o.size + 1, math.floor(t / 2), {}
    local mating, alone = draw(island, g, pair, MATING, 0), 2 * pair + 1 == o.size
    local parents = { base + 2 * pair, base + 2 * pair + (alone and 0 or 1) }
    for round = 2, o.tournament do
      local words = round == 2 and mating or draw(island, g, pair, RIVALS, round - 1)
      for k = 1, 2 do
        local rival = base + math.floor(words[k] * o.size / 2 ^ 32)
        if fitness[rival] < fitness[parents[k]] then parents[k] = rival end
      end
    end
    local weight = not alone and high(mating[3]) < o.crossover * 65536 and mating[3] % 65536 / 65536
      or 0
    for j, own in ipairs(rows[parents[t % 2 + 1]]) do
      child[j] = (1 - weight) * own + weight * rows[parents[2 - t % 2]][j]
    end
    mutate(problem, o, child, island, g, t, mating)
    if o.elitism and t == 0 then
      local best = base
      for k = base, base + o.size - 1 do
        if fitness[k] < fitness[best] then best = k end
      end
      child = rows[best]
    end
    children[i + 1] = child
  end
  return children
end

local function fly(problem, o, swarm, g)
  local leaders = {}
  for i, particle in ipairs(swarm) do
    local fitness = f(particle.x)
    if not particle.best or fitness < particle.fitness then
      particle.best, particle.fitness = { unpack(particle.x) }, fitness
    end
    leaders[i] = i
  end
  for i = 1, #swarm do
    for k, other in ipairs(swarm) do
      local near = o.topology == "global" or (k - i) % #swarm <= 1 or (i - k) % #swarm == 1
      if near and other.fitness < swarm[leaders[i]].fitness then leaders[i] = k end
    end
  end
  local rows = {}
  for i, p in ipairs(swarm) do
    for j, x in ipairs(p.x) do
      local word = draw(0, g, i - 1, FLIGHT, math.floor((j - 1) / 4))[(j - 1) % 4 + 1]
      local v = 0.7298 * (p.v[j] or 0)
        + 1.49618
          * (word % 65536 * (p.best[j] - x) + high(word) * (swarm[leaders[i]].best[j] - x))
          / 65536
      p.x[j] = clamp(problem, j, x + v)
      p.v[j] = p.x[j] == x + v and v or (x - p.x[j]) / 2
    end
    rows[i] = p.x
  end
  return rows
end

local function uneven(dim, precision)
  local lower, upper = {}, {}
  for j = 1, dim do
    lower[j], upper[j] = -1 - j % 3, 0.5 + j % 2
  end
  return ea.problem({
    objective = "rosenbrock",
    lower = lower,
    upper = upper,
    precision = precision,
  })
end

for _, path in ipairs(optim.paths()) do
  for _, case in ipairs({
    { uneven(2, "fp32"), count = 3, size = 33, mutation = 0.3, tournament = 2, elitism = false },
    { uneven(5, "fp32"), count = 2, size = 7, mutation = 0.3, tournament = 3, elitism = true },
    { uneven(37, "fp64"), count = 2, size = 150, mutation = 0.2, tournament = 4, elitism = true },
    { uneven(37, "fp64"), count = 70, size = 1, mutation = 1, tournament = 2, elitism = false },
  }) do
    local problem, worst = table.remove(case), 0
    case.sigma, case.finest_sigma, case.crossover, case.seed, case.device =
      0.1, 1e-4, 0.75, SEED, path.device
    local islands = optim.make("islands", problem, case, path.overrides)
    for g = 1, 3 do
      local want = breed(problem, case, islands:genes(), islands:fitness(), g)
      islands:run(1)
      worst = math.max(
        worst,
        optim.error(islands:genes(), want),
        optim.error(islands:fitness(), optim.fitness_of(islands:genes(), f))
      )
    end
    tap.ok(worst <= 2e-5, ("%d islands of %d, %s"):format(case.count, case.size, path.name), worst)
  end

  for _, case in ipairs({
    { "global", 150, uneven(37, "fp64") },
    { "global", 7, uneven(37, "fp64") },
    { "ring", 150, ea.problem({ objective = "rosenbrock", dim = 3 }) },
  }) do
    local topology, size, problem = unpack(case)
    local options = { size = size, topology = topology, seed = SEED, device = path.device }
    local swarm, particles, want = optim.make("pso", problem, options, path.overrides), {}, nil
    for i, x in ipairs(swarm:genes()) do
      particles[i] = { x = x, v = {} }
    end
    for g = 1, 9 do
      want = fly(problem, options, particles, g)
    end
    swarm:run(4)
    swarm:genes() -- looking must not disturb it
    swarm:run(5)
    optim.close(
      { swarm:genes(), swarm:fitness() },
      { want, optim.fitness_of(want, f) },
      1e-10,
      ("PSO, %s, %s"):format(topology, path.name)
    )
  end
end

-- The draws have the stated distributions: with no crossover, a lone individual only mutates.
local wide = ea.problem({ objective = "sphere", dim = 20000, lower = -1, upper = 1 })
for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  local ga = ea.ga(wide, {
    size = 1,
    elitism = false,
    mutation = 0.25,
    sigma = 0.01,
    finest_sigma = 0.01,
    device = device,
  })
  local zeros, count, sum, squares, within = {}, 0, 0, 0, 0
  for j = 1, wide.dim do
    zeros[j] = 0
  end
  ga:set_genes({ zeros })
  ga:run(1)
  for _, x in ipairs(ga:genes()[1]) do
    count, sum, squares = count + (x ~= 0 and 1 or 0), sum + x / 0.02, squares + (x / 0.02) ^ 2
    within = within + (x ~= 0 and math.abs(x) < 0.02 and 1 or 0)
  end
  optim.close(
    { count / 5000, sum / count, squares / count, within / count },
    { 1, 0, 1, 0.6827 },
    0.03,
    "normal mutations on " .. device.name
  )
end

for _, kind in ipairs({ "ga", "islands", "pso" }) do
  local results = {}
  for k, threads in ipairs({ 1, 3, 7 }) do
    local p = ea[kind](
      ea.problem({ objective = "griewank", dim = 45 }),
      { size = 301, device = ea.device("cpu", { threads = threads }) }
    )
    p:run(6)
    results[k] = { p:fitness(), p:best() }
  end
  tap.is(
    { results[2], results[3] },
    { results[1], results[1] },
    kind .. " does not depend on the threads"
  )
end
tap.done()
