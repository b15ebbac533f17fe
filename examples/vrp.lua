-- Capacitated vehicle routing: the shortest routes from one depot that serve every customer, with
-- any number of vehicles. The genome is an order of all customers, which the objective cuts into
-- routes at the best places (Prins, 2004). It reads CVRPLIB's files, and takes the flags of
-- `minimize`.
--   gpuea run examples/vrp.lua X-n101-k25.vrp --seconds 10 --report routes.html
local ea = require("gpuea")
local tsplib = require("tsplib")

local options, search = ea.search_options {
  about = "Seeks the shortest routes to a file's customers, or to 25 that it makes up.",
  minimize = true,
  words = { "data" },
  { "data", "path", help = "a file of CVRPLIB" },
}

local function made_up()
  local map = tsplib.made_up(26)
  map.depot, map.capacity, map.demands = 1, 100, {}
  for node = 1, map.size do
    map.demands[node] = math.random(5, 30)
  end
  return map
end

local map = options.data and tsplib.read(options.data, { CVRP = true }) or made_up()
local distance, depot, capacity, demands = map.distance, map.depot, map.capacity, map.demands

local function node_of(customer) return customer < depot and customer or customer + 1 end

-- least[j] is the cost of serving the first j customers. If `starts` is given, it gets the position
-- at which the last of those routes starts.
local function split(p, n, starts)
  local least = {}
  for j = 0, n do
    least[j] = 0
  end
  for j = 1, n do
    local node = node_of(p[j])
    local load, way = demands[node], distance(node, depot)
    local best, start = least[j - 1] + distance(depot, node) + way, j
    for i = j - 1, 1, -1 do -- The route grows backwards, for as long as it fits in a vehicle.
      local earlier = node_of(p[i])
      load = load + demands[earlier]
      if load > capacity then break end
      node, way = earlier, way + distance(earlier, node)
      local cost = least[i - 1] + distance(depot, node) + way
      if cost < best then
        best, start = cost, i
      end
    end
    least[j] = best
    if starts then starts[j] = start end
  end
  return least[n]
end

---@return integer[][] # the nodes of each route, from the depot and back
local function routes_of(p)
  local starts, routes, last = {}, {}, #p
  split(p, #p, starts)
  while last > 0 do
    local route = { depot }
    for i = starts[last], last do
      route[#route + 1] = node_of(p[i])
    end
    route[#route + 1] = depot
    table.insert(routes, 1, route)
    last = starts[last] - 1
  end
  return routes
end

search:minimize { permutation = map.size - 1, objective = function(p, n) return split(p, n) end }
search:report { coordinates = map.coordinates, routes = routes_of }
