-- NSGA-II (Deb, Pratap, Agarwal and Meyarivan, 2002). Whole fronts survive, and then those of the
-- next front that have the most room around them.
local bundled = require("gpuea.compute.bundled")
local elitist = require("gpuea.optim.methods.fronts.elitist")
local pareto = require("gpuea.compute.pareto")
local pool = require("gpuea.optim.methods.fronts.pool")
local variation = require("gpuea.optim.methods.fronts.variation")

local survival = {}

local island_of = pool.island_of

-- stylua: ignore start
---Numbers the fronts of all islands apart. Only infeasible ones come after an island's last row.
local label = bundled.kernel("nsga2.label", "integer[] integer[] integer",
function(i, labels, fronts, size)
  labels[i] = island_of(i, size) * 2 * size + math.min(fronts[i], 2 * size)
end)

local to_keys = bundled.kernel("nsga2.to_keys", "fp64[] integer[] fp64[] integer",
function(i, keys, fronts, distances, size)
  keys[i] = island_of(i, size) + (fronts[i] + 1 / (2 + distances[i])) / (#keys + 2)
end)
-- stylua: ignore end

function survival.start(p, run)
  p.scratch.distances = pool.array(p, run)
  p.scratch.labels = p.islands > 1 and pool.array(p, run, "integer") or nil
end

function survival.judge(p, run)
  local w = p.scratch
  pool.rank(p, run)
  if w.labels then run:launch(label, w.labels.rows, w.labels, w.fronts, p.size) end
  local options = { objectives = run.objectives, ranks = w.labels or w.fronts, into = w.distances }
  pareto.crowding_distances(w.costs, options)
  run:launch(to_keys, w.keys.rows, w.keys, w.fronts, w.distances, p.size)
end

return elitist.method(survival, variation, { index = 15, rate = 0.9, tournament = true })
