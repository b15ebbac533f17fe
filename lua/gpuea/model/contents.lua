-- The contents of a model, and their conversion from and to rule lists.
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local formula_tree = require("gpuea.model.formula.tree")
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
---@field missing? boolean|"only" a missing value passes, or nothing else does

---A rule as a model stores it. The last rule of a list is its `else`, and has no conditions.
---@class ea.ModelRule
---@field conditions ea.Clause[]
---@field class string
---@field rows table<string, integer> the training rows that it decides, for the classes with any
---@field weights? table<string, number> of those rows, where the mean training row weighs 1
---@field totals? table<string, number> likewise without class weights, if rows have weights

---@class ea.Calibration
---@field smoothing? number of a list: rows with the classes' overall shares, added to each rule's
---@field power? number of an ensemble: what its votes are raised to

---@class ea.Linear
---@field attribute string
---@field centre number
---@field min? number
---@field max? number

---A term of a rule sum as a model stores it.
---@class ea.ModelTerm
---@field conditions ea.Clause[]
---@field linear? ea.Linear
---@field weights number[] one, or with more than two classes, one for each
---@field rows table<string, integer> the training rows that it matches, by class

---@class ea.ModelContent
---@field kind "list"|"ensemble"|"sum"|"formula"
---@field target string
---@field missing? string[] what meant a missing value in the training file, if not the usual words
---@field classes string[] none for a numeric target
---@field attributes ea.ModelAttribute[] those that the rules use
---@field lists ea.ModelRule[][] more than one in an ensemble, and absent in a sum
---@field terms ea.ModelTerm[] only in a sum, as are the next three
---@field base number[] as the weights of a term
---@field unit number
---@field rows table<string, integer> all the training rows, by class
---@field tree ea.FormulaTerm only in a formula, as are the next two
---@field fills table<string, number> what stands for a missing cell of each numeric attribute
---@field otherwise number the prediction where the formula is undefined
---@field positive? string of two classes: the one whose log odds a sum gives
---@field threshold? {class: string, least: number} the least probability that predicts the class
---@field class_weights? table<string, number> of every class, if any were given
---@field calibration? ea.Calibration
---@field version? integer of the file that it was read from
---@field stale? boolean its conditions were edited after its rows were counted

---@param content ea.ModelContent
---@return (ea.ModelRule|ea.ModelTerm)[][] # its lists, or a sum's terms as one; a formula has none
function contents.groups(content) return content.lists or { content.terms } end

---Visits every rule, list by list, or every term.
---@param content ea.ModelContent
---@param visit fun(rule: ea.ModelRule|ea.ModelTerm, l: integer, r: integer)
function contents.each_rule(content, visit)
  for l, list in ipairs(contents.groups(content)) do
    for r, rule in ipairs(list) do
      visit(rule, l, r)
    end
  end
end

---@param rule ea.ModelRule|ea.ModelTerm
---@return string[] # the attributes that it uses, each once
function contents.names_in(rule)
  local names, linear = tables.pluck(rule.conditions, "attribute"), rule.linear
  if linear and not tables.positions(names)[linear.attribute] then
    names[#names + 1] = linear.attribute
  end
  return names
end

---Visits every nominal value that a rule or a formula names, in order.
---@param content ea.ModelContent
---@param visit fun(attribute: string, value: string)
function contents.each_value(content, visit)
  local none = {}
  for _, leaf in ipairs(content.tree and formula_tree.cells(content.tree) or none) do
    if leaf.op == "is" then visit(leaf.name, leaf.value) end
  end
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
  if missing == "only" then
    return { attribute = name, missing = missing }
  elseif condition.except then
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
  local node = child(child(known, attribute), not condition.except)
  node = child(node, condition.missing or false)
  for _, value in ipairs(condition.except or condition) do
    node = child(node, value)
  end
  node[true] = node[true] or clause_of(attribute, condition)
  return node[true]
end

---@param rule ea.Rule that has been checked
---@param attributes ea.Attribute[]
---@param known table as for `shared_clause`
---@return ea.Clause[]
function contents.clauses(rule, attributes, known)
  return tables.map(
    rule_list.tested(rule, attributes),
    function(a)
      return shared_clause(known, attributes[a], rule_list.condition(rule, a, attributes[a]))
    end
  )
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
    local rule = rules[r] or { class = rules.default }
    if not source.class_rows[rule.class or false] then
      local which = rules[r] and "rule " .. r or "default"
      errors.fail("%s: %s: no row has the class %s", place, which, text.show(rule.class))
    end
    local conditions = contents.clauses(rule, source.attributes, known)
    list[r] = { conditions = conditions, class = rule.class, rows = {} }
  end
  return list
end

---Adds what a model must know of its training data to read other rows.
---@param content ea.ModelContent
---@param source ea.Data
function contents.add_columns(content, source)
  local used, negated, origin = {}, {}, data.origin(source, "model")
  content.target, content.attributes = source.target, {}
  content.missing = origin and origin.given.missing and text.texts(origin.given.missing)
  contents.each_rule(content, function(rule)
    if rule.linear then used[rule.linear.attribute] = true end
    for _, clause in ipairs(rule.conditions) do
      used[clause.attribute] = true
      if clause.except then negated[clause.attribute] = true end
    end
  end)
  for _, leaf in ipairs(content.tree and formula_tree.cells(content.tree) or {}) do
    used[leaf.name] = true
  end
  local named = contents.named_values(content)
  for _, attribute in ipairs(source.attributes) do
    local name = attribute.name
    if used[name] then
      table.insert(content.attributes, model_attributes.of(attribute, named[name], negated[name]))
    end
  end
end

---@param amounts table<string, number> by class
---@param class_weights table<string, number>
---@param total number the weight of all training rows
---@param rows integer their number
---@return table<string, number> # such that the mean training row weighs 1
local function scaled(amounts, class_weights, total, rows)
  local weights = {}
  for class, amount in pairs(amounts) do
    weights[class] = amount * (class_weights[class] or 1) / total * rows
  end
  return weights
end

---Sets the counts of the rules of a list or an ensemble.
---@param content ea.ModelContent
---@param source ea.Data
---@param class_weights table<string, number> by the data set's classes
---@param rows table<string, integer>[] as `data.tally` gives them
---@param weights table<string, number>[] likewise
function contents.count(content, source, class_weights, rows, weights)
  local total, none, n = data.total_weight(source, class_weights, "model"), {}, 0
  local plain_total = source.weights and data.total_weight(source, none, "model")
  contents.each_rule(content, function(rule)
    n = n + 1
    rule.rows = rows[n]
    rule.totals = plain_total and scaled(weights[n], none, plain_total, source.rows)
    rule.weights = content.class_weights and scaled(weights[n], class_weights, total, source.rows)
      or rule.totals
  end)
end

---@param lists ea.RuleList[]
---@param source ea.Data
---@param given_weights any the option `class_weights`
---@return ea.ModelContent # with no calibration yet
function contents.of(lists, source, given_weights)
  local _, classes = data.handle(source, "model")
  local class_weights, known = data.class_weights(source, given_weights, "model"), {}
  local content = { kind = lists[2] and "ensemble" or "list", classes = classes, lists = {} }
  local rows, weights = data.tally(source, lists, "model") -- which also checks the rules
  for l, rules in ipairs(lists) do
    content.lists[l] = list_of(rules, source, known, lists[2] and "model: list " .. l or "model")
  end
  contents.add_columns(content, source)
  content.class_weights = next(given_weights or {}) and class_weights
  contents.count(content, source, class_weights, rows, weights)
  return content
end

-- Back to rule lists

---@param clause ea.Clause
---@param translate? fun(values: string[]): string[] of a nominal attribute
---@return table condition
local function condition_of(clause, translate)
  if clause.missing == "only" then return { missing = "only" } end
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
function contents.translators(content, attributes, numbers)
  local named, translators = contents.named_values(content), {}
  for _, own in ipairs(content.attributes) do
    local values = attributes[numbers[own.name]].values
    translators[own.name] = values
      and model_attributes.translator(values, model_attributes.is_boolean(own, named[own.name]))
  end
  return translators
end

---The rules as the core takes them, for a table with these attributes and their spellings. The
---terms of a sum become one list, whose classes mean nothing.
---@param content ea.ModelContent
---@param attributes ea.Attribute[]
---@param caller string
---@param private? boolean no user will change them, so a shared clause may stay one table
---@return ea.RuleList[]
function contents.rule_lists(content, attributes, caller, private)
  local numbers = model_attributes.locate(content.attributes, attributes, caller)
  local translators, lists, made = contents.translators(content, attributes, numbers), {}, {}
  for l, list in ipairs(contents.groups(content)) do
    lists[l] = { default = content.lists and list[#list].class }
    for r = 1, content.lists and #list - 1 or #list do
      local rule = { class = list[r].class or "" }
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
