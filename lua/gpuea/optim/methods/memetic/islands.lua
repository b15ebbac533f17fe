-- The population of the memetic method, on a ring of islands. Each member breeds one child. A child
-- competes only with the member that is most like it, so an island holds no copies and stays
-- diverse (crowding: De Jong, 1975). An island that has stalled starts again.
local bundled = require("gpuea.compute.bundled")
local discrete = require("gpuea.optim.discrete")

local islands = {}

local ABROAD = 0.02 -- the share of mates that come from the next island
local RECORD_BONUS = 3 -- A child that beats its whole island earns this, beside 1 for its parent.

---The items of a recipe. The children take a few of them in turn.
local CROSSOVER, MUTATION, KICKS = 1, 2, 3
islands.PATIENCE = 30 -- cycles without a better best, after which an island has stalled

---@class ea.Islands
---@field size integer of each
---@field count integer
---@field members ea.Array
---@field costs ea.Array theirs, which are infinite at first
---@field children ea.Array
---@field child_costs ea.Array
---@field bests ea.Array the least cost on each island
---@field idle ea.Array the cycles since that fell
---@field scratch table<string, ea.Array>

-- stylua: ignore start
---A member without a cost has a random child.
local plan = bundled.kernel("islands.plan",
  "integer[][] integer[] integer[] integer[] integer[] fp64[] integer[][] integer integer",
function(i, mates, crossovers, mutations, kicks, fresh, costs, recipes, size, step)
  local recipe, place = recipes[(i - 1) % #recipes + 1], (i - 1) % size
  local first = i - place + (math.random() < ABROAD and step or 0)
  local mate = (first - 1 + (place + math.random(math.max(size - 1, 1))) % size) % #costs + 1
  mates[i][1], mates[i][2] = i, mate
  crossovers[i], mutations[i], kicks[i] = recipe[CROSSOVER], recipe[MUTATION], recipe[KICKS]
  fresh[i] = costs[i] == math.huge and 1 or 0
end)

---A child that is unlike all members competes with its own parent.
local challenge = bundled.kernel("islands.challenge",
  "integer[] integer[] fp64[][] integer[][] fp64[] fp64[] fp64[] integer integer",
function(i, rivals, slots, rewards, distances, child_costs, costs, bests, reach, recipes)
  local size, row, cost = #distances[i], distances[i], child_costs[i]
  local before = math.floor((i - 1) / size) * size
  local rival, least = i, math.min(row[i - before], reach)
  for k = 1, size do
    if row[k] < least and costs[before + k] < math.huge then rival, least = before + k, row[k] end
  end
  local counts, gains = costs[i] < math.huge, cost < costs[i] and cost < costs[rival]
  local is_record = cost < bests[math.floor((i - 1) / size) + 1]
  rivals[i], slots[i] = (counts or least == 0) and rival or i, (i - 1) % recipes + 1
  rewards[i][1] = counts and 1 or 0
  rewards[i][2] = counts and gains and (is_record and 1 + RECORD_BONUS or 1) or 0
  rewards[i][3] = counts and gains and 1 or 0
end)

---A child wins a tie, so that the search drifts across plateaus.
local replace = bundled.kernel("islands.replace",
  "integer[][] fp64[] integer[][] fp64[] integer[] integer",
function(i, members, costs, children, child_costs, rivals, size)
  local before, winner, least = math.floor((i - 1) / size) * size, 0, costs[i]
  for k = before + 1, before + size do
    if rivals[k] == i and child_costs[k] <= least then winner, least = k, child_costs[k] end
  end
  if winner == 0 then return end
  costs[i] = least
  for j = 1, #members[i] do members[i][j] = children[winner][j] end
end)

---An island that has stalled forgets its members. The driver still has the best point.
local review = bundled.kernel("islands.review", "fp64[] integer[] fp64[] integer integer",
function(i, bests, idle, costs, size, patience)
  local before, least = (i - 1) * size, math.huge
  for k = before + 1, before + size do least = math.min(least, costs[k]) end
  idle[i], bests[i] = least < bests[i] and 0 or idle[i] + 1, least
  if idle[i] < patience then return end
  for k = before + 1, before + size do costs[k] = math.huge end
  idle[i], bests[i] = 0, math.huge
end)

local fill = bundled.kernel("islands.fill", "fp64[] number", function(i, list, value)
  list[i] = value
end)

local copy = bundled.kernel("islands.copy", "integer[][] integer[][]", function(i, to, from)
  to[i] = from[i]
end)
-- stylua: ignore end

---@param run ea.Run
---@param to ea.Array
---@param from ea.Array
function islands.copy(run, to, from) run:launch(copy, to.rows, to, from) end

---@param run ea.Run
---@param list ea.Array
function islands.forget(run, list) run:launch(fill, list.rows, list, math.huge) end

---@param run ea.Run
---@param size integer
---@param count integer
---@param guesses number[][] become the first children
---@return ea.Islands
function islands.new(run, size, count, guesses)
  local rows, p = size * count, { size = size, count = count }
  local function integers(columns)
    return run:array({ rows = rows, columns = columns, type = "integer" })
  end
  p.children = discrete.population(run, rows, guesses)
  p.members = discrete.population(run, rows, {})
  p.costs, p.child_costs = run:array({ rows = rows }), run:array({ rows = rows })
  p.bests, p.idle = run:array({ rows = count }), run:array({ rows = count, type = "integer" })
  p.scratch = { mates = integers(2), distances = integers(size) }
  for _, name in ipairs({ "crossovers", "mutations", "kicks", "fresh", "rivals", "slots" }) do
    p.scratch[name] = integers()
  end
  p.scratch.rewards = run:array({ rows = rows, columns = 3 })
  islands.forget(run, p.costs)
  islands.forget(run, p.bests)
  return p
end

---@param p ea.Islands
---@param run ea.Run
---@param recipes ea.Array rows of a crossover, a mutation and how often that is made
function islands.breed(p, run, recipes)
  local w, operators = p.scratch, discrete.operators(run)
  -- stylua: ignore
  run:launch(plan, p.costs.rows, w.mates, w.crossovers, w.mutations, w.kicks, w.fresh, p.costs,
    recipes, p.size, p.count > 1 and p.size or 0)
  operators:cross(p.children, p.members, w.mates, w.crossovers)
  operators:mutate(p.children, w.mutations, w.kicks)
  operators:randomize(p.children, w.fresh)
end

---Lets the children compete for places.
---@param p ea.Islands
---@param run ea.Run
---@param tally ea.Array gains, for each recipe, its children, their rewards and their successes
function islands.survive(p, run, tally)
  local w, rows = p.scratch, p.costs.rows
  discrete.operators(run):distances(p.children, p.members, nil, w.distances)
  -- stylua: ignore
  run:launch(challenge, rows, w.rivals, w.slots, w.rewards, w.distances, p.child_costs, p.costs,
    p.bests, math.ceil(run.dim / 8), tally.rows)
  run:launch(replace, rows, p.members, p.costs, p.children, p.child_costs, w.rivals, p.size)
  run:launch(review, p.count, p.bests, p.idle, p.costs, p.size, islands.PATIENCE)
  tally:scatter_add(w.slots, w.rewards)
end

return islands
