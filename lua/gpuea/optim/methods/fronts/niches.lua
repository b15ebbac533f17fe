-- Survival by reference directions, which NSGA-III and RVEA share. A candidate's niche is the
-- nearest direction. Filling the emptiest niche again and again takes every niche's first member,
-- then every second one, and so on, so a candidate's place in its niche can be a key for sorting.
local bundled = require("gpuea.compute.bundled")
local directions = require("gpuea.compute.directions")
local pool = require("gpuea.optim.methods.fronts.pool")

local niches = {}

local island_of = pool.island_of

-- A card searches the directions in parts, to have about so many threads at work.
local THREADS, LEAST_PART = 2 ^ 18, 64

-- stylua: ignore start
local lower_ideal = bundled.kernel("niches.lower_ideal", "fp64[] fp64[][] fp64[]",
function(m, ideal, costs, violations)
  local least = ideal[m]
  for i = 1, #costs do least = math.min(least, violations[i] == 0 and costs[i][m] or math.huge) end
  ideal[m] = least
end)

local normalise = bundled.kernel("niches.normalise", "fp64[][] fp64[][] fp64[] fp64[]",
function(i, points, costs, ideal, scales)
  for m = 1, #ideal do points[i][m] = (costs[i][m] - ideal[m]) / scales[m] end
end)

---@param a number[]
---@param b number[]
---@return number
local function dot(a, b)
  local sum = a[1] * b[1] + a[2] * b[2]
  for m = 3, #a do sum = sum + a[m] * b[m] end
  return sum
end

---Neighbouring threads have neighbouring points and the same part, so they share their loads.
local search = bundled.kernel("niches.search", "integer[] fp64[][] fp64[][] integer",
function(i, found, points, units, part)
  local point, before = points[(i - 1) % #points + 1], math.floor((i - 1) / #points) * part
  local nearest, longest = 1, -math.huge
  for k = before + 1, math.min(before + part, #units) do
    local along = dot(point, units[k])
    if along > longest then nearest, longest = k, along end
  end
  found[i] = nearest
end)

local project = bundled.kernel("niches.project",
  "integer[] fp64[] fp64[] integer[] fp64[][] fp64[][]",
function(i, nearest, along, across, found, points, units)
  local point, niche, longest, square = points[i], 1, -math.huge, 0
  for part = 0, math.floor(#found / #points) - 1 do
    local k = found[part * #points + i]
    local length = dot(point, units[k])
    if length > longest then niche, longest = k, length end
  end
  for m = 1, #point do square = square + (point[m] - longest * units[niche][m]) ^ 2 end
  nearest[i], along[i], across[i] = niche, longest, math.sqrt(square)
end)

---@return number # the first of the two keys that sort the candidates by island, niche and tier
local function niche_key(i, niche, tier, size, rows)
  return island_of(i, size) * size + niche + (tier - 1) / (rows + 1)
end

---Finds the start of a candidate's niche by a binary search. Niches take their turns at random.
local to_keys = bundled.kernel("niches.to_keys",
  "fp64[] integer[] fp64[][] integer[] integer[] integer",
function(position, keys, order, merits, nearest, fronts, size)
  local i = order[position]
  local least, low, high = niche_key(i, nearest[i], 1, size, #keys), 1, position
  while low < high do
    local middle = math.floor((low + high) / 2)
    if merits[order[middle]][1] < least then low = middle + 1 else high = middle end
  end
  local turn = (position - low + math.random() / 2) / (2 * size)
  keys[i] = island_of(i, size) + (fronts[i] + turn) / (#keys + 2)
end)
-- stylua: ignore end

niches.dot, niches.key = dot, niche_key

---@param run ea.Run
---@param item number
---@return ea.Array # a list with that item for each objective
function niches.filled(run, item)
  local list = {}
  for m = 1, run.objectives do
    list[m] = item
  end
  return run:array({ values = list })
end

---@param run ea.Run
---@param count integer
---@return ea.Array # reference directions of length 1
function niches.directions(run, count)
  local list = directions.reference(run.objectives, count)
  for _, direction in ipairs(list) do
    local length = math.sqrt(dot(direction, direction))
    for m, part in ipairs(direction) do
      direction[m] = part / length
    end
  end
  return run:array({ values = list })
end

---Gives a pool a direction for each member of an island, and its `ideal` point.
---@param p ea.Members
---@param run ea.Run
function niches.start(p, run)
  local w = p.scratch
  p.part = math.max(math.ceil(p.size * w.keys.rows / THREADS), LEAST_PART)
  p.directions, p.ideal = niches.directions(run, p.size), niches.filled(run, math.huge)
  w.found = run:array({ rows = math.ceil(p.size / p.part) * w.keys.rows, type = "integer" })
  w.points, w.merits = pool.array(p, run, "fp64", run.objectives), pool.array(p, run, "fp64", 2)
  w.nearest, w.along, w.across =
    pool.array(p, run, "integer"), pool.array(p, run), pool.array(p, run)
end

---Lowers the ideal point to the least feasible costs.
---@param p ea.Members
---@param run ea.Run
function niches.lower_ideal(p, run)
  run:launch(lower_ideal, run.objectives, p.ideal, p.scratch.costs, p.scratch.violations)
end

---Finds each candidate's `nearest` direction, and how far it lies `along` and `across` that.
---@param p ea.Members
---@param run ea.Run
---@param scales ea.Array the unit of each objective
function niches.associate(p, run, scales)
  local w, rows = p.scratch, p.scratch.keys.rows
  run:launch(normalise, rows, w.points, w.costs, p.ideal, scales)
  run:launch(search, w.found.rows, w.found, w.points, p.directions, p.part)
  run:launch(project, rows, w.nearest, w.along, w.across, w.found, w.points, p.directions)
end

---Sets the pool's keys from each candidate's front, and then its place in its niche. A row of
---`merits` must hold a `niches.key` and a number that breaks its ties, where less is better.
---@param p ea.Members
---@param run ea.Run
function niches.take_turns(p, run)
  local w = p.scratch
  w.merits:order(w.order)
  run:launch(to_keys, w.keys.rows, w.keys, w.order, w.merits, w.nearest, w.fronts, p.size)
end

return niches
