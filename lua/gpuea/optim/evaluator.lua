-- Finds the objective's values for a batch of points: on a device, in LuaJIT or in other processes.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local object = require("gpuea.base.object")
local objective = require("gpuea.optim.objective")
local output = require("gpuea.base.output")
local population = require("gpuea.optim.population")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")

local evaluator = {}

local MOST_GENES, MOST_POINTS = 2 ^ 20, 4096 -- that go to a device at a time

---`evaluate` returns nothing if a signal came first. For a command, it also returns the number of
---failures so far and the cause of the latest.
---@class ea.Evaluator
---@field evaluate fun(points: number[][], round: integer): number[]?, integer?, string?
---@field close fun()

---@param t ea.Task
---@return ea.Evaluator
local function by_command(t)
  local workers = core.workers(t.command, t.workers or context.threads, t.timeout or 0)
  return {
    evaluate = function(points) return core.work(workers, points, t.dim) end,
    close = function() core.free(workers) end,
  }
end

---@param f function
---@return ea.Evaluator
local function in_luajit(f)
  local function evaluate(points)
    local values = {}
    for i, x in ipairs(points) do
      if signals.pending() then return nil end
      values[i] = objective.expect_number(f, f(tables.copy_list(x), #x), "the objective")
    end
    return values
  end
  return { evaluate = evaluate, close = function() end }
end

---@param t ea.Task
---@param on ea.Device
---@return ea.Evaluator
local function on_device(t, on)
  local size = math.max(1, math.min(MOST_POINTS, math.floor(MOST_GENES / t.dim)))
  local buffer = population.new(t.problem, { size = size, device = on, seed = t.seed })
  local state = object.state(buffer, population.class, t.caller)
  local function evaluate(points, round)
    local all = {}
    for first = 1, #points, size do
      local some = #points <= size and points
        or table.move(points, first, math.min(first + size - 1, #points), 1, {})
      table.move(core.try_points(state.handle, some, round + first * 2 ^ 20), 1, #some, first, all)
    end
    if state.check then state.check() end
    device.raise_faults(on)
    return all
  end
  return { evaluate = evaluate, close = function() buffer:free() end }
end

---Each rank evaluates its share of the points, and receives the values of all of them.
---@param own ea.Evaluator
---@param points number[][]
---@param round integer
local function across_ranks(own, points, round)
  local before, count = cluster.share(#points)
  local share = table.move(points, before + 1, before + count, 1, {})
  local lists, failures, cause = {}, nil, nil
  for _, each in ipairs(cluster.gather({ own.evaluate(share, round) })) do
    if not each[1] then return nil end
    lists[#lists + 1], failures = each[1], each[2] and (failures or 0) + each[2]
    cause = cause or (each[2] or 0) > 0 and each[3]
  end
  return tables.joined(lists), failures, cause
end

---The evaluator counts a command's failures in `run.failures`, and gives a notice of the first.
---@param run ea.Run
---@return ea.Evaluator
function evaluator.open(run)
  local t = run.task
  if run.compiled then return on_device(t, run.device) end
  local own = t.command and by_command(t) or in_luajit(t.spec.f)
  local find = run.ranks > 1 and function(...) return across_ranks(own, ...) end or own.evaluate
  local function evaluate(points, round)
    local values, failures, cause = find(points, round)
    if (failures or 0) > 0 and (run.failures or 0) == 0 then
      output.notice(cause .. "; such a point counts as NaN, and the worker is replaced")
    end
    run.failures = failures or run.failures
    return values
  end
  return { evaluate = evaluate, close = own.close }
end

return evaluator
