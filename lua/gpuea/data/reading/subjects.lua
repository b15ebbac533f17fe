-- Warns of a column that seems to name subjects with several rows each. Random folds then put a
-- subject on both sides, and reward a model for recognising it.
local core = require("gpuea.core")
local text = require("gpuea.base.text")

local subjects = {}

local LEAST_NAMED, LEAST_UNNAMED = 10, 20 -- values, with and without a telling name
local LEAST_ROWS_A_VALUE = 1.25
local MOST_SHARE = 0.25 -- of the rows in one value; categories tend to have a dominant one
local MOST_UNNAMED_SHARE = 0.1
local MOST_DIFFERENCES = 0.25 -- between the targets of a value's rows, as a share of chance
local LEAST_EXPECTED = 10 -- differences by chance, or their absence says nothing

local SUBJECTS = text.word_set(
  "subject subj patient participant person user customer client respondent student household"
)
local SUFFIXES = text.word_set("id no nr nbr num number code key name")

---@param name string such as patient, PatientNo or store_id
---@return boolean
local function names_subjects(name)
  local words = text.matches(name:gsub("(%l)(%u)", "%1 %2"):lower(), "[%w\128-\255]+")
  local first, last = words[1] or "", words[#words] or ""
  if first == "id" or last == "id" or last == "uuid" then return true end
  if words[2] then return not words[3] and SUBJECTS[first] and SUFFIXES[last] or false end
  return SUBJECTS[first] or SUBJECTS[first:match("^(.*)id$") or ""] or false
end

---@param handle ea.Handle
---@param a integer
---@param name string
---@param seen ea.ColumnSurvey
---@return ea.Repeats? # if it looks like a repeated identifier
local function suspicious(handle, a, name, seen)
  local named = names_subjects(name)
  if seen.date or not named and (seen.distinct or 0) < LEAST_UNNAMED then return nil end
  local found = core.column_repeats(handle, a)
  local repeated = found.whole
    and found.values >= LEAST_NAMED
    and found.rows >= LEAST_ROWS_A_VALUE * found.values
    and found.largest <= (named and MOST_SHARE or MOST_UNNAMED_SHARE) * found.rows
  local decides = found.expected >= LEAST_EXPECTED
    and found.differences <= MOST_DIFFERENCES * found.expected
  return repeated and (named or decides) and found or nil
end

---Gives at most one notice, for the first such column.
---@param file ea.DataFile
---@param handle ea.Handle
---@param survey ea.Survey
---@param names table<integer, string> by attribute, of those to look at
function subjects.check(file, handle, survey, names)
  for a = 1, #survey - 1 do
    local found = names[a] and suspicious(handle, a, names[a], survey[a])
    if found then
      local form = "%s looks like an identifier that repeats, with about %s rows for each value. "
        .. "Validation then flatters a model that recognises them: name the column in --group"
      local mean = math.floor(10 * found.rows / found.values + 0.5) / 10
      return file:notice(nil, form, text.show(names[a]), text.number(mean))
    end
  end
end

return subjects
