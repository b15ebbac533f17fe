-- `ea.search_options`, the command line of the optimisers. It turns flags into a run of the driver,
-- and that run into a progress line, a log, a printed result and a report.
local algorithms = require("gpuea.optim.algorithms")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local flags = require("gpuea.cli.search.flags")
local front = require("gpuea.base.lazy").module("gpuea.cli.search.front")
local front_evaluator = require("gpuea.base.lazy").module("gpuea.optim.front.evaluator")
local history = require("gpuea.optim.history")
local log = require("gpuea.cli.search.log")
local minimize = require("gpuea.optim.minimize")
local object = require("gpuea.base.object")
local options = require("gpuea.cli.options")
local output = require("gpuea.base.output")
local problem = require("gpuea.optim.problem")
local process = require("gpuea.cli.process")
local program = require("gpuea.compute.program")
local report = require("gpuea.report")
local schema = require("gpuea.base.schema")
local space = require("gpuea.optim.space")
local stepper = require("gpuea.optim.stepper")
local tables = require("gpuea.base.tables")
local task = require("gpuea.optim.task")
local text = require("gpuea.base.text")
local tour = require("gpuea.base.lazy").module("gpuea.cli.search.tour")
local unfinished = require("gpuea.optim.unfinished")

local search = {}

---@class ea.Search
---@field problem ea.Problem unless it is for `minimize`
local Search = object.class("a search")

local USUAL_GENERATIONS, LOGGED_STEP, MAX_GENES_SHOWN = 1000, 10, 20
local LOG_HEADER = log.HEADER .. ",best"
local USUAL_WIDTH = 120 -- of a front's table, unless it goes to a terminal

---@param source string
local function show_source(source)
  io.write(source)
  error(options.HELP_SHOWN)
end

---Like `ea.options`, with the options of a problem and of when to stop added. With `minimize`, it
---adds all the flags of the script `minimize`, for `search:minimize`.
---@param declaration {about: string?, words: string[]?, minimize: boolean?, [integer]: ea.Option}
---@return table<string, any> options
---@return ea.Search search
function search.parse(declaration)
  if type(declaration) ~= "table" then errors.fail("search_options: expected a list of options") end
  local values, method = flags.parse(declaration)
  local state = { values = values, declared = declaration, method = method }
  if declaration.minimize then -- Its call may bring the objective, so the problem is read then.
    options.check_alike(values)
    return values, object.new(Search, {}, state)
  end
  if not (values.generations or values.evaluations or values.seconds or values.stall) then
    -- A target may be out of reach, so it comes with a limit too.
    values[values.target and "stall" or "generations"] = USUAL_GENERATIONS
  end
  local described = problem.new(flags.problem_options(values))
  flags.check_outputs(values)
  if values.show_source then show_source(described:source()) end
  return values, object.new(Search, { problem = described }, state)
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

---For a `for` loop: gives the number of generations to run next, until it is time to stop.
---@param algorithm ea.Algorithm
---@return fun(): integer?
function Search:steps(algorithm)
  local state, own =
    object.state(self, Search, "steps"), object.state(algorithm, algorithms.class, "steps")
  local values, size = state.values, algorithm.size
  if (values.evaluations or math.huge) < size then
    errors.usage("--evaluations: %d are fewer than one generation of %d", values.evaluations, size)
  end
  if own.islands then options.check_alike(values) end
  local usual =
    math.min(algorithms.step_length(algorithm, 1), values.log and LOGGED_STEP or math.huge)
  state.algorithm, state.step, state.result = algorithm, values.check_every or usual, nil
  state.run = state.run or stepper.new(values, algorithm.device, values.report ~= nil)
  local settings = schema.pick(state.declared, values)
  local steps = stepper.steps(state.run, algorithm, state.step, settings, function(now)
    local best, seconds = now.best.value, core.now()
    local shown = best and text.number(best) or ""
    output.progress("generation %d, best %s, %.1f s", now.generations, shown, seconds)
    if state.log then
      state.log(now.generations, now.evaluations, best, "," .. mean_of(algorithm:fitness()))
    end
  end)
  state.log = state.log or values.log and log.open(values.log, LOG_HEADER .. ",mean")
  return steps
end

---Collects what the report needs, after each step of `ea.minimize`. Islands hold the objective's
---own values only if the run is fused.
---@param reported ea.ReportedSearch|table
---@param run ea.Run
function search.note_for_report(reported, run)
  local algorithm = run.fused and run.resources and run.resources.algorithm
  reported.problem, reported.device = run.task.problem, run.device
  reported.implied = { evaluations = run.task.evaluations } -- Methods plan by their budget.
  if not algorithm then return end
  reported.trace = reported.trace or history.new()
  history.note(reported.trace, run.state.evaluations, stepper.describe, algorithm)
  reported.spreads = reported.trace.entries
end

---@param path? string of the log
---@return fun(run: ea.Run) # which shows the progress after a step, and writes the log
local function follow_best(path)
  local write, logged = path and log.open(path, LOG_HEADER), -1
  return function(run)
    local now, best = run.state, run:best() and run:best().value
    local shown, seconds = best or (0 / 0), core.now()
    output.progress("%.0f evaluations, best %.10g, %.1f s", now.evaluations, shown, seconds)
    if write and now.generations > logged then write(now.generations, now.evaluations, best) end
    logged = now.generations
  end
end

---Runs `ea.minimize` as the flags say, and writes the log. Ctrl-C ends only the search. After an
---error in the objective, it prints the best point so far and raises that error.
---@param more? table further options of `ea.minimize`, apart from `data`. They replace the flags
---@return ea.Result
function Search:minimize(more)
  local state = object.state(self, Search, "minimize")
  local values, settings = state.values, flags.minimize_options(state.values, state.method)
  if more ~= nil and (type(more) ~= "table" or more.data) then
    errors.fail("minimize: expected a table of options, without data")
  end
  local has_objective = more and (more.objective or more.command)
  tables.update(settings, flags.problem_options(values, has_objective), more)
  if values.show_source then
    local t = task.read(settings, "minimize")
    if t.external then errors.usage("--show-source needs an --objective, not a --command") end
    task.complete(t)
    local cpu = device.resolve("cpu", 0)
    show_source(t.objectives and front_evaluator.source(t, cpu) or t.problem:source())
  end
  local reported, follow = { options = values }, nil
  local function loaded(t)
    reported.space, reported.front_file, reported.genome = t.space, values.front, t.genome
    if values.coordinates then
      if not t.permutation then errors.usage("--coordinates needs --permutation") end
      reported.coordinates = tour.read_coordinates(values.coordinates, t.permutation)
    end
    flags.check_outputs(values)
    flags.check_front(values, t.objectives)
    follow = t.objectives and front.follow(values.log, t) or follow_best(values.log)
  end
  local function watch(run)
    assert(follow)(run)
    if values.report then search.note_for_report(reported, run) end
  end
  local ok, outcome =
    xpcall(minimize.solve, errors.remember_place, settings, "minimize", watch, loaded)
  state.result, state.reported = ok and outcome or unfinished.result(), reported
  reported.history = state.result and state.result.history
  if ok then return tables.copy(state.result) end
  if not reported.device then reported.options = {} end -- No step has ended, so there is no report.
  if state.result then pcall(search.print, tables.copy(state.result), reported) end
  error(outcome, 0)
end

---@param x table
---@param own? ea.Space
---@return string
local function shown_point(x, own)
  local named, words = own and own.named and own.variables, {}
  for j = 1, math.min(#(named or x), MAX_GENES_SHOWN) do
    local value = x[named and named[j].name or j]
    value = type(value) == "number" and ("%.10g"):format(value) or space.written(value)
    words[j] = named and named[j].name .. " = " .. value or value
  end
  if #(named or x) > #words then
    table.insert(words, ("... (all %d with --json)"):format(#(named or x)))
  end
  return table.concat(words, ", ")
end

---An order or a selection is of no use in part, so it is shown whole.
---@param result table
---@param run ea.ReportedSearch
---@return string
local function shown_answer(result, run)
  local x, kind = result.x, run.genome and not (run.space and run.space.named) and run.genome.kind
  if not kind or #x <= MAX_GENES_SHOWN then return "x: " .. shown_point(x, run.space) end
  if kind ~= "bits" then return "x: " .. table.concat(x, ", ") end
  local ones = {}
  for j, value in ipairs(x) do
    ones[#ones + 1] = value == 1 and j or nil
  end
  return ("x: %s\nones (%d of %d): %s"):format(shown_point(x), #ones, #x, table.concat(ones, ", "))
end

---@param result table
---@return string
local function shown_counts(result)
  local form = "generations: %d, evaluations: %.0f, stopped by: %s"
  return form:format(result.generations, result.evaluations, result.stopped)
end

---@param result table
---@param run ea.ReportedSearch
---@return string
local function shown_best(result, run)
  local best = ("%.15g"):format(result.best)
  if result.standard_error then
    local estimate = "%.6g, with a standard error of %.2g from %d values"
    best = estimate:format(result.best, result.standard_error, result.samples)
  end
  local lines = { "best: " .. best, shown_answer(result, run) }
  for r, route in ipairs(result.routes or {}) do
    lines[#lines + 1] = ("route %d: %s"):format(r, table.concat(route, ", "))
  end
  local shown = table.concat(lines, "\n") .. "\n" .. shown_counts(result)
  for _, name in ipairs({ "inequalities", "equalities" }) do
    shown = shown .. (result[name] and ("\n%s: %s"):format(name, shown_point(result[name])) or "")
  end
  if result.feasible == false then
    shown = shown
      .. ("\nNOT feasible: it misses the constraints by %.3g in all"):format(result.violation)
  end
  return shown
end

---@param result table
---@param run ea.ReportedSearch
---@return string
local function shown_front(result, run)
  if context.json then return "" end
  local width = process.terminal_width(1) or USUAL_WIDTH
  local listed = front.table(result, run.space and run.space:names(), width)
  return ("%s\n%s\n%s"):format(listed, front.summary(result), shown_counts(result))
end

---Writes the front and the report, and prints the result.
---@param result table
---@param run ea.ReportedSearch
function search.print(result, run)
  result.seconds, result.history = core.now(), nil
  if run.front_file then front.write(result, run) end
  report.write("optimum", run, result)
  local shown = (result.front and shown_front or shown_best)(result, run)
  if (result.failures or 0) > 0 then
    shown = shown .. ("\n%s failed"):format(text.count(result.failures, "evaluation"))
  end
  output.result(result, shown)
  if not context.json then
    output.notice(("%.2f s on %s, seed %d"):format(result.seconds, result.device, result.seed))
  end
end

---Prints the result of `steps` or `minimize`, and writes the report. After `minimize`, that draws
---an order as a tour through the `coordinates`, or else the `routes` that a function makes of `x`.
---@param shown? {coordinates: number[][]?, routes: (fun(x: table): integer[][])?}
function Search:report(shown)
  local state = object.state(self, Search, "report")
  local values, algorithm, result = state.values, state.algorithm, state.result
  if result and result.x then
    local ok, failure = xpcall(function()
      if shown ~= nil then tour.add(shown, result, state.reported) end
    end, errors.remember_place)
    search.print(result, state.reported) -- A fault in the drawing must not lose the result.
    if not ok then error(failure, 0) end
    return
  end
  if result then
    return output.notice(result.stopped .. " before the first generation was complete")
  end
  if not algorithm then errors.fail("report: there was no loop over steps") end
  result = stepper.result(state.run, algorithm)
  search.print(result, {
    options = values,
    problem = algorithm.problem,
    device = algorithm.device,
    history = result.history,
    spreads = result.history,
    implied = { check_every = values.log and state.step }, -- A log changes the usual step.
  })
end

return search
