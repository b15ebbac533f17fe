-- The steps of L-BFGS with projection onto a box, for a kernel with a team for each search.
-- Slopes, moves and directions measure each variable as a share of its range.
local lbfgs = {}

local MOST_TRIES, FIRST_MOVE = 12, 0.02
local WINDOW = 4 -- steps over which progress is judged
local LEVELS = 3 -- the kinds of finite difference

-- A search has stalled when a window gains less than this share of its height above the bar.
local STALL, ROUGH_STALL = 1e-4, 0.03

-- The phases of a search. It waits for the cost of its first point, for slopes, or for a trial.
local FIRST, GRADIENT, TRIAL, DONE = 0, 1, 2, 3
lbfgs.GRADIENT, lbfgs.DONE = GRADIENT, DONE

-- The columns of a search's status. Those up to PENDING are 0 when it begins.
local PHASE = 1
local LEVEL = 2 -- the kinds of finite difference that it has given up
local KNOWN = 3 -- the variables whose slopes are known
local STEPS = 4 -- at this level
local PAIRS = 5 -- the correction pairs in use
local SCALE = 6 -- of the first estimate of the inverse Hessian; 0 if there is none
local PENDING = 7 -- 1 if the last step is still to become a pair
local NEWEST = 8 -- the place of the latest pair in the ring, from 0
local COST = 9
local BAR = 10 -- A search that converges far above this cost ends sooner.
local ROUGH = 11 -- 1 if it is to end at its first stall, and to stall sooner
local TOLERANCE = 12 -- the gain over a window that is too little in any case
local DESCENT, LENGTH, TRIES = 13, 14, 15 -- the slope along the line, and the present trial on it
local FOUND_COST, FOUND_LENGTH = 16, 17 -- the best trial
local HISTORY = 18 -- a ring with the costs after the latest steps

lbfgs.PHASE, lbfgs.LEVEL, lbfgs.KNOWN, lbfgs.COST = PHASE, LEVEL, KNOWN, COST
lbfgs.ROUGH, lbfgs.COLUMNS = ROUGH, HISTORY + WINDOW - 1

---Makes a search begin again from its point.
---@param status number[]
---@param bar number
---@param rough integer
---@param tolerance number
function lbfgs.begin(status, bar, rough, tolerance)
  for column = PHASE, PENDING do
    status[column] = 0
  end
  status[COST], status[BAR], status[ROUGH], status[TOLERANCE] = math.huge, bar, rough, tolerance
end

---Makes a rough search that has ended go on until it converges fully.
---@param status number[]
function lbfgs.refine(status)
  status[PHASE], status[BAR], status[ROUGH], status[TOLERANCE] = GRADIENT, math.huge, 0, 0
end

---One search's share of the arrays, as the kernel's helpers see it.
---@class ea.Search
---@field status number[]
---@field point number[] where it stands, or its trial during a line search
---@field origin number[] where the line begins
---@field slopes number[]
---@field direction number[]
---@field moves number[][] the rings of all searches
---@field changes number[][] of the slopes over those moves
---@field ring integer the row at which its own ring begins
---@field products number[] of each move and its change
---@field shares number[] which the first loop of the recursion leaves for the second
---@field lower number[]
---@field upper number[]
---@field integer integer[]

local function dot(a, b)
  local sum = 0
  for j = 1, #a do
    sum = sum + a[j] * b[j]
  end
  return sum
end

local function add(to, factor, list)
  for j = 1, #to do
    to[j] = to[j] + factor * list[j]
  end
end

---@param s ea.Search
---@param age integer 0 for the latest pair, and -1 for the spare place in which the next is made
---@return integer
local function place_of(s, age) return (s.status[NEWEST] - age) % #s.products + 1 end

---@param s ea.Search
---@param j integer
---@param value number
---@return number # the value, or 0 if the variable presses against a bound
local function if_free(s, j, value)
  local gene, slope = s.point[j], s.slopes[j]
  return (gene <= s.lower[j] and slope > 0 or gene >= s.upper[j] and slope < 0) and 0 or value
end

---@param s ea.Search
---@param length number
local function go_along_line(s, length)
  for j = 1, #s.point do
    local gene = s.origin[j] + length * s.direction[j] * (s.upper[j] - s.lower[j])
    s.point[j] = gene >= s.lower[j] and math.min(gene, s.upper[j]) or s.lower[j]
  end
end

---Each kind of finite difference takes over when the one before makes no more progress.
---@param status number[]
local function stall(status)
  local cost, bar = status[COST], status[BAR]
  local hopeless = cost - bar > 1e-6 * math.abs(cost) + 1e-6 * math.abs(bar) and status[PAIRS] > 0
  if status[ROUGH] == 1 or hopeless or status[LEVEL] == LEVELS - 1 then
    status[PHASE] = DONE
  else
    status[PHASE], status[LEVEL] = GRADIENT, status[LEVEL] + 1
  end
  status[PENDING], status[STEPS] = 0, 0
end

---Makes the last step a pair, unless it shows no positive curvature.
---@param s ea.Search
local function add_pair(s)
  local status, place, memory = s.status, place_of(s, -1), #s.products - 1
  local move, change = s.moves[s.ring + place], s.changes[s.ring + place]
  local product, square, length = 0, 0, 0
  for j = 1, #move do
    local rise = if_free(s, j, s.slopes[j]) - change[j]
    change[j] = rise
    product, square, length =
      product + rise * move[j], square + rise * rise, length + move[j] * move[j]
  end
  if product <= 1e-12 * math.sqrt(square * length) then return end
  s.products[place], status[NEWEST] = product, place - 1
  status[PAIRS] = math.min(status[PAIRS] + 1, memory)
  status[SCALE] = math.max(product / square, status[PAIRS] < memory and status[SCALE] or 0)
end

---Finds the direction by Nocedal's two-loop recursion.
---@param s ea.Search
---@return number # the slope along it
local function quasi_newton(s)
  local direction, pairs, square, descent = s.direction, s.status[PAIRS], 0, 0
  for j = 1, #direction do
    local slope = if_free(s, j, s.slopes[j])
    direction[j], square = -slope, square + slope * slope
  end
  for age = 0, pairs - 1 do
    local place = place_of(s, age)
    local share = dot(s.moves[s.ring + place], direction) / s.products[place]
    s.shares[place] = share
    add(direction, -share, s.changes[s.ring + place])
  end
  local scale = pairs > 0 and s.status[SCALE] or FIRST_MOVE / math.sqrt(square)
  for j = 1, #direction do
    direction[j] = scale * direction[j]
  end
  for age = pairs - 1, 0, -1 do
    local place = place_of(s, age)
    local share = dot(s.changes[s.ring + place], direction) / s.products[place]
    add(direction, s.shares[place] - share, s.moves[s.ring + place])
  end
  for j = 1, #direction do
    local part = if_free(s, j, direction[j])
    direction[j], descent = part, descent + part * s.slopes[j]
  end
  return descent
end

---@param s ea.Search
---@param descent number
local function begin_line(s, descent)
  local status, before = s.status, s.changes[s.ring + place_of(s, -1)]
  for j = 1, #before do
    before[j], s.origin[j] = if_free(s, j, s.slopes[j]), s.point[j]
  end
  status[PHASE], status[DESCENT], status[LENGTH], status[TRIES] = TRIAL, descent, 1, 0
  status[FOUND_COST] = status[COST]
  go_along_line(s, 1)
end

---Follows a gradient. If the pairs give no way down, the search forgets them.
---@param s ea.Search
function lbfgs.choose_direction(s)
  if s.status[PENDING] == 1 then add_pair(s) end
  for _ = 1, 2 do
    local descent = quasi_newton(s)
    if descent < 0 and descent > -math.huge then return begin_line(s, descent) end
    s.status[PAIRS], s.status[SCALE] = 0, 0
  end
  stall(s.status)
end

---@param s ea.Search
local function take_step(s)
  local status, move = s.status, s.moves[s.ring + place_of(s, -1)]
  go_along_line(s, status[FOUND_LENGTH])
  for j = 1, #move do
    local way = s.point[j] - s.origin[j]
    move[j] = way == 0 and 0 or way / (s.upper[j] - s.lower[j])
  end
  local cost, steps = status[FOUND_COST], status[STEPS]
  local gain = status[HISTORY + steps % WINDOW] - cost
  status[HISTORY + steps % WINDOW], status[STEPS] = cost, steps + 1
  status[PHASE], status[COST], status[PENDING] = GRADIENT, cost, 1
  local height = (status[ROUGH] == 1 and ROUGH_STALL or STALL) * (cost - status[BAR])
  if steps >= WINDOW and gain <= math.max(1e-14 * math.abs(cost), height, status[TOLERANCE]) then
    stall(status)
  end
end

---A gradient costs an evaluation for each variable, so a few more for a good step are well spent.
---@param s ea.Search
---@param cost number
local function take_trial(s, cost)
  local status = s.status
  local length, tries, better = status[LENGTH], status[TRIES] + 1, cost < status[FOUND_COST]
  local fall = -status[DESCENT] * length
  local bend = cost - status[COST] + fall
  local factor = bend > 0 and math.min(math.max(fall / (2 * bend), 0.1), 10) or 10
  if better then
    status[FOUND_COST], status[FOUND_LENGTH] = cost, length
  end
  local settled = not better or factor > 0.75 and factor < 1.33 or tries == MOST_TRIES
  if status[FOUND_COST] < status[COST] and settled then
    take_step(s)
  elseif tries == MOST_TRIES then
    for j = 1, #s.point do
      s.point[j] = s.origin[j]
    end
    stall(status)
  else
    status[TRIES], status[LENGTH] = tries, length * factor
    go_along_line(s, length * factor)
  end
end

---Takes the cost of the search's own point, which is its first or a trial.
---@param s ea.Search
---@param cost number
function lbfgs.take_cost(s, cost)
  if s.status[PHASE] ~= FIRST then return take_trial(s, cost) end
  s.status[COST], s.status[PHASE] = cost, cost < math.huge and GRADIENT or DONE
end

return lbfgs
