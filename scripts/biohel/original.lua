-- Standing in for the original BioHEL: what its config file means for a run.
local core = require("gpuea.core")
local ea = require("gpuea")
local input = require("biohel.input")
local original_config = require("biohel.original_config")
local quoting = require("gpuea.model.quoting")
local text = require("gpuea.base.text")

local original = {}

---People make ensembles by running the original again and again, so each run must differ.
---@return integer
local function fresh_seed()
  local file = assert(io.open("/dev/urandom", "rb"))
  local a, b, c, d = file:read(4):byte(1, 4)
  file:close()
  return ea.cluster.broadcast(((a % 128 * 256 + b) * 256 + c) * 256 + d)
end

---The settings of the original's config file, if there is one, for `ea.options`.
---@param given table<string, any> the options that the user has set
---@return table<string, any>?
function original.defaults(given)
  if not given.original then return nil end
  if given.preset == "auto" or given.folds or (given.ensemble or 1) > 1 then
    ea.usage_error("the original's interface has no --preset auto, --folds or --ensemble")
  end
  local config = original_config.read(given.original)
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
  local class, start = classes[fixed.index + 1], fixed.place .. ": fixed default class: "
  if not class then
    error(("%sexpected a class from 0 to %d, got %d"):format(start, #classes - 1, fixed.index), 0)
  elseif not train.class_rows[class] then
    error(('%sno training row has the class "%s"'):format(start, class), 0)
  end
  return class
end

---The class with the most rows, or with `sign` -1 the fewest. The first declared wins a tie.
---@param train ea.Data
---@param sign integer
---@return string
local function extreme_class(train, sign)
  local totals = train.class_totals
  local extreme = totals[input.commonest(train, totals, sign)]
  for _, class in ipairs(train.declared_classes or train.classes) do
    if totals[class] == extreme then return class end
  end
  error("a class is not declared")
end

---The original prints a value as its ARFF file declares it, quotes and all.
---@param path string
---@return ea.Spellings # none unless it is a plain ARFF file, the only kind that the original reads
local function spellings_in(path)
  local spellings = {}
  if not core.is_plain_file(path) then return spellings end
  local file = assert(io.open(path, "rb"))
  for line in file:lines() do
    if line:find("^%s*[^%s@%%]") or line:lower():find("^%s*@data") then break end
    local name, list = line:match("^%s*@%a+%s+(.-)%s*{(.*)}%s*$")
    if name then
      local own = {}
      for _, written in ipairs(quoting.split(list)) do
        local value = quoting.unquote(written)
        if value then own[text.normalize(value, "composed")] = written end
      end
      spellings[text.normalize(quoting.unquote(name) or name, "composed")] = own
    end
  end
  file:close()
  return spellings
end

---Settles what depends on the data or the machine, and gives the one notice.
---@param options table<string, any>
---@param given biohel.Given
function original.prepare(options, given)
  local config, choice = options.original_config, options.default_class
  given.spellings = spellings_in(options.train)
  if config.fixed and not choice then
    given.default_class = fixed_class(given.train, config.fixed)
  elseif not choice or choice == "major" or choice == "minor" then
    given.default_class = extreme_class(given.train, choice == "minor" and -1 or 1)
  end
  -- The first card is auto's choice anyway, when a card pays.
  if (config.card or 0) > 0 and options.device == "auto" then
    given.device = ea.device("cuda:" .. config.card)
    if not given.device then
      table.insert(config.remarks, 1, "device selected: that card cannot be used, so the CPU is")
      given.device = ea.device("cpu")
    end
  end
  if config.remarks[1] then
    ea.notice(options.original .. ": " .. table.concat(config.remarks, "; "))
  end
end

return original
