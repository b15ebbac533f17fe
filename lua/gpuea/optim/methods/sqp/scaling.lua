-- The problem as SLSQP sees it in one round. SLSQP starts from the unit Hessian and has absolute
-- thresholds, so the variables, the objective and each constraint are scaled at the first point.
local constraints = require("gpuea.optim.constraints")
local gradients = require("gpuea.optim.methods.sqp.gradients")
local tables = require("gpuea.base.tables")

local scaling = {}

---SLSQP's value is `(row[column] - bound) * factor + margin`.
---@alias ea.ScaledValue {column: integer, bound: number, factor: number, margin: number}

---@class ea.Scaling
---@field origin number[] the round's first point
---@field axes {variable: integer, unit: number, lower: number, upper: number}[]
---@field values ea.ScaledValue[] the objective, and then inequalities

---@param t ea.Task
---@param x number[]
---@param j integer
---@param wall? integer
---@return table axis
local function axis_of(t, x, j, wall)
  local unit = math.min(t.upper[j] - t.lower[j], 100 * gradients.magnitude(t, x, j))
  local lower, upper = wall == -1 and x[j] or t.lower[j], wall == 1 and x[j] or t.upper[j]
  return { variable = j, unit = unit, lower = lower, upper = upper }
end

---@param axes table[]
---@param found ea.Gradient[]
---@param column integer
---@return number # the length of that value's gradient, or 1 if it has none
local function steepness(axes, found, column)
  local square = 0
  for i, axis in ipairs(axes) do
    square = square + (found[i].slopes[column] * axis.unit) ^ 2
  end
  return square > 0 and square < math.huge and math.sqrt(square) or 1
end

---An equality becomes the two sides of the band in which it holds. Unlike SLSQP's own equalities,
---those may depend on each other.
---@param t ea.Task
---@param at {x: number[], row: ea.Row}
---@param free integer[]
---@param found ea.Gradient[]
---@param reach number the length of the first step
---@param margin number how far to stay inside the constraints, since SLSQP nears them from outside
---@return ea.Scaling
function scaling.new(t, at, free, found, reach, margin)
  local axes = {}
  for i, j in ipairs(free) do
    axes[i] = axis_of(t, at.x, j, found[i].wall)
  end
  local factor = reach / steepness(axes, found, 1)
  local values = { { column = 1, bound = at.row[1], factor = factor, margin = 0 } }
  for k, range in ipairs(constraints.ranges(t)) do
    factor = 1 / steepness(axes, found, k + 1)
    local own = math.min(margin, (range.upper - range.lower) * factor / 4)
    for side, bound in ipairs({ range.upper, range.lower }) do
      local signed = side == 1 and factor or -factor
      local value = { column = k + 1, bound = bound, factor = signed, margin = own }
      values[#values + 1] = math.abs(bound) < math.huge and value or nil
    end
  end
  return { origin = at.x, axes = axes, values = values }
end

---@param s ea.Scaling
---@return ea.SolverOptions
function scaling.problem(s)
  local start, lower, upper = {}, {}, {}
  for i, axis in ipairs(s.axes) do
    local origin = s.origin[axis.variable]
    start[i], lower[i], upper[i] =
      0, (axis.lower - origin) / axis.unit, (axis.upper - origin) / axis.unit
  end
  return {
    algorithm = "slsqp",
    dim = #start,
    start = start,
    lower = lower,
    upper = upper,
    inequalities = #s.values - 1,
    x_tolerance = 1e-11,
    f_tolerance = 1e-13,
    constraint_tolerance = 1e-13,
  }
end

---@param s ea.Scaling
---@param scaled number[]
---@param inset number the share of a unit by which to keep clear of the bounds
---@return number[] # the point, on a bound exactly if only rounding parts it from one
function scaling.point(s, scaled, inset)
  local x = tables.copy_list(s.origin)
  for i, axis in ipairs(s.axes) do
    local gene, near = x[axis.variable] + scaled[i] * axis.unit, math.max(inset, 1e-15) * axis.unit
    if scaled[i] ~= 0 and gene < axis.lower + near then gene = axis.lower + inset * axis.unit end
    if scaled[i] ~= 0 and gene > axis.upper - near then gene = axis.upper - inset * axis.unit end
    x[axis.variable] = math.min(math.max(gene, axis.lower), axis.upper)
  end
  return x
end

---@param s ea.Scaling
---@param row ea.Row
---@return number[] # SLSQP shortens a step that ends where there is no value
function scaling.values(s, row)
  local finite = gradients.is_finite(row)
  return tables.map(
    s.values,
    function(v) return finite and (row[v.column] - v.bound) * v.factor + v.margin or math.huge end
  )
end

---@param s ea.Scaling
---@param found ea.Gradient[]
---@return number[]
function scaling.slopes(s, found)
  local slopes = {}
  for _, v in ipairs(s.values) do
    for i, axis in ipairs(s.axes) do
      slopes[#slopes + 1] = found[i].slopes[v.column] * axis.unit * v.factor
    end
  end
  return slopes
end

---@param s ea.Scaling
---@param row ea.Row
---@return number
function scaling.violation(s, row)
  local sum = 0
  for k = 2, #s.values do
    local v = s.values[k]
    sum = sum + math.max((row[v.column] - v.bound) * v.factor, 0)
  end
  return sum
end

---@param s ea.Scaling
---@param row ea.Row
---@param other ea.Row
---@return boolean # whether the first is better in the objective or in any constraint
function scaling.beats(s, row, other)
  local own, others = scaling.values(s, row), scaling.values(s, other)
  for k, value in ipairs(own) do
    if value < others[k] and (k == 1 or others[k] > 0) then return true end
  end
  return false
end

---@param s ea.Scaling
---@param x number[]
---@param found ea.Gradient[] there
---@return boolean # whether a variable has come to a wall that is not yet its bound
function scaling.meets_wall(s, x, found)
  for i, axis in ipairs(s.axes) do
    local bound = found[i].wall == 1 and axis.upper or found[i].wall == -1 and axis.lower
    if bound and bound ~= x[axis.variable] then return true end
  end
  return false
end

---@param s ea.Scaling
---@param a number[]
---@param b number[]
---@return number # the greatest difference in any variable
function scaling.distance(s, a, b)
  local most = 0
  for _, axis in ipairs(s.axes) do
    most = math.max(most, math.abs(a[axis.variable] - b[axis.variable]) / axis.unit)
  end
  return most
end

return scaling
