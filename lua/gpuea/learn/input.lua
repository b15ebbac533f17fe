-- What any learner starts from: its tables, class weights, folds and samples for an ensemble.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local data = require("gpuea.data")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local kinds = require("gpuea.learn.kinds")
local models = require("gpuea.model")
local output = require("gpuea.base.output")
local part = require("gpuea.data.part")
local reading = require("gpuea.data.reading")
local rows = require("gpuea.rules.rows")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local input = {}

local JOB_NUMBERS = 25 -- the memory that a job takes before it has any rule
local NUMERIC_ONLY = ". This learner needs a numeric target: choose one with --target, "
  .. "or for classes use rulesum"
local BAG_FOLDS, MOST_BAGS = 3, 60 -- each member of an ensemble learns from all folds but one

---@class (private) ea.Setup
---@field options table<string, any>
---@field kind ea.ModelKind
---@field train ea.Data
---@field test? ea.Data
---@field class_weights? table<string, number>
---@field threshold? number|table<string, number>
---@field majority string the class that weighs most
---@field default_class? string a class that no rule predicts, whose rows serve only as negatives
---@field device? ea.Device chosen by the first upload
---@field started number on the scale of `ea.clock`
---@field deadline? number on the same scale

---One model to learn, from all the rows or from all but a fold's.
---@class (private) ea.LearningTask
---@field part ea.Data|ea.Part
---@field held_out? ea.Part
---@field jobs ea.Job[] one for each member of the model
---@field trials ea.Trial[] the jobs that tuned it
---@field at_chance? boolean whether no trial did better than chance
---@field risks? ea.RuleList[] for each member, rules that raise the risk of a rare class
---@field raised? boolean whether the model has any of those

---Runs `work` while these values, such as the seed and the device, are the library's defaults.
---@generic T
---@param values table<string, any>
---@param work fun(): T
---@return T
function input.with_defaults(values, work)
  local before = {}
  for name, value in pairs(values) do
    before[name], context[name] = context[name], value
  end
  local ok, result = xpcall(work, errors.remember_place)
  for name in pairs(values) do
    context[name] = before[name]
  end
  if not ok then error(result, 0) end
  return result
end

---@param train ea.Data
---@param items (string|number)[] each CLASS=WEIGHT, or else a weight for each class in order
---@return table<string, number>
local function listed_weights(train, items)
  local weights = {}
  if #items ~= #train.classes and tonumber(items[1]) then
    errors.usage("--class-weights: %d weights for %d classes", #items, #train.classes)
  end
  for i, item in ipairs(items) do
    local class, written = tostring(item):match("^(.-)%s*[=:]%s*([^=:]*)$")
    if not class and #items == #train.classes then
      class, written = train.classes[i], item
    end
    local weight = tonumber(written or "")
    if not (weight and weight >= 0 and weight < math.huge) then
      local expected = "expected balanced, or CLASS=WEIGHT with a weight of at least 0"
      errors.usage('--class-weights: %s, got "%s"', expected, item)
    elseif not train.class_rows[class] then
      errors.usage('--class-weights: no row has the class "%s"', class)
    elseif weights[class] then
      errors.usage('--class-weights: the class "%s" is named twice', class)
    end
    weights[class] = weight
  end
  return weights
end

---@param train ea.Data
---@return string
local function no_classes(train)
  return ("the target %s is numeric, so there are no classes"):format(text.show(train.target))
end

---@param train ea.Data
---@param items? (string|number)[]
---@return table<string, number>? weights
---@return table<string, number> totals what each class then weighs
local function class_weights(train, items)
  if not items then return nil, train.class_totals end
  if train.task == "regress" then errors.usage("--class-weights: %s", no_classes(train)) end
  local balanced = #items == 1 and items[1] == "balanced"
  local weights, totals, all = balanced and {} or listed_weights(train, items), {}, 0
  for _, class in ipairs(train.classes) do
    local own = train.class_totals[class]
    weights[class] = balanced and own > 0 and 1 / own or weights[class] or 1
    totals[class] = balanced and own > 0 and 1 or weights[class] * own
    all = all + totals[class]
  end
  if all == 0 then errors.usage("--class-weights: every row weighs 0") end
  return weights, totals
end

---@param train ea.Data
---@param written string P or CLASS=P
---@param kind ea.ModelKind
---@return number|table<string, number> # as `ea.model` takes it
local function threshold_of(train, written, kind)
  if train.task == "regress" then errors.usage("--threshold: %s", no_classes(train)) end
  local class, number = written:match("^(.-)%s*=%s*([^=]*)$")
  local least = tonumber(number or written)
  if #train.classes ~= 2 then
    errors.usage("--threshold: it needs two classes, and there are %d", #train.classes)
  elseif not (least and least > 0 and least < 1) then
    errors.usage(
      '--threshold: expected P or CLASS=P, with P above 0 and below 1, got "%s"',
      written
    )
  elseif class and not train.class_rows[class] then
    errors.usage('--threshold: no row has the class "%s"', class)
  end
  class = class or kind.positive and kind.positive(train)
  return class and { [class] = least } or least --[[@as number]]
end

---@param task string
---@param tasks string[] that the learner takes
local function check_task(task, tasks)
  if tables.positions(tasks)[task] then return end
  errors.usage(
    task == "regress" and "this learner predicts classes: for a numeric target, use rulesum"
      or "this learner predicts numbers, so it needs a numeric target"
  )
end

---@param given? string the option `task`
---@param tasks string[] that the learner takes
---@return string? # for reading the table, where nothing means classes, even if there is only one
function input.task_to_read(given, tasks)
  if given and given ~= "auto" then
    check_task(given, tasks)
    return given
  end
  return tasks[2] and "auto" or tasks[1] == "regress" and "regress" or nil
end

---@param train ea.Data
---@param options table<string, any>
---@return ea.Data
local function given_rows(train, options)
  train = data.split_by(train, options, "learn")
  for _, option in ipairs(reading.OPTIONS) do
    local name, value = option[1], options[option[1]]
    if value ~= nil and value ~= train[name] and not (name == "task" and value == "auto") then
      errors.usage("%s: train is a data set, so give this to ea.load or ea.data", name)
    end
  end
  return train
end

---@param options table<string, any>
---@return boolean? # whether the ranks share out the training rows; nil if their size decides
function input.sharing(options)
  if options.share_rows == nil and (options.ensemble > 1 or options.folds) then return false end
  return options.share_rows
end

---@param options table<string, any>
---@param tasks string[] that the learner takes
---@return ea.Data
local function loaded_rows(options, tasks)
  local how = schema.pick(reading.OPTIONS, options)
  how.explain, how.share = not options.original_config, input.sharing(options)
  how.task = input.task_to_read(options.task, tasks)
  if tables.positions(tasks).classify then return reading.load(options.train, how) end
  -- The reader takes a word in the target for a slip, but it may be a whole column of classes.
  local read, result = xpcall(reading.load, errors.remember_place, options.train, how)
  if read then return result end
  local is_word = type(result) == "string" and result:find("finite number, got .* %-%-missing%)$")
  error(is_word and result .. NUMERIC_ONLY or result, 0)
end

---Fails if the learner or the options do not suit the rows.
---@param train ea.Data
---@param test? ea.Data
---@param options table<string, any>
---@param tasks string[] that the learner takes
local function check_rows(train, test, options, tasks)
  check_task(train.task, tasks)
  local constant = tables.positions(tasks).regress and data.constant_target(train)
  if constant then
    local form = "the target %s is constant: it is %s in every row"
    errors.usage(form, text.show(train.target), text.show(constant))
  elseif test and test.task ~= train.task then
    errors.usage("test: its task is %s, and that of train is %s", test.task, train.task)
  end
  local folds, by = options.folds, data.splits(train, {}, "learn")
  if folds and folds > train.rows then
    errors.usage("--folds: there are only %d rows", train.rows)
  end
  local shortage = folds and part.shortage(train, folds, by)
  if shortage then errors.usage("--folds: %s", shortage) end
  if by and part.units(train, by) == 1 then
    local form = "--%s: %s is the same in every row, so no rows can be held out"
    errors.usage(form, by.kind, text.show(by.name))
  end
end

---Loads the tables, and fails now for whatever can be known before learning.
---@param options table<string, any>
---@param started number when the run began
---@param sets {train: ea.Data?, test: ea.Data?} those that are in memory already
---@param learner? ea.Learner one of rule lists, if not given
---@return ea.Setup
function input.read(options, started, sets, learner)
  for name, set in pairs(sets) do
    data.handle(set, "learn: " .. name)
    if cluster.ranks() > 1 then cluster.check_alike({ [name] = set.class_totals }, "learn") end
  end
  if options.train == "-" and options.test == "-" then
    errors.usage("--train and --test cannot both be standard input")
  end
  if options.group and options.order then errors.usage("give --group or --order, not both") end
  local kind = kinds[learner and learner.kind or "list"]
  local tasks, folds = learner and learner.tasks or kind.tasks, options.folds or 0
  local train = sets.train and given_rows(sets.train, options) or loaded_rows(options, tasks)
  check_rows(train, sets.test, options, tasks)
  if kind.check_rows then kind.check_rows(train) end
  local weights, totals = class_weights(train, options.class_weights)
  local threshold = options.threshold and threshold_of(train, options.threshold, kind)
  if weights and threshold and not kind.weighs_classes then
    output.notice("the threshold decides in place of the class weights, so they have no effect")
  end
  -- Each fold marks every row with two bytes, which is a quarter of a number.
  local numbers = (folds + 1) * options.ensemble * JOB_NUMBERS + folds * train.rows / 4
  device.check_host_room(numbers, "the lists of every fold")
  if options.model then models.check_saving(options.model, train) end
  local like = { like = train, share = options.share_rows }
  return {
    options = options,
    kind = kind,
    train = train,
    test = sets.test or options.test and reading.load(options.test, like),
    class_weights = weights,
    threshold = threshold,
    majority = data.majority(train.classes, totals),
    started = started,
    deadline = options.seconds and started + options.seconds,
  }
end

---Puts training rows on the device, which is chosen the first time.
---@param setup ea.Setup
---@param settings table<string, any> a preset's
---@param effort number the work ahead, in classic lists
---@param source? ea.Data if not all of the training rows
---@return ea.Rows
function input.upload(setup, settings, effort, source)
  local uploaded = rows.upload(source or setup.train, {
    device = setup.device,
    strata = settings.strata,
    counting = settings.counting,
    copies = settings.copies,
    levels = settings.levels,
    class_weights = setup.kind.weighs_classes and setup.class_weights or nil,
    effort = effort * (settings.effort or 1),
  })
  setup.device = uploaded.device
  return uploaded
end

---@param setup ea.Setup
---@param some ea.Part
---@return boolean
local function weighs_nothing(setup, some)
  if not (setup.train.weights or setup.class_weights) then return false end
  local copy, total = some:data(), 0
  for class, weight in pairs(copy.class_totals) do
    total = total + weight * (setup.class_weights and setup.class_weights[class] or 1)
  end
  copy:free()
  return total == 0
end

---@param setup ea.Setup
---@return ea.LearningTask[] # the model itself, and then one for each fold
function input.tasks(setup)
  local tasks, folds = { { part = setup.train, jobs = {}, trials = {} } }, setup.options.folds
  for f, fold in ipairs(folds and part.folds(setup.train, folds) or {}) do
    if weighs_nothing(setup, fold.train) then
      errors.usage("--folds: one fold holds every row that weighs more than 0")
    end
    tasks[f + 1] = { part = fold.train, held_out = fold.test, jobs = {}, trials = {} }
  end
  return tasks
end

---@param seed integer
---@param number integer
---@return integer # another seed for each number above 0
function input.derived_seed(seed, number) return (seed + number * 2 ^ 32) % 2 ^ 53 end

---Gives a task a job for each member of its ensemble.
---@param setup ea.Setup
---@param task ea.LearningTask
---@param bagging boolean whether several members each learn from a random sample of the rows
---@return ea.Job[]
function input.add_jobs(setup, task, bagging)
  local members, bags = setup.options.ensemble, {}
  bagging = bagging and members > 1 and task.part.rows >= 10 * BAG_FOLDS
  while bagging and #bags < math.min(members, MOST_BAGS) do
    local seed = input.derived_seed(setup.options.seed, #bags + 2)
    local samples = part.samples(task.part, BAG_FOLDS, seed)
    bags, bagging = tables.joined({ bags, samples }), samples[1] ~= nil
  end
  for i = 1, members do
    task.jobs[i] = { part = bagging and bags[(i - 1) % #bags + 1] or task.part, rules = {} }
  end
  return task.jobs
end

return input
