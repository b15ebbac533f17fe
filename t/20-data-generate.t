#!/usr/bin/env t/run
-- The generators, against the definitions of their tables.
local core = require("gpuea.core")
local tap = require("tap")

local function columns_of(data)
  local columns = {}
  for c = 1, #data.attributes + 1 do
    columns[c] = core.column_cells(require("gpuea.data").handle(data, "test"), c)
  end
  return columns
end

local bits, wrong =
  columns_of(ea.generate("multiplexer", { rows = 3000, address = 3, noise = 2 })), 0
for row = 1, 3000 do
  local address = tonumber(bits[1][row] .. bits[2][row] .. bits[3][row], 2)
  wrong = wrong + (bits[4 + address][row] == bits[14][row] and 0 or 1)
end
tap.is({ #bits, wrong }, { 14, 0 }, "the multiplexer's class is the bit that is addressed")

local function hand(ranks, suits)
  local counts, shape = {}, {}
  for _, rank in ipairs(ranks) do
    counts[rank] = (counts[rank] or 0) + 1
  end
  for _, count in pairs(counts) do
    shape[#shape + 1] = count
  end
  table.sort(shape)
  table.sort(ranks)
  local flush = table.concat(suits) == suits[1]:rep(5)
  local run = " " .. table.concat(ranks, " ") .. " "
  if run == " 1 10 11 12 13 " then return flush and "9" or "4" end
  if (" 1 2 3 4 5 6 7 8 9 10 11 12 13 "):find(run, 1, true) then return flush and "8" or "4" end
  local named = { ["1112"] = "1", ["122"] = "2", ["113"] = "3", ["23"] = "6", ["14"] = "7" }
  return named[table.concat(shape)] or flush and "5" or "0"
end

local poker = ea.generate("poker", { rows = 1e5 })
local cards, repeated = columns_of(poker), 0
for row = 1, poker.rows do
  local ranks, suits, seen = {}, {}, {}
  for k = 1, 5 do
    suits[k], ranks[k] = cards[2 * k - 1][row], cards[2 * k][row]
    repeated = repeated + (seen[suits[k] .. ranks[k]] or 0)
    seen[suits[k] .. ranks[k]] = 1
  end
  wrong = wrong + (hand(ranks, suits) == cards[11][row]:sub(1, 1) and 0 or 1)
end
tap.is({ wrong, repeated }, { 0, 0 }, "poker hands are named rightly, and come from one pack")
for c, hands in ipairs({ 1302540, 1098240, 123552, 54912, 10200, 5108, 3744, 624, 36, 4 }) do
  local expected = hands / 2598960 * poker.rows
  tap.near(poker.class_rows[poker.classes[c]], expected, 4 * expected ^ 0.5 + 1, poker.classes[c])
end

-- A class's mean is halfway between its two waves. Noise has a variance of 1.
local waves, PEAKS, worst =
  columns_of(ea.generate("waveform", { rows = 3e4, noise = 1 })),
  { { 7, 15 }, { 7, 11 }, { 11, 15 } },
  0
for c, peaks in ipairs(PEAKS) do
  for j = 1, 22 do
    local a, b = math.max(6 - math.abs(j - peaks[1]), 0), math.max(6 - math.abs(j - peaks[2]), 0)
    local count, sum, squares = 0, 0, 0
    for row, cell in ipairs(waves[j]) do
      if waves[23][row] == tostring(c - 1) then
        count, sum, squares =
          count + 1, sum + cell - (a + b) / 2, squares + (cell - (a + b) / 2) ^ 2
      end
    end
    local variance = 1 + (a - b) ^ 2 / 12
    worst = math.max(
      worst,
      math.abs(sum / count) / variance ^ 0.5,
      math.abs(squares / count / variance - 1)
    )
  end
end
tap.near(worst, 0, 0.06, "waveform's means and variances")

local long = columns_of(ea.generate("waveform", { rows = 2500, noise = 1000, seed = 3 }))
local short = columns_of(ea.load("generated:waveform,rows=1100,noise=1000,seed=3"))
tap.is(short[1021], { unpack(long[1021], 1, 1100) }, "fewer rows are the first of more")
tap.ok(
  tap.dump({ unpack(long[1], 1, 9) }) ~= tap.dump({ unpack(long[1], 1028, 1036) }),
  "pieces differ"
)
tap.ok(
  tap.dump(columns_of(ea.generate("waveform", { rows = 3e4, noise = 1, seed = 2 }))[1])
    ~= tap.dump(waves[1]),
  "so do seeds"
)

local generate = require("gpuea.data.generate")
local usual_margin = generate.TIE_MARGIN
generate.TIE_MARGIN = 0.25
local remade = columns_of(ea.generate("waveform", { rows = 3e4, noise = 1 }))
generate.TIE_MARGIN = usual_margin
tap.is(remade, waves, "a piece that is made again without vectors has the same rows")

for _, kind in ipairs({ "waveform", "poker", "multiplexer" }) do
  local csv = tap.write(
    "made.csv",
    tap.shell("gpuea run generate " .. kind .. " --rows 50 --seed 2 --threads 1").out
  )
  local made = ea.generate(kind, { rows = 50, seed = 2 })
  tap.is(
    columns_of(ea.load(csv, { like = made })),
    columns_of(made),
    "the script writes the same " .. kind
  )
end

tap.raises("expected one of", ea.generate, "wave")
tap.raises("address is for multiplexer", ea.generate, "poker", { address = 2 })
tap.raises('expected rows, noise, address or seed, got "row"', ea.load, "generated:poker,row=2")
tap.raises("generated:poker,rows=0: rows: expected", ea.load, "generated:poker,rows=0")
tap.raises("the column suit1 is missing", ea.load, "generated:waveform", { like = poker })
tap.done()
