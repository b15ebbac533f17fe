-- Each algorithm as a plan: given what has happened so far, the method to run next. A plan's memory
-- is a table of plain values, so that checkpoints can hold it.
local cmaes = require("gpuea.optim.methods.cmaes")
local core = require("gpuea.core")
local evolution = require("gpuea.optim.methods.evolution")
local line = require("gpuea.optim.methods.line")
local lshade = require("gpuea.optim.methods.lshade")
local polish = require("gpuea.optim.methods.polish")
local restarts = require("gpuea.optim.methods.restarts")

---@type table<string, fun(memory: table, run: ea.Run, last: table?): table?>
local plans = {}

local LSHADE_BUDGET = 1e4 -- evaluations for each variable, in one run
local START_STREAM = 1 -- of the seed's random numbers; those above it are L-SHADE's
local MOST_INSTANCES = 128 -- on one card
local EVALUATIONS_AN_INSTANCE, EVALUATIONS_A_RANK = 1e5, 2500 -- for each variable

---@param run ea.Run
---@return table state of a method that evaluates one point
local function first_point(run)
  local t, x = run.task, {}
  for j = 1, t.dim do
    x[j] = t.lower[j] + (t.upper[j] - t.lower[j]) / 2
  end
  return { method = "point", x = t.start or x }
end

---@param memory table
---@param run ea.Run
---@return number[] draws
local function fresh_draws(memory, run)
  memory.draws = (memory.draws or 0) + 1
  return core.uniform(run.task.seed, START_STREAM, memory.draws, run.task.dim + 1)
end

---Until one point has a value, a local method has nowhere to begin.
---@param memory table
---@param run ea.Run
---@return table?
local function find_footing(memory, run)
  if run.state.evaluations == 0 then return first_point(run) end
  if run.state.best then return nil end
  return { method = "point", x = restarts.anywhere(run.task, fresh_draws(memory, run), 0) }
end

---One for each rank, and many for a card, as far as the budget allows.
---@param run ea.Run
---@return integer # runs of CMA-ES at a time
local function usual_instances(run)
  local each = (run.task.evaluations or math.huge) / run.task.dim
  if not run.fused then return 1 end
  local on_cards = math.min(each / EVALUATIONS_AN_INSTANCE, MOST_INSTANCES * run.ranks)
  local on_ranks = math.min(each / EVALUATIONS_A_RANK, run.ranks)
  return math.floor(math.max(run.device.name ~= "cpu" and on_cards or 1, on_ranks, 1))
end

---@param memory table
---@param run ea.Run
---@param small boolean
---@param from? number[]
---@return table
local function cma_round(memory, run, small, from)
  local t, runs = run.task, {}
  memory.restarts = memory.restarts or restarts.new()
  if not memory.instances then
    memory.instances = t.instances or usual_instances(run)
    memory.diagonal = restarts.is_diagonal(t)
  end
  for k = 1, memory.instances do
    runs[k] =
      restarts.next(memory.restarts, t, small, run:best_cost(), (k == 1 or t.start) and from or nil)
  end
  local round = cmaes.new(runs, memory.diagonal)
  round.large = not small
  return round
end

---@param memory table
---@param run ea.Run
---@param budget number
---@return table
local function lshade_run(memory, run, budget)
  local t = run.task
  memory.lshades = (memory.lshades or 0) + 1
  local from = memory.lshades == 1 and t.start or nil
  return lshade.new(t, START_STREAM + memory.lshades, math.min(budget, run:room()), from)
end

function plans.cmaes(memory, run, last)
  local t = run.task
  if not last and t.start then return first_point(run) end
  if not memory.restarts then
    memory.large, memory.small = 0, 0
    return cma_round(memory, run, false, t.start)
  end
  ---@cast last -nil
  if t.restarts == "none" then return nil end
  if last.large then restarts.grow(memory.restarts, last.runs[1]) end
  local regime = last.large and "large" or "small"
  memory[regime] = memory[regime] + last.evaluations
  return cma_round(memory, run, t.restarts ~= "ipop" and memory.small < memory.large)
end

function plans.lshade(memory, run) return lshade_run(memory, run, LSHADE_BUDGET * run.task.dim) end

function plans.line(memory, run, last)
  local footing = find_footing(memory, run)
  if footing then return footing end
  local idle = last and last.method == "line" and run:best_cost() >= last.cost
  memory.rounds = (memory.rounds or 20) * (idle and 3 or 1)
  return memory.rounds < 1000 and line.new(run.task, run.state.best, memory.rounds) or nil
end

function plans.polish(memory, run, last)
  local footing, best = find_footing(memory, run), run.state.best
  if footing or not best or last and last.method == "polish" then return footing end
  return polish.new(run.task, best.x, best.cost, math.huge, math.huge)
end

for _, name in ipairs({ "de", "ga", "islands", "pso" }) do
  plans[name] = function(_, _, last) return evolution.new(last and last.attempt + 1 or 0) end
end

-- `auto` opens with a few cheap tries, and then takes turns. The next turn goes to the kind that is
-- furthest behind its share of the evaluations. The kind that last made real progress has more.

local OPENING = { "probe", "finish", "first" }
local KINDS = { "large", "small", "lshade", "hop", "line" }
local SHARES = { large = 1, small = 1, lshade = 0.05, hop = 0.15, line = 0.05 }
local AWKWARD_SHARES = { large = 1, small = 0.5, lshade = 2, hop = 0, line = 0.1 } -- not `plain`
local LEADER_BONUS = 2
local MOST_LSHADE_VARIABLES = 100

---@type table<string, fun(memory: table, run: ea.Run, best: ea.Best?): table?>
local turns = {}

---Separable variables are solved at once, and any others cost only this look.
function turns.probe(_, run, best)
  local t = run.task
  local more = math.min(150, math.floor(run:room() / (3 * t.dim)))
  return best and more > 4 and line.new(t, best, 4, more) or nil
end

function turns.finish(_, run, best)
  local t = run.task
  if not best or t.inequalities[1] or t.equalities[1] then return nil end
  return polish.new(t, best.x, best.cost, math.min(300 * t.dim, run:room() / 3), math.huge)
end

function turns.first(memory, run) return cma_round(memory, run, false, run.task.start) end

function turns.large(memory, run) return cma_round(memory, run, false) end

function turns.small(memory, run) return cma_round(memory, run, true) end

function turns.lshade(memory, run)
  local t = run.task
  local budget = 1000 * t.dim * 2 ^ (memory.lshades or 0)
  return t.dim <= MOST_LSHADE_VARIABLES and run:room() >= 100 and lshade_run(memory, run, budget)
    or nil
end

---A local search, by turns from anywhere and from near the best point: basin hopping.
function turns.hop(memory, run, best)
  local t, draws = run.task, fresh_draws(memory, run)
  local x, reach = restarts.anywhere(t, draws, 0.1), 0.03 ^ draws[t.dim + 1]
  for j = 1, best and memory.draws % 2 == 0 and t.dim or 0 do
    local gene = best.x[j] + reach * (draws[j] - 0.5) * (t.upper[j] - t.lower[j])
    x[j] = math.min(math.max(gene, t.lower[j]), t.upper[j])
  end
  return polish.new(t, x, nil, 200 * t.dim, run:best_cost())
end

function turns.line(memory, run, best)
  memory.rounds = math.min(2 * (memory.rounds or 25), 800)
  return best and line.new(run.task, best, memory.rounds)
end

---@param memory table
---@param run ea.Run
---@param last table
local function account(memory, run, last)
  local kind, cost = last.turn == "first" and "large" or last.turn, run:best_cost()
  if last.large then restarts.grow(memory.restarts, last.runs[1]) end
  local side_by_side = last.runs and #last.runs or 1 -- which takes no longer than one run
  memory.spent[kind] = (memory.spent[kind] or 0) + math.max(last.evaluations / side_by_side, 10)
  if cost < memory.cost - 1e-6 * math.abs(cost) and SHARES[kind] then memory.leader = kind end
  memory.cost = cost
end

---@param memory table
---@param t ea.Task
---@return string
local function next_turn(memory, t)
  memory.turns = memory.turns + 1
  if OPENING[memory.turns] then return OPENING[memory.turns] end
  local shares, chosen, least = t.plain and SHARES or AWKWARD_SHARES, "large", math.huge
  for _, kind in ipairs(KINDS) do
    local first_turn = kind == "lshade" and 1000 * t.dim or 50 * t.dim -- about what one costs
    local behind = ((memory.spent[kind] or 0) + first_turn) / shares[kind]
    behind = behind / (kind == memory.leader and LEADER_BONUS or 1)
    if behind < least then
      chosen, least = kind, behind
    end
  end
  return chosen
end

function plans.auto(memory, run, last)
  if not last then
    memory.spent, memory.turns, memory.cost = {}, 0, math.huge
    return first_point(run)
  end
  if last.turn then account(memory, run, last) end
  while true do
    local turn = next_turn(memory, run.task)
    local state = turns[turn](memory, run, run.state.best)
    if state then
      state.turn = turn
      return state
    end
    memory.spent[turn] = 2 * (memory.spent[turn] or 1000)
  end
end

return plans
