-- A model as source text in other languages. Names and values appear only as quoted text.
local errors = require("gpuea.base.errors")
local staleness = require("gpuea.model.staleness")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local thresholds = require("gpuea.model.thresholds")

local export = {}

export.FORMATS = { "sql", "python", "c", "lua", "biohel", "latex", "sympy" }
export.RESULTS = { "prediction", "confidence", "score", "rule" }
export.OPTIONS = { { "result", export.RESULTS }, { "class", "string" } }

---What the exported code gives for a row.
---@class (private) ea.Wanted
---@field result "prediction"|"confidence"|"score"|"rule"
---@field class? integer whose probability the score is
---@field type "text"|"real"|"integer"
---@field subject string for a comment

---@param content ea.ModelContent
---@param class? string
---@return integer
local function scored_class(content, class)
  class = class or thresholds.positive(content)
  if not class then
    local form = "export: with %s, a score needs the class that it is for; "
      .. "or ask for the confidence, which is the predicted class's score"
    errors.fail(form, text.count(#content.classes, "class", "classes"))
  end
  thresholds.check_class(content, class, "export: class")
  return tables.positions(content.classes)[class]
end

---@param content ea.ModelContent
---@param result string
---@param class? string
---@return ea.Wanted
local function wanted_of(content, result, class)
  if class and (result ~= "score" or not content.classes[1]) then
    errors.fail("export: class: only the score of a model with classes is for one class")
  elseif result == "rule" then
    if content.tree then errors.fail("export: a formula has no rules") end
    local kind = content.kind == "ensemble" and "text" or "integer"
    return { result = result, type = kind, subject = "The main rule" }
  elseif not content.classes[1] then
    if result == "confidence" then errors.fail("export: a predicted number has no confidence") end
    return { result = "prediction", type = "real", subject = "The prediction" }
  elseif result == "prediction" then
    return { result = result, type = "text", subject = "The class" }
  end
  staleness.need_probabilities(content, "export")
  local number = result == "score" and scored_class(content, class) or nil
  return { result = result, class = number, type = "real", subject = "The " .. result }
end

---@param content ea.ModelContent
---@param format string one of FORMATS
---@param options? ea.ExportOptions
---@return string
function export.source(content, format, options)
  options = options or {}
  if content.tree and format == "biohel" then
    errors.fail("export: the biohel format is for rule lists, and this is a formula")
  elseif not content.tree and (format == "latex" or format == "sympy") then
    errors.fail("export: the %s format is for formulas, and this model has rules", format)
  end
  local wanted = wanted_of(content, options.result or "prediction", options.class)
  return require("gpuea.model.export." .. format)(content, wanted)
end

return export
