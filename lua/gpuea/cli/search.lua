-- What the optimisers' scripts share: the problem's options, when to stop, the log and the result.
local algorithms = require("gpuea.optim.algorithms")
local checkpoint = require("gpuea.optim.checkpoint")
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local log = require("gpuea.cli.log")
local object = require("gpuea.base.object")
local objective = require("gpuea.optim.objective")
local options = require("gpuea.cli.options")
local output = require("gpuea.base.output")
local problem = require("gpuea.optim.problem")
local program = require("gpuea.compute.program")
local report = require("gpuea.report")
local run_files = require("gpuea.base.run_files")
local schema = require("gpuea.base.schema")
local session = require("gpuea.base.session")
local share = require("gpuea.optim.share")
local signals = require("gpuea.base.signals")
local text = require("gpuea.base.text")
local trace = require("gpuea.report.trace")

local search = {}

---@class ea.Search
---@field problem ea.Problem
local Search = object.class("a search")

local USUAL_GENERATIONS = 1000
local WORK_A_STEP = 1e8 -- operations between looks at the best, which make a card wait
local MAX_STEP, MAX_GENES_SHOWN = 100, 20

-- When a search stops, and how it is resumed.
---@type ea.Option[]
search.LIMITS = {
  { "generations", "integer", min = 0, max = 4e9, help = "stop after so many" },
  { "evaluations", "integer", min = 1, help = "stop before there are more" },
  { "seconds", "number", min = 0, help = "stop after so long" },
  { "target", "number", help = "stop at a value this good" },
  { "stall", "integer", min = 1, help = "stop after so many generations with no better value" },
  { "checkpoint", "path", help = "save the search here, and resume it if the file exists" },
  { "checkpoint_every", "number", min = 0, help = "seconds between saves (default: 10)" },
}

-- stylua: ignore
---@type ea.Option[]
search.OPTIONS = {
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
  unpack(search.LIMITS),
}

---@type ea.Option
local CHECK_EVERY = {
  "check_every",
  "integer",
  min = 1,
  max = 1e9,
  help = "generations between checks and log lines",
}

---@param list? (string|number)[]
---@param flag string
---@return number|number[]|nil
function search.numbers_of(list, flag)
  local numbers = {}
  for j, item in ipairs(list or {}) do
    local written = type(item) == "number" and text.number(item) or tostring(item)
    local complaint
    numbers[j], complaint = schema.read({ flag, "number" }, written)
    if complaint then errors.usage("--%s: variable %d: %s", flag, j, complaint) end
  end
  return #numbers > 1 and numbers or numbers[1]
end

---Comes before the objective is loaded, and again after, for the files that it has read.
---@param values table<string, any>
function search.check_outputs(values)
  report.check_path(values)
  run_files.check_output(values, "log")
  run_files.check_output(values, "checkpoint")
end

---@param values table<string, any>
---@return table<string, any> # those of `ea.problem`
function search.problem_options(values)
  local lower, upper =
    search.numbers_of(values.lower, "lower"), search.numbers_of(values.upper, "upper")
  search.check_outputs(values)
  if not (values.objective or values.command) then
    output.notice("no --objective given, so searching the bundled example, Rastrigin's function")
    values.objective = "rastrigin"
    values.dim = values.dim or (type(lower) ~= "table" and type(upper) ~= "table") and 10 or nil
  end
  return {
    objective = values.objective,
    dim = values.dim,
    lower = lower,
    upper = upper,
    maximize = values.maximize,
    precision = values.precision,
    fast_math = values.fast_math,
  }
end

search.open_log = log.open

---Like `ea.options`, with the options of a problem and of when to stop added.
---@param declaration {about: string?, [integer]: ea.Option}
---@return table<string, any> options
---@return ea.Search search
function search.parse(declaration)
  if type(declaration) ~= "table" then errors.fail("search_options: expected a list of options") end
  local all = { about = declaration.about, CHECK_EVERY, unpack(search.OPTIONS) }
  local declared = {}
  for i, option in ipairs(declaration) do
    all[#all + 1], declared[i] = option, type(option) == "table" and option[1]
  end
  local values = options.parse(all)
  if not (values.generations or values.evaluations or values.seconds or values.stall) then
    -- A target may be out of reach.
    values[values.target and "stall" or "generations"] = USUAL_GENERATIONS
  end
  local described = problem.new(search.problem_options(values))
  search.check_outputs(values)
  if values.show_source then
    io.write(described:source())
    os.exit(0)
  end
  return values,
    object.new(Search, { problem = described }, { values = values, declared = declared })
end

---The device for a generation of `size` individuals, given how long this search may run.
---@param size integer
---@return ea.Device
function Search:device(size)
  local values = object.state(self, Search, "device").values
  schema.argument({ "size", "integer", min = 1 }, size, "device")
  local generations =
    math.min(values.generations or math.huge, (values.evaluations or math.huge) / size)
  if generations == math.huge and not values.seconds then
    generations = values.stall + USUAL_GENERATIONS
  end
  local spec = problem.spec(self.problem, "device")
  local saving = program.card_saves(spec, size, spec.dim, math.min(generations, 4e9))
  local chosen = device.resolve(nil, math.min(saving, values.seconds or math.huge))
  spec.automatic_choice = device.is_automatic(nil) and chosen or nil
  return chosen
end

---@param values number[]
---@return string # the mean of the finite ones
local function mean_of(values)
  local sum, count = 0, 0
  for _, value in ipairs(values) do
    if value - value == 0 then
      sum, count = sum + value, count + 1
    end
  end
  return count > 0 and text.number(sum / count) or ""
end

---Takes in the state of the algorithm.
---@param state table
local function look(state)
  local best = state.algorithm:best()
  state.generation, state.evaluations = state.algorithm:progress()
  if best ~= state.best or not state.improved then
    state.best, state.improved = best, state.generation
  end
  local shown, seconds = best and text.number(best) or "", core.now() - session.started
  output.progress("generation %d, best %s, %.1f s", state.generation, shown, seconds)
  if state.log then
    state.log(state.generation, state.evaluations, best, "," .. mean_of(state.algorithm:fitness()))
  end
end

---Opens the checkpoint, and takes up what it holds.
---@param state table
---@param own table the algorithm's
local function resume(state, own)
  local values, described = state.values, state.algorithm.problem
  local identity = {
    algorithm = getmetatable(state.algorithm).__name,
    objective = checkpoint.objective_of(described),
    size = state.algorithm.size,
    seed = values.seed,
  }
  for _, name in ipairs({ "lower", "upper", "maximize", "precision" }) do
    identity[name] = described[name]
  end
  for _, name in ipairs(state.declared) do
    identity[name] = values[name]
  end
  state.checkpoint =
    checkpoint.open(values.checkpoint, identity, own.device, values.checkpoint_every)
  local saved = state.checkpoint.saved
  if saved then
    share.restore(own, saved.population)
    state.best, state.improved = saved.best, saved.improved
    state.trace = saved.trace
  end
end

---@param state table
---@param own table the algorithm's
local function save(state, own)
  state.checkpoint:write(
    function()
      return {
        population = share.save(own),
        best = state.best,
        improved = state.improved,
        trace = state.trace,
      }
    end
  )
end

---@param state table
---@return integer generations how many to run next, or 0
---@return string? reason why none
local function next_step(state)
  local values, size, step = state.values, state.algorithm.size, state.step
  local sign = values.maximize and -1 or 1
  if values.target and state.best and sign * state.best <= sign * values.target then
    return 0, "target"
  end
  for _, limit in ipairs({
    { "generations", values.generations and values.generations - state.generation },
    {
      "evaluations",
      values.evaluations and math.floor((values.evaluations - state.evaluations) / size),
    },
    { "stall", values.stall and values.stall - (state.generation - state.improved) },
  }) do
    if limit[2] and limit[2] <= 0 then return 0, limit[1] end
    step = math.min(step, limit[2] or step)
  end
  local reason = core.now() - session.started >= (values.seconds or math.huge) and "seconds"
    or signals.pending()
  if cluster.ranks() > 1 then reason = cluster.first(reason) end
  return reason and 0 or step, reason
end

---For a `for` loop: gives the number of generations to run next, until it is time to stop.
---@param algorithm ea.Algorithm
---@return fun(): integer?
function Search:steps(algorithm)
  local state, own =
    object.state(self, Search, "steps"), object.state(algorithm, algorithms.class, "steps")
  local values, work = state.values, algorithm.size * (own.spec.cost + 10 * own.spec.dim + 100)
  if (values.evaluations or math.huge) < algorithm.size then
    errors.usage(
      "--evaluations: %d are fewer than one generation of %d",
      values.evaluations,
      algorithm.size
    )
  end
  local usual = math.min(math.ceil(WORK_A_STEP / work), values.log and 10 or MAX_STEP)
  state.algorithm, state.step, state.reason = algorithm, values.check_every or usual, "interrupted"
  if own.islands then options.check_alike(values) end
  if values.checkpoint then resume(state, own) end
  if values.log and not state.log then
    state.log = log.open(values.log, "generation,evaluations,seconds,best,mean")
  end
  if state.checkpoint then signals.hold() end
  local function next_generations()
    look(state)
    local generations, reason = next_step(state)
    state.reason = reason or state.reason
    if state.checkpoint and (reason or state.checkpoint:due()) then save(state, own) end
    if state.checkpoint and reason then signals.release() end
    return generations > 0 and generations or nil
  end
  if not values.report then return next_generations end
  state.trace = state.trace or trace.new()
  return trace.follow(state.trace, algorithm, next_generations)
end

---@param genes number[]
---@return string
local function shown_genes(genes)
  local shown = {}
  for j = 1, math.min(#genes, MAX_GENES_SHOWN) do
    shown[j] = ("%.10g"):format(genes[j])
  end
  return table.concat(shown, ", ")
    .. (#genes > #shown and (", ... (all %d with --json)"):format(#genes) or "")
end

---@param result table
---@param run ea.ReportedSearch
function search.print(result, run)
  result.seconds, result.history = core.now() - session.started, nil
  report.write("optimum", run, result)
  local form = "best: %.15g\nx: %s\ngenerations: %d, evaluations: %.0f, stopped by: %s"
  local shown = form:format(
    result.best,
    shown_genes(result.x),
    result.generations,
    result.evaluations,
    result.stopped
  )
  if result.feasible == false then
    shown = shown
      .. ("\nNOT feasible: it misses the constraints by %.3g in all"):format(result.violation)
  end
  if (result.failures or 0) > 0 then
    shown = shown .. ("\n%s failed"):format(text.count(result.failures, "evaluation"))
  end
  output.result(result, shown)
  if not session.json then
    output.notice(("%.2f s on %s, seed %d"):format(result.seconds, result.device, result.seed))
  end
end

---Prints the best that the loop over `steps` found, and why that ended.
function Search:report()
  local state = object.state(self, Search, "report")
  local algorithm = state.algorithm ---@type ea.Algorithm
  if not algorithm then errors.fail("report: there was no loop over steps") end
  local best, x = algorithm:best()
  local generations, evaluations = algorithm:progress()
  if not (best and x) then
    error(("the objective gave no finite value in %.0f evaluations"):format(evaluations), 0)
  end
  search.print({
    best = best,
    x = x,
    generations = generations,
    evaluations = evaluations,
    stopped = state.reason,
    device = algorithm.device.name,
    seed = state.values.seed,
  }, trace.outcome(state))
end

return search
