-- What makes two searches the same one. A checkpoint stores this, and ranks compare it.
local constraints = require("gpuea.optim.constraints")
local core = require("gpuea.core")
local foreign = require("gpuea.optim.foreign")
local packing = require("gpuea.base.packing")
local population = require("gpuea.optim.population")
local problem = require("gpuea.optim.problem")
local tables = require("gpuea.base.tables")

local identity = {}

local PROBES, MOST_PROBES = 2, 32 -- points with a finite value, and attempts to find them

---Identifies a function by its values at a few points, since its compiled form can differ between
---releases.
---@param value_at fun(x: number[]): number
---@param box ea.Problem
---@param strict? boolean an error is raised, and does not count as having no value
---@return (number|string)[]|false # false if it is noisy
local function probe(value_at, box, strict)
  local function at(k)
    local x = {}
    for j, low in ipairs(box.lower) do
      x[j] = math.min(low + (j * 0.618034 + k * 0.414214) % 1 * (box.upper[j] - low), box.upper[j])
    end
    local ok, value = pcall(value_at, x)
    if strict and not ok then error(value, 0) end
    return ok and type(value) == "number" and value - value == 0 and value or "none"
  end
  local values, finite = {}, 0
  while finite < PROBES and #values < MOST_PROBES do
    local value = at(#values)
    values[#values + 1], finite = value, finite + (value ~= "none" and 1 or 0)
    if value ~= "none" and finite == 1 and at(#values - 1) ~= value then return false end
  end
  return values
end

---@param described ea.Problem
---@param repair? fun(x: number[]): number[] gives a point that the objective can take
---@return any
function identity.of_objective(described, repair)
  local spec = problem.spec(described, "checkpoint")
  if spec.built_in then return spec.built_in end
  local single = not spec.f and population.new(described, { size = 1, device = "cpu" })
  return probe(function(x)
    x = repair and repair(x) or x
    if not single then return spec.f(x, #x) end
    single:set_genes({ x })
    single:evaluate()
    return single:fitness()[1]
  end, described)
end

---@param t ea.Task
---@param f function the objective or a constraint
---@param on ea.Device
---@return any
local function of_function(t, f, on)
  return probe(function(point)
    if not t.data then return f(constraints.repair(t, point, on), t.dim) end
    local sum = 0
    for _, item in ipairs(t.data) do
      local value = f(constraints.repair(t, point, on), t.dim, item)
      sum = sum + (value - value == 0 and value or 0)
    end
    return sum
  end, t.problem, t.foreign ~= nil)
end

---@param f ea.Foreign
---@param on ea.Device
---@return fun(x: number[]): number # a weighted sum of its values
local function summed(f, on)
  local find = foreign.open(f, on)
  return function(x)
    local sum = 0
    for k, value in ipairs(foreign.at(find, x)) do
      sum = sum + k * value
    end
    return sum
  end
end

---@param t ea.Task
---@param on ea.Device
---@return fun(x: number[]): number # NaN where the search would not call the objective
local function foreign_objective(t, on)
  local value_at = summed(t.foreign, on)
  return function(x)
    for _, f in ipairs(not t.foreign.on_device and t.ranges or {}) do
      for k, value in ipairs(foreign.at(foreign.open(f, on), x)) do
        local slack = f.lower[k] == f.upper[k] and t.tolerance or 0
        if not (value >= f.lower[k] - slack and value <= f.upper[k] + slack) then return 0 / 0 end
      end
    end
    return value_at(x)
  end
end

---@param t ea.Task
---@param f function|ea.Foreign
---@param on ea.Device
---@return any
local function of_constraint(t, f, on)
  if type(f) == "function" then return of_function(t, f, on) end
  if t.permutation then return { of_function(t, summed(f, on), on), f.lower, f.upper } end
  -- Its equalities would all be met at a repaired point.
  return { probe(summed(f, on), t.problem, true), f.lower, f.upper }
end

---@param a any
---@param b any
---@return boolean
local function by_text(a, b) return tostring(a) < tostring(b) end

---@param t ea.Task
---@param more string the names of further options, with spaces between them
---@return table<string, any> # as a checkpoint would give them back
local function settings_of(t, more)
  local settings = packing.unpack(packing.pack(t.given))
  for name in ("algorithm seed start tolerance target noisy permutation " .. more):gmatch("%S+") do
    settings[name] = t[name]
  end
  settings.moves = t.moves and tables.sorted_keys(t.moves, by_text)
  settings.neighbours = t.neighbours
    and core.checksum(packing.pack(tables.map(t.neighbours, tables.copy_list)))
  settings.integer, settings.variables = t.integers, t.space and t.space.variables
  settings.objectives, settings.directions, settings.front_size =
    t.objectives, t.signs, t.front_size
  if t.start_from then settings.start = nil end -- That file may have grown.
  return settings
end

---For a checkpoint. It leaves out the limits that may be raised on resuming.
---@param t ea.Task
---@param on ea.Device
---@return table<string, any>
function identity.of_task(t, on)
  local repair = t.permutation and function(x) return constraints.repair(t, x, on) end
  local known = settings_of(t, "precision command" .. (t.data and " evaluations" or ""))
  known.lower, known.upper, known.maximize = t.problem.lower, t.problem.upper, t.sign < 0
  known.data, known.constraints = t.data and core.checksum(packing.pack(t.data)), {}
  for k, list in ipairs({ t.inequalities, t.equalities }) do
    known.constraints[k] = tables.map(list, function(f) return of_constraint(t, f, on) end)
  end
  if t.noisy then return known end -- No values would identify the objective.
  if t.spec.f or t.foreign then
    known.objective = of_function(t, t.spec.f or foreign_objective(t, on), on)
  elseif t.scaled_apart then
    local list = t.space.variables
    local box = { lower = tables.pluck(list, "lower"), upper = tables.pluck(list, "upper") }
    known.objective =
      identity.of_objective(problem.new(tables.copy(box, { objective = t.objective })))
  elseif not t.external then
    known.objective = identity.of_objective(t.problem, repair)
  end
  return known
end

---Fails unless all ranks are about to run the same task.
---@param t ea.Task
---@param on ea.Device
function identity.check_ranks(t, on)
  local known = settings_of(t, "inequalities equalities generations evaluations stall")
  known["the kind of device"] = on.name == "cpu"
  problem.check_alike(t.problem, known, t.caller)
end

return identity
