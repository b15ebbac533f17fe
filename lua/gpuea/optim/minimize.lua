-- `ea.minimize`, `ea.maximize` and ask and tell. Their parts, in minimize/, load on first use.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local minimize = {}

---@class ea.Result
---@field best number the objective's value
---@field x number[]
---@field feasible boolean
---@field violation number
---@field stopped string
---@field evaluations integer
---@field generations integer
---@field seconds number
---@field algorithm string
---@field device string
---@field seed integer
---@field history ea.HistoryEntry[] at most 200, of which the last is the result
---@field failures? integer of a command's workers

---Many problems that cannot be one batch.
---@param t ea.Task as it was read
---@return ea.Result[]
local function solve_in_turn(t)
  local task, search = require("gpuea.optim.task"), require("gpuea.optim.solve")
  if t.checkpoint then
    errors.fail("%s: these problems run one by one, and so cannot share a checkpoint", t.caller)
  end
  local results, started = {}, core.now()
  for k, item in ipairs(t.data) do
    local own = tables.copy(t)
    own.seconds = t.seconds and math.max(t.seconds - (core.now() - started), 0) / (#t.data - k + 1)
    local function bound(f)
      return function(x, n) return f(x, n, item) end
    end
    own.data, own.one_of_many, own.objective = nil, true, bound(t.objective)
    for _, name in ipairs({ "inequalities", "equalities" }) do
      own[name] = {}
      for i, f in ipairs(t[name]) do
        own[name][i] = bound(f)
      end
    end
    local searching, compiled = search.begin(task.complete(own))
    results[k] = search.drive(assert(searching), compiled or false)
  end
  return results
end

---@param t ea.Task
---@return boolean
local function suits_a_batch(t)
  local plain = not (t.integer or t.binary or t.inequalities[1] or t.equalities[1])
  local simple = not (t.generations or t.stall or t.callback or t.instances)
  return plain and simple and (t.algorithm == "auto" or t.algorithm == "cmaes")
end

---@param options table
---@param caller "minimize"|"maximize"
---@param watch? fun(run: ea.Run)
---@param loaded? fun() is called once the objective has been loaded
---@return any
function minimize.solve(options, caller, watch, loaded)
  local task, search = require("gpuea.optim.task"), require("gpuea.optim.solve")
  local t = task.read(options, caller)
  t.maximize = t.maximize or caller == "maximize"
  if t.data and not suits_a_batch(t) then return solve_in_turn(t) end
  local complete = task.complete(tables.copy(t))
  if loaded then loaded() end
  local searching, compiled = search.begin(complete)
  if not searching then return solve_in_turn(t) end
  local result = search.drive(searching, compiled or false, watch)
  if not t.data or result[1].evaluations == 0 and result[1].stopped == "evaluations" then
    search.check(t.data and result[1] or result, complete)
  end
  return result
end

---Seeks the least value of an objective. With `data`, it gives a list of results.
---@param options table see docs/minimizing.md
---@return ea.Result
function minimize.minimize(options) return minimize.solve(options, "minimize") end

---Seeks the greatest value.
---@param options table
---@return ea.Result
function minimize.maximize(options) return minimize.solve(options, "maximize") end

---@class ea.Optimizer
local Optimizer = object.class("an optimizer")

---A search whose points you evaluate yourself.
---@param options table those of `ea.minimize`, with no objective
---@return ea.Optimizer
function minimize.optimizer(options)
  local task, search = require("gpuea.optim.task"), require("gpuea.optim.solve")
  return object.new(
    Optimizer,
    {},
    { run = search.begin(task.complete(task.read(options, "optimizer"))) }
  )
end

---The points to evaluate next; the same ones until they are told of.
---@return number[][]? # nothing once the search has stopped
function Optimizer:ask()
  local state = object.state(self, Optimizer, "ask")
  while not state.batch do
    local method = state.run:prepare()
    local batch = method and state.run:ask(method)
    if not batch then return nil end
    if batch.points[1] then
      state.batch = batch
    else
      state.run:tell(batch, {})
    end
  end
  local points = {}
  for i, x in ipairs(state.batch.settled) do
    points[i] = tables.copy_list(x)
  end
  return points
end

---Takes the values of the points that were asked for.
---@param values number[] one for each point of `ask`, in order; NaN where there is none
function Optimizer:tell(values)
  local state = object.state(self, Optimizer, "tell")
  if not state.batch then errors.fail("tell: ask comes first") end
  local batch = state.batch
  if type(values) ~= "table" or #values ~= #batch.points then
    errors.fail("tell: expected a list of %s", text.count(#batch.points, "value"))
  end
  for i = 1, #values do
    if type(values[i]) ~= "number" then
      errors.fail("tell: value %d: expected a number, got %s", i, text.show(values[i]))
    end
  end
  state.batch = nil
  state.run:tell(batch, values)
  local checkpoint = state.run.checkpoint
  if checkpoint and not state.run.stopped and checkpoint:due() then state.run:save() end
end

---The best so far. Until the search ends, it has no `stopped`.
---@return ea.Result
function Optimizer:result()
  local search, run = require("gpuea.optim.solve"), object.state(self, Optimizer, "result").run
  local result = search.result(run)
  if result.stopped then search.check(result, run.task) end
  return result
end

return minimize
