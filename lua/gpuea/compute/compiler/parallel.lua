-- Finds the parallelism in a function: the loops that a team of threads can share out, and whether
-- a CPU vector can hold several individuals.
local graph = require("gpuea.compute.compiler.graph")
local types = require("gpuea.compute.compiler.types")

local parallel = {}

local WARP, GATHER_COST, UNKNOWN_TRIPS, GROWN_TRIPS = 32, 20, 16, 512
local CHANGED_TERMS = 8 -- that a loop of separable.lua is worth

local COSTS = {
  div = 8,
  mod = 10,
  quotient = 10,
  sqrt = 8,
  root = 8,
  rsqrt = 4,
  pow = 60,
  draw = 30,
  require = 2,
  check = 3,
}
for name in
  pairs(graph.set("exp log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh fmod"))
do
  COSTS[name] = 25
end

local EXTREMES = graph.set("least greatest")
local LINEAR = graph.set("add sub mul")
local GATHERS = { add = "sum", sub = "sum", mul = "product", min = "least", max = "greatest" }
GATHERS.min_or_first, GATHERS.max_or_first = "least", "greatest"

---Gives each loop its `blocks`, those of inner loops included, and its `inner` loops.
---@param g ea.Graph
---@return table # the same for the whole function
local function list_loops(g)
  local top = { inner = {}, blocks = g.blocks }
  for _, block in ipairs(g.blocks) do
    local loop = block.loop
    if loop and loop.head == block then
      loop.inner, loop.blocks, loop.amid_growth = {}, {}, g.grows
      table.insert((loop.parent or top).inner, loop)
    end
    while loop do
      table.insert(loop.blocks, block)
      loop = loop.parent
    end
  end
  return top
end

---@param loop ea.Loop
---@param visit fun(node: ea.Node)
local function each_in(loop, visit)
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(block == loop.head and {} or block.parameters) do
      visit(node)
    end
    for _, node in ipairs(block.nodes) do
      visit(node)
    end
  end
end

---@param loop ea.Loop
---@param parameter ea.Node
---@return table<ea.Node, true> # all in the loop that is computed from it
local function dependants(loop, parameter)
  local chain = { [parameter] = true }
  each_in(loop, function(node)
    for _, input in ipairs(graph.inputs(node)) do
      chain[node] = chain[node] or chain[input]
    end
  end)
  return chain
end

---Finds the reduction that combines a loop-carried variable from several threads, if there is one.
---@param loop ea.Loop
---@param parameter ea.Node
---@return string?
local function gathering(loop, parameter)
  local chain, how, sound = dependants(loop, parameter), nil, true
  each_in(loop, function(node)
    local inputs, linked = graph.inputs(node), 0
    for _, input in ipairs(inputs) do
      linked = linked + (chain[input] and 1 or 0)
    end
    if linked == 0 then return end
    local chooses = node.op == "parameter" and linked == #inputs
      or node.op == "select" and linked == 2 and not chain[node[1]]
    local adds = linked == 1 and not (node.op == "sub" and chain[node[2]]) and GATHERS[node.op]
    how = how or adds or nil
    for _, input in
      ipairs(node.type == "exact" and (adds == "sum" or adds == "product") and inputs or {})
    do
      sound = sound and (chain[input] or input.type == "int") -- in any order, these add up the same
    end
    sound = sound and node.type == parameter.type and (chooses or adds == how and how ~= nil)
  end)
  for _, block in ipairs(loop.blocks) do
    sound = sound and not chain[block.test]
  end
  for _, other in ipairs(loop.head.parameters) do
    for k, input in ipairs(graph.inputs(other)) do
      sound = sound and (k == 1 or (chain[input] or false) == (other == parameter))
    end
  end
  return sound and how or nil
end

---@param node ea.Node
---@param loop ea.Loop
---@return boolean # whether no two iterations give it the same value
local function differs(node, loop)
  if node == loop.index then return true end
  if node.op == "check" or node.op == "assume" then return differs(node[1], loop) end
  if not LINEAR[node.op] or node.type == "real" then return false end
  for k = 1, 2 do
    local other = node[3 - k]
    local fixed = not (other.block and graph.within(other.block.loop, loop))
      or other.op == "data" and other[1].value
    if fixed and (node.op ~= "mul" or other.low >= 1) and differs(node[k], loop) then
      return true
    end
  end
  return false
end

---Says whether no iteration writes what another one reads or writes.
---@param loop ea.Loop
---@return boolean
local function keeps_apart(loop)
  local apart, accesses = true, {}
  each_in(loop, function(node)
    local made = node.op == "put" and node.cell.table or node.table
    if made and not graph.within(made.home, loop) then apart = false end
    if node.array then
      accesses[node.array] = accesses[node.array] or {}
      table.insert(accesses[node.array], node)
      accesses[node.array].written = accesses[node.array].written or node.op == "store"
    end
  end)
  for _, nodes in pairs(accesses) do
    local by = { differs(nodes[1][1], loop), differs(nodes[1][2], loop) }
    for _, node in ipairs(nodes) do
      by = { by[1] and node[1] == nodes[1][1], by[2] and node[2] == nodes[1][2] }
    end
    apart = apart and (by[1] or by[2] or not nodes.written)
  end
  return apart
end

---A NaN makes `math.min(least, v)` start afresh, which threads cannot do apart. They watch for one,
---and the loop is then run again in order, so it must not store.
---@param loop ea.Loop
---@return boolean possible
local function watch_for_nan(loop)
  local stores = false
  loop.watched = nil
  each_in(loop, function(node) stores = stores or node.op == "store" end)
  for _, parameter in ipairs(loop.head.parameters) do
    local extreme = parameter.type ~= "int" and EXTREMES[parameter.gathering]
    local chain = extreme and dependants(loop, parameter) or {}
    for node in pairs(chain) do
      if GATHERS[node.op] and chain[node[1]] then
        loop.watched = loop.watched or {}
        loop.watched[node] = true
      end
    end
  end
  return not (stores and loop.watched)
end

---@param loop ea.Loop
---@return boolean
function parallel.can_share(loop)
  if not loop.index or loop.index.type ~= "int" or not keeps_apart(loop) then return false end
  for _, block in ipairs(loop.blocks) do
    local stays = block.exits[1] ~= nil
    for _, edge in ipairs(block == loop.head and {} or block.exits) do
      stays = stays and graph.within(edge.to.loop, loop)
    end
    if not stays then return false end
  end
  for _, parameter in ipairs(loop.head.parameters) do
    parameter.gathering = gathering(loop, parameter)
    if not parameter.gathering then return false end
  end
  return watch_for_nan(loop)
end

---@param loop ea.Loop
---@return number # about how often its body runs
local function usual_trips(loop)
  local index = loop.index
  if loop.first_sum then return CHANGED_TERMS end
  if not index or types.most_trips(loop) > 2 ^ 29 and index[2].low < index[2].high then
    return UNKNOWN_TRIPS
  end
  local function middle(node) return (node.low + node.high) / 2 end
  local trips = (middle(index[2]) - middle(index[1])) / middle(index[3]) + 1
  local over_grown = loop.amid_growth and index[1].low + index[2].low < 2 ^ 16 and trips > 2 ^ 16
  if over_grown then return GROWN_TRIPS end -- the range of such a list's length is no guide
  return trips >= 0 and math.min(trips, 2 ^ 31) or 1
end

---Counts a loop's operations: for one thread, for a warp and for a team without limit. It is marked
---as shared if that takes a warp less time than sharing out its inner loops does.
---@param loop table
---@return {alone: number, warp: number, team: number, widest: number}
local function measure(loop)
  local own, trips = 1, loop.head and usual_trips(loop) or 1
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(block.loop == (loop.head and loop) and block.nodes or {}) do
      own = own + (COSTS[node.op] or 1)
    end
  end
  local once = { alone = own, warp = own, team = own, widest = 0 }
  for _, inner in ipairs(loop.inner) do
    local cost = measure(inner)
    once.alone, once.warp, once.team =
      once.alone + cost.alone, once.warp + cost.warp, once.team + cost.team
    once.widest = math.max(once.widest, cost.widest)
  end
  local alone, shared = trips * once.alone, math.ceil(trips / WARP) * once.alone + GATHER_COST
  loop.shared = loop.head and shared < trips * once.warp and parallel.can_share(loop) or nil
  if loop.shared then
    return { alone = alone, warp = shared, team = once.alone + GATHER_COST, widest = trips }
  end
  return { alone = alone, warp = trips * once.warp, team = trips * once.team, widest = once.widest }
end

---@param loop table
---@param allowed boolean
local function keep_outermost(loop, allowed)
  loop.shared = allowed and loop.shared or nil
  for _, inner in ipairs(loop.inner) do
    keep_outermost(inner, allowed and not loop.shared)
  end
end

---Marks the loops to share out.
---@param g ea.Graph
---@param allowed boolean
---@return number cost in operations
---@return number width see ea_work's `parallelism`
function parallel.loops(g, allowed)
  local top = list_loops(g)
  local cost = measure(top)
  keep_outermost(top, allowed)
  local gain = allowed and cost.alone / cost.team or 1
  return math.min(cost.alone, 1e18), gain < 1.5 and 0 or math.min(cost.widest, 8 * gain)
end

---Marks what depends on the genes as `varying`.
---@param g ea.Graph
local function find_varying(g)
  repeat
    local changed = false
    g:each(function(node)
      local varying = node.op == "gene" or node.op == "get" and node.cell.varying
      for _, input in ipairs(graph.inputs(node)) do
        varying = varying or input.varying
      end
      if varying and node.op == "put" then node.cell.varying = true end
      if varying and not node.varying then
        node.varying, changed = true, true
      end
    end)
  until not changed
end

---Says whether all individuals take the same path through the same items, differing only in reals.
---@param g ea.Graph
---@return boolean
function parallel.across_individuals(g)
  local possible = true
  find_varying(g)
  g:each(function(node)
    for k, input in ipairs(graph.inputs(node)) do
      local takes_reals = node.type == "real"
          and node.op ~= "get"
          and node.op ~= "gene"
          and node.op ~= "data"
        or graph.COMPARISONS[node.op]
        or node.op == "result"
        or node.op == "put" and k == 4
      local fits = takes_reals and input.type == "real"
      if node.op == "select" and k == 1 then fits = takes_reals and graph.COMPARISONS[input.op] end
      possible = possible and (fits or not input.varying)
    end
    possible = possible and node.op ~= "draw"
  end)
  for _, block in ipairs(g.blocks) do
    possible = possible and not (block.test and block.test.varying)
  end
  if not possible then g:each(function(node) node.varying = nil end) end
  return possible
end

return parallel
