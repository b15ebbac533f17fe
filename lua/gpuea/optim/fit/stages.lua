-- The stages of a fit, on arrays: a global search, a precise descent from its best point, and the
-- uncertainty of the result.
local bundled = require("gpuea.compute.bundled")
local jacobian = require("gpuea.optim.fit.jacobian")
local levenberg = require("gpuea.optim.fit.levenberg")
local linearity = require("gpuea.optim.fit.linearity")
local losses = require("gpuea.optim.fit.losses")
local search = require("gpuea.optim.fit.search")
local tables = require("gpuea.base.tables")
local uncertainty = require("gpuea.optim.fit.uncertainty")

local stages = {}

local CONVERGED = levenberg.CONVERGED
local SEARCHED_POINTS = 2048 -- The global search takes a sample of any more.
local BRIEF_POINTS = 5000 -- LuaJIT fits so many from a given start sooner than a compiler builds.
local RESCALINGS = 5

---@type ea.Descent
local ROUGH = { iterations = 200, tolerance = 1e-9, damping = 1e-3, caution = 1, precise = false }
---@type ea.Descent
local PRECISE =
  { iterations = 2000, tolerance = 1e-18, damping = 1e-3, caution = 0, precise = true }

---A task with its data, or a sample of them, on the device. It is also the launcher of its kernels.
---@class (private) ea.FitProblem: ea.Launcher
---@field task ea.FitTask
---@field x ea.Array a row for each input, or for each input of each data set
---@field y ea.Array a row for each data set
---@field weights ea.Array one row, or one for each data set
---@field box ea.Array the lower bounds, the upper ones, and 1 for each linear parameter
---@field loss integer
---@field scales ea.Array of the loss, for each data set
---@field units ea.Array of the parameters, as each data set's last descent left them
---@field run_model ea.ModelRunner
---@field compiled boolean

local enter = bundled.kernel(
  "fit.enter",
  "fp64[][] fp64[][] integer[] integer[] fp64[][] fp64[][] integer",
  function(s, trial, units, busy, sets, parameters, known, offset)
    busy[s], sets[s] = offset + s <= #parameters and 1 or 0, offset + s
    for k = 1, busy[s] * #trial[s] do
      trial[s][k], units[s][k] = parameters[offset + s][k], known[offset + s][k]
    end
  end
)

local leave = bundled.kernel(
  "fit.leave",
  "fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] integer[] integer",
  function(s, points, units, states, parameters, known, converged, offset)
    if offset + s > #parameters then return end
    for k = 1, #points[s] do
      parameters[offset + s][k], known[offset + s][k] = points[s][k], units[s][k]
    end
    converged[offset + s] = states[s][CONVERGED] > 0 and 1 or 0
  end
)

local begin = bundled.kernel(
  "fit.begin",
  "fp64[][] fp64[] fp64[][] number",
  function(set, parameters, scales, start, scale)
    for k = 1, #start[1] do
      parameters[set][k] = start[math.min(set, #start)][k]
    end
    scales[set] = scale
  end
)

-- One point from each stretch of the data, at places that no period of theirs can keep step with.
local thin = bundled.kernel("fit.thin", "fp64[][] fp64[][]", function(i, to, from)
  for j = 1, #to[i] do
    to[i][j] = from[i][math.floor((j - 1 + j * j * 0.6180339887 % 1) * #from[i] / #to[i]) + 1]
  end
end)

---@param whole ea.FitProblem
---@return ea.FitProblem # on which to search globally
local function sample_of(whole)
  if whole.y.columns <= SEARCHED_POINTS or whole.task.callback then return whole end
  local sample = tables.copy(whole)
  for _, name in ipairs({ "x", "y", "weights" }) do
    sample[name] = whole.task.space:array({ rows = whole[name].rows, columns = SEARCHED_POINTS })
    bundled.launch(whole, thin, whole[name].rows, sample[name], whole[name])
  end
  sample.run_model = jacobian.runner(sample, false)
  return sample
end

---@param problem ea.FitProblem
---@return integer # starts for each data set in a round
local function usual_starts(problem)
  local in_all = not problem.compiled and 64 or problem.device.name == "cpu" and 256 or 4096
  return math.max(math.floor(in_all / problem.y.rows), 32)
end

---Calls `work` with a search at the parameters of each data set, for as many at a time as fit.
---@param solver ea.Levenberg
---@param fits ea.Fits
---@param work fun(solver: ea.Levenberg, fits: ea.Fits, offset: integer)
local function at_parameters(solver, fits, work)
  for offset = 0, fits.parameters.rows - 1, solver.count do
    -- stylua: ignore
    bundled.launch(solver.problem, enter, solver.count, solver.trial, solver.units, solver.busy,
      solver.sets, fits.parameters, solver.problem.units, offset)
    work(solver, fits, offset)
  end
end

---@param solver ea.Levenberg
---@param fits ea.Fits
---@param how ea.Descent
local function descend(solver, fits, how)
  at_parameters(solver, fits, function(_, _, offset)
    solver:run(how)
    -- stylua: ignore
    bundled.launch(solver.problem, leave, solver.count, solver.point, solver.units, solver.state,
      fits.parameters, solver.problem.units, fits.converged, offset)
  end)
end

---@param task ea.FitTask
---@return ea.Fits
local function empty_fits(task)
  local n, sets = task.dim, task.y.rows
  local function rows(columns, kind)
    return task.space:array({ rows = sets, columns = columns, type = kind })
  end
  return {
    parameters = rows(n),
    errors = rows(n),
    covariance = rows(n * n),
    flags = rows(n, "integer"),
    residuals = task.residuals and rows(task.y.columns) or nil,
    rss = rows(),
    degrees_of_freedom = rows(),
    converged = rows(nil, "integer"),
    loss_scale = rows(),
  }
end

---@param task ea.FitTask
---@param scales ea.Array
---@return ea.FitProblem
local function problem_of(task, scales)
  local problem =
    { task = task, device = task.device, seed = task.seed, round = 0, scales = scales }
  problem.x, problem.y, problem.weights = task.x, task.y, task.weights
  problem.loss = task.loss_scale and task.loss or losses.LINEAR
  problem.box = task.space:array({ rows = 3, columns = task.dim })
  problem.units = task.space:array({ rows = task.y.rows, columns = task.dim })
  local brief = not task.global and task.y.rows * task.y.columns <= BRIEF_POINTS
  problem.run_model, problem.compiled = jacobian.runner(problem, brief)
  problem.box:set({ task.lower, task.upper, tables.map(task.lower, function() return 0 end) })
  return problem
end

---@param task ea.FitTask
---@return ea.Fits # in the task's workspace
function stages.run(task)
  local fits = empty_fits(task)
  local problem = problem_of(task, fits.loss_scale)
  bundled.launch(
    problem,
    begin,
    task.y.rows,
    fits.parameters,
    fits.loss_scale,
    task.start,
    task.loss_scale or 1
  )
  local solver = levenberg.new(problem, math.min(task.y.rows, levenberg.capacity(task.dim)))
  local sample = task.global and sample_of(problem)
  if not sample then linearity.mark(problem, task.start:slice(1, 1):get()) end
  -- If the loss needs a scale, least squares gives the first residuals to take it from. Outliers
  -- may have led that search astray, so it is done again.
  local unscaled = problem.loss ~= task.loss
  for _ = 1, sample and unscaled and 2 or 1 do
    if sample then
      sample.loss = problem.loss
      search.run(sample, fits.parameters, task.starts or usual_starts(problem))
    end
    for _ = 1, unscaled and RESCALINGS or 0 do
      descend(solver, fits, ROUGH)
      at_parameters(solver, fits, uncertainty.rescale)
      problem.loss = task.loss
    end
  end
  descend(solver, fits, ROUGH)
  descend(solver, fits, PRECISE)
  at_parameters(solver, fits, uncertainty.describe)
  solver:free()
  return fits
end

return stages
