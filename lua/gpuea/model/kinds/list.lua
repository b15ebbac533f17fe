-- A single rule list: the first rule that matches a row decides it.
local rule_list = require("gpuea.rules.list")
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
    confidences = tables.pluck(outcomes, "confidence"),
    probabilities = tables.joined(tables.pluck(outcomes, "scores")),
  }
end

---Its rules, each with the training rows that it decides and the share of those that it gets right.
---@param content ea.ModelContent
---@return string
function list.text(content)
  local lists, attributes = summary.printable(content)
  local lines = rule_list.lines(lists[1], attributes)
  for r, rule in ipairs(content.lists[1]) do
    local rows = tables.total(rule.rows)
    local share = rows > 0 and (", %.1f%%"):format(100 * (rule.rows[rule.class] or 0) / rows) or ""
    lines[r] = ("%s  # %s%s"):format(lines[r], text.count(rows, "row"), share)
  end
  return table.concat(lines, "\n")
end

return list
