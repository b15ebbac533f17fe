-- The original BioHEL's post-processing. No step lowers the weighted accuracy on the rows given, or
-- adds a rule or a condition. Only swapping can turn a right row wrong, so only it needs weights.
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local rule_list = require("gpuea.rules.list")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")

local refine = {}

local USUAL_ORDER = { "clean", "prune", "cautious-clean", "prune", "swap" }

---One attribute's cells, and what refining needs to know of them.
---@class (private) ea.Facts
---@field cells (number|string|false)[]
---@field values? string[] of a nominal attribute
---@field date? boolean
---@field sorted number[] its numbers, each once
---@field least number
---@field greatest number

---@class (private) ea.Refining
---@field source ea.Data
---@field handle ea.Handle
---@field labels string[] by row
---@field weights number[] by row: its own weight times its class's
---@field facts table<integer, ea.Facts> by attribute, filled as needed

---@param job ea.Refining
---@param a integer
---@return ea.Facts
local function facts_of(job, a)
  if job.facts[a] then return job.facts[a] end
  local attribute, cells, sorted, seen =
    job.source.attributes[a], core.column_cells(job.handle, a), {}, {}
  for _, cell in ipairs(cells) do
    if type(cell) == "number" and not seen[cell] then
      sorted[#sorted + 1], seen[cell] = cell, true
    end
  end
  table.sort(sorted)
  local facts = { cells = cells, values = attribute.values, date = attribute.date, sorted = sorted }
  facts.least, facts.greatest = sorted[1] or math.huge, sorted[#sorted] or -math.huge
  job.facts[a] = facts
  return facts
end

---@param condition table
---@param facts ea.Facts
---@return string[] values of the data that pass it
local function passing(condition, facts)
  local listed, except = tables.positions(condition.except or condition), condition.except ~= nil
  return tables.filter(facts.values, function(value) return (listed[value] ~= nil) ~= except end)
end

-- Cleaning

---@param facts ea.Facts
---@param rows integer[]
---@return any[] cells of those rows that are not missing
local function known_cells(facts, rows)
  local cells = {}
  for _, row in ipairs(rows) do
    cells[#cells + 1] = facts.cells[row] or nil
  end
  return cells
end

---@param facts ea.Facts
---@param bound number inside the data's range
---@param sign integer 1 for an upper bound, and -1 for a lower
---@return number # one that passes the same cells, and lies between two neighbouring values
local function between_neighbours(facts, bound, sign)
  local sorted, low, high = facts.sorted, 1, #facts.sorted
  while high - low > 1 do
    local middle = math.floor((low + high) / 2)
    if sorted[middle] < bound or sign == 1 and sorted[middle] == bound then
      low = middle
    else
      high = middle
    end
  end
  if sign == 1 then return core.threshold(sorted[high], sorted[low], facts.date) end
  return core.threshold(sorted[low], sorted[high], facts.date)
end

---@param facts ea.Facts
---@param right number[] the cells of the correct matches
---@param wrong number[]? those of the others, when cautious
---@param sign integer 1 for the upper bound, and -1 for the lower
---@return number? bound nil to keep the old one
local function tighter(facts, right, wrong, sign)
  local outermost, nearest = -math.huge, math.huge
  for _, cell in ipairs(right) do
    outermost = math.max(outermost, sign * cell)
  end
  if sign * outermost == (sign == 1 and facts.greatest or facts.least) then return nil end
  if not wrong then return between_neighbours(facts, sign * outermost, sign) end
  for _, cell in ipairs(wrong) do
    if sign * cell > outermost then nearest = math.min(nearest, sign * cell) end
  end
  if nearest == math.huge then return nil end
  local round = core.threshold(sign * nearest, sign * outermost, facts.date)
  return between_neighbours(facts, round, sign)
end

---@param condition table
---@param facts ea.Facts
---@param right string[]
---@param wrong string[]?
---@return table condition
local function fewer_values(condition, facts, right, wrong)
  local needed, harmful = tables.positions(right), wrong and tables.positions(wrong)
  local function stays(value) return needed[value] or harmful and not harmful[value] end
  if not condition.except then return tables.filter(condition, stays) end
  local before, except = passing(condition, facts), tables.copy(condition.except)
  for _, value in ipairs(before) do
    if not stays(value) then except[#except + 1] = value end
  end
  table.sort(except)
  local kept = tables.filter(before, stays)
  return #except > #condition.except and #kept <= #except and kept or { except = except }
end

---@param job ea.Refining
---@param rule ea.Rule
---@param cautious boolean shuts out only what has let a wrong row in
local function clean(job, rule, cautious)
  local right_rows, wrong_rows = {}, {}
  for row, decider in ipairs(core.decide(job.handle, { rule }, context.threads)) do
    if decider == 1 then
      table.insert(job.labels[row] == rule.class and right_rows or wrong_rows, row)
    end
  end
  for _, a in ipairs(rule_list.tested(rule, job.source.attributes)) do
    local facts, old = facts_of(job, a), rule[a] --[[@as table]]
    local right, wrong = known_cells(facts, right_rows), nil
    if cautious then wrong = known_cells(facts, wrong_rows) end
    local any_value = not (old.min or old.max or (old.except or old)[1])
    if any_value and not old.missing then right = {} end -- `is not missing` names no value
    if right[1] and not facts.values then
      rule[a] = {
        min = tighter(facts, right, wrong, -1) or old.min,
        max = tighter(facts, right, wrong, 1) or old.max,
      }
    elseif right[1] and #facts.values > 2 then
      rule[a] = fewer_values(old, facts, right, wrong)
    end
    rule[a].missing = old.missing
  end
end

-- Pruning

---@param job ea.Refining
---@param rule ea.Rule
---@return integer
local function wrong_matches(job, rule)
  local wrong = 0
  for c, count in ipairs(core.apply_rules(job.handle, { rule }, context.threads)[1]) do
    if job.source.classes[c] ~= rule.class then wrong = wrong + count end
  end
  return wrong
end

---@param job ea.Refining
---@param rule ea.Rule
local function prune(job, rule)
  local wrong = wrong_matches(job, rule)
  for _, a in ipairs(rule_list.tested(rule, job.source.attributes)) do
    local condition = rule[a]
    rule[a] = nil
    if wrong_matches(job, rule) > wrong then rule[a] = condition end
  end
end

---The first rule with no conditions takes every row that is left, so it becomes the default, and
---the rules after it go. No prediction changes.
---@param rules ea.RuleList changed in place
function refine.fold_catch_all(rules)
  for r, rule in ipairs(rules) do
    if next(rule) == "class" and next(rule, "class") == nil then
      rules.default = rule.class
      for later = #rules, r, -1 do
        rules[later] = nil
      end
      return
    end
  end
end

-- Swapping

---@param first table
---@param second table
---@param facts ea.Facts
---@return number share of the attribute's range or values that passes both conditions
local function overlap(first, second, facts)
  if first.missing == "only" or second.missing == "only" then return 0 end
  if facts.values then
    local other = tables.positions(passing(second, facts))
    local both = tables.filter(passing(first, facts), function(value) return other[value] end)
    return #both / math.max(#facts.values, 1)
  end
  local low = math.max(first.min or -math.huge, second.min or -math.huge, facts.least)
  local high = math.min(first.max or math.huge, second.max or math.huge, facts.greatest)
  -- The numbers are halved because the width of a whole range may overflow.
  return high > low and (high / 2 - low / 2) / (facts.greatest / 2 - facts.least / 2) or 0
end

---@param job ea.Refining
---@param rules ea.RuleList
---@param r integer
---@return integer? # the later rule most like rule `r`, if any is like it at all
local function most_similar(job, rules, r)
  local best, most, attributes = nil, 0, rule_list.tested(rules[r], job.source.attributes)
  for later = r + 1, #rules do
    local similarity = 0
    for _, a in ipairs(attributes) do
      local other = rules[later][a]
      similarity = similarity + (other and overlap(rules[r][a], other, facts_of(job, a)) or 0)
    end
    if similarity > most then
      best, most = later, similarity
    end
  end
  return best
end

---Removes the rules that decide no row.
---@param job ea.Refining
---@param rules ea.RuleList
---@param first integer
---@return integer # how many of the rules before `first` went
local function drop_idle(job, rules, first)
  local decided, before = core.apply_rules(job.handle, rules, context.threads), 0
  for r = #rules, 1, -1 do
    if tables.total(decided[r]) == 0 then
      table.remove(rules, r)
      before = before + (r < first and 1 or 0)
    end
  end
  return before
end

---The sum runs in the order of the rows, so lists that get the same rows right tie exactly.
---@param job ea.Refining
---@param rules ea.RuleList
---@return number # the weight of the rows that they get right
local function right_weight(job, rules)
  local sum = 0
  for row, r in ipairs(core.decide(job.handle, rules, context.threads)) do
    local class = rules[r] and rules[r].class or rules.default
    if class == job.labels[row] then sum = sum + job.weights[row] end
  end
  return sum
end

---@param job ea.Refining
---@param rules ea.RuleList
local function swap(job, rules)
  local right, r = right_weight(job, rules), 1
  drop_idle(job, rules, 1)
  while r < #rules do
    local later, gone = most_similar(job, rules, r), 0
    if later then
      rules[r], rules[later] = rules[later], rules[r]
      local swapped = right_weight(job, rules)
      if swapped >= right then
        right, gone = swapped, drop_idle(job, rules, r + 1)
      else
        rules[r], rules[later] = rules[later], rules[r]
      end
    end
    r = r + 1 - gone
  end
  refine.fold_catch_all(rules)
end

---@param rules ea.RuleList
---@param attributes ea.Attribute[]
---@param by_name boolean
---@return ea.RuleList # a copy, keyed by the attributes' names or numbers
local function rekeyed(rules, attributes, by_name)
  local list = { default = rules.default }
  for r, rule in ipairs(rules) do
    list[r] = { class = rule.class }
    for _, a in ipairs(rule_list.tested(rule, attributes)) do
      local attribute = attributes[a]
      local key = by_name and attribute.name ~= "class" and attribute.name or a
      local condition = tables.copy(rule_list.condition(rule, a, attribute))
      list[r][key], condition.except = condition, condition.except and tables.copy(condition.except)
    end
  end
  return list
end

---Makes a rule list simpler, and no less accurate on these rows. The one given stays as it is.
---@param rules ea.RuleList
---@param source ea.Data
---@param steps? ("clean"|"cautious-clean"|"prune"|"swap")[] in order
---@param options? {class_weights: table<string, number>?}
---@return ea.RuleList
function refine.rules(rules, source, steps, options)
  source = data.unshared(source, "refine")
  local handle = data.handle(source, "refine")
  core.check_rules(handle, rules)
  if steps == nil then steps = USUAL_ORDER end
  for _, step in ipairs(schema.argument({ "steps", "list" }, steps, "refine")) do
    schema.argument({ "step", { "clean", "cautious-clean", "prune", "swap" } }, step, "refine")
  end
  local settings = schema.apply({ { "class_weights", "any" } }, options, "refine")
  local class_weights = data.class_weights(source, settings.class_weights, "refine")
  local labels = core.column_cells(handle, #source.attributes + 1) --[[@as string[] ]]
  local weights = core.row_weights(handle) or {}
  for row, label in ipairs(labels) do
    weights[row] = (weights[row] or 1) * class_weights[label]
  end
  local job = { source = source, handle = handle, labels = labels, weights = weights, facts = {} }
  local refined = rekeyed(rules, source.attributes, false)
  for _, step in ipairs(steps) do
    if step == "swap" then swap(job, refined) end
    for _, rule in ipairs(step ~= "swap" and refined or {}) do
      local improve = step == "prune" and prune or clean
      improve(job, rule, step == "cautious-clean")
    end
  end
  return rekeyed(refined, source.attributes, true)
end

return refine
