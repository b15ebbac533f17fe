-- Whole runs of `biohel --preset classic`, each a process of its own, from start to exit.
local ea = require("gpuea")
local measure = require("bench.measure")
local session = require("gpuea.session")

local SETS = { "waveform", "satimage", "pendigits", "adult", "connect-4", "kddcup" }
local LARGE_SET_ROWS = 100000 -- such a set is timed at 50 strata too

---@param words (string|number)[]
---@return number seconds
---@return string output
local function run(words)
  local start, output = ea.clock(), measure.output_of(words)
  if not output:find('"rules"') then error("the run failed: " .. table.concat(words, " "), 0) end
  return ea.clock() - start, output
end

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
      -- stylua: ignore
      local words = {
        session.program, "run", "biohel", "--preset", "classic", "--json",
        "--train", stem .. "-train.arff", "--test", stem .. "-test.arff", "--strata", strata,
        "--device", device.name, "--threads", device.threads, "--seed", options.seed,
      }
      local output = device.name ~= "cpu" and select(2, run(words)) or "" -- warms the kernel cache
      local seconds, spread = report:median(function()
        local elapsed
        elapsed, output = run(words)
        return elapsed
      end)
      local rules, accuracy =
        output:match('"rules": (%d+)'), output:match('"test_accuracy": ([%d.]+)')
      report:row(set, strata, seconds, spread, tonumber(rules), tonumber(accuracy))
    end
  end
end
