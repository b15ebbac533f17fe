#!/usr/bin/env t/run
-- Whole runs of `classic`: as accurate as the original, and no better than chance on noise.
local tables = require("tables")
local tap = require("tap")

if os.getenv("GPUEA_QUICK") then tap.skip_all("GPUEA_QUICK is set") end

-- Only one thread, as several crawl when other tests have taken their cores.
local function learn(train, test, more)
  local command = "gpuea run biohel --preset classic --threads 1 --json "
    .. "--train %s --test %s %s"
  local result = tap.shell(command:format(train, test, more))
  assert(result.status == 0, result.err)
  local accuracy, rules =
    result.out:match('"test_accuracy": ([%d.]+)'), result.out:match('"rules": (%d+)')
  return tonumber(accuracy), tonumber(rules), result.out:match('"rule_list": (%b[])')
end

local function split(columns, train_rows)
  return tap.write("train.csv", tables.csv(columns, 1, train_rows)),
    tap.write("test.csv", tables.csv(columns, train_rows + 1))
end

math.randomseed(1)
local bits = {}
for b = 1, 21 do
  bits[b] = { name = "b" .. b }
end
for row = 1, 40000 do
  for b = 1, 20 do
    bits[b][row] = math.random(0, 1)
  end
  bits[21][row] =
    bits[5 + bits[1][row] + 2 * bits[2][row] + 4 * bits[3][row] + 8 * bits[4][row]][row]
end
local train, test = split(bits, 20000)
for _, more in ipairs({ "", "--nominal 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20" }) do
  local accuracy, rules = learn(train, test, more)
  tap.ok(accuracy >= 0.999, ("the 20-bit multiplexer: %.4f with %d rules"):format(accuracy, rules))
end

local _, noise = tables.random(5000, { "real", "real?", "seven?" }, 2)
for row = 1, 5000 do
  noise[1][row], noise[4][row] = math.random() < 0.4 and noise[1][row], "c" .. math.random(2)
end
train, test = split(noise, 1000)
tap.near(learn(train, test, ""), 0.5, 0.03, "noise with missing cells scores at chance")

-- Rule counts of the authors' release, whose mean test accuracy is 83.6%.
local ORIGINAL = { waveform = 129, satimage = 167, pendigits = 120, adult = 19, ["connect-4"] = 25 }
if tap.read(tap.shared .. "/data/adult-test.arff.gz") then
  local mean = 0
  for set, original in pairs(ORIGINAL) do
    local stem, count = tap.shared .. "/data/" .. set, 0
    train, test = stem .. "-train.arff.gz", stem .. "-test.arff.gz"
    for seed = 1, 3 do
      local accuracy, rules, list = learn(train, test, "--device cpu --seed " .. seed)
      mean, count = mean + accuracy / 15, count + rules / 3
      if seed == 1 and tap.card() then
        tap.is(
          select(3, learn(train, test, "--device cuda")),
          list,
          set .. ": the same list on the card"
        )
      end
    end
    tap.near(count, original, original / 3, ("%s: %.1f rules"):format(set, count))
  end
  tap.ok(mean >= 0.828, ("mean accuracy %.4f"):format(mean))
else
  tap.skip("no data sets in " .. tap.shared)
end
tap.done()
