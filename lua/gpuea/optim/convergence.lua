-- The history of a run's best value.
local history = require("gpuea.optim.history")

local convergence = {}

---@class ea.HistoryEntry
---@field evaluations integer
---@field best number
---@field violation? number while the best point is not feasible

---@param best? ea.Best
---@return table?
local function entry_of(best)
  return best and { best = best.value, violation = best.violation > 0 and best.violation or nil }
end

---@param t ea.Task
---@param cost number of a point in a plain box
---@return table?
function convergence.entry_at(t, cost)
  return cost < math.huge and { best = t.sign * cost + 0 } or nil
end

---Follows each step.
---@param state ea.RunState
function convergence.note(state)
  if state.evaluations < state.history.due then return end -- spares a closure
  history.note(state.history, state.evaluations, function() return entry_of(state.best) end)
end

---A slice of compiled generations can be a whole search. Looking inside it costs the CPU next to
---nothing, so there this runs the slice up to each entry that falls due. A card would have to wait.
---@param run ea.Run
---@param generations integer in the slice
---@param size integer the most evaluations in one
---@param work fun(generations: integer): integer, number its evaluations, and the least cost
---@return integer # generations that the caller has still to run
function convergence.follow(run, generations, size, work)
  local h, evaluations = run.state.history, run.state.evaluations
  while run.device.name == "cpu" and not run.task.data do
    local piece = history.generations_left(h, evaluations, size)
    if piece >= generations then break end
    local spent, cost = work(piece)
    if spent == 0 then break end
    generations, evaluations, cost =
      generations - piece, evaluations + spent, math.min(cost, run:best_cost())
    history.note(h, evaluations, function() return convergence.entry_at(run.task, cost) end)
  end
  return generations
end

---@param state ea.RunState
---@return ea.HistoryEntry[]
function convergence.of(state)
  return history.list(state.history, state.evaluations, entry_of(state.best))
end

return convergence
