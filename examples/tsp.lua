-- The travelling salesman: the shortest tour through all cities. It reads TSPLIB's .tsp and .atsp
-- files, and takes the flags of the script `minimize`.
--   gpuea run examples/tsp.lua pcb442.tsp --seconds 5 --report tour.html
local ea = require("gpuea")
local tsplib = require("tsplib")

local NEAR = 10 -- cities in each list of neighbours

local options, search = ea.search_options {
  about = "Seeks the shortest tour through a file's cities, or through 40 that it makes up.",
  minimize = true,
  words = { "data" },
  { "data", "path", help = "a file of TSPLIB" },
  { "objective_only", "boolean", default = false, help = "use neither moves nor neighbours" },
}

local map = options.data and tsplib.read(options.data, { TSP = true, ATSP = true })
  or tsplib.made_up(40)
local distance = map.distance

local function length(p, n)
  local sum = distance(p[n], p[1])
  for i = 2, n do
    sum = sum + distance(p[i - 1], p[i])
  end
  return sum
end

local function before(p, n, i) return p[i > 1 and i - 1 or n] end
local function after(p, n, i) return p[i < n and i + 1 or 1] end

-- Each of these gives the change in length that a move would make.
local moves = {}

function moves.insert(p, n, i, j)
  local city, from, to = p[i], before(p, n, i), after(p, n, i)
  local left, right = i < j and p[j] or before(p, n, j), i < j and after(p, n, j) or p[j]
  if left == city or right == city then return 0 end -- It only moves round the end of the list.
  return distance(from, to)
    - distance(from, city)
    - distance(city, to)
    + (distance(left, city) + distance(city, right) - distance(left, right))
end

local function reverse_ends(p, n, i, j)
  local left, first, last, right = before(p, n, i), p[i], p[j], after(p, n, j)
  if left == last then return distance(first, last) - distance(last, first) end -- the whole tour
  return distance(left, last)
    + distance(first, right)
    - distance(left, first)
    - distance(last, right)
end

local function reverse_one_way(p, n, i, j)
  local change = reverse_ends(p, n, i, j)
  for k = i + 1, j do
    change = change + distance(p[k], p[k - 1]) - distance(p[k - 1], p[k])
  end
  return change
end

moves.reverse = map.symmetric and reverse_ends or reverse_one_way

---@return integer[][] # for each city, the nearest others in order
local function neighbours()
  local lists = {}
  for city = 1, map.size do
    local near, away = {}, {}
    for other = 1, map.size do
      local gap, k = distance(city, other), #near + 1
      while other ~= city and k > 1 and gap < away[k - 1] do
        k = k - 1
      end
      if other ~= city and k <= NEAR then
        table.insert(near, k, other)
        table.insert(away, k, gap)
        near[NEAR + 1], away[NEAR + 1] = nil, nil
      end
    end
    lists[city] = near
  end
  return lists
end

search:minimize {
  permutation = map.size,
  objective = length,
  moves = not options.objective_only and moves or nil,
  neighbours = not options.objective_only and neighbours() or nil,
}
search:report { coordinates = map.coordinates }
