-- The costs of a population with several objectives, and the pool in which parents and children
-- compete. It knows nothing of genes: it says where each survivor came from, and a variation moves
-- the genes. Islands are equal runs of rows, both in the population and in the pool.
local bundled = require("gpuea.compute.bundled")
local pareto = require("gpuea.compute.pareto")

local pool = {}

local MIGRATE_EVERY, MIGRANT_SHARE = 10, 0.25 -- generations, and of the children

---@class ea.Members
---@field size integer of an island
---@field islands integer
---@field generation integer how many it has been through
---@field costs ea.Array of the members. Each island has its best first
---@field violations ea.Array
---@field scratch table<string, ea.Array> the candidates' `costs`, `violations` and `fronts`
---@field [string] any what its survival keeps

---A survival says which candidates are best.
---@class ea.Survival
---@field start fun(p: ea.Members, run: ea.Run) adds its arrays to the pool
---@field judge fun(p: ea.Members, run: ea.Run) fills `scratch.keys`: by island, and best first

---@param row integer of the pool
---@param size integer
---@return integer # from 0
local function island_of(row, size) return math.floor((row - 1) / (2 * size)) end
pool.island_of = island_of

-- stylua: ignore start
local forget = bundled.kernel("pool.forget", "fp64[][] fp64[]", function(i, costs, violations)
  for m = 1, #costs[i] do costs[i][m] = math.huge end
  violations[i] = math.huge
end)

---An island's candidates are its children, who thus win ties, and then its parents. The first
---`migrants` children come from the island before it. A child that was not evaluated has no costs.
local merge = bundled.kernel("pool.merge",
  "fp64[][] fp64[] integer[] fp64[][] fp64[] fp64[][] fp64[] integer integer",
function(i, costs, violations, origins, new, new_violations, old, old_violations, size, migrants)
  local island, place = island_of(i, size), (i - 1) % (2 * size)
  local home = place < migrants and island - 1 or island
  local row, k = costs[i], (home * size + place % size) % #old + 1
  local is_child, from = place < size, place < size and new[math.min(k, #new)] or old[k]
  local absent = is_child and k > #new
  origins[i] = is_child and k or #old + k
  violations[i] = absent and math.huge or is_child and new_violations[k] or old_violations[k]
  for m = 1, #old[k] do row[m] = absent and math.huge or from[m] end
  -- Two more columns that pull against each other keep an island from dominating another.
  if #row > #old[k] then row[#row - 1], row[#row] = island, -island end
end)

local keep = bundled.kernel("pool.keep",
  "fp64[][] fp64[] integer[] fp64[][] fp64[] integer[] integer[] integer integer",
function(i, costs, violations, sources, all_costs, all_violations, origins, order, size, generation)
  local k = order[i + math.floor((i - 1) / size) * size]
  violations[i] = all_violations[k]
  sources[i] = generation == 0 and #costs + (origins[k] - 1) % #costs + 1 or origins[k]
  for m = 1, #costs[i] do costs[i][m] = all_costs[k][m] end
end)
-- stylua: ignore end

---Makes an array with a row for each candidate.
---@param p ea.Members
---@param run ea.Run
---@param kind? string
---@param columns? integer
---@return ea.Array
function pool.array(p, run, kind, columns)
  return run:array({ rows = 2 * p.size * p.islands, columns = columns, type = kind })
end

---@param run ea.Run
---@param size integer of an island
---@param islands integer
---@return ea.Members # who have no costs yet
function pool.new(run, size, islands)
  local p, members = { size = size, islands = islands, generation = 0 }, size * islands
  p.costs = run:array({ rows = members, columns = run.objectives })
  p.violations = run:array({ rows = members })
  p.scratch = {
    costs = pool.array(p, run, "fp64", run.objectives + (islands > 1 and 2 or 0)),
    violations = pool.array(p, run),
    keys = pool.array(p, run),
    fronts = pool.array(p, run, "integer"),
    origins = pool.array(p, run, "integer"),
    order = pool.array(p, run, "integer"),
    sources = run:array({ rows = members, type = "integer" }),
  }
  run:launch(forget, members, p.costs, p.violations)
  return p
end

---Sorts each island's candidates into non-dominated fronts, which go to `scratch.fronts`.
---@param p ea.Members
---@param run ea.Run
function pool.rank(p, run)
  local w, enough = p.scratch, p.islands == 1 and p.size or nil
  local violations = run.constrained and w.violations or nil -- Infinite costs come last anyway.
  pareto.ranks(w.costs, { violations = violations, enough = enough, into = w.fronts })
end

---Replaces the members with the better half of the members and their children. In the first
---generation, the costs are those of the members themselves.
---@param p ea.Members
---@param run ea.Run
---@param survival ea.Survival
---@param costs ea.Array of the children, who may be fewer than the members
---@param violations ea.Array
---@return ea.Array sources each survivor's row among the children, followed by the old members
function pool.select(p, run, survival, costs, violations)
  local w, migrates = p.scratch, p.generation > 0 and p.generation % MIGRATE_EVERY == 0
  -- stylua: ignore
  run:launch(merge, w.costs.rows, w.costs, w.violations, w.origins, costs, violations, p.costs,
    p.violations, p.size, migrates and math.floor(MIGRANT_SHARE * p.size) or 0)
  survival.judge(p, run)
  w.keys:order(w.order)
  -- stylua: ignore
  run:launch(keep, p.costs.rows, p.costs, p.violations, w.sources, w.costs, w.violations,
    w.origins, w.order, p.size, p.generation)
  p.generation = p.generation + 1
  return w.sources
end

return pool
