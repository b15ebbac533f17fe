-- Replaces divisions, which are slow, where that changes no more than the last digit.
local graph = require("gpuea.compute.compiler.graph")
local types = require("gpuea.compute.compiler.types")

local rewrite = {}

-- These turn a difference in the last digit into a large one, or into NaN.
local JUMPS =
  graph.set([[floor ceil mod fmod lt le eq tobit check fit slot room index store sqrt log
  log2 log10 asin acos pow root ldexp mantissa exponent]])

---@param g ea.Graph
---@return table<ea.Node, true>
local function find_sharp(g)
  local sharp, queue = {}, {}
  local function mark(nodes)
    for _, node in ipairs(nodes) do
      if not sharp[node] then
        sharp[node], queue[#queue + 1] = true, node
      end
    end
  end
  g:each(function(node) mark(JUMPS[node.op] and node or {}) end)
  for _, node in ipairs(queue) do
    mark(types.sources(node))
  end
  return sharp
end

---@param g ea.Graph
---@param node ea.Node a division
local function multiply_instead(g, node)
  local divisor = node[2]
  if divisor.value and math.abs(divisor.value) > 1e-30 and math.abs(divisor.value) < 1e30 then
    node.op, node[2] = "mul", g:constant(1 / divisor.value)
  elseif divisor.op == "sqrt" then
    node.op, node[2] = "mul", g:apply("rsqrt", divisor[1])
  elseif divisor.op == "root" then
    local base = g:apply("select", g:apply("eq", divisor[1], -math.huge), math.huge, divisor[1])
    node.op, node[2] = "mul", g:apply("rsqrt", g:apply("add", base, 0))
  end
end

---@param g ea.Graph
function rewrite.divisions(g)
  local sharp = find_sharp(g)
  for _, block in ipairs(g.blocks) do
    local nodes = block.nodes
    g.block, block.nodes = block, {}
    for _, node in ipairs(nodes) do
      local ratio = node.op == "floor" and node[1].op == "div" and node[1]
      if
        ratio
        and ratio[1].type == "int"
        and ratio[2].type == "int"
        and ratio[1].low >= 0
        and ratio[2].low > 0
      then
        node.op, node[1], node[2] = "quotient", ratio[1], ratio[2]
      elseif node.op == "div" and node.type == "real" and not sharp[node] then
        multiply_instead(g, node)
      end
      table.insert(block.nodes, node)
    end
  end
end

return rewrite
