-- A rule's support for each class: a probability in a single list, and whole votes in an ensemble.
-- A model with no `calibration`, such as one of version 1 or 2, has class weights in its scores.
local contents = require("gpuea.model.contents")
local tables = require("gpuea.base.tables")

local scores = {}

scores.VOTES = 1e6 -- of each rule in an ensemble

-- scripts/bench/calibration.lua measures these beside other values.
local SMOOTHING_AN_ERROR_RATE, MOST_POWER, POWER_LOST_ALONE = 60, 1.25, 0.5

---The votes of a rule. The classes that have none of its rows all get the same small number.
---@class ea.Ballot
---@field base integer for every class
---@field classes integer[] those that get more, in order
---@field extras integer[] how many more

---A class's share of a rule's training rows, with one more row spread over all classes.
---@param amount number the rows of the class, or their weight
---@param total number of all classes
---@param classes integer
---@return number
local function score_of(amount, total, classes) return (amount + 1 / classes) / (total + 1) end

---Prediction and every export count these, and whole numbers add up alike in every language. They
---must fit 32 bits, never fall as `amount` grows, and not be 0 for all classes.
---@param amount number
---@param total number
---@param classes integer
---@return integer
local function votes_of(amount, total, classes)
  return math.floor(scores.VOTES * score_of(amount, total, classes) + 0.5)
end

---@param rule ea.ModelRule
---@return table<string, number> # its rows by class, with row weights and class weights
local function weighted(rule) return rule.weights or rule.rows end

---@param rule ea.ModelRule
---@return table<string, number> # its rows by class, with row weights only
local function unweighted(rule) return rule.totals or rule.rows end

---@param amounts table<string, number> by class
---@param classes string[]
---@param numbers table<string, integer> of the classes
---@return number total summed in a fixed order
---@return integer[] present the classes that have an amount
local function total_of(amounts, classes, numbers)
  local present, total = contents.classes_in(amounts, numbers), 0
  for _, c in ipairs(present) do
    total = total + amounts[classes[c]]
  end
  return total, present
end

---@param content ea.ModelContent of a single list
---@return number[] priors each class's smoothed share of the training rows
---@return number error_rate the share of those rows that are not of their rule's commonest class
local function survey(content)
  local classes, sums, all, right = content.classes, {}, 0, 0
  local numbers = tables.positions(classes)
  for _, rule in ipairs(content.lists[1]) do
    local amounts, most = unweighted(rule), 0
    for class, amount in pairs(amounts) do
      sums[class], most = (sums[class] or 0) + amount, math.max(most, amount)
    end
    all, right = all + total_of(amounts, classes, numbers), right + most
  end
  local function prior(class) return score_of(sums[class] or 0, all, #classes) end
  return tables.map(classes, prior), all > 0 and math.max(1 - right / all, 0) or 0
end

---@param x number
---@return number
local function rounded(x) return math.floor(100 * x + 0.5) / 100 end

---A rule was chosen for doing well on its training rows, and the noisier they are, the more of that
---is luck. A mean of many lists errs the other way, as it leans towards equal shares.
---@param content ea.ModelContent of a list or an ensemble, with its counts
---@return ea.Calibration
function scores.calibration(content)
  local lists = #content.lists
  if lists > 1 then return { power = rounded(MOST_POWER - POWER_LOST_ALONE / math.sqrt(lists)) } end
  return { smoothing = rounded(1 + SMOOTHING_AN_ERROR_RATE * select(2, survey(content))) }
end

---@param content ea.ModelContent of a single list
---@return fun(rule: ea.ModelRule): fun(c: integer): number # gives a rule's score for each class
function scores.scorer(content)
  local classes, smoothing = content.classes, content.calibration and content.calibration.smoothing
  local numbers, priors = tables.positions(classes), smoothing and survey(content) or {}
  return function(rule)
    local amounts = (smoothing and unweighted or weighted)(rule)
    local total = total_of(amounts, classes, numbers)
    return function(c)
      local amount = amounts[classes[c]] or 0
      if not smoothing then return score_of(amount, total, #classes) end
      return (amount + smoothing * priors[c]) / (total + smoothing)
    end
  end
end

---@param content ea.ModelContent of a single list
---@param with_scores? boolean
---@return ea.Outcome[] # one for each rule
function scores.outcomes(content, with_scores)
  local numbers, scorer, outcomes = tables.positions(content.classes), scores.scorer(content), {}
  for r, rule in ipairs(content.lists[1]) do
    local score, known, all = scorer(rule), not content.stale, {}
    for c = 1, known and with_scores and #content.classes or 0 do
      all[c] = score(c)
    end
    local confidence = known and score(numbers[rule.class]) or nil
    outcomes[r] = { class = rule.class, confidence = confidence, rule = r, scores = all }
  end
  return outcomes
end

---@param content ea.ModelContent
---@param amounts_of? fun(rule: ea.ModelRule): table<string, number> by default with all weights
---@return ea.Ballot[] # one for each rule, list by list
function scores.ballots(content, amounts_of)
  local classes, ballots = content.classes, {}
  local numbers = tables.positions(classes)
  contents.each_rule(content, function(rule)
    local amounts = (amounts_of or weighted)(rule --[[@as ea.ModelRule]])
    local total, present = total_of(amounts, classes, numbers)
    local ballot = { base = votes_of(0, total, #classes), classes = {}, extras = {} }
    for _, c in ipairs(present) do
      local extra, k = votes_of(amounts[classes[c]], total, #classes) - ballot.base, #ballot.extras
      if extra > 0 then
        ballot.classes[k + 1], ballot.extras[k + 1] = c, extra
      end
    end
    ballots[#ballots + 1] = ballot
  end)
  return ballots
end

---@param ballot ea.Ballot
---@param class integer
---@return integer
function scores.votes_for(ballot, class)
  for k, c in ipairs(ballot.classes) do
    if c == class then return ballot.base + ballot.extras[k] end
  end
  return ballot.base
end

---@class (private) ea.Election
---@field ballots ea.Ballot[] that decide
---@field unweighted? ea.Ballot[] that give the probabilities, if they are others
---@field power number a class's probability is in proportion to its votes to this power
---@field favoured? integer of two classes: it wins if it has `ratio` times the other's votes
---@field ratio? number

---@param content ea.ModelContent of an ensemble
---@return ea.Election
function scores.election(content)
  local threshold, power = content.threshold, content.calibration and content.calibration.power or 1
  local plain = content.calibration
    and content.class_weights
    and scores.ballots(content, unweighted)
  if not threshold then
    return { ballots = scores.ballots(content), unweighted = plain, power = power }
  end
  return {
    ballots = plain or scores.ballots(content),
    power = power,
    favoured = tables.positions(content.classes)[threshold.class],
    ratio = (threshold.least / (1 - threshold.least)) ^ (1 / power),
  }
end

return scores
