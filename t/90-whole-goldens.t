#!/usr/bin/env t/run
-- Every learner and optimiser gives the results that are on record for its seeds. After a change that
-- is meant to alter them, record them anew with GPUEA_RECORD=1.
local goldens = require("goldens")
local tap = require("tap")

local record = os.getenv("GPUEA_RECORD") and { goldens.PLATFORM, goldens.platform() }
for _, run in ipairs(goldens.RUNS) do
  if record then
    record[#record + 1] = goldens.title(run) .. goldens.output(run[1], run[2])
  else
    goldens.check(run[1], run)
  end
end
if record then
  local file = assert(io.open(goldens.PATH, "w"))
  assert(file:write(table.concat(record)) and file:close())
  tap.skip("recorded")
end
tap.done()
