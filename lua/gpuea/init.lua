-- The public library, which scripts know as `ea`. Every other module is private.
local array = require("gpuea.compute.array")
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local lazy = require("gpuea.base.lazy")
local normal = require("gpuea.compute.normal")
local options = require("gpuea.cli.options")
local output = require("gpuea.base.output")
local report = require("gpuea.report")
local schema = require("gpuea.base.schema")
local sequence = require("gpuea.compute.sequence")
local signals = require("gpuea.base.signals")
local unfinished = require("gpuea.optim.unfinished")

local algorithms = lazy.module("gpuea.optim.algorithms") ---@module "gpuea.optim.algorithms"
local data = lazy.module("gpuea.data") ---@module "gpuea.data"
local directions = lazy.module("gpuea.compute.directions") ---@module "gpuea.compute.directions"
local fit = lazy.module("gpuea.optim.fit") ---@module "gpuea.optim.fit"
local formula = lazy.module("gpuea.learn.formula") ---@module "gpuea.learn.formula"
local generate = lazy.module("gpuea.data.generate") ---@module "gpuea.data.generate"
local genome = lazy.module("gpuea.optim.genome") ---@module "gpuea.optim.genome"
local trees = lazy.module("gpuea.optim.trees") ---@module "gpuea.optim.trees"
local kernel = lazy.module("gpuea.compute.kernel") ---@module "gpuea.compute.kernel"
local learn = lazy.module("gpuea.learn") ---@module "gpuea.learn"
local minimize = lazy.module("gpuea.optim.minimize") ---@module "gpuea.optim.minimize"
local model = lazy.module("gpuea.model") ---@module "gpuea.model"
local pareto = lazy.module("gpuea.compute.pareto") ---@module "gpuea.compute.pareto"
local part = lazy.module("gpuea.data.part") ---@module "gpuea.data.part"
local population = lazy.module("gpuea.optim.population") ---@module "gpuea.optim.population"
local problem = lazy.module("gpuea.optim.problem") ---@module "gpuea.optim.problem"
local reading = lazy.module("gpuea.data.reading") ---@module "gpuea.data.reading"
local refine = lazy.module("gpuea.rules.refine") ---@module "gpuea.rules.refine"
local rows = lazy.module("gpuea.rules.rows") ---@module "gpuea.rules.rows"
local rule_list = lazy.module("gpuea.rules.list") ---@module "gpuea.rules.list"
local rule_population = lazy.module("gpuea.rules.population") ---@module "gpuea.rules.population"
local search = lazy.module("gpuea.cli.search") ---@module "gpuea.cli.search"
local sum_tuning = lazy.module("gpuea.learn.sum_tuning") ---@module "gpuea.learn.sum_tuning"
local sums = lazy.module("gpuea.rules.sums") ---@module "gpuea.rules.sums"
local walk = lazy.module("gpuea.optim.walk") ---@module "gpuea.optim.walk"

-- These add methods to arrays.
require("gpuea.compute.indexing")
require("gpuea.compute.matrix")

---@class ea
local ea = {
  ---The version of gpuea.
  version = "0.1.0",

  options = options.parse,
  progress = output.progress,
  notice = output.notice,
  result = output.result,
  device = device.open,

  learn = learn.learn,
  learner = learn.learner,
  load = reading.load,
  data = data.from_records,
  generate = generate.table,
  folds = part.folds,
  upload = rows.upload,
  rule_population = rule_population.new,
  sums = sums.new,
  sum_tuning = sum_tuning.new,
  formula_search = formula.new,
  accuracy = rule_list.accuracy,
  describe_rules = rule_list.describe,
  refine = refine.rules,
  model = model.new,
  load_model = model.load,
  check_model_path = model.check_saving,

  problem = problem.new,
  population = population.new,
  ga = algorithms.ga,
  islands = algorithms.islands,
  pso = algorithms.pso,
  de = algorithms.de,
  search_options = search.parse,
  minimize = minimize.minimize,
  maximize = minimize.maximize,
  optimizer = minimize.optimizer,
  unfinished_result = unfinished.result,
  fit = fit.fit,
  local_search = walk.new,

  array = array.new,
  kernel = kernel.new,
  record = sequence.record,
  normal = normal,

  genome = genome.new,
  trees = trees.new,

  pareto_ranks = pareto.ranks,
  crowding_distances = pareto.crowding_distances,
  reference_directions = directions.reference,
  hypervolume = pareto.hypervolume,
  igd = pareto.igd,

  ---The ranks of an MPI job. A lone process is a job of one.
  cluster = {
    ---This process's number, from 0.
    rank = cluster.rank,
    ---How many ranks there are.
    size = cluster.size,
    broadcast = cluster.broadcast,
    gather = cluster.gather,
    all_reduce = cluster.all_reduce,
    alone = cluster.alone,
  },
}

context.version = ea.version
context.wiring =
  { bundled = { "biohel", "formula", "rulesum" }, options = options, report = report }

---Seconds since the program started or, in a host, since it made this context.
---@return number
function ea.clock() return core.now() end

---Reads a whole text file, plain or gzipped, as UTF-8 in which each line ends in LF. The name `-`
---is standard input.
---@param path string
---@return string
function ea.read_text(path)
  return core.read_text(schema.argument({ "path", "path" }, path, "read_text"))
end

---Ends the script with a message about its command line, and status 2.
---@param message string
function ea.usage_error(message)
  errors.usage("%s", schema.argument({ "message", "string" }, message, "usage_error"))
end

---Runs `work`. Ctrl-C ends it early and lets the script go on, to report what it has so far; the
---script's exit status is then 130. On several ranks SIGTERM does the same, and either takes effect
---only at the next step of a search.
---@param work fun()
---@return boolean finished false after Ctrl-C
---@return ea.Result? so_far that of the `ea.minimize` which Ctrl-C ended, if there was one
function ea.interruptible(work)
  schema.argument({ "work", "function" }, work, "interruptible")
  local together = cluster.ranks() > 1 -- ranks must all stop at the same step
  if together then signals.hold() end
  unfinished.forget()
  local ok, failure = xpcall(work, errors.remember_place)
  local interrupted = core.take_interrupt()
  if not (ok or interrupted) then
    if together then signals.release() end
    error(failure, 0)
  end
  if together then
    interrupted = signals.settle()
  else
    context.interrupted = context.interrupted or interrupted
  end
  local so_far = interrupted and unfinished.result()
  if so_far then return false, so_far end
  return not interrupted
end

return ea
