-- Signs that a data file was not read as its author meant. Each gets a notice.
local output = require("gpuea.output")
local text = require("gpuea.text")

local doubts = {}

local SAMPLE_VALUES = 1000
local MISSING_WORDS = { na = true, ["n/a"] = true, nan = true, null = true, ["#n/a"] = true }
local NUMBER_MARKS = { "[,.' %%$]", "€", "£", "\u{a0}", "\u{202f}" }

---@param path string
---@param format string
---@param ... any
local function notice(path, format, ...) output.notice(path .. ": " .. format:format(...)) end

---One notice stands for all the columns that have the same fault.
---@param path string
---@param messages string[]
local function notice_first(path, messages)
  local more = messages[2] and (" (likewise %s)"):format(text.count(#messages - 1, "more column"))
  if messages[1] then notice(path, "%s%s", messages[1], more or "") end
end

---@param value string
---@return number?
local function plain_number(value) return value:find("^[-+%d.eE]+$") and tonumber(value) or nil end

---Whether a person would read it as a number: 7, "0,5", "1 200" or "5%".
---@param value string
---@return boolean
local function looks_numeric(value)
  for _, mark in ipairs(NUMBER_MARKS) do
    value = value:gsub(mark, "")
  end
  return plain_number(value) ~= nil
end

---What the spellings of one value share: Yes and yes, or 1 and 1.0.
---@param value string
---@return string|number
local function meaning(value)
  local number = plain_number(value)
  return number and math.abs(number) < 2 ^ 53 and number or value:lower()
end

---@param column ea.Attribute
---@return string? message
local function numbers_as_words(column)
  local values, seen, numeric, word = column.values or {}, 0, 0, nil
  for i = 1, #values, math.ceil((#values + 1) / SAMPLE_VALUES) do
    seen, numeric = seen + 1, numeric + (looks_numeric(values[i]) and 1 or 0)
  end
  if 2 * numeric <= seen then return nil end
  for _, value in ipairs(values) do
    word = word or not plain_number(value) and value
  end
  local form = "%s looks numeric, but is read as categories because of values such as %s: "
    .. "write numbers as 1234.5 and missing ones as ?, or name it in --nominal"
  return form:format(text.show(column.name), text.show(word or values[1]))
end

---@param path string
---@param about ea.Description
local function check_header(path, about)
  if about.headerless then
    local form = "the first line looks like data, so the columns are named column1, column2... "
      .. "(if it is a header, put the names in quotes)"
    return notice(path, form)
  end
  local target = about[#about]
  for _, class in ipairs(not about.arff and target.values or {}) do
    if class == target.name then
      local form = "the target's name, %s, is also one of its classes: "
        .. "does the file lack a header? Its first line is not used as a row"
      notice(path, form, text.show(class))
    end
  end
end

---@param path string
---@param target ea.Attribute
---@param rows integer
local function check_classes(path, target, rows)
  local classes, spelt = target.values or {}, {}
  if #classes > 2 and rows < 2 * #classes then
    local form = "the target %s has %d classes in %d rows, like an identifier: "
      .. "choose another column with --target"
    return notice(path, form, text.show(target.name), #classes, rows)
  end
  local twins
  for _, class in ipairs(classes) do
    local key = meaning(class)
    if MISSING_WORDS[key] then
      notice(path, "%s is read as a class: write ? for a row that has none", text.show(class))
    end
    twins = twins or spelt[key] and text.show(spelt[key]) .. " and " .. text.show(class)
    spelt[key] = class
  end
  if twins then notice(path, "%s are read as different classes", twins) end
end

---Looks over a file whose header and column types were worked out from the file itself.
---@param path string
---@param about ea.Description
function doubts.check_guesses(path, about)
  check_header(path, about)
  local messages = {}
  for a = 1, #about - 1 do
    messages[#messages + 1] = about.guessed[a] and numbers_as_words(about[a]) or nil
  end
  notice_first(path, messages)
  if about.guessed[#about] then check_classes(path, about[#about], about.rows) end
end

---@param name string
---@param values string[]
---@param trained string[]
---@param partial boolean whether these are only some of the training values
---@return string? message
local function strange_values(name, values, trained, partial)
  local known, spelt, shared = {}, {}, partial
  for _, value in ipairs(trained) do
    known[value], spelt[meaning(value)] = true, value
  end
  for _, value in ipairs(values) do
    local twin = not known[value] and spelt[meaning(value)]
    if twin then
      local form = "%s has %s where the training data has %s, and these do not match"
      return form:format(text.show(name), text.show(value), text.show(twin))
    end
    shared = shared or known[value]
  end
  if shared or not values[1] or not trained[1] then return nil end
  local form = "none of the values of %s (such as %s) is among the training data's (such as %s)"
  return form:format(text.show(name), text.show(values[1]), text.show(trained[1]))
end

---Compares the nominal attributes of test rows with those of the training rows.
---@param path string
---@param attributes ea.Attribute[]
---@param trained ea.Attribute[]
---@param partial boolean whether `trained` has only some of the values
function doubts.compare_values(path, attributes, trained, partial)
  local messages = {}
  for a, attribute in ipairs(attributes) do
    messages[#messages + 1] = attribute.values
      and strange_values(attribute.name, attribute.values, trained[a].values or {}, partial)
  end
  notice_first(path, messages)
end

---Looks over rows to predict.
---@param path string
---@param about ea.Description
---@param attributes ea.Attribute[]
---@param named ea.Attribute[] with the values that the model's rules name
function doubts.check_new_rows(path, about, attributes, named)
  if about.headerless then
    local form = "the first line looks like data, so columns go by position: "
      .. "each must stand where it did in training, when the class column counted too"
    notice(path, form)
  end
  doubts.compare_values(path, attributes, named, true)
end

return doubts
