-- Checks what the target's column holds, and reconciles different spellings of a class.
local core = require("gpuea.core")
local files = require("gpuea.data.reading.file")
local spellings = require("gpuea.data.spellings")
local targets = require("gpuea.data.targets")
local text = require("gpuea.base.text")
local warnings = require("gpuea.data.reading.warnings")

local labels = {}

local FEW_ROWS = 20

---Fails if no row is left, and else counts those that had no class.
---@param file ea.DataFile
---@param survey ea.Survey
---@param target string
---@param advice string
---@param task? string
function labels.check_rows(file, survey, target, advice, task)
  if survey.rows == 0 and survey.unlabelled > 0 then
    file:fail("no row has a value for the target %s%s", text.show(target), advice)
  elseif survey.rows == 0 then
    file:fail("there are no rows")
  elseif survey.unlabelled > 0 then
    local lacking = task == "regress" and "value for the target" or "class"
    file:notice(nil, "skipped %s with no %s", text.count(survey.unlabelled, "row"), lacking)
  end
end

---@param file ea.DataFile
---@param label string
---@return number?
local function number_of(file, label)
  local comma = file.header.decimal == ","
  if comma or file.header.grouped then
    label = label:gsub(comma and "%.(%d%d%d)" or ",(%d%d%d)", "%1"):gsub(comma and "," or "%z", ".")
  end
  return warnings.plain_number(label)
end

---@param file ea.DataFile
---@param classes string[] the target's values, as text
---@return ea.TargetValues
function labels.count_values(file, classes)
  local values, seen = { numbers = 0, amounts = 0, words = 0, whole = true }, {}
  for _, class in ipairs(classes) do
    local code = class:find("^0%d+$") -- such as 007
    local number = not code and number_of(file, class)
    if number and not seen[number] then
      seen[number], values.numbers = true, values.numbers + 1
      values.whole = values.whole and number % 1 == 0
    elseif not number and not files.is_no_number(class) then
      values.words = values.words + 1
      values.amounts = values.amounts + (not code and warnings.looks_numeric(class) and 1 or 0)
    end
  end
  return values
end

---Unless the user says so, numbers are classes only if they are whole and few. 1.0 is the class 1,
---as pandas writes it so whenever a label is missing.
---@param file ea.DataFile
---@param classes string[]
---@param rows integer
---@param target string
---@param asked boolean the user gave the task
---@return string[] names one for each class
local function as_whole_numbers(file, classes, rows, target, asked)
  local names, distinct, numbers, whole = {}, {}, 0, true
  for c, class in ipairs(classes) do
    local number = number_of(file, class)
    names[c] = number and not class:find("^[-+]?%d+$") and text.number(number + 0) or class
    if number and not distinct[names[c]] then
      distinct[names[c]], numbers, whole = true, numbers + 1, whole and number % 1 == 0
    end
  end
  local words = 0
  for _, name in ipairs(names) do
    words = words + (distinct[name] and 0 or 1)
  end
  if 10 * words > numbers then return classes end
  if
    not asked and targets.unlike_classes({ numbers = numbers, words = words, whole = whole }, rows)
  then
    local form = "the target %s holds %s, so it looks like a quantity and not like classes: "
      .. "choose another column with --target, or name this one in --nominal; %s learns numbers"
    local learner = file.in_memory and "a rule sum" or "rulesum"
    file:fail(form, text.show(target), text.count(numbers, "different number"), learner)
  end
  return names
end

---Checks the classes of a file to learn from.
---@param file ea.DataFile
---@param handle ea.Handle
---@param survey ea.Survey
---@param target ea.ColumnUse
---@param declared boolean the file lists its classes
---@param task? string as the user gave it
---@return integer classes
function labels.settle(file, handle, survey, target, declared, task)
  local classes = spellings.merge(handle, #survey, true) or {}
  if target.chosen and file.in_memory and survey.rows > FEW_ROWS and survey.rows < 2 * #classes then
    local form = "the target %s has %d classes in %d rows, like an identifier or a quantity"
    file:notice(nil, form, text.show(target.name), #classes, survey.rows)
  end
  if target.chosen then return #classes end
  if not declared then
    classes = spellings.rename(
      handle,
      #survey,
      classes,
      as_whole_numbers(file, classes, survey.rows, target.name, task == "classify")
    )
  end
  warnings.check_classes(
    file,
    handle,
    { name = target.name, column = #survey, values = classes },
    not declared and survey.rows or nil
  )
  return #classes
end

---Renames the classes of a test file that the training file spells differently.
---@param file ea.DataFile
---@param handle ea.Handle
---@param survey ea.Survey
---@param trained string[]
function labels.match(file, handle, survey, trained)
  local classes, known, spelt, names, strange = survey[#survey].values or {}, {}, {}, {}, {}
  local spell = spellings.speller(trained)
  for _, class in ipairs(trained) do
    local key = warnings.meaning(class)
    known[class], spelt[key] = true, spelt[key] == nil and class
  end
  local function line_of(class) return core.first_line(handle, #survey, class) end
  local told = false
  for c, class in ipairs(classes) do
    local number = number_of(file, class)
    names[c] = not known[class] and spelt[warnings.meaning(number and text.number(number) or class)]
      or spell(class)
    local same = number and not class:find("^0%d") and not names[c]:find("^0%d")
      or spellings.identity(class, false) == spellings.identity(names[c], false)
    if not same and not told then
      local form = "the class %s is taken for the training data's %s, and likewise any others"
      file:notice(line_of(class), form, text.show(class), text.show(names[c]))
      told = true
    end
    strange[#strange + 1] = not known[names[c]] and class or nil
  end
  if #strange == #classes then
    local form = "none of its classes (such as %s) is among the training data's (such as %s)"
    file:fail(form, text.show(strange[1]), text.show(trained[1]))
  elseif strange[1] then
    local form = "the training data lacks %d of its classes, such as %s"
    file:notice(line_of(strange[1]), form, #strange, text.show(strange[1]))
  end
  spellings.rename(handle, #survey, classes, names)
end

return labels
