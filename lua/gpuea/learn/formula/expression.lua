-- Trees on the host, in fp64: their shape, their values on rows, and their range over a box.
local tables = require("gpuea.base.tables")

local expression = {}

local MOST_BOXES = 256 -- into which the ranges are cut, to show that a tree has no pole

---A number, `{ variable = j }`, or an operator's name followed by its operands.
---@alias ea.Expression any

---@alias ea.Box {lower: number, upper: number, indicator: boolean?}[]

expression.ARITHMETIC = { ["+"] = true, ["-"] = true, ["*"] = true, ["/"] = true, neg = true }

---@type table<string, fun(a: number, b: number): number>
expression.VALUES = {
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return a - b end,
  ["*"] = function(a, b) return a * b end,
  ["/"] = function(a, b) return a / b end,
  neg = function(a) return -a end,
  square = function(a) return a * a end,
  cube = function(a) return a * a * a end,
  pow = function(a, b) return a ^ b end,
  min = function(a, b) return math.min(a, b) end,
  max = function(a, b) return math.max(a, b) end,
  atan2 = function(a, b) return math.atan2(a, b) end,
}
for name in ("abs sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh"):gmatch("%S+") do
  local call = math[name]
  expression.VALUES[name] = function(a) return (call(a)) end
end
local VALUES = expression.VALUES

---@param tree ea.Expression
---@return boolean
function expression.is_leaf(tree) return type(tree) == "number" or tree.variable ~= nil end

---Rebuilds a tree from its leaves up.
---@generic T
---@param tree ea.Expression
---@param leaf fun(leaf: ea.Expression): T
---@param node? fun(name: string, a: T, b: T?): T by default it makes a new node
---@return T
function expression.fold(tree, leaf, node)
  if expression.is_leaf(tree) then return leaf(tree) end
  local a = expression.fold(tree[2], leaf, node)
  local b = tree[3] and expression.fold(tree[3], leaf, node)
  if node then return node(tree[1], a, b) end
  return { tree[1], a, b }
end

---@param tree ea.Expression
---@return ea.Expression
function expression.copy(tree)
  return expression.fold(tree, function(leaf) return leaf end)
end

---@param tree ea.Expression
---@return integer
function expression.size(tree)
  return expression.fold(
    tree,
    function() return 1 end,
    function(_, a, b) return 1 + a + (b or 0) end
  )
end

---@param tree ea.Expression
---@return integer # the most operators but + - * / that stand inside each other
function expression.nesting(tree)
  local function node(name, a, b)
    return math.max(a, b or 0) + (expression.ARITHMETIC[name] and 0 or 1)
  end
  return expression.fold(tree, function() return 0 end, node)
end

---@param tree ea.Expression
---@return table<string, true>
function expression.operators(tree)
  local used = {}
  local function note(name)
    used[name] = true
    return used
  end
  return expression.fold(tree, function() return used end, note)
end

---@param tree ea.Expression
---@return string # the same for equal trees; variables sort first, and in order
function expression.key(tree)
  local function leaf(each)
    return type(each) == "number" and ("%.12g"):format(each) or ("!%06d"):format(each.variable)
  end
  local function node(name, a, b) return ("%s(%s,%s)"):format(name, a, b or "") end
  return expression.fold(tree, leaf, node)
end

---@param tree ea.Expression
---@param inputs number[][]
---@param count integer
---@param scratch number[][]
---@param depth integer
---@return number[]
local function values_of(tree, inputs, count, scratch, depth)
  if type(tree) == "table" and tree.variable then return inputs[tree.variable] end
  scratch[depth] = scratch[depth] or {}
  local out = scratch[depth]
  if type(tree) == "number" then
    for i = 1, count do
      out[i] = tree
    end
    return out
  end
  local value, a = VALUES[tree[1]], values_of(tree[2], inputs, count, scratch, depth)
  local b = tree[3] and values_of(tree[3], inputs, count, scratch, depth + 1) or a
  for i = 1, count do
    out[i] = value(a[i], b[i])
  end
  return out
end

---@param tree ea.Expression
---@param rows ea.FormulaRows
---@return number[] # for each row; the next call on those rows reuses the list
function expression.values(tree, rows)
  rows.scratch = rows.scratch or {}
  return values_of(tree, rows.inputs, #rows.targets, rows.scratch, 1)
end

---@param lower number
---@param upper number
---@param point number
---@param period number
---@return boolean # whether the range has the point, or one that is whole periods from it
local function passes(lower, upper, point, period)
  return point + math.ceil((lower - point) / period) * period <= upper
end

---Where an operator has its extremes besides at the corners of its operands' ranges.
---@param name string
---@param a {lower: number, upper: number}
---@param b {lower: number, upper: number}
---@return number[]? # those extremes, or nothing if there may be a pole
local function inner_extremes(name, a, b)
  local has_zero = a.lower <= 0 and a.upper >= 0
  if name == "/" then return (b.lower > 0 or b.upper < 0) and {} or nil end
  if name == "tan" then return not passes(a.lower, a.upper, math.pi / 2, math.pi) and {} or nil end
  if name == "atan2" then return { -math.pi, math.pi } end
  if name == "pow" then
    if a.lower < 0 and (b.lower ~= b.upper or b.lower % 1 ~= 0) then return nil end
    return { has_zero and 0 ^ b.lower or nil }
  elseif name == "sin" or name == "cos" then
    local peak = name == "sin" and math.pi / 2 or 0
    local high = passes(a.lower, a.upper, peak, 2 * math.pi) and 1 or VALUES[name](a.lower, 0)
    return { high, passes(a.lower, a.upper, peak + math.pi, 2 * math.pi) and -1 or nil }
  end
  local even = name == "square" or name == "abs" or name == "cosh"
  return { even and has_zero and VALUES[name](0, 0) or nil }
end

---Interval arithmetic (Keijzer, 2003). The range may be wider than the true one.
---@param tree ea.Expression
---@param box ea.Box
---@return {lower: number, upper: number}? # nothing if there may be a pole or an undefined value
function expression.range(tree, box)
  if type(tree) == "number" then return { lower = tree, upper = tree } end
  if tree.variable then return box[tree.variable] end
  local a = expression.range(tree[2], box)
  local b = not tree[3] and a or a and expression.range(tree[3], box)
  local extremes = a and b and inner_extremes(tree[1], a, b)
  if not (a and b and extremes) then return nil end
  local value, range = VALUES[tree[1]], { lower = math.huge, upper = -math.huge }
  local corners = {
    value(a.lower, b.lower),
    value(a.lower, b.upper),
    value(a.upper, b.lower),
    value(a.upper, b.upper),
  }
  for _, each in ipairs(tables.joined({ corners, extremes })) do
    if each - each ~= 0 then return nil end
    range.lower, range.upper = math.min(range.lower, each), math.max(range.upper, each)
  end
  return range
end

---Whether the tree is sure to be finite all over the box. Where a variable occurs twice, the range
---is too wide, so the box is halved along such variables in turn.
---@param tree ea.Expression
---@param box ea.Box
---@return boolean
function expression.is_safe(tree, box)
  local counts, repeated, budget = {}, {}, MOST_BOXES
  expression.fold(tree, function(leaf)
    local j = type(leaf) == "table" and leaf.variable or 0
    counts[j] = (counts[j] or 0) + 1
    repeated[#repeated + 1] = j > 0 and counts[j] == 2 and j or nil
    return leaf
  end)
  local function holds(part, depth)
    budget = budget - 1
    if expression.range(tree, part) then return true end
    if budget <= 0 or not repeated[1] or depth > 6 * #repeated then return false end
    local j, low, high =
      repeated[depth % #repeated + 1], tables.copy_list(part), tables.copy_list(part)
    local middle = (part[j].lower + part[j].upper) / 2
    low[j], high[j] =
      { lower = part[j].lower, upper = middle }, { lower = middle, upper = part[j].upper }
    return holds(low, depth + 1) and holds(high, depth + 1)
  end
  return holds(box, 0)
end

return expression
