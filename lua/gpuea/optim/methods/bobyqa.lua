-- Powell's BOBYQA (2009), from NLopt: a trust region on a quadratic model, one point at a time. It
-- takes no finite differences, so rounded values do not mislead it.
local cube = require("gpuea.optim.methods.cube")
local errors = require("gpuea.base.errors")
local point = require("gpuea.optim.methods.point")
local solver = require("gpuea.optim.solver")
local tables = require("gpuea.base.tables")

local bobyqa = {}

bobyqa.STEP = 0.2 -- the usual first one, as a share of the ranges

local MOST_VARIABLES = 200
local ROUGH, FINE = 1e-3, 1e-10 -- sizes of the trust region
local HOPELESS = 0.01 -- Changes are below this share of the height above the best cost.
local GRACE = 30 -- evaluations for each variable, to refine a rough search that is the best

---@param t ea.Task
---@return string? # why it cannot take this task
function bobyqa.obstacle(t)
  local count = #cube.variables(t)
  if not t.box_only then return "takes neither constraints nor integers" end
  if count < 2 or count > MOST_VARIABLES then
    return ("needs from 2 to %d variables that are not fixed"):format(MOST_VARIABLES)
  end
  return not solver.is_available() and "needs NLopt, which is not installed" or nil
end

function bobyqa.check(t)
  local obstacle = not t.data and bobyqa.obstacle(t)
  if obstacle then errors.fail("%s: bobyqa %s", t.caller, obstacle) end
end

---@param run ea.Run
---@param from number[]
---@param step number
---@param budget? number evaluations. With a budget, it also ends once its steps are small
---@return table state
function bobyqa.new(run, from, step, budget)
  local start = cube.shares(run.task, from)
  local function all(value)
    return tables.map(start, function() return value end)
  end
  local options = { algorithm = "bobyqa", dim = #start, start = start, x_tolerance = FINE }
  options.lower, options.upper, options.steps = all(0), all(1), all(math.min(step, 0.49))
  run:expect_rows(1)
  local s = { method = "bobyqa", solver = solver.new(options), bar = run:best_cost() }
  s.left, s.points, s.costs, s.near = budget, {}, {}, 0
  return s
end

---It restarts from random points.
function bobyqa.start(run, last)
  if not run.state.best and (last or run.start) then return point.start(run) end
  local first = not last or last.method == "point"
  local anywhere = point.in_box(run.task, point.draws(run), first and 0.4 or 0.1)
  local from = first and run.state.best and run.state.best.x or anywhere
  return bobyqa.new(run, from, run.options.sigma or bobyqa.STEP)
end

function bobyqa.ask(s, run)
  local shares = assert(solver.ask(s.solver))
  return { cube.point(run.task, cube.clip(shares)) }
end

---A quadratic cannot pass through a point with no value, so that counts as worse than all so far.
---@param s table
---@param cost number
---@return number? # nil if no point has had a value
local function finite(s, cost)
  if math.abs(cost) > 1e100 then return s.worst and s.worst + (s.worst - s.costs[s.best]) end
  s.worst = math.max(s.worst or cost, cost)
  if not s.best or cost < s.costs[s.best] then s.best = #s.costs end
  return cost
end

---@param s table
---@param dim integer
---@return boolean
local function has_had_enough(s, dim)
  local least, last = s.costs[s.best], #s.costs
  local hopeless = last > 2 * dim + 1 and s.costs[last] - least < HOPELESS * (least - s.bar)
  s.near = (hopeless or cube.distance(s.points[last], s.points[s.best]) < ROUGH) and s.near + 1 or 0
  s.left = s.left - 1
  s.settled = s.settled or s.near > dim / 2 + 1
  if s.settled then s.left = math.min(s.left, least < s.bar and GRACE * dim or 0) end
  return s.left <= 0
end

---A generation is as many points as there are variables, like a gradient.
function bobyqa.tell(s, run, points, costs)
  local dim = s.solver.options.dim
  table.insert(s.points, cube.shares(run.task, points[1]))
  table.insert(s.costs, costs[1])
  local value = finite(s, costs[1])
  if value then solver.tell(s.solver, { value }) end
  s.done = not (value and solver.ask(s.solver)) or s.left ~= nil and has_had_enough(s, dim)
  if s.done then solver.free(s.solver) end
  return (s.done or #s.costs % dim == 0) and 1 or 0
end

return bobyqa
