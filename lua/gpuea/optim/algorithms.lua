-- Populations that evolve on their device: the GA, its islands, PSO and differential evolution.
local core = require("gpuea.core")
local object = require("gpuea.base.object")
local population = require("gpuea.optim.population")
local problem = require("gpuea.optim.problem")
local schema = require("gpuea.base.schema")

local algorithms = {}

---@class ea.Algorithm: ea.Population
local Algorithm = object.class("an algorithm", population.class)
algorithms.class = Algorithm

---@type ea.Option
local GENERATIONS = { "generations", "integer", min = 0, max = 4e9 }

---Runs some generations. Running 50 twice gives what running 100 gives.
---@param generations integer
function Algorithm:run(generations)
  local state = object.state(self, Algorithm, "run")
  population.queue(state, core.run, schema.argument(GENERATIONS, generations, "run"))
end

---Chooses how many generations to run between reads of the best point, which make a card wait.
---@param algorithm ea.Algorithm
---@param speed number how many times as fast as the CPU the device is taken to be
---@return integer
function algorithms.step_length(algorithm, speed)
  local spec = object.state(algorithm, Algorithm, "steps").spec
  local operations = algorithm.size * (spec.cost + 10 * spec.dim + 100) / speed
  return math.min(math.ceil(1e8 / operations), 100)
end

---@class ea.Islands: ea.Algorithm
local Islands = object.class("islands", Algorithm)

local Ga, Swarm = object.class("a GA", Algorithm), object.class("a swarm", Algorithm)

algorithms.TOPOLOGIES = { "ring", "two-way-ring", "torus", "random", "full" }

---@type ea.Option[]
local MIGRATION = {
  { "topology", algorithms.TOPOLOGIES, default = "ring", help = "where migrants come from" },
  { "count", "integer", default = 1, min = 0, max = 2 ^ 30, help = "migrants for each island" },
}

---@type ea.Option[]
local SCHEDULE = {
  MIGRATION[1],
  MIGRATION[2],
  { "every", "integer", default = 10, min = 1, max = 1e9, help = "generations between migrations" },
  { "asynchronous", "boolean", default = false, help = "islands on a card do not wait" },
}

---Runs some generations, and with a schedule migrates after each one whose number `every` divides.
---@param generations integer
---@param schedule? {every: integer?, topology: string?, count: integer?, asynchronous: boolean?}
function Islands:run(generations, schedule)
  local state = object.state(self, Islands, "run")
  schema.argument(GENERATIONS, generations, "run")
  local migration = schedule ~= nil and schema.apply(SCHEDULE, schedule, "run") or nil
  population.queue(state, core.run, generations, migration)
end

---Each island replaces its `count` worst by the `count` best of its neighbours.
---@param options? {topology: string?, count: integer?}
function Islands:migrate(options)
  local state = object.state(self, Islands, "migrate")
  population.queue(state, core.migrate, schema.apply(MIGRATION, options, "migrate"))
end

-- stylua: ignore
local BREEDING = population.options({
  { "tournament", "integer", default = 2, min = 2, max = 1000, help = "entrants in each" },
  { "crossover", "number", default = 0.7, min = 0, max = 1, help = "its probability" },
  { "mutation", "number", min = 0, max = 1, help = "its probability for a gene" },
  { "sigma", "number", default = 0.2, min = 1e-30, max = 10,
    help = "the widest step, of the range" },
  { "finest_sigma", "number", min = 1e-30, max = 10, help = "the narrowest" },
})

local GA_OPTIONS = {
  { "size", "integer", default = 500, min = 1, max = 2 ^ 30, help = "individuals" },
  { "elitism", "boolean", default = true, help = "keep the best" },
  unpack(BREEDING),
}

local ISLAND_OPTIONS = {
  { "count", "integer", default = 64, min = 1, max = 2 ^ 30, help = "islands" },
  { "size", "integer", default = 32, min = 1, max = 2 ^ 30, help = "individuals on one island" },
  { "elitism", "boolean", default = false, help = "keep the best of each" },
  unpack(BREEDING),
}

---@generic T
---@param class T
---@param source ea.Problem
---@param settings table<string, any>
---@param caller string
---@return T
local function new_ga(class, source, settings, caller)
  local spec = problem.spec(source, caller)
  settings.algorithm, settings.count = "ga", settings.count or 1
  -- More than about one mutation a child would undo what selection gains.
  settings.mutation = settings.mutation or math.min(0.05, 1 / spec.dim)
  settings.finest_sigma = settings.finest_sigma or spec.fp64 and 1e-10 or 1e-6
  return population.create(class, source, settings, caller)
end

---A GA over one population, evaluated and ready to run.
---@param source ea.Problem
---@param options? table
---@return ea.Algorithm
function algorithms.ga(source, options)
  return new_ga(Ga, source, schema.apply(GA_OPTIONS, options, "ga"), "ga")
end

---The same GA on `count` islands of `size`, evaluated and ready to run.
---@param source ea.Problem
---@param options? table
---@return ea.Islands
function algorithms.islands(source, options)
  return new_ga(Islands, source, schema.apply(ISLAND_OPTIONS, options, "islands"), "islands")
end

-- The default coefficients are those of Clerc and Kennedy's constriction factor.
-- stylua: ignore
local PSO_OPTIONS = population.options({
  { "size", "integer", default = 500, min = 1, max = 2 ^ 30, help = "particles" },
  { "topology", { "global", "ring" }, default = "global", help = "whom a particle follows" },
  { "inertia", "number", default = 0.7298, min = -10, max = 10,
    help = "the share of speed that stays" },
  { "cognitive", "number", default = 1.49618, min = 0, max = 100,
    help = "the pull of its own best" },
  { "social", "number", default = 1.49618, min = 0, max = 100,
    help = "the pull of the best that it follows" },
})

---A particle swarm, evaluated and ready to run.
---@param source ea.Problem
---@param options? table
---@return ea.Algorithm
function algorithms.pso(source, options)
  local settings = schema.apply(PSO_OPTIONS, options, "pso")
  settings.algorithm, settings.ring = "pso", settings.topology == "ring"
  return population.create(Swarm, source, settings, "pso")
end

local De = object.class("differential evolution", Algorithm)

-- stylua: ignore
local DE_OPTIONS = population.options({
  { "size", "integer", min = 4, max = 2 ^ 30,
    help = "individuals (default: 5 dim, from 30 to 200)" },
  { "crossover", "number", default = 0.9, min = 0, max = 1, help = "its probability for a gene" },
  { "least_weight", "number", default = 0.4, min = 0, max = 2, help = "of a difference" },
  { "greatest_weight", "number", default = 0.9, min = 0, max = 2, help = "of a difference" },
})

---@param dim integer
---@return integer
function algorithms.de_size(dim) return math.min(math.max(5 * dim, 30), 200) end

---Classic differential evolution, evaluated and ready to run.
---@param source ea.Problem
---@param options? table
---@return ea.Algorithm
function algorithms.de(source, options)
  local settings = schema.apply(DE_OPTIONS, options, "de")
  settings.algorithm = "de"
  settings.size = settings.size or algorithms.de_size(problem.spec(source, "de").dim)
  return population.create(De, source, settings, "de")
end

return algorithms
