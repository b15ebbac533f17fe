#!/usr/bin/env t/run
-- Matrix products, Cholesky factors and triangular solves agree with plain scalar versions.
local matrices = require("matrices")
local tap = require("tap")

math.randomseed(1)
local devices = tap.devices()

local function check(name, case)
  for _, on in ipairs(devices) do
    local problem = case(on, "fp32") or case(on, "fp64")
    tap.ok(not problem, name .. " on " .. tap.label(on), problem)
  end
end

-- Rows, columns, depth and batches. The long ones are cut into parts on a card.
for number, sizes in ipairs({
  { 1, 1, 1, 1 },
  { 1, 1, 2100, 1 },
  { 1, 33, 31, 3 },
  { 1, 37, 1100, 1 },
  { 3, 1030, 33, 1 },
  { 4, 2, 65, 2 },
  { 33, 1, 300, 2 },
  { 31, 2, 32, 1 },
  { 33, 31, 1, 1 },
  { 5, 5, 5, 17 },
  { 32, 32, 32, 1 },
  { 97, 129, 33, 1 },
  { 7, 33, 530, 2 },
}) do
  for form = 0, 3 do
    local options = { transpose_a = form % 2 == 1, transpose_b = form > 1, batches = sizes[4] }
    if (number + form) % 3 > 0 then
      options.scale, options.keep = -0.5, 2
    end
    local name = ("product %s %s"):format(table.concat(sizes, " "), tap.dump(options))
    check(name, matrices.product_case(sizes[1], sizes[2], sizes[3], options))
  end
end
check("products in large tiles", matrices.product_case(65, 66, 17, { batches = 64 }))

for _, sizes in ipairs({
  { 1, 1 },
  { 2, 3 },
  { 4, 33 },
  { 7, 17 },
  { 16, 5 },
  { 31, 1 },
  { 32, 3 },
  { 33, 2 },
  { 101, 1 },
}) do
  local size, batches = unpack(sizes)
  check(("%d factors of size %d"):format(batches, size), matrices.cholesky_case(size, batches))
  for _, rows in ipairs({ 1, size == 33 and 65 or 5 }) do
    for _, transpose in ipairs({ false, true }) do
      local options = { transpose = transpose, batches = batches }
      local name = ("solving %d rows of %d %s"):format(rows, size, tap.dump(options))
      check(name, matrices.solve_case(size, rows, options))
    end
  end
end
check("more rows than teams", matrices.solve_case(3, 7, { batches = 1400 }))

for _, on in ipairs(devices) do
  local label = " on " .. tap.label(on)
  local function array(values, type) return ea.array({ values = values, type = type, device = on }) end
  local function product(into, ...)
    into:multiply(...)
    return into:get()
  end
  local table_ = array({ { 1, 2, 3 }, { 4, 5, 6 } })
  local two, three = array({ 1, 10 }), array({ 1, 10, 100 })
  tap.is({
    product(array({ 0, 0, 0 }), two, table_),
    product(array({ 0, 0 }), table_, three),
    product(array({ 0 }), three, three),
    product(ea.array({ like = table_ }), two, three),
    product(
      array({ 0, 0 }),
      array({ 1, 2, 3, 4, 5, 6 }),
      array({ 1, 1, 1, 0, 0, 1 }),
      { batches = 2 }
    ),
  }, {
    { 41, 52, 63 },
    { 321, 654 },
    { 10101 },
    { { 1, 10, 100 }, { 10, 100, 1000 } },
    { 6, 6 },
  }, "a list is a row or a column" .. label)

  local b = array({ 2, 9, 3, 4 })
  array({ { 2, 0 }, { 1, 4 }, { 1, 0 }, { 1, 1 } }):solve(b, { batches = 2 })
  tap.is(b:get(), { 1, 2, 3, 1 }, "a list holds a row for each factor" .. label)

  -- The second and fifth matrices go wrong in the first panel, and the third and fourth in the last.
  for _, size in ipairs({ 3, 34 }) do
    local wrong =
      { [size + 1] = -1, [3 * size] = 0, [4 * size] = 0 / 0, [4 * size + 1] = math.huge }
    local a = array(
      matrices.filled(
        6 * size,
        size,
        function(i, j) return (i - 1) % size + 1 == j and (wrong[i] or 4) or 0 end
      )
    )
    local into, failed = ea.array({ like = a }), array({ 7, 7, 7, 7, 7, 7 }, "integer")
    a:cholesky(into, { batches = 6, failed = failed })
    tap.is(
      { failed:get(), into:get()[6 * size][size] },
      { { 0, 1, 1, 1, 1, 0 }, 2 },
      "failures are flagged" .. label
    )
    tap.raises("cholesky: matrix 2 is not positive definite", function()
      a:cholesky(into, { batches = 6 })
      on:wait()
    end)
    tap.ok(pcall(on.wait, on), "and raised only once")
  end

  local x, factor, failed = array({ 1, 0 }), array({ { 0, 0 }, { 0, 0 } }), array({ 1 }, "integer")
  local square, y = array({ { 1, 1 }, { 1, 2 } }), array({ 0, 0 })
  ea.record(function()
    square:cholesky(factor, { failed = failed })
    y:multiply(factor, x)
    x:multiply(square, y)
    factor:solve(x)
    factor:solve(x, { transpose = true })
  end):run(100)
  tap.is({ x:get(), failed:get() }, { { 1, 100 }, { 0 } }, "recorded calls are replayed" .. label)

  -- With this layout, a card stores the genes column by column.
  local problem = ea.problem({ objective = "sphere", dim = 6, precision = "fp64" })
  local population = ea.population(problem, { size = 70, device = on, layout = "s4" })
  local sums, weights =
    ea.array({ rows = 6, device = on }),
    array(matrices.transposed(matrices.filled(1, 70, function(_, j) return j == 41 and 1 or 0 end)))
  tap.is(
    product(sums, weights, population, { transpose_a = true }),
    require("gpuea.compute.array").of(population):get()[41],
    "a population stands for its genes" .. label
  )
  tap.raises(
    "multiply: the result cannot go in a population's genes",
    sums.multiply,
    population,
    weights,
    sums
  )
end

-- These numbers are rounded, so their digits show the order of the additions.
local function rough(rows, columns)
  return matrices.filled(rows, columns, function() return math.random() end)
end
local tall, weights = rough(600, 70), rough(600, 2)
local function digits(on, batches)
  local function array(rows)
    return ea.array({ values = matrices.stacked(batches, function() return rows end), device = on })
  end
  local a, square, thin = array(tall), array(rough(70, 70)), array(rough(2, 70))
  square:multiply(a, a, { transpose_a = true, batches = batches })
  square:cholesky(square, { batches = batches })
  thin:multiply(array(weights), a, { transpose_a = true, batches = batches })
  square:solve(thin, { batches = batches })
  return thin:get()[2 * batches]
end
tap.is(
  digits(ea.device("cpu", { threads = 3 }), 1),
  digits(ea.device("cpu", { threads = 1 }), 1),
  "the threads do not change a result"
)
for _, on in ipairs({ devices[1], tap.card() }) do
  tap.is(digits(on, 2), digits(on, 1), "nor does the batch on " .. tap.label(on))
end

local function zeros(rows, columns, type)
  return ea.array({ rows = rows, columns = columns, type = type, device = "cpu" })
end
local square, wide, Array = zeros(4, 4), zeros(4, 6), getmetatable(zeros(1))
local freed = zeros(4, 4)
freed:free()
for _, case in ipairs({
  { "multiply: 4 x 6 times 4 x 4 does not give 4 x 4", square, wide, zeros(4, 4) },
  { "multiply: 6 x 4 times 4 x 6 does not give 4 x 4", square, wide, wide, { transpose_a = true } },
  { "multiply: 4 rows do not divide into 3 batches", square, wide, wide, { batches = 3 } },
  { "multiply: the matrices must be all fp32 or all fp64", wide, square, zeros(4, 6, "fp32") },
  { "multiply: the result needs an array of its own", wide, square, wide },
  {
    "multiply: the result needs an array of its own",
    square:slice(1, 2),
    square:slice(2, 3),
    zeros(4, 4),
  },
  { "multiply: b: expected an array, got nil", square, square },
  { "cholesky: into: expected an array, got nil", square },
  { "multiply: scale: expected a number", wide, square, wide, { scale = "2" } },
  { 'multiply: unknown option "transpose"', wide, square, wide, { transpose = true } },
  {
    "multiply: the arrays are on different devices",
    ea.array({ like = wide, device = devices[1] }),
    square,
    wide,
  },
  { "cholesky: expected a square matrix, got 4 x 6", wide, wide },
  { "cholesky: the factor of 4 x 4 does not fit 4 x 6", square, wide },
  {
    "cholesky: the matrices must be all fp32 or all fp64",
    zeros(4, 4, "integer"),
    zeros(4, 4, "integer"),
  },
  { "cholesky: failed: expected a list of integers", square, square, { failed = zeros(1) } },
  {
    "cholesky: failed: expected a list of integers",
    square,
    square,
    { failed = zeros(2, nil, "integer") },
  },
  { "solve: a factor of 4 x 4 needs rows of 4 items, not 6", square, wide },
  { "solve: a factor of 4 x 4 needs rows of 4 items, not 5", square, zeros(5) },
  { "solve: the result needs an array of its own", square, square },
}) do
  tap.raises(case[1], Array[case[1]:match("%a+")], unpack(case, 2))
end
tap.raises("freed", square.solve, square, freed)
tap.done()
