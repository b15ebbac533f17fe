#!/usr/bin/env t/run
-- Migration against a plain version, and a schedule against separate calls.
local optim = require("optim")
local tap = require("tap")

local TOPOLOGIES = require("gpuea.optim.algorithms").TOPOLOGIES
local ROWS = { 1, 1, 1, 2, [6] = 2, [12] = 3, [40] = 5 } -- of the torus, by the number of islands

local function is_neighbour(topology, a, b, count)
  local function beside(p, q, length) return (p - q) % length == 1 or (q - p) % length == 1 end
  if a == b or topology == "full" then return a ~= b end
  if topology == "ring" then return b == (a + 1) % count end
  if topology == "two-way-ring" then return beside(a, b, count) end
  local columns = count / ROWS[count]
  local row_a, row_b = math.floor(a / columns), math.floor(b / columns)
  return row_a == row_b and beside(a, b, columns)
    or a % columns == b % columns and beside(row_a, row_b, ROWS[count])
end

local function migrated(values, count, size, migrants, sign, takes_from)
  local function sorted(wanted)
    local list = {}
    for i = 1, #values do
      if wanted(math.floor((i - 1) / size)) then list[#list + 1] = i end
    end
    table.sort(list, function(a, b)
      local gap = sign * (values[a] - values[b])
      return gap < 0 or values[a] == values[b] and a < b
    end)
    return list
  end
  local sources = {}
  for island = 0, count - 1 do
    local own, offered =
      sorted(function(k) return k == island end),
      sorted(function(k) return takes_from(island, k) end)
    for rank, i in ipairs(own) do
      sources[i] = size - rank < migrants and offered[size - rank + 1] or i
    end
  end
  return sources
end

local function picked(list, sources)
  local result = {}
  for i, source in ipairs(sources) do
    result[i] = list[source]
  end
  return result
end

math.randomseed(1)
for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  for _, shape in ipairs({
    { 1, 4, 2 },
    { 2, 3, 3 },
    { 3, 1, 1 },
    { 4, 33, 5 },
    { 6, 9, 0 },
    { 12, 8, 3 },
    { 40, 5, 2 },
    { 2, 2500, 7 },
  }) do
    local count, size, migrants = unpack(shape)
    local problem = ea.problem({ objective = "sphere", dim = 3, maximize = count % 4 == 0 })
    for _, topology in ipairs(TOPOLOGIES) do
      local islands = ea.islands(problem, { count = count, size = size, device = device })
      local genes, values, chosen = islands:genes(), {}, {}
      for i = 1, count * size do
        values[i] = math.random(-20, 20) -- many ties
      end
      islands:set_fitness(values)
      islands:migrate({ topology = topology, count = migrants })
      for i, x in ipairs(topology == "random" and islands:genes() or {}) do
        for k = 1, x[1] ~= genes[i][1] and #genes or 0 do
          if genes[k][1] == x[1] then
            chosen[math.floor((i - 1) / size)] = math.floor((k - 1) / size)
          end
        end
      end
      local sources = migrated(
        values,
        count,
        size,
        migrants,
        problem.maximize and -1 or 1,
        function(a, b)
          if topology == "random" then return a ~= b and b == (chosen[a] or (a + 1) % count) end
          return is_neighbour(topology, a, b, count)
        end
      )
      local name = ("%s, %d islands of %d, %s"):format(topology, count, size, device)
      optim.close(
        { islands:genes(), islands:fitness() },
        { picked(genes, sources), picked(values, sources) },
        0,
        name
      )
    end
  end
end

local problem = ea.problem({ objective = "rastrigin", dim = 5, precision = "fp32" })
local few = ea.islands(problem, { count = 2, size = 2 })
tap.raises(
  "3 migrants are more than the 2 individuals of an island",
  few.migrate,
  few,
  { count = 3 }
)
tap.raises(
  "3 migrants are more than the 2 individuals of an island",
  few.run,
  few,
  1,
  { count = 3 }
)

for _, path in ipairs(optim.paths()) do
  local function make(count)
    return optim.make(
      "islands",
      problem,
      { count = count, size = 37, device = path.device },
      path.overrides
    )
  end
  for _, topology in ipairs(path.overrides and { "torus" } or TOPOLOGIES) do
    local fused, apart = make(6), make(6)
    fused:run(5, { every = 3, topology = topology, count = 4 })
    fused:run(8, { every = 3, topology = topology, count = 4 })
    for _ = 1, 4 do
      apart:run(3)
      apart:migrate({ topology = topology, count = 4 })
    end
    apart:run(1)
    tap.is(
      { fused:genes(), fused:fitness(), fused:best() },
      { apart:genes(), apart:fitness(), apart:best() },
      ("a schedule, %s, %s"):format(topology, path.name)
    )
  end
  if not path.overrides then
    local loose, alone = make(12), make(12)
    loose:run(20, { every = 2, count = 8, asynchronous = true })
    alone:run(20)
    local best, x = loose:best()
    optim.close(
      best,
      optim.functions.rastrigin(x),
      1e-4,
      "asynchronous islands have a true best, " .. path.name
    )
    tap.ok(optim.error(loose:fitness(), alone:fitness()) > 0, "and they migrate")
  end
end

if tap.card() then -- more islands than the card can run together
  local count = tap.emulated and 70 or 5000
  local fused, apart =
    ea.islands(problem, { count = count, size = 4, device = tap.card() }),
    ea.islands(problem, { count = count, size = 4, device = tap.card() })
  fused:run(4, { every = 2 })
  for _ = 1, 2 do
    apart:run(2)
    apart:migrate()
  end
  optim.close(fused:genes(), apart:genes(), 0, "a schedule for very many islands")
end
tap.done()
