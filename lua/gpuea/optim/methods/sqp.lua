-- A local search that follows the constraints: NLopt's SLSQP (Kraft, 1988) on finite differences.
-- It works in rounds, each of which scales the problem anew where the last one ended. The
-- first takes forward differences, and the others central ones. Integer variables stay as they are.
local constraints = require("gpuea.optim.constraints")
local errors = require("gpuea.base.errors")
local gradients = require("gpuea.optim.methods.sqp.gradients")
local point = require("gpuea.optim.methods.point")
local scaling = require("gpuea.optim.methods.sqp.scaling")
local solver = require("gpuea.optim.solver")
local tables = require("gpuea.base.tables")

local sqp = {}

local MOST_SIZE = 1000 -- variables, and values of constraints: a step then takes seconds
local MOST_ROUNDS = 12
local FIRST_REACH, LATER_REACH = 3, 0.1 -- of the first step in a round, in scaled variables
local LEAST_MARGIN, MOST_MARGIN = 1e-14, 1e-8
local NEARLY_FEASIBLE = 1e-7 -- as a scaled violation
local INSET = 1e-12 -- from the bounds, once a point has had no value
local ENOUGH_NEARER = 0.9 -- the share of a violation that a round may leave, and still have gained
local STEPS, STEPS_A_VARIABLE = 30, 4 -- in a round, at most
local PATIENCE, SHORT_STEP = 3, 1e-8 -- A round also ends after more short steps in a row.

---@param t ea.Task
---@return integer[] # the variables that it can move
function sqp.free_variables(t)
  local free = {}
  for j = 1, t.dim do
    free[#free + 1] = t.is_integer[j] == 0 and t.lower[j] < t.upper[j] and j or nil
  end
  return free
end

---@param t ea.Task
---@return integer # the greater of the numbers of free variables and of constraints' values
function sqp.size(t) return math.max(#sqp.free_variables(t), #constraints.ranges(t)) end

---@param t ea.Task
---@return string? # why it cannot take the task
function sqp.obstacle(t)
  if t.keep_feasible and t.constrained then
    return "sqp evaluates infeasible points, which keep_feasible forbids"
  end
  if sqp.size(t) > MOST_SIZE then
    return ("sqp is for up to %d variables and as many constraints"):format(MOST_SIZE)
  end
  return not solver.is_available() and "sqp needs NLopt 2.7 or later (libnlopt0)" or nil
end

function sqp.check(t)
  local obstacle = sqp.obstacle(t)
  if obstacle then errors.fail("%s: %s", t.caller, obstacle) end
end

---@param run ea.Run
---@param x number[]
---@param budget number evaluations
---@param bar? number it ends early at a minimum whose cost is not below this
---@return table state
function sqp.new(run, x, budget, bar)
  run:expect_rows(1)
  local s = { method = "sqp", exact_points = true, left = budget, bar = bar, round = 1, inset = 0 }
  s.free, s.x, s.margin = sqp.free_variables(run.task), x, LEAST_MARGIN
  return s
end

---The first search begins at the best point, and any others at random points.
function sqp.start(run)
  local best, memory = run.state.best, run.state.memory
  if not best then return point.start(run) end
  memory.searches = (memory.searches or 0) + 1
  if memory.searches > (run.options.instances or 1) then return nil end
  if memory.searches == 1 then return sqp.new(run, best.x, math.huge) end
  return sqp.new(run, point.in_box(run.task, point.draws(run), 0), math.huge, best.cost)
end

---@param s table
---@param t ea.Task
---@return ea.Probe[] # for the gradients at `x`
local function probes_of(s, t)
  local kind = s.coarse and "coarse" or (s.round > 1 or s.has_walls) and "central" or "forward"
  return gradients.probes(t, s.x, s.free, kind)
end

---Workers that would wait for a single point take its probes, in the hope that the search stays
---there (Byrd, Schnabel and Shultz, 1988). The archive keeps their values until they are asked for.
---@param s table
---@param run ea.Run
---@return ea.Probe[]
local function early_probes(s, run)
  local idle = math.min(run.workers, run:evaluations_left()) - 1
  local is_likely = s.exact_points and (s.wants_slopes or not s.solver)
  if idle < 1 or not (is_likely and run.state.known) then return {} end
  local probes = probes_of(s, run.task)
  local over = #probes % run.workers -- Any others would not save a round.
  return table.move(probes, 1, over <= idle and over or 0, 1, {})
end

---A batch is either the point `x`, or else the probes around it.
function sqp.ask(s, run)
  local points = { not s.probes and s.x or nil }
  for _, probe in ipairs(s.probes or early_probes(s, run)) do
    points[#points + 1] = tables.copy_list(s.x)
    points[#points][probe.variable] = probe.gene
  end
  return points
end

---@param s table
---@param t ea.Task
local function ask_for_gradients(s, t)
  s.probes = probes_of(s, t)
  s.done = s.done or not s.probes[1]
end

---@param s table
---@return boolean gained whether the round has ended at a better point than it began at
---@return number violation there, scaled
local function review_round(s)
  local first, last = s.first.row, s.iterate.row
  local before, after = scaling.violation(s.scaling, first), scaling.violation(s.scaling, last)
  if before > NEARLY_FEASIBLE then return after < ENOUGH_NEARER * before, after end
  local noise = 1e-12 * (math.abs(first[1]) + 1 / s.scaling.values[1].factor)
  return last[1] < first[1] - noise, after
end

---Another round follows one that has gained, or that has ended just outside a constraint.
---@param s table
---@param t ea.Task
---@param converged boolean
local function end_round(s, t, converged)
  local gained, violation = review_round(s)
  local is_near = violation < NEARLY_FEASIBLE
  local just_outside = is_near and violation > 0 and s.margin < MOST_MARGIN
  local is_minimum = is_near and (converged or s.round > 1)
  local beaten = s.bar and is_minimum and s.iterate.row[1] >= s.bar - 1e-9 * math.abs(s.bar)
  local is_last = s.round == MOST_ROUNDS or not (gained or just_outside or s.round == 1)
  -- If the tolerance is too fine for SLSQP, the driver moves one last point onto the equalities.
  s.exact_points = not (is_last and is_near and violation > 0 and t.equalities[1])
  s.done = beaten or is_last and s.exact_points
  solver.free(s.solver)
  s.x, s.row, s.round = s.iterate.x, s.iterate.row, s.round + 1
  s.solver, s.scaling, s.first, s.iterate = nil, nil, nil, nil
  s.margin = just_outside and 100 * s.margin or s.margin
  s.probes = nil
  if not is_last then ask_for_gradients(s, t) end
end

---Gives SLSQP what is known at `x`, and takes its next question.
---@param s table
---@param t ea.Task
---@param found? ea.Gradient[]
local function answer(s, t, found)
  local slopes = found and scaling.slopes(s.scaling, found)
  solver.tell(s.solver, scaling.values(s.scaling, s.row), slopes)
  local scaled, wants_slopes = solver.ask(s.solver)
  local is_stuck = s.idle > PATIENCE or s.steps > STEPS + STEPS_A_VARIABLE * #s.free
  if not scaled or not gradients.is_finite(scaled) or is_stuck then
    return end_round(s, t, wants_slopes == "converged")
  end
  local x, last = scaling.point(s.scaling, scaled, s.inset), s.x
  s.x, s.wants_slopes, s.probes = x, wants_slopes, nil
  if scaling.distance(s.scaling, x, last) > 0 then return end
  if wants_slopes and not found and gradients.is_finite(s.row) then
    return ask_for_gradients(s, t)
  end
  s.idle = s.idle + 1
  return answer(s, t, found)
end

---@param s table
---@param t ea.Task
---@param rows ea.Row[]
local function take_probes(s, t, rows)
  if s.coarse == nil then
    s.coarse = gradients.are_coarse(t, rows)
    if s.coarse then return ask_for_gradients(s, t) end
  end
  local found, here =
    gradients.from(s.x, s.row, s.free, s.probes, rows, s.coarse), { x = s.x, row = s.row }
  s.has_walls = s.has_walls or tables.any(found, function(each) return each.wall ~= nil end)
  if not s.solver then
    local reach = s.round == 1 and FIRST_REACH or LATER_REACH
    s.scaling = scaling.new(t, here, s.free, found, reach, s.margin)
    s.solver, s.first, s.steps, s.idle = solver.new(scaling.problem(s.scaling)), here, 0, 0
  else
    local is_short = scaling.distance(s.scaling, s.x, s.iterate.x) < SHORT_STEP
    s.steps, s.idle = s.steps + 1, is_short and s.idle + 1 or 0
  end
  s.iterate = here
  if scaling.meets_wall(s.scaling, s.x, found) then return end_round(s, t, false) end
  answer(s, t, found)
end

---SLSQP wants gradients at the first point of each line search, in the hope of staying there. They
---would be wasted where nothing is better than before, and it asks again if it needs them.
---@param s table
---@param t ea.Task
local function take_point(s, t)
  local finite = gradients.is_finite(s.row)
  if not s.solver then
    s.done = not (finite and s.exact_points)
    return ask_for_gradients(s, t)
  end
  if not finite then s.inset = INSET end
  local hopeful = finite and s.wants_slopes and scaling.beats(s.scaling, s.row, s.iterate.row)
  if hopeful then return ask_for_gradients(s, t) end
  answer(s, t)
end

function sqp.tell(s, run)
  local t, rows = run.task, run.batch.values:get()
  for _, row in ipairs(rows) do
    row[1] = t.sign * row[1]
  end
  s.left = s.left - (s.probes and #rows or 1)
  if s.probes then
    take_probes(s, t, rows)
  else
    s.x, s.row = run.batch.points:get()[1], rows[1] -- whose integer variables are now rounded
    take_point(s, t)
  end
  s.done = s.done or s.left <= 0
  if s.done and s.solver then solver.free(s.solver) end
end

return sqp
