-- Whole runs of `biohel` with no options, each a process of its own. Each repeat has the next seed.
local ea = require("gpuea")
local measure = require("bench.measure")
local tables = require("gpuea.base.tables")

local SETS = { "waveform", "satimage", "pendigits", "adult", "connect-4" }

---@param values number[]
---@return number mean
---@return number least
---@return number most
local function summary(values)
  return tables.total(values) / #values, math.min(unpack(values)), math.max(unpack(values))
end

---@param report ea.Report
---@param set string
---@param seconds? number
---@param spread? number
---@param rules integer[] by seed
---@param accuracies number[] by seed
local function add_row(report, set, seconds, spread, rules, accuracies)
  local mean, fewest, most = summary(rules)
  report:row(set, seconds, spread, mean, fewest, most, summary(accuracies))
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
---@param lists? integer of an ensemble
return function(report, device, options, lists)
  if not options.data then ea.usage_error(("--suite %s needs --data"):format(options.suite)) end
  report:table(
    ("Learning %s on %s, %d threads"):format(
      lists and lists .. " lists" or "one list",
      device,
      device.threads
    ),
    {
      "set",
      "seconds",
      "spread",
      "rules",
      "fewest_rules",
      "most_rules",
      "test_accuracy",
      "least_accuracy",
      "most_accuracy",
    }
  )
  measure.biohel(device, "--ensemble", 2) -- warms the kernel cache
  local sets, all_rules, all_accuracies = options.sets or SETS, {}, {}
  for _, set in ipairs(sets) do
    local stem, rules, accuracies = options.data .. "/" .. set, {}, {}
    local seconds, spread = report:median(function()
      local r = #rules + 1
      -- stylua: ignore
      local elapsed, result = measure.biohel(
        device, "--ensemble", lists or 1, "--seed", options.seed + r - 1,
        "--train", stem .. "-train.arff", "--test", stem .. "-test.arff"
      )
      rules[r], accuracies[r] = result.rules, result.test_accuracy
      all_rules[r] = (all_rules[r] or 0) + rules[r]
      all_accuracies[r] = (all_accuracies[r] or 0) + accuracies[r] / #sets
      return elapsed
    end)
    add_row(report, set, seconds, spread, rules, accuracies)
  end
  add_row(report, "all", nil, nil, all_rules, all_accuracies)
end
