#!/usr/bin/env t/run
-- A card that is too small for the index or the population gives what a large one gives.
local core = require("gpuea.core")
local handle = require("gpuea.compute.device").handle
local tables = require("tables")
local tap = require("tap")

for _, case in ipairs({ { "4G", 2 ^ 32 }, { "1.5 MiB", 1.5 * 2 ^ 20 }, { "2e6", 2e6 } }) do
  local code = 'print(require("gpuea.base.context").device_memory)'
  tap.is(
    tonumber(tap.shell(("gpuea -e '%s' --device-memory '%s'"):format(code, case[1])).out),
    case[2],
    case[1]
  )
end
tap.fails("gpuea run biohel --device-memory lots", 2, "--device-memory: expected bytes")
if not tap.card() then return tap.done() end
require("gpuea.base.context").quiet = true

local function index_bytes(data)
  local card = ea.device("cuda")
  local rows = ea.upload(data, { device = card })
  local bytes = core.used_bytes(handle(card))
  rows:free()
  return bytes
end

for number, case in ipairs({
  { 20000, { "few", "byte?", "seven", "pair?", "byte" }, 3 },
  { 9000, { "real?", "wide", "many?", "skewed" }, 40 },
  { 300, { "few", "seven" }, 2 },
}) do
  math.randomseed(number)
  local data, columns = tables.random(unpack(case))
  local rules, gone, removal = {}, {}, { class = data.classes[1], x1 = { max = 5 } }
  for r = 1, 20 do
    rules[r] = tables.random_rule(data, columns, 4)
  end
  local want, roomy =
    { tables.count(rules, columns) }, ea.upload(data, { device = "cpu", strata = 3 })
  want[2], want[3] = tables.remove(removal, columns, gone), tables.count(rules, columns, gone)
  roomy:remove(removal)
  want[4] = roomy:evaluate(rules, roomy:stratum(2))
  for _, share in ipairs({ 0, 0.03, 0.1 }) do
    local card = ea.device("cuda", { memory = math.floor(share * index_bytes(data)) })
    local rows = ea.upload(data, { device = card, strata = 3 })
    local got = {
      rows:evaluate(rules),
      (rows:remove(removal)),
      rows:evaluate(rules),
      rows:evaluate(rules, rows:stratum(2)),
    }
    tap.is(got, want, ("%d rows, with room for %g of the index"):format(data.rows, share))
    tap.ok(core.pinned_bytes(handle(card)) > 0, "of which some is on the host")
    rows:free()
    tap.is(core.pinned_bytes(handle(card)) + core.used_bytes(handle(card)), 0, "and all is freed")
  end
end

local function job_of(rows, search)
  local train = "generated:waveform,noise=2,rows=" .. rows
  return { train, math.floor(index_bytes(ea.load(train)) / 10), search }
end

-- `auto` learns dozens of whole lists whatever --max-rules says, so only few rows make it short.
local BRIEF = "--population 16 --generations 3 --max-rules 3"
local classic = tap.emulated and job_of(4000, BRIEF) or job_of(300000, "--max-rules 12")
local auto = (tap.emulated or tap.sanitized) and job_of(600, BRIEF) or classic
for _, case in ipairs({
  { "--preset classic", classic },
  { "--preset classic --strata 4 --ensemble 3 --class-weights 1,2,3", classic },
  { "--generations 10", auto },
}) do
  local flags, train, cap, search = case[1], unpack(case[2])
  local models, said = {}, nil
  for k, place in ipairs({ "cpu", "cuda --device-memory " .. cap }) do
    local path = ("%s/model%d.json"):format(tap.folder, k)
    said = tap.shell(
      ("gpuea run biohel --train %s %s %s --model %s --device %s"):format(
        train,
        flags,
        search,
        path,
        place
      )
    )
    models[k] = said.status == 0 and tap.read(path) or said
  end
  tap.is(models[2], models[1], "the same model with a tenth of the index: " .. flags)
  tap.has(said.err, "stay in host memory")
end

local problem, results = ea.problem { objective = "rastrigin", dim = 6 }, {}
for k, memory in ipairs({ 1e9, 1000 }) do
  local islands =
    ea.islands(problem, { count = 5, device = ea.device("cuda", { memory = memory }) })
  islands:run(12, { every = 4 })
  results[k] = { islands:genes(), islands:best() }
end
tap.is(results[2], results[1], "islands that lie on the host")
tap.done()
