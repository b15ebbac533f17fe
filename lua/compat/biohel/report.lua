-- For copies of the scripts of release 0.1.
local command = require("gpuea.cli.learn")
local ea = require("gpuea")
local object = require("gpuea.base.object")
local results = require("gpuea.learn.results")

local function stage(batch)
  batch.settings, batch.total = batch.method, batch.of
  return object.classes["a batch"].stage(batch)
end

local function finish(_, setup, tasks, finished)
  command.finish(results.of(setup, tasks, finished, ea.interruptible))
end

return { stage = stage, finish = finish }
