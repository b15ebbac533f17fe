-- A stage of small runs of CMA-ES that start together. The core steps each on one thread or block.
local array = require("gpuea.compute.array")
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local object = require("gpuea.base.object")
local problem = require("gpuea.optim.problem")
local program = require("gpuea.compute.program")
local restarts = require("gpuea.optim.methods.restarts")
local tables = require("gpuea.base.tables")

local batch = {}

local WORK_A_STEP = 3e7 -- operations of one thread between two checks of the limits
local RUNS_A_WAVE = 256 -- that a card works on together

---@param runs ea.CmaRun[]
---@param diagonal boolean
---@return table state
function batch.new(runs, diagonal) return { method = "cmaes", runs = runs, diagonal = diagonal } end

---@param s table
---@param run ea.Run
---@return boolean # whether the core evaluates the points itself
local function is_fused(s, run) return run.fused and not s.unfused or false end

---@param own table<integer, any>
---@param ranks integer that share the runs
---@return table<integer, any> # with the entries of all ranks
local function from_all_ranks(own, ranks) return ranks > 1 and cluster.unite(own) or own end

---Brings the tables of all runs up to date.
---@param s table
---@param parts table as `parts_of` gives them
local function update(s, parts)
  local news = {}
  for _, part in ipairs(parts) do
    core.cmaes_status(part.handle, part)
    news[part.number] = {}
    for k, r in ipairs(parts.ranks > 1 and part or {}) do
      news[part.number][k] = { cost = r.cost, x = r.x, generations = r.generations, stop = r.stop }
    end
  end
  for k, new in ipairs(tables.joined(from_all_ranks(news, parts.ranks))) do
    local r = s.runs[k]
    r.cost, r.x, r.generations, r.stop = new.cost, new.x, new.generations, new.stop
  end
end

---@param s table
---@param parts table
---@return string|string[] # what a checkpoint holds of the runs, beside their tables
local function save(s, parts)
  local states = {}
  update(s, parts)
  for _, part in ipairs(parts) do
    states[part.number] = core.cmaes_save(part.handle)
  end
  return from_all_ranks(states, parts.ranks)[2] and states or states[1]
end

---Fused runs are split into a part for each rank. A stage that is resumed keeps its parts.
---@param s table
---@param run ea.Run
---@return table # this rank's parts, as lists of runs with a `handle` and a `number`, and `ranks`
local function parts_of(s, run)
  if run.resources then return run.resources.parts end
  local t, fused = run.task, is_fused(s, run)
  local ranks, saved =
    fused and run.ranks or 1, type(s.saved) == "string" and { s.saved } or s.saved
  ---@type table
  local parts = cluster.deal(s.runs, saved and #saved or math.min(ranks, #s.runs), ranks)
  local box = s.box or t
  local spec = fused and t.spec or problem.spec(problem.of_box(box.lower, box.upper), t.caller)
  for _, part in ipairs(parts) do
    part.seed, part.diagonal, part.external = t.seed, s.diagonal, not fused
    part.floor = restarts.least_deviations(t)
    part.handle = core.cmaes(device.handle(run.device), spec, part)
    if saved then core.cmaes_restore(part.handle, saved[part.number]) end
  end
  local resources = { parts = parts, save = function() return save(s, parts) end }
  function resources.free()
    for _, part in ipairs(parts) do
      core.free(part.handle)
    end
    if resources.points then resources.points:free() end
  end
  parts.ranks, run.resources = ranks, resources
  return parts
end

---Passes each part its rows of an array.
---@param half fun(cmaes: ea.Handle, array: ea.Handle, first: integer)
---@param parts table
---@param rows ea.Array
local function exchange(half, parts, rows)
  local handle, first = object.state(rows, array.class, "cmaes").handle, 1
  for _, part in ipairs(parts) do
    local count = core.cmaes_rows(part.handle)
    half(part.handle, handle, first)
    first = first + count
  end
end

---@param parts table
---@return integer # the points of the next generation. On a card this waits for the last one
local function rows_of(parts)
  local count = 0
  for _, part in ipairs(parts) do
    count = count + core.cmaes_rows(part.handle)
  end
  return count
end

function batch.ask(s, run)
  local parts, held = parts_of(s, run), assert(run.resources)
  local count = rows_of(parts)
  held.points = held.points or array.new({ rows = count, columns = run.dim, device = run.device })
  if not held.asked or held.asked.rows ~= count then held.asked = held.points:slice(1, count) end
  exchange(core.cmaes_ask, parts, held.asked)
  return held.asked
end

function batch.tell(s, run, _, costs)
  local parts = run.resources.parts
  exchange(core.cmaes_tell, parts, costs)
  s.done = rows_of(parts) == 0
  if s.done then update(s, parts) end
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
---@param generations integer
---@return integer evaluations that they took
---@return number cost the least of any run
local function run_compiled(s, run, generations)
  local before, least = select(3, measure(s)), math.huge
  for _, part in ipairs(parts_of(s, run)) do
    program.raise(run.task.spec, core.cmaes_run(part.handle, generations))
  end
  update(s, run.resources.parts)
  for _, r in ipairs(s.runs) do
    least = math.min(least, r.cost)
  end
  return select(3, measure(s)) - before, least
end

function batch.advance(s, run, most)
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

return batch
