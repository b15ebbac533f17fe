-- The variation of a discrete genome, for several objectives. A child is crossed or copied, and
-- then mutated, so that few are copies of members. Every member remembers the operators that made
-- it, and a child often uses those of a member, so those that succeed are used more.
local bundled = require("gpuea.compute.bundled")
local discrete = require("gpuea.optim.discrete")
local variation = require("gpuea.optim.methods.fronts.variation")

local discrete_variation = {}

local pick = variation.pick

local EXPLORING = 0.3 -- the share of the children that draw an operator at random
local ONE_MORE = 0.3 -- the chance of each further move

-- stylua: ignore start
local plan = bundled.kernel("fronts_discrete.plan",
  "integer[][] integer[] integer[] integer[] integer[][] fp64[] integer integer integer",
function(i, mates, crossovers, mutations, counts, used, violations, size, crossings, moves)
  mates[i][1], mates[i][2] = pick(i, violations, size, true), pick(i, violations, size, true)
  local model = used[pick(i, violations, size, false)]
  local is_new = model[2] == 0
  crossovers[i] = (is_new or math.random() < EXPLORING) and math.random(0, crossings) or model[1]
  mutations[i] = (is_new or math.random() < EXPLORING) and math.random(moves) or model[2]
  counts[i] = 1 + math.floor(math.log(1 - math.random()) / math.log(ONE_MORE))
end)

local inherit = bundled.kernel("fronts_discrete.inherit",
  "integer[][] integer[][] integer[][] integer[] integer[] integer[][] integer[][] integer[]",
function(i, next_members, next_used, children, crossovers, mutations, members, used, sources)
  local k, rows = sources[i], #members
  local is_child, row = k <= rows, (k - 1) % rows + 1
  next_members[i] = is_child and children[row] or members[row]
  next_used[i][1] = is_child and crossovers[row] or used[row][1]
  next_used[i][2] = is_child and mutations[row] or used[row][2]
end)
-- stylua: ignore end

---The first children are random, but for the user's first guesses. `x` holds them as points.
---@param run ea.Run
---@param rows integer
---@return table
function discrete_variation.new(run, rows)
  local function integers(columns)
    return run:array({ rows = rows, columns = columns, type = "integer" })
  end
  local children = discrete.population(run, rows, run.starts or { run.start })
  local g =
    { children = children, members = discrete.population(run, rows, {}), used = integers(2) }
  g.x = run:array({ rows = rows, columns = run.dim })
  g.scratch = { next_members = integers(children.columns), next_used = integers(2) }
  g.scratch.mates, g.scratch.counts = integers(2), integers()
  g.scratch.crossovers, g.scratch.mutations = integers(), integers()
  discrete.operators(run):unpack(children, g.x)
  return g
end

---@param g table
---@param run ea.Run
---@param p ea.Members
---@return ea.Array children
function discrete_variation.breed(g, run, p)
  local w, operators = g.scratch, discrete.operators(run)
  -- stylua: ignore
  run:launch(plan, g.x.rows, w.mates, w.crossovers, w.mutations, w.counts, g.used, p.violations,
    p.size, #operators.crossovers, #operators.mutations)
  operators:set_round(run.round)
  operators:cross(g.children, g.members, w.mates, w.crossovers)
  operators:mutate(g.children, w.mutations, w.counts)
  operators:unpack(g.children, g.x)
  return g.x
end

---@param g table
---@param run ea.Run
---@param sources ea.Array as `pool.select` returns them
function discrete_variation.inherit(g, run, sources)
  local w = g.scratch
  -- stylua: ignore
  run:launch(inherit, g.x.rows, w.next_members, w.next_used, g.children, w.crossovers, w.mutations,
    g.members, g.used, sources)
  g.members, w.next_members, g.used, w.next_used = w.next_members, g.members, w.next_used, g.used
end

return discrete_variation
