-- A formula as the body of a function in Python, C or Lua.
local dialect = require("gpuea.model.export.dialect")
local infix = require("gpuea.model.formula.infix")
local rule_list = require("gpuea.rules.list")
local steps = require("gpuea.model.export.steps")
local tables = require("gpuea.base.tables")

local formula = {}

---How a language does arithmetic.
---@class ea.Arithmetic
---@field call fun(node: ea.FormulaTerm, write: ea.NodeWriter): string
---@field unusable string the form of the test that a number is NaN or infinite

local DEEPEST = 40 -- levels of one expression, as compilers limit their nesting

-- These can turn a NaN or an infinity in an operand into a finite number, so it is tested first.
local HIDES = { div = 2, exp = 1, atan = 1, tanh = 1, atan2 = 0, pow = 0, min = 0, max = 0 }

---@param d ea.Dialect
---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@return fun(leaf: ea.FormulaTerm): string
function formula.cell_writer(d, content, columns)
  local numbers, tests_of = rule_list.numbers(columns), dialect.tester(d, columns)
  return function(leaf)
    local cell = columns[numbers[leaf.name]]
    if leaf.op == "name" then
      local x = d.operand and d.operand(cell) or cell.code
      return d.choose(d.present(cell), x, d.real(content.fills[leaf.name]))
    end
    local clause = leaf.op == "is" and { values = { leaf.value } } or { missing = "only" }
    clause.attribute = leaf.name
    return d.choose(tests_of({ conditions = { clause } })[1], d.real(1), d.real(0))
  end
end

---Cuts a tree into parts, each of which is worked out and tested before any that needs it.
---@param root ea.FormulaTerm
---@return ea.FormulaTerm[] parts with the whole last; a leaf of the op "part" has the number of one
local function parts_of(root)
  local parts, known = {}, {}
  local function named(node, key)
    if not known[key] then
      parts[#parts + 1] = node
      known[key] = { op = "part", value = #parts }
    end
    return known[key]
  end
  local function cut(node)
    if not node[1] then return node.op == "name" and named(node, node.name) or node, 1 end
    local copy, depth, hidden = { op = node.op }, 0, HIDES[node.op]
    for k, operand in ipairs(node) do
      local own, levels = cut(operand)
      if own[1] and (hidden == 0 or hidden == k or levels >= DEEPEST) then
        own, levels = named(own, own), 1
      end
      copy[k], depth = own, math.max(depth, levels)
    end
    return copy, depth + 1
  end
  local whole = cut(root)
  parts[#parts + 1] = whole
  return parts
end

---@param d ea.Dialect
---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@return string
function formula.body(d, content, columns)
  local s, arithmetic, parts = assert(d.statements), assert(d.arithmetic), parts_of(content.tree)
  local cell = formula.cell_writer(d, content, columns)
  local function leaf_text(leaf)
    return leaf.op == "part" and steps.item(s, "v", leaf.value) or cell(leaf)
  end
  local write = infix.writer({ number = d.real, call = arithmetic.call, cell = leaf_text })
  local zeros = tables.map(parts, function() return d.real(0) end)
  local lines = { s.arrays.real:format("v", table.concat(zeros, ", ")) }
  local give_up = { s.give:format(d.real(content.otherwise)) }
  for k, part in ipairs(parts) do
    local variable = steps.item(s, "v", k)
    lines[#lines + 1] = s.set:format(variable, write(part))
    lines[#lines + 1] = part[1] and steps.when(s, arithmetic.unusable:format(variable), give_up)
  end
  lines[#lines + 1] = s.give:format(steps.item(s, "v", #parts))
  return steps.indented(s, lines)
end

return formula
