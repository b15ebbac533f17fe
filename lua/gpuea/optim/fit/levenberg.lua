-- Any number of Levenberg-Marquardt searches at once, each from its own start and for its own data
-- set. An iteration evaluates the model, forms the normal equations, and takes a step within the
-- bounds. It takes a chunk of searches at a time, so that their derivatives stay in the cache.
--
-- Parameters on which the model depends linearly are hardly damped, and before a step is rejected
-- they are solved for again at its end. Like variable projection, that follows curved valleys.
local bundled = require("gpuea.compute.bundled")
local jacobian = require("gpuea.optim.fit.jacobian")
local losses = require("gpuea.optim.fit.losses")
local workspace = require("gpuea.optim.workspace")

local levenberg = {}

local HUGE, EPSILON, LEAST_DAMPING = math.huge, 2 ^ -52, 1e-15
local LINEAR, loss_at = losses.LINEAR, losses.at
local CACHED_ITEMS, MOST_CHUNK_ITEMS, MOST_STATE_ITEMS = 2 ^ 16, 2 ^ 26, 2 ^ 22

-- The columns of a search's state. The cost is infinite if the model had no value at the start.
local COST, CONVERGED, ITERATIONS, DAMPING, GROWTH, PREDICTED, REPAIRING = 1, 2, 3, 4, 5, 6, 7
levenberg.COST, levenberg.CONVERGED, levenberg.ITERATIONS = COST, CONVERGED, ITERATIONS

---The normal equations are a symmetric matrix of weighted sums of products, in which 0 stands for
---the residuals and k for the derivatives by a parameter. The sum for (0, 0) is replaced by the
---cost, and one more item at the end has the sum of the squared outputs.
---@param n integer
---@param a integer
---@param b integer
---@return integer
local function at(n, a, b) return a * (n + 1) + b + 1 end
levenberg.at = at

local accumulate = bundled.kernel(
  "fit.accumulate",
  "integer[] fp64[][] fp64[][] fp64[][] integer[] fp64[][] fp64[][] fp64[] integer integer",
  function(i, ids, found, rows, factors, sets, y, weights, scales, loss, n)
    local set, first, m = sets[ids[i]], (i - 1) * (n + 1) + 1, #y[1]
    local own, cost, size = math.min(set, #weights), 0, 0
    for j = 1, m do
      local output = y[set][j]
      local factor = output == output and math.sqrt(weights[own][j]) or 0
      local residual = factor > 0 and (output - rows[first][j]) * factor or 0
      rows[first][j], factors[i][j] = residual, factor
      cost, size = cost + residual * residual, size + (factor > 0 and (output * factor) ^ 2 or 0)
    end
    if loss ~= LINEAR and cost < HUGE then -- iteratively reweighted least squares
      local square = scales[set] ^ 2
      cost = 0
      for j = 1, m do
        local value, slope = loss_at(loss, rows[first][j] ^ 2 / square)
        rows[first][j], factors[i][j] =
          rows[first][j] * math.sqrt(slope), factors[i][j] * math.sqrt(slope)
        cost = cost + square * value
      end
    end
    for a = 1, n do
      for j = 1, m do -- A derivative such as that of x ^ b at x = 0 comes out as NaN.
        local slope = rows[first + a][j] * factors[i][j]
        rows[first + a][j] = math.abs(slope) < HUGE and slope or 0
      end
      for b = 0, a do
        local sum = 0
        for j = 1, m do
          sum = sum + rows[first + a][j] * rows[first + b][j]
        end
        found[i][at(n, a, b)], found[i][at(n, b, a)] = sum, sum
        cost = sum < HUGE and cost or HUGE
      end
    end
    found[i][1], found[i][#found[i]] = cost < HUGE and cost or HUGE, size
  end
)

---Solves the damped equations for the free parameters by Cholesky's method, given the steps of the
---others. A parameter that the earlier ones can stand in for stays where it is. After `first`, the
---rows of `work` are n for the factor, and then the step, the free parameters and the damping.
---@param n integer
---@param normal number[]
---@param work number[][]
---@param first integer
local function solve(n, normal, work, first)
  local step, free, damping = work[first + n + 1], work[first + n + 2], work[first + n + 3]
  for a = 1, n do
    if free[a] > 0 then
      local row, pivot, rest =
        work[first + a], normal[at(n, a, a)] + damping[a], normal[at(n, a, 0)]
      for b = 1, a - 1 do
        local sum = 0
        if free[b] > 0 then
          sum = normal[at(n, a, b)]
          for c = 1, b - 1 do
            sum = sum - row[c] * work[first + b][c]
          end
          sum = sum * work[first + b][b]
        end
        row[b], pivot, rest = sum, pivot - sum * sum, rest - sum * step[b]
      end
      for b = 1, n do
        if free[b] == 0 then rest = rest - normal[at(n, a, b)] * step[b] end
      end
      row[a] = pivot > 4 * EPSILON * normal[at(n, a, a)] and 1 / math.sqrt(pivot) or 0
      step[a] = rest * row[a]
    end
  end
  for a = n, 1, -1 do
    if free[a] > 0 then
      local rest = step[a]
      for b = a + 1, n do
        if free[b] > 0 then rest = rest - work[first + b][a] * step[b] end
      end
      step[a] = rest * work[first + a][a]
    end
  end
end

---Sets `to`, which may be `from`, to the end of a step. A parameter that would leave the box is
---held at its bound, and the others are solved for again. A `lambda` below 0 moves only the linear
---parameters.
---@param normal number[]
---@param from number[]
---@param to number[]
---@param box number[][]
---@param metric number[]
---@param lambda number
---@param work number[][]
---@param first integer
---@return number # by how much the cost should fall
local function propose(normal, from, to, box, metric, lambda, work, first)
  local n, lower, upper, linear = #from, box[1], box[2], box[3]
  local step, free, damping = work[first + n + 1], work[first + n + 2], work[first + n + 3]
  for k = 1, n do
    local pull = normal[at(n, k, 0)]
    local held = from[k] <= lower[k] and pull <= 0 or from[k] >= upper[k] and pull >= 0
    step[k], free[k] =
      0, (held or normal[at(n, k, k)] == 0 or lambda < 0 and linear[k] == 0) and 0 or 1
    damping[k] = lambda < 0 and 0
      or lambda * metric[k] * (linear[k] > 0 and math.min(1, 1e-4 * lambda) or 1)
  end
  repeat
    solve(n, normal, work, first)
    local nearest, share = 0, 1
    for k = 1, n do
      local room = (step[k] < 0 and lower[k] or upper[k]) - from[k]
      if free[k] > 0 and math.abs(room) < share * math.abs(step[k]) then
        nearest, share = k, room / step[k]
      end
    end
    if nearest > 0 then
      step[nearest], free[nearest] =
        (step[nearest] < 0 and lower[nearest] or upper[nearest]) - from[nearest], 0
    end
  until nearest == 0
  local fall = 0
  for a = 1, n do
    local pull = 2 * normal[at(n, a, 0)]
    for b = 1, n do
      pull = pull - normal[at(n, a, b)] * step[b]
    end
    fall = fall + pull * step[a]
    local value = math.min(math.max(from[a] + step[a], lower[a]), upper[a])
    to[a] = free[a] > 0 and value or step[a] < 0 and lower[a] or step[a] > 0 and upper[a] or value
  end
  return fall
end

---A `caution` above 0 also damps changes that are large beside a parameter's value, which would
---take a poor start to where the model is flat.
---@param found number[]
---@param normal number[]
---@param trial number[]
---@param point number[]
---@param metric number[]
---@param units number[]
---@param caution number
---@param memory number
local function accept(found, normal, trial, point, metric, units, caution, memory)
  local n = #point
  for k = 1, #found do
    normal[k] = found[k]
  end
  for k = 1, n do
    local curvature = found[at(n, k, k)]
    local relative = caution * found[1] / trial[k] ^ 2
    point[k], units[k] = trial[k], curvature > 0 and math.sqrt(found[#found] / curvature) or HUGE
    metric[k] = math.max(
      curvature + (relative < HUGE and relative or 0),
      memory > 0 and memory * metric[k] or 0
    )
  end
end

---@param normal number[]
---@return number # about how far rounding errors in the residuals move the cost
local function noise_of(normal)
  return 4 * EPSILON * math.sqrt(normal[1]) * math.sqrt(normal[#normal])
end

local advance = bundled.kernel(
  "fit.advance",
  "integer[] integer[] fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] "
    .. "fp64[][] fp64[][] fp64[][] fp64[][] integer number number",
  function(
    i,
    ids,
    busy,
    states,
    found,
    normals,
    trials,
    points,
    metrics,
    units,
    work,
    box,
    most,
    tolerance,
    caution
  )
    local s, first = ids[i], (i - 1) * (#box[1] + 3)
    local state, normal, trial, point, metric =
      states[s], normals[s], trials[s], points[s], metrics[s]
    local cost, fresh, repaired = found[i][1], state[ITERATIONS] == 0, state[REPAIRING] > 0
    local fall, lambda, predicted = state[COST] - cost, state[DAMPING], state[PREDICTED]
    -- Close to a minimum, the gradient can still tell the way when the cost no longer can.
    local blind = not fresh and predicted <= noise_of(normal)
    local accepted = fresh or fall > 0 or blind and -fall <= noise_of(normal)
    state[ITERATIONS], state[REPAIRING] = state[ITERATIONS] + 1, 0
    if accepted then
      accept(
        found[i],
        normal,
        trial,
        point,
        metric,
        units[s],
        caution,
        state[ITERATIONS] > 2 and 0.5 or 0
      )
      state[COST] = cost
    end
    if state[COST] == HUGE or state[ITERATIONS] >= most then
      busy[s] = 0
      return
    end
    if cost < HUGE and (fresh and caution > 0 or not (accepted or repaired)) then
      local gain = propose(found[i], trial, trial, box, metric, -1, work, first)
      if gain > 0 and (fresh or gain * (1 + 1e-8) > -fall) then
        state[REPAIRING] = 1
        return
      end
    end
    if not accepted then
      lambda, state[GROWTH] = lambda * state[GROWTH], 2 * state[GROWTH]
    elseif predicted < HUGE then -- Nielsen's rule (1999)
      lambda, state[GROWTH] =
        lambda * math.max(0.1, blind and 0 or 1 - (2 * fall / predicted - 1) ^ 3), 3
    end
    local goal = tolerance * state[COST] + EPSILON ^ 2 * normal[#normal]
    local least = math.max(goal, noise_of(normal))
    local expected
    repeat -- A step may promise little only because it is damped.
      lambda = math.max(lambda, LEAST_DAMPING)
      expected = propose(normal, point, trial, box, metric, lambda, work, first)
      local settled = expected > least or not accepted or lambda == LEAST_DAMPING
      if not settled then lambda = 1e-3 * lambda end
    until settled
    local stalled = math.abs(expected) <= least and (not accepted or expected > 0.9 * predicted)
    if stalled or math.abs(expected) <= goal or lambda > 1e30 then
      busy[s], state[CONVERGED] = 0, 1
    end
    state[DAMPING], state[PREDICTED] = lambda, math.abs(expected)
  end
)

local reset = bundled.kernel(
  "fit.reset",
  "fp64[][] integer[] number",
  function(s, states, busy, lambda)
    if busy[s] == 0 then return end
    local state = states[s]
    state[COST], state[CONVERGED], state[ITERATIONS], state[REPAIRING] = HUGE, 0, 0, 0
    state[DAMPING], state[GROWTH], state[PREDICTED] = lambda, 3, HUGE
  end
)

---To start a search, set its row of `trial`, `sets`, `busy` and `units`, which may be 0 if they are
---not known: see jacobian.lua. It ends at its row of `point`.
---@class (private) ea.Levenberg
---@field problem ea.FitProblem
---@field space ea.Workspace
---@field count integer searches
---@field chunk integer those that are evaluated together
---@field [string] ea.Array
local Levenberg = {}
Levenberg.__index = Levenberg

---@param dim integer
---@return integer # how many searches a solver should have at most
function levenberg.capacity(dim) return math.ceil(MOST_STATE_ITEMS / (dim + 2) ^ 2) end

---@param problem ea.FitProblem
---@param count integer
---@return ea.Levenberg
function levenberg.new(problem, count)
  local on, n, m = problem.device, problem.task.dim, problem.y.columns
  local width = problem.task.exact and 1 or 2 * n + 1
  local items = (n + 1 + width) * m -- for each search of a chunk
  local cached = on.name == "cpu" and math.ceil(CACHED_ITEMS / items) * on.threads or count
  local chunk = math.min(count, cached, math.ceil(MOST_CHUNK_ITEMS / items))
  local space = workspace.new(on)
  local function reals(rows, columns) return space:array({ rows = rows, columns = columns }) end
  local function integers(rows) return space:array({ rows = rows, type = "integer" }) end
  -- stylua: ignore
  return setmetatable({
    problem = problem, space = space, count = count, chunk = chunk,
    trial = reals(count, n), point = reals(count, n), metric = reals(count, n),
    units = reals(count, n), state = reals(count, REPAIRING),
    normal = reals(count, at(n, n, n) + 1),
    sets = integers(count), busy = integers(count), ids = integers(count), active = integers(1),
    points = reals(chunk * width, n + 1), values = width > 1 and reals(chunk * width, m) or nil,
    rows = reals(chunk * (n + 1), m), factors = reals(chunk, m),
    found = reals(chunk, at(n, n, n) + 1), work = reals(chunk * (n + 3), n),
  }, Levenberg)
end

---Evaluates the busy searches at their trial points, and calls `use` for each chunk of them.
---@param precise boolean
---@param use fun(ids: ea.Array)
---@return boolean # whether any was busy
function Levenberg:each_chunk(precise, use)
  self.busy:nonzero(self.ids, self.active)
  local active = self.active:get()[1]
  for first = 1, active, self.chunk do
    local ids = workspace.slice(self.ids, first, math.min(first + self.chunk - 1, active))
    jacobian.evaluate(self, ids, precise)
    use(ids)
  end
  return active > 0
end

---Turns a chunk's `rows` into the normal equations, in `found`.
---@param ids ea.Array
---@param loss integer
function Levenberg:accumulate(ids, loss)
  local problem = self.problem
  -- stylua: ignore
  bundled.launch(problem, accumulate, ids.rows, ids, self.found, self.rows, self.factors, self.sets,
    problem.y, problem.weights, problem.scales, loss, problem.task.dim)
end

---@class (private) ea.Descent
---@field iterations integer at most
---@field tolerance number it ends when no step promises this share of the cost
---@field damping number at first
---@field caution number see `accept`
---@field precise boolean whether differences are central

---Takes each busy search from its trial point to a minimum.
---@param how ea.Descent
function Levenberg:run(how)
  local problem = self.problem
  bundled.launch(problem, reset, self.count, self.state, self.busy, how.damping)
  local function step(ids)
    self:accumulate(ids, problem.loss)
    -- stylua: ignore
    bundled.launch(problem, advance, ids.rows, ids, self.busy, self.state, self.found, self.normal,
      self.trial, self.point, self.metric, self.units, self.work, problem.box, how.iterations,
      how.tolerance, how.caution)
  end
  repeat
    local busy = self:each_chunk(how.precise, step)
  until not busy
end

function Levenberg:free() self.space:sweep() end

return levenberg
