-- Solves many problems that share an objective as one batch. Each problem has its own restarts of
-- CMA-ES, and a stage holds the next run of every problem that has not ended. No problem's result
-- depends on another problem.
local batch = require("gpuea.optim.methods.cmaes.batch")
local history = require("gpuea.optim.history")
local objective = require("gpuea.optim.objective")
local restarts = require("gpuea.optim.methods.restarts")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")

local many = {}

---The progress of one problem. The run's memory is a list of these.
---@class ea.Subproblem
---@field restarts ea.Restarts
---@field evaluations integer
---@field generations integer
---@field large integer the evaluations in BIPOP's regime of large populations
---@field small integer the evaluations in its other regime
---@field cost number
---@field x? number[]
---@field stopped? string
---@field history? ea.History with an entry at the end of a run

---@param t ea.Task as it was read
---@return boolean # whether a batch can honour its options
function many.accepts(t)
  local box_only = not (t.integer or t.binary or t.constrained)
  local simple = not (t.generations or t.stall or t.callback or t.given.instances or t.noisy)
  return box_only and simple and (t.algorithm == "auto" or t.algorithm == "cmaes")
end

function many.shape(t) return restarts.usual_size(t), #t.data end

---@param t ea.Task
---@param item any of the data
---@return ea.Subproblem # which has evaluated the first guess, if there is one
local function new_subproblem(t, item)
  local own = { restarts = restarts.new(), evaluations = 0, generations = 0, cost = math.huge }
  own.large, own.small = 0, 0
  if not t.start then return own end
  local value = t.objective(tables.copy_list(t.start), t.dim, item)
  local cost = t.sign * objective.expect_number(t.objective, value, "the objective")
  own.evaluations = 1
  if cost < own.cost then
    own.cost, own.x = cost, tables.copy_list(t.start)
  end
  return own
end

---@param own ea.Subproblem
---@param r ea.CmaRun
local function add_run(own, r)
  local regime, evaluations = r.small and "small" or "large", r.size * r.generations
  own.evaluations, own[regime] = own.evaluations + evaluations, own[regime] + evaluations
  own.generations = own.generations + r.generations
  if r.cost < own.cost then
    own.cost, own.x = r.cost, r.x
  end
end

---@param own ea.Subproblem
---@param t ea.Task
---@return ea.CmaRun? # nil if the problem has now stopped
local function next_run(own, t)
  local first = own.restarts.count == 0
  local small = t.options.restarts ~= "ipop" and own.small < own.large
  local r = restarts.next(own.restarts, t, small, own.cost, first and t.start or nil)
  r.budget, r.small = math.min(r.budget, (t.evaluations or math.huge) - own.evaluations), small
  own.stopped = own.cost <= t.goal and "target"
    or r.size > r.budget and "evaluations"
    or t.options.restarts == "none" and not first and "converged"
    or nil
  return not own.stopped and r or nil
end

function many.start(run, last)
  local t, all, runs = run.task, run.state.memory, {}
  for k = 1, last and 0 or #t.data do
    all[k] = new_subproblem(t, t.data[k])
  end
  for _, r in ipairs(last and last.runs or {}) do
    local own = all[r.problem]
    add_run(own, r)
    own.history = own.history or history.new()
    history.note(own.history, own.evaluations, history.entry_at, own.cost, t.sign)
    if not r.small then restarts.grow(own.restarts, r) end
  end
  for k, own in ipairs(all) do
    local r = not own.stopped and next_run(own, t)
    if r then
      r.problem, runs[#runs + 1] = k, r
    end
  end
  return runs[1] and batch.new(runs, restarts.is_diagonal(t))
end

---@param run ea.Run that has stopped. What its last stage found is added to its memory
---@return ea.Result[]
function many.results(run)
  local state, sign, common, results = run.state, run.task.sign, run:result(), {}
  for _, r in ipairs(state.current and state.current.runs or {}) do
    add_run(state.memory[r.problem], r)
  end
  for k, own in ipairs(state.memory) do
    local result, last = tables.copy(common), history.entry_at(own.cost, sign)
    result.best, result.x = last and last.best, own.x and space.point(run.task, own.x)
    result.feasible, result.violation = own.x ~= nil, own.x and 0
    result.generations, result.evaluations = own.generations, own.evaluations
    result.history = history.list(own.history or history.new(), own.evaluations, last)
    result.stopped, results[k] = own.stopped or common.stopped, result
  end
  return results
end

return many
