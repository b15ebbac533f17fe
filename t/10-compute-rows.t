#!/usr/bin/env t/run
-- Rows as values in kernels, against LuaJIT on the same functions.
local bundled = require("gpuea.compute.bundled")
local optim = require("optim")
local program = require("gpuea.compute.program")
local tap = require("tap")

tap.forbid_notices()
math.randomseed(4)

local places = { { device = ea.device("cpu", { threads = 3 }) } }
if tap.card() then places[2] = { device = tap.card(), team = 8 } end

local function random_rows(count, columns)
  local rows = {}
  for i = 1, count do
    rows[i] = columns and random_rows(columns) or math.random(-999, 999) / 8
  end
  return rows
end

local function arrays_of(given, types, device)
  local arrays = {}
  for k, values in ipairs(given) do
    arrays[k] = ea.array({ values = values, type = types[k], device = device })
  end
  return arrays
end

local function values_of(arrays)
  local values = {}
  for k, array in ipairs(arrays) do
    values[k] = array:get()
  end
  return values
end

-- `launch` runs `f` on the arrays, and `reference` is what LuaJIT runs in its place.
local function agree(name, launch, reference, given, types)
  local want = values_of(arrays_of(given, types or {}, "cpu"))
  for i = 1, #given[1] do
    reference(i, unpack(want))
  end
  for _, place in ipairs(places) do
    local arrays = arrays_of(given, types or {}, place.device)
    program.overrides = { team = place.team }
    launch(unpack(arrays))
    program.overrides = {}
    optim.close(values_of(arrays), want, 1e-12, name .. " on " .. place.device.name)
  end
end

local function as_bundled(name, kinds, f)
  local kernel = bundled.kernel(name, kinds, f)
  return function(...)
    local first = ...
    if first.device.name == "cpu" then return ea.kernel(f)(...) end -- `make` has not built it
    bundled.launch({ device = first.device, seed = 1, round = 1 }, kernel, first.rows, ...)
  end,
    bundled.for_any_size(kernel, true).source
end

-- The row of a difference comes from the population or from an archive.
local function mutate(i, trial, x, archive, picks)
  local k = picks[i]
  local own, minus = x[i], k <= #x and x[k] or archive[k - #x]
  for j = 1, #own do
    trial[i][j] = own[j] - minus[j] / 2
  end
end

local picks = {}
for i = 1, 33 do
  picks[i] = math.random(33 + 20)
end
local given = { random_rows(33, 35), random_rows(33, 35), random_rows(20, 35), picks }
local types = { [4] = "integer" }
local launch, any_size = as_bundled("test.mutate", "fp64[][] fp64[][] fp64[][] integer[]", mutate)
agree("a row of either array", launch, mutate, given, types)
tap.has(any_size, "EA_SIMD_FOR", "its loop is in vectors for any size")
tap.has(ea.kernel(mutate):source(unpack(arrays_of(given, types, "cpu"))), "EA_LOAD_VEC4")

local function choices(i, out, a, b, narrow, list)
  local row, sum = narrow[i], 0
  if list[i] < -40 then
    row = list
  elseif list[i] < 40 then
    row = a[i + 20] or b[i]
  end
  for j = 1, #row do
    sum = sum + row[j] * j
  end
  local now, later = a[i], b[i]
  for _ = 1, 3 do
    for j = 1, #now do
      later[j] = now[j] / 2 + now[#now + 1 - j]
    end
    now, later = later, now
  end
  local held, whole = { now, narrow[1] }, i % 2 == 0 and narrow or b
  out[i] = sum + #row + (row[7] or 0.5) + held[i % 2 + 1][2] + #whole[i] + whole[i][3]
end
local function own_rows(i, out, a, b, narrow, list)
  local row = i % 3 == 0 and a[i] or i % 3 == 1 and b[i] or narrow[i]
  out[i] = row[2]
  row[1] = list[i] * 8
end
given = { random_rows(9), random_rows(9, 40), random_rows(9, 40), {}, random_rows(9) }
for i = 1, 9 do
  given[4][i] = { i, -i, 2 * i }
end
require("gpuea.base.output").notice = function() end -- a[i + 20] is another's row, were it there
agree("rows of other lengths and types", ea.kernel(choices), choices, given, { [4] = "integer" })
tap.forbid_notices()
agree("a store to a chosen row", ea.kernel(own_rows), own_rows, given, { [4] = "integer" })

local function kernel_of(body)
  return ea.kernel(assert(load("return function(i, a, b) " .. body .. " end", "@mine.lua"))())
end
local a = ea.array({ rows = 3, columns = 4, device = "cpu" })
local b = ea.array({ like = a, columns = 2 })
for body, message in pairs({
  ["local r = i < 3 and a[i] or b[i] r[3] = 1"] = "mine.lua:1: r has no item at the index 3",
  ["local r = i == 1 and a[i] or i == 2 and b[i] r[1] = 1"] = "indexing r, which is not a table",
}) do
  tap.raises(message, kernel_of(body), a, b)
end
tap.done()
