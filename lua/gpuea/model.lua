-- A model: a rule list, an ensemble of them, a rule sum or a formula, with all that is needed to
-- use it away from its training data.
local contents = require("gpuea.model.contents")
local data = require("gpuea.data")
local decisions = require("gpuea.model.decisions")
local errors = require("gpuea.base.errors")
local export = require("gpuea.model.export")
local file = require("gpuea.model.file")
local formula_text = require("gpuea.model.formula.text")
local formulas = require("gpuea.model.formula")
local measures = require("gpuea.model.measures")
local object = require("gpuea.base.object")
local recount = require("gpuea.model.recount")
local schema = require("gpuea.base.schema")
local scores = require("gpuea.model.scores")
local summary = require("gpuea.model.summary")
local sums = require("gpuea.model.sums")
local tables = require("gpuea.base.tables")
local thresholds = require("gpuea.model.thresholds")

local model = {}

---@class ea.Model
---@field kind "list"|"ensemble"|"sum"|"formula"
---@field task "classify"|"regress"
---@field target string
---@field classes string[] none for a numeric target
---@field formula? string of that kind of model
local Model = object.class("a model")

---@param content ea.ModelContent
---@return ea.Model
local function wrap(content)
  local public = {
    kind = content.kind,
    task = content.classes[1] and "classify" or "regress",
    target = content.target,
    classes = tables.copy_list(content.classes),
    formula = content.tree and formula_text.of(content.tree),
  }
  return object.new(Model, public, { content = content })
end

---@param self any
---@param caller string
---@return ea.ModelContent
local function content_of(self, caller) return object.state(self, Model, caller).content end

model.content = content_of

---A rule has a class and a rule list has a default, so a list of rule lists has neither.
---@param rules any
---@return boolean
local function is_ensemble(rules)
  return type(rules) == "table"
    and rules.default == nil
    and type(rules[1]) == "table"
    and rules[1].class == nil
end

---@class ea.ModelOptions
---@field class_weights? table<string, number> they move the decisions, and not the probabilities
---@field threshold? number|table<string, number> of two classes, the least probability at which the
---positive one is predicted, or the one that the table names

local OPTIONS = { { "class_weights", "any" }, { "threshold", "any" } }

---@param rules any
---@param source ea.Data
---@param class_weights any
---@return ea.ModelContent
local function content_for(rules, source, class_weights)
  if type(rules) == "table" and rules.base ~= nil then
    return sums.content(rules, source, class_weights)
  elseif type(rules) == "table" and rules.formula ~= nil then
    if class_weights then errors.fail("model: class_weights: a formula has no classes") end
    return formulas.content(rules, source, "model")
  end
  if source.task == "regress" then
    errors.fail(
      "model: a numeric target needs a rule sum, which is a table with a base, or a formula"
    )
  end
  local content =
    contents.of(is_ensemble(rules) and rules or { rules or false }, source, class_weights)
  content.calibration = scores.calibration(content)
  return content
end

---Makes a model of a rule list, of several that vote, of a rule sum or of a formula. The rows give
---each rule its counts.
---@param rules ea.RuleList|ea.RuleList[]|ea.RuleSum|ea.FormulaModel a list needs a default, and a
---sum a base
---@param source ea.Data
---@param options? ea.ModelOptions
---@return ea.Model
function model.new(rules, source, options)
  local settings = schema.apply(OPTIONS, options, "model")
  data.handle(source, "model")
  local content = content_for(rules, source, settings.class_weights)
  if settings.threshold == nil then return wrap(content) end
  return wrap(thresholds.with(content, settings.threshold, "model: threshold"))
end

---@param path string
---@param recounting? boolean it is about to be recounted, so stale counts need no notice
---@return ea.Model
function model.read(path, recounting) return wrap(file.read(path, recounting)) end

---Reads a saved model, or the original BioHEL's rule text.
---@param path string
---@return ea.Model
function model.load(path)
  schema.argument({ "path", "path" }, path, "load_model")
  return model.read(path)
end

---@param written string the text of a model's file
---@param name string for messages
---@return ea.Model
function model.parse(written, name) return wrap(file.parse(written, name)) end

---Checks, before any learning, that a model of these rows could be saved at this path.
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

---@class ea.ExportOptions
---@field result? "prediction"|"confidence"|"score"|"rule" what the code gives; the first by default
---@field class? string whose probability the score is; of two, by default the positive one

local EXPORTING = export.OPTIONS -- the manual finds options only in an upvalue

---The model as source text in another language.
---@param format "sql"|"python"|"c"|"lua"|"biohel"|"latex"|"sympy"
---@param options? ea.ExportOptions
---@return string source
function Model:export(format, options)
  return export.source(
    content_of(self, "export"),
    schema.argument({ "format", export.FORMATS }, format, "export"),
    schema.apply(EXPORTING, options, "export")
  )
end

---A copy of a model for two classes that predicts one of them wherever it is at least so probable.
---@param threshold number|string|table<string, number> for the positive class, or else "CLASS=P" or
---`{ CLASS = P }`
---@return ea.Model
function Model:with_threshold(threshold)
  return wrap(thresholds.with(content_of(self, "with_threshold"), threshold, "threshold"))
end

---A copy of the model with the same rules, whose counts and probabilities come from these rows. A
---sum keeps its weights, and so its probabilities.
---@param source ea.Data
---@return ea.Model
function Model:recount(source) return wrap(recount(content_of(self, "recount"), source)) end

---Its rule list, an ensemble's list of them, or its rule sum, with conditions keyed by the numbers
---of this data set's attributes. A formula comes as `ea.model` takes it.
---@param source ea.Data
---@return ea.RuleList|ea.RuleList[]|ea.RuleSum|ea.FormulaModel
function Model:rules(source)
  data.handle(source, "rules")
  local content = content_of(self, "rules")
  if content.tree then return formulas.in_lua(content) end
  if content.terms then return sums.in_lua(content, source.attributes, "rules") end
  local lists = contents.rule_lists(content, source.attributes, "rules")
  return lists[2] and lists or lists[1]
end

---Says which outcome each row gets. A single list has an outcome for each rule, with the `else`
---last, and any other model has one for each row.
---@param rows string|ea.Data|table[] a file, a data set, or for each row its values by name
---@return integer[] decided for each row, the number of its outcome
---@return ea.Outcome[] outcomes
function Model:decide(rows)
  local content = content_of(self, "decide")
  return decisions.of(content, rows, true, "predict")
end

---The class of each row and that class's probability, or for a numeric target, the number.
---@param rows string|ea.Data|table[] as for `decide`
---@return string[]|number[] predictions
---@return number[] confidences none for a numeric target
function Model:predict(rows)
  local decided, outcomes = decisions.of(content_of(self, "predict"), rows, false, "predict")
  local classes, confidences = {}, {}
  for i, k in ipairs(decided) do
    classes[i], confidences[i] = outcomes[k].class or outcomes[k].value, outcomes[k].confidence
  end
  return classes, confidences
end

---Measures the model on labelled rows, ignoring their weights. Classes that the model has not seen
---are listed after its own.
---@param source ea.Data
---@return ea.Quality|ea.NumericQuality
function Model:assess(source) return measures.of(content_of(self, "assess"), source) end

---Counts the model's lists, rules and conditions.
---@return integer lists 1 for a sum or a formula
---@return integer rules in all of them, without each one's `else`, or the terms of a sum or formula
---@return integer conditions or the nodes of a formula
function Model:size() return summary.size(content_of(self, "size")) end

---How many rules test each attribute, and each pair of attributes. The most used come first.
---@return {attribute: string, rules: integer}[] attributes
---@return {attributes: string[], rules: integer}[] pairs
function Model:importance() return summary.importance(content_of(self, "importance")) end

function Model:__tostring() return summary.text(content_of(self, "tostring")) end

return model
