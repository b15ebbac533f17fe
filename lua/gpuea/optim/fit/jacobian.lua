-- Evaluates a model and its derivatives for a batch of searches. A formula has exact derivatives.
-- Any other model is evaluated at nearby points, whose differences stand in for them.
local bundled = require("gpuea.compute.bundled")
local errors = require("gpuea.base.errors")
local foreign = require("gpuea.optim.foreign")
local output = require("gpuea.base.output")
local workspace = require("gpuea.optim.workspace")

local jacobian = {}

local FORWARD_STEP, CENTRAL_STEP = 1.5e-8, 6e-6 -- the square and cube roots of fp64's precision
local USUAL_LENGTH = 16 -- that the compiler assumes for a loop of unknown length

-- Each search gets its trial point, and then `sides` points for each parameter.
local place = bundled.kernel(
  "fit.place",
  "integer[] fp64[][] fp64[][] fp64[][] integer[] fp64[][] integer integer",
  function(i, ids, points, trial, units, sets, box, sides, inputs_a_set)
    local s, n = ids[i], #box[1]
    local first = (i - 1) * (sides * n + 1)
    for row = first + 1, first + sides * n + 1 do
      for k = 1, n do
        points[row][k] = trial[s][k]
      end
      points[row][n + 1] = (sets[s] - 1) * inputs_a_set
    end
    for k = 1, sides > 0 and n or 0 do
      -- A unit is the change that would alter the model by its own size. It is a better guide than
      -- the parameter's value if that is near zero, or is a position far from the origin.
      local value, unit = trial[s][k], units[s][k]
      local size = value == 0 and 1 or math.abs(value)
      if unit > 0 then
        size = math.max(
          math.min(math.abs(value), unit),
          math.min(1e-3 * unit, 1),
          1e-6 * math.abs(value)
        )
      end
      local step = size * (sides == 1 and FORWARD_STEP or CENTRAL_STEP)
      local above, below = math.min(value + step, box[2][k]), math.max(value - step, box[1][k])
      points[first + 1 + k][k] = (sides == 2 or above > value) and above or below
      if sides == 2 then points[first + 1 + n + k][k] = below end
    end
  end
)

local subtract = bundled.kernel(
  "fit.subtract",
  "integer[] fp64[][] fp64[][] fp64[][] integer",
  function(i, _, rows, values, points, sides)
    local n = #points[1] - 1
    local first, into = (i - 1) * (sides * n + 1) + 1, (i - 1) * (n + 1) + 1
    for j = 1, #rows[1] do
      rows[into][j] = values[first][j]
    end
    for k = 1, n do
      local other = sides == 2 and first + n + k or first
      local factor = 1 / (points[first + k][k] - points[other][k])
      for j = 1, #rows[1] do
        rows[into + k][j] = (values[first + k][j] - values[other][j]) * factor
      end
    end
  end
)

local fold = bundled.kernel("fit.fold", "fp64[][] fp64[]", function(i, rows, items)
  for j = 1, #rows[i] do
    rows[i][j] = items[(i - 1) * #rows[i] + j]
  end
end)

---Gives `out` the rows that source.lua describes.
---@alias ea.ModelRunner fun(out: ea.Array, points: ea.Array)

---@param problem ea.FitProblem
---@return ea.ModelRunner
local function in_luajit(problem)
  local f, x, rows = problem.task.kernel, problem.x:get(), {}
  return function(out, points)
    local given = points:get()
    for r = #rows + 1, out.rows do
      rows[r] = require("table.new")(out.columns, 0)
      for j = 1, out.columns do
        rows[r][j] = 0
      end
    end
    for i = 1, #given do
      f(i, rows, given, x)
    end
    out:set(table.move(rows, 1, out.rows, 1, {}))
  end
end

---@param problem ea.FitProblem
---@return ea.ModelRunner
local function by_callback(problem)
  local evaluate = foreign.open(problem.task.callback, problem.device)
  return function(out, points) bundled.launch(problem, fold, out.rows, out, evaluate(points)) end
end

---@param problem ea.FitProblem
---@return ea.ModelRunner? runner
---@return string? obstacle
local function compiled(problem)
  local task, length = problem.task, { columns = problem.y.columns }
  local options = { fused = true, trusted = task.exact }
  local kernel = bundled.around("model", "fp64[][] fp64[][] fp64[][]", task.kernel, options)
  -- A formula's code is ours, so it needs no checks, and one build serves data of any length.
  local shapes = task.exact and {} or { length, { columns = task.dim + 1 }, length }
  local obstacle = bundled.obstacle(problem.device, kernel, shapes)
  if obstacle then return nil, obstacle end
  if task.exact then
    kernel.program.cost = kernel.program.cost * length.columns / USUAL_LENGTH
    kernel.program.parallelism = kernel.program.parallelism * length.columns / USUAL_LENGTH
  end
  local x = problem.x
  return function(out, points) bundled.launch(problem, kernel, points.rows, out, points, x) end
end

---Chooses how a problem's model runs.
---@param problem ea.FitProblem
---@param brief boolean the work would take less time than a build
---@return ea.ModelRunner
---@return boolean compiled
function jacobian.runner(problem, brief)
  local task, on = problem.task, problem.device
  if task.callback then return by_callback(problem), false end
  if brief and on.name == "cpu" then return in_luajit(problem), false end
  local runner, obstacle = compiled(problem)
  if runner then return runner, true end
  if task.insisted and on.name ~= "cpu" then
    errors.fail("%s, so it cannot run on %s", obstacle, on)
  end
  if not task.interpreted then
    output.notice(obstacle .. ", so LuaJIT runs the model on one thread")
  end
  task.interpreted = true
  return in_luajit(problem), false
end

---Fills `solver.rows` with the model's values at each search's trial point, and a row of
---derivatives for each parameter.
---@param solver ea.Levenberg
---@param ids ea.Array the searches, at most a chunk of them
---@param precise boolean whether differences are central
function jacobian.evaluate(solver, ids, precise)
  local problem, count = solver.problem, ids.rows
  local task = problem.task
  local sides = task.exact and 0 or precise and 2 or 1
  local points = workspace.slice(solver.points, 1, count * (sides * task.dim + 1))
  -- stylua: ignore
  bundled.launch(problem, place, count, ids, points, solver.trial, solver.units, solver.sets,
    problem.box, sides, task.inputs_a_set)
  if task.exact then
    return problem.run_model(workspace.slice(solver.rows, 1, count * (task.dim + 1)), points)
  end
  local values = workspace.slice(solver.values, 1, points.rows)
  problem.run_model(values, points)
  bundled.launch(problem, subtract, count, ids, solver.rows, values, points, sides)
end

return jacobian
