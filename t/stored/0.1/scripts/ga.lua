-- A real-valued genetic algorithm over one population. Copy this file to change the loop.
local ea = require("gpuea")

-- stylua: ignore
local options, search = ea.search_options {
  about = "Seeks a function's minimum with a GA. With no --objective, it runs an example.",
  { "population", "integer", default = 500, min = 1, max = 2 ^ 30, help = "individuals" },
  { "tournament", "integer", default = 2, min = 2, max = 1000, help = "entrants in each" },
  { "crossover", "number", default = 0.7, min = 0, max = 1, help = "its probability" },
  { "mutation", "number", min = 0, max = 1,
    help = "its probability for a gene (default: 0.05, at most 1 / dim)" },
  { "sigma", "number", default = 0.2, min = 1e-30, max = 10,
    help = "the widest mutation, as a share of the range" },
  { "finest_sigma", "number", min = 1e-30, max = 10,
    help = "the narrowest (default: 1e-10, or 1e-6 in fp32)" },
  { "elitism", "boolean", default = true, help = "keep the best individual" },
}

local ga = ea.ga(search.problem, {
  size = options.population,
  tournament = options.tournament,
  crossover = options.crossover,
  mutation = options.mutation,
  sigma = options.sigma,
  finest_sigma = options.finest_sigma,
  elitism = options.elitism,
  device = search:device(options.population),
})

ea.interruptible(function()
  for generations in search:steps(ga) do
    ga:run(generations)
  end
end)
search:report()
