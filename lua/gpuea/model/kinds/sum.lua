-- A rule sum: a base value plus the weights of the terms that hold.
local decisions = require("gpuea.model.decisions")
local model_attributes = require("gpuea.model.attributes")
local scorecard = require("gpuea.model.scorecard")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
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

---@param content ea.ModelContent
---@param source ea.Data
---@return table<string, (number|false)[]> # by name, the cells of the attributes of linear terms
local function linear_cells(content, source)
  local numbers = model_attributes.locate(content.attributes, source.attributes, "predict")
  local cells = {}
  for _, term in ipairs(content.terms) do
    local name = term.linear and term.linear.attribute
    if name and not cells[name] then
      cells[name] = source:column(source.attributes[numbers[name]].name)
    end
  end
  return cells
end

---@param linear ea.Linear
---@param x number
---@return number
local function factor_of(linear, x)
  return math.max(linear.min or -math.huge, math.min(x, linear.max or math.huge)) - linear.centre
end

---The base and the terms that hold contribute what the scorecard says, and with more than two
---classes, what it says for the predicted one.
---@param content ea.ModelContent
---@param source ea.Data
---@return ea.Explainer
function sum.explainer(content, source)
  local decided, cells = decisions.by_list(content, source), linear_cells(content, source)
  local numbers, texts = tables.positions(content.classes), scorecard.term_texts(content)
  return function(row, outcome)
    local c = content.classes[3] and numbers[outcome.class] or 1
    local reasons = { { contribution = content.base[c] } }
    for t, term in ipairs(content.terms) do
      local weight, linear = term.weights[c], term.linear
      local x = not linear or cells[linear.attribute][row]
      if decided[t][row] == 1 and x and weight ~= 0 then
        reasons[#reasons + 1] = {
          rule = t,
          contribution = linear and weight * factor_of(linear, x --[[@as number]]) or weight,
          text = linear and text.number(weight) .. " " .. texts[t] or texts[t],
        }
      end
    end
    return reasons
  end
end

return sum
