-- A rule sum or an ensemble as arithmetic on a few totals. SQL turns this into one expression, and
-- steps.lua turns it into statements for the other languages.
local dialect = require("gpuea.model.export.dialect")
local rule_list = require("gpuea.rules.list")
local scores = require("gpuea.model.scores")
local tables = require("gpuea.base.tables")
local thresholds = require("gpuea.model.thresholds")

local totals = {}

---What a rule does where it holds.
---@class (private) ea.Effect
---@field amounts table<integer, string> that it adds, by the number of the total
---@field support fun(c: integer): string? how much it does for a class; nil is nothing
---@field label string its name in the `rule` column

---Gives the expression for a total once all rules are applied.
---@alias ea.Total fun(number: integer): string

---A numeric target has a `value`. With classes, either `favoured` wins if `test` holds and the
---other class if not, or the first class with the greatest `key` wins.
---@class (private) ea.Totals
---@field starts string[] of the totals
---@field parts {test: string?, result: ea.Effect}[][] in each, the first rule that holds acts
---@field any_order? boolean the amounts are whole numbers, so that the order of adding is free
---@field no_label string if no rule supports the prediction
---@field value? fun(total: ea.Total): string
---@field favoured? integer
---@field test? fun(total: ea.Total): string
---@field key? fun(total: ea.Total, c: integer): string
---@field odds fun(total: ea.Total, c: integer): string in proportion to the class's probability
---@field logarithmic? boolean `odds` gives their logarithms

---@param d ea.Dialect
---@param x string
---@param min? number
---@param max? number
---@return string
function totals.clamp(d, x, min, max)
  local inner = max and d.choose(x .. " > " .. d.real(max), d.real(max), x) or x
  return min and d.choose(x .. " < " .. d.real(min), d.real(min), inner) or inner
end

---@param d ea.Dialect
---@param content ea.ModelContent
---@param term ea.ModelTerm
---@param factor string what follows a weight
---@param t integer the term's number
---@return ea.Effect
local function term_effect(d, content, term, factor, t)
  local classes, amounts = content.classes, {}
  for c, weight in ipairs(term.weights) do
    amounts[c] = weight ~= 0 and d.real(weight) .. factor or nil
  end
  local function support(c)
    if not classes[1] then return amounts[1] and d.abs:format(amounts[1]) end
    local against = not classes[3] and classes[c] ~= content.positive
    local weight = against and -term.weights[1] or term.weights[classes[3] and c or 1]
    return (weight > 0 or weight < 0 and term.linear) and d.real(weight) .. factor or nil
  end
  return { amounts = amounts, support = support, label = tostring(t) }
end

---@param d ea.Dialect
---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@return table[][] # a part for each term
local function term_parts(d, content, columns)
  local tests_of, numbers, parts = dialect.tester(d, columns), rule_list.numbers(columns), {}
  for t, term in ipairs(content.terms) do
    local tests, linear, factor = tests_of(term), term.linear, ""
    if linear then
      local cell = columns[numbers[linear.attribute]]
      local x = totals.clamp(d, d.operand and d.operand(cell) or cell.code, linear.min, linear.max)
      tests[#tests + 1], factor = d.present(cell), (" * (%s - %s)"):format(x, d.real(linear.centre))
    end
    local test = tests[1] and table.concat(tests, d.both)
    parts[t] = { { test = test, result = term_effect(d, content, term, factor, t) } }
  end
  return parts
end

---@param d ea.Dialect
---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@return ea.Totals
local function of_sum(d, content, columns)
  local offsets = thresholds.offsets(content)
  local function score(total, c)
    return content.unit == 1 and total(c) or ("%s * %s"):format(d.real(content.unit), total(c))
  end
  local scheme = {
    starts = tables.map(content.base, d.real),
    parts = term_parts(d, content, columns),
    no_label = "0",
    odds = score,
    logarithmic = true,
  }
  if content.positive then
    local favoured = tables.positions(content.classes)[content.positive]
    scheme.favoured = favoured
    function scheme.test(total) return score(total, 1) .. " >= " .. d.real(0 - offsets[1]) end
    function scheme.odds(total, c) return c == favoured and score(total, 1) or d.real(0) end
  elseif content.classes[1] then
    function scheme.key(total, c)
      return score(total, c) .. (offsets[c] == 0 and "" or " + " .. d.real(offsets[c]))
    end
  else
    function scheme.value(total) return score(total, 1) end
  end
  return scheme
end

---@param amounts table<integer, string>
---@param ballot ea.Ballot
---@param first integer the total for the votes that all classes get, which their own totals follow
local function add_votes(amounts, ballot, first)
  amounts[first] = ("%d"):format(ballot.base)
  for k, c in ipairs(ballot.classes) do
    amounts[first + c] = ("%d"):format(ballot.extras[k])
  end
end

---@param d ea.Dialect
---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@return ea.Totals
local function of_ensemble(d, content, columns)
  local election, starts = scores.election(content), {}
  local second = election.unweighted and #content.classes + 2 or 1
  local function effect(n, l, r)
    local ballot, amounts = election.ballots[n], {}
    add_votes(amounts, ballot, 1)
    if election.unweighted then add_votes(amounts, election.unweighted[n], second) end
    local function support(c) return ("%d"):format(scores.votes_for(ballot, c)) end
    return { amounts = amounts, support = support, label = d.quote(l .. ":" .. r) }
  end
  local function votes(total, first, c)
    local common, own = total(first), total(first + c)
    return ("(%s + %s)"):format(common, own)
  end
  for i = 1, second + #content.classes do
    starts[i] = d.real(0)
  end
  local scheme = {
    starts = starts,
    parts = dialect.branches(d, content, columns, effect),
    any_order = true,
    no_label = d.quote(""),
    favoured = election.favoured,
    odds = function(total, c)
      return d.power:format(votes(total, second, c), d.real(election.power))
    end,
  }
  if election.favoured then
    function scheme.test(total)
      local own, other = votes(total, 1, election.favoured), votes(total, 1, 3 - election.favoured)
      return ("%s >= %s * %s"):format(own, d.real(election.ratio), other)
    end
  else
    function scheme.key(total, c) return total(1 + c) end
  end
  return scheme
end

---@param d ea.Dialect
---@param content ea.ModelContent
---@param columns ea.ExportCell[]
---@return ea.Totals
function totals.of(d, content, columns)
  return (content.kind == "sum" and of_sum or of_ensemble)(d, content, columns)
end

return totals
