#!/usr/bin/env t/run
-- Whole searches by the built-in methods for several objectives, on problems whose fronts are known.
local core = require("gpuea.core")
local optim = require("optim")
local tables = require("gpuea.base.tables")
local tap = require("tap")

require("gpuea.optim.run").most_host_genes = 0 -- so that a card runs small stages itself

require("gpuea.base.context").quiet = true

local QUICK = os.getenv("GPUEA_QUICK")

-- The front is the triangle on which the values add up to 1.
local function triangle(x)
  local height = 1 + (x[3] - 0.3) ^ 2 + (x[4] - 0.6) ^ 2
  return height * x[1] * x[2], height * x[1] * (1 - x[2]), height * (1 - x[1])
end

local function search(...)
  local usual = { objectives = 3, objective = triangle, dim = 4, lower = 0, upper = 1 }
  usual.population, usual.front_size, usual.device = 28, 28, "cpu"
  return ea.minimize(tables.copy(usual, ...))
end

local function values_of(result) return tables.pluck(result.front, "values") end

local LATTICE = ea.reference_directions(3, 91)

local function finds(result, front, name)
  local distance = ea.igd(values_of(result), front)
  tap.ok(result.feasible and distance < 0.11, name, distance)
end

for _, algorithm in ipairs(QUICK and { "auto" } or { "auto", "nsga2", "nsga3", "rvea" }) do
  local own = { algorithm = algorithm, evaluations = 2000 }
  local result = search(own)
  finds(result, LATTICE, algorithm .. " finds a front")
  tap.is({ result.evaluations, result.generations }, { 2000, 72 }, "and cuts its last batch")
  tap.is(search(own, { evaluations = 5 }).evaluations, 5, "or its first")

  local islands = { population = 10, islands = 3 }
  result = search(own, islands)
  finds(result, LATTICE, "on islands")
  tap.is(result.generations, 67, "whose children make one batch")

  -- No point of the first generation is feasible.
  local function slit(x) return math.abs(x[4] - 0.6) - 1e-3, 0.5 - x[1] end
  local half = tables.filter(LATTICE, function(point) return point[3] <= 0.5 end)
  finds(search(own, { inequalities = { slit }, evaluations = 8000 }), half, "with constraints")

  local function holed(x) return triangle(x[3] < 0.4 and x or { 0 / 0, 0, 0, 0 }) end
  finds(search(own, { objective = holed }), LATTICE, "where most points have no values")

  local function knapsack(x)
    return x[1] + 2 * x[2] + 4 * x[3] + x[4], 7 - x[1] - 2 * x[2] - 4 * x[3]
  end
  result = search(
    own,
    { objectives = 2, objective = knapsack, integer = true, population = 4, evaluations = 400 }
  )
  tap.is(
    values_of(result),
    tap.list_of(8, function(k) return { k - 1, 8 - k } end),
    "with integers"
  )

  result = search(own, { start = { 1, 1, 0.3, 0.6 }, generations = 1 })
  tap.is(result.front[#result.front].values, { 1, 0, 0 }, "from a first guess")

  local path = tap.folder .. "/" .. algorithm
  search(
    own,
    islands,
    { checkpoint = path, callback = function(now) return now.generations == 9 end }
  )
  tap.is(
    search(own, islands, { checkpoint = path }).front,
    search(own, islands).front,
    "from a checkpoint"
  )

  if tap.card() then
    local short = { algorithm = algorithm, evaluations = 150, front_size = 200 }
    local got = search(short, { device = tap.card() })
    optim.close(values_of(got), values_of(search(short)), 1e-9, "and a card makes the same start")
  end
end

local function asked_with(objectives, scale)
  local options = { objectives = objectives, dim = 4, lower = 0, upper = 1, evaluations = 1500 }
  local optimizer, last = ea.optimizer(tables.copy(options, { costly = false })), nil
  for points in optimizer.ask, optimizer do
    last = points
    optimizer:tell(tables.map(points, function(x)
      local a, b, c = triangle(x)
      return { unpack({ scale * c, a / scale, b }, 1, objectives) }
    end))
  end
  return last
end
for objectives = 2, 3 do
  local name = ("auto is blind to the scales of %d objectives"):format(objectives)
  tap.is(asked_with(objectives, 2 ^ 40), asked_with(objectives, 1), name)
end

local function first_batch(more)
  return #ea.optimizer(tables.copy({ objectives = 2, dim = 20, lower = 0, upper = 1 }, more)):ask()
end
local sizes = tables.map({ 100, 1e4, 1e9 }, function(n) return first_batch({ evaluations = n }) end)
tap.is(sizes, { 12, 50, 256 }, "its population follows the budget")
tap.is(first_batch({ evaluations = 1e4, workers = 16 }), 64, "and keeps workers busy")
tap.is(first_batch({ algorithm = "nsga3", front_size = 91 }), 91, "the others follow the front")

local file = tap.write("two.lua", "return function(x) return x[1], 1 - x[1] + x[2] end")
local ran = tap.shell(
  "XDG_CACHE_HOME=$TEST_FOLDER GPUEA_CC=/none gpuea run minimize --device cpu --json --objectives 2"
    .. " --dim 2 --lower 0 --upper 1 --evaluations 300 --algorithm nsga3 --islands 2 --objective "
    .. file
)
tap.is((core.read_json(ran.out) or ran).evaluations, 300, "they need no C compiler")
tap.done()
