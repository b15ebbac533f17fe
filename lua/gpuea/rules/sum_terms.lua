-- Converts between rule sums and the core's terms, which know a rule only by a number.
local tables = require("gpuea.base.tables")

local sum_terms = {}

---The rules that some sums have seen. Equal rules have one number, and the empty rule has 0.
---@class (private) ea.RuleBook
---@field rules table<integer, ea.Conditions>
---@field numbers table<string, integer> by a rule's key
---@field names string[] of the attributes
---@field classes? string[] if there are more than two
---@field positive? string if there are two

---A term of one list. The first of a list is its base.
---@class (private) ea.CoreTerm
---@field rule integer
---@field weight number
---@field attribute? integer
---@field min? number
---@field max? number
---@field centre? number

---The class that a sum scores unless it is told another. Classes are in the order of their text,
---where 10 comes before 2 and -1 before -2, so numbers are compared as numbers.
---@param classes string[]
---@return string?
function sum_terms.positive(classes)
  local first, second = tonumber(classes[1] or ""), tonumber(classes[2] or "")
  return #classes == 2 and first and second and first > second and classes[1] or classes[#classes]
end

---@param attributes ea.Attribute[]
---@param classes string[]
---@param positive? string
---@return ea.RuleBook
function sum_terms.book(attributes, classes, positive)
  return {
    rules = { [0] = {} },
    numbers = { ["{}"] = 0 },
    names = tables.pluck(attributes, "name"),
    classes = #classes > 2 and classes or nil,
    positive = positive,
  }
end

---@param value any
---@return string # the same for equal values, and only for those
local function key_of(value)
  if type(value) == "number" then return ("%a"):format(value) end
  if type(value) ~= "table" then return ("%q"):format(tostring(value)) end
  local parts = {}
  for key, item in pairs(value) do
    parts[#parts + 1] = key_of(key) .. "=" .. key_of(item)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

---@param book ea.RuleBook
---@param rule ea.Conditions
---@return integer
function sum_terms.number(book, rule)
  local key = key_of(rule)
  if not book.numbers[key] then
    book.numbers[key] = #book.rules + 1
    book.rules[#book.rules + 1] = rule
  end
  return book.numbers[key]
end

---@param book ea.RuleBook
---@param numbers integer[]
---@return ea.Conditions[] rules
---@return integer[] numbers each once
function sum_terms.rules(book, numbers)
  local distinct = tables.sorted_keys(tables.positions(numbers))
  return tables.map(distinct, function(number) return book.rules[number] end), distinct
end

---@param a string|integer
---@param b string|integer
---@return boolean
function sum_terms.by_text(a, b) return tostring(a) .. type(a) < tostring(b) .. type(b) end

---@param rule ea.Conditions
---@return ea.Conditions[] # the rule without each of its bounds and nominal conditions in turn
function sum_terms.shorter(rule)
  local variants = {}
  for _, name in ipairs(tables.sorted_keys(rule, sum_terms.by_text)) do
    local condition = rule[name]
    for _, side in ipairs(condition.min and condition.max and { "min", "max" } or { false }) do
      local variant = tables.copy(rule)
      variant[name] = side and { [side] = condition[side], missing = condition.missing } or nil
      variants[#variants + 1] = variant
    end
  end
  return variants
end

---@param book ea.RuleBook
---@param term ea.CoreTerm
---@return table # a term of a rule sum, but for its weight
local function unweighted(book, term)
  local name = book.names[term.attribute]
  return {
    rule = term.rule > 0 and book.rules[term.rule] or nil,
    linear = name and { attribute = name, min = term.min, max = term.max, centre = term.centre },
  }
end

---Terms come in the order in which they were found. Those that weigh nothing are left out.
---@param book ea.RuleBook
---@param lists ea.CoreTerm[][]
---@param unit? number of which every weight is a multiple
---@return ea.RuleSum
function sum_terms.to_sum(book, lists, unit)
  local sum, by_key = { positive = book.positive, unit = unit, base = book.classes and {} }, {}
  for k, terms in ipairs(lists) do
    local class = book.classes and book.classes[k]
    for t, term in ipairs(terms) do
      local weight = unit and math.floor(term.weight / unit + 0.5) or term.weight
      local owner, field = sum, "base"
      if t > 1 and weight ~= 0 then
        local key = key_of({ term.rule, term.attribute, term.min, term.max, term.centre })
        if not by_key[key] then
          by_key[key] = tables.update(unweighted(book, term), { weight = {} })
          sum[#sum + 1] = by_key[key]
        end
        owner, field = by_key[key], "weight"
      end
      if t == 1 or weight ~= 0 then
        if class then
          owner[field][class] = weight
        else
          owner[field] = weight
        end
      end
    end
  end
  return sum
end

---@param book ea.RuleBook
---@param sum ea.RuleSum
---@return ea.CoreTerm[][]
function sum_terms.from_sum(book, sum)
  local attributes, unit = tables.positions(book.names), sum.unit or 1
  return tables.map(book.classes or { false }, function(class)
    local function own(weight) return unit * (class and (weight[class] or 0) or weight) end
    local terms = { { rule = 0, weight = own(sum.base) } }
    for _, term in ipairs(sum) do
      local made = tables.copy(term.linear or {}, { weight = own(term.weight) })
      made.rule, made.attribute =
        sum_terms.number(book, term.rule or {}), attributes[made.attribute]
      if made.weight ~= 0 then terms[#terms + 1] = made end
    end
    return terms
  end)
end

return sum_terms
