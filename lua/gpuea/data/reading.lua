-- Reads data files into data sets. docs/files.md says what is guessed about a file, and how.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local files = require("gpuea.data.reading.file")
local frame = require("gpuea.data.reading.frame")
local generate = require("gpuea.data.generate")
local matching = require("gpuea.data.reading.matching")
local run_files = require("gpuea.base.run_files")
local schema = require("gpuea.base.schema")
local spellings = require("gpuea.data.spellings")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local training = require("gpuea.data.reading.training")
local warnings = require("gpuea.data.reading.warnings")

local reading = {}

---@class ea.LoadOptions: ea.DataOptions
---@field numeric? string[]
---@field delimiter? string
---@field decimal? "point"|"comma"
---@field header? boolean
---@field skip? integer
---@field encoding? string
---@field missing? string[]
---@field explain? boolean
---@field share? boolean whether MPI ranks each hold only some rows (default: if it is large)

---The options of `ea.load` that a script offers as flags.
reading.OPTIONS = tables.joined({ training.OPTIONS, files.OPTIONS })

local OPTIONS = tables.joined({
  reading.OPTIONS,
  {
    { "like", "any", help = "a data set whose columns, types and target to use" },
    { "explain", "boolean", help = "always give the notice of what was read" },
    data.SHARE,
  },
})

---@param file ea.DataFile
local function tell_guesses(file)
  local guesses = file:guesses()
  if guesses then file:notice(nil, "%s", guesses) end
end

---@param path string|ea.DataFrame
---@param settings table<string, any>
---@param likely_decimal? string
---@return ea.DataFile
local function open(path, settings, likely_decimal)
  if type(path) == "string" then
    local together = cluster.ranks() > 1
      and data.wants_sharing(settings.share, run_files.size(path) or 0)
    return files.open(path, settings, likely_decimal, together)
  end
  return frame.open(path, settings, "load")
end

---@param file ea.DataFile
---@param loaded ea.Data
local function check_variation(file, loaded)
  local value = data.constant_target(loaded)
  if not value then return end
  local line =
    core.first_line((data.handle(loaded, "load")), #loaded.attributes + 1, loaded.classes[1])
  local form = "the target %s is constant: it is %s here and in every other row"
  file:fail_at(line, form, text.show(loaded.target), text.show(value))
end

---@param path string|ea.DataFrame
---@param settings table<string, any>
---@return ea.Data
local function load_training(path, settings)
  local file = open(path, settings)
  file:allow_sharing(settings.share)
  tell_guesses(file)
  local uses = training.read(file, settings)
  local aside = training.set_aside(uses)
  local loaded = data.wrap(uses.handle, {
    given = settings,
    decimal = file.header.decimal,
    numbers = file.numbers,
    width = #file.header,
  }, uses.shared, uses.splits)
  if settings.task then check_variation(file, loaded) end
  if not loaded.attributes[1] then
    file:fail("there is no attribute beside the target%s", aside and "; " .. aside or "")
  end
  file:close()
  if loaded.weights then data.total_weight(loaded, {}, file.name .. ": " .. loaded.weights) end
  if aside or settings.explain then file:notice(nil, "%s", training.summary(uses)) end
  loaded.declared_classes = uses.declared_classes
  return loaded
end

---@param path string|ea.DataFrame
---@param settings table<string, any>
---@return ea.Data
local function load_like(path, settings)
  local like = settings.like
  local origin = data.origin(like, "load: like")
  for _, option in ipairs(files.OPTIONS) do
    if origin and settings[option[1]] == nil then settings[option[1]] = origin.given[option[1]] end
  end
  local file = open(path, settings, origin and origin.decimal)
  file:allow_sharing(settings.share)
  local handle = matching.read(file, data.column_kinds(like), like.target, origin, like.task)
  tell_guesses(file)
  local survey = matching.check_labelled(file, handle, like)
  file:close()
  for a, attribute in ipairs(like.attributes) do
    spellings.adopt(handle, a, attribute.values)
  end
  local loaded = data.wrap(handle, origin, survey.shared)
  warnings.compare_values(file, handle, loaded.attributes, like.attributes, false)
  return loaded
end

---@param generated ea.Data
---@param path string
---@param settings table<string, any>
---@return ea.Data
local function checked(generated, path, settings)
  for _, option in ipairs(reading.OPTIONS) do
    if settings[option[1]] ~= nil and option[1] ~= "task" then
      errors.fail("%s is no file, so it takes no %s", path, option[1])
    end
  end
  if settings.like ~= nil then data.handle(settings.like, "load: like") end
  local task = (settings.like or settings).task
  if task and task ~= "auto" and task ~= generated.task then
    errors.fail("%s: its task is %s, not %s", path, generated.task, task)
  end
  for a, attribute in ipairs(settings.like and settings.like.attributes or {}) do
    if attribute.name ~= (generated.attributes[a] or {}).name then
      errors.fail("%s: the column %s is missing", path, attribute.name)
    end
  end
  return generated
end

---Reads a data file. The options give a column by its name, or by its number from 1.
---@param path string
---@param options? ea.LoadOptions
---@return ea.Data
function reading.load(path, options)
  if not frame.is(path) then schema.argument({ "path", "path" }, path, "load") end
  local settings = schema.apply(OPTIONS, options, "load")
  for _, option in ipairs(settings.like ~= nil and training.OPTIONS or {}) do
    if settings[option[1]] then errors.fail("load: like decides %s, so leave it out", option[1]) end
  end
  local generated = not frame.is(path) and generate.named(path, settings.share)
  if generated then return checked(generated, path, settings) end
  return (settings.like ~= nil and load_like or load_training)(path, settings)
end

---Reads just these columns of every row. The file needs no class: all rows get the same one.
---@param file ea.DataFile
---@param columns {name: string, type: ea.CellKind}[]
---@param named? ea.Trained[] with values that a model names, if these are rows to predict
---@param like? ea.Labelled if the rows have a target after all
---@return ea.Data
function reading.columns(file, columns, named, like)
  local handle = matching.read(file, columns, like and like.target, nil, like and like.task)
  if like then matching.check_labelled(file, handle, like) end
  local loaded = data.wrap(handle)
  if named then
    tell_guesses(file)
    if file.header.headerless then
      file:notice(
        nil,
        "columns go by position: each must stand where it did in training, "
          .. "when the class counted too"
      )
    end
    warnings.compare_values(file, handle, loaded.attributes, named, true)
    warnings.check_empty_rows(file, handle)
  end
  return loaded
end

return reading
