-- Improves the children of the memetic method through the driver's batches, for an objective that
-- cannot be compiled into a local search. Each walker proposes a few moves, and takes the best by
-- Metropolis's rule. It sets its own temperature, so that a planned share of uphill moves would
-- pass, and it learns which kinds of move pay.
local bundled = require("gpuea.compute.bundled")
local constraints = require("gpuea.optim.constraints")
local discrete = require("gpuea.optim.discrete")
local workspace = require("gpuea.optim.workspace")

local batches = {}

local INFEASIBLE = constraints.MOST_FEASIBLE
local MEMORY = 0.97 -- of a walker's counts, at each success
local LEAST_WEIGHT = 0.08 -- of a kind of move, as a share of all
local PACE = 0.2 -- at which a temperature follows the uphill moves
local LONE_HOT = 0.3 -- the temperature of a single walker, whose few walks teach a bandit nothing
local SHORT_BUDGET, LONG_WALK = 20, 100 -- in passes over all the moves
local REACH_PACE = 0.25 -- moves, by which a batch without a new point lengthens the next trials

local COST, HEAT = 1, 2 -- of a walker's numbers

-- stylua: ignore start
---The trials go to the walkers in turn. A walk begins with a trial of its own point.
local propose = bundled.kernel("memetic.propose",
  "integer[] integer[] integer[][] integer[][] fp64[][] fp64[][] integer number",
function(i, kinds, counts, trials, walkers, tries, wins, begins, reach)
  local k, total = (i - 1) % #walkers + 1, 0
  local own_tries, own_wins, count = tries[k], wins[k], #tries[k]
  for m = 1, count do total = total + ((own_wins[m] + 1) / (own_tries[m] + 1)) ^ 2 end
  local kind, left = count, math.random() * (1 + count * LEAST_WEIGHT)
  for m = 1, count - 1 do
    left = left - ((own_wins[m] + 1) / (own_tries[m] + 1)) ^ 2 / total - LEAST_WEIGHT
    if left < 0 and kind == count then kind = m end
  end
  kinds[i], counts[i] = begins == 1 and i == k and 0 or kind, 1 + math.floor(reach * math.random())
  for j = 1, #trials[i] do trials[i][j] = walkers[k][j] end
end)

---Follows the temperature at which the share `wanted` of the rises would pass.
local function adapted(heat, rise, wanted)
  if not (rise > 0 and rise < INFEASIBLE) then return heat end
  if heat == 0 or rise < 1e-3 * heat then return rise / 8 end
  return heat * math.exp(PACE * (wanted - math.exp(-rise / heat)))
end

local settle = bundled.kernel("memetic.settle", "fp64[][] integer[][] integer[][] fp64[] fp64[][] "
  .. "fp64[][] integer[][] integer[] fp64[] fp64[] integer",
function(i, numbers, walkers, bests, best_costs, tries, wins, trials, kinds, costs, shares, begins)
  local own, wanted, chosen, least = numbers[i], shares[(i - 1) % #shares + 1], 0, math.huge
  if begins == 1 then own[COST], best_costs[i] = costs[math.min(i, #costs)], math.huge end
  for k = i, #costs, #numbers do
    local rise, kind = costs[k] - own[COST], kinds[k]
    if costs[k] <= least then chosen, least = k, costs[k] end
    if wanted > 0 then own[HEAT] = adapted(own[HEAT], rise, wanted) end
    for m = 1, kind > 0 and #tries[i] or 0 do
      local kept, counts = rise < 0 and MEMORY or 1, m == kind and 1 or 0
      tries[i][m] = kept * tries[i][m] + counts
      wins[i][m] = kept * wins[i][m] + (rise < 0 and counts or 0)
    end
  end
  local allowed = wanted > 0 and -own[HEAT] * math.log(1 - math.random()) or 0
  if chosen == 0 or least > own[COST] + allowed then return end
  local is_best = least <= best_costs[i]
  own[COST], best_costs[i] = least, math.min(least, best_costs[i])
  for j = 1, #walkers[i] do
    walkers[i][j] = trials[chosen][j]
    if is_best then bests[i][j] = trials[chosen][j] end
  end
end)
-- stylua: ignore end

---@param s ea.Memetic
---@param run ea.Run
local function make_arrays(s, run)
  local walkers, rows, w = s.walkers.rows, s.walkers.rows * s.width, s.scratch
  local counts = { rows = walkers, columns = #discrete.operators(run).mutations }
  s.numbers = s.numbers or run:array({ rows = walkers, columns = 2 })
  s.tries, s.wins = s.tries or run:array(counts), s.wins or run:array(counts)
  w.trials = run:array({ rows = rows, columns = s.walkers.columns, type = "integer" })
  w.kinds = run:array({ rows = rows, type = "integer" })
  w.counts = run:array({ rows = rows, type = "integer" })
  w.points, w.shares =
    run:array({ rows = rows, columns = run.dim }), run:array({ rows = #s.recipes })
end

---@param s ea.Memetic
---@param run ea.Run
---@return ea.Array
function batches.ask(s, run)
  local w, operators = s.scratch, discrete.operators(run)
  if not w.trials then make_arrays(s, run) end
  local begins = s.tried == 0 and 1 or 0
  -- stylua: ignore
  run:launch(propose, w.kinds.rows, w.kinds, w.counts, w.trials, s.walkers, s.tries, s.wins, begins,
    s.reach or 0)
  operators:set_round(run.round)
  operators:mutate(w.trials, w.kinds, w.counts)
  operators:unpack(w.trials, w.points)
  return workspace.slice(w.points, 1, math.min(w.points.rows, math.max(run:evaluations_left(), 1)))
end

---In a pass over all its moves, a long walk at first goes uphill about `hot` times for each gene,
---and at last about once in all. A short walk has no time for that.
---@param s ea.Memetic
---@param run ea.Run
---@param how table a search
---@return number # the share of uphill moves to accept now
local function uphill_share(s, run, how)
  local passes = s.length / s.neighbourhood
  local is_lone = s.walkers.rows == 1 and run.options.search ~= "descent"
  local first = math.min((is_lone and LONE_HOT or how.hot or 0) * run.dim, passes - 1)
  if first <= 0 then return 0 end
  local last = math.min(first / 10, 0.5)
  return first * (last / first) ^ (s.tried / s.length) / s.neighbourhood
end

---With so few evaluations, one slow annealing beats many quick ones. Unless the budget is short,
---the first walks are quick all the same, so that a search which is stopped early has an answer.
---@param s ea.Memetic
---@param run ea.Run
local function lengthen(s, run)
  local each = math.floor(math.min(s.left, run:evaluations_left()) / s.walkers.rows)
  local long = s.has_walked and LONG_WALK * s.neighbourhood or 0
  if each < math.huge then
    local takes_all = each < math.max(SHORT_BUDGET * s.neighbourhood, 1.5 * long)
    s.length = math.max(s.length, takes_all and each or long)
  end
  s.has_walked = true
end

---A costly objective gets no point twice. Once most that are near are known, the trials go further.
---@param s ea.Memetic
---@param run ea.Run
---@param costs ea.Array
---@return integer # the moves that each walker has tried
function batches.tell(s, run, costs)
  local p, w, shares = s.islands, s.scratch, {}
  local pace = run.asked.count == 0 and REACH_PACE or -REACH_PACE
  s.reach = math.min(math.max((s.reach or 0) + pace, 0), 2 * run.dim)
  if s.tried == 0 then lengthen(s, run) end
  for k, recipe in ipairs(s.recipes) do
    shares[k] = uphill_share(s, run, s.searches[recipe.search])
  end
  w.shares:set(shares)
  -- stylua: ignore
  run:launch(settle, s.walkers.rows, s.numbers, s.walkers, p.children, p.child_costs, s.tries,
    s.wins, w.trials, w.kinds, costs, w.shares, s.tried == 0 and 1 or 0)
  return s.width
end

return batches
