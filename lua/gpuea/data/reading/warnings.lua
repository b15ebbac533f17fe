-- Signs that a data file was not read as its author meant. Each gets a notice that names the place.
local core = require("gpuea.core")
local files = require("gpuea.data.reading.file")
local spellings = require("gpuea.data.spellings")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local warnings = {}

local NUMBER_MARKS = { "[,.' %%$]", "€", "£", "\u{a0}", "\u{202f}" }
local ORDINALS = { st = true, nd = true, rd = true, th = true }

---@class ea.Suspect a nominal column of a table
---@field name string
---@field column integer
---@field values string[]
---@field missing? integer
---@field codes? "padded"|"long"

---@class ea.Trained: ea.Attribute
---@field boolean? boolean its values match any spelling of true and false

---@param value string
---@return number?
function warnings.plain_number(value)
  local number = value:find("^[-+%d.eE]+$") and tonumber(value)
  return number and number - number == 0 and number or nil
end

---Whether a person would read it as a number: 7, "0,5", "1 200", "5%" or "2.5 kg".
---@param value string
---@return boolean
function warnings.looks_numeric(value)
  local amount, unit = value:match("^(.*%d ?)(%a[%a/]*)$")
  if unit and (amount:find("[ .]") or #unit > 1 and not ORDINALS[unit]) then value = amount end
  for _, mark in ipairs(NUMBER_MARKS) do
    value = value:gsub(mark, "")
  end
  return warnings.plain_number(value) ~= nil
end

---@param values string[]
---@return boolean # whether a person would read most of them as numbers
function warnings.mostly_numbers(values)
  local numeric = tables.filter(values, warnings.looks_numeric)
  return 2 * #numeric > #values
end

---Gives a key that is equal for near spellings, such as Yes, yes and "yes.", or 1 and 1.0.
---@param value string
---@return string|number
function warnings.meaning(value)
  local number = warnings.plain_number(value)
  if number and math.abs(number) < 2 ^ 53 then return number end
  return (text.normalize(value, "folded"):gsub("\u{a0}", ""):gsub("%s", ""):gsub("(.)%.$", "%1"))
end

---One notice stands for all the columns that have the same fault.
---@param file ea.DataFile
---@param handle ea.Handle
---@param suspects ea.Suspect[]
---@param check fun(suspect: ea.Suspect): string?, string? gives a message, and the value to find
local function notice_first(file, handle, suspects, check)
  local line, first, more = nil, nil, 0
  for _, suspect in ipairs(suspects) do
    local message, value = check(suspect)
    if message and not first then
      line, first = value and core.first_line(handle, suspect.column, value), message
    elseif message then
      more = more + 1
    end
  end
  local others = more > 0 and (" (likewise %s)"):format(text.count(more, "more column")) or ""
  if first then file:notice(line, "%s%s", first, others) end
end

---@param values string[]
---@return string example of the commoner kind that keeps the column from being numeric
---@return string remedy
local function obstacle(values)
  local words, marked = {}, {}
  for _, value in ipairs(values) do
    local kind = warnings.looks_numeric(value) and marked or words
    if not warnings.plain_number(value) then kind[#kind + 1] = value end
  end
  if #marked > #words then return marked[1], "take the units or marks out of the file" end
  return words[1] or values[1], "correct them, list them in --missing"
end

---Looks over the columns that were made nominal because they hold words.
---@param file ea.DataFile
---@param handle ea.Handle
---@param suspects ea.Suspect[]
function warnings.check_words(file, handle, suspects)
  notice_first(file, handle, suspects, function(suspect)
    if not warnings.mostly_numbers(suspect.values) then return nil end
    local form = "%s looks numeric, but is not read as numbers because of values such as %s: "
      .. "%s, or name the column in --nominal"
    local example, remedy = obstacle(suspect.values)
    return form:format(text.show(suspect.name), text.show(example), remedy), example
  end)
end

local CODES = { padded = "leading zeros", long = "more digits than a number keeps" }

---Says how the columns were read whose numbers may be codes.
---@param file ea.DataFile
---@param handle ea.Handle
---@param suspects ea.Suspect[] with no values, if they are numeric
function warnings.check_codes(file, handle, suspects)
  notice_first(file, handle, suspects, function(suspect)
    local form = suspect.values[1]
        and "%s has %s, and is read as text to keep its codes apart: --numeric makes it numbers"
      or "%s has %s, and is read as numbers: if it holds codes, name it in --nominal"
    return form:format(text.show(suspect.name), CODES[suspect.codes])
  end)
end

---Looks for values that are kept apart though they differ only by case, spaces or a trailing dot.
---@param file ea.DataFile
---@param handle ea.Handle
---@param suspects ea.Suspect[]
function warnings.check_spellings(file, handle, suspects)
  notice_first(file, handle, suspects, function(suspect)
    local spelt = {}
    for _, value in ipairs(suspect.values) do
      local key = warnings.meaning(value)
      if spelt[key] then
        local form = "%s has both %s and %s, which are kept apart"
        return form:format(text.show(suspect.name), text.show(value), text.show(spelt[key])), value
      end
      spelt[key] = value
    end
  end)
end

---Two stray quotes make one value of all the rows between them.
---@param file ea.DataFile
---@param handle ea.Handle
---@param survey ea.Survey
function warnings.check_quotes(file, handle, survey)
  local delimiter = file.header.delimiter
  for a, seen in ipairs((file.arff or file.in_memory or delimiter == " ") and {} or survey) do
    for _, value in ipairs(seen.values or {}) do
      local line = value:match("\n([^\n]*)\n")
      if line and select(2, line:gsub("[%" .. delimiter .. "]", "")) == #file.header - 1 then
        local form =
          "a value in quotes starts here, and seems to hold whole rows: is a quote astray?"
        return file:notice(core.first_line(handle, a, value), form)
      end
    end
  end
end

---@param file ea.DataFile
---@param handle ea.Handle
---@param target ea.Suspect
---@param rows? integer nil if the file declares them to be classes
function warnings.check_classes(file, handle, target, rows)
  local classes, spelt, name = target.values, {}, text.show(target.name)
  if rows and #classes > 2 and rows < 2 * #classes then
    local form = "the target %s has %d classes in %d rows, like an identifier: "
      .. "choose another column with --target"
    return file:notice(nil, form, name, #classes, rows)
  end
  if rows and rows > 1 and #classes == 1 then
    file:notice(nil, "the target %s is the same in every row: choose another with --target", name)
  end
  local function line_of(class) return core.first_line(handle, target.column, class) end
  for _, class in ipairs(classes) do
    local key = warnings.meaning(class)
    if class == target.name and not file.arff then
      local form = "the target's name, %s, is also a class: is there no header, or a second one?"
      file:notice(line_of(class), form, name)
    elseif spelt[key] then
      local early, late = spelt[key], class
      if line_of(early) > line_of(late) then
        early, late = late, early
      end
      local form = "the class %s differs from %s%s only in its spelling, and is kept apart"
      local place = file.in_memory and "" or " on line " .. line_of(early)
      return file:notice(line_of(late), form, text.show(late), text.show(early), place)
    end
    spelt[key] = class
  end
end

---@param suspect ea.Suspect
---@param attribute ea.Trained
---@param partial boolean whether it has only some of the training values
---@return string? message
---@return string? value
local function strange_values(suspect, attribute, partial)
  local known, spelt, shared, name = {}, {}, partial, text.show(suspect.name)
  local values, trained, boolean =
    suspect.values, attribute.values or {}, attribute.boolean or false
  -- A stored model may name t without telling that f was the only other value.
  local as_booleans = partial and spellings.are_booleans(values) and spellings.are_booleans(trained)
  local function meaning(value)
    return as_booleans and tostring(spellings.truth(value)) or warnings.meaning(value)
  end
  for _, value in ipairs(trained) do
    known[spellings.identity(value, boolean)], spelt[meaning(value)] = true, value
    if (suspect.missing or 0) > 0 and files.looks_missing(value) then
      local form =
        "%s is a value of %s in training, but without quotes it means missing here: see --missing"
      return form:format(text.show(value), name), nil
    end
  end
  for _, value in ipairs(values) do
    local is_known = known[spellings.identity(value, boolean)]
    local twin = not is_known and spelt[meaning(value)]
    if twin then
      local form = "%s has %s where the training data has %s, and these do not match"
      return form:format(name, text.show(value), text.show(twin)), value
    end
    shared = shared or is_known
  end
  if shared or not values[1] or not trained[1] then return nil end
  local form = "none of the values of %s (such as %s) is among the training data's (such as %s)"
  return form:format(name, text.show(values[1]), text.show(trained[1])), values[1]
end

---A row between two tables, such as ",,,", gets a prediction like any other.
---@param file ea.DataFile
---@param handle ea.Handle of rows to predict
function warnings.check_empty_rows(file, handle)
  local survey, filled, empty = core.survey(handle), {}, 0
  for a = 1, #survey - 1 do
    if #survey < 3 or survey[a].missing == 0 then return end
  end
  for a = 1, #survey - 1 do
    for row, cell in ipairs(core.column_cells(handle, a)) do
      filled[row] = filled[row] or cell ~= false
    end
  end
  for _, has_value in ipairs(filled) do
    empty = empty + (has_value and 0 or 1)
  end
  if empty == 0 then return end
  file:notice(nil, "every column that the model uses is missing in %s", text.count(empty, "row"))
end

---Compares the nominal attributes of new rows with those of the training rows.
---@param file ea.DataFile
---@param handle ea.Handle
---@param attributes ea.Attribute[]
---@param trained ea.Trained[]
---@param partial boolean whether `trained` has only some of the values
function warnings.compare_values(file, handle, attributes, trained, partial)
  local suspects, survey = {}, core.survey(handle)
  for a, attribute in ipairs(attributes) do
    suspects[#suspects + 1] = attribute.values
      and {
        name = attribute.name,
        column = a,
        values = attribute.values,
        missing = not (file.arff or file.in_memory or file.given.missing) and survey[a].missing
          or nil,
      }
  end
  notice_first(
    file,
    handle,
    suspects,
    function(one) return strange_values(one, trained[one.column], partial) end
  )
end

return warnings
