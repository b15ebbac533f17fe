-- The population primitives (DE, the GA, islands and PSO) as methods of a run.
local algorithms = require("gpuea.optim.algorithms")
local convergence = require("gpuea.optim.convergence")
local device = require("gpuea.compute.device")
local ffi = require("ffi")
local object = require("gpuea.base.object")
local share = require("gpuea.optim.share")

local evolution = {}

local WORK_A_SLICE, MOST_A_SLICE = 1e8, 100 -- operations and generations between looks at the best

---@param t ea.Task
---@return integer size of a population, or of an island
---@return integer islands
function evolution.shape(t)
  local usual = { ga = 100, islands = 32, pso = 50, de = algorithms.de_size(t.dim) }
  return t.population or usual[t.algorithm], t.algorithm == "islands" and (t.islands or 16) or 1
end

---A first generation with no value at all is drawn again, which explores better than breeding it.
---@param attempt integer from 0
---@return table state
function evolution.new(attempt) return { method = "evolution", attempt = attempt } end

---Stands in for the objective: it notes the points, and gives them the costs that are waiting.
---@param live table
---@param dim integer
---@return function
local function go_between(live, dim)
  return function(row_list, fitness_list, count)
    ---@type any, any
    local rows, fitness = ffi.cast("double **", row_list), ffi.cast("double *", fitness_list)
    for i = 0, count - 1 do
      local x = {}
      for j = 1, dim do
        x[j] = rows[i][j - 1]
      end
      live.points[#live.points + 1] = x
      fitness[i] = live.costs[#live.points] or 0
    end
  end
end

---@param s table
---@param run ea.Run
---@return table live
local function open(s, run)
  if run.live then return run.live end
  local t, live = run.task, {}
  local spec, described = t.spec, t.problem
  if not run.fused then
    spec, described = run:stand_in()
    spec.host = go_between(live, t.dim)
  end
  spec.unevaluated = true
  local size, count = evolution.shape(t)
  local options = {
    size = size,
    seed = (t.seed + s.attempt * 2 ^ 32) % 2 ^ 53,
    device = run.fused and run.device or device.resolve("cpu", 0),
  }
  options.count = t.algorithm == "islands" and count or nil
  live.algorithm = algorithms[t.algorithm](described, options)
  live.schedule = options.count and { count = math.max(1, math.floor(size / 10)) }
  live.state = object.state(live.algorithm, algorithms.class, t.caller)
  function live.save() return s.begun and share.save(live.state) end
  function live.free() live.algorithm:free() end
  if s.saved then
    share.restore(live.state, s.saved)
  elseif t.start and s.attempt == 0 then
    live.algorithm:set_genes({ t.start })
  end
  run.live = live
  return live
end

---A primitive breeds and evaluates in one go. So a generation is run once to see its points, taken
---back, and run again when their costs are known.
---@param s table
---@param run ea.Run
---@return number[][]
function evolution.ask(s, run)
  local live = open(s, run)
  if not s.begun then return live.algorithm:genes() end
  local before = live.save()
  live.points, live.costs = {}, {}
  live.algorithm:run(1, live.schedule)
  share.restore(live.state, before)
  return live.points
end

---@param s table
---@param run ea.Run
---@param _ number[][]
---@param costs number[]
---@return integer generations
function evolution.tell(s, run, _, costs)
  local live, begun = open(s, run), s.begun
  live.points, live.costs, s.begun = {}, costs, true
  if begun then
    live.algorithm:run(1, live.schedule)
  else
    live.algorithm:set_fitness(costs)
  end
  s.done = not run.state.best
  return (begun or s.attempt > 0) and 1 or 0
end

---@param s table
---@param run ea.Run
---@param most integer generations
---@param room number evaluations
---@return integer? generations nil if not even one fits
---@return integer? evaluations
function evolution.advance(s, run, most, room)
  local t, live = run.task, open(s, run)
  local size = live.algorithm.size
  local work = size * (t.spec.cost + 10 * t.dim + 100) / (run.device.name == "cpu" and 1 or 100)
  local generations =
    math.min(math.ceil(WORK_A_SLICE / work), MOST_A_SLICE, most, math.floor(room / size))
  if room < size then return nil end
  generations = s.begun and generations or 0 -- which only evaluates
  local rest = convergence.follow(run, generations, size, function(piece)
    live.algorithm:run(piece, live.schedule)
    return piece * size, t.sign * (live.algorithm:best() or t.sign * math.huge)
  end)
  live.algorithm:run(rest, live.schedule)
  s.begun = true
  local best, x = live.algorithm:best()
  if best then run:offer(t.sign * best, x) end
  s.done = not best
  return math.max(generations, math.min(s.attempt, 1)), math.max(generations, 1) * size
end

return evolution
