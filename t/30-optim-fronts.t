#!/usr/bin/env t/run
-- The driver with several objectives: what a front holds, however the values come.
local core = require("gpuea.core")
local ea = require("gpuea")
local ffi = require("ffi")
local foreign = require("gpuea.optim.foreign")
local plain = require("plain_pareto")
local ranks = require("ranks")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local QUICK = os.getenv("GPUEA_QUICK")
local notices = {}
require("gpuea.base.output").notice = function(message) notices[#notices + 1] = message end

-- Uniform points as Lua lists, whatever they cost, so every form of an objective gets the same.
local SAMPLER = [[{
  name = "sampler", fronts = true, options = { { "rows", "integer", default = 40 } },
  start = function() return {} end,
  ask = function(_, run)
    local points = {}
    for i = 1, run.options.rows do
      points[i] = run:random(run.dim)
      for j, share in ipairs(points[i]) do
        points[i][j] = run.lower[j] + share * (run.upper[j] - run.lower[j])
      end
    end
    return points
  end,
  tell = function() end,
}]]
local sampler = assert(load("return " .. SAMPLER))()

local function curve(x) return x[1], 1 - x[1] * (1 - x[2]) end
local CURVE_IN_C = "void objective(const double *x, int n, double *values) "
  .. "{ values[0] = x[0]; values[1] = 1 - x[0] * (1 - x[1]); }"
local USUAL = { objectives = 2, dim = 2, lower = 0, upper = 1, seed = 3, device = "cpu" }

local function options(...) return tables.copy(USUAL, { algorithm = sampler, generations = 5 }, ...) end
local function search(...) return ea.minimize(options({ objective = curve }, ...)) end
local function values_of(result) return tables.pluck(result.front, "values") end

local function timeless(result)
  result.seconds = nil
  return result
end

local function rounded(rows)
  local function digits(x) return ("%.10f"):format(x) end
  return tables.map(rows, function(row) return tables.map(row, digits) end)
end

local function sorted(rows)
  table.sort(rows, function(a, b) return a[1] < b[1] or a[1] == b[1] and a[2] < b[2] end)
  return rows
end

-- By the definition, without repeats.
local function non_dominated(rows, signs)
  local costs, kept, seen = {}, {}, {}
  for i, row in ipairs(rows) do
    costs[i] = tap.list_of(#row, function(m) return row[m] * (signs and signs[m] or 1) end)
  end
  for i, rank in ipairs(plain.ranks(costs, #rows[1], nil, 1)) do
    if rank == 1 and not seen[tap.dump(rows[i])] then
      kept[#kept + 1], seen[tap.dump(rows[i])] = rows[i], true
    end
  end
  return sorted(kept)
end

-- Returns an objective that does not compile, and the list of what it gave at feasible points.
local function recorded(f, is_feasible)
  local log = {}
  return function(x)
    log[#log + 1] = (not is_feasible or is_feasible(x)) and { f(x) } or nil
    return f(x)
  end,
    log
end

do
  local f, log = recorded(curve)
  local found = search({ objective = f })
  local want = non_dominated(log)
  tap.is(values_of(found), want, "a front that fits is all that nothing dominates, in order")
  tap.is(tables.map(found.front, function(p) return { curve(p.x) } end), want, "with their points")
  tap.near(
    found.hypervolume,
    plain.hypervolume(want, 2, found.reference_point),
    1e-12,
    "its volume"
  )
  local knees = tables.filter(found.front, function(point) return point.knee end)
  tap.is(knees, { found.front[found.knee] }, "one point is the knee")
  tap.is({ found.x, found.values, found.best }, { knees[1].x, knees[1].values }, "and the result's")
  local volumes = tables.pluck(found.history, "hypervolume")
  tap.ok(#volumes > 3 and volumes[1] < volumes[2], "the history starts lower", tap.dump(volumes))
  local first = non_dominated({ unpack(log, 1, 40) })
  tap.near(
    volumes[1],
    plain.hypervolume(first, 2, found.reference_point),
    1e-12,
    "at a first front"
  )
  tap.is(found.history[#volumes], { evaluations = 200, hypervolume = found.hypervolume }, "its end")

  local function same(result, name) tap.is(rounded(values_of(result)), rounded(want), name) end
  notices = {}
  for _, device in ipairs(tap.devices()) do
    same(search({ device = device, costly = false }), "compiled Lua, on " .. tap.label(device))
    if device.simd == "portable" or device.name == "cuda" then
      same(search({ device = device, objective = CURVE_IN_C }), "C, on " .. tap.label(device))
    end
  end
  local as_one = { objective = CURVE_IN_C, objectives = 1, algorithm = "auto" }
  tap.raises("gives several values, so objectives must say", search, as_one)
  local count = 2
  local function unpacked(x)
    local values = {}
    for m = 1, count do
      values[m] = select(m, curve(x))
    end
    return unpack(values)
  end
  same(search({ objective = unpacked, device = tap.card() or "cpu" }), "a list that a loop fills")
  count = 1
  tap.raises("to return 2 numbers, but it gave 1", search, { objective = unpacked })
  tap.is(notices, {}, "which LuaJIT does not run")
  tap.raises(
    "as in `return cost, mass`",
    search,
    { objective = function(x) return { x[1], 1 } end }
  )
  tap.ok(notices[1]:find("fronts.t:%d+: cannot compile a result"), "the notice has the user's line")
  local program = [[gpuea -e 'for line in io.lines() do local a, b = line:match("(.*) (.*)")
    print(("%.17g, %.17g"):format(a, 1 - a * (1 - b))) io.stdout:flush() end']]
  same(
    ea.minimize(options({ command = program:gsub("^gpuea", '"$GPUEA"'), workers = 2 })),
    "a program"
  )

  local optimizer = ea.optimizer(options())
  tap.is({ optimizer:result().front, optimizer:result().history }, { {}, {} }, "nothing told yet")
  local function row_at(x) return { curve(x) } end
  optimizer:ask()
  tap.raises("tell: point 1: expected a list of 2 values, got 3 values", function()
    optimizer:tell(tap.list_of(40, function() return { 1, 2, 3 } end))
  end)
  tap.raises("tell: point 1: expected a list of 2 values, got 7", function()
    optimizer:tell(tap.list_of(40, function() return 7 end))
  end)
  for points in optimizer.ask, optimizer do
    optimizer:tell(tables.map(points, row_at))
  end
  same(optimizer:result(), "ask and tell")

  local function callback(f_of, width, more)
    local function call(points, values)
      local rows = tables.map(core.read_array(points, true), function(x) return { f_of(x) } end)
      core.write_array(values, tables.joined(rows))
    end
    return foreign.new(tables.copy({ call = call, width = width, type = "fp64" }, more))
  end
  same(search({ objective = callback(curve, 2) }), "a callback for batches")
  local range = callback(function(x) return x[1] end, 1, { lower = { 0.5 }, upper = { 2 } })
  for _, costly in ipairs({ false, true }) do
    f, log = recorded(curve)
    found = search({ objective = callback(f, 2), inequalities = { range }, costly = costly })
    tap.is(values_of(found), non_dominated(log), "one with a constraint")
    tap.ok(#log < 150 and sorted(log)[1][1] >= 0.5, "gets only feasible points", #log)
  end
end

do -- Directions, names and constraints.
  local function gain(x) return x[1], x[1] * (1 - x[2]) end
  local f, log = recorded(gain)
  local found = search({ objective = f, directions = { "min", "max" } })
  tap.is(values_of(found), non_dominated(log, { 1, -1 }), "a direction for each objective")
  tap.ok(found.reference_point[2] < found.front[1].values[2], "the reference point is worse")
  f, log = recorded(curve)
  found = ea.maximize(options({ objective = f }))
  tap.is(
    { values_of(found), found.directions },
    { non_dominated(log, { -1, -1 }), { "max", "max" } },
    "all"
  )

  local function limits(x) return 0.3 - x[1], x[1] - 0.8 end
  f, log = recorded(curve, function(x) return x[1] >= 0.3 and x[1] <= 0.8 end)
  found = search({ objective = f, inequalities = limits })
  tap.is(values_of(found), non_dominated(log), "only feasible points count")
  tap.is(found.front[2].inequalities, { limits(found.front[2].x) }, "each has its constraints")
  found = search({ equalities = function(x) return x[1] + x[2] - 1 end })
  local function is_off(point) return math.abs(point.x[1] + point.x[2] - 1) > 1e-8 end
  tap.ok(#found.front > 30 and not tables.any(found.front, is_off), "points meet an equality")

  f, log = recorded(curve)
  found = search({ objective = f, inequalities = function(x) return 1 + x[1] end, front_size = 3 })
  tap.is(
    { found.feasible, values_of(found) },
    { false, { unpack(sorted(log), 1, 3) } },
    "least violating"
  )
  local last = { evaluations = 200, violation = 1 + log[1][1] }
  tap.is(
    { found.violation, found.history[#found.history], found.hypervolume },
    { last.violation, last },
    "said"
  )

  local prices = { steel = 1, alloy = 3 }
  found = ea.minimize({
    objectives = 2,
    variables = {
      { name = "bars", lower = 1, upper = 3, integer = true },
      { name = "metal", choices = { "steel", "alloy" } },
    },
    objective = function(x) return x.bars * prices[x.metal], -x.bars * prices[x.metal] ^ 0.5 end,
    device = "cpu",
    costly = true,
  })
  local function named(point) return point.x.bars .. " " .. point.x.metal end
  local want = { "1 steel", "2 steel", "3 steel", "2 alloy", "3 alloy" }
  tap.is(
    { tables.map(found.front, named), found.stopped },
    { want, "converged" },
    "named variables"
  )

  found = search({ objective = function(x) return x[1], x[1] < 0.5 and 0 / 0 or -x[1] end })
  tap.ok(found.front[1].values[1] >= 0.5 and #found.front > 50, "a point with NaN is left out")
  tap.raises("no finite value in 200", search, { objective = function(x) return x[1], 1 / 0 end })
  local undefined = { inequalities = function() return 0 / 0 end }
  tap.raises("no point had finite values and constraints in 200", search, undefined)
end

do -- The choice of points, from more than the archive keeps.
  local function arc(x) return 1e6 * x[1] ^ 4, math.sqrt(1 - x[1] ^ 8) / 1e3 end
  local function sphere(x)
    local norm = math.sqrt(x[1] ^ 2 + x[2] ^ 2 + x[3] ^ 2)
    return x[1] / norm, x[2] / norm, x[3] / norm
  end
  local draw = ea.kernel(function(i, points)
    for j = 1, #points[i] do
      points[i][j] = math.random()
    end
  end)
  local wide = { name = "wide", fronts = true }
  function wide.start(run) return { points = run:array({ rows = 700, columns = run.dim }) } end
  function wide.ask(state, run)
    run:launch(draw, state.points.rows, state.points)
    return state.points
  end
  function wide.tell(_, run, _, costs, violations, values)
    assert(costs.columns == run.objectives and values.rows == 700 and violations.rows == 700)
  end
  for _, device in ipairs({ "cpu", tap.card() }) do
    local many = { algorithm = wide, device = device, generations = tap.emulated and 7 or 20 }
    local rows = values_of(search(many, { objective = arc, front_size = 30 }))
    local least, most = math.huge, 0
    for i = 2, #rows do
      local across, down = (rows[i][1] - rows[i - 1][1]) / 1e6, (rows[i][2] - rows[i - 1][2]) * 1e3
      least, most = math.min(least, across ^ 2 + down ^ 2), math.max(most, across ^ 2 + down ^ 2)
    end
    tap.ok(#rows == 30 and most < 5 * least, "an even spread, on any scales", most / least)
    tap.ok(
      rows[1][1] < 1e4 and rows[30][2] < 5e-5,
      "from end to end",
      tap.dump({ rows[1], rows[30] })
    )
    if QUICK and device ~= "cpu" then break end
    rows = values_of(search(many, { objective = sphere, dim = 3, objectives = 3, front_size = 28 }))
    local lattice = tables.map(ea.reference_directions(3, 28), function(d) return { sphere(d) } end)
    local function volume(points) return plain.hypervolume(points, 3, { 1.1, 1.1, 1.1 }) end
    tap.ok(#rows == 28 and volume(rows) > 0.99 * volume(lattice), "three objectives", volume(rows))
  end

  local function simplex(x)
    local sum = x[1] + x[2] + x[3] + x[4] + x[5]
    return x[1] / sum, x[2] / sum, x[3] / sum, x[4] / sum, x[5] / sum
  end
  local f, log = recorded(simplex)
  local rows = values_of(search({ objective = f, dim = 5, objectives = 5, front_size = 20 }))
  local function extremes(points) return ea.array({ values = points, device = "cpu" }):min() end
  tap.is({ #rows, extremes(rows) }, { 20, extremes(log) }, "five objectives keep their extremes")
  local function closest(points)
    local least = math.huge
    for i = 2, #points do
      least = math.min(least, ea.igd({ unpack(points, 1, i - 1) }, { points[i] }))
    end
    return least
  end
  tap.ok(closest(rows) > 2 * closest({ unpack(log, 1, 20) }), "and are far apart", closest(rows))

  local function bent(x) return x[1], math.max(1 - 4 * x[1], (1 - x[1]) / 4) end
  tap.near(search({ objective = recorded(bent) }).values[1], 0.2, 0.02, "the knee is at the bend")
  local function hollow(x) return x[1], 1 - x[1] ^ 2 end
  local middle = search({ objective = recorded(hollow), front_size = 1 })
  tap.near(middle.front[1].values[1], 0.618, 0.03, "or in the middle of a hollow front")
  local function strayed(x)
    return x[1] < 0.02 and -1e-9 or x[1] - 0.02, x[1] < 0.02 and 1e6 or 1 - x[1]
  end
  tap.ok(
    search({ objective = recorded(strayed), front_size = 9 }).front[1].values[2] < 1,
    "no strays"
  )
  local function hyperbola(x) return 10 ^ (6 * x[1]), 10 ^ (-6 * x[1]) end
  local ends = values_of(search({ objective = recorded(hyperbola), front_size = 9 }))
  tap.ok(ends[1][1] < 2 and ends[9][1] > 5e5, "but a curve keeps its long ends")
end

do -- Limits, checkpoints and files of points.
  local path = tap.folder .. "/saved"
  for _, device in ipairs({ "cpu", tap.card() }) do
    os.remove(path)
    local run = { algorithm = "nsga2", population = 24, device = device, costly = false }
    local whole = timeless(search(run, { generations = 16, front_size = 10 }))
    search(run, { generations = 11, front_size = 10, checkpoint = path })
    local resumed = search(run, { generations = 16, front_size = 10, checkpoint = path })
    tap.is(timeless(resumed), whole, "a checkpoint resumes exactly")
    tap.raises(
      "it differs in directions",
      search,
      run,
      { checkpoint = path, maximize = false, directions = { "max", "min" } }
    )
  end
  local evolving = { algorithm = "nsga2", population = 24, costly = false, front_size = 10 }
  local other = { objective = recorded(function(x) return x[1], 2 - x[1] end), checkpoint = path }
  tap.raises("it differs in objective", search, evolving, other)

  local stored = { generations = 12, checkpoint = path, front_size = 10, costly = false }
  tap.write("saved", tap.read("t/stored/front-2.checkpoint"))
  local opened = search(stored, { generations = 0 })
  local fresh = search(stored, { checkpoint = path .. "2" })
  tap.is(
    { opened.generations, rounded(values_of(opened)) },
    { 12, rounded(values_of(fresh)) },
    "a stored one"
  )
  tap.ok(search(stored, { generations = 30 }).hypervolume > 0, "goes on")

  local sizes = {}
  local function watch(so_far) sizes[#sizes + 1] = so_far.front[so_far.knee].knee and #so_far.front end
  local watched = timeless(search(evolving, { callback = watch }))
  tap.is({ sizes[5], watched }, { 10, timeless(search(evolving)) }, "a callback changes nothing")
  local stalled = search(evolving, { stall = 10, generations = 2000 })
  tap.ok(stalled.stopped == "stall" and stalled.generations >= 20, "stall", stalled.generations)

  local file = tap.folder .. "/points.csv"
  local f, log = recorded(curve)
  local first = search({ objective = f, points = file, generations = 2 })
  tap.has(
    tap.read(file),
    ("x1,x2,value1,value2\n%s,"):format(require("gpuea.base.text").number(log[1][1]))
  )
  local again = search({ objective = f, start_from = file, seed = 4, generations = 1 })
  tap.is({ values_of(again), again.evaluations }, { non_dominated(log), 40 }, "stored points count")
  tap.is(#log, first.evaluations + 40, "and are not evaluated again")
end

do -- Ctrl-C and errors.
  local f, log = recorded(curve)
  local function fragile(x) return f(#log < 57 and x or error("down")) end
  tap.raises("down", search, { objective = fragile })
  local so_far = ea.unfinished_result()
  tap.is(
    { values_of(so_far), so_far.evaluations },
    { non_dominated(log), 57 },
    "an error keeps all"
  )
  ffi.cdef("int raise(int);")
  local source = ([[local ffi, calls = require("ffi"), 0 ffi.cdef("int raise(int);")
    local function f(x) calls = calls + 1 if calls == 99 then ffi.C.raise(2) end return x[1], -x[1] end
    local _, so_far = ea.interruptible(function() ea.minimize { objective = f, objectives = 2,
      dim = 1, lower = 0, upper = 1, algorithm = %s, device = "cpu" } end)
    print(#so_far.front, so_far.stopped)]]):format(SAMPLER)
  local ran = tap.shell("gpuea run " .. tap.write("stopped.lua", source))
  tap.ok(ran.status == 130 and ran.out:find("^9[89]\tinterrupted"), "so does Ctrl-C", tap.dump(ran))
end

do -- What is refused.
  local function one_late(x)
    if x[1] < 0.01 then return 1 end
    return x[1], x[2]
  end
  for _, device in ipairs({ "cpu", tap.card() }) do
    local late = { objective = one_late, device = device, algorithm = "nsga2", generations = 30 }
    tap.raises(
      "to return 2 numbers, but it gave 1",
      search,
      late,
      { population = 8, costly = false }
    )
  end
  local single = tables.copy(sampler, { fronts = false })
  -- stylua: ignore
  for _, case in ipairs({
    { "to return 3 numbers, but it gave 2", objectives = 3, objective = recorded(curve) },
    { "to return 2 numbers, but it gave 3", objective = recorded(function() return 1, 2, 3 end) },
    { "to return 2 numbers, but it gave 0", objective = recorded(function() end) },
    { "as in `return cost, mass`", objective = function(x) return { x[1], x[2] } end },
    { "to return 3 numbers, but it gave 2", objectives = 3, objective = CURVE_IN_C },
    { "expected void objective(", objective = "double objective(const double *x, int n) { return 1; }" },
    { "objectives is 2, but sphere gives 1 value", objective = "sphere" },
    { "target does not go with several objectives", target = 1 },
    { "noisy does not go with several objectives", noisy = true },
    { "data does not go with several objectives", data = { 1 } },
    { "fp32 does not go with several objectives", precision = "fp32" },
    { "cmaes is for one objective: for several, the algorithm is auto, nsga2", algorithm = "cmaes" },
    { "sigma is only for methods for one objective", algorithm = "auto", sigma = 0.1 },
    { "sampler is for one objective", algorithm = single },
    { "sampler is for several objectives", objectives = 1 },
    { "nsga2 is for several objectives", objectives = 1, algorithm = "nsga2" },
    { "so they need objectives", objectives = 1, algorithm = "auto", front_size = 5 },
    { "directions has 1 item, but objectives is 2", directions = { "min" } },
    { 'directions: expected min or max, got "up"', directions = { "min", "up" } },
    { "directions already says", directions = { "min", "max" }, maximize = true },
  }) do
    tap.raises(table.remove(case), search, case)
  end
  local chatty = options({ command = "while read -r x; do echo 1 2 3; done" })
  tap.raises("expected the command to print 2 numbers, but it gave 3", ea.minimize, chatty)
  local alone = search({ objectives = 1, algorithm = "de", objective = recorded(curve) })
  tap.ok(alone.best == alone.x[1] and not alone.front, "one objective ignores further values")
end

if ranks.available() then
  local source = [[
    local calls = 0
    local function counted(x) calls = calls + 1 return x[1], 1 - x[1] * (1 - x[2]) end
    for _, f in ipairs({ counted, function(x) return x[1], 1 - x[1] * (1 - x[2]) end }) do
      local r = ea.minimize { objective = f, objectives = 2, dim = 2, lower = 0, upper = 1,
        algorithm = "nsga2", population = 10, islands = 2, generations = 6, front_size = 7 }
      say(r.front, r.history)
    end]]
  ranks.alike("a front on islands", source, "--device cpu")
end
tap.done()
