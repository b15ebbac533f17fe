-- Some of a data set's rows, and folds of them.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local splits = require("gpuea.data.splits")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local part = {}

-- stylua: ignore
---@type ea.Option[]
local OPTIONS = {
  { "seed", "integer", min = 0, help = "for dealing the rows (default: --seed)" },
  splits.GROUP,
  splits.ORDER,
  { "fewer", "boolean", default = false,
    help = "if the rows do not allow so many folds, make fewer, or none" },
}

---@class ea.FoldOptions
---@field seed? integer
---@field group? string an attribute; the data set's own `group` if not given
---@field order? string likewise
---@field fewer? boolean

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

---@param source ea.Data|ea.Part
---@param by? ea.Splits
---@return integer # of its groups or times, or else of its rows
function part.units(source, by)
  local whole, bytes = selection(source, "folds")
  return by and core.count_keys(data.outline(whole, "folds"), bytes, by.keys) or source.rows
end

---@param source ea.Data|ea.Part
---@param count integer
---@param by? ea.Splits
---@return string? # why there cannot be so many folds
function part.shortage(source, count, by)
  local found = part.units(source, by)
  if by and by.kind == "order" then
    local form = "%d folds need %d different times, and %s has %d"
    return found <= count and form:format(count, count + 1, text.show(by.name), found) or nil
  elseif found >= count then
    return nil
  end
  return by
      and ("%d folds need as many groups, and %s has %d"):format(count, text.show(by.name), found)
    or ("%d folds need as many rows, and there are %d"):format(count, found)
end

---@param source ea.Data|ea.Part
---@param count integer the most folds to make
---@param seed integer
---@param by? ea.Splits
---@param forward boolean whether `by` has times to go forward through
---@return {train: ea.Part, test: ea.Part}[]
local function deal(source, count, seed, by, forward)
  local whole, bytes = selection(source, "folds")
  local outline, found = data.outline(whole, "folds"), part.units(source, by)
  if found < 2 then return {} end
  local folds = by
      and forward
      and core.forward_folds(outline, bytes, math.min(count, found - 1), by.keys)
    or core.deal_folds(outline, bytes, math.min(count, found), seed, by and by.keys)
  for _, fold in ipairs(folds) do
    for name, side in pairs(fold) do
      fold[name] = object.new(Part, { rows = side.rows }, { whole = whole, bytes = side.bytes })
    end
  end
  return folds
end

---Deals the rows at random into folds that have equal shares of each class. With a `group`, whole
---groups are dealt. With an `order`, the rows are cut into one period more than there are folds,
---and each fold tests on a period and trains on those before it. The latest comes first.
---@param source ea.Data|ea.Part
---@param count integer
---@param options? ea.FoldOptions
---@return {train: ea.Part, test: ea.Part}[] # for each fold, the rows to learn from and its own
function part.folds(source, count, options)
  local whole = selection(source, "folds")
  schema.argument({ "count", "integer", min = 2, max = 1000 }, count, "folds")
  local settings = schema.apply(OPTIONS, options, "folds")
  local by = data.splits(whole, settings, "folds")
  local shortage = not settings.fewer and part.shortage(source, count, by)
  if shortage then errors.fail("folds: %s", shortage) end
  return deal(source, count, settings.seed or context.seed, by, by ~= nil and by.kind == "order")
end

---Random samples that each lack one fold. Rows of one group or time are taken or left together.
---Times are not taken in order, or no sample would have the latest rows.
---@param source ea.Data|ea.Part
---@param count integer
---@param seed integer
---@return ea.Part[] # fewer or none, if there are too few groups
function part.samples(source, count, seed)
  local by = data.splits((selection(source, "folds")), {}, "folds")
  return tables.pluck(deal(source, count, seed, by, false), "train")
end

---Copies the part's rows into a data set, which keeps all classes and nominal values of the whole.
---@return ea.Data
function Part:data()
  local state = object.state(self, Part, "data")
  return data.select(state.whole, state.bytes)
end

function Part:__tostring() return "a part of " .. text.count(self.rows, "row") end

return part
