-- Applies a model to each row of a file, a data set or a list of records.
local contents = require("gpuea.model.contents")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local files = require("gpuea.data.reading.file")
local frame = require("gpuea.data.reading.frame")
local model_attributes = require("gpuea.model.attributes")
local object = require("gpuea.base.object")
local reading = require("gpuea.data.reading")
local records = require("gpuea.data.records")
local scores = require("gpuea.model.scores")

local decisions = {}

---@class ea.Outcome what a model says of some rows
---@field class string
---@field confidence number
---@field rule integer|string its number, or in an ensemble "LIST:RULE"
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
---@return ea.Data
function decisions.table_in(content, file)
  local named, trained = contents.named_values(content), {}
  for a, attribute in ipairs(content.attributes) do
    local values = named[attribute.name]
    local boolean = model_attributes.is_boolean(attribute, values)
    trained[a] = { name = attribute.name, values = attribute.values or values, boolean = boolean }
  end
  if frame.is(file) then
    return (file --[[@as ea.DataFrame]]):columns(content.attributes, trained)
  end
  return reading.columns(file, content.attributes, trained)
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

---@param content ea.ModelContent of an ensemble
---@param handle ea.Handle
---@param lists ea.RuleList[]
---@param with_scores boolean
---@return integer[] decided
---@return ea.Outcome[] outcomes one for each row
local function vote(content, handle, lists, with_scores)
  local settings = { classes = #content.classes, scores = with_scores, threads = context.threads }
  local results = core.vote(handle, lists, scores.ballots(content), settings)
  local names, decided, outcomes = {}, {}, {}
  contents.each_rule(content, function(_, l, r) names[#names + 1] = l .. ":" .. r end)
  for row, winner in ipairs(results.winners) do
    decided[row] = row
    outcomes[row] = {
      class = content.classes[winner],
      confidence = results.confidences[row],
      rule = names[results.backers[row]],
      scores = results.scores[row],
    }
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
  local source, decided = source_of(content, rows), {}
  local outcomes = content.lists[2] and {} or scores.outcomes(content, with_scores)
  if not source then return decided, outcomes end
  source = data.unshared(source, caller)
  local handle = data.handle(source, caller)
  local lists = contents.rule_lists(content, source.attributes, caller, true)
  if lists[2] then
    decided, outcomes = vote(content, handle, lists, with_scores)
  else
    decided = core.decide(handle, lists[1], context.threads)
  end
  if source ~= rows then source:free() end
  return decided, outcomes
end

---Counts the rows that this rank holds by their class and the predicted one.
---@param content ea.ModelContent
---@param source ea.Data
---@param add fun(class: string, predicted: string, rows: integer)
function decisions.count(content, source, add)
  local handle = data.handle(source, "assess")
  local lists = contents.rule_lists(content, source.attributes, "assess", true)
  if lists[2] then
    local settings = { classes = #content.classes, threads = context.threads }
    local winners = core.vote(handle, lists, scores.ballots(content), settings).winners
    for row, class in ipairs(core.column_cells(handle, #source.attributes + 1)) do
      add(class --[[@as string]], content.classes[winners[row]], 1)
    end
    return
  end
  for r, by_class in ipairs((core.tally(handle, lists, context.threads))) do
    for class, rows in pairs(by_class) do
      add(class, content.lists[1][r].class, rows)
    end
  end
end

return decisions
