-- Learners, and the path that all of them take from a table to a model. `ea.learn` and the command
-- line (cli/learn.lua) both call `learn.run`.
local batches = require("gpuea.learn.batches")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local input = require("gpuea.learn.input")
local kinds = require("gpuea.learn.kinds")
local object = require("gpuea.base.object")
local reading = require("gpuea.data.reading")
local results = require("gpuea.learn.results")
local run_files = require("gpuea.base.run_files")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local learn = {}

---A learner has `fit`, or `fit_batch`, or both `cover` and `evolve` as in scripts/biohel.lua.
---@class ea.Learner
---@field about? string
---@field words? string[]
---@field options? ea.Option[]
---@field kind? "list"|"sum"|"formula"
---@field tasks? ("classify"|"regress")[]
---@field upload? fun(data: ea.Data, options: table): table
---@field fit? fun(rows: ea.Rows, data: ea.Data, options: table): table
---@field fit_batch? fun(batch: ea.Batch)
---@field cover? fun(batch: ea.Batch)
---@field evolve? fun(batch: ea.Batch, goals: ea.Goal[]?, seed: integer): (table?, table?)
local Learner = object.class("a learner")

local LEARNER = {
  { "about", "string", help = "what --help says of it" },
  { "words", "list", help = "options that may be given without their flags" },
  { "options", "any", default = {}, help = "its own, each as for ea.options" },
  { "kind", tables.sorted_keys(kinds), default = "list", help = "of its models" },
  { "tasks", "list", help = "classify, regress or both (default: all that its kind can do)" },
  { "upload", "function", help = "gives strata, levels, counting or effort, for ea.upload" },
  { "fit", "function", help = "learns one rule list, sum or formula" },
  { "fit_batch", "function", help = "learns a model and its folds together" },
  { "cover", "function", help = "learns a batch of lists, under BioHEL's presets" },
  { "evolve", "function", help = "finds one rule for each list of a batch" },
}

-- A learner's own flags come between these two lists.
---@type ea.Option[][]
-- stylua: ignore
local FLAGS = { {
  { "train", "path", help = "ARFF, KEEL or delimited text, plain or gzipped; - is standard input" },
  { "test", "path", help = "rows to measure the model on" },
  { "folds", "integer", min = 2, max = 1000, help = "measure it by cross-validation" },
  { "model", "path", help = "save the model here, for predict and export" },
  { "report", "path", help = "write a page of HTML on the run here" },
  { "class_weights", "list", help = "balanced, or CLASS=WEIGHT,..." },
  { "threshold", "string",
    help = "P or CLASS=P: predict the positive class of two, or this one, from that probability" },
  { "ensemble", "integer", default = 1, min = 1, max = 1e5, help = "lists that vote" },
  { "seconds", "number", min = 0, help = "stop learning after so long" },
  { "refine", "boolean", default = false, help = "clean, prune and swap the rules afterwards" },
}, {
  { "share_rows", "boolean",
    help = "each MPI rank holds only some rows (default: for one model from a large table)" },
  unpack(reading.OPTIONS),
} }
local FOR_CLASSES = { class_weights = true, threshold = true }
local WITHOUT_FLAG = { ensemble = 1, refine = false } -- for the kinds of model that lack these

---@class ea.LearnOptions
---@field algorithm? string|ea.Learner
---@field train string|ea.Data
---@field test? string|ea.Data
---@field class_weights? "balanced"|table<string, number>
---@field threshold? number|table<string, number>
---@field folds? integer
---@field group? string
---@field order? string
---@field [string] any the learner's own options

local COMMON = {
  { "seed", "integer", min = 0, help = "of all random numbers (default: --seed)" },
  { "device", "any", help = "a device or its name (default: --device)" },
  { "threads", "integer", min = 1, max = 1024, help = "on the CPU (default: --threads)" },
  { "quiet", "boolean", default = true, help = "false shows progress and notices" },
}
local ALGORITHM =
  { "algorithm", "any", help = "a bundled one (default: biohel), a file or a learner" }
local OPTIONS = tables.joined({ { ALGORITHM }, FLAGS[1], FLAGS[2], COMMON })

---@param learner ea.Learner
local function check_tasks(learner)
  local possible = kinds[learner.kind].tasks
  learner.tasks = learner.tasks or possible
  for i = 1, math.max(#learner.tasks, 1) do
    schema.argument({ "tasks", possible }, learner.tasks[i], "learner")
  end
end

---Declares a learner. A script that returns one is a command like `biohel`, with the flags for
---tables, folds, ensembles, the model file and the report. `ea.learn` can load the same file.
---@param options ea.Learner
---@return ea.Learner
function learn.learner(options)
  local learner = schema.apply(LEARNER, options, "learner")
  local loops = (learner.fit and 1 or 0)
    + (learner.fit_batch and 1 or 0)
    + (learner.cover and 1 or 0)
  if loops ~= 1 or not learner.cover ~= not learner.evolve then
    errors.fail("learner: expected either the function fit, or both cover and evolve, or fit_batch")
  elseif learner.cover and learner.kind ~= "list" then
    errors.fail("learner: cover and evolve learn rule lists")
  elseif type(learner.options) ~= "table" then
    errors.fail("learner: options: expected a list, got %s", text.show(learner.options))
  end
  for _, option in ipairs(learner.options) do
    if schema.find(OPTIONS, schema.declare(option)[1]) then
      errors.fail("learner: options: every learner has %s already", option[1])
    end
  end
  check_tasks(learner)
  return object.new(Learner, learner, {})
end

---@param learner ea.Learner
---@return ea.Option[] declared all that it takes but those of every script
---@return table<string, any> fixed values for those that its kind of model lacks
function learn.options_of(learner)
  local fixed = tables.copy(WITHOUT_FLAG)
  for name in pairs(kinds[learner.kind].flags) do
    fixed[name] = nil
  end
  local classifies = tables.positions(kinds[learner.kind].tasks).classify
  local common = tables.filter(FLAGS[1], function(option)
    local name = option[1]
    return fixed[name] == nil and (classifies or not FOR_CLASSES[name])
  end)
  return tables.joined({ common, learner.options, FLAGS[2] }), fixed
end

---@param value any
---@return boolean
function learn.is_learner(value) return object.is(value, Learner) end

---@param algorithm any
---@return ea.Learner
function learn.find(algorithm)
  if type(algorithm) == "table" then return learn.learner(algorithm) end
  if type(algorithm) ~= "string" or not algorithm:find("[./]") then
    return require(schema.argument({ "algorithm", context.wiring.bundled }, algorithm, "learn"))
  end
  local returned = run_files.load(function() return dofile(algorithm) end)
  if type(returned) ~= "table" then errors.fail("learn: %s returns no learner", algorithm) end
  return learn.learner(returned)
end

---Fails now if an output would replace an input, or if the MPI ranks differ in their options.
---@param options table<string, any>
function learn.check(options)
  context.wiring.report.check_path(options)
  run_files.check_output(options, "model")
  context.wiring.options.check_alike(options, input.sharing(options) ~= false)
end

---Learns the model, and one more for each fold.
---@param learner ea.Learner
---@param setup ea.Setup
---@param attempt fun(work: fun()): boolean runs `work`, and says whether it came to its end
---@return ea.Learned
function learn.run(learner, setup, attempt)
  -- BioHEL's own modules are loaded only now, so that other commands start sooner.
  local covering = learner.cover and require("gpuea.learn.covering")
  if covering then covering.prepare(setup) end
  local plan = covering and covering.learn
    or learner.fit and batches.fit_each
    or batches.fit_together
  local tasks = input.tasks(setup)
  return results.of(setup, tasks, attempt(function() plan(setup, tasks, learner) end), attempt)
end

---@param by_name table<string, number|string>
---@return string[] # each NAME=VALUE
local function pair_texts(by_name)
  local texts = {}
  for name, value in pairs(by_name) do
    texts[#texts + 1] = ("%s=%s"):format(
      name,
      type(value) == "string" and value or text.show(value)
    )
  end
  table.sort(texts)
  return texts
end

---Splits a call's options into those that flags could give, and its data sets.
---@param options any
---@return table<string, any> flags
---@return table<string, ea.Data> sets
local function as_flags(options)
  local flags, sets = tables.copy(options), {}
  for _, name in ipairs({ "train", "test" }) do
    if type(flags[name]) == "table" then
      sets[name], flags[name] = flags[name], nil
    end
  end
  local threshold, weights = options.threshold, options.class_weights
  if type(threshold) == "table" then flags.threshold = table.concat(pair_texts(threshold), ",") end
  if type(weights) == "string" then flags.class_weights = { weights } end
  return flags, sets
end

---@param options table<string, any>
---@param finish fun(learned: ea.Learned): any
---@return any
local function learn_and_save(options, finish)
  local started, flags, sets = core.now(), as_flags(options)
  local learner = learn.find(flags.algorithm or "biohel")
  flags.algorithm = nil
  local own, fixed = learn.options_of(learner)
  for _, option in ipairs(own) do
    local given = flags[option[1]] -- such as { age = "up" }, where a flag has age=up
    if option[2] == "list" and type(given) == "table" and next(given) and not given[1] then
      flags[option[1]] = pair_texts(given)
    end
  end
  local declared = tables.joined({ { ALGORITHM }, own, COMMON })
  local values =
    tables.copy(schema.pick(COMMON, context), schema.apply(declared, flags, "learn"), fixed)
  local defaults = learner.cover and require("gpuea.learn.original").defaults(flags)
  for name, value in pairs(defaults or {}) do
    if flags[name] == nil then values[name] = value end
  end
  values.json = true
  -- For the length of the call, these options take the place of the script's own.
  local scope = tables.copy(schema.pick(COMMON, values), { declared = declared, given = flags })
  return input.with_defaults(scope, function()
    learn.check(values)
    local setup = input.read(values, started, sets, learner)
    local learned = learn.run(learner, setup, function(work) return work() or true end)
    if values.model then learned.model:save(values.model) end
    context.wiring.report.save("rules", tables.copy(learned, { from_lua = true }))
    return finish(learned)
  end)
end

---@param work function
---@param ... any
---@return any
local function without_flags(work, ...)
  local ok, result = xpcall(work, errors.remember_place, ...)
  if ok then return result end
  if not errors.is_usage(result) then error(result, 0) end
  -- The command line is not at fault, so the message names the options as Lua spells them.
  local function unflagged(name) return (name:gsub("-", "_")) end
  error("learn: " .. tostring(result):gsub("%-%-(%l[%l-]+)", unflagged), 0)
end

---As `learn.learn`, for a caller that needs more than the model and its figures.
---@generic T
---@param options table<string, any>
---@param finish fun(learned: ea.Learned): T runs while the options are in force
---@return T
function learn.call(options, finish) return without_flags(learn_and_save, options, finish) end

---Learns a model as a learner's command does, but reads no command line and prints nothing. It also
---takes the learner's own options.
---@param options ea.LearnOptions
---@return ea.Model model
---@return table<string, any> result with the keys of the command's --json
function learn.learn(options)
  if type(options) ~= "table" or options.train == nil then
    errors.fail("learn: expected a table of options with train, a file or a data set")
  end
  local learned = without_flags(learn_and_save, options, function(all) return all end)
  return learned.model, learned.result
end

return learn
