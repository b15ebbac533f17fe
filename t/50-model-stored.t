#!/usr/bin/env t/run
-- Stored models must open and predict alike in every release. Release 0.1 wrote those of versions
-- 1 and 2, and the text beside each.
local tap = require("tap")

local FOLDER = "t/stored/models/"
local copy = tap.folder .. "/copy.json"

for name in
  ("list-1 weighted-2 ensemble-2 list-3 ensemble-3 sum-3 classes-3 numbers-3 formula-3"):gmatch(
    "%S+"
  )
do
  local path = FOLDER .. name .. ".json"
  local form = "gpuea run show --model %s --output %s && gpuea run predict --model %s --data %s %s"
  local scores = (name == "numbers-3" or name == "formula-3") and "" or "--scores"
  local result = tap.shell(form:format(path, copy, path, FOLDER .. "rows.csv", scores))
  tap.is(result.err .. result.out, tap.read(FOLDER .. name .. ".txt"), name .. ": what it says")
  tap.is(tap.read(copy), tap.read(path), name .. ": it is saved as it was")
end
tap.done()
