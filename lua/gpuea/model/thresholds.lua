-- What moves a model's decisions and leaves its probabilities alone: class weights and a threshold.
local errors = require("gpuea.base.errors")
local scores = require("gpuea.model.scores")
local staleness = require("gpuea.model.staleness")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local thresholds = {}

local NEVER = -1e300 -- stands for the logarithm of a weight of 0, as SQL has no infinity

---The class that a threshold, a score or a curve refers to if nobody names one: a sum's own, or
---else the rarer in training, and the later in a tie.
---@param content ea.ModelContent
---@return string? # nil unless there are two classes
function thresholds.positive(content)
  local classes, lead = content.classes, 0
  if #classes ~= 2 or content.positive then return content.positive end
  for _, rule in ipairs(content.lists[1]) do
    lead = lead + (rule.rows[classes[2]] or 0) - (rule.rows[classes[1]] or 0)
  end
  return classes[lead > 0 and 1 or 2]
end

---@param content ea.ModelContent
---@param class any
---@param place string for messages
function thresholds.check_class(content, class, place)
  if tables.positions(content.classes)[class] then return end
  local hint = text.suggest(tostring(class), content.classes)
  errors.fail("%s: %s is not among the classes%s", place, text.show(class), hint)
end

---@param content ea.ModelContent
---@param given any a probability, "CLASS=PROBABILITY", or a table from one class to a probability
---@param place string for messages
---@return {class: string, least: number}
function thresholds.read(content, given, place)
  if #content.classes ~= 2 then
    local has = content.classes[1] and "has " .. #content.classes or "predicts a number"
    errors.fail("%s: a threshold needs two classes, but this model %s", place, has)
  end
  local class, least = thresholds.positive(content), given
  if type(given) == "string" then
    class, least = given:match("^(.*)=") or class, tonumber(given:match("[^=]*$")) or given
  elseif type(given) == "table" and next(given) and not next(given, (next(given))) then
    class, least = next(given)
  end
  thresholds.check_class(content, class, place)
  if type(least) ~= "number" or not (least > 0 and least < 1) then
    errors.fail("%s: expected a probability above 0 and below 1, got %s", place, text.show(least))
  end
  return { class = class, least = least }
end

---A single list gets new classes for its rules, so that what is printed is still the whole model.
---@param content ea.ModelContent
---@param given any as for `thresholds.read`
---@param place string for messages
---@return ea.ModelContent # a copy that predicts the class wherever it is at least so probable
function thresholds.with(content, given, place)
  local threshold = thresholds.read(content, given, place)
  staleness.need_probabilities(content, place)
  if content.kind ~= "list" then return tables.copy(content, { threshold = threshold }) end
  local scorer, c = scores.scorer(content), tables.positions(content.classes)[threshold.class]
  local function decided(rule)
    local class = content.classes[scorer(rule)(c) >= threshold.least and c or 3 - c]
    return tables.copy(rule, { class = class })
  end
  return tables.copy(content, { lists = { tables.map(content.lists[1], decided) } })
end

---@param content ea.ModelContent of a sum
---@return number[] # what the decision adds to each score
function thresholds.offsets(content)
  local classes, weights, threshold = content.classes, content.class_weights, content.threshold
  local function log_weight(class)
    if not weights then return 0 end
    return math.max(math.log(weights[class]), NEVER)
  end
  if classes[3] then return tables.map(classes, log_weight) end
  if threshold then
    local log_odds = math.log(threshold.least / (1 - threshold.least))
    return { threshold.class == content.positive and -log_odds or log_odds }
  end
  local other = classes[classes[1] == content.positive and 2 or 1]
  return { log_weight(content.positive) - log_weight(other) }
end

return thresholds
