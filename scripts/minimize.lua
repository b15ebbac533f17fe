-- Seeks a function's minimum with whatever suits it: the command line of `ea.minimize`.
local ea = require("gpuea")
local minimize = require("gpuea.optim.minimize")
local run_files = require("gpuea.base.run_files")
local script_options = require("gpuea.cli.options")
local search = require("gpuea.cli.search")
local tables = require("gpuea.base.tables")
local task = require("gpuea.optim.task")
local trace = require("gpuea.report.trace")

-- stylua: ignore
local OWN = {
  { "start", "list", help = "a first guess: one number for all variables, or one for each" },
  { "integer", "list", help = "the numbers of the variables that are whole, or all" },
  { "binary", "list", help = "those that are 0 or 1" },
  { "constraints", "path",
    help = "a Lua file that returns { inequalities = {...}, equalities = {...} }" },
  { "command", "string", help = "a program that reads a point a line, and prints a value a line" },
}

local options = ea.options({
  about = "Seeks a function's minimum. With no --objective or --command, it runs an example.",
  unpack(tables.joined({ search.OPTIONS, OWN, task.FLAGS })),
})

---@param flag "integer"|"binary"
---@return any
local function variables(flag)
  if options[flag] and options[flag][1] == "all" then return true end
  local numbers = search.numbers_of(options[flag], flag)
  return type(numbers) == "number" and { numbers } or numbers
end

---@return {inequalities: function[]?, equalities: function[]?}
local function load_constraints()
  local chunk, problem = loadfile(options.constraints, "t")
  local given = (chunk or error(problem, 0))()
  local sound = type(given) == "table" and next(given) ~= nil
  for key in pairs(sound and given or {}) do
    sound = sound and (key == "inequalities" or key == "equalities")
  end
  if sound then return given end
  error(
    options.constraints .. ": expected `return { inequalities = {...}, equalities = {...} }`",
    0
  )
end

if options.objective and options.command then
  ea.usage_error("--objective and --command cannot both be given")
end
local settings = search.problem_options(options)
script_options.check_alike(options)
if options.show_source then return io.write(ea.problem(settings):source()) end
for _, option in ipairs(tables.joined({ task.FLAGS, search.LIMITS })) do
  settings[option[1]] = options[option[1]]
end
for name, list in pairs(options.constraints and run_files.load(load_constraints) or {}) do
  settings[name] = list
end
settings.command, settings.start = options.command, search.numbers_of(options.start, "start")
settings.integer, settings.binary = variables("integer"), variables("binary")

local log, logged, reported = nil, -1, { options = options }

---@param run ea.Run
local function watch(run)
  local state, best = run.state, run.state.best and run.state.best.value
  ea.progress(
    "%.0f evaluations, best %.10g, %.1f s",
    state.evaluations,
    best or (0 / 0),
    ea.clock()
  )
  if log and state.generations > logged then
    logged = state.generations
    log(state.generations, state.evaluations, best)
  end
  if options.report then trace.watch(reported, run) end
end

local function loaded()
  search.check_outputs(options)
  log = options.log and search.open_log(options.log, "generation,evaluations,seconds,best")
end

local result = minimize.solve(settings, "minimize", watch, loaded)
if not result.best then
  return ea.notice(result.stopped .. " before the first generation was complete")
end
reported.history = result.history
search.print(result, reported)
