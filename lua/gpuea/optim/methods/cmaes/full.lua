-- One large run of CMA-ES with a full covariance, in fp64. Nearly all of its work is two matrix
-- products and a Cholesky factor.
local bundled = require("gpuea.compute.bundled")
local distribution = require("gpuea.optim.methods.distribution")
local draw_normal = require("gpuea.compute.normal")
local large = require("gpuea.optim.methods.cmaes.large")

local full = { poll = large.poll }

local MEAN, DEVIATION = distribution.MEAN, distribution.DEVIATION
local LOWER, UPPER, fold = distribution.LOWER, distribution.UPPER, distribution.fold
local SIGMA, STALLED, STOPPED, rescale = large.SIGMA, large.STALLED, large.STOPPED, large.rescale
local BY_TRANSPOSE, ADD_TRANSPOSED = { transpose_b = true }, { transpose_a = true, keep = 1 }

local identity = bundled.kernel(
  "cmaes.full.identity",
  "fp64[][] fp64[][]",
  function(j, covariance, factor)
    covariance[j][j], factor[j][j] = 1, 1
  end
)

local draw = bundled.kernel("cmaes.full.draw", "fp64[][] fp64[]", function(i, draws, lengths)
  local length = 0
  for j = 1, #draws[i] do
    local z = draw_normal()
    draws[i][j], length = z, length + z * z
  end
  lengths[i] = length
end)

local place = bundled.kernel(
  "cmaes.full.place",
  "fp64[][] fp64[][] fp64[][]",
  function(i, points, steps, normal)
    for j = 1, #points[i] do
      local x = normal[MEAN][j] + normal[DEVIATION][j] * steps[i][j]
      points[i][j] = fold(x, normal[LOWER][j], normal[UPPER][j])
    end
  end
)

---Moves one variable's mean, and extends its evolution path.
local move = bundled.kernel(
  "cmaes.full.move",
  "fp64[] fp64[][] fp64[][] fp64[] fp64[] number number",
  function(j, path, normal, factor, mean_draw, head, rate, gain)
    local step = 0
    for k = 1, #mean_draw do
      step = step + factor[j][k] * mean_draw[k]
    end
    normal[MEAN][j] = normal[MEAN][j] + normal[DEVIATION][j] * step
    path[j] = (1 - rate) * path[j] + (1 - head[STALLED]) * gain * step
  end
)

---Lets a row of the covariance decay, and adds the rank-one update.
local decay = bundled.kernel(
  "cmaes.full.decay",
  "fp64[][] fp64[] fp64[] number number number",
  function(j, covariance, path, head, kept, stalled, rank_one)
    local share, weight = kept + head[STALLED] * stalled, rank_one * path[j]
    for k = 1, #covariance[j] do
      covariance[j][k] = share * covariance[j][k] + weight * path[k]
    end
  end
)

local weigh_steps = bundled.kernel(
  "cmaes.full.weigh_steps",
  "fp64[][] fp64[][] fp64[] number",
  function(i, weighted, steps, weights, rank_mu)
    local weight = rank_mu * weights[i]
    for j = 1, #weighted[i] do
      weighted[i][j] = weight * steps[i][j]
    end
  end
)

---Bounds a variable's deviation. The run stops if the covariance is singular within rounding.
local bound = bundled.kernel(
  "cmaes.full.bound",
  "fp64[] fp64[][] integer[] fp64[][] fp64[][] integer[] fp64[] fp64[] integer",
  function(j, scales, normal, status, covariance, factor, failed, floors, head, generation)
    local unit = head[SIGMA] * math.sqrt(covariance[j][j])
    local scale = rescale(j, unit, scales, floors, normal, status, generation, 1e-14)
    local sound = failed[1] == 0 and factor[j][j] ^ 2 > 1e-15 * covariance[j][j]
    normal[DEVIATION][j] = head[SIGMA] * scale
    if not sound then status[STOPPED] = 1 end
  end
)

---@param run ea.Run
---@param r ea.CmaRun
---@return table state
function full.new(run, r)
  local n = run.dim
  local rows = 2 * n + 3 * r.size + 2 * math.sqrt(r.size) + 12
  run:check_room(8 * rows * n, r.size, "CMA-ES with a full covariance")
  local s = large.new(run, r, false)
  s.method, s.scratch.steps = "cmaes.full", run:array({ rows = r.size, columns = n })
  s.covariance = run:array({ rows = n, columns = n })
  s.factor = run:array({ rows = n, columns = n })
  s.failed = run:array({ rows = 1, type = "integer" })
  run:launch(identity, n, s.covariance, s.factor)
  return s
end

function full.ask(s, run)
  local w = s.scratch
  run:launch(draw, w.draws.rows, w.draws, w.lengths)
  w.steps:multiply(w.draws, s.factor, BY_TRANSPOSE)
  run:launch(place, w.points.rows, w.points, w.steps, s.normal)
  return w.points
end

function full.tell(s, run, _, costs)
  local r, w, c, n = s.runs[1], s.scratch, s.rates, run.dim
  large.select(s, run, costs)
  run:launch(move, n, s.path, s.normal, s.factor, w.mean_draw, s.head, c.path, c.path_gain)
  run:launch(decay, n, s.covariance, s.path, s.head, c.kept, c.stalled, c.rank_one)
  local weighted = w.draws -- which are no longer needed
  run:launch(weigh_steps, r.size, weighted, w.steps, w.covariance_weights, c.rank_mu)
  s.covariance:multiply(weighted, w.steps, ADD_TRANSPOSED)
  -- A factor costs as much as sampling a third as many points as there are variables.
  if r.generations % (1 + math.floor(n / (3 * r.size))) == 0 then
    s.covariance:cholesky(s.factor, { failed = s.failed })
  end
  -- stylua: ignore
  run:launch(bound, n,
    s.scales, s.normal, s.status, s.covariance, s.factor, s.failed, s.floors, s.head, r.generations)
end

return full
