-- A round of CMA-ES: runs that start together, as one batch on each rank's device.
local cluster = require("gpuea.base.cluster")
local convergence = require("gpuea.optim.convergence")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local program = require("gpuea.compute.program")
local tables = require("gpuea.base.tables")

---@class ea.CmaRun
---@field number integer keys its random numbers
---@field problem integer
---@field size integer
---@field sigma number
---@field mean number[]
---@field budget number
---@field target number
---@field bar number
---@field cost number the least so far
---@field x? number[]
---@field generations integer
---@field small? boolean it is of BIPOP's small regime
---@field stop string "running", or why not

local cmaes = {}

local WORK_A_SLICE = 3e7 -- operations of one thread between two looks at the limits
local RUNS_A_WAVE = 256 -- that a card works on together

---@param runs ea.CmaRun[]
---@param diagonal boolean
---@return table state
function cmaes.new(runs, diagonal) return { method = "cmaes", runs = runs, diagonal = diagonal } end

---An integer variable keeps enough spread to try its neighbours now and then.
---@param t ea.Task
---@return number[]
local function least_spreads(t)
  local floor, count = {}, 0
  for _ in pairs(t.whole) do
    count = count + 1
  end
  for j = 1, t.dim do
    floor[j] = t.whole[j] and t.lower[j] < t.upper[j] and (count > 10 and 0.17 or 0.2) or 0
  end
  return floor
end

---The runs are dealt into a batch for each rank. A round that is resumed keeps its batches.
---@param s table
---@param run ea.Run
---@return {handle: ea.Handle, number: integer, [integer]: ea.CmaRun}[] # those of this rank
local function open_batches(s, run)
  local t, ranks = run.task, run.fused and run.ranks or 1
  local saved = type(s.saved) == "string" and { s.saved } or s.saved
  local batches = cluster.deal(s.runs, saved and #saved or math.min(ranks, #s.runs), ranks)
  local on = device.handle(run.fused and run.device or device.resolve("cpu", 0))
  for _, batch in ipairs(batches) do
    batch.seed, batch.diagonal, batch.external = t.seed, s.diagonal, not run.fused
    batch.floor = least_spreads(t)
    batch.handle = core.cmaes(on, run.fused and t.spec or run:stand_in(), batch)
    if saved then core.cmaes_restore(batch.handle, saved[batch.number]) end
  end
  return batches
end

---@param own table<integer, any>
---@param run ea.Run
---@return table<integer, any> # with the entries of all ranks
local function completed(own, run)
  if run.fused and run.ranks > 1 then cluster.unite(own) end
  return own
end

---@param s table
---@param run ea.Run
---@return table[] batches
local function batches_of(s, run)
  if run.live then return run.live.batches end
  local live = { batches = open_batches(s, run) }
  function live.save()
    local saved = {}
    for _, batch in ipairs(live.batches) do
      saved[batch.number] = core.cmaes_save(batch.handle)
    end
    return completed(saved, run)[2] and saved or saved[1]
  end
  function live.free()
    for _, batch in ipairs(live.batches) do
      core.free(batch.handle)
    end
  end
  run.live = live
  return live.batches
end

---Brings the tables of all runs up to date.
---@param s table
---@param run ea.Run
local function update(s, run)
  local news = {}
  for _, batch in ipairs(run.live.batches) do
    core.cmaes_status(batch.handle, batch)
    news[batch.number] = {}
    for k, r in ipairs(run.ranks > 1 and batch or {}) do
      news[batch.number][k] = { cost = r.cost, x = r.x, generations = r.generations, stop = r.stop }
    end
  end
  for k, new in ipairs(tables.joined(completed(news, run))) do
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

---@param s table
---@param run ea.Run
---@return number[][]
function cmaes.ask(s, run)
  local points = {}
  for b, batch in ipairs(batches_of(s, run)) do
    points[b] = core.cmaes_ask(batch.handle)
    batch.asked = #points[b]
  end
  return points[2] and tables.joined(points) or points[1]
end

---@param s table
---@param run ea.Run
---@param _ number[][]
---@param costs number[]
function cmaes.tell(s, run, _, costs)
  local told = 0
  for _, batch in ipairs(run.live.batches) do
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

---@param s table
---@param run ea.Run
---@param most integer generations
---@param room number evaluations
---@return integer? generations nil if not even one fits
---@return integer? evaluations
function cmaes.advance(s, run, most, room)
  local t, size, largest, before = run.task, measure(s)
  local each = t.spec.cost + (s.diagonal and 60 or 60 + t.dim) * t.dim
  local load = run.device.name == "cpu" and size or largest * math.ceil(#s.runs / RUNS_A_WAVE) / 2
  local generations =
    math.min(math.ceil(WORK_A_SLICE / (load * each)), most, math.floor(room / size))
  if generations < 1 then return nil end
  local begun, ran = {}, 0
  for k, r in ipairs(s.runs) do
    begun[k] = r.generations
  end
  local function work(piece) return run_compiled(s, run, piece) end
  work(convergence.follow(run, generations, size, work))
  for k, r in ipairs(s.runs) do
    ran = math.max(ran, r.generations - begun[k])
    run:offer(r.cost, r.x)
  end
  local left, _, after = measure(s)
  s.done = left == 0
  return ran, after - before
end

return cmaes
