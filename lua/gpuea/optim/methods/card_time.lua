-- Estimates how long a card takes to evaluate a batch. Methods plan by sizes and never by a clock,
-- so that a seed repeats a search.
local card_time = {}

card_time.MOST_TEAM, card_time.THREADS = 256, 6e4 -- that share a point, and on the whole card

local THREAD_OPERATION = 5e-9 -- seconds
local LAUNCHES = 5e-5 -- seconds, for the kernels of one batch

---@param t ea.Task
---@param most integer
---@return number # the threads that can share a point
local function team_of(t, most) return math.max(math.min(most, t.spec.parallelism), 1) end

---@param t ea.Task
---@param points integer
---@param team integer the most threads that share a point
---@param threads number in all
---@return number seconds
function card_time.evaluating(t, points, team, threads)
  return THREAD_OPERATION * t.spec.cost * math.max(1 / team_of(t, team), points / threads)
end

---@param t ea.Task
---@return integer # the points that a card evaluates in about the time of one
function card_time.points_at_once(t)
  return math.floor(card_time.THREADS / team_of(t, card_time.MOST_TEAM))
end

---@param t ea.Task
---@return boolean # whether even a single point takes longer than the launches around it
function card_time.is_costly(t)
  return card_time.evaluating(t, 1, card_time.MOST_TEAM, card_time.THREADS) > LAUNCHES
end

return card_time
