-- Makes the front and the answer of a search: it scales, simplifies, rounds and checks the best
-- trees in fp64, and chooses among them by validation.
local algebra = require("gpuea.learn.formula.algebra")
local columns = require("gpuea.learn.formula.columns")
local expression = require("gpuea.learn.formula.expression")
local operators = require("gpuea.learn.formula.operators")
local rounding = require("gpuea.learn.formula.rounding")
local tables = require("gpuea.base.tables")

local answer = {}

-- Errors here are mean squares, as shares of the target's variance.
local NEARLY_EXACT, EXACT, LAST_DIGIT = 1e-8, 1e-13, 1e-24
local INEXACT_NODES = 8 -- that the last digits are worth
local SMALLEST_EXACT = 3 -- so many nearly exact trees are finished, besides those on the front
local SNAPS = { 1e-7, 1e-9, 1e-11 } -- changes that may make a nearly exact formula exact
local ROUNDING_COST, ROUNDING_ROWS = 1e-3, 500 -- the first as a share of the error
local OVERFIT = 1.1 -- times a smaller formula's validation error rules a formula out
local UNUSUAL_ROWS, FEW_ROWS = 2000, 500
local MOST_EXCESS = 100 -- standard deviations of the target
local MEASURED_ROWS = 4000
local LEAST_GAIN = 2e-3 -- of a larger formula on the front, likewise
-- In the logarithm of the error: what a node costs, and what it gains by chance on one row.
local NODE_COST, NODE_LUCK = 2e-4, 4

---@class (private) ea.FinishedFormula
---@field tree ea.Expression in the table's own units
---@field size integer
---@field error number on the rows that it was fitted to
---@field validation? number
---@field score? number
---@field core ea.Expression what the search found
---@field offset boolean whether a constant was added to that

---@param search ea.FormulaSearch
---@param tree ea.Expression
---@param rows ea.FormulaRows
---@return number
local function error_of(search, tree, rows)
  local values, targets, sum, total = expression.values(tree, rows), rows.targets, 0, 0
  for i, weight in ipairs(rows.weights) do
    sum, total = sum + weight * ((values[i] - targets[i]) / search.spread) ^ 2, total + weight
  end
  return sum == sum and sum / total or math.huge
end

---@param search ea.FormulaSearch
---@param tree ea.Expression
---@param form? "expanded"|"factored"
---@return ea.Expression # as `algebra.simplify` gives it, unless that is out of the limits
local function rewritten(search, tree, form)
  local allowed = tables.copy(search.operators.allowed, expression.operators(tree))
  local new, box = algebra.simplify(tree, allowed, search.variables, form), search.variables
  local nesting = math.max(search.options.max_nesting, expression.nesting(tree))
  local safe = expression.is_safe(new, box) or not expression.is_safe(tree, box)
  return safe and operators.keeps(new, allowed, nesting) and new or tree
end

---@param search ea.FormulaSearch
---@param tree ea.Expression
---@return ea.Expression
local function simplified(search, tree)
  local simple = rewritten(search, tree)
  return expression.size(simple) <= expression.size(tree) and simple or tree
end

---Linear scaling (Keijzer, 2003).
---@param search ea.FormulaSearch
---@param tree ea.Expression
---@param rows ea.FormulaRows
---@param offset boolean
---@return ea.Expression
local function rescaled(search, tree, rows, offset)
  local values, targets = expression.values(tree, rows), rows.targets
  local mean = offset and columns.moments(values, rows.weights) or 0
  local target_mean = offset and columns.moments(targets, rows.weights) or 0
  local products, squares = 0, 0
  for i, weight in ipairs(rows.weights) do
    products = products + weight * (values[i] - mean) * (targets[i] - target_mean)
    squares = squares + weight * (values[i] - mean) ^ 2
  end
  local scale = squares > 1e-24 * mean ^ 2 * #targets and products / squares or 0
  if scale - scale ~= 0 or scale == 0 then return target_mean end
  tree = { "*", scale, tree }
  return simplified(search, offset and { "+", tree, target_mean - scale * mean } or tree)
end

---@param search ea.FormulaSearch
---@param tree ea.Expression
---@param rows ea.FormulaRows
---@param share number of the target's variance, by which the values may change
---@param exact boolean
---@return ea.Expression
local function rounded_within(search, tree, rows, share, exact)
  local short = rounding.round(tree, rows, share * search.spread ^ 2, exact)
  local simple = simplified(search, short)
  if expression.size(simple) == expression.size(short) then return short end
  -- Simplifying multiplies constants together, which makes them long again.
  return rounded_within(search, simple, rows, share / 2, exact)
end

---Rounds on a few rows, and more finely on more of them if the error then rises too far.
---@param search ea.FormulaSearch
---@param tree ea.Expression
---@param rows ea.FormulaRows
---@return ea.Expression
local function rounded(search, tree, rows)
  local own = error_of(search, tree, rows)
  local allowance = own * (ROUNDING_COST + 0.5 / #rows.targets) + EXACT
  for attempt = 0, 3 do
    local few = columns.stretch(rows, attempt == 0 and ROUNDING_ROWS or MEASURED_ROWS)
    local short = rounded_within(search, tree, few, allowance / 30 ^ attempt, own < NEARLY_EXACT)
    local keeps = error_of(search, short, rows) <= own + 3 * allowance
    if keeps and expression.is_safe(short, search.variables) then return short end
  end
  return tree
end

---Rounds boldly, in case that lands on the true constants, and drops the nodes that do nothing.
---@param search ea.FormulaSearch
---@param tree ea.Expression nearly exact
---@param rows ea.FormulaRows
---@param offset boolean
---@return ea.Expression
local function snapped(search, tree, rows, offset)
  local few, most = columns.stretch(rows, ROUNDING_ROWS), 2 * error_of(search, tree, rows) + EXACT
  for _, share in ipairs(SNAPS) do
    local pruned = rounding.prune(tree, few, share * search.spread ^ 2)
    local bold = rescaled(search, rounded_within(search, pruned, few, share, true), rows, offset)
    local keeps = error_of(search, bold, rows) <= most
    if keeps and expression.is_safe(bold, search.variables) then return bold end
  end
  return tree
end

---A law's constants may be round in only one of its forms, such as in 2 a + 7 b and not in
---7 (b + 0.2857 a). So a form that is exact to the last digit wins, and then a small one.
---@param search ea.FormulaSearch
---@param tree ea.Expression nearly exact
---@param rows ea.FormulaRows
---@param offset boolean
---@return ea.Expression
local function best_form(search, tree, rows, offset)
  local best, least = tree, math.huge
  for _, form in ipairs({ false, "expanded", "factored" }) do
    local other = form and rewritten(search, best, form) or best
    other = snapped(search, other, rows, offset)
    local charge = error_of(search, other, rows) < LAST_DIGIT and 0 or INEXACT_NODES
    other = rounded(search, other, rows)
    local size = expression.size(other)
    local cost = size + charge
    if cost < least and (size <= search.options.max_size or not form) then
      best, least = other, cost
    end
  end
  return best
end

---@param search ea.FormulaSearch
---@param core ea.Expression of the variables as the search sees them
---@return ea.Expression
local function in_own_units(search, core)
  return expression.fold(operators.expanded(search.operators, core), function(leaf)
    local variable = type(leaf) == "table" and search.variables[leaf.variable]
    if variable and variable.centre ~= 0 then leaf = { "-", leaf, variable.centre } end
    return variable and variable.unit ~= 1 and { "*", 1 / variable.unit, leaf } or leaf
  end)
end

---@param search ea.FormulaSearch
---@param core ea.Expression
---@param rows ea.FormulaRows
---@param offset boolean
---@return ea.FinishedFormula? # nothing if it is too large, or may have a pole
local function finish(search, core, rows, offset)
  local tree = rescaled(search, in_own_units(search, core), rows, offset)
  if not expression.is_safe(tree, search.variables) then return nil end
  local close = error_of(search, tree, rows) < NEARLY_EXACT
  tree = close and best_form(search, tree, rows, offset) or rounded(search, tree, rows)
  local made = { tree = tree, size = expression.size(tree), core = core, offset = offset }
  made.error = error_of(search, tree, rows)
  return made.size <= search.options.max_size and made.error < math.huge and made or nil
end

---@param search ea.FormulaSearch
---@param core ea.Expression
---@return boolean # whether it makes a formula that keeps all limits and leaves next to no error
function answer.is_exact(search, core)
  local rows = columns.stretch(search.train, ROUNDING_ROWS)
  local close = error_of(search, rescaled(search, in_own_units(search, core), rows, false), rows)
  local made = close < NEARLY_EXACT and finish(search, core, rows, false) or nil
  return made ~= nil and made.error < 1e-10
end

---@generic T
---@param entries T[] each with a size and an error; they are sorted by size
---@return T[] # those that do clearly better than all smaller ones, by size
local function front_of(entries)
  local order, front, least = tables.positions(entries), {}, math.huge
  table.sort(entries, function(a, b)
    if a.size ~= b.size then return a.size < b.size end
    return a.error < b.error or a.error == b.error and order[a] < order[b]
  end)
  for _, entry in ipairs(entries) do
    if math.max(entry.error, 3 * EXACT) < least * (1 - LEAST_GAIN) then
      front[#front + 1], least = entry, entry.error
    end
  end
  return front
end

---@param search ea.FormulaSearch
---@param cores ea.Expression[]
---@return ea.FinishedFormula[]
local function finish_front(search, cores)
  local rows, drafts, finished = columns.stretch(search.train, MEASURED_ROWS), {}, {}
  for _, core in ipairs(cores) do
    for _, offset in ipairs({ false, true }) do
      local tree = rescaled(search, in_own_units(search, core), rows, offset)
      local draft = { core = core, offset = offset, size = expression.size(tree) }
      draft.error = error_of(search, tree, rows)
      drafts[#drafts + 1] = expression.is_safe(tree, search.variables) and draft or nil
    end
  end
  -- Rounding may take much out of a nearly exact formula, so its size says little yet.
  local on_front, extra = tables.positions(front_of(drafts)), SMALLEST_EXACT
  for _, draft in ipairs(drafts) do
    local close = not on_front[draft] and extra > 0 and draft.error < NEARLY_EXACT
    if close or on_front[draft] then
      finished[#finished + 1] = finish(search, draft.core, rows, draft.offset)
      extra = extra - (close and 1 or 0)
    end
  end
  return front_of(finished)
end

---@param search ea.FormulaSearch
---@param tree ea.Expression
---@param rows ea.FormulaRows unusual ones
---@return number # the mean square by which it leaves the range of the targets
local function wildness(search, tree, rows)
  local lower, upper, sum = math.huge, -math.huge, 0
  for _, target in ipairs(search.all.targets) do
    lower, upper = math.min(lower, target), math.max(upper, target)
  end
  local values = expression.values(tree, rows)
  for i = 1, #rows.targets do
    local excess = math.max(lower - values[i], values[i] - upper, 0) / search.spread
    sum = sum + (values[i] == values[i] and math.min(excess, MOST_EXCESS) or 1) ^ 2
  end
  return sum / #rows.targets
end

---Validation on few rows is noisy, so it shares the decision with the training error. Rows of one
---group or time are not independent, so with those it decides alone. Few rows also leave
---room for a formula to blow up on the next one, which neither error shows.
---@param search ea.FormulaSearch
---@param entry ea.FinishedFormula
---@param unusual ea.FormulaRows
---@return number # lower is better
local function score_of(search, entry, unusual)
  local validated = entry.validation or entry.error
  local mean = search.dependent and validated or (entry.error + validated) / 2
  local rows = #search.train.targets
  local risk = math.max(wildness(search, entry.tree, unusual) * math.min(FEW_ROWS / rows, 1), 1)
  -- With no rows held out, a formula that is large for its rows can go through them all.
  local trust = entry.validation and 1 or math.max(1 - entry.size / (2 * rows), 0)
  return trust * math.log((mean + EXACT) * risk) + (NODE_COST + NODE_LUCK / rows) * entry.size
end

---Fits the chosen formula again, to the validation rows too.
---@param search ea.FormulaSearch
---@param chosen ea.FinishedFormula
---@param refit fun(core: ea.Expression): ea.Expression
---@return ea.Expression
local function refitted(search, chosen, refit)
  if not search.validation or chosen.error < NEARLY_EXACT then return chosen.tree end
  local made = finish(search, refit(chosen.core), search.all, chosen.offset)
  local better = made
    and made.size <= chosen.size
    and made.error < error_of(search, chosen.tree, search.all)
  return made and better and made.tree or chosen.tree
end

---@param search ea.FormulaSearch
---@param cores ea.Expression[] the best trees, fitted to the training rows
---@param refit fun(core: ea.Expression): ea.Expression fits one's constants to all rows
---@return table # as a learner of formulas returns it
function answer.of(search, cores, refit)
  local front, chosen = finish_front(search, tables.joined({ { 0 }, cores })), nil
  local least = math.huge
  local unusual = columns.unusual(search.all, search.variables, UNUSUAL_ROWS, search.seed)
  for _, entry in ipairs(front) do
    entry.validation = search.validation and error_of(search, entry.tree, search.validation)
    entry.score = score_of(search, entry, unusual)
    local validated = entry.validation or 0
    if not chosen or entry.score < chosen.score and validated <= OVERFIT * least + EXACT then
      chosen = entry
    end
    least = math.min(least, validated)
  end
  chosen.tree = refitted(search, chosen, refit)
  local found = { front = {}, fills = {}, device = search.device.name }
  for i, entry in ipairs(front) do
    local rmse = entry.validation and math.sqrt(entry.validation) * search.spread
    found.front[i] = {
      formula = operators.for_model(entry.tree, search.variables),
      error = rmse and rmse < math.huge and rmse or nil,
    }
    if entry == chosen then found.formula = found.front[i].formula end
  end
  for _, variable in ipairs(search.variables) do
    found.fills[variable.leaf.name] = found.fills[variable.leaf.name] or variable.fill
  end
  return found
end

return answer
