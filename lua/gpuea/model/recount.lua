-- Counts a model's rules anew on other rows.
local contents = require("gpuea.model.contents")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")
local scores = require("gpuea.model.scores")
local spellings = require("gpuea.data.spellings")
local sums = require("gpuea.model.sums")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

---@param content ea.ModelContent
---@param source ea.Data
---@return table<string, string> # the model's name for each class of the data set
local function own_names(content, source)
  local names, spell = {}, spellings.speller(content.classes)
  local known = tables.positions(content.classes)
  for _, class in ipairs(source.classes) do
    names[class] = spell(class)
    if source.class_rows[class] > 0 and not known[names[class]] then
      errors.fail("recount: the rows have the class %s, and the model does not", text.show(class))
    end
  end
  return names
end

---@param amounts table<string, number> by the data set's classes
---@param names table<string, string>
---@return table<string, number>
local function renamed(amounts, names)
  local own = {}
  for class, amount in pairs(amounts) do
    local name = names[class] or class
    own[name] = (own[name] or 0) + amount
  end
  return own
end

---@param content ea.ModelContent of a list or an ensemble, which gets the counts
---@param lists ea.RuleList[]
---@param source ea.Data
---@param names table<string, string>
local function count_lists(content, lists, source, names)
  local class_weights, first = {}, content.lists[1][1]
  if first.totals and not source.weights then
    output.notice("recount: the model's training rows had weights, but these all count alike")
  elseif first.weights and not first.totals and not content.class_weights then
    output.notice("recount: the model's file does not record its class weights, so it loses any")
  end
  for class, name in pairs(content.class_weights and names or {}) do
    class_weights[class] = content.class_weights[name]
  end
  contents.count(content, source, class_weights, data.tally(source, lists, "recount"))
  contents.each_rule(content, function(rule)
    for _, key in ipairs({ "rows", "weights", "totals" }) do
      rule[key] = rule[key] and renamed(rule[key], names)
    end
  end)
  content.calibration = scores.calibration(content)
end

---@param content ea.ModelContent
---@param source ea.Data
---@return ea.ModelContent # a copy
return function(content, source)
  data.handle(source, "recount")
  if content.tree then
    errors.fail("recount: a formula has no counts, so an edit needs no recount")
  end
  if (source.task == "regress") ~= (content.classes[1] == nil) then
    errors.fail(
      "recount: expected rows with %s",
      content.classes[1] and "classes" or "a numeric target"
    )
  end
  local copy, names = tables.copy(content), content.classes[1] and own_names(content, source) or {}
  local lists = contents.rule_lists(content, source.attributes, "recount", true)
  local function copied(rules) return tables.map(rules, tables.copy) end
  copy.stale, copy.version = nil, nil
  if content.lists then
    copy.lists = tables.map(content.lists, copied)
    count_lists(copy, lists, source, names)
    return copy
  end
  local counts = sums.tally(lists[1], source)
  copy.terms, copy.rows = copied(content.terms), renamed(counts[#counts], names)
  for t, term in ipairs(copy.terms) do
    term.rows = renamed(counts[t], names)
  end
  return copy
end
