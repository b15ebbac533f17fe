-- The steps that full.lua and diagonal.lua share. Each of those spreads one run of active CMA-ES
-- over a whole device, and follows the same algorithm as kernels/optim/cmaes_steps.h.
local bundled = require("gpuea.compute.bundled")
local distribution = require("gpuea.optim.methods.distribution")
local rates = require("gpuea.optim.methods.cmaes.rates")
local restarts = require("gpuea.optim.methods.restarts")

local large = {}

local MEAN, LOWER, UPPER = distribution.MEAN, distribution.LOWER, distribution.UPPER

-- These are the items of the list `head`. Its costs are of recent generations: each one's best over
-- a short window, and the best and the median over a long window and over the one before it.
local SIGMA, STALLED, RECENT_LOW, RECENT_HIGH = 1, 2, 3, 4
local WINDOW_END, WINDOW_BEST, WINDOW_MEDIAN, EARLIER_BEST, EARLIER_MEDIAN = 5, 6, 7, 8, 9
-- These are the items of `status`. The second is the last generation with a deviation of any size.
local STOPPED, MOVED = 1, 2

large.SIGMA, large.STALLED, large.STOPPED = SIGMA, STALLED, STOPPED

---Gives each individual the weights of its rank, and lists the costs from the least up.
local weigh = bundled.kernel(
  "cmaes.weigh",
  "real[] real[] fp64[] integer[] fp64[] real[] fp64[] integer",
  function(i, mean_weights, covariance_weights, ranked, ranks, costs, lengths, weights, n)
    local weight = weights[ranks[i]]
    ranked[ranks[i]] = costs[i]
    mean_weights[i] = math.max(weight, 0)
    covariance_weights[i] = weight > 0 and weight or weight * n / (lengths[i] + 1e-30)
  end
)

---Adds up one variable's weighted draws, and their weighted squares, over one part of the rows.
local add_parts = bundled.kernel(
  "cmaes.add_parts",
  "real[][] real[][] real[][] real[] real[] integer integer",
  function(i, sums, square_sums, draws, mean_weights, covariance_weights, size, part_size)
    local n = #draws[1]
    local part, j = math.floor((i - 1) / n), (i - 1) % n + 1
    local row, last = part * part_size + 1, math.min((part + 1) * part_size, size)
    local sum, square_sum = 0, 0
    while row <= last do -- A team would share a `for` loop, and its reads would then be scattered.
      local z = draws[row][j]
      sum, square_sum = sum + mean_weights[row] * z, square_sum + covariance_weights[row] * z * z
      row = row + 1
    end
    sums[part + 1][j], square_sums[part + 1][j] = sum, square_sum
  end
)

---Adds up the parts, and extends the evolution path of sigma.
local recombine = bundled.kernel(
  "cmaes.recombine",
  "fp64[] fp64[] fp64[] real[][] real[][] integer number number",
  function(j, mean_draw, mean_square, sigma_path, sums, square_sums, parts, rate, gain)
    local sum, square_sum = 0, 0
    for part = 1, parts do
      sum, square_sum = sum + sums[part][j], square_sum + square_sums[part][j]
    end
    mean_draw[j], mean_square[j] = sum, square_sum
    sigma_path[j] = (1 - rate) * sigma_path[j] + gain * sum
  end
)

---Says whether the costs no longer differ, or have settled far above `bar`.
local function is_flat(head, ranked, size, n, generation, bar)
  local low, high = math.min(ranked[1], head[RECENT_LOW]), math.max(ranked[1], head[RECENT_HIGH])
  local due = generation % math.min(10 + math.floor(30 * n / size), 200) == 0
  head[RECENT_LOW], head[RECENT_HIGH] = due and math.huge or low, due and -math.huge or high
  high = math.max(ranked[math.floor(size * 3 / 4) + 1], high)
  local spread = high - low
  return due and (high == low or spread <= 1e-5 * (low - bar) or spread <= 1e-13 * math.abs(low))
end

---Says whether neither the best cost nor the median has improved for a long time.
local function stagnates(head, ranked, size, n, generation)
  local best = math.min(ranked[1], head[WINDOW_BEST])
  local median = math.min(ranked[math.floor(size / 2) + 1], head[WINDOW_MEDIAN])
  head[WINDOW_BEST], head[WINDOW_MEDIAN] = best, median
  if generation < head[WINDOW_END] then return false end
  local better = best < head[EARLIER_BEST] or median < head[EARLIER_MEDIAN]
  head[EARLIER_BEST], head[EARLIER_MEDIAN] = best, median
  head[WINDOW_BEST], head[WINDOW_MEDIAN] = math.huge, math.huge
  head[WINDOW_END] = head[WINDOW_END] + math.max(generation / 5, 60 + 15 * n / size)
  return not better and generation > 1
end

---Adapts sigma to the length of its path, and applies the rules for stopping. If sigma grows fast,
---the covariance's path stalls, which is the tutorial's h_sigma = 0.
local adapt = bundled.kernel(
  "cmaes.adapt",
  "fp64[] integer[] fp64[] fp64[] integer integer number number number",
  function(_, head, status, sigma_path, ranked, size, generation, rate, damping, bar)
    local n, square = #sigma_path, 0
    for j = 1, n do
      square = square + sigma_path[j] ^ 2
    end
    local ratio = math.sqrt(square / n) / (1 - 1 / (4 * n) + 1 / (21 * n * n))
    local stalled = ratio >= (1.4 + 2 / (n + 1)) * math.sqrt(1 - (1 - rate) ^ (2 * generation))
    local sigma = head[SIGMA] * math.exp(math.min(rate / damping * (ratio - 1), 1))
    head[SIGMA], head[STALLED] = sigma, stalled and 1 or 0
    local flat = is_flat(head, ranked, size, n, generation, bar)
    local stagnant = stagnates(head, ranked, size, n, generation)
    if flat or stagnant or not (sigma > 1e-100 and sigma < 1e100) then status[STOPPED] = 1 end
  end
)

---For kernels. Keeps a variable's standard deviation between its floor and its range.
---@param j integer
---@param unit number the deviation if the variable's scale were 1
---@param tiny number the share of the mean below which a deviation counts as none
---@return number # the variable's new scale
function large.rescale(j, unit, scales, floors, normal, status, generation, tiny)
  local range, deviation = normal[UPPER][j] - normal[LOWER][j], unit * scales[j]
  if deviation > tiny * (math.abs(normal[MEAN][j]) + 1e-3 * range) then
    status[MOVED] = generation
  end
  if deviation > range or deviation < floors[j] then
    scales[j] = math.min(math.max(deviation, floors[j]), range) / unit
  end
  return scales[j]
end

---@param run ea.Run
---@param size integer
---@return table # the arrays that do not outlast a generation
local function new_scratch(run, size)
  local n, real, parts = run.dim, run.precision, math.ceil(size / math.ceil(math.sqrt(size)))
  return {
    draws = run:array({ rows = size, columns = n, type = real }),
    points = run:array({ rows = size, columns = n, type = real }),
    lengths = run:array({ rows = size, type = real }), -- the squared length of each draw
    ranks = run:array({ rows = size, type = "integer" }),
    ranked = run:array({ rows = size }),
    mean_weights = run:array({ rows = size, type = real }),
    covariance_weights = run:array({ rows = size, type = real }),
    sums = run:array({ rows = parts, columns = n, type = real }),
    square_sums = run:array({ rows = parts, columns = n, type = real }),
    mean_draw = run:array({ rows = n }),
    mean_square = run:array({ rows = n }),
  }
end

---@param run ea.Run
---@param r ea.CmaRun
---@param diagonal boolean
---@return table state without its covariance
function large.new(run, r, diagonal)
  local function list(values) return run:array({ values = values }) end
  local ranges, none = {}, math.huge
  for j = 1, run.dim do
    ranges[j] = run.upper[j] - run.lower[j]
  end
  local own_rates, weights = rates.of(run.dim, r.size, diagonal)
  return {
    runs = { r },
    rates = own_rates,
    weights = list(weights),
    normal = distribution.new(run, r.mean, r.sigma),
    scales = list(ranges), -- A deviation is sigma, times this, times the root of the variance.
    floors = list(restarts.least_deviations(run.task)),
    sigma_path = run:array({ rows = run.dim }),
    path = run:array({ rows = run.dim }),
    head = list({ r.sigma, 0, none, -none, 0, none, none, none, none }),
    status = run:array({ rows = 2, type = "integer" }),
    scratch = new_scratch(run, r.size),
  }
end

---Counts the generation, ranks it, finds its mean draw and adapts sigma.
---@param s table
---@param run ea.Run
---@param costs ea.Array
function large.select(s, run, costs)
  local r, w, c, n = s.runs[1], s.scratch, s.rates, run.dim
  local size, parts = r.size, w.sums.rows
  r.generations = r.generations + 1
  s.done = (r.generations + 1) * size > r.budget
  costs:rank(w.ranks)
  -- stylua: ignore start
  run:launch(weigh, size,
    w.mean_weights, w.covariance_weights, w.ranked, w.ranks, costs, w.lengths, s.weights, n)
  run:launch(add_parts, parts * n,
    w.sums, w.square_sums, w.draws, w.mean_weights, w.covariance_weights,
    size, math.ceil(size / parts))
  run:launch(recombine, n,
    w.mean_draw, w.mean_square, s.sigma_path, w.sums, w.square_sums, parts, c.sigma, c.sigma_gain)
  run:launch(adapt, 1,
    s.head, s.status, s.sigma_path, w.ranked, size, r.generations, c.sigma, c.damping, r.bar)
  -- stylua: ignore end
end

---@param s table
function large.poll(s)
  local status = s.status:get()
  s.done = s.done or status[STOPPED] ~= 0 or status[MOVED] < s.runs[1].generations
end

return large
