-- Chooses the few points of a result from the many of an archive, and a knee among them. This runs
-- on the host, once a search.
local along_curve = require("gpuea.optim.front.along_curve")
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local pareto = require("gpuea.compute.pareto")
local tables = require("gpuea.base.tables")

local choice = {}

choice.MARGIN = 0.1 -- of each objective's range, from its worst value to the reference point

-- A point that gains less than this share of what it loses against another is taken for a stray.
local LEAST_TRADE = { 0.001, 0.01 } -- with two objectives, and with more
-- On a curve each stray must beat the last, so there are few. More than these are its long ends.
local MOST_STRAYS, MOST_STRAYS_SHARE = 20, 0.25
local MOST_RESCALINGS, MOST_PASSES, QUICK_PASSES = 4, 12, 1
local MOST_VISITS = 4e7 -- of a chosen point for a candidate, in all passes
local LEAST_BULGE = 0.02 -- of a front that has a true knee

---@class ea.Extents
---@field least number[] of each objective
---@field range number[] never 0

---@param costs number[][]
---@return ea.Extents
function choice.extents(costs)
  local least, range = {}, {}
  for m = 1, #costs[1] do
    local low, high = math.huge, -math.huge
    for _, row in ipairs(costs) do
      low, high = math.min(low, row[m]), math.max(high, row[m])
    end
    least[m] = low
    range[m] = high > low and math.min(high - low, 1e308) or math.max(math.abs(low), 1)
  end
  return { least = least, range = range }
end

---@param costs number[][]
---@param extents ea.Extents
---@return number[][] # on a scale where those extents go from 0 to 1
function choice.normalised(costs, extents)
  local least, range = extents.least, extents.range
  return tables.map(costs, function(row)
    local scaled = {}
    for m = 1, #row do
      scaled[m] = math.min((row[m] - least[m]) / range[m], 1e100)
    end
    return scaled
  end)
end

---Calls a primitive on Lua rows, on the CPU whatever the default device.
---@param rows number[][]
---@param primitive fun(rows: ea.Array, ...: any): any
---@param ... any its further arguments
---@return any
function choice.on_host(rows, primitive, ...)
  local uploaded = array.new({ values = rows, device = "cpu" })
  local found = primitive(uploaded, ...)
  uploaded:free()
  return found
end

---@param list any[]
---@param places integer[]
---@return any[]
local function picked(list, places)
  return tables.map(places, function(place) return list[place] end)
end

---@param costs number[][]
---@return integer[] # the positions of the rows in sorted order, without the repeats
function choice.distinct(costs)
  local places, last = {}, {}
  for _, i in ipairs(choice.on_host(costs, array.class.order)) do
    local row, differs = costs[i], false
    for m = 1, #row do
      differs = differs or row[m] ~= last[m]
    end
    places[#places + 1], last = differs and i or nil, row
  end
  return places
end

---Finds the rows that stay non-dominated when each objective gains a little of the others.
---@param points number[][] normalised; they are changed
---@return integer[]
local function fair_trades(points)
  local share, places = LEAST_TRADE[math.min(#points[1] - 1, 2)], {}
  for _, row in ipairs(points) do
    local sum = tables.total(row)
    for m = 1, #row do
      row[m] = row[m] + share * sum
    end
  end
  for i, rank in ipairs(choice.on_host(points, pareto.ranks, { enough = 1 })) do
    places[#places + 1] = rank == 1 and i or nil
  end
  return places
end

---A point far behind the front escapes domination if it is a hair better in one objective. Such
---strays stretch the scales by which they are found, so that is repeated until the scales settle.
---@param costs number[][]
---@return integer[] places of the other points
---@return ea.Extents # of those
local function without_strays(costs)
  local extents, places = choice.extents(costs), nil
  for _ = 1, MOST_RESCALINGS do
    local before, settled = extents, true
    places = fair_trades(choice.normalised(costs, extents))
    extents = choice.extents(picked(costs, places))
    for m, range in ipairs(extents.range) do
      settled = settled and math.abs(math.log(range / before.range[m])) < 0.3
    end
    if settled then break end
  end
  return places, extents
end

---@param points number[][]
---@return integer[] # for each objective, the position of its best point
local function extremes(points)
  local found = {}
  for m = 1, #points[1] do
    local least = math.huge
    for i, row in ipairs(points) do
      if row[m] < least then
        found[m], least = i, row[m]
      end
    end
  end
  return found
end

---Starts with the extremes, and then always adds the point that is furthest ahead of those chosen.
---As in IGD+, a distance counts only the objectives in which the point is better, so points that
---lag behind the front are passed over.
---@param points number[][]
---@param size integer
---@return integer[]
local function furthest_first(points, size)
  local gaps, chosen, queue, count = {}, {}, extremes(points), #points[1]
  local furthest = queue[1]
  while #chosen < size do
    local next_one = table.remove(queue, 1) or furthest
    if gaps[next_one] ~= -1 then
      local added, widest = points[next_one], -1
      chosen[#chosen + 1], gaps[next_one] = next_one, -1
      for i, row in ipairs(points) do
        local gap = 0
        for m = 1, count do
          gap = gap + math.max(added[m] - row[m], 0) ^ 2
        end
        gaps[i] = math.min(gaps[i] or gap, gap)
        if gaps[i] > widest then
          furthest, widest = i, gaps[i]
        end
      end
    end
  end
  return chosen
end

---@param points number[][] normalised, distinct, sorted, and more than `size`
---@param size integer
---@param passes integer the most that improve on the first choice
---@return integer[]
local function spread_over(points, size, passes)
  if size == 1 then return { choice.knee(points) } end
  if #points[1] == 2 then return along_curve.choose(points, size, passes - 1) end
  local chosen = furthest_first(points, size)
  if #points[1] > 3 or size <= 3 then return chosen end
  passes = math.min(passes, math.ceil(MOST_VISITS / #points / size))
  core.improve_volume(points, chosen, 3, 1 + choice.MARGIN, passes)
  return chosen
end

---@param costs number[][] that do not dominate each other
---@param size integer
---@return integer[] # the positions of at most so many, which are distinct and well spread
function choice.choose(costs, size)
  local places = choice.distinct(costs)
  if #places <= size then return places end
  local fair, extents = without_strays(picked(costs, places))
  if #costs[1] == 2 and #places - #fair > math.max(MOST_STRAYS, MOST_STRAYS_SHARE * #places) then
    fair, extents = {}, choice.extents(costs)
  end
  if #fair == size then return picked(places, fair) end
  places = #fair > size and picked(places, fair) or places
  return picked(
    places,
    spread_over(choice.normalised(picked(costs, places), extents), size, MOST_PASSES)
  )
end

---A quicker choice, from an earlier front, for its hypervolume on the scales of the last one.
---@param costs number[][]
---@param size integer
---@param extents ea.Extents
---@return number[][] # the costs of at most `size` points, which are inside the reference point
function choice.for_history(costs, size, extents)
  local points, inside = choice.normalised(costs, extents), {}
  for _, i in ipairs(choice.distinct(costs)) do
    inside[#inside + 1] = math.max(unpack(points[i])) < 1 + choice.MARGIN and i or nil
  end
  if #inside <= size then return picked(costs, inside) end
  return picked(costs, picked(inside, spread_over(picked(points, inside), size, QUICK_PASSES)))
end

---The knee is the point that lies furthest ahead of the plane through the extremes. A flat or
---hollow front has none, and then it is the point whose worst objective is best.
---@param costs number[][]
---@return integer
function choice.knee(costs)
  local points = choice.normalised(costs, choice.extents(costs))
  local sums = tables.map(points, tables.total)
  local worsts = tables.map(points, function(row) return math.max(unpack(row)) end)
  local function least(list)
    return extremes(tables.map(list, function(x) return { x } end))[1]
  end
  local plane = math.min(unpack(picked(sums, extremes(points))))
  return least(sums[least(sums)] < plane - LEAST_BULGE and sums or worsts)
end

return choice
