-- Gives every node a type and a range:
--   int    proved to be a 32-bit integer
--   exact  a double, as in Lua, because an index, a count or a comparison depends on it
--   real   anything else, in the problem's precision
--   long   a 64-bit integer, which only integers.lua gives
-- Ranges come from the captured data as it is now. They prove indices, and size local tables.
local graph = require("gpuea.compute.compiler.graph")
local value = require("gpuea.compute.compiler.value")

local types = {}

local RANK = { int = 1, exact = 2, real = 3 }
-- These say how exactly a value is wanted. The second also applies to the items of lists of reals.
local COMPARED, COUNTED = 1, 2
local LOOP_LIMIT, PATIENCE = 2 ^ 30, 4
local MAX_STORAGE, LEAST_GUESS, BLIND_GUESS = 16384, 256, 1024 -- items of local tables
types.MAX_GROWN = 2 ^ 24 -- items of a list that grows

local CARRIES = graph.set([[parameter select get content add sub mul div mod neg abs min max
  min_or_first max_or_first floor ceil quotient root sqrt pow exp log log2 log10 fmod ldexp]])
local KEEPS_WHOLE = graph.set("add sub mul neg parameter")
local COMPARES = graph.set("lt le eq floor ceil fmod")
local COUNTS =
  graph.set([[gene data load check fit slot room tag get length count new index mod tobit]])

---Lists the values that flow into a node, without those that only choose among them.
---@param node ea.Node
---@return ea.Node[]
function types.sources(node)
  if node.op == "select" then return { node[2], node[3] } end
  if node.op == "get" then return { node.cell.content } end
  if node.op == "content" then return node end
  return (node.op == "parameter" or graph.PURE[node.op]) and graph.inputs(node) or {}
end

---@param g ea.Graph
local function reset(g)
  g.grows = false
  for _, made in ipairs(g.tables) do
    for _, cell in ipairs(made.cells) do
      cell.puts, cell.capacity, cell.growth, cell.guessed = {}, 0, 0, false
      cell.grows, cell.only_appended = false, true
      -- It stands for all that is stored, so that no read need look at every store.
      cell.content = { op = "content", want = 0, type = "int", low = 0, high = 0 }
    end
  end
  g:each(function(node)
    node.type, node.want, node.rough, node.changes = nil, 0, nil, 0
    if node.op == "put" then
      if not node.moves then table.insert(node.cell.puts, node) end
      table.insert(node.cell.content, node[4])
    end
  end)
  for _, node in pairs(g.constants) do
    local x = node.value
    node.type = x % 1 == 0 and x >= -2 ^ 31 and x < 2 ^ 31 and 1 / x ~= -math.huge and "int"
      or "exact"
    node.minus_zero = x == 0 and 1 / x < 0
    node.low, node.high = x == x and x or -math.huge, x == x and x or math.huge
  end
end

---What is computed from genes has their precision, however it is used.
---@param g ea.Graph
local function find_rough(g)
  repeat
    local changed = false
    g:each(function(node)
      local rough = node.op == "gene" and not node.range
        or node.op == "load" and node.array.type ~= "integer"
      for _, source in ipairs(types.sources(node)) do
        rough = rough or source.rough
      end
      if node.op == "put" then
        node, rough = node.cell.content, node[4].rough
      end
      if rough and not node.rough and node.op ~= "tobit" then
        node.rough, changed = true, true
      end
    end)
  until not changed
end

---@param g ea.Graph
local function find_wants(g)
  local queue, exact_columns = {}, {}
  local function want(node, level)
    if node.value or node.want >= level then return end
    node.want = level
    if node.column and (level == COUNTED or node.column.whole or node[1].value) then
      exact_columns[node.column] = true
    end
    if CARRIES[node.op] and not node.rough then queue[#queue + 1] = node end
  end
  g:each(function(node)
    for k, operand in ipairs(node) do
      local addresses = COUNTS[node.op] or (node.op == "put" or node.op == "store") and k <= 2
      want(operand, addresses and COUNTED or COMPARES[node.op] and COMPARED or 0)
    end
    if node.whole then want(node, COUNTED) end
  end)
  for _, node in ipairs(queue) do
    for _, source in ipairs(types.sources(node)) do
      want(source, node.want)
    end
  end
  g:each(
    function(node)
      node.exact_data = node.column and (node.column.counts or exact_columns[node.column])
    end
  )
end

---@param ... number
---@return number low
---@return number high
local function span(...) return math.min(...), math.max(...) end

---Each gives an operation's range for finite operands, and whether integers give an integer.
---@type table<string, fun(a: ea.Node, b: ea.Node): number?, number?, boolean?>
local RANGE = {
  add = function(a, b) return a.low + b.low, a.high + b.high, true end,
  sub = function(a, b) return a.low - b.high, a.high - b.low, true end,
  -- An integer has no -0.
  neg = function(a) return -a.high, -a.low, a.low > 0 or a.high < 0 end,
  mul = function(a, b)
    local low, high = span(a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high)
    local function zero_by_negative(p, q) return p.low <= 0 and p.high >= 0 and q.low < 0 end
    return low, high, a == b or not (zero_by_negative(a, b) or zero_by_negative(b, a))
  end,
  div = function(a, b)
    if b.low > 0 or b.high < 0 then
      return span(a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high)
    end
  end,
  quotient = function(a, b) return math.floor(a.low / b.high), math.floor(a.high / b.low), true end,
  mod = function(a, b)
    if a.type == "int" and b.type == "int" and b.low > 0 then return 0, b.high - 1, true end
  end,
  abs = function(a) return math.max(a.low, -a.high, 0), math.max(-a.low, a.high), true end,
  min = function(a, b) return math.min(a.low, b.low), math.min(a.high, b.high), true end,
  max = function(a, b) return math.max(a.low, b.low), math.max(a.high, b.high), true end,
  floor = function(a) return math.floor(a.low), math.floor(a.high), not a.minus_zero end,
  ceil = function(a)
    return math.ceil(a.low), math.ceil(a.high), a.type == "int" or a.low >= 0 and not a.minus_zero
  end,
  sqrt = function(a)
    if a.low >= 0 then return math.sqrt(a.low), math.sqrt(a.high) end
  end,
}
RANGE.min_or_first, RANGE.max_or_first, RANGE.root = RANGE.min, RANGE.max, RANGE.sqrt

---@param node ea.Node with its type and range
---@return boolean # whether it may be -0, which no integer can hold
local function may_be_minus_zero(node)
  local op, a, b = node.op, node[1], node[2]
  if node.type == "int" or node.low > 0 or node.high < 0 then return false end
  if op == "data" then return node.column.minus_zero end
  if op == "add" then return a.minus_zero and b.minus_zero end
  if op == "sub" or op == "sqrt" then return a.minus_zero end
  if op == "mul" or op == "div" then
    return a.minus_zero or b.minus_zero or b.low < 0 or a.low < 0 and b.low == 0
  end
  if op == "min" or op == "max" then return a.minus_zero or b.minus_zero end
  return op ~= "draw" and op ~= "abs" and op ~= "root"
end

---@param node ea.Node
---@return boolean
local function is_bounded(node) return node.high - node.low < math.huge end

---@param node ea.Node
---@return string type
---@return number? low
---@return number? high
local function infer_arithmetic(node)
  local bounded, integers, low, high, closed = true, true, nil, nil, nil
  for _, operand in ipairs(node) do
    if operand.type == "real" then return "real" end
    bounded, integers = bounded and is_bounded(operand), integers and operand.type == "int"
  end
  if bounded and RANGE[node.op] then
    low, high, closed = RANGE[node.op](node[1], node[2])
  end
  local whole = closed and (integers or node.op == "floor" or node.op == "ceil")
  if whole and low >= -2 ^ 31 and high < 2 ^ 31 then return "int", low, high end
  if node.want > 0 and CARRIES[node.op] then return "exact", low, high end
  return "real"
end

---@param node ea.Node
---@return string type
---@return number? low
---@return number? high
local function infer_choice(node)
  local kind, low, high = "int", math.huge, -math.huge
  for _, source in ipairs(types.sources(node)) do
    if source.type then
      kind = RANK[source.type] > RANK[kind] and source.type or kind
      low, high = math.min(low, source.low), math.max(high, source.high)
    end
  end
  -- Vectors of individuals hold only reals.
  local by_genes = node.op == "select" and node[1].rough and node.want < COUNTED
  if kind == "real" or by_genes or kind == "exact" and node.want == 0 then return "real" end
  return kind, low, high
end

---@type table<string, fun(node: ea.Node): string, number?, number?>
local INFER = { parameter = infer_choice, select = infer_choice, get = infer_choice }

function INFER.gene(node)
  if not node.range then return "real" end
  return "int", node.range[1], node.range[2]
end

INFER.operand = INFER.gene

function INFER.tag() return "int", 0, value.LAST_TAG end

function INFER.individual(node) return "int", 1, node.count end
INFER.problem = INFER.individual

function INFER.new() return "int", 0, MAX_STORAGE end

---@param cell ea.Cell
---@return integer # its greatest index
function types.limit(cell) return cell.grows and types.MAX_GROWN or cell.capacity end

function INFER.length(node) return "int", 0, types.limit(node.cell) end

function INFER.slot(node) return "int", 0, types.limit(node.cell) + 1 end

function INFER.check(node) return "int", node[2].low, math.max(node[2].low, node[3].high) end

function INFER.lt() return "int", 0, 1 end

INFER.room, INFER.fit, INFER.le, INFER.eq = INFER.length, INFER.check, INFER.lt, INFER.lt
INFER.count = INFER.length
INFER.put, INFER.store, INFER.require, INFER.result = INFER.lt, INFER.lt, INFER.lt, INFER.lt

function INFER.load(node)
  if node.array.type ~= "integer" then return "real" end
  return "int", -2 ^ 31, 2 ^ 31 - 1
end

function INFER.draw(node)
  if node.normal or node.want < COUNTED then return "real" end
  return "exact", 0, 1 - 2 ^ -53
end

function INFER.argument(node)
  local parameter = node.parameter
  if parameter.type then
    local rows = math.min(parameter.rows or LOOP_LIMIT, LOOP_LIMIT - (parameter.open and 1 or 0))
    return "int", parameter.open and 1 or rows, rows
  end
  if parameter.declared then return "int", 1 - LOOP_LIMIT, LOOP_LIMIT - 1 end
  if node.want == 0 then return "real" end
  if parameter.whole and node.want == COUNTED then return "int", 1 - LOOP_LIMIT, LOOP_LIMIT - 1 end
  return "exact"
end

function INFER.columns() return "int", 1, LOOP_LIMIT - 1 end

function INFER.data(node)
  local column = node.column
  if not node.exact_data then return "real" end
  if column.unbounded then return "exact" end
  return column.whole and column.low >= -2 ^ 31 and column.high < 2 ^ 31 and "int" or "exact",
    column.low,
    column.high
end

function INFER.index(node)
  local from, to, step = node[1], node[2], node[3]
  for _, bound in ipairs(node) do
    if bound.low <= -LOOP_LIMIT or bound.high >= LOOP_LIMIT then return "exact" end
  end
  if from.type ~= "int" or step.type ~= "int" or step.low <= 0 and step.high >= 0 then
    return "exact"
  end
  if step.low > 0 then return "int", from.low, math.max(from.low, math.floor(to.high)) end
  return "int", math.min(from.high, math.ceil(to.low)), from.high
end

for _, name in ipairs(graph.BITS) do
  INFER[name] = function(node)
    local a, b = node[1], node[2]
    if name == "tobit" and a.type == "int" then return "int", a.low, a.high end
    if name == "band" and (a.low >= 0 or b.low >= 0) then
      return "int",
        0,
        math.min(a.low >= 0 and a.high or math.huge, b.low >= 0 and b.high or math.huge)
    end
    if name == "rshift" and a.low >= 0 then return "int", 0, a.high end
    return "int", -2 ^ 31, 2 ^ 31 - 1
  end
end

---@param loop ea.Loop
---@return number # the most times that its body can run
function types.most_trips(loop)
  local index = loop.index
  if not index then return math.huge end
  if index.type ~= "int" then -- one more, for the rounding of the steps
    local step = math.max(index[3].low, -index[3].high, 0)
    local trips = math.max(index[2].high - index[1].low, index[1].high - index[2].low) / step + 2
    return trips < math.huge and math.floor(trips) or math.huge
  end
  return math.floor(
    (index.high - index.low) / math.min(math.abs(index[3].low), math.abs(index[3].high))
  ) + 1
end

---@param node ea.Node
---@param outer? ea.Loop
---@return number # the most times that it runs in one iteration of `outer`
local function most_runs(node, outer)
  local runs, loop = 1, node.block.loop
  while loop and loop ~= outer do
    runs, loop = runs * types.most_trips(loop), loop.parent
  end
  return runs
end

---@param put ea.Node
---@return boolean # whether it stores something other than nil at `#t + 1`
local function appends(put)
  local index = put[2].op == "room" and put[2][1] or put[2]
  local length = index.op == "add" and index[2].value == 1 and index[1]
  local own = length and length.op == "length" and length.cell == put.cell and length[1] == put[1]
  return own and (put[3].value or value.NIL) ~= value.NIL
end

---Where the indices have no known limit, as in `t[#t + 1]`, the number of stores is a good guess.
---If that may be too little, the list grows as needed. So do the lists that are then as long.
---@param g ea.Graph
---@param cell ea.Cell
---@return boolean changed
local function size_cell(g, cell)
  local needed, picked, stores, endless, grew = 0, 0, 0, false, cell.grows
  for _, put in ipairs(cell.puts) do
    local index, runs = put[2].op == "room" and put[2][1] or put[2], most_runs(put, cell.table.home)
    needed = math.max(needed, math.floor(index.high))
    picked = math.max(picked, appends(put) and 0 or math.floor(index.high))
    cell.only_appended = cell.only_appended and appends(put)
    stores, endless = stores + (runs < math.huge and runs or 0), endless or runs == math.huge
  end
  cell.growth = cell.growth + (needed > cell.capacity and 1 or 0)
  cell.guessed = cell.guessed or needed > MAX_STORAGE or cell.growth > 2 * PATIENCE
  if cell.guessed then
    local large = stores > MAX_STORAGE
    needed = large and g.grows and BLIND_GUESS
      or math.max(stores, endless and BLIND_GUESS or LEAST_GUESS)
    local short = large and g.grows or not large and (endless or picked > needed)
    cell.grows = grew or short and not g.fixed_rooms
    g.grows = g.grows or cell.grows
  end
  needed = math.min(needed, MAX_STORAGE)
  local changed = needed > cell.capacity or cell.grows ~= grew
  cell.capacity = math.max(cell.capacity, needed)
  return changed
end

---@param content ea.Node
---@param stored ea.Node
---@return boolean changed
local function take_in(content, stored)
  local kind, low, high = content.type, content.low, content.high
  content.type = RANK[stored.type] > RANK[kind] and stored.type or kind
  content.low, content.high = math.min(low, stored.low), math.max(high, stored.high)
  return content.type ~= kind or content.low ~= low or content.high ~= high
end

---Trusted code has no integer that overflows or depends on the sign of zero.
---@param node ea.Node
---@return boolean
local function stays_whole(node)
  if not KEEPS_WHOLE[node.op] then return false end
  for _, source in ipairs(types.sources(node)) do
    if source.type and source.type ~= "int" then return false end
  end
  return true
end

---@param node ea.Node
---@param trusted? boolean
---@return boolean changed
local function update(node, trusted)
  local kind, low, high = (INFER[node.op] or infer_arithmetic)(node)
  local restless = node.changes > 2 * PATIENCE and (node.op == "parameter" or node.op == "get")
  if trusted and (kind == "int" and node.op == "load" or stays_whole(node)) then
    local most = LOOP_LIMIT - 1
    low, high = not restless and low or -most, not restless and high or most
    kind, low, high =
      "int", math.min(math.max(low, -most), most), math.max(math.min(high, most), -most)
  elseif restless then
    kind, low, high = (kind == "real" or node.want == 0) and "real" or "exact", nil, nil
  end
  low, high = low or -math.huge, high or math.huge
  local changed = kind ~= node.type or low ~= node.low or high ~= node.high
  node.type, node.low, node.high = kind, low, high
  node.changes, node.minus_zero = node.changes + (changed and 1 or 0), may_be_minus_zero(node)
  return changed
end

---@param g ea.Graph
function types.infer(g)
  reset(g)
  find_rough(g)
  find_wants(g)
  repeat
    local changed = false
    g:each(function(node)
      changed = update(node, g.trusted) or changed
      changed = node.op == "put" and take_in(node.cell.content, node[4]) or changed
    end)
    for _, made in ipairs(g.tables) do
      for _, cell in ipairs(made.cells) do
        changed = size_cell(g, cell) or changed
      end
    end
  until not changed
end

---Counts the instances of each local table.
---@param g ea.Graph
---@return string? place where they become too large for a thread's stack
function types.count_instances(g)
  local total, place = 0, nil
  for _, made in ipairs(g.tables) do
    made.instances = nil
  end
  g:each(function(node)
    if node.op ~= "new" then return end
    local made, count = node.table, most_runs(node, node.table.home)
    if not made.held then count = math.max(#node + 1 - (made.instances or 0), 0) end
    made.instances, total = (made.instances or 0) + count, total + count
    for _, cell in ipairs(made.cells) do
      total = total + (cell.capacity > 0 and count * cell.capacity or 0)
    end
    place = place or total > MAX_STORAGE and node.place or nil
  end)
  return place
end

---Refuses the local tables that cannot be stored.
---@param g ea.Graph
function types.size_tables(g)
  g:each(function(node)
    local index = node.op == "room" and node[1]
    if
      index
      and index.low < 0
      and (index.value or index.op == "index" and index[3].value == 1 and index[1].value)
    then
      g.place = node.place
      g:refuse("a local table with a negative index")
    end
  end)
  local place = types.count_instances(g)
  if not place then return end
  g.place = place
  g:refuse("local tables that may hold over %d items", MAX_STORAGE)
end

return types
