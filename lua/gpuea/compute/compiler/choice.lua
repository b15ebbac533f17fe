-- Lets one variable hold a row, a list or a table from any of a kernel's arrays. The value's tag
-- says which array. A loop may give a variable another one further down, so what is done with such
-- a value is put off until the whole function has been read.
local graph = require("gpuea.compute.compiler.graph")
local tables = require("gpuea.base.tables")
local value = require("gpuea.compute.compiler.value")

local choice = {}

---The second argument says whether the value may also be nil or the like.
---@alias ea.Expansion fun(arrays: ea.Parameter[], doubtful: boolean): ea.Node?

---@param array ea.Parameter
---@return integer
function choice.tag_of(array) return value.OBJECT + array.position end

---@param g ea.Graph
---@param tag ea.Node
---@return ea.Parameter[] arrays that a value with this tag can come from, by position
---@return boolean doubtful
---@return boolean open whether more may turn up while the function is being read
function choice.candidates(g, tag)
  local found, doubtful, open, seen, queue = {}, false, false, { [tag] = true }, { tag }
  for _, node in ipairs(queue) do
    local array = node.value and g.arrays[node.value]
    found[#found + 1] = array
    doubtful = doubtful or not array and node.op ~= "select" and node.op ~= "parameter"
    open = open or node.op == "tag" or node.op == "parameter" and graph.heads_loop(node.block)
    local sources = node.op == "tag" and tables.pluck(node.cell.items, "tag")
      or node.op == "select" and { node[2], node[3] }
      or node.op == "parameter" and graph.inputs(node)
    for _, source in ipairs(sources or {}) do
      queue[#queue + 1], seen[source] = not seen[source] and source or nil, true
    end
  end
  table.sort(found, function(a, b) return a.position < b.position end)
  return found, doubtful, open
end

---@param g ea.Graph
---@param v ea.Value
---@return boolean # whether it may be a whole list on the device
function choice.may_be_list(g, v)
  return tables.any(choice.candidates(g, v.tag), function(array) return not array.columns end)
end

---Does something with a value, as soon as its possible arrays are known.
---@param g ea.Graph
---@param of ea.Value
---@param expand ea.Expansion
---@param stores? boolean
---@return ea.Node # what `expand` returns, or a node that stands for it
function choice.with_arrays(g, of, expand, stores)
  local array = of.tag.value and g.arrays[of.tag.value]
  if array then
    array.written = array.written or stores
    return expand({ array }, false) --[[@as ea.Node]]
  end
  g.defers = true
  return g:append({ op = "deferred", tag = of.tag, expand = expand, stores = stores })
end

---@param g ea.Graph
---@param tag ea.Node
---@param arrays ea.Parameter[]
---@param node_of fun(array: ea.Parameter): ea.Node
---@return ea.Node # the node of the array that the tag names
function choice.select(g, tag, arrays, node_of)
  local chosen = node_of(arrays[#arrays])
  for k = #arrays - 1, 1, -1 do
    local test = g:apply("eq", tag, choice.tag_of(arrays[k]))
    chosen = g:apply("select", test, node_of(arrays[k]), chosen)
  end
  return chosen
end

---Makes a load or a store in a branch for each array. It is `guarded`, so that it stays there.
---@param g ea.Graph
---@param tag ea.Node
---@param arrays ea.Parameter[]
---@param access fun(array: ea.Parameter): ea.Node
---@return ea.Node # what was loaded
function choice.branch(g, tag, arrays, access)
  if not arrays[2] then return access(arrays[1]) end
  local edges, results = {}, {}
  for k, array in ipairs(arrays) do
    local taken, otherwise = g:leave(arrays[k + 1] and g:apply("eq", tag, choice.tag_of(array)))
    g:open({ taken })
    results[k] = access(array)
    results[k].guarded, edges[k] = true, (g:leave())
    if otherwise then g:open({ otherwise }) end
  end
  g:open(edges)
  return g:parameter(results)
end

---Rows that are laid out alike and only read need no branch, as the choice can be of an address.
---@param g ea.Graph
---@param arrays ea.Parameter[]
---@return ea.Parameter? # one that stands for all of its `members`
function choice.as_one(g, arrays)
  local first, key = arrays[1], table.concat(tables.pluck(arrays, "position"), " ")
  if not arrays[2] then return nil end
  local one = { members = arrays, type = first.type, columns = true, group = 0, aligned = true }
  for _, array in ipairs(arrays) do
    if array.written or array.type ~= first.type or not array.columns or array.group ~= 0 then
      return nil
    end
    one.aligned = one.aligned and (array.pitch or 1) % 4 == 0
  end
  for _, array in ipairs(arrays) do
    array.read, array.other_rows = true, true
  end
  g.arrays[key] = g.arrays[key] or one
  return g.arrays[key]
end

---@param g ea.Graph
---@param block ea.Block which may become several
local function expand_in(g, block)
  local nodes, test, exits = block.nodes, block.test, block.exits
  table.insert(g.blocks, block)
  g.block, g.loop, block.nodes = block, block.loop, {}
  for _, node in ipairs(nodes) do
    if node.op == "deferred" then
      g.place = node.place
      node.same = node.expand(node.arrays, node.doubtful)
      if node.same and not node.same.value then node.same.label = node.same.label or node.label end
    else
      node.block = g.block
      table.insert(g.block.nodes, node)
    end
  end
  g.block.test, g.block.exits = test, exits
  for _, edge in ipairs(exits) do
    edge.from = g.block
  end
end

---Does all that has been put off.
---@param g ea.Graph
function choice.finish(g)
  if not g.defers then return end
  g:each(function(node)
    if node.op ~= "deferred" then return end
    node.arrays, node.doubtful = choice.candidates(g, node.tag)
    for _, array in ipairs(node.stores and node.arrays or {}) do
      array.written = true
    end
  end)
  local blocks, current, last = g.blocks, g.block, nil
  g.blocks = {}
  for _, block in ipairs(blocks) do
    expand_in(g, block)
    if block == current then last = g.block end
  end
  g.block, g.loop = last, nil
end

return choice
