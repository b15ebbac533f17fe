-- The flags of the optimisers' scripts, and how they become options of the library.
local context = require("gpuea.base.context")
local errors = require("gpuea.base.errors")
local objective = require("gpuea.optim.objective")
local options = require("gpuea.cli.options")
local output = require("gpuea.base.output")
local own_method = require("gpuea.optim.own_method")
local problem = require("gpuea.optim.problem")
local report = require("gpuea.report")
local run_files = require("gpuea.base.run_files")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local task = require("gpuea.optim.task")
local text = require("gpuea.base.text")
local variables = require("gpuea.cli.search.variables")

local flags = {}

-- stylua: ignore start
---@type ea.Option[]
flags.COMMON = {
  { "objective", "string",
    help = "a .lua or .c file, or " .. table.concat(objective.names(), ", ") },
  { "show_source", "boolean", default = false, help = "print the objective as C, and stop" },
  { "dim", "integer", min = 1, max = 1e7, help = "the number of variables" },
  { "lower", "list", help = "a bound for all variables, or one for each" },
  { "upper", "list", help = "the same; a built-in objective has its usual box" },
  { "maximize", "boolean", default = false, help = "seek the greatest value" },
  { "precision", { "fp32", "fp64" }, default = "fp64", help = "of genes and fitness" },
  { "fast_math", "boolean", default = false, help = "rougher fp32 functions on a card" },
  { "log", "path", help = "write the convergence to this CSV file" },
  { "report", "path", help = "write a page of HTML on the run here" },
  unpack(task.LIMITS),
}

local FOR_STEPS = {
  { "check_every", "integer", min = 1, max = 1e9,
    help = "generations between checks and log lines" },
}

local FOR_MINIMIZE = {
  { "variables", "table",
    help = "by name, as in rate=1e-6:1:log,layers=1:8:integer,kind=relu/tanh" },
  { "start", "table",
    help = "a first guess: one number for all variables, one for each, or NAME=VALUE" },
  { "integer", "list", alone = "all",
    help = "the numbers of the variables that are whole; all, if it has no value" },
  { "binary", "list", alone = "all", help = "the same, for those that are 0 or 1" },
  { "moves", "path", help = "a Lua file that returns { moves = {...}, neighbours = {...} }" },
  { "coordinates", "path", help = "a line of x,y for each item of an order, to draw it as a tour" },
  { "constraints", "path",
    help = "a Lua file that returns { inequalities = {...}, equalities = {...} }" },
  { "command", "string", help = "a program that reads a point a line, and prints a value a line" },
  { "front", "path", help = "with several objectives: write the front to this CSV file" },
}
-- stylua: ignore end

---A method's file declares flags of its own, so it must be found before the flags are parsed.
---@return string?
local function method_file()
  local last
  for i, word in ipairs(context.arguments) do
    last = word == "--algorithm" and context.arguments[i + 1]
      or word:match("^%-%-algorithm=(.*)")
      or last
  end
  return last and last:match("^.*%.lua$")
end

---@param path string of a Lua file
---@return any # what it returns
local function run_file(path)
  return run_files.load(function()
    local chunk, cause = loadfile(path, "t")
    return (chunk or error(cause, 0))()
  end)
end

---@param declaration table as for `ea.search_options`
---@return table<string, any> values
---@return table? method what the file of `--algorithm` returned
function flags.parse(declaration)
  local path = declaration.minimize and method_file()
  local method = path
    and (run_file(path) or errors.fail("%s: expected it to return a method", path))
  local passed_on = task.flags(path and own_method.adopt(method, path) or nil, "path")
  local all = tables.joined(
    declaration.minimize and { declaration, flags.COMMON, FOR_MINIMIZE, passed_on }
      or { FOR_STEPS, flags.COMMON, declaration }
  )
  local values =
    options.parse({ about = declaration.about, words = declaration.words, unpack(all) })
  if declaration.minimize and values.objective and values.command then
    errors.usage("--objective and --command cannot both be given")
  end
  return values, method
end

---@param list? (string|number)[]
---@param flag string
---@return number|number[]|nil
function flags.numbers_of(list, flag)
  local numbers = {}
  for j, item in ipairs(list or {}) do
    local written = type(item) == "number" and text.number(item) or tostring(item)
    local complaint
    numbers[j], complaint = schema.read({ flag, "number" }, written)
    if complaint then errors.usage("--%s: variable %d: %s", flag, j, complaint) end
  end
  return #numbers > 1 and numbers or numbers[1]
end

---Call it before loading the objective, and again afterwards, when the files it reads are known.
---@param values table<string, any>
function flags.check_outputs(values)
  report.check_path(values)
  run_files.check_output(values, "log")
  run_files.check_output(values, "checkpoint")
  local others = tables.copy(values)
  others.start_from = nil -- Points are added to their file, which may be that one.
  run_files.check_output(others, "points")
end

---Fails now if the file of `--front` could not be written later.
---@param values table<string, any>
---@param objectives? integer if there are several
function flags.check_front(values, objectives)
  if not values.front then return end
  if not objectives then errors.usage("--front needs --objectives 2 or more") end
  if values.front == "-" then
    errors.usage("--front: expected a file's name, not standard output")
  end
  run_files.check_output(values, "front")
  output.write_file(values.front)
end

---@param values table<string, any>
---@param has_objective? any the script brings its own
---@return table<string, any> # the options of `ea.problem`
function flags.problem_options(values, has_objective)
  local lower, upper =
    flags.numbers_of(values.lower, "lower"), flags.numbers_of(values.upper, "upper")
  flags.check_outputs(values)
  if has_objective and (values.objective or values.command) then
    errors.usage(
      "%s: this script has its own objective",
      values.command and "--command" or "--objective"
    )
  elseif not (has_objective or values.objective or values.command) then
    local needy = values.variables and "--variables" or values.permutation and "--permutation"
    if needy then errors.usage("%s needs --objective or --command", needy) end
    output.notice("no --objective given, so searching the bundled example, Rastrigin's function")
    values.objective = "rastrigin"
    values.dim = values.dim or (type(lower) ~= "table" and type(upper) ~= "table") and 10 or nil
  end
  local settings = schema.pick(problem.OPTIONS, values)
  settings.lower, settings.upper = lower, upper
  return settings
end

---@param path? string of a Lua file that returns either of two options, or both
---@param first string
---@param second string
---@return table<string, any>
local function options_in(path, first, second)
  if not path then return {} end
  local given = run_file(path)
  local valid = type(given) == "table" and next(given) ~= nil
  for key in pairs(valid and given or {}) do
    valid = valid and (key == first or key == second)
  end
  if not valid then
    errors.fail("%s: expected `return { %s = {...}, %s = {...} }`", path, first, second)
  end
  return given
end

---@param values table<string, any>
---@param method? table
---@return table<string, any> # the options of `ea.minimize`, apart from those of the problem
function flags.minimize_options(values, method)
  local settings = schema.pick(tables.joined({ task.flags(method), task.LIMITS }), values)
  tables.update(settings, options_in(values.constraints, "inequalities", "equalities"))
  tables.update(settings, options_in(values.moves, "moves", "neighbours"))
  settings.algorithm, settings.command = method or values.algorithm, values.command
  if values.variables then
    settings.variables = variables.list(values.variables)
    settings.start = values.start and variables.start(values.start, settings.variables)
  elseif values.start and not values.start[1] and next(values.start) then
    errors.usage("--start: values by name need --variables")
  else
    settings.start = flags.numbers_of(values.start, "start")
  end
  for _, flag in ipairs({ "integer", "binary" }) do
    local chosen = values[flag] and values[flag][1] == "all" or flags.numbers_of(values[flag], flag)
    settings[flag] = type(chosen) == "number" and { chosen } or chosen
  end
  return settings
end

return flags
