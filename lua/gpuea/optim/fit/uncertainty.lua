-- What is known of a fit once its parameters are: residuals, covariance, and which parameters are
-- on a bound or not identified.
local bundled = require("gpuea.compute.bundled")
local levenberg = require("gpuea.optim.fit.levenberg")
local losses = require("gpuea.optim.fit.losses")

local uncertainty = {}

local HUGE, NAN, at = math.huge, 0 / 0, levenberg.at
local LINEAR, loss_at = losses.LINEAR, losses.at

-- A parameter is not identified if the others explain all but this share of its effect's square.
local LEAST_PIVOT = 1e-13
local SCALE_IN_MEDIANS = 3 -- which is two standard deviations of normal errors

local AT_BOUND, UNIDENTIFIED = 1, 2 -- the bits of a parameter's flags
uncertainty.AT_BOUND, uncertainty.UNIDENTIFIED = AT_BOUND, UNIDENTIFIED

---Sums the two numbers that `visit` makes of each weighted, squared residual that counts.
---@param values number[]
---@param y number[]
---@param weights number[]
---@param visit fun(square: number): number, number
---@return number first
---@return number second
local function each_square(values, y, weights, visit)
  local first, second = 0, 0
  for j = 1, #y do
    local a, b = visit(weights[j] * (y[j] - values[j]) ^ 2)
    local counts = y[j] == y[j] and weights[j] > 0
    first, second = first + (counts and a or 0), second + (counts and b or 0)
  end
  return first, second
end

-- The median is found by bisecting its logarithm.
local rescale = bundled.kernel(
  "fit.rescale",
  "integer[] fp64[] fp64[][] integer[] fp64[][] fp64[][] integer",
  function(i, ids, scales, rows, sets, y, weights, n)
    local set = sets[ids[i]]
    local values, own = rows[(i - 1) * (n + 1) + 1], weights[math.min(set, #weights)]
    local high, count = each_square(values, y[set], own, function(square) return square, 1 end)
    local low = 1e-24 * high
    for _ = 1, 16 do
      local middle = math.sqrt(low) * math.sqrt(high)
      local below = each_square(
        values,
        y[set],
        own,
        function(square) return square <= middle and 1 or 0, 0 end
      )
      if 2 * below > count + n then
        high = middle
      else
        low = middle
      end
    end
    scales[set] = high > 0 and high < HUGE and SCALE_IN_MEDIANS * math.sqrt(high) or 1
  end
)

-- A robust fit's variance is Huber's: the influences' mean square over their mean slope squared.
local measure = bundled.kernel(
  "fit.measure",
  "integer[] fp64[] fp64[] fp64[] fp64[][] integer[] fp64[][] "
    .. "fp64[][] fp64[] integer integer integer",
  function(i, ids, rss, freedom, variances, rows, sets, y, weights, scales, loss, n, free)
    local set = sets[ids[i]]
    local values, own = rows[(i - 1) * (n + 1) + 1], weights[math.min(set, #weights)]
    local sum, count = each_square(values, y[set], own, function(square) return square, 1 end)
    local influence, slopes = sum, count
    if loss ~= LINEAR then
      influence, slopes = each_square(values, y[set], own, function(square)
        local z = square / scales[set] ^ 2
        local _, slope, curvature = loss_at(loss, z)
        return square * slope ^ 2, slope + 2 * z * curvature
      end)
    end
    rss[set], freedom[set] = sum, count - free
    variances[set] = count > free
        and slopes > 0
        and influence / (count - free) * (count / slopes) ^ 2
      or HUGE
  end
)

local subtract = bundled.kernel(
  "fit.residuals",
  "integer[] fp64[][] fp64[][] integer[] fp64[][] integer",
  function(i, ids, residuals, rows, sets, y, n)
    local set = sets[ids[i]]
    for j = 1, #y[set] do
      residuals[set][j] = y[set][j] - rows[(i - 1) * (n + 1) + 1][j]
    end
  end
)

---The sweep operator (Goodnight, 1979). Sweeping all pivots gives the inverse, negated.
---@param matrix number[]
---@param n integer
---@param k integer
local function sweep(matrix, n, k)
  local pivot = matrix[at(n, k, k)]
  for a = 1, n do
    for b = 1, n do
      if a ~= k and b ~= k then
        matrix[at(n, a, b)] = matrix[at(n, a, b)]
          - matrix[at(n, a, k)] * matrix[at(n, k, b)] / pivot
      end
    end
  end
  for a = 1, n do
    local item = matrix[at(n, a, k)] / pivot
    matrix[at(n, a, k)], matrix[at(n, k, a)] = item, item
  end
  matrix[at(n, k, k)] = -1 / pivot
end

---Scales the normal equations to a unit diagonal, and sweeps the largest pivot until none is left.
---@param matrix number[]
---@param n integer
---@param box number[][]
---@param norms number[]
---@param swept number[]
local function invert(matrix, n, box, norms, swept)
  for k = 1, n do
    norms[k], swept[k] =
      box[1][k] < box[2][k] and matrix[at(n, k, k)] > 0 and 1 / math.sqrt(matrix[at(n, k, k)]) or 0,
      0
  end
  for a = 1, n do
    for b = 1, n do
      matrix[at(n, a, b)] = matrix[at(n, a, b)] * norms[a] * norms[b]
    end
  end
  for _ = 1, n do
    local chosen, largest = 0, LEAST_PIVOT
    for k = 1, n do
      if swept[k] == 0 and matrix[at(n, k, k)] > largest then
        chosen, largest = k, matrix[at(n, k, k)]
      end
    end
    if chosen == 0 then return end
    sweep(matrix, n, chosen)
    swept[chosen] = 1
  end
end

local conclude = bundled.kernel(
  "fit.conclude",
  "integer[] fp64[][] fp64[][] fp64[][] integer[][] fp64[] fp64[] "
    .. "fp64[] fp64[][] fp64[][] integer[] fp64[][] integer",
  function(
    i,
    ids,
    parameters,
    errors,
    covariance,
    flags,
    rss,
    freedom,
    variances,
    found,
    work,
    sets,
    box,
    absolute
  )
    local set, matrix, n = sets[ids[i]], found[i], #box[1]
    local norms, swept, lost = work[3 * i - 2], work[3 * i - 1], work[3 * i]
    local failed, variance =
      matrix[1] == HUGE or freedom[set] < 0, absolute > 0 and 1 or variances[set]
    invert(matrix, n, box, norms, swept)
    for a = 1, n do -- Those that can stand in for an unswept parameter are as unknown as it is.
      lost[a] = box[1][a] < box[2][a] and 1 - swept[a] or 0
      for b = 1, n do
        if swept[b] == 0 and math.abs(matrix[at(n, a, b)]) > 1e-4 then lost[a] = 1 end
      end
    end
    for a = 1, n do
      for b = 1, n do
        local item = swept[a] * swept[b] > 0
            and -variance * matrix[at(n, a, b)] * norms[a] * norms[b]
          or 0
        local unknown = lost[a] + lost[b] > 0 or variance == HUGE and swept[a] * swept[b] > 0
        covariance[set][(a - 1) * n + b] = failed and NAN or unknown and HUGE or item
      end
      local value, lower, upper = parameters[set][a], box[1][a], box[2][a]
      local spread = math.sqrt(covariance[set][(a - 1) * n + a])
      local vague = spread < HUGE
        and (
          spread > upper - lower or box[3][a] == 0 and spread > 1e4 * math.max(math.abs(value), 1)
        )
      local held = lower < upper and (value <= lower or value >= upper)
      flags[set][a] = failed and 0
        or (held and AT_BOUND or 0) + ((lost[a] > 0 or vague) and UNIDENTIFIED or 0)
      parameters[set][a], errors[set][a] = failed and NAN or value, spread
    end
    if failed then rss[set] = NAN end
  end
)

---Sets the scale of each busy search's loss from the residuals at its trial point.
---@param solver ea.Levenberg
function uncertainty.rescale(solver)
  local problem = solver.problem
  solver:each_chunk(false, function(ids)
    -- stylua: ignore
    bundled.launch(problem, rescale, ids.rows, ids, problem.scales, solver.rows, solver.sets,
      problem.y, problem.weights, problem.task.dim)
  end)
end

---Describes each busy search's data set at its trial point.
---@param solver ea.Levenberg
---@param fits ea.Fits
function uncertainty.describe(solver, fits)
  local problem, task = solver.problem, solver.problem.task
  local variances = solver.space:array({ rows = problem.y.rows })
  -- stylua: ignore
  solver:each_chunk(true, function(ids)
    bundled.launch(problem, measure, ids.rows, ids, fits.rss, fits.degrees_of_freedom, variances,
      solver.rows, solver.sets, problem.y, problem.weights, problem.scales, problem.loss, task.dim,
      task.free)
    if fits.residuals then
      bundled.launch(problem, subtract, ids.rows, ids, fits.residuals, solver.rows, solver.sets,
        problem.y, task.dim)
    end
    solver:accumulate(ids, LINEAR)
    bundled.launch(problem, conclude, ids.rows, ids, fits.parameters, fits.errors, fits.covariance,
      fits.flags, fits.rss, fits.degrees_of_freedom, variances, solver.found, solver.work,
      solver.sets, problem.box, task.absolute_weights and 1 or 0)
  end)
  variances:free()
end

return uncertainty
