-- What any learner starts from: its tables, class weights, folds and samples for an ensemble.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local data = require("gpuea.data")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local models = require("gpuea.model")
local part = require("gpuea.data.part")
local reading = require("gpuea.data.reading")
local rows = require("gpuea.rules.rows")

local input = {}

local JOB_NUMBERS = 25 -- the memory that a job takes before it has any rule
local BAG_FOLDS, MOST_BAGS = 3, 60 -- each member of an ensemble learns from all folds but one

---@class (private) ea.Setup
---@field options table<string, any>
---@field train ea.Data
---@field test? ea.Data
---@field class_weights? table<string, number>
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

---The class with the greatest total, or with `sign` -1 the least. The first one wins a tie.
---@param classes string[] of which those without a total are passed over
---@param totals table<string, number>
---@param sign? integer
---@return string
function input.majority(classes, totals, sign)
  local best
  for _, class in ipairs(classes) do
    local total = totals[class]
    if total and (not best or (total - totals[best]) * (sign or 1) > 0) then best = class end
  end
  return best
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
---@param items? (string|number)[]
---@return table<string, number>? weights
---@return table<string, number> totals what each class then weighs
local function class_weights(train, items)
  if not items then return nil, train.class_totals end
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

---@param options table<string, any>
---@param train? ea.Data if it is in memory already
---@return ea.Data
local function training_rows(options, train)
  local how = { explain = not options.original_config, share = options.share_rows }
  if how.share == nil and (options.ensemble > 1 or options.folds) then how.share = false end
  for _, option in ipairs(reading.OPTIONS) do
    local name = option[1]
    how[name] = options[name]
    if train and how[name] ~= nil and how[name] ~= train[name] then
      errors.usage("%s: train is a data set, so give this to ea.load or ea.data", name)
    end
  end
  return train or reading.load(options.train, how)
end

---Loads the tables, and fails now for whatever can be known before learning.
---@param options table<string, any>
---@param started number when the run began
---@param sets {train: ea.Data?, test: ea.Data?} those that are in memory already
---@return ea.Setup
function input.read(options, started, sets)
  for name, set in pairs(sets) do
    data.handle(set, "learn: " .. name)
    if cluster.ranks() > 1 then cluster.check_alike({ [name] = set.class_totals }, "learn") end
  end
  if options.train == "-" and options.test == "-" then
    errors.usage("--train and --test cannot both be standard input")
  end
  local train, folds = training_rows(options, sets.train), options.folds or 0
  local weights, totals = class_weights(train, options.class_weights)
  if folds > train.rows then errors.usage("--folds: there are only %d rows", train.rows) end
  -- Each fold marks every row with two bytes, which is a quarter of a number.
  local numbers = (folds + 1) * options.ensemble * JOB_NUMBERS + folds * train.rows / 4
  device.check_host_room(numbers, "the lists of every fold")
  if options.model then models.check_saving(options.model, train) end
  local like = { like = train, share = options.share_rows }
  return {
    options = options,
    train = train,
    test = sets.test or options.test and reading.load(options.test, like),
    class_weights = weights,
    majority = input.majority(train.classes, totals),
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
    class_weights = setup.class_weights,
    effort = effort,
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
    for _, fold in ipairs(part.folds(task.part, BAG_FOLDS, { seed = seed })) do
      bags[#bags + 1] = fold.train
    end
  end
  for i = 1, members do
    task.jobs[i] = { part = bagging and bags[(i - 1) % #bags + 1] or task.part, rules = {} }
  end
  return task.jobs
end

return input
