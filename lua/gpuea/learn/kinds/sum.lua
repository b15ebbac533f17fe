-- What the path does for rule sums.
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local sum_terms = require("gpuea.rules.sum_terms")
local text = require("gpuea.base.text")

---@param sum any
---@param caller string
---@return table
local function checked(sum, caller)
  if type(sum) ~= "table" or sum.base == nil then
    local got = type(sum) == "table" and "a table with none" or text.show(sum)
    errors.fail("%s: expected it to return a rule sum with a base, got %s", caller, got)
  end
  return sum
end

---@param train ea.Data
---@param named any the learner's option `positive`, if it has one
---@return table # the best sum that has no terms
local function constant(train, named)
  if train.task == "regress" then
    return { base = core.describe(data.outline(train, "learn")).mean }
  end
  local logs, classes = {}, train.classes
  for _, class in ipairs(classes) do
    logs[class] = math.log(train.class_totals[class] / data.total_weight(train, {}, "learn") + 1e-9)
  end
  if classes[3] then return { base = logs } end
  local positive = logs[named] and named or sum_terms.positive(classes)
  local other = classes[classes[1] == positive and 2 or 1]
  return { base = logs[positive] - logs[other], positive = positive }
end

---@param setup ea.Setup
---@param task ea.LearningTask
---@return table[]
local function so_far(setup, task)
  local own = task.jobs[1] and task.jobs[1].rules
  return { own and own.base ~= nil and own or constant(setup.train, setup.options.positive) }
end

---@type ea.ModelKind
return {
  tasks = { "classify", "regress" },
  example = "defaults",
  flags = {},
  checked = checked,
  finished = function(jobs) return { jobs[1].rules } end,
  so_far = so_far,
}
