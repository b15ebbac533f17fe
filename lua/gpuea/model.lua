-- A model: a rule list with all that is needed to use it away from its training data.
local core = require("gpuea.core")
local data = require("gpuea.data")
local doubts = require("gpuea.doubts")
local errors = require("gpuea.errors")
local export = require("gpuea.model.export")
local file = require("gpuea.model.file")
local object = require("gpuea.object")
local quality = require("gpuea.model.quality")
local records = require("gpuea.records")
local rule_list = require("gpuea.rule_list")
local schema = require("gpuea.schema")
local session = require("gpuea.session")
local text = require("gpuea.text")

local model = {}

---@class ea.Model
---@field target string
---@field classes string[]
local Model = object.class("a model")

---@class ea.Outcome what a model says of the rows that one rule decides
---@field class string
---@field confidence number
---@field scores number[] a probability for each class

---@param list string[]
---@return string[]
local function copy(list) return table.move(list, 1, #list, 1, {}) end

---@param content ea.ModelContent
---@return ea.Model
local function wrap(content)
  return object.new(
    Model,
    { target = content.target, classes = copy(content.classes) },
    { content = content }
  )
end

---@param self any
---@param caller string
---@return ea.ModelContent
local function content_of(self, caller) return object.state(self, Model, caller).content end

---@param name string
---@param condition table as in a rule
---@param nominal boolean
---@return ea.Clause
local function clause_of(name, condition, nominal)
  local clause = { attribute = name, missing = condition.missing or nil }
  local listed = condition.except or condition
  if nominal and condition.except then
    clause.except = copy(listed)
  elseif nominal then
    clause.values = copy(listed)
  end
  if condition.min == math.huge or condition.max == -math.huge then
    errors.fail("model: %s: no number lies beyond infinity", name)
  end
  clause.min, clause.max =
    condition.min ~= -math.huge and condition.min or nil,
    condition.max ~= math.huge and condition.max or nil
  return clause
end

---Makes a model of a rule list. The rows give each rule its confidence.
---@param rules ea.RuleList with a default
---@param source ea.Data
---@return ea.Model
function model.new(rules, source)
  local handle, classes = data.handle(source, "model")
  local decided = core.apply_rules(handle, rules, session.threads)
  if rules.default == nil then errors.fail("model: the rule list needs a default class") end
  local content, used =
    { target = source.target, classes = classes, attributes = {}, rules = {} }, {}
  for r, counts in ipairs(decided) do
    local rule, conditions = rules[r] or { class = rules.default }, {}
    if not source.class_rows[rule.class or false] then
      errors.fail(
        "model: %s: no row has the class %s",
        rules[r] and "rule " .. r or "default",
        text.show(rule.class)
      )
    end
    for a, attribute in ipairs(source.attributes) do
      local condition = rule_list.condition(rule, a, attribute)
      if condition then
        conditions[#conditions + 1], used[a] =
          clause_of(attribute.name, condition, attribute.values ~= nil), true
      end
    end
    content.rules[r] = { conditions = conditions, class = rule.class, rows = counts }
  end
  for a, attribute in ipairs(source.attributes) do
    if used[a] then
      table.insert(
        content.attributes,
        { name = attribute.name, type = attribute.values and "nominal" or "numeric" }
      )
    end
  end
  return wrap(content)
end

---@param path string
---@return ea.Model
function model.load(path)
  return wrap(file.read(schema.argument({ "path", "path" }, path, "load_model")))
end

---Fails now for whatever would later keep a model of these rows from being saved there.
---@param path string
---@param source ea.Data
function model.check_saving(path, source)
  data.handle(source, "check_model_path")
  file.check_path(schema.argument({ "path", "path" }, path, "check_model_path"))
  file.check_texts({ source.target, source.classes, source.attributes })
end

---Writes the file whole, or leaves the old one as it was.
---@param path string
function Model:save(path)
  file.write(schema.argument({ "path", "path" }, path, "save"), content_of(self, "save"))
end

---@param format "sql"|"python"|"c"|"lua"
---@return string source
function Model:export(format)
  return export.source(
    content_of(self, "export"),
    schema.argument({ "format", export.FORMATS }, format, "export")
  )
end

---The rules as the core takes them, for a table with these attributes.
---@param content ea.ModelContent
---@param attributes ea.Attribute[]
---@param caller string
---@return ea.RuleList
local function rules_for(content, attributes, caller)
  local numbers, rules = {}, { default = content.rules[#content.rules].class }
  for a, attribute in ipairs(attributes) do
    numbers[attribute.name] = a
  end
  for _, wanted in ipairs(content.attributes) do
    local found = attributes[numbers[wanted.name]]
    if not found or (found.values ~= nil) ~= (wanted.type == "nominal") then
      errors.fail(
        "%s: the model needs a %s attribute %s",
        caller,
        wanted.type,
        text.show(wanted.name)
      )
    end
  end
  for r = 1, #content.rules - 1 do
    rules[r] = { class = content.rules[r].class }
    for _, clause in ipairs(content.rules[r].conditions) do
      local condition = {
        min = clause.min,
        max = clause.max,
        except = clause.except and copy(clause.except),
        missing = clause.missing,
      }
      rules[r][numbers[clause.attribute]] =
        table.move(clause.values or {}, 1, #(clause.values or {}), 1, condition)
    end
  end
  return rules
end

---@param content ea.ModelContent
---@param list table[] each maps names to values
---@return ea.Data
local function table_of(content, list)
  local columns = { { name = "" }, { name = " " } } -- a table needs an attribute and a class
  records.check_names(list, content.attributes, "predict")
  for i = 1, #list do
    columns[1][i], columns[2][i] = 0, ""
  end
  for a, attribute in ipairs(content.attributes) do
    local nominal = attribute.type == "nominal"
    table.insert(columns, a, records.column(list, attribute.name, nominal, "predict"))
  end
  return data.from_columns(columns)
end

---@param content ea.ModelContent
---@param path string
---@return ea.Data
local function table_in(content, path)
  local named, by_name = {}, {}
  for a, attribute in ipairs(content.attributes) do
    named[a] = { name = attribute.name, values = {} }
    by_name[attribute.name] = named[a].values
  end
  file.each_value(content, function(name, value) table.insert(by_name[name], value) end)
  local loaded, about = data.load_columns(path, content.attributes)
  doubts.check_new_rows(path, about, loaded.attributes, named)
  return loaded
end

---Its rule list, with conditions keyed by the numbers of this data set's attributes.
---@param source ea.Data
---@return ea.RuleList
function Model:rules(source)
  data.handle(source, "rules")
  return rules_for(content_of(self, "rules"), source.attributes, "rules")
end

---The share of each class among a rule's training rows, with one more row spread over all classes.
---@param content ea.ModelContent
---@return ea.Outcome[] one for each rule
local function outcomes_of(content)
  local outcomes = {}
  for r, rule in ipairs(content.rules) do
    local rows, outcome = 1, { class = rule.class, scores = {} }
    for _, count in ipairs(rule.rows) do
      rows = rows + count
    end
    for c, class in ipairs(content.classes) do
      outcome.scores[c] = (rule.rows[c] + 1 / #content.classes) / rows
      if class == rule.class then outcome.confidence = outcome.scores[c] end
    end
    outcomes[r] = outcome
  end
  return outcomes
end

---@param content ea.ModelContent
---@param rows any as for `decide`
---@return ea.Data? # nil for an empty list
local function source_of(content, rows)
  if type(rows) == "string" then return table_in(content, rows) end
  if type(rows) == "table" and object.class_of(rows) then return rows end
  return records.count(rows, "predict") > 0 and table_of(content, rows) or nil
end

---Finds the rule that decides each row. The `else` is the last rule.
---@param rows string|ea.Data|table[] a file, a data set, or for each row its values by name
---@return integer[] rules
---@return ea.Outcome[] outcomes by rule
function Model:decide(rows)
  local content = content_of(self, "decide")
  local source = source_of(content, rows)
  if not source then return {}, outcomes_of(content) end
  local handle = data.handle(source, "predict")
  local decided =
    core.decide(handle, rules_for(content, source.attributes, "predict"), session.threads)
  if source ~= rows then source:free() end
  return decided, outcomes_of(content)
end

---@param rows string|ea.Data|table[] as for `decide`
---@return string[] classes
---@return number[] confidences
function Model:predict(rows)
  local classes, confidences, decided, outcomes = {}, {}, Model.decide(self, rows)
  for i, r in ipairs(decided) do
    classes[i], confidences[i] = outcomes[r].class, outcomes[r].confidence
  end
  return classes, confidences
end

---Measures it on labelled rows. Classes that only these have come after the model's own.
---@param source ea.Data
---@return ea.Quality
function Model:assess(source)
  local content, handle, own = content_of(self, "assess"), data.handle(source, "assess")
  local classes, numbers, confusion = {}, {}, {}
  for _, list in ipairs({ content.classes, own }) do
    for _, class in ipairs(list) do
      if not numbers[class] then
        classes[#classes + 1], numbers[class] = class, #classes + 1
      end
    end
  end
  for c in ipairs(classes) do
    confusion[c] = {}
    for other in ipairs(classes) do
      confusion[c][other] = 0
    end
  end
  for r, counts in
    ipairs(
      core.apply_rules(handle, rules_for(content, source.attributes, "assess"), session.threads)
    )
  do
    for c, count in ipairs(counts) do
      local row, predicted = confusion[numbers[own[c]]], numbers[content.rules[r].class]
      row[predicted] = row[predicted] + count
    end
  end
  return quality.of(classes, confusion)
end

---Its rules, each with the training rows that it decides and the share of those that it gets right.
function Model:__tostring()
  local content, attributes = content_of(self, "tostring"), {}
  for a, attribute in ipairs(content.attributes) do
    attributes[a] = { name = attribute.name, values = attribute.type == "nominal" and {} or nil }
  end
  local lines = rule_list.lines(rules_for(content, attributes, "tostring"), attributes)
  for r, rule in ipairs(content.rules) do
    local rows, right = 0, 0
    for c, count in ipairs(rule.rows) do
      rows, right = rows + count, content.classes[c] == rule.class and count or right
    end
    lines[r] = ("%s  # %s%s"):format(
      lines[r],
      text.count(rows, "row"),
      rows > 0 and (", %.1f%%"):format(100 * right / rows) or ""
    )
  end
  return table.concat(lines, "\n")
end

return model
