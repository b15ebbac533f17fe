-- Whole runs of `biohel --preset classic`, each a process of its own, from start to exit.
local ea = require("gpuea")
local measure = require("bench.measure")

local SETS = { "waveform", "satimage", "pendigits", "adult", "connect-4", "kddcup" }
local LARGE_SET_ROWS = 100000 -- such a set is timed at 50 strata too

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  if not options.data then ea.usage_error("--suite learning needs --data") end
  report:table(
    ("Learning a rule list on %s, %d threads"):format(device, device.threads),
    { "set", "strata", "seconds", "spread", "rules", "test_accuracy" }
  )
  for _, set in ipairs(options.sets or SETS) do
    local stem = options.data .. "/" .. set
    for _, strata in
      ipairs(ea.load(stem .. "-train.arff").rows >= LARGE_SET_ROWS and { 1, 50 } or { 1 })
    do
      local function run()
        -- stylua: ignore
        return measure.biohel(
          device, "--preset", "classic", "--strata", strata, "--seed", options.seed,
          "--train", stem .. "-train.arff", "--test", stem .. "-test.arff"
        )
      end
      if device.name ~= "cpu" then run() end -- warms the kernel cache
      local seconds, spread, result = report:median(run)
      report:row(set, strata, seconds, spread, result.rules, result.test_accuracy)
    end
  end
end
