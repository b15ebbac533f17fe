-- What a model knows of its attributes, and finding them and their values in other tables.
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local files = require("gpuea.data.reading.file")
local rule_list = require("gpuea.rules.list")
local spellings = require("gpuea.data.spellings")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local attributes = {}

local PLAIN_BOOLEANS = { ["true"] = true, ["false"] = true }

---@class ea.ModelAttribute
---@field name string
---@field type "numeric"|"nominal"|"date"
---@field values? string[] all that training saw, where the rules alone do not tell enough

---@param value string
---@return boolean
local function is_no_boolean(value) return spellings.truth(value) == nil end

---The training values are kept if a condition lists those that fail, if they must tell whether the
---attribute is boolean, or if one of them would otherwise be taken for missing.
---@param attribute ea.Attribute
---@param named string[] the values that rules name
---@param negated? boolean
---@return ea.ModelAttribute
function attributes.of(attribute, named, negated)
  local values = attribute.values
  local keep = negated
    or not tables.any(named, is_no_boolean)
    or tables.any(values or {}, files.looks_missing)
  return {
    name = attribute.name,
    type = data.type_of(attribute),
    values = keep and values and tables.copy_list(values) or nil,
  }
end

---Without the training values, only true and false are evidence: n may well be a code, and so may
---the F beside a no.
---@param attribute ea.ModelAttribute
---@param named string[] the values that rules name
---@return boolean
function attributes.is_boolean(attribute, named)
  if attribute.values then return spellings.are_booleans(attribute.values) end
  return named[1] ~= nil
    and not tables.any(named, function(value) return not PLAIN_BOOLEANS[value:lower()] end)
end

---@param wanted ea.ModelAttribute[]
---@param present ea.Attribute[] of a data set
---@param caller string
---@return table<string, integer> # the number among `present` of each wanted one, by its name
function attributes.locate(wanted, present, caller)
  local numbers, found = rule_list.numbers(present), {}
  for _, attribute in ipairs(wanted) do
    local name = attribute.name
    local a = numbers[name]
      or numbers[text.normalize(name, "composed")]
      or numbers[text.normalize(name, "decomposed")]
    if not a or data.type_of(present[a]) ~= attribute.type then
      errors.fail("%s: the model needs a %s attribute %s", caller, attribute.type, text.show(name))
    end
    found[name] = a
  end
  return found
end

---@param values string[] of a data set's attribute
---@param boolean boolean
---@return fun(named: string[]): string[] # gives every spelling that it has of those values
function attributes.translator(values, boolean)
  local by_identity = {}
  for _, value in ipairs(values) do
    local identity = spellings.identity(value, boolean)
    by_identity[identity] = by_identity[identity] or {}
    table.insert(by_identity[identity], value)
  end
  return function(named)
    local translated = {}
    for _, value in ipairs(named) do
      for _, spelling in ipairs(by_identity[spellings.identity(value, boolean)] or { value }) do
        translated[#translated + 1] = spelling
      end
    end
    return translated
  end
end

return attributes
