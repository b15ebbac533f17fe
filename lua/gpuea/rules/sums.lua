-- Rule sums that are being fitted, many at once, to the rows of one upload.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local part = require("gpuea.data.part")
local rows = require("gpuea.rules.rows")
local schema = require("gpuea.base.schema")
local sum_terms = require("gpuea.rules.sum_terms")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local sums = {}

local TRENDS = { up = 1, down = -1 }

---@class ea.Sums
---@field lists integer that each sum has: one, or one for each of more than two classes
local Sums = object.class("rule sums")

---@class ea.SumPlan
---@field train? ea.Part|ea.Data the rows to fit; all if not given
---@field test? ea.Part the rows to measure it on
---@field ridge? number the precision of a normal prior on each weight; 1 if not given

---@class ea.SumLoss
---@field terms integer
---@field train_loss number the rows' total of log loss or squared error, times their weights
---@field train_weight number
---@field test_loss number
---@field test_weight number

-- stylua: ignore
---@type ea.Option[]
local OPTIONS = {
  { "max_rules", "integer", default = 100, min = 0, max = 1000, help = "terms in a sum" },
  { "linear", "boolean", default = true, help = "whether there may be linear terms" },
  { "monotone", "any", default = {}, help = 'a table from numeric attributes to "up" or "down"' },
  { "positive", "string",
    help = "of two classes, the one whose log odds are summed (default: the later or greater)" },
  { "seed", "integer", min = 0, help = "for rounding the gradients (default: --seed)" },
}

---@type ea.Option[]
local PLAN = {
  { "train", "any" },
  { "test", "any" },
  { "ridge", "number", default = 1, min = 1e-9, max = 1e9 },
}

---@param plans any
---@param whole ea.Handle
---@return table[] # as the core takes them
local function checked_plans(plans, whole)
  if type(plans) ~= "table" or plans[1] == nil then
    errors.fail("sums: expected a list with a table for each sum, got %s", text.show(plans))
  end
  return tables.map(plans, function(given)
    local plan = schema.apply(PLAN, given, "sums")
    local test = plan.test ~= nil and part.bytes(plan.test, whole, "sums")
    if test == nil then errors.fail("sums: test: expected a part, got the whole data set") end
    plan.train, plan.test = plan.train ~= nil and part.bytes(plan.train, whole, "sums"), test
    return plan
  end)
end

---@param settings {monotone: any, positive: string?}
---@param attributes ea.Attribute[]
---@param classes string[]
---@return string? # what is wrong with these two options, starting with the name of one
function sums.problem(settings, attributes, classes)
  local monotone, names = settings.monotone, tables.pluck(attributes, "name")
  if settings.positive and #classes ~= 2 then
    return "positive: this is for a target with two classes"
  elseif settings.positive and not tables.positions(classes)[settings.positive] then
    return ("positive: no row has the class %s"):format(text.show(settings.positive))
  elseif type(monotone) ~= "table" then
    return ('monotone: expected a table such as { age = "up" }, got %s'):format(text.show(monotone))
  end
  for _, name in ipairs(tables.sorted_keys(monotone, sum_terms.by_text)) do
    local attribute, shown = attributes[tables.positions(names)[name]], text.show(name)
    if not attribute then
      return ("monotone: there is no attribute %s%s"):format(
        shown,
        text.suggest(tostring(name), names)
      )
    elseif attribute.values then
      return ("monotone: %s is nominal, so its values have no order"):format(shown)
    elseif not TRENDS[monotone[name]] then
      return ("monotone: %s: expected up or down, got %s"):format(shown, text.show(monotone[name]))
    elseif #classes > 2 then
      return ("monotone: %d classes have no order: this needs two, or a numeric target"):format(
        #classes
      )
    end
  end
  return nil
end

---Starts a sum for each plan, with only its base. The rows get new lists, those of each sum in
---turn, and must not be reset or removed while the sums are in use.
---@param source ea.Rows
---@param plans ea.SumPlan[]
---@param options? table
---@return ea.Sums
function sums.new(source, plans, options)
  local handle, classes, _, _, attributes = rows.handle(source, "sums")
  local settings, uploaded = schema.apply(OPTIONS, options, "sums"), rows.state(source, "sums")
  local problem = sums.problem(settings, attributes, classes)
  if problem then errors.fail("sums: %s", problem) end
  local positive = settings.positive or sum_terms.positive(classes)
  settings.positive = tables.positions(classes)[positive]
  settings.trends = tables.map(
    attributes,
    function(attribute) return TRENDS[settings.monotone[attribute.name]] or 0 end
  )
  local lists = #classes > 2 and #classes or 1
  local state = {
    handle = core.sums(handle, checked_plans(plans, uploaded.whole), settings),
    count = #plans,
    lists = lists,
    seed = settings.seed or context.seed,
    book = sum_terms.book(attributes, classes, #classes == 2 and positive or nil),
  }
  uploaded.lists = #plans * lists
  return object.new(Sums, { lists = lists }, state)
end

---Gives the rows' lists the gradients of the sums as they are now.
---@return ea.Goal[] # for a rule population with `gain`
function Sums:set_gradients()
  local state = object.state(self, Sums, "set_gradients")
  state.seed = (state.seed + 2 ^ 32 + 1) % 2 ^ 53
  return core.set_sum_gradients(state.handle, state.seed)
end

---Makes rules candidates for the next term, each as it is and without each of its tests.
---@param candidates table<integer, {rule: ea.Conditions}[]> by list, as from `population:fittest`
function Sums:propose(candidates)
  local state, by_list = object.state(self, Sums, "propose"), {}
  for l = 1, state.count * state.lists do
    by_list[l] = {}
    for _, candidate in ipairs(candidates[l] or {}) do
      for _, rule in ipairs(sum_terms.shorter(candidate.rule)) do
        table.insert(by_list[l], sum_terms.number(state.book, rule))
      end
      table.insert(by_list[l], sum_terms.number(state.book, candidate.rule))
    end
  end
  core.define_sum_rules(state.handle, sum_terms.rules(state.book, tables.joined(by_list)))
  core.propose_rules(state.handle, by_list)
end

---Adds the most promising linear terms to the candidates: overall, within the candidates' rules,
---and within some of the terms' rules.
function Sums:propose_linear()
  core.step_sums(object.state(self, Sums, "propose_linear").handle, "propose_linear")
end

---Adds to each list the candidate that lowers the loss most for its length, and forgets the others.
function Sums:add_best() core.step_sums(object.state(self, Sums, "add_best").handle, "add_best") end

---Fits all weights again, by Newton's method.
function Sums:refit() core.step_sums(object.state(self, Sums, "refit").handle, "refit") end

---Drops a term that the newest has made all but useless, and the weakest beyond `max_rules`.
function Sums:prune() core.step_sums(object.state(self, Sums, "prune").handle, "prune") end

---Measures a sum, after fitting its weights if they are stale.
---@param sum integer
---@return ea.SumLoss
function Sums:loss(sum) return core.measure_sum(object.state(self, Sums, "loss").handle, sum) end

---Leaves a sum as it is, or with `false` takes it up again. The GA skips its lists meanwhile.
---@param sum integer
---@param paused? boolean
function Sums:pause(sum, paused)
  core.pause_sum(object.state(self, Sums, "pause").handle, sum, paused ~= false)
end

---@param outputs table[][]
---@return number # the size of the greatest weight but the bases
local function greatest_weight(outputs)
  local most = 0
  for _, terms in ipairs(outputs) do
    for t = 2, #terms do
      most = math.max(most, math.abs(terms[t].weight))
    end
  end
  return most
end

---A sum as `ea.model` takes it. Its weights are rounded to the digits that the rows support.
---@param sum integer
---@param points? integer make them whole numbers instead, none of them greater than this
---@return ea.RuleSum
function Sums:get(sum, points)
  local state = object.state(self, Sums, "get")
  local outputs, unit = core.read_sum(state.handle, sum, 0), nil
  local wanted = points
    and greatest_weight(outputs)
      / schema.argument({ "points", "integer", min = 1 }, points, "get")
  while wanted and wanted > 0 do
    unit = tonumber(("%.2g"):format(wanted)) --[[@as number]]
    outputs = core.read_sum(state.handle, sum, unit)
    wanted = greatest_weight(outputs) > (points + 0.5) * unit and wanted * 1.05 or nil
  end
  return sum_terms.to_sum(state.book, outputs, unit)
end

---Replaces a sum's terms by those of one that `get` gave. `refit` then fits them to its own rows.
---@param sum integer
---@param terms ea.RuleSum
function Sums:set(sum, terms)
  local state = object.state(self, Sums, "set")
  local outputs = sum_terms.from_sum(state.book, terms)
  core.define_sum_rules(
    state.handle,
    sum_terms.rules(state.book, tables.pluck(tables.joined(outputs), "rule"))
  )
  core.write_sum(state.handle, sum, outputs)
end

---Releases its memory. The collector does the same, but later.
function Sums:free() core.free(object.state(self, Sums, "free").handle) end

function Sums:__tostring()
  local count = object.state(self, Sums, "tostring").count
  return text.count(count, "rule sum")
end

return sums
