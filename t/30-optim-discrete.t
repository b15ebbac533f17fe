#!/usr/bin/env t/run
-- Searches over permutations, bits and small integers. Enumeration gives the right answers.
local tables = require("gpuea.base.tables")
local tap = require("tap")

local with, list_of = tables.copy, tap.list_of
require("gpuea.base.context").quiet = true
require("gpuea.optim.run").most_host_genes = 0

local function key(x) return table.concat(x, " ") end
local function counting(n)
  return list_of(n, function(i) return i end)
end
local function essence(r) return { r.best, r.x, r.evaluations, r.generations, r.stopped, r.history } end

local function is_order(x)
  local sorted = tables.copy_list(x)
  table.sort(sorted)
  return key(sorted) == key(counting(#x))
end

local function for_orders(n, visit)
  local p = counting(n)
  local function from(k)
    if k == n then return visit(p) end
    for j = k, n do
      p[k], p[j] = p[j], p[k]
      from(k + 1)
      p[k], p[j] = p[j], p[k]
    end
  end
  from(1)
end

local function for_strings(n, values, visit)
  for code = 0, values ^ n - 1 do
    visit(list_of(n, function(j) return math.floor(code / values ^ (j - 1)) % values end))
  end
end

-- Returns a function that only LuaJIT can run, and the points that it has been given.
local function recorded(f)
  local log = {}
  return function(x, n)
    log[#log + 1] = key(x)
    return f(x, n)
  end, log
end

local function distinct(log) return #tables.sorted_keys(tables.positions(log)) end

local D = list_of(30, function(i)
  return list_of(30, function(j) return i == j and 0 or (i * j * 37 + (i + j) * 11) % 53 + 1 end)
end)

local function tour(p, n)
  local sum = D[p[n]][p[1]]
  for k = 2, n do
    sum = sum + D[p[k - 1]][p[k]]
  end
  return sum
end

local function turn(p, n, i, j)
  if j - i + 1 == n then return 0 end
  local before, after = p[(i - 2) % n + 1], p[j % n + 1]
  return D[before][p[j]] + D[p[i]][after] - D[before][p[i]] - D[p[j]][after]
end

local function lateness(p, n)
  local sum = 0
  for k = 1, n do
    sum = sum + k * D[p[k]][30]
  end
  return sum
end

local function early(p) return p[1] + p[2] + p[3] - 9 end
local function ends(p, n) return p[1] + p[n] - 9 end

local shortest, longest, least_allowed, trade_offs = math.huge, 0, math.huge, {}
for_orders(8, function(p)
  local length = tour(p, 8)
  shortest, longest = math.min(shortest, length), math.max(longest, length)
  if early(p) <= 0 and ends(p, 8) == 0 then least_allowed = math.min(least_allowed, length) end
end)
for_orders(
  6,
  function(p) trade_offs[tour(p, 6)] = math.min(trade_offs[tour(p, 6)] or math.huge, lateness(p, 6)) end
)
local front = {}
for _, length in ipairs(tables.sorted_keys(trade_offs)) do
  local is_new = not front[1] or trade_offs[length] < front[#front][2]
  front[#front + 1] = is_new and { length, trade_offs[length] } or nil
end

local EIGHT = { permutation = 8, objective = tour, evaluations = 30000 }
local LIMITED = { inequalities = { early }, equalities = { ends } }
local function search(...) return ea.minimize(with(EIGHT, ...)) end

local function finds(r, best, name)
  local consistent = is_order(r.x) and tour(r.x, #r.x) == r.best and r.feasible
  tap.ok(r.best == best and consistent, name, tap.dump(r))
end

for _, device in ipairs({ "cpu", tap.card() and "cuda" }) do
  local on = { device = device }
  local r = search(on)
  finds(r, shortest, "the shortest tour on " .. device)
  tap.ok(
    r.stopped == "evaluations" and r.evaluations <= 30000 and r.evaluations > 29900,
    "its budget"
  )
  r = search(on, LIMITED, { moves = { reverse = turn }, maximize = false })
  finds(r, least_allowed, "with moves and constraints")
  tap.is({ r.inequalities, r.equalities }, { { early(r.x) }, { 0 } }, "and their values")
  finds(search(on, { costly = true, evaluations = 700, target = shortest }), shortest, "in batches")
end

local slow, log = recorded(tour)
local SLOW = { objective = slow, costly = false, evaluations = 3001 }
finds(search(SLOW), shortest, "an objective that does not compile")
tap.is(#log, 3001, "gets just its budget")
finds(search(SLOW, { maximize = true }), longest, "a maximum")
finds(search(SLOW, LIMITED, { evaluations = 12000 }), least_allowed, "constraints in batches")
local function as_list(line)
  return tables.map(require("gpuea.base.text").matches(line, "%S+"), tonumber)
end
tap.is(#tables.filter(tables.map(log, as_list), is_order), #log, "every point is a permutation")

for _, how in ipairs({
  { crossover = "pmx" },
  { crossover = "none" },
  { search = "tabu" },
  { search = "descent" },
}) do
  local r = search(how, { algorithm = "memetic", population = 5, islands = 2 })
  finds(r, shortest, "memetic: " .. tap.dump(how))
end

local good = search({}).x
tap.is(search({ start = good, evaluations = 1 }).x, good, "a first guess is tried first")
tap.is(
  search({ start = good, evaluations = 5, costly = false }).best,
  shortest,
  "and kept by a walk"
)
tap.is(search({ target = shortest + 9 }).stopped, "target", "a target")
tap.is(search({ stall = 3 }).stopped, "stall", "a stall")
tap.is(
  search({ callback = function(now) return now.generations == 2 and is_order(now.x) end }).generations,
  2,
  "a callback"
)
local threaded = search({ device = ea.device("cpu", { threads = 3 }) })
tap.is(essence(threaded), essence(search({ device = "cpu" })), "threads change nothing")

do
  local f, asked = recorded(tour)
  local r = search({ permutation = 4, objective = f, evaluations = 500 })
  tap.is(
    { r.stopped, #asked, distinct(asked) },
    { "converged", 24, 24 },
    "a small space is used up"
  )
  f, asked = recorded(tour)
  search({ permutation = 7, objective = f, evaluations = 1500 })
  tap.is(
    { #asked, distinct(asked) },
    { 1500, 1500 },
    "a costly search goes on past a local optimum"
  )
end

do
  local near = list_of(30, function(i)
    local others = tables.filter(counting(30), function(j) return j ~= i end)
    table.sort(others, function(a, b) return D[i][a] * 99 + a < D[i][b] * 99 + b end)
    return table.move(others, 1, 5, 1, {})
  end)
  local function total(more)
    return tables.total(
      list_of(
        3,
        function(seed)
          return search(SLOW, { permutation = 30, evaluations = 400, seed = seed }, more).best
        end
      )
    )
  end
  tap.ok(total({ neighbours = near }) < 0.8 * total({}), "neighbours guide the batches too")
end

do
  local optimizer, told = ea.optimizer { permutation = 8, evaluations = 900, workers = 4 }, 0
  for points in optimizer.ask, optimizer do
    optimizer:tell(tables.map(points, function(p) return tour(p, 8) end))
    told = told + #points
  end
  finds(optimizer:result(), shortest, "ask and tell")
  tap.is(told, 900, "to the end of its budget")
end

local program =
  tap.write("misplaced", "#!/bin/sh\nwhile read a b c d; do echo $((a + 2*b + 3*c + 4*d)); done\n")
tap.shell("chmod +x " .. program)
tap.is(ea.minimize({ permutation = 4, command = program }).x, { 4, 3, 2, 1 }, "a program")
local IN_C = [[double objective(const double *p, int n) {
  double weights[] = { 5, 1, 4, 2, 3 }, sum = 0;
  for (int k = 0; k < n; k++) sum += k * weights[(int)p[k] - 1];
  return sum; }]]
local in_c =
  { permutation = 5, objective = IN_C, evaluations = 2000, checkpoint = tap.folder .. "/c" }
tap.is(ea.minimize(in_c).x, { 1, 3, 5, 4, 2 }, "C source")

do
  local function noisy(p, n) return tonumber(tostring(tour(p, n) + 2 * math.random() - 1)) end
  local r = search({ objective = noisy, noisy = true, evaluations = 3000 })
  tap.ok(is_order(r.x) and math.abs(r.best - shortest) < 3, "a noisy objective", tap.dump(r))
  local many = ea.minimize {
    permutation = 4,
    data = { 2, 3 },
    evaluations = 200,
    objective = function(p, _, first) return tonumber(tostring(math.abs(p[1] - first))) end,
  }
  tap.is({ many[1].x[1], many[2].x[1] }, { 2, 3 }, "many problems")
end

do
  local file, f, asked = tap.folder .. "/points.csv", recorded(tour)
  local first = search({ objective = f, evaluations = 60, points = file })
  tap.write("points.csv", tap.read(file) .. "1,1,2,3,4,5,6,7,-5\n")
  local second = search({ objective = f, evaluations = 60, start_from = file, seed = 2 })
  tap.ok(distinct(asked) == 120 and second.best <= first.best and second.best > 0, "start_from")
end

do
  local proposed = { { 3, 1, 2 }, { 2.5, 1.2, 1.2 }, { 3, 3, 3 }, { 9, -4, 2 } }
  local own, f, asked = { name = "own" }, recorded(tour)
  function own.start(run) return { kind = run.genome.kind } end
  function own.ask(state) return state.kind == "permutation" and proposed end
  function own.tell() end
  ea.minimize { permutation = 3, objective = f, algorithm = own, generations = 1 }
  tap.is(asked, { "3 1 2", "3 1 2", "1 2 3", "3 1 2" }, "a user's method has its genes ranked")
end

local function two(p, n) return tonumber(tostring(tour(p, n))), lateness(p, n) end
local TWO = { permutation = 6, objective = two, objectives = 2, evaluations = 3000, costly = false }
for _, algorithm in ipairs({ "auto", "nsga2", "nsga3" }) do
  local r = ea.minimize(with(TWO, { algorithm = algorithm }))
  tap.is(tables.pluck(r.front, "values"), front, "the whole front by " .. algorithm)
end

if os.getenv("GPUEA_QUICK") then return tap.done() end

local function worth(x, n)
  local sum = 0
  for j = 1, n do
    sum = sum + x[j] * D[j][20]
  end
  return sum
end

local function excess(x, n)
  local sum = -150
  for j = 1, n do
    sum = sum + x[j] * D[j][21]
  end
  return sum
end

local function clashes(x, n)
  local sum = 0
  for i = 1, n do
    for j = 1, i - 1 do
      sum = sum + (x[i] == x[j] and D[i][j] or 0)
    end
  end
  return sum
end

local most_worth, fewest_clashes = 0, math.huge
for_strings(
  13,
  2,
  function(x) most_worth = math.max(most_worth, excess(x, 13) <= 0 and worth(x, 13) or 0) end
)
for_strings(7, 4, function(x) fewest_clashes = math.min(fewest_clashes, clashes(x, 7)) end)
local KNAPSACK =
  { binary = true, dim = 13, objective = worth, inequalities = { excess }, evaluations = 20000 }
local COLOURS =
  { integer = true, dim = 7, lower = 0, upper = 3, objective = clashes, evaluations = 20000 }

-- Returns the result, and the methods of the stages that led to it.
local function staged(options)
  local stages = {}
  local function watch(run) stages[run.state.current.method or ""] = true end
  local r = require("gpuea.optim.minimize").solve(options, "minimize", watch)
  return r, table.concat(tables.sorted_keys(stages), " ")
end

local FLIP = { flip = function(x, _, j) return (1 - 2 * x[j]) * D[j][20] end }
local r, stages = staged(with(KNAPSACK, { maximize = true, moves = FLIP }))
tap.is({ r.best, worth(r.x, 13), stages }, { most_worth, most_worth, "memetic" }, "a knapsack")
r, stages =
  staged(with(KNAPSACK, { maximize = true, objective = recorded(worth), evaluations = 1500 }))
tap.is({ r.best, stages }, { most_worth, "memetic" }, "and in batches")
r, stages = staged(COLOURS)
tap.is({ r.best, stages }, { fewest_clashes, "auto_discrete memetic point" }, "integers as labels")
r, stages = staged(
  with(COLOURS, { objective = "sphere", dim = 3, lower = -9, upper = 40, evaluations = 30000 })
)
tap.ok(r.best == 0 and stages:find("cmaes") and stages:find("memetic"), "as quantities", stages)
r, stages =
  staged(with(COLOURS, { algorithm = "de", objective = recorded(clashes), evaluations = 3000 }))
tap.is({ r.best, stages }, { fewest_clashes, "evolution" }, "a method for reals still rounds")
r = ea.minimize {
  binary = true,
  lower = { 1, 0, 0 },
  upper = { 1, 0, 1 },
  objective = recorded(worth),
  costly = false,
  evaluations = 40,
}
tap.is(r.x, { 1, 0, 0 }, "fixed variables stay")

do
  local variables = list_of(
    3,
    function(j) return { name = "v" .. j, choices = { "a", "b", "c" } } end
  )
  local function wrong(x)
    return (x.v1 == "c" and 0 or 1) + (x.v2 == x.v1 and 0 or 2) + (x.v3 == "b" and 0 or 4)
  end
  r, stages = staged({ variables = variables, objective = wrong, target = 0, start = { v1 = "a" } })
  tap.is({ r.x, stages }, { { v1 = "c", v2 = "c", v3 = "b" }, "memetic" }, "choices")
  r, stages = staged({ variables = variables, objective = wrong, evaluations = 99, costly = true })
  tap.is({ r.best, r.evaluations, stages }, { 0, 27, "memetic" }, "also if they are costly")
end

local path = tap.folder .. "/saved"
local WALKED =
  with(EIGHT, { evaluations = 1e6, algorithm = "memetic", population = 4, islands = 2 })
for name, options in pairs({
  walks = WALKED,
  batches = with(EIGHT, SLOW, { evaluations = 1e5 }),
  costly = with(EIGHT, SLOW, { evaluations = 1e4, costly = true }),
  quantities = with(COLOURS, { objective = "sphere", lower = -9, upper = 40, evaluations = 1e5 }),
  front = with(TWO, { evaluations = 1e4 }),
}) do
  for _, device in ipairs({ "cpu", name == "walks" and tap.card() and "cuda" or nil }) do
    local function until_generation(last, checkpoint)
      local result =
        ea.minimize(with(options, { generations = last, checkpoint = checkpoint, device = device }))
      return { essence(result), result.front }
    end
    os.remove(path)
    local most = name == "quantities" and 900 or name == "walks" and 10 or 150
    local want, last = until_generation(most), nil
    for _, generation in ipairs({ 1, 2, math.floor(0.7 * most), most }) do
      last = until_generation(generation, path)
    end
    tap.is(last, want, ("a checkpoint resumes exactly: %s on %s"):format(name, device))
  end
end
os.remove(path)
local unordered =
  { integer = true, dim = 8, lower = 1, upper = 8, objective = tour, checkpoint = path }
search({ generations = 1, checkpoint = path })
tap.raises("it differs in moves", search, { checkpoint = path, moves = { reverse = turn } })
tap.raises("it differs in permutation", ea.minimize, unordered)

local STORED = "t/stored/permutation-2.checkpoint"
if os.getenv("GPUEA_RECORD") then
  os.remove(STORED)
  search(WALKED, { generations = 3, checkpoint = STORED })
end
tap.write("saved", tap.read(STORED))
r = search(WALKED, { generations = 0, checkpoint = path })
tap.ok(r.generations == 3 and r.best == tour(r.x, 8), "a stored checkpoint opens", tap.dump(r))
finds(search(WALKED, { generations = 40, checkpoint = path }), shortest, "and goes on")

-- Release 0.1 wrote these after 12 generations of `auto`, which rounded real variables.
for name, options in pairs({
  binary = { binary = true, objective = "euclid" },
  integer = { integer = true, lower = -5, upper = 9, objective = "rosenbrock" },
}) do
  local stored = tap.read("t/stored/" .. name .. "-1.checkpoint")
  local state = require("gpuea.base.packing").unpack(stored:match("^.-\n(.*)")).state
  options = with(options, { dim = 12, checkpoint = tap.write("saved", stored) })
  r = ea.minimize(with(options, { generations = 0 }))
  local kept = { state.best.value, state.best.x, state.evaluations, 12 }
  tap.is({ r.best, r.x, r.evaluations, r.generations }, kept, "a released checkpoint: " .. name)
  r = ea.minimize(with(options, { evaluations = 20000 }))
  tap.ok(r.best <= state.best.value and r.evaluations > 19000, "goes on", tap.dump(r))
end

local REVERSE = { moves = { reverse = turn } }
for message, options in pairs({
  ["start: expected an order of 1 to 8, but 2 is at both 2 and 3"] = {
    start = { 1, 2, 2, 4, 5, 6, 7, 8 },
  },
  ["start: expected an order of 1 to 8, but item 1 is 0"] = { start = { 0, 1, 2, 3, 4, 5, 6, 7 } },
  ["start: expected an order of 1 to 8, but it has 2 items"] = { start = { 1, 2 } },
  ["start: expected an order of 1 to 8, but got 1"] = { start = 1 },
  ["permutation: expected a whole number from 2 to 16384"] = { permutation = 16385 },
  ["give permutation or lower, not both"] = { lower = 1 },
  ["give permutation or binary, not both"] = { binary = true },
  ["dim is 9, but permutation is 8"] = { dim = 9 },
  ["sphere is for real variables"] = { objective = "sphere" },
  ["neither fp32 nor fast_math"] = { precision = "fp32" },
  ["for a permutation, the algorithm is auto or memetic"] = { algorithm = "de" },
  ["sigma is for CMA-ES"] = { sigma = 0.1 },
  ["crossover is for the algorithm memetic, not auto"] = { crossover = "edge" },
  ["uniform is for another kind of genome"] = { algorithm = "memetic", crossover = "uniform" },
  ['"flip" is not a move of a permutation'] = { moves = FLIP },
  ["moves: swap gives"] = { moves = { swap = turn } },
  ["moves: expected functions by name"] = { moves = turn },
  ["moves does not go with objectives"] = with(REVERSE, { objectives = 2 }),
  ["moves does not go with costly"] = with(REVERSE, { costly = true }),
  ["moves needs a compiled local search, but"] = with(REVERSE, SLOW),
  ["tabu search needs a compiled local search"] = with(
    SLOW,
    { algorithm = "memetic", search = "tabu" }
  ),
  ["neighbours: expected a list for each of the 8 items, got 1 list"] = { neighbours = { { 2 } } },
}) do
  tap.raises(message, search, options)
end
for message, options in pairs({
  ['"reverse" is not a move of a string of bits'] = REVERSE,
  ["moves is for the algorithm auto or memetic, not ga"] = { moves = FLIP, algorithm = "ga" },
  ["so it needs permutation"] = { neighbours = {} },
  ["moves needs a permutation, or"] = { moves = FLIP, binary = { 1 }, lower = 0, upper = 1 },
  ["integers of at most 256 values"] = {
    algorithm = "memetic",
    binary = { 1 },
    integer = true,
    lower = 0,
    upper = 256,
  },
}) do
  tap.raises(message, ea.minimize, with(KNAPSACK, options))
end
tap.done()
