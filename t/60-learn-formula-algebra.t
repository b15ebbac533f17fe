#!/usr/bin/env t/run
-- Simplifying, rounding and the check for poles, against plain Lua on random trees.
local algebra = require("gpuea.learn.formula.algebra")
local expression = require("gpuea.learn.formula.expression")
local rounding = require("gpuea.learn.formula.rounding")
local tap = require("tap")

local BOX = { { lower = 0.5, upper = 3 }, { lower = -2, upper = 2 }, { lower = -4, upper = -1 } }
local UNARY = { "square", "cube", "sqrt", "exp", "log", "sin", "cos", "tanh", "abs", "neg", "tan" }
local BINARY = { "+", "-", "*", "/", "+", "-", "*", "/", "pow", "min", "max" }
local FORMS = { square = "(%s)^2", cube = "(%s)^3", neg = "-(%s)" }
local ALL = { ["/"] = true, square = true, sqrt = true, pow = true, sin = true, cos = true }
local x, y, z = { variable = 1 }, { variable = 2 }, { variable = 3 }

local function source(tree)
  if type(tree) == "number" then return ("%.17g"):format(tree) end
  if tree.variable then return ("xyz"):sub(tree.variable, tree.variable) end
  local name, a, b = tree[1], source(tree[2]), tree[3] and source(tree[3])
  if name:find("%p") then return ("(%s %s %s)"):format(a, name, b) end
  return FORMS[name] and FORMS[name]:format(a) or ("%s(%s)"):format(name, b and a .. ", " .. b or a)
end

local function compiled(tree)
  return setfenv(assert(loadstring("local x, y, z = ... return " .. source(tree))), math)
end

local function pick(list) return list[math.random(#list)] end

local function random_tree(depth)
  local draw = math.random()
  if depth == 0 or draw < 0.15 then return pick({ x, x, y, y, z, 1, 2, -1, 0.5, 3.25 }) end
  if draw < 0.4 then return { pick(UNARY), random_tree(depth - 1) } end
  return { pick(BINARY), random_tree(depth - 1), random_tree(depth - 1) }
end

local function point()
  local at = {}
  for j, range in ipairs(BOX) do
    at[j] = range.lower
      + pick({ 0, 0.5, 1, math.random(), math.random() }) * (range.upper - range.lower)
  end
  return unpack(at)
end

math.randomseed(5)
local changed, outside, safe, saved = {}, {}, 0, 0
for trial = 1, os.getenv("GPUEA_QUICK") and 250 or 1000 do
  local tree = random_tree(4)
  local range, f = expression.range(tree, BOX), compiled(tree)
  if range and range.upper - range.lower < 1e4 then
    local simple = algebra.simplify(
      tree,
      trial % 2 == 0 and ALL or {},
      BOX,
      ({ "expanded", "factored" })[trial % 3]
    )
    local g = compiled(simple)
    safe, saved = safe + 1, saved + expression.size(tree) - expression.size(simple)
    for _ = 1, 10 do
      local a, b, c = point()
      local value = f(a, b, c)
      local slack = 1e-6 * (1 + math.abs(value))
      local same = math.abs(g(a, b, c) - value) <= slack
      if not same then changed[1] = source(tree) .. " became " .. source(simple) end
      if not (value >= range.lower - slack and value <= range.upper + slack) then
        outside[1] = source(tree)
      end
    end
  end
end
tap.is(changed, {}, ("simplifying keeps the values of %d random trees"):format(safe))
tap.is(outside, {}, "their values lie in their ranges")
tap.ok(safe > 100 and saved > safe / 2, "and they get smaller", saved)

for want, tree in pairs({
  ["(2 * x)"] = { "+", x, x },
  ["y"] = { "/", { "*", x, y }, x },
  ["(x)^2"] = { "*", x, x },
  ["((x / z))^2"] = { "/", { "square", x }, { "*", z, z } },
  ["(3 * (x - y))"] = { "-", { "*", 3, x }, { "*", y, 3 } },
  ["(6 * x)"] = { "*", 2, { "*", x, 3 } },
  ["x"] = { "sqrt", { "square", x } },
  ["sqrt((y)^2)"] = { "sqrt", { "square", y } },
  ["(5 - x)"] = { "sqrt", { "square", { "-", x, 5 } } },
  ["cos(y)"] = { "sin", { "+", y, math.pi / 2 } },
  ["(1 - x)"] = { "log", { "exp", { "-", 1, x } } },
  ["z"] = { "min", x, z },
  ["(x / 3)"] = { "*", 1 / 3, x },
}) do
  tap.is(source(algebra.simplify(tree, ALL, BOX)), want, source(tree))
end

local flag = { { lower = 0, upper = 1, indicator = true } }
local of_flag = algebra.simplify({ "square", { "+", { "sqrt", x }, 2 } }, ALL, flag)
tap.is(source(of_flag), "((5 * x) + 4)", "a function of an indicator is a line")

for _, case in ipairs({
  { { "/", 1, y }, false },
  { { "log", { "-", x, 0.5 } }, false },
  { { "sqrt", z }, false },
  { { "pow", z, 1.5 }, false },
  { { "tan", x }, false },
  { { "exp", { "exp", { "*", 3, x } } }, false },
  { { "/", 1, { "-", { "square", x }, x } }, false },
  { { "/", 1, { "+", { "square", y }, 0.01 } }, true },
  { { "pow", z, -2 }, true },
  { { "/", 1, { "+", { "*", y, y }, 1 } }, true }, -- only once the box is cut
}) do
  tap.is(expression.is_safe(case[1], BOX), case[2], "safety of " .. source(case[1]))
end

local rows = { inputs = { {}, {} }, targets = {}, weights = {} }
for i = 1, 50 do
  rows.inputs[1][i], rows.inputs[2][i], rows.targets[i], rows.weights[i] = 1000 + i, i % 7 / 5, 0, 1
end
local line = { "+", { "+", { "*", 2.00004, x }, { "*", 1e-9, y } }, 4.959 }
tap.is(
  source(rounding.round(line, rows, 1e-4)),
  "(((2 * x) + (0 * y)) + 5)",
  "the offset takes up a rounding"
)
tap.is(rounding.round(line, rows, 1e-10)[2][2][2], 2.00004, "digits that matter stay")
tap.is(
  rounding.round({ "sin", { "*", 6.283186, y } }, rows, 1e-10, true)[2][2],
  2 * math.pi,
  "2 pi"
)
tap.done()
