-- Evaluates an objective that is Lua or C and gives several values. A kernel around it writes them
-- into the point's row, and notes if they were too few or too many.
local array = require("gpuea.compute.array")
local buffer = require("gpuea.optim.buffer")
local bundled = require("gpuea.compute.bundled")
local c_file = require("gpuea.compute.serial_c.file")
local errors = require("gpuea.base.errors")
local native = require("gpuea.optim.native")
local objective = require("gpuea.optim.objective")
local population = require("gpuea.optim.population")
local program = require("gpuea.compute.program")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local front_evaluator = {}

local KINDS = "fp64[][] fp64[][] integer[]"
local NOT_NUMBERS = -1 -- in place of a count

---@param row number[] takes the values, as far as it has room
---@param ... any what the objective returned
---@return integer # how many they are, apart from any nil at the end
local function store(row, ...)
  local count, numbers = 0, 0
  for k = 1, select("#", ...) do
    local value = select(k, ...)
    local number = tonumber(value)
    if value ~= nil then count = k end
    if number then
      numbers = numbers + 1
      if k <= #row then row[k] = number end
    end
  end
  return numbers == count and count or NOT_NUMBERS
end

---@param t ea.Task
---@param count integer that came, or NOT_NUMBERS
local function refuse(t, count)
  local several, wanted = t.spec.several, text.count(t.objectives, "number")
  local place = type(several) == "function" and objective.place_of(several) or several.path
  if count == NOT_NUMBERS then
    local form = "%s: expected the objective to return %s, as in `return cost, mass`, "
    errors.fail(form .. "but it gave a value that is no number", place, wanted)
  end
  errors.fail("%s: expected the objective to return %s, but it gave %d", place, wanted, count)
end

---@param t ea.Task whose objective is Lua
---@return fun(x: number[]): number[] # for LuaJIT to call
function front_evaluator.in_luajit(t)
  local f, zeros = t.spec.several, tables.map(t.signs, function() return 0 end)
  return function(x)
    local row = tables.copy_list(zeros)
    local count = store(row, f(t.scaled_apart and t.space.point(x) or x, #x))
    if count ~= #row then refuse(t, count) end
    return row
  end
end

---@param t ea.Task
---@param on ea.Device
---@return ea.Bundled # whose last argument takes a count that was wrong, plus 2
local function kernel_of(t, on)
  local f, dim, wanted = t.spec.several, t.dim, #t.signs
  local kernel = bundled.around("objectives", KINDS, function(i, values, points, wrong)
    local count = store(values[i], f(points[i], dim))
    if count ~= wanted then
      wrong[1], values[i][1] = count + 2, 0 / 0
    end
  end, { fused = true, objectives = wanted })
  if type(f) == "function" and not t.spec.native then return kernel end
  local compiled = t.spec.native and native.kernel(t.spec, wanted, on)
    or c_file.objectives(f, dim, wanted)
  local made = program.of(compiled, nil, true, "fused") --[[@as table]]
  made.launch = program.launch_of({
    { position = 1, written = true },
    { position = 2, read = true },
    { position = 3, written = true },
  })
  kernel.program = made
  return kernel
end

---@param t ea.Task
---@return {columns: integer?}[] # of that kernel's arguments
local function shapes_of(t) return { { columns = t.objectives }, { columns = t.dim }, {} } end

---The C of the kernel around the objective. It is an error if the objective does not compile.
---@param t ea.Task
---@param on ea.Device
---@return string
function front_evaluator.source(t, on)
  if t.spec.refusal then error(t.spec.refusal, 0) end
  local kernel = kernel_of(t, on)
  if not kernel.program then bundled.obstacle(on, kernel, shapes_of(t)) end
  return kernel.program.refusal and error(kernel.program.refusal, 0) or kernel.program.source
end

---A card that was only the automatic choice yields to the CPU if NVRTC rejects the user's C.
---@param t ea.Task
---@param on ea.Device that choice
---@return ea.Device
function front_evaluator.able_device(t, on)
  if on.name == "cpu" or t.spec.f then return on end
  t.spec.automatic_choice = on
  local trial = population.rowless(t.problem, 1, on, t.seed)
  trial:free()
  return trial.device
end

---Builds `t.kernel`, as `objective.compiles` builds an objective with one value.
---@param t ea.Task
---@param on ea.Device
---@param insisted boolean the user has asked for this device
---@return boolean # false, with a notice, if LuaJIT must run the objective
function front_evaluator.compiles(t, on, insisted)
  if t.spec.refusal then return objective.compiles(t.spec, on, insisted) end
  local kernel = kernel_of(t, on)
  local obstacle = kernel.program
    and program.obstacle(kernel.program, on, insisted, "user_kernel.c")
  if obstacle and not t.spec.f then error(obstacle, 0) end
  if not kernel.program then obstacle = bundled.obstacle(on, kernel, shapes_of(t)) end
  if obstacle then
    program.notice_once(obstacle .. ", so LuaJIT runs the objective on one thread")
  end
  t.kernel = not obstacle and kernel or nil
  return not obstacle
end

---@param run ea.FrontRun
---@return ea.Evaluator
function front_evaluator.on_device(run)
  local t, scaled = run.task, buffer.new()
  local wrong = array.new({ rows = 1, type = "integer", device = run.device })
  local function evaluate(batch)
    local points = t.scaled_apart and t.space:numbers(batch.points, scaled) or batch.points
    run:launch(t.kernel, points.rows, batch.objective, points, wrong)
    if run.device.name == "cpu" or run.state.evaluations == 0 then run.check_values() end
    return true
  end
  function run.check_values()
    local count = wrong:get()[1]
    if count > 0 then refuse(t, count - 2) end
  end
  local function close()
    run.check_values = nil
    scaled:free()
    wrong:free()
  end
  return { evaluate = evaluate, close = close }
end

return front_evaluator
