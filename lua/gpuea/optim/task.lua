-- A task is what `ea.minimize` is asked to do: its options, checked against each other.
local archive = require("gpuea.optim.archive")
local context = require("gpuea.base.context")
local device = require("gpuea.compute.device")
local discrete = require("gpuea.base.lazy").module("gpuea.optim.discrete")
local errors = require("gpuea.base.errors")
local foreign = require("gpuea.optim.foreign")
local front_task = require("gpuea.base.lazy").module("gpuea.optim.front.task")
local methods = require("gpuea.optim.methods")
local objective = require("gpuea.optim.objective")
local population = require("gpuea.optim.population")
local problem = require("gpuea.optim.problem")
local ranges = require("gpuea.optim.ranges")
local schema = require("gpuea.base.schema")
local space = require("gpuea.optim.space")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local task = {}

task.TOLERANCE = 1e-8 -- of equalities, by default

-- These say when a search stops and how it is resumed. The scripts offer them as flags.
---@type ea.Option[]
task.LIMITS = {
  { "generations", "integer", min = 0, max = 4e9, help = "stop after so many" },
  { "evaluations", "integer", min = 1, help = "stop before there are more" },
  { "seconds", "number", min = 0, help = "stop after so long" },
  { "target", "number", help = "stop at a value this good" },
  { "stall", "integer", min = 1, help = "stop after so many generations with no better value" },
  { "checkpoint", "path", help = "save the search here, and resume it if the file exists" },
  { "checkpoint_every", "number", min = 0, help = "seconds between saves (default: 10)" },
}

---Returns the options that the script `minimize` offers as flags and passes on unchanged.
---@param own? ea.Method a user's, whose options replace those of the built-in methods
---@param kind? ea.OptionType of the option that gives that method
---@return ea.Option[]
function task.flags(own, kind)
  -- stylua: ignore
  return {
    { "permutation", "integer", min = 2, max = 2 ^ 14, help = "seek an order of 1 to this number" },
    { "objectives", "integer", min = 1, max = 32,
      help = "how many values the objective gives; with several, the result is a front" },
    { "directions", "list", help = "min or max for each of them" },
    { "objective_names", "list", help = "for tables and charts (default: value1, value2...)" },
    { "front_size", "integer", min = 1, max = 1e5, help = "points of that front (default: 100)" },
    { "workers", "integer", min = 1, max = 1024,
      help = "points evaluated at a time (default: a copy of the command for each core)" },
    { "timeout", "number", min = 1e-3, help = "seconds that it may take for one point" },
    { "costly", "boolean", help = "spend time to save evaluations (default: if there are few)" },
    { "points", "path", help = "add every point and its value to this CSV file" },
    { "start_from", "path", help = "start from the points in such a file" },
    { "tolerance", "number", min = 0, help = "how nearly equalities must hold (default: 1e-8)" },
    { "noisy", "boolean", help = "values vary by chance: estimate the best, with its error" },
    { "algorithm", own and kind or methods.NAMES, default = not own and "auto" or nil,
      help = "auto combines several; it may also be a method of your own" },
    unpack(own and (own.options or {}) or methods.OPTIONS),
  }
end

---@param own? ea.Method
---@return ea.Option[]
local function all_options(own)
  return tables.joined({
    {
      problem.OPTIONS[1],
      { "command", "path", help = "a program that reads points and prints values" },
      { "data", "any", help = "a list with an item for each of many problems" },
      unpack(problem.OPTIONS, 2),
    },
    {
      { "variables", "any", help = "their names, with bounds and scales or with choices" },
      { "start", "any", help = "a first guess" },
      { "integer", "any", help = "the numbers of the whole variables, or true" },
      { "binary", "any", help = "those that are 0 or 1" },
      { "moves", "any", help = "functions that give the change that a move makes in the value" },
      {
        "neighbours",
        "any",
        help = "for each item of a permutation, those that go well beside it",
      },
      { "inequalities", "any", help = "functions that must be at most 0" },
      { "equalities", "any", help = "functions that must be 0" },
      { "keep_feasible", "boolean", help = "a callback of C or Python gets no infeasible point" },
    },
    task.flags(own, "any"),
    task.LIMITS,
    { { "callback", "function", help = "gets each result so far; true stops" } },
    population.options({}),
  })
end

local OPTIONS = all_options()

-- The operations that an objective on a card is taken to have, if it is foreign. Its launches then
-- outweigh a method's, and the host looks at the limits about every fifteen batches.
local FOREIGN_COST = 2e5

-- Budgets that say that evaluations are dear: two for each variable, and one in all.
local FEW_EVALUATIONS, FEW_COMPILED, MOST_COSTLY = 1000, 100, 2e4

---@class ea.Task
---@field [string] any the options
---@field caller string
---@field method ea.Method
---@field own boolean the method is a user's
---@field given table<string, any> the method's options that the user gave
---@field options table<string, any> the same, with the method's defaults
---@field dim integer
---@field space? ea.Space if genes are not the user's points. The rest of the task is in genes
---@field scaled_apart? boolean the objective compiles but is not Lua, so a kernel scales its points
---@field problem ea.Problem with the user's box; its objective is a placeholder if `external`
---@field spec ea.ProblemSpec
---@field external boolean the values come from a command, a foreign function or `tell`
---@field foreign? ea.Foreign the objective, if it is one
---@field ranges? ea.Foreign[] the constraints, if they are foreign
---@field lower number[] the box that methods search, widened so that integers are equally likely
---@field upper number[]
---@field integers table<integer, {low: integer, high: integer}> the integer variables
---@field is_integer integer[] 1 or 0 for each variable
---@field inequalities function[]|ea.Foreign[]
---@field equalities function[]|ea.Foreign[] a foreign one may have inequalities too
---@field slack number by which a search may choose to miss an equality: a tolerance that was given
---@field box_only boolean it has no constraints and no integer variables
---@field genome? ea.GenomeShape if it is a permutation, or all its variables are small integers
---@field costly boolean
---@field stored? ea.StoredPoint[] those of `start_from`
---@field sign 1|-1 turns a value into a cost
---@field objectives? integer if there are several
---@field signs integer[] as `sign`, for each of several objectives
---@field goal number the cost at which to stop. A noisy search goes by its estimate instead

---@param t ea.Task
---@param format string
---@param ... any
local function refuse(t, format, ...) errors.fail("%s: %s", t.caller, format:format(...)) end

---@param t ea.Task
---@param name "integer"|"binary"
---@return integer[]
local function variables_in(t, name)
  local given, list = t[name] or {}, {}
  if given ~= true and type(given) ~= "table" then
    local form = "%s: expected a list of variables' numbers, or true for all, got %s"
    refuse(t, form, name, text.show(given))
  end
  for k = 1, given == true and t.dim or #given do
    list[k] = given == true and k
      or schema.argument({ name, "integer", min = 1, max = t.dim }, given[k], t.caller)
  end
  if given ~= true and next(given, #given > 0 and #given or nil) then
    refuse(t, "%s: expected a list of variables' numbers", name)
  end
  return list
end

---Binary variables need no bounds of the user's, but keep any that are tighter.
---@param t ea.Task
---@param given any
---@param bound 0|1
---@return any
local function with_binary(t, given, bound)
  if not t.binary or type(given) == "table" and #given ~= t.dim then return given end
  local bounds = {}
  for j = 1, t.dim do
    bounds[j] = type(given) == "table" and given[j] or given
  end
  for _, j in ipairs(variables_in(t, "binary")) do
    bounds[j] = (bound == 0 and math.max or math.min)(tonumber(bounds[j]) or bound, bound)
  end
  for j = 1, t.dim do
    if bounds[j] == nil then
      refuse(t, "variable %d is not binary, so it needs lower and upper", j)
    end
  end
  return bounds
end

---@param t ea.Task
local function describe_problem(t)
  for _, name in ipairs({ "lower", "upper", "start" }) do
    t.dim = t.dim or type(t[name]) == "table" and #t[name] > 0 and #t[name] or nil
  end
  if not t.dim then refuse(t, "dim, the number of variables, is missing") end
  local given = schema.pick(problem.OPTIONS, t)
  given.lower, given.upper = with_binary(t, t.lower, 0), with_binary(t, t.upper, 1)
  if t.external and not (given.lower and given.upper) then
    refuse(t, "lower and upper are both needed")
  end
  given.objective = t.external and "sphere" or t.objective
  t.problem = problem.with_data(given, t.data, not t.external and t.objectives or nil)
  t.spec = problem.spec(t.problem, t.caller)
  if t.foreign and t.foreign.on_device then t.spec.cost = FOREIGN_COST end
end

---A foreign function's precision is its own. A search that cannot work in fp32 works in fp64, but
---within the bounds of fp32, so that rounding takes no point out of the box.
---@param t ea.Task
local function describe_for_foreign(t)
  if t.precision == "fp32" and t.foreign.type == "fp64" then
    refuse(t, "fp32 needs a callback that takes fp32")
  end
  local wanted = t.precision
  t.precision = t.foreign.type
  describe_problem(t)
  if t.precision == "fp64" then return end
  local plain = not (t.integer or t.binary or t.constrained)
  local single = t.given.diagonal and (t.given.instances or 1) == 1
  local able = t.method.fp32 and (t.algorithm ~= "cmaes" or single)
  if wanted == "fp32" and plain and able then return end
  t.precision, t.lower, t.upper = "fp64", t.spec.lower, t.spec.upper
  local box = t.problem
  describe_problem(t)
  t.problem = box
end

---@param t ea.Task
local function widen_for_integers(t)
  t.lower, t.upper, t.integers = tables.copy_list(t.spec.lower), tables.copy_list(t.spec.upper), {}
  for _, name in ipairs({ "integer", "binary" }) do
    for _, j in ipairs(variables_in(t, name)) do
      local low, high = math.ceil(t.problem.lower[j]), math.floor(t.problem.upper[j])
      if low > high then refuse(t, "variable %d: its bounds hold no whole number", j) end
      local margin = low < high and 0.5 or 0
      t.integers[j], t.lower[j], t.upper[j] =
        { low = low, high = high }, low - margin, high + margin
    end
  end
  t.is_integer = {}
  for j = 1, t.dim do
    t.is_integer[j] = t.integers[j] and 1 or 0
  end
end

---@param t ea.Task
---@param name string
---@return function[]
local function functions_in(t, name)
  local list = type(t[name]) == "function" and { t[name] } or t[name] or {}
  local valid = type(list) == "table"
  for key, item in pairs(valid and list or {}) do
    valid = valid and type(key) == "number" and key <= #list and type(item) == "function"
  end
  if not valid then refuse(t, "%s: expected a list of functions", name) end
  return list
end

---@param t ea.Task
local function read_constraints(t)
  local given = t.inequalities
  if type(given) == "table" and foreign.is(given[1]) then
    if t.equalities or t.data or #tables.filter(given, foreign.is) < #given then
      refuse(t, "constraints that are callbacks go with neither data nor constraints in Lua")
    end
    local function is_level(f) return ranges.equalities_of(f)[1] end
    t.ranges, t.equalities = given, tables.filter(given, is_level)
    t.inequalities = tables.filter(given, function(f) return not is_level(f) end)
  else
    t.inequalities, t.equalities = functions_in(t, "inequalities"), functions_in(t, "equalities")
  end
  t.constrained = #t.inequalities + #t.equalities > 0
  local can_sift = t.ranges and t.foreign and not t.foreign.on_device
  if t.keep_feasible and t.constrained and not can_sift then
    refuse(t, "keep_feasible needs an objective and constraints that are callbacks on the host")
  end
end

---@param t ea.Task
local function check_start(t)
  local given, box = t.start, t.problem
  if type(given) == "table" and #given ~= t.dim then
    refuse(t, "start has %s, but dim is %d", text.count(#given, "number"), t.dim)
  end
  t.start = {}
  for j = 1, t.dim do
    local option = { "start: variable " .. j, "number", min = box.lower[j], max = box.upper[j] }
    local gene = schema.argument(option, type(given) == "table" and given[j] or given, t.caller)
    t.start[j] = math.min(math.max(gene, t.lower[j]), t.upper[j])
  end
end

---Checks the method's options, and that the points which are held as Lua lists fit in memory.
---@param t ea.Task
local function check_method(t)
  local told = t.external and not t.foreign
  if t.precision == "fp32" and not (t.method.fp32 and t.box_only and not told) then
    local names = "cmaes, openai-es, de, ga, islands and pso"
    refuse(t, "fp32 is only for %s, on an objective in a plain box", names)
  end
  if t.method.check then t.method.check(t) end
  t.options = schema.apply(t.method.options, t.given, t.caller)
  local function given(name) return tonumber(t.given[name]) or 1 end
  local runs = t.data and #t.data or given("instances")
  device.check_host_room(2 * runs * t.dim, "so many runs")
  local on_host = told or t.spec.refusal
  local points = on_host and given("population") * given("islands") * runs or 0
  device.check_host_room(4 * points * t.dim, "a population")
end

---@param t ea.Task
local function set_budget(t)
  if t.evaluations or t.generations or t.seconds or t.stall then return end
  local many = t.data or t.one_of_many
  if t.permutation and not (t.external or many or t.costly or t.objectives or t.spec.refusal) then
    t.evaluations = discrete.usual_budget(t)
  elseif t.target then -- The target may be out of reach.
    t.evaluations = (many and 1e4 or 1e6) * t.dim
  else
    t.evaluations = (t.external or many or t.costly) and 2000 * t.dim
      or math.min(math.max(1e4 * t.dim, 1e5), 1e6)
  end
end

---A program is taken to be costly. So is any other objective with a small budget, which must be
---smaller still if the objective compiles, since the time of a surrogate would then show.
---@param t ea.Task
---@return boolean
local function seems_costly(t)
  if t.command then return true end
  if t.moves or t.data or t.one_of_many or t.precision == "fp32" then return false end
  local compiles = not (t.external or t.spec.refusal) or t.foreign and t.foreign.on_device
  local each = not compiles and FEW_EVALUATIONS or t.algorithm == "auto" and FEW_COMPILED or 0
  return (t.evaluations or math.huge) <= math.min(each * t.dim, MOST_COSTLY)
end

---Reads the options, and moves those of the method into `given`.
---@param options any
---@param caller string
---@return ea.Task # whose problem is still to be described
function task.read(options, caller)
  local algorithm = type(options) == "table" and rawget(options, "algorithm")
  local own = type(algorithm) == "table"
      and require("gpuea.optim.own_method").adopt(algorithm, caller .. ": algorithm")
    or nil
  for _, name in ipairs(schema.names(own and own.options or {})) do
    if schema.find(OPTIONS, name) and not schema.find(methods.OPTIONS, name) then
      errors.fail("%s: algorithm: options: %s is already an option of %s", caller, name, caller)
    end
  end
  local t = schema.apply(own and all_options(own) or OPTIONS, options, caller)
  local given = schema.pick(own and own.options or methods.OPTIONS, t)
  for name in pairs(given) do
    t[name] = nil
  end
  t.objectives = t.objectives ~= 1 and t.objectives or nil
  local several = t.objectives ~= nil
  if own then require("gpuea.optim.own_method").check_objectives(own, several, caller) end
  t.method, t.own = own or methods.built_in(t.algorithm, given, caller, several), own ~= nil
  t.algorithm, t.given, t.maximize = t.method.name, given, t.maximize or caller == "maximize"
  if foreign.is(t.objective) then -- It is told how many values to give.
    t.foreign = foreign.new(tables.copy(t.objective, { width = t.objectives or 1 }))
    t.objective = t.foreign
  end
  t.caller, t.seed, t.external =
    caller, t.seed or context.seed, t.objective == nil or t.foreign ~= nil
  t.slack, t.tolerance = t.tolerance or task.TOLERANCE / 1000, t.tolerance or task.TOLERANCE
  t.noisy = t.noisy or nil
  if caller ~= "optimizer" and (t.objective == nil) == (t.command == nil) then
    refuse(t, "give either an objective or a command")
  elseif caller == "optimizer" and (t.objective or t.command or t.data) then
    refuse(t, "it takes no objective, command or data: the values come from tell")
  elseif not t.command and (t.timeout or t.workers and not t.external) then
    refuse(t, "workers and timeout are for a command")
  elseif t.start_from and t.start ~= nil then
    refuse(t, "give start or start_from, not both")
  elseif t.data ~= nil and (t.points or t.start_from) then
    refuse(t, "points and start_from are for one problem, so they do not go with data")
  elseif not several and t.objective_names then
    refuse(t, "objective_names is for a front, so it needs objectives of 2 or more")
  elseif not several and (t.directions or t.front_size) then
    refuse(t, "directions and front_size are for a front, so they need objectives of 2 or more")
  end
  if several then front_task.read(t) end
  if t.data ~= nil then
    t.objective = objective.in_lua(t.objective) or refuse(t, "data needs an objective in Lua")
    if type(t.data) ~= "table" or t.data[1] == nil then
      refuse(t, "data: expected a list with an item for each problem")
    end
  end
  read_constraints(t)
  if t.permutation or t.moves ~= nil or t.neighbours ~= nil then discrete.read(t) end
  space.adopt(t)
  return t
end

---@param t ea.Task as it was read, with `data`
---@param item any
---@return ea.Task # for that one item of the data
function task.for_item(t, item)
  local function bound(f)
    return function(x, n) return f(x, n, item) end
  end
  local own = tables.copy(t)
  own.data, own.one_of_many, own.objective = nil, true, bound(t.objective)
  for _, name in ipairs({ "inequalities", "equalities" }) do
    own[name] = tables.map(t[name], bound)
  end
  return own
end

---@param t ea.Task
---@return ea.Task
function task.complete(t)
  local describe = t.foreign and describe_for_foreign or describe_problem
  describe(t)
  widen_for_integers(t)
  t.genome = (next(t.integers) or t.moves or t.algorithm == "memetic") and discrete.genome_of(t)
    or nil
  t.box_only = not (next(t.integers) or t.constrained)
  t.sign = t.maximize and -1 or 1
  t.goal = t.target and not t.noisy and t.sign * t.target or -math.huge
  if t.start ~= nil then check_start(t) end
  if t.start_from then archive.read_start(t) end
  set_budget(t)
  if t.costly == nil then t.costly = seems_costly(t) end
  check_method(t)
  return t
end

return task
