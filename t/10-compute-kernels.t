#!/usr/bin/env t/run
-- Arrays, users' kernels, reductions and sequences, against plain Lua.
local optim = require("optim")
local tables = require("tables")
local tap = require("tap")

local output, program = require("gpuea.base.output"), require("gpuea.compute.program")
tap.forbid_notices()

local function random_rows(count, columns)
  local rows = {}
  for i = 1, count do
    rows[i] = columns and random_rows(columns) or math.random(-999, 999) / 8
  end
  return rows
end

local function summaries_of(list)
  local order, sorted, rank, sum, most = {}, {}, {}, 0, 1
  for i, value in ipairs(list) do
    order[i], sum, most = i, sum + value, value > list[most] and i or most
  end
  table.sort(order, function(a, b) return list[a] < list[b] or list[a] == list[b] and a < b end)
  for place, i in ipairs(order) do
    sorted[place], rank[i] = list[i], place
  end
  return {
    sum = sum,
    mean = sum / #list,
    min = sorted[1],
    argmin = order[1],
    max = list[most],
    argmax = most,
  }, { sort = sorted, order = order, rank = rank }
end

local function check_summaries(device, on)
  for k, count in ipairs({ 1, 31, 33, 1025, 40000 }) do
    local list, got, got_sorts = random_rows(count), {}, {}
    local array, want, sorts =
      ea.array({ values = list, type = k % 2 == 0 and "fp32" or "fp64", device = device }),
      summaries_of(list)
    for name in pairs(want) do
      got[name] = array[name](array)
    end
    for name in pairs(sorts) do
      got_sorts[name] = array[name](array)
    end
    tap.is({ got, got_sorts }, { want, sorts }, ("a list of %d%s"):format(count, on))
  end
  for _, shape in ipairs({ { 1, 1 }, { 700, 3 }, { 1100, 70 } }) do
    local rows, got, want = random_rows(unpack(shape)), {}, {}
    local array = ea.array({ values = rows, device = device })
    for j = 1, shape[2] do
      for name, value in
        pairs((summaries_of(optim.fitness_of(rows, function(row) return row[j] end))))
      do
        got[name], want[name] = got[name] or array[name](array), want[name] or {}
        want[name][j] = value
      end
    end
    tap.is({ got, array:get() }, { want, rows }, ("columns of %s"):format(array))
  end
  local holed = ea.array({ values = { 0 / 0, 2, 1, 0 / 0 }, device = device })
  tap.is(
    { holed:min(), holed:argmax(), holed:order() },
    { 1, 2, { 3, 2, 1, 4 } },
    "NaN comes last" .. on
  )
  tap.raises(
    "sum: the result does not fit a list of integers",
    holed.sum,
    holed,
    ea.array({ like = holed, rows = 1, type = "integer" })
  )
  tap.raises("sort: the result needs an array of its own", holed.sort, holed, holed)
  tap.raises(
    "min: the result needs a list with an item for each",
    holed.min,
    holed,
    ea.array({ like = holed })
  )
end

-- Loops that are shared, loops that must not be, and stores between them.
local function tangle(i, x, y, totals, picks, by, limit, twice)
  local row, sum = x[i], 0
  for j = 1, #row do
    row[j] = row[j] * by + y[picks[i]][j]
    sum = sum + row[j]
  end
  for j = 2, #row do
    row[j] = row[j] / 2 + row[j - 1] / 2
  end
  totals[i] = totals[i] + sum
  for j = 1, limit do
    row[j] = row[#row + 1 - j] - totals[i]
  end
  for j = 1, #row - 3 do
    if row[j] > 0 then x[i][j] = y[1][j] - row[j] end
  end
  for j = 1, #row - 1, 2 do
    row[j] = row[j] + (twice and 2 or 1)
  end
  picks[i] = picks[i] * 3 + i
end

local function check_tangle(device, team, kind)
  local given = { random_rows(35, 70), random_rows(4, 70), random_rows(35), {} }
  for i = 1, 35 do
    given[4][i] = i % 4 + 1
  end
  local arrays, got = {}, {}
  for k, values in ipairs(given) do
    arrays[k] = ea.array({ values = values, type = k == 4 and "integer" or kind, device = device })
  end
  program.overrides = { team = team }
  ea.kernel(tangle)(arrays[1], arrays[2], arrays[3], arrays[4], 0.5, 50, true)
  program.overrides = {}
  for i = 1, 35 do
    tangle(i, given[1], given[2], given[3], given[4], 0.5, 50, true)
  end
  for k, array in ipairs(arrays) do
    got[k] = array:get()
  end
  optim.close(
    got,
    given,
    kind == "fp32" and 1e-3 or 1e-11,
    ("teams of %d, %s on %s"):format(team, kind, device)
  )
end

local function locate(_, found, list)
  local least, row, sum = math.huge, #list, 0
  for k = 1, #list do
    least, sum = math.min(least, list[k]), sum + list[k]
  end
  for k = 1, #list do
    if list[k] == least then row = math.min(row, k) end
  end
  found[1], found[2], found[3] = least, row, sum
end

local function check_largest_team(device)
  local list, want = random_rows(16385), {}
  local found = ea.array({ rows = 3, device = device })
  ea.kernel(locate):run(1, found, ea.array({ values = list, device = device }))
  locate(1, want, list)
  tap.is(found:get(), want, "one individual with long loops on " .. device.name)
end

local function walk(i, x)
  for j = 1, #x[i] do
    x[i][j] = x[i][j] + math.random()
  end
end

local function check_sequences(device, on)
  local direct = ea.array({ rows = 50, columns = 9, device = device })
  local recorded, total = ea.array({ like = direct }), ea.array({ like = direct, rows = 9 })
  local step, same_step = ea.kernel(walk, { seed = 3 }), ea.kernel(walk, { seed = 3 })
  local twice = ea.record(function()
    same_step(recorded)
    same_step(recorded)
    recorded:mean(total)
  end)
  tap.is(recorded:max()[1], 0, "recording runs nothing" .. on)
  twice:run(149)
  same_step(recorded)
  ea.record(function() twice:run(2) end):run(75)
  for _ = 1, 599 do
    step(direct)
  end
  tap.is(
    { recorded:get(), total:get() },
    { direct:get(), direct:mean() },
    "a replay equals the calls" .. on
  )
  tap.near(total:get()[1], 599 / 2, 4, "and draws afresh" .. on)
  tap.raises("get: a recording cannot move values", ea.record, function() return direct:get() end)
  local a, b = ea.array({ like = direct }), ea.array({ like = direct })
  ea.kernel(walk)(a)
  ea.kernel(walk)(b)
  tap.ok(a:get()[1][1] ~= b:get()[1][1], "each kernel has its own stream" .. on)
  return direct:get()
end

local in_c = tap.write(
  "pull.c",
  [[
void kernel(int i, double *x, int n, const double *target, double share)
{
    for (int j = 0; j < n; j++)
        x[j] += share * (target[j] - x[j]) + i;
}]]
)
local function pull(i, x, target, share)
  for j = 1, #x[i] do
    x[i][j] = x[i][j] + share * (target[j] - x[i][j]) + (i - 1)
  end
end
local function interpreted_pull(...) return pull(...) or tostring(1) end

local function check_populations(device, on)
  local problem =
    ea.problem({ objective = "sphere", lower = { -9, -9, -9, -9, 0 }, upper = { 9, 9, 9, 9, 3 } })
  local target = ea.array({ values = { 1, 2, 3, 4, 5 }, device = device })
  for k, p in ipairs({
    ea.population(problem, { size = 6, layout = "s4-float2", device = device }),
    ea.ga(problem, { size = 6, device = device }),
    ea.pso(problem, { size = 6, device = device }),
  }) do
    for _, f in ipairs({ pull, in_c }) do
      if k > 1 then p:run(3) end
      local want = p:genes()
      for i, row in ipairs(want) do
        pull(i, want, target:get(), 0.5)
        for j, gene in ipairs(row) do
          row[j] = math.min(gene, problem.upper[j])
        end
      end
      ea.kernel(f)(p, target, 0.5)
      optim.close(p:genes(), want, 1e-14, ("a kernel on %s"):format(p))
      tap.raises("have not been evaluated", p.fitness, p)
      optim.close(p:arrays():sum(), ea.array({ values = want }):sum(), 1e-14, "and its sums")
    end
  end
  local ga = ea.ga(problem, { size = 6, device = device })
  local genes, fitness = ga:arrays()
  ea.record(function()
    ga:run(1)
    ea.kernel(function(i, x, f)
      x[i][1], f[i] = i, -i
    end):run(2, genes, fitness)
  end):run(3)
  tap.is(
    { ga:best(), select(2, ga:best())[1], fitness:argmin(), (ga:progress()) },
    { -2, 2, 2, 3 },
    "a kernel's fitness counts" .. on
  )
  ga:free()
  tap.raises("has been freed", genes.get, genes)
end

local function check_errors(device)
  local list = ea.array({ rows = 3, type = "integer", device = device })
  local function raises(message, body, ...)
    local k = ea.kernel(assert(load("return function(i, a) " .. body .. " end", "@mine.lua"))())
    tap.raises(message, function(...) return k(list, ...) or device:wait() end, ...)
  end
  raises("mine.lua:2: a takes an index from 1 to 3, but got 4", "\na[i + 1] = 1")
  raises("mine.lua:1: a holds 32-bit integers, but was given 0.5", "a[i] = 0.5")
  raises("argument 2: expected an array, a population, a number or a boolean, got a table", "", {})
  tap.raises(
    "pull.c: kernel has 5 parameters, but these arguments make 2",
    ea.kernel(in_c).run,
    ea.kernel(in_c),
    3,
    list
  )
  if device.name ~= "cpu" then
    raises(
      "mine.lua:1: cannot compile a call of print (I/O), so it cannot run on cuda:0",
      "print(i)"
    )
    raises("the arrays are on different devices", "", ea.array({ rows = 1, device = "cpu" }))
  end
end

math.randomseed(2)
local walked
for _, device in ipairs({ ea.device("cpu", { threads = 3 }), tap.card() }) do
  local on = " on " .. device.name
  check_summaries(device, on)
  for k, team in ipairs(device.name == "cpu" and { 1, 1 } or { 1, 8, 32, 128 }) do
    check_tangle(device, team, k % 2 == 0 and "fp32" or "fp64")
  end
  check_largest_team(device)
  local got = check_sequences(device, on)
  walked = walked or got
  tap.is(got, walked, "the same draws as on the CPU" .. on)
  check_populations(device, on)
  check_errors(device)
end

-- A compiled fitness of rules gives what LuaJIT gives, to the last bit.
local data, costs = tables.random(300, { "few", "seven", "byte" }, 3), { c1 = 1, c2 = 0.5, c3 = 2 }
local function laplace(s)
  return s.length / 7
    + s.conditions / 1e3
    - costs[s.class] * (s.correct + 1) / (s.matched + 2)
    - (s.class == "c2" and s.correct / s.positives or 0)
end
local function survivors(fitness, device)
  local p = ea.rule_population(
    ea.upload(data, { device = device }),
    { size = 40, runs = 2, fitness = fitness }
  )
  for _ = 1, 4 do
    p:breed()
    p:evaluate()
  end
  return { { p:rules(2) }, { p:best() } }
end
local compiled = { survivors(laplace, "cpu"), tap.card() and survivors(laplace, tap.card()) }

local notices = {}
output.notice = function(message) notices[#notices + 1] = message end
for _, got in ipairs(compiled) do
  tap.is(
    got,
    survivors(function(s) return tostring(s) and laplace(s) end, "cpu"),
    "a fitness of rules"
  )
end
tap.ok(#notices == 1 and notices[1]:find("so LuaJIT runs the fitness"), "one notice", notices[1])

local p =
  ea.population(ea.problem({ objective = "sphere", dim = 2, lower = 0, upper = 4 }), { size = 3 })
ea.kernel(interpreted_pull)(p, ea.array({ values = { 1, 3 } }), 1)
optim.close(
  p:genes(),
  { { 1, 3 }, { 2, 4 }, { 3, 4 } },
  1e-15,
  "LuaJIT runs a kernel that does not compile"
)
tap.has(notices[2], "so LuaJIT runs the kernel")
ea.kernel(function(i, a) a[i] = a[1] end)(ea.array({ rows = 2 }))
tap.has(notices[3], "reads a row that another individual may be writing")

local sigma, one = 1, ea.array({ rows = 1 })
local frozen = ea.kernel(function(i, a, by) a[i] = sigma + by end)
frozen(one, 1)
sigma = 2
frozen(one, 0.5)
tap.is(one:get(), { 1.5 }, "what a kernel captures is frozen once")
tap.raises("use :get()", function() return one[1] end)

if tap.card() then
  local small, fixed =
    ea.array({ values = { 1, 2 }, device = "auto" }), ea.array({ rows = 2, device = tap.card() })
  local before, add =
    small.device.name, ea.kernel(function(i, to, from) to[i] = to[i] + from[i] end)
  local again = ea.record(function() add(small, small) end)
  add(fixed, small)
  again:run()
  tap.is(
    { before, small.device.name, fixed:get(), small:get() },
    { "cpu", "cuda:0", { 1, 2 }, { 2, 4 } },
    "under auto an array follows its work"
  )
end

-- A card need not load a row that a loop overwrites, unless a branch can skip the store.
local function loads_in(f)
  local rows = ea.array({ rows = 2, columns = 100 })
  return select(2, ea.kernel(f):source(rows):gsub("EA_LOAD_VEC4", ""))
end
tap.is({
  loads_in(function(i, x)
    for j = 1, #x[i] do
      x[i][j] = j > i and math.random() or 0
    end
  end),
  loads_in(function(i, x)
    for j = 1, #x[i] do
      if j > i then x[i][j] = math.random() end
    end
  end),
}, { 0, 1 }, "a row that is wholly replaced is not loaded")

-- A kernel that is cut into parts, within a loop that a team shares.
local long = assert(
  load(
    ("return function(i, rows) for j = 1, #rows[i] do local v = rows[i][j] %s rows[i][j] = v end end"):format(
      ("v = math.sin(v) + i / j\n"):rep(220)
    )
  )
)()
for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  local want = { { 1, 2, 3, 4, 5 }, { 6, 7, 8, 9, 10 } }
  local rows, cut = ea.array({ values = want, device = device }), ea.kernel(long)
  cut(rows)
  long(1, want)
  long(2, want)
  tap.has(cut:source(rows), "part_3", "a long kernel is cut into parts")
  optim.close(rows:get(), want, 1e-9, "and runs on " .. device.name)
end
tap.done()
