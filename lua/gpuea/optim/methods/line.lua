-- A global search along each variable. All lines pass through the same point, and their best moves
-- are then combined. Each line is searched by Brent-STEP (Baudiš and Pošík, 2015). It tries the
-- vertex of a parabola that promises an improvement, and otherwise the middle of the interval that
-- needs the least curvature to hold a new best value.
local point = require("gpuea.optim.methods.point")
local polish = require("gpuea.optim.methods.polish")
local tables = require("gpuea.base.tables")

local line = { check = polish.check }

local MOST_POINTS = 256 -- in a batch
local STEP_EVERY = 4 -- One round in so many uses STEP, whatever the parabolas promise.

---@param t ea.Task
---@param best {cost: number, x: number[]}
---@param rounds integer points on each line
---@param more? integer so many in all, if the variables then prove to be separable
---@return table state
function line.new(t, best, rounds, more)
  local s = { method = "line", base = best.x, cost = best.cost, rounds = rounds, more = more }
  s.round, s.next, s.lines = 1, 1, {}
  for j = 1, t.dim do
    s.lines[j] = { at = { best.x[j] }, costs = { best.cost } }
  end
  return s
end

---A stage that finds nothing better is followed by one with three times as many points.
function line.start(run, last)
  local memory, best = run.state.memory, run.state.best
  if not best then return point.start(run) end
  local idle = last and last.method == "line" and best.cost >= last.cost
  memory.rounds = (memory.rounds or 20) * (idle and 3 or 1)
  return memory.rounds < 1000 and line.new(run.task, best, memory.rounds) or nil
end

---@param costs number[]
---@return integer # the first of the least
local function lowest(costs)
  local least = 1
  for i = 2, #costs do
    if costs[i] < costs[least] then least = i end
  end
  return least
end

---@param at number[]
---@param costs number[]
---@param threshold number
---@return number? # the vertex of the deepest parabola at a local minimum, if under the threshold
local function by_parabola(at, costs, threshold)
  local chosen
  for i = 2, #at - 1 do
    if costs[i] <= costs[i - 1] and costs[i] <= costs[i + 1] then
      local left, right = at[i] - at[i - 1], at[i + 1] - at[i]
      local fall, rise = (costs[i] - costs[i - 1]) / left, (costs[i + 1] - costs[i]) / right
      local curvature = (rise - fall) / (left + right)
      local move = -(fall + curvature * left) / (2 * curvature)
      local bottom = costs[i] - curvature * move * move
      if bottom < threshold and move > -left and move < right then
        chosen, threshold = at[i] + move, bottom
      end
    end
  end
  return chosen
end

---STEP halves the interval that needs the least curvature to reach the threshold.
---@param at number[]
---@param costs number[]
---@param threshold number
---@param ceiling number stands for an infinite cost
---@param integer boolean
---@return number?
local function by_step(at, costs, threshold, ceiling, integer)
  local chosen, least, before = nil, math.huge, math.sqrt(math.min(costs[1], ceiling) - threshold)
  for i = 2, #at do
    local root, middle =
      math.sqrt(math.min(costs[i], ceiling) - threshold), at[i - 1] + (at[i] - at[i - 1]) / 2
    local difficulty = (before + root) / (at[i] - at[i - 1])
    middle = integer and math.floor(middle) or middle
    if difficulty < least and middle > at[i - 1] and middle < at[i] then
      chosen, least = middle, difficulty
    end
    before = root
  end
  return chosen
end

---@param s table
---@param t ea.Task
---@param j integer
---@return number? # where to look next, unless the line is exhausted
local function next_on_line(s, t, j)
  local at, costs, integer = s.lines[j].at, s.lines[j].costs, t.integers[j]
  local low, high = integer and integer.low or t.lower[j], integer and integer.high or t.upper[j]
  if at[1] > low then return low end
  if at[#at] < high then return high end
  local least, most = costs[lowest(costs)], -math.huge
  for _, cost in ipairs(costs) do
    most = cost < math.huge and math.max(most, cost) or most
  end
  local threshold = least - math.max(1e-15 * math.max(most - least, math.abs(least)), 1e-300)
  local chosen = s.round % STEP_EVERY > 0 and by_parabola(at, costs, threshold)
  chosen = chosen and integer and math.floor(chosen + 0.5) or chosen
  for _, place in ipairs(chosen and at or {}) do
    chosen = chosen ~= place and chosen
  end
  return chosen or by_step(at, costs, threshold - 1e-9 * (most - least), most, integer ~= nil)
end

---Combines the best moves of the variables in sets of growing size, with the greatest gains first.
---@param s table
---@return number[][] # the last has them all, and `promised` is its cost if they are independent
local function combinations(s)
  local moves, points, x = {}, { promised = s.cost }, tables.copy_list(s.base)
  for j, l in ipairs(s.lines) do
    local i = lowest(l.costs)
    moves[#moves + 1] = l.costs[i] < s.cost and { j = j, to = l.at[i], cost = l.costs[i] } or nil
  end
  table.sort(moves, function(a, b) return a.cost < b.cost or a.cost == b.cost and a.j < b.j end)
  local due = 2
  for k, move in ipairs(moves) do
    x[move.j], points.promised = move.to, points.promised + (move.cost - s.cost)
    if k >= due or k == #moves and k > 1 then
      points[#points + 1], due = tables.copy_list(x), 2 * k
    end
  end
  return points
end

function line.ask(s, run)
  if s.round > s.rounds then return combinations(s) end
  local t, points =
    run.task, { variables = {}, last = math.min(s.next + MOST_POINTS - 1, run.task.dim) }
  for j = s.next, points.last do
    local place = next_on_line(s, t, j)
    if place then
      local x = table.move(s.base, 1, t.dim, 1, {})
      x[j], points[#points + 1], points.variables[#points + 1] = place, x, j
    end
  end
  return points
end

function line.tell(s, run, points, costs)
  if s.round > s.rounds then
    local error_allowed = 1e-6 * (s.cost - points.promised) + 1e-13 * math.abs(s.cost)
    s.separable = run.task.dim == 1
      or costs[1] and math.abs(costs[#costs] - points.promised) <= error_allowed
    s.done = not (s.separable and s.more)
    s.rounds, s.more = s.more or s.rounds, nil
    return
  end
  for k, j in ipairs(points.variables) do
    local l, i = s.lines[j], 1
    while l.at[i] and l.at[i] < points[k][j] do
      i = i + 1
    end
    table.insert(l.at, i, points[k][j])
    table.insert(l.costs, i, costs[k])
  end
  s.next = points.last % run.task.dim + 1
  s.round = s.round + (s.next == 1 and 1 or 0)
end

return line
