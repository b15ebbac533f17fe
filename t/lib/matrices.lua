-- Plain scalar matrix algebra on lists of rows, and checks of the library's against it.
local ea = require("gpuea")

local matrices = {}

local TOLERANCES = { fp32 = 2e-5, fp64 = 1e-12 }

function matrices.filled(rows, columns, item)
  local made = {}
  for i = 1, rows do
    made[i] = {}
    for j = 1, columns do
      made[i][j] = item(i, j)
    end
  end
  return made
end

-- Sums of products of these are exact in fp32, in any order.
local function random_item() return math.random(-8, 8) / 8 end

function matrices.random(rows, columns) return matrices.filled(rows, columns, random_item) end

function matrices.transposed(a)
  return matrices.filled(#a[1], #a, function(i, j) return a[j][i] end)
end

function matrices.product(a, b)
  local made = matrices.filled(#a, #b[1], function() return 0 end)
  for i, sums in ipairs(made) do
    for k, row in ipairs(b) do
      local weight = a[i][k]
      for j = 1, weight ~= 0 and #row or 0 do
        sums[j] = sums[j] + weight * row[j]
      end
    end
  end
  return made
end

-- A well-conditioned lower triangle.
function matrices.factor(size)
  return matrices.filled(
    size,
    size,
    function(i, j)
      return j < i and random_item() / 4 or j == i and math.ceil(size ^ 0.5) + math.random(2) or 0
    end
  )
end

-- Nothing may read above the diagonal.
local function spoiled_above(a)
  return matrices.filled(#a, #a, function(i, j) return j > i and 0 / 0 or a[i][j] end)
end

-- Calls `make` for each matrix of a batch, and stacks each of its results.
function matrices.stacked(batches, make)
  local stacks = {}
  for _ = 1, batches do
    for n, rows in ipairs({ make() }) do
      stacks[n] = table.move(rows, 1, #rows, #(stacks[n] or {}) + 1, stacks[n] or {})
    end
  end
  return unpack(stacks)
end

-- Runs `work` on slices of arrays that have a row of NaN on either side, and compares the first.
local function mismatch(on, type, want, tolerance, inputs, work)
  local wholes, slices = {}, {}
  for n, rows in ipairs(inputs) do
    local fence = matrices.filled(1, #rows[1], function() return 0 / 0 end)[1]
    local values = table.move(rows, 1, #rows, 2, { fence, [#rows + 2] = fence })
    wholes[n] = ea.array({ values = values, type = type, device = on })
    slices[n] = wholes[n]:slice(2, #rows + 1)
  end
  work(unpack(slices))
  for i, row in ipairs(wholes[1]:get()) do
    for j, got in ipairs(row) do
      local wanted = want[i - 1] and want[i - 1][j]
      local close = wanted and math.abs(got - wanted) <= tolerance
      if not (close or not wanted and got ~= got) then
        return ("%s [%d][%d] is %.9g, not %s"):format(type, i - 1, j, got, wanted)
      end
    end
  end
end

-- Each of these makes a case: a function of a device and a type, which says what went wrong.

function matrices.product_case(rows, columns, depth, options)
  local scale, keep = options.scale or 1, options.keep or 0
  local want, into, a, b = matrices.stacked(options.batches or 1, function()
    local a, b = matrices.random(rows, depth), matrices.random(depth, columns)
    local product, old = matrices.product(a, b), matrices.random(rows, columns)
    local function wanted(i, j) return scale * product[i][j] + keep * old[i][j] end
    return matrices.filled(rows, columns, wanted),
      keep ~= 0 and old or matrices.filled(rows, columns, function() return 0 / 0 end),
      options.transpose_a and matrices.transposed(a) or a,
      options.transpose_b and matrices.transposed(b) or b
  end)
  return function(on, type)
    return mismatch(
      on,
      type,
      want,
      0,
      { into, a, b },
      function(c, x, y) c:multiply(x, y, options) end
    )
  end
end

function matrices.cholesky_case(size, batches)
  local want, a, old = matrices.stacked(batches, function()
    local factor = matrices.factor(size)
    local square = matrices.product(factor, matrices.transposed(factor))
    return factor, spoiled_above(square), matrices.random(size, size)
  end)
  local function factor(into, from) (from or into):cholesky(into, { batches = batches }) end
  return function(on, type)
    return mismatch(on, type, want, TOLERANCES[type], { old, a }, factor)
      or mismatch(on, type, want, TOLERANCES[type], { a }, factor)
  end
end

function matrices.solve_case(size, rows, options)
  local want, b, factors = matrices.stacked(options.batches or 1, function()
    local factor, x = matrices.factor(size), matrices.random(rows, size)
    local b = matrices.product(x, options.transpose and factor or matrices.transposed(factor))
    return x, b, spoiled_above(factor)
  end)
  local function solve(x, factor) factor:solve(x, options) end
  return function(on, type) return mismatch(on, type, want, TOLERANCES[type], { b, factors }, solve) end
end

return matrices
