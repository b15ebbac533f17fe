-- One large run of diagonal CMA-ES, in fp32 or fp64. Only `sample` and the sums in large.lua pass
-- over the whole batch, and each does so once.
local bundled = require("gpuea.compute.bundled")
local distribution = require("gpuea.optim.methods.distribution")
local draw_normal = require("gpuea.compute.normal")
local large = require("gpuea.optim.methods.cmaes.large")

local diagonal = { poll = large.poll }

local MEAN, DEVIATION = distribution.MEAN, distribution.DEVIATION
local LOWER, UPPER, fold = distribution.LOWER, distribution.UPPER, distribution.fold
local SIGMA, STALLED, rescale = large.SIGMA, large.STALLED, large.rescale
local TINY = { fp32 = 5e-6, fp64 = 1e-14 } -- about 40 units in the last place

local sample = bundled.kernel(
  "cmaes.diagonal.sample",
  "real[][] real[][] real[] real[][]",
  function(i, points, draws, lengths, normal)
    local length = 0
    for j = 1, #points[i] do
      local z, low, high = draw_normal(), normal[LOWER][j], normal[UPPER][j]
      draws[i][j], length = z, length + z * z
      points[i][j] = fold(normal[MEAN][j] + normal[DEVIATION][j] * z, low, high)
    end
    lengths[i] = length
  end,
  { fast_math = true }
)

-- stylua: ignore start
---Moves one variable's mean, extends its evolution path and updates its variance.
local learn = bundled.kernel(
  "cmaes.diagonal.learn",
  "fp64[] fp64[] fp64[] real[][] integer[] fp64[] fp64[] fp64[] fp64[] "
    .. "integer number number number number number number number",
  function(j, variances, path, scales, normal, status, floors, head, mean_draw, mean_square,
           generation, tiny, rate, gain, kept, stalled, rank_one, rank_mu)
    local old = variances[j]
    normal[MEAN][j] = normal[MEAN][j] + normal[DEVIATION][j] * mean_draw[j]
    path[j] = (1 - rate) * path[j] + (1 - head[STALLED]) * gain * math.sqrt(old) * mean_draw[j]
    local share = kept + head[STALLED] * stalled + rank_mu * mean_square[j]
    -- The active update could take the variance below 0.
    variances[j] = math.max(share * old + rank_one * path[j] ^ 2, old / 4)
    local unit = head[SIGMA] * math.sqrt(variances[j])
    normal[DEVIATION][j] = unit * rescale(j, unit, scales, floors, normal, status, generation, tiny)
  end
)
-- stylua: ignore end

---@param run ea.Run
---@param r ea.CmaRun
---@return table state
function diagonal.new(run, r)
  local rows, real_bytes = 2 * (r.size + math.sqrt(r.size)), run.precision == "fp32" and 4 or 8
  run:check_room((rows * real_bytes + 100) * run.dim, r.size, "CMA-ES")
  local s, ones = large.new(run, r, true), {}
  for j = 1, run.dim do
    ones[j] = 1
  end
  s.method, s.variances = "cmaes.diagonal", run:array({ values = ones })
  return s
end

function diagonal.ask(s, run)
  local w = s.scratch
  run:launch(sample, w.points.rows, w.points, w.draws, w.lengths, s.normal)
  return w.points
end

function diagonal.tell(s, run, _, costs)
  local w, c = s.scratch, s.rates
  large.select(s, run, costs)
  -- stylua: ignore
  run:launch(learn, run.dim,
    s.variances, s.path, s.scales, s.normal, s.status, s.floors, s.head, w.mean_draw, w.mean_square,
    s.runs[1].generations, TINY[run.precision],
    c.path, c.path_gain, c.kept, c.stalled, c.rank_one, c.rank_mu)
end

return diagonal
