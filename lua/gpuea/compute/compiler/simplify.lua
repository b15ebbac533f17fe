-- Tidies a graph: folds constants, and removes what is repeated, unreachable or unused. To replace
-- a node, any stage sets its `same`.
local graph = require("gpuea.compute.compiler.graph")

local simplify = {}

local READS = graph.set("gene data argument columns individual problem fit slot assume")
local EFFECTS = graph.set("check room require put store result index")
local MAX_SPECULATED, MAX_CANDIDATES = 24, 8

---@param list ea.Node[]
local function resolve(list)
  for i, node in ipairs(list) do
    while node.same do
      node = node.same
    end
    list[i] = node
  end
end

---@generic T
---@param list T[]
---@param keep fun(item: T, position: integer): any
---@return boolean changed
local function filter(list, keep)
  local kept, count = 0, #list
  for i = 1, count do
    local item = list[i]
    list[i] = nil
    if keep(item, i) then
      kept = kept + 1
      list[kept] = item
    end
  end
  return kept < count
end

---@param block ea.Block
---@param keep fun(node: ea.Node): any
---@return boolean changed
local function filter_parameters(block, keep)
  for _, edge in ipairs(block.entries) do
    filter(edge, function(_, k) return keep(block.parameters[k]) end)
  end
  return filter(block.parameters, keep)
end

---Says whether a node has the same value wherever it is computed.
---@param node ea.Node
---@return boolean
function simplify.is_pure(node)
  return graph.PURE[node.op] ~= nil
    or READS[node.op]
    or node.op == "load" and not node.array.written and not node.guarded
end

---Drops unreachable blocks, numbers the rest and finds their dominators.
---@param g ea.Graph
local function order_blocks(g)
  local reached = { [g.blocks[1]] = true }
  filter(g.blocks, function(block)
    for _, edge in ipairs(reached[block] and block.exits or {}) do
      reached[edge.to], reached[edge] = true, true
    end
    return reached[block]
  end)
  for number, block in ipairs(g.blocks) do
    block.number, block.dominator = number, nil
  end
  for _, block in ipairs(g.blocks) do
    filter(block.entries, function(edge) return reached[edge] end)
    for _, edge in ipairs(block.entries) do
      block.dominator = block.dominator or edge.from
      while edge.from.number < block.number and not graph.dominates(block.dominator, edge.from) do
        block.dominator = block.dominator.dominator
      end
    end
    graph.add_shortcut(block)
  end
end

---@param parameter ea.Node
---@return ea.Node? # the one node that it can be, through other parameters
local function only_source(parameter)
  local direct, sources, seen, queue = {}, {}, { [parameter] = true }, { parameter }
  for _, node in ipairs(queue) do
    local inputs = graph.inputs(node)
    resolve(inputs)
    for _, input in ipairs(inputs) do
      if not seen[input] then
        seen[input] = true
        if node == parameter then direct[#direct + 1] = input end
        table.insert(input.op == "parameter" and queue or sources, input)
      end
    end
    if #direct == 1 or #sources > 1 then break end
  end
  return #direct == 1 and direct[1] or #sources == 1 and sources[1] or nil
end

---`a < b and a or b` is a minimum, which a loop can gather from several threads.
---@param node ea.Node
local function spot_extreme(node)
  local test = node[1]
  if node.op ~= "select" or test.op ~= "lt" and test.op ~= "le" then return end
  local op = test[1] == node[2] and test[2] == node[3] and "min"
    or test[2] == node[2] and test[1] == node[3] and "max"
  if op then
    op = test.op == "le" and op .. "_or_first" or op
    node.op, node[1], node[2], node[3] = op, node[2], node[3], nil
  end
end

---@param seen table<string, ea.Node[]>
---@param node ea.Node
---@return ea.Node? # an equal one that is always computed before it
local function earlier(seen, node)
  if not simplify.is_pure(node) and not graph.CHECKS[node.op] then return nil end
  local subject = node.column or node.array or node.cell or node.parameter
  local key = subject and ("%s %p"):format(node.op, subject) or node.op
  for _, operand in ipairs(node) do
    key = key .. " " .. operand.id
  end
  seen[key] = seen[key] or {}
  for _, other in ipairs(seen[key]) do
    if graph.dominates(other.block, node.block) then return other end
  end
  table.insert(seen[key], node)
  if #seen[key] > MAX_CANDIDATES then table.remove(seen[key], 1) end
end

---@param g ea.Graph
---@return boolean changed
local function fold(g)
  local seen, changed = {}, false
  for _, block in ipairs(g.blocks) do
    for _, parameter in ipairs(block.parameters) do
      parameter.same = only_source(parameter)
    end
    changed = filter_parameters(block, function(parameter) return not parameter.same end) or changed
    changed = filter(block.nodes, function(node)
      resolve(node)
      spot_extreme(node)
      node.same = node.same or g:fold(node) or earlier(seen, node)
      return not node.same and not (node.op == "require" and node[1].value == 1)
    end) or changed
    while block.test and block.test.same do
      block.test = block.test.same
    end
    for _, edge in ipairs(block.exits) do
      resolve(edge)
    end
    if block.test and block.test.value then
      block.exits, block.test, changed =
        { block.exits[block.test.value == 0 and 2 or 1] }, nil, true
    end
  end
  return changed
end

---@param block ea.Block
---@param other ea.Block
local function take_nodes(block, other)
  for _, node in ipairs(other.nodes) do
    node.block = block
    table.insert(block.nodes, node)
  end
  other.nodes = {}
end

---@param edge ea.Edge
---@return boolean # whether its block is only a continuation of the one that it leaves
local function continues(edge)
  local to = edge.to
  return #to.entries == 1
    and not to.parameters[1]
    and to.loop == edge.from.loop
    and not graph.heads_loop(to)
end

---@param block ea.Block
---@return boolean changed
local function join_straight(block)
  local edge = block.exits[1]
  if not edge or block.test or not continues(edge) then return false end
  take_nodes(block, edge.to)
  block.test, block.exits = edge.to.test, edge.to.exits
  edge.to.test, edge.to.exits = nil, {}
  for _, exit in ipairs(block.exits) do
    exit.from = block
  end
  return true
end

---@param edge ea.Edge one side of a branch
---@return ea.Edge # beyond its block, if that is short and harmless to run in any case
local function through_arm(edge)
  local arm = edge.to
  if not continues(edge) or #arm.exits ~= 1 or #arm.nodes > MAX_SPECULATED then return edge end
  for _, node in ipairs(arm.nodes) do
    if not simplify.is_pure(node) and node.op ~= "get" then return edge end
  end
  return arm.exits[1]
end

---Turns a short `if` into selections, which vectors can do.
---@param g ea.Graph
---@param block ea.Block
---@return boolean changed
local function flatten_branch(g, block)
  if not block.test or block.test.op == "index" then return false end
  local yes, no = through_arm(block.exits[1]), through_arm(block.exits[2])
  if yes.to ~= no.to then return false end
  for _, edge in ipairs({ yes, no }) do
    if edge.from ~= block then
      take_nodes(block, edge.from)
      edge.from.exits = {}
    end
  end
  g.block = block
  for k = 1, #yes do
    yes[k] = g:apply("select", block.test, yes[k], no[k])
  end
  filter(yes.to.entries, function(edge) return edge ~= no end)
  block.test, block.exits, yes.from = nil, { yes }, block
  return true
end

---@param g ea.Graph
local function drop_unused(g)
  local used, queue = {}, {}
  local function use(node)
    if not used[node] then
      used[node], queue[#queue + 1] = true, node
    end
  end
  g:each(function(node)
    if EFFECTS[node.op] then use(node) end
  end)
  for _, block in ipairs(g.blocks) do
    if block.test then use(block.test) end
  end
  for _, node in ipairs(queue) do
    for _, input in ipairs(graph.inputs(node)) do
      use(input)
    end
  end
  for _, block in ipairs(g.blocks) do
    filter_parameters(block, function(node) return used[node] end)
    filter(block.nodes, function(node) return used[node] end)
  end
end

---@param g ea.Graph
function simplify.run(g)
  repeat
    repeat
      order_blocks(g)
    until not fold(g)
    drop_unused(g)
    local changed = false
    for _, block in ipairs(g.blocks) do
      while flatten_branch(g, block) or join_straight(block) do
        changed = true
      end
    end
  until not changed
end

return simplify
