-- Integer variables and constraints, which the driver handles alike for every method. It repairs
-- each proposed point, and a point that is still infeasible costs more than any feasible one.
local objective = require("gpuea.optim.objective")
local tables = require("gpuea.base.tables")

local constraints = {}

local NEWTON_STEPS = 12

-- Deb's feasibility rules (2000) are encoded in one number. A feasible cost is capped at the first
-- of these, and an infeasible cost is the violation times the second, which is always higher.
local MOST_FEASIBLE, INFEASIBLE_UNIT, LEAST_VIOLATION = 1e100, 1e150, 1e-40

---@param f function
---@param x number[]
---@return number
local function call(f, x)
  return objective.expect_number(f, f(tables.copy_list(x), #x), "a constraint")
end

---@param t ea.Task
---@param x number[]
---@return number[] residuals
---@return number worst the greatest of their sizes; infinite for NaN
local function residuals(t, x)
  local values, worst = {}, 0
  for k, h in ipairs(t.equalities) do
    values[k] = call(h, x)
    worst = values[k] == values[k] and math.max(worst, math.abs(values[k])) or math.huge
  end
  return values, worst
end

---@param t ea.Task
---@param x number[]
---@param values number[]
---@param pinned table<integer, boolean>
---@return number[][] # for each equality, its gradient, with each variable's range as the unit
local function jacobian(t, x, values, pinned)
  local rows = {}
  for k = 1, #values do
    rows[k] = {}
  end
  for j = 1, t.dim do
    local kept, range = x[j], t.upper[j] - t.lower[j]
    local step = 1e-7 * range * (kept - t.lower[j] < range / 2 and 1 or -1)
    x[j] = kept + step
    local moved = not (t.integers[j] or pinned[j]) and x[j] ~= kept and residuals(t, x)
    for k, value in ipairs(values) do
      rows[k][j] = moved and (moved[k] - value) / (x[j] - kept) * range or 0
    end
    x[j] = kept
  end
  return rows
end

---Returns the shortest move that would bring linear equalities to 0, by Gram-Schmidt. It skips an
---equality that depends on those before it.
---@param rows number[][] which are changed
---@param values number[]
---@return number[]
local function least_norm_step(rows, values)
  local move, basis = {}, {}
  for j = 1, #rows[1] do
    move[j] = 0
  end
  for k, row in ipairs(rows) do
    local left, original = values[k] + tables.dot(row, move), tables.dot(row, row)
    for _, other in ipairs(basis) do
      local share = tables.dot(row, other) / tables.dot(other, other)
      for j = 1, #row do
        row[j] = row[j] - share * other[j]
      end
    end
    local square = tables.dot(row, row)
    if square > 1e-12 * original then
      basis[#basis + 1] = row
      for j = 1, #row do
        move[j] = move[j] - left / square * row[j]
      end
    end
  end
  return move
end

---No search would hit a surface by chance, so Newton's method takes each point there. A variable
---that reaches a bound stays on it.
---@param t ea.Task
---@param x number[] which is changed
local function meet_equalities(t, x)
  local pinned = {}
  for _ = 1, NEWTON_STEPS do
    local values, worst = residuals(t, x)
    if worst <= t.tolerance / 100 or worst == math.huge then return end
    for j, share in ipairs(least_norm_step(jacobian(t, x, values, pinned), values)) do
      local wanted = x[j] + (share == share and share or 0) * (t.upper[j] - t.lower[j])
      x[j] = math.min(math.max(wanted, t.lower[j]), t.upper[j])
      pinned[j] = pinned[j] or x[j] ~= wanted
    end
  end
end

---Rounds the integer variables, and moves the point onto the equalities.
---@param t ea.Task
---@param point number[] in the box that the methods search
---@return number[] # a new list, in the user's box
function constraints.repair(t, point)
  local x = tables.copy_list(point)
  for j, bounds in pairs(t.integers) do
    x[j] = math.min(math.max(math.floor(x[j] + 0.5), bounds.low), bounds.high) + 0
  end
  if t.equalities[1] then meet_equalities(t, x) end
  return x
end

---@param t ea.Task
---@param x number[]
---@return number # the sum of how far each constraint is from being met
function constraints.violation(t, x)
  local sum = 0
  for _, g in ipairs(t.inequalities) do
    local value = call(g, x)
    sum = sum + (value <= 0 and 0 or value)
  end
  for _, h in ipairs(t.equalities) do
    local size = math.abs(call(h, x))
    sum = sum + (size <= t.tolerance and 0 or size)
  end
  return sum == sum and sum or math.huge
end

---@param cost number of the objective alone, and not NaN
---@param violation number
---@return number
function constraints.cost(cost, violation)
  if cost == math.huge then return cost end
  if violation == 0 then return math.min(cost, MOST_FEASIBLE) end
  return INFEASIBLE_UNIT * math.min(math.max(violation, LEAST_VIOLATION), INFEASIBLE_UNIT)
end

return constraints
