-- Reading a file to learn from: which columns are what, and which are of no use.
local core = require("gpuea.core")
local labels = require("gpuea.data.reading.labels")
local spellings = require("gpuea.data.spellings")
local splits = require("gpuea.data.splits")
local subjects = require("gpuea.data.reading.subjects")
local targets = require("gpuea.data.targets")
local text = require("gpuea.base.text")
local warnings = require("gpuea.data.reading.warnings")

local training = {}

local LEAST_CELLS = 20 -- in fewer, values that are all different mean nothing
local FREE_TEXT_BYTES = 30
local MOST_NAMED = 5 -- columns, in a notice
local NUMERIC_CLASSES = "in --numeric, but rules predict classes"

local IDENTIFIER_NAMES =
  { "^id$", "[ _.-]id$", "^id[ _.-]", "^index$", "^row[ _.]?n[ou]?m?b?e?r?$" }
-- These mean an index only if the column counts the rows.
local COUNTER_NAMES = { "id$", "%f[%a]n[or]%.?$", "^#$", "^obs", "^seq", "^idx$" }
local DATES = {
  "^%d%d%d%d%-%d%d%-%d%d",
  "^%d%d%d%d/%d%d?/%d%d?",
  "^%d%d?[/.-]%d%d?[/.-]%d%d%d%d",
  "^%d%d?/%d%d?/%d%d$",
  "^%d%d?[ -]%a%a%a+%.?[ -]%d%d%d%d",
  "^%d%d?%-%a%a%a%-%d%d$",
  "^%a%a%a+%.? %d%d?, %d%d%d%d",
}
-- How to read a column, by what its file declares and by what the user chose.
local DECLARED_KINDS = { string = "nominal", date = "undeclared" }
local CHOSEN_KINDS = { nominal = "nominal", numeric = "numeric or date" }

---@type ea.Option[]
-- stylua: ignore
training.OPTIONS = {
  { "target", "string", help = "the column to predict, by name or number (default: the last)" },
  targets.TASK,
  { "ignore", "list", help = "columns to leave out" },
  { "nominal", "list", help = "columns to use as categories, whatever they hold" },
  { "numeric", "list", help = "columns to use as numbers" },
  { "weights", "string", help = "a column of row weights" },
  splits.GROUP,
  splits.ORDER,
}

---What became of a column of the file.
---@class ea.ColumnUse
---@field name string
---@field role "attribute"|"target"|"weights"|"group"|"order"|"set aside"
---@field reason? string why it is set aside
---@field type? "numeric"|"nominal"|"date" of a column that was read
---@field chosen? boolean the user gave that type
---@field values? integer
---@field missing? integer

---@class ea.Reading
---@field [integer] ea.ColumnUse
---@field handle ea.Handle the table
---@field rows integer
---@field unlabelled integer
---@field shared? boolean
---@field target integer
---@field target_by string how it was chosen
---@field task "classify"|"regress"|"auto" only the first two once it is read
---@field splitter? integer the column of groups or times
---@field splits? ea.Splits
---@field declared_classes? string[]

---@param file ea.DataFile
---@param settings table<string, any>
---@return ea.Reading
local function assign_roles(file, settings)
  local uses, inputs = {}, false
  for c, column in ipairs(file.header) do
    uses[c], inputs = { name = column.name, role = "attribute" }, inputs or column.role == "input"
  end
  for _, kind in ipairs({ "nominal", "numeric" }) do
    for _, name in ipairs(file:names(settings[kind])) do
      local use = uses[file:choose(name, kind)]
      if use.chosen and use.type ~= kind then
        file:fail("%s is in both --nominal and --numeric", text.show(use.name))
      end
      use.type, use.chosen = kind, true
    end
  end
  for c, column in ipairs(file.header) do
    if not uses[c].chosen and column.role ~= "input" and (inputs or column.role) then
      uses[c].role, uses[c].reason = "set aside", "not among the inputs"
    end
  end
  for _, name in ipairs(file:names(settings.ignore)) do
    local use = uses[file:choose(name, "ignore")]
    use.role, use.reason = "set aside", "ignored"
  end
  return uses
end

---@param file ea.DataFile
---@param uses ea.Reading
---@param name string
---@return integer
local function choose_weights(file, uses, name)
  local c = file:choose(name, "weights")
  local declared = uses[c].type or file.header[c].declared
  if declared ~= "numeric" and declared ~= "undeclared" then
    file:fail("the weights, %s, are not a numeric column", text.show(uses[c].name))
  end
  uses[c].role, uses[c].reason, uses[c].type = "weights", nil, "numeric"
  return c
end

---@param file ea.DataFile
---@param uses ea.Reading
---@param kind "group"|"order"
---@param name string
local function choose_splitter(file, uses, kind, name)
  uses.splitter = file:choose(name, kind)
  local use = uses[uses.splitter]
  if use.role == "weights" then
    file:fail("%s is both --weights and --%s", text.show(use.name), kind)
  end
  if kind == "order" and use.type == "nominal" then
    file:fail("%s is in --nominal, but --order needs numbers or dates", text.show(use.name))
  end
  use.chosen = use.chosen and use.reason ~= "ignored" or nil -- it is then an attribute as well
  use.role, use.reason = use.chosen and "attribute" or kind, nil
  use.type = use.type or kind == "order" and "numeric" or "nominal"
end

---@param file ea.DataFile
---@param uses ea.Reading
---@return integer
---@return string how
local function default_target(file, uses)
  for c, column in ipairs(file.header) do
    if column.role == "output" and uses[c].reason ~= "ignored" then return c, "declared" end
  end
  local c = #uses
  while
    c > 1
    and (
      uses[c].role ~= "attribute"
      or c == uses.splitter
      or c > 2 and file.header[c].unnamed and not file.header.headerless
    )
  do
    c = c - 1
  end
  return c, "the last column"
end

---@param file ea.DataFile
---@param uses ea.Reading
---@param name? string
local function choose_target(file, uses, name)
  if name then
    uses.target, uses.target_by = file:choose(name, "target"), "given"
  else
    uses.target, uses.target_by = default_target(file, uses)
  end
  local use = uses[uses.target]
  local problem = use.role == "weights" and "also the weights"
    or use.reason == "ignored" and "among the ignored columns"
    or uses.target == uses.splitter and "also the column that splits the rows"
    or use.type == "numeric" and uses.task == "classify" and NUMERIC_CLASSES
    or use.type == "nominal"
      and uses.task == "regress"
      and "in --nominal, but the task is regress"
  if problem then file:fail("the target, %s, is %s", text.show(use.name), problem) end
  use.role, use.reason = "target", nil
  local declared = use.type or file.header[uses.target].declared
  if uses.task == "auto" and (use.type or declared == "nominal") then
    uses.task = declared == "numeric" and "regress" or "classify"
  end
end

---@param file ea.DataFile
---@param handle ea.Handle whose target was read as text
---@return ea.TargetValues
---@return integer rows
local function target_values(file, handle)
  local survey = core.survey(handle)
  return labels.count_values(file, survey[#survey].values or {}), survey.rows
end

---Reads the table and settles its task. Numbers are slow to read as text, so a glance at the first
---rows tells most numeric targets. The others are read a second time.
---@param file ea.DataFile
---@param uses ea.Reading
---@param plan ea.ReadingPlan
local function read_rows(file, uses, plan)
  if uses.task == "auto" then
    local first = file:read({ target = plan.target, glance = true })
    if targets.plainly_numeric((target_values(file, first))) then uses.task = "regress" end
    core.free(first)
  end
  plan.numeric_target = uses.task == "regress"
  uses.handle = file:read(plan)
  if uses.task ~= "auto" then return end
  local values, rows = target_values(file, uses.handle)
  local task, doubt = targets.guess(values, rows, plan.target.name)
  uses.task = task
  if task == "regress" then
    core.free(uses.handle)
    file:rewind()
    read_rows(file, uses, plan)
  end
  if doubt then file:notice(nil, "%s", doubt) end
end

---@param file ea.DataFile
---@param uses ea.Reading
---@param a integer the column in the table
---@param kind "group"|"order"
---@param values? string[] the groups' names
local function read_splits(file, uses, a, kind, values)
  local name = uses[uses.splitter].name
  uses.splits = splits.of(uses.handle, a, kind, name)
  if not uses.splits then
    file:fail_at(core.first_line(uses.handle, a, false), "%s", splits.missing_message(kind, name))
  end
  -- A subject with two spellings would be on both sides of a fold.
  warnings.check_spellings(
    file,
    uses.handle,
    { values and { name = name, column = a, values = values } }
  )
end

---@param value string
---@param patterns string[]
---@return boolean
local function matches(value, patterns)
  for _, pattern in ipairs(patterns) do
    if value:find(pattern) then return true end
  end
  return false
end

---@param values string[]
---@return string? # what they are, if rules can make nothing of them
---@return number length their mean
local function look_at(values)
  local dates, bytes = #values > 0, 0
  for _, value in ipairs(values) do
    dates, bytes = dates and matches(value, DATES), bytes + #value
  end
  return dates and "dates" or nil, bytes / #values
end

---@param file ea.DataFile
---@param uses ea.Reading
---@param c integer the column in the file
---@param a integer and in the table
---@param seen ea.ColumnSurvey
---@return string? reason
local function reason_to_set_aside(file, uses, c, a, seen)
  local column, known =
    file.header[c], math.min(uses.rows + uses.unlabelled - seen.missing, uses.rows)
  local unnamed = column.unnamed and not file.header.headerless
  local name = column.name:gsub("(%l)(I[Dd])$", "%1 %2"):lower()
  if seen.date then return nil end
  if column.declared == "date" then return "dates" end
  if unnamed and known <= uses.rows / LEAST_CELLS then return "empty" end
  local index = c == 1 and unnamed or name:find("^unnamed: %d") or name:find("^%.%.%.%d")
  if index and not seen.values then return "row index" end
  local counter = matches(name, COUNTER_NAMES)
    or column.name == "X" and c == 2 and file.header[1].unnamed
  if seen.counts_rows and counter then return "row index" end
  if index or matches(name, IDENTIFIER_NAMES) then
    local different = uses.rows > 2
      and (seen.distinct == uses.rows or not seen.values and core.all_different(uses.handle, a))
    if different then return index and "row index" or "identifier" end
  end
  if seen.counts_rows and uses.rows >= LEAST_CELLS then
    file:notice(
      nil,
      "%s only counts the rows: if it is an index, --ignore it",
      text.show(column.name)
    )
  end
  if not seen.values then return nil end
  local what, length = look_at(seen.values)
  if what or known < LEAST_CELLS or 2 * seen.distinct <= known then return what end
  return length > FREE_TEXT_BYTES and "free text"
    or warnings.mostly_numbers(seen.values) and "numbers as text"
    or seen.distinct > 0.9 * known and "identifier"
    or "too many values"
end

---The columns that each check of warnings.lua is to look at.
---@alias (private) ea.Suspects {words: ea.Suspect[], codes: ea.Suspect[], spellings: ea.Suspect[]}

---@param suspects ea.Suspects
---@param use ea.ColumnUse
---@param a integer its column in the table
---@param seen ea.ColumnSurvey
---@param values? string[] all of them, if it is a nominal attribute
---@param declared string
local function add_suspect(suspects, use, a, seen, values, declared)
  local function add(list, shown)
    list[#list + 1] = { name = use.name, column = a, values = shown, codes = seen.codes }
  end
  if seen.codes then
    if not use.reason then add(suspects.codes, values or {}) end
    return
  end
  if declared == "undeclared" and seen.values and use.reason ~= "dates" then
    add(suspects.words, seen.values)
  end
  if values and declared ~= "nominal" then add(suspects.spellings, values) end
end

---@param file ea.DataFile
---@param uses ea.Reading
---@param plan ea.ReadingPlan
---@param survey ea.Survey
local function review_attributes(file, uses, plan, survey)
  local dropped, names, suspects = {}, {}, { words = {}, codes = {}, spellings = {} }
  for a, planned in ipairs(plan) do
    local use, seen = uses[planned.source], survey[a]
    use.type = seen.values and "nominal" or seen.date and "date" or "numeric"
    local guessed = use.role == "attribute" and not use.chosen
    use.reason = guessed and reason_to_set_aside(file, uses, planned.source, a, seen) or nil
    use.role = use.reason and "set aside" or use.role
    dropped[a] = use.role ~= "attribute" or nil
    local values = not use.reason and seen.values and spellings.merge(uses.handle, a) or nil
    use.values, use.missing = values and #values or seen.distinct, seen.missing
    names[a] = guessed and use.reason ~= "dates" and use.name or nil
    if planned.splits then read_splits(file, uses, a, planned.splits, values) end
    if guessed and (seen.values or seen.codes) then
      add_suspect(suspects, use, a, seen, values, file.header[planned.source].declared)
    end
  end
  warnings.check_words(file, uses.handle, suspects.words)
  warnings.check_codes(file, uses.handle, suspects.codes)
  warnings.check_spellings(file, uses.handle, suspects.spellings)
  warnings.check_quotes(file, uses.handle, survey)
  if not (uses.splits and uses.splits.kind == "group") then
    subjects.check(file, uses.handle, survey, names)
  end
  if next(dropped) then core.drop_attributes(uses.handle, dropped) end
end

---Reads the file. The table may have no attribute left.
---@param file ea.DataFile
---@param settings table<string, any> values of `OPTIONS`
---@return ea.Reading
function training.read(file, settings)
  if #file.header < 2 then
    local form = "expected a table with an attribute and a class, found %s%s"
    file:fail(
      form,
      text.count(#file.header, "column"),
      (file.arff or file.in_memory) and "" or " (see --delimiter)"
    )
  end
  local uses, plan = assign_roles(file, settings), { row_weights = true }
  plan.weights = settings.weights and choose_weights(file, uses, settings.weights)
  local split_kind, split_name = splits.chosen(settings, file.name)
  if split_kind then choose_splitter(file, uses, split_kind, split_name) end
  uses.task = settings.task or "classify"
  choose_target(file, uses, settings.target)
  for c, use in ipairs(uses) do
    local declared = file.header[c].declared
    local kind = CHOSEN_KINDS[use.type] or DECLARED_KINDS[declared] or declared
    local splitting = c == uses.splitter and split_kind or nil
    if use.role == "attribute" or splitting then
      plan[#plan + 1] = { name = use.name, source = c, kind = kind, splits = splitting }
    end
  end
  local target = uses[uses.target]
  plan.target = { name = target.name, source = uses.target }
  if file.header[uses.target].declared == "nominal" and uses.task == "classify" then
    uses.declared_classes = file:declared_values(uses.target)
  end
  read_rows(file, uses, plan)

  local survey = core.survey(uses.handle)
  uses.rows, uses.unlabelled, uses.shared = survey.rows, survey.unlabelled, survey.shared
  local advice = file.in_memory and "" or ": choose another column with --target"
  labels.check_rows(file, survey, target.name, advice, uses.task)
  if uses.task == "classify" then
    local declared = uses.declared_classes ~= nil
    target.values = labels.settle(file, uses.handle, survey, target, declared, settings.task)
  end
  target.type, target.missing = target.values and "nominal" or "numeric", survey.unlabelled
  review_attributes(file, uses, plan, survey)
  return uses
end

---@param uses ea.Reading
---@return string? # the columns that were set aside without being asked, and how to keep them
function training.set_aside(uses)
  local named, count = {}, 0
  for _, use in ipairs(uses) do
    if use.reason and use.reason ~= "ignored" then
      count = count + 1
      named[#named + 1] = count <= MOST_NAMED
          and ("%s (%s)"):format(text.show(use.name), use.reason)
        or nil
    end
  end
  if count == 0 then return nil end
  local more = count > MOST_NAMED and (" and %d more"):format(count - MOST_NAMED) or ""
  return ("set aside %s%s: --nominal or --numeric keeps one"):format(
    table.concat(named, ", "),
    more
  )
end

---@param uses ea.Reading
---@return integer numeric attributes in use
---@return integer nominal
---@return integer dates
function training.count(uses)
  local counts = { numeric = 0, nominal = 0, date = 0 }
  for _, use in ipairs(uses) do
    if use.role == "attribute" then counts[use.type] = counts[use.type] + 1 end
  end
  return counts.numeric, counts.nominal, counts.date
end

---@param uses ea.Reading
---@return string # one line
function training.summary(uses)
  local target, aside = uses[uses.target], training.set_aside(uses)
  local numeric, nominal, dates = training.count(uses)
  local form = "%s; target %s%s, %s; attributes: %d numeric, %d nominal%s (--numeric, --nominal)"
  return form:format(
    text.count(uses.rows, "row"),
    text.show(target.name),
    uses.target_by == "given" and "" or (" (%s; --target)"):format(uses.target_by),
    target.values and text.count(target.values, "class", "classes") or "numeric",
    numeric,
    nominal,
    dates > 0 and ", " .. text.count(dates, "date") or ""
  ) .. (aside and "; " .. aside or "")
end

return training
