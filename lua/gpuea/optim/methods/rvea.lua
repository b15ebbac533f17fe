-- RVEA (Cheng, Jin, Olhofer and Sendhoff, 2016). Each reference direction keeps the candidate with
-- the least angle-penalised distance, and no fronts are sorted. Runners-up fill the rows that empty
-- niches leave, so the population keeps its size.
local bundled = require("gpuea.compute.bundled")
local elitist = require("gpuea.optim.methods.fronts.elitist")
local niches = require("gpuea.optim.methods.fronts.niches")
local variation = require("gpuea.optim.methods.fronts.variation")

local survival = {}

local dot, niche_key = niches.dot, niches.key

local ADAPTATIONS = 10 -- of the directions, in a run
local MOST_GENERATIONS = 2000 -- over which the penalty grows

-- stylua: ignore start
local find_ranges = bundled.kernel("rvea.find_ranges", "fp64[] fp64[][] fp64[] fp64[]",
function(m, ranges, costs, violations, ideal)
  local worst = -math.huge
  for i = 1, #costs do worst = math.max(worst, violations[i] == 0 and costs[i][m] or -math.huge) end
  if worst > ideal[m] then ranges[m] = worst - ideal[m] end
end)

local stretch = bundled.kernel("rvea.stretch", "fp64[][] fp64[][] fp64[]",
function(k, units, even, ranges)
  local square = 0
  for m = 1, #ranges do square = square + (even[k][m] * ranges[m]) ^ 2 end
  for m = 1, #ranges do units[k][m] = even[k][m] * ranges[m] / math.sqrt(square) end
end)

---Finds the angle from each direction to the nearest other.
local find_gaps = bundled.kernel("rvea.find_gaps", "fp64[] fp64[][]", function(k, gaps, units)
  local cosine = 0
  for other = 1, #units do
    cosine = math.max(cosine, other == k and 0 or dot(units[k], units[other]))
  end
  gaps[k] = math.acos(math.min(cosine, 1 - 2 ^ -53))
end)

---A niche with no feasible candidate keeps its least violating one, unless that has no costs.
local to_merits = bundled.kernel("rvea.to_merits",
  "fp64[][] integer[] integer[] fp64[] fp64[] fp64[] fp64[] integer number",
function(i, merits, fronts, nearest, along, across, violations, gaps, size, penalty)
  local angle, length = math.atan2(across[i], along[i]), math.sqrt(along[i] ^ 2 + across[i] ^ 2)
  local violation = violations[i]
  fronts[i] = violation < math.huge and 1 or 2
  merits[i][1] = niche_key(i, nearest[i], violation > 0 and 2 or 1, size, #merits)
  merits[i][2] = violation > 0 and violation or (1 + penalty * angle / gaps[nearest[i]]) * length
end)
-- stylua: ignore end

function survival.start(p, run)
  local affordable = math.ceil(run:evaluations_left() / p.costs.rows)
  niches.start(p, run)
  p.horizon = math.min(affordable, run.task.generations or math.huge, MOST_GENERATIONS)
  p.even, p.gaps = niches.directions(run, p.size), run:array({ rows = p.size })
  p.ones, p.ranges = niches.filled(run, 1), niches.filled(run, 1)
end

---Stretches the directions to the ranges of the members' costs.
---@param p ea.Members
---@param run ea.Run
local function adapt(p, run)
  run:launch(find_ranges, run.objectives, p.ranges, p.costs, p.violations, p.ideal)
  run:launch(stretch, p.size, p.directions, p.even, p.ranges)
  run:launch(find_gaps, p.size, p.gaps, p.directions)
end

function survival.judge(p, run)
  local w, progress = p.scratch, math.min(p.generation / p.horizon, 1)
  niches.lower_ideal(p, run)
  if p.generation == 1 or p.generation % math.ceil(p.horizon / ADAPTATIONS) == 0 then
    adapt(p, run)
  end
  niches.associate(p, run, p.ones)
  -- stylua: ignore
  run:launch(to_merits, w.merits.rows, w.merits, w.fronts, w.nearest, w.along, w.across,
    w.violations, p.gaps, p.size, run.objectives * progress ^ 2)
  niches.take_turns(p, run)
end

return elitist.method(survival, variation, { index = 30, rate = 1 })
