-- The island GA (Pospichal, Jaros and Schwarz, 2010): many small populations evolve apart, and now
-- and then pass their best individuals on. Copy this file to change the loop.
local ea = require("gpuea")

-- stylua: ignore
local options, search = ea.search_options {
  about = "Seeks a function's minimum with an island GA. With no --objective, it runs an example.",
  { "islands", "integer", default = 64, min = 1, max = 2 ^ 30, help = "how many" },
  { "population", "integer", default = 32, min = 1, max = 2 ^ 30,
    help = "individuals on one island" },
  { "tournament", "integer", default = 2, min = 2, max = 1000, help = "entrants in each" },
  { "crossover", "number", default = 0.7, min = 0, max = 1, help = "its probability" },
  { "mutation", "number", min = 0, max = 1,
    help = "its probability for a gene (default: 0.05, at most 1 / dim)" },
  { "sigma", "number", default = 0.2, min = 1e-30, max = 10,
    help = "the widest mutation, as a share of the range" },
  { "finest_sigma", "number", min = 1e-30, max = 10,
    help = "the narrowest (default: 1e-10, or 1e-6 in fp32)" },
  { "elitism", "boolean", default = false, help = "keep each island's best individual" },
  { "topology", { "ring", "two-way-ring", "torus", "random", "full" }, default = "ring",
    help = "where migrants come from" },
  { "migrants", "integer", min = 0, max = 2 ^ 30,
    help = "for each island (default: a tenth of it)" },
  { "migrate_every", "integer", default = 10, min = 1, max = 1e9,
    help = "generations between migrations" },
  { "asynchronous", "boolean", default = false,
    help = "islands on a card do not wait; runs then vary" },
}

local islands = ea.islands(search.problem, {
  count = options.islands,
  size = options.population,
  tournament = options.tournament,
  crossover = options.crossover,
  mutation = options.mutation,
  sigma = options.sigma,
  finest_sigma = options.finest_sigma,
  elitism = options.elitism,
  device = search:device(math.min(options.islands * options.population, 2 ^ 53)),
})

-- With a schedule, `run` does what calling `islands:migrate` between shorter runs does, but sooner.
local schedule = {
  every = options.migrate_every,
  topology = options.topology,
  count = options.migrants or math.max(1, math.floor(options.population / 10)),
  asynchronous = options.asynchronous,
}

ea.interruptible(function()
  for generations in search:steps(islands) do
    islands:run(generations, schedule)
  end
end)
search:report()
