-- How the REPL shows the library's objects and rules: at more length than `tostring` does.
local layout = require("gpuea.cli.repl.layout")
local object = require("gpuea.base.object")
local rule_list = require("gpuea.rules.list")
local text = require("gpuea.base.text")

local views = {}

local MAX_LINES, MAX_ITEMS = 20, 8
local MAX_FETCHED = 1e6 -- items of an array, which can only be read whole
local CONDITION = { min = "number", max = "number", missing = "boolean", except = "table" }

---@param list any[]
---@param spell fun(item: any): string
---@return string # its first few
local function some(list, spell)
  local words = {}
  for i = 1, math.min(#list, MAX_ITEMS) do
    words[i] = spell(list[i])
  end
  if #list > MAX_ITEMS then words[#words + 1] = ("... %d more"):format(#list - MAX_ITEMS) end
  return table.concat(words, ", ")
end

---@param x number
---@return string
local function brief(x)
  return x % 1 == 0 and math.abs(x) < 1e15 and text.number(x) or ("%.6g"):format(x)
end

---@param count integer
---@param row_of fun(i: integer): string[]
---@return string[][] # the first few
local function some_rows(count, row_of)
  local rows = {}
  for i = 1, math.min(count, MAX_LINES) do
    rows[i] = row_of(i)
  end
  if count > MAX_LINES then rows[#rows + 1] = { "...", count - MAX_LINES .. " more" } end
  return rows
end

---@param condition any
---@return boolean
local function is_condition(condition)
  if type(condition) ~= "table" or getmetatable(condition) then return false end
  local bounds, values = condition.min or condition.max, condition.except or condition[1]
  for key, item in next, condition do
    if type(item) ~= (CONDITION[key] or type(key) == "number" and "string") then return false end
  end
  return not (bounds and values)
end

---@param rule any
---@return string? # nil if it is no rule. The attributes' order is not known, so they go by name
local function rule_line(rule)
  if type(rule) ~= "table" or type(rawget(rule, "class")) ~= "string" then return nil end
  local attributes, named = {}, { class = rule.class }
  for key, condition in next, rule do
    if key ~= "class" then
      if not is_condition(condition) then return nil end
      local name = type(key) == "string" and key or "attribute" .. tostring(key)
      local nominal = condition.except or condition[1] or next(condition) == nil
      attributes[#attributes + 1], named[name] = { name = name, values = nominal and {} }, condition
    end
  end
  table.sort(attributes, function(a, b) return a.name < b.name end)
  return rule_list.lines({ named }, attributes)[1]
end

---@param t table
---@return string? # nil unless it is a rule with a condition, or a rule list
function views.rules(t)
  if rawget(t, "class") then return next(t, (next(t))) ~= nil and rule_line(t) or nil end
  local lines = {}
  for key, item in next, t do
    local listed = type(key) == "number" and key >= 1 and key <= #t
    if listed then lines[key] = rule_line(item) end
    if not (listed and lines[key] or key == "default" and type(item) == "string") then
      return nil
    end
  end
  if not lines[1] then return nil end
  lines[#lines + 1] = t.default and "else " .. rule_list.word(t.default)
  return table.concat(lines, "\n")
end

---@param by_class table<string, number>
---@return string
local function class_counts(by_class)
  local classes = {}
  for name, count in pairs(by_class) do
    classes[#classes + 1] = ("%s (%s)"):format(rule_list.word(name), brief(count))
  end
  table.sort(classes)
  return some(classes, tostring)
end

-- By the name of a class: the rows that go under an object's `tostring`.
---@type table<string, fun(self: any): string[][]>
local DETAILS = {}

DETAILS["a data set"] = function(data)
  local rows = some_rows(#data.attributes, function(a)
    local attribute = data.attributes[a]
    return {
      rule_list.name(attribute.name),
      attribute.values and "{" .. some(attribute.values, rule_list.word) .. "}"
        or attribute.date and "date"
        or "numeric",
    }
  end)
  rows[#rows + 1] = { rule_list.word(data.target), "the class: " .. class_counts(data.class_rows) }
  return rows
end

DETAILS["uploaded rows"] = function(rows)
  return { { "left", class_counts(select(2, rows:count())) } }
end

DETAILS["a rule population"] = function(population)
  local rules, scores = population:rules()
  local best = 1
  for i, score in ipairs(scores) do
    if score.fitness < scores[best].fitness then best = i end
  end
  local score = scores[best]
  return {
    { "fittest of run 1", rule_line(rules[best]) },
    { "fitness", brief(score.fitness) },
    { "correct", ("%s of %s matched"):format(brief(score.correct), brief(score.matched)) },
  }
end

DETAILS["a problem"] = function(problem)
  return { { "lower", some(problem.lower, brief) }, { "upper", some(problem.upper, brief) } }
end

DETAILS["a population"] = function(population)
  local generations, evaluations = population:progress()
  local best, x = population:best()
  return {
    { "generations", brief(generations) },
    { "evaluations", brief(evaluations) },
    { "best", best and brief(best) or "none yet" },
    x and { "x", some(x, brief) },
  }
end

DETAILS["an array"] = function(array)
  if array.rows * (array.columns or 1) > MAX_FETCHED then return {} end
  local items = array:get()
  if not array.columns then return { { "items", some(items, brief) } } end
  return some_rows(#items, function(i) return { ("[%d]"):format(i), some(items[i], brief) } end)
end

---@param value table one of the library's objects
---@param width integer
---@return string
function views.object(value, width)
  local class = object.class_of(value)
  while class and not DETAILS[class.__name] do
    class = class.__parent
  end
  if not class then return tostring(value) end
  -- It may have been freed, or not yet evaluated. That is worth showing, and no fault of the entry.
  local known, rows = pcall(DETAILS[class.__name], value)
  if not known then return ("%s\n  (%s)"):format(tostring(value), rows) end
  return tostring(value) .. (rows[1] and "\n" .. layout.pairs(rows, width) or "")
end

return views
