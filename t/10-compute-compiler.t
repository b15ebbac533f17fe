#!/usr/bin/env t/run
-- Compiled Lua against LuaJIT itself, on random programs and on corners of the language.
local optim = require("optim")
local programs = require("programs")
local tap = require("tap")

local DIM = 6

jit.off() -- the interpreter is the reference: the JIT's code can lose the sign of a zero
tap.forbid_notices() -- or LuaJIT would be compared with itself

local function problem_of(f) return ea.problem({ objective = f, dim = DIM, lower = -3, upper = 3 }) end

local places = { { device = ea.device("cpu") } }
if tap.card() then places[2] = { device = tap.card(), overrides = { team = 4 } } end

-- Several functions share a build: the last gene of each individual picks one.
local function bundle(functions)
  local lines = {
    "local functions = ...",
    "return function(x, n)",
    "local which = math.floor(x[6] * 1e4) % " .. #functions,
  }
  for k = 1, #functions do
    lines[#lines + 1] = ("if which == %d then return functions[%d](x, n) end"):format(k - 1, k)
  end
  return assert(load(table.concat(lines, "\n") .. "\nend"))(functions)
end

local function agree(functions, names)
  local f = functions[2] and bundle(functions) or functions[1]
  local problem = problem_of(f)
  for _, place in ipairs(places) do
    local p = optim.make(
      "population",
      problem,
      { size = 40 * #functions, device = place.device },
      place.overrides
    )
    local worst = {}
    p:evaluate()
    local got = p:fitness()
    for i, x in ipairs(p:genes()) do
      local k, want = math.floor(x[6] * 1e4) % #functions + 1, f(x, DIM)
      worst[k] = math.max(
        worst[k] or 0,
        got[i] ~= got[i] and want ~= want and 0 or optim.error(got[i], want)
      )
    end
    for k, name in ipairs(names) do
      tap.ok(worst[k] <= 1e-9, name .. ", on " .. place.device.name, worst[k])
    end
  end
end

local function random_function(seed, write, straight)
  math.randomseed(seed)
  return assert(load(programs.PRELUDE .. "return " .. write(straight), "=seed " .. seed))()
end

for round = 1, tonumber(os.getenv("GPUEA_PROGRAMS")) or 4 do
  for _, kind in ipairs({ "random", "corners" }) do
    local functions, names = {}, {}
    for k = 1, 8 do
      local seed = 10 * round + k
      functions[k], names[k] = random_function(seed, programs[kind]), kind .. " program " .. seed
    end
    agree(functions, names)
    agree(
      { random_function(10 * round, programs[kind], true) },
      { ("straight %s program %d"):format(kind, 10 * round) }
    )
  end
end

tap.write("helpers.lua", "return { cube = function(v) return v ^ 3 end }")
package.path = tap.folder .. "/?.lua;" .. package.path
rawset(_G, "global_helper", function(v, by) return v * (by or 2) end)

local PRELUDE = [[
local nan, zero, names = 0 / 0, 0, { "low", "high" }
local weights, from_zero, ragged = { low = 1, high = 10 }, { [0] = 5, 6, 7 }, { { 1 }, {}, { 2, 3.5 }, {} }
local Shape, moods = { scale = 2 }, { "high", false, "low" }
Shape.__index = Shape
function Shape:area(v) return self.scale * self.side * v end
local shape, helpers, empty = setmetatable({ side = 3 }, Shape), require("helpers"), {}
local limits, functions = { { limit = 1 }, { limit = -1 } }, { math.sin, math.exp }
local rows = { { check = function(x) return x[1] end }, { check = function(x) return -x[2] end } }
local function divide(a, b) return math.floor(a / b), a % b end
local function sum(...)
  local s = 0
  for _, v in ipairs({ ... }) do s = s + v end
  return s + select("#", ...)
end
]]

local CORNERS = {
  ["two strings that vary"] = [[local s = 0
    for i = 2, n do
      local name = names[x[i] > 0 and 1 or 2]
      if name ~= names[x[i - 1] > 0 and 1 or 2] then s = s + 2 ^ i end
      if name == moods[i % 3 + 1] then s = s + 0.1 * i end
    end
    return s]],
  ["negative %"] = "return x[1] % -2 + -x[2] % 0.3 + (-7) % n + (zero - 7) % 3 + 7 % (zero - 3) + (zero + 1) % 0.1",
  ["% of integers"] = "local s = 0 for i = -7, 7 do s = 2 * s + i % 3 + i % -3 + math.fmod(i, 3) end return s",
  ["NaN comparisons"] = [[local v, s = x[1] * nan, 0
    for k, holds in ipairs({ v < 0, v <= 0, v > 0, v >= 0, v == v, v ~= v, not (v < 0), not (v >= 0) }) do
      if holds then s = s + 2 ^ k end
    end
    if not (v > 1) then s = s + 0.5 end
    return s]],
  ["NaN as a loop's limit"] = "local s = 1 for _ = 1, nan do s = 2 end return s",
  ["a zero step"] = [[local s = 0
    for i = 1, 3, zero do s = s + i if s > 4 then break end end
    for _ = 3, 1, zero do s = 100 break end
    return s]],
  ["negative and fractional steps"] = [[local s = 0
    for i = n, 1, -2 do s = 3 * s + x[i] end
    for _ = 1, 2, -1 do s = 100 end
    for t = 1, 0, -0.1 do s = s + t end
    for t = 0, 0.3, 0.1 do s = s + 1 + t end
    for i = 1, n / 4 do s = s + x[i] end
    return s]],
  ["a changed loop variable"] = "local s = 0 for i = 1, 3 do i = i * 2 s = s + x[i] end return s",
  ["truthy 0"] = "local v = x[1] * 0 return (v and 1 or 2) + (zero or 10) + (not v and 100 or 200) + (nan and 1 or 2)",
  ["and and or give operands"] = "local v = x[1] > 0 and x[2] return (v or 7) + (v == false and 1 or 0) + (v == nil and 9 or 0)",
  ["the sign of zero"] = "local s = 0 for i = 0, 1 do s = s + math.atan2(-i, -1) + math.atan2(i * -2, -1) end return s",
  ["large integers"] = "local s = 1 for _ = 1, 9 do s = (s * 48271 + 2 ^ 33) % 2147483647 end return s + x[s % n + 1]",
  ["bits"] = [[local k = math.floor(x[1] * 1e9)
    return bit.band(k, 0xff00ff00) + bit.bor(k, 1, 2) / 2 + bit.bxor(k, 2 ^ 32 + 5) / 3 + bit.bnot(k) / 5
      + bit.lshift(k, 33) / 7 + bit.rshift(k, 3) / 11 + bit.arshift(k, 3) / 13 + bit.rol(k, 7) / 17
      + bit.ror(k, n) / 19 + bit.bswap(k) / 23 + bit.tobit(k * 4096) / 29]],
  ["maths"] = [[local u, whole, part = x[1] / 4, math.modf(x[2])
    local m, e = math.frexp(x[3])
    return math.asin(u) + math.acos(u) / 2 + math.atan(u) + math.tan(u) + math.sinh(u) + math.cosh(u)
      + math.log10(4 + u) + math.log(4 + u, 3) + math.pow(4 + u, u) + (4 + u) ^ -3 + (4 + u) ^ 0.5
      + math.deg(u) + math.rad(u) + whole + 3 * part + m + 2 * e + math.ldexp(u, 3) + math.ceil(u) + 1 / math.huge]],
  ["several results"] = "local q, r = divide(x[1], 0.7) local a, b, c = divide(7, 2) return q + 2 * r + a + b + (c or 9)",
  ["varargs"] = "return sum(x[1], divide(x[2], 2)) + sum(unpack(x)) + select(2, x[1], x[2])",
  ["globals, modules and methods"] = "return global_helper(x[1]) + helpers.cube(x[2]) + require('helpers').cube(2) + shape:area(x[3])",
  ["closures"] = [[local function scaled(by) return function(v) return v * by + n end end
    local twice, thrice, s = scaled(2), scaled(x[1]), 0
    local function so_far() return s end
    for i = 1, n do s = so_far() / 2 + twice(thrice(x[i])) end
    return s]],
  ["nested data"] = [[local s = from_zero[math.floor(math.abs(x[1]) * 0.9)] + #empty
    for i, row in ipairs(ragged) do for j = 1, #row do s = s + row[j] * x[i] end end
    for _, v in ipairs(empty) do s = s + v.nothing end
    return s + (ragged[2][1] or 4) + (ragged[n] and 1 or 2)]],
  ["strings as keys"] = "local name = names[x[1] > 0 and 2 or 1] return weights[name] + (name == 'low' and 0.5 or 0)",
  ["a growing table"] = [[local t = {}
    for i = 1, n do if x[i] > 0 then t[#t + 1] = x[i] else table.insert(t, i) t[#t + 1] = 1 end end
    t[#t] = nil
    return #t + t[#t] + (t[20] or 0.5)]],
  ["tables of tables"] = [[local atoms, s = {}, 0
    for i = 1, 3 do atoms[i] = { x[2 * i - 1], x[2 * i], mass = i } end
    for i = 1, 3 do for j = i + 1, 3 do s = s + (atoms[i][1] - atoms[j][2]) ^ 2 * atoms[j].mass end end
    return s]],
  ["a table of flags"] = [[local seen, count = {}, 0
    for _, v in ipairs(x) do
      local bin = math.floor(v) + 3
      if not seen[bin] then seen[bin], count = true, count + 1 end
    end
    return count]],
  ["sorting in place"] = [[local t = { unpack(x) }
    for i = 2, #t do
      local j = i
      while j > 1 and t[j - 1] > t[j] do t[j], t[j - 1], j = t[j - 1], t[j], j - 1 end
    end
    return t[1] + 2 * t[2] + 3 * t[n] ]],
  ["goto"] = [[local s = 0
    for i = 1, n do
      if x[i] < 0 then goto continue end
      for j = 1, n do if x[j] > 2 then goto found end end
      s = s + x[i]
      ::continue::
    end
    ::found::
    s = s + 1
    if s < 5 then goto found end
    return s]],
  ["division at an edge"] = "local k = math.floor(x[1]) * 0 return ((k + 3) / 10 > 0.3 and 9 or 1) + math.sqrt(0.7 - (k + 70) / 100)",
  ["a sum that is floored"] = "local s = 0 for _ = 1, 100 do s = s + 0.1 end return math.floor(s)",
  ["nested constructors"] = [[local m, s = { { 3, x[1] }, { 0.1, 10, x[2] } }, 0
    local ends = { { at = { 0, 1 } }, { at = { x[3], 2 } } }
    for i = 1, 2 do for j = 1, #m[i] do s = s + m[i][j] * ends[i].at[1] + j end end
    return s]],
  ["tables that take turns"] = [[local y, u, v = { x[1], 1 }, { 1 }, { 2 }
    for _ = 1, 30000 do
      y = { y[1] + y[2] / 9e3, y[2] - y[1] / 9e3 }
      u, v = v, u
      u[1] = u[1] / 2 + y[1]
    end
    return y[1] + 2 * u[1] + v[1] ]],
  ["short-lived tables"] = [[local s, trace = 0, {}
    for k = 1, 5000 do
      local m = {}
      for i = 1, 2 do m[i] = { x[i] * k, i } end
      s = s + (m[1][1] - m[2][1] * m[2][2]) / 1e6
    end
    for t = 0, 3, 0.002 do trace[#trace + 1] = t * x[1] end
    return s + #trace + trace[#trace] ]],
  ["unpack"] = "local a, b = unpack(ragged[3]) local g = { x[1], x[2] } g[3] = x[3] return a + 2 * b + math.max(unpack(g))",
  ["the nearest row"] = [[local nearest
    for _ = 1, 2 do for _, row in ipairs(limits) do
      if x[1] < row.limit then nearest = row end
    end end
    return nearest and nearest.limit or 7]],
  ["a list of functions"] = [[local s = 0
    for k, rule in ipairs(rows) do
      if rule.check(x) > 2 then break end
      s = s + k * rule.check(x)
    end
    for _, f in ipairs(functions) do s = f(s) end
    return s]],
  ["the power 0.5"] = "return (math.log(x[1] * 0) ^ 0.5 > 0 and 1 or 2) + math.atan2((x[2] * 0) ^ 0.5, -1)",
  ["rounding -0"] = [[local s = 0
    for i = 0, 1 do s = s + math.atan2(math.floor(-i), -1) + math.atan2(math.ceil(i / -2), -1) end
    return s + math.atan2(select(2, math.modf(math.floor(x[1]))), -1)]],
  ["tonumber"] = "return (tonumber(x[1] > 0 and x[2]) or 5) + tonumber(3, 10)",
  ["the genes or a local list"] = [[local v, s = x[1] > 0 and x or { x[2], 2 }, 0
    if x[3] > 1 then v = { v[2], v[1], 3 } end
    for _ = 1, 3 do
      for k, item in ipairs(v) do s = s + k * item end
      local other = { s, 5 }
      if s > 9 then v = other end
    end
    return s + #v + (v[3] or 0.5) + v[1] ]],
  ["the best so far"] = [[local best, at
    for i = 1, n do if not best or x[i] < best then best, at = x[i], i end end
    return best + at]],
}

local functions, names = {}, {}
for name in pairs(CORNERS) do
  names[#names + 1] = name
end
table.sort(names)
for k, name in ipairs(names) do
  functions[k] =
    assert(load(PRELUDE .. "return function(x, n) " .. CORNERS[name] .. " end", "=" .. name))()
end
agree(functions, names)

-- A NaN makes math.min and math.max start afresh, also where threads share the loop.
local function extremes(x)
  local least, most, sum = x[1] > 2 and 0 / 0 or 9, -9, 0
  for i = 1, 70 do
    local v = math.sqrt(x[i % 6 + 1] + 2 + i / 70)
    least, most, sum = math.min(least, v), math.max(most, v * i % 1), sum + i
  end
  return least + 2 * most + sum
end
tap.has(problem_of(extremes):source(), "EA_TEAM_FOR", "a loop of math.min is shared")
agree({ extremes }, { "NaN in a least and a greatest value" })

-- Long functions are cut into parts, with every kind of jump between those.
local function long(before, term, after)
  local lines = { "return function(x, n) local s, t = 0, { 1, 2 }", before }
  for k = 1, 160 do
    lines[k + 2] = term:gsub("@", k):gsub("%$", k % DIM + 1)
  end
  return assert(load(table.concat(lines, "\n") .. "\n" .. after .. " return s + t[1] end"))()
end
local TERM = "s = s + math.sin(x[$] * @ + j) * (x[1] < @ / 99 and 2 or x[2])"
for name, f in pairs({
  ["straight code"] = long("local j = 1", TERM, ""),
  ["a shared loop"] = long("local w = x[1] * x[2] for j = 9, 1, -2 do s = s + w * w", TERM, "end"),
  ["a least value"] = long(
    "local m = 9 for j = 1, 9 do",
    TERM,
    "m = math.min(m, (x[3] + j / 3) ^ 0.5) end s = s + m"
  ),
  ["jumps"] = long(
    "local j = 0 while j < 3 do j = j + 1",
    TERM .. " if s > 30 + @ then break elseif s < -@ - 9 then return s end t[$ % 2 + 1] = s",
    "end"
  ),
}) do
  tap.has(problem_of(f):source(), "part_3", "cut into parts: " .. name)
  agree({ f }, { "a long function: " .. name })
end

-- What cannot be compiled as LuaJIT runs it is refused, or is an error where only a run can tell.
local function function_of(body)
  return assert(load([[local function with(meta) return setmetatable({ 1, 2 }, meta) end
    local function three() return 3 end
    local t, u = with({ __index = three, __add = three, __call = three, __eq = three, __lt = three, __unm = three }), with({})
    local far, holed = with({ __index = with({ __index = three }) }), with({ __index = { [5] = 1 } })
    return function(x, n) ]] .. body .. " end"))()
end
for body, message in pairs({
  ["return t[n]"] = "__index",
  ["for i = 1, n do if far[i] then return 1 end end"] = "far, whose __index is a function",
  ["for i = 1, n do if holed[i] then return 1 end end"] = "holed, which has gaps",
  ["return t + 1"] = "arithmetic on t",
  ["return -t"] = "arithmetic on t",
  ["return t()"] = "a call of t",
  ["return t == u and 1 or 2"] = "comparing t",
  ["return t < u and 1 or 2"] = "comparing t",
  ["local v = x for _ = 1, n do v = { v[1] } end return v[1]"] = "v changes to another kind",
  ["local z = { x, { 1 } } return z[n % 2 + 1][1]"] = "one of several tables",
  ["local v repeat v = x[1] > 0 and x or v if x[2] > 0 then break end v = {} until x[3] > 0"] = "v changes",
  ["local v for _ = 1, n do n = v and v[1] or n v = u end return n"] = "v, which is unset as its loop",
  ["return tonumber(10, 16)"] = "tonumber with a base",
  ["for _, v in ipairs(u), u, 1 do return v end"] = "anything but numbers or ipairs",
  ["local a, b for _ = 1, n do n = a == b and 1 or 2 a, b = t, u end return n"] = "changes to another kind",
}) do
  local problem = problem_of(function_of(body))
  tap.raises(message, problem.source, problem)
end
for body, message in pairs({
  ["local z = { 1, x[1] > 9 or nil, 3 } return #z"] = "z has gaps, so Lua does not define its length",
  ["return select(math.floor(x[1]) * 0, 1, 2)"] = "index out of range",
}) do
  local p = ea.population(problem_of(function_of(body)), { size = 3 })
  tap.raises(message, function()
    p:evaluate()
    p:fitness()
  end)
end

local replaced = "local log = math.log math.log = function(v) return v > 0 and log(v) or 7 end\n"
  .. "return function(x) return math.log(x[1]) end"
tap.has(
  tap.shell(
    "gpuea run minimize --device cpu --lower=-2 --upper=-1 --dim 1 --evaluations 20 --objective "
      .. tap.write("replaced.lua", replaced)
  ).out,
  "best: 7\n",
  "a function of the library that the script has replaced"
)

local function looping(x, n)
  local s = 0
  for i = 1, n do
    for _, v in ipairs(x) do
      s = s + v * i
    end
    while s > 3 do
      s = s / 2
    end
  end
  return s
end
local cold = problem_of(looping):source()
jit.on()
for _ = 1, 2000 do
  looping({ 1, 2, 3, 4, 5, 6 }, 6)
end
tap.is(problem_of(looping):source(), cold, "a function that the JIT has made hot compiles the same")
agree(
  { looping, load(string.dump(looping, true)) },
  { "a hot function", "one with no debug information" }
)

local typed = "f = function(x)\nreturn (x[1] - 1) ^ 2\nend\n"
  .. "g = ea.ga(ea.problem{ objective = f, dim = 1, lower = -3, upper = 3 }, { device = 'cpu' })\n"
  .. "g:run(50)\nprint(g:best() < 1e-9, g.problem:source():match('EA_GENE'))\n"
tap.has(tap.shell("gpuea <" .. tap.write("typed.txt", typed)).out, "true\tEA_GENE")

-- Byte 250 is no opcode, and 16 is one that only LuaJIT's own functions have.
local dumped = string.dump(function() return 1 end, true)
for name, f in pairs({
  ["number 250"] = load(dumped:sub(1, -10) .. "\250" .. dumped:sub(-8)),
  ISTYPE = load(dumped:sub(1, -10) .. "\16" .. dumped:sub(-8)),
}) do
  local problem = problem_of(f)
  tap.raises("cannot compile LuaJIT's opcode " .. name, problem.source, problem)
end
tap.done()
