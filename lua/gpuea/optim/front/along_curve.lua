-- Chooses points from a front of two objectives. Such a front is a curve, so what a choice loses is
-- a sum over the stretches between neighbours, which dynamic programming can minimise.
local along_curve = {}

-- The hypervolume alone would leave long stretches where the curve is nearly parallel to an axis.
local EVENNESS = 0.1 -- the weight of a stretch's squared length, beside the area that it loses
local REACH = 4 -- strides that a point may move in one pass

---@class ea.Curve
---@field x number[] ascending
---@field y number[] descending
---@field along number[] the length up to each point, in which a gap counts as one usual stretch

---@param points number[][]
---@param size integer
---@return ea.Curve
local function curve_of(points, size)
  local x, y, along = {}, {}, { 0 }
  for i, row in ipairs(points) do
    x[i], y[i] = row[1], row[2]
  end
  for i = 2, #x do
    local step = math.sqrt((x[i] - x[i - 1]) ^ 2 + (y[i] - y[i - 1]) ^ 2)
    along[i] = along[i - 1] + math.min(step, 1.5 / (size - 1))
  end
  return { x = x, y = y, along = along }
end

---@param curve ea.Curve
---@param size integer
---@return integer[] # at even lengths, with both ends
local function evenly(curve, size)
  local along, chosen, count = curve.along, { 1 }, #curve.along
  for k = 2, size - 1 do
    local i, wanted = chosen[k - 1] + 1, along[count] * (k - 1) / (size - 1)
    while along[i] < wanted and i < count - (size - k) do
      i = i + 1
    end
    chosen[k] = i
  end
  chosen[size] = count
  return chosen
end

---Moves all inner points at once to the best places within their reach.
---@param curve ea.Curve
---@param chosen integer[]
---@param stride integer
---@return boolean moved
local function improve(curve, chosen, stride)
  local x, y, along, width = curve.x, curve.y, curve.along, 2 * REACH + 1
  local places, losses, sources = { 1 }, { 0 }, {} -- a run of items for each chosen point
  local first, last = 1, 1
  for k = 2, #chosen do
    for move = 1, k < #chosen and width or 1 do
      local j = math.min(math.max(chosen[k] + (move - 1 - REACH) * stride, 2), #x - 1)
      j = k < #chosen and j or #x
      local least, source = math.huge, first
      for item = first, last do
        local i = places[item]
        local loss = losses[item] + (x[j] - x[i]) * y[i] + EVENNESS * (along[j] - along[i]) ^ 2
        if i < j and loss < least then
          least, source = loss, item
        end
      end
      places[last + move], losses[last + move], sources[last + move] = j, least, source
    end
    first, last = last + 1, #places
  end
  local moved = false
  for k = #chosen - 1, 2, -1 do
    last = sources[last]
    moved, chosen[k] = moved or chosen[k] ~= places[last], places[last]
  end
  return moved
end

---@param points number[][] normalised, distinct, sorted, and more than `size`
---@param size integer at least 2
---@param passes integer the most with each stride
---@return integer[] # their positions
function along_curve.choose(points, size, passes)
  local curve = curve_of(points, size)
  local chosen, stride = evenly(curve, size), 2 * #points / size / REACH
  repeat
    stride = math.ceil(stride / 2)
    for _ = 1, passes do
      if not improve(curve, chosen, stride) then break end
    end
  until stride == 1
  return chosen
end

return along_curve
