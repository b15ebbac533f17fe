-- When `auto` runs SQP on a problem with constraints: first from many starts, and afterwards from
-- every better point that another method finds.
local sqp = require("gpuea.optim.methods.sqp")

local turns = {}

local MOST_SIZE = 300 -- A step takes cubic time.
local MOST_HOPPING_SIZE = 60
local OPENING, FINISH, HOP = 200, 500, 150 -- evaluations for each variable
local OPENING_SHARE = 1 / 2 -- of the budget, at most

---@param t ea.Task
---@return boolean
function turns.suit(t)
  if not (t.constrained and sqp.free_variables(t)[1]) then return false end
  return sqp.size(t) <= MOST_SIZE and not sqp.obstacle(t)
end

---@param t ea.Task
---@return boolean
function turns.can_hop(t) return turns.suit(t) and #sqp.free_variables(t) <= MOST_HOPPING_SIZE end

---@param run ea.Run
---@param last table the stage that has just ended
---@return "finish"|"hop"|nil # a turn that comes before all others
function turns.urgent(run, last)
  local t, memory, cost = run.task, run.state.memory, run:best_cost()
  if not turns.suit(t) then return nil end
  if last.method == "sqp" then memory.polished = cost end
  if cost < (memory.polished or math.huge) then return "finish" end
  local opening = math.min(OPENING * t.dim, OPENING_SHARE * (t.evaluations or math.huge))
  local is_early = memory.turns > 0 and run.state.evaluations < opening -- and after the probe
  return is_early and turns.can_hop(t) and "hop" or nil
end

---@param run ea.Run
---@param best? table
---@return table? state
function turns.finish(run, best)
  local is_new = best and best.cost < (run.state.memory.polished or math.huge)
  return best and is_new and turns.suit(run.task) and sqp.new(run, best.x, FINISH * run.dim) or nil
end

---@param run ea.Run
---@param x number[]
---@return table state
function turns.hop(run, x) return sqp.new(run, x, HOP * run.dim, run:best_cost()) end

return turns
