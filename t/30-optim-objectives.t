#!/usr/bin/env t/run
-- Users' objectives in Lua and C: in every layout and algorithm, with their errors and refusals.
local optim = require("optim")
local tap = require("tap")

local devices = { ea.device("cpu"), tap.card() }
local plain_notice = require("gpuea.base.output").notice
tap.forbid_notices()

local function problem_of(objective, dim, precision)
  return ea.problem({
    objective = objective,
    dim = dim,
    lower = -2,
    upper = 2,
    precision = precision,
  })
end

local function evaluated(problem, options, overrides)
  local p = optim.make("population", problem, options, overrides)
  p:evaluate()
  return p
end

local function agrees(p, f, name)
  optim.close(
    p:fitness(),
    optim.fitness_of(p:genes(), f),
    p.problem.precision == "fp32" and 2e-4 or 1e-11,
    name
  )
end

-- Every kind of gathering, a step, and a loop that is not independent.
local weights = {}
for j = 1, 70 do
  weights[j] = j / 70
end
local function mixed(x, n)
  local sum, product, least, most, count, running = 0, 1, math.huge, -1, 0, 0
  for j = 1, n do
    sum, product = sum + weights[j] * x[j] ^ 2 / 4000, product * math.cos(x[j] / math.sqrt(j + 9))
    least = math.min(least, x[j])
    if x[j] > most then most = x[j] end
    if x[j] > 0 then count = count + 1 end
  end
  for j = n, 2, -3 do
    sum = sum - x[j] * x[j - 1]
  end
  for _, v in ipairs(x) do
    running = running / 2 + v
  end
  return sum + product + least + 2 * most + count + running
end

tap.write(
  "powers.h",
  "#pragma once\n#define SIZE 2\nstatic const double real = 3;\nstatic double power(double v) { return pow(v, SIZE); }\n"
)
local in_c = tap.write(
  'my "sum".c',
  table.concat({
    "\239\187\191#include <math.h>",
    "#include <stdio.h>",
    '#include "powers.h"',
    '#include "./powers.h"',
    '/* #include "absent.h" */ double shift[2] = {0.5, 1};',
    "#define size n",
    "double objective(const double *restrict x, int n) {",
    "  double sum = M_PI; // so it begins",
    "  for (int j = 0; j < size; j++) sum += real * power(x[j] - shift[j % 2]) / sqrt(j + 1);",
    "  return sum;",
    "}",
    'int main(void) { FILE *f = fopen("/* }", "r"); return !f; }',
  }, "\r\n")
)
local function like_c(x)
  local sum = math.pi
  for j, v in ipairs(x) do
    sum = sum + 3 * (v - (j % 2 == 1 and 0.5 or 1)) ^ 2 / math.sqrt(j)
  end
  return sum
end

for _, device in ipairs(tap.devices()) do
  local on = " on " .. tap.label(device)
  for k, layout in
    ipairs(device.name == "cpu" and { "s1", "s4" } or require("gpuea.optim.population").LAYOUTS)
  do
    local options, precision =
      { size = 37, layout = layout, device = device }, k % 2 == 0 and "fp32" or "fp64"
    agrees(evaluated(problem_of(mixed, 70, precision), options), mixed, "Lua, " .. layout .. on)
    if k % 3 == 1 or k == 2 then
      agrees(
        evaluated(problem_of(in_c, k == 1 and 300 or 7, precision), options),
        like_c,
        "C, " .. layout .. on
      )
    end
  end
end
for _, path in ipairs(optim.paths()) do
  for _, kind in ipairs({ "islands", "pso" }) do
    for objective, f in pairs({ [mixed] = mixed, [in_c] = like_c }) do
      local p = optim.make(
        kind,
        problem_of(objective, 70, "fp32"),
        { size = 33, count = kind == "islands" and 3 or nil, device = path.device },
        path.overrides
      )
      p:run(3)
      agrees(p, f, ("%s, %s"):format(kind, path.name))
    end
  end
end

local source = problem_of(mixed, 70):source()
tap.is({
  select(2, source:gsub("EA_%u+_FOR%(", "")),
  source:find("check"),
  source:find("0.0142"),
}, { 2 }, "two loops are shared, no index is checked and no datum is in the source")

local function fitter(count, offset)
  local points = {}
  for k = 1, count do
    points[k] = { t = k / count, y = offset + 2 * k / count }
  end
  return function(x)
    local sum = offset
    for _, p in ipairs(points) do
      sum = sum + (x[1] + x[2] * p.t - p.y) ^ 2
    end
    return sum
  end
end
tap.is(
  problem_of(fitter(100000, 0.5), 2):source(),
  problem_of(fitter(700, 1), 2):source(),
  "new data gives the same source"
)

local duration, tick, ids = 1, 0.01, { 20240104, 20240105 }
local function far(x)
  local k, t, tenths, sum = 2 ^ 24, 0, {}, 0
  while t < duration do
    t, k = t + tick, k + 1
  end
  for i = 1, 9 do
    tenths[i] = i / 10
  end
  for i = 1, 9 do
    sum = sum + math.floor(tenths[i] * 10) + (ids[i % 2 + 1] == 20240104 and 1 or 0)
  end
  return x[k % 4 + 1] + sum + tenths[9]
end

local function noise(_, n)
  local sum = math.random(3)
  for _ = 1, n do
    sum = sum + math.random() - math.random()
  end
  return sum + ea.normal()
end
local noisy_c = tap.write(
  "noisy.c",
  "#include <stdlib.h>\ndouble objective(const double *x, int n) { return rand() / (double)RAND_MAX - drand48(); }"
)

local function moments(values)
  local mean, variance = 0, 0
  for _, value in ipairs(values) do
    mean, variance = mean + value / #values, variance + value ^ 2 / #values
  end
  return { mean, variance - mean ^ 2 }
end

local FAULTS = {
  [":2: x takes an index from 1 to 40, but got 41"] = "local s = 0 for j = 1, n do\ns = s + x[j + 1] end return s",
  [":1: x takes an index from 1 to 40, but got 1.5"] = "return x[x[1] * 0 + 1.5]",
  [":1: list takes an index from 1 to 2, but got 3"] = "local k = 1 while list[k] > x[1] - 9 do k = k + 1 end return k",
  [":2: arithmetic on t[...], which is not a number"] = "local t = { 1 }\nreturn t[math.floor(x[1] + 5)] + 1",
  [":1: too far out"] = "if x[1] > 0 then error('too far out') end return 1",
  [":1: expected the objective to return a number"] = "if x[1] > 0 then return 1 end",
}
local function function_of(body)
  return assert(
    load(
      "local list, count, ffi = { 1, 2 }, 0, require('ffi') local f f = function(x, n) "
        .. body
        .. " end return f",
      "@mine.lua"
    )
  )()
end

local reference
for _, device in ipairs(devices) do
  local on = " on " .. device.name
  agrees(
    evaluated(problem_of(fitter(100000, 0.5), 2), { size = 3, device = device }),
    fitter(100000, 0.5),
    "100,000 points" .. on
  )
  agrees(
    evaluated(problem_of(far, 4, "fp32"), { device = device }),
    far,
    "indices stay exact in fp32" .. on
  )

  local p = evaluated(problem_of(noise, 12), { size = 8000, device = device }, { team = 4 })
  local first = p:fitness()
  reference = reference or first
  optim.close(moments(first), { 2, 2 / 3 + 2 + 1 }, 0.03, "independent draws" .. on)
  optim.close(first, reference, 1e-12, "which do not depend on the team" .. on)
  p:evaluate()
  tap.ok(p:fitness()[1] ~= first[1], "and are fresh each time" .. on)
  optim.close(
    moments(evaluated(problem_of(noisy_c, 1), { size = 8000, device = device }):fitness()),
    { 0, 1 / 6 },
    0.015,
    "rand()" .. on
  )

  for message, body in pairs(FAULTS) do
    -- A fault ends even an endless run, though only after a minute under racecheck.
    local generations = os.getenv("GPUEA_QUICK") and not message:find("too far") and 3 or 4e9
    tap.raises("mine.lua" .. message, function()
      local swarm = ea.pso(problem_of(function_of(body), 40), { size = 20, device = device })
      swarm:run(generations)
      swarm:best()
    end)
  end
end

for construct, body in pairs({
  ["a string, joined with .."] = "return #('a' .. n)",
  ["a call of string.len (strings)"] = "return string.len('a')",
  ["a call of io.write (I/O)"] = "io.write('') return 1",
  ["ffi.C, which is an FFI value or userdata"] = "if n < 0 or x[1] > 9 then return ffi.C.abs(1) end return 1",
  ["a call of ffi.sizeof (the FFI)"] = "return ffi.sizeof('char')",
  ["writing the upvalue count"] = "count = count + 1 return 1",
  ["writing the global total"] = "total = 1 return 1",
  ["writing to list, a table from outside the function"] = "list[1] = 1 return 1",
  ["a call of table.remove"] = "return table.remove({ 1 })",
  ["a local table with a negative index"] = "local t = {} for i = -1, 1 do t[i] = x[1] end return t[0]",
  ["recursion"] = "return x[1] > 9 and f(x, n) or 1",
  ["a call of pairs"] = "for _ in pairs(list) do end return 1",
}) do
  local problem = problem_of(function_of("\n" .. body), 2)
  local message = "mine.lua:2: cannot compile " .. construct
  tap.raises(message, problem.source, problem)
  if tap.card() then
    tap.raises(message .. ", so it cannot run on cuda:0", ea.ga, problem, { device = tap.card() })
  end
end

require("gpuea.base.output").notice = function() end
local seen, busy = {}, nil
local recorder = problem_of(function(x)
  seen[#seen + 1] = x
  if busy then busy:free() end
  return x[1] ^ 2
end, 2)
for _, kind in ipairs({ "ga", "islands", "pso" }) do
  seen = {}
  local p = ea[kind](recorder, { size = 9, device = "auto" })
  p:run(4)
  tap.is({ #seen, p:best() }, {
    5 * p.size,
    math.min(unpack(optim.fitness_of(seen, function(x) return x[1] ^ 2 end))),
    select(2, p:best()),
  }, "LuaJIT runs what does not compile: " .. kind)
  busy = p
  tap.raises("an objective cannot use the population that is evaluating it", p.run, p, 4e9 - 4)
  busy = nil
end
require("gpuea.base.output").notice = plain_notice

local function run(name, text, flags)
  return ("gpuea run ga --dim 2 --lower=-2 --upper 2 --generations 30 --objective %s %s"):format(
    tap.write(name, text),
    flags or "--device cpu"
  )
end
local result = tap.shell(
  run(
    "counts.lua",
    "local calls = 0\nreturn function(x)\ncalls = calls + 1\nreturn 5 end",
    "--device auto"
  )
)
tap.ok(
  result.out:find("best: 5\n")
    and select(
        2,
        result.err:gsub(
          "counts.lua:3: cannot compile writing the upvalue calls, so LuaJIT runs",
          ""
        )
      )
      == 1,
  "one notice",
  result.err
)
tap.write("shifts.lua", "return { by = 3 }")
local shifted = "local shifts = require('shifts')\nreturn function() return shifts.by end"
result = tap.shell("export GPUEA_CC=absent XDG_CACHE_HOME=/dev/null; " .. run("a.lua", shifted))
tap.ok(
  result.out:find("best: 3\n") and result.err:find("there is no C compiler"),
  "with no compiler",
  result.err
)
tap.has(tap.shell(run("a.lua", shifted, "--show-source")).out, "EA_SCALAR(real, 0)")
tap.has(
  tap.shell(
    "gpuea run pso --device cpu --config "
      .. tap.write("a.yaml", "objective: a.lua\nlower: [0, 0]\nupper: [1, 1]\n")
  ).out,
  "best: 3\n"
)
tap.fails(
  run("b.lua", "return 1"),
  1,
  "b.lua: expected the file to end with `return function(x, n) ... end`"
)
tap.fails(run("b.lua", "\nreturn function("), 1, "b.lua:2:")
tap.fails(
  run("b.lua", "return function(x)\nreturn x[1] + scael end"),
  1,
  "b.lua:2: attempt to perform arithmetic on global 'scael'"
)
tap.fails(
  run("b.lua", "return function() return {} end"),
  1,
  "b.lua:1: expected the objective to return a number, got a table"
)
tap.fails(
  run("b.c", "double f(void) { return 1; }"),
  1,
  "b.c: there is no function named objective"
)
tap.fails(run("b.c", "double objective(const double *x, int n) {\nreturn y; }"), 1, "b.c:2:")
tap.fails(
  run("b.c", '\n#include "gone.h"\ndouble objective(const double *x, int n) { return 1; }'),
  1,
  "b.c:2:"
)
tap.fails("gpuea run ga --dim 2 --objective gone.c", 1, "cannot read gone.c")

-- The objective sends the first Ctrl-C itself. The shell sends the second when it has read the advice.
local endless = tap.write(
  "endless.c",
  "int raise(int);\ndouble objective(const double *x, int n) { raise(2); for (;;) {} }"
)
for _, script in ipairs({ "minimize", "ga" }) do
  local command = [[sh -c 'echo $$; exec "$GPUEA" "$@"' - run %s --objective %s --dim 1 --lower 0 \
    --upper 1 --device cpu --threads 1 --quiet 2>&1 |
    { read -r pid; read -r advice; kill -INT "$pid"; echo "$advice"; cat; }]]
  tap.is(
    tap.shell(command:format(script, endless)).out,
    "gpuea: still running, as an objective or a loop has not returned. Press Ctrl-C again to end at once\n",
    "Ctrl-C in an endless objective, under " .. script
  )
end

local scratch =
  "double objective(const double *x, int n) {\nstatic double z[2];\nz[0] = x[0]; z[1] = 4; return z[1]; }"
result = tap.shell(run("s.c", scratch, "--device auto"))
tap.ok(
  result.out:find("best: 4\n")
    and result.err:find("s.c:3: this changes z, .* so it runs on one thread"),
  "C with state",
  result.err
)
if tap.card() then
  tap.fails(run("s.c", scratch, "--device cuda"), 1, "so it cannot run on cuda:0")
end
for declaration, statement in pairs({
  ["typedef struct { double x; } P; static P z[9];"] = "load(z);",
  ["typedef double real; real y = 1, z[9] = {0};"] = "memcpy(z, x, 8);",
  [""] = "static double z[MAX(9, 3)]; z[0] = 1;",
  ["static const double *z;"] = "z = x;",
  ["int z = 3;"] = "if (n) ++z;",
  ["static struct c { int z; } y = {.z = 1}, z = {.z = 2};"] = { "return z.z + y.z;" },
  ["static double z = 2; double f(double v) { double z; z = v; return z; }"] = { "return 3 * z;" },
  ['double z[2] = {1, 2}; const char *const s = "z = 1"; struct p;'] = {
    "if (z[0] <= 1) return z[1] == 2;",
  },
}) do
  local text = ("%s\ndouble objective(const double *x, int n) { %s }"):format(
    declaration,
    statement[1] or statement
  )
  tap.is(
    (require("gpuea.compute.serial_c.text").read(tap.write("c.c", text), "objective").state or ""):match(
      "changes (%w+)"
    ),
    not statement[1] and "z" or nil,
    text
  )
end
local by_main =
  "double z;\ndouble objective(const double *x, int n) { return z; }\nint main() { z = 3; }"
tap.fails(run("m.c", by_main), 1, "m.c:1: only main sets z")
tap.done()
