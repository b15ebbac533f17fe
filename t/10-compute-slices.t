#!/usr/bin/env t/run
-- A slice shares some rows of an array, and serves wherever an array does.
local tap = require("tap")

local double = ea.kernel(function(i, x)
  for j = 1, #x[i] do
    x[i][j] = 2 * x[i][j]
  end
end)

for _, device in ipairs(tap.devices()) do
  local label = ", " .. tap.label(device)
  local list = ea.array({ values = { 5, 4, 9, 1, 7, 3 }, device = device })
  local middle = list:slice(2, 5)
  local inner = middle:slice(2, 3)
  tap.is({ middle:get(), inner:get() }, { { 4, 9, 1, 7 }, { 9, 1 } }, "slices read" .. label)
  tap.is({ middle:argmin(), middle:order() }, { 3, { 3, 1, 4, 2 } }, "rows count from 1" .. label)
  inner:set({ 8, 2 })
  list:slice(1, 3):sum(list:slice(6, 6))
  tap.is(list:get(), { 5, 4, 8, 2, 7, 17 }, "slices write to their array" .. label)
  tap.raises(
    "sort: the result needs an array of its own",
    function() list:slice(1, 3):sort(list:slice(3, 5)) end
  )
  list:free()
  middle:free()
  collectgarbage()
  tap.is(inner:sort(), { 2, 8 }, "a slice outlives its array" .. label)

  local rows = { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }
  local x = ea.array({ values = rows, type = "fp32", device = device })
  double(x:slice(2, 2))
  tap.is(x:get(), { rows[1], { 8, 10, 12 }, rows[3] }, "a kernel writes a slice" .. label)
end

local list = ea.array({ rows = 4 })
tap.raises("slice: first: expected", function() list:slice(0, 2) end)
tap.raises("slice: last: expected", function() list:slice(2, 5) end)
tap.raises("slice: last: expected", function() list:slice(3, 2) end)
local shift = ea.kernel(function(i, to, from) to[i] = from[i] + 1 end)
local in_luajit = ea.kernel(function(i, to, from) to[i] = tostring(i) and from[i] + 1 end)
require("gpuea.base.output").notice = function() end
for _, kernel in ipairs({ shift, in_luajit }) do
  local x = ea.array({ values = { 1, 2, 0, 0 }, device = "cpu" })
  tap.raises("it writes argument 1, which overlaps argument 2", kernel, x:slice(2, 4), x)
  kernel(x:slice(3, 4), x:slice(1, 2))
  kernel(x, x)
  tap.is(x:get(), { 2, 3, 3, 4 }, "slices that lie apart, or one array twice, may be written")
end
local population = ea.population(ea.problem({ objective = "sphere", dim = 2 }), { size = 4 })
tap.raises("cannot be sliced", function() population:arrays():slice(1, 2) end)
tap.done()
