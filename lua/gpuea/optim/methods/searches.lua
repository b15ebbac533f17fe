-- Any number of independent local searches on a device, for `polish` and `hopping`. Each is in a
-- phase of its own, and a batch holds the points that each needs next: those of its finite
-- differences, or a single one. lbfgs.lua and differences.lua have the steps.
local bundled = require("gpuea.compute.bundled")
local differences = require("gpuea.optim.methods.differences")
local lbfgs = require("gpuea.optim.methods.lbfgs")
local probes = require("gpuea.optim.methods.probes")

local searches = {}

local MOST_POINTS = 256 -- of one search in a batch
local MOST_REMEMBERED = 2e5 -- numbers in each half of a search's correction pairs
local SHORT_MEMORY = 8 -- pairs, with which the recursion takes far less time than a gradient
local MARGIN = 0.1 -- the share of each range that a random start keeps clear of the bounds

local PHASE, LEVEL, COST = lbfgs.PHASE, lbfgs.LEVEL, lbfgs.COST
local GRADIENT, DONE = lbfgs.GRADIENT, lbfgs.DONE

---The arrays have a row for each search, and lbfgs.lua describes them.
---@class ea.Searches
---@field count integer
---@field width integer the entries of each in the plan
---@field plan ea.Probes of the next batch
---@field rows integer of the next batch
---@field [string] ea.Array

---@param dim integer
---@return integer # the variables whose slopes a search finds in one batch
function searches.width(dim) return probes.width(dim, MOST_POINTS, 2) end

---@param dim integer
---@param short? boolean
---@return integer # the correction pairs of a search, and one spare
local function ring_length(dim, short)
  local wanted = short and SHORT_MEMORY or 4 * dim
  return 1 + math.max(5, math.min(wanted, math.floor(MOST_REMEMBERED / dim)))
end

---Within a kernel, draws a point to start from.
---@param point number[]
---@param lower number[]
---@param upper number[]
---@param anywhere boolean also near the bounds
function searches.draw_start(point, lower, upper, anywhere)
  local margin = anywhere and 0 or MARGIN
  for j = 1, #point do
    local share = margin + (1 - 2 * margin) * math.random()
    point[j] = math.min(lower[j] + share * (upper[j] - lower[j]), upper[j])
  end
end

-- stylua: ignore
local scatter = bundled.kernel("searches.scatter", "fp64[][] fp64[][] fp64[] fp64[] integer",
function(k, statuses, points, lower, upper, rough)
  lbfgs.begin(statuses[k], math.huge, rough, 0)
  searches.draw_start(points[k], lower, upper, false)
end)

---Makes searches that begin at random points. `prepare` must follow.
---@param run ea.Run
---@param count integer
---@param rough? boolean they need not converge closely
---@return ea.Searches
function searches.new(run, count, rough)
  local dim, width, box = run.dim, searches.width(run.dim), run.box
  local ring = ring_length(dim, rough or count > 1)
  local function each(columns, rows)
    return run:array { rows = count * (rows or 1), columns = columns }
  end
  local all = { count = count, width = width, rows = 0, statuses = each(lbfgs.COLUMNS) }
  all.points, all.origins, all.slopes, all.directions = each(dim), each(dim), each(dim), each(dim)
  all.moves, all.changes = each(dim, ring), each(dim, ring)
  all.products, all.shares, all.plan = each(ring), each(ring), probes.new(run, count * width)
  run:launch(scatter, count, all.statuses, all.points, box.lower, box.upper, rough and 1 or 0)
  return all
end

---This comes first, because it refuses searches that cannot fit the device.
---@param run ea.Run
---@param count integer of searches
---@return ea.Array # with room for any of their batches
function searches.room(run, count)
  local rows = 2 * count * searches.width(run.dim)
  local vectors = rows + count * (5 + 2 * ring_length(run.dim, count > 1))
  run:check_room(8 * vectors * run.dim, rows, "the local searches")
  return run:array { rows = rows, columns = run.dim }
end

---Where a search is to begin.
---@class ea.Beginning
---@field x number[]
---@field cost? number if it is known
---@field bar? number a search that converges far above this cost ends sooner
---@field level? integer the kinds of finite difference to pass over

---Makes the first search begin at a given point. `prepare` must follow.
---@param all ea.Searches
---@param from ea.Beginning
---@param rough? boolean
function searches.place(all, from, rough)
  local status = {}
  for column = 1, lbfgs.COLUMNS do
    status[column] = 0
  end
  lbfgs.begin(status, from.bar or math.huge, rough and 1 or 0, 0)
  if from.cost then
    status[PHASE], status[COST], status[LEVEL] = GRADIENT, from.cost, from.level or 0
  end
  all.statuses:slice(1, 1):set({ status })
  all.points:slice(1, 1):set({ from.x })
end

-- stylua: ignore start
local plan = bundled.kernel("searches.plan",
  "fp64[][] fp64[][] fp64[] fp64[] integer[] integer[] integer[] fp64[][] integer",
function(k, statuses, points, lower, upper, integer, counts, variables, genes, width)
  local s = { status = statuses[k], point = points[k], lower = lower, upper = upper,
    integer = integer }
  differences.plan(s, { counts = counts, variables = variables, genes = genes }, k, width)
end)

local step = bundled.kernel("searches.step",
  "fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] "
    .. "fp64[] fp64[] integer[] integer[] integer[] fp64[][] fp64[] fp64[] integer",
function(k, statuses, points, origins, slopes, directions, moves, changes, products, shares,
    lower, upper, integer, counts, variables, genes, ends, costs, width)
  local s = { status = statuses[k], point = points[k], origin = origins[k], slopes = slopes[k],
    direction = directions[k], moves = moves, changes = changes, ring = (k - 1) * #products[k],
    products = products[k], shares = shares[k], lower = lower, upper = upper, integer = integer }
  local entries = { counts = counts, variables = variables, genes = genes, ends = ends }
  if s.status[PHASE] == DONE then return end
  if s.status[PHASE] ~= GRADIENT then
    lbfgs.take_cost(s, costs[ends[k * width]])
  elseif differences.take(s, entries, k, width, costs) then
    lbfgs.choose_direction(s)
  end
  differences.plan(s, entries, k, width)
end)

---Plans the first batch of searches that are new or have been placed.
---@param run ea.Run
---@param all ea.Searches
function searches.prepare(run, all)
  local p, box = all.plan, run.box
  run:launch(plan, all.count, all.statuses, all.points, box.lower, box.upper, box.integer,
    p.counts, p.variables, p.genes, all.width)
  all.rows = probes.count(p)
end

---Takes in the costs of a batch, and plans the next. It waits for the device, to learn its size.
---@param run ea.Run
---@param all ea.Searches
---@param costs? ea.Array nil for an empty batch, of which no cost is read
---@param amend? fun(run: ea.Run) may queue kernels that begin searches again and change their plans
function searches.tell(run, all, costs, amend)
  local p, box = all.plan, run.box
  run:launch(step, all.count, all.statuses, all.points, all.origins, all.slopes, all.directions,
    all.moves, all.changes, all.products, all.shares, box.lower, box.upper, box.integer,
    p.counts, p.variables, p.genes, p.ends, costs or box.lower, all.width)
  if amend then amend(run) end
  all.rows = probes.count(p)
end
-- stylua: ignore end

---@param run ea.Run
---@param all ea.Searches
---@param room ea.Array
---@return ea.Array? # the batch that was planned, unless it is empty
function searches.ask(run, all, room)
  if all.rows == 0 then return nil end
  return probes.write(run, all.plan, all.points, room, all.rows)
end

---A batch is also empty if it takes up only variables that cannot move.
---@param all ea.Searches
---@return boolean
function searches.are_done(all) return all.rows == 0 and all.statuses:min()[PHASE] == DONE end

return searches
