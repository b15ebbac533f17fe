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
  local spare = { 1, 2, 3 }
  local any = i % 2 == 0 and spare or now
  any[3] = 4
  out[i] = out[i] + any[1] + #any + spare[3]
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

-- Storing a row stores a copy, which `copy` spells out for LuaJIT.
local STORES = [[
local copy = ...
local origin = { 1, 2, 3, 4, 5 }
return function(i, x, y, value, other, p, q)
  if value[i] < other[i] then y[i] = copy(x[i]) end
  x[i][2] = x[i][2] + 1
  if i % 2 == 0 then
    x[i], value[i], y[i], other[i], p[i], q[i] = y[i], other[i], x[i], value[i], q[i], p[i]
  end
  if i % 3 == 0 then
    local held = x[i]
    x[i] = y[i]
    y[i] = held
  end
  local list = {}
  for j = 1, #origin do list[j] = p[i][j] * j end
  if i % 5 == 0 then p[i] = copy(origin) else p[i] = copy(list) end
  list[1], p[i][2] = 7, 8
  local into = i < 9 and x or y
  if i % 4 == 1 then into[i] = copy(i % 8 == 1 and x[i] or y[i]) end
  y[i][1] = y[i][1] + p[i][1] + list[2]
  %s
end]]
local function stores(last, copy)
  local text = STORES:gsub("%%s", last)
  return assert(load(copy and text or text:gsub("copy%(", "("), "@stores.lua"))(copy)
end
local function copy_of(list) return { unpack(list) } end
given = { random_rows(33, 35), random_rows(33, 35), random_rows(33), random_rows(33) }
given[5], given[6] = random_rows(33, 5), random_rows(33, 5)
agree("copies and swaps", ea.kernel(stores("")), stores("", copy_of), given)

local function exchange(i, turns, x)
  local a, b = 2 * i - 1, turns[i] > 0 and 2 * i or 2 * i - 1
  x[a], x[b] = x[b], x[a]
end
launch, any_size = as_bundled("test.exchange", "fp64[] fp64[][]", exchange)
agree("a swap within an array", launch, exchange, { random_rows(16), random_rows(32, 33) })
tap.has(any_size, "EA_SIMD_FOR", "a team shares a swap")

local function keep(i, best, x) best[i] = x[i] end
local narrow = ea.array({ rows = 3, columns = 8, type = "fp32", device = "cpu" })
tap.has(ea.kernel(keep):source(narrow, ea.array({ like = narrow })), "EA_STORE_VEC4")

local notices = {}
require("gpuea.base.output").notice = function(message) notices[#notices + 1] = message end
places[2] = nil
local unknown = "for k, row in ipairs(x) do other[i] = tostring(k) and other[i] + #row + #x end"
agree("the same in LuaJIT", ea.kernel(stores(unknown)), stores(unknown, copy_of), given)
local stale = "local old = x[i] x[i] = copy(y[i]) value[i] = old[3] + x[i][3]"
agree("a replaced row in LuaJIT", ea.kernel(stores(stale)), stores(stale, copy_of), given)
tap.has(notices[2], "stores.lua:21: cannot compile using old after it may have been replaced")
local function with_library(i, x, y)
  x[i] = type(x) == "table" and y[next(x)]
  table.sort(x, function(p, q) return p[1] < q[1] end)
  for k, row in pairs(x) do
    y[k][2] = row[1] + select(2, unpack(x))[1]
  end
end
local few, sort = { random_rows(3, 2), random_rows(3, 2) }, table.sort
local arrays = arrays_of(few, {}, "cpu")
ea.kernel(with_library):run(1, unpack(arrays))
with_library(1, few[1], { copy_of(few[2][1]), {}, {} })
for k, row in ipairs(few[1]) do
  tap.is(
    arrays[2]:get()[k][2],
    row[1] + few[1][2][1],
    "the library takes a table with replaced rows"
  )
end
tap.ok(table.sort == sort, "and is then as it was")
tap.forbid_notices()

local function kernel_of(body)
  return ea.kernel(assert(load("return function(i, a, b) " .. body .. " end", "@mine.lua"))())
end
local a = ea.array({ rows = 3, columns = 4, device = "cpu" })
local b = ea.array({ like = a, columns = 2 })
local faulty = assert(load(
  [[return function(i, a, b, case)
  if case == 1 then local r = i < 3 and a[i] or b[i] r[3] = 1 end
  if case == 2 then local r = i == 1 and a[i] or i == 2 and b[i] r[1] = 1 end
  if case == 3 then a[i] = b[i] end
  if case == 4 then table.sort({ 1, 1, 1, 1, i }, function(p, q) return p <= q end) end
end]],
  "@mine.lua"
))()
faulty = ea.kernel(faulty, { independent = true })
for case, message in ipairs({
  "mine.lua:2: r has no item at the index 3",
  "mine.lua:3: indexing r, which is not a table",
  "mine.lua:4: a[...] is given a list of another length",
  "mine.lua:5: invalid order function for sorting",
}) do
  tap.raises(message, faulty, a, b, case)
end
for body, refused in pairs({
  ["local r = a[i] for _ = 1, 2 do b[i][1] = r[1] a[i] = { 1, 2, 3, 4 } end"] = true,
  ["local r for _ = 1, 2 do local s = a[i] if i > 1 then r = s end a[1] = a[2] end r[1] = 1"] = true,
  ["local t = { a[i] } a[i] = a[1] b[i][1] = t[1][1]"] = true,
  ["local r = i > 1 and a[i] or b[i] b[i] = { 1, 2 } r[1] = 1"] = true,
  ["local r = a[i] if i > 1 then a[i] = a[1] else r[1] = 1 end"] = false,
  ["for _ = 1, 2 do local r = a[i] r[1] = 1 a[i] = a[1] end"] = false,
  ["local r = a[i] b[i] = { r[1], r[2] } r[1] = 1"] = false,
}) do
  local kernel = kernel_of(body)
  local _, text = pcall(kernel.source, kernel, a, b)
  tap.has(text, refused and "after it may have been replaced" or "EA_KERNEL", body)
end
tap.raises(
  "cannot compile replacing a row with a number",
  function() return kernel_of("a[i] = 1"):source(a, b) end
)

-- Many items tie, so the order shows whether the sort is LuaJIT's own.
local function rank(i, order, key, lengths)
  local own, indices, records = key[i], {}, {}
  for j = 1, #own do
    if j <= lengths[i] then indices[#indices + 1] = j end
    records[j] = { at = j, cost = own[j] }
  end
  table.sort(indices, function(p, q) return own[p] > own[q] end)
  table.sort(records, function(p, q) return p.cost < q.cost end)
  table.sort(own)
  for j = 1, #own do
    order[i][j] = (indices[j] or 0) + 1e4 * records[j].at
  end
end
given = { random_rows(41, 40), random_rows(41, 40), {} }
for i, row in ipairs(given[2]) do
  given[3][i] = i - 1
  for j, item in ipairs(row) do
    row[j] = math.floor(item) % (i % 9 + 2)
  end
end
places[2] = tap.card() and { device = tap.card(), team = 8 }
agree("table.sort", ea.kernel(rank), rank, given, { [3] = "integer" })
local function median(i, middle, x)
  local three = { x[i][1], x[i][2], x[i][3] }
  table.sort(three)
  middle[i] = select(2, unpack(three))
end
launch = as_bundled("test.median", "fp64[] fp64[][]", median)
agree("a median", launch, median, { random_rows(33), random_rows(33, 3) })
tap.done()
