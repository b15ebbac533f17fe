-- A single rule list: the first rule that matches a row decides it.
local scores = require("gpuea.model.scores")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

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

---Its rules, each with the training rows that it decides and the share of those that it gets right.
---@param content ea.ModelContent
---@return string
function list.text(content)
  local lines = summary.rule_texts(content)[1]
  for r, rule in ipairs(content.stale and {} or content.lists[1]) do
    local rows = tables.total(rule.rows)
    local share = rows > 0 and (", %.1f%%"):format(100 * (rule.rows[rule.class] or 0) / rows) or ""
    lines[r] = ("%s  # %s%s"):format(lines[r], text.count(rows, "row"), share)
  end
  return table.concat(lines, "\n")
end

return list
