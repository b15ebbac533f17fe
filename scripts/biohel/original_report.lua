-- A result in the words of the original BioHEL, which people's scripts parse.
local ea = require("gpuea")
local models = require("gpuea.model")
local phenotype = require("gpuea.model.phenotype")

local original_report = {}

---@alias biohel.Say fun(form: string, ...: any) adds a line

---What one rule, or the default, does with the rows that reach it.
---@class biohel.Firing
---@field class string
---@field rows table<string, integer> by their true class
---@field all integer
---@field right integer

---@param rules ea.RuleList
---@param source ea.Data
---@return biohel.Firing[]
local function firings_of(rules, source)
  local firings = {}
  for r, rows in ipairs((select(4, ea.accuracy(rules, source)))) do
    local class, all = rules[r] and rules[r].class or rules.default, 0
    for _, count in pairs(rows) do
      all = all + count
    end
    firings[r] = { class = class, rows = rows, all = all, right = rows[class] or 0 }
  end
  return firings
end

---@param given biohel.Given
---@return string[] # as they are declared, and then any that only the test rows have
local function classes_of(given)
  local classes, seen = {}, {}
  local trained = given.train.declared_classes or given.train.classes
  for _, list in ipairs({ trained, given.test and given.test.classes }) do
    for _, class in ipairs(list) do
      if not seen[class] then classes[#classes + 1] = class end
      seen[class] = true
    end
  end
  return classes
end

---@param part number
---@param whole number
---@return string # as the original's printf has it
local function ratio(part, whole) return whole > 0 and ("%f"):format(part / whole) or "-nan" end

---@param firings biohel.Firing[]
---@param classes string[]
---@return table<string, table<string, integer>> # by true class and prediction, without the zeros
local function confusion_of(firings, classes)
  local confusion = {}
  for _, class in ipairs(classes) do
    confusion[class] = {}
  end
  for _, firing in ipairs(firings) do
    for class, count in pairs(firing.rows) do
      confusion[class][firing.class] = (confusion[class][firing.class] or 0) + count
    end
  end
  return confusion
end

---@param say biohel.Say
---@param classes string[]
---@param cell fun(class: string, index: integer): integer
local function say_row(say, classes, cell)
  local cells = {}
  for c, class in ipairs(classes) do
    cells[c] = cell(class, c - 1)
  end
  say("%s\t", table.concat(cells, "\t"))
end

---@param say biohel.Say
---@param classes string[]
---@param confusion table<string, table<string, integer>>
local function say_matrix(say, classes, confusion)
  say_row(say, classes, function(_, index) return index end)
  for _, class in ipairs(classes) do
    say_row(say, classes, function(predicted) return confusion[class][predicted] or 0 end)
  end
end

---Each rule, and how the list up to it does on the training rows. The rows that it leaves go to the
---default class, or with none are in no column.
---@param say biohel.Say
---@param lines string[] of the rules
---@param firings biohel.Firing[] on the training rows
---@param given biohel.Given
local function say_steps(say, lines, firings, given)
  local train, default, confusion = given.train, given.default_class, {}
  local classes, left = train.declared_classes or train.classes, train.rows
  local right = train.class_rows[default] or 0
  for _, class in ipairs(classes) do
    confusion[class] = default and { [default] = train.class_rows[class] } or {}
  end
  for r = 1, #firings - 1 do
    local firing = firings[r]
    local of_left, precision = ratio(firing.right, left), ratio(firing.right, firing.all)
    left, right = left - firing.all, right + firing.right - (firing.rows[default] or 0)
    for class, count in pairs(firing.rows) do
      local cells = confusion[class]
      cells[firing.class] = (cells[firing.class] or 0) + count
      if default then cells[default] = cells[default] - count end
    end
    say("Rule:%s", lines[r])
    local form = "Removed %d instances. %d Instances left. Acc of rule %s-%s "
    say(form, firing.all, left, of_left, precision)
    say("Accuracy : %f", right / train.rows)
    say_matrix(say, classes, confusion)
  end
end

---Every list has a default, so no row is ever "not classified".
---@param say biohel.Say
---@param name "Train"|"Test"
---@param source ea.Data
---@param firings biohel.Firing[]
---@param classes string[]
local function say_accuracy(say, name, source, firings, classes)
  local confusion, right = confusion_of(firings, classes), 0
  for _, firing in ipairs(firings) do
    right = right + firing.right
  end
  say("%s accuracy : %f", name, right / source.rows)
  say("%s error : %f", name, (source.rows - right) / source.rows)
  say("%s not classified : %f", name, 0)
  say("%s For each class:", name)
  for c, class in ipairs(classes) do
    local hits = confusion[class][class] or 0
    say("%d: accuracy : %d", c - 1, hits)
    say("%d: error : %d", c - 1, (source.class_rows[class] or 0) - hits)
    say("%d: not classified : 0", c - 1)
  end
  say("%s Confusion Matrix. Row real class, Column predicted class", name)
  say_matrix(say, classes, confusion)
  say("Performance of each classifier:")
  for r, firing in ipairs(firings) do
    local percent = ratio(100 * firing.right, firing.all)
    say("Classifier %d: %d/%d=%s%%", r - 1, firing.right, firing.all, percent)
  end
end

---@param model ea.Model of one list
---@param given biohel.Given
---@param seed integer
---@return string
function original_report.text(model, given, seed)
  local out, classes, rules = {}, classes_of(given), model:rules(given.train)
  local function say(form, ...) out[#out + 1] = form:format(...) end
  local lines, notes = phenotype.lines(models.content(model, "biohel"), given.spellings)
  local trained = firings_of(rules, given.train)
  say("Random seed %.0f", seed)
  say_steps(say, lines, trained, given)
  table.move(notes, 1, #notes, #out + 1, out)
  say("Phenotype: ")
  for r, line in ipairs(lines) do
    say("%d:%s", r - 1, line)
  end
  say("\n")
  say_accuracy(say, "Train", given.train, trained, classes)
  if given.test then
    say_accuracy(say, "Test", given.test, firings_of(model:rules(given.test), given.test), classes)
  end
  say("Total time: %g %g", os.clock(), ea.clock())
  return table.concat(out, "\n")
end

return original_report
