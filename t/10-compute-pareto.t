#!/usr/bin/env t/run
-- The Pareto primitives, on every device, against plain versions of their definitions.
local plain = require("plain_pareto")
local tap = require("tap")

local list_of, inf, nan = tap.list_of, math.huge, 0 / 0
local quick = os.getenv("GPUEA_QUICK")
local devices = { ea.device("cpu", { threads = 1 }), ea.device("cpu", { threads = 3 }), tap.card() }

-- Every value is exact in fp32.
local function uniform() return math.random(2 ^ 20) / 2 ^ 20 end

local SHAPES = {
  cloud = function(m) return list_of(m, uniform) end,
  ties = function(m)
    return list_of(m, function() return math.random(-2, 3) * (math.random(2) * 2 - 3) end)
  end,
  plane = function(m)
    local point = list_of(m, uniform)
    point[m] = math.random(4) / 64
    for k = 1, m - 1 do
      point[m] = point[m] + (1 - point[k])
    end
    return point
  end,
  -- With three objectives, the CPU's sweep gives up on this curve.
  curve = function(m)
    local along, off = uniform(), math.floor(math.random(40) / 40) / 64
    return list_of(m, function(k) return off + (k == 2 and 1 - along or along) end)
  end,
  chain = function(m)
    local value = uniform()
    return list_of(m, function() return value end)
  end,
  wild = function(m)
    return list_of(m, function() return ({ inf, -inf, nan })[math.random(12 * m)] or uniform() end)
  end,
}

local function points_of(shape, count, m)
  return list_of(count, function() return SHAPES[shape](m) end)
end

local function on_devices(name, check)
  for k, device in ipairs(devices) do
    local function array(values, type)
      return values and ea.array({ values = values, type = type, device = device })
    end
    check(array, ("%s, %s"):format(name, device.name .. " " .. k))
  end
end

local function first_difference(got, want, tolerance)
  for i = 1, math.max(#got, #want) do
    if not (got[i] == want[i] or math.abs(got[i] - want[i]) <= tolerance) then
      return ("row %d: got %s, want %s"):format(i, got[i], want[i])
    end
  end
  return "none"
end

local function any_violation()
  return ({ -1, 0, 0, 0, 0, 0, 0, 0, 0.5, 0.5, inf, nan })[math.random(16)] or uniform()
end

-- The table has a column more than the objectives, which must be ignored.
local function check_selection(shape, count, m, constrained, enough)
  local points, type = points_of(shape, count, m), count % 2 == 0 and "fp32" or "fp64"
  for _, point in ipairs(points) do
    point[m + 1] = nan
  end
  local violations = constrained and list_of(count, any_violation) or nil
  local ranks = plain.ranks(points, m, violations, enough)
  local distances = plain.crowding(points, m, ranks)
  local name = ("%s, %d x %d, %s, enough %s"):format(shape, count, m, constrained, enough)
  on_devices(name, function(array, label)
    local values = array(points, type)
    local into = ea.array({ like = values, rows = count, type = "integer" })
    local options = { objectives = m, violations = array(violations), enough = enough, into = into }
    ea.pareto_ranks(values, options)
    tap.is(first_difference(into:get(), ranks, 0), "none", "ranks: " .. label)
    local got = ea.crowding_distances(values, { objectives = m, ranks = into })
    tap.is(first_difference(got, distances, 0), "none", "crowding: " .. label)
  end)
end

math.randomseed(1)
for k, shape in ipairs({ "cloud", "ties", "plane", "curve", "chain", "wild" }) do
  for j, count in ipairs(quick and { 1, 33 } or { 1, 2, 31, 32, 33, 257, 513, 1100 }) do
    for m = 1, quick and 3 or 5 do
      local enough = ({ 1, math.ceil(count / 2), count - math.floor(count / 8) })[(k + j + m) % 5]
      local brief = tap.emulated and count > 257 and (m ~= 3 or shape == "chain")
      if not brief then check_selection(shape, count, m, (j + m) % 2 == 0, enough) end
    end
  end
end
check_selection("wild", 150, 11, true)
-- A card reads the sets of this many in several steps, and sorts them for their distances.
check_selection("plane", 4200, 3, true, quick and 1 or 3900)
if not quick then check_selection("ties", 4501, 2, false, 500) end

-- The CPU shares this many among threads. Points of a grid have the sum of their places as rank.
if not quick then
  local points, want = {}, {}
  for k = 0, 28 ^ 3 - 1 do
    local at = k * 7919 % 28 ^ 3
    local x, y, z = at % 28, math.floor(at / 28) % 28, math.floor(at / 28 ^ 2)
    points[k + 1], want[k + 1] = { x, y, z, x }, x + y + z + 1
  end
  local on = tap.emulated and devices[2] or devices[#devices]
  local got = ea.pareto_ranks(ea.array({ values = points, device = on }))
  tap.is(first_difference(got, want, 0), "none", "the ranks of a grid")
end

local function check_indicators(shape, count, m)
  local points, front = points_of(shape, count, m), points_of("cloud", 37, m)
  local reference = list_of(m, function(k) return k == m and m or 0.9 end)
  local volume, distance = plain.hypervolume(points, m, reference), plain.igd(points, m, front)
  on_devices(("%s, %d x %d"):format(shape, count, m), function(array, label)
    local values = array(points, "fp32")
    local given = count % 2 == 0 and array(reference) or reference
    tap.near(ea.hypervolume(values, given), volume, 1e-12 * volume, "hypervolume: " .. label)
    tap.near(ea.igd(values, array(front)), distance, 1e-12, "IGD: " .. label)
    if count == 14 and not (quick and m ~= 5) then
      local estimate = ea.hypervolume(values, given, { exact = false })
      tap.near(estimate, volume, 0.005 * volume, "an estimate: " .. label)
    end
  end)
end

for _, shape in ipairs(quick and { "plane" } or { "cloud", "ties", "plane" }) do
  for m = 1, 7 do
    check_indicators(shape, 1, m)
    check_indicators(shape, 14, m)
  end
  check_indicators(shape, 1101, 2)
  check_indicators(shape, 130, 3)
  check_indicators(shape, 41, 4)
end

on_devices("odd values", function(array, label)
  for m = 2, 4 do
    local function point(first)
      return list_of(m, function(k) return k == 1 and first or 1 end)
    end
    local outside = array({ point(nan), point(inf), point(3), point(1), point(1) })
    tap.is(ea.hypervolume(outside, point(3), { objectives = m }), 0, "no volume: " .. label)
    local reference = list_of(m, function() return 3 end)
    tap.is(ea.hypervolume(outside, reference), 2 ^ m, "NaN adds no volume: " .. label)
    tap.is(ea.hypervolume(array({ point(-inf), point(1) }), reference), inf, "endless: " .. label)
    tap.is(ea.igd(outside, array({ point(0) })), 1, "NaN is never nearest: " .. label)
  end
  local huge = array({ { -1.5e308 }, { 0 }, { 1.5e308 } })
  tap.is(ea.crowding_distances(huge), { inf, 1, inf }, "a huge range: " .. label)
end)

local STAIRS = { { 1, 4 }, { 2, 2 }, { 3, 3 }, { 4, 1 }, { 5, 5 } }

on_devices("a recording", function(array, label)
  local values, front =
    array(list_of(7, function(i) return STAIRS[i - 1] or { 0, 0 } end)), array({ { 2, 0 } })
  local stairs, ranks, room = values:slice(2, 6), array({ 0, 0, 0, 0, 0 }), array({ 0, 0, 0, 0, 0 })
  local volume, distance = array({ 0 }), array({ 0 })
  local measure = ea.record(function()
    ea.pareto_ranks(stairs, { enough = 4, into = ranks })
    ea.crowding_distances(stairs, { ranks = ranks, into = room })
    ea.hypervolume(stairs, { 6, 6 }, { into = volume })
    ea.igd(stairs, front, { into = distance })
  end)
  tap.is(ranks:get()[1], 0, "it runs nothing at first: " .. label)
  measure:run(quick and 2 or 100)
  tap.is(
    { ranks:get(), room:get(), volume:get(), distance:get() },
    { { 1, 1, 2, 1, 6 }, { inf, 2, inf, inf, 0 }, { 20 }, { 2 } },
    label
  )
  tap.is(ea.pareto_ranks(stairs, { violations = { 2, 0, 0, 1, 0 } }), { 5, 1, 2, 4, 3 }, label)
  local origin = array({ { 0, 0, 0, 0 } })
  ea.record(function() ea.hypervolume(origin, { 1, 1, 1, 7 }, { into = volume }) end):run(20)
  tap.is(volume:get(), { 7 }, "an exact volume of four objectives: " .. label)
  ea.hypervolume({ { 0, 0, 0, 0 } }, { 1, 2, 3, 4 }, { into = volume })
  tap.is(volume:get(), { 24 }, "a list's volume goes to an array: " .. label)
end)

tap.is(ea.pareto_ranks(STAIRS), { 1, 1, 2, 1, 3 }, "Lua lists")
tap.is(ea.pareto_ranks({ 3, 1, 3 }), { 2, 1, 2 }, "a list has one objective")
tap.is(
  { ea.pareto_ranks({}), ea.crowding_distances({}), ea.hypervolume({}, { 1 }), ea.igd({}, STAIRS) },
  { {}, {}, 0, inf },
  "no points"
)

local function check_directions(m, count)
  local directions, seen, distinct, worst, corners = ea.reference_directions(m, count), {}, 0, 0, 0
  for _, direction in ipairs(directions) do
    local sum, key = 0, table.concat(direction, " ")
    for k = 1, m do
      sum, corners = sum + math.abs(direction[k]), corners + (direction[k] == 1 and 1 or 0)
    end
    worst, distinct = math.max(worst, math.abs(sum - 1)), distinct + (seen[key] and 0 or 1)
    seen[key] = true
  end
  return #directions == count
    and distinct == count
    and worst < 1e-12
    and (count < m or corners == m)
end

for _, m in ipairs({ 2, 3, 5, 8, 15 }) do
  local failed = {}
  for count = 1, quick and 20 or 160 do
    if not check_directions(m, count) then failed[#failed + 1] = count end
  end
  tap.is(failed, {}, m .. " objectives have any number of distinct directions, with the corners")
end
tap.is(
  ea.reference_directions(3, 6),
  { { 1, 0, 0 }, { 0.5, 0.5, 0 }, { 0.5, 0, 0.5 }, { 0, 1, 0 }, { 0, 0.5, 0.5 }, { 0, 0, 1 } },
  "a Das-Dennis lattice"
)
local layers = ea.reference_directions(8, 156)
tap.is({ layers[120][8], layers[121][1], layers[121][2] }, { 1, 9 / 16, 1 / 16 }, "two layers")

local shells = {}
for _, direction in ipairs(ea.reference_directions(15, 100)) do
  local least = math.min(unpack(direction))
  shells[least] = (shells[least] or 0) + 1
end
tap.is({ shells[0], shells[1 / 30] }, { 85, 15 }, "there are never more than two layers")

local values, three = ea.array({ values = STAIRS }), ea.array({ rows = 3 })
tap.raises("pareto_ranks: values: expected an array or a list, got 3", ea.pareto_ranks, 3)
tap.raises("of a front, give each .values", ea.hypervolume, { { values = { 1, 2 } } }, { 3, 3 })
tap.raises(
  "pareto_ranks: values: row 2: expected a list of 2",
  ea.pareto_ranks,
  { { 1, 2 }, { 1 } }
)
tap.raises("values: row 1, column 2: expected a number", ea.crowding_distances, { { 1, "2" } })
tap.raises(
  "objectives: expected at most the 2 columns",
  ea.pareto_ranks,
  values,
  { objectives = 3 }
)
tap.raises("violations: expected a list of 5", ea.pareto_ranks, values, { violations = three })
tap.raises("the result: expected a list of 5", ea.pareto_ranks, values, { into = three })
tap.raises("pareto_ranks: into: expected an array", ea.pareto_ranks, values, { into = {} })
tap.raises("needs an array of its own", ea.pareto_ranks, three, { into = three })
tap.raises("ranks: expected a list of 5", ea.crowding_distances, values, { ranks = { 1 } })
tap.raises("reference: expected 2 numbers, got 3", ea.hypervolume, values, { 1, 2, 3 })
tap.raises("reference: expected a list of 2", ea.hypervolume, values, three)
tap.raises("reference: expected finite numbers", ea.hypervolume, values, { 1, inf })
tap.raises("reference: expected an array or a list, got nil", ea.hypervolume, values)
tap.raises("front: expected points of 2 objectives, got 3", ea.igd, values, { { 1, 2, 3 } })
tap.raises("front: expected points of 2 objectives", ea.igd, values, three, { objectives = 2 })
tap.raises("count: expected a whole number from 1", ea.reference_directions, 3, 0)
tap.raises("a recording cannot move values", ea.record, function() ea.pareto_ranks(values) end)
tap.done()
