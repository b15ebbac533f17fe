-- Finds the loops that add a whole term for each gene, which depends on no other gene. A linear
-- constraint is one. A local search keeps their sums, and then needs only the terms of the genes
-- that a move changes. kernels/optim/walk_view.h has the rest.
local expression = require("gpuea.compute.compiler.expression")
local graph = require("gpuea.compute.compiler.graph")
local parallel = require("gpuea.compute.compiler.parallel")

local separable = {}

local MOST_SUMS = 512
local WHOLE, OF_DATA = graph.set("int long"), graph.set("data check fit")

---@param loop ea.Loop
---@return integer? # how often it runs, if it counts up by ones between constants
local function fixed_trips(loop)
  local index = loop.index
  if not index or index.type ~= "int" or index[3].value ~= 1 then return nil end
  return index[1].value and index[2].value and index.high - index.low + 1 or nil
end

---@param node ea.Node
---@param known table<ea.Node, boolean> at first, the indices of the loops around
---@return boolean # whether it depends only on those and on captured data
local function is_fixed(node, known)
  if known[node] == nil and not node.value then
    known[node] = (graph.PURE[node.op] or OF_DATA[node.op]) and true or false
    for _, operand in ipairs(known[node] and node or {}) do
      known[node] = known[node] and is_fixed(operand, known)
    end
  end
  return known[node] ~= false
end

---@param loop ea.Loop
---@return boolean # whether an iteration reads only its own gene, and nothing else that can change
local function keeps_to_its_gene(loop)
  local known, keeps, outer = {}, true, loop.parent
  while outer do
    known[outer.index or outer], outer = true, outer.parent
  end
  local function check(node)
    local inside = node.block and graph.within(node.block.loop, loop)
    keeps = keeps and (inside or is_fixed(node, known))
  end
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(block.nodes) do
      local at = node.op == "gene" and node[1]
      local is_own = at and at.op == "sub" and at[1] == loop.index and at[2].value == 1
      keeps = keeps and not (node.cell or node.table) and (is_own or not at)
      for _, operand in ipairs(node) do
        check(operand)
      end
    end
    for _, edge in ipairs(block.exits) do
      for _, node in ipairs(graph.within(edge.to.loop, loop) and edge or {}) do
        check(node)
      end
    end
    if block.test then check(block.test) end
  end
  return keeps
end

---@param loop ea.Loop
---@param length integer of the genome
---@return integer? # how many sums it has in one call of the function; nil if it is not separable
local function count_sums(loop, length)
  local is_whole = fixed_trips(loop) == length and loop.index.low == 1
  if not (is_whole and parallel.can_share(loop) and keeps_to_its_gene(loop)) then return nil end
  local count, outer = #loop.head.parameters, loop.parent
  for _, parameter in ipairs(loop.head.parameters) do
    if parameter.gathering ~= "sum" or not WHOLE[parameter.type] then return nil end
  end
  while outer do
    count, outer = count * (fixed_trips(outer) or math.huge), outer.parent
  end
  return count
end

---Gives such loops their `first_sum`.
---@param g ea.Graph
---@param length integer of the genome
---@param taken integer sums that other functions have
---@return integer # with those of this one
function separable.find(g, length, taken)
  for _, block in ipairs(g.blocks) do
    local loop = block.loop
    local count = loop and loop.head == block and count_sums(loop, length)
    if loop and count and count > 0 and taken + count <= MOST_SUMS then
      loop.first_sum, taken = taken, taken + count
      for _, inner in ipairs(loop.blocks) do
        for _, node in ipairs(inner.nodes) do
          node.term_of = node.op == "gene" and loop or nil
        end
      end
    end
  end
  return taken
end

---@param loop ea.Loop
---@return string # the number of its first sum in this pass of the loops around it
local function place_of(loop)
  local place, step, outer = tostring(loop.first_sum), #loop.head.parameters, loop.parent
  while outer do
    place = ("%s + (%s - (%d)) * %d"):format(place, outer.index.code, outer.index.low, step)
    step, outer = step * fixed_trips(outer), outer.parent
  end
  return place
end

---If the sums are known, the loop takes away each changed gene's old term and adds its new one. Its
---body only adds, so the sums change their sign around an old term.
---@param w ea.Writer
---@param loop ea.Loop
function separable.open(w, loop)
  local known, term = w:variable("int", "known"), w:variable("int", "term")
  loop.known, loop.term, loop.index.code = known, term, w:variable("int", loop.index.label)
  w:line("%s = ea_has_sum(x, %s);", known, place_of(loop))
  for k, sum in ipairs(loop.head.parameters) do
    sum.start = w:variable(sum.type, "start")
    w:line("%s = %s;", sum.start, sum.code)
    local form = "if (%s) %s += (%s)x->sums[%s + %d].value;"
    w:line(form, known, sum.code, expression.c_type(sum.type), place_of(loop), k - 1)
  end
  w:line("for (%s = 0; %s < ea_count_terms(x, %s); %s++) {", term, term, known, term)
  w.depth = w.depth + 1
  w:line("%s = ea_place_of_term(x, %s, %s) + 1;", loop.index.code, known, term)
  for _, sum in ipairs(loop.head.parameters) do
    w:line("if (%s) %s = -%s;", known, sum.code, sum.code)
  end
end

---@param w ea.Writer
---@param loop ea.Loop
function separable.close(w, loop)
  for k, sum in ipairs(loop.head.parameters) do
    w:line(
      "ea_keep_sum(x, %s + %d, (long long)%s - %s);",
      place_of(loop),
      k - 1,
      sum.code,
      sum.start
    )
  end
end

return separable
