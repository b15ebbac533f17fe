-- A data set on a device, from which rules remove the rows that they cover.
local core = require("gpuea.core")
local data = require("gpuea.data")
local device = require("gpuea.device")
local errors = require("gpuea.errors")
local object = require("gpuea.object")
local schema = require("gpuea.schema")
local session = require("gpuea.session")
local text = require("gpuea.text")

local rows = {}

---@class ea.Condition
---@field min? number
---@field max? number
---@field [integer] string the values that pass
---@field except? string[] the values that fail
---@field missing? boolean whether a missing value passes

---@class ea.Rule
---@field class string
---@field [string|integer] ea.Condition by attribute name or number

---@class ea.Counts
---@field matched integer rows that the rule matches
---@field correct integer those of them that have its class
---@field positives integer all rows that have its class

---@class ea.Rows
---@field device ea.Device
local Rows = object.class("uploaded rows")

---@class ea.Stratum
local Stratum = object.class("a stratum")

---@type ea.Option[]
local OPTIONS = {
  { "device", "any" },
  { "strata", "integer", default = 1, min = 1, max = 1000 },
  { "seed", "integer", min = 0 },
  { "counting", { "index", "published", "scalar" }, default = "index" },
  { "levels", "integer", default = 256, min = 8, max = 65000 },
  { "index_memory", "integer", min = 0 },
}

local CountList = {}

function CountList:__tostring()
  local lines = {}
  for i, c in ipairs(self) do
    lines[i] = ("matched %d, correct %d, positives %d"):format(c.matched, c.correct, c.positives)
  end
  return table.concat(lines, "\n")
end

---A guess at how much sooner a card learns a rule list with the usual settings. Small sets have few
---rules; past that, a list takes some millions of evaluations whatever the size.
---@param source ea.Data
---@param strata integer
---@return number seconds
local function card_saves(source, strata)
  local attributes = #source.attributes
  local evaluations = 50000 * math.min(source.rows * attributes / 2000, 100)
  local nanoseconds = 150
    + 30 * math.min(attributes, 15)
    + source.rows * (1 / strata + 1 / 50) / 100
  return evaluations * (nanoseconds / session.threads ^ 0.7 - 40) * 1e-9
end

---Puts a data set on a device, with all its strata.
---@param source ea.Data
---@param options? table
---@return ea.Rows
function rows.upload(source, options)
  local handle, classes = data.handle(source, "upload")
  local settings = schema.apply(OPTIONS, options, "upload")
  settings.seed = settings.seed or session.seed
  local choice = settings.device == nil and session.device or settings.device
  if choice == "auto" then
    choice = ({ published = "cuda", scalar = "cpu" })[settings.counting] or choice
  end
  local chosen = device.resolve(choice, card_saves(source, settings.strata))
  local state = {
    handle = core.upload(device.handle(chosen), handle, settings),
    classes = classes,
    device = chosen,
  }
  return object.new(Rows, { device = chosen }, state)
end

---@param value any
---@param caller string
---@return ea.Handle handle
---@return string[] classes
---@return ea.Device device
function rows.handle(value, caller)
  local state = object.state(value, Rows, caller)
  return state.handle, state.classes, state.device
end

---The number of a stratum of the rows behind `handle`, or nil where all of them are meant.
---@param window any
---@param handle ea.Handle
---@param caller string
---@return integer?
function rows.stratum_number(window, handle, caller)
  if window == nil then return nil end
  local state = object.state(window, object.is(window, Rows) and Rows or Stratum, caller)
  if state.handle ~= handle then errors.fail("%s: the stratum is of other rows", caller) end
  return state.number
end

---One of the strata, counted from 1. Numbers past the last go round again.
---@param number integer
---@return ea.Stratum
function Rows:stratum(number)
  local handle = rows.handle(self, "stratum")
  schema.argument({ "number", "integer", min = 1 }, number, "stratum")
  return object.new(Stratum, {}, { handle = handle, number = number })
end

function Stratum:__tostring()
  return "stratum " .. text.number(object.state(self, Stratum, "tostring").number)
end

---Counts each rule on the rows that are left, or on a stratum of them.
---@param rules ea.Rule[]
---@param stratum? ea.Stratum
---@return ea.Counts[]
function Rows:evaluate(rules, stratum)
  local handle = rows.handle(self, "evaluate")
  local number = rows.stratum_number(stratum, handle, "evaluate")
  return setmetatable(core.evaluate_rules(handle, rules, number, 1), CountList)
end

---@param classes string[]
---@param counts integer[]
---@return integer total
---@return table<string, integer> by_class
local function summed(classes, counts)
  local total = 0
  for _, count in ipairs(counts) do
    total = total + count
  end
  return total, data.by_class(classes, counts)
end

---How many rows are left, in all and of each class. With a rule, how many of them it matches.
---@param rule? ea.Rule
---@return integer total
---@return table<string, integer> by_class
function Rows:count(rule)
  local handle, classes = rows.handle(self, "count")
  return summed(
    classes,
    rule == nil and core.live_rows(handle) or core.cover(handle, { rule }, false)
  )
end

---Removes the rows that a rule matches, whatever their class, and counts them.
---@param rule ea.Rule
---@return integer total
---@return table<string, integer> by_class
function Rows:remove(rule)
  local handle, classes = rows.handle(self, "remove")
  return summed(classes, core.cover(handle, { rule }, true))
end

---Releases its device memory, once no population needs it.
function Rows:free() core.free((rows.handle(self, "free"))) end

function Rows:__tostring()
  local ok, left = pcall(self.count, self)
  return ok and ("%s on %s"):format(text.count(left, "row"), self.device) or "freed rows"
end

return rows
