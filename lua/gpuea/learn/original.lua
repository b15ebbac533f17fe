-- What a config file of the original BioHEL means for a run.
local cluster = require("gpuea.base.cluster")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local original_config = require("gpuea.learn.original_config")
local output = require("gpuea.base.output")
local text_file = require("gpuea.base.text_file")

local original = {}

---People make ensembles by running the original again and again, so each run must differ.
---@return integer
local function fresh_seed()
  local file = assert(io.open("/dev/urandom", "rb"))
  local a, b, c, d = file:read(4):byte(1, 4)
  file:close()
  return cluster.broadcast(((a % 128 * 256 + b) * 256 + c) * 256 + d)
end

---The defaults that the option `original` sets.
---@param chosen table<string, any> the options that the user has set
---@return table<string, any>?
function original.defaults(chosen)
  local path = chosen.original
  if not path then return nil end
  if chosen.preset == "auto" or chosen.folds or (chosen.ensemble or 1) > 1 then
    errors.usage("the original's interface has no --preset auto, --folds or --ensemble")
  end
  local config = original_config.parse(text_file.read_config(path), path)
  local settings = config.settings
  settings.preset, settings.patience, settings.seed = "classic", 0, settings.seed or fresh_seed()
  settings.original_config = config
  return settings
end

---@param train ea.Data
---@param fixed {index: integer, place: string}
---@return string
local function fixed_class(train, fixed)
  local classes = train.declared_classes or train.classes
  local class, start = classes[fixed.index + 1], fixed.place .. ": fixed default class"
  if not class then
    errors.fail("%s: expected a class from 0 to %d, got %d", start, #classes - 1, fixed.index)
  elseif not train.class_rows[class] then
    errors.fail('%s: no training row has the class "%s"', start, class)
  end
  return class
end

---Applies the settings that depend on the data or the machine, and gives one notice of all remarks.
---@param setup ea.Setup
function original.prepare(setup)
  local options, config = setup.options, setup.options.original_config
  if config.fixed and not options.default_class then
    setup.default_class = fixed_class(setup.train, config.fixed)
  end
  -- Card 0 needs nothing, as the automatic choice takes it whenever a card is faster.
  if (config.card or 0) > 0 and options.device == "auto" then
    setup.device = device.open("cuda:" .. config.card)
    if not setup.device then
      table.insert(config.remarks, 1, "device selected: that card cannot be used, so the CPU is")
      setup.device = device.open("cpu")
    end
  end
  if config.remarks[1] then
    output.notice(options.original .. ": " .. table.concat(config.remarks, "; "))
  end
end

return original
