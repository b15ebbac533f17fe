-- Makes the model of the jobs that were learned, and measures it. This is the only step of the path
-- that knows what kind of model the jobs hold.
local core = require("gpuea.core")
local models = require("gpuea.model")
local output = require("gpuea.base.output")
local refine = require("gpuea.rules.refine")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")

local results = {}

local MOST_PAIRS = 10000 -- of attributes, in an ensemble's result

---@class (private) ea.Learned: ea.Setup
---@field model ea.Model
---@field lists ea.RuleList[]
---@field quality ea.Quality on the test rows, or else the folds, or else the training rows
---@field cut_short? string why learning ended early
---@field from_lua? boolean whether `ea.learn` ran it, so that no command repeats it
---@field brief? boolean its report leaves out what could take as long as the learning did
---@field training_only? string what its report says if there are no other rows, in place of flags
---@field result table<string, any> as for `--json`

---@param jobs ea.Job[]
---@return boolean
local function all_done(jobs)
  return not tables.any(jobs, function(job) return not job.done end)
end

---@param task ea.LearningTask
---@return boolean
local function is_done(task) return task.jobs[1] ~= nil and all_done(task.jobs) end

---The lists that have been begun. A rule with no conditions becomes the default only now, because
---tuning and relearning treat it like any other.
---@param jobs ea.Job[]
---@param most? integer rules to keep of each
---@return ea.RuleList[]
local function lists_of(jobs, most)
  local lists = {}
  for _, job in ipairs(jobs) do
    refine.fold_catch_all(job.rules)
    if job.done or job.rules[1] then
      local kept = math.min(#job.rules, most or math.huge)
      lists[#lists + 1] = table.move(job.rules, 1, kept, 1, { default = job.rules.default })
    end
  end
  return lists
end

---The lists to keep after an early end: the model's own so far, unless a trial of the tuning gets
---more training rows right.
---@param setup ea.Setup
---@param task ea.LearningTask
---@return ea.RuleList[]
local function best_so_far(setup, task)
  local own, most = lists_of(task.jobs, setup.options.max_rules), -1
  if own[2] then return own end
  local best, weights = { default = setup.default_class or setup.majority }, setup.class_weights
  for _, rules in ipairs(tables.joined({ own, lists_of(task.trials, setup.options.max_rules) })) do
    local right, _, decided = 0, rule_list.accuracy(rules, setup.train)
    for _, class in ipairs(setup.train.classes) do
      right = right + (decided[class][class] or 0) * (weights and weights[class] or 1)
    end
    if right > most then
      best, most = rules, right
    end
  end
  return { best }
end

---@param setup ea.Setup
---@param lists ea.RuleList[] changed in place
---@param source ea.Data
local function refine_each(setup, lists, source)
  for l, rules in ipairs(setup.options.refine and lists or {}) do
    lists[l] = refine.rules(rules, source, nil, { class_weights = setup.class_weights })
  end
end

---Each fold's model is made as the real one is, and sees nothing of the rows that it is tried on.
---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@return ea.Quality? # of all folds together, if all were learned to the end
local function cross_validate(setup, tasks)
  local sum
  for t = 2, #tasks do
    if not is_done(tasks[t]) then return nil end
    local part = tasks[t].part --[[@as ea.Part]]
    local lists, train, test = lists_of(tasks[t].jobs), part:data(), tasks[t].held_out:data()
    refine_each(setup, lists, train)
    local quality = models.new(lists, train, { class_weights = setup.class_weights }):assess(test)
    sum = sum and sum + quality or quality
    train:free()
    test:free()
  end
  return sum
end

---@param setup ea.Setup
---@param lists ea.RuleList[]
---@param validated? ea.Quality
---@return ea.Learned
local function measure(setup, lists, validated)
  local model = models.new(lists, setup.train, { class_weights = setup.class_weights })
  local result, trained = {}, model:assess(setup.train)
  local quality = setup.test and model:assess(setup.test) or validated or trained
  result.lists, result.rules, result.conditions = model:size()
  if lists[2] then
    local attributes, pairs = model:importance()
    result.importance, result.pairs = attributes, table.move(pairs, 1, MOST_PAIRS, 1, {})
  else
    result.rule_list = rule_list.describe(lists[1], setup.train)
  end
  result.train_accuracy, result.test_accuracy = trained.accuracy, setup.test and quality.accuracy
  result.cv_accuracy = validated and validated.accuracy
  result.balanced_accuracy, result.classes = quality.balanced_accuracy, quality.classes
  result.confusion = setup.options.json and quality.confusion or nil
  result.device, result.seed = setup.device and setup.device.name or "cpu", setup.options.seed
  result.seconds = core.now() - setup.started
  return tables.copy(setup, { model = model, lists = lists, quality = quality, result = result })
end

---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param finished boolean false after Ctrl-C
---@param attempt fun(work: fun()): boolean as `ea.interruptible`
---@return ea.Learned
function results.of(setup, tasks, finished, attempt)
  local done, tuned, validated = is_done(tasks[1]), all_done(tasks[1].trials), nil
  local lists = done and lists_of(tasks[1].jobs) or best_so_far(setup, tasks[1])
  finished = finished
    and attempt(function()
      refine_each(setup, lists, setup.train)
      validated = cross_validate(setup, tasks)
    end)
  local cause = finished and "time is up" or "interrupted"
  local unvalidated = setup.options.folds and not validated
  if not (done and finished) then output.notice(cause .. ": these are the rules learned so far") end
  if done and tasks[1].at_chance and setup.train.classes[2] then
    output.notice("no rules: on held-out rows, none did clearly better than chance")
  elseif done and not tuned then
    output.notice("time ran out in the tuning, so these rules may be worse than a full run's")
  end
  if unvalidated then output.notice(cause .. ", so there is no cross-validation") end
  local learned = measure(setup, lists, validated)
  learned.cut_short = (unvalidated or not (done and finished and tuned)) and cause or nil
  return learned
end

return results
