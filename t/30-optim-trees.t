#!/usr/bin/env t/run
-- Expression trees on every device, against plain recursion and finite differences.
local ffi = require("ffi")
local plain = require("plain_trees")
local tap = require("tap")

local SIZE, ERROR, OFFSET, SCALE = 1, 2, 3, 4
local QUICK = os.getenv("GPUEA_QUICK") or tap.emulated
local ALL = {}
for name in
  ("+ - * / min max pow aq square cube sqrt exp log sin cos tanh abs asin atan"):gmatch("%S+")
do
  ALL[#ALL + 1] = name
end

local function single(x) return tonumber(ffi.new("float", x)) end

local function columns_of(rows)
  math.randomseed(rows)
  local function column(low, high)
    return tap.list_of(rows, function() return single(low + (high - low) * math.random()) end)
  end
  return { column(0.5, 2), column(-1, 1), column(1, 5) }
end

local function array_of(kind, written)
  return kind:array(tap.list_of(#written, function(i) return plain.read(written[i]) end))
end

local function integers(device, values)
  return ea.array({ values = values, type = "integer", device = device })
end

-- How far fp32 can be from the exact values, by the effect of small errors in each operator.
local function tolerance_of(tree, columns, exact)
  local most = 0
  for _ = 1, 3 do
    for i, value in ipairs(plain.values(tree, columns, 2e-5)) do
      most = math.max(most, math.abs(value - exact[i]))
    end
  end
  return most + 1e-6
end

local function check_values(device, label, rows, options, count)
  local columns = columns_of(rows)
  local targets = plain.values(plain.read("(+ (* x1 x2) (sin x3))"), columns)
  local weights = tap.list_of(rows, function(i) return (i + 1) % 4 end)
  options.variables, options.device, options.seed = 3, device, rows
  local kind = ea.trees(options)
  local data = kind:data({ inputs = columns, targets = targets, weights = weights })
  local trees = kind:array(count)
  local predicted, bounds = kind:predict(trees, data), kind:bounds(trees, data)
  kind:evaluate(trees, data)
  local wrong, compared = {}, 0
  for t, row in ipairs(trees:get()) do
    local tree, bounded = kind:unpack(row), bounds[t][2] < math.huge
    local exact, good = plain.values(tree, columns), true
    local tolerance, low, high = tolerance_of(tree, columns, exact), math.huge, -math.huge
    for i = 1, bounded and rows or 0 do
      low, high = math.min(low, exact[i]), math.max(high, exact[i])
      good = good and math.abs(predicted[t][i] - exact[i]) <= tolerance
    end
    good = good and not (low < bounds[t][1] - tolerance or high > bounds[t][2] + tolerance)
    if bounded and high - low > 300 * tolerance and high - low < 1e15 then
      local error, offset, scale = plain.line(exact, targets, weights)
      local apart = row[OFFSET] - offset + (row[SCALE] - scale) * high
      good = good and math.abs(row[ERROR] - error) <= 1e-3 and math.abs(apart) <= 0.02
      compared = compared + 1
    end
    if not (good and (bounded or row[ERROR] == math.huge)) then
      wrong[#wrong + 1] = plain.show(tree)
    end
  end
  local name = ("%s: values, bounds and lines on %d rows, up to %d nodes"):format(
    label,
    rows,
    kind.max_size
  )
  tap.ok(#wrong == 0 and (rows == 1 or compared >= count / 8), name, compared .. tap.dump(wrong))
end

local function check_edges(device, label)
  local columns = columns_of(300)
  local kind = ea.trees({ variables = 3, device = device })
  local targets = plain.values(plain.read("(+ 1000 (* 3 (* x1 x3)))"), columns)
  local data = kind:data({ inputs = columns, targets = targets })
  local trees = array_of(kind, {
    "(* x1 x3)",
    "(+ (* x1 x3) (* 0.0001 x2))",
    "(+ 5000 (* x1 x3))",
    "2",
    "(/ (* x1 x3) (* x3 x1))",
    "(exp (* 100 x3))",
    "(/ x1 x2)",
  })
  kind:evaluate(trees, data, { check = false })
  local got = trees:get()
  tap.ok(got[1][ERROR] < 1e-13 and math.abs(got[1][SCALE] - 3) < 1e-5, label .. ": an exact tree")
  local nearly = plain.line(plain.values(kind:unpack(got[2]), columns), targets)
  tap.near(got[2][ERROR] / nearly, 1, 0.01, label .. ": an error of 1e-9 has two digits")
  tap.ok(got[3][ERROR] < 1e-8, label .. ": a large mean does not cancel the digits")
  tap.is(
    { got[4][ERROR], got[4][SCALE], got[5][ERROR], got[5][SCALE] },
    { 1, 0, 1, 0 },
    "constants"
  )
  tap.ok(got[6][ERROR] == math.huge and got[7][ERROR] <= 1, label .. ": without the check")
  kind:evaluate(trees, data, { where = integers(device, { 0, 0, 0, 0, 0, 0, 1 }) })
  got[7][ERROR], got[7][OFFSET], got[7][SCALE] = math.huge, 0, 1
  tap.is(trees:get(), got, label .. ": with the check, on chosen trees")
  tap.near(kind:predict(trees, data)[1][300], targets[300], 1e-3, label .. ": a scaled prediction")

  local unsafe = { "(/ 1 x2)", "(log (- x1 0.5))", "(sqrt x2)", "(asin x1)", "(pow x2 2)" }
  unsafe[6], unsafe[7] = "(/ 1 (cos x1))", "(tanh (/ 1 (- x3 x1)))"
  local box = kind:data({ inputs = columns, lower = { 0.5, -1, 1 }, upper = { 2, 1, 5 } })
  local everything = tap.list_of(#unsafe, function() return { -math.huge, math.huge } end)
  tap.is(kind:bounds(array_of(kind, unsafe), box), everything, label .. ": poles and holes")
  local safe = { "(square x2)", "(/ x2 (* -2 x1))", "(sin (* 2 x3))", "(- (abs x2) (max x1 x3))" }
  local ends = { { 0, 1 }, { -1, 1 }, { -1, 1 }, { -5, 0 } }
  tap.is(kind:bounds(array_of(kind, safe), box), ends, label .. ": tight bounds")
end

-- The smallest trees in which so many values wait at once, with no room to spare.
local function check_deepest(device, label)
  local columns, leaves, wrong = columns_of(20), 0, {}
  local function balanced(depth)
    if depth > 0 then
      return { depth % 2 == 0 and "-" or "aq", balanced(depth - 1), balanced(depth - 1) }
    end
    leaves = leaves + 1
    return { "sin", { variable = leaves % 3 + 1 } }
  end
  for waiting = 1, 6 do
    local tree = balanced(waiting)
    local kind = ea.trees({ variables = 3, max_size = plain.measure(tree), device = device })
    local data = kind:data({ inputs = columns, targets = plain.values(tree, columns) })
    local trees = kind:array({ tree, tree })
    kind:evaluate(trees:slice(1, 1), data)
    kind:fit(trees:slice(2, 2), data)
    local error = trees:max()[ERROR]
    wrong[waiting] = error > 1e-10 and error or nil
  end
  tap.is(wrong, {}, label .. ": the deepest stacks")
end

-- Each function over a wide range, and at its edges.
local function check_functions(device, label)
  local x = { 0, 1, -1, 100, -100, 1e-30, 1e30, -1e30 }
  for k = 1, 300 do
    x[#x + 1] = single((-1.05) ^ k * 3e-5)
  end
  local kind, wrong = ea.trees({ variables = 1, device = device }), {}
  local data = kind:data({ inputs = { x } })
  for _, name in ipairs({ "exp", "log", "tanh", "sin", "cos", "sqrt" }) do
    local wave = name == "sin" or name == "cos"
    for i, got in ipairs(kind:predict(array_of(kind, { "(" .. name .. " x1)" }), data)[1]) do
      local want = single(math[name](x[i]))
      local tolerance = 3e-7 * (math.abs(want) + (wave and math.abs(x[i]) or 0)) + 1e-38
      local near = math.abs(want) < math.huge and math.abs(got - want) <= tolerance
      if not (near or got == want or got ~= got and want ~= want) or wave and math.abs(got) > 1 then
        wrong[name .. " " .. x[i]] = got
      end
    end
  end
  tap.is(wrong, {}, label .. ": functions are right to a few units in the last place")
end

-- The largest finite difference of the error by a constant.
local function steepest_slope(tree, columns, targets, weights)
  local steepest = 0
  for _, at in ipairs(plain.places(tree)) do
    local function error_at(change)
      at.parent[at.place] = at.tree + change
      return (plain.line(plain.values(tree, columns), targets, weights))
    end
    if type(at.tree) == "number" then
      steepest = math.max(steepest, math.abs(error_at(1e-5) - error_at(-1e-5)) / 2e-5)
      error_at(0)
    end
  end
  return steepest
end

-- Each operator has a constant under each operand, and the shapes cover every kind of step.
local function shape_for(name, arity, k)
  local left, right = "(+ (* A x2) B)", "(* C (sqrt x1))"
  if arity == 1 then return ("(+ (%s %s) %s)"):format(name, left, right) end
  local shapes = { left .. " " .. right, right .. " (+ (* A (square x2)) (* B (log x3)))" }
  shapes[3], shapes[4] = "(* C x1) " .. left, left .. " (* x1 C)"
  return ("(+ (%s %s) (* 0.2 x3))"):format(name, shapes[k])
end

local function check_fits(device, label, operators, rows)
  local columns = columns_of(rows)
  local weights = tap.list_of(rows, function(i) return i % 3 end)
  local kind = ea.trees({ variables = 3, operators = operators, device = device })
  local wrong = {}
  for place, operator in ipairs(operators) do
    local name, arity = operator.name or operator, operator.arity or place <= 8 and 2 or 1
    for k = 1, arity == 1 and 1 or QUICK and 2 or 4 do
      local shape = shape_for(name, arity, k)
      local truth = plain.read((shape:gsub("%u", { A = 0.3, B = 0.6, C = 0.5 })))
      local targets = plain.values(truth, columns)
      for i = 1, rows do
        targets[i] = targets[i] + 0.002 * math.sin(i)
      end
      local data = kind:data({ inputs = columns, targets = targets, weights = weights })
      local trees = array_of(kind, { (shape:gsub("%u", { A = 0.25, B = 0.65, C = 0.6 })) })
      kind:fit(trees, data, { steps = 12 })
      local row = trees:get()[1]
      local fitted = kind:unpack(row)
      local error = plain.line(plain.values(fitted, columns), targets, weights)
      local slope = steepest_slope(fitted, columns, targets, weights)
      local least = plain.line(plain.values(truth, columns), targets, weights)
      if
        not (error <= 1.01 * least and math.abs(row[ERROR] / error - 1) < 0.01 and slope < 1e-4)
      then
        wrong[shape] = { error = error, least = least, stored = row[ERROR], slope = slope }
      end
    end
  end
  tap.is(
    wrong,
    {},
    ("%s: fits end where finite differences vanish, on %d rows"):format(label, rows)
  )
end

local OPERANDS = {
  { "(* A x1)" },
  {
    "(* A x3) x1",
    "x1 (* A x3)",
    "(* A x3) (sqrt x1)",
    "(sqrt (* A x3)) (sqrt x1)",
    "(sqrt x1) (sqrt (* A x3))",
    "(sqrt (* A x3)) (+ (sqrt x1) (square x2))",
  },
}

-- The first step is Gauss-Newton's with a damping of 0.1%, so it shows the derivative.
local function check_derivatives(device, label, operators)
  local columns, wrong = columns_of(40), {}
  local kind = ea.trees({ variables = 3, operators = operators, device = device })
  for place, operator in ipairs(operators) do
    for _, operands in ipairs(OPERANDS[operator.arity or place <= 8 and 2 or 1]) do
      local shape = ("(+ (* (%s %s) x1) x2)"):format(operator.name or operator, operands)
      local function tree_at(constant) return plain.read((shape:gsub("A", constant))) end
      local targets, trees = plain.values(tree_at(0.41), columns), kind:array({ tree_at(0.4) })
      kind:fit(trees, kind:data({ inputs = columns, targets = targets }), { steps = 1 })
      local got = tonumber(plain.show(kind:unpack(trees:get()[1])):match("0%.%d+")) - 0.4
      local ratio = 1.001 * got / plain.step(tree_at, 0.4, columns, targets)
      local near = math.abs(ratio - 1) < 2e-3
      wrong[shape] = not near and ratio or nil
    end
  end
  tap.is(wrong, {}, label .. ": derivatives agree with finite differences")
end

local function check_population(device, label, rows, count, max_size)
  local columns = columns_of(rows)
  local targets = plain.values(plain.read("(/ (exp x2) (+ x1 x3))"), columns)
  local options = { variables = 3, operators = ALL, max_size = max_size, factors = 0.8, seed = 1 }
  options.device, options.operators = device, max_size > 40 and { "+", "*", "tanh" } or ALL
  local kind = ea.trees(options)
  local data, trees = kind:data({ inputs = columns, targets = targets }), kind:array(count)
  local function errors_after(method)
    kind[method](kind, trees, data)
    local got = trees:get()
    return tap.list_of(count, function(t) return math.min(got[t][ERROR], 2) end)
  end
  local before, fitted, after =
    errors_after("evaluate"), errors_after("fit"), errors_after("evaluate")
  local wrong, better = {}, 0
  for t = 1, count do
    better = better + (fitted[t] < 0.9 * before[t] and 1 or 0)
    wrong[t] = (fitted[t] > before[t] + 1e-3 or math.abs(after[t] - fitted[t]) > 1e-3) or nil
  end
  local name = ("%s: fits of up to %d nodes do no harm, and gain no pole"):format(label, max_size)
  tap.ok(not next(wrong) and better > count / 20, name, better .. tap.dump(wrong))
  return trees:get()
end

local function contains(tree, part)
  for _, at in ipairs(plain.places(tree)) do
    if plain.show(at.tree) == plain.show(part) then return true end
  end
end

-- Whether a child is its parent with one subtree replaced, in a way that `fits` accepts.
local function replaces(parent, child, fits)
  if fits(parent, child) then return true end
  if type(parent) == "number" or type(child) == "number" or not parent[1] then return false end
  for k = 2, parent[1] == child[1] and #parent or 0 do
    local rest_same = #parent == 2 or plain.show(parent[5 - k]) == plain.show(child[5 - k])
    if rest_same and replaces(parent[k], child[k], fits) then return true end
  end
  return false
end

local function has_operand(tree, operand)
  for k = 2, type(tree) == "table" and #tree or 0 do
    if plain.show(tree[k]) == plain.show(operand) then return true end
  end
end

local function is_term(old, new) return has_operand(new, old) and type(new[3][2]) == "number" end

local EFFECTS = {
  crossover = function(_, new, other) return contains(other, new) end,
  subtree = function(_, new) return plain.measure(new) <= 15 end,
  point = function(old, new) return plain.measure(old) == plain.measure(new) end,
  constant = function(old, new) return type(old) == "number" and type(new) == "number" end,
  insert = function(old, new) return has_operand(new, old) end,
  delete = function(old, new) return has_operand(old, new) end,
  hoist = function(old, new) return contains(old, new) end,
  prune = function(_, new) return plain.measure(new) == 1 end,
  factor = function(old, new) return has_operand(new, old) and new[3] == (new[1] == "*" and 1 or 0) end,
  term = is_term,
  graft = function(old, new, other) return is_term(old, new) and contains(other, new[3][3]) end,
  random = function() return true end,
}

local function check_variation(device, label)
  local count, used, made = QUICK and 33 or 65, { "+", "*", "/", "sin", "exp", "min" }, {}
  local options = { variables = 3, operators = used, max_size = 25, max_depth = 7, max_nesting = 2 }
  options.seed, options.device = 5, device
  local kind = ea.trees(options)
  local parents, children = kind:array(count), kind:array(count)
  kind:randomize(parents, 20)
  local mates = integers(device, tap.list_of(count, function(i) return { i, count + 1 - i } end))
  local limits, old = tap.list_of(count, function(i) return 20 + i % 6 end), parents:get()
  local wrong = {}
  for _, how in ipairs(kind.variations) do
    kind:vary(children, parents, mates, how, integers(device, limits))
    local changed = 0
    made[how] = children:get()
    for i, row in ipairs(made[how]) do
      local child, parent = kind:unpack(row), kind:unpack(old[i])
      local other, size, depth, nesting = kind:unpack(old[count + 1 - i]), plain.measure(child)
      local same = plain.show(child) == plain.show(parent)
      local good = size == row[SIZE] and size <= limits[i] and depth <= 7 and nesting <= 2
      good = good
        and not plain
          .show(child)
          :gsub("%([+*/] ", "")
          :gsub("%(%a+", { ["(sin"] = "", ["(exp"] = "", ["(min"] = "" })
          :find("(", 1, true)
      good = good
        and (same or replaces(parent, child, function(a, b) return EFFECTS[how](a, b, other) end))
      changed, wrong[how] =
        changed + (same and 0 or 1), wrong[how] or not good and plain.show(child) or nil
    end
    wrong[how] = wrong[how] or changed < count / 2 and changed or nil
  end
  tap.is(wrong, {}, label .. ": each variation does what it says, within the limits")
  local columns = columns_of(10)
  kind:evaluate(parents, kind:data({ inputs = columns, targets = columns[1] }))
  kind:vary(children, parents, mates, ea.array({ rows = count, type = "integer", device = device }))
  tap.is(children:get(), parents:get(), label .. ": a copy keeps its scores")
  return made
end

-- The CPU raises a fault at once, and a card when the host next waits.
local function faults(message, call, kind, trees, ...)
  tap.raises(message, function(...)
    call(kind, trees, ...)
    trees:get()
  end, ...)
end

local function check_faults(device, label)
  local kind, columns = ea.trees({ variables = 3, max_size = 3, device = device }), columns_of(5)
  local data = kind:data({ inputs = columns, targets = columns[1] })
  local function rows(...)
    local empty = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }
    return ea.array({ values = { empty, { ... } }, type = "fp32", device = device })
  end
  for _, bad in ipairs({
    { 4, -1, -1 },
    { 2, -1, -1 },
    { 2, -1, 1 },
    { 1, -4, 0 },
    { 2, -1, 25 },
    { 1, 0 / 0, 0 },
  }) do
    local trees = rows(bad[1], 0, 0, 0, bad[2], 0, bad[3], 0, 0, 0)
    faults("trees: row 2 holds no tree of this kind", kind.fit, kind, trees, data)
    tap.raises("holds no tree of this kind", kind.unpack, kind, trees:get()[2])
  end
  local parents, children = rows(1, 0, 0, 0, -1, 0, 0, 0, 0, 0), kind:array(1)
  kind:evaluate(parents, data)
  tap.is(parents:get()[1][ERROR], math.huge, label .. ": an empty row is no fault")
  kind:vary(children, parents, integers(device, { { 1, 1 } }), "hoist")
  tap.ok(children:get()[1][SIZE] > 0, label .. ": and its child is random")
  local mates, unknown = integers(device, { { 2, 3 } }), integers(device, { 13 })
  faults("vary: the index 3 is outside", kind.vary, kind, children, parents, mates, "crossover")
  faults("a variation from 0 to 12, got 13", kind.vary, kind, children, parents, mates, unknown)
end

local first_children
for _, device in ipairs(tap.devices()) do
  local label = tap.label(device)
  for _, rows in ipairs(QUICK and { 33 } or { 1, 33, 257 }) do
    check_values(device, label, rows, { operators = ALL, max_size = 23 }, QUICK and 50 or 100)
  end
  check_values(device, label, 20, { operators = { "+", "-", "aq" }, max_size = 255 }, 12)
  check_values(device, label, 2100, { max_size = 12 }, 8)
  check_edges(device, label)
  check_deepest(device, label)
  check_functions(device, label)
  check_derivatives(device, label, ALL)
  check_fits(device, label, ALL, 100)
  check_fits(device, label, { "+" }, 2100)
  check_population(device, label, 50, QUICK and 33 or 200, 40)
  check_population(device, label, 50, 4, 255)
  local children = check_variation(device, label)
  first_children = first_children or children
  tap.is(children, first_children, label .. ": every device makes the same children")
  check_faults(device, label)
end

local function on_threads(threads)
  return check_population(ea.device("cpu", { threads = threads }), "cpu", 200, 300, 40)
end
tap.is(on_threads(1), on_threads(3), "results do not depend on the threads")

local widths = { -0.25, -0.75 }
local function gauss(a)
  local terms, sum = {}, 0
  for k = 1, #widths do
    terms[k] = widths[k] * a * a
    sum = sum + terms[k]
  end
  return math.exp(sum)
end
local OWN = {
  { name = "gauss", arity = 1, value = gauss },
  {
    name = "hypot",
    arity = 2,
    value = function(a, b) return math.sqrt(a * a + b * b) end,
    derivative = function(a, b) return a / math.sqrt(a * a + b * b), b / math.sqrt(a * a + b * b) end,
    interval = function(a, b, c, d) return 0, math.max(-a, b) + math.max(-c, d) end,
  },
}
for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  check_derivatives(device, "own operators on " .. device.name, OWN)
  check_fits(device, "own operators on " .. device.name, OWN, 100)
  local kind = ea.trees({ variables = 1, operators = OWN, device = device })
  local trees = array_of(kind, { "(hypot x1 2)", "(/ 1 (gauss (* 20 x1)))", "(gauss x1)" })
  local bounds = kind:bounds(trees, kind:data({ inputs = { { -1, 3 } } }))
  tap.is({ bounds[1], bounds[2][2], bounds[3][2] }, { { 0, 5 }, math.huge, 1 }, "their bounds")
end

local kind = ea.trees({ variables = 2, max_size = 5, seed = 1, device = "cpu" })
local trees, two = kind:array(3), { { 1, 2 }, { 3, 4 } }
local function round(number)
  kind:set_round(number)
  kind:randomize(trees)
  return tap.dump(trees:get())
end
tap.ok(round(1) ~= round(2) and round(1) == round(1), "a round decides the draws")
local level = array_of(kind, { "x1" })
kind:fit(level, kind:data({ inputs = two, targets = { 7, 7 } }))
tap.is({ unpack(level:get()[1], ERROR, SCALE) }, { 0, 7, 0 }, "equal targets")

local function with(operators) return { variables = 1, operators = operators } end
tap.raises("give the number of variables", ea.trees, {})
tap.raises('"sine" is unknown; choose from + - * /', ea.trees, with({ "sine" }))
tap.raises("expected at least one", ea.trees, with({}))
tap.raises('the name "sin" is taken', ea.trees, with({ { name = "sin", value = math.sin } }))
tap.raises("needs a name and a value", ea.trees, with({ { name = "f" } }))
tap.raises("trees: operators: ", ea.trees, with({ { name = "f", value = print } }))
tap.raises("more than 5 nodes", kind.pack, kind, plain.read("(+ (+ 1 2) (sin (sin 3)))"))
tap.raises("+ takes 2 operands, got 1", kind.pack, kind, { "+", 1 })
tap.raises("variable: expected", kind.pack, kind, { variable = 3 })
tap.raises("inputs: expected 2 columns, got 1", kind.data, kind, { inputs = { { 1 } } })
tap.raises("inputs[2][1]: expected a number", kind.data, kind, { inputs = { { 1 }, { 0 / 0 } } })
tap.raises("targets: expected a list of 2", kind.data, kind, { inputs = two, targets = { 1 } })
tap.raises("weights: all are 0", kind.data, kind, { inputs = two, weights = { 0, 0 } })
tap.raises("the data has no targets", kind.fit, kind, trees, kind:data({ inputs = two }))
local data = kind:data({ inputs = ea.array({ values = two, device = "cpu" }), targets = { 1, 2 } })
tap.is(kind:predict(array_of(kind, { "x2" }), data), { { 2, 4 } }, "inputs from an array")
tap.raises("of the type fp32", kind.evaluate, kind, ea.array({ rows = 3, device = "cpu" }), data)
local mates = integers("cpu", { { 1, 1 }, { 1, 1 }, { 1, 1 } })
tap.raises("needs an array of its own", kind.vary, kind, trees, trees, mates, "point")
tap.done()
