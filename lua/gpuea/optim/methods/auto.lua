-- The default method, which combines the others. It opens with a few cheap stages. After that, each
-- turn goes to the kind of stage that is furthest behind its share of the evaluations. The kind
-- that last made real progress has a larger share.
local cmaes = require("gpuea.optim.methods.cmaes")
local line = require("gpuea.optim.methods.line")
local lshade = require("gpuea.optim.methods.lshade")
local point = require("gpuea.optim.methods.point")
local polish = require("gpuea.optim.methods.polish")
local restarts = require("gpuea.optim.methods.restarts")

local auto = { shape = cmaes.shape }

local OPENING = { "probe", "finish", "first" }
local KINDS = { "large", "small", "lshade", "hop", "line" }
local SHARES = { large = 1, small = 1, lshade = 0.05, hop = 0.15, line = 0.05 }
local CONSTRAINED_SHARES = { large = 1, small = 0.5, lshade = 2, hop = 0, line = 0.1 }
local LEADER_BONUS = 2
local MOST_LSHADE_VARIABLES = 100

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
  if not best or t.constrained then return nil end
  return polish.new(run, best, math.min(300 * t.dim, run:evaluations_left() / 3))
end

function turns.first(run) return cmaes.restart(run, false, run.start) end

function turns.large(run) return cmaes.restart(run, false) end

function turns.small(run) return cmaes.restart(run, true) end

function turns.lshade(run, _, memory)
  local t = run.task
  local budget = 1000 * t.dim * 2 ^ (memory.lshades or 0)
  return t.dim <= MOST_LSHADE_VARIABLES
      and run:evaluations_left() >= 100
      and lshade.new(run, budget)
    or nil
end

---Basin hopping: a local search, alternately from a random point and from near the best one.
function turns.hop(run, best, memory)
  local t, draws = run.task, point.draws(run)
  local x, reach = point.in_box(t, draws, 0.1), 0.03 ^ draws[t.dim + 1]
  for j = 1, best and memory.draws % 2 == 0 and t.dim or 0 do
    local gene = best.x[j] + reach * (draws[j] - 0.5) * (t.upper[j] - t.lower[j])
    x[j] = math.min(math.max(gene, t.lower[j]), t.upper[j])
  end
  return polish.new(run, { x = x, bar = run:best_cost() }, 200 * t.dim)
end

function turns.line(run, best, memory)
  memory.rounds = math.min(2 * (memory.rounds or 25), 800)
  return best and line.new(run, best, memory.rounds)
end

---@param memory table
---@param run ea.Run
---@param last table
local function account(memory, run, last)
  local kind, cost = last.turn == "first" and "large" or last.turn, run:best_cost()
  if last.large then restarts.grow(memory.restarts, last.runs[1]) end
  local side_by_side = last.runs and #last.runs or 1 -- They take no longer than one run.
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
  local shares, chosen, least = t.box_only and SHARES or CONSTRAINED_SHARES, "large", math.huge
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

function auto.start(run, last)
  local memory = run.state.memory
  if not last then
    memory.spent, memory.turns, memory.cost = {}, 0, math.huge
    return point.start(run)
  end
  if last.turn then account(memory, run, last) end
  while true do
    local turn = next_turn(memory, run.task)
    local state = turns[turn](run, run.state.best, memory)
    if state then
      state.turn = turn
      return state
    end
    memory.spent[turn] = 2 * (memory.spent[turn] or 1000)
  end
end

return auto
