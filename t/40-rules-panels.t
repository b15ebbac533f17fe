#!/usr/bin/env t/run
-- Many rules on an index of planes, which a card counts in shared memory, against the CPU.
local core = require("gpuea.core")
local data_module = require("gpuea.data")
local handle = require("gpuea.compute.device").handle
local tables = require("tables")
local tap = require("tap")

local card = tap.card()
if not card then return tap.done() end
require("gpuea.base.context").quiet = true

-- Panels are for jobs that fill the card, and the emulated one is far smaller.
local ROWS, COPIES = tap.emulated and 4000 or 10000, tap.emulated and 1 or 64

local function random_table(numbers, others)
  local kinds = { "few", unpack(others) }
  for a = 1, numbers do
    kinds[#kinds + 1] = a % 3 == 0 and "real?" or "byte"
  end
  return tables.random(ROWS, kinds, 3)
end

-- `maps` is the index's budget.
local function upload(source, device, case)
  return ea.upload(source, {
    device = device,
    copies = COPIES,
    index_memory = (case.maps or 0) * ROWS * COPIES / 8,
    strata = case.strata,
    class_weights = case.class_weights,
  })
end

-- A second generation has bounds in common, and counts that some children inherit.
local function evolve(rows, case)
  local options, seen = { size = case.size or 300, runs = case.runs or 2, expressed = 5 }, {}
  local population = ea.rule_population(rows, options)
  population:breed()
  population:evaluate(rows:stratum(2))
  for run = 1, options.runs * #(case.parts or { rows }) do
    seen[run] = select(2, population:rules(run))
  end
  population:free()
  return seen
end

local function history(source, device, case)
  local rows = upload(source, device, case)
  if case.parts then rows:reset(case.parts) end
  if case.removal then rows:remove(case.removal) end
  local seen = evolve(rows, case)
  rows:free()
  return seen
end

math.randomseed(1)
local mixed, columns = random_table(14, { "constant", "empty", "skewed", "seven?", "pair" })
local planes = random_table(4, { "constant" })
local weights = tap.list_of(ROWS, function() return math.random(0, 3) end)
weights.name = "w"
local folds = ea.folds(planes, 3)
local flags = tap.list_of(30, function() return "few" end)

-- stylua: ignore
for _, case in ipairs({
  { "planes", planes },
  { "planes beside cumulative maps and unions", mixed, maps = 750 },
  { "strata", planes, strata = 2 },
  { "after compaction", planes, removal = { class = "c1", x1 = { max = 2 } } },
  { "two batches on the same rows", planes, size = 351, runs = 3 },
  { "weights", data_module.from_columns(columns, weights), maps = 450, class_weights = { c1 = 3 } },
  { "lists", planes, parts = { folds[1].train, folds[2].test }, strata = 2, size = 200 },
  { "a panel that takes two rounds to fill", (random_table(40, flags)), maps = 740 },
}) do
  tap.is(history(case[2], card, case), history(case[2], "cpu", case), case[1])
end

-- The card is nearly full while the index is placed, and then has room for the rules.
local small, many = ea.device("cuda", { memory = 2 ^ 24 }), { runs = 6 }
local ballast = ea.array({ rows = 2 ^ 22 - ROWS * COPIES, type = "fp32", device = small })
local streamed = upload(planes, small, many)
ballast:free()
tap.is(evolve(streamed, many), history(planes, "cpu", many), "streamed maps")
tap.ok(core.pinned_bytes(handle(small)) > 0, "which lie on the host")
streamed:free()
tap.is(core.used_bytes(handle(small)), 0, "and all is freed")

-- Users' rules have open, empty and whole ranges too.
local whole, whole_columns = tables.random(ROWS, { "few", "byte", "constant", "byte" }, 2)
local rules = tap.list_of(600, function() return tables.random_rule(whole, whole_columns, 4) end)
tap.is(
  upload(whole, card, {}):evaluate(rules),
  upload(whole, "cpu", {}):evaluate(rules),
  "given rules"
)
tap.done()
