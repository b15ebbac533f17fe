-- DE, the GA, its islands and PSO, as a method over the populations of algorithms.lua.
local algorithms = require("gpuea.optim.algorithms")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local object = require("gpuea.base.object")
local objective = require("gpuea.optim.objective")
local problem = require("gpuea.optim.problem")
local share = require("gpuea.optim.share")

local evolution = { fp32 = true }

local MIGRATE_EVERY = 10

function evolution.shape(t)
  return t.options.population or algorithms.de_size(t.dim), t.options.islands or 1
end

---A first generation with no finite value is drawn again, which explores better than breeding it.
function evolution.start(_, last)
  return { method = "evolution", attempt = last and last.attempt + 1 or 0 }
end

---Creates the population, or restores it. Unless the run is fused, its objective only collects the
---points and gives each an infinite cost, which `tell` later replaces.
---@param s table
---@param run ea.Run
---@return table resources
local function open(s, run)
  if run.resources then return run.resources end
  local t, held = run.task, {}
  local described = run.fused and t.problem or problem.of_box(t.lower, t.upper)
  local spec, size = problem.spec(described, t.caller), evolution.shape(t)
  local function collect(x)
    held.points[#held.points + 1] = x
    return math.huge
  end
  spec.host, spec.unevaluated = not run.fused and objective.interpreter(spec, collect) or nil, true
  held.algorithm = algorithms[t.algorithm](described, {
    size = size,
    count = t.options.islands,
    seed = (t.seed + s.attempt * 2 ^ 32) % 2 ^ 53,
    device = run.fused and run.device or device.resolve("cpu", 0),
  })
  held.migrants = t.options.islands and math.max(1, math.floor(size / 10))
  held.state = object.state(held.algorithm, algorithms.class, t.caller)
  function held.save() return held.before_ask or s.begun and share.save(held.state) end
  function held.free() held.algorithm:free() end
  if s.saved then
    share.restore(held.state, s.saved)
  elseif t.start and s.attempt == 0 then
    held.algorithm:set_genes({ t.start })
  end
  run.resources = held
  return held
end

---Breeds the next generation. Until `tell`, a checkpoint gets the population as it was before.
function evolution.ask(s, run)
  local held = open(s, run)
  if not s.begun then return held.algorithm:genes() end
  if not held.points then
    held.before_ask, held.points = run.checkpoint and held.save(), {}
    held.algorithm:run(1)
  end
  return held.points
end

---DE has kept the parents, so each trial that is no worse now takes its parent's place.
---@param held table
---@param costs number[]
---@return number[] # the costs of the survivors
local function select_trials(held, costs)
  local kept = held.algorithm:fitness()
  for i, cost in ipairs(costs) do
    if cost <= kept[i] then
      core.write_genes(held.state.handle, i, { held.points[i] })
      kept[i] = cost
    end
  end
  return kept
end

function evolution.tell(s, run, _, costs)
  local held, bred = open(s, run), s.begun
  local algorithm = held.algorithm
  algorithm:set_fitness(bred and run.task.algorithm == "de" and select_trials(held, costs) or costs)
  if bred and held.migrants and algorithm:progress() % MIGRATE_EVERY == 0 then
    algorithm:migrate({ count = held.migrants })
  end
  held.points, held.before_ask, s.begun, s.done = nil, nil, true, not run.state.best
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
