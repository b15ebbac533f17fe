-- Particle swarm optimisation. Copy this file to change the loop.
local ea = require("gpuea")

-- stylua: ignore
local options, search = ea.search_options {
  about = "Seeks a function's minimum with PSO. With no --objective, it runs an example.",
  { "population", "integer", default = 500, min = 1, max = 2 ^ 30, help = "particles" },
  { "topology", { "global", "ring" }, default = "global", help = "whose best a particle follows" },
  { "inertia", "number", default = 0.7298, min = -10, max = 10,
    help = "the share of velocity kept" },
  { "cognitive", "number", default = 1.49618, min = 0, max = 100,
    help = "the pull of its own best" },
  { "social", "number", default = 1.49618, min = 0, max = 100, help = "the pull of its leader's" },
}

local swarm = ea.pso(search.problem, {
  size = options.population,
  topology = options.topology,
  inertia = options.inertia,
  cognitive = options.cognitive,
  social = options.social,
  device = search:device(options.population),
})

ea.interruptible(function()
  for generations in search:steps(swarm) do
    swarm:run(generations)
  end
end)
search:report()
