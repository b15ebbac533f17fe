#!/usr/bin/env t/run
-- Who survives in NSGA-II, NSGA-III and RVEA, against the loops of their papers.
local Run = require("gpuea.optim.run")
local optim = require("optim")
local pool = require("gpuea.optim.methods.fronts.pool")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local HUGE, HORIZON = math.huge, 12

local function dominates(a, b)
  if a.violation > 0 or b.violation > 0 then return a.violation < b.violation end
  local better = false
  for m, cost in ipairs(a) do
    if cost > b[m] then return false end
    better = better or cost < b[m]
  end
  return better
end

-- Returns the members of the fronts that fit whole, and the front after them.
local function whole_fronts(candidates, size)
  local kept, left = {}, candidates
  while true do
    local function beaten(a)
      return tables.any(left, function(b) return dominates(b, a) end)
    end
    local front = tables.filter(left, function(a) return not beaten(a) end)
    if #kept + #front >= size then return kept, front end
    kept, left = tables.joined({ kept, front }), tables.filter(left, beaten)
  end
end

local function sorted_by(list, key)
  local place, copy = tables.positions(list), tables.copy_list(list)
  table.sort(
    copy,
    function(a, b) return key(a) < key(b) or key(a) == key(b) and place[a] < place[b] end
  )
  return copy
end

local function length(v) return math.sqrt(tables.dot(v, v)) end

local function angle(a, b) return math.acos(math.min(tables.dot(a, b) / length(a) / length(b), 1)) end

local function nearest(point, directions)
  return sorted_by(directions, function(direction) return angle(point, direction) end)[1]
end

-- Each of these gets an island's candidates, and returns some that must survive.
local plain = {}

function plain.nsga2(candidates, size)
  local kept, front = whole_fronts(candidates, size)
  local room = {}
  for m = 1, #front[1] do
    local row = sorted_by(front, function(a) return a[m] end)
    local range = row[#row][m] - row[1][m]
    for k, a in ipairs(row) do
      local gap = row[k - 1] and row[k + 1] and (row[k + 1][m] - row[k - 1][m]) / range or HUGE
      room[a] = (room[a] or 0) + (range > 0 and gap or 0)
    end
  end
  local roomiest = sorted_by(front, function(a) return -room[a] end)
  return table.move(roomiest, 1, size - #kept, #kept + 1, kept)
end

-- The paper picks at random among the emptiest niches, so this picks one that the product did.
function plain.nsga3(candidates, size, seen)
  local kept, front = whole_fronts(candidates, size)
  local counts, niche, distance = {}, {}, {}
  for _, a in ipairs(tables.joined({ kept, front })) do
    local point = {}
    for m, cost in ipairs(a) do
      point[m] = (cost - seen.ideal[m]) / seen.scales[m]
    end
    niche[a] = nearest(point, seen.directions)
    distance[a], counts[niche[a]] = length(point) * math.sin(angle(point, niche[a])), 0
  end
  for _, a in ipairs(kept) do
    counts[niche[a]] = counts[niche[a]] + 1
  end
  front = sorted_by(front, function(a) return distance[a] end)
  while #kept < size do
    local first = {}
    for _, a in ipairs(front) do
      first[niche[a]] = first[niche[a]] or a
    end
    local chosen = sorted_by(
      tables.filter(front, function(a) return first[niche[a]] == a end),
      function(a) return counts[niche[a]] + (seen.survived[a] and 0 or 0.5) end
    )[1]
    kept[#kept + 1], counts[niche[chosen]] = chosen, counts[niche[chosen]] + 1
    table.remove(front, tables.positions(front)[chosen])
  end
  return kept
end

function plain.rvea(candidates, _, seen)
  local directions = tables.map(seen.directions, function(direction)
    local stretched = {}
    for m, part in ipairs(direction) do
      stretched[m] = part * seen.ranges[m]
    end
    return stretched
  end)
  local members, penalised = {}, {}
  for _, a in ipairs(tables.filter(candidates, function(a) return a.violation < HUGE end)) do
    local point, gap = {}, HUGE
    for m, cost in ipairs(a) do
      point[m] = cost - seen.ideal[m]
    end
    local own = nearest(point, directions)
    for _, other in ipairs(directions) do
      gap = other == own and gap or math.min(gap, angle(own, other))
    end
    local penalty = #a * (seen.generation / HORIZON) ^ 2 * angle(point, own) / gap
    penalised[a] = a.violation > 0 and 1e6 + a.violation or (1 + penalty) * length(point)
    members[own] = tables.joined({ members[own] or {}, { a } })
  end
  local kept = {}
  for _, niche in pairs(members) do
    kept[#kept + 1] = sorted_by(niche, function(a) return penalised[a] end)[1]
  end
  return kept
end

local function start(name, device, case)
  local run = Run.new({ seed = 5, generations = HORIZON, options = {} }, device)
  run.objectives, run.round, run.constrained = case.objectives, 0, true
  local survival, p =
    require("gpuea.optim.methods." .. name).survival, pool.new(run, case.size, case.islands)
  survival.start(p, run)
  return p,
    function(children)
      local violations = tables.map(children, function(child) return child.violation end)
      local costs = run:array({ values = tables.map(children, tables.copy_list) })
      run.round = run.round + 1
      return pool.select(p, run, survival, costs, run:array({ values = violations })):get()
    end
end

-- Points near a sphere, of which some are infeasible and a few have no costs.
local function random_child(objectives)
  local child, u = tap.list_of(objectives, function() return math.random() end), math.random()
  local radius = (1 + math.random() / 4) / length(child)
  for m, part in ipairs(child) do
    child[m] = u < 0.03 and HUGE or m * radius * part - 3
  end
  child.violation = u < 0.03 and HUGE or u < 0.2 and u or 0
  return child
end

local function candidates_of(island, children, members, case, generation)
  local list, before = {}, (island - 1) * case.size
  for k = 1, case.size do
    local migrant = generation == 10 and k <= case.size / 4
    list[k] = children[(before + k - 1 - (migrant and case.size or 0)) % #children + 1]
  end
  return table.move(members, before + 1, before + case.size, #list + 1, list)
end

local function observe(seen, children, members)
  for m = 1, #children[1] do
    local worst = -HUGE
    for k, child in ipairs(children) do
      seen.ideal[m] = math.min(seen.ideal[m] or HUGE, child.violation == 0 and child[m] or HUGE)
      worst = members[k] and members[k].violation == 0 and math.max(worst, members[k][m]) or worst
    end
    local adapts = seen.generation % 2 == 0 or seen.generation == 1
    seen.ranges[m] = adapts and members[1] and worst - seen.ideal[m] or seen.ranges[m] or 1
  end
end

---@return integer wrong survivors and rows of costs
local function follow(name, device, case)
  local p, select = start(name, device, case)
  local members, wrong, total = {}, 0, case.size * case.islands
  local seen = { ideal = {}, ranges = {} }
  seen.directions = ea.reference_directions(case.objectives, case.size)
  for generation = 0, case.generations - 1 do
    local children = tap.list_of(total, function() return random_child(case.objectives) end)
    local survivors = tables.map(
      select(children),
      function(k) return children[k] or members[k - total] or children[k - total] end
    )
    seen.generation, seen.scales = generation, p.scales and p.scales:get()
    observe(seen, children, members)
    for island = 1, generation > 0 and case.islands or 0 do
      local last = island * case.size
      seen.survived = tables.positions({ unpack(survivors, last - case.size + 1, last) })
      local candidates = candidates_of(island, children, members, case, generation)
      local due = plain[name](candidates, case.size, seen)
      wrong = wrong + #tables.filter(due, function(a) return not seen.survived[a] end)
    end
    local violations = p.violations:get()
    for k, costs in ipairs(p.costs:get()) do
      local a = survivors[k]
      local same = violations[k] == a.violation and (not a[1] or optim.error(costs, a) == 0)
      wrong = wrong + (same and 0 or 1)
    end
    members = survivors
  end
  return wrong
end

local CASES = {
  { objectives = 2, size = 33, islands = 1, generations = 4 },
  { objectives = 3, size = 10, islands = 3, generations = 12 },
  { objectives = 5, size = 70, islands = 1, generations = 3 }, -- which searches in two parts
}

for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  for _, name in ipairs({ "nsga2", "nsga3", "rvea" }) do
    for k = os.getenv("GPUEA_QUICK") and 2 or 1, os.getenv("GPUEA_QUICK") and 2 or #CASES do
      math.randomseed(k)
      local title = ("%s on %s: %s"):format(name, tap.label(device), tap.dump(CASES[k]))
      tap.is(follow(name, device, CASES[k]), 0, title)
    end
  end

  -- The fourth point is far out on the first front, and must not set a scale.
  local p, select = start("nsga3", device, { objectives = 3, size = 5, islands = 1 })
  local function scales_after(points)
    for _ = 1, 3 do
      select(tables.map(points, function(point) return tables.copy(point, { violation = 0 }) end))
    end
    return p.scales:get()
  end
  local plane = { { 3, 1, 1 }, { 1, 301, 1 }, { 1 + 1e-9, 1, 1.5 }, { 1, 1, 90 }, { 2, 151, 1 } }
  optim.close(scales_after(plane), { 2, 300, 0.5 }, 1e-6, "NSGA-III scales by the intercepts")
  local line = { { 0, -4, -2 }, { -1, -3, -2 }, { -2, -2, -2 }, { -3, -1, -2 }, { -6, 0, -2 } }
  optim.close(scales_after(line), { 6, 4, 0.5 }, 1e-6, "or by the ranges, if they are not 0")
end

-- Products of such numbers of islands and rows do not fit 32 bits.
for _, name in ipairs(os.getenv("GPUEA_QUICK") and {} or { "nsga2", "rvea" }) do
  local case = { objectives = 2, size = 2, islands = name == "rvea" and 2 ^ 15 or 24000 }
  local _, select = start(name, ea.device("cpu"), case)
  local total, strays = 2 * case.islands, 0
  for k, source in ipairs(select(tap.list_of(total, function() return random_child(2) end))) do
    strays = strays + (math.ceil((source - total) / 2) == math.ceil(k / 2) and 0 or 1)
  end
  tap.is(strays, 0, name .. " keeps many islands apart")
end
tap.done()
