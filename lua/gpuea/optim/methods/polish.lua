-- A local search by L-BFGS, with gradients from finite differences and projection onto the box. It
-- measures each variable as a share of its range, and leaves integer variables as they are.
local device = require("gpuea.compute.device")
local point = require("gpuea.optim.methods.point")
local tables = require("gpuea.base.tables")

local polish = {}

local MOST_POINTS = 128 -- variables in a batch
local MOST_TRIES, FIRST_MOVE = 12, 0.02
local MOST_REMEMBERED = 2e5 -- numbers in each half of the correction pairs
local WINDOW = 4 -- steps over which progress is judged

-- The kinds of finite difference. Each takes over when the one before makes no more progress.
local DIFFERENCES =
  { { size = 2e-8 }, { size = 2e-6, central = true }, { size = 2e-9, central = true } }

---@param t ea.Task
---@param x number[]
---@param cost? number if it is known
---@param budget number evaluations
---@param best_cost number so far: a search that converges far above it ends sooner
---@return table state
function polish.new(t, x, cost, budget, best_cost)
  local s = { method = "polish", x = x, cost = cost, budget = budget, bar = best_cost, spent = 0 }
  s.level, s.next, s.slopes, s.pairs, s.history = 1, 1, {}, {}, {}
  s.memory = math.max(5, math.min(4 * t.dim, math.floor(MOST_REMEMBERED / t.dim)))
  return s
end

function polish.start(run, last)
  local best = run.state.best
  if not best then return point.start(run) end
  if last and last.method == "polish" then return nil end
  return polish.new(run.task, best.x, best.cost, math.huge, math.huge)
end

function polish.check(t)
  local points = math.min(MOST_POINTS, t.dim, t.evaluations or math.huge)
  device.check_host_room(points * t.dim, "a batch of points")
end

---@param to number[]
---@param factor number
---@param list number[]
local function add(to, factor, list)
  for j = 1, #to do
    to[j] = to[j] + factor * list[j]
  end
end

---Makes the points for the finite differences of the next batch of variables.
---@param s table
---@param t ea.Task
---@return table points whose `sides` give each variable's two indices, with false for `s.x`
local function neighbours(s, t)
  local how, points =
    DIFFERENCES[s.level], { sides = {}, last = math.min(s.next + MOST_POINTS - 1, t.dim) }
  local function side(j, gene)
    if t.integers[j] or gene == s.x[j] or gene < t.lower[j] or gene > t.upper[j] then
      return false
    end
    points[#points + 1] = table.move(s.x, 1, t.dim, 1, {})
    points[#points][j] = gene
    return #points
  end
  for j = s.next, points.last do
    local range = t.upper[j] - t.lower[j]
    local step = math.min(how.size * math.max(math.abs(s.x[j]), 0.02 * range), range / 4)
    local up = side(j, s.x[j] + step)
    points.sides[j] = { up, (how.central or not up) and side(j, s.x[j] - step) }
  end
  return points
end

---@param s table
---@param t ea.Task
---@return number[]
local function trial(s, t)
  local x = {}
  for j = 1, t.dim do
    local gene = s.x[j] + s.length * s.direction[j] * (t.upper[j] - t.lower[j])
    x[j] = gene >= t.lower[j] and math.min(gene, t.upper[j]) or t.lower[j]
  end
  return x
end

function polish.ask(s, run)
  if not s.cost then return { s.x } end
  return s.direction and { trial(s, run.task) } or neighbours(s, run.task)
end

---Finds the search direction by Nocedal's two-loop recursion.
---@param s table
---@param free number[] the slopes, with 0 for variables that press against a bound
---@return number[]
local function quasi_newton(s, free)
  local direction, shares, pairs = {}, {}, s.pairs
  for j, slope in ipairs(free) do
    direction[j] = -slope
  end
  for k = #pairs, 1, -1 do
    shares[k] = tables.dot(pairs[k].move, direction) / pairs[k].product
    add(direction, -shares[k], pairs[k].change)
  end
  local scale = s.scale or FIRST_MOVE / math.sqrt(tables.dot(free, free))
  for j = 1, #direction do
    direction[j] = scale * direction[j]
  end
  for k = 1, #pairs do
    add(
      direction,
      shares[k] - tables.dot(pairs[k].change, direction) / pairs[k].product,
      pairs[k].move
    )
  end
  return direction
end

---@param s table
local function next_difference(s)
  local hopeless = s.cost - s.bar > 1e-6 * math.abs(s.cost) + 1e-6 * math.abs(s.bar)
  s.direction, s.before, s.history = nil, nil, {}
  s.done = s.level == #DIFFERENCES or hopeless and #s.pairs > 0
  s.level = math.min(s.level + 1, #DIFFERENCES)
end

---@param s table
---@param free number[]
local function update_pairs(s, free)
  local change = tables.copy_list(free)
  add(change, -1, s.before.slopes)
  local product, square = tables.dot(change, s.before.move), tables.dot(change, change)
  if product <= 1e-12 * math.sqrt(square * tables.dot(s.before.move, s.before.move)) then return end
  s.pairs[#s.pairs + 1] = { move = s.before.move, change = change, product = product }
  if #s.pairs > s.memory then table.remove(s.pairs, 1) end
  s.scale = math.max(product / square, #s.pairs < s.memory and s.scale or 0)
end

---@param s table
---@param t ea.Task
local function choose_direction(s, t)
  local free, pressed = {}, {}
  for j, slope in ipairs(s.slopes) do
    pressed[j] = s.x[j] <= t.lower[j] and slope > 0 or s.x[j] >= t.upper[j] and slope < 0
    free[j] = pressed[j] and 0 or slope
  end
  if s.before then update_pairs(s, free) end
  for _ = 1, 2 do
    s.direction = quasi_newton(s, free)
    for j = 1, t.dim do
      s.direction[j] = pressed[j] and 0 or s.direction[j]
    end
    s.descent = tables.dot(s.direction, free)
    if s.descent < 0 and s.descent > -math.huge then
      s.length, s.tries, s.found, s.before = 1, 0, nil, { slopes = free }
      return
    end
    s.pairs, s.scale = {}, nil
  end
  next_difference(s)
end

---@param s table
---@param t ea.Task
---@param points table
---@param costs number[]
local function take_gradient(s, t, points, costs)
  for j = s.next, points.last do
    local up, down = unpack(points.sides[j])
    up, down = costs[up] ~= math.huge and up, costs[down] ~= math.huge and down
    local width = (up and points[up][j] or s.x[j]) - (down and points[down][j] or s.x[j])
    local rise = (costs[up] or s.cost) - (costs[down] or s.cost)
    s.slopes[j] = width > 0 and rise / (width / (t.upper[j] - t.lower[j])) or 0
  end
  s.next = points.last % t.dim + 1
  if s.next == 1 then choose_direction(s, t) end
end

---@param s table
---@param t ea.Task
local function take_step(s, t)
  local move, history = {}, s.history
  for j, gene in ipairs(s.found.x) do
    move[j] = gene == s.x[j] and 0 or (gene - s.x[j]) / (t.upper[j] - t.lower[j])
  end
  s.before.move, s.x, s.cost, s.direction = move, s.found.x, s.found.cost, nil
  history[#history + 1] = s.cost
  if #history <= WINDOW then return end
  local gain = table.remove(history, 1) - s.cost
  if gain <= math.max(1e-14 * math.abs(s.cost), 1e-4 * (s.cost - s.bar)) then next_difference(s) end
end

---A gradient costs an evaluation for each variable, so a few more for a good step are well spent.
---@param s table
---@param t ea.Task
---@param x number[]
---@param cost number
local function take_trial(s, t, x, cost)
  local better = cost < (s.found or s).cost
  local bend = cost - s.cost - s.descent * s.length
  local factor = bend > 0 and math.min(math.max(-s.descent * s.length / (2 * bend), 0.1), 10) or 10
  s.tries, s.length = s.tries + 1, s.length * factor
  if better then s.found = { x = x, cost = cost } end
  local settled = not better or factor > 0.75 and factor < 1.33 or s.tries == MOST_TRIES
  if s.found and settled then return take_step(s, t) end
  if s.tries == MOST_TRIES then next_difference(s) end
end

function polish.tell(s, run, points, costs)
  if not s.cost then
    s.cost, s.done = costs[1], costs[1] == math.huge
  elseif s.direction then
    take_trial(s, run.task, points[1], costs[1])
  else
    take_gradient(s, run.task, points, costs)
  end
  s.spent = s.spent + #points
  s.done = s.done or s.spent >= s.budget
end

return polish
