-- Whether a target holds classes or a quantity.
local output = require("gpuea.base.output")
local text = require("gpuea.base.text")

local targets = {}

local MOST_CLASSES = 10 -- more whole numbers than the ten digits are a quantity
local MOST_DOUBTFUL = 30
local LEAST_ROWS_A_NUMBER = 5

---@type ea.Option
targets.TASK =
  { "task", { "auto", "classify", "regress" }, help = "whether the target is a class or a number" }

---A target's different values.
---@class (private) ea.TargetValues
---@field numbers integer
---@field words integer
---@field amounts? integer of the words, those that a person would read as numbers, such as $3 or 5%
---@field whole boolean all the numbers are

---@param values ea.TargetValues
---@param rows integer
---@return boolean # whether these numbers can hardly be classes
function targets.unlike_classes(values, rows)
  return not values.whole or values.numbers > 2 and rows < LEAST_ROWS_A_NUMBER * values.numbers
end

---@param values ea.TargetValues
---@return boolean # whether more rows could not change the guess or cast doubt on it
function targets.plainly_numeric(values)
  return values.numbers > MOST_DOUBTFUL and values.numbers > 2 * values.words
end

---What the task `auto` stands for. A few words among numbers are mistakes, and so are units, and
---reading refuses both.
---@param values ea.TargetValues
---@param rows integer
---@param name string of the target
---@return "classify"|"regress"
---@return string? notice if the other task is plausible too
function targets.guess(values, rows, name)
  local numbers, amounts = values.numbers, values.amounts or 0
  if amounts > MOST_DOUBTFUL and 2 * amounts > values.words then return "regress" end
  if numbers <= 2 * values.words or numbers == 2 and values.whole then return "classify" end
  local regress = numbers == 1 or numbers > MOST_CLASSES or targets.unlike_classes(values, rows)
  local task = regress and "regress" or "classify"
  if not values.whole or numbers == 1 or numbers > MOST_DOUBTFUL then return task end
  local choice = regress and "a quantity: --task classify makes them classes"
    or "classes: --task regress makes them a quantity"
  local form = "the target %s has %d different whole numbers, taken for %s"
  return task, form:format(text.show(name), numbers, choice)
end

---In Lua, text is always a class.
---@param list table[]
---@param name string
---@return "classify"|"regress"
function targets.task_of_records(list, name)
  local values, seen = { numbers = 0, words = 0, whole = true }, {}
  for _, record in ipairs(list) do
    local cell = record[name]
    if cell ~= nil and cell == cell and not seen[cell] then
      local kind = type(cell) == "number" and "numbers" or "words"
      seen[cell], values[kind] = true, values[kind] + 1
      values.whole = values.whole and (kind == "words" or cell % 1 == 0)
    end
  end
  local task, notice = targets.guess(values, #list, name)
  if notice then output.notice("data: " .. notice:gsub("%-%-task (%l+)", 'task = "%1"')) end
  return task
end

return targets
