#!/usr/bin/env t/run
-- The local search, basin hopping and the search along lines, against plain scalar versions.
local core = require("gpuea.core")
local driver = require("gpuea.optim.driver")
local hopping = require("gpuea.optim.methods.hopping")
local line = require("gpuea.optim.methods.line")
local optim = require("optim")
local plain = require("local_search")
local polish = require("gpuea.optim.methods.polish")
local tables = require("gpuea.base.tables")
local tap = require("tap")

require("gpuea.optim.run").most_host_genes = 0 -- so that a card runs small stages itself
local task = require("gpuea.optim.task")

require("gpuea.base.context").quiet = true

-- A problem whose variables have ranges of their own. The minima of some lie beyond a bound, and
-- from 7 variables on one is an integer and one is fixed. Past a wall there is no value.
local function problem(dim, term)
  local p = { lower = {}, upper = {}, start = {}, integer = { [5] = dim > 6 or nil } }
  for j = 1, dim do
    p.lower[j], p.upper[j], p.start[j] = -2 - j % 3, j % 4 == 0 and 0.25 or 2 + j % 2, -1 / j
  end
  if dim > 6 then
    p.lower[6], p.upper[6], p.start[6], p.start[5], p.start[7] = 1, 1, 1, -1, p.upper[7]
  end
  function p.f(x)
    local sum = 1
    for j = 1, dim do
      sum = sum + term(j == 5 and p.integer[5] and math.floor(x[j] + 0.5) or x[j], x[j - 1] or 0, j)
    end
    return x[1] > 2.5 and math.huge or sum
  end
  return p
end

local function valley(v, before, j) return (1 + j % 5) * (v - 0.5) ^ 2 + 0.1 * (v - before) ^ 4 end
local function ripples(v, _, j) return (v - 0.3) ^ 2 + math.sin(4 * v + j) end

local function run_for(p, device)
  local options = { lower = p.lower, upper = p.upper, integer = p.integer[5] and { 5 } }
  local run = driver.new(task.complete(task.read(options, "optimizer")), device)
  run.round = 0
  return run
end

-- Runs a stage for up to `most` batches, and returns those. Each is asked for twice.
local function batches_of(method, state, run, f, most)
  local batches, room = {}, run:array { rows = 2 ^ 14 }
  while #batches < most and not state.done do
    method.ask(state, run)
    local points, costs = method.ask(state, run), nil
    if points then
      batches[#batches + 1], costs = points:get(), room:slice(1, points.rows)
      costs:set(optim.fitness_of(batches[#batches], f))
    end
    method.tell(state, run, points, costs)
    run.round = run.round + 1
  end
  return batches
end

local function part(list, first, last) return table.move(list, first, last, 1, {}) end

local function count_rows(batches) return #tables.joined(batches) end

-- On terraces a search ends where it begins, so a walker hops in every other batch.
local function terraces(v) return math.floor(2 * v) ^ 2 end

local function hops(device, instances, budget)
  local p, all = problem(33, terraces), {}
  local run = run_for(p, device)
  while #all < 20 do
    local state = hopping.new(run, { instances = instances, budget = budget })
    all = tables.joined({ all, batches_of(hopping, state, run, p.f, 20 - #all) })
  end
  return all
end

local cpu = tap.devices()[1]

-- Finite differences magnify the errors of rounding, which differ with the order of a sum.
for _, device in ipairs(tap.emulated and { tap.card() } or tap.devices()) do
  local on, card = " on " .. tap.label(device), device.name ~= "cpu"
  for _, dim in ipairs(card and {} or { 1, 31, 32, 33, 129 }) do
    local p = problem(dim, valley)
    local run = run_for(p, device)
    local want = plain.polish(p, p.start, 4 * dim, 12)
    local got = batches_of(polish, polish.new(run, { x = p.start }, math.huge), run, p.f, 12)
    optim.close(got, part(want, 1, 12), 1e-4, ("polish in %d variables%s"):format(dim, on))
  end

  -- Searches fall out of step, so a batch is the next batch of each of them, one after another.
  local p, count = problem(33, valley), card and 9 or 33
  local run = run_for(p, device)
  local state = polish.new(run, { x = p.start }, math.huge, count)
  local got, want, mixed = batches_of(polish, state, run, p.f, 25), {}, false
  for k = 1, count do
    local alone = plain.polish(p, got[1][k], 8, 25)
    for b = 1, 25 do
      mixed = mixed or k > 1 and alone[b] and #want[b] ~= (k - 1) * #alone[b]
      want[b] = tables.joined({ want[b] or {}, alone[b] or {} })
    end
  end
  tap.ok(mixed, "the instances are in different phases" .. on)
  optim.close(got, want, 1e-3, "each of many instances goes as it does alone" .. on)

  for _, dim in ipairs(card and { 33 } or { 1, 2, 32, 33, 257 }) do
    p = problem(dim, ripples)
    run, want = run_for(p, device), plain.line(p, p.start, 9)
    state = line.new(run, { x = p.start, cost = p.f(p.start) }, 9)
    got = batches_of(line, state, run, p.f, 100)
    optim.close(got, part(want, 2, #want), 1e-9, ("line in %d variables%s"):format(dim, on))
  end

  got = hops(device, count, math.huge)
  tap.is(optim.error(hops(device, count, 1000), got), 0, "hopping goes on across stages" .. on)
  optim.close(got, hops(cpu, count, math.huge), 1e-12, "and hops as on the CPU" .. on)
end
if tap.emulated then return tap.done() end

local function polished(p, from)
  local run = run_for(p, cpu)
  return batches_of(polish, polish.new(run, from, math.huge), run, p.f, 1000)
end

local p = problem(9, valley)
local got, want = polished(p, { x = p.start }), plain.polish(p, p.start, 36, 1000)
local sizes = tables.positions(tables.map(got, function(batch) return #batch end))
tap.near(p.f(got[#got][1]), p.f(want[#want][1]), 1e-7, "polish ends at the same minimum")
tap.near(count_rows(got) / count_rows(want), 1, 0.2, "after about as many evaluations")
tap.ok(sizes[7] and sizes[12], "central differences follow forward ones, on one side at a bound")
tap.ok(
  count_rows(polished(p, { x = p.start, bar = -9 })) < count_rows(got) / 2,
  "far above the bar it ends sooner"
)
tap.is(
  polished(p, { x = p.start, cost = p.f(p.start) })[1],
  got[2],
  "a known cost is not asked for"
)
tap.is(#polished(p, { x = p.upper }), 1, "it ends at a point without a value")

for term, rounds in pairs({ [ripples] = 7, [valley] = 4 }) do
  p = problem(3, term)
  local run = run_for(p, cpu)
  local state = line.new(run, { x = p.start, cost = p.f(p.start) }, 4, 7)
  tap.is(
    #batches_of(line, state, run, p.f, 100),
    rounds + (rounds > 4 and 2 or 1),
    "line goes on only if the gains add up"
  )
end

-- Follows one walker, and returns for each hop how far apart the first and last moved variables are.
-- A gene that is at the home's value has not moved, so this holds only if the home is the lowest.
local function spans(term, most)
  local q = problem(6, term)
  local run, home, list = run_for(q, cpu), nil, {}
  q.f = function(x) return term(x[1]) + term(x[2]) + term(x[6]) end
  for _, batch in ipairs(batches_of(hopping, hopping.new(run, {}), run, q.f, most)) do
    local x, moved = #batch == 1 and batch[1], {}
    for j = 1, x and home and 6 or 0 do
      moved[#moved + 1] = x[j] ~= home[j] and j or nil
    end
    list[#list + 1] = moved[1] and (moved[#moved] - moved[1] < #moved and #moved or 0)
    home = x and (not home or q.f(x) < q.f(home)) and x or home
  end
  return list
end
local seen = tables.positions(spans(terraces, 120))
tap.is(
  tables.sorted_keys(seen),
  { 1, 2, 3, 4, 6 },
  "hops move all or a few neighbours of the lowest"
)

-- After its first walk, a walker no longer keeps any gene of its first home.
local flat = spans(function() return 1 end, 600)
local function mixes(first, last) return math.min(unpack(flat, first, last)) < 6 end
tap.ok(mixes(57, 62) and not mixes(63, 90), "a walk ends after 62 hops in vain", tap.dump(flat))

local function hop(options)
  return ea.minimize(tables.copy({ algorithm = "hopping", device = "cpu", seed = 1 }, options))
end

local function cluster(x, n)
  local energy = 0
  for i = 1, n - 3, 3 do
    for j = i + 3, n, 3 do
      local r6 = ((x[i] - x[j]) ^ 2 + (x[i + 1] - x[j + 1]) ^ 2 + (x[i + 2] - x[j + 2]) ^ 2) ^ 3
      energy = energy + 4 * (1 - r6) / (r6 * r6)
    end
  end
  return energy
end
local result = hop({
  objective = cluster,
  dim = 39,
  lower = -2,
  upper = 2,
  target = -44.3268,
  evaluations = 2e6,
})
tap.is(result.stopped, "target", "hopping finds the icosahedron of 13 atoms")
for _, name in ipairs({ "rastrigin", "schwefel" }) do
  result = hop({ objective = name, dim = 5, target = 1e-9, evaluations = 3e5 })
  tap.is(result.stopped, "target", "and the minimum of " .. name .. ", closely")
end

-- Powers of two change no rounding.
local function steps(cost_scale, box_scale)
  local box = { lower = -3 * box_scale, upper = 4 * box_scale, scale = "linear" }
  local variables = tap.list_of(3, function(j) return tables.copy(box, { name = "x" .. j }) end)
  local options = { variables = variables, algorithm = "hopping" }
  local optimizer, rows =
    ea.optimizer(tables.copy(options, { instances = 2, generations = 500 })), {}
  for points in optimizer.ask, optimizer do
    rows[#rows + 1] = #points
    optimizer:tell(tables.map(points, function(x)
      local unscaled = tables.map(variables, function(v) return x[v.name] / box_scale end)
      return cost_scale * optim.functions.rastrigin(unscaled)
    end))
  end
  return { rows, optimizer:result().best / cost_scale }
end
tap.is(steps(2 ^ -40, 2 ^ 20), steps(1, 1), "hopping does not depend on the scale of costs or box")

result = hop({
  objective = function(x) return (x[1] - 2.2) ^ 2 + (x[2] + 7) ^ 2 + (x[3] - 0.5) ^ 2 end,
  dim = 3,
  lower = -9,
  upper = 9,
  integer = { 1, 2 },
  evaluations = 5000,
})
optim.close(result.x, { 2, -7, 0.5 }, 1e-6, "hops move integer variables")
tap.is(
  hop({ objective = "sphere", dim = 2, start = 0, generations = 1 }).best,
  0,
  "a walker begins at the first guess"
)

local function outcome(flags)
  local ran = tap.shell("gpuea run minimize --device cpu --json " .. flags)
  local read = core.read_json(ran.out) or ran
  return { best = read.best, evaluations = read.evaluations, generations = read.generations }
end
local MANY =
  "--algorithm hopping --objective rastrigin --dim 20 --instances 500 --generations 60 --threads "
tap.is(outcome(MANY .. 3), outcome(MANY .. 1), "nor on the threads")

-- Release 0.1 wrote these in the middle of a stage, and went on to the values here.
local function resumed(stage, flags)
  local path = tap.write("saved", tap.read("t/stored/" .. stage .. "-1.checkpoint"))
  return outcome(
    ("--objective rosenbrock --dim 3 --lower=-4 --upper 5 --checkpoint %s %s"):format(path, flags)
  )
end
for _, stage in ipairs({ "line", "point" }) do
  result = resumed(stage, "--algorithm line --generations 21")
  tap.is(result.evaluations, 63, "a stored checkpoint in a stage of " .. stage)
  tap.near(result.best, 5.047549527606914, 1e-9, "goes on as it did")
end
result = resumed("polish", "--algorithm polish --generations 12")
tap.is(
  { result.evaluations, result.best },
  { 21, 0.2896832918740275 },
  "one of polish keeps its counts"
)
tap.ok(resumed("polish", "--algorithm polish").best < 1e-20, "and converges")
tap.done()
