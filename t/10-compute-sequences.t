#!/usr/bin/env t/run
-- Recorded sequences: fusion, stopping and populations, against the same calls made one by one.
local core = require("gpuea.core")
local optim = require("optim")
local tap = require("tap")

tap.forbid_notices()

-- Returns the sizes of the groups that are launched while `work` runs, and the number of graphs.
local function watch(work)
  local run_kernels, replay, groups, graphs = core.run_kernels, core.replay, {}, 0
  function core.run_kernels(...)
    groups[#groups + 1] = select("#", ...) - 1
    return run_kernels(...)
  end
  function core.replay(on, launches, replays, can_stop)
    graphs = graphs + (replays > 1 and 1 or 0)
    return replay(on, launches, replays, can_stop)
  end
  work()
  core.run_kernels, core.replay = run_kernels, replay
  return groups, graphs
end

local function contents(arrays)
  local all = {}
  for k, array in ipairs(arrays) do
    all[k] = array:get()
  end
  return all
end

-- Which neighbours are fused.

local function add(i, to, from) to[i] = to[i] + from[i] + i end
local function mirror(i, to, from) to[i] = to[i] + from[#from + 1 - i] end
local KERNELS = { [add] = ea.kernel(add), [mirror] = ea.kernel(mirror) }

-- A call is a function and two lists, each given by its first and last item in one long list.
local function check_groups(name, want_groups, calls)
  local whole, want = ea.array({ rows = 12000, device = ea.device("cpu", { threads = 3 }) }), {}
  local function part(first, last)
    local items = {}
    table.move(want, first, last, 1, items)
    return items
  end
  for i = 1, whole.rows do
    want[i] = i % 7
  end
  whole:set(want)
  local step = ea.record(function()
    for _, call in ipairs(calls) do
      local f, to, from = unpack(call)
      KERNELS[f](whole:slice(unpack(to)), whole:slice(unpack(from)))
      local items, others = part(unpack(to)), part(unpack(from))
      for i = 1, #items do
        f(i, items, others)
      end
      table.move(items, 1, #items, to[1], want)
    end
  end)
  tap.is({ (watch(function() step:run() end)), whole:get() }, { want_groups, want }, name)
end

local A, B, C, SHIFTED = { 1, 3000 }, { 3001, 6000 }, { 9001, 12000 }, { 2, 3001 }
check_groups("own rows are fused", { 3 }, { { add, A, B }, { add, B, A }, { add, C, B } })
check_groups("and reads of what none writes", { 2 }, { { mirror, A, C }, { mirror, B, C } })
check_groups("but not a read of others' results", { 1, 1 }, { { add, A, B }, { mirror, C, A } })
check_groups("nor a write of what others read", { 1, 1 }, { { mirror, C, A }, { add, A, B } })
check_groups("even past a neighbour", { 2, 1 }, { { add, A, B }, { add, C, B }, { mirror, C, A } })
check_groups("nor slices that are out of step", { 1, 1 }, { { add, A, B }, { add, C, SHIFTED } })
check_groups("nor other counts", { 1, 1 }, { { add, A, B }, { add, { 9001, 9001 }, { 7, 7 } } })
local many = {}
for k = 1, 9 do
  many[k] = { add, A, B }
end
check_groups("a group has at most 8", { 8, 1 }, many)

do
  local x = ea.array({ rows = 4, columns = 4, device = "cpu" })
  local y, value = ea.array({ like = x }), ea.array({ like = x, rows = 4 })
  local fill = ea.kernel(function(i, to) to[i][1] = i end)
  local either = ea.kernel(function(i, to, a, b) to[i] = (i % 2 == 0 and a[5 - i] or b[i])[1] end)
  local step = ea.record(function()
    fill(x)
    either(value, x, y)
  end)
  local groups = watch(function() step:run() end)
  tap.is({ groups, value:get() }, { { 1, 1 }, { 0, 3, 0, 1 } }, "a chosen row counts as a read")
end

-- Fused kernels draw, compute and fail as they do alone.

local function jitter(i, x, total)
  for j = 1, #x[i] do
    x[i][j] = x[i][j] + math.random()
  end
  total[i] = total[i] + 1
end
local function nudge(i, x, total) x[i][math.random(#x[i])] = total[i] end
local function gather(i, x, total)
  local sum = 0
  for j = 2, #x[i] do
    sum = sum + x[i][j] - x[i][j - 1] / 2
  end
  total[i] = math.floor(sum) % 5
end

local function mixture(device, rows)
  local x = ea.array({ rows = rows, columns = 70, device = device })
  local total = ea.array({ like = x, rows = rows })
  local first, second = ea.kernel(jitter, { seed = 1 }), ea.kernel(nudge, { seed = 2 })
  local third = ea.kernel(gather)
  return { x, total }, function()
    first(x, total)
    second(x, total)
    third(x, total)
    first(x, total)
  end
end

local function check_fused(device, rows)
  local want, direct = mixture("cpu", rows)
  local got, recorded = mixture(device, rows)
  local groups, graphs = watch(function() ea.record(recorded):run(70) end)
  for _ = 1, 70 do
    direct()
  end
  tap.is(
    { groups[1], graphs },
    device.name == "cpu" and { 4, 0 } or { 3, 1 },
    "one launch, in which a card repeats no kernel"
  )
  optim.close(contents(got), contents(want), 1e-9, ("of %d rows on %s"):format(rows, device))
end

local function check_faults(device)
  local list = ea.array({ rows = 3, device = device })
  local chunk =
    "return function(i, a, b) a[i] = b[b[1] + i] end,\nfunction(i, a, b) a[i] = b[b[2]] end"
  local first, second = assert(load(chunk, "@mine.lua"))()
  local bounds = ea.array({ like = list })
  first, second = ea.kernel(first), ea.kernel(second)
  local step = ea.record(function()
    first(list, bounds)
    second(list, bounds)
  end)
  local function run(values)
    bounds:set(values)
    step:run()
    return list:get()
  end
  tap.raises("mine.lua:1: b takes an index from 1 to 3, but got 4", run, { 1, 9, 0 })
  tap.is(run({ 0, 3, 5 }), { 5, 5, 5 }, "the first fault is raised, and none is left behind")
  tap.raises("mine.lua:2: b takes an index from 1 to 3, but got 7", run, { 0, 7, 0 })
end

-- Stopping.

-- Reductions and sorts in the middle of a pass would give other results if they ran once more.
local function shake(i, x, leader, order, left, flag)
  x[i] = x[i] + math.random() + (leader[1] + order[i]) / 64
  left[i] = left[i] - 1
  if left[i] == 0 then flag[1] = 1 end
end

local function countdown(device, passes)
  local x = ea.array({ rows = 3, device = device })
  local leader, order = ea.array({ like = x, rows = 1 }), ea.array({ like = x })
  local left, flag =
    ea.array({ like = x, values = { -1, passes, -1 } }), ea.array({ like = leader })
  local kernel = ea.kernel(shake, { seed = 4 })
  local function pass()
    x:min(leader)
    x:sort(order)
    kernel(x, leader, order, left, flag)
  end
  return { x, leader, order, left, flag }, pass, flag
end

local function check_stop(device, most, passes, nested)
  local want, direct = countdown("cpu", passes)
  local got, recorded, flag = countdown(device, passes)
  local step = ea.record(recorded)
  if nested then
    local inner = step
    step = ea.record(function() inner:run() end)
  end
  local made = step:run(most, { stop = flag })
  for _ = 1, math.min(most, passes) do
    direct()
  end
  local name = ("%d passes of at most %d on %s"):format(passes, most, device)
  optim.close({ made, contents(got) }, { math.min(most, passes), contents(want) }, 1e-9, name)
  direct()
  step:run()
  optim.close(contents(got), contents(want), 1e-9, "and the draws go on from there")
end

local function check_stopped_product(device)
  local total, one =
    ea.array({ rows = 1, device = device }), ea.array({ values = { 1 }, device = device })
  local arrays, pass, flag = countdown(device, 30)
  local step = ea.record(function()
    total:multiply(one, one, { keep = 1 })
    pass()
  end)
  local _, graphs = watch(function() step:run(math.huge, { stop = flag }) end)
  tap.is(
    { total:get()[1], arrays[4]:get()[2], graphs },
    { 30, 0, device.name == "cpu" and 0 or 1 },
    "a product is not added after the stop on " .. device.name
  )
end

local function check_arguments()
  local flag = ea.array({ values = { 0 / 0 } })
  local empty = ea.record(function() end)
  tap.is(
    { empty:run(5), empty:run(0, { stop = flag }), empty:run(5, { stop = flag }) },
    { 5, 0, 1 },
    "the flag is read after a pass, and NaN is not 0"
  )
  tap.raises("launch: it cannot be recorded", ea.record, function()
    local key = { seed = 1, stream = 1, round = 1 }
    require("gpuea.compute.kernel").run_keyed(ea.kernel(function() end), key, 1, flag)
  end)
  tap.raises("run: times: expected a whole number", empty.run, empty, math.huge)
  tap.raises("run: stop: expected an array, got 1", empty.run, empty, 5, { stop = 1 })
  tap.raises('run: unknown option "stops"', empty.run, empty, 5, { stops = flag })
  local rows = ea.array({ rows = 1, columns = 2 })
  tap.raises(
    "run: stop: expected a list, got a table of 1 x 2",
    empty.run,
    empty,
    5,
    { stop = rows }
  )
end

-- Populations.

local function noisy(x) return x[1] ^ 2 + x[2] ^ 2 + math.random() end
local function wander(i, x, fitness, left, flag)
  x[i][1] = x[i][1] / 2 + (math.random() - 0.5) * fitness[i] / 8
  left[i] = left[i] - 1
  if left[i] == 0 then flag[1] = 1 end
end

local function walkers(device, create, passes)
  local problem = ea.problem({ objective = noisy, dim = 2, lower = -2, upper = 2 })
  local p = create(problem, { size = 4, seed = 5, device = device })
  local left = ea.array({ values = { -1, -1, passes, -1 }, device = device })
  local flag, kernel = ea.array({ rows = 1, device = device }), ea.kernel(wander, { seed = 6 })
  local function pass()
    if p.run then p:run(1) end
    p:evaluate()
    kernel(p, select(2, p:arrays()), left, flag)
  end
  local function outcome()
    p:evaluate()
    return { { p:best() }, { p:progress() }, p:genes(), p:fitness() }
  end
  return pass, outcome, flag
end

local function check_population(device, create, most, passes)
  local direct, want = walkers(device, create, passes or -1)
  local recorded, got, flag = walkers(device, create, passes or -1)
  local made
  local _, graphs = watch(
    function() made = ea.record(recorded):run(most, { stop = passes and flag }) end
  )
  for _ = 1, passes or most do
    direct()
  end
  local in_graph = device.name ~= "cpu" and create == ea.population
  tap.is(
    { made, graphs, got() },
    { passes or most, in_graph and 1 or 0, want() },
    ("a population for %d passes on %s"):format(made, device)
  )
end

-- A population must take in a fitness before the next kernel changes the genes that earned it.
do
  local p = ea.population(ea.problem({ objective = "sphere", dim = 2 }), { device = "cpu" })
  local genes, fitness = p:arrays()
  local judge = ea.kernel(function(i, x, f)
    x[i][1], f[i] = 1, i
  end)
  local move = ea.kernel(function(i, x) x[i][1] = 2 end)
  local step = ea.record(function()
    judge(genes, fitness)
    move(genes)
    move(genes)
  end)
  local groups = watch(function() step:run() end)
  tap.is({ groups, select(2, p:best())[1] }, { { 1, 2 }, 1 }, "fusion keeps a population's record")
end

check_arguments()
check_fused(ea.device("cpu"), 1)
for _, device in ipairs({ ea.device("cpu", { threads = 3 }), tap.card() }) do
  check_fused(device, device.name == "cpu" and 257 or 5)
  check_faults(device)
  -- A graph has 11 passes here. The stop comes before it, in it, at its ends, after it and never.
  for _, case in ipairs({ { 5, 1 }, { 5, 3 }, { 1e9, 2 }, { 1e9, 12 }, { 1e9, 13 }, { 1e9, 60 } }) do
    check_stop(device, unpack(case))
  end
  check_stop(device, 95, 93)
  check_stop(device, 95, 96)
  check_stop(device, 95, 7, true)
  check_stopped_product(device)
  check_population(device, ea.population, 150)
  check_population(device, ea.population, 1e9, 40)
  if not tap.emulated then check_population(device, ea.de, 1e9, 5) end
end
tap.done()
