-- Keeps whole numbers in integers, where types.lua has left them in doubles because it follows no
-- sum around a loop. A discrete objective is mostly such sums, and integers are faster.
--
-- Each whole node gets a bound on its magnitude. Around a loop, a value that is only passed on or
-- has bounded terms added to it cannot exceed the largest start plus all the terms of all the runs.
local graph = require("gpuea.compute.compiler.graph")
local tables = require("gpuea.base.tables")
local types = require("gpuea.compute.compiler.types")

local integers = {}

local PASSES_ON =
  graph.set("parameter select get content neg abs min max min_or_first max_or_first")
local SUMS = graph.set("add sub")
local INT_LIMIT, EXACT_LIMIT = 2 ^ 31 - 1, 2 ^ 53

---@alias ea.Bounds table<ea.Node, number> infinite for what may not be whole

---@param node ea.Node
---@param bounds ea.Bounds
---@return number? # nil if it depends on a node that has no bound yet
local function bound_of(node, bounds)
  if node.type == "int" then return math.max(-node.low, node.high) end
  if node.value then return node.value % 1 == 0 and math.abs(node.value) or math.huge end
  if node.op == "data" then
    local most = math.max(-node.column.low, node.column.high)
    return node.column.whole and most <= INT_LIMIT and most or math.huge
  end
  if not (PASSES_ON[node.op] or SUMS[node.op] or node.op == "mul") then return math.huge end
  local bound, waits = node.op == "mul" and 1 or 0, false
  for _, source in ipairs(types.sources(node)) do
    local own = bounds[source]
    waits, own = waits or not own, own or 0
    bound = PASSES_ON[node.op] and math.max(bound, own)
      or SUMS[node.op] and bound + own
      or bound * math.max(own, 1)
  end
  return (bound == math.huge or not waits) and bound or nil
end

---Finds the nodes without a bound that are each fed by bounded nodes and by one path of the others.
---@param open ea.Node[]
---@param bounds ea.Bounds
---@return table<ea.Node, boolean>
local function find_tallies(open, bounds)
  local tallies = {}
  for _, node in ipairs(open) do
    tallies[node] = PASSES_ON[node.op] or SUMS[node.op] and (bounds[node[1]] or bounds[node[2]])
  end
  repeat
    local changed = false
    for _, node in ipairs(open) do
      for _, source in ipairs(tallies[node] and types.sources(node) or {}) do
        if not (bounds[source] or tallies[source]) then
          tallies[node], changed = false, true
        end
      end
    end
  until not changed
  return tallies
end

---Only a loop's parameters and local tables carry a value from one iteration to the next.
---@param node ea.Node
---@param tallies table<ea.Node, boolean>
---@param stored boolean whether a local table holds one of them
---@return number # the most times that one value can pass through the node
local function most_passes(node, tallies, stored)
  local passes, loop = 1, node.block.loop
  while loop do
    local carries = stored or tables.any(loop.head.parameters, function(p) return tallies[p] end)
    passes, loop = passes * (carries and types.most_trips(loop) or 1), loop.parent
  end
  return passes
end

---@param open ea.Node[]
---@param bounds ea.Bounds
---@return boolean changed
local function bound_tallies(open, bounds)
  local tallies, start, growth, found = find_tallies(open, bounds), 0, 0, false
  local stored = tables.any(open, function(node) return node.op == "get" and tallies[node] end)
  for _, node in ipairs(open) do
    for _, source in ipairs(tallies[node] and types.sources(node) or {}) do
      local own = bounds[source] or 0
      if SUMS[node.op] and own > 0 then
        growth = growth + own * most_passes(node, tallies, stored)
      end
      if not SUMS[node.op] then start = math.max(start, own) end
    end
  end
  for _, node in ipairs(open) do
    if tallies[node] then
      bounds[node], found = start + growth, true
    end
  end
  return found
end

---@param g ea.Graph
---@return ea.Node[]
local function list_nodes(g)
  local nodes = {}
  for _, constant in pairs(g.constants) do
    table.insert(nodes, constant)
  end
  g:each(function(node) table.insert(nodes, node) end)
  for _, made in ipairs(g.tables) do
    for _, cell in ipairs(made.cells) do
      table.insert(nodes, cell.content)
    end
  end
  return nodes
end

---Changes types and nothing else, so it comes after all proofs. A zero loses its sign.
---@param g ea.Graph
function integers.find(g)
  local open, bounds = list_nodes(g), {}
  repeat
    local left = {}
    for _, node in ipairs(open) do
      bounds[node] = bounds[node] or bound_of(node, bounds)
      if not bounds[node] then table.insert(left, node) end
    end
    local progress = #left < #open or bound_tallies(left, bounds)
    open = left
  until not progress
  g:each(function(node)
    local bound = bounds[node] or math.huge
    if node.type ~= "int" and bound <= EXACT_LIMIT then
      node.type = bound <= INT_LIMIT and "int" or "long"
    end
    -- A size in the source lets the C compiler unroll a loop, and keep a short list in registers.
    local is_size = node.op == "data" and node.type == "int" and node.exact_data
    if is_size and node.low == node.high then node.value = node.low end
  end)
end

return integers
