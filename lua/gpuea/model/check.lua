-- Checks of what a model file holds, which may be anything at all.
local dates = require("gpuea.data.dates")
local errors = require("gpuea.base.errors")
local formulas = require("gpuea.model.formula")
local kinds = require("gpuea.model.kinds")
local staleness = require("gpuea.model.staleness")
local sums = require("gpuea.model.sums")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local thresholds = require("gpuea.model.thresholds")

local check = {}

local LARGEST_AMOUNT = 2 ^ 53

local KEYS = text.word_set(
  "format version kind target classes attributes missing "
    .. "class_weights threshold calibration checksum"
)
local LIST_KEYS = text.word_set("rules lists")
local OWN_KEYS = {
  sum = text.word_set("positive rows unit base terms"),
  formula = text.word_set("formula fills otherwise"),
}
local TERM_KEYS = text.word_set("weight linear conditions rows")

local FIELDS = {
  numeric = { attribute = "string", missing = "boolean", min = "number", max = "number" },
  date = { attribute = "string", missing = "boolean", min = "number", max = "number" },
  nominal = { attribute = "string", missing = "boolean", values = "table", except = "table" },
}

---What the rules are checked against.
---@class (private) ea.Declared
---@field version integer
---@field flat boolean it has one list, as `rules`, with a count for every class
---@field classes string[]
---@field numbers table<string, integer> of the classes
---@field types table<string, string> by attribute
---@field weighted? boolean whether the rules so far have weights

---@param holds any
---@param format string what is wrong otherwise
---@param ... any
local function expect(holds, format, ...)
  if not holds then errors.fail(format, ...) end
end

---@param value any
---@param kind string of its items
---@return boolean
local function is_list(value, kind)
  for key, item in pairs(type(value) == "table" and value or { x = 0 }) do
    if type(key) ~= "number" or type(item) ~= kind then return false end
  end
  return true
end

---@param clause table
---@param declared ea.Declared
---@param place string
local function check_clause(clause, declared, place)
  local name = clause.attribute
  local fields = FIELDS[declared.types[name or false]]
  if not fields then errors.fail("%s: %s is not among the attributes", place, text.show(name)) end
  if clause.missing == "only" and declared.version >= 3 then
    local alone = #tables.sorted_keys(clause) == 2
    return expect(alone, '%s: %s: "missing": "only" takes no bounds or values', place, name)
  end
  for _, side in ipairs(fields == FIELDS.date and { "min", "max" } or {}) do
    clause[side] = type(clause[side]) == "string" and dates.parse(clause[side]) or clause[side]
  end
  for key, value in pairs(clause) do
    if type(value) ~= fields[key] or fields[key] == "table" and not is_list(value, "string") then
      errors.fail("%s: %s: a bad %s", place, name, text.show(key))
    end
  end
  local one_list = not clause.values ~= not clause.except
  expect(
    fields ~= FIELDS.nominal or one_list,
    "%s: %s: expected either values or except",
    place,
    name
  )
end

---@param class any
---@param declared ea.Declared
---@param place string
local function check_class(class, declared, place)
  if not declared.numbers[class or false] then
    errors.fail("%s: %s is not among the classes", place, text.show(class))
  end
end

---@param amounts any
---@param key "rows"|"weights"|"totals"
---@param declared ea.Declared
---@param place string
local function check_amounts(amounts, key, declared, place)
  expect(type(amounts) == "table", "%s: expected %s by class", place, key)
  for class, amount in pairs(amounts) do
    check_class(class, declared, place)
    local fits = type(amount) == "number" and amount >= 0 and amount <= LARGEST_AMOUNT
    expect(fits or key == "rows", "%s: a weight is not a number from 0 to 2^53", place)
    expect(
      key ~= "rows" or fits and amount % 1 == 0,
      "%s: a count of rows is not a whole number",
      place
    )
  end
end

---A file with `rules` has a count for every class, in their order, and no weights.
---@param rule table
---@param classes string[]
---@param place string
local function upgrade(rule, classes, place)
  local counts = rule.rows
  local complete = is_list(counts, "number") and #counts == #classes
  expect(complete, "%s: expected a count of rows for each class", place)
  rule.rows, rule.weights, rule.totals = {}, nil, nil
  for c, count in ipairs(counts) do
    if count ~= 0 then rule.rows[classes[c]] = count end
  end
end

---@param conditions any
---@param declared ea.Declared
---@param place string
local function check_conditions(conditions, declared, place)
  local seen = {}
  expect(is_list(conditions, "table"), "%s: expected a list of conditions", place)
  for _, clause in ipairs(conditions) do
    check_clause(clause, declared, place)
    expect(not seen[clause.attribute], "%s: two conditions on %s", place, clause.attribute)
    seen[clause.attribute] = true
  end
end

---@param rule table
---@param declared ea.Declared
---@param place string
local function check_rule(rule, declared, place)
  if declared.flat then upgrade(rule, declared.classes, place) end
  check_class(rule.class, declared, place)
  check_amounts(rule.rows, "rows", declared, place)
  local weighted = rule.weights ~= nil
  expect(declared.weighted ~= not weighted, "%s: only some rules have weights", place)
  declared.weighted = weighted
  if weighted then check_amounts(rule.weights, "weights", declared, place) end
  if declared.version < 3 then rule.totals = nil end
  if rule.totals ~= nil then check_amounts(rule.totals, "totals", declared, place) end
  check_conditions(rule.conditions, declared, place)
end

---@param list any
---@param declared ea.Declared
---@param prefix string for messages
local function check_list(list, declared, prefix)
  expect(is_list(list, "table") and list[1], "%sexpected a list of rules", prefix)
  for r, rule in ipairs(list) do
    check_rule(rule, declared, prefix .. "rule " .. r)
  end
  expect(not list[#list].conditions[1], "%sthe last rule has conditions", prefix)
end

---@param document table
---@return ea.Declared
local function declared_in(document)
  expect(type(document.target) == "string", "the target is missing")
  expect(is_list(document.classes, "string"), "expected a list of classes")
  expect(is_list(document.attributes, "table"), "expected a list of attributes")
  expect(is_list(document.missing or {}, "string"), "expected a list of words for missing")
  local numbers, types = tables.positions(document.classes), {}
  for c, class in ipairs(document.classes) do
    expect(numbers[class] == c, "the class %s is there twice", text.show(class))
  end
  for a, attribute in ipairs(document.attributes) do
    local named = type(attribute.name) == "string" and not types[attribute.name]
    expect(
      named and FIELDS[attribute.type or false],
      "attribute %d: expected a new name and a type",
      a
    )
    local listed = attribute.values == nil or is_list(attribute.values, "string")
    expect(listed, "attribute %d: expected a list of values", a)
    types[attribute.name] = attribute.type
  end
  return {
    version = document.version,
    flat = document.version == 1 or document.version >= 3 and document.lists == nil,
    classes = document.classes,
    numbers = numbers,
    types = types,
  }
end

---A sum's counts may be left out, as nothing depends on them.
---@param rows any
---@param declared ea.Declared
---@param place string
---@return table<string, integer>
local function counted_rows(rows, declared, place)
  if rows == nil then return {} end
  if declared.classes[1] then
    check_amounts(rows, "rows", declared, place)
    return rows
  end
  local whole = type(rows) == "number" and rows >= 0 and rows <= LARGEST_AMOUNT and rows % 1 == 0
  expect(whole, "%s: a count of rows is not a whole number", place)
  return { [""] = rows }
end

---@param document table
---@param declared ea.Declared
---@return ea.ModelContent
local function sum_in(document, declared)
  local content = sums.start(document, declared.classes, "")
  local function find(name) return declared.types[name] and name, declared.types[name] end
  content.rows = counted_rows(document.rows, declared, "rows")
  expect(is_list(document.terms, "table"), "expected a list of terms")
  for t, term in ipairs(document.terms) do
    local place = "rule " .. t
    for key in pairs(term) do
      expect(TERM_KEYS[key], "%s: an unknown key %s", place, text.show(key))
    end
    check_conditions(term.conditions, declared, place)
    content.terms[t] = {
      conditions = term.conditions,
      weights = sums.weights(term.weight, declared.classes, place .. ": weight"),
      linear = term.linear ~= nil and sums.linear(term.linear, find, place .. ": linear") or nil,
      rows = counted_rows(term.rows, declared, place),
    }
  end
  return content
end

---@param document table
---@param declared ea.Declared
---@return ea.ModelContent
local function lists_in(document, declared)
  local lists = declared.flat and { document.rules or false } or document.lists
  expect(type(lists) == "table" and lists[1] ~= nil, "expected a list of rule lists")
  for l, list in ipairs(lists) do
    check_list(list, declared, declared.flat and "" or ("list %d: "):format(l))
  end
  return { kind = lists[2] and "ensemble" or "list", classes = declared.classes, lists = lists }
end

---@param given any
---@param declared ea.Declared
---@return table<string, number>
local function class_weights_in(given, declared)
  local weights = {}
  expect(type(given) == "table", "class_weights: expected weights by class")
  for class, weight in pairs(given) do
    check_class(class, declared, "class_weights")
    expect(
      type(weight) == "number" and weight >= 0,
      "class_weights: %s: expected at least 0",
      class
    )
  end
  for _, class in ipairs(declared.classes) do
    weights[class] = given[class] or 1
  end
  expect(next(weights), "class_weights: there are no classes")
  return weights
end

local CALIBRATED_BY = { list = { "smoothing", 1e-6, 1e9 }, ensemble = { "power", 0.1, 10 } }

---@param given any
---@param kind string
---@return ea.Calibration
local function calibration_in(given, kind)
  expect(CALIBRATED_BY[kind], "calibration: a rule sum has none")
  local key, min, max = unpack(CALIBRATED_BY[kind])
  local value = type(given) == "table" and given[key]
  local fits = type(value) == "number" and value >= min and value <= max
  expect(fits, "calibration: %s: expected a number from %g to %g", key, min, max)
  return { [key] = value }
end

---@param document table
---@param kind string
local function check_keys(document, kind)
  local known = tables.copy(KEYS, OWN_KEYS[kind] or LIST_KEYS)
  for _, key in ipairs(tables.sorted_keys(document)) do
    if not known[key] then
      local hint = text.suggest(tostring(key), tables.sorted_keys(known))
      errors.fail("an unknown key %s%s", text.show(key), hint)
    end
  end
end

---A formula has no counts, so it needs no checksum, and any edit is as good as the original.
---@param document table
---@return ea.ModelContent
local function formula_in(document)
  check_keys(document, "formula")
  for _, key in ipairs({ "classes", "class_weights", "threshold", "calibration", "checksum" }) do
    expect(document[key] == nil, "%s: a formula has none", key)
  end
  document.classes = {}
  declared_in(document)
  return formulas.read(document)
end

---Reads what version 3 adds for every kind.
---@param content ea.ModelContent
---@param document table
---@param declared ea.Declared
local function add_settings(content, document, declared)
  check_keys(document, content.kind)
  content.stale = document.checksum ~= staleness.checksum(content) or nil
  if document.class_weights ~= nil then
    content.class_weights = class_weights_in(document.class_weights, declared)
  end
  -- An ensemble that is cut down to one list by hand has lost the use of its calibration.
  if document.calibration ~= nil and document.kind == content.kind then
    content.calibration = calibration_in(document.calibration, content.kind)
  end
  if document.threshold ~= nil then
    expect(content.kind ~= "list", "threshold: a single list has none, as its rules name the class")
    content.threshold = thresholds.read(content, document.threshold, "threshold")
  end
end

---Raises an error that says what is wrong with a file, unless it is sound.
---@param document table of a known version; it becomes part of the result
---@return ea.ModelContent
function check.content(document)
  -- The first files of version 3 differed from version 2 only by their dates.
  local recent = document.version >= 3 and (document.kind or document.checksum) ~= nil
  if recent then
    local form = "kind: expected list, ensemble, sum or formula, got %s"
    expect(tables.positions(kinds.NAMES)[document.kind or false], form, text.show(document.kind))
  end
  if recent and document.kind == "formula" then return formula_in(document) end
  local is_sum = recent and document.kind == "sum"
  if is_sum and document.classes == nil then document.classes = {} end
  local declared = declared_in(document)
  local content = (is_sum and sum_in or lists_in)(document, declared)
  content.target, content.attributes = document.target, document.attributes
  content.missing, content.version = document.missing, document.version
  if recent then add_settings(content, document, declared) end
  return content
end

return check
