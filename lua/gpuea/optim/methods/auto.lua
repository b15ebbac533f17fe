-- The default method, which combines the others. It opens with a few cheap stages. After that, each
-- turn goes to the kind of stage that is furthest behind its share of the evaluations. The kind
-- that last made real progress has a larger share. A search that lasts gives more to the methods
-- for many minima. If the budget allows, a card widens the turns instead, since it runs many
-- instances or a large population in about the time of one point.
local auto_discrete = require("gpuea.base.lazy").module("gpuea.optim.methods.auto_discrete")
local card_time = require("gpuea.optim.methods.card_time")
local cmaes = require("gpuea.optim.methods.cmaes")
local frugal = require("gpuea.base.lazy").module("gpuea.optim.methods.frugal")
local hopping = require("gpuea.optim.methods.hopping")
local line = require("gpuea.optim.methods.line")
local lshade = require("gpuea.optim.methods.lshade")
local memetic = require("gpuea.base.lazy").module("gpuea.optim.methods.memetic")
local noisy = require("gpuea.base.lazy").module("gpuea.optim.methods.noisy")
local point = require("gpuea.optim.methods.point")
local polish = require("gpuea.optim.methods.polish")
local regimes = require("gpuea.optim.methods.regimes")
local restarts = require("gpuea.optim.methods.restarts")
local sqp_turns = require("gpuea.base.lazy").module("gpuea.optim.methods.sqp.turns")
local tables = require("gpuea.base.tables")
local unscaled = require("gpuea.optim.methods.unscaled")

local auto = {}

local OPENING = { "probe", "finish", "first" }
local COSTLY_OPENING = { "probe", "lshade", "finish", "first" }
local KINDS = { "large", "small", "lshade", "hop", "line", "near", "memetic" }
local SHARES = { large = 1, small = 1, lshade = 0.05, hop = 0.15, line = 0.05 }
local LATE_SHARES = { large = 1, small = 0.5, lshade = 0.15, hop = 0.3, line = 0.05, near = 0.5 }
local CONSTRAINED_SHARES = { large = 1, small = 0.5, lshade = 2, hop = 0.3, line = 0.1 }
local LATE = 1000 -- evaluations for each variable, from which LATE_SHARES hold
local START_MARGIN = 0.3 -- of each range
local LEADER_BONUS = 2
local MOST_LSHADE_VARIABLES = 100

local WIDE_BUDGET, USUAL_BUDGET = 2e5, 1e4 -- evaluations for each variable
local PATIENCE = 2e4 -- generations, which take a card about as long as building the wide turns
local WIDE_LEADER_SHARE = 2
local MOST_WIDE_SIZE, MOST_GENES = 4096, 2 ^ 24 -- of a wide population
local WIDE_GENERATIONS = 250 -- of L-SHADE at half its first size, in its first turn
local WALK = 500 -- evaluations for each variable, by each walker in a turn
local CRAWLING = 1000 -- times n (n + 2) evaluations, after which a first run gives way
local FEW_VARIABLES = 30 -- Above this, a full covariance takes far longer to learn than scales do.

---@param t ea.Task
---@return boolean # whether evaluations are plentiful enough to spend them on saving time
local function has_wide_budget(t) return (t.evaluations or math.huge) >= WIDE_BUDGET * t.dim end

---@param run ea.Run
---@return boolean
local function could_widen(run)
  return run.compiled == true and run.device.name ~= "cpu" and has_wide_budget(run.task)
end

---@param run ea.Run
---@return boolean
local function is_costly(run) return could_widen(run) and card_time.is_costly(run.task) end

---A search with a cheap objective may be over before the kernels of the wide turns are built.
---@param run ea.Run
---@return boolean
local function is_wide(run)
  return is_costly(run) or could_widen(run) and run.state.generations >= PATIENCE
end

---@param before number
---@param cost number
---@return boolean
local function is_progress(before, cost) return cost < before - 1e-6 * math.abs(cost) end

---A search that lasts most likely has many minima. A card meets those with width instead.
---@param run ea.Run
---@return boolean
local function is_late(run)
  return run.task.box_only and run.state.evaluations >= LATE * run.dim and not could_widen(run)
end

---A target may be met long before the budget is spent, so only the usual budget counts for a card.
function auto.shape(t)
  if t.genome and not (next(t.given) or t.costly or t.noisy) then return memetic.shape(t) end
  local size, count, work = cmaes.shape(t)
  if count or t.external or not has_wide_budget(t) then return size, count, work end
  size = math.min(card_time.points_at_once(t), MOST_WIDE_SIZE)
  return size, 1, { genes = 0, evaluations = USUAL_BUDGET * t.dim, threads = 1 }
end

---@type table<string, fun(run: ea.Run, best: table?, memory: table): table?>
local turns = {}

---A short line search finds out whether the variables are separable, and goes on only if they are.
function turns.probe(run, best)
  local t = run.task
  local more = math.min(150, math.floor(run:evaluations_left() / (3 * t.dim)))
  return best and more > 4 and line.new(run, best, 4, more) or nil
end

function turns.finish(run, best)
  local t = run.task
  if not best or t.constrained then return sqp_turns.finish(run, best) end
  local gradients = is_costly(run) and 30 or 300 -- A single search leaves a card idle.
  return polish.new(run, best, math.min(gradients * t.dim, run:evaluations_left() / 3))
end

function turns.first(run)
  local diagonal = is_costly(run) and run.dim > FEW_VARIABLES and run.options.diagonal == nil
  local state = cmaes.restart(run, false, run.start, { diagonal = diagonal or nil })
  for _, r in ipairs(state.runs) do
    r.budget = math.min(r.budget, CRAWLING * run.dim * (run.dim + 2))
  end
  return state
end

function turns.large(run)
  local regime = is_late(run) and regimes.large or nil
  if unscaled.suits(run) then return unscaled.new(run, false, regime) end
  return cmaes.restart(run, false, nil, { regime = regime })
end

function turns.small(run)
  return cmaes.restart(run, true, nil, { regime = is_late(run) and regimes.small or nil })
end

function turns.near(run, best)
  if unscaled.suits(run) then return unscaled.new(run, true, regimes.near) end
  return best and cmaes.restart(run, true, best.x, { regime = regimes.near })
end

---The population fills the card, unless its first turn would take over a hundredth of the budget.
---@param run ea.Run
---@param memory table
---@return table? state
local function wide_lshade(run, memory)
  local most = math.min(card_time.points_at_once(run.task), MOST_WIDE_SIZE, MOST_GENES / run.dim)
  local size = math.floor(math.min(most, run:evaluations_left() / (50 * WIDE_GENERATIONS)))
  local usual = restarts.usual_size(run.task)
  if size < usual then return nil end
  local state = lshade.new(run, size * WIDE_GENERATIONS / 2 * 2 ^ (memory.lshades or 0), size)
  state.side_by_side = size / usual
  return state
end

function turns.lshade(run, _, memory)
  local t, wide = run.task, is_wide(run) and wide_lshade(run, memory)
  if wide then return wide end
  local budget = 1000 * t.dim * 2 ^ (memory.lshades or 0)
  return t.dim <= MOST_LSHADE_VARIABLES
      and run:evaluations_left() >= 100
      and lshade.new(run, budget)
    or nil
end

---@param run ea.Run
---@param best? table
---@param memory table
---@return table state
local function wide_hop(run, best, memory)
  local state = hopping.new(run, { from = best })
  state.side_by_side = memory.walkers.searches.count
  state.left = state.side_by_side * WALK * run.dim
  return state
end

---Each turn is twice as long as the last. It starts at the best point if no walk has yet.
---@param run ea.Run
---@param best? table
---@param memory table
---@return table state
local function late_hop(run, best, memory)
  local is_new = best and (not memory.walked or is_progress(memory.walked, best.cost))
  memory.walked, memory.walk = best and best.cost, 2 * (memory.walk or WALK / 2)
  return hopping.alone(run, is_new and best or nil, memory.walk * run.dim)
end

---Basin hopping. An early turn is one local search, from a random point or from near the best one.
---It starts at the best one itself after CMA-ES has crawled, as it follows a valley much faster.
function turns.hop(run, best, memory)
  if is_wide(run) and run.task.box_only then return wide_hop(run, best, memory) end
  if is_late(run) and not memory.crawled then return late_hop(run, best, memory) end
  local t, draws = run.task, point.draws(run)
  local x, reach = point.in_box(t, draws, 0.1), 0.03 ^ draws[t.dim + 1]
  for j = 1, best and memory.draws % 2 == 0 and t.dim or 0 do
    local gene = best.x[j] + reach * (draws[j] - 0.5) * (t.upper[j] - t.lower[j])
    x[j] = math.min(math.max(gene, t.lower[j]), t.upper[j])
  end
  if t.constrained then return sqp_turns.hop(run, x) end
  local from = memory.crawled and best or { x = x, bar = run:best_cost() }
  memory.crawled = nil
  return polish.renewable(polish.new(run, from, 200 * t.dim), run)
end

turns.memetic = auto_discrete.turn

function turns.line(run, best, memory)
  memory.rounds = math.min(2 * (memory.rounds or 25), 800)
  return best and line.new(run, best, memory.rounds)
end

---@param memory table
---@param run ea.Run
---@param last table
local function account(memory, run, last)
  local kind, cost = last.turn == "first" and "large" or last.turn, run:best_cost()
  if last.turn == "first" and last.runs[1].stop == "spent" then memory.crawled = true end
  if last.turn == "large" then regimes.review(memory.restarts, last.runs[1], cost) end
  if last.large then restarts.grow(memory.restarts, last.runs[1]) end
  local side_by_side = last.runs and #last.runs or last.side_by_side or 1 -- in the time of one
  memory.spent[kind] = (memory.spent[kind] or 0) + math.max(last.evaluations / side_by_side, 10)
  if is_progress(memory.cost, cost) and tables.positions(KINDS)[kind] then memory.leader = kind end
  memory.cost = cost
end

---@param memory table
---@param run ea.Run
---@param kind string
---@return number
local function share_of(memory, run, kind)
  local shares = is_late(run) and LATE_SHARES or run.task.box_only and SHARES or CONSTRAINED_SHARES
  local share = shares[kind] or 0
  if kind == "hop" and not (run.task.box_only or sqp_turns.can_hop(run.task)) then return 0 end
  if kind == "memetic" and run.genome then share = auto_discrete.share(run) end
  if kind ~= memory.leader then return share end
  return math.max(LEADER_BONUS * share, share > 0 and is_wide(run) and WIDE_LEADER_SHARE or 0)
end

---@param memory table
---@param run ea.Run
---@return string
local function next_turn(memory, run)
  local t, opening = run.task, is_costly(run) and COSTLY_OPENING or OPENING
  memory.turns = memory.turns + 1
  if opening[memory.turns] then return opening[memory.turns] end
  local chosen, least = "large", math.huge
  for _, kind in ipairs(KINDS) do
    local first_turn = (kind == "lshade" and 1000 or kind == "memetic" and 500 or 50) * t.dim
    local behind = ((memory.spent[kind] or 0) + first_turn) / share_of(memory, run, kind)
    if behind < least then
      chosen, least = kind, behind
    end
  end
  return chosen
end

function auto.start(run, last)
  local discrete = run.genome and auto_discrete.start(run)
  if discrete then return discrete end
  if run.task.noisy then return noisy.start(run, last) end
  local memory = run.state.memory
  if (run.task.costly or memory.frugal) and frugal.applies(run) then
    return frugal.start(run, last)
  end
  if not memory.turns then
    memory.spent, memory.turns, memory.cost = {}, 0, math.huge
    -- The opening has no draws and can use up a small budget, so each seed needs its own start.
    if not last then return point.start(run, run.task.costly and START_MARGIN or nil) end
  end
  if last.turn then account(memory, run, last) end
  while true do
    local turn = run.task.constrained and sqp_turns.urgent(run, last) or next_turn(memory, run)
    local state = turns[turn](run, run.state.best, memory)
    if state then
      state.turn = turn
      return state
    end
    memory.spent[turn] = 2 * (memory.spent[turn] or 1000)
  end
end

return auto
