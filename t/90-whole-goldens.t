#!/usr/bin/env t/run
-- Every learner and optimiser gives the results that are on record for its seeds. After a change that
-- is meant to alter them, record them anew with GPUEA_RECORD=1.
local goldens = require("goldens")
local tap = require("tap")

local record = os.getenv("GPUEA_RECORD") and assert(io.open(goldens.PATH, "w"))
local stored = record and {} or goldens.stored()
for _, run in ipairs(goldens.RUNS) do
  local title, output = goldens.title(run), goldens.output(run[1], run[2])
  if record then
    record:write(title, output)
  else
    tap.is(output, stored[title], title)
  end
end
if record then
  record:close()
  tap.skip("recorded")
end
tap.done()
