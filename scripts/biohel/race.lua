-- How `biohel --preset auto` chooses its setting: each learns lists from most of the rows, and is
-- judged on the rest.
local ea = require("gpuea")
local tables = require("gpuea.base.tables")

local race = {}

local GENERALITIES = { 1, 2, 0.5, 4 } -- the first is for when there is no time to race
local BLURRED_ROWS, LEAST_COPIES, MOST_COPIES = 100000, 3, 8
local LEAST_ROWS = 30 -- on fewer, even a perfect rule could be luck
local FOLDS, HELD_OUT_ROWS = 5, 2500 -- folds are used until they have held out this many rows
local LEAST_EFFECTIVE_ROWS = 150
local LEAST_SIGNIFICANCE = 3 -- standard errors by which rules must beat chance

-- What rules cost, against errors. The first term keeps long lists short. The second is about the
-- luck in a count of errors, so that among near equals on a small table the simplest wins.
local SHARE_A_RULE, ERRORS_A_ROOT = 0.001, 3

---@class biohel.Setting
---@field generality number scales both m and the cost of a test
---@field copies integer of each row, all but one blurred
---@field default_class? string

---@class biohel.Trial: biohel.Job
---@field held_out ea.Part
---@field setting biohel.Setting

---@param given biohel.Given
---@param voting boolean the lists are for an ensemble, where every class needs rules
---@return biohel.Setting[]
function race.settings(given, voting)
  local most, numeric, settings =
    math.min(MOST_COPIES, math.floor(BLURRED_ROWS / given.train.rows)), false, {}
  for _, attribute in ipairs(given.train.attributes) do
    numeric = numeric or not attribute.values
  end
  for _, copies in ipairs({ 1, numeric and most >= LEAST_COPIES and most or nil }) do
    for _, generality in ipairs(GENERALITIES) do
      settings[#settings + 1] = { generality = generality, copies = copies }
    end
  end
  if not (voting or given.default_class) then
    settings[#settings + 1] = { generality = 1, copies = 1, default_class = given.commonest }
  end
  return settings
end

---The share that rules are priced by. Were it the true one, a few very heavy rows would make every
---test cost more than all the others can gain.
---@param given biohel.Given
---@param share number effective rows for each row
---@return number
function race.goal_share(given, share)
  return math.max(share, math.min(1, LEAST_EFFECTIVE_ROWS / given.train.rows))
end

---@param part ea.Data|ea.Part
---@param settings biohel.Setting[]
---@param share number effective rows for each row
---@param seed integer
---@return biohel.Trial[] # none if the rows are too few to judge by
function race.trials(part, settings, share, seed)
  if part.rows < LEAST_ROWS then return {} end
  local folds, trials = ea.folds(part, FOLDS, { seed = seed }), {}
  for _, setting in ipairs(settings) do
    for f = 1, math.min(FOLDS, math.ceil(HELD_OUT_ROWS * FOLDS / (share * part.rows))) do
      trials[#trials + 1] =
        { part = folds[f].train, held_out = folds[f].test, setting = setting, rules = {} }
    end
  end
  return trials
end

---Agreement with the held-out classes, summed over trials.
---@class biohel.Agreement
---@field errors number
---@field excess number right rows, beyond those that chance would give
---@field variance number of that excess, were it all chance: as for Cohen's kappa

---@class biohel.Outcome
---@field weighted biohel.Agreement in effective rows
---@field counted biohel.Agreement in rows, which still tells when a few outweigh all the others
---@field rules integer
---@field lists integer

---@param agreement biohel.Agreement
---@param classes string[]
---@param decided table<string, table<string, number>> by class and prediction
---@param weights table<string, number> of the classes
---@param rows number that these stand for
local function add_agreement(agreement, classes, decided, weights, rows)
  local all, right, real, said = 0, 0, {}, {}
  for _, class in ipairs(classes) do
    real[class] = 0
    for _, other in ipairs(tables.sorted_keys(decided[class])) do
      local amount = (weights[class] or 1) * decided[class][other]
      real[class], said[other] = real[class] + amount, (said[other] or 0) + amount
      all, right = all + amount, right + (other == class and amount or 0)
    end
  end
  if all == 0 then return end
  local chance, skew = 0, 0
  for _, class in ipairs(classes) do
    local a, b = real[class] / all, (said[class] or 0) / all
    chance, skew = chance + a * b, skew + a * b * (a + b)
  end
  agreement.errors = agreement.errors + rows * (1 - right / all)
  agreement.excess = agreement.excess + rows * (right / all - chance)
  agreement.variance = agreement.variance + rows * (chance + chance * chance - skew)
end

---@param agreement biohel.Agreement
---@return boolean
local function beats_chance(agreement)
  return agreement.excess > LEAST_SIGNIFICANCE * math.sqrt(math.max(agreement.variance, 1e-6))
end

---@param given biohel.Given
---@param trials biohel.Trial[]
---@param share number
---@return table<biohel.Setting, biohel.Outcome> # of those whose trials all came to an end
local function judge(given, trials, share)
  local outcomes, copies = {}, {}
  for _, trial in ipairs(trials) do
    outcomes[trial.setting] = {
      weighted = { errors = 0, excess = 0, variance = 0 },
      counted = { errors = 0, excess = 0, variance = 0 },
      rules = 0,
      lists = 0,
    }
  end
  for _, trial in ipairs(trials) do
    local outcome, part = trial.done and outcomes[trial.setting] or nil, trial.held_out
    outcomes[trial.setting] = outcome
    if outcome then
      copies[part] = copies[part] or part:data()
      local classes, _, weighted, counted =
        copies[part].classes, ea.accuracy(trial.rules, copies[part])
      add_agreement(
        outcome.weighted,
        classes,
        weighted,
        given.class_weights or {},
        share * part.rows
      )
      add_agreement(outcome.counted, classes, counted, {}, part.rows)
      outcome.rules, outcome.lists = outcome.rules + #trial.rules, outcome.lists + 1
    end
  end
  for _, copy in pairs(copies) do
    copy:free()
  end
  return outcomes
end

---@param given biohel.Given
---@param settings biohel.Setting[]
---@param trials biohel.Trial[]
---@param share number effective rows for each row
---@param voting boolean nobody reads an ensemble, so its rules are free
---@return biohel.Setting? # none if even the best is no better than chance
function race.winner(given, settings, trials, share, voting)
  local outcomes, best, least = judge(given, trials, share), settings[1], math.huge
  local scale = race.goal_share(given, share) / share
  for _, setting in ipairs(settings) do
    local outcome = outcomes[setting]
    local rules = outcome and not voting and outcome.rules / outcome.lists or 0
    local price = outcome
      and outcome.weighted.errors * scale * (1 + SHARE_A_RULE * rules)
        + ERRORS_A_ROOT * math.sqrt(rules)
    if price and price < least then
      best, least = setting, price
    end
  end
  local outcome = outcomes[best]
  return (not outcome or beats_chance(outcome.weighted) or beats_chance(outcome.counted)) and best
    or nil
end

return race
