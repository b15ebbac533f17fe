#!/usr/bin/env t/run
-- The numbers that kernels draw in loops are the same in strips, in teams and one by one.
local compiler = require("gpuea.compute.compiler")
local optim = require("optim")
local tap = require("tap")

tap.forbid_notices()

local ROWS, COLUMNS = 6, 136 -- a strip and a bit

local compile, changes = compiler.kernel, {}
function compiler.kernel(f, count, parameters, options)
  for name, value in pairs(changes) do
    options[name] = value
  end
  return compile(f, count, parameters, options)
end

-- Each loop takes another number of words from a block.
local function draw(i, x, z)
  local row = x[i]
  for j = 1, #row do
    row[j] = math.random()
  end
  for j = 1, #row do
    row[j] = row[j] + math.random() - 2 * math.random()
  end
  for _ = 1, i do
    for j = 1, 32 do
      row[j] = row[j] / 2 + (math.random() < 0.5 and math.random() or -math.random())
    end
  end
  for j = 1, #row do
    z[i][j] = ea.normal()
  end
end

local function drawn(device, type, literal)
  changes = { bundled = true, literal = literal }
  local x = ea.array({ rows = ROWS, columns = COLUMNS, type = type, device = device })
  local z, kernel = ea.array({ like = x }), ea.kernel(draw, { seed = 5 })
  kernel(x, z)
  return x:get(), z:get(), select(2, kernel:source(x, z):gsub("EA_FOR_STRIPS", ""))
end

local function check_normal(rows, label)
  local sum, squares, products, beyond, count = 0, 0, 0, 0, ROWS * COLUMNS
  for _, row in ipairs(rows) do
    for j, z in ipairs(row) do
      sum, squares, products = sum + z, squares + z * z, products + z * (row[j - 1] or 0)
      beyond = beyond + (math.abs(z) > 1 and 1 or 0)
    end
  end
  tap.ok(math.abs(sum / count) < 0.12 and math.abs(squares / count - 1) < 0.15, "moments" .. label)
  tap.near(products / count, 0, 0.12, "neighbours are uncorrelated" .. label)
  tap.near(beyond / count, 0.317, 0.05, "the share beyond one deviation" .. label)
end

-- The instruction sets take turns at the precisions, which saves builds.
for parity, type in ipairs({ "fp32", "fp64" }) do
  local want, want_normal, none = drawn("cpu", type, true)
  tap.is(none, 0, "the reference draws one by one")
  check_normal(want_normal, " in " .. type)
  for k, device in ipairs(tap.emulated and { tap.card() } or tap.devices()) do
    if device.name ~= "cpu" or k % 2 == parity % 2 then
      local label = (" in %s on %s"):format(type, tap.label(device))
      local got, got_normal, strips = drawn(device, type, false)
      tap.is({ got, strips }, { want, 4 }, "uniform draws" .. label)
      optim.close(got_normal, want_normal, type == "fp32" and 1e-3 or 1e-12, "normal ones" .. label)
    end
  end
end
tap.done()
