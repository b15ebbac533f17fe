-- What `ea.minimize` is asked to do: its options, checked against each other.
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local objective = require("gpuea.optim.objective")
local problem = require("gpuea.optim.problem")
local schema = require("gpuea.base.schema")
local search = require("gpuea.cli.search")
local session = require("gpuea.base.session")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local task = {}

local MOST_LSHADE_GENES = 2 ^ 26 -- it draws them all at once
local LOCAL_BATCH = 128 -- `line` and `polish` ask for at least so many points at a time

task.EVOLVING = { de = true, ga = true, islands = true, pso = true } -- on a population primitive
task.ALGORITHMS = { "auto", "cmaes", "de", "lshade", "line", "polish", "ga", "islands", "pso" }

-- Those that the script `minimize` offers as flags, just as they are.
-- stylua: ignore
---@type ea.Option[]
task.FLAGS = {
  { "workers", "integer", min = 1, max = 1024,
    help = "copies of the command (default: one a core)" },
  { "timeout", "number", min = 1e-3, help = "seconds that it may take for one point" },
  { "tolerance", "number", min = 0, help = "how nearly equalities must hold (default: 1e-8)" },
  { "algorithm", task.ALGORITHMS, default = "auto", help = "auto combines several" },
  { "population", "integer", min = 1, max = 2 ^ 30,
    help = "individuals, on one island; not for auto, line or polish" },
  { "islands", "integer", min = 1, max = 2 ^ 30, help = "how many, if the algorithm is islands" },
  { "restarts", { "bipop", "ipop", "none" }, help = "how cmaes starts again (default: bipop)" },
  { "diagonal", "boolean", help = "CMA-ES learns only each variable's scale" },
  { "instances", "integer", min = 1, max = 1e6, help = "runs of CMA-ES at a time" },
  { "sigma", "number", min = 1e-30, max = 1, help = "its first steps, as a share of the range" },
}

---@type ea.Option[]
local OPTIONS = tables.joined({
  {
    { "objective", "any", help = "a function(x, n), a .lua or .c file, or a built-in name" },
    { "command", "path", help = "a program that reads points and prints values" },
    { "data", "any", help = "a list with an item for each of many problems" },
    { "dim", "integer", min = 1, max = 1e7, help = "the number of variables" },
    { "lower", "any", help = "a bound for all variables, or a list" },
    { "upper", "any", help = "the same" },
    { "maximize", "boolean", help = "seek the greatest value" },
    { "precision", { "fp32", "fp64" }, default = "fp64", help = "of genes and fitness" },
    { "fast_math", "boolean", default = false, help = "rougher fp32 functions on a card" },
    { "start", "any", help = "a first guess" },
    { "integer", "any", help = "the numbers of the whole variables, or true" },
    { "binary", "any", help = "those that are 0 or 1" },
    { "inequalities", "any", help = "functions that must be at most 0" },
    { "equalities", "any", help = "functions that must be 0" },
  },
  task.FLAGS,
  search.LIMITS,
  {
    { "callback", "function", help = "gets each result so far; true stops" },
    { "seed", "integer", min = 0, help = "of its random numbers (default: --seed)" },
    { "device", "any", help = "a device or its name (default: --device)" },
  },
})

-- Options that only some algorithms have.
local OWNERS = {
  { "islands", "islands" },
  { "population", "cmaes de lshade ga islands pso" },
  { "restarts", "cmaes" },
  { "diagonal", "auto cmaes" },
  { "instances", "auto cmaes" },
  { "sigma", "auto cmaes" },
}

---@class ea.Task
---@field [string] any the options
---@field caller string
---@field dim integer
---@field problem ea.Problem with the user's box; its objective is a stand-in if `external`
---@field spec ea.ProblemSpec
---@field external boolean the values come from a command, or from `tell`
---@field lower number[] the box that the algorithms search, which gives each whole number its share
---@field upper number[]
---@field whole table<integer, {low: integer, high: integer}> the integer variables
---@field inequalities function[]
---@field equalities function[]
---@field plain boolean it has no constraints and no integer variables
---@field sign 1|-1 turns a value into a cost
---@field goal number the cost at which to stop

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
    refuse(
      t,
      "%s: expected a list of variables' numbers, or true for all, got %s",
      name,
      text.show(given)
    )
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
  local lower, upper = with_binary(t, t.lower, 0), with_binary(t, t.upper, 1)
  if t.external and not (lower and upper) then refuse(t, "lower and upper are both needed") end
  t.problem = problem.with_data({
    objective = t.external and "sphere" or t.objective,
    dim = t.dim,
    lower = lower,
    upper = upper,
    maximize = t.maximize,
    precision = t.precision,
    fast_math = t.fast_math,
  }, t.data)
  t.spec = problem.spec(t.problem, t.caller)
end

---@param t ea.Task
local function widen_for_integers(t)
  t.lower, t.upper, t.whole = tables.copy_list(t.spec.lower), tables.copy_list(t.spec.upper), {}
  for _, name in ipairs({ "integer", "binary" }) do
    for _, j in ipairs(variables_in(t, name)) do
      local low, high = math.ceil(t.problem.lower[j]), math.floor(t.problem.upper[j])
      if low > high then refuse(t, "variable %d: its bounds hold no whole number", j) end
      local margin = low < high and 0.5 or 0
      t.whole[j], t.lower[j], t.upper[j] = { low = low, high = high }, low - margin, high + margin
    end
  end
end

---@param t ea.Task
---@param name string
---@return function[]
local function functions_in(t, name)
  local list = type(t[name]) == "function" and { t[name] } or t[name] or {}
  local sound = type(list) == "table"
  for key, item in pairs(sound and list or {}) do
    sound = sound and type(key) == "number" and key <= #list and type(item) == "function"
  end
  if not sound then refuse(t, "%s: expected a list of functions", name) end
  return list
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

---@param t ea.Task
local function check_algorithm(t)
  for _, owners in ipairs(OWNERS) do
    if t[owners[1]] ~= nil and not (" " .. owners[2] .. " "):find(" " .. t.algorithm .. " ") then
      refuse(
        t,
        "%s is for the algorithm %s, not %s",
        owners[1],
        owners[2]:gsub(" ", ", "):gsub(", (%a+)$", " or %1"),
        t.algorithm
      )
    end
  end
  if t.precision == "fp32" and not (task.EVOLVING[t.algorithm] and t.plain and not t.external) then
    refuse(t, "fp32 is only for de, ga, islands and pso, on an objective in a plain box")
  end
  if t.algorithm == "lshade" and (t.population or 0) * t.dim > MOST_LSHADE_GENES then
    refuse(t, "lshade takes a population of at most 2^26 genes in all: use de")
  end
  local least = (t.algorithm == "cmaes" or t.algorithm == "de" or t.algorithm == "lshade") and 4
  if least and t.population then
    local most = t.algorithm == "de" and 2 ^ 30 or 2 ^ 16
    schema.argument({ "population", "integer", min = least, max = most }, t.population, t.caller)
  end
end

---Many points are held as Lua lists, beside those of the core, which refuses for itself.
---@param t ea.Task
local function check_room(t)
  local runs = t.data and #t.data or t.instances or 1
  device.check_host_room(2 * runs * t.dim, "the runs of CMA-ES")
  if t.algorithm == "lshade" or t.external or t.spec.refusal or not t.plain then
    local points = (t.population or 1) * (t.islands or 1) * runs
    device.check_host_room(4 * points * t.dim, "a population")
  end
  if t.algorithm == "auto" and not t.data or t.algorithm == "line" or t.algorithm == "polish" then
    local points = math.min(LOCAL_BATCH, t.dim, t.evaluations or math.huge)
    device.check_host_room(points * t.dim, "a batch of points")
  end
end

---@param t ea.Task
local function set_budget(t)
  if t.evaluations or t.generations or t.seconds or t.stall then return end
  local many = t.data or t.one_of_many
  if t.target then -- which may be out of reach
    t.evaluations = (many and 1e4 or 1e6) * t.dim
  else
    t.evaluations = (t.external or many) and 2000 * t.dim
      or math.min(math.max(1e4 * t.dim, 1e5), 1e6)
  end
end

---@param options any
---@param caller string
---@return ea.Task # whose problem is still to be described
function task.read(options, caller)
  local t = schema.apply(OPTIONS, options, caller)
  t.caller, t.seed, t.external = caller, t.seed or session.seed, t.objective == nil
  t.tolerance = t.tolerance or 1e-8
  if caller ~= "optimizer" and (t.objective == nil) == (t.command == nil) then
    refuse(t, "give either an objective or a command")
  elseif caller == "optimizer" and (t.objective or t.command or t.data) then
    refuse(t, "it takes no objective, command or data: the values come from tell")
  elseif not t.command and (t.workers or t.timeout) then
    refuse(t, "workers and timeout are for a command")
  end
  if t.data ~= nil then
    t.objective = objective.in_lua(t.objective) or refuse(t, "data needs an objective in Lua")
    if type(t.data) ~= "table" or t.data[1] == nil then
      refuse(t, "data: expected a list with an item for each problem")
    end
  end
  t.inequalities, t.equalities = functions_in(t, "inequalities"), functions_in(t, "equalities")
  return t
end

---@param t ea.Task
---@return ea.Task
function task.complete(t)
  describe_problem(t)
  widen_for_integers(t)
  t.plain = not (next(t.whole) or t.inequalities[1] or t.equalities[1])
  t.sign = t.maximize and -1 or 1
  t.goal = t.target and t.sign * t.target or -math.huge
  t.insisted = not device.is_automatic(t.device)
  if t.start ~= nil then check_start(t) end
  check_algorithm(t)
  set_budget(t)
  check_room(t)
  return t
end

return task
