#!/usr/bin/env t/run
-- Local lists that outgrow their room, against LuaJIT on the same functions.
local optim = require("optim")
local tap = require("tap")

tap.forbid_notices()

local places = { { device = ea.device("cpu", { threads = 3 }) } }
if tap.card() then places[2] = { device = tap.card(), overrides = { team = 4 } } end

local function problem_of(f) return ea.problem({ objective = f, dim = 2, lower = 0, upper = 1 }) end

local function agree(name, f)
  local problem = problem_of(f)
  for _, place in ipairs(places) do
    local p =
      optim.make("population", problem, { size = 33, device = place.device }, place.overrides)
    p:evaluate()
    optim.close(
      p:fitness(),
      optim.fitness_of(p:genes(), f),
      1e-9,
      name .. " on " .. place.device.name
    )
  end
  return problem:source()
end

local function decay(rate, steps)
  local path, y = {}, 1
  while #path < steps do
    y = y - 0.001 * rate * y
    path[#path + 1] = y
  end
  return path
end

agree("lists of any length", function(x)
  local path, squares, marks, sum = decay(x[2], 5000 * x[1]), {}, {}, 0
  for k = 1, #path do
    squares[k] = path[k] ^ 2
  end
  table.sort(squares)
  squares[#squares + 1], path[#path + 1] = 1, 2
  for k = 1, 9 do
    marks[math.floor(x[1] * k * 3000)] = k
  end
  for k = 1, 40 do -- each iteration has its own list, so a team shares them out
    sum = sum + #decay(x[1], k * 60 * x[2])
  end
  local old, new = decay(1, 3), decay(2, 1500)
  for _ = 1, 3 do
    old, new = new, decay(old[#old], #old + 700)
  end
  local absent = (marks[math.floor(x[1] * 3000) + 1] or 0.5) + (path[#path + 9000] or 0.25)
  return sum + (squares[7] or 0) + #squares + marks[math.floor(x[1] * 27000)] + absent + new[#new]
end)

local seen = decay(0.7, 2000)[2000]
local function misfit(x) return (decay(x[1], 2000)[2000] - seen) ^ 2 + x[2] ^ 2 end
tap.has(agree("a list of vectors of individuals", misfit), "ea_value path", "which its items are")
local found = ea.minimize({
  objective = misfit,
  dim = 2,
  lower = 0,
  upper = 1,
  evaluations = 1500,
  device = "cpu",
})
tap.near(found.x[1], 0.7, 1e-4, "a search goes on")

-- This kernel is so long that it is built in parts.
local last_step = assert(load(([[
local decay = ...
return function(i, last, rate)
  local path, s = decay(rate[i], 1000 + 12 * i), 1
  %s
  path[#path + 1] = s
  last[i] = path[#path] + path[#path - 1]
end]]):format(("s = i / s "):rep(210))))(decay)
for _, place in ipairs(places) do
  local want, rates = {}, { 0.1, 0.2, 0.3, 0.4 }
  local last = ea.array({ rows = 4, device = place.device })
  local kernel, rate = ea.kernel(last_step), ea.array({ values = rates, device = place.device })
  kernel(last, rate)
  tap.has(kernel:source(last, rate), "part_2")
  for i = 1, 4 do
    last_step(i, want, rates)
  end
  optim.close(last:get(), want, 1e-12, "in a kernel on " .. place.device.name)
end

for message, f in pairs({
  ["t takes an index from 0 to 16777216, but got 20000000"] = function(x)
    local t = {}
    t[math.ceil(x[1]) * 2e7] = 1
    return t[1]
  end,
  ["t has room for the indices 0 to 256"] = function(x)
    local t, points = {}, {}
    t[math.ceil(x[1]) * 300] = 1
    for k = 1, #t do
      points[k] = { k }
    end
    return points[1][1]
  end,
}) do
  tap.raises(message, function() ea.population(problem_of(f), { size = 1 }):evaluate() end)
end
tap.done()
