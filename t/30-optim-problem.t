#!/usr/bin/env t/run
-- Problems, and reading and writing a population.
local optim = require("optim")
local tap = require("tap")

for _, case in ipairs({
  { { lower = { 0, -math.huge } }, "variable 2: lower: expected a finite number, got -inf" },
  { { upper = { 1, 0 / 0 } }, "variable 2: upper: expected a finite number" },
  { { lower = { 0, 3 }, upper = 2 }, "variable 2: from 3 to 2 is no range" },
  {
    { lower = { 0, -1e308 }, upper = { 1, 1e308 } },
    "variable 2: from -1e+308 to 1e+308 is too wide",
  },
  {
    { lower = -3e38, upper = 3e38, precision = "fp32" },
    "variable 1: from -3e+38 to 3e+38 overflows in fp32",
  },
  {
    { lower = 0.1, upper = 0.1, precision = "fp32" },
    "variable 1: from 0.1 to 0.1 holds no fp32 number",
  },
  { { lower = { 1, 2, 3 } }, "lower has 3 numbers, but dim is 2" },
  { { lower = "low" }, 'variable 1: lower: expected a finite number, got "low"' },
  { { objective = "rosenbrok" }, "(did you mean rosenbrock?)" },
  { { objective = "rosenbrock", dim = 1 }, "rosenbrock needs at least 2 variables" },
}) do
  case[1].objective, case[1].dim = case[1].objective or "sphere", case[1].dim or 2
  tap.raises(case[2], ea.problem, case[1])
end
tap.raises("dim, the number of variables, is missing", ea.problem, { objective = "sphere" })

local problem = ea.problem({ objective = "sphere", lower = { -1, 0.1, 2 }, upper = { 1, 0.3, 2 } })
tap.is(tostring(problem), "minimise sphere of 3 variables in fp64", "bounds give the dim")
tap.raises("population: expected a problem, got a table", ea.population, {})
tap.raises("more than the limit of", ea.islands, problem, { count = 2 ^ 20, size = 2 ^ 20 })
tap.raises(
  "out of host memory for a population",
  ea.ga,
  problem,
  { size = 1e6, device = ea.device("cpu", { memory = 1e6 }) }
)

-- Known values, from the functions' definitions.
local function at(name, x)
  local one = ea.population(ea.problem({ objective = name, dim = #x }), { size = 1 })
  one:set_genes({ x })
  one:evaluate()
  return one:fitness()[1]
end
tap.is(
  { at("rosenbrock", { 1, 1, 1 }), at("rosenbrock", { 0, 0, 0, 0 }), at("euclid", { 500, 500 }) },
  { 0, 3, 0 },
  "exact values"
)
optim.close(
  { at("griewank", { 0, 0 }), at("ackley", { 0, 0 }), at("rastrigin", { 0 }) },
  { 0, 0, 0 },
  1e-13,
  "minima of 0"
)
tap.near(at("schwefel", { 420.968746, 420.968746 }), 0, 1e-9, "Schwefel's minimum")
tap.near(
  at("michalewicz", { 2.202906, 1.570796, 1.284992, 1.923058, 1.720470 }),
  -4.687658179,
  1e-8,
  "Michalewicz's"
)

for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  for _, layout in ipairs({ "auto", "s4", "s4-float2" }) do
    local name = ("%s on %s: "):format(layout, device)
    local p = ea.population(problem, { size = 5, layout = layout, device = device })
    tap.is({ p:best() }, {}, name .. "no best before an evaluation")
    tap.raises("have not been evaluated", p.fitness, p)
    local want = p:genes()
    want[2], want[3] = { 0, 0.1, 2 }, { 0.5, 0.25, 2 }
    p:set_genes({ want[2], want[3] }, 2)
    tap.is(
      { p:genes(), p:genes(3, 1), p:genes(1, 0) },
      { want, { want[3] }, {} },
      name .. "genes come back"
    )
    p:evaluate()
    p:set_genes({ { 1, 0.3, 2 } }, 2)
    p:evaluate()
    optim.close({ p:best() }, { 4.01, want[2] }, 1e-15, name .. "the best outlives its individual")
    p:set_fitness({ 0 / 0, -7 }, 4)
    tap.is({ p:best() }, { -7, want[5] }, name .. "a fitness from outside counts")
    tap.is({ p:progress() }, { 0, 10 }, name .. "evaluations are counted")
  end
end

local p = ea.population(problem, { size = 2 })
tap.raises(
  "individual 2, variable 2: expected a number from 0.1 to 0.3, got 0",
  p.set_genes,
  p,
  { { 0, 0, 2 } },
  2
)
tap.raises("individual 1: expected a list of 3 numbers", p.set_genes, p, { { 0 } })
tap.raises("count: expected a whole number from 0 to 1", p.set_fitness, p, { 1, 2 }, 2)
tap.raises("give a value for every individual", p.set_fitness, p, { 1 })
tap.raises("item 2: expected a number", p.set_fitness, p, { 1, "2" })
p:free()
tap.raises("has been freed", p.evaluate, p)

local narrow = ea.population(
  ea.problem({ objective = "sphere", dim = 2, lower = 0.7, upper = 1.1, precision = "fp32" }),
  { size = 1 }
)
narrow:set_genes({ { 0.7, 1.1 } })
local x = narrow:genes()[1]
tap.ok(
  x[1] >= 0.7 and x[1] < 0.7000001 and x[2] <= 1.1 and x[2] > 1.0999998,
  "fp32 rounds into the box",
  tap.dump(x)
)
tap.done()
