-- A rule's support for each class: a score in a single list, and whole votes in an ensemble.
local contents = require("gpuea.model.contents")
local tables = require("gpuea.base.tables")

local scores = {}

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
  return math.floor(1e6 * score_of(amount, total, classes) + 0.5)
end

---@param rule ea.ModelRule
---@param classes string[]
---@param numbers table<string, integer> of the classes
---@return table<string, number> amounts by class
---@return number total summed in a fixed order
---@return integer[] present the classes that have an amount
local function evidence(rule, classes, numbers)
  local amounts, total = rule.weights or rule.rows, 0
  local present = contents.classes_in(amounts, numbers)
  for _, c in ipairs(present) do
    total = total + amounts[classes[c]]
  end
  return amounts, total, present
end

---@param content ea.ModelContent of a single list
---@param with_scores? boolean
---@return ea.Outcome[] # one for each rule
function scores.outcomes(content, with_scores)
  local classes, outcomes = content.classes, {}
  local numbers = tables.positions(classes)
  for r, rule in ipairs(content.lists[1]) do
    local amounts, total = evidence(rule, classes, numbers)
    local confidence, all = score_of(amounts[rule.class] or 0, total, #classes), {}
    for c, class in ipairs(with_scores and classes or {}) do
      all[c] = score_of(amounts[class] or 0, total, #classes)
    end
    outcomes[r] = { class = rule.class, confidence = confidence, rule = r, scores = all }
  end
  return outcomes
end

---@param content ea.ModelContent
---@return ea.Ballot[] # one for each rule, list by list
function scores.ballots(content)
  local classes, ballots = content.classes, {}
  local numbers = tables.positions(classes)
  contents.each_rule(content, function(rule)
    local amounts, total, present = evidence(rule, classes, numbers)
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

return scores
