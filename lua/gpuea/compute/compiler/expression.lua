-- Writes nodes as C expressions, with the macros and functions of compiled.h and objectives.h.
local choice = require("gpuea.compute.compiler.choice")
local graph = require("gpuea.compute.compiler.graph")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local types = require("gpuea.compute.compiler.types")

local expression = {}

expression.C_TYPES = { int = "int", long = "long long", exact = "double", real = "real" }

local OPERATORS = {
  add = "+",
  sub = "-",
  mul = "*",
  div = "/",
  quotient = "/",
  lt = "<",
  le = "<=",
  eq = "==",
  band = "&",
  bor = "|",
  bxor = "^",
}
-- compiled.h has one of these for each type.
local OWN = graph.set("min max min_or_first max_or_first mod abs root ldexp mantissa exponent")
local REAL_NAMES = { sin = "ea_sin", cos = "ea_cos", rsqrt = "ea_inverse_root" }

---@param x number
---@param kind string
---@return string
local function literal(x, kind)
  if kind == "int" then
    return x == -2 ^ 31 and "(-2147483647 - 1)" or (x < 0 and "(%d)" or "%d"):format(x)
  end
  if kind == "long" then return ("(%.0fLL)"):format(x) end
  local written = x ~= x and "EA_NAN"
    or math.abs(x) == math.huge and "EA_INFINITY"
    or text.number(math.abs(x))
  if not written:find("[.eE]") then written = written .. ".0" end
  if x < 0 or 1 / x < 0 then written = "(-" .. written .. ")" end
  return kind == "real" and "(real)" .. written or written
end

---@param code string
---@return string # without parentheses around the whole
function expression.bare(code) return code:match("^%b()$") and code:sub(2, -2) or code end

---Converts a node's value to a type. The type "value" is a real that may be a vector.
---@param node ea.Node
---@param kind string
---@return string
function expression.as(node, kind)
  if kind == "value" then
    return node.varying and node.code
      or ("EA_VALUE(%s)"):format(expression.bare(expression.as(node, "real")))
  end
  if node.value then return literal(node.value, kind) end
  return node.type == kind and node.code or ("(%s)%s"):format(expression.C_TYPES[kind], node.code)
end

local as, bare = expression.as, expression.bare

---@param node ea.Node|ea.Cell
---@return string # the type in which it is kept
function expression.kind(node) return node.varying and "value" or node.type end

---@param kind string
---@return string
function expression.c_type(kind) return expression.C_TYPES[kind] or "ea_value" end

---@param name string
---@param operands ea.Node[]
---@param kind string
---@return string
local function call(name, operands, kind)
  local listed = tables.map(operands, function(operand) return bare(as(operand, kind)) end)
  return (kind == "value" and "EA_APPLY(%s, %s)" or "%s(%s)"):format(
    name,
    table.concat(listed, ", ")
  )
end

---@param node ea.Node
---@return string # the widest type among its operands
local function widest(node)
  local a, b = node[1].type, node[2].type
  return (a == "real" or b == "real") and "real"
    or (a == "exact" or b == "exact") and "exact"
    or (a == "long" or b == "long") and "long"
    or "int"
end

---@param node ea.Node
---@return string
local function arithmetic(node)
  local op, kind = node.op, graph.COMPARISONS[node.op] and widest(node) or node.type
  if op == "neg" then return "(-" .. as(node[1], kind) .. ")" end
  if op == "mul" and kind == "exact" then return call("ea_exact_mul", node, kind) end
  if OPERATORS[op] then
    return ("(%s %s %s)"):format(as(node[1], kind), OPERATORS[op], as(node[2], kind))
  end
  if kind == "int" and (op == "floor" or op == "ceil") then
    return node[1].type == "int" and as(node[1], kind) or "(int)" .. call(op, node, "exact")
  end
  local name = (OWN[op] or kind == "int") and ("ea_%s_%s"):format(kind, op)
    or kind == "exact" and op
    or REAL_NAMES[op]
    or ("EA_MATH(%s)"):format(op)
  return call(name, node, expression.kind(node))
end

---@type table<string, fun(node: ea.Node): string>
local WRITE = {}

function WRITE.select(node)
  local test, kind = node[1], expression.kind(node)
  if test.varying then
    return call("ea_if_" .. test.op, { test[1], test[2], node[2], node[3] }, kind)
  end
  return ("(%s ? %s : %s)"):format(test.code, as(node[2], kind), as(node[3], kind))
end

function WRITE.tobit(node) return call("ea_tobit", node, "exact") end

function WRITE.gene(node)
  local loop = node.term_of
  if loop then return ("ea_gene_of_term(x, %s, %s)"):format(loop.known, loop.term) end
  return call("EA_GENE", node, "int")
end

function WRITE.operand(node) return ("x->operands[%d]"):format(node.number - 1) end

function WRITE.individual() return "((int)x->individual + 1)" end

function WRITE.problem() return "((int)x->inputs->problem + 1)" end

function WRITE.argument(node)
  return ("(%s)x->arguments[%d].number"):format(
    expression.C_TYPES[node.type],
    node.parameter.position - 1
  )
end

function WRITE.columns(node)
  return ("(int)x->arguments[%d].columns"):format(node.parameter.position - 1)
end

function WRITE.assume(node) return as(node[1], "int") end

function WRITE.data(node)
  return node.slot.code .. (node.slot.scalar and "" or ("[%s]"):format(bare(as(node[1], "int"))))
end

function WRITE.fit(node)
  local kind = node[1].type == "int" and "int" or "exact"
  return ("ea_%s_fit(%s, %s, %s)"):format(
    kind,
    bare(as(node[1], kind)),
    as(node[2], "int"),
    as(node[3], "int")
  )
end

function WRITE.slot(node)
  return ("ea_slot(%s, %d)"):format(bare(as(node[1], "exact")), types.limit(node.cell))
end

---@param node ea.Node
---@param first string
---@param last string
---@return string
local function checked(node, first, last)
  local kind = node[1].type == "int" and "int" or "exact"
  return ("ea_%s_check(x->inputs, &failed, %d, %s, %s, %s)"):format(
    kind,
    node.fault,
    bare(as(node[1], kind)),
    first,
    last
  )
end

function WRITE.check(node) return checked(node, as(node[2], "int"), as(node[3], "int")) end

function WRITE.room(node) return checked(node, "0", tostring(types.limit(node.cell))) end

---@param node ea.Node that reads or writes a list that grows
---@return string # its ea_growing_list
function expression.growing_list(node)
  local many = node.cell.table.instances > 1
  return ("%s[%s]"):format(node.cell.lists, many and bare(as(node[1], "int")) or 0)
end

---Every index past the last reads the same nil. A store is only there if memory has run out.
---@param node ea.Node
---@param part ""|"_tags"
---@return string
local function grown_item(node, part)
  local list, c_type = expression.growing_list(node), expression.c_type(expression.kind(node.cell))
  local items = part == "" and ("((%s *)%s.items)"):format(c_type, list) or list .. ".tags"
  if not node[2] then return items end
  local form = node.op == "put" and "%s[ea_int_min(%s, %s.last)]"
    or "%s[ea_int_min(%s, %s.last + 1)]"
  return form:format(items, bare(as(node[2], "int")), list)
end

---@param node ea.Node that reads or writes a local table
---@param part string
---@return string
function expression.item(node, part)
  local cell = node.cell
  if cell.grows and (part == "" or part == "_tags") then return grown_item(node, part) end
  local instance = cell.table.instances > 1 and ("[%s]"):format(bare(as(node[1], "int"))) or ""
  return cell.code
    .. part
    .. instance
    .. (node[2] and ("[%s]"):format(bare(as(node[2], "int"))) or "")
end

function WRITE.get(node)
  local item = expression.item(node, "")
  return node.cell.type == node.type and item
    or ("(%s)%s"):format(expression.C_TYPES[node.type], item)
end

function WRITE.tag(node) return expression.item(node, "_tags") end

---A growing list that is only appended to has no gaps, so it needs neither measuring nor counting.
function WRITE.length(node)
  if not node.cell.measured then return expression.growing_list(node) .. ".last" end
  return ("ea_length(%s, &%s)"):format(
    expression.item(node, "_tags"),
    expression.item(node, "_length")
  )
end

function WRITE.count(node)
  if not node.cell.counted then return expression.growing_list(node) .. ".last" end
  return expression.item(node, "_count")
end

---@param node ea.Node that reads or writes a table whose rows lie one after another
---@return string base
---@return string offset of the row
function expression.row(node)
  local base, pitch
  local arrays = node.array.members or { node.array }
  for k = #arrays, 1, -1 do
    local array = arrays[k]
    local function either(own, other)
      if not other or own == other then return own end
      return ("(%s == %d ? %s : %s)"):format(as(node[3], "int"), choice.tag_of(array), own, other)
    end
    base, pitch = either(array.code, base), either(array.pitch or array.code .. "_pitch", pitch)
  end
  return base, ("(size_t)%s * %s"):format(as(node[1], "int"), pitch)
end

---@param node ea.Node that reads or writes an array
---@return string
function expression.element(node)
  if node.vec4 then
    return ("EA_ITEM(%s, %s)"):format(node.vec4.code, node.block.loop.index.code)
  end
  local array, row, column = node.array, as(node[1], "int"), as(node[2], "int")
  if not array.columns then return ("%s[%s]"):format(array.code, bare(row)) end
  if array.group == 0 then
    local base, offset = expression.row(node)
    return ("%s[%s + %s]"):format(base, offset, column)
  end
  return ("%s[ea_grouped(%s, %s, %d, x->arguments[%d].number)]"):format(
    array.code,
    row,
    column,
    array.group,
    array.position - 1
  )
end

function WRITE.load(node)
  return ("(%s)%s"):format(expression.C_TYPES[node.type], expression.element(node))
end

---A draw is keyed by its place in the function and by how far each enclosing loop has come.
---@param loop? ea.Loop
---@param iterations_a_draw? integer
---@return string
local function position(loop, iterations_a_draw)
  if not loop then return "0" end
  local iteration = loop.iterations or loop.index.code
  if iterations_a_draw and loop.vec4s then
    iteration = ("EA_DRAW_IN_VEC4(%s, %s_vec4, %d)"):format(iteration, iteration, iterations_a_draw)
  elseif iterations_a_draw then
    iteration = ("(uint32_t)(%s - 1) / %d"):format(iteration, iterations_a_draw)
  end
  return loop.parent and ("ea_nested(%s, %s)"):format(position(loop.parent), iteration) or iteration
end

---Iterations that need at most half of a draw's four words share it.
---@param draw {used: integer}
---@param loop? ea.Loop
---@return integer? # how many do
local function sharers_of(draw, loop)
  return loop and not loop.iterations and draw.used <= 2 and 4 / draw.used or nil
end

---@param draw {used: integer}
---@param loop ea.Loop
---@return string # the position of that draw in the first iteration of a strip
function expression.strip_position(draw, loop)
  local first = { parent = loop.parent, index = { code = loop.index.code .. "_from" } }
  return position(first --[[@as ea.Loop]], sharers_of(draw, loop))
end

function WRITE.draw(node)
  local draw, loop, word = node.draw, node.block.loop, node.word
  local name = draw.paired and "ea_paired_normal"
    or node.normal and "ea_normal_draw"
    or ("ea_%s_draw"):format(node.type)
  local sharers = sharers_of(draw, loop)
  if sharers then
    word = ("(uint32_t)(%s - 1) %% %d * %d + %d"):format(loop.index.code, sharers, draw.used, word)
  end
  local code = ("%s(EA_DRAW(%s, %d), %s)"):format(name, position(loop, sharers), draw.number, word)
  if not draw.each then return code end
  local k = node.word / draw.words_a_real
  local macro = node.normal and not draw.paired and "EA_DRAWN_NORMAL" or "EA_DRAWN"
  return ("%s(%s, %s, %d, %d, %s)"):format(macro, draw.code, loop.index.code, draw.each, k, code)
end

---@param node ea.Node whose operands have their `code`
---@return string
function expression.of(node) return (WRITE[node.op] or arithmetic)(node) end

return expression
