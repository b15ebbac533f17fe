-- No search would hit a surface by chance, so Newton's method moves each point onto the equalities.
-- These functions are in the subset that compiles, and LuaJIT can also run them as they are.
local equalities = {}

local NEWTON_STEPS = 12

---@class ea.Surface
---@field dim integer
---@field count integer of the equalities' values
---@field lower number[]
---@field upper number[]
---@field integer integer[] 1 for an integer variable, which Newton's method does not move
---@field tolerance number

---@param count integer
---@return number[]
local function zeros(count)
  local list = {}
  for k = 1, count do
    list[k] = 0
  end
  return list
end
equalities.zeros = zeros

---@param s ea.Surface
---@param a number[]
---@param after_a integer
---@param b number[]
---@param after_b integer
---@return number # the product of the rows that start after those places
local function dot(s, a, after_a, b, after_b)
  local sum = 0
  for j = 1, s.dim do
    sum = sum + a[after_a + j] * b[after_b + j]
  end
  return sum
end

---Returns the shortest move that would bring linear equalities to 0, by Gram-Schmidt. It skips an
---equality that depends on those before it.
---@param s ea.Surface
---@param rows number[] the gradients, one after another, which are changed
---@param values number[]
---@return number[]
function equalities.least_norm_step(s, rows, values)
  local move, squares = zeros(s.dim), zeros(s.count)
  for k = 1, s.count do
    local own = (k - 1) * s.dim
    local left, original = values[k] + dot(s, rows, own, move, 0), dot(s, rows, own, rows, own)
    for earlier = 1, k - 1 do
      local other = (earlier - 1) * s.dim
      if squares[earlier] > 0 then
        local share = dot(s, rows, own, rows, other) / squares[earlier]
        for j = 1, s.dim do
          rows[own + j] = rows[own + j] - share * rows[other + j]
        end
      end
    end
    local square = dot(s, rows, own, rows, own)
    if square > 1e-12 * original then
      squares[k] = square
      for j = 1, s.dim do
        move[j] = move[j] - left / square * rows[own + j]
      end
    end
  end
  return move
end

---@param s ea.Surface
---@param gene number
---@param j integer its variable
---@return number # where a finite difference takes it, which is towards the middle of the box
function equalities.nudged(s, gene, j)
  local range = s.upper[j] - s.lower[j]
  return gene + 1e-7 * range * (gene - s.lower[j] < range / 2 and 1 or -1)
end

---Steps end a hair inside a bound, because an objective such as x log x has no value on it.
---@param s ea.Surface
---@param gene number
---@param j integer its variable
---@return number # the gene itself, if it is in the box
function equalities.inside(s, gene, j)
  local hair = math.min(1e-12 * (s.upper[j] - s.lower[j]), 1e-4 * s.tolerance)
  return gene < s.lower[j] and s.lower[j] + hair or gene > s.upper[j] and s.upper[j] - hair or gene
end

---@param s ea.Surface
---@param residuals fun(x: number[], into: number[])
---@param x number[]
---@param values number[] the residuals there
---@param pinned integer[] 1 for a variable to leave out
---@param nudged fun(s: ea.Surface, gene: number, j: integer): number
---@return number[] # each equality's gradient in turn, with each variable's range as the unit
function equalities.jacobian(s, residuals, x, values, pinned, nudged)
  local rows, moved = zeros(s.count * s.dim), zeros(s.count)
  for j = 1, s.dim do
    local kept, range = x[j], s.upper[j] - s.lower[j]
    local gene = nudged(s, kept, j)
    if pinned[j] == 0 and gene ~= kept then
      x[j] = gene
      residuals(x, moved)
      x[j] = kept
      for k = 1, s.count do
        rows[(k - 1) * s.dim + j] = (moved[k] - values[k]) / (gene - kept) * range
      end
    end
  end
  return rows
end

---Moves a point onto the surface. A variable that reaches a bound stays there.
---@param s ea.Surface
---@param residuals fun(x: number[], into: number[]) finds the equalities' values
---@param x number[] which is changed
---@param values number[] gets the residuals at the end
---@return number # the largest of them
function equalities.project(s, residuals, x, values)
  local pinned, worst = zeros(s.dim), 0
  for j = 1, s.dim do
    pinned[j] = s.integer[j]
  end
  for step = 0, NEWTON_STEPS do
    worst = 0
    residuals(x, values)
    for k = 1, s.count do
      worst = values[k] == values[k] and math.max(worst, math.abs(values[k])) or math.huge
    end
    if worst <= s.tolerance / 100 or worst == math.huge or step == NEWTON_STEPS then break end
    local slopes = equalities.jacobian(s, residuals, x, values, pinned, equalities.nudged)
    local move, moved = equalities.least_norm_step(s, slopes, values), false
    for j = 1, s.dim do
      local wanted = x[j] + (move[j] == move[j] and move[j] or 0) * (s.upper[j] - s.lower[j])
      moved, x[j] = moved or wanted ~= x[j], equalities.inside(s, wanted, j)
      if x[j] ~= wanted then pinned[j] = 1 end
    end
    if not moved then break end
  end
  return worst
end

return equalities
