-- Rule lists: the first rule that matches a row decides, and `default` takes the rest.
local core = require("gpuea.core")
local data = require("gpuea.data")
local dates = require("gpuea.data.dates")
local errors = require("gpuea.base.errors")
local part_module = require("gpuea.data.part")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local rule_list = {}

---@class ea.RuleList
---@field [integer] ea.Rule
---@field default? string with none, a row that no rule matches counts as wrong

local KEYWORDS = text.word_set("if then else and or not in missing true unclassified")

---Writes a name or a value, in quotes if it could be mistaken for part of the rule.
---@param name string
---@return string
function rule_list.word(name)
  return name:match("^[%w_.%-+/\128-\255]+$") and not KEYWORDS[name] and name or text.quote(name)
end

local word = rule_list.word

---An attribute's name, in quotes also if it could be taken for a bound.
---@param name string
---@return string
function rule_list.name(name)
  return (tonumber(name) or dates.parse(name)) and text.quote(name) or word(name)
end

---@param name string
---@param condition ea.Condition
---@param written fun(bound: number): string
---@return string
local function numeric_text(name, condition, written)
  local min = condition.min and written(condition.min)
  local max = condition.max and written(condition.max)
  if min and min == max then return ("%s = %s"):format(name, min) end
  if min and max then return ("%s <= %s <= %s"):format(min, name, max) end
  return max and ("%s <= %s"):format(name, max) or ("%s >= %s"):format(name, min or "-inf")
end

---@param name string
---@param condition ea.Condition
---@return string
local function nominal_text(name, condition)
  local words = tables.map(condition.except or condition, word)
  if #words == 1 then
    return ("%s %s %s"):format(name, condition.except and "!=" or "=", words[1])
  end
  local relation = condition.except and "not in" or "in"
  return ("%s %s {%s}"):format(name, relation, table.concat(words, ", "))
end

---@param condition ea.Condition
---@param attribute ea.Attribute
---@return string? # nil unless the condition is about nothing but whether a cell is missing
local function missing_text(condition, attribute)
  if condition.missing == "only" then return "is missing" end
  local all_pass = not (condition.min or condition.max)
  if attribute.values then all_pass = condition.except ~= nil and condition.except[1] == nil end
  return all_pass and not condition.missing and "is not missing" or nil
end

---@param condition ea.Condition
---@param attribute ea.Attribute
---@return string
local function condition_text(condition, attribute)
  local name, missing = rule_list.name(attribute.name), missing_text(condition, attribute)
  if missing then return name .. " " .. missing end
  local part = attribute.values and nominal_text(name, condition)
    or numeric_text(name, condition, attribute.date and dates.text or text.number)
  return condition.missing and ("(%s or missing)"):format(part) or part
end

-- This is cached because a list of attributes may be far longer than the rules that test them.
local numbers_by_name = setmetatable({}, { __mode = "k" })

---@param attributes {name: string}[]
---@return table<string, integer> numbers by name
function rule_list.numbers(attributes)
  if not numbers_by_name[attributes] then
    numbers_by_name[attributes] = tables.positions(tables.pluck(attributes, "name"))
  end
  return numbers_by_name[attributes]
end

---@param rule ea.Rule that has been checked
---@param attributes ea.Attribute[]
---@return integer[] # the numbers of those that it tests, in order
function rule_list.tested(rule, attributes)
  local numbers, tested = rule_list.numbers(attributes), {}
  for key in pairs(rule) do
    if key ~= "class" then tested[#tested + 1] = numbers[key] or key end
  end
  table.sort(tested)
  return tested
end

---A condition is keyed by its attribute's number, or by its name unless that is "class".
---@param rule ea.Rule
---@param a integer an attribute that it tests
---@param attribute ea.Attribute
---@return table
function rule_list.condition(rule, a, attribute)
  return rule[a] or rule[attribute.name] --[[@as table]]
end

---@param rule ea.Rule
---@param attributes ea.Attribute[]
---@return string[]
function rule_list.condition_texts(rule, attributes)
  local parts = {}
  for k, a in ipairs(rule_list.tested(rule, attributes)) do
    parts[k] = condition_text(rule_list.condition(rule, a, attributes[a]), attributes[a])
  end
  return parts
end

---@param rules ea.RuleList
---@param classes string[]
---@param tallies table<string, number>[] for each rule and then the default, by class
---@return table<string, table<string, number>> # by class and prediction
local function by_prediction(rules, classes, tallies)
  local sums = {}
  for _, class in ipairs(classes) do
    sums[class] = {}
  end
  for r, by_class in ipairs(tallies) do
    local predicted = rules[r] and rules[r].class or rules.default
    for class, amount in pairs(predicted and by_class or {}) do
      sums[class][predicted] = (sums[class][predicted] or 0) + amount
    end
  end
  return sums
end

---How much of a data set a rule list gets right.
---@param rules ea.RuleList
---@param source ea.Data
---@return number share of its rows, which all count alike
---@return table<string, table<string, number>> decided by class and prediction: summed row weights
---@return table<string, table<string, number>> counted the same, in rows
---@return table<string, integer>[] rows by deciding rule, the default last, and by class
function rule_list.accuracy(rules, source)
  local _, classes = data.handle(source, "accuracy")
  local rows, weights = data.tally(source, { rules or false }, "accuracy")
  if rules.default ~= nil and type(rules.default) ~= "string" then
    errors.fail("accuracy: default: expected a class, got %s", text.show(rules.default))
  end
  local right, counted = 0, by_prediction(rules, classes, rows)
  for _, class in ipairs(classes) do
    right = right + (counted[class][class] or 0)
  end
  return right / source.rows, by_prediction(rules, classes, weights), counted, rows
end

---What `accuracy` gives by class and prediction, for a part of a data set and with no copy of it.
---@param rules ea.RuleList
---@param source ea.Data
---@param some ea.Part
---@return table<string, table<string, number>> decided summed row weights
---@return table<string, table<string, number>> counted the same, in rows
function rule_list.decisions(rules, source, some)
  local bytes = part_module.bytes(some, (data.outline(source, "decisions")), "decisions")
  local rows, weights = data.tally(source, { rules }, "decisions", bytes)
  return by_prediction(rules, source.classes, weights), by_prediction(rules, source.classes, rows)
end

---@param rules ea.RuleList that has been checked
---@param attributes ea.Attribute[]
---@return string[] lines
---@return integer conditions
function rule_list.lines(rules, attributes)
  local lines, conditions = {}, 0
  for r, rule in ipairs(rules) do
    local parts = rule_list.condition_texts(rule, attributes)
    conditions = conditions + #parts
    local test = parts[1] and table.concat(parts, " and ") or "true"
    lines[r] = ("if %s then %s"):format(test, word(rule.class))
  end
  lines[#lines + 1] = "else " .. (rules.default and word(tostring(rules.default)) or "unclassified")
  return lines, conditions
end

---A rule list as lines that a person reads, with conditions in the order of the data's attributes.
---@param rules ea.RuleList
---@param source ea.Data
---@return string[] lines one for each rule, and one for the default
---@return integer conditions how many there are in all
function rule_list.describe(rules, source)
  core.check_rules((data.handle(source, "describe_rules")), rules)
  return rule_list.lines(rules, source.attributes)
end

return rule_list
