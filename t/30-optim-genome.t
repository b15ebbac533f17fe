#!/usr/bin/env t/run
-- The operators on discrete genomes. Plain Lua lists every child that an operator may give, and the
-- product must give those and no others, and the same ones on every device.
local tables = require("gpuea.base.tables")
local tap = require("tap")

local list_of, copy = tap.list_of, tables.copy_list
local QUICK = os.getenv("GPUEA_QUICK")
local cpu = ea.device("cpu", { threads = 1 })

local function key(x) return table.concat(x, " ") end
local function set_of(rows) return tables.sorted_keys(tables.positions(tables.map(rows, key))) end
local function integers(values, on)
  return ea.array { values = values, type = "integer", device = on }
end
local function counting(n)
  return list_of(n, function(i) return i end)
end
local function all(n, value)
  return list_of(n, function() return value end)
end

local function is_order(x)
  local sorted = copy(x)
  table.sort(sorted)
  return key(sorted) == key(counting(#x))
end

local function children_of(options, parents, crossover, count, rows)
  local g = ea.genome(tables.copy({ seed = 3, device = cpu }, options))
  local children = g:array(rows or 800)
  local mates = integers(all(children.rows, { 1, 2 }), options.device or cpu)
  g:cross(children, g:array(parents), mates, crossover, count)
  return g:unpack(children)
end

local function mutants_of(options, x, mutation, count)
  local g = ea.genome(tables.copy({ seed = 3, device = cpu }, options))
  local rows = g:array(all(800, x))
  g:mutate(rows, mutation, count)
  return g:unpack(rows)
end

local function for_pairs(n, make)
  local found = {}
  for i = 1, n do
    for j = 1, n do
      found[#found + 1] = make(i, j)
    end
  end
  return set_of(found)
end

local function plain_order(a, b, first, last)
  local child, n, at = table.move(a, first, last, first, {}), #a, last
  local kept = tables.positions(table.move(a, first, last, 1, {}))
  for k = last, last + n - 1 do
    if not kept[b[k % n + 1]] then
      child[at % n + 1], at = b[k % n + 1], at + 1
    end
  end
  return child
end

-- As Goldberg and Lingle have it: swaps bring the first parent's items into the second.
local function plain_pmx(a, b, first, last)
  local child = copy(b)
  for k = first, last do
    local other = tables.positions(child)[a[k]]
    child[k], child[other] = child[other], child[k]
  end
  return child
end

-- The parents and the children are those of Eiben and Smith's Introduction to Evolutionary Computing.
local A, B, NINE = counting(9), { 9, 3, 7, 8, 2, 6, 5, 1, 4 }, { permutation = 9 }
tap.is(plain_order(A, B, 4, 7), { 3, 8, 2, 4, 5, 6, 7, 1, 9 }, "the plain order crossover")
tap.is(plain_pmx(A, B, 4, 7), { 9, 3, 2, 4, 5, 6, 7, 1, 8 }, "the plain PMX")
for name, plain in pairs({ order = plain_order, pmx = plain_pmx }) do
  local possible = for_pairs(9, function(i, j) return i <= j and plain(A, B, i, j) or nil end)
  tap.is(set_of(children_of(NINE, { A, B }, name)), possible, name)
end
local BY_CYCLES = { A, B, { 1, 3, 7, 4, 2, 6, 5, 8, 9 }, { 9, 2, 3, 8, 5, 6, 7, 1, 4 } }
tap.is(set_of(children_of(NINE, { A, B }, "cycle")), set_of(BY_CYCLES), "cycle")

local function edges_of(x)
  local edges = {}
  for k, item in ipairs(x) do
    local other = x[k % #x + 1]
    edges[math.min(item, other) * 2 ^ 16 + math.max(item, other)] = true
  end
  return edges
end

local function edges_outside(x, ...)
  local count, known = 0, tables.copy(unpack(tables.map({ ... }, edges_of)))
  for edge in pairs(edges_of(x)) do
    count = count + (known[edge] and 0 or 1)
  end
  return count
end

local turned = { 1, 2, 6, 5, 4, 3, 7, 8, 9 }
tap.is(set_of(children_of(NINE, { A, turned }, "edge")), { key(turned) }, "edge takes one cycle")
local mirrored = { 4, 3, 2, 1, 9, 8, 7, 6, 5 }
tap.is(set_of(children_of(NINE, { A, mirrored }, "edge")), { key(A) }, "a ring has no start or way")

-- Two good tours of a ring of cities: both have mostly short edges, and share many.
local function ruffled(n, seed)
  math.randomseed(seed)
  local x = counting(n)
  for _ = 1, n / 10 do
    local from = math.random(n - 8)
    table.insert(x, from + math.random(8), table.remove(x, from))
  end
  return x
end

do
  local n = 1000
  local a, b = ruffled(n, 1), ruffled(n, 2)
  local near = list_of(n, function(i)
    return list_of(8, function(k) return (i - 1 + math.ceil(k / 2) * (-1) ^ k) % n + 1 end)
  end)
  for _, options in ipairs({ { permutation = n }, { permutation = n, neighbours = near } }) do
    local foreign, taken, valid = 0, 0, true
    for _, child in ipairs(children_of(options, { a, b }, "edge", 10, 20)) do
      valid, foreign = valid and is_order(child), foreign + edges_outside(child, a, b)
      taken = taken + edges_outside(child, a)
    end
    tap.ok(
      valid and taken > 20 * 15 and foreign < taken / 4,
      "edge keeps edges",
      foreign .. "/" .. taken
    )
  end
end

local function switches(x)
  local count = 0
  for j = 2, #x do
    count = count + (x[j] ~= x[j - 1] and 1 or 0)
  end
  return count
end

for _, n in ipairs({ 1, 5, 32, 33, 70 }) do
  for _, options in ipairs({ { bits = n }, { lower = all(n, -3), upper = all(n, 1) } }) do
    local parents, name = { all(n, 0), all(n, 1) }, (options.bits and "bits " or "integers ") .. n
    for _, cuts in ipairs({ 1, 3 }) do
      local rows = children_of(options, parents, "k-point", cuts, 40)
      local counts = tables.map(rows, function(x) return { x[1], switches(x) } end)
      tap.is(set_of(counts), { "0 " .. math.min(cuts, n - 1) }, "k-point: " .. name)
    end
    local rows = children_of(options, parents, "uniform", nil, 200)
    local sums = list_of(n, function(j) return tables.total(tables.pluck(rows, j)) end)
    tap.ok(math.min(unpack(sums)) > 70 and math.max(unpack(sums)) < 130, "uniform: " .. name)
  end
end
local SIX = { all(6, 0), all(6, 1) }
tap.is(#set_of(children_of({ bits = 6 }, SIX, "k-point")), 10, "two cuts fall anywhere")
tap.is(#set_of(children_of({ bits = 6 }, SIX, "uniform")), 64, "genes are crossed independently")

local function swapped(x, i, j)
  return x[i] ~= x[j] and tables.copy(x, { [i] = x[j], [j] = x[i] }) or nil
end

local MOVES = { swap = swapped }
function MOVES.insert(x, i, j)
  x = copy(x)
  table.insert(x, j, (table.remove(x, i)))
  return i ~= j and x or nil
end
function MOVES.reverse(x, i, j)
  return i < j and list_of(#x, function(k) return x[k >= i and k <= j and i + j - k or k] end)
    or nil
end

local ORDER, BITS, GENES = { 3, 6, 1, 5, 2, 4 }, { 1, 0, 0, 1, 1, 0 }, { -1, 2, 5, 3 }
local RANGES = { lower = { -1, 0, 5, 2 }, upper = { 2, 3, 5, 3 } }
for _, name in ipairs(tables.sorted_keys(MOVES)) do
  local possible = for_pairs(6, function(i, j) return MOVES[name](ORDER, i, j) end)
  tap.is(set_of(mutants_of({ permutation = 6 }, ORDER, name)), possible, name)
  local options, joined = { permutation = 40 }, 0
  options.neighbours = list_of(40, function(i) return { (i + 19) % 40 + 1 } end)
  for _, x in ipairs(mutants_of(options, counting(40), name)) do
    local places = tables.positions(x)
    joined = joined
      + (
        tables.any(counting(20), function(i) return math.abs(places[i] - places[i + 20]) == 1 end)
          and 1
        or 0
      )
  end
  tap.is(joined, 800, name .. " brings neighbours together")
end
local flipped = list_of(6, function(i) return tables.copy(BITS, { [i] = 1 - BITS[i] }) end)
tap.is(set_of(mutants_of({ bits = 6 }, BITS, "flip")), set_of(flipped), "flip")
local exchanged = for_pairs(6, function(i, j) return swapped(BITS, i, j) end)
tap.is(set_of(mutants_of({ bits = 6 }, BITS, "swap")), exchanged, "a swap of unequal bits")
local function changes(most)
  return for_pairs(7, function(j, v)
    local step = j <= 4
      and v - 2 >= RANGES.lower[j]
      and v - 2 <= RANGES.upper[j]
      and v - 2 - GENES[j]
    return step and step ~= 0 and math.abs(step) <= most and tables.copy(GENES, { [j] = v - 2 })
      or nil
  end)
end
tap.is(set_of(mutants_of(RANGES, GENES, "change")), changes(9), "change")
tap.is(set_of(mutants_of(RANGES, GENES, "step")), changes(1), "step")
local swaps = set_of(mutants_of(RANGES, GENES, "swap"))
tap.is(swaps, { key(GENES), "-1 3 5 2" }, "a swap keeps to the ranges")
tap.is(#set_of(mutants_of({ bits = 6 }, BITS, "flip", 2)), 1 + 15, "two flips")

for _, case in ipairs({ { { permutation = 4 }, 24 }, { { bits = 5 }, 32 }, { RANGES, 32 } }) do
  local g, counts = ea.genome(tables.copy(case[1], { device = cpu })), {}
  local rows = g:array(100 * case[2])
  for _, x in ipairs(g:unpack(rows)) do
    counts[key(g:pack(x))] = (counts[key(g:pack(x))] or 0) + 1
  end
  local sizes = tables.map(set_of(rows:get()), function(row) return counts[row] end)
  local even = math.min(unpack(sizes)) > 60 and math.max(unpack(sizes)) < 140
  tap.ok(#sizes == case[2] and even, "random genomes are uniform: " .. tostring(g))
end
tap.is(
  ea.genome({ bits = 33 }):pack(tables.copy(all(33, 0), { [2] = 1, [32] = 1, [33] = 1 })),
  { 2 - 2 ^ 31, 1 },
  "the layout of bits"
)

local function differing(x, y)
  return #tables.filter(counting(#x), function(j) return x[j] ~= y[j] end)
end

-- Every operator on random genomes, with another choice and count in each row.
local function everything(options, on, rows)
  local g = ea.genome(tables.copy(options, { seed = 5, device = on }))
  local parents, children = g:array(rows), g:array(rows)
  local function cycling(most)
    return integers(list_of(rows, function(i) return i % (most + 1) end), on)
  end
  local mates = integers(list_of(rows, function(i) return { i, i % rows + 1 } end), on)
  g:cross(children, parents, mates, cycling(#g.crossovers), cycling(6))
  local crossed = g:unpack(children)
  g:mutate(children, cycling(#g.mutations), cycling(4))
  g:randomize(parents, cycling(1))
  local grouped = ea.array { rows = rows, columns = rows / 2, device = on }
  g:distances(children, parents, nil, grouped)
  return { crossed, g:unpack(children), g:unpack(parents), grouped:get() }
end

local function check_everything(options, rows)
  local found, n = everything(options, cpu, rows), options.permutation
  local name, distances = tostring(ea.genome(options)), {}
  for i, x in ipairs(found[2]) do
    distances[i] = list_of(rows / 2, function(k)
      local y = found[3][k + (i > rows / 2 and rows / 2 or 0)]
      return math.min(differing(x, y), n and edges_outside(x, y) or math.huge)
    end)
  end
  tap.is(found[4], distances, "distances: " .. name)
  if n then
    tap.is(#tables.filter(tables.joined({ found[1], found[2] }), is_order), 2 * rows, name)
  end
  for _, on in ipairs({ ea.device("cpu", { threads = 3 }), tap.card() }) do
    tap.ok(tap.dump(everything(options, on, rows)) == tap.dump(found), on.name .. ": " .. name)
  end
end

for _, n in ipairs(QUICK and { 2, 33 } or { 2, 3, 4, 7, 31, 32, 33, 100 }) do
  local near = list_of(n, function(i)
    return list_of(i % 20, function(k) return (i * k) % n + 1 end)
  end)
  check_everything({ permutation = n }, 10)
  check_everything({ permutation = n, neighbours = near }, 10)
  check_everything({ bits = n }, 6)
  check_everything({ lower = all(n, -2), upper = list_of(n, function(j) return j % 5 - 2 end) }, 6)
end
if not QUICK then check_everything({ permutation = 2500 }, 4) end -- past a card's shared memory

local g = ea.genome { permutation = 9, device = cpu }
local two, three = g:array({ A, mirrored }), g:array(3)
tap.is(g:distances(two, two, "positions"), { { 0, 8 }, { 8, 0 } }, "distances in positions")
tap.is(g:distances(two, two, "edges"), { { 0, 0 }, { 0, 0 } }, "and in edges")
local function drawn(round)
  if round then g:set_round(round) end
  g:randomize(three)
  return tap.dump(three:get())
end
tap.ok(
  drawn(7) ~= drawn() and drawn(7) == drawn(7) and drawn(7) ~= drawn(8),
  "rounds key the draws"
)
local unrecorded = drawn(7) and drawn()
g:set_round(7)
ea.record(function() g:randomize(three) end):run(2)
tap.is(tap.dump(three:get()), unrecorded, "a recording draws anew in each pass")

for _, on in ipairs({ cpu, tap.card() }) do
  local own = ea.genome { permutation = 3, device = on }
  local function cross(parents, mates, crossover)
    local child = own:array(1)
    own:cross(child, integers(parents, on), integers({ mates }, on), crossover or "edge")
    child:get()
  end
  tap.raises("row 2 is no order of 1 to 3", cross, { { 1, 2, 3 }, { 4, 2, 3 } }, { 1, 2 })
  tap.raises(
    "cross: the index 3 is outside the array's rows, 1 to 1",
    cross,
    { { 1, 2, 3 } },
    { 1, 3 }
  )
  tap.raises(
    "an operator from 0 to 4, got 5",
    cross,
    { { 1, 2, 3 } },
    { 1, 1 },
    integers({ 5 }, on)
  )
end
local pair = integers({ { 1, 1 } }, cpu)
tap.raises(
  "row 1 is no order of 1 to 9",
  g.cross,
  g,
  g:array(1),
  integers({ all(9, 2) }, cpu),
  pair,
  "pmx"
)
tap.raises("mates: expected 3 x 2 items, got 1 x 2", g.cross, g, three, two, pair, "order")
tap.raises("an array of its own", g.cross, g, two, two, pair, "order")
tap.raises('got "uniform"', g.cross, g, three, two, pair, "uniform")
tap.raises('got "flip"', g.mutate, g, two, "flip")
tap.raises("mutate: count: expected an array", g.mutate, g, two, "swap", {})
tap.raises("count: expected a whole number", g.mutate, g, two, "swap", -1)
tap.raises("an array of the type integer", g.randomize, g, ea.array { rows = 2, columns = 9 })
tap.raises("cannot be shared", g.distances, g, three, two, nil, ea.array { rows = 3, device = cpu })
tap.raises("expected an order of 1 to 9, but 1 is at both 1 and 2", g.array, g, { all(9, 1) })
tap.raises(
  "expected a string of 2 bits, but gene 2 is 2",
  function() ea.genome({ bits = 2 }):pack({ 0, 2 }) end
)
for message, options in pairs({
  ["give one of permutation, bits, or lower and upper"] = { permutation = 3, bits = 3 },
  ["from 2 to 16384"] = { permutation = 16385 },
  ["two lists of the same length"] = { lower = { 1 }, upper = { 2, 3 } },
  ["gene 1: expected a range of whole numbers"] = { lower = { 3 }, upper = { 2 } },
  ["neighbours are for a permutation"] = { bits = 1, neighbours = { {} } },
  ["neighbours[2][1]: expected an item from 1 to 2, got 0"] = {
    permutation = 2,
    neighbours = { {}, { 0 } },
  },
}) do
  tap.raises(message, ea.genome, options)
end
tap.done()
