-- The normal distribution from which an evolution strategy draws its points. It extends over all
-- numbers, and each draw is folded into the box.
local distribution = {}

-- These are the rows of its array, which has a column for each variable. A card loads four items
-- of a row at a time, which it does not do for a list.
distribution.MEAN, distribution.DEVIATION, distribution.LOWER, distribution.UPPER = 1, 2, 3, 4

local MARGIN = 0.05 -- Folding changes a gene only within this share of its range from a wall.
local SPAN = 1 + 2 * MARGIN -- from the mirror outside one wall to that outside the other

---Maps any number into the box, as ea_fold in kernels/optim/cmaes_steps.h does: by mirrors far
---outside, and by a parabola near each wall, so that an optimum on the wall is a smooth one.
---@param x number which may be NaN
---@param low number
---@param high number
---@return number
function distribution.fold(x, low, high)
  local range = high - low
  if x >= low + MARGIN * range and x <= high - MARGIN * range then return x end
  local share = (x - low) / range + MARGIN
  share = math.abs(share - 2 * SPAN * math.floor(share * (0.5 / SPAN) + 0.5))
  local gap = math.min(share, SPAN - share)
  gap = gap > 0 and gap or 0
  local inset = range * (gap < 2 * MARGIN and gap * gap * (0.25 / MARGIN) or gap - MARGIN)
  return share < SPAN / 2 and low + inset or high - inset
end

---@param x number in the box
---@param low number
---@param high number
---@return number # which `fold` maps to x
local function unfold(x, low, high)
  local margin = MARGIN * (high - low)
  local function depth(inset) return 2 * math.sqrt(margin) * math.sqrt(math.max(inset, 0)) end
  if x < low + margin then return low - margin + depth(x - low) end
  return x > high - margin and high + margin - depth(high - x) or x
end

---@param run ea.Run
---@param centre number[] a point of the box
---@param sigma number the standard deviation, as a share of each variable's range
---@return ea.Array
function distribution.new(run, centre, sigma)
  local lower, upper, mean, deviation = run.box.lower:get(), run.box.upper:get(), {}, {}
  for j = 1, run.dim do
    mean[j], deviation[j] = unfold(centre[j], lower[j], upper[j]), sigma * (upper[j] - lower[j])
  end
  local made = run:array({ rows = 4, columns = run.dim, type = run.precision })
  made:set({ mean, deviation, lower, upper })
  return made
end

return distribution
