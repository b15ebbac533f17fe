-- What `biohel` gives back: the model, saved and printed, and how good it is.
local ea = require("gpuea")
local original_report = require("biohel.original_report")
local output = require("gpuea.base.output")
local page = require("gpuea.report")

local report = {}

local MOST_PAIRS = 10000 -- in the JSON

---@param batch biohel.Batch
---@return string # for the progress line
function report.stage(batch)
  local rules, stage = 0, batch.method.stage or "learning"
  for _, job in ipairs(batch) do
    rules = rules + #job.rules
  end
  if batch.of > 1 then
    stage = ("%s, list %d of %d"):format(stage, batch.first + #batch - 1, batch.of)
  end
  return ("%s: %d rules"):format(stage, rules)
end

---@param jobs biohel.Job[]
---@return boolean
local function all_done(jobs)
  for _, job in ipairs(jobs) do
    if not job.done then return false end
  end
  return true
end

---@param task biohel.Task
---@return boolean
local function is_done(task) return task.jobs[1] ~= nil and all_done(task.jobs) end

---The lists that have been begun, within --max-rules even if they were cut short.
---@param jobs biohel.Job[]
---@param most? integer
---@return ea.RuleList[]
local function lists_of(jobs, most)
  local lists = {}
  for _, job in ipairs(jobs) do
    if job.done or job.rules[1] then
      local kept = math.min(#job.rules, most or math.huge)
      lists[#lists + 1] = table.move(job.rules, 1, kept, 1, { default = job.rules.default })
    end
  end
  return lists
end

---After an early end: the model's own lists so far, unless a trial gets more training rows right.
---@param options table<string, any>
---@param given biohel.Given
---@param task biohel.Task
---@return ea.RuleList[]
local function salvage(options, given, task)
  local own, most = lists_of(task.jobs, options.max_rules), -1
  if own[2] then return own end
  local best = { { default = given.default_class or given.commonest } }
  local trials = lists_of(task.trials or {}, options.max_rules)
  for _, rules in ipairs(table.move(trials, 1, #trials, #own + 1, own)) do
    local right, _, decided = 0, ea.accuracy(rules, given.train)
    for _, class in ipairs(given.train.classes) do
      right = right
        + (decided[class][class] or 0) * (given.class_weights and given.class_weights[class] or 1)
    end
    if right > most then
      best, most = { rules }, right
    end
  end
  return best
end

---@param options table<string, any>
---@param given biohel.Given
---@param lists ea.RuleList[]
---@param source ea.Data
local function refine(options, given, lists, source)
  for l, rules in ipairs(options.refine and lists or {}) do
    lists[l] = ea.refine(rules, source, nil, { class_weights = given.class_weights })
  end
end

---Each fold's model is made as the real one is, and sees nothing of the rows that it is tried on.
---@param options table<string, any>
---@param given biohel.Given
---@param tasks biohel.Task[]
---@return ea.Quality? # of all folds together; none unless all were learned to the end
local function cross_validate(options, given, tasks)
  local sum
  for t = 2, #tasks do
    if not is_done(tasks[t]) then return nil end
    local part = tasks[t].part --[[@as ea.Part]]
    local lists, train, test = lists_of(tasks[t].jobs), part:data(), tasks[t].held_out:data()
    refine(options, given, lists, train)
    local quality = ea.model(lists, train, { class_weights = given.class_weights }):assess(test)
    sum = sum and sum + quality or quality
    train:free()
    test:free()
  end
  return sum
end

---@param model ea.Model
---@param lists ea.RuleList[]
---@param train ea.Data
---@return table<string, any> result
local function describe(model, lists, train)
  local result = {}
  result.lists, result.rules, result.conditions = model:size()
  if lists[2] then
    local attributes, pairs = model:importance()
    result.importance, result.pairs = attributes, table.move(pairs, 1, MOST_PAIRS, 1, {})
  else
    result.rule_list = ea.describe_rules(lists[1], train)
  end
  return result
end

---@param options table<string, any>
---@param given biohel.Given
---@param result table<string, any>
---@return string
local function accuracy_text(options, given, result)
  local lines = {
    ("rules: %d, conditions: %d"):format(result.rules, result.conditions),
    ("train accuracy: %.2f%% of %d rows"):format(100 * result.train_accuracy, given.train.rows),
  }
  if result.cv_accuracy then
    local form = "cross-validated accuracy: %.2f%% in %d folds"
    lines[#lines + 1] = form:format(100 * result.cv_accuracy, options.folds)
  end
  if given.test then
    local form = "test accuracy:  %.2f%% of %d rows"
    lines[#lines + 1] = form:format(100 * result.test_accuracy, given.test.rows)
  elseif not result.cv_accuracy then
    lines[#lines + 1] = "These figures are for the training rows, so they flatter the rules. "
      .. "For fair ones, use --folds 10 or --test FILE."
  end
  return table.concat(lines, "\n")
end

---@param options table<string, any>
---@param given biohel.Given
---@param tasks biohel.Task[]
---@param finished boolean false after Ctrl-C
function report.finish(options, given, tasks, finished)
  local train, done = given.train, is_done(tasks[1])
  local lists, validated =
    done and lists_of(tasks[1].jobs) or salvage(options, given, tasks[1]), nil
  finished = finished
    and ea.interruptible(function()
      refine(options, given, lists, train)
      validated = cross_validate(options, given, tasks)
    end)
  local cause = finished and "time is up" or "interrupted"
  if not (done and finished) then ea.notice(cause .. ": these are the rules learned so far") end
  if done and tasks[1].at_chance and train.classes[2] then
    ea.notice("no rules: on held-out rows, none did clearly better than chance")
  elseif done and not all_done(tasks[1].trials or {}) then
    ea.notice("time ran out in the tuning, so these rules may be worse than a full run's")
  end
  if options.folds and not validated then
    ea.notice(cause .. ", so there is no cross-validation")
  end

  local model = ea.model(lists, train, { class_weights = given.class_weights })
  local result, trained = describe(model, lists, train), model:assess(train)
  local quality = given.test and model:assess(given.test) or validated or trained
  result.train_accuracy = trained.accuracy
  result.test_accuracy = given.test and quality.accuracy
  result.cv_accuracy = validated and validated.accuracy
  result.balanced_accuracy, result.classes = quality.balanced_accuracy, quality.classes
  result.confusion = options.json and quality.confusion or nil
  result.device, result.seed = given.device and given.device.name or "cpu", options.seed
  result.seconds = ea.clock()

  -- The files and the printout each survive the others' failure: a full disk, or a closed pipe.
  if options.model then
    output.try_writing(options.model, function() model:save(options.model) end)
  end
  local whole = done and finished and all_done(tasks[1].trials or {})
  page.write("rules", {
    options = options,
    given = given,
    model = model,
    lists = lists,
    quality = quality,
    cut_short = not (whole and (validated or not options.folds)) and cause or nil,
  }, result)
  local readable = options.original and original_report.text(model, given, options.seed)
    or ("%s\n\n%s\n%s"):format(model, accuracy_text(options, given, result), quality)
  ea.result(result, readable)
  if not (options.json or options.original) then
    ea.notice(("%.2f s on %s, seed %d"):format(result.seconds, result.device, options.seed))
  end
end

return report
