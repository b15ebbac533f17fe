#!/usr/bin/env t/run
-- Reductions of integers, and reductions and sorts of lists that are full of ties and infinities,
-- on every device, against plain loops. t/10-compute-kernels.t has the ordinary cases.
local tap = require("tap")

local function reduced(list)
  local sum, least, most = 0, 1, 1
  for i, value in ipairs(list) do
    sum, least, most =
      sum + value, value < list[least] and i or least, value > list[most] and i or most
  end
  return { min = list[least], argmin = least, max = list[most], argmax = most }, sum
end

-- This is a counting sort over the values that occur, so it is plainly stable.
local function sorted(list, values, results)
  results.sort, results.order, results.rank = {}, {}, {}
  for _, value in ipairs(values) do
    for i = 1, #list do
      if list[i] == value then
        local rank = #results.order + 1
        results.sort[rank], results.order[rank], results.rank[i] = value, i, rank
      end
    end
  end
end

local VALUES = {
  integer = { -2 ^ 31, -1, 0, 2 ^ 31 - 1 },
  fp32 = { -math.huge, -2.5, 0, 2 ^ -100, math.huge },
  fp64 = { -1e300, 1, 1 + 2 ^ -52, math.huge },
}

math.randomseed(1)
for _, element in ipairs({ "integer", "fp32", "fp64" }) do
  for _, count in ipairs({ 1, 32, 33, 2049, 17000 }) do
    local values, list = VALUES[element], {}
    for i = 1, count do
      list[i] = values[math.random(#values)]
    end
    local want, sum = reduced(list)
    if element == "integer" then
      want.sum, want.mean = sum, sum / count
    else
      sorted(list, values, want)
    end
    for _, device in ipairs(tap.devices()) do
      local array, got = ea.array({ values = list, type = element, device = device }), {}
      for name in pairs(want) do
        got[name] = array[name](array)
      end
      tap.is(got, want, ("%d of %s, %s"):format(count, element, tap.label(device)))
    end
  end
end
tap.done()
