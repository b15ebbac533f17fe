-- Rule lists on a table with a rare class. No rule may make that class the likelier one, and a list
-- that seeks accuracy then stays empty. So a second list is learned as if the rare rows weighed as
-- much as the others. Its rules follow the first list's, and raise the score but not the decision.
local data = require("gpuea.data")
local output = require("gpuea.base.output")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local rare = {}

local MOST_SHARE = 0.15 -- of the weight, in all classes but the commonest
local MOST_MISSED = 1 / 3 -- of the rare rows, which a list may give to the commonest class
local LEAST_SIGNIFICANCE = 3 -- standard errors by which a rule must raise the risk

---@param amounts table<string, number> by class
---@param setup ea.Setup
---@return number scarce the amount of all classes but the commonest
---@return number all
local function split(amounts, setup)
  local scarce = 0
  for _, class in ipairs(setup.train.classes) do
    scarce = scarce + (class ~= setup.majority and amounts[class] or 0)
  end
  return scarce, scarce + (amounts[setup.majority] or 0)
end

---A user who gives class weights has dealt with it already.
---@param setup ea.Setup
---@return number? # the share of the rare classes, if the table has such
local function rare_share(setup)
  local scarce, all = split(setup.train.class_totals, setup)
  return not setup.class_weights and scarce > 0 and scarce <= MOST_SHARE * all and scarce / all
    or nil
end

---@param setup ea.Setup
---@param rules ea.RuleList
---@param source ea.Data
---@return boolean
local function misses_many(setup, rules, source)
  local _, decided = rule_list.accuracy(rules, source)
  local missed = {}
  for class, by_prediction in pairs(decided) do
    missed[class] = by_prediction[setup.majority]
  end
  return split(missed, setup) > MOST_MISSED * split(source.class_totals, setup)
end

---@param setup ea.Setup
---@param task ea.LearningTask
---@return boolean
local function needs_risks(setup, task)
  local job = task.jobs[1]
  if task.at_chance then return true end
  if task.jobs[2] or not job.done or job.rules.default ~= setup.majority then return false end
  if #job.rules >= (setup.options.max_rules or math.huge) then return false end
  local source = task.part == setup.train and setup.train or (task.part --[[@as ea.Part]]):data()
  local needs = misses_many(setup, job.rules, source)
  if source ~= setup.train then source:free() end
  return needs
end

---Gives each task that needs them `risks`: a second list for each member of its model.
---@param setup ea.Setup
---@param tasks ea.LearningTask[] that have been learned
---@param learn fun(setup: ea.Setup, tasks: ea.LearningTask[])
function rare.learn(setup, tasks, learn)
  local share = rare_share(setup)
  if not share or (setup.default_class or setup.majority) ~= setup.majority then return end
  local needy = tables.filter(tasks, function(task) return needs_risks(setup, task) end)
  if not needy[1] then return end
  local weights = { [setup.majority] = share / (1 - share) }
  local again = tables.map(
    needy,
    function(task) return { part = task.part, jobs = {}, trials = {} } end
  )
  learn(tables.copy(setup, { class_weights = weights, default_class = setup.majority }), again)
  for t, task in ipairs(needy) do
    task.risks = not again[t].at_chance and tables.pluck(again[t].jobs, "rules") or nil
    task.trials = tables.joined({ task.trials, again[t].trials, again[t].jobs }) -- for an early end
  end
end

---@param setup ea.Setup
---@param own table<string, integer> the rows that a rule decides, by class
---@param rest table<string, integer> those that it leaves to the default
---@return boolean
local function raises_risk(setup, own, rest)
  local scarce, rows = split(own, setup)
  local other_scarce, other_rows = split(rest, setup)
  if rows == 0 or other_rows == 0 then return false end
  local pooled = (scarce + other_scarce) / (rows + other_rows)
  local standard_error = math.sqrt(pooled * (1 - pooled) * (1 / rows + 1 / other_rows))
  return scarce / rows - other_scarce / other_rows > LEAST_SIGNIFICANCE * standard_error
end

---@param setup ea.Setup
---@param first ea.RuleList
---@param risks ea.RuleList
---@param source ea.Data
---@return ea.RuleList
local function extended(setup, first, risks, source)
  local rules = tables.update(tables.copy_list(first), { default = first.default })
  for _, rule in ipairs(risks) do
    local r = #rules + 1
    if r > (setup.options.max_rules or math.huge) then break end
    rules[r] = tables.copy(rule)
    local rows, weights = data.tally(source, { rules }, "learn")
    rules[r].class = data.majority(source.classes, weights[r]) or setup.majority
    if not raises_risk(setup, rows[r], rows[r + 1]) then rules[r] = nil end
  end
  return rules
end

---Appends those of the rules in `task.risks` that clearly raise the risk of the rows they decide.
---@param setup ea.Setup
---@param task ea.LearningTask
---@param lists ea.RuleList[] changed in place. One without rules may become a whole ensemble
---@param source ea.Data
function rare.extend(setup, task, lists, source)
  local first = lists[1]
  for l, risks in ipairs(task.risks or {}) do
    lists[l] = extended(setup, first, risks, source)
    task.raised = task.raised or #lists[l] > #first
  end
end

---Says what became of the rare classes, if the model misses many of their rows.
---@param setup ea.Setup
---@param task ea.LearningTask
---@param lists ea.RuleList[]
function rare.explain(setup, task, lists)
  local share, classes = rare_share(setup), setup.train.classes
  if not share or setup.options.original or setup.threshold then return end
  if not task.raised and (lists[2] or not misses_many(setup, lists[1], setup.train)) then return end
  local majority, other =
    text.show(setup.majority), classes[classes[1] == setup.majority and 2 or 1]
  local which = classes[3] and ("the classes other than %s are"):format(majority)
    or ("the class %s is"):format(text.show(other))
  local outcome = task.raised and "some rules only raise the risk, and still decide %s"
    or "the rules take many such rows for %s"
  local remedy = task.raised and not classes[3] and "--threshold" or "--class-weights balanced"
  local form = "%s rare (%.2g%%), so %s: %s finds more of them, and rulesum gives finer risks"
  output.notice(form:format(which, 100 * share, outcome:format(majority), remedy))
end

return rare
