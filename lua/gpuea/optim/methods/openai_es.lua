-- OpenAI-ES (Salimans and others, 2017). It estimates the gradient from the centred ranks of
-- mirrored pairs of points, and follows it with Adam (Kingma and Ba, 2015). Its steps shrink in
-- every generation. A stage is one run, and each restart takes twice as long to shrink them.
local bundled = require("gpuea.compute.bundled")
local distribution = require("gpuea.optim.methods.distribution")
local draw_normal = require("gpuea.compute.normal")
local errors = require("gpuea.base.errors")
local point = require("gpuea.optim.methods.point")

local openai_es = { fp32 = true }

local MEAN, DEVIATION = distribution.MEAN, distribution.DEVIATION
local LOWER, UPPER, fold = distribution.LOWER, distribution.UPPER, distribution.fold
local BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8 -- Adam's
local LEAST_SIGMA = { fp32 = 1e-7, fp64 = 1e-12 } -- at which a run ends
local MARGIN = 0.1 -- the share of each range that a random start keeps clear of the bounds
local NORMAL_GENES = 4 -- that could be bred in the time of one gene's share of the normal draws

---`points` and `mirrored` are one array. A team shares only a loop that fills one row of each.
local sample = bundled.kernel(
  "openai_es.sample",
  "real[][] real[][] real[][] real[][] integer number",
  function(i, draws, points, mirrored, normal, half, scale)
    for j = 1, #draws[i] do
      local z, mean, low, high = draw_normal(), normal[MEAN][j], normal[LOWER][j], normal[UPPER][j]
      local step = scale * normal[DEVIATION][j] * z
      local ahead, behind = fold(mean + step, low, high), fold(mean - step, low, high)
      draws[i][j], points[i][j], mirrored[half + i][j] = z, ahead, behind
    end
  end,
  { fast_math = true }
)

---A pair's weight in the gradient is the difference of its ranks, which `unit` scales.
local weigh = bundled.kernel(
  "openai_es.weigh",
  "real[] integer[] integer[] fp64[] integer integer number",
  function(i, weights, last_slope, ranks, costs, half, generation, unit)
    weights[i] = unit * (ranks[i] - ranks[half + i])
    if costs[i] ~= costs[half + i] then last_slope[1] = generation end
  end
)

local adam = bundled.kernel(
  "openai_es.adam",
  "fp64[] fp64[] real[][] real[] number",
  function(j, momentum, power, normal, gradient, rate)
    momentum[j] = BETA_1 * momentum[j] + (1 - BETA_1) * gradient[j]
    power[j] = BETA_2 * power[j] + (1 - BETA_2) * gradient[j] ^ 2
    local step = rate * momentum[j] / (math.sqrt(power[j]) + EPSILON)
    normal[MEAN][j] = normal[MEAN][j] - step * (normal[UPPER][j] - normal[LOWER][j])
  end
)

---@param t ea.Task
---@return integer
local function size_of(t) return t.options.population or (2 * math.ceil(8 + math.sqrt(t.dim))) end

function openai_es.shape(t) return size_of(t), 1, { genes = NORMAL_GENES * t.dim } end

function openai_es.check(t)
  local size = t.given.population
  if size and size % 2 == 1 then
    errors.fail("%s: population: openai-es needs an even number, got %d", t.caller, size)
  end
end

---@param run ea.Run
---@param earlier? table the state of the run before this one
---@return number
local function decay_after(run, earlier)
  if earlier then
    local decayed = earlier.decay ^ earlier.generations < 0.5 -- and did not just start on a plateau
    return decayed and math.sqrt(earlier.decay) or earlier.decay
  end
  -- An estimate of the gradient needs about as many pairs as there are variables.
  return run.options.decay or math.exp(-1 / (30 + 8 * run.dim / size_of(run.task)))
end

function openai_es.start(run, last)
  if not last and run.start then return point.start(run) end
  local n, size, real, options = run.dim, size_of(run.task), run.precision, run.options
  local half, earlier = size / 2, last and last.decay and last
  run:check_room(((real == "fp32" and 4 or 8) * (size + half + 5) + 16) * n, size, "OpenAI-ES")
  local from = not earlier and run.start or point.in_box(run.task, point.draws(run), MARGIN)
  return {
    decay = decay_after(run, earlier),
    generations = 0,
    normal = distribution.new(run, from, options.sigma),
    momentum = run:array({ rows = n }),
    power = run:array({ rows = n }),
    last_slope = run:array({ rows = 1, type = "integer" }), -- when a pair's costs last differed
    scratch = {
      points = run:array({ rows = size, columns = n, type = real }),
      draws = run:array({ rows = half, columns = n, type = real }),
      ranks = run:array({ rows = size, type = "integer" }),
      weights = run:array({ rows = half, type = real }),
      gradient = run:array({ rows = n, type = real }),
    },
  }
end

function openai_es.ask(s, run)
  local w, half = s.scratch, s.scratch.draws.rows
  run:launch(sample, half, w.draws, w.points, w.points, s.normal, half, s.decay ^ s.generations)
  return w.points
end

function openai_es.tell(s, run, points, costs)
  local w, size, scale = s.scratch, points.rows, s.decay ^ s.generations
  s.generations = s.generations + 1
  local unbiased = math.sqrt(1 - BETA_2 ^ s.generations) / (1 - BETA_1 ^ s.generations)
  local rate = scale * run.options.learning_rate * unbiased
  local unit = 1 / (size * (size - 1))
  costs:rank(w.ranks)
  run:launch(
    weigh,
    size / 2,
    w.weights,
    s.last_slope,
    w.ranks,
    costs,
    size / 2,
    s.generations,
    unit
  )
  w.gradient:multiply(w.weights, w.draws)
  run:launch(adam, run.dim, s.momentum, s.power, s.normal, w.gradient, rate)
  s.done = scale * run.options.sigma < LEAST_SIGMA[run.precision]
end

---On a plateau there is no gradient to follow.
function openai_es.poll(s) s.done = s.done or s.last_slope:get()[1] < s.generations end

return openai_es
