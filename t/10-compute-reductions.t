#!/usr/bin/env t/run
-- Reductions of integers, of lists that are full of ties and infinities, and of arrays that are
-- shared out in parts, on every device, against plain loops. t/10-compute-kernels.t has the
-- ordinary cases.
local tap = require("tap")

local function reduced(list)
  local sum, least, most = 0, 1, 1
  for i, value in ipairs(list) do
    sum, least, most =
      sum + value, value < list[least] and i or least, value > list[most] and i or most
  end
  return { min = list[least], argmin = least, max = list[most], argmax = most }, sum
end

local function check(values, element, want, name)
  for _, device in ipairs(tap.devices()) do
    local array, got = ea.array({ values = values, type = element, device = device }), {}
    for method in pairs(want) do
      got[method] = array[method](array)
    end
    tap.is(got, want, ("%s of %s, %s"):format(name, element, tap.label(device)))
  end
end

local VALUES = {
  integer = { -2 ^ 31, -1, 0, 2 ^ 31 - 1 },
  fp32 = { -math.huge, -2.5, 0, 2 ^ -100, math.huge },
  fp64 = { -1e300, 1, 1 + 2 ^ -52, math.huge },
}

math.randomseed(1)
for _, element in ipairs({ "integer", "fp32", "fp64" }) do
  for _, count in ipairs({ 1, 32, 33, 2049, 70001 }) do
    local values, list = VALUES[element], {}
    for i = 1, count do
      list[i] = values[math.random(#values)]
    end
    local want, sum = reduced(list)
    if element == "integer" then
      want.sum, want.mean = sum, sum / count
    end
    check(list, element, want, count)
  end
end

for _, shape in ipairs({ { 40001, 2 }, { 300, 257 } }) do
  local rows, want = {}, { sum = {}, argmin = {}, max = {} }
  for j = 1, shape[2] do
    local column = {}
    for i = 1, shape[1] do
      column[i], rows[i] = math.random(-9999, 9999), rows[i] or {}
      rows[i][j] = column[i]
    end
    local extremes, sum = reduced(column)
    want.sum[j], want.argmin[j], want.max[j] = sum, extremes.argmin, extremes.max
  end
  check(rows, "fp32", want, table.concat(shape, " x "))
end

local list, sums = {}, {}
for i = 1, 200000 do
  list[i] = math.random()
end
for threads = 1, 3 do
  sums[threads] = ea.array({ values = list, device = ea.device("cpu", { threads = threads }) })
    :sum()
end
tap.ok(sums[1] == sums[2] and sums[1] == sums[3], "a sum is the same on any number of threads")
tap.done()
