-- Raises the hypervolume of a choice of points with three objectives, by exchanging one at a time.
local by_volume = {}

local MOST_PASSES, MOST_VISITS = 12, 2e8 -- The second bounds the time for a large front.
local LEAST_GAIN = 1e-5 -- of a pass that is worth another, in a box of about 1

---@class ea.Subset
---@field x number[] of all points
---@field y number[]
---@field z number[]
---@field members integer[] the chosen ones, by ascending z
---@field reference number of each objective
---@field stair_x number[] scratch: the corners of what is covered at one height, by ascending x
---@field stair_y number[]
local Subset = {}
Subset.__index = Subset

---Adds a corner to a staircase, unless that already covers it.
---@param xs number[]
---@param ys number[]
---@param count integer of corners
---@param x number
---@param y number
---@return integer count
---@return number area that it has newly covered
local function add_corner(xs, ys, count, x, y)
  local first = 1
  while xs[first + 1] <= x do
    first = first + 1
  end
  if ys[first] <= y then return count, 0 end
  local last, left, area = first, x, 0
  while ys[last] > y do
    area, left = area + (xs[last + 1] - left) * (ys[last] - y), xs[last + 1]
    last = last + 1
  end
  table.move(xs, last, count, first + 2)
  table.move(ys, last, count, first + 2)
  xs[first + 1], ys[first + 1] = x, y
  return count + first + 2 - last, area
end

---The volume that a point dominates and no member does. It sweeps upwards through the point's box,
---of which each member covers a corner.
---@param p integer
---@param ignored integer a member that does not count
---@return number
function Subset:contribution(p, ignored)
  local x, y, z, xs, ys, far = self.x, self.y, self.z, self.stair_x, self.stair_y, self.reference
  local px, py, height = x[p], y[p], z[p]
  if px >= far or py >= far or height >= far then return 0 end
  local count, area, volume = 2, (far - px) * (far - py), 0
  local right, top = far, far -- Corners beyond these are covered.
  xs[1], ys[1], xs[2], ys[2] = -math.huge, far, far, -math.huge
  for _, q in ipairs(self.members) do
    local qx, qy = math.max(x[q], px), math.max(y[q], py)
    if math.min(right - qx, top - qy, far - z[q]) > 0 and q ~= ignored then
      local level = math.max(z[q], height)
      volume, height = volume + area * (level - height), level
      if qx == px and qy == py then return volume end
      local covered
      count, covered = add_corner(xs, ys, count, qx, qy)
      area, right, top = area - covered, qy == py and qx or right, qx == px and qy or top
    end
  end
  return volume + area * (far - height)
end

---@param p integer
---@return integer # the member that is nearest to it
function Subset:nearest(p)
  local x, y, z, least, found = self.x, self.y, self.z, math.huge, self.members[1]
  for _, q in ipairs(self.members) do
    local distance = (x[q] - x[p]) ^ 2 + (y[q] - y[p]) ^ 2 + (z[q] - z[p]) ^ 2
    if distance < least then
      least, found = distance, q
    end
  end
  return found
end

---@param old integer
---@param new integer
function Subset:replace(old, new)
  local members, z, place = self.members, self.z, 1
  while members[place] ~= old do
    place = place + 1
  end
  table.remove(members, place)
  place = 1
  while members[place] and z[members[place]] < z[new] do
    place = place + 1
  end
  table.insert(members, place, new)
end

---@param fixed table<integer, true>
---@return integer # the member that adds least
function Subset:weakest(fixed)
  local least, found = math.huge, nil
  for _, q in ipairs(self.members) do
    local own = fixed[q] and math.huge or self:contribution(q, q)
    if own < least then
      least, found = own, q
    end
  end
  return found --[[@as integer]]
end

---Replaces a member with the candidate that would add most in its place.
---@param member integer
---@param candidates integer[]
---@return number gain
function Subset:exchange(member, candidates)
  local own = self:contribution(member, member)
  local best, most = member, own
  for _, p in ipairs(candidates) do
    local volume = self:contribution(p, member)
    if volume > most then
      best, most = p, volume
    end
  end
  self:replace(member, best)
  return most - own
end

---Each member may move among the points that are nearest to it. Then the weakest members may jump
---to the emptiest places.
---@param fixed table<integer, true>
---@return number gain
function Subset:pass(fixed)
  local near, gain, holes, starts = {}, 0, {}, {}
  for k, q in ipairs(self.members) do
    near[q], starts[k] = {}, q
  end
  for p = 1, #self.x do
    table.insert(near[self:nearest(p)], p)
  end
  for _, q in ipairs(starts) do
    if not fixed[q] then gain = gain + self:exchange(q, near[q]) end
    local most, hole = 0, nil
    for _, p in ipairs(near[q]) do
      local volume = self:contribution(p, 0)
      if volume > most then
        most, hole = volume, p
      end
    end
    holes[#holes + 1] = hole
  end
  for _ = 1, math.min(#holes, 32) do
    local jump = self:exchange(self:weakest(fixed), holes)
    if jump == 0 then break end
    gain = gain + jump
  end
  return gain
end

---@param points number[][] normalised and distinct
---@param chosen integer[] more than three, of which the first three stay
---@param reference number
---@return integer[] # as many
function by_volume.improve(points, chosen, reference)
  local self = { x = {}, y = {}, z = {}, reference = reference, stair_x = {}, stair_y = {} }
  for i, row in ipairs(points) do
    self.x[i], self.y[i], self.z[i] = row[1], row[2], row[3]
  end
  local fixed, z = { [chosen[1]] = true, [chosen[2]] = true, [chosen[3]] = true }, self.z
  table.sort(chosen, function(a, b) return z[a] < z[b] or z[a] == z[b] and a < b end)
  self.members = chosen
  setmetatable(self, Subset)
  for _ = 1, math.min(MOST_PASSES, MOST_VISITS / (3 * #points * #chosen)) do
    if self:pass(fixed) < LEAST_GAIN then break end
  end
  return self.members
end

return by_volume
