-- NSGA-III (Deb and Jain, 2014). Whole fronts survive, and then those of the next front whose
-- reference directions have the fewest members. A niche takes its nearest candidates first.
local bundled = require("gpuea.compute.bundled")
local elitist = require("gpuea.optim.methods.fronts.elitist")
local niches = require("gpuea.optim.methods.fronts.niches")
local pool = require("gpuea.optim.methods.fronts.pool")
local variation = require("gpuea.optim.methods.fronts.variation")

local survival = {}

local niche_key = niches.key

local OFF_AXIS = 1e3 -- how much more the other objectives count, for the extreme point of one
local LEAST_INTERCEPT = 1e-6 -- of the first front's range

-- stylua: ignore start
---@return number # the achievement scalarising function for the axis `m`
local function achievement(costs, m, ideal, scales)
  local worst = 0
  for j = 1, #ideal do
    worst = math.max(worst, (costs[j] - ideal[j]) / scales[j] * (j == m and 1 or OFF_AXIS))
  end
  return worst
end

---Finds an objective's range on the first front, and the point so far that is best along its axis.
local find_extremes = bundled.kernel("nsga3.find_extremes",
  "fp64[][] fp64[] fp64[][] fp64[] integer[] fp64[] fp64[] integer",
function(m, extremes, ranges, costs, violations, fronts, ideal, scales, generation)
  local worst, least, best = ideal[m], math.huge, #costs
  for i = 1, #costs do
    local counts = fronts[i] == 1 and violations[i] == 0
    worst = math.max(worst, counts and costs[i][m] or -math.huge)
    least = math.min(least, counts and achievement(costs[i], m, ideal, scales) or math.huge)
  end
  for i = 1, #costs do
    local counts = fronts[i] == 1 and violations[i] == 0
    local is_best = counts and achievement(costs[i], m, ideal, scales) <= least
    best = math.min(best, is_best and i or #costs)
  end
  local none = generation == 0 or least == math.huge -- At first there are no scales to judge by.
  local stays = achievement(extremes[m], m, ideal, scales) <= least
  for j = 1, #ideal do
    extremes[m][j] = none and math.huge or stays and extremes[m][j] or costs[best][j]
  end
  ranges[m] = worst - ideal[m]
end)

---The scales are where the plane through the extreme points meets the axes, by Gauss-Jordan
---elimination. They are the first front's ranges if those are less, or if there is no such plane.
local find_scales = bundled.kernel("nsga3.find_scales", "fp64[] fp64[][] fp64[][] fp64[] fp64[]",
function(_, scales, system, extremes, ideal, ranges)
  local n, sound = #ideal, true
  for m = 1, n do
    for j = 1, n do system[m][j] = (extremes[m][j] - ideal[j]) / ranges[j] end
    system[m][n + 1] = 1
  end
  for pivot = 1, n do
    for m = 1, n do
      local factor = m == pivot and 0 or system[m][pivot] / system[pivot][pivot]
      for j = 1, n + 1 do system[m][j] = system[m][j] - factor * system[pivot][j] end
    end
  end
  for m = 1, n do sound = sound and system[m][m] / system[m][n + 1] > LEAST_INTERCEPT end
  for m = 1, n do
    local share = sound and math.min(system[m][m] / system[m][n + 1], 1) or 1
    if ranges[m] > 0 then scales[m] = share * ranges[m] end
  end
end)

local to_merits = bundled.kernel("nsga3.to_merits",
  "fp64[][] integer[] integer[] fp64[] fp64[] integer number",
function(i, merits, nearest, fronts, along, across, size, pull)
  merits[i][1] = niche_key(i, nearest[i], fronts[i], size, #merits)
  merits[i][2] = across[i] + pull * along[i]
end)
-- stylua: ignore end

function survival.start(p, run)
  local n = run.objectives
  niches.start(p, run)
  p.scales, p.extremes = niches.filled(run, 1), run:array({ rows = n, columns = n })
  p.scratch.ranges = run:array({ rows = n })
  p.scratch.system = run:array({ rows = n, columns = n + 1 })
end

---A pool's `pull` makes a niche prefer candidates that are nearer to the ideal point.
function survival.judge(p, run)
  local w = p.scratch
  pool.rank(p, run)
  niches.lower_ideal(p, run)
  -- stylua: ignore
  run:launch(find_extremes, run.objectives, p.extremes, w.ranges, w.costs, w.violations, w.fronts,
    p.ideal, p.scales, p.generation)
  run:launch(find_scales, 1, p.scales, w.system, p.extremes, p.ideal, w.ranges)
  niches.associate(p, run, p.scales)
  -- stylua: ignore
  run:launch(to_merits, w.merits.rows, w.merits, w.nearest, w.fronts, w.along, w.across, p.size,
    p.pull or 0)
  niches.take_turns(p, run)
end

return elitist.method(survival, variation, { index = 30, rate = 1 })
