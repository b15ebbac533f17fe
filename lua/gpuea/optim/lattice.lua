-- Moves integer variables onto equalities that the other variables cannot meet alone. It solves a
-- linear model without regard to wholeness, rounds the result, and then takes whole steps while
-- they help. Like equalities.lua, this is in the subset that compiles.
local equalities = require("gpuea.optim.equalities")

local lattice = {}

lattice.ROUNDS = 3 -- each with a new linear model
local RELAXED_PASSES, SPARE_STEPS = 8, 20
local MOST_PAIRED = 64 -- variables, since trying pairs takes quadratic time
local TIE = 1e-9

local zeros = equalities.zeros

---@param s ea.Surface
---@param gene number
---@param j integer its variable
---@return number # the nearest value that the variable can take, if it could take fractions
local function clipped(s, gene, j)
  if s.integer[j] == 0 then return equalities.inside(s, gene, j) end
  return math.min(math.max(gene, math.ceil(s.lower[j])), math.floor(s.upper[j]))
end

---@param s ea.Surface
---@param gene number
---@param j integer its variable
---@return number # where a finite difference takes it, which for an integer is a whole step away
function lattice.nudged(s, gene, j)
  if s.integer[j] == 0 then return equalities.nudged(s, gene, j) end
  return clipped(s, gene + (gene + 1 <= s.upper[j] and 1 or -1), j)
end

---Sets a variable, and changes the residuals as the model predicts.
---@param s ea.Surface
---@param slopes number[] as for `equalities.least_norm_step`
---@param values number[]
---@param x number[]
---@param j integer
---@param gene number
local function set(s, slopes, values, x, j, gene)
  local way = gene ~= x[j] and (gene - x[j]) / (s.upper[j] - s.lower[j]) or 0
  for k = 1, s.count do
    values[k] = values[k] + slopes[(k - 1) * s.dim + j] * way
  end
  x[j] = gene
end

---Moves a point onto the model, with fractions. A variable that reaches a bound stays there.
---@param s ea.Surface
---@param slopes number[]
---@param values number[]
---@param x number[]
---@return integer[] pinned
local function relax(s, slopes, values, x)
  local pinned, rows = zeros(s.dim), zeros(s.count * s.dim)
  for _ = 1, RELAXED_PASSES do
    for k = 1, s.count * s.dim do
      rows[k] = pinned[(k - 1) % s.dim + 1] == 0 and slopes[k] or 0
    end
    local move, fits = equalities.least_norm_step(s, rows, values), true
    for j = 1, s.dim do
      local wanted = x[j] + (move[j] == move[j] and move[j] or 0) * (s.upper[j] - s.lower[j])
      set(s, slopes, values, x, j, clipped(s, wanted, j))
      if x[j] ~= wanted then
        pinned[j], fits = 1, false
      end
    end
    if fits then break end
  end
  return pinned
end

---Turns the model into one of whole steps, in which each equality has a gradient of length 1. One
---that a continuous variable can still mend is left out.
---@param s ea.Surface
---@param slopes number[] which become the changes for a step of 1
---@param values number[]
---@param pinned integer[]
local function restrict(s, slopes, values, pinned)
  for k = 1, s.count do
    local before, square, mendable = (k - 1) * s.dim, 0, false
    for j = 1, s.dim do
      local slope = slopes[before + j]
      mendable = mendable or slope ~= 0 and s.integer[j] + pinned[j] == 0
      slope = slope ~= 0 and s.integer[j] == 1 and slope / (s.upper[j] - s.lower[j]) or 0
      slopes[before + j], square = slope, square + slope ^ 2
    end
    local weight = not mendable and square > 0 and 1 / math.sqrt(square) or 0
    for j = 1, s.dim do
      slopes[before + j] = weight * slopes[before + j]
    end
    values[k] = weight * values[k]
  end
end

---@param s ea.Surface
---@param slopes number[]
---@param values number[]
---@param j integer
---@param steps integer
local function shift(s, slopes, values, j, steps)
  for k = 1, s.count do
    values[k] = values[k] + steps * slopes[(k - 1) * s.dim + j]
  end
end

---Finds the move of one variable that leaves the least residual, and of equal moves the one that
---stays nearest to the relaxed point.
---@param s ea.Surface
---@param slopes number[]
---@param values number[]
---@param x number[]
---@param relaxed number[]
---@param most integer steps
---@return number square of the residual that is left
---@return integer variable
---@return integer steps
local function best_move(s, slopes, values, x, relaxed, most)
  local square = 0
  for k = 1, s.count do
    square = square + values[k] ^ 2
  end
  local least, nearest, chosen, taken = square, -math.huge, 1, 0
  for j = 1, s.dim do
    local along, own = 0, 0
    for k = 1, s.count do
      local slope = slopes[(k - 1) * s.dim + j]
      along, own = along + slope * values[k], own + slope ^ 2
    end
    if own > 0 then
      local ideal = math.min(math.max(math.floor(0.5 - along / own), -most), most)
      local steps = clipped(s, x[j] + ideal, j) - x[j]
      local left = square + steps * (2 * along + steps * own)
      local distance = math.abs(x[j] + steps - relaxed[j]) - math.abs(x[j] - relaxed[j])
      local ties = left <= least + TIE * square and distance < nearest
      if steps ~= 0 and (left < least - TIE * square or ties) then
        least, nearest, chosen, taken = left, distance, j, steps
      end
    end
  end
  return least, chosen, taken
end

---Finds a step that does no good alone, but leads to a move that more than makes up for it.
---@param s ea.Surface
---@param slopes number[]
---@param values number[]
---@param x number[]
---@param relaxed number[]
---@param square number of the present residual
---@return integer variable
---@return integer step 0 if there is none
local function best_detour(s, slopes, values, x, relaxed, square)
  local least, chosen, taken = (1 - 1e-6) * square, 1, 0
  for j = 1, math.min(s.dim, MOST_PAIRED) do
    for step = -1, 1, 2 do
      if s.integer[j] == 1 and clipped(s, x[j] + step, j) ~= x[j] then
        x[j] = x[j] + step
        shift(s, slopes, values, j, step)
        local left = best_move(s, slopes, values, x, relaxed, math.huge)
        x[j] = x[j] - step
        shift(s, slopes, values, j, -step)
        if left < least then
          least, chosen, taken = left, j, step
        end
      end
    end
  end
  return chosen, taken
end

---@param s ea.Surface
---@param slopes number[]
---@param values number[]
---@param x number[]
---@param relaxed number[]
local function descend(s, slopes, values, x, relaxed)
  local most = 1
  for _ = 1, s.dim + SPARE_STEPS do
    local square, j, steps = best_move(s, slopes, values, x, relaxed, most)
    most = 1
    if steps == 0 and square > TIE ^ 2 then
      most, j, steps = math.huge, best_detour(s, slopes, values, x, relaxed, square)
    end
    if steps == 0 then return end
    x[j] = x[j] + steps
    shift(s, slopes, values, j, steps)
  end
end

---@param s ea.Surface
---@param slopes number[] at `x`, with each variable's range as the unit; they are changed
---@param residuals number[] there
---@param x number[] which is moved
---@param fractions number[] what rounding took from each variable, which breaks ties
function lattice.move(s, slopes, residuals, x, fractions)
  local relaxed, values = zeros(s.dim), zeros(s.count)
  for k = 1, s.count do
    values[k] = residuals[k]
  end
  for j = 1, s.dim do
    relaxed[j] = x[j]
    set(s, slopes, values, relaxed, j, x[j] + fractions[j])
  end
  local pinned = relax(s, slopes, values, relaxed)
  for j = 1, s.dim do
    x[j] = relaxed[j]
    if s.integer[j] == 1 then set(s, slopes, values, x, j, math.floor(x[j] + 0.5)) end
  end
  restrict(s, slopes, values, pinned)
  descend(s, slopes, values, x, relaxed)
end

---@param s ea.Surface
---@param x number[] whose integer variables are rounded
---@param proposed number[] as they were
---@return number[] fractions
function lattice.fractions(s, x, proposed)
  local fractions = zeros(s.dim)
  for j = 1, s.dim do
    fractions[j] = s.integer[j] == 1 and proposed[j] - x[j] or 0
  end
  return fractions
end

---As `equalities.project`, but it also moves integer variables if that is not enough.
---@param s ea.Surface
---@param residuals fun(x: number[], into: number[])
---@param x number[]
---@param proposed number[] the point before it was rounded
function lattice.project(s, residuals, x, proposed)
  local values, fractions, none = zeros(s.count), lattice.fractions(s, x, proposed), zeros(s.dim)
  for round = 0, lattice.ROUNDS do
    local worst = equalities.project(s, residuals, x, values)
    if worst <= s.tolerance or worst == math.huge or round == lattice.ROUNDS then return end
    local slopes = equalities.jacobian(s, residuals, x, values, none, lattice.nudged)
    lattice.move(s, slopes, values, x, fractions)
  end
end

return lattice
