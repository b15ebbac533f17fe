-- Models as JSON files. docs/models.md has the format.
local core = require("gpuea.core")
local errors = require("gpuea.errors")
local json = require("gpuea.json")
local text = require("gpuea.text")

local file = {}

local FORMAT, VERSION = "gpuea model", 1

---@class ea.Clause
---@field attribute string
---@field min? number
---@field max? number
---@field values? string[] that pass
---@field except? string[] that fail
---@field missing? boolean

---The last has no conditions: it is the `else`.
---@class ea.ModelRule
---@field conditions ea.Clause[]
---@field class string
---@field rows integer[] the training rows of each class that it decides

---@class ea.ModelContent
---@field target string
---@field classes string[]
---@field attributes {name: string, type: "numeric"|"nominal"}[] those that the rules use
---@field rules ea.ModelRule[]

---Visits every nominal value that a rule names, in order.
---@param content ea.ModelContent
---@param visit fun(attribute: string, value: string)
function file.each_value(content, visit)
  for _, rule in ipairs(content.rules) do
    for _, clause in ipairs(rule.conditions) do
      for _, value in ipairs(clause.values or clause.except or {}) do
        visit(clause.attribute, value)
      end
    end
  end
end

---JSON holds only Unicode, so other text would come back as different bytes.
---@param value any a text, or a table with texts at any depth
function file.check_texts(value)
  for _, item in pairs(type(value) == "table" and value or {}) do
    file.check_texts(item)
  end
  if
    type(value) == "string"
    and value:find("[\128-\255]")
    and not core.read_json("[" .. text.quote(value) .. "]")
  then
    errors.fail(
      "a model holds only UTF-8, but the data has %s: save it as UTF-8",
      json.encode(value)
    )
  end
end

---Fails unless a model could be saved there, without the loss of a file of another kind.
---@param path string
function file.check_path(path)
  core.replace_file(path)
  local old = io.open(path, "rb")
  local start = old and old:read(4096)
  if old then old:close() end
  if start and not start:find('^%W*{.*"format"%s*:%s*' .. text.quote(FORMAT)) then
    errors.fail("%s exists and is not a model, so it is left as it is", path)
  end
end

---A line a rule, so that people can read and compare the files.
---@param path string
---@param content ea.ModelContent
function file.write(path, content)
  local function lines(list)
    local encoded = {}
    for i, item in ipairs(list) do
      encoded[i] = "\n    " .. json.encode(item)
    end
    return "[" .. table.concat(encoded, ",") .. "\n  ]"
  end
  local form = '{\n  "format": %s,\n  "version": %d,\n  "target": %s,\n  "classes": %s,\n'
    .. '  "attributes": %s,\n  "rules": %s\n}\n'
  local written = form:format(
    json.encode(FORMAT),
    VERSION,
    json.encode(content.target),
    json.encode(content.classes),
    lines(content.attributes),
    lines(content.rules)
  )
  file.check_texts(content)
  file.check_path(path)
  core.replace_file(path, written)
end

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

local FIELDS = {
  numeric = { attribute = "string", missing = "boolean", min = "number", max = "number" },
  nominal = { attribute = "string", missing = "boolean", values = "table", except = "table" },
}

---@param clause table
---@param types table<string, string> by attribute
---@param place string
local function check_clause(clause, types, place)
  local fields = FIELDS[types[clause.attribute or false]]
  expect(fields, "%s: %s is not among the attributes", place, text.show(clause.attribute))
  for key, value in pairs(clause) do
    local right = type(value) == fields[key]
      and (fields[key] ~= "table" or is_list(value, "string"))
    expect(right, "%s: %s: a bad %s", place, clause.attribute, text.show(key))
  end
  expect(
    fields == FIELDS.numeric or not clause.values ~= not clause.except,
    "%s: %s: expected either values or except",
    place,
    clause.attribute
  )
end

---@param rule table
---@param place string
---@param types table<string, string>
---@param classes string[]
local function check_rule(rule, place, types, classes)
  local known, seen = false, {}
  expect(
    is_list(rule.rows, "number") and #rule.rows == #classes,
    "%s: expected a count of rows for each class",
    place
  )
  for c, class in ipairs(classes) do
    known = known or class == rule.class
    expect(
      rule.rows[c] >= 0 and rule.rows[c] % 1 == 0,
      "%s: a count of rows is not a whole number",
      place
    )
  end
  expect(known, "%s: %s is not among the classes", place, text.show(rule.class))
  expect(is_list(rule.conditions, "table"), "%s: expected a list of conditions", place)
  for _, clause in ipairs(rule.conditions) do
    check_clause(clause, types, place)
    expect(not seen[clause.attribute], "%s: two conditions on %s", place, clause.attribute)
    seen[clause.attribute] = true
  end
end

---@param content table
local function check(content)
  local types = {}
  expect(type(content.target) == "string", "the target is missing")
  expect(is_list(content.classes, "string"), "expected a list of classes")
  expect(is_list(content.attributes, "table"), "expected a list of attributes")
  for a, attribute in ipairs(content.attributes) do
    local named = type(attribute.name) == "string" and not types[attribute.name]
    expect(
      named and FIELDS[attribute.type or false],
      "attribute %d: expected a new name and a type",
      a
    )
    types[attribute.name] = attribute.type
  end
  expect(is_list(content.rules, "table") and content.rules[1], "expected a list of rules")
  for r, rule in ipairs(content.rules) do
    check_rule(rule, "rule " .. r, types, content.classes)
  end
  expect(not content.rules[#content.rules].conditions[1], "the last rule has conditions")
end

---@param path string
---@return ea.ModelContent
function file.read(path)
  local handle, problem = io.open(path, "rb")
  if not handle then error("cannot read " .. problem, 0) end
  local written, unreadable = handle:read("*a")
  handle:close()
  expect(written, "cannot read %s: %s", path, unreadable)
  local parsed, content, line, cause = pcall(core.read_json, (written:gsub("^\239\187\191", "")))
  expect(parsed, "%s: not a model: %s", path, content)
  expect(content, "%s:%s: not a model, or a damaged one: %s", path, line, cause)
  expect(
    content.format == FORMAT and type(content.version) == "number",
    "%s: not a gpuea model",
    path
  )
  expect(
    content.version == VERSION,
    "%s: this gpuea reads models of version %d, but that is of version %s: upgrade gpuea",
    path,
    VERSION,
    text.show(content.version)
  )
  local sound, damage = pcall(check, content)
  expect(sound, "%s: the model is damaged: %s", path, damage)
  return content
end

return file
