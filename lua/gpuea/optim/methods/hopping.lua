-- Monotonic basin hopping (Wales and Doye, 1997; Leary, 2000), by any number of walkers at once. A
-- walker has a home, which is the lowest minimum of its walk. It perturbs that, searches locally,
-- and moves its home if the new minimum is lower. After too many hops in vain it starts a new walk
-- at a random point. Most searches are rough, and only one that leads all others converges fully.
local bundled = require("gpuea.compute.bundled")
local differences = require("gpuea.optim.methods.differences")
local lbfgs = require("gpuea.optim.methods.lbfgs")
local searches = require("gpuea.optim.methods.searches")

local hopping = {}

-- A hop moves all variables or a few neighbouring ones. Each kind has a reach, which is a share of
-- each range, and which adapts so that a certain share of the hops falls back to the home.
local ALL, FEW = 1, 2
local FIRST_REACH_OF_ALL, FIRST_REACH_OF_FEW, LEAST_REACH = 0.05, 0.5, 1e-4
local RETURNS, MOST_FEW = 0.2, 4

local PATIENCE = 50 -- hops in vain that end a first walk, with two more for each variable
local TOLERANCE = 1e-3 -- of a rough search, as a share of the usual gap between minima
local INFEASIBLE = 1e110 -- Costs from here up say nothing about that gap.

-- How the number of walkers is chosen.
local CARD_VARIABLES, CPU_VARIABLES = 2 ^ 16, 2 ^ 8 -- that all of them take up in a batch
local MOST_GENES = 2 ^ 24 -- in a batch of forward differences
local USUAL_WALK = 2e4 -- evaluations for each variable

-- The columns of a walk, after the reaches ALL and FEW.
local KIND = 3 -- of the present hop; 0 until the walk has a home
local HOME_COST = 4
local GAP = 5 -- a running mean of how far other minima differ from the home in cost
local IDLE = 6 -- hops since it last found a lower minimum
local ENDED = 7 -- walks before this one, each of which adds to its patience

local PHASE, COST, ROUGH, DONE = lbfgs.PHASE, lbfgs.COST, lbfgs.ROUGH, lbfgs.DONE

---Symmetries can give one minimum many places, so a cost that hardly differs also counts.
---@param s ea.Search
---@param walk number[]
---@param home number[]
---@return boolean # whether the search has fallen back to the home
local function has_returned(s, walk, home)
  local near, apart = 0.01 * walk[ALL], 0
  for j = 1, #home do
    apart = apart + (math.abs(s.point[j] - home[j]) > near * (s.upper[j] - s.lower[j]) and 1 or 0)
  end
  local noise = 10 * TOLERANCE * walk[GAP] + 1e-9 * math.abs(walk[HOME_COST])
  return apart == 0 or math.abs(s.status[COST] - walk[HOME_COST]) <= noise
end

---Learns from where a hop has ended.
---@param walk number[]
---@param cost number
---@param returned boolean
local function adapt(walk, cost, returned)
  local kind, factor = walk[KIND], math.exp(0.2 * ((returned and 1 or 0) - RETURNS))
  walk[kind] = math.min(math.max(walk[kind] * factor, LEAST_REACH), 1)
  walk[IDLE] = cost < walk[HOME_COST] and not returned and 0 or walk[IDLE] + 1
  if returned or math.max(cost, walk[HOME_COST]) >= INFEASIBLE then return end
  local gap, usual = math.abs(cost - walk[HOME_COST]), walk[GAP]
  walk[GAP] = usual > 0 and usual * math.min(gap / usual, 2) ^ 0.2 or gap
end

---@param s ea.Search
---@param walk number[]
---@param home number[]
local function perturb(s, walk, home)
  local kind, first, count = math.random() < 0.5 and ALL or FEW, 1, #home
  if kind == FEW then
    count = math.min(math.floor((MOST_FEW + 1) ^ math.random()), #home)
    first = 1 + math.floor(math.random() * (#home - count + 1))
  end
  local reach = walk[kind]
  walk[KIND] = kind
  for j = 1, #home do
    local way = j >= first and j < first + count and reach * (s.upper[j] - s.lower[j]) or 0
    local low, high = math.max(home[j] - way, s.lower[j]), math.min(home[j] + way, s.upper[j])
    s.point[j] = math.min(low + math.random() * (high - low), high)
  end
end

---Takes in the minimum that a search has found.
---@param s ea.Search
---@param walk number[]
---@param home number[]
local function arrive(s, walk, home)
  local cost = s.status[COST]
  if walk[KIND] == 0 then
    walk[ALL], walk[FEW] = FIRST_REACH_OF_ALL, FIRST_REACH_OF_FEW
    walk[HOME_COST], walk[GAP], walk[IDLE] = math.huge, 0, 0
  else
    adapt(walk, cost, has_returned(s, walk, home))
  end
  if cost < walk[HOME_COST] then
    walk[HOME_COST] = cost
    for j = 1, #home do
      home[j] = s.point[j]
    end
  end
end

---Begins the next search, from near the home or else as a new walk.
---@param s ea.Search
---@param walk number[]
---@param home number[]
local function depart(s, walk, home)
  local has_home, patience = walk[HOME_COST] < math.huge, (PATIENCE + 2 * #home) * (1 + walk[ENDED])
  if has_home and walk[IDLE] < patience then
    perturb(s, walk, home)
    return lbfgs.begin(s.status, walk[HOME_COST], 1, TOLERANCE * walk[GAP])
  end
  walk[KIND], walk[ENDED] = 0, walk[ENDED] + (has_home and 1 or 0)
  searches.draw_start(s.point, s.lower, s.upper, not has_home)
  lbfgs.begin(s.status, math.huge, 1, 0)
end

-- stylua: ignore start
local hop = bundled.kernel("hopping.hop",
  "fp64[][] fp64[][] fp64[] fp64[] fp64[][] fp64[][] fp64[] fp64[] integer[] "
    .. "integer[] integer[] fp64[][] integer",
function(k, walks, homes, lowest, record, statuses, points, lower, upper, integer,
    counts, variables, genes, width)
  local s = { status = statuses[k], point = points[k], lower = lower, upper = upper,
    integer = integer }
  local cost = s.status[COST]
  lowest[k] = math.min(lowest[k], cost)
  if s.status[PHASE] ~= DONE then return end
  if s.status[ROUGH] == 1 and cost <= record[1] and cost < math.huge then
    lbfgs.refine(s.status)
  else
    arrive(s, walks[k], homes[k])
    depart(s, walks[k], homes[k])
  end
  differences.plan(s, { counts = counts, variables = variables, genes = genes }, k, width)
end)

---@param s table a stage
---@param run ea.Run
---@return table
local function walkers_of(s, run) return s.walkers or run.state.memory.walkers end

---Moves on the walkers whose searches have ended.
---@param run ea.Run
---@param w table the walkers
local function move_on(run, w)
  local all, p, box = w.searches, w.searches.plan, run.box
  run:launch(hop, all.count, w.walks, w.homes, w.lowest, w.record, all.statuses, all.points,
    box.lower, box.upper, box.integer, p.counts, p.variables, p.genes, all.width)
  w.lowest:min(w.record)
end
-- stylua: ignore end

---Enough walkers to keep a device busy, but no more than the budget allows a whole walk each.
---@param t ea.Task
---@param variables integer that all of them are to take up in a batch
---@param evaluations? number
---@return integer
local function usual_instances(t, variables, evaluations)
  local busy = math.min(variables, MOST_GENES / t.dim) / searches.width(t.dim)
  return math.max(1, math.floor(math.min(busy, (evaluations or math.huge) / (USUAL_WALK * t.dim))))
end

---A search asks for a gradient in about one batch out of three.
function hopping.shape(t)
  local count = t.options.instances or usual_instances(t, CARD_VARIABLES, t.evaluations)
  return math.ceil(searches.width(t.dim) / 3), count
end

---@param run ea.Run
---@param count integer
---@return table
local function new_walkers(run, count)
  local walkers = {
    searches = searches.new(run, count, true),
    walks = run:array { rows = count, columns = ENDED },
    homes = run:array { rows = count, columns = run.dim },
    lowest = run:array { rows = count }, -- the least cost at which each has stood
    record = run:array { rows = 1 }, -- the least of those, before the present batch
  }
  local none = {}
  for k = 1, count do
    none[k] = math.huge
  end
  walkers.lowest:set(none)
  walkers.record:set({ math.huge })
  return walkers
end

---Makes a stage. The walkers are kept in the run's memory, so each stage goes on where the last one
---stopped, and only the first decides how many there are.
---@param run ea.Run
---@param options {instances: integer?, budget: number?, from: ea.Beginning?} the stage ends after
---`budget` evaluations. The first walker starts again at `from`, unless one has been as low
---@return table state
function hopping.new(run, options)
  local t, memory, from = run.task, run.state.memory, options.from
  local variables = not run.compiled and 1
    or run.device.name == "cpu" and CPU_VARIABLES
    or CARD_VARIABLES
  local count = memory.walkers and memory.walkers.searches.count
    or options.instances
    or usual_instances(t, variables, t.evaluations)
  local scratch = { room = searches.room(run, count) }
  memory.walkers = memory.walkers or new_walkers(run, count)
  local walkers = memory.walkers
  if from and (not from.cost or from.cost < walkers.record:get()[1]) then
    searches.place(walkers.searches, from, true)
    walkers.walks:slice(1, 1):set({ { 0, 0, 0, 0, 0, 0, 0 } })
  end
  searches.prepare(run, walkers.searches)
  return { method = "hopping", left = options.budget or math.huge, scratch = scratch }
end

---Makes a stage with one walker of its own, whose small batches need not be made on a card.
---@param run ea.Run
---@param from? ea.Beginning
---@param budget number evaluations
---@return table state
function hopping.alone(run, from, budget)
  run:expect_rows(searches.width(run.dim))
  local s = { method = "hopping", left = budget, scratch = { room = searches.room(run, 1) } }
  s.walkers = new_walkers(run, 1)
  if from then searches.place(s.walkers.searches, from, true) end
  searches.prepare(run, s.walkers.searches)
  return s
end

function hopping.start(run)
  local from = run.start and { x = run.start }
  return hopping.new(run, { instances = run.options.instances, from = from })
end

function hopping.ask(s, run)
  local walkers = walkers_of(s, run)
  return searches.ask(run, walkers.searches, s.scratch.room)
end

function hopping.tell(s, run, _, costs)
  local walkers = walkers_of(s, run)
  s.left = s.left - walkers.searches.rows
  searches.tell(run, walkers.searches, costs, function() move_on(run, walkers) end)
  s.done = s.left <= 0
end

return hopping
