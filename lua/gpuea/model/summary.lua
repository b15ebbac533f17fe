-- Describes a model for people: its size, the attributes that it tests most, and its text.
local contents = require("gpuea.model.contents")
local formula_tree = require("gpuea.model.formula.tree")
local kinds = require("gpuea.model.kinds")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local summary = {}

---@param content ea.ModelContent
---@return integer lists 1 for a sum
---@return integer rules without each list's `else`, or the terms of a sum
---@return integer conditions
function summary.size(content)
  local tree = content.tree
  if tree then return 1, #formula_tree.terms(tree), formula_tree.size(tree) end
  local rules, conditions = content.lists and -#content.lists or 0, 0
  contents.each_rule(content, function(rule)
    rules, conditions = rules + 1, conditions + #rule.conditions
  end)
  return #contents.groups(content), rules, conditions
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
    for k, name in ipairs(contents.names_in(rule)) do
      local a = numbers[name]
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
---@return table<string, integer> # by attribute, the training rows that its rules decide or match
function summary.rows_by_attribute(content)
  local sums = {}
  contents.each_rule(content, function(rule)
    local decided = content.stale and 0 or tables.total(rule.rows)
    for _, name in ipairs(contents.names_in(rule)) do
      sums[name] = (sums[name] or 0) + decided
    end
  end)
  return sums
end

---@param rule ea.Rule
---@param attributes ea.Attribute[]
---@param parts string[] its conditions, which get the words that versions 1 and 2 are printed in
local function use_released_words(rule, attributes, parts)
  for k, a in ipairs(rule_list.tested(rule, attributes)) do
    local test = attributes[a].values and " not in {}" or " >= -inf"
    parts[k] = parts[k]:gsub(" is not missing$", test)
  end
end

---@param content ea.ModelContent
---@return ea.RuleList[] lists
---@return ea.Attribute[] attributes
function summary.printable(content)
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
  local lists, attributes = summary.printable(content)
  local function joined(rule)
    local parts = rule_list.condition_texts(rule, attributes)
    if content.version and content.version < 3 then use_released_words(rule, attributes, parts) end
    return table.concat(parts, " and ")
  end
  return tables.map(lists, function(rules) return tables.map(rules, joined) end)
end

---@param content ea.ModelContent of a list or an ensemble
---@return string[][] # for each list, each rule as it is printed, without its counts
function summary.rule_texts(content)
  local texts = summary.condition_texts(content)
  contents.each_rule(content, function(rule, l, r)
    local test, class = texts[l][r], rule_list.word(rule.class)
    texts[l][r] = test and ("if %s then %s"):format(test == "" and "true" or test, class)
      or "else " .. class
  end)
  return texts
end

---Adds to each rule the training rows that it decides, and the share of those that it gets right.
---@param content ea.ModelContent of a list or an ensemble
---@return string[][] # for each list, its lines
function summary.counted_texts(content)
  local texts = summary.rule_texts(content)
  if content.stale then return texts end
  contents.each_rule(content, function(rule, l, r)
    local rows = tables.total(rule.rows)
    local share = rows > 0 and (", %.1f%%"):format(100 * (rule.rows[rule.class] or 0) / rows) or ""
    texts[l][r] = ("%s  # %s%s"):format(texts[l][r], text.count(rows, "row"), share)
  end)
  return texts
end

---@param content ea.ModelContent of an ensemble
---@return string # a paragraph for each list, whose rules have the numbers that `predict` gives
function summary.every_list(content)
  local pieces = {}
  for l, lines in ipairs(summary.counted_texts(content)) do
    for r, line in ipairs(lines) do
      pieces[#pieces + 1] = ("%s\n%d:%d  %s"):format(r == 1 and "\n" or "", l, r, line)
    end
  end
  return table.concat(pieces)
end

---@param content ea.ModelContent
---@return string
function summary.text(content) return kinds.of(content).text(content) end

return summary
