-- Learning from a host program's table. src/api/learn.c calls it.
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local frame = require("gpuea.data.reading.frame")
local input = require("gpuea.learn.input")
local learn = require("gpuea.learn")
local reading = require("gpuea.data.reading")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local training = require("gpuea.data.reading.training")

local api = {}

local READING = tables.joined({ training.OPTIONS, { { "missing", "list" } } })
local OWN = { { "html", "boolean" }, { "test", "any" } }
local THREADS = { { "threads", "integer", min = 1, max = 1024 } }
local TRAINING_ONLY = "These figures are for the training rows, so they flatter the rules. "
  .. "For fair ones, cross-validate, or measure them on other rows."

api.table = frame.new

---Runs `work` with the option `threads`, if that is given.
---@generic T
---@param options table<string, any>
---@param work fun(): T
---@return T
local function with_threads(options, work)
  return input.with_defaults(schema.apply(THREADS, schema.pick(THREADS, options), "learn"), work)
end

---Takes these options out of those that are given.
---@param declared ea.Option[]
---@param given table<string, any>
---@return table<string, any>
local function take(declared, given)
  local taken = schema.apply(declared, schema.pick(declared, given), "learn")
  for name in pairs(taken) do
    given[name] = nil
  end
  return taken
end

---Reads a table to learn from, and takes the options for that out of `options`.
---@param source any
---@param options table<string, any>
---@param learner? ea.Learner one of rule lists, if not given
---@return ea.Data
function api.read(source, options, learner)
  local how = take(READING, options)
  how.task = input.task_to_read(how.task, learner and learner.tasks or { "classify" })
  frame.open(source, how, "learn")
  return with_threads(options, function() return reading.load(source, how) end)
end

---@param train ea.Data
---@return table<string, integer> # by class, the index of the first row that has it
local function first_rows(train)
  local lines = core.first_lines((data.handle(train, "learn")), #train.attributes + 1)
  return data.by_class(train.classes, tables.map(lines, function(line) return line - 1 end))
end

---@param source any
---@param given any
---@return table<string, any> result
function api.learn(source, given)
  if given ~= nil and type(given) ~= "table" then schema.apply({}, given, "learn") end
  local options = tables.copy({ quiet = false }, given or {})
  if options.train ~= nil then errors.fail("learn: train: the table is given already") end
  local own = take(OWN, options)
  options.algorithm = learn.find(options.algorithm or "biohel")
  local train = api.read(source, options, options.algorithm)
  local function read_test() return reading.load(own.test, { like = train }) end
  options.train, options.test = train, own.test and with_threads(options, read_test)
  local result = learn.call(options, function(learned)
    local run =
      tables.copy(learned, { from_lua = true, brief = true, training_only = TRAINING_ONLY })
    local html = own.html and require("gpuea.report.rules").page(run) or nil
    return tables.copy(learned.result, { model = learned.model, html = html })
  end)
  result.first_rows = train.task == "classify" and first_rows(train) or nil
  train:free()
  return result
end

return api
