-- Data sets in host memory.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local records = require("gpuea.data.records")
local schema = require("gpuea.base.schema")
local spellings = require("gpuea.data.spellings")
local splits = require("gpuea.data.splits")
local tables = require("gpuea.base.tables")
local targets = require("gpuea.data.targets")
local text = require("gpuea.base.text")

local data = {}

local SHARED_BYTES = 2 ^ 26 -- of text; the ranks share out a larger table unless told not to

---@type ea.Option
data.SHARE = { "share", "boolean" }

---@class ea.Attribute
---@field name string
---@field values? string[] of a nominal attribute: those that occur, in byte order
---@field date? boolean it is numeric, and its numbers are seconds since 1970 in UTC

---@class ea.Column
---@field name string
---@field nominal? boolean
---@field date? boolean
---@field response? boolean it is the target, and numeric
---@field [integer] number|string|false its cells, false where missing

---@class ea.Data
---@field rows integer
---@field attributes ea.Attribute[]
---@field target string the name of the column to predict
---@field task "classify"|"regress" whether the target holds classes or numbers
---@field classes string[] in byte order; with a numeric target, all rows have the class ""
---@field class_rows table<string, integer>
---@field weights? string the name of the column of row weights
---@field class_totals table<string, number> summed row weights, or with none, counts of rows
---@field declared_classes? string[] in the order of its ARFF header
---@field group? string the column whose equal values stay together in folds
---@field order? string the column of times, by which folds test on later rows
---@field shared? boolean each rank holds only its share of the rows
local Data = object.class("a data set")

---@class ea.DataOptions
---@field target? string|integer
---@field task? "classify"|"regress"|"auto"
---@field group? string|integer
---@field order? string|integer
---@field weights? string|integer
---@field ignore? string[]
---@field nominal? string[]
---@field like? ea.Data

---@type ea.Option[]
local OPTIONS = {
  { "target", "string", help = "the name of what to predict" },
  targets.TASK,
  splits.GROUP,
  splits.ORDER,
  { "weights", "string", help = "the name of the row weights" },
  { "ignore", "list", default = {}, help = "names to leave out" },
  { "nominal", "list", default = {}, help = "names to use as categories" },
  { "like", "any", help = "a data set whose columns to use" },
}

---@param choice? boolean the option `share`
---@param bytes number that the table takes as text
---@return boolean
function data.wants_sharing(choice, bytes)
  return cluster.ranks() > 1 and (choice or choice == nil and bytes >= SHARED_BYTES)
end

---@param value any
---@param caller string
---@return ea.Handle handle of the rows that this rank holds
---@return string[] classes
function data.handle(value, caller)
  local state = object.state(value, Data, caller)
  return state.handle, state.classes
end

---@param value any
---@param caller string
---@return ea.Handle # of all the rows; if they are shared, it has only their classes
function data.outline(value, caller) return object.state(value, Data, caller).outline end

---Gathers a shared data set for work that needs every cell. All ranks must call this together.
---@param source ea.Data
---@param caller string
---@return ea.Data # itself, or if its rows are shared, a copy of them all
function data.unshared(source, caller)
  local state = object.state(source, Data, caller)
  if not state.first then return source end
  return data.wrap(core.gather_rows(state.handle), state.origin, false, state.splits)
end

---@param state table a data set's
---@param bytes string one for each row
---@return string # those of this rank's rows
local function own_bytes(state, bytes)
  return state.first and bytes:sub(state.first, state.first + state.own - 1) or bytes
end

---@param source ea.Data
---@param bytes string a part, as the core takes it
---@return ea.Data
function data.select(source, bytes)
  local state = object.state(source, Data, "data")
  local kept = state.splits and splits.select(state.splits, state.outline, bytes)
  local handle = core.select_rows(state.handle, own_bytes(state, bytes), context.threads)
  return data.wrap(handle, nil, state.first ~= nil, kept)
end

---How a data set's rows are to be split: as the options say, or else as it was made.
---@param source ea.Data
---@param options {group: string?, order: string?}
---@param caller string
---@return ea.Splits?
---@return integer? attribute the one that the options name
function data.splits(source, options, caller)
  local state, kind, name = object.state(source, Data, caller), splits.chosen(options, caller)
  if not kind or source[kind] == name then return state.splits end
  return splits.of_attribute(state.handle, source.attributes, kind, name, caller)
end

---@param source ea.Data
---@param options {group: string?, order: string?}
---@param caller string
---@return ea.Data # itself, or a copy in which the attribute that they name only splits the rows
function data.split_by(source, options, caller)
  local state, chosen, a = object.state(source, Data, caller), data.splits(source, options, caller)
  if not a then return source end
  if not source.attributes[2] then
    errors.fail("%s: no attribute is left beside %s", caller, text.show(source.attributes[a].name))
  end
  local handle = core.select_rows(state.handle, nil, context.threads)
  core.drop_attributes(handle, { [a] = true })
  local copy = data.wrap(handle, state.origin, source.shared, chosen)
  copy.declared_classes = source.declared_classes
  return copy
end

---@param source ea.Data
---@return number|string|nil # the target's value, if it is the same in every row
function data.constant_target(source) return object.state(source, Data, "data").constant end

---@param source ea.Data
---@param lists any rule lists
---@param caller string
---@param bytes? string of a part, if only its rows count
---@return table<string, integer>[] rows for each rule and each default: those it decides, by class
---@return table<string, number>[] weights the same, by weight
function data.tally(source, lists, caller, bytes)
  local state = object.state(source, Data, caller)
  local both =
    { core.tally(state.handle, lists, context.threads, bytes and own_bytes(state, bytes)) }
  both = state.first and cluster.all_reduce(both) or both
  return both[1], both[2]
end

---How the file of a data set was read, so that others can be read likewise.
---@class ea.Origin
---@field given table<string, any> the options
---@field decimal string
---@field numbers table<string, integer> of its columns, by name
---@field width integer

---@param value any
---@param caller string
---@return ea.Origin?
function data.origin(value, caller) return object.state(value, Data, caller).origin end

---@param attribute ea.Attribute
---@return "numeric"|"nominal"|"date"
function data.type_of(attribute)
  return attribute.values and "nominal" or attribute.date and "date" or "numeric"
end

---How to read the attributes of a data set from other rows.
---@param like ea.Data
---@return {name: string, type: ea.CellKind}[]
function data.column_kinds(like)
  local survey, columns = core.survey((data.handle(like, "like"))), {}
  for a, attribute in ipairs(like.attributes) do
    local empty = not attribute.values and survey[a].missing == survey.rows + survey.unlabelled
    columns[a] = { name = attribute.name, type = empty and "empty" or data.type_of(attribute) }
  end
  return columns
end

---Turns a list with a count for each class into a table by name.
---@param classes string[]
---@param counts integer[]
---@return table<string, integer>
function data.by_class(classes, counts)
  local named = {}
  for c, class in ipairs(classes) do
    named[class] = counts[c]
  end
  return named
end

---The class with the greatest total, or with `sign` -1 the least. The first one wins a tie.
---@param classes string[] of which those without a total are passed over
---@param totals table<string, number>
---@param sign? integer
---@return string
function data.majority(classes, totals, sign)
  local best
  for _, class in ipairs(classes) do
    local total = totals[class]
    if total and (not best or (total - totals[best]) * (sign or 1) > 0) then best = class end
  end
  return best
end

---@param classes string[]
---@param name string
---@param place string for messages
---@return integer
function data.class_number(classes, name, place)
  local number = 1
  while classes[number] ~= name do
    if not classes[number] then
      errors.fail("%s: no row has the class %s", place, text.show(name))
    end
    number = number + 1
  end
  return number
end

---@param handle ea.Handle
---@param origin? ea.Origin
---@param shared? boolean the handle has this rank's share
---@param split? ea.Splits
---@return ea.Data
function data.wrap(handle, origin, shared, split)
  local state = { handle = handle, outline = handle, origin = origin, splits = split }
  if shared then
    state.outline, state.first, state.own = core.outline(handle)
  end
  local about = core.describe(state.outline)
  local attributes, target = table.move(about, 1, #about - 1, 1, {}), about[#about]
  local public = {
    rows = about.rows,
    attributes = attributes,
    target = target.name,
    task = about.least and "regress" or "classify",
    classes = text.texts(target.values),
    class_rows = data.by_class(target.values, about.class_rows),
    weights = about.weights,
    class_totals = data.by_class(target.values, about.class_totals),
    shared = shared or nil,
  }
  if split then public[split.kind] = split.name end
  state.classes = target.values
  if about.least == about.most and not target.values[2] then
    state.constant = about.least or target.values[1]
  end
  return object.new(Data, public, state)
end

---@param source ea.Data
---@param class_weights table<string, number>
---@param place string for messages
---@return number # the weight of all its rows, which is positive and finite
function data.total_weight(source, class_weights, place)
  local total = 0
  for _, class in ipairs(source.classes) do
    total = total + source.class_totals[class] * (class_weights[class] or 1)
  end
  if total == 0 then errors.fail("%s: every row weighs 0", place) end
  if total == math.huge then errors.fail("%s: the weights are too large to add up", place) end
  return total
end

---Checks the option `class_weights`.
---@param source ea.Data
---@param given any a table from class to weight, or nil
---@param caller string
---@return table<string, number> weights of every class
---@return number total of all rows: row weight times class weight
function data.class_weights(source, given, caller)
  local place, weights = caller .. ": class_weights", {}
  if given ~= nil and type(given) ~= "table" then
    errors.fail("%s: expected a table from class to weight, got %s", place, text.show(given))
  end
  for _, class in ipairs(source.classes) do
    weights[class] = 1
  end
  for class, weight in pairs(given or {}) do
    if type(class) ~= "string" then
      errors.fail("%s: expected classes as text, got the key %s", place, text.show(class))
    elseif not weights[class] then
      local hint = text.suggest(class, source.classes)
      errors.fail("%s: no row has the class %s%s", place, text.show(class), hint)
    end
    weights[class] = schema.argument({ class, "number", min = 0 }, weight, place)
  end
  return weights, data.total_weight(source, weights, place)
end

---Builds a data set from lists of cells, false where missing. The last column is the target.
---@param columns ea.Column[]
---@param weights? ea.Column
---@param like? ea.Data whose spellings to use
---@return ea.Data
function data.from_columns(columns, weights, like)
  local handle = core.from_columns(columns, #columns[1], weights)
  for c = 1, columns[#columns].response and #columns - 1 or #columns do
    if like then
      spellings.adopt(handle, c, c == #columns and like.classes or like.attributes[c].values)
    else
      spellings.merge(handle, c, c == #columns)
    end
  end
  local made = data.wrap(handle)
  if weights then data.total_weight(made, {}, "data: " .. weights.name) end
  return made
end

---@param list table[]
---@param settings table<string, any>
---@return ea.Column[] attributes
local function guessed_columns(list, settings)
  local names, roles, columns = records.names(list, "data"), {}, {}
  local known = tables.positions(names)
  for _, role in ipairs({ "nominal", "ignore", "target", "weights" }) do
    local named = settings[role]
    for _, name in ipairs(type(named) == "table" and named or { named }) do
      if not known[name] then
        local hint = text.suggest(tostring(name), names)
        errors.fail("data: %s: no row has %s%s", role, text.show(name), hint)
      end
      if role == "weights" and roles[name] and roles[name] ~= "ignore" then
        errors.fail("data: %s is named both in %s and in weights", text.show(name), roles[name])
      end
      roles[name] = role
    end
  end
  for _, name in ipairs(names) do
    if not roles[name] or roles[name] == "nominal" then
      local nominal = roles[name] ~= nil or records.is_nominal(list, name)
      columns[#columns + 1] = records.column(list, name, nominal and "nominal" or "numeric", "data")
    end
  end
  if not columns[1] then errors.fail("data: no attribute is left beside the target") end
  return columns
end

---@param list table[]
---@param name string
---@param task? string
---@return ea.Column
local function target_column(list, name, task)
  task = task == "auto" and targets.task_of_records(list, name) or task
  for i, record in ipairs(list) do
    local cell = record[name]
    if cell == nil or cell ~= cell then errors.fail("data: row %d: %s has no value", i, name) end
    if task ~= "regress" and type(cell) == "number" and cell % 1 ~= 0 then
      local form = "data: row %d: %s is %s, which does not look like a class: give it as text, "
        .. 'or set task = "regress"'
      errors.fail(form, i, name, text.number(cell))
    end
  end
  local column = records.column(list, name, task == "regress" and "numeric" or "nominal", "data")
  column.response = task == "regress"
  return column
end

---@param list table[]
---@param name string
---@return ea.Column
local function weight_column(list, name)
  local column = records.column(list, name, "numeric", "data")
  for i, weight in ipairs(column) do
    if not weight then errors.fail("data: row %d: %s: the weight is missing", i, name) end
    if weight < 0 then
      local form = "data: row %d: %s: expected a weight of at least 0, got %s"
      errors.fail(form, i, name, text.show(weight))
    end
  end
  return column
end

---Builds a data set from a list of rows, each a table from names to values.
---@param list table[]
---@param options ea.DataOptions
---@return ea.Data
function data.from_records(list, options)
  local settings, columns = schema.apply(OPTIONS, options, "data"), {}
  if records.count(list, "data") == 0 then errors.fail("data: there are no rows") end
  local like = settings.like
  if like ~= nil then
    data.handle(like, "data: like")
    local others = settings.target or settings.task or settings.weights or settings.group
    if others or settings.order or settings.ignore[1] or settings.nominal[1] then
      errors.fail("data: like takes no other options")
    end
    columns = records.columns(list, data.column_kinds(like), "data")
  elseif settings.target then
    columns = guessed_columns(list, settings)
  else
    errors.fail("data: name the target, as in { target = NAME }")
  end
  local about = like or settings
  columns[#columns + 1] = target_column(list, about.target, about.task)
  local weights = settings.weights and weight_column(list, settings.weights)
  local made = data.from_columns(columns, weights, like)
  return data.split_by(made, settings, "data")
end

---Copies the cells of an attribute or of the target. All ranks must call it on a shared data set.
---@param name string
---@return (number|string|false)[] cells by row, with false where a value is missing
function Data:column(name)
  local whole = data.unshared(self, "column")
  for c = 1, #whole.attributes + 1 do
    if name == (whole.attributes[c] and whole.attributes[c].name or whole.target) then
      return core.column_cells((data.handle(whole, "column")), c)
    end
  end
  error("column: there is no attribute " .. text.show(name), 0)
end

---Frees the data set's memory as soon as no upload needs it, without waiting for the collector.
function Data:free()
  core.free((data.handle(self, "free")))
  core.free(data.outline(self, "free"))
end

function Data:__tostring()
  local rows, attributes = text.count(self.rows, "row"), text.count(#self.attributes, "attribute")
  local classes = text.count(#self.classes, "class", "classes")
  return ("%s, %s, %s"):format(
    rows,
    attributes,
    self.task == "regress" and "a numeric target" or classes
  )
end

return data
