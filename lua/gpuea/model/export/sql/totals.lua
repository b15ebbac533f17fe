-- Writes what totals.lua describes as one SQL expression. SQL has no variables, so a total is
-- written out wherever it is used.
local syntax = require("gpuea.model.export.sql.syntax")
local tables = require("gpuea.base.tables")
local totals = require("gpuea.model.export.totals")

local d = syntax.dialect

local MOST_LOG_ODDS = 300 -- PostgreSQL raises an error where others overflow or underflow

---@class (private) ea.SqlTotals
---@field scheme ea.Totals
---@field classes string[]
---@field column string a name that no attribute has
---@field total ea.Total

---@param part {test: string?, result: ea.Effect}[]
---@param value_of fun(effect: ea.Effect): string?
---@param otherwise string
---@return string? # nil if no rule of the part has a value
local function part_value(part, value_of, otherwise)
  local branches, any = {}, false
  for r, branch in ipairs(part) do
    local value = value_of(branch.result)
    branches[r], any = { test = branch.test, result = value or otherwise }, any or value ~= nil
  end
  if part[#part].test then branches[#part + 1] = { result = otherwise } end
  return any and syntax.case(branches) or nil
end

---@param scheme ea.Totals
---@param i integer
---@return string
local function total_of(scheme, i)
  local terms = { syntax.ZERO .. " + " .. scheme.starts[i] }
  for _, part in ipairs(scheme.parts) do
    terms[#terms + 1] = part_value(part, function(effect) return effect.amounts[i] end, d.real(0))
  end
  local sum = scheme.any_order and syntax.grouped(terms, " +\n", "(%s)")
    or table.concat(terms, " +\n")
  return "(" .. sum .. ")"
end

---The databases share no function for the greatest of several values, so a subquery finds it.
---@param w ea.SqlTotals
---@param keys string[]
---@param answers string[]
---@return string # the answer that goes with the first of the greatest keys
local function by_greatest(w, keys, answers)
  if not keys[2] then return answers[1] end
  local numbers, choices, matches = {}, {}, {}
  for k, key in ipairs(keys) do
    numbers[k], choices[k] = k, ("WHEN %d THEN %s"):format(k, key)
    matches[k] = keys[k + 1] and ("WHEN %s THEN %s"):format(key, answers[k])
      or "ELSE " .. answers[k]
  end
  return ("CASE (SELECT MAX(CASE %s\n%s\nEND) FROM (%s) AS choices)\n%s\nEND"):format(
    w.column,
    table.concat(choices, "\n"),
    syntax.rows_of(numbers, w.column),
    table.concat(matches, "\n")
  )
end

---@param w ea.SqlTotals
---@param answer fun(c: integer): string the result if this class wins
---@return string
local function for_winner(w, answer)
  local scheme, keys, answers = w.scheme, {}, {}
  if scheme.value then return answer(1) end
  if scheme.test then
    return d.choose(scheme.test(w.total), answer(scheme.favoured), answer(3 - scheme.favoured))
  end
  for c = 1, #w.classes do
    keys[c], answers[c] = scheme.key(w.total, c), answer(c)
  end
  return by_greatest(w, keys, answers)
end

---@param w ea.SqlTotals
---@param c integer
---@return string # the rule that does most for the class
local function backer(w, c)
  local none = w.scheme.no_label
  local supports, labels = { d.real(0) }, { none }
  for _, part in ipairs(w.scheme.parts) do
    local support = part_value(part, function(effect) return effect.support(c) end, d.real(0))
    supports[#supports + 1] = support
    labels[#labels + 1] = support
      and part_value(part, function(effect) return effect.label end, none)
  end
  return by_greatest(w, supports, labels)
end

---@param w ea.SqlTotals
---@param class? integer by default the winner
---@return string
local function probability(w, class)
  local odds = {}
  for c = 1, #w.classes do
    odds[c] = w.scheme.odds(w.total, c)
    if w.scheme.logarithmic then
      odds[c] = d.exp:format(totals.clamp(d, odds[c], -MOST_LOG_ODDS, MOST_LOG_ODDS))
    end
  end
  local own = odds[class] or for_winner(w, function(c) return odds[c] end)
  return ("%s / (%s)"):format(own, syntax.grouped(odds, " +\n", "(%s)"))
end

---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@param wanted ea.Wanted
---@return string
return function(content, columns, wanted)
  local scheme, written = totals.of(d, content, columns), {}
  local w =
    { scheme = scheme, classes = content.classes, column = syntax.free_name(content.attributes) }
  function w.total(i)
    written[i] = written[i] or total_of(scheme, i)
    return written[i]
  end
  if wanted.result == "rule" then
    return for_winner(w, function(c) return backer(w, c) end)
  end
  if scheme.value then return "(" .. scheme.value(w.total) .. ")" end
  if wanted.result ~= "prediction" then return "(" .. probability(w, wanted.class) .. ")" end
  local names = tables.map(content.classes, d.quote)
  return for_winner(w, function(c) return names[c] end)
end
