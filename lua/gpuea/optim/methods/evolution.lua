-- DE, the GA, its islands and PSO, as a method over the populations of algorithms.lua.
local algorithms = require("gpuea.optim.algorithms")
local bundled = require("gpuea.compute.bundled")
local object = require("gpuea.base.object")
local problem = require("gpuea.optim.problem")
local share = require("gpuea.optim.share")
local workspace = require("gpuea.optim.workspace")

local evolution = { fp32 = true }

local MIGRATE_EVERY = 10

-- stylua: ignore start
local copy = bundled.kernel("evolution.copy", "real[] fp64[]", function(i, to, from)
  to[i] = from[i]
end)

local forget = bundled.kernel("evolution.forget", "real[]", function(i, costs)
  costs[i] = math.huge
end)

---Of a trial and its parent, the survivor takes the place of the other.
local select = bundled.kernel("evolution.select", "real[][] fp64[] real[][] fp64[]",
function(i, trials, costs, parents, parent_costs)
  local trial, parent = trials[i], parents[i]
  if costs[i] <= parent_costs[i] then
    parent_costs[i] = costs[i]
    for j = 1, #trial do parent[j] = trial[j] end
  else
    for j = 1, #trial do trial[j] = parent[j] end
  end
end)

local recall = bundled.kernel("evolution.recall", "real[][] fp64[] real[][] real[]",
function(i, parents, costs, genes, fitness)
  local parent, saved = parents[i], genes[i]
  costs[i] = fitness[i]
  for j = 1, #parent do parent[j] = saved[j] end
end)
-- stylua: ignore end

function evolution.shape(t)
  return t.options.population or algorithms.de_size(t.dim), t.options.islands or 1
end

---A first generation with no finite value is drawn again, which explores better than breeding it.
function evolution.start(_, last)
  return { method = "evolution", attempt = last and last.attempt + 1 or 0 }
end

---DE's own fitness stays infinite, so that every trial replaces its parent and can be evaluated.
---The true parents and their costs are kept beside the population.
---@param held table
---@param run ea.Run
---@param restored boolean
local function keep_parents(held, run, restored)
  local size = held.genes.rows
  held.parents = held.own:array({ rows = size, columns = run.dim, type = run.precision })
  held.costs = held.own:array({ rows = size })
  run:launch(forget, size, held.costs)
  if restored then run:launch(recall, size, held.parents, held.costs, held.genes, held.fitness) end
  run:launch(forget, size, held.fitness)
end

---@param held table
---@param run ea.Run
---@return table # in the form of a fused population's
local function snapshot(held, run)
  if held.costs then run:launch(copy, held.costs.rows, held.fitness, held.costs) end
  local saved = share.save(held.state)
  if held.costs then run:launch(forget, held.costs.rows, held.fitness) end
  return saved
end

---Creates the population, or restores it. Unless the run is fused, its objective gives each point
---an infinite cost, which `tell` later replaces.
---@param s table
---@param run ea.Run
---@return table resources
local function open(s, run)
  if run.resources then return run.resources end
  local t, held = run.task, { own = workspace.new(run.device) }
  local described = run.fused and t.problem or problem.of_box(t.lower, t.upper, t.precision)
  local size, islands = evolution.shape(t)
  problem.spec(described, t.caller).unevaluated = true
  if not run.fused then
    run:check_room(3 * 8 * size * islands * t.dim, size * islands, "a population")
  end
  held.algorithm = algorithms[t.algorithm](described, {
    size = size,
    count = t.options.islands,
    seed = (t.seed + s.attempt * 2 ^ 32) % 2 ^ 53,
    device = run.device,
  })
  held.migrants = t.options.islands and math.max(1, math.floor(size / 10))
  held.state, run.resources = object.state(held.algorithm, algorithms.class, t.caller), held
  function held.save() return held.before_ask or s.begun and snapshot(held, run) end
  function held.free()
    held.algorithm:free()
    held.own:sweep()
  end
  if s.saved then
    share.restore(held.state, s.saved)
  elseif t.start and s.attempt == 0 then
    held.algorithm:set_genes({ t.start })
  end
  if run.fused then return held end
  held.genes, held.fitness = held.algorithm:arrays()
  if t.algorithm == "de" then keep_parents(held, run, s.saved ~= nil and s.saved ~= false) end
  return held
end

---Breeds the next generation. Only a batch that is evaluated on the host can be dropped, and until
---`tell` a checkpoint then gets the population as it was before.
function evolution.ask(s, run)
  local held = open(s, run)
  if s.begun and not held.bred and held.genes.rows <= run:evaluations_left() then
    held.before_ask, held.bred = run.checkpoint and not run.compiled and held.save(), true
    held.algorithm:run(1)
  end
  return held.genes
end

function evolution.tell(s, run, points, costs)
  local held, bred = open(s, run), s.begun
  local algorithm = held.algorithm
  if held.parents then
    run:launch(select, points.rows, points, costs, held.parents, held.costs)
  else
    run:launch(copy, points.rows, held.fitness, costs)
  end
  if bred and held.migrants and algorithm:progress() % MIGRATE_EVERY == 0 then
    algorithm:migrate({ count = held.migrants })
  end
  if not run.state.best then run.batch:report() end
  held.bred, held.before_ask, s.begun, s.done = nil, nil, true, not run.state.best
  return (bred or s.attempt > 0) and 1 or 0
end

function evolution.advance(s, run, most)
  local t, held = run.task, open(s, run)
  local algorithm, size = held.algorithm, held.algorithm.size
  local step = algorithms.step_length(algorithm, run.device.name == "cpu" and 1 or 100)
  local generations = math.min(step, most, math.floor(run:evaluations_left() / size))
  if generations < 1 then return nil end
  generations = s.begun and generations or 0 -- Running none evaluates the first generation.
  local schedule = held.migrants and { count = held.migrants, every = MIGRATE_EVERY }
  local best, x
  run:run_fused(generations, size, function(piece)
    algorithm:run(piece, schedule)
    best, x = algorithm:best()
    return piece * size, best and t.sign * best or math.huge
  end)
  if best then run:record(t.sign * best, x) end
  s.begun, s.done = true, not best
  return math.max(generations, math.min(s.attempt, 1)), math.max(generations, 1) * size
end

return evolution
