-- Applies a model to each row of a file, a data set or a list of records.
local contents = require("gpuea.model.contents")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local files = require("gpuea.data.reading.file")
local frame = require("gpuea.data.reading.frame")
local model_attributes = require("gpuea.model.attributes")
local object = require("gpuea.base.object")
local outputs = require("gpuea.model.outputs")
local reading = require("gpuea.data.reading")
local records = require("gpuea.data.records")
local scores = require("gpuea.model.scores")
local tables = require("gpuea.base.tables")

local decisions = {}

---@class ea.Outcome what a model says of some rows
---@field class? string absent for a numeric target, as are `confidence` and `scores`
---@field value? number the prediction for a numeric target
---@field confidence? number absent also if the model's counts are stale, when `scores` is empty
---@field rule integer|string its number, or in an ensemble "LIST:RULE"; 0 if no term of a sum
---helps; 1 where a formula is defined, and 2 elsewhere
---@field scores? number[] a probability for each class

---@param content ea.ModelContent
---@param list table[] each maps names to values
---@return ea.Data
local function table_of(content, list)
  local columns = records.columns(list, content.attributes, "predict")
  local spare, class = { name = "" }, { name = " " } -- a table needs an attribute and a class
  for i = 1, #list do
    spare[i], class[i] = 0, ""
  end
  columns[#columns + 1], columns[#columns + 2] = spare, class
  -- Whether two spellings are one value is for the model to say, so none are merged here.
  return data.wrap(core.from_columns(columns, #list))
end

---Reads the columns that the model uses.
---@param content ea.ModelContent
---@param file ea.DataFile
---@param target? string the column of true classes or numbers, if that is to be read too
---@return ea.Data
function decisions.table_in(content, file, target)
  local task = content.classes[1] and "classify" or "regress"
  local like = target and tables.copy(content, { target = target, task = task })
  local named, trained = contents.named_values(content), {}
  for a, attribute in ipairs(content.attributes) do
    local values = named[attribute.name]
    local boolean = model_attributes.is_boolean(attribute, values)
    trained[a] = { name = attribute.name, values = attribute.values or values, boolean = boolean }
  end
  if frame.is(file) then
    return (file --[[@as ea.DataFrame]]):columns(content.attributes, trained, like)
  end
  return reading.columns(file, content.attributes, trained, like)
end

---@param content ea.ModelContent
---@param rows any as for `Model:decide`
---@return ea.Data? # nil for an empty list
local function source_of(content, rows)
  if type(rows) == "string" then rows = files.open(rows, { missing = content.missing }) end
  if files.is(rows) then return decisions.table_in(content, rows) end
  if type(rows) == "table" and object.class_of(rows) then return rows end
  return records.count(rows, "predict") > 0 and table_of(content, rows) or nil
end

---@param content ea.ModelContent
---@param source ea.Data
---@param with_scores boolean
---@param caller string
---@return integer[] decided
---@return ea.Outcome[] outcomes one for each row
local function row_by_row(content, source, with_scores, caller)
  local classes, names, decided, outcomes = content.classes, {}, {}, {}
  local all =
    outputs.of(content, source, { values = with_scores or not classes[1], rules = true }, caller)
  contents.each_rule(
    content,
    function(_, l, r) names[#names + 1] = content.lists and l .. ":" .. r or r end
  )
  for row = 0, all.rows - 1 do
    local outcome = { rule = names[all.rules[row] + 1] or 0 }
    if classes[1] then
      outcome.class, outcome.scores = classes[all.decisions[row] + 1], with_scores and {} or nil
      outcome.confidence = all.confidences and all.confidences[row]
      for c = 1, all.values and all.width or 0 do
        outcome.scores[c] = all.values[row * all.width + c - 1]
      end
    else
      outcome.value = all.values[row]
      if content.tree then outcome.rule = all.rules[row] + 1 end
    end
    decided[row + 1], outcomes[row + 1] = row + 1, outcome
  end
  return decided, outcomes
end

---@param content ea.ModelContent
---@param rows any as for `Model:decide`
---@param with_scores boolean false spares a number for each class of each outcome
---@param caller string
---@return integer[] decided for each row, the number of its outcome
---@return ea.Outcome[] outcomes
function decisions.of(content, rows, with_scores, caller)
  local source, decided, single = source_of(content, rows), {}, content.kind == "list"
  local outcomes = single and scores.outcomes(content, with_scores) or {}
  if not source then return decided, outcomes end
  source = data.unshared(source, caller)
  if single then
    local rules = contents.rule_lists(content, source.attributes, caller, true)[1]
    decided = core.decide((data.handle(source, caller)), rules, context.threads)
  else
    decided, outcomes = row_by_row(content, source, with_scores, caller)
  end
  if source ~= rows then source:free() end
  return decided, outcomes
end

---@param content ea.ModelContent
---@param source ea.Data
---@return integer[][] # by list and row, the deciding rule; a sum has a list of one for each term
function decisions.by_list(content, source)
  local handle = data.handle(source, "predict")
  local lists = contents.rule_lists(content, source.attributes, "predict", true)
  if content.terms then lists = tables.map(lists[1], function(rule) return { rule } end) end
  return tables.map(lists, function(rules) return core.decide(handle, rules, context.threads) end)
end

return decisions
