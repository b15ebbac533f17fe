#!/usr/bin/env t/run
-- Every way of counting, on every device, against a plain matcher in Lua.
local tables = require("tables")
local tap = require("tap")

local MIXED = {
  "few",
  "byte?",
  "real?",
  "constant",
  "empty",
  "skewed",
  "tiny",
  "vast",
  "one?",
  "pair?",
  "seven",
  "many?",
}
local WIDE = {}
for a = 1, 300 do
  WIDE[a] = MIXED[a % #MIXED + 1]
end

local cases = {
  { 1, MIXED, 1 },
  { 300, WIDE, 3, most = 300 },
  { 2500, { "few", "wide?", "real", "wide" }, 300 },
  { 3000, { "real", "real?", "skewed" }, 2, levels = 1000 },
  { 3000, { "real", "byte?", "skewed" }, 2, levels = 8 },
  { 40000, { "few", "byte", "seven", "few", "pair" }, 2, rules = 12 },
}
for _, rows in ipairs({ 2, 31, 32, 33, 127, 129, 511, 512, 513, 4095, 4097 }) do
  cases[#cases + 1] = { rows, MIXED, rows % 3 + 1 }
end
if not tap.emulated then
  cases[#cases + 1] = { 140000, { "few", "byte?", "seven" }, 3, rules = 12 }
  cases[#cases + 1] = { 140000, { "few", "wide?" }, 2, rules = 4 }
end

local devices = tap.devices()

local function variants(device)
  local by_row = device.name == "cpu" and "scalar" or "published"
  return { index = {}, small = { index_memory = 0 }, [by_row] = { counting = by_row } }
end

for number, case in ipairs(cases) do
  math.randomseed(number)
  local data, columns = tables.random(case[1], case[2], case[3])
  local rules, gone = {}, {}
  for r = 1, case.rules or 40 do
    rules[r] = tables.random_rule(data, columns, r % 8 == 0 and case.most or 4)
  end
  -- The second rule takes enough rows for the index to be compacted.
  local removals = {
    { class = data.classes[1], x1 = { min = 3, max = 3 } },
    { class = data.classes[1], x1 = { max = 5 } },
  }
  local want = { tables.count(rules, columns) }
  for _, rule in ipairs(removals) do
    want[#want + 1] = tables.remove(rule, columns, gone)
    want[#want + 1] = tables.count(rules, columns, gone)
  end
  for _, device in ipairs(devices) do
    for name, options in pairs(variants(device)) do
      if not (tap.emulated and name == "published" and case[1] * case[3] > 2000) then
        options.device, options.levels = device, case.levels
        local rows = ea.upload(data, options)
        local got = { rows:evaluate(rules) }
        for _, rule in ipairs(removals) do
          got[#got + 1] = rows:remove(rule)
          got[#got + 1] = rows:evaluate(rules)
        end
        tap.is(got, want, ("%d x %d, %s, %s"):format(case[1], #case[2], tap.label(device), name))
        rows:free()
      end
    end
  end
  local list = { rules[1], rules[2], rules[3], default = data.classes[1] }
  local right, labels = 0, columns[#columns]
  for row = 1, data.rows do
    local r = 1
    while list[r] and not tables.matches(list[r], columns, row) do
      r = r + 1
    end
    right = right + ((list[r] and list[r].class or list.default) == labels[row] and 1 or 0)
  end
  tap.is(ea.accuracy(list, data), right / data.rows, "accuracy of a list")
end

-- Sets of many values: each is a few values away from the last, or quite new, and one rule has more
-- of them than the CPU keeps.
math.randomseed(100)
local sets_data, sets_columns =
  tables.random(1500, { "wide?", "few", "wide", "wide?", "wide", "wide", "wide" }, 3)
local drifting, named = {}, {}
for r = 1, 30 do
  local rule = { class = "c1", x2 = { min = r % 3 } }
  for _, a in ipairs(r % 5 == 0 and { 1, 3, 4, 5, 6, 7 } or r % 7 == 0 and { 3 } or { 1, 4 }) do
    local values, list = sets_data.attributes[a].values, {}
    named[a] = r % 11 ~= 0 and named[a] or {}
    for _ = 1, 12 do
      local v = math.random(#values)
      named[a][v] = not named[a][v]
    end
    for v, value in ipairs(values) do
      list[#list + 1] = named[a][v] and value or nil
    end
    rule["x" .. a] = a == 1 and r < 20 and list or { except = list }
    rule["x" .. a].missing = r % 4 == 0 or nil
  end
  drifting[r] = rule
end
for _, device in ipairs(devices) do
  tap.is(
    ea.upload(sets_data, { device = device }):evaluate(drifting),
    tables.count(drifting, sets_columns),
    "drifting sets, " .. tap.label(device)
  )
end

-- More values than a code can hold.
local ids, labels = { name = "id", nominal = true }, { name = "y" }
for row = 1, 70000 do
  ids[row], labels[row] = "v" .. row, row % 2 == 0 and "even" or "odd"
end
local data = require("gpuea.data").from_columns({ ids, labels })
for _, device in ipairs(devices) do
  local rows = ea.upload(data, { device = device })
  local counts = rows:evaluate({ { id = { "v9998", "v9999", "v2" }, class = "even" } })
  tap.is(
    counts,
    { { matched = 3, correct = 2, positives = 35000 } },
    "70,000 values, " .. tap.label(device)
  )
  tap.is(rows:evaluate({}), {}, "no rules")
  rows:remove({ class = "odd" })
  tap.is(
    tostring(rows:evaluate({ { class = "odd" } })),
    "matched 0, correct 0, positives 0",
    "no rows"
  )
end
tap.done()
