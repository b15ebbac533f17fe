-- Converts between a rule sum as Lua programs write it and the contents of a model.
local contents = require("gpuea.model.contents")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local model_attributes = require("gpuea.model.attributes")
local rule_list = require("gpuea.rules.list")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local sums = {}

---A row's score is `unit * (base + the terms that hold)`. It is the predicted number, or the log
---odds of `positive`. With more than two classes, each class has a score.
---@class ea.RuleSum
---@field [integer] ea.Term
---@field base number|table<string, number> by class if there are more than two, where absent is 0
---@field positive? string of two classes
---@field unit? number 1 by default

---@class ea.Term
---@field weight number|table<string, number> as `base`
---@field rule? table conditions as in a rule list, with no class
---@field linear? {attribute: string|integer, centre: number?, min: number?, max: number?}

local SUM = { { "base", "any" }, { "positive", "string" }, { "unit", "number", default = 1 } }
local TERM = { { "weight", "any" }, { "rule", "any", default = {} }, { "linear", "any" } }
local LINEAR = {
  { "attribute", "any" },
  { "centre", "any", default = 0 },
  { "min", "any" },
  { "max", "any" },
}

---@param value any
---@param place string for messages
---@return number
local function finite(value, place)
  if type(value) ~= "number" or value - value ~= 0 then
    errors.fail("%s: expected a finite number, got %s", place, text.show(value))
  end
  return value
end

---Checks a base or a weight, from a program or a file.
---@param given any
---@param classes string[]
---@param place string for messages
---@return number[] # one for each score
function sums.weights(given, classes, place)
  if not classes[3] then return { finite(given, place) } end
  if type(given) ~= "table" then
    local form = "%s: with %d classes, expected a number for each by its name, got %s"
    errors.fail(form, place, #classes, text.show(given))
  end
  local known = tables.positions(classes)
  for class in pairs(given) do
    if not known[class] then
      errors.fail("%s: %s is not among the classes", place, text.show(class))
    end
  end
  local function weight_of(class)
    return given[class] == nil and 0 or finite(given[class], place .. ": " .. class)
  end
  return tables.map(classes, weight_of)
end

---@param weights number[]
---@param classes string[]
---@return number|table<string, number> # as programs and files give them
function sums.named_weights(weights, classes)
  if not classes[3] then return weights[1] end
  local named = {}
  for c, class in ipairs(classes) do
    named[class] = weights[c] ~= 0 and weights[c] or nil
  end
  return named
end

---Checks the linear part of a term, from a program or a file.
---@param given any
---@param find fun(key: any): string?, string? gives the name and the type of an attribute
---@param place string for messages
---@return ea.Linear
function sums.linear(given, find, place)
  local linear = schema.apply(LINEAR, given, place)
  local name, kind = find(linear.attribute or false)
  if not name or kind == "nominal" then
    errors.fail("%s: %s is not a numeric attribute", place, text.show(name or linear.attribute))
  end
  local function bound(side, open)
    return linear[side] ~= nil
        and linear[side] ~= open
        and finite(linear[side], place .. ": " .. side)
      or nil
  end
  local min, max = bound("min", -math.huge), bound("max", math.huge)
  if min and max and min > max then errors.fail("%s: min is above max", place) end
  local centre = finite(linear.centre, place .. ": centre")
  return { attribute = name, centre = centre, min = min, max = max }
end

---Checks what a program or a file says of the sum as a whole.
---@param given table
---@param classes string[]
---@param place string for messages, with its colon
---@return ea.ModelContent # with no terms yet
function sums.start(given, classes, place)
  if classes[1] and not classes[2] then
    errors.fail(
      "%sa rule sum needs two classes, but there is only %s",
      place,
      text.show(classes[1])
    )
  elseif #classes == 2 and not tables.positions(classes)[given.positive or false] then
    local form = "%spositive: expected the class whose log odds the sum gives, %s or %s, got %s"
    errors.fail(
      form,
      place,
      text.show(classes[1]),
      text.show(classes[2]),
      text.show(given.positive)
    )
  elseif #classes ~= 2 and given.positive ~= nil then
    errors.fail("%spositive: only a sum for two classes has one", place)
  end
  local unit = finite(given.unit == nil and 1 or given.unit, place .. "unit")
  if unit <= 0 then errors.fail("%sunit: expected a positive number, got %s", place, unit) end
  local base = sums.weights(given.base, classes, place .. "base")
  return {
    kind = "sum",
    classes = classes,
    positive = given.positive,
    unit = unit,
    base = base,
    terms = {},
  }
end

---A term's rule has no class, so "class" can only be an attribute, which the core takes by number.
---@param conditions any
---@param attributes ea.Attribute[]
---@param place string
---@return ea.Rule
local function as_rule(conditions, attributes, place)
  if type(conditions) ~= "table" then
    errors.fail("%s: rule: expected a table of conditions, got %s", place, text.show(conditions))
  end
  local rule, a = tables.copy(conditions, { class = "" }), rule_list.numbers(attributes).class
  if a and type(conditions.class) == "table" then rule[a] = conditions.class end
  return rule
end

---Counts the rows that each rule matches, and then all rows.
---@param rules ea.Rule[] those of a sum's terms
---@param source ea.Data
---@return table<string, integer>[] # by class; a numeric target has the one class ""
function sums.tally(rules, source)
  local lists, counts = tables.map(rules, function(rule) return { rule } end), {}
  lists[#lists + 1] = {}
  local rows = data.tally(source, lists, "model")
  for t = 1, #lists do
    local own = rows[2 * t - 1]
    counts[t] = source.task == "regress" and { [""] = tables.total(own) } or own
  end
  return counts
end

---@param sum ea.RuleSum
---@param source ea.Data
---@param class_weights any
---@return ea.ModelContent
function sums.content(sum, source, class_weights)
  local handle, classes = data.handle(source, "model")
  local attributes, whole, rules, known = source.attributes, tables.copy(sum), {}, {}
  local function find(key)
    local attribute = attributes[rule_list.numbers(attributes)[key] or key]
    return attribute and attribute.name, attribute and data.type_of(attribute)
  end
  for t in ipairs(sum) do
    whole[t] = nil
  end
  classes = source.task == "regress" and {} or classes
  local content = sums.start(schema.apply(SUM, whole, "model"), classes, "model: ")
  for t, given in ipairs(sum) do
    local place = "model: rule " .. t
    local term = schema.apply(TERM, given, place)
    rules[t] = as_rule(term.rule, attributes, place)
    content.terms[t] = {
      conditions = {},
      rows = {},
      weights = sums.weights(term.weight, classes, place .. ": weight"),
      linear = term.linear and sums.linear(term.linear, find, place .. ": linear"),
    }
  end
  core.check_rules(handle, rules)
  local counts = sums.tally(rules, source)
  for t, term in ipairs(content.terms) do
    term.conditions, term.rows = contents.clauses(rules[t], attributes, known), counts[t]
  end
  content.rows = counts[#counts]
  contents.add_columns(content, source)
  if class_weights ~= nil then
    if not classes[1] then errors.fail("model: class_weights: a numeric target has no classes") end
    local all = data.class_weights(source, class_weights, "model")
    content.class_weights = next(class_weights) and all
  end
  return content
end

---@param content ea.ModelContent
---@param attributes ea.Attribute[] of a data set
---@param caller string
---@return ea.RuleSum # whose attributes go by their numbers in that data set
function sums.in_lua(content, attributes, caller)
  local rules = contents.rule_lists(content, attributes, caller)[1]
  local numbers = model_attributes.locate(content.attributes, attributes, caller)
  local sum = {
    base = sums.named_weights(content.base, content.classes),
    positive = content.positive,
    unit = content.unit,
  }
  for t, term in ipairs(content.terms) do
    local linear = term.linear
    rules[t].class = nil
    sum[t] = {
      weight = sums.named_weights(term.weights, content.classes),
      rule = rules[t],
      linear = linear and tables.copy(linear, { attribute = numbers[linear.attribute] }),
    }
  end
  return sum
end

return sums
