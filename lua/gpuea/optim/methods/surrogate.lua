-- CMA-ES with a surrogate, for costly objectives. As in lq-CMA-ES (Hansen, 2019), a model ranks
-- each generation, whose best points are evaluated until the model ranks the latest values well.
-- The model's own minimum is one of each generation's points. All this runs on the host.
local core = require("gpuea.core")
local cube = require("gpuea.optim.methods.cube")
local errors = require("gpuea.base.errors")
local model = require("gpuea.optim.methods.surrogate.model")
local point = require("gpuea.optim.methods.point")
local restarts = require("gpuea.optim.methods.restarts")
local strategy = require("gpuea.optim.methods.surrogate.strategy")
local tables = require("gpuea.base.tables")

local surrogate = { keeps_budget = true }

surrogate.SIGMA = 0.2

local TRUSTED = 0.75 -- Kendall's tau
local LEAST_EVALUATED = 2 -- of a generation
local MOST_VARIABLES, MOST_DOUBLINGS = 100, 5
local HOPELESS = 0.01 -- A run ends if its costs vary by this share of its height above the best.
local MOST_IDLE = 12 -- generations' worth of evaluations with no gain, for a model to be trusted
local PATIENCE = 20 -- generations' worth of evaluations

---Points are shares of the ranges. The model's fields are those of ea.KnownPoints.
---@class ea.SurrogateStage: ea.KnownPoints
---@field es ea.Strategy
---@field settings ea.SurrogateSettings
---@field floor number[] the least standard deviations
---@field brood number[][] the points of this generation
---@field told table<integer, number> the costs of those that have been evaluated
---@field queue integer[] the others, from the most promising on
---@field wanted integer of those, to evaluate before the model is judged again
---@field bar number the best cost when the stage began
---@field [string] any

local models = setmetatable({}, { __mode = "k" })

---@param s ea.SurrogateStage
---@return ea.Surrogate
local function model_of(s)
  local held, dim = models[s], #s.es.mean
  if not held or held.generation ~= s.es.generation then
    local handle = held and held.handle or core.gp(dim, model.capacity(dim) + s.es.size)
    held = model.new(handle, s.es, s.settings, s)
    models[s] = held
  end
  held:catch_up(s.points)
  return held
end

---@param s ea.SurrogateStage
---@param t ea.Task
---@return integer[] # the generation in order, by its known costs and otherwise by the model
local function ranking(s, t)
  if #s.points - s.earlier == s.es.size then return model.order_of(s.told) end
  local guesses, fitted = {}, model_of(s)
  for k, shares in ipairs(s.brood) do
    guesses[k] = s.told[k] and fitted:warped(s.told[k])
      or fitted:predict(t.box_only and shares or cube.shares(t, cube.point(t, shares)))
  end
  return model.order_of(guesses)
end

---@param s ea.SurrogateStage
---@param run ea.Run
---@param wanted integer
local function plan(s, run, wanted)
  s.queue = tables.filter(ranking(s, run.task), function(k) return not s.told[k] end)
  s.wanted = wanted
end

---@param s ea.SurrogateStage
---@param run ea.Run
local function breed(s, run)
  local es, dim = s.es, #s.es.mean
  local first = math.max(#s.points - 2 * model.capacity(dim), 0) + 1
  s.points = table.move(s.points, first, #s.points, 1, {})
  s.costs = table.move(s.costs, first, #s.costs, 1, {})
  s.brood, s.told, s.earlier = {}, {}, #s.points
  for k = 1, es.size do
    local draws, z = run:random(2 * dim), {}
    for j = 1, dim do
      z[j] = math.sqrt(-2 * math.log(draws[j])) * math.cos(2 * math.pi * draws[dim + j])
    end
    s.brood[k] = cube.clip(strategy.point_at(es, z))
  end
  local fitted = model_of(s)
  if fitted:is_ready() then
    fitted:adapt()
    s.brood[1] = cube.clip(fitted:minimum() or s.brood[1])
  end
  plan(s, run, LEAST_EVALUATED)
end

---A generation is at least two batches, so that the model has something to choose from.
---@param run ea.Run
---@param doublings integer
---@return integer
local function size_for(run, doublings)
  local size = restarts.usual_size(run.task) * 2 ^ math.min(doublings, MOST_DOUBLINGS)
  return run.workers * math.max(math.ceil(size / run.workers), 2)
end

---@param run ea.Run
---@param from number[]
---@param sigma number
---@param doublings integer of the usual population
---@param known? {points: number[][], costs: number[]} for the first models, with the latest last
---@return ea.SurrogateStage
function surrogate.new(run, from, sigma, doublings, known)
  local t, floors = run.task, restarts.least_deviations(run.task)
  local s = { method = "surrogate", settings = model.settings(), bar = run:best_cost() }
  s.floor = tables.map(
    cube.variables(t),
    function(j) return floors[j] / (t.upper[j] - t.lower[j]) end
  )
  s.points, s.costs = known and known.points or {}, known and known.costs or {}
  s.es = strategy.new(cube.shares(t, from), sigma, size_for(run, doublings))
  s.count, s.improved, s.found, s.level, s.least = 0, 0, 0, math.huge, math.huge
  run:expect_rows(1)
  breed(s, run)
  return s
end

---Returns the points of `start_from` for a first model, and a step size that suits the best ones.
---@param t ea.Task
---@return {points: number[][], costs: number[]}
---@return number? sigma
function surrogate.stored(t)
  local usable = tables.filter(
    t.stored or {},
    function(each) return each.violation == 0 and each.value == each.value end
  )
  local costs = tables.map(usable, function(each) return t.sign * each.value end)
  local order, known, dim = model.order_of(costs), { points = {}, costs = {} }, #cube.variables(t)
  for rank = math.min(#order, 2 * model.capacity(dim)), 1, -1 do
    table.insert(known.points, cube.shares(t, usable[order[rank]].genes))
    table.insert(known.costs, costs[order[rank]])
  end
  local count, spread = #known.points, 0
  if count <= 2 * dim then return known, nil end
  for k = count - 2 * dim, count do
    spread = spread + cube.distance(known.points[k], known.points[count]) / (4 * dim)
  end
  return known, math.min(math.max(spread, 1e-6), surrogate.SIGMA)
end

function surrogate.check(t)
  if t.dim > MOST_VARIABLES then
    errors.fail("%s: surrogate takes at most %d variables, not %d", t.caller, MOST_VARIABLES, t.dim)
  end
end

---Each restart doubles the population.
function surrogate.start(run, last)
  local t, memory = run.task, run.state.memory
  if not cube.variables(t)[1] then return not last and point.start(run) or nil end
  if not last and run.start then return point.start(run) end
  memory.runs = (memory.runs or 0) + 1
  local anywhere = point.in_box(t, point.draws(run), memory.runs == 1 and 0.4 or 0.1)
  if memory.runs > 1 then return surrogate.new(run, anywhere, surrogate.SIGMA, memory.runs - 1) end
  local known, sigma = surrogate.stored(t)
  return surrogate.new(
    run,
    run.start or anywhere,
    run.options.sigma or sigma or surrogate.SIGMA,
    0,
    known
  )
end

---A batch has as many new points as keep all workers busy. Known points come along for nothing.
function surrogate.ask(s, run)
  local workers, points, seen, count = run.workers, {}, {}, 0
  local wanted = math.min(workers * math.ceil(s.wanted / workers), run:evaluations_left())
  local may_repeat = run.archive and next(run.task.integers)
  for k, number in ipairs(s.queue) do
    if count >= wanted and k > 1 then break end
    points[k] = cube.point(run.task, s.brood[number])
    local key = not may_repeat and k or run.archive:key_if_new(points[k])
    if key and not seen[key] then
      seen[key], count = true, count + 1
    end
  end
  return points
end

---A run ends when its latest costs are level, or when the better three quarters stop improving.
---Far above the best cost, it ends sooner.
---@param s ea.SurrogateStage
---@return boolean
local function has_stalled(s)
  local dim, last = #s.es.mean, #s.costs
  local window = math.min(10 + 2 * dim, last)
  if s.count < 10 + 2 * dim then return false end
  local recent = table.move(s.costs, last - window + 1, last, 1, {})
  table.sort(recent)
  local low, high = recent[1], recent[math.ceil(0.75 * window)]
  if high < s.level then
    s.level, s.improved = high, s.count
  end
  return low == high
    or high - low <= math.max(HOPELESS * (low - s.bar), 1e-12 * math.abs(low))
    or s.count - s.improved > PATIENCE * s.es.size + 30 * dim
end

---A model can rank the latest costs well by one steep direction, and yet mislead in all others.
---@param s ea.SurrogateStage
---@return boolean
local function is_trusted(s)
  return s.count - s.found <= MOST_IDLE * s.es.size and model_of(s):agreement() >= TRUSTED
end

function surrogate.tell(s, run, points, costs)
  for k, cost in ipairs(costs) do
    s.told[s.queue[k]] = cost
    table.insert(s.points, cube.shares(run.task, points[k]))
    table.insert(s.costs, cost)
    if cost < s.least then
      s.least, s.found = cost, s.count
    end
  end
  s.count = s.count + #costs
  local evaluated = #s.points - s.earlier
  if evaluated < s.es.size and #costs < s.wanted then -- The budget cut the batch short.
    s.queue, s.wanted = table.move(s.queue, #costs + 1, #s.queue, 1, {}), s.wanted - #costs
    return 0
  elseif evaluated < s.es.size and not is_trusted(s) then
    plan(s, run, math.ceil(evaluated / 2))
    return 0
  end
  local ranked = tables.map(ranking(s, run.task), function(k) return s.brood[k] end)
  s.done = not strategy.update(s.es, ranked, s.floor, s.brood[1]) or has_stalled(s)
  if not s.done then breed(s, run) end
  return 1
end

return surrogate
