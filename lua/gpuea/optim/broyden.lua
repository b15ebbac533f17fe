-- Moves a batch of points onto equalities that are costly to call. All points take their steps
-- together, so one call serves them all. Each has its Jacobian found by differences once, and then
-- updated by Broyden's formula (1965), so that a further step costs one evaluation.
local equalities = require("gpuea.optim.equalities")
local lattice = require("gpuea.optim.lattice")
local tables = require("gpuea.base.tables")

local broyden = {}

local MOST_STEPS, MOST_JACOBIANS = 40, 12 -- for a point
local SLOW = 0.5 -- A step that leaves more than this share of the residual gets a new Jacobian.
local ITEMS_A_CALL = 2 ^ 20

---Takes points, one after another in a list, and returns the equalities' values in the same way.
---@alias ea.Residuals fun(items: number[]): number[]

---@class ea.MovingPoint
---@field x number[]
---@field pinned integer[] 1 for a variable that must not move
---@field jacobians integer how many have been found by differences
---@field fractions? number[] what rounding took from the variables
---@field values? number[] the residuals at `x`
---@field worst? number the largest of them
---@field slopes? number[] each equality's gradient in turn, with each variable's range as the unit
---@field fresh? boolean they come from differences at the last point
---@field last? {x: number[], values: number[], worst: number, clipped: boolean} before the step

---@param s ea.Surface
---@param residuals ea.Residuals
---@param points ea.MovingPoint[]
local function measure(s, residuals, points)
  local found = residuals(tables.joined(tables.pluck(points, "x")))
  for i, p in ipairs(points) do
    p.values, p.worst = table.move(found, (i - 1) * s.count + 1, i * s.count, 1, {}), 0
    for _, value in ipairs(p.values) do
      p.worst = value == value and math.max(p.worst, math.abs(value)) or math.huge
    end
  end
end

---@param s ea.Surface
---@param p ea.MovingPoint
---@param j integer
---@return number # how far a difference moves that variable, or 0
local function nudge(s, p, j)
  if p.pinned[j] == 1 then return 0 end
  return lattice.nudged(s, p.x[j], j) - p.x[j]
end

---@param s ea.Surface
---@param residuals ea.Residuals
---@param points ea.MovingPoint[]
local function differentiate(s, residuals, points)
  local items, filled, row = {}, 0, 0
  for _, p in ipairs(points) do
    for j = 1, s.dim do
      if nudge(s, p, j) ~= 0 then
        table.move(p.x, 1, s.dim, filled + 1, items)
        items[filled + j], filled = lattice.nudged(s, p.x[j], j), filled + s.dim
      end
    end
  end
  local found = filled > 0 and residuals(items) or {}
  for _, p in ipairs(points) do
    p.slopes, p.fresh, p.jacobians = {}, true, p.jacobians + 1
    for j = 1, s.dim do
      local way, range = nudge(s, p, j), s.upper[j] - s.lower[j]
      for k = 1, s.count do
        local rise = way ~= 0 and found[row * s.count + k] - p.values[k] or 0
        p.slopes[(k - 1) * s.dim + j] = way ~= 0 and rise / way * range or 0
      end
      row = row + (way ~= 0 and 1 or 0)
    end
  end
end

---Takes a step. A variable that reaches a bound stays there.
---@param s ea.Surface
---@param p ea.MovingPoint
---@return boolean # whether the point has moved
local function step(s, p)
  local move = equalities.least_norm_step(s, tables.copy_list(p.slopes), p.values)
  local last, x, moved = { x = p.x, values = p.values, worst = p.worst }, {}, false
  for j = 1, s.dim do
    local wanted = p.x[j] + (move[j] == move[j] and move[j] or 0) * (s.upper[j] - s.lower[j])
    x[j] = equalities.inside(s, wanted, j)
    if x[j] ~= wanted then
      p.pinned[j], last.clipped = 1, true
    end
    moved = moved or wanted ~= p.x[j]
  end
  p.x, p.last = x, last
  return moved
end

---Makes the least change to the slopes that explains the last step.
---@param s ea.Surface
---@param p ea.MovingPoint
local function update(s, p)
  local way, last, slopes = {}, assert(p.last), assert(p.slopes)
  for j = 1, s.dim do
    way[j] = p.x[j] ~= last.x[j] and (p.x[j] - last.x[j]) / (s.upper[j] - s.lower[j]) or 0
  end
  local square = tables.dot(way, way)
  for k = 1, s.count do
    local before, miss = (k - 1) * s.dim, p.values[k] - last.values[k]
    for j = 1, s.dim do
      miss = miss - slopes[before + j] * way[j]
    end
    local share = square > 0 and miss / square or 0
    for j = 1, s.dim do
      slopes[before + j] = p.pinned[j] == 0 and slopes[before + j] + share * way[j] or 0
    end
  end
end

---Learns from a step. One that did harm on old slopes is taken back.
---@param s ea.Surface
---@param p ea.MovingPoint
local function review(s, p)
  local last = assert(p.last)
  if p.worst <= (last.clipped and 1 or SLOW) * last.worst then
    update(s, p)
  else
    p.slopes = nil
    if p.worst > last.worst and not p.fresh then
      p.x, p.values, p.worst = last.x, last.values, last.worst
    end
  end
  p.fresh = false
end

---@param s ea.Surface
---@param residuals ea.Residuals
---@param points ea.MovingPoint[]
local function solve(s, residuals, points)
  local function goes_on(p)
    local hopeful = p.worst < math.huge and (p.slopes or p.jacobians < MOST_JACOBIANS)
    return hopeful and p.worst > s.tolerance / 100
  end
  measure(s, residuals, points)
  for _ = 1, MOST_STEPS do
    points = tables.filter(points, goes_on)
    differentiate(s, residuals, tables.filter(points, function(p) return not p.slopes end))
    points = tables.filter(points, function(p) return step(s, p) end)
    if not points[1] then return end
    measure(s, residuals, points)
    for _, p in ipairs(points) do
      review(s, p)
    end
  end
end

---Moves the integer variables of those points that are still off the surface.
---@param s ea.Surface
---@param residuals ea.Residuals
---@param points ea.MovingPoint[]
local function solve_with_integers(s, residuals, points)
  for _ = 1, lattice.ROUNDS do
    points = tables.filter(
      points,
      function(p) return p.worst > s.tolerance and p.worst < math.huge end
    )
    if not points[1] then return end
    for _, p in ipairs(points) do
      p.pinned = equalities.zeros(s.dim)
    end
    differentiate(s, residuals, points)
    for _, p in ipairs(points) do
      lattice.move(s, assert(p.slopes), assert(p.values), p.x, assert(p.fractions))
      p.pinned, p.slopes, p.jacobians = tables.copy_list(s.integer), nil, 0
    end
    solve(s, residuals, points)
  end
end

---A point's path does not depend on the others in its batch.
---@param s ea.Surface
---@param residuals ea.Residuals
---@param rows number[][] each of which is replaced
---@param proposed? number[][] the same points before rounding, if any variable is an integer
function broyden.project(s, residuals, rows, proposed)
  local together = math.ceil(ITEMS_A_CALL / s.dim ^ 2)
  for before = 0, #rows - 1, together do
    local points = {}
    for i = 1, math.min(together, #rows - before) do
      points[i] = { x = rows[before + i], pinned = tables.copy_list(s.integer), jacobians = 0 }
      points[i].fractions = proposed and lattice.fractions(s, points[i].x, proposed[before + i])
    end
    solve(s, residuals, points)
    if proposed then solve_with_integers(s, residuals, points) end
    table.move(tables.pluck(points, "x"), 1, #points, before + 1, rows)
  end
end

return broyden
