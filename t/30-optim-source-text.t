#!/usr/bin/env t/run
-- Objectives that are given as Lua or C source text.
local tap = require("tap")

tap.forbid_notices()

local function solve(source)
  return ea.minimize({ objective = source, dim = 2, lower = -5, upper = 5, evaluations = 3000 })
end

for name, source in pairs({
  ["a Lua function"] = "-- a bowl\n  function(x, n) return (x[1] - 2) ^ 2 + n end",
  ["a Lua chunk"] = "local t = { c = 2 };\nreturn function(x, n) return (x[1] - t.c) ^ 2 + n end --x.c",
  ["C"] = "/* a function */ double objective(const double *x, int n) { return pow(x[0] - 2, 2) + n; }",
}) do
  local found = solve(source)
  tap.ok(math.abs(found.x[1] - 2) < 1e-4 and math.abs(found.best - 2) < 1e-8, name, found.best)
end

for source, expected in pairs({
  ["function(x)\n  return x[1] +\nend"] = "objective:3: unexpected symbol",
  ["function(x, n)\n\n  return x[n + 1] + 1\nend"] = "objective:3:",
  ["function f(x) return 1 end"] = "objective: expected `function(x, n) ... end`",
  ["double objective(const double *x, int n)\n{\n  return y;\n}"] = "objective:3:",
  ["double f(const double *x) { return 1; }"] = "there is no function named objective",
  ["missing (1).lua"] = "missing (1).lua: No such file",
}) do
  local ok, problem = pcall(solve, source)
  tap.ok(not ok and tostring(problem):find(expected, 1, true), expected, problem)
end

tap.done()
