#!/usr/bin/env t/run
-- Scans, compaction, gathers and scatters, on every device, against plain loops.
local ffi = require("ffi")
local tap = require("tap")

local list_of = tap.list_of

local function rows_of(count, columns, item)
  return list_of(count, columns and function() return list_of(columns, item) end or item)
end

local function up_to(most)
  return function() return math.random(most) end
end

local function rounded(number, element)
  return element == "fp32" and ffi.new("float[1]", number)[0] or number
end

-- The reals differ so much in size that any other order of addition gives other sums.
local function any_item(element)
  if element == "integer" then
    return function() return math.random(-999, 999) end
  end
  return function() return rounded((math.random() - 0.5) * 10 ^ math.random(-6, 6), element) end
end

---Calls `work` with a function that makes arrays, for each device, and compares its result.
local function check(name, want, work)
  for _, device in ipairs(tap.devices()) do
    local function array(values, type)
      return ea.array({ values = values, type = type, device = device })
    end
    tap.is(work(array), want, name .. ", " .. tap.label(device))
  end
end

local function check_scan(count, element)
  local list, sum = list_of(count, any_item("integer")), 0
  local want = list_of(count, function(i)
    sum = sum + list[i]
    return sum
  end)
  check(("a scan of %d"):format(count), table.concat(want, " "), function(array)
    local from = array(list, element)
    local into = ea.array({ like = from })
    from:scan(into)
    return table.concat(into:get(), " ")
  end)
end

local function check_compaction(count, columns, element)
  local rows, numbers, kept = rows_of(count, columns, any_item(element)), {}, {}
  local flags = list_of(count, function() return math.random(-1, 1) end)
  for i = 1, count do
    if flags[i] ~= 0 then
      numbers[#numbers + 1], kept[#kept + 1] = i, rows[i]
    end
  end
  check(
    ("a compaction of %d"):format(count),
    { numbers, kept },
    function(array)
      return {
        array(flags, element):nonzero(),
        array(rows, element):compact(array(flags, "integer")),
      }
    end
  )
end

local function check_gather(count, columns, element)
  local rows, indices = rows_of(40, columns, any_item(element)), list_of(count, up_to(40))
  local want = list_of(count, function(i) return rows[indices[i]] end)
  check(("a gather of %d, also into fp64"):format(count), { want, want }, function(array)
    local from = array(rows, element)
    local wide = ea.array({ like = from, rows = count, columns = columns, type = "fp64" })
    from:gather(array(indices, "integer"), wide)
    return { from:gather(array(indices, "integer")), wide:get() }
  end)
end

local function check_add(count, columns, element)
  local start, values =
    rows_of(7, columns, any_item(element)), rows_of(count, columns, any_item(element))
  local indices = list_of(count, up_to(6))
  local want = list_of(7, function(cell)
    local sums = list_of(columns or 1, function(j)
      local sum = columns and start[cell][j] or start[cell]
      for i = 1, count do
        if indices[i] == cell then
          sum = rounded(sum + (columns and values[i][j] or values[i]), element)
        end
      end
      return sum
    end)
    return columns and sums or sums[1]
  end)
  check(("a scatter that adds %d"):format(count), want, function(array)
    local sums = array(start, element)
    sums:scatter_add(array(indices, "integer"), array(values, element))
    return sums:get()
  end)
end

local function check_min(count, cells, element)
  local start, want = list_of(cells, up_to(9)), {}
  local batches = list_of(
    2,
    function() return { list_of(count, up_to(cells)), list_of(count, up_to(9)) } end
  )
  for k, batch in ipairs(batches) do
    local least = list_of(cells, function(cell) return (k == 1 and start or want[1][1])[cell] end)
    local winners = list_of(cells, function() return 0 end)
    for i, cell in ipairs(batch[1]) do
      if batch[2][i] < least[cell] then
        least[cell], winners[cell] = batch[2][i], i
      end
    end
    want[k] = { least, winners }
  end
  check(("two scatters that keep the least of %d"):format(count), want, function(array)
    local least, winners = array(start, element), array(start, "integer")
    return list_of(2, function(k)
      least:scatter_min(array(batches[k][1], "integer"), array(batches[k][2], element), winners)
      return { least:get(), winners:get() }
    end)
  end)
end

math.randomseed(1)
for _, case in ipairs({
  { 1, nil, "fp64" },
  { 31, 2, "fp64" },
  { 32, 3, "integer" },
  { 33, 2, "fp32" },
  { 3, 1030, "fp32" },
  { 257, 5, "fp64" },
  { 1100, nil, "fp32" },
  { 4097, nil, "integer" },
}) do
  local count, columns, element = case[1], case[2], case[3]
  check_scan(count, element)
  check_compaction(count, columns, element)
  check_gather(count, columns, element)
  check_add(count, columns, element)
  check_min(count, columns and columns * 3 or 300, element)
end
check_scan(129 * 4096 + 1, "fp64")

local weights = list_of(9000, function() return math.random(0, 1) * 10 ^ (12 * math.random()) end)
local wheel, plain, sound = ea.array({ values = weights, device = "cpu" }):scan(), 0, true
for i, sum in ipairs(wheel) do
  local before = wheel[i - 1] or 0
  plain = plain + weights[i]
  sound = sound
    and math.abs(sum - plain) <= 1e-13 * plain
    and sum >= before
    and (weights[i] > 0 or sum == before)
end
tap.ok(sound, "the sums of weights never fall, and a weight of 0 does not raise them")
check("a scan rounds alike everywhere", wheel, function(array) return array(weights):scan() end)

check("a number is added once for each index", { { 2, 0, 4 }, { 0.5, 0, 1 } }, function(array)
  local indices, counts, sums =
    array({ 3, 1, 3 }, "integer"), array({ 0, 0, 0 }, "integer"), array({ 0, 0, 0 })
  counts:scatter_add(indices, 2)
  sums:scatter_add(indices, 0.5)
  return { counts:get(), sums:get() }
end)

check("NaN neither takes a cell nor holds one", { 5, math.huge }, function(array)
  local least = array({ 5, 0 / 0 })
  least:scatter_min(array({ 1, 2, 2 }, "integer"), array({ 0 / 0, 0 / 0, math.huge }))
  return least:get()
end)

check("a compaction leaves the other rows alone", { {}, { 6, 9, 9 }, { 1 } }, function(array)
  local into, count = array({ 9, 9, 9 }), array({ 9 }, "integer")
  array({ 4, 5, 6 }):compact(array({ 0, 0, 1 }), into, count)
  return { array({ 0, 0 }):nonzero(), into:get(), count:get() }
end)

check(
  "a recording repeats them",
  { { 100, 0, 100 }, { 100, 100, 200 }, { 100, 200 } },
  function(array)
    local flags, cells, count =
      array({ 1, 0, 1 }), array({ 1, 1, 1 }, "integer"), array({ 0 }, "integer")
    local visits, sums, picked = array({ 0, 0, 0 }), array({ 0, 0, 0 }), array({ 0, 0 })
    ea.record(function()
      flags:nonzero(cells, count)
      visits:scatter_add(cells:slice(1, 2), 1)
      visits:scan(sums)
      sums:gather(cells:slice(1, 2), picked)
    end):run(100)
    return { visits:get(), sums:get(), picked:get() }
  end
)

check(
  "they do nothing after a recording has stopped",
  { 70, { 70 }, { 69 }, { 1 } },
  function(array)
    local one, flag = array({ 1 }, "integer"), array({ 0 })
    local sum, count, before, picked =
      array({ 0 }), array({ 0 }, "integer"), array({ 0 }), array({ 0 })
    local left, least, winner = array({ 0 }), array({ 0 }), array({ 0 }, "integer")
    local look = ea.kernel(function(i, done, x) done[i] = x[i] >= 70 and 1 or 0 end)
    local passes = ea.record(function()
      count:scan(before)
      before:gather(one, picked)
      sum:scatter_add(one, 1)
      count:scatter_add(one, 1)
      left:scatter_add(one, -1)
      least:scatter_min(one, left, winner)
      look(flag, sum)
    end):run(1000, { stop = flag })
    return { passes, count:get(), picked:get(), winner:get() }
  end
)

for _, device in ipairs({ ea.device("cpu"), tap.card() }) do
  local function integers(...)
    return ea.array({ values = { ... }, type = "integer", device = device })
  end
  local function raises(message, method, self, ...)
    tap.raises(method .. ": " .. message, function(...)
      self[method](self, ...)
      device:wait()
    end, ...)
  end
  local list, pair =
    ea.array({ rows = 3, device = device }), ea.array({ rows = 2, device = device })
  local rows = ea.array({ rows = 3, columns = 2, device = device })
  raises("the index 4 is outside the array's rows, 1 to 3", "gather", list, integers(1, 4))
  raises("the index 0 is outside", "scatter_add", list, integers(0, 1), pair)
  raises("the index 9 is outside", "scatter_add", integers(0), integers(9), 1)
  raises("the index -2 is outside", "scatter_min", list, integers(1, -2), pair)
  raises("a sum does not fit a 32-bit integer", "scan", integers(2 ^ 31 - 1, 1), integers(0, 0))
  raises("a sum does not fit a 32-bit integer", "scatter_add", integers(-2 ^ 31), integers(1), -1)
  tap.is(list:gather(integers(2)), { 0 }, "a fault is raised only once")

  raises("indices: expected an array, got", "gather", list, { 1 })
  raises("the indices: expected a list of the type integer", "gather", list, pair)
  raises("the result: expected 2 x 2 items, got 2 x 1", "gather", rows, integers(1, 2), pair)
  raises("the result does not fit a list of integers", "gather", list, integers(1), integers(0))
  raises("the result needs an array of its own", "gather", list, integers(1), list:slice(3, 3))
  raises("only a list can be scanned", "scan", rows)
  raises("the result: expected a list of 3, got one of 2", "scan", list, pair)
  raises("count: expected an array, got nil", "nonzero", pair, integers(0, 0))
  raises("the count: expected the type integer", "nonzero", pair, integers(0, 0), list)
  raises("the flags: expected a list of 3, got one of 2", "compact", rows, pair)
  raises("the values: expected a list of 1, got one of 2", "scatter_add", list, integers(1), pair)
  raises("the result does not fit a list of integers", "scatter_add", integers(0), integers(1), 0.5)
  raises("only a list can keep", "scatter_min", rows, integers(1, 2), pair)
  raises("the values: expected the same type", "scatter_min", list, integers(1), integers(1))
  raises(
    "the winners: expected a list of 3",
    "scatter_min",
    list,
    integers(1, 2),
    pair,
    integers(0)
  )

  local swarm =
    ea.population(ea.problem({ objective = "sphere", dim = 6 }), { size = 5, device = device })
  local genes = swarm:arrays()
  tap.is(genes:gather(integers(4, 2)), { genes:get()[4], genes:get()[2] }, "a gather of genes")
  raises(
    "the result cannot go into a population's genes",
    "gather",
    ea.array({ like = genes }),
    integers(1, 2, 3, 4, 5),
    genes
  )
end
local column = ea.array({ values = { { 0 }, { 5 } } })
tap.is(column:nonzero(), { 2 }, "the row numbers of a table of one column are a list")
tap.done()
