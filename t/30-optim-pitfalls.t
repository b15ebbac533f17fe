#!/usr/bin/env t/run
-- The ways in which optimisers are known to go wrong, for every algorithm on both back ends.
-- t/76 has those of `ea.minimize`, t/70 bad bounds, t/71 awkward sizes of a plain population, and
-- t/73 small topologies.
local optim = require("optim")
local tap = require("tap")

local SCHEDULE = { every = 3, count = 2 }

-- The first variable picks the behaviour, so that one build serves most cases.
local function troublesome(x, n)
  local mode, sum = x[1], 0
  for j = 2, n do
    sum = sum + x[j] ^ 2
  end
  if mode == 1 then return x[2] < -4 and 0 / 0 or sum end
  if mode == 2 then return 0 / 0 end
  if mode == 3 then return x[2] < 0 and math.huge or sum end
  if mode == 4 then return x[2] < 4.9 and math.huge or sum end
  if mode == 5 then return (x[2] - 0.99) ^ 2 + (x[3] - 0.99) ^ 2 end
  if mode == 6 then return x[2] - x[3] end
  if mode == 7 then return 7 - sum end
  if mode == 8 then return (x[2] - 0.3) ^ 2 + 1e6 * (x[3] - 0.3) ^ 2 end
  if mode == 9 then return (x[2] - 0.3) ^ 2 + (x[3] * 1e6 - 0.3) ^ 2 end
  if mode == 10 then return 1 end
  if mode == 11 then return math.floor(sum) end
  if mode == 12 then
    assert(x[2] >= 0.1 and x[2] <= 0.7 and x[3] >= 0.1 and x[3] <= 0.7, "outside the box")
    return x[2] - x[3]
  end
  return sum
end

local function check(kind, device)
  local label = (", %s on %s"):format(kind, device.name)
  local function run(p, generations) p:run(generations, kind == "islands" and SCHEDULE or nil) end
  local function make(mode, low, high, more)
    more = more or {}
    local problem = ea.problem({
      objective = troublesome,
      lower = { mode, low, low },
      upper = { mode, high, more.last or high },
      maximize = more.maximize,
      precision = more.precision,
    })
    local count = kind == "islands" and 4 or nil
    return ea[kind](
      problem,
      { size = (more.size or 64) / (count or 1), count = count, seed = more.seed, device = device }
    )
  end
  local function best_after(generations, ...)
    local p = make(...)
    run(p, generations)
    return p:best()
  end
  local function finds(name, want, tolerance, ...)
    tap.near(best_after(400, ...) or 0 / 0, want, tolerance, name .. label)
  end

  finds("NaN is never the best", 0, 1e-6, 1, -5, 5)
  tap.is({ best_after(5, 2, -5, 5) }, {}, "with NaN everywhere there is no best" .. label)
  finds("infinity on half the box", 0, 1e-6, 3, -5, 5)
  finds("an optimum near a bound", 0, 1e-8, 5, 0, 1)
  finds("an optimum on the bounds", -1, 1e-8, 6, 0, 1)
  finds("a maximum keeps its sign", 7, 1e-6, 7, -5, 5, { maximize = true })
  finds("condition 1e6", 0, 1e-8, 8, 0, 1, { size = 256 })
  finds("scales from 1e-6 to 1", 0, 1e-8, 9, 0, 1, { last = 1e-6 })
  finds("no point leaves the box", -0.6, 1e-6, 12, 0.1, 0.7, { precision = "fp32" })
  finds("nor in fp64", -0.6, 1e-8, 12, 0.1, 0.7)
  tap.is({ best_after(9, 0, 2, 2) }, { 8, { 0, 2, 2 } }, "every variable fixed" .. label)
  tap.is(select(2, best_after(50, 1, 0, 2))[1], 1, "a fixed variable is exact" .. label)

  local lost, rows = make(4, -5, 5), {}
  for i = 1, lost.size do
    rows[i] = { 4, 4.8 * i / lost.size, 1 }
  end
  lost:set_genes(rows)
  run(lost, 400)
  tap.ok((lost:best() or math.huge) < 60, "a generation of infinities is left behind" .. label)

  local results = {}
  for k, seed in ipairs({ 0, 1, 2 ^ 32 + 1 }) do
    results[k] = best_after(3, 0, -5, 5, { seed = seed })
    tap.is(best_after(3, 0, -5, 5, { seed = seed }), results[k], "a seed repeats" .. label)
  end
  tap.ok(
    results[1] ~= results[2] and results[2] ~= results[3] and results[1] ~= results[3],
    "seeds differ" .. label
  )

  local halves, whole = make(0, -5, 5), make(0, -5, 5)
  run(halves, 50)
  run(halves, 50)
  run(whole, 100)
  tap.is(
    { halves:genes(), halves:best() },
    { whole:genes(), whole:best() },
    "50 twice is 100" .. label
  )

  local watched, least, fresh = make(0, -5, 5), math.huge, true
  for _ = 0, 30 do
    least = math.min(least, unpack(watched:fitness()))
    local best, x = watched:best()
    fresh = fresh and best == least and optim.error(troublesome(x, 3), best) < 1e-14
    watched:run(1)
  end
  tap.ok(fresh, "the best is that of all evaluations" .. label)

  for _, mode in ipairs({ 10, 0 }) do
    local p = make(mode, -5, 5)
    run(p, tap.emulated and 1000 or 20000)
    tap.ok(
      optim.error(p:fitness(), optim.fitness_of(p:genes(), troublesome)) < 1e-14,
      "no NaN long after convergence" .. label
    )
  end

  local tied = { best_after(4, 11, -2, 2, { size = 8192 }) }
  tap.is(
    { troublesome(tied[2], 3), best_after(4, 11, -2, 2, { size = 8192 }) },
    { tied[1], unpack(tied) },
    "ties" .. label
  )

  for dim, sizes in pairs({
    [1] = { 1, 2, 3, 1025 },
    [31] = { 9 },
    [33] = { 33 },
    [1025] = { 2 },
    [5000] = { 3 },
  }) do
    for _, listed in ipairs(sizes) do
      local size = kind == "de" and listed + 3 or listed -- it needs four
      local p = ea[kind](
        ea.problem({ objective = "sphere", dim = dim }),
        { size = size, count = kind == "islands" and 2 or nil, device = device }
      )
      p:run(2)
      local best, x = p:best()
      local right = optim.error(
        { best, p:fitness() },
        { optim.functions.sphere(x), optim.fitness_of(p:genes(), optim.functions.sphere) }
      ) < 1e-12
      tap.is(
        { right, #x, p:progress() },
        { true, dim, 2, 3 * p.size },
        ("%d x %d%s"):format(size, dim, label)
      )
    end
  end
end

tap.forbid_notices()
for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  for _, kind in ipairs({ "ga", "islands", "pso", "de" }) do
    check(kind, device)
  end
end

local function script(name, body, flags)
  local path = tap.write("objective.lua", "return function(x) return " .. body .. " end")
  return ("gpuea run %s --device cpu --objective %s --dim 2 --lower=-5 --upper 5 %s"):format(
    name,
    path,
    flags
  )
end
for _, name in ipairs({ "ga", "islands", "pso" }) do
  tap.fails(script(name, "0 / 0", "--generations 5"), 1, "the objective gave no finite value")
  tap.has(tap.shell(script(name, "1", "--stall 20")).out, "stopped by: stall")
  local log = tap.folder .. "/log.csv"
  local out = tap.shell(
    script(name, "7 - x[1] ^ 2 - x[2] ^ 2", "--maximize --target 6.9999 --log " .. log)
  ).out
  tap.ok(
    out:find("best: [67][.\n].*stopped by: target") and tap.read(log):find(",[67][.%d]*,[^,]*\n$"),
    name .. " speaks of +7",
    out
  )
end
tap.done()
