-- Texts that differ and are still one nominal value: the two ways to write an accent, and in a
-- boolean column the words for true, or for false.
local core = require("gpuea.core")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local spellings = {}

---These match in any letter case. Words at the same place in the two lists are opposites.
spellings.BOOLEANS = {
  [true] = { "true", "t", "yes", "y", "1", "1.0" },
  [false] = { "false", "f", "no", "n", "0", "0.0" },
}

local TRUTH, PAIR = {}, {} ---@type table<string, boolean>, table<string, integer>
for truth, words in pairs(spellings.BOOLEANS) do
  for pair, word in ipairs(words) do
    TRUTH[word], PAIR[word] = truth, pair
  end
end

---@param value string
---@return boolean? # nil if it is no word for true or false
function spellings.truth(value) return TRUTH[value:lower()] end

---Whether all the values of a column spell true or false. A single letter or digit may be a code,
---as in {n, t, y}, so among other spellings it counts only if its opposite is there too,
---and never if it comes in both cases.
---@param values string[]
---@return boolean
function spellings.are_booleans(values)
  local present, mixed = {}, false
  for _, value in ipairs(values) do
    local word = value:lower()
    if not PAIR[word] or #word == 1 and present[word] then return false end
    present[word], mixed = true, mixed or PAIR[word] ~= PAIR[values[1]:lower()]
  end
  for word in pairs(mixed and present or {}) do
    local opposite = spellings.BOOLEANS[not TRUTH[word]][PAIR[word]]
    if #word == 1 and not present[opposite] then return false end
  end
  return values[1] ~= nil
end

---Gives a key that is equal for all spellings of a value.
---@param value string
---@param boolean boolean whether its column is
---@return string|boolean
function spellings.identity(value, boolean)
  if boolean and spellings.truth(value) ~= nil then return TRUTH[value:lower()] end
  return text.normalize(value, "composed")
end

---@param value string
---@param other string another spelling of it
---@return boolean # whether it is the one to print: true and not 1, and an accent in one character
local function is_plainer(value, other)
  local pair, others = PAIR[value:lower()], PAIR[other:lower()]
  if pair then return pair < others end
  return #value < #other
end

---@param known string[]
---@param boolean boolean
---@return fun(value: string): string # gives its plainest known spelling, or else itself
local function plainest(known, boolean)
  local chosen = {}
  for _, value in ipairs(known) do
    local identity = spellings.identity(value, boolean)
    if not chosen[identity] or is_plainer(value, chosen[identity]) then chosen[identity] = value end
  end
  return function(value) return chosen[spellings.identity(value, boolean)] or value end
end

---@param known string[]
---@param boolean? boolean by default, whether those are all booleans
---@return fun(value: string): string # gives a known spelling, if the value is not one already
function spellings.speller(known, boolean)
  if boolean == nil then boolean = spellings.are_booleans(known) end
  local exact, spell = tables.positions(known), plainest(known, boolean)
  return function(value) return exact[value] and value or spell(value) end
end

---@param handle ea.Handle of a table that nothing uses yet
---@param column integer
---@param values string[] all that it has
---@param names string[] a new name for each of them
---@return string[] # the column's values afterwards
function spellings.rename(handle, column, values, names)
  if table.concat(names, "\0") == table.concat(values, "\0") then return values end
  core.rename_values(handle, column, names)
  return core.column_values(handle, column) or {}
end

---Leaves a column one spelling of each value. Classes are merged only by their accents.
---@param handle ea.Handle of a table that nothing uses yet
---@param column integer
---@param is_target? boolean
---@return string[]? values afterwards; nil if it is not nominal
function spellings.merge(handle, column, is_target)
  local values = core.column_values(handle, column)
  if not values then return nil end
  local boolean = not is_target and spellings.are_booleans(values)
  if not boolean and not table.concat(values):find("[\128-\255]") then return values end
  return spellings.rename(handle, column, values, tables.map(values, plainest(values, boolean)))
end

---Gives a column of new rows the spellings of the training rows.
---@param handle ea.Handle of a table that nothing uses yet
---@param column integer
---@param trained? string[] nil if it is not nominal
function spellings.adopt(handle, column, trained)
  local values = trained and core.column_values(handle, column)
  if not (trained and values) then return end
  spellings.rename(handle, column, values, tables.map(values, spellings.speller(trained)))
end

return spellings
