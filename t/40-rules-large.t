#!/usr/bin/env t/run
-- A large table is indexed in a stream and may keep no codes, which changes no result. Here small
-- tables are made to count as large.
local core = require("gpuea.core")
local handle = require("gpuea.compute.device").handle
local rows_module = require("gpuea.rules.rows")
local tables = require("tables")
local tap = require("tap")

require("gpuea.base.context").quiet = true
local USUAL = rows_module.LARGE_ROWS

local function upload(data, large, settings)
  rows_module.LARGE_ROWS = large and 1 or USUAL
  return ea.upload(data, settings)
end

local function first_rules(rows)
  local population = ea.rule_population(rows, { size = 16, expressed = 3, seed = 5 })
  population:breed()
  population:evaluate()
  local rules = population:rules(1)
  population:free()
  return { unpack(rules, 1, 16) }
end

-- Everything up to the users' own rules needs only the maps. Each removal compacts them.
local function history(rows, removals, own_rules)
  local seen = {}
  for round = 1, 2 do
    for _, removal in ipairs(removals) do
      local rules = first_rules(rows)
      table.insert(seen, { rules, rows:evaluate(rules), (rows:remove(removal)) })
    end
    if round == 1 then rows:reset() end
  end
  table.insert(seen, { rows:evaluate(own_rules), first_rules(rows) })
  rows:free()
  return seen
end

local function used_bytes(device, data, large, settings)
  local before = core.used_bytes(handle(device))
  local rows = upload(data, large, settings)
  local bytes = core.used_bytes(handle(device)) - before
  rows:free()
  return bytes
end

math.randomseed(3)
local data, columns = tables.random(9000, { "few", "real?", "seven?", "byte", "wide", "skewed" }, 3)
local own_rules = tap.list_of(20, function() return tables.random_rule(data, columns, 4) end)
local removals = tap.list_of(3, function(r) return { class = "c1", x1 = { max = 3 * r - 2 } } end)

for _, settings in ipairs({
  { strata = 3 },
  { index_memory = 0 },
  { levels = 1000 },
  { copies = 2 },
}) do
  settings.device = "cpu"
  local name = tap.dump(settings)
  local want = history(upload(data, false, settings), removals, own_rules)
  for _, device in ipairs(tap.devices()) do
    settings.device = device
    local got = history(upload(data, true, settings), removals, own_rules)
    tap.is(got, want, ("%s on %s"):format(name, tap.label(device)))
  end
end

local cpu = ea.device("cpu")
tap.is(
  used_bytes(cpu, data, false, { device = cpu }) - used_bytes(cpu, data, true, { device = cpu }),
  2 * data.rows * #data.attributes,
  "the CPU keeps no codes"
)

-- A long list is matched a group of rules at a time. Rules that repeat the default change nothing.
local function focused_scores(idle_rules)
  local rows, list, seen = ea.upload(data, { device = cpu }), { default = "c2" }, {}
  for r = 1, #removals + idle_rules do
    list[r] = removals[r] or { class = "c2", x1 = { min = r % 10 } }
  end
  rows:reset({ data }, { list })
  for r = 1, #removals do
    rows:focus(1)
    local population = ea.rule_population(rows, { size = 8, goals = { { rule = list[r] } } })
    seen[r] = { population:best() }
    population:free()
    rows:remove({ class = "c1", x1 = { max = r - 1 } })
  end
  rows:free()
  return seen
end
tap.is(focused_scores(3000), focused_scores(0), "the tails of a long list")

-- The shuffle takes rows in stretches, and threads share out the classes.
local poker = ea.generate("poker", { rows = 2 ^ 18 + 4099 })
local function stratum_counts(name, threads)
  local rows = upload(poker, true, { device = ea.device(name, { threads = threads }), strata = 7 })
  local rules = tap.list_of(
    4,
    function(c) return { class = poker.classes[c], rank1 = { max = 6 } } end
  )
  local counts = tap.list_of(7, function(s) return rows:evaluate(rules, rows:stratum(s)) end)
  rows:free()
  return counts
end
local lone_counts = stratum_counts("cpu", 1)
tap.is(stratum_counts("cpu", 5), lone_counts, "threads do not change the strata")

if not tap.card() then return tap.done() end

tap.is(
  stratum_counts("cuda", 2),
  lone_counts,
  "nor does a card, which gets codes from pinned memory"
)

-- A card compacts only many rows. With 16 bytes for each it has room for the maps alone.
data, columns = tables.random(80000, { "few", "byte?", "few", "few" }, 2)
own_rules = tap.list_of(5, function() return tables.random_rule(data, columns, 2) end)
removals[3] = nil
local want = history(upload(data, false, { device = "cpu" }), removals, own_rules)
for _, case in ipairs({ { 16, false }, { 2, true } }) do
  local card = ea.device("cuda", { memory = case[1] * data.rows })
  local rows = upload(data, true, { device = card, index_memory = 0 })
  tap.is(core.pinned_bytes(handle(card)) > 0, case[2], "maps are streamed only if they must be")
  tap.is(history(rows, removals, own_rules), want, ("a card with %d bytes a row"):format(case[1]))
end
tap.done()
