-- Plain scalar versions of the Pareto primitives, straight from their definitions.
local plain = {}

local function has_nan(point, objectives)
  for m = 1, objectives do
    if point[m] ~= point[m] then return true end
  end
  return false
end

local function dominates(a, b, objectives)
  local better = false
  for m = 1, objectives do
    if a[m] > b[m] then return false end
    better = better or a[m] < b[m]
  end
  return better
end

function plain.ranks(points, objectives, violations, enough)
  local excess, order, ranks, sizes = {}, {}, {}, {}
  for i, point in ipairs(points) do
    local violation = violations and violations[i] or 0
    local failed = violation ~= violation or has_nan(point, objectives)
    excess[i], order[i] = failed and math.huge or math.max(violation, 0), i
  end
  table.sort(order, function(i, j)
    if excess[i] ~= excess[j] or excess[i] > 0 then return excess[i] < excess[j] end
    for m = 1, objectives do
      if points[i][m] ~= points[j][m] then return points[i][m] < points[j][m] end
    end
    return false
  end)
  for place, i in ipairs(order) do
    local rank = 1
    for before = 1, place - 1 do
      local j = order[before]
      if ranks[j] >= rank then
        local beaten = excess[j] < excess[i]
          or excess[i] == 0 and dominates(points[j], points[i], objectives)
        if beaten then rank = ranks[j] + 1 end
      end
    end
    ranks[i], sizes[rank] = rank, (sizes[rank] or 0) + 1
  end
  local last, count = 0, 0
  while count < math.min(enough or #points, #points) do
    last = last + 1
    count = count + sizes[last]
  end
  for i = 1, #points do
    if ranks[i] > last then ranks[i] = #points + 1 end
  end
  return ranks
end

local function is_finite(point, objectives)
  for m = 1, objectives do
    if point[m] - point[m] ~= 0 then return false end
  end
  return true
end

function plain.crowding(points, objectives, ranks)
  local fronts, distances = {}, {}
  for i, point in ipairs(points) do
    local rank = ranks and ranks[i] or 1
    distances[i] = 0
    if rank >= 1 and rank <= #points and is_finite(point, objectives) then
      fronts[rank] = fronts[rank] or {}
      table.insert(fronts[rank], i)
    end
  end
  for _, front in pairs(fronts) do
    for m = 1, objectives do
      table.sort(front, function(i, j)
        if points[i][m] ~= points[j][m] then return points[i][m] < points[j][m] end
        return i < j
      end)
      local range = points[front[#front]][m] - points[front[1]][m]
      for place, i in ipairs(front) do
        local before, after = points[front[place - 1]], points[front[place + 1]]
        local share = #front == 1 and math.huge or 0
        if range > 0 then
          share = before and after and (after[m] - before[m]) / range or math.huge
        end
        distances[i] = distances[i] + share
      end
    end
  end
  return distances
end

---Cuts the volume into slabs along the last objective.
function plain.hypervolume(points, objectives, reference)
  local inside, m = {}, objectives
  for _, point in ipairs(points) do
    local counts = true
    for k = 1, m do
      counts = counts and point[k] < reference[k]
    end
    if counts then inside[#inside + 1] = point end
  end
  table.sort(inside, function(a, b) return a[m] < b[m] end)
  if m == 1 then return inside[1] and reference[1] - inside[1][1] or 0 end
  local volume, below, least = 0, {}, reference[1]
  for place, point in ipairs(inside) do
    local depth = (inside[place + 1] or reference)[m] - point[m]
    below[place], least = point, math.min(least, point[1])
    if depth > 0 then
      local area = m == 2 and reference[1] - least or plain.hypervolume(below, m - 1, reference)
      volume = volume + depth * area
    end
  end
  return volume
end

function plain.igd(points, objectives, front)
  local sum = 0
  for _, target in ipairs(front) do
    local least = math.huge
    for _, point in ipairs(points) do
      local square = 0
      for m = 1, objectives do
        square = square + (point[m] - target[m]) ^ 2
      end
      if square < least then least = square end
    end
    sum = sum + math.sqrt(least)
  end
  return sum / #front
end

return plain
