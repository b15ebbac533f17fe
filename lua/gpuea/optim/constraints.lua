-- Integer variables and constraints, which the driver handles alike for every method. It repairs
-- each proposed point, and a point that is still infeasible costs more than any feasible one.
-- The user's functions are compiled into two kernels, which round exactly as LuaJIT does.
local bundled = require("gpuea.compute.bundled")
local equalities = require("gpuea.optim.equalities")
local objective = require("gpuea.optim.objective")
local program = require("gpuea.compute.program")
local ranges = require("gpuea.optim.ranges")
local tables = require("gpuea.base.tables")

local constraints = {}

-- Deb's feasibility rules (2000) are encoded in one number. A feasible cost is capped at the first
-- of these, and an infeasible cost is the violation times the second, which is always higher.
local MOST_FEASIBLE, INFEASIBLE_UNIT, LEAST_VIOLATION = 1e100, 1e150, 1e-40

---@param gene number
---@param lower number of the box that methods search, which is wider than the integers in it
---@param upper number
---@return number
function constraints.rounded(gene, lower, upper)
  return math.min(math.max(math.floor(gene + 0.5), math.ceil(lower)), math.floor(upper)) + 0
end

---Makes a permutation of any genes, as of random keys: each becomes its rank, and the earlier of
---two equal ones ranks lower. So a permutation stays as it is, which is the quick case.
---@param order number[]
---@param genes number[]
function constraints.rank(order, genes)
  local n, found = #genes, 0
  for j = 1, n do
    order[j] = 0
  end
  for j = 1, n do
    local item = math.min(math.max(math.floor(genes[j]), 1), n)
    found, order[item] = found + (item == genes[j] and order[item] == 0 and 1 or 0), 1
  end
  for j = 1, n do
    local rank = found == n and genes[j] or 1
    for k = 1, found == n and 0 or n do
      rank = rank + ((genes[k] < genes[j] or genes[k] == genes[j] and k < j) and 1 or 0)
    end
    order[j] = rank
  end
end

---@param cost number of the objective alone
---@param violation number
---@return number
local function cost_of(cost, violation)
  if cost ~= cost or cost == math.huge then return math.huge end
  if violation == 0 then return math.min(cost, MOST_FEASIBLE) end
  return INFEASIBLE_UNIT * math.min(math.max(violation, LEAST_VIOLATION), INFEASIBLE_UNIT)
end

constraints.cost_of, constraints.MOST_FEASIBLE = cost_of, MOST_FEASIBLE

-- stylua: ignore
local conclude = bundled.kernel("constraints.conclude", "fp64[] fp64[][] fp64[] fp64[] number",
function(i, costs, values, objective_values, violations, sign)
  local value, violation = objective_values[i], violations[i]
  values[i][1], costs[i] = value, cost_of(violation == 0 and sign * value or 0, violation)
end)

---Writes the numbers that a constraint returned into a row, as far as that has room.
---@param row? number[]
---@param filled integer items of the row
---@param violation number so far
---@param tolerance? number for an equality
---@param ... any
---@return integer filled
---@return number violation
local function take(row, filled, violation, tolerance, ...)
  assert(tonumber((...)), "expected a constraint to return a number")
  for k = 1, select("#", ...) do
    local value = tonumber((select(k, ...)))
    if value then
      local excess = tolerance and math.abs(value) or value
      filled, violation = filled + 1, violation + (excess <= (tolerance or 0) and 0 or excess)
      if row and filled <= #row then row[filled] = value end
    end
  end
  return filled, violation
end

---@param f function a constraint
---@param first any what it returned, which must be a number
---@param ... any
---@return number ... only the numbers
local function numbers_of(f, first, ...)
  objective.expect_number(f, first, "a constraint")
  if select("#", ...) == 0 then return first end
  local numbers = { first }
  for k = 1, select("#", ...) do
    local value = select(k, ...)
    numbers[#numbers + 1] = type(value) == "number" and value or nil
  end
  return unpack(numbers)
end

---@param f function
---@return function # for LuaJIT to call: `f` gets a copy of the point, and its results are checked
local function guarded(f)
  return function(x, n) return numbers_of(f, f(tables.copy_list(x), n)) end
end

---@param t ea.Task
---@param point number[]
---@return number[] # a copy, with the integer variables rounded, or else ranked
local function rounded_point(t, point)
  local x = tables.copy_list(point)
  if t.permutation then constraints.rank(x, point) end
  for j in pairs(t.integers) do
    x[j] = constraints.rounded(x[j], t.lower[j], t.upper[j])
  end
  return x
end

constraints.rounded_point = rounded_point

---@param t ea.Task
---@param functions function[]
---@return integer # how many numbers they return at the first guess, or else at the centre
local function count_values(t, functions)
  local middle, count = {}, 0
  for j = 1, t.dim do
    middle[j] = t.lower[j] + (t.upper[j] - t.lower[j]) / 2
  end
  for _, f in ipairs(functions) do
    local function counted(ok, ...) return ok and select("#", numbers_of(f, ...)) or 1 end
    count = count + counted(pcall(f, rounded_point(t, t.start or middle), t.dim))
  end
  return count
end

---@param t ea.Task
---@return ea.Surface
local function surface_of(t)
  t.surface = t.surface
    or {
      dim = t.dim,
      count = count_values(t, t.equalities),
      lower = t.lower,
      upper = t.upper,
      integer = t.is_integer,
      tolerance = t.tolerance,
    }
  return t.surface
end

---@param t ea.Task
---@return {lower: number, upper: number}[] # where to keep each value of the constraints
function constraints.ranges(t)
  if t.value_ranges then return t.value_ranges end
  local list = {}
  local function add(lower, upper)
    local slack = lower == upper and t.slack or 0
    table.insert(list, { lower = lower - slack, upper = upper + slack })
  end
  for _, f in ipairs(t.ranges or {}) do
    for k = 1, f.width do
      add(f.lower[k], f.upper[k])
    end
  end
  for _ = 1, t.ranges and 0 or count_values(t, t.inequalities) do
    add(-math.huge, 0)
  end
  for _ = 1, t.ranges and 0 or surface_of(t).count do
    add(0, 0)
  end
  t.value_ranges = list
  return list
end

---@param t ea.Task
---@param values? number[] of all constraints
---@return table<string, number[]> # the keys of a result that hold them
function constraints.named(t, values)
  if not values or t.ranges then return { constraints = values and tables.copy_list(values) } end
  local below = #values - surface_of(t).count
  return {
    inequalities = below > 0 and table.move(values, 1, below, 1, {}) or nil,
    equalities = below < #values and table.move(values, below + 1, #values, 1, {}) or nil,
  }
end

---@param t ea.Task
---@param functions function[] the equalities
---@return fun(i: integer, points: number[][], proposed: number[][])
local function projecting(t, functions)
  local surface, dim = surface_of(t), t.dim
  local function residuals(x, into)
    local filled = 0
    for _, h in ipairs(functions) do
      filled = take(into, filled, 0, nil, h(x, dim))
    end
  end
  if next(t.integers) then
    local lattice = require("gpuea.optim.lattice")
    return function(i, rows, proposed) lattice.project(surface, residuals, rows[i], proposed[i]) end
  end
  return function(i, points, _)
    equalities.project(surface, residuals, points[i], equalities.zeros(surface.count))
  end
end

---@param t ea.Task
---@param below function[] the inequalities
---@param level function[] the equalities
---@return function kernel
local function measuring(t, below, level)
  local dim, sign, tolerance = t.dim, t.sign, t.tolerance
  return function(i, points, objective_values, values, violations, costs)
    local x, row, filled, violation = points[i], values[i], 1, 0
    for _, g in ipairs(below) do
      filled, violation = take(row, filled, violation, nil, g(x, dim))
    end
    for _, h in ipairs(level) do
      filled, violation = take(row, filled, violation, tolerance, h(x, dim))
    end
    violation = violation == violation and violation or math.huge
    row[1], violations[i] = objective_values[i], violation
    costs[i] = cost_of(sign * objective_values[i], violation)
  end
end

---@param t ea.Task whose constraints are in Lua
---@return fun(x: number[], n: integer): number # a point's violation. It compiles if they do
function constraints.violation_of(t)
  local below, level, tolerance = t.inequalities, t.equalities, t.tolerance
  return function(x, n)
    local violation = 0
    for _, g in ipairs(below) do
      violation = select(2, take(nil, 0, violation, nil, g(x, n)))
    end
    for _, h in ipairs(level) do
      violation = select(2, take(nil, 0, violation, tolerance, h(x, n)))
    end
    return violation == violation and violation or math.huge
  end
end

---Judges one point on the host, as a batch's points are judged.
---@param t ea.Task whose constraints are in Lua
---@param x number[]
---@param value number of the objective
---@return number cost
---@return number violation
---@return number[]? values of the constraints
function constraints.judge(t, x, value)
  if not t.constrained then return value == value and t.sign * value or math.huge, 0 end
  local below, level = tables.map(t.inequalities, guarded), tables.map(t.equalities, guarded)
  local row, violations, costs = equalities.zeros(1 + #constraints.ranges(t)), {}, {}
  measuring(t, below, level)(1, { x }, { value }, { row }, violations, costs)
  return costs[1], violations[1], table.move(row, 2, #row, 1, {})
end

---Repairs one point on the host, as a batch's points are repaired.
---@param t ea.Task
---@param point number[] in the box that the methods search
---@param on ea.Device of the run
---@return number[] # a new list, in the user's box
function constraints.repair(t, point, on)
  local rows = { rounded_point(t, point) }
  if t.permutation then return rows[1] end
  if t.equalities[1] and t.ranges then
    ranges.projecting(t, on)(rows, next(t.integers) and { point })
  elseif t.equalities[1] then
    projecting(t, tables.map(t.equalities, guarded))(1, rows, { point })
  end
  return rows[1]
end

---Has LuaJIT run a kernel on copies of its arrays.
---@param f function
---@param written integer[] which of the arrays it writes
---@param ... ea.Array
local function interpret(f, written, ...)
  local arrays = { ... }
  local copies = tables.map(arrays, function(each) return each:get() end)
  for i = 1, arrays[1].rows do
    f(i, unpack(copies))
  end
  for _, k in ipairs(written) do
    arrays[k]:set(copies[k])
  end
end

---@class ea.Constraints
---@field columns integer of a batch's values
---@field compiled boolean no batch visits the host
---@field project fun(points: ea.Array, proposed: ea.Array) the second are not yet rounded
---@field measure fun(...: ea.Array) of the points, objective, values, violations and costs
---@field assess? fun(points: ea.Array, values: ea.Array, violations: ea.Array) for ranges: the part
---of `measure` that can come before the objective

---An infeasible point is ranked by its violation alone, so the objective need have no value there.
---@param run ea.Run
---@return ea.Constraints
local function of_ranges(run)
  local t, assessed = run.task, false
  local assess, project =
    ranges.assessing(t, run.site, run.device), ranges.projecting(t, run.device)
  local on_host = t.equalities[1] or tables.any(t.ranges, function(f) return not f.on_device end)
  local self = { columns = ranges.columns(t), compiled = not on_host }
  function self.project(points, proposed)
    local rows = points:get()
    project(rows, next(t.integers) and proposed:get())
    points:set(rows)
  end
  function self.assess(...)
    assess(...)
    assessed = true
  end
  function self.measure(points, objective_values, values, violations, costs)
    if not assessed then assess(points, values, violations) end
    assessed = false
    run:launch(conclude, points.rows, costs, values, objective_values, violations, t.sign)
  end
  return self
end

---@param run ea.Run
---@param kernel ea.Bundled
---@param shapes table[]
---@param read_only? integer an argument that the kernel must not write
---@return boolean
local function compiles(run, kernel, shapes, read_only)
  local obstacle, writes = bundled.obstacle(run.device, kernel, shapes)
  if not obstacle and writes[read_only] then obstacle = "a constraint writes to its point" end
  if obstacle then program.notice_once(obstacle .. ", so LuaJIT runs the constraints") end
  return not obstacle
end

---Compiled code sees captured data as it was at the start. So the constraints are compiled only if
---no Lua of the user's runs during the search, which could change that data. The few points of
---a stage that has left the card are not worth a second build.
---@param run ea.Run
---@return ea.Constraints
function constraints.open(run)
  local t = run.task
  if t.ranges then return of_ranges(run) end
  local columns = 1 + #constraints.ranges(t)
  local below, level = tables.map(t.inequalities, guarded), tables.map(t.equalities, guarded)
  local self, points = { columns = columns }, { columns = t.dim }
  local kinds = "fp64[][] fp64[] fp64[][] fp64[] fp64[]"
  local measure = bundled.around("constraints", kinds, measuring(t, t.inequalities, t.equalities))
  local project = not t.permutation
      and level[1]
      and bundled.around("equalities", "fp64[][] fp64[][]", projecting(t, t.equalities))
    or nil
  self.compiled = run.compiled
    and run.site.device == run.device
    and not t.callback
    and compiles(run, measure, { points, {}, { columns = columns }, {}, {} }, 1)
    and (not project or compiles(run, project, { points, points }))
  function self.project(rows, proposed)
    if project and self.compiled then return run:launch(project, rows.rows, rows, proposed) end
    interpret(projecting(t, level), { 1 }, rows, proposed)
  end
  function self.measure(rows, ...)
    if self.compiled then return run:launch(measure, rows.rows, rows, ...) end
    interpret(measuring(t, below, level), { 3, 4, 5 }, rows, ...)
  end
  return self
end

return constraints
