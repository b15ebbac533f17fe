-- CMA-ES with restarts. A stage is a set of runs that start together, as one batch on each rank.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local point = require("gpuea.optim.methods.point")
local problem = require("gpuea.optim.problem")
local program = require("gpuea.compute.program")
local restarts = require("gpuea.optim.methods.restarts")
local tables = require("gpuea.base.tables")

---@class ea.CmaRun
---@field number integer keys its random numbers
---@field problem integer
---@field size integer
---@field sigma number
---@field mean number[]
---@field budget number
---@field target number
---@field bar number the best cost when it started: a run that converges far above it stops early
---@field cost number the least so far
---@field x? number[]
---@field generations integer
---@field small? boolean it is of BIPOP's small regime
---@field stop string "running", or why not

local cmaes = {}

local WORK_A_STEP = 3e7 -- operations of one thread between two checks of the limits
local RUNS_A_WAVE = 256 -- that a card works on together
local MOST_INSTANCES = 128 -- on one card
local EVALUATIONS_AN_INSTANCE, EVALUATIONS_A_RANK = 1e5, 2500 -- for each variable

---@param runs ea.CmaRun[]
---@param diagonal boolean
---@return table state
function cmaes.new(runs, diagonal) return { method = "cmaes", runs = runs, diagonal = diagonal } end

function cmaes.shape(t) return restarts.usual_size(t), t.options.instances end

---Each rank gets one run and a card gets many, as far as the budget allows.
---@param run ea.Run
---@return integer # runs at a time
local function usual_instances(run)
  local each = (run.task.evaluations or math.huge) / run.dim
  if not run.fused then return 1 end
  local on_cards = math.min(each / EVALUATIONS_AN_INSTANCE, MOST_INSTANCES * run.ranks)
  local on_ranks = math.min(each / EVALUATIONS_A_RANK, run.ranks)
  return math.floor(math.max(run.device.name ~= "cpu" and on_cards or 1, on_ranks, 1))
end

---@param run ea.Run
---@param small boolean whether it is of BIPOP's regime of small populations
---@param from? number[] where its runs start
---@return table state of the next stage
function cmaes.restart(run, small, from)
  local t, memory, runs = run.task, run.state.memory, {}
  if not memory.restarts then
    memory.restarts, memory.diagonal = restarts.new(), restarts.is_diagonal(t)
    memory.instances = t.options.instances or usual_instances(run)
  end
  for k = 1, memory.instances do
    runs[k] = restarts.next(memory.restarts, t, small, run:best_cost(), from)
  end
  local s = cmaes.new(runs, memory.diagonal)
  s.large = not small
  return s
end

function cmaes.start(run, last)
  local memory, strategy = run.state.memory, run.options.restarts
  if not last and run.start then return point.start(run) end
  if not (last and memory.restarts) then
    memory.large, memory.small = 0, 0
    return cmaes.restart(run, false, run.start)
  end
  if strategy == "none" then return nil end
  if last.large then restarts.grow(memory.restarts, last.runs[1]) end
  local regime = last.large and "large" or "small"
  memory[regime] = memory[regime] + last.evaluations
  return cmaes.restart(run, strategy ~= "ipop" and memory.small < memory.large)
end

---An integer variable keeps enough variance to try its neighbours now and then.
---@param t ea.Task
---@return number[]
local function least_deviations(t)
  local floor, count = {}, #tables.sorted_keys(t.integers)
  for j = 1, t.dim do
    floor[j] = t.integers[j] and t.lower[j] < t.upper[j] and (count > 10 and 0.17 or 0.2) or 0
  end
  return floor
end

---@param own table<integer, any>
---@param run ea.Run
---@return table<integer, any> # with the entries of all ranks
local function from_all_ranks(own, run)
  return run.fused and run.ranks > 1 and cluster.unite(own) or own
end

---The runs are split into a batch for each rank. A stage that is resumed keeps its batches.
---@param s table
---@param run ea.Run
---@return table[] # this rank's batches: lists of runs, each with a `handle` and a `number`
local function batches_of(s, run)
  if run.resources then return run.resources.batches end
  local t, ranks = run.task, run.fused and run.ranks or 1
  local saved = type(s.saved) == "string" and { s.saved } or s.saved
  local batches = cluster.deal(s.runs, saved and #saved or math.min(ranks, #s.runs), ranks)
  local on = device.handle(run.fused and run.device or device.resolve("cpu", 0))
  local spec = run.fused and t.spec or problem.spec(problem.of_box(t.lower, t.upper), t.caller)
  for _, batch in ipairs(batches) do
    batch.seed, batch.diagonal, batch.external = t.seed, s.diagonal, not run.fused
    batch.floor = least_deviations(t)
    batch.handle = core.cmaes(on, spec, batch)
    if saved then core.cmaes_restore(batch.handle, saved[batch.number]) end
  end
  local function save()
    local states = {}
    for _, batch in ipairs(batches) do
      states[batch.number] = core.cmaes_save(batch.handle)
    end
    return from_all_ranks(states, run)[2] and states or states[1]
  end
  local function free()
    for _, batch in ipairs(batches) do
      core.free(batch.handle)
    end
  end
  run.resources = { batches = batches, save = save, free = free }
  return batches
end

---Brings the tables of all runs up to date.
---@param s table
---@param run ea.Run
local function update(s, run)
  local news = {}
  for _, batch in ipairs(run.resources.batches) do
    core.cmaes_status(batch.handle, batch)
    news[batch.number] = {}
    for k, r in ipairs(run.ranks > 1 and batch or {}) do
      news[batch.number][k] = { cost = r.cost, x = r.x, generations = r.generations, stop = r.stop }
    end
  end
  for k, new in ipairs(tables.joined(from_all_ranks(news, run))) do
    local r = s.runs[k]
    r.cost, r.x, r.generations, r.stop = new.cost, new.x, new.generations, new.stop
  end
end

---@param s table
---@return integer size of a generation of all that are running
---@return integer largest
---@return integer evaluations so far
local function measure(s)
  local size, largest, evaluations = 0, 0, 0
  for _, r in ipairs(s.runs) do
    evaluations = evaluations + r.size * r.generations
    if r.stop == "running" then
      size, largest = size + r.size, math.max(largest, r.size)
    end
  end
  return size, largest, evaluations
end

function cmaes.ask(s, run)
  local points = {}
  for b, batch in ipairs(batches_of(s, run)) do
    points[b] = core.cmaes_ask(batch.handle)
    batch.asked = #points[b]
  end
  return points[2] and tables.joined(points) or points[1]
end

function cmaes.tell(s, run, _, costs)
  local told = 0
  for _, batch in ipairs(run.resources.batches) do
    core.cmaes_tell(batch.handle, told == 0 and costs or table.move(costs, told + 1, #costs, 1, {}))
    told = told + batch.asked
  end
  update(s, run)
  s.done = measure(s) == 0
end

---@param s table
---@param run ea.Run
---@param generations integer
---@return integer evaluations that they took
---@return number cost the least of any run
local function run_compiled(s, run, generations)
  local before, least = select(3, measure(s)), math.huge
  for _, batch in ipairs(batches_of(s, run)) do
    program.raise(run.task.spec, core.cmaes_run(batch.handle, generations))
  end
  update(s, run)
  for _, r in ipairs(s.runs) do
    least = math.min(least, r.cost)
  end
  return select(3, measure(s)) - before, least
end

function cmaes.advance(s, run, most)
  local t, size, largest, before = run.task, measure(s)
  local each = t.spec.cost + (s.diagonal and 60 or 60 + t.dim) * t.dim
  local load = run.device.name == "cpu" and size or largest * math.ceil(#s.runs / RUNS_A_WAVE) / 2
  local generations = math.min(
    math.ceil(WORK_A_STEP / (load * each)),
    most,
    math.floor(run:evaluations_left() / size)
  )
  if generations < 1 then return nil end
  local begun, ran = tables.pluck(s.runs, "generations"), 0
  run:run_fused(generations, size, function(piece) return run_compiled(s, run, piece) end)
  for k, r in ipairs(s.runs) do
    ran = math.max(ran, r.generations - begun[k])
    run:record(r.cost, r.x)
  end
  local left, _, after = measure(s)
  s.done = left == 0
  return ran, after - before
end

return cmaes
