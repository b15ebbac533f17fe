-- Improves the children of the memetic method by a local search, compiled with the objective.
local bandit = require("gpuea.optim.methods.memetic.bandit")
local bundled = require("gpuea.compute.bundled")
local constraints = require("gpuea.optim.constraints")
local discrete = require("gpuea.optim.discrete")
local errors = require("gpuea.base.errors")
local program = require("gpuea.compute.program")
local tables = require("gpuea.base.tables")
local walk = require("gpuea.optim.walk")

local compiled = {}

-- One generation takes about so long on a card, and so many operations on the CPU.
local CARD_SECONDS, CPU_OPERATIONS = 0.02, 1e8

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
  s.moves = s.moves or bandit.new(#run.search.moves)
end

---@param s ea.Memetic
---@param search ea.LocalSearch
---@param trials integer of this part of the walks
---@return number[][] # for each recipe
local function settings_for(s, search, trials)
  local usual, rows = search:settings(), {}
  for k, share in ipairs(bandit.shares(s.moves)) do
    usual[search.setting[search.moves[k]]] = share
  end
  for k, recipe in ipairs(s.recipes) do
    local how, row = s.searches[recipe.search], tables.copy_list(usual)
    local function heat(tried) return (how.hot or 0) * (how.cooling or 1) ^ (tried / s.length) end
    row[search.setting.hot], row[search.setting.cold] = heat(s.tried), heat(s.tried + trials)
    rows[k], row[search.setting.tabu] = row, how.tabu or 0
  end
  return rows
end

---@param s ea.Memetic
---@param search ea.LocalSearch
local function learn_moves(s, search)
  s.scratch.statistics:sum(s.scratch.sums)
  local sums, column = s.scratch.sums:get(), search.statistic
  local tries = tables.map(search.moves, function(name) return sums[column[name .. "_trials"]] end)
  local gains = tables.map(search.moves, function(name) return sums[column[name .. "_gains"]] end)
  local all_tries, all_gains = tables.total(tries), tables.total(gains)
  if not (all_gains > 0 and all_gains < math.huge) then return end
  bandit.forget(s.moves)
  for k = 1, #tries do
    bandit.note(s.moves, k, tries[k] / all_tries, gains[k] / all_gains)
  end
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
  local rows = p.costs.rows
  local most = run.device.name == "cpu" and math.ceil(CPU_OPERATIONS / rows / search.cost)
    or search:trials_for(rows, CARD_SECONDS)
  local left = s.length - s.tried
  local trials = math.ceil(left / math.ceil(left / math.max(most, run.dim)))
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
  })
  local constrained = run.task.constrained and 1 or 0
  run:launch(to_costs, rows, p.child_costs, w.values, w.violations, constrained)
  learn_moves(s, search)
  report(s, run)
  return trials
end

return compiled
