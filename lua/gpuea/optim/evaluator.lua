-- Finds the objective's values for a batch of points: on a device, in LuaJIT, by a callback of the
-- host program or in other processes.
local buffer = require("gpuea.optim.buffer")
local bundled = require("gpuea.compute.bundled")
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local foreign = require("gpuea.optim.foreign")
local front_evaluator = require("gpuea.base.lazy").module("gpuea.optim.front.evaluator")
local objective = require("gpuea.optim.objective")
local output = require("gpuea.base.output")
local population = require("gpuea.optim.population")
local signals = require("gpuea.base.signals")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")
local workspace = require("gpuea.optim.workspace")

local evaluator = {}

---`evaluate` fills in the batch's `objective`. It returns false if a signal came first.
---@class ea.Evaluator
---@field evaluate fun(batch: ea.PointBatch): boolean
---@field so_far? fun(): number[][], any[] the latest points, and the values that they have got
---@field close fun()

---The same for Lua lists. For a command, it also returns the number of failures so far and the
---cause of the latest. With several objectives, each value is a list.
---@class ea.HostEvaluator
---@field evaluate fun(points: number[][]): any[]?, integer?, string?
---@field values any[] of the latest points, as far as it got
---@field close fun()

-- An objective reads rows four items at a time, and an array of fewer columns may not be padded.
local PADDED = 4
local FEW_ROWS = 256 -- Up to so many get the largest teams, so they can share a kernel.

-- stylua: ignore
local pad = bundled.kernel("evaluator.pad", "real[][] real[][]", function(i, padded, points)
  for j = 1, #points[i] do
    padded[i][j] = points[i][j]
  end
end)

-- stylua: ignore start
local sift = bundled.kernel("evaluator.sift", "integer[] fp64[] fp64[] number",
function(i, feasible, values, violations, worst)
  feasible[i], values[i] = violations[i] == 0 and 1 or 0, worst
end)

local unflatten = bundled.kernel("evaluator.unflatten", "fp64[][] fp64[]", function(i, rows, items)
  for m = 1, #rows[i] do
    rows[i][m] = items[(i - 1) * #rows[i] + m]
  end
end)

local spread_rows = bundled.kernel("evaluator.spread_rows", "fp64[][] fp64[] fp64[] integer[]",
function(i, rows, found, violations, counts)
  for m = 1, #rows[i] do
    rows[i][m] = violations[i] == 0 and found[(counts[i] - 1) * #rows[i] + m] or 0 / 0
  end
end)

local spread = bundled.kernel("evaluator.spread", "fp64[] fp64[] integer[]",
function(i, values, found, places)
  values[places[i]] = found[i]
end)
-- stylua: ignore end

---@param t ea.Task
---@return ea.HostEvaluator
local function by_command(t)
  local workers =
    core.workers(t.command, t.workers or context.threads, t.timeout or 0, t.objectives)
  local function line_of(genes) return space.line(t, genes) end
  local self = { values = {}, close = function() core.free(workers) end }
  function self.evaluate(points)
    self.values = {}
    return core.work(workers, tables.map(points, line_of), self.values)
  end
  return self
end

---@param t ea.Task
---@return ea.HostEvaluator
local function in_luajit(t)
  local self, f = { values = {}, close = function() end }, assert(t.spec.f)
  local value_at = t.objectives and front_evaluator.in_luajit(t)
    or function(x) return objective.expect_number(f, f(x, #x), "the objective") end
  function self.evaluate(points)
    local values = {}
    self.values = values
    for i, x in ipairs(points) do
      if signals.pending() then return nil end
      values[i] = value_at(tables.copy_list(x))
    end
    return values
  end
  return self
end

---On a card, a team of threads shares each point if the batch is too small to fill it. So each size
---of batch has a kernel of its own.
---@param run ea.Run
---@return ea.Evaluator
local function on_device(run)
  local t, on, by_size = run.task, run.device, {}
  local scaled, padded, sent, found = buffer.new(), buffer.new(), buffer.new(), buffer.new()
  local function evaluate(batch)
    local size = on.name == "cpu" and 1
      or 2 ^ math.ceil(math.log(math.max(batch.room, FEW_ROWS), 2))
    local points, values, rows = batch.points, batch.objective, batch.points.rows
    if t.scaled_apart then points = t.space:numbers(points, scaled) end
    if t.dim < PADDED then
      local narrow = points
      points = padded:rows(points.device, t.precision, rows, PADDED, batch.room)
      run:launch(pad, rows, points, narrow)
    end
    if points.device ~= on then
      points = workspace.transfer(points, sent:rows(on, t.precision, rows, points.columns))
      values = found:rows(on, t.precision, rows)
    end
    by_size[size] = by_size[size] or population.rowless(t.problem, size, on, t.seed)
    population.evaluate_rows(by_size[size], points, values, run.round)
    if values ~= batch.objective then workspace.transfer(values, batch.objective) end
    return true
  end
  local function close()
    local buffers = { scaled = scaled, padded = padded, sent = sent, found = found }
    for _, each in pairs(tables.copy(by_size, buffers)) do
      each:free()
    end
  end
  return { evaluate = evaluate, close = close }
end

---Keeps infeasible points from an objective, which may be costly or fail there. They get the worst
---value. The host must know how many there are, so this is not for an objective on a card.
---@param run ea.Run
---@param find fun(points: ea.Array): ea.Array
---@return fun(batch: ea.PointBatch)
local function where_feasible(run, find)
  local flags, places, counts, chosen = buffer.new(), buffer.new(), buffer.new(), buffer.new()
  return function(batch)
    local points, on, rows = batch.points, batch.points.device, batch.points.rows
    local feasible, count = flags:rows(on, "integer", rows), counts:rows(on, "integer", 1)
    batch.constraints.assess(points, batch.values, batch.violations)
    local several = run.task.objectives
    local stand_ins = several and batch.costs or batch.objective
    run:launch(sift, rows, feasible, stand_ins, batch.violations, run.task.sign * math.huge)
    feasible:nonzero(places:rows(on, "integer", rows), count)
    local kept = count:get()[1]
    local found, numbers = stand_ins, kept > 0 and places:rows(on, "integer", kept)
    if numbers then
      local own = chosen:rows(on, "fp64", kept, run.dim)
      points:gather(numbers, own)
      found = find(own)
    end
    if not several then return run:launch(spread, kept, batch.objective, found, numbers) end
    feasible:scan(places:rows(on, "integer", rows))
    -- stylua: ignore
    run:launch(spread_rows, rows, batch.objective, found, batch.violations,
      places:rows(on, "integer", rows))
  end
end

---@param run ea.Run
---@param f ea.Foreign
---@return ea.Evaluator
local function by_callback(run, f)
  local find = foreign.open(f, run.device)
  local sifting = run.task.ranges and not f.on_device and where_feasible(run, find)
  local function evaluate(batch)
    if sifting and not run.state.current.exact_points then
      sifting(batch)
    elseif run.task.objectives then
      run:launch(unflatten, batch.points.rows, batch.objective, find(batch.points))
    else
      find(batch.points, batch.objective)
    end
    return true
  end
  return { evaluate = evaluate, close = function() end }
end

---Each rank evaluates its share of the points, and receives the values of all of them.
---@param own ea.HostEvaluator
---@param points number[][]
local function across_ranks(own, points)
  local before, count = cluster.share(#points)
  local share = table.move(points, before + 1, before + count, 1, {})
  local lists, failures, cause = {}, nil, nil
  for _, each in ipairs(cluster.gather({ own.evaluate(share) })) do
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
  if t.foreign then return by_callback(run, t.foreign) end
  if run.compiled then return (t.objectives and front_evaluator.on_device or on_device)(run) end
  local own = t.command and by_command(t) or in_luajit(t)
  local find = run.ranks > 1 and function(points) return across_ranks(own, points) end
    or own.evaluate
  local latest = {}
  local function evaluate(batch)
    own.values = {}
    latest = batch.points:get()
    local values, failures, cause = find(latest)
    if (failures or 0) > 0 and (run.failures or 0) == 0 then
      output.notice(cause .. "; such a point counts as NaN, and the worker is replaced")
    end
    run.failures = failures or run.failures
    if values then batch.objective:set(values) end
    return values ~= nil
  end
  local function so_far() return latest, run.ranks == 1 and own.values or {} end
  return { evaluate = evaluate, so_far = so_far, close = own.close }
end

return evaluator
