-- Gives a tree's constants the fewest digits that keep its values close to what they were.
local columns = require("gpuea.learn.formula.columns")
local expression = require("gpuea.learn.formula.expression")
local tables = require("gpuea.base.tables")

local rounding = {}

local SHORT_DIGITS, MOST_DIGITS = 3, 15
local SLACK = 1e-4 -- the relative distance from which a constant may become a special one
local SPECIAL = {} -- thirds and sixths, and simple multiples of pi and of its inverse
for _, numerator in ipairs({ 1, 2, 3, 4, 5, 8 }) do
  for _, denominator in ipairs({ 1, 2, 3, 4, 6, 8 }) do
    local ratio = numerator / denominator
    SPECIAL = tables.joined({ SPECIAL, { ratio, ratio * math.pi, ratio / math.pi } })
  end
end

---@param tree ea.Expression
---@param found {node: table, index: integer}[]
---@return {node: table, index: integer}[]
local function constants_in(tree, found)
  for index = 2, expression.is_leaf(tree) and 0 or #tree do
    if type(tree[index]) == "number" then found[#found + 1] = { node = tree, index = index } end
    constants_in(tree[index], found)
  end
  return found
end

---@param value number
---@param special number[]
---@return number[] # what may stand for it, from the simplest on
local function stand_ins(value, special)
  local sign = value < 0 and -1 or 1
  local list = { 0, sign }
  for digits = 1, MOST_DIGITS do
    local rounded = columns.rounded(value, digits)
    list[#list + 1] = rounded ~= list[#list] and rounded or nil
    for _, each in ipairs(digits == SHORT_DIGITS and special or {}) do
      list[#list + 1] = math.abs(sign * each - value) < SLACK * each and sign * each or nil
    end
  end
  return list
end

---@param tree ea.Expression
---@param rows ea.FormulaRows
---@param reference number[]
---@return number mean of the change in its values
---@return number variance
local function change(tree, rows, reference)
  local values, sum, squares, total = expression.values(tree, rows), 0, 0, 0
  local first = values[1] - reference[1]
  for i, weight in ipairs(rows.weights) do
    local difference = values[i] - reference[i] - first
    sum, squares, total =
      sum + weight * difference, squares + weight * difference ^ 2, total + weight
  end
  return first + sum / total, squares / total - (sum / total) ^ 2
end

---Puts an operand in the place of each operator that makes next to no difference.
---@param tree ea.Expression
---@param rows ea.FormulaRows
---@param budget number the mean squared change in the values that is allowed
---@return ea.Expression # a new tree
function rounding.prune(tree, rows, budget)
  local root, reference = { expression.copy(tree) }, tables.copy_list(expression.values(tree, rows))
  local function visit(parent, place)
    local node = parent[place]
    for index = 2, expression.is_leaf(node) and 0 or #node do
      parent[place] = node[index]
      local mean, variance = change(root[1], rows, reference)
      if variance + mean ^ 2 <= budget then return visit(parent, place) end
      parent[place] = node
    end
    for index = 2, expression.is_leaf(node) and 0 or #node do
      visit(node, index)
    end
  end
  visit(root, 1)
  return root[1]
end

---Rounds one constant after another. The tree's offset, if it has one, comes last, and first takes
---up the mean of the other changes.
---@param tree ea.Expression
---@param rows ea.FormulaRows
---@param budget number the mean squared change in the values that is allowed
---@param exact? boolean a constant may also become a third, a multiple of pi or an earlier one
---@return ea.Expression # a new tree
function rounding.round(tree, rows, budget, exact)
  local root = { "+", expression.copy(tree), 0 }
  local sum = expression.is_leaf(tree) and root or root[2]
  local index = sum[1] == "+" and 3 or sum[1] == "-" and 2 or 0
  local offset = type(tree) == "number" and { node = root, index = 2 }
    or sum ~= root and type(sum[index]) == "number" and { node = sum, index = index }
  local slots = tables.filter(
    constants_in(root[2], {}),
    function(slot) return not offset or slot.node ~= offset.node or slot.index ~= offset.index end
  )
  slots[#slots + 1] = offset or nil
  local reference = tables.copy_list(expression.values(tree, rows))
  local special = exact and tables.copy_list(SPECIAL) or {}
  for s, slot in ipairs(slots) do
    local value = slot.node[slot.index] - (slot == offset and change(root[2], rows, reference) or 0)
    for _, stand_in in ipairs(tables.joined({ stand_ins(value, special), { value } })) do
      slot.node[slot.index] = stand_in
      local mean, variance = change(root[2], rows, reference)
      if variance + (offset and slot ~= offset and 0 or mean ^ 2) <= budget * s / #slots then
        break
      end
    end
    special[#special + 1] = exact and math.abs(slot.node[slot.index]) or nil
  end
  return root[2]
end

return rounding
