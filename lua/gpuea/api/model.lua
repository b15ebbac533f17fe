-- Models, for a host program. src/api/learn.c calls it, and the Python package calls `describe` and
-- `rules`.
local contents = require("gpuea.model.contents")
local context = require("gpuea.base.context")
local decisions = require("gpuea.model.decisions")
local export = require("gpuea.model.export")
local file = require("gpuea.model.file")
local frame = require("gpuea.data.reading.frame")
local input = require("gpuea.learn.input")
local models = require("gpuea.model")
local outputs = require("gpuea.model.outputs")
local schema = require("gpuea.base.schema")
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

---Prepares what `ea_predict_into` in src/bind/model.c needs.
---@param model any
---@param source any
---@param options any
---@param output any
---@return ea.Handle rows for the caller to free
---@return ea.RuleList[] lists
---@return ea.Plan plan
function api.prepare(model, source, options, output)
  local content, given =
    models.content(model, "predict"), schema.apply(PREDICTING, options, "predict")
  local threads = given.threads or context.threads
  schema.argument(OUTPUT, output, "predict")
  frame.open(source, { missing = given.missing or content.missing }, "predict")
  local rows = input.with_defaults(
    { threads = threads },
    function() return decisions.table_in(content, source) end
  )
  local handle, lists, plan = outputs.for_host(content, rows, output)
  plan.threads = threads
  return handle, lists, plan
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
