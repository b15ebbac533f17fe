-- How an export must read the cell of each attribute, so as to see it as `predict` does.
local contents = require("gpuea.model.contents")
local files = require("gpuea.data.reading.file")
local model_attributes = require("gpuea.model.attributes")
local spellings = require("gpuea.data.spellings")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local warnings = require("gpuea.data.reading.warnings")

local cells = {}

---@class ea.ExportCell
---@field name string
---@field type "numeric"|"nominal"|"date"
---@field boolean boolean it is nominal, and is compared in lower case
---@field named string[] the values that rules name
---@field whole boolean all its values that the model knows are whole numbers
---@field words string[] the texts that mean missing; one that training had as a value does not
---@field sentinels number[] the numbers that mean missing
---@field code string its expression, which the export sets

---@param values string[]
---@param unwanted string[]
---@return string[] # each once
local function without(values, unwanted)
  local kept, seen = {}, tables.positions(unwanted)
  for i, value in ipairs(values) do
    if not seen[value] then kept[#kept + 1] = value end
    seen[value] = i
  end
  return kept
end

---@param content ea.ModelContent
---@return string[] anywhere the texts that mean missing
---@return string[] among_numbers likewise in a numeric or date column, in any letter case
---@return number[] sentinels those of the first that are numbers
function cells.missing(content)
  local anywhere, among_numbers = files.missing_words(content.missing)
  local sentinels = {}
  for _, word in ipairs(anywhere) do
    sentinels[#sentinels + 1] = warnings.plain_number(word)
  end
  return without(tables.joined({ { "" }, anywhere }), {}), among_numbers, sentinels
end

---@param content ea.ModelContent
---@return ea.ExportCell[] # one for each attribute
function cells.of(content)
  local named, words, _, sentinels = contents.named_values(content), cells.missing(content)
  local list = {}
  for a, attribute in ipairs(content.attributes) do
    local own = named[attribute.name]
    local known = tables.joined({ own, attribute.values or {} })
    list[a] = {
      name = attribute.name,
      type = attribute.type,
      boolean = attribute.type == "nominal" and model_attributes.is_boolean(attribute, own),
      named = own,
      whole = not table.concat(known):find("[^-%d]"),
      words = without(words, known),
      sentinels = attribute.type == "numeric" and sentinels or {},
    }
  end
  return list
end

---@param cell ea.ExportCell
---@param words string[] all that may mean missing
---@return string[] # the values that rules name, and those of the words that are values here
function cells.values(cell, words)
  local candidates = tables.joined({ cell.named, words })
  return without(candidates, cell.words)
end

---@param cell ea.ExportCell
---@param values string[]
---@return string[] # every text that stands for one of them
function cells.spellings(cell, values)
  local all = {}
  for v, value in ipairs(values) do
    all[v] = cell.boolean and spellings.BOOLEANS[spellings.truth(value)]
      or { value, text.normalize(value, "composed"), text.normalize(value, "decomposed") }
  end
  return without(tables.joined(all), cell.words)
end

return cells
