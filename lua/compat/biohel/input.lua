-- For copies of the scripts of release 0.1.
local command = require("gpuea.cli.learn")
local covering = require("gpuea.learn.covering")
local data = require("gpuea.data")
local input = require("gpuea.learn.input")
local tables = require("gpuea.base.tables")

local function read(options)
  local setup = command.read(options)
  covering.prepare(setup)
  return tables.copy(setup, { commonest = setup.majority })
end

return {
  FILE_OPTIONS = require("gpuea.data.reading").OPTIONS,
  read = read,
  commonest = function(train, totals, sign) return data.majority(train.classes, totals, sign) end,
  settings = function(options, preset) return tables.copy(preset, options) end,
  upload = input.upload,
  tasks = input.tasks,
}
