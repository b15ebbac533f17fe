-- Models, for a host program. src/api/learn.c calls it.
local context = require("gpuea.base.context")
local decisions = require("gpuea.model.decisions")
local errors = require("gpuea.base.errors")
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
---@param options any
---@param format any
---@return string
function api.export(model, options, format)
  local content = models.content(model, "export")
  schema.argument(FORMAT, format, "export")
  if format ~= "text" and format ~= "json" then return model:export(format, options) end
  if next(schema.apply(export.OPTIONS, options, "export")) then
    errors.fail("export: result and class are for source code, and not for %s", format)
  end
  return format == "text" and summary.text(content) or file.text(content)
end

---Opens a host's table for a model, and runs `work` with the threads that the options ask for.
---@generic T
---@param content ea.ModelContent
---@param source any
---@param options any
---@param caller string
---@param work fun(): T
---@return T
function api.with_table(content, source, options, caller, work)
  local given = schema.apply(PREDICTING, options, caller)
  frame.open(source, { missing = given.missing or content.missing }, caller)
  return input.with_defaults({ threads = given.threads or context.threads }, work)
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
  local content = models.content(model, "predict")
  schema.argument(OUTPUT, output, "predict")
  local function prepared()
    return { outputs.for_host(content, decisions.table_in(content, source), output) }
  end
  local all = api.with_table(content, source, options, "predict", prepared)
  return all[1], all[2], all[3]
end

return api
