-- A data set on a device. Each rule list that is being learned has its own rows left to cover.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local part = require("gpuea.data.part")
local schema = require("gpuea.base.schema")
local text = require("gpuea.base.text")

local rows = {}

rows.LARGE_ROWS = 2 ^ 20 -- a table of so many is indexed in a stream; tests lower it

---@class ea.Condition
---@field min? number
---@field max? number
---@field [integer] string the values that pass
---@field except? string[] the values that fail
---@field missing? boolean|"only" whether a missing value passes, or that no other does

---@alias ea.Conditions table<string|integer, ea.Condition> a rule with no class, as in a rule sum

---@class ea.Rule
---@field class string
---@field [string|integer] ea.Condition by attribute name or number

---@class ea.Counts
---@field matched number rows that the rule matches
---@field correct number those of them that have its class
---@field positives number all rows that have its class

---@class ea.Rows
---@field device ea.Device
---@field effective_rows number the effective sample size, given the weights
local Rows = object.class("uploaded rows")

---@class ea.Stratum
local Stratum = object.class("a stratum")

-- stylua: ignore
---@type ea.Option[]
local OPTIONS = {
  { "device", "any", help = "a device or its name (default: --device)" },
  { "strata", "integer", default = 1, min = 1, max = 1000,
    help = "parts for generations to take in turn" },
  { "seed", "integer", min = 0, help = "for shuffling the rows (default: --seed)" },
  { "counting", { "index", "published", "scalar" }, default = "index",
    help = "all give the same counts" },
  { "levels", "integer", default = 256, min = 8, max = 65000,
    help = "the most that a numeric attribute has" },
  { "index_memory", "integer", min = 0, help = "bytes that the index may grow to" },
  { "class_weights", "any", help = "a table from class to weight" },
  { "copies", "integer", default = 1, min = 1, max = 64,
    help = "of each row, all but one with jitter in their numbers" },
  { "blur", "number", default = 0.25, min = 0, max = 10, help = "the size of that jitter" },
  { "effort", "number", default = 1, min = 0, help = "the work ahead in classic lists, for auto" },
}

local CountList = object.metatable()

function CountList:__tostring()
  local lines = {}
  for i, c in ipairs(self) do
    local form = "matched %.10g, correct %.10g, positives %.10g"
    lines[i] = form:format(c.matched, c.correct, c.positives)
  end
  return table.concat(lines, "\n")
end

---Estimates how much sooner a card learns a rule list with the usual settings. A small table has
---few rules. On any larger one, a list takes some millions of evaluations.
---@param source ea.Data
---@param strata integer
---@return number seconds
local function card_saves(source, strata)
  local attributes = #source.attributes
  local evaluations = 50000 * math.min(source.rows * attributes / 2000, 100)
  local nanoseconds = 150
    + 30 * math.min(attributes, 15)
    + source.rows * (1 / strata + 1 / 50) / 100
  return evaluations * (nanoseconds / context.threads ^ 0.7 - 40) * 1e-9
end

---@param source ea.Data
---@param chosen any the option `class_weights`
---@return number[]? # by class number, unless they are all 1
local function listed_weights(source, chosen)
  local weights, list, plain = data.class_weights(source, chosen, "upload"), {}, true
  for c, class in ipairs(select(2, data.handle(source, "upload"))) do
    list[c], plain = weights[class], plain and weights[class] == 1
  end
  return not plain and list or nil
end

---Puts a data set on a device, with all its strata.
---@param source ea.Data
---@param options? table
---@return ea.Rows
function rows.upload(source, options)
  local handle, _, classes = data.outline(source, "upload"), data.handle(source, "upload")
  local settings = schema.apply(OPTIONS, options, "upload")
  settings.seed, settings.large_rows = settings.seed or context.seed, rows.LARGE_ROWS
  local choice = settings.device == nil and context.device or settings.device
  if choice == "auto" then
    choice = ({ published = "cuda", scalar = "cpu" })[settings.counting] or choice
  end
  settings.class_weights = listed_weights(source, settings.class_weights)
  local chosen = device.resolve(choice, settings.effort * card_saves(source, settings.strata))
  if source.shared then
    local identity = { settings.seed, settings.strata, settings.levels, settings.copies }
    cluster.check_alike(identity, "upload")
  end
  local uploaded, effective_rows = core.upload(device.handle(chosen), handle, settings)
  device.mention_overflow(chosen)
  local state = { handle = uploaded, whole = handle, classes = classes, device = chosen, lists = 1 }
  state.attributes, state.seed, state.gradient_count = source.attributes, settings.seed, 0
  return object.new(Rows, { device = chosen, effective_rows = effective_rows }, state)
end

---@param value any
---@param caller string
---@return ea.Handle handle
---@return string[] classes
---@return ea.Device device
---@return integer lists
---@return ea.Attribute[] attributes
function rows.handle(value, caller)
  local state = object.state(value, Rows, caller)
  return state.handle, state.classes, state.device, state.lists, state.attributes
end

---For a module that resets the lists in the core, and so must set `lists` here.
---@param value any
---@param caller string
---@return table
function rows.state(value, caller) return object.state(value, Rows, caller) end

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
---@param counts number[]
---@return number total
---@return table<string, number> by_class
local function summed(classes, counts)
  local total = 0
  for _, count in ipairs(counts) do
    total = total + count
  end
  return total, data.by_class(classes, counts)
end

---@param state table
---@param list any
---@param caller string
---@return integer
local function list_number(state, list, caller)
  return schema.argument({ "list", "integer", min = 1, max = state.lists }, list, caller)
end

---How many rows are left, in all and of each class. With a rule, how many of them it matches.
---@param rule? ea.Rule
---@param list? integer 1 if not given
---@return number total
---@return table<string, number> by_class
function Rows:count(rule, list)
  local state = object.state(self, Rows, "count")
  list = list_number(state, list == nil and 1 or list, "count")
  local counts = rule == nil and core.remaining_rows(state.handle, list)
    or core.cover(state.handle, { rule }, { list }, "count", true)
  return summed(state.classes, counts)
end

---The numbers of a list's rows that are left and that a rule matches, in order.
---@param rule ea.Rule|ea.Conditions
---@param list? integer 1 if not given
---@return integer[]
function Rows:matches(rule, list)
  local state = object.state(self, Rows, "matches")
  list = list_number(state, list == nil and 1 or list, "matches")
  return core.matching_rows(state.handle, { rule or false }, list)
end

---@class ea.Slopes
---@field gradient number[] by row: the derivative of the loss by its score, times its weight
---@field curvature? number[] by row: the second derivative, times its weight; 1 if not given

---@type ea.Option[]
local SLOPES = { { "gradient", "any" }, { "curvature", "any" } }

---Gives the rows of each list what a population with `gain` needs. They keep it until they change.
---@param slopes table<integer, ea.Slopes> by list; a list that has none is idle
function Rows:set_gradients(slopes)
  local state = object.state(self, Rows, "set_gradients")
  if type(slopes) ~= "table" or rawget(slopes, "gradient") then
    errors.fail(
      "set_gradients: expected a { gradient = numbers } for each list, in a table by list"
    )
  end
  for list, each in next, slopes do
    list_number(state, list, "set_gradients")
    if not schema.apply(SLOPES, each, "set_gradients").gradient then
      errors.fail("set_gradients: list %d needs a gradient", list)
    end
  end
  state.gradient_count = state.gradient_count + 1
  core.set_gradients(
    state.handle,
    slopes,
    state.seed % 2 ^ 32 * 2 ^ 20 + state.gradient_count % 2 ^ 20
  )
end

---Removes the first list's rows that a rule matches, whatever their class, and counts them.
---@param rule ea.Rule
---@return number total
---@return table<string, number> by_class
function Rows:remove(rule)
  local handle, classes = rows.handle(self, "remove")
  return summed(classes, core.cover(handle, { rule or false }, { 1 }, "remove", true))
end

---Removes from each list's rows those that its rule matches.
---@param rules table<integer, ea.Rule> by list; not every list needs one
function Rows:remove_each(rules)
  local state, listed, owners = object.state(self, Rows, "remove_each"), {}, {}
  if type(rules) ~= "table" then
    errors.fail("remove_each: expected a table of rules by list, got %s", text.show(rules))
  end
  for list, rule in next, rules do
    listed[#listed + 1], owners[#listed + 1] = rule, list_number(state, list, "remove_each")
  end
  core.cover(state.handle, listed, owners, "remove", false)
end

---Tells the core what the rules after each rule predict, going backwards from the default.
---@param state table
---@param lists any
local function note_tails(state, lists)
  if type(lists) ~= "table" or #lists ~= state.lists then
    errors.fail("reset: expected a rule list for each part, got %s", text.show(lists))
  end
  local ahead = {}
  for l, rules in ipairs(lists) do
    core.check_rules(state.whole, rules)
    if rules.default == nil then errors.fail("reset: rule list %d needs a default class", l) end
    local backwards, owners, classes = { { class = rules.default } }, { l }, {}
    for r = #rules, 1, -1 do
      local k = #classes + 1
      backwards[k + 1], owners[k + 1], classes[k] = rules[r], l, rules[r].class
    end
    core.cover(state.handle, backwards, owners, "tail", false)
    ahead[l] = classes
  end
  state.ahead = ahead
end

---Begins anew, with a list for each part. All of the part's rows are left to cover.
---@param parts? (ea.Part|ea.Data)[] one list of all rows if not given
---@param lists? ea.RuleList[] one for each part, for `focus` to go through
function Rows:reset(parts, lists)
  local state = object.state(self, Rows, "reset")
  local selections = { false } ---@type (string|false)[]
  if parts ~= nil and (type(parts) ~= "table" or parts[1] == nil) then
    errors.fail("reset: expected a list of parts, got %s", text.show(parts))
  end
  for l, each in ipairs(parts or {}) do
    selections[l] = part.bytes(each, state.whole, "reset") or false
  end
  core.reset_rows(state.handle, selections)
  state.lists, state.ahead = #selections, nil
  if lists ~= nil then note_tails(state, lists) end
end

---Goes on to the next rule of a list that `reset` was given. Until rows are removed from that list,
---its runs make rules of this rule's class only, and see only the rows left that such a rule would
---turn right or wrong, given the rules after it.
---@param list integer
function Rows:focus(list)
  local state = object.state(self, Rows, "focus")
  list_number(state, list, "focus")
  local class = state.ahead and table.remove(state.ahead[list])
  if not class then errors.fail("focus: list %d has no rule left to go on to", list) end
  core.focus(state.handle, list, data.class_number(state.classes, class, "focus"))
end

---Releases its device memory, once no population needs it.
function Rows:free() core.free((rows.handle(self, "free"))) end

function Rows:__tostring()
  local ok, left = pcall(self.count, self)
  return ok and ("%s on %s"):format(text.count(math.floor(left + 0.5), "row"), self.device)
    or "freed rows"
end

return rows
