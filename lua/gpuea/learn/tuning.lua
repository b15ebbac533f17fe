-- How the preset `auto` chooses its settings. Each candidate learns lists from most of the rows
-- and is judged on the rows that were held out.
local input = require("gpuea.learn.input")
local parts = require("gpuea.data.part")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")

local tuning = {}

local GENERALITIES = { 1, 2, 0.5 } -- the first is used if there is no time to tune
local JITTERED_ROWS, LEAST_COPIES, MOST_COPIES = 100000, 3, 8
local LEAST_ROWS = 30 -- on fewer, even a perfect rule could be luck
local FOLDS, HELD_OUT_ROWS = 5, 1000 -- folds are used until they have held out this many rows
local LEAST_NARROWING = 0.7 -- of m and the cost, as many classes need narrower rules
local LEAST_SIGNIFICANCE = 3 -- standard errors by which rules must beat chance

-- Rules are priced as if there were at least this many effective rows. Otherwise a few very heavy
-- rows would make every test cost more than all the other rows can gain.
local LEAST_EFFECTIVE_ROWS = 150

local SHARE_A_RULE = 0.001 -- each rule adds this share to a list's errors, to keep long lists short

-- A count of errors is uncertain by about its root. A smaller model, or jitter, is preferred unless
-- it errs more by this share of that.
local SMALLER_MARGIN, JITTER_MARGIN = 0.25, 1
local FEW_ERRORS, ROWS_AN_ERROR = 2, 500 -- the least margin for a smaller model

---@class (private) ea.Candidate
---@field generality number scales both m and the cost of a test
---@field copies integer of each row, all but one with jitter in their numbers
---@field default_class? string

---@class (private) ea.Trial: ea.Job
---@field held_out ea.Part
---@field candidate ea.Candidate

---@class (private) ea.Tuner
---@field [integer] ea.Candidate
---@field jittered? ea.Candidate the first candidate, but with copies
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
  for _, generality in ipairs(GENERALITIES) do
    tuner[#tuner + 1] = { generality = generality, copies = 1 }
  end
  local voting = setup.options.ensemble > 1 -- and voters need rules for every class
  local dominant = 2 * setup.train.class_rows[setup.majority] >= rows or not setup.train.classes[3]
  if dominant and not voting and not setup.default_class then
    tuner[#tuner + 1] = { generality = 1, copies = 1, default_class = setup.majority }
  end
  if numeric and most >= LEAST_COPIES then
    tuner.jittered = tables.copy(tuner[1], { copies = most })
    tuner[#tuner + 1] = tuner.jittered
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
  local few = math.sqrt(3 / math.max(#tuner.setup.train.classes, 3))
  local root = few * math.sqrt(tuner.priced_share * job.part.rows)
  local narrowing = math.max(few, LEAST_NARROWING)
  local m, cost = narrowing * math.max(20, root), narrowing * math.max(1, root / 120)
  if voting then
    m, cost = math.max(10, root / 4), math.max(1, root / 80) / 4
  end
  local scale = candidate.generality / tuner.priced_share
  job.candidate = candidate
  job.goal = { m = scale * m, cost = scale * cost, default_class = candidate.default_class }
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
---@field rows integer held out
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
  local sums, train, class_weights = {}, tuner.setup.train, tuner.setup.class_weights or {}
  for _, trial in ipairs(trials) do
    local none = { errors = 0, excess = 0, variance = 0 }
    sums[trial.candidate] =
      { weighted = none, counted = tables.copy(none), rows = 0, rules = 0, lists = 0 }
  end
  for _, trial in ipairs(trials) do
    local sum, part = trial.done and sums[trial.candidate] or nil, trial.held_out
    sums[trial.candidate] = sum
    if sum then
      local weighted, counted = rule_list.decisions(trial.rules, train, part)
      add_agreement(sum.weighted, train.classes, weighted, class_weights, tuner.share * part.rows)
      add_agreement(sum.counted, train.classes, counted, {}, part.rows)
      sum.rows = sum.rows + part.rows
      sum.rules, sum.lists = sum.rules + #trial.rules, sum.lists + 1
    end
  end
  return sums
end

---@param tuner ea.Tuner
---@param sum ea.Validation
---@return number errors with the penalty for rules
---@return number rules of a list; none for an ensemble, which nobody reads
local function loss_of(tuner, sum)
  local rules = tuner.setup.options.ensemble == 1 and sum.rules / sum.lists or 0
  return sum.weighted.errors * tuner.priced_share / tuner.share * (1 + SHARE_A_RULE * rules), rules
end

---Of the candidates that validation cannot tell from the best, the one with the fewest rules.
---@param tuner ea.Tuner
---@param candidates ea.Candidate[]
---@param sums table<ea.Candidate, ea.Validation>
---@return ea.Candidate
local function smallest_of_best(tuner, candidates, sums)
  local best = candidates[1]
  for _, candidate in ipairs(candidates) do
    if loss_of(tuner, sums[candidate]) < loss_of(tuner, sums[best]) then best = candidate end
  end
  local least, fewest = loss_of(tuner, sums[best])
  local few = math.min(FEW_ERRORS, sums[best].rows / ROWS_AN_ERROR)
  local margin = math.max(few, SMALLER_MARGIN * math.sqrt(least))
  for _, candidate in ipairs(candidates) do
    local loss, rules = loss_of(tuner, sums[candidate])
    if rules < fewest and loss <= least + margin then
      best, fewest = candidate, rules
    end
  end
  return best
end

---Jitter is tried with one generality only, as what it gains hardly depends on that. It blurs sharp
---bounds, so a winner with under half its loss goes without. With class weights a few rows decide
---both the loss and the size of the jitter, which must then be clearly better.
---@param tuner ea.Tuner
---@param sums table<ea.Candidate, ea.Validation>
---@param winner ea.Candidate
---@return integer
local function best_copies(tuner, sums, winner)
  if not (sums[tuner[1]] and sums[tuner.jittered]) then return 1 end
  local plain, jittered = loss_of(tuner, sums[tuner[1]]), loss_of(tuner, sums[tuner.jittered])
  local margin = (tuner.setup.class_weights and -1 or 1) * JITTER_MARGIN * math.sqrt(plain)
  local helps = jittered < plain + margin and jittered <= 2 * loss_of(tuner, sums[winner])
  return helps and tuner.jittered.copies or 1
end

---@param tuner ea.Tuner
---@param trials ea.Trial[]
---@return ea.Candidate? # none if no candidate is better than chance
function tuning.best(tuner, trials)
  local sums = validate(tuner, trials)
  if not next(sums) then return tuner[1] end
  local sound = tables.filter(tuner, function(candidate)
    local sum = sums[candidate]
    return sum and (beats_chance(sum.weighted) or beats_chance(sum.counted))
  end)
  if not sound[1] then return nil end
  local winner = smallest_of_best(tuner, sound, sums)
  return tables.copy(winner, { copies = best_copies(tuner, sums, winner) })
end

return tuning
