-- How good the probabilities of lists and ensembles are on held-out rows, beside those that other
-- settings of the calibration would give. Only the training files are read.
local ea = require("gpuea")
local measures = require("gpuea.model.measures")
local models = require("gpuea.model")
local outputs = require("gpuea.model.outputs")
local tables = require("gpuea.base.tables")

local SETS = { "waveform", "satimage", "pendigits", "adult", "connect-4" }
local FOLDS = 3
local SETTINGS = { "none", "less", "chosen", "more" }

---@param content ea.ModelContent
---@return table<string, ea.Calibration|false> # by setting
local function calibrations(content)
  local chosen = assert(content.calibration)
  local function moved(step)
    if chosen.power then return { power = chosen.power + 0.15 * step } end
    return { smoothing = chosen.smoothing * 2 ^ step }
  end
  return { none = false, less = moved(-1), chosen = chosen, more = moved(1) }
end

---@param content ea.ModelContent
---@param rows ea.Data
---@return number loss the mean log loss
---@return number excess of the mean confidence over the accuracy
local function judge(content, rows)
  local quality, said, sum = measures.of(content, rows), outputs.of(content, rows), 0
  for row = 0, said.rows - 1 do
    sum = sum + said.confidences[row]
  end
  return assert(quality.log_loss), sum / said.rows - quality.accuracy
end

---@param source ea.Data
---@param learning table options for `ea.learn`
---@return number[] # the losses for each setting, and then the excess with none and the chosen one
local function cross_validate(source, learning)
  local means = {}
  local function add(k, value) means[k] = (means[k] or 0) + value / FOLDS end
  for _, fold in ipairs(ea.folds(source, FOLDS)) do
    local model = ea.learn(tables.copy(learning, { train = fold.train:data() }))
    local content, held_out = tables.copy(models.content(model, "bench")), fold.test:data()
    local all = calibrations(content)
    for k, setting in ipairs(SETTINGS) do
      content.calibration = all[setting] or nil
      local loss, excess = judge(content, held_out)
      add(k, loss)
      if setting == "none" or setting == "chosen" then add(setting == "none" and 5 or 6, excess) end
    end
  end
  return means
end

---@param stem string
---@return ea.Data
local function training_rows(stem)
  local arff = io.open(stem .. "-train.arff")
  if arff then arff:close() end
  return ea.load(stem .. (arff and "-train.arff" or "-train.csv.gz"))
end

---@param report ea.Report
---@param device ea.Device
---@param options table<string, any>
return function(report, device, options)
  if not options.data then ea.usage_error("--suite calibration needs --data") end
  for _, lists in ipairs({ 1, math.max(math.ceil(10 * options.scale), 2) }) do
    report:table(
      ("Log loss of %s, and its confidence less its accuracy"):format(
        lists == 1 and "one list" or lists .. " lists"
      ),
      tables.joined({ { "set" }, SETTINGS, { "excess_with_none", "excess_with_chosen" } })
    )
    local sets, means = options.sets or SETS, {}
    for _, set in ipairs(sets) do
      local source = training_rows(options.data .. "/" .. set)
      local figures = cross_validate(source, { ensemble = lists, device = device })
      report:row(set, unpack(figures))
      for k, figure in ipairs(figures) do
        means[k] = (means[k] or 0) + figure / #sets
      end
    end
    report:row("mean", unpack(means))
  end
end
