-- Max-cut: the division of a graph's vertices into two sides with the greatest weight of edges
-- between them. It reads Gset's files, and takes the flags of the script `minimize`.
--   gpuea run examples/max-cut.lua G1.txt.gz --seconds 5
local Reader = require("reader")
local ea = require("gpuea")

local options, search = ea.search_options {
  about = "Seeks the greatest cut of a file's graph, or of one of 60 vertices that it makes up.",
  minimize = true,
  words = { "data" },
  { "data", "path", help = "the numbers of vertices and edges, then each edge's ends and weight" },
  { "objective_only", "boolean", default = false, help = "use no function for moves" },
}

local adjacent, weights = {}, {} -- for each vertex, the other ends of its edges and their weights

local function start_graph(vertices)
  for u = 1, vertices do
    adjacent[u], weights[u] = {}, {}
  end
end

local function add_edge(u, v, weight)
  if u == v then return end -- No cut has a loop.
  for from, to in pairs({ [u] = v, [v] = u }) do
    table.insert(adjacent[from], to)
    table.insert(weights[from], weight)
  end
end

if options.data then
  local file = Reader.open(options.data)
  start_graph(file:integer("the number of vertices", 2, 1e6))
  for _ = 1, file:integer("the number of edges", 1, 1e9) do
    local u, v = file:integer("a vertex", 1, #adjacent), file:integer("a vertex", 1, #adjacent)
    add_edge(u, v, file:number("a weight"))
  end
  file:finish()
else
  math.randomseed(1)
  start_graph(60)
  for _ = 1, 240 do
    add_edge(math.random(60), math.random(60), 1)
  end
end

local function cut(x, n)
  local sum = 0
  for u = 1, n do
    for k, v in ipairs(adjacent[u]) do
      sum = sum + weights[u][k] * x[u] * (1 - x[v])
    end
  end
  return sum
end

-- The change in the cut if this vertex went to the other side.
local function flip(x, _, u)
  local pull = 0
  for k, v in ipairs(adjacent[u]) do
    pull = pull + weights[u][k] * (1 - 2 * x[v])
  end
  return pull * (1 - 2 * x[u])
end

search:minimize {
  binary = true,
  dim = #adjacent,
  objective = cut,
  maximize = true,
  moves = not options.objective_only and { flip = flip } or nil,
}
search:report()
