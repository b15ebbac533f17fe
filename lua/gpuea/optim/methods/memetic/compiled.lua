-- Improves the children of the memetic method by a local search, compiled with the objective.
local bundled = require("gpuea.compute.bundled")
local constraints = require("gpuea.optim.constraints")
local discrete = require("gpuea.optim.discrete")
local errors = require("gpuea.base.errors")
local lessons = require("gpuea.optim.methods.memetic.lessons")
local program = require("gpuea.compute.program")
local tables = require("gpuea.base.tables")
local walk = require("gpuea.optim.walk")

local compiled = {}

-- An annealing ends at this share of its first temperature. A long one starts hotter too.
local COOLING, LONG_COOLING, LONG_HEAT = 0.25, 0.125, 1.6
local WIDE_HOT, WIDE_COOLING = 0.5, 0.025 -- in place of a descent, which would waste a long walk

local cost_of = constraints.cost_of

-- stylua: ignore
local to_costs = bundled.kernel("memetic.to_costs", "fp64[] fp64[] fp64[] integer",
function(i, costs, values, violations, constrained)
  costs[i] = constrained == 1 and cost_of(values[i], violations[i]) or values[i]
end)

---Compiled code sees captured data as it was at the start, but a callback may change what the
---constraints of a search over numbers capture.
---@param run ea.Run
---@return string? # why every point must go through the driver
local function reason_for_batches(run)
  local t = run.task
  if t.noisy or t.costly or t.points then
    return "the search is noisy, costly or keeps its points"
  end
  local native = t.spec.native and t.spec.native.given.walk and not t.constrained
  if not (t.spec.f or native) or t.external then return "the objective is not in Lua" end
  if t.ranges then return "the constraints are not in Lua" end
  if t.callback and t.constrained and not (t.permutation or t.moves) then
    return "a callback could change the constraints"
  end
  return not run.compiled and (t.spec.refusal or "the objective is not compiled") or nil
end

---@param run ea.Run
---@return ea.LocalSearch|false
local function open(run)
  local t, search, obstacle = run.task, nil, reason_for_batches(run)
  if not obstacle then
    local options = discrete.options_of(t.genome)
    options.objective, options.maximize = t.spec.f, t.sign < 0
    options.violation = t.constrained and constraints.violation_of(t) or nil
    options.moves, options.neighbours = t.moves, t.neighbours
    options.device, options.seed = run.device, t.seed
    search, obstacle = walk.try(options, t.spec.native and t.spec.native.given)
    if not (search or t.moves or t.spec.draws) then
      program.notice_once(obstacle .. ", so the search evaluates its moves in batches")
    end
  end
  local needing = t.moves and "moves" or run.options.search == "tabu" and "tabu search"
  if needing and not search then
    errors.fail("%s: %s needs a compiled local search, but %s", t.caller, needing, obstacle)
  end
  return search or false
end

---@param run ea.Run
---@return ea.LocalSearch|false # false if moves must be evaluated in batches
function compiled.search(run)
  if run.search == nil then run.search = open(run) end
  return run.search
end

---@param s ea.Memetic
---@param run ea.Run
local function make_scratch(s, run)
  local rows, w = s.islands.costs.rows, s.scratch
  w.values, w.violations = run:array({ rows = rows }), run:array({ rows = rows })
  w.settings = run:array({ rows = #s.recipes, columns = #walk.SETTINGS })
  w.statistics = run:array({ rows = rows, columns = #walk.STATISTICS })
  w.sums = run:array({ rows = #walk.STATISTICS })
  w.winner = run:array({ rows = 1, type = "integer" })
  w.best = run:array({ rows = 1, columns = s.walkers.columns, type = "integer" })
  s.lessons = s.lessons or lessons.new(run)
end

---@param how table a search
---@param is_long? boolean
---@return number hot
---@return number cooling
local function schedule_of(how, is_long)
  if not is_long then return how.hot or 0, COOLING end
  if how.hot then return LONG_HEAT * how.hot, LONG_COOLING end
  return WIDE_HOT, WIDE_COOLING
end

---@param s ea.Memetic
---@param search ea.LocalSearch
---@param trials integer of this part of the walks
---@return number[][] # for each recipe
local function settings_for(s, search, trials)
  local usual, column, rows = lessons.settings(s.lessons, search), search.setting, {}
  for k, recipe in ipairs(s.recipes) do
    local how, row = s.descends and {} or s.searches[recipe.search], tables.copy_list(usual)
    local hot, cooling = schedule_of(how, s.is_long)
    local function heat(tried) return hot * cooling ^ (tried / s.length) end
    row[column.hot], row[column.cold] = heat(s.tried), heat(s.tried + trials)
    rows[k], row[column.tabu] = row, how.tabu or 0
  end
  return rows
end

---Gives the driver the best child, if it beats the best point. This waits for the device.
---@param s ea.Memetic
---@param run ea.Run
local function report(s, run)
  local p, w, t = s.islands, s.scratch, run.task
  if p.child_costs:min() >= run:best_cost() then return end
  p.child_costs:argmin(w.winner)
  p.children:gather(w.winner, w.best)
  local x, value = discrete.operators(run):unpack(w.best)[1], t.sign * w.values:gather(w.winner)[1]
  local cost, violation, held = constraints.judge(t, x, value + 0)
  run:record(cost, x, value + 0, violation, held)
end

---Takes each walk some way further.
---@param s ea.Memetic
---@param run ea.Run
---@return integer? # the moves that each has tried; nil if the budget allows none
function compiled.step(s, run)
  local p, w, search = s.islands, s.scratch, run.search --[[@as ea.LocalSearch]]
  local rows, left = p.costs.rows, s.length - s.tried
  local trials = math.ceil(left / math.ceil(left / s.width))
  trials = math.min(trials, math.floor(run:evaluations_left() / rows))
  if trials < 1 then return nil end
  if not w.settings then make_scratch(s, run) end
  w.settings:set(settings_for(s, search, trials))
  search:improve(p.children, w.values, {
    trials = trials,
    round = run.round,
    violations = w.violations,
    settings = w.settings,
    statistics = w.statistics,
    walkers = s.walkers,
    neighbours = s.lessons.scales and s.lessons.neighbours,
  })
  local constrained = run.task.constrained and 1 or 0
  run:launch(to_costs, rows, p.child_costs, w.values, w.violations, constrained)
  w.statistics:sum(w.sums)
  lessons.learn(s.lessons, run, s.walkers, w.sums:get())
  report(s, run)
  return trials
end

return compiled
