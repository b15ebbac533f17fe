-- A local search by L-BFGS, with gradients from finite differences and projection onto the box. One
-- instance begins at the best point, and any others at random points. With constraints it is sqp.
local bobyqa = require("gpuea.base.lazy").module("gpuea.optim.methods.bobyqa")
local point = require("gpuea.optim.methods.point")
local program = require("gpuea.compute.program")
local searches = require("gpuea.optim.methods.searches")
local sqp = require("gpuea.base.lazy").module("gpuea.optim.methods.sqp")
local tables = require("gpuea.base.tables")

local polish = {}

local FIRST_STEP = 0.02 -- of a trust region that takes over, as a share of the ranges

---@param run ea.Run
---@param from ea.Beginning
---@param budget number evaluations
---@param instances? integer
---@return table state
function polish.new(run, from, budget, instances)
  run:expect_rows((instances or 1) * searches.width(run.dim))
  local scratch = { room = searches.room(run, instances or 1) }
  local all = searches.new(run, instances or 1)
  searches.place(all, from)
  searches.prepare(run, all)
  return { method = "polish", searches = all, left = budget, scratch = scratch }
end

---Lets a search go on past its budget while it lowers the run's best cost, as it does for long in a
---narrow, curved valley. The next search would have to find the valley's shape again.
---@param s table
---@param run ea.Run
---@return table s
function polish.renewable(s, run)
  s.renewal = { budget = s.left, cost = run:best_cost(), most = 2 * run.state.evaluations }
  return s
end

---@param s table whose budget is spent
---@param run ea.Run
local function renew(s, run)
  local renewal, cost = s.renewal, run:best_cost()
  if cost < renewal.cost - 1e-6 * math.abs(cost) and s.evaluations < renewal.most then
    s.left, renewal.cost = renewal.budget, cost
  end
end

function polish.start(run, last)
  local obstacle = run.task.constrained and sqp.obstacle(run.task)
  if run.task.constrained and not obstacle then return sqp.start(run) end
  if obstacle then
    program.notice_once(obstacle .. ", so polish stops where it meets a constraint")
  end
  local best = run.state.best
  if not best then return point.start(run) end
  if last and last.rounded and not bobyqa.obstacle(run.task) then
    return bobyqa.new(run, best.x, FIRST_STEP)
  end
  if last and last.method ~= "point" then return nil end
  return polish.new(run, best, math.huge, run.options.instances)
end

function polish.ask(s, run) return searches.ask(run, s.searches, s.scratch.room) end

---Finite differences need nearly all of a double's digits.
---@param cost number
---@return boolean
local function has_many_digits(cost) return tonumber(("%.9g"):format(cost)) ~= cost end

function polish.tell(s, run, _, costs)
  if costs and not s.batches and run.task.external then
    s.rounded = not tables.any(costs:get(), has_many_digits) or nil
  end
  s.left = s.left - s.searches.rows
  searches.tell(run, s.searches, costs)
  if s.left <= 0 and s.renewal then renew(s, run) end
  s.done = s.left <= 0 or searches.are_done(s.searches)
end

---The search goes on from its point, and learns the curvature again.
function polish.migrate(old, run)
  local from = { x = old.x, cost = old.cost, bar = old.bar, level = old.level - 1 }
  return polish.new(run, from, old.budget - old.spent)
end

return polish
