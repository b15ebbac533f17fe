-- Writes what totals.lua describes as the body of a function in Python, C or Lua.
local tables = require("gpuea.base.tables")
local totals = require("gpuea.model.export.totals")

local steps = {}

---How a language writes statements. All but `first` and `wrap` are forms for `string.format`.
---@class ea.Statements
---@field first integer the index of an array's first item
---@field indent string
---@field number string declares a variable: its name and its value
---@field arrays table<string, string> declares an array, by its type: its name and its items
---@field set string
---@field give string
---@field open string starts a block that runs if a test holds
---@field close? string ends that block
---@field wrap? fun(pieces: string[]): string[] splits a body that is too long for one function

---@class (private) ea.Steps
---@field d ea.Dialect
---@field s ea.Statements
---@field scheme ea.Totals
---@field classes string[]
---@field used table<integer, boolean> the totals that the ending reads
---@field total ea.Total
---@field ending string[] the statements after the rules

---@param s ea.Statements
---@param name string
---@param i integer from 1
---@return string
local function item(s, name, i) return ("%s[%d]"):format(name, i - 1 + s.first) end

---@param s ea.Statements
---@param lines string[]
---@return string
local function indented(s, lines)
  return s.indent .. table.concat(lines, "\n"):gsub("\n", "\n" .. s.indent)
end

-- A line break inside a quoted text is escaped in each language, so these lines can be indented.

---@param s ea.Statements
---@param test? string
---@param lines string[]
---@return string
local function when(s, test, lines)
  if not test then return table.concat(lines, "\n") end
  return table.concat({ s.open:format(test), indented(s, lines), s.close }, "\n")
end

steps.item, steps.indented, steps.when = item, indented, when

---Declares an array with an item for each class, and a variable for the greatest of them.
---@param w ea.Steps
---@param name string
---@param value_of fun(total: ea.Total, c: integer): string
---@param greatest? string
local function declare_by_class(w, name, value_of, greatest)
  local s, values = w.s, {}
  for c = 1, #w.classes do
    values[c] = value_of(w.total, c)
  end
  table.insert(w.ending, s.arrays.real:format(name, table.concat(values, ", ")))
  if not greatest then return end
  table.insert(w.ending, s.number:format(greatest, item(s, name, 1)))
  for c = 2, #w.classes do
    local own = item(s, name, c)
    table.insert(w.ending, when(s, own .. " > " .. greatest, { s.set:format(greatest, own) }))
  end
end

---@param w ea.Steps
---@return fun(c: integer): string # the probability of a class
local function probabilities(w)
  local s, logarithmic = w.s, w.scheme.logarithmic
  declare_by_class(w, "odds", w.scheme.odds, logarithmic and "peak" or nil)
  table.insert(w.ending, s.number:format("mass", w.d.real(0)))
  for c = 1, #w.classes do
    local odds = item(s, "odds", c)
    if logarithmic then
      table.insert(w.ending, s.set:format(odds, w.d.exp:format(odds .. " - peak")))
    end
    table.insert(w.ending, s.set:format("mass", "mass + " .. odds))
  end
  return function(c) return item(s, "odds", c) .. " / mass" end
end

---@param w ea.Steps
---@param answer fun(c: integer): string what to return if this class wins
local function give_for_winner(w, answer)
  local s, scheme = w.s, w.scheme
  local function give(test, c)
    local statement = s.give:format(answer(c))
    table.insert(w.ending, when(s, test, { statement }))
  end
  if scheme.test then
    give(scheme.test(w.total), scheme.favoured)
    return give(nil, 3 - scheme.favoured)
  end
  if w.classes[2] then declare_by_class(w, "key", scheme.key, "top") end
  for c = 1, #w.classes - 1 do
    give(item(s, "key", c) .. " == top", c)
  end
  give(nil, math.max(#w.classes, 1))
end

---@param w ea.Steps
---@param wanted ea.Wanted
local function write_ending(w, wanted)
  if wanted.result == "rule" then
    give_for_winner(w, function(c) return item(w.s, "rule", c) end)
  elseif w.scheme.value then
    table.insert(w.ending, w.s.give:format(w.scheme.value(w.total)))
  elseif wanted.result == "score" then
    local probability = probabilities(w)(wanted.class)
    table.insert(w.ending, w.s.give:format(probability))
  elseif wanted.result == "confidence" then
    give_for_winner(w, probabilities(w))
  else
    give_for_winner(w, function(c) return w.d.quote(w.classes[c]) end)
  end
end

---@param w ea.Steps
---@param effect ea.Effect
---@param backed integer the number of classes for which to keep the rule that does most
---@return string[]
local function effect_lines(w, effect, backed)
  local s, lines = w.s, {}
  for _, i in ipairs(tables.sorted_keys(effect.amounts)) do
    local total = item(s, "total", i)
    lines[#lines + 1] = w.used[i] and s.set:format(total, total .. " + " .. effect.amounts[i])
  end
  for c = 1, backed do
    local support, most = effect.support(c), item(s, "most", c)
    lines[#lines + 1] = support
      and when(
        s,
        support .. " > " .. most,
        { s.set:format(most, support), s.set:format(item(s, "rule", c), effect.label) }
      )
  end
  return lines
end

---A rule of a list records the list's number in `done`, which stops the list's later rules.
---@param w ea.Steps
---@param backed integer
---@return string[] pieces one for each rule that has an effect
local function rule_pieces(w, backed)
  local pieces = {}
  for p, part in ipairs(w.scheme.parts) do
    for _, branch in ipairs(part) do
      local lines, test = effect_lines(w, branch.result, backed), branch.test
      if part[2] then
        test = ("done < %d%s"):format(p, test and w.d.both .. test or "")
        table.insert(lines, 1, w.s.set:format("done", p))
      end
      pieces[#pieces + 1] = lines[1] and when(w.s, test, lines)
    end
  end
  return pieces
end

---@param value string
---@param count integer
---@return string
local function repeated(value, count) return value:rep(count, ", ") end

---@param d ea.Dialect
---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@param wanted ea.Wanted
---@return string
function steps.body(d, content, columns, wanted)
  local s, scheme, start = assert(d.statements), totals.of(d, content, columns), {}
  local w = { d = d, s = s, scheme = scheme, classes = content.classes, used = {}, ending = {} }
  function w.total(i)
    w.used[i] = true
    return item(s, "total", i)
  end
  write_ending(w, wanted)
  local backed = wanted.result == "rule" and math.max(#content.classes, 1) or 0
  local pieces = rule_pieces(w, backed)
  if next(w.used) then
    start[1] = s.arrays.real:format("total", table.concat(scheme.starts, ", "))
  end
  if tables.any(scheme.parts, function(part) return part[2] end) then
    start[#start + 1] = s.number:format("done", 0)
  end
  if backed > 0 then
    start[#start + 1] = s.arrays.real:format("most", repeated(d.real(0), backed))
    start[#start + 1] = s.arrays[wanted.type]:format("rule", repeated(scheme.no_label, backed))
  end
  return indented(s, tables.joined({ start, s.wrap and s.wrap(pieces) or pieces, w.ending }))
end

return steps
