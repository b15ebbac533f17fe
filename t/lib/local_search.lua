-- Plain scalar versions of `polish` and `line`. A problem has `f`, `lower`, `upper`, and the set
-- `integer`. Each returns the batches of points that it evaluates.
local local_search = {}

local function map(n, item)
  local list = {}
  for j = 1, n do
    list[j] = item(j)
  end
  return list
end

local function dot(a, b)
  local sum = 0
  for j = 1, #a do
    sum = sum + a[j] * b[j]
  end
  return sum
end

local function plus(a, factor, b)
  return map(#a, function(j) return a[j] + factor * b[j] end)
end

local function with(x, variable, gene)
  return map(#x, function(j) return j == variable and gene or x[j] end)
end

local function gradient(p, x, cost, level, batches)
  local batch
  return map(#x, function(j)
    if j % 128 == 1 then batch = {} end
    local function side(gene)
      if p.integer[j] or gene == x[j] or gene < p.lower[j] or gene > p.upper[j] then
        return x[j], cost
      end
      if not batch[1] then table.insert(batches, batch) end
      table.insert(batch, with(x, j, gene))
      local value = p.f(batch[#batch])
      return value < math.huge and gene or x[j], value < math.huge and value or cost, true
    end
    local range = p.upper[j] - p.lower[j]
    local step =
      math.min(({ 2e-8, 2e-6, 2e-9 })[level] * math.max(math.abs(x[j]), 0.02 * range), range / 4)
    local up, up_cost, tried = side(x[j] + step)
    local down, down_cost = side((level > 1 or not tried) and x[j] - step or x[j])
    return up > down and (up_cost - down_cost) / ((up - down) / range) or 0
  end)
end

local function two_loops(pairs, scale, free)
  local d, shares = plus(free, -2, free), {}
  for k = #pairs, 1, -1 do
    shares[k] = dot(pairs[k].move, d) / pairs[k].product
    d = plus(d, -shares[k], pairs[k].change)
  end
  scale = scale or 0.02 / math.sqrt(dot(free, free))
  d = map(#d, function(j) return scale * d[j] end)
  for k, pair in ipairs(pairs) do
    d = plus(d, shares[k] - dot(pair.change, d) / pair.product, pair.move)
  end
  return d
end

local function line_search(p, x, cost, d, descent, batches)
  local length, found, least = 1, nil, cost
  for _ = 1, 12 do
    local trial = map(#x, function(j)
      local gene = x[j] + length * d[j] * (p.upper[j] - p.lower[j])
      return p.integer[j] and x[j] or math.min(math.max(gene, p.lower[j]), p.upper[j])
    end)
    table.insert(batches, { trial })
    local value = p.f(trial)
    local better, bend = value < least, value - cost - descent * length
    local factor = bend > 0 and math.min(math.max(-descent * length / (2 * bend), 0.1), 10) or 10
    found, least, length = better and trial or found, math.min(value, least), length * factor
    if found and (not better or factor > 0.75 and factor < 1.33) then break end
  end
  return found, least
end

---@param memory integer correction pairs
---@param most integer it stops once it has so many batches
function local_search.polish(p, x, memory, most)
  local batches, cost, pairs, scale = { { x } }, p.f(x), {}, nil
  for level = 1, cost < math.huge and 3 or 0 do
    local history, before, move = {}, nil, nil
    while #batches < most do
      local slopes = gradient(p, x, cost, level, batches)
      local function unpressed(list)
        return map(
          #x,
          function(j)
            return (x[j] <= p.lower[j] and slopes[j] > 0 or x[j] >= p.upper[j] and slopes[j] < 0)
                and 0
              or list[j]
          end
        )
      end
      local free = unpressed(slopes)
      local change = before and plus(free, -1, before)
      if
        change and dot(change, move) > 1e-12 * math.sqrt(dot(change, change) * dot(move, move))
      then
        table.insert(pairs, { move = move, change = change, product = dot(change, move) })
        if #pairs > memory then table.remove(pairs, 1) end
        scale = math.max(dot(change, move) / dot(change, change), #pairs < memory and scale or 0)
      end
      local d, found, least
      for _ = 1, 2 do
        d = unpressed(two_loops(pairs, scale, free))
        if dot(d, free) < 0 then
          found, least = line_search(p, x, cost, d, dot(d, free), batches)
          break
        end
        pairs, scale = {}, nil
      end
      if not found then break end
      move = map(
        #x,
        function(j) return found[j] == x[j] and 0 or (found[j] - x[j]) / (p.upper[j] - p.lower[j]) end
      )
      x, cost, before, history[#history + 1] = found, least, free, least
      if #history > 4 and history[#history - 4] - cost <= 1e-14 * math.abs(cost) then break end
    end
  end
  return batches
end

local function by_parabola(line, threshold)
  local chosen
  for i = 2, #line - 1 do
    local a, b, c = line[i - 1], line[i], line[i + 1]
    local fall, rise = (b.cost - a.cost) / (b.at - a.at), (c.cost - b.cost) / (c.at - b.at)
    local curvature = (rise - fall) / (c.at - a.at)
    local move = -(fall + curvature * (b.at - a.at)) / (2 * curvature)
    local bottom = b.cost - curvature * move * move
    if
      fall <= 0
      and rise >= 0
      and bottom < threshold
      and move > a.at - b.at
      and move < c.at - b.at
    then
      chosen, threshold = b.at + move, bottom
    end
  end
  return chosen
end

local function next_place(line, low, high, integer, round)
  if line[1].at > low then return low end
  if line[#line].at < high then return high end
  local least, most, known = math.huge, -math.huge, {}
  for _, each in ipairs(line) do
    least, known[each.at] = math.min(least, each.cost), true
    most = each.cost < math.huge and math.max(most, each.cost) or most
  end
  local threshold = least - math.max(1e-15 * math.max(most - least, math.abs(least)), 1e-300)
  local vertex = round % 4 > 0 and by_parabola(line, threshold)
  vertex = vertex and integer and math.floor(vertex + 0.5) or vertex
  if vertex and not known[vertex] then return vertex end
  local chosen, easiest = nil, math.huge
  local function root(i)
    return math.sqrt(math.min(line[i].cost, most) - (threshold - 1e-9 * (most - least)))
  end
  for i = 2, #line do
    local width = line[i].at - line[i - 1].at
    local middle, difficulty = line[i - 1].at + width / 2, (root(i - 1) + root(i)) / width
    middle = integer and math.floor(middle) or middle
    if difficulty < easiest and not known[middle] then
      chosen, easiest = middle, difficulty
    end
  end
  return chosen
end

---One stage of so many rounds.
function local_search.line(p, x, rounds)
  local batches, cost, moves = { { x } }, p.f(x), {}
  local lines = map(#x, function(j) return { { at = x[j], cost = cost } } end)
  for round = 1, rounds do
    local batch
    for j, line in ipairs(lines) do
      batch = j % 256 == 1 and {} or batch
      local at = next_place(line, p.lower[j], p.upper[j], p.integer[j], round)
      if at then
        if not batch[1] then table.insert(batches, batch) end
        table.insert(batch, with(x, j, at))
        table.insert(line, { at = at, cost = p.f(batch[#batch]) })
        table.sort(line, function(a, b) return a.at < b.at end)
      end
    end
  end
  for j, line in ipairs(lines) do
    table.sort(line, function(a, b) return a.cost < b.cost or a.cost == b.cost and a.at < b.at end)
    moves[#moves + 1] = line[1].cost < cost and { j = j, at = line[1].at, cost = line[1].cost }
      or nil
  end
  table.sort(moves, function(a, b) return a.cost < b.cost or a.cost == b.cost and a.j < b.j end)
  local combined = {}
  for k, move in ipairs(moves) do
    x = with(x, move.j, move.at)
    combined[#combined + 1] = k > 1 and (k == #moves or k == 2 ^ (#combined + 1)) and x or nil
  end
  batches[#batches + 1] = combined[1] and combined or nil
  return batches
end

return local_search
