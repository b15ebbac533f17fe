-- A rule sum: a base value plus the weights of the terms that hold.
local model_attributes = require("gpuea.model.attributes")
local scorecard = require("gpuea.model.scorecard")
local tables = require("gpuea.base.tables")
local thresholds = require("gpuea.model.thresholds")

local sum = {}

sum.text = scorecard.text

---@param content ea.ModelContent
---@param attributes ea.Attribute[]
---@return table
function sum.plan(content, attributes)
  local numbers, linears = model_attributes.locate(content.attributes, attributes, "predict"), {}
  for t, term in ipairs(content.terms) do
    local linear = term.linear
    linears[t] = linear
      and tables.copy(
        { min = -math.huge, max = math.huge },
        linear,
        { attribute = numbers[linear.attribute] }
      )
  end
  return {
    base = content.base,
    weights = tables.joined(tables.pluck(content.terms, "weights")),
    linears = linears,
    unit = content.unit,
    positive = content.classes[2] == content.positive and 1 or 0,
    offsets = thresholds.offsets(content),
  }
end

return sum
