-- Models, for a host program. src/api/learn.c calls it, and the Python package calls `describe` and
-- `rules`.
local contents = require("gpuea.model.contents")
local context = require("gpuea.base.context")
local data = require("gpuea.data")
local decisions = require("gpuea.model.decisions")
local export = require("gpuea.model.export")
local file = require("gpuea.model.file")
local frame = require("gpuea.data.reading.frame")
local input = require("gpuea.learn.input")
local models = require("gpuea.model")
local schema = require("gpuea.base.schema")
local scores = require("gpuea.model.scores")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")

local api = {}

local FORMAT = { "format", tables.joined({ { "text", "json" }, export.FORMATS }) }
local OUTPUT = { "output", { "prediction", "confidence", "rule", "scores" } }
local PREDICTING = { { "threads", "integer", min = 1, max = 1024 }, { "missing", "list" } }

api.load = models.load

---@param written any
---@return ea.Model
function api.parse(written)
  return models.parse(schema.argument({ "text", "string" }, written, "parse_model"), "the text")
end

---@param model any
---@param path any
function api.save(model, path)
  models.content(model, "save_model")
  model:save(path)
end

---@param model any
---@param format any
---@return string
function api.export(model, format)
  local content = models.content(model, "export")
  schema.argument(FORMAT, format, "export")
  if format == "text" then return summary.text(content) end
  return format == "json" and file.text(content) or export.source(content, format)
end

---What a rule says of the rows that it decides, as one or more numbers.
---@param content ea.ModelContent of a single list
---@param output string
---@return number[] # rule after rule
local function answers_of(content, output)
  local answers, numbers = {}, tables.positions(content.classes)
  for r, outcome in ipairs(scores.outcomes(content, output == "scores")) do
    local single =
      { prediction = numbers[outcome.class] - 1, confidence = outcome.confidence, rule = r - 1 }
    for _, answer in ipairs(output == "scores" and outcome.scores or { single[output] }) do
      answers[#answers + 1] = answer
    end
  end
  return answers
end

---Prepares what `ea_predict_into` in src/bind/model.c needs.
---@param model any
---@param source any
---@param options any
---@param output any
---@return ea.Handle rows for the caller to free
---@return ea.RuleList[] lists
---@return table settings
function api.prepare(model, source, options, output)
  local content, given =
    models.content(model, "predict"), schema.apply(PREDICTING, options, "predict")
  local settings =
    { output = schema.argument(OUTPUT, output, "predict"), classes = #content.classes }
  settings.threads = given.threads or context.threads
  frame.open(source, { missing = given.missing or content.missing }, "predict")
  local rows = input.with_defaults(
    { threads = settings.threads },
    function() return decisions.table_in(content, source) end
  )
  settings.ballots = content.lists[2] and scores.ballots(content)
  settings.answers = not settings.ballots and answers_of(content, output) or nil
  local lists = contents.rule_lists(content, rows.attributes, "predict", true)
  return (data.handle(rows, "predict")), lists, settings
end

---@param model ea.Model
---@return {classes: string[], attributes: string[], importance: number[]}
function api.describe(model)
  local content = models.content(model, "describe")
  local names, decided =
    tables.pluck(content.attributes, "name"), summary.rows_by_attribute(content)
  local importance = tables.map(names, function(name) return decided[name] or 0 end)
  return { classes = content.classes, attributes = names, importance = importance }
end

---@param model ea.Model
---@return table<string, any[]> # columns with an item for each rule, list by list
function api.rules(model)
  local content = models.content(model, "rules")
  local columns = { list = {}, rule = {}, conditions = {}, class = {}, rows = {}, right = {} }
  local texts = summary.condition_texts(content)
  contents.each_rule(content, function(rule, l, r)
    local row = {
      list = l,
      rule = r,
      conditions = texts[l][r] or "",
      class = rule.class,
      rows = tables.total(rule.rows),
      right = rule.rows[rule.class] or 0,
    }
    for name, column in pairs(columns) do
      column[#column + 1] = row[name]
    end
  end)
  return columns
end

return api
