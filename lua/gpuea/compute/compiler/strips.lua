-- Finds the loops of a kernel whose random numbers the CPU draws ahead, a strip of iterations at a
-- time (see strips_cpu.h).
local graph = require("gpuea.compute.compiler.graph")

local strips = {}

local LEAST_TRIPS = 4

-- In a vector, these may round differently.
local APPROXIMATE = graph.set("pow exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh")

---@param loop ea.Loop
---@param fp64 boolean
---@param freely? boolean
---@return ea.Node[]? draws
local function draws_for_strips(loop, fp64, freely)
  local index, draws = assert(loop.index), {}
  if index[1].value ~= 1 or index[3].value ~= 1 or index[2].high < LEAST_TRIPS then return nil end
  if loop.watched or loop.head.parameters[1] and not freely then return nil end
  for _, block in ipairs(loop.blocks) do
    for _, node in ipairs(block.nodes) do
      if not freely and (node.normal or APPROXIMATE[node.op]) then return nil end
      if node.op == "draw" and block.loop == loop then
        if node.type == "exact" and not fp64 then return nil end
        draws[#draws + 1] = node
      end
    end
  end
  return draws[1] and draws
end

---Gives such loops their `strips`, which are the blocks of words that their draws use.
---@param g ea.Graph whose draws have been planned
---@param fp64 boolean
---@param freely? boolean even where vectors could change a last digit, as in no user's loop
function strips.find(g, fp64, freely)
  for _, block in ipairs(g.blocks) do
    local loop = block.loop --[[@as ea.Loop]]
    local draws = graph.heads_loop(block)
      and loop.shared
      and not loop.long
      and draws_for_strips(loop, fp64, freely)
    for _, node in ipairs(draws or {}) do
      local draw = node.draw
      loop.strips = loop.strips or {}
      loop.transforms = loop.transforms or node.normal and not draw.paired
      if not draw.each then table.insert(loop.strips, draw) end
      draw.words_a_real = fp64 and 2 or 1
      draw.each = (draw.used == 3 and 4 or draw.used) / draw.words_a_real
    end
  end
end

return strips
