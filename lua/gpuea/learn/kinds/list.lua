-- What the path does for rule lists and ensembles of them.
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")
local rare = require("gpuea.learn.rare")
local refine = require("gpuea.rules.refine")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local MOST_PAIRS = 10000 -- of attributes, in an ensemble's result

---@param rules any
---@param caller string
---@return ea.RuleList
local function checked(rules, caller)
  if type(rules) ~= "table" or rules.default == nil then
    local got = type(rules) == "table" and "a table with none" or text.show(rules)
    errors.fail("%s: expected it to return a rule list with a default, got %s", caller, got)
  end
  return rules
end

---The rarer class, and the later in a tie. It is settled once, since folds could differ.
---@param train ea.Data
---@return string
local function positive(train)
  local first, second = unpack(train.classes)
  return train.class_rows[first] < train.class_rows[second] and first or second
end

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
---@param task ea.LearningTask
---@param lists ea.RuleList[] changed in place
---@param source ea.Data
local function polish(setup, task, lists, source)
  for l, rules in ipairs(setup.options.refine and lists or {}) do
    lists[l] = refine.rules(rules, source, nil, { class_weights = setup.class_weights })
  end
  rare.extend(setup, task, lists, source)
end

---@param setup ea.Setup
---@param task ea.LearningTask
---@param lists ea.RuleList[]
local function explain(setup, task, lists)
  if setup.options.max_rules == 0 then return end
  if task.at_chance and not task.raised and setup.train.classes[2] then
    output.notice("no rules: on held-out rows, none did clearly better than chance")
  end
  rare.explain(setup, task, lists)
end

---@param learned ea.Learned
local function describe(learned)
  local result = learned.result
  learned.lists = learned.members
  if learned.threshold and not learned.lists[2] then -- it may have changed a rule's class
    local decided = learned.model:rules(learned.train) --[[@as ea.RuleList]]
    learned.lists = { decided }
  end
  if learned.lists[2] then
    local attributes, pairs = learned.model:importance()
    result.importance, result.pairs = attributes, table.move(pairs, 1, MOST_PAIRS, 1, {})
  else
    result.rule_list = rule_list.describe(learned.lists[1], learned.train)
  end
end

---@type ea.ModelKind
return {
  tasks = { "classify" },
  example = "loans",
  flags = { ensemble = true, refine = true },
  weighs_classes = true,
  positive = positive,
  checked = checked,
  finished = lists_of,
  so_far = best_so_far,
  polish = polish,
  explain = explain,
  describe = describe,
}
