-- A formula: arithmetic on a row's numbers, and on indicators of its nominal values.
local formula_text = require("gpuea.model.formula.text")
local model_attributes = require("gpuea.model.attributes")
local contents = require("gpuea.model.contents")
local outputs = require("gpuea.model.outputs")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local tree = require("gpuea.model.formula.tree")

local formula = { part = "term" }

---@param content ea.ModelContent
---@return string[] # what a reader must know beside the formula to work out every prediction
function formula.notes(content)
  local fills, dates, notes = {}, {}, {}
  for _, attribute in ipairs(content.attributes) do
    local name, fill = formula_text.name(attribute.name), content.fills[attribute.name]
    fills[#fills + 1] = fill and ("%s = %s"):format(name, text.number(fill))
    dates[#dates + 1] = fill and attribute.type == "date" and name or nil
  end
  notes[#notes + 1] = dates[1] and "in seconds since 1970: " .. table.concat(dates, ", ")
  notes[#notes + 1] = fills[1] and "where missing: " .. table.concat(fills, ", ")
  local target = formula_text.name(content.target)
  notes[#notes + 1] = ("where undefined: %s = %s"):format(target, text.number(content.otherwise))
  return notes
end

---@param content ea.ModelContent
---@return string
function formula.text(content)
  return ("%s = %s\n%s"):format(
    formula_text.name(content.target),
    formula_text.of(content.tree),
    table.concat(formula.notes(content), "\n")
  )
end

---@param content ea.ModelContent
---@param attributes ea.Attribute[]
---@return table
function formula.plan(content, attributes)
  local numbers = model_attributes.locate(content.attributes, attributes, "predict")
  local translators = contents.translators(content, attributes, numbers)
  local function step_of(node)
    local name = node.name
    if node.op ~= "is" then
      return { op = node.op, attribute = numbers[name], value = node.value or content.fills[name] }
    end
    local spelt = tables.positions(translators[name]({ node.value }))
    local function mark(value) return spelt[value] and 1 or 0 end
    local marks = tables.map(attributes[numbers[name]].values, mark)
    return { op = "is", attribute = numbers[name], marks = marks }
  end
  return { steps = tables.map(tree.postfix(content.tree), step_of), otherwise = content.otherwise }
end

---The reasons are the terms that the formula adds up. Its constant terms together are the base.
---@param content ea.ModelContent
---@param source ea.Data
---@return ea.Explainer
function formula.explainer(content, source)
  local base, terms = 0, {}
  for _, term in ipairs(tree.terms(content.tree)) do
    if term.op == "number" then
      base = base + term.value
    else
      local said = outputs.prepare(tables.copy(content, { tree = term }), source)()
      terms[#terms + 1] = { text = formula_text.of(term), said = said }
    end
  end
  return function(row, outcome)
    if outcome.rule == 2 then return { { contribution = outcome.value, text = "undefined" } } end
    local reasons = { { contribution = base } }
    for t, term in ipairs(terms) do
      reasons[t + 1] = { rule = t, contribution = term.said.values[row - 1], text = term.text }
    end
    return reasons
  end
end

return formula
