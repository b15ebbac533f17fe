-- Writes a rule list as the original BioHEL does. What its format cannot say goes into notes, which
-- rule_text.lua reads back.
local core = require("gpuea.core")
local dates = require("gpuea.data.dates")
local errors = require("gpuea.base.errors")
local rule_text = require("gpuea.model.rule_text")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local phenotype = {}

-- A line that starts so would not be read as a rule with no conditions.
local NOT_A_CLASS = { "^%d+:", "^[#{]", "^Default rule", "^Phenotype:", "^\239\187\191" }

---How a file writes the values that it quotes: by column, and then by value.
---@alias ea.Spellings table<string, table<string, string>>

---@class (private) ea.RuleWriting
---@field spellings ea.Spellings
---@field target string
---@field escaping boolean whether a plain % needs an escape too
---@field escaped? boolean whether any text has needed one
---@field attributes table<string, ea.ModelAttribute> by name
---@field notes string[]

---@param character string of one byte or several
---@return string
local function escape(character) return ("%%%02X"):rep(#character):format(character:byte(1, -1)) end

---@param w ea.RuleWriting
---@param plain string
---@param special? string a pattern for what else cannot stand in this place
---@return string
local function word(w, plain, special)
  local start = w.escaping and plain:gsub("%%", escape) or plain
  local written = start:gsub("[|%c]", escape):gsub("^[ '\"]", escape):gsub(" $", escape)
  if special then written = written:gsub(special, escape) end
  if not core.is_utf8(written) then written = written:gsub("[\128-\255]", escape) end
  if written == "" then written = "%00" end
  w.escaped = w.escaped or written ~= start
  return written
end

---Six decimals, or as many more as it takes to read back the same. Scripts expect no exponent.
---@param x number
---@return string
local function number(x)
  for decimals = 6, 40 do
    local written = ("%." .. decimals .. "f"):format(x)
    if tonumber(written) == x then return written end
  end
  return text.number(x)
end

---@param clause ea.Clause
---@param date boolean
---@return string
local function interval(clause, date)
  local written = date and dates.nearest_iso or number
  local min, max = clause.min and written(clause.min), clause.max and written(clause.max)
  if min and max then return ("[%s,%s]"):format(min, max) end
  return max and ("[<%s]"):format(max)
    or ("[>%s]"):format(min or date and written(-math.huge) or "-inf")
end

---@param w ea.RuleWriting
---@param column string
---@param value string
---@return string? # the value in its file's quotes, which the original's programs expect
local function spelling(w, column, value)
  local written = w.spellings[column] and w.spellings[column][value]
  return written and not written:find("|") and written or nil
end

---@param w ea.RuleWriting
---@param column string
---@param values string[]
---@return string
local function value_list(w, column, values)
  local words = {}
  for i, value in ipairs(values) do
    words[i] = spelling(w, column, value) or word(w, value, ",")
  end
  local written = table.concat(words, ",")
  if not rule_text.is_interval(written) then return written end
  w.escaped = true
  return escape("[") .. written:sub(2)
end

---@param w ea.RuleWriting
---@param clause ea.Clause that lists the values that fail
---@return string[] # the training values that pass
local function complement(w, clause)
  local all, failing = w.attributes[clause.attribute].values, tables.positions(clause.except)
  if not all then
    local form = "export: the biohel format lists the values of %s that pass, but the model has "
      .. "only those that fail: make it anew with ea.model(model:rules(data), data)"
    errors.fail(form, text.show(clause.attribute))
  end
  return tables.filter(all --[[@as string[] ]], function(value) return not failing[value] end)
end

---@param w ea.RuleWriting
---@param clause ea.Clause
---@param index integer of its rule, from 0
---@return string
local function condition(w, clause, index)
  local name, only = clause.attribute, clause.missing == "only"
  local kind = w.attributes[name].type
  -- Without its note, such a condition holds for no row.
  if only then
    clause = kind == "nominal" and { attribute = name, values = {} }
      or { attribute = name, min = 1, max = 0 }
  end
  local values = clause.values or clause.except and complement(w, clause)
  local written = ("Att %s is %s"):format(
    word(w, name, (name .. " "):find(" is ") and " " or nil),
    values and value_list(w, name, values) or interval(clause, kind == "date")
  )
  -- A note repeats its condition, so that an edit to the rules cannot leave it silently stale.
  local note = ("# Rule %d: %s|"):format(index, written)
  if only then table.insert(w.notes, note .. "only missing") end
  if clause.except then
    table.insert(w.notes, note .. "or anything but " .. value_list(w, name, clause.except))
  end
  if clause.missing then table.insert(w.notes, note .. "or missing") end
  return written
end

---@param w ea.RuleWriting
---@param class string
---@param alone boolean whether it is all of its line
---@return string
local function class_text(w, class, alone)
  local written = spelling(w, w.target, class) or word(w, class, class:find("^Att ") and " " or nil)
  for _, pattern in ipairs(alone and NOT_A_CLASS or {}) do
    if written:find(pattern) then
      written, w.escaped = written:gsub("^.[\128-\191]*", escape), true
    end
  end
  return written
end

---@param content ea.ModelContent
---@param spellings ea.Spellings
---@param escaping boolean
---@return string[] lines
---@return ea.RuleWriting
local function write(content, spellings, escaping)
  local list, lines = content.lists[1], {}
  local w = {
    spellings = spellings,
    target = content.target,
    escaping = escaping,
    attributes = {},
    notes = { escaping and rule_text.ESCAPE_NOTE or nil },
  }
  for _, attribute in ipairs(content.attributes) do
    w.attributes[attribute.name] = attribute
  end
  for r, rule in ipairs(list) do
    local function written(clause) return condition(w, clause, r - 1) end
    local fields = tables.map(rule.conditions, written)
    fields[#fields + 1] = class_text(w, rule.class, r < #list and not fields[1])
    lines[r] = (r == #list and "Default rule -> " or "") .. table.concat(fields, "|")
  end
  return lines, w
end

---@param content ea.ModelContent
---@param spellings? ea.Spellings
---@return string[] lines one for each rule, without its number, and the default last
---@return string[] notes
function phenotype.lines(content, spellings)
  if content.terms then
    errors.fail("export: the biohel format holds one rule list, but this is a rule sum")
  elseif content.lists[2] then
    local form = "export: the biohel format holds one rule list, but this is an ensemble of %d"
    errors.fail(form, #content.lists)
  end
  local lines, w = write(content, spellings or {}, false)
  if w.escaped then
    lines, w = write(content, spellings or {}, true)
  end
  return lines, w.notes
end

return phenotype
