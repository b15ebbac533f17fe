#!/usr/bin/env t/run
-- Strata divide the rows that are left, evenly within each class, and alike on every device.
local tables = require("tables")
local tap = require("tap")

math.randomseed(1)
local data, columns = tables.random(5003, { "few", "byte", "seven" }, 4)
local rules = {}
for r, class in ipairs(data.classes) do
  rules[r], rules[r + #data.classes] = { class = class }, tables.random_rule(data, columns, 3)
end

local function check(rows, count, gone, name)
  local each, sums, least, most = {}, {}, {}, {}
  for k = 1, count do
    each[k] = rows:evaluate(rules, rows:stratum(k))
    for r, counts in ipairs(each[k]) do
      sums[r] = sums[r] or {}
      for key, value in pairs(counts) do
        sums[r][key] = (sums[r][key] or 0) + value
      end
      least[r], most[r] =
        math.min(least[r] or math.huge, counts.positives), math.max(most[r] or 0, counts.positives)
    end
  end
  tap.is(sums, tables.count(rules, columns, gone), name .. ": they add up")
  local gap = 0
  for r in ipairs(rules) do
    gap = math.max(gap, most[r] - least[r])
  end
  tap.ok(gap <= 1, name .. ": a class's slices differ by one row at most", gap)
  tap.is(rows:evaluate(rules, rows:stratum(count + 1)), each[1], name .. ": numbers go round")
  return each
end

for _, strata in ipairs({ 1, 7, 50 }) do
  local first
  for _, device in ipairs(tap.devices()) do
    local name, gone = strata .. " strata, " .. tap.label(device), {}
    local rows = ea.upload(data, { device = device, strata = strata })
    local got = { check(rows, strata, gone, name) }
    local rule = { class = "c1", x2 = { max = 150 } }
    local left = data.rows - tables.remove(rule, columns, gone)
    rows:remove(rule)
    got[2] = check(rows, math.ceil(strata * left / data.rows), gone, name .. ", fewer rows")
    if first then tap.is(got, first, name .. ": as on the first device") end
    first = first or got
  end
end

local function first_stratum(seed)
  local rows = ea.upload(data, { strata = 7, seed = seed })
  return tap.dump(rows:evaluate(rules, rows:stratum(1)))
end
tap.ok(first_stratum(1) ~= first_stratum(2 ^ 32 + 1), "the seed decides the strata")
tap.done()
