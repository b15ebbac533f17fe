#!/usr/bin/env t/run
-- Sorting and top-k, on every device, against table.sort.
local tap = require("tap")

local list_of = tap.list_of

local function key(item, sign) return item ~= item and math.huge or sign * item end

local function order_of(rows, sign)
  local order = {}
  for i = 1, #rows do
    order[i] = i
  end
  table.sort(order, function(a, b)
    if type(rows[a]) == "number" then
      local p, q = key(rows[a], sign), key(rows[b], sign)
      return p < q or p == q and a < b
    end
    for j = 1, #rows[a] do
      local p, q = key(rows[a][j], sign), key(rows[b][j], sign)
      if p ~= q then return p < q end
    end
    return a < b
  end)
  return order
end

local function first(list, k) return table.concat(list, " ", 1, k) end

-- With `briefly`, a long list is spared the calls that differ only in how they store the order.
local function check(rows, element, name, briefly)
  local count, order, rank, sorted = #rows, order_of(rows, 1), {}, {}
  for place, i in ipairs(order) do
    rank[i], sorted[place] = place, rows[i]
  end
  local few, many = math.min(count, 40), math.ceil(count / 3)
  local want = { first(order), first(order_of(rows, -1), few) }
  if not briefly then table.move({ first(order, many), rank, sorted }, 1, 3, 3, want) end
  for _, device in ipairs(tap.devices()) do
    local array = ea.array({ values = rows, type = element, device = device })
    local got = { first(array:order()), first(array:top_k(few)) }
    if not briefly then
      got[3], got[4], got[5] = first(array:bottom_k(many)), array:rank(), array:sort()
    end
    tap.is(got, want, ("%d %s, %s"):format(count, name, tap.label(device)))
  end
end

local function any_of(values)
  return function() return values[math.random(#values)] end
end

math.randomseed(1)
local TIES = {
  integer = any_of({ -2 ^ 31, -1, 0, 2 ^ 31 - 1 }),
  fp32 = any_of({ -math.huge, -2.5, 0, -1 / math.huge, 2 ^ -100, math.huge, 0 / 0 }),
  fp64 = any_of({ -1e300, 1, 1 + 2 ^ -52, math.huge }),
}
for _, element in ipairs({ "integer", "fp32", "fp64" }) do
  for _, count in ipairs({ 1, 25, 32, 33, 1025 }) do
    check(list_of(count, TIES[element]), element, "of " .. element .. " with ties")
  end
end

local function scattered() return (math.random() - 0.5) * 10 ^ math.random(-3, 3) end
check(list_of(1024, scattered), "fp64", "reals")
check(list_of(2500, function(i) return -i end), "integer", "in falling order")
check(list_of(tap.emulated and 16385 or 40001, scattered), "fp64", "reals", true)

local function row() return { math.random(3), TIES.fp32(), math.random(20) } end
for _, count in ipairs({ 31, 1100 }) do
  check(list_of(count, row), "fp32", "rows")
end

local list, rows = ea.array({ rows = 4 }), ea.array({ rows = 4, columns = 2 })
tap.raises("top_k: k: expected an integer from 1 to 4, got 5", list.top_k, list, 5)
tap.raises("bottom_k: the result needs a list of 2", list.bottom_k, list, 2, ea.array({ rows = 3 }))
tap.raises("sort: the result needs a table of the same shape", rows.sort, rows, list)
tap.raises("order: the result needs a list of the same length", list.order, list, rows)
tap.done()
