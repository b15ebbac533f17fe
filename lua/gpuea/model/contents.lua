-- The contents of a model, and their conversion from and to rule lists.
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local model_attributes = require("gpuea.model.attributes")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local contents = {}

---A condition as a model stores it. Several rules may share the same table.
---@class ea.Clause
---@field attribute string
---@field min? number
---@field max? number
---@field values? string[] that pass
---@field except? string[] that fail
---@field missing? boolean

---A rule as a model stores it. The last rule of a list is its `else`, and has no conditions.
---@class ea.ModelRule
---@field conditions ea.Clause[]
---@field class string
---@field rows table<string, integer> the training rows that it decides, for the classes with any
---@field weights? table<string, number> of those rows, where the mean training row weighs 1

---@class ea.ModelContent
---@field target string
---@field missing? string[] what meant a missing value in the training file, if not the usual words
---@field classes string[]
---@field attributes ea.ModelAttribute[] those that the rules use
---@field lists ea.ModelRule[][] more than one in an ensemble

---Visits every rule, list by list.
---@param content ea.ModelContent
---@param visit fun(rule: ea.ModelRule, l: integer, r: integer)
function contents.each_rule(content, visit)
  for l, list in ipairs(content.lists) do
    for r, rule in ipairs(list) do
      visit(rule, l, r)
    end
  end
end

---Visits every nominal value that a rule names, in order.
---@param content ea.ModelContent
---@param visit fun(attribute: string, value: string)
function contents.each_value(content, visit)
  local none = {}
  contents.each_rule(content, function(rule)
    for _, clause in ipairs(rule.conditions) do
      for _, value in ipairs(clause.values or clause.except or none) do
        visit(clause.attribute, value)
      end
    end
  end)
end

---@param content ea.ModelContent
---@return table<string, string[]> # by attribute, the values that rules name, each once
function contents.named_values(content)
  local named, seen = {}, {}
  contents.each_value(content, function(name, value)
    named[name], seen[name] = named[name] or {}, seen[name] or {}
    if not seen[name][value] then table.insert(named[name], value) end
    seen[name][value] = true
  end)
  return setmetatable(named, { __index = function() return {} end })
end

---@param amounts table<string, number> by class
---@param numbers table<string, integer> of the classes
---@return integer[] # the numbers of those that it has, in order
function contents.classes_in(amounts, numbers)
  local present = {}
  for class in pairs(amounts) do
    present[#present + 1] = numbers[class]
  end
  table.sort(present)
  return present
end

-- From rule lists

---@param attribute ea.Attribute
---@param condition table as in a rule
---@return ea.Clause
local function clause_of(attribute, condition)
  local name, min, max = attribute.name, condition.min, condition.max
  local missing = condition.missing or nil
  if condition.except then
    return { attribute = name, except = tables.copy_list(condition.except), missing = missing }
  elseif attribute.values then
    return { attribute = name, values = tables.copy_list(condition), missing = missing }
  elseif min == math.huge or max == -math.huge then
    errors.fail("model: %s: no number lies beyond infinity", name)
  end
  min, max = min ~= -math.huge and min or nil, max ~= math.huge and max or nil
  return { attribute = name, min = min, max = max, missing = missing }
end

---@param node table
---@param key any
---@return table
local function child(node, key)
  node[key] = node[key] or {}
  return node[key]
end

---Nominal conditions repeat throughout an ensemble. Sharing them spares memory and much later work.
---@param known table a tree by attribute, form and each value in turn, with clauses under `true`
---@param attribute ea.Attribute
---@param condition table
---@return ea.Clause
local function shared_clause(known, attribute, condition)
  if not attribute.values then return clause_of(attribute, condition) end
  local node = child(child(child(known, attribute), not condition.except), not condition.missing)
  for _, value in ipairs(condition.except or condition) do
    node = child(node, value)
  end
  node[true] = node[true] or clause_of(attribute, condition)
  return node[true]
end

---@param rules ea.RuleList that has been checked
---@param source ea.Data
---@param known table as for `shared_clause`
---@param place string for messages
---@return ea.ModelRule[] # with no counts yet
local function list_of(rules, source, known, place)
  if rules.default == nil then errors.fail("%s: the rule list needs a default class", place) end
  local list = {}
  for r = 1, #rules + 1 do
    local rule, conditions = rules[r] or { class = rules.default }, {}
    if not source.class_rows[rule.class or false] then
      local which = rules[r] and "rule " .. r or "default"
      errors.fail("%s: %s: no row has the class %s", place, which, text.show(rule.class))
    end
    for k, a in ipairs(rule_list.tested(rule, source.attributes)) do
      local attribute = source.attributes[a]
      conditions[k] = shared_clause(known, attribute, rule_list.condition(rule, a, attribute))
    end
    list[r] = { conditions = conditions, class = rule.class, rows = {} }
  end
  return list
end

---@param content ea.ModelContent
---@param attributes ea.Attribute[]
local function add_used_attributes(content, attributes)
  local used, negated = {}, {}
  contents.each_rule(content, function(rule)
    for _, clause in ipairs(rule.conditions) do
      used[clause.attribute] = true
      if clause.except then negated[clause.attribute] = true end
    end
  end)
  local named = contents.named_values(content)
  for _, attribute in ipairs(attributes) do
    local name = attribute.name
    if used[name] then
      table.insert(content.attributes, model_attributes.of(attribute, named[name], negated[name]))
    end
  end
end

---@param lists ea.RuleList[]
---@param source ea.Data
---@param given_weights any the option `class_weights`
---@return ea.ModelContent
function contents.of(lists, source, given_weights)
  local _, classes = data.handle(source, "model")
  local class_weights, total = data.class_weights(source, given_weights, "model")
  local rows, weights = data.tally(source, lists, "model")
  local content = { target = source.target, classes = classes, attributes = {}, lists = {} }
  local known, origin = {}, data.origin(source, "model")
  content.missing = origin and origin.given.missing and text.texts(origin.given.missing)
  for l, rules in ipairs(lists) do
    content.lists[l] = list_of(rules, source, known, lists[2] and "model: list " .. l or "model")
  end
  add_used_attributes(content, source.attributes)
  local weighted, n = source.weights or next(given_weights or {}), 0
  contents.each_rule(content, function(rule)
    n = n + 1
    rule.rows, rule.weights = rows[n], weighted and weights[n] or nil
    for class, weight in pairs(rule.weights or {}) do
      rule.weights[class] = weight * class_weights[class] / total * source.rows
    end
  end)
  return content
end

-- Back to rule lists

---@param clause ea.Clause
---@param translate? fun(values: string[]): string[] of a nominal attribute
---@return table condition
local function condition_of(clause, translate)
  if not translate then return { min = clause.min, max = clause.max, missing = clause.missing } end
  if clause.except then return { except = translate(clause.except), missing = clause.missing } end
  local condition = translate(clause.values) --[[@as table]]
  if clause.missing ~= nil then condition.missing = clause.missing end
  return condition
end

---@param content ea.ModelContent
---@param attributes ea.Attribute[]
---@param numbers table<string, integer> among those, of the model's
---@return table<string, fun(values: string[]): string[]> # by name, for the nominal ones
local function translators_of(content, attributes, numbers)
  local named, translators = contents.named_values(content), {}
  for _, own in ipairs(content.attributes) do
    local values = attributes[numbers[own.name]].values
    translators[own.name] = values
      and model_attributes.translator(values, model_attributes.is_boolean(own, named[own.name]))
  end
  return translators
end

---The rules as the core takes them, for a table with these attributes and their spellings.
---@param content ea.ModelContent
---@param attributes ea.Attribute[]
---@param caller string
---@param private? boolean no user will change them, so a shared clause may stay one table
---@return ea.RuleList[]
function contents.rule_lists(content, attributes, caller, private)
  local numbers = model_attributes.locate(content.attributes, attributes, caller)
  local translators, lists, made = translators_of(content, attributes, numbers), {}, {}
  for l, list in ipairs(content.lists) do
    lists[l] = { default = list[#list].class }
    for r = 1, #list - 1 do
      local rule = { class = list[r].class }
      for _, clause in ipairs(list[r].conditions) do
        local condition = made[clause] or condition_of(clause, translators[clause.attribute])
        if private and (clause.values or clause.except) then made[clause] = condition end
        rule[numbers[clause.attribute]] = condition
      end
      lists[l][r] = rule
    end
  end
  return lists
end

return contents
