-- Makes the model of the jobs that were learned, and measures it.
local core = require("gpuea.core")
local measures = require("gpuea.model.measures")
local models = require("gpuea.model")
local output = require("gpuea.base.output")
local permutation = require("gpuea.model.permutation")
local tables = require("gpuea.base.tables")

local results = {}

local MEASURES = { "accuracy", "auc", "log_loss", "r2", "rmse" } -- each with a prefix, in a result

---@class (private) ea.Learned: ea.Setup
---@field model ea.Model
---@field members table[] the model as its learner gave it: rule lists, one sum or one formula
---@field lists? ea.RuleList[] the same, if they are rule lists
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

---@param setup ea.Setup
---@param members table[]
---@param source ea.Data
---@return ea.Model
local function model_of(setup, members, source)
  local options = { class_weights = setup.class_weights, threshold = setup.threshold }
  return models.new(members[2] and members or members[1], source, options)
end

---Only `--json` and a report give the permutation importance, so otherwise no time is spent on it.
---@param setup ea.Setup
---@param model ea.Model
---@param held_out ea.Data
---@return ea.Shuffles?
local function shuffle(setup, model, held_out)
  if not (setup.options.json or setup.options.report) then return nil end
  return permutation.shuffle(models.content(model, "learn"), held_out, setup.options.seed)
end

---Each fold's model is made as the real one is, and sees nothing of the rows that it is tried on.
---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@return ea.Quality? # of all folds together, if all were learned to the end
---@return ea.Shuffles[]? # of each fold, unless the test rows take their place
local function cross_validate(setup, tasks)
  local sum, shuffles = nil, {}
  for t = 2, #tasks do
    if not is_done(tasks[t]) then return nil end
    local part = tasks[t].part --[[@as ea.Part]]
    local members = setup.kind.finished(tasks[t].jobs)
    local train, test = part:data(), tasks[t].held_out:data()
    if setup.kind.polish then setup.kind.polish(setup, tasks[t], members, train) end
    local model = model_of(setup, members, train)
    local quality = model:assess(test)
    sum = sum and sum + quality or quality
    shuffles[#shuffles + 1] = not setup.test and shuffle(setup, model, test) or nil
    train:free()
    test:free()
  end
  return sum, shuffles
end

---@param setup ea.Setup
---@param members table[]
---@param validated? ea.Quality
---@return ea.Learned
local function measure(setup, members, validated)
  local model, result = model_of(setup, members, setup.train), {}
  local trained = measures.of(models.content(model, "learn"), setup.train, true)
  local tested = setup.test and model:assess(setup.test)
  for prefix, figures in pairs({ train_ = trained, test_ = tested, cv_ = validated }) do
    for _, name in ipairs(MEASURES) do
      result[prefix .. name] = figures[name]
    end
  end
  local quality = tested or validated or trained
  result.lists, result.rules, result.conditions = model:size()
  result.balanced_accuracy, result.classes = quality.balanced_accuracy, quality.classes
  result.confusion = setup.options.json and quality.confusion or nil
  result.device, result.seed = setup.device and setup.device.name or "cpu", setup.options.seed
  local learned =
    tables.copy(setup, { model = model, members = members, quality = quality, result = result })
  if setup.kind.describe then setup.kind.describe(learned) end
  return learned
end

---@param setup ea.Setup
---@param tasks ea.LearningTask[]
---@param finished boolean false after Ctrl-C
---@param attempt fun(work: fun()): boolean as `ea.interruptible`
---@return ea.Learned
function results.of(setup, tasks, finished, attempt)
  local done, tuned, validated, shuffles = is_done(tasks[1]), all_done(tasks[1].trials), nil, nil
  local members = done and setup.kind.finished(tasks[1].jobs) or setup.kind.so_far(setup, tasks[1])
  finished = finished
    and attempt(function()
      if setup.kind.polish then setup.kind.polish(setup, tasks[1], members, setup.train) end
      validated, shuffles = cross_validate(setup, tasks)
    end)
  local cause = finished and "time is up" or "interrupted"
  local unvalidated = setup.options.folds and not validated
  if not (done and finished) then
    local what = members[1].formula and "this is the best formula" or "these are the rules learned"
    output.notice(("%s: %s so far"):format(cause, what))
  end
  if done and setup.kind.explain then setup.kind.explain(setup, tasks[1], members) end
  if done and not tuned then
    output.notice("time ran out in the tuning, so these rules may be worse than a full run's")
  end
  if unvalidated then output.notice(cause .. ", so there is no cross-validation") end
  local learned = measure(setup, members, validated)
  if setup.test and done and finished then
    attempt(function() shuffles = { shuffle(setup, learned.model, setup.test) } end)
  end
  learned.result.permutation_importance = permutation.importance(shuffles or {})
  learned.result.seconds = core.now() - setup.started
  learned.cut_short = (unvalidated or not (done and finished and tuned)) and cause or nil
  return learned
end

return results
