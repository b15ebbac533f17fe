#!/usr/bin/env t/run
-- The local search over discrete genomes, on every device, against plain Lua.
local tables = require("gpuea.base.tables")
local tap = require("tap")

local list_of = tap.list_of
local small = os.getenv("GPUEA_QUICK") or tap.emulated
local cpu = ea.device("cpu", { threads = 1 })
local devices = { cpu, tap.card() }
if tap.emulated then require("gpuea.compute.program").overrides.team = 64 end
math.randomseed(1)

---A card's team makes at most one move of all that it tries at once, so it needs more trials.
local function enough(search, trials)
  return trials * ((search.device == cpu or tap.emulated) and 1 or 16)
end

local function matrix(n, draw)
  return list_of(n, function()
    return list_of(n, function() return draw() end)
  end)
end

local function copy(list) return table.move(list, 1, #list, 1, {}) end

local function shuffled(n)
  local p = {}
  for k = 1, n do
    table.insert(p, math.random(k), k)
  end
  return p
end

local MAKE = {
  reverse = function(p, i, j)
    return list_of(#p, function(k) return k >= i and k <= j and p[i + j - k] or p[k] end)
  end,
  swap = function(p, i, j)
    return list_of(#p, function(k) return p[k == i and j or k == j and i or k] end)
  end,
  insert = function(p, i, j)
    p = copy(p)
    table.insert(p, j, (table.remove(p, i)))
    return p
  end,
}

---The least cost that one move can reach.
local function best_neighbour(objective, p, name)
  local least = math.huge
  for i = 1, #p do
    for j = name == "insert" and 1 or i + 1, #p do
      if i ~= j then least = math.min(least, objective(MAKE[name](p, i, j), #p)) end
    end
  end
  return least
end

local function is_permutation(p)
  p = copy(p)
  table.sort(p)
  return tap.dump(p) == tap.dump(list_of(#p, function(k) return k end))
end

---Settings in which only these moves have a weight.
local function only(search, names, settings)
  local given = {}
  for _, name in ipairs(search.moves) do
    given[name] = (" " .. names .. " "):find(" " .. name .. " ", 1, true) and 1 or 0
  end
  for name, value in pairs(settings or {}) do
    given[name] = value
  end
  return search:settings(given)
end

---Improves some rows, and returns all that the search wrote.
local function improve(search, rows, options)
  local on, statistics = search.device, {}
  local genomes = ea.array({ values = rows, type = "integer", device = on })
  local costs, columns = ea.array({ rows = #rows, device = on }), 0
  for _ in pairs(search.statistic) do
    columns = columns + 1
  end
  options.violations = ea.array({ like = costs })
  options.statistics = ea.array({ rows = #rows, columns = columns, device = on })
  options.settings = options.settings and ea.array({ values = options.settings, device = on })
  options.walkers = options.walkers and ea.array({ values = rows, type = "integer", device = on })
  search:improve(genomes, costs, options)
  for i, row in ipairs(options.statistics:get()) do
    statistics[i] = setmetatable(
      {},
      { __index = function(_, k) return row[search.statistic[k]] end }
    )
  end
  return {
    rows = genomes:get(),
    costs = costs:get(),
    violations = options.violations:get(),
    walkers = options.walkers and options.walkers:get(),
    seen = statistics,
  }
end

local N = 11
local distance = matrix(N, function() return math.random(1000) end)
for a = 1, N do
  for b = 1, a do
    distance[a][b] = distance[b][a]
  end
end
local near = list_of(N, function(a)
  local others = list_of(N - 1, function(k) return k < a and k or k + 1 end)
  table.sort(others, function(b, c) return distance[a][b] < distance[a][c] end)
  return { unpack(others, 1, 3 + a % 3) }
end)

local function tour(p, n)
  local length = distance[p[n]][p[1]]
  for k = 2, n do
    length = length + distance[p[k - 1]][p[k]]
  end
  return length
end

local function reverse(p, n, i, j)
  if j - i == n - 1 then return 0 end
  local before, after = p[i > 1 and i - 1 or n], p[j % n + 1]
  return distance[before][p[j]]
    + distance[p[i]][after]
    - distance[before][p[i]]
    - distance[p[j]][after]
end

-- Each item has a price in each place, and products of those are too large for 32 bits.
local price = matrix(N, function() return math.random(-1e6, 1e6) end)
local function assignment(p, n)
  local sum = 0
  for k = 1, n do
    sum = sum + price[k][p[k]] * 100003
  end
  return sum
end

local function swap(p, _, i, j)
  return (price[i][p[j]] + price[j][p[i]] - price[i][p[i]] - price[j][p[j]]) * 100003
end

local function insert(p, _, i, j)
  local change, step = price[j][p[i]] - price[i][p[i]], i < j and 1 or -1
  for k = i, j - step, step do
    change = change + price[k][p[k + step]] - price[k + step][p[k + step]]
  end
  return change * 100003
end

local function check_permutations(name, search, objective)
  local kinds = search.moves
  local starts = list_of(#kinds, function() return shuffled(N) end)
  local function each(settings)
    return list_of(#kinds, function(k) return only(search, kinds[k], settings) end)
  end
  -- A walk's own idea of its cost stays right only if each move does what it was priced as.
  for _, settings in ipairs({ { hot = 1, cold = 0.5 }, { tabu = 0.3, kick = 2 } }) do
    local got = improve(
      search,
      starts,
      { trials = enough(search, 700), settings = each(settings), walkers = true }
    )
    local wrong = {}
    for k, kind in ipairs(kinds) do
      local seen, row, walker = got.seen[k], got.rows[k], got.walkers[k]
      local right = is_permutation(row) and is_permutation(walker) and seen[kind .. "_gains"] > 0
      right = right and got.costs[k] == objective(row, N) and seen.last_cost == objective(walker, N)
      right = right and got.costs[k] <= math.min(seen.last_cost, objective(starts[k], N))
      wrong[#wrong + 1] = not right and kind or nil
    end
    tap.is(
      wrong,
      {},
      ("%s: each move keeps the cost, with %s"):format(name, settings.tabu and "tabu" or "heat")
    )
  end
  local got = improve(
    search,
    starts,
    { trials = enough(search, 3000), settings = each({ hot = 0, unit = 1 }) }
  )
  for k, kind in ipairs(kinds) do
    if MAKE[kind] then
      local seen = got.seen[k]
      tap.is(
        {
          best_neighbour(objective, got.rows[k], kind) >= got.costs[k],
          seen.rises,
          seen[kind .. "_trials"],
        },
        { true, 0, enough(search, 3000) },
        ("%s: a descent ends where no %s helps"):format(name, kind)
      )
      local count = N * (N - 1) / (kind == "insert" and 1 or 2)
      local settings = { only(search, kind, { tabu = 1, unit = 1 }) }
      local step = improve(search, starts, { trials = count, settings = settings })
      tap.is(
        list_of(#starts, function(i) return step.seen[i].last_cost end),
        list_of(#starts, function(i) return best_neighbour(objective, starts[i], kind) end),
        ("%s: a step of tabu search takes the best %s"):format(name, kind)
      )
    end
  end
end

local ITEMS = 37
local worth = list_of(ITEMS, function() return math.random(10, 99) + 0.25 end)
local weight = list_of(ITEMS, function(k) return math.floor(worth[k] / 2) + math.random(20) end)
local ROOM = 400

local function dot(list)
  return function(x, n)
    local sum = 0
    for k = 1, n do
      sum = sum + list[k] * x[k]
    end
    return sum
  end
end
local profit, load = dot(worth), dot(weight)

local function best_profit()
  local best = list_of(ROOM + 1, function() return 0 end)
  for k = 1, ITEMS do
    for room = ROOM + 1, weight[k] + 1, -1 do
      best[room] = math.max(best[room], best[room - weight[k]] + worth[k])
    end
  end
  return best[ROOM + 1]
end

local function check_knapsack(on)
  local search = ea.local_search({
    bits = ITEMS,
    objective = profit,
    maximize = true,
    violation = function(x, n) return load(x, n) - ROOM end,
    moves = { flip = function(x, _, i) return worth[i] * (1 - 2 * x[i]) end },
    device = on,
  })
  tap.ok(
    search.cost < search.full_cost,
    on.name .. ": a trial skips most terms of a linear constraint"
  )
  local settings = { search:settings(), search:settings({ tabu = 0.1 }) }
  local got = improve(
    search,
    { { -1, 31 }, { 0, 0 } },
    { trials = enough(search, 30000), settings = settings }
  )
  for i, row in ipairs(got.rows) do
    local x = list_of(
      ITEMS,
      function(k) return bit.band(bit.rshift(row[math.ceil(k / 32)], k - 1), 1) end
    )
    tap.is(
      { got.costs[i], got.violations[i], load(x, ITEMS) <= ROOM, row[2] < 32 },
      { -profit(x, ITEMS), 0, true, true },
      on.name .. ": a knapsack ends feasible, with its spare bits clear"
    )
    tap.near(-got.costs[i] / best_profit(), 1, 0.02, on.name .. ": and near the optimum")
  end
  local genomes = ea.array({ values = { { -1, 31 } }, type = "integer", device = on })
  local costs, violations = ea.array({ rows = 1, device = on }), ea.array({ rows = 1, device = on })
  local all = list_of(ITEMS, function() return 1 end)
  search:evaluate(genomes, costs, violations)
  tap.is(
    { costs:get()[1], violations:get()[1] },
    { -profit(all, ITEMS), load(all, ITEMS) - ROOM },
    on.name .. ": evaluate"
  )
end

-- A walk at one temperature visits each point as often as Boltzmann's law says.
local function check_integers(on)
  local lower, upper, rows = { -2, 5, 0 }, { 1, 5, 1 }, small and 60 or 2000
  local function objective(x) return x[1] == 1 and 0 / 0 or math.abs(x[1]) + x[2] + 0.5 * x[3] end
  local search =
    ea.local_search({ lower = lower, upper = upper, objective = objective, device = on })
  local starts = list_of(rows, function() return { 1, 5, 0 } end)
  local settings = { search:settings({ hot = 1, cold = 1, unit = 1 }) }
  local got = improve(search, starts, { trials = 1000, settings = settings, walkers = true })
  tap.is(
    { got.rows[rows], got.costs[rows] },
    { { 0, 5, 0 }, 5 },
    on.name .. ": integers, from a NaN"
  )
  local ones = 0
  for _, walker in ipairs(got.walkers) do
    ones = ones + walker[3] / rows
  end
  if on == cpu then tap.near(ones, 1 / (1 + math.exp(0.5)), 2 / rows ^ 0.5, "Boltzmann's law") end
  tap.raises("but not so the row 2", function() improve(search, { lower, { 0, 4, 0 } }, {}) end)
end

-- The first two loops are separable, but the second does not always run. The others are not, and
-- their numbers outgrow 32 bits or are not whole.
local function mixture(x, n)
  local total, odd = 0, 0
  for j = 1, n do
    total = total + price[1][j] * x[j]
    if x[j] % 2 == 1 then odd = odd - 1 end
  end
  for row = 2, 4 do
    local sum = x[row]
    if x[row] > 0 then
      for j = 1, n do
        sum = sum - math.abs(price[row][j] * x[j]) * 5000
      end
    end
    total = math.max(total, -sum) + odd
  end
  local doubled, mirrored = x[1], 0
  for j = 1, n do
    doubled, mirrored = 9 * doubled + doubled + x[j], mirrored + x[j] * x[n + 1 - j]
  end
  for j = 1, n do
    total = total + x[1] * x[j] + 0.5
  end
  return total + doubled + mirrored
end

local function check_sums(on)
  local lower, upper = list_of(N, function() return -3 end), list_of(N, function() return 300 end)
  local search = ea.local_search({ lower = lower, upper = upper, objective = mixture, device = on })
  local settings = { search:settings({ hot = 1e9, cold = 1e9 }), search:settings({ tabu = 0.2 }) }
  local starts = list_of(small and 4 or 40, function(k) return k % 4 < 2 and lower or upper end)
  local got = improve(search, starts, { trials = 7000, settings = settings, walkers = true })
  tap.is(
    list_of(#starts, function(i) return { got.seen[i].last_cost, got.costs[i] } end),
    list_of(#starts, function(i) return { mixture(got.walkers[i], N), mixture(got.rows[i], N) } end),
    on.name .. ": kept sums and integers give what Lua does"
  )
end

for _, on in ipairs(devices) do
  local options = { permutation = N, objective = tour, neighbours = near, device = on }
  local search = ea.local_search(options)
  check_permutations(on.name .. ", the objective alone", search, tour)
  local start = { shuffled(N) }
  local function after(round)
    return improve(search, start, { trials = 99, round = round }).seen[1].unit
  end
  tap.ok(after(1) == after(1) and after(1) ~= after(2), on.name .. ": the round keys the draws")
  for _, wrong in ipairs({ 0, 2, N + 1 }) do
    local row = list_of(N, function(k) return k == 1 and wrong or k end)
    tap.raises("expected each row to be an order of 1 to 11", improve, search, { row }, {})
  end
  options.moves = { reverse = reverse }
  check_permutations(on.name .. ", reverse", ea.local_search(options), tour)
  options.objective, options.moves = assignment, { swap = swap, insert = insert }
  search = ea.local_search(options)
  tap.is(search.moves, { "swap", "insert", "near_swap", "near_insert" }, "only the priced moves")
  check_permutations(on.name .. ", swap and insert", search, assignment)
  check_knapsack(on)
  check_integers(on)
  check_sums(on)
end

-- This genome does not fit in shared memory, and the move function is wrong where no check looks.
for _, on in ipairs(small and { cpu } or devices) do
  local n = 9000
  local function objective(p) return p[1] == 2 and p[2] == 1 and 5 or 0 end
  local function wrong(p, _, i, j) return p[n] == n and p[n - 1] == n - 1 and -1 or 0 * i * j end
  local search = ea.local_search({
    permutation = n,
    objective = objective,
    moves = { swap = wrong },
    device = on,
  })
  local got = improve(search, { list_of(n, function(k) return k end) }, { trials = 2000 })
  tap.ok(got.seen[1].last_cost < 0 and is_permutation(got.rows[1]), on.name .. ": a walk is misled")
  tap.is(got.costs, { 0 }, on.name .. ": but its result is scored in full")
end

do
  local starts, found = list_of(40, function() return shuffled(N) end), {}
  for k, on in ipairs({ cpu, ea.device("cpu", { threads = 3 }) }) do
    local options =
      { permutation = N, objective = tour, moves = { reverse = reverse }, device = on }
    local got = improve(ea.local_search(options), starts, { trials = small and 600 or 250000 })
    local seen = got.seen[40]
    found[k] = { got.rows, seen.last_cost, seen.rises }
    local trials = seen.reverse_trials + seen.swap_trials + seen.insert_trials + seen.shift_trials
    tap.is(
      trials + 64,
      small and 600 or 250000,
      "a long walk makes all its trials, in several launches"
    )
  end
  tap.is(found[1], found[2], "the number of threads changes nothing")
end

local function refuses(part, options)
  options.objective, options.device = options.objective or tour, cpu
  tap.raises(part, ea.local_search, options)
end

do -- Rounding is no mistake, at a value of 0 or in a change that has only the digits of fp32.
  local weights = { 0.1, 0.2, -0.3, 0 }
  local function total(x) return math.abs(tables.dot(weights, x)) end
  local function check(scale)
    local function flip(x, _, i)
      local sum = weights[3] * x[3] + weights[2] * x[2] + weights[1] * x[1]
      return scale * (math.abs(sum + weights[i] * (1 - 2 * x[i])) - total(x))
    end
    local bits = { kind = "bits", length = 4, lower = { 0, 0, 0, 0 }, upper = { 1, 1, 1, 1 } }
    local options = { objective = total, moves = { flip = flip } }
    return (pcall(require("gpuea.optim.walk.moves").check_functions, options, bits, 1))
  end
  tap.is({ check(1), check(1 + 1e-7), check(1.001) }, { true, true, false }, "rounded changes")
end

local function careless(p, n, i, j) return j == n and 0 or reverse(p, n, i, j) end
refuses("moves: reverse gives 0 at the positions 6 and 11, but the objective changes by", {
  permutation = N,
  moves = { reverse = careless },
})
refuses("moves: flip gives 1 at the position", {
  bits = ITEMS,
  objective = profit,
  moves = { flip = function() return 1 end },
})
refuses("moves: swap fails at the positions 1 and 6", {
  permutation = N,
  objective = function() return 0 end,
  moves = { swap = function(p, _, i) return 0 * p[i - 1] end },
})
refuses('"flip" is not a move of a permutation', { permutation = N, moves = { flip = swap } })
refuses('"swap" is not a move of a string of bits', { bits = N, moves = { swap = swap } })
refuses("swap: expected a function", { permutation = N, moves = { swap = 1 } })
refuses("at most 32767 genes", { bits = 1e9 })
refuses("give one of permutation", { bits = N, permutation = N })
refuses("upper 2: expected a whole number from 3", { lower = { 0, 3 }, upper = { 1, 2 } })
refuses("neighbours: expected 2 lists, got 1", { permutation = 2, neighbours = { { 2 } } })
refuses(
  "list 2: expected a whole number from 1 to 2",
  { permutation = 2, neighbours = { {}, { 3 } } }
)
refuses("costs that are random", { bits = 2, objective = function() return math.random() end })
refuses("cannot compile", { bits = 2, objective = function(x) return #tostring(x[1]) end })

local search =
  ea.local_search({ permutation = N, objective = tour, neighbours = near, device = cpu })
local genomes = ea.array({ values = { shuffled(N) }, type = "integer", device = cpu })
local costs = ea.array({ rows = 1, device = cpu })
tap.raises(
  "genomes: expected an integer array with rows of 11",
  search.improve,
  search,
  costs,
  costs
)
tap.raises("costs: expected an fp64 array with 1 item", search.improve, search, genomes, genomes)
tap.raises(
  "settings: expected an fp64",
  search.improve,
  search,
  genomes,
  costs,
  { settings = costs }
)
tap.raises(
  "genomes and walkers must not share",
  search.improve,
  search,
  genomes,
  costs,
  { walkers = genomes }
)
tap.raises("cannot be recorded", ea.record, function() search:improve(genomes, costs) end)

tap.done()
