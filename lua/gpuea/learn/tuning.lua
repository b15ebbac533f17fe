-- How the preset `auto` chooses its settings. Each candidate learns lists from most of the rows
-- and is judged on the rows that were held out.
local input = require("gpuea.learn.input")
local parts = require("gpuea.data.part")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")

local tuning = {}

local GENERALITIES = { 1, 2, 0.5, 4 } -- the first is used if there is no time to tune
local JITTERED_ROWS, LEAST_COPIES, MOST_COPIES = 100000, 3, 8
local LEAST_ROWS = 30 -- on fewer, even a perfect rule could be luck
local FOLDS, HELD_OUT_ROWS = 5, 2500 -- folds are used until they have held out this many rows
local LEAST_SIGNIFICANCE = 3 -- standard errors by which rules must beat chance

-- Rules are priced as if there were at least this many effective rows. Otherwise a few very heavy
-- rows would make every test cost more than all the other rows can gain.
local LEAST_EFFECTIVE_ROWS = 150

-- The penalty for rules, in errors. The first term keeps long lists short. The second is about the
-- noise in a count of errors, so that among near equals on a small table the simplest wins.
local SHARE_A_RULE, ERRORS_A_ROOT = 0.001, 3

---@class (private) ea.Candidate
---@field generality number scales both m and the cost of a test
---@field copies integer of each row, all but one with jitter in their numbers
---@field default_class? string

---@class (private) ea.Trial: ea.Job
---@field held_out ea.Part
---@field candidate ea.Candidate

---@class (private) ea.Tuner
---@field [integer] ea.Candidate
---@field setup ea.Setup
---@field share number effective rows for each row
---@field priced_share number the same, after `LEAST_EFFECTIVE_ROWS`

---@param setup ea.Setup
---@param effective_rows number
---@return ea.Tuner
function tuning.new(setup, effective_rows)
  local rows = setup.train.rows
  local tuner = { setup = setup, share = effective_rows / rows }
  tuner.priced_share = math.max(tuner.share, math.min(1, LEAST_EFFECTIVE_ROWS / rows))
  local numeric = tables.any(setup.train.attributes, function(each) return not each.values end)
  local most = math.min(MOST_COPIES, math.floor(JITTERED_ROWS / rows))
  for _, copies in ipairs({ 1, numeric and most >= LEAST_COPIES and most or nil }) do
    for _, generality in ipairs(GENERALITIES) do
      tuner[#tuner + 1] = { generality = generality, copies = copies }
    end
  end
  if setup.options.ensemble == 1 and not setup.default_class then -- voters need every class
    tuner[#tuner + 1] = { generality = 1, copies = 1, default_class = setup.majority }
  end
  return tuner
end

---Gives a job a candidate's goal. Both m and the cost grow with the root of the rows in a class.
---@param tuner ea.Tuner
---@param job table
---@param candidate ea.Candidate
---@param voting boolean lists that vote do best with narrow rules, as they correct each other
---@return ea.Trial job
function tuning.assign(tuner, job, candidate, voting)
  local classes, scale = #tuner.setup.train.classes, candidate.generality / tuner.priced_share
  local root = math.sqrt(tuner.priced_share * job.part.rows * 3 / math.max(classes, 3))
  job.candidate = candidate
  job.goal = {
    m = scale * math.max(20, root / 2) / (voting and 2 or 1),
    cost = scale * math.max(1, root / 80) / (voting and 4 or 1),
    default_class = candidate.default_class,
  }
  return job
end

---@param tuner ea.Tuner
---@param part ea.Data|ea.Part
---@return ea.Trial[] # none if the rows are too few to judge by
function tuning.trials(tuner, part)
  if part.rows < LEAST_ROWS then return {} end
  local seed, trials = input.derived_seed(tuner.setup.options.seed, 1), {}
  local folds = parts.folds(part, FOLDS, { seed = seed, fewer = true })
  for _, candidate in ipairs(tuner) do
    for f = 1, math.min(#folds, math.ceil(HELD_OUT_ROWS * FOLDS / (tuner.share * part.rows))) do
      local trial = { part = folds[f].train, held_out = folds[f].test, rules = {} }
      trials[#trials + 1] = tuning.assign(tuner, trial, candidate, false)
    end
  end
  return trials
end

---Agreement with the held-out classes, summed over trials.
---@class (private) ea.Agreement
---@field errors number
---@field excess number right rows, beyond those that chance would give
---@field variance number of that excess if it were all chance, as for Cohen's kappa

---@class (private) ea.Validation
---@field weighted ea.Agreement in effective rows
---@field counted ea.Agreement in rows, which stays informative if a few outweigh all the others
---@field rules integer
---@field lists integer

---@param agreement ea.Agreement
---@param classes string[]
---@param decided table<string, table<string, number>> by class and prediction
---@param weights table<string, number> of the classes
---@param rows number that these stand for
local function add_agreement(agreement, classes, decided, weights, rows)
  local all, right, actual, predicted = 0, 0, {}, {}
  for _, class in ipairs(classes) do
    actual[class] = 0
    for _, other in ipairs(tables.sorted_keys(decided[class])) do
      local amount = (weights[class] or 1) * decided[class][other]
      actual[class], predicted[other] = actual[class] + amount, (predicted[other] or 0) + amount
      all, right = all + amount, right + (other == class and amount or 0)
    end
  end
  if all == 0 then return end
  local chance, skew = 0, 0
  for _, class in ipairs(classes) do
    local a, b = actual[class] / all, (predicted[class] or 0) / all
    chance, skew = chance + a * b, skew + a * b * (a + b)
  end
  agreement.errors = agreement.errors + rows * (1 - right / all)
  agreement.excess = agreement.excess + rows * (right / all - chance)
  agreement.variance = agreement.variance + rows * (chance + chance * chance - skew)
end

---@param agreement ea.Agreement
---@return boolean
local function beats_chance(agreement)
  return agreement.excess > LEAST_SIGNIFICANCE * math.sqrt(math.max(agreement.variance, 1e-6))
end

---@param tuner ea.Tuner
---@param trials ea.Trial[]
---@return table<ea.Candidate, ea.Validation> # of the candidates whose trials all came to an end
local function validate(tuner, trials)
  local sums, copies, class_weights = {}, {}, tuner.setup.class_weights or {}
  for _, trial in ipairs(trials) do
    local none = { errors = 0, excess = 0, variance = 0 }
    sums[trial.candidate] = { weighted = none, counted = tables.copy(none), rules = 0, lists = 0 }
  end
  for _, trial in ipairs(trials) do
    local sum, part = trial.done and sums[trial.candidate] or nil, trial.held_out
    sums[trial.candidate] = sum
    if sum then
      copies[part] = copies[part] or part:data()
      local classes = copies[part].classes
      local _, weighted, counted = rule_list.accuracy(trial.rules, copies[part])
      add_agreement(sum.weighted, classes, weighted, class_weights, tuner.share * part.rows)
      add_agreement(sum.counted, classes, counted, {}, part.rows)
      sum.rules, sum.lists = sum.rules + #trial.rules, sum.lists + 1
    end
  end
  for _, copy in pairs(copies) do
    copy:free()
  end
  return sums
end

---@param tuner ea.Tuner
---@param trials ea.Trial[]
---@return ea.Candidate? # none if even the best is no better than chance
function tuning.best(tuner, trials)
  local sums, best, least = validate(tuner, trials), tuner[1], math.huge
  local scale = tuner.priced_share / tuner.share
  local single = tuner.setup.options.ensemble == 1 -- an ensemble's rules carry no penalty
  for _, candidate in ipairs(tuner) do
    local sum = sums[candidate]
    local rules = sum and single and sum.rules / sum.lists or 0
    local loss = sum
      and sum.weighted.errors * scale * (1 + SHARE_A_RULE * rules)
        + ERRORS_A_ROOT * math.sqrt(rules)
    if loss and loss < least then
      best, least = candidate, loss
    end
  end
  local sum = sums[best]
  return (not sum or beats_chance(sum.weighted) or beats_chance(sum.counted)) and best or nil
end

return tuning
