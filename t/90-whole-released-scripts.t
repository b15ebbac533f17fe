#!/usr/bin/env t/run
-- Users' copies of the scripts and examples of release 0.1 still run, and give today's results.
local goldens = require("goldens")
local tap = require("tap")

tap.shell('cp -r t/stored/0.1/* "$TEST_FOLDER" && cp examples/*.csv "$TEST_FOLDER/examples"')

for _, run in ipairs(goldens.RUNS) do
  if not run[1]:find("%.lua$") and run[2] ~= "--json" then
    goldens.check("scripts/" .. run[1] .. ".lua", run)
  end
end

local VALLEY = "--objective valley.lua --dim 4 --lower=-2 --upper 2 --evaluations 5000 "
local PAGE = "--report page.html >/dev/null; grep -c '</html>' page.html; rm page.html"
for _, run in ipairs({
  { "scripts/biohel.lua", "--train noisy.csv --generations 5 --max-rules 2 " .. PAGE, "^1\n$" },
  { "scripts/minimize.lua", VALLEY .. "--checkpoint one.saved " .. PAGE, "^1\n$" },
  { "scripts/islands.lua", VALLEY .. "--checkpoint two.saved " .. PAGE, "^1\n$" },
  {
    "scripts/bench.lua",
    "--suite generations --scale 0.001 --repeats 1 --json",
    '"suite": "generations"',
  },
  {
    "scripts/minimize.lua",
    "--objective examples/levy.lua --dim 2 --lower=-9 --upper 9 --evaluations 500",
    "best: ",
  },
  { "scripts/minimize.lua", "--help", "%-%-algorithm" },
  { "examples/de.lua", "", "value " },
  { "examples/pso.lua", "", " to " },
  { "examples/vessel.lua", "", "%d" },
  { "examples/fit-curve.lua", "--data examples/wave.csv", "3.00 exp" },
  { "examples/make-loans.lua", "--rows 2", "^age," },
  { "examples/own-fitness.lua", "", "accuracy " },
}) do
  local output = goldens.output(run[1], run[2])
  tap.ok(output:find(run[3]) and not output:find("gpuea: "), run[1] .. " " .. run[2], output)
end
tap.done()
