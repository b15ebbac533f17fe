-- Prints a result in the words of the original BioHEL, because people's scripts parse them.
local core = require("gpuea.core")
local listing = require("gpuea.report.listing")
local models = require("gpuea.model")
local phenotype = require("gpuea.model.phenotype")
local quoting = require("gpuea.model.quoting")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local original = {}

---@alias ea.Say fun(form: string, ...: any) adds a line

---The original prints a value as its ARFF file declares it, quotes and all.
---@param path string
---@return ea.Spellings # none unless it is a plain ARFF file, the only kind that the original reads
local function spellings_in(path)
  local spellings = {}
  if not core.is_plain_file(path) then return spellings end
  local file = assert(io.open(path, "rb"))
  for line in file:lines() do
    if line:find("^%s*[^%s@%%]") or line:lower():find("^%s*@data") then break end
    local name, list = line:match("^%s*@%a+%s+(.-)%s*{(.*)}%s*$")
    if name then
      local own = {}
      for _, written in ipairs(quoting.split(list)) do
        local value = quoting.unquote(written)
        if value then own[text.normalize(value, "composed")] = written end
      end
      spellings[text.normalize(quoting.unquote(name) or name, "composed")] = own
    end
  end
  file:close()
  return spellings
end

---@param run ea.Learned
---@return string[] # as they are declared, and then any that only the test rows have
local function classes_of(run)
  local classes, seen = {}, {}
  local trained = run.train.declared_classes or run.train.classes
  for _, list in ipairs({ trained, run.test and run.test.classes }) do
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

---@param say ea.Say
---@param classes string[]
---@param confusion table<string, table<string, integer>> by true class and prediction
local function say_matrix(say, classes, confusion)
  for row = 0, #classes do -- row 0 numbers the columns
    local cells, counts = {}, confusion[classes[row]] or {}
    for c, predicted in ipairs(classes) do
      cells[c] = row == 0 and c - 1 or counts[predicted] or 0
    end
    say("%s\t", table.concat(cells, "\t"))
  end
end

---Prints each rule, and how the list up to it does on the training rows. The rows that it leaves
---go to the default class. With no default class, they appear in no column.
---@param say ea.Say
---@param lines string[] of the rules
---@param firings ea.Firing[] on the training rows
---@param run ea.Learned
local function say_steps(say, lines, firings, run)
  local train, default, confusion = run.train, run.default_class, {}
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
---@param say ea.Say
---@param name "Train"|"Test"
---@param source ea.Data
---@param model ea.Model
---@param classes string[]
local function say_accuracy(say, name, source, model, classes)
  local firings = listing.firings(models.content(model, "biohel"), source)
  local rules = model:rules(source) --[[@as ea.RuleList]]
  local confusion = select(3, rule_list.accuracy(rules, source))
  local right = tables.total(tables.pluck(firings, "right"))
  say("%s accuracy : %f", name, right / source.rows)
  say("%s error : %f", name, (source.rows - right) / source.rows)
  say("%s not classified : %f", name, 0)
  say("%s For each class:", name)
  for c, class in ipairs(classes) do
    local hits = confusion[class] and confusion[class][class] or 0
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

---@param run ea.Learned with a model of one list
---@return string
function original.text(run)
  local model, content = run.model, models.content(run.model, "biohel")
  local out, classes = {}, classes_of(run)
  local function say(form, ...) out[#out + 1] = form:format(...) end
  local spellings = spellings_in(run.options.train)
  local lines, notes = phenotype.lines(content, spellings)
  say("Random seed %.0f", run.result.seed)
  say_steps(say, lines, listing.firings(content, run.train), run)
  table.move(notes, 1, #notes, #out + 1, out)
  say("Phenotype: ")
  for r, line in ipairs(lines) do
    say("%d:%s", r - 1, line)
  end
  say("\n")
  say_accuracy(say, "Train", run.train, model, classes)
  if run.test then say_accuracy(say, "Test", run.test, model, classes) end
  say("Total time: %g %g", os.clock(), run.result.seconds)
  return table.concat(out, "\n")
end

return original
