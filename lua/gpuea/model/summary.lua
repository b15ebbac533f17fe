-- Describes a model for people: its size, the attributes that it tests most, and its text.
local contents = require("gpuea.model.contents")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local summary = {}

local MOST_SHOWN = 10

---@param content ea.ModelContent
---@return integer lists
---@return integer rules without each list's `else`
---@return integer conditions
function summary.size(content)
  local rules, conditions = -#content.lists, 0
  contents.each_rule(content, function(rule)
    rules, conditions = rules + 1, conditions + #rule.conditions
  end)
  return #content.lists, rules, conditions
end

---@param counts table<integer, integer>
---@return integer[] keys with the greatest count first, and the lesser key first in a tie
local function ranked(counts)
  local function before(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end
  return tables.sorted_keys(counts, before)
end

---@param content ea.ModelContent
---@param base integer greater than any attribute's number
---@return table<integer, integer> alone rules by attribute
---@return table<integer, integer> together rules by pair: base times the first, plus the second
local function count_uses(content, base)
  local numbers, alone, together = rule_list.numbers(content.attributes), {}, {}
  contents.each_rule(content, function(rule)
    local earlier = {}
    for k, clause in ipairs(rule.conditions) do
      local a = numbers[clause.attribute]
      for _, b in ipairs(earlier) do
        local pair = math.min(a, b) * base + math.max(a, b)
        together[pair] = (together[pair] or 0) + 1
      end
      alone[a], earlier[k] = (alone[a] or 0) + 1, a
    end
  end)
  return alone, together
end

---@param content ea.ModelContent
---@return {attribute: string, rules: integer}[] attributes
---@return {attributes: string[], rules: integer}[] pairs
function summary.importance(content)
  local all, base, singles, couples = content.attributes, #content.attributes + 1, {}, {}
  local alone, together = count_uses(content, base)
  for k, a in ipairs(ranked(alone)) do
    singles[k] = { attribute = all[a].name, rules = alone[a] }
  end
  for k, pair in ipairs(ranked(together)) do
    local names = { all[math.floor(pair / base)].name, all[pair % base].name }
    couples[k] = { attributes = names, rules = together[pair] }
  end
  return singles, couples
end

---@param content ea.ModelContent
---@return table<string, integer> # by attribute, the training rows that its rules decide
function summary.rows_by_attribute(content)
  local sums = {}
  contents.each_rule(content, function(rule)
    local decided = tables.total(rule.rows)
    for _, clause in ipairs(rule.conditions) do
      sums[clause.attribute] = (sums[clause.attribute] or 0) + decided
    end
  end)
  return sums
end

---@param uses table[] either result of `importance`
---@param noun string
---@return string # the first few, as a paragraph
local function uses_text(uses, noun)
  if not uses[1] then return "" end
  local lines, width = { "\n\nrules that test each " .. noun }, #tostring(uses[1].rules)
  if #uses > MOST_SHOWN then
    lines[1] = ("%s (the first %d of %d)"):format(lines[1], MOST_SHOWN, #uses)
  end
  for k = 1, math.min(#uses, MOST_SHOWN) do
    local words = tables.map(uses[k].attributes or { uses[k].attribute }, rule_list.name)
    lines[k + 1] = ("  %" .. width .. "d  %s"):format(uses[k].rules, table.concat(words, " and "))
  end
  return table.concat(lines, "\n")
end

---@param content ea.ModelContent
---@return string
local function ensemble_text(content)
  local lists, rules, conditions = summary.size(content)
  local singles, couples = summary.importance(content)
  return ("an ensemble of %d lists, with %s and %s%s%s"):format(
    lists,
    text.count(rules, "rule"),
    text.count(conditions, "condition"),
    uses_text(singles, "attribute"),
    uses_text(couples, "pair")
  )
end

---@param content ea.ModelContent
---@return ea.RuleList[] lists
---@return ea.Attribute[] attributes
local function printable(content)
  local attributes = {}
  for a, attribute in ipairs(content.attributes) do
    local values = attribute.type == "nominal" and {} or nil
    attributes[a] = { name = attribute.name, values = values, date = attribute.type == "date" }
  end
  return contents.rule_lists(content, attributes, "tostring"), attributes
end

---@param content ea.ModelContent
---@return string[][] # for each list, the conditions of each rule but the `else`
function summary.condition_texts(content)
  local lists, attributes = printable(content)
  local function joined(rule)
    return table.concat(rule_list.condition_texts(rule, attributes), " and ")
  end
  return tables.map(lists, function(rules) return tables.map(rules, joined) end)
end

---Its rules, each with the training rows that it decides and the share of those that it gets right.
---@param content ea.ModelContent
---@return string
local function list_text(content)
  local lists, attributes = printable(content)
  local lines = rule_list.lines(lists[1], attributes)
  for r, rule in ipairs(content.lists[1]) do
    local rows = tables.total(rule.rows)
    local share = rows > 0 and (", %.1f%%"):format(100 * (rule.rows[rule.class] or 0) / rows) or ""
    lines[r] = ("%s  # %s%s"):format(lines[r], text.count(rows, "row"), share)
  end
  return table.concat(lines, "\n")
end

---@param content ea.ModelContent
---@return string
function summary.text(content) return (content.lists[2] and ensemble_text or list_text)(content) end

return summary
