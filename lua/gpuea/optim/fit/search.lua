-- The global search of a fit. Each data set has a population of local minima. In a round, each
-- member starts a Levenberg-Marquardt search, either afresh or from a good member with some
-- parameters drawn anew, and moves to its end if that is better.
local bundled = require("gpuea.compute.bundled")
local levenberg = require("gpuea.optim.fit.levenberg")
local linearity = require("gpuea.optim.fit.linearity")
local output = require("gpuea.base.output")

local search = {}

local HUGE, at = math.huge, levenberg.at
local COST, CONVERGED, ROUGHNESS = levenberg.COST, levenberg.CONVERGED, 3 -- a member's columns
-- A data set's progress has its least cost, its rounds without a gain, and its best member.
local BEST, IDLE, LEADER = 1, 2, 3
local SAME_COST, FRESH_SHARE, TOURNAMENT, MOST_ROUNDS, PROBES = 1e-6, 0.35, 6, 60, 16

---@type ea.Descent
local EXPLORE = { iterations = 40, tolerance = 1e-8, damping = 0.1, caution = 1, precise = false }

---@param count integer
---@return integer
local function pick(count) return math.floor(math.random() * count) + 1 end

---A value that the data suggest, as a position, a width, a rate, a height or a plain number.
---@param x number[]
---@param y number[]
---@return number
local function suggested(x, y)
  local j, other, kind = pick(#x), pick(#x), math.random()
  local sign, factor = math.random() < 0.7 and 1 or -1, 10 ^ (2 * math.random() - 1)
  local gap = math.abs(x[j] - x[other])
  if kind < 0.25 then return x[j] end
  if kind < 0.45 then return sign * 0.3 * gap * factor end
  if kind < 0.7 then return sign * 3 / gap * factor ^ 1.5 end
  if kind < 0.8 then return sign * y[j] * factor end
  return sign * factor ^ (kind < 0.9 and 1 or 6)
end

---In a wide box, the magnitude of a parameter is as unknown as its digits.
---@param lower number
---@param upper number
---@return number
local function in_box(lower, upper)
  local u, kind, negative = math.random(), math.random(), math.random() < 0.5
  if kind < 0.25 and upper - lower < HUGE then return lower + u * (upper - lower) end
  negative = upper <= 0 or negative and lower < 0
  local near, far = math.max(negative and -upper or lower, 0), negative and -lower or upper
  local size = far < HUGE and (far - near) * 1e-7 ^ (u * (kind < 0.6 and 0.6 or 1))
    or 10 ^ (8 * u - 4)
  return negative and -near - size or near + size
end

---@param lower number
---@param upper number
---@param x number[]
---@param y number[]
---@return number
local function drawn(lower, upper, x, y)
  local value, other = suggested(x, y), in_box(lower, upper)
  local fits = value > lower and value < upper and value ~= 0
  if fits and (math.random() < 0.5 or upper - lower > 1e9) then return value end
  return math.min(math.max(other, lower), upper)
end

---@param members number[][]
---@param first integer
---@param size integer
---@return integer
local function tournament(members, first, size)
  local winner = first + pick(size)
  for _ = 2, TOURNAMENT do
    local rival = first + pick(size)
    if members[rival][COST] < members[winner][COST] then winner = rival end
  end
  return winner
end

-- In the first round, the first member starts from the data set's parameters, unless they are NaN.
local breed = bundled.kernel(
  "fit.breed",
  "fp64[][] fp64[][] integer[] integer[] fp64[][] fp64[][] fp64[][] fp64[][] "
    .. "fp64[][] fp64[][] fp64[][] integer integer integer integer integer",
  function(
    s,
    trial,
    units,
    busy,
    sets,
    minima,
    members,
    progress,
    parameters,
    box,
    x,
    y,
    offset,
    size,
    inputs_a_set,
    round,
    patience
  )
    local group, n = math.floor((s - 1) / size) + 1, #box[1]
    local set, first = offset + group, (group - 1) * size
    busy[s], sets[s] =
      set <= #y and (round == 1 or progress[group][IDLE] < patience) and 1 or 0, set
    if busy[s] == 0 then return end
    local parent, share = s, 1
    if round == 1 then
      members[s][COST] = HUGE
    elseif math.random() > FRESH_SHARE then
      parent = math.random() < 0.3 and math.floor(progress[group][LEADER])
        or tournament(members, first, size)
      local goes_on = members[parent][CONVERGED] == 0 and math.random() < 0.3
      share = members[parent][COST] == HUGE and 1 or goes_on and 0 or 0.1 + 0.5 * math.random()
    end
    local surely = share > 0 and pick(n) or 0
    for k = 1, n do
      local value = minima[parent][k]
      if k == surely or math.random() < share then
        local input = (set - 1) * inputs_a_set + pick(inputs_a_set > 0 and inputs_a_set or #x)
        local nearby = value * 4 ^ (2 * math.random() - 1)
        local stays = share < 1
          and math.random() < 0.3
          and nearby > box[1][k]
          and nearby < box[2][k]
        value = stays and nearby or drawn(box[1][k], box[2][k], x[input], y[set])
      end
      local given = parameters[set][k]
      trial[s][k], units[s][k] =
        round == 1 and s == first + 1 and given == given and given or value, 0
    end
  end
)

---Of two minima that fit alike, such as a frequency and its alias, the one is simpler whose model
---is less sensitive to the digits of its parameters, and else the one with fewer minus signs.
---@param point number[]
---@param normal number[]
---@return number
local function roughness(point, normal)
  local n, sum = #point, 0
  for k = 1, n do
    local sensitivity = point[k] ^ 2 * normal[at(n, k, k)] / normal[#normal]
    sum = sum
      + (sensitivity < HUGE and math.log(1 + sensitivity) or 0)
      + (point[k] < 0 and 0.05 or 0)
  end
  return sum
end

local keep = bundled.kernel(
  "fit.keep",
  "fp64[][] fp64[][] fp64[][] fp64[][] fp64[][]",
  function(s, minima, members, points, states, normals)
    if states[s][COST] >= members[s][COST] then return end
    for k = 1, #points[s] do
      minima[s][k] = points[s][k]
    end
    members[s][COST], members[s][CONVERGED] = states[s][COST], states[s][CONVERGED]
    members[s][ROUGHNESS] = roughness(points[s], normals[s])
  end
)

local review = bundled.kernel(
  "fit.review",
  "fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] integer integer integer",
  function(group, progress, parameters, minima, members, normals, offset, size, round)
    local first, own = (group - 1) * size, progress[group]
    local leader = first + 1
    for s = first + 2, first + size do
      if members[s][COST] < members[leader][COST] then leader = s end
    end
    local cost = members[leader][COST]
    local margin = SAME_COST * cost + 1e-26 * normals[leader][#normals[leader]]
    for s = first + 1, first + size do
      local ties = members[s][COST] <= cost + margin and members[s][CONVERGED] > 0
      if ties and members[s][ROUGHNESS] < members[leader][ROUGHNESS] then leader = s end
    end
    local gains = round == 1 or cost < HUGE and cost + margin < own[BEST]
    own[BEST], own[IDLE], own[LEADER] = cost, gains and 0 or own[IDLE] + 1, leader
    for k = 1, cost < HUGE and #minima[1] or 0 do
      parameters[offset + group][k] = minima[leader][k]
    end
  end
)

---Sets each data set's row of `parameters` to the best minimum that it finds, if the model has a
---value anywhere. Items that are not NaN make one of the starts.
---@param problem ea.FitProblem
---@param parameters ea.Array
---@param size integer starts for each data set in a round
function search.run(problem, parameters, size)
  local task, sets = problem.task, problem.y.rows
  local groups = math.min(sets, math.ceil(levenberg.capacity(task.dim) / size))
  local solver = levenberg.new(problem, groups * size)
  local minima = solver.space:array({ like = solver.point })
  local members = solver.space:array({ rows = solver.count, columns = ROUGHNESS })
  local progress = solver.space:array({ rows = groups, columns = LEADER })
  local patience = 2 + math.ceil(task.dim / 2)
  for offset = 0, sets - 1, groups do
    local used = math.min(groups, sets - offset)
    for round = 1, MOST_ROUNDS do
      output.progress("fitting: data set %d of %d, round %d", offset + 1, sets, round)
      problem.round = problem.round + 1
      -- stylua: ignore
      bundled.launch(problem, breed, solver.count, solver.trial, solver.units, solver.busy,
        solver.sets, minima, members, progress, parameters, problem.box, problem.x, problem.y,
        offset, size, task.inputs_a_set, round, patience)
      if solver.busy:max() == 0 then break end
      if offset == 0 and round == 1 then
        linearity.mark(problem, solver.trial:slice(1, math.min(PROBES, solver.count)):get())
      end
      solver:run(EXPLORE)
      bundled.launch(
        problem,
        keep,
        used * size,
        minima,
        members,
        solver.point,
        solver.state,
        solver.normal
      )
      bundled.launch(
        problem,
        review,
        used,
        progress,
        parameters,
        minima,
        members,
        solver.normal,
        offset,
        size,
        round
      )
    end
  end
  output.clear_progress()
  solver:free()
end

return search
