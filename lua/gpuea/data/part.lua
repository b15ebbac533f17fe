-- Some of a data set's rows, and stratified folds of them.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local text = require("gpuea.base.text")

local part = {}

---@class ea.Part
---@field rows integer
local Part = object.class("a part of a data set")

---@param value any a part, or a data set for all of its rows
---@param caller string
---@return ea.Data whole
---@return string? bytes as the core takes them
local function selection(value, caller)
  if not object.is(value, Part) then return data.handle(value, caller) and value end
  local state = object.state(value, Part, caller)
  return state.whole, state.bytes
end

---@param value any a part, or a data set for all of its rows
---@param whole ea.Handle the outline of the data set that it must be of
---@param caller string
---@return string? bytes
function part.bytes(value, whole, caller)
  local own, bytes = selection(value, caller)
  if data.outline(own, caller) ~= whole then
    errors.fail("%s: the part is of another data set", caller)
  end
  return bytes
end

---Deals the rows at random into folds that have equal shares of each class.
---@param source ea.Data|ea.Part
---@param count integer
---@param options? {seed: integer?}
---@return {train: ea.Part, test: ea.Part}[] # for each fold, the rows of the others and its own
function part.folds(source, count, options)
  local whole, bytes = selection(source, "folds")
  schema.argument({ "count", "integer", min = 2, max = 1000 }, count, "folds")
  local seed = schema.apply({ { "seed", "integer", min = 0 } }, options, "folds").seed
  local folds = core.deal_folds(data.outline(whole, "folds"), bytes, count, seed or context.seed)
  for _, fold in ipairs(folds) do
    for name, side in pairs(fold) do
      fold[name] = object.new(Part, { rows = side.rows }, { whole = whole, bytes = side.bytes })
    end
  end
  return folds
end

---Copies the part's rows into a data set, which keeps all classes and nominal values of the whole.
---@return ea.Data
function Part:data()
  local state = object.state(self, Part, "data")
  return data.select(state.whole, state.bytes)
end

function Part:__tostring() return "a part of " .. text.count(self.rows, "row") end

return part
