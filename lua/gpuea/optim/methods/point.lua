-- A stage that evaluates a single point. Other methods use it to find somewhere to begin.
local core = require("gpuea.core")

local point = {}

point.STREAM = 1 -- of the seed's random numbers; CMA-ES has stream 0

---@param t ea.Task
---@param draws number[] between 0 and 1
---@param margin number the share of each range to keep clear of the bounds
---@return number[]
function point.in_box(t, draws, margin)
  local x = {}
  for j = 1, t.dim do
    local share = margin + (1 - 2 * margin) * draws[j]
    x[j] = math.min(t.lower[j] + share * (t.upper[j] - t.lower[j]), t.upper[j])
  end
  return x
end

---@param run ea.Run
---@return number[] # new uniform numbers, one for each variable and one more
function point.draws(run)
  local memory = run.state.memory
  memory.draws = (memory.draws or 0) + 1
  return core.uniform(run.task.seed, point.STREAM, memory.draws, run.dim + 1)
end

---@param run ea.Run
---@param x number[]
---@return table state
local function new(run, x)
  run:expect_rows(1)
  local points = run:array { rows = 1, columns = run.dim, type = run.precision }
  points:set({ x })
  return { method = "point", points = points }
end

---Tries the user's first guess or else the centre, and then random points until one has a value.
---@param run ea.Run
---@param margin? number with it, a random point so far from the bounds takes the centre's place
---@return table? # nil once there is a best point
function point.start(run, margin)
  if run.state.best then return nil end
  if run.state.evaluations > 0 then return new(run, point.in_box(run.task, point.draws(run), 0)) end
  if margin and not run.start then
    return new(run, point.in_box(run.task, point.draws(run), margin))
  end
  local centre = {}
  for j, low in ipairs(run.lower) do
    centre[j] = low + (run.upper[j] - low) / 2
  end
  return new(run, run.start or centre)
end

function point.ask(s) return s.points end

---The first point of a search does not count as a generation.
function point.tell(s, run)
  s.done = true
  return run.state.evaluations > 0 and 1 or 0
end

function point.migrate(old, run) return new(run, old.x) end

return point
