-- The losses of a fit, as in SciPy's `least_squares`. Kernels know them by their numbers.
local losses = {}

losses.NAMES = { "linear", "soft_l1", "huber", "cauchy", "arctan" }

local SOFT_L1, HUBER, CAUCHY = 2, 3, 4

losses.LINEAR = 1

---@param loss integer any but the linear one
---@param z number a squared residual, in units of the loss's scale
---@return number value
---@return number slope
---@return number curvature
function losses.at(loss, z)
  if loss == SOFT_L1 then
    local root = math.sqrt(1 + z)
    return 2 * z / (root + 1), 1 / root, -0.5 / (root * (1 + z))
  elseif loss == HUBER then
    local root = math.sqrt(z)
    if z <= 1 then return z, 1, 0 end
    return 2 * root - 1, 1 / root, -0.5 / (root * z)
  elseif loss == CAUCHY then
    local value = z < 1e-5 and z * (1 - z / 2 + z * z / 3) or math.log(1 + z)
    return value, 1 / (1 + z), -1 / (1 + z) ^ 2
  end
  return math.atan(z), 1 / (1 + z * z), -2 * z / (1 + z * z) ^ 2
end

return losses
