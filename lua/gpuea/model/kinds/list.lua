-- A single rule list: the first rule that matches a row decides it.
local scores = require("gpuea.model.scores")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")

local list = {}

---@param content ea.ModelContent
---@param _ ea.Attribute[]
---@param values? boolean
---@return table
function list.plan(content, _, values)
  local outcomes, numbers = scores.outcomes(content, values), tables.positions(content.classes)
  return {
    winners = tables.map(outcomes, function(outcome) return numbers[outcome.class] - 1 end),
    confidences = tables.map(outcomes, function(outcome) return outcome.confidence or 0 end),
    probabilities = tables.joined(tables.pluck(outcomes, "scores")),
  }
end

---The deciding rule is the only reason, and contributes the whole confidence.
---@param content ea.ModelContent
---@return ea.Explainer
function list.explainer(content)
  local texts = summary.rule_texts(content)[1]
  return function(_, outcome)
    local r = outcome.rule
    return { { rule = r, contribution = outcome.confidence, text = texts[r] } }
  end
end

---@param content ea.ModelContent
---@return string
function list.text(content) return table.concat(summary.counted_texts(content)[1], "\n") end

return list
