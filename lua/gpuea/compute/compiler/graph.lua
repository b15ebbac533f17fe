-- The compiler's intermediate form is a graph of basic blocks in static single assignment form. A
-- block where paths meet has parameters, and each edge into it carries their values. Blocks are in
-- source order, so only a loop's edges point backwards, and a loop's blocks lie together.
local original = require("gpuea.compute.compiler.original")
local text = require("gpuea.base.text")

local graph = {}

local bit, math = original.bit, original.math

---@class ea.Node
---@field op string
---@field id integer
---@field [integer] ea.Node its operands
---@field [string] any

---@class ea.Edge
---@field from ea.Block
---@field to ea.Block set when that block starts
---@field [integer] ea.Node

---@class ea.Block
---@field nodes ea.Node[]
---@field parameters ea.Node[]
---@field entries ea.Edge[]
---@field exits ea.Edge[] with a test, where to go if it holds and if not; none at the end
---@field test? ea.Node
---@field loop? ea.Loop
---@field [string] any

---@class ea.Loop
---@field head ea.Block
---@field parent? ea.Loop
---@field index? ea.Node of a `for` loop; its operands are the start, the limit and the step
---@field [string] any

---@class ea.Graph
---@field blocks ea.Block[]
---@field tables ea.LocalTable[]
---@field arrays table<integer|string, ea.Parameter> a kernel's, by their tags: see choice.lua
---@field defers? boolean whether choice.lua has put anything off
---@field replaces? boolean whether a kernel stores whole rows
---@field sorting? boolean whether the code being read is that of table.sort
---@field most_unpacked? integer if `unpack` may give a number of items that only a run can tell
---@field grows? boolean whether a local list can outgrow its room
---@field fixed_rooms? boolean none may
---@field constants table<string, ea.Node>
---@field count integer
---@field block? ea.Block where nodes go; nil where no path leads
---@field loop? ea.Loop
---@field bundled? boolean it is the library's own
---@field trusted? boolean its indices are right and its integers small, so nothing is checked
---@field long? boolean whether it is written in parts
---@field place string the file and line being read
local Graph = {}
Graph.__index = Graph

local MAX_NODES, MAX_MULTIPLIED = 50000, 32

---@param holds boolean
---@return integer
local function flag(holds) return holds and 1 or 0 end

---These operations depend on their operands alone. Each is given as Lua computes it.
---@type table<string, function>
graph.PURE = {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  div = function(a, b) return a / b end,
  mod = function(a, b) return a % b end,
  pow = function(a, b) return a ^ b end,
  neg = function(a) return -a end,
  min = function(a, b) return a < b and a or b end,
  max = function(a, b) return a > b and a or b end,
  min_or_first = function(a, b) return a <= b and a or b end, -- which matters for 0 and -0
  max_or_first = function(a, b) return a >= b and a or b end,
  root = function(a) return a ^ 0.5 end,
  lt = function(a, b) return flag(a < b) end,
  le = function(a, b) return flag(a <= b) end,
  eq = function(a, b) return flag(a == b) end,
  select = function(test, a, b) return test ~= 0 and a or b end,
  quotient = function(a, b) return math.floor(a / b) end,
  rsqrt = function(a) return 1 / math.sqrt(a) end,
  mantissa = function(a) return (math.frexp(a)) end,
  exponent = function(a) return select(2, math.frexp(a)) end,
  log2 = function(a) return math.log(a, 2) end,
}

-- stylua: ignore
graph.MATH = {
  "abs", "floor", "ceil", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "asin", "acos",
  "atan", "sinh", "cosh", "tanh", "atan2", "fmod", "ldexp",
}
-- stylua: ignore
graph.BITS = {
  "tobit", "bnot", "bswap", "band", "bor", "bxor", "lshift", "rshift", "arshift", "rol", "ror",
}
for library, names in pairs({ [math] = graph.MATH, [bit] = graph.BITS }) do
  for _, name in ipairs(names) do
    graph.PURE[name] = library[name]
  end
end

graph.set = text.word_set -- of operations

graph.COMPARISONS = graph.set("lt le eq")
graph.CHECKS = graph.set("check room require")

---@return ea.Graph
function graph.new()
  local g = setmetatable(
    { blocks = {}, tables = {}, arrays = {}, constants = {}, count = 0, place = "?" },
    Graph
  )
  g:open({})
  return g
end

---Gives up on the function, because of something at the present place.
---@param format string
---@param ... any
function Graph:refuse(format, ...)
  error({ refusal = ("%s: cannot compile " .. format):format(self.place, ...) })
end

---Makes a node that is in no block.
---@param node table
---@return ea.Node
function Graph:node(node)
  self.count = self.count + 1
  if self.count > MAX_NODES then
    self:refuse("a function this large, with all its calls inlined")
  end
  node.id = self.count
  return node
end

---@param value number
---@return ea.Node
function Graph:constant(value)
  local key = ("%a"):format(value)
  self.constants[key] = self.constants[key] or self:node({ op = "constant", value = value })
  return self.constants[key]
end

---Adds a node to the present block.
---@param node table
---@return ea.Node
function Graph:append(node)
  node.block, node.place = self.block, self.place
  table.insert(self.block.nodes, self:node(node))
  return node
end

---@param node table
---@return ea.Node? same what it is known to equal
function Graph:fold(node)
  if node.op == "select" and (node[1].value or node[2] == node[3]) then
    return node[1].value == 0 and node[3] or node[2]
  end
  if not graph.PURE[node.op] then return nil end
  local values = {}
  for i, operand in ipairs(node) do
    if not operand.value then return nil end
    values[i] = operand.value
  end
  return self:constant(graph.PURE[node.op](unpack(values)))
end

---@param op string one of PURE
---@param ... any nodes, or numbers for constants
---@return ea.Node
function Graph:apply(op, ...)
  local node = { op = op, ... } ---@type any
  for i, operand in ipairs(node) do
    if type(operand) == "number" then node[i] = self:constant(operand) end
  end
  local exponent = op == "pow" and node[2].value
  if exponent == 0.5 and not node[1].value then return self:apply("root", node[1]) end
  if
    exponent
    and exponent % 1 == 0
    and math.abs(exponent) <= MAX_MULTIPLIED
    and not node[1].value
  then
    return self:power(node[1], exponent)
  end
  return self:fold(node) or self:append(node)
end

---@param base ea.Node
---@param exponent integer
---@return ea.Node
function Graph:power(base, exponent)
  if exponent < 0 then return self:apply("div", 1, self:power(base, -exponent)) end
  if exponent < 2 then return exponent == 1 and base or self:constant(1) end
  local half = self:power(base, math.floor(exponent / 2))
  local square = self:apply("mul", half, half)
  return exponent % 2 == 1 and self:apply("mul", square, base) or square
end

---Starts a block, and points the edges at it.
---@param entries ea.Edge[]
---@return ea.Block
function Graph:open(entries)
  self.block = { nodes = {}, parameters = {}, entries = entries, exits = {}, loop = self.loop }
  for _, edge in ipairs(entries) do
    edge.to = self.block
  end
  table.insert(self.blocks, self.block)
  return self.block
end

---Ends the present block with edges that lead nowhere yet.
---@param test? ea.Node
---@return ea.Edge always or if the test holds
---@return ea.Edge otherwise
function Graph:leave(test)
  local block = self.block --[[@as ea.Block]]
  ---@diagnostic disable-next-line: missing-fields
  block.test, block.exits, self.block = test, { { from = block }, test and { from = block } }, nil
  return block.exits[1], block.exits[2]
end

---Gives the present block a parameter.
---@param values ea.Node[] one for each of its entries
---@return ea.Node
function Graph:parameter(values)
  local block = self.block --[[@as ea.Block]]
  local node = self:node({ op = "parameter", block = block })
  table.insert(block.parameters, node)
  for i, edge in ipairs(block.entries) do
    edge[#block.parameters] = values[i]
  end
  return node
end

---Visits every parameter and node, in order.
---@param visit fun(node: ea.Node)
function Graph:each(visit)
  for _, block in ipairs(self.blocks) do
    for _, node in ipairs(block.parameters) do
      visit(node)
    end
    for _, node in ipairs(block.nodes) do
      visit(node)
    end
  end
end

---Returns a node's operands, or the values that the edges give a parameter.
---@param node ea.Node
---@return ea.Node[]
function graph.inputs(node)
  if node.op ~= "parameter" then return node end
  local inputs = {}
  for k, parameter in ipairs(node.block.parameters) do
    for i, edge in ipairs(parameter == node and node.block.entries or {}) do
      inputs[i] = edge[k]
    end
  end
  return inputs
end

---@param inner? ea.Loop
---@param loop ea.Loop
---@return boolean
function graph.within(inner, loop)
  while inner and inner ~= loop do
    inner = inner.parent
  end
  return inner ~= nil
end

---@param block ea.Block
---@return boolean
function graph.heads_loop(block) return block.loop ~= nil and block.loop.head == block end

---Says whether every path to `block` passes `first`. The blocks must have been simplified.
---@param first ea.Block
---@param block? ea.Block
---@return boolean
function graph.dominates(first, block)
  while block and block.number > first.number do
    block = block.shortcut.number >= first.number and block.shortcut or block.dominator
  end
  return block == first
end

---Gives a block a way further up its dominators, so that `dominates` takes logarithmic time. These
---are the jump pointers of a skew-binary list.
---@param block ea.Block
function graph.add_shortcut(block)
  local above = block.dominator
  block.depth, block.shortcut = above and above.depth + 1 or 0, above or block
  local far = above and above.shortcut
  if far and above.depth - far.depth == far.depth - far.shortcut.depth then
    block.shortcut = far.shortcut
  end
end

return graph
