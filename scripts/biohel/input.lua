-- What `biohel` is given: its tables, and the options that can be checked only against them.
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local ea = require("gpuea")
local reading = require("gpuea.data.reading")
local report = require("gpuea.report")
local run_files = require("gpuea.base.run_files")
local script_options = require("gpuea.cli.options")

local input = {}

local JOB_NUMBERS = 25 -- the room that a list takes before it has any rule

---`--target`, `--ignore` and the others that `ea.load` takes.
input.FILE_OPTIONS = reading.OPTIONS

---@class biohel.Given
---@field train ea.Data
---@field test? ea.Data
---@field class_weights? table<string, number>
---@field commonest string the class that weighs most
---@field default_class? string no rule predicts it, so its rows serve only as negatives
---@field device? ea.Device once rows have been uploaded
---@field spellings? ea.Spellings of the training file, with --original

---A model to learn: from all the rows, or from all but a fold's.
---@class biohel.Task
---@field part ea.Data|ea.Part
---@field held_out? ea.Part
---@field jobs biohel.Job[] one for each of its lists
---@field trials? biohel.Trial[] lists that were learned to choose its setting
---@field at_chance? boolean none of those beat chance

---The class with the most rows, or with `sign` -1 the fewest. The first one wins a tie.
---@param train ea.Data
---@param by_class table<string, number>
---@param sign? integer
---@return string
function input.commonest(train, by_class, sign)
  local best = train.classes[1]
  for _, class in ipairs(train.classes) do
    if (by_class[class] - by_class[best]) * (sign or 1) > 0 then best = class end
  end
  return best
end

---@param problem string
---@param ... any
local function refuse_weights(problem, ...)
  ea.usage_error("--class-weights: " .. problem:format(...))
end

---@param train ea.Data
---@param items (string|number)[] each CLASS=WEIGHT, or else a weight for each class in order
---@return table<string, number>
local function listed_weights(train, items)
  local weights = {}
  if #items ~= #train.classes and tonumber(items[1]) then
    refuse_weights("%d weights for %d classes", #items, #train.classes)
  end
  for i, item in ipairs(items) do
    local class, written = tostring(item):match("^(.-)%s*[=:]%s*([^=:]*)$")
    if not class and #items == #train.classes then
      class, written = train.classes[i], item
    end
    local weight = tonumber(written or "")
    if not (weight and weight >= 0 and weight < math.huge) then
      refuse_weights(
        'expected balanced, or CLASS=WEIGHT with a weight of at least 0, got "%s"',
        item
      )
    elseif not train.class_rows[class] then
      refuse_weights('no row has the class "%s"', class)
    elseif weights[class] then
      refuse_weights('the class "%s" is named twice', class)
    end
    weights[class] = weight
  end
  return weights
end

---@param train ea.Data
---@param items? (string|number)[]
---@return table<string, number>? weights
---@return table<string, number> totals what each class then weighs
local function class_weights(train, items)
  if not items then return nil, train.class_totals end
  local balanced = #items == 1 and items[1] == "balanced"
  local weights, totals, all = balanced and {} or listed_weights(train, items), {}, 0
  for _, class in ipairs(train.classes) do
    local own = train.class_totals[class]
    weights[class] = balanced and own > 0 and 1 / own or weights[class] or 1
    totals[class] = balanced and own > 0 and 1 or weights[class] * own
    all = all + totals[class]
  end
  if all == 0 then refuse_weights("every row weighs 0") end
  return weights, totals
end

---@param train ea.Data
---@param choice string
---@return string?
local function default_class(train, choice)
  if choice == "disabled" then return nil end
  if choice == "major" or choice == "minor" then
    return input.commonest(train, train.class_totals, choice == "major" and 1 or -1)
  end
  if not train.class_rows[choice] then
    local form = '--default-class: expected major, minor, disabled or a class, got "%s"'
    ea.usage_error(form:format(choice))
  end
  return choice
end

---A forgotten --train must not cost the user a model.
---@param options table<string, any>
local function use_example(options)
  if options.test then ea.usage_error("--test needs --train") end
  local old = options.model and core.is_plain_file(options.model) and io.open(options.model, "rb")
  local taken = old and old:read(1)
  if old then old:close() end
  if taken then
    local form = "--model: %s exists, and the bundled example does not replace it: give --train"
    ea.usage_error(form:format(options.model))
  end
  ea.notice("no --train given, so learning from the bundled example of loans")
  options.train, options.test =
    "bundled:examples/loans-train.csv", "bundled:examples/loans-test.csv"
end

---Loads the tables, and fails now for whatever can be known before learning.
---@param options table<string, any>
---@return biohel.Given
function input.read(options)
  local classic = options.preset == "classic"
  if options.coverage_breakpoint and not classic then
    ea.usage_error("--coverage-breakpoint needs --preset classic: auto chooses its own generality")
  end
  report.check_path(options)
  run_files.check_output(options, "model")
  if not options.train then use_example(options) end
  if options.train == "-" and options.test == "-" then
    ea.usage_error("--train and --test cannot both be standard input")
  end
  script_options.check_alike(options)
  local how = { explain = not options.original, share = options.share_rows }
  if how.share == nil and (options.ensemble > 1 or options.folds) then how.share = false end
  for _, option in ipairs(input.FILE_OPTIONS) do
    how[option[1]] = options[option[1]]
  end
  local train = ea.load(options.train, how)
  local weights, totals = class_weights(train, options.class_weights)
  if (options.folds or 0) > train.rows then
    ea.usage_error(("--folds: there are only %d rows"):format(train.rows))
  end
  local folds = options.folds or 0 -- each of which marks every row with two bytes
  device.check_host_room(
    (folds + 1) * options.ensemble * JOB_NUMBERS + folds * train.rows / 4,
    "the lists of every fold"
  )
  if options.model then ea.check_model_path(options.model, train) end
  return {
    train = train,
    test = options.test and ea.load(options.test, { like = train, share = options.share_rows }),
    class_weights = weights,
    commonest = input.commonest(train, totals),
    default_class = default_class(
      train,
      options.default_class or classic and "major" or "disabled"
    ),
  }
end

---A preset's settings, where the user has set none.
---@param options table<string, any>
---@param preset table<string, any>
---@return biohel.Method
function input.settings(options, preset)
  local settings = {}
  for _, source in ipairs({ preset, options }) do
    for name, value in pairs(source) do
      settings[name] = value
    end
  end
  return settings
end

---Puts the training rows on the device, which is chosen the first time.
---@param given biohel.Given
---@param method biohel.Method
---@param effort number the work ahead, in classic lists
---@return ea.Rows
function input.upload(given, method, effort)
  local rows = ea.upload(given.train, {
    device = given.device,
    strata = method.strata,
    counting = method.counting,
    copies = method.copies,
    levels = method.levels,
    class_weights = given.class_weights,
    effort = effort,
  })
  given.device = rows.device
  return rows
end

---@param given biohel.Given
---@param part ea.Part
---@return boolean
local function weighs_nothing(given, part)
  if not (given.train.weights or given.class_weights) then return false end
  local copy, total = part:data(), 0
  for class, weight in pairs(copy.class_totals) do
    total = total + weight * (given.class_weights and given.class_weights[class] or 1)
  end
  copy:free()
  return total == 0
end

---@param given biohel.Given
---@param folds? integer
---@return biohel.Task[] # the model itself, and then one for each fold
function input.tasks(given, folds)
  local tasks = { { part = given.train, jobs = {} } }
  for _, fold in ipairs(folds and ea.folds(given.train, folds) or {}) do
    if weighs_nothing(given, fold.train) then
      ea.usage_error("--folds: one fold holds every row that weighs more than 0")
    end
    tasks[#tasks + 1] = { part = fold.train, held_out = fold.test, jobs = {} }
  end
  return tasks
end

return input
