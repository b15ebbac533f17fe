-- Turns a table's attributes into the variables of a formula, and its rows into plain numbers.
local core = require("gpuea.core")
local data = require("gpuea.data")
local tables = require("gpuea.base.tables")

local columns = {}

local MOST_INDICATORS = 32 -- of one attribute
local INDICATOR = { lower = 0, upper = 1, centre = 0, unit = 1, indicator = true }
local REACH = 0.3 -- of an unusual row past a range, as a share of that
local MOST_SORTED = 20000 -- cells, for a median
-- The search computes in fp32, so it gets other numbers shifted and scaled.
local MOST_MAGNITUDE, MOST_OFFSET = 1e7, 200

---@class (private) ea.FormulaVariable
---@field leaf table as the model writes it
---@field lower number
---@field upper number
---@field centre number the search sees (x - centre) / unit
---@field unit number
---@field indicator? boolean
---@field fill? number stands for a missing cell

---Rows in random order, so that any stretch of them is a sample.
---@class (private) ea.FormulaRows
---@field inputs number[][] by variable
---@field targets number[]
---@field weights number[]
---@field scratch? number[][] for evaluating trees on them

---@param value number
---@param digits integer
---@return number
function columns.rounded(value, digits)
  local form = "%." .. digits .. "g"
  return tonumber(form:format(value)) or 0
end

---@param leaf table
---@return ea.FormulaVariable
local function indicator(leaf) return tables.copy(INDICATOR, { leaf = leaf }) end

---@param attribute ea.Attribute
---@param cells (string|false)[]
---@return ea.FormulaVariable[] # for its commonest values
local function nominal_variables(attribute, cells)
  local counts = {}
  for _, cell in ipairs(cells) do
    if cell then counts[cell] = (counts[cell] or 0) + 1 end
  end
  local values = tables.sorted_keys(
    counts,
    function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end
  )
  local complete, variables = tables.total(counts) == #cells, {}
  for v = 1, math.min(complete and #values <= 2 and #values - 1 or #values, MOST_INDICATORS) do
    if counts[values[v]] == 1 and #cells > 2 then break end
    variables[v] = indicator({ op = "is", name = attribute.name, value = values[v] })
  end
  return variables
end

---@param numbers number[]
---@return number # one of them
local function median(numbers)
  local some = {}
  for i = 1, #numbers, math.ceil(#numbers / MOST_SORTED) do
    some[#some + 1] = numbers[i]
  end
  table.sort(some)
  return some[math.ceil(#some / 2)]
end

---@param attribute ea.Attribute
---@param cells (number|false)[]
---@return ea.FormulaVariable[] # its number, and whether that is missing
local function numeric_variables(attribute, cells)
  local known, variables = tables.filter(cells, function(cell) return cell end), {}
  local lower, upper = math.huge, -math.huge
  for _, cell in ipairs(known) do
    lower, upper = math.min(lower, cell), math.max(upper, cell)
  end
  if upper > lower and upper - lower < math.huge then
    local step = 10 ^ math.floor(math.log10(upper - lower))
    local centre = (attribute.date or math.abs(lower) > MOST_OFFSET * (upper - lower))
        and columns.rounded(math.floor(lower / step) * step, 15)
      or 0
    local magnitude = math.max(math.abs(lower - centre), math.abs(upper - centre))
    local extreme = magnitude > MOST_MAGNITUDE or magnitude < 1 / MOST_MAGNITUDE
    local middle = median(known)
    local fine = 1e-4 * math.min(step, 10 ^ math.floor(math.log10(math.abs(middle) + 1e-200)))
    middle = columns.rounded(math.floor(middle / fine + 0.5) * fine, 15)
    variables[1] = {
      leaf = { op = "name", name = attribute.name },
      lower = lower,
      upper = upper,
      centre = centre,
      unit = extreme and 10 ^ math.floor(math.log10(magnitude)) or 1,
      fill = math.min(math.max(middle, lower), upper),
    }
  end
  if known[1] and #known < #cells then
    table.insert(variables, indicator({ op = "missing", name = attribute.name }))
  end
  return variables
end

---@param source ea.Data
---@return ea.FormulaVariable[] # none for an attribute that is constant, or only names its rows
function columns.variables(source)
  return tables.joined(tables.map(source.attributes, function(attribute)
    local variables_of = attribute.values and nominal_variables or numeric_variables
    return variables_of(attribute, source:column(attribute.name))
  end))
end

---@param variable ea.FormulaVariable
---@param cell any
---@return number
local function value_of(variable, cell)
  local leaf = variable.leaf
  if leaf.op == "name" then return cell or variable.fill end
  return cell == (leaf.value or false) and 1 or 0
end

---@param count integer
---@param weights? number[]
---@param most integer
---@param seed integer
---@return integer[] # random rows among those that weigh something
local function shuffled(count, weights, most, seed)
  local rows = {}
  for row = 1, count do
    rows[#rows + 1] = (not weights or weights[row] > 0) and row or nil
  end
  local draws = core.uniform(seed, 1, 0, math.max(math.min(#rows, most), 1))
  for i = 1, math.min(#rows, most) do
    local other = i + math.floor(draws[i] * (#rows - i + 1))
    rows[i], rows[other] = rows[other], rows[i]
  end
  return table.move(rows, 1, math.min(#rows, most), 1, {})
end

---@param source ea.Data
---@param variables ea.FormulaVariable[]
---@param most integer rows to take
---@param seed integer
---@return ea.FormulaRows
function columns.read(source, variables, most, seed)
  local weights = core.row_weights((data.handle(source, "formula")))
  local rows, inputs = shuffled(source.rows, weights, most, seed), {}
  local name, cells
  for j, variable in ipairs(variables) do
    if variable.leaf.name ~= name then
      name, cells = variable.leaf.name, source:column(variable.leaf.name)
    end
    inputs[j] = tables.map(rows, function(row) return value_of(variable, cells[row]) end)
  end
  cells = source:column(source.target)
  return {
    inputs = inputs,
    targets = tables.map(rows, function(row) return cells[row] end),
    weights = tables.map(rows, function(row) return weights and weights[row] or 1 end),
  }
end

---@param rows ea.FormulaRows
---@param count integer
---@param skipped? integer
---@param repeats? boolean rows may come twice, to make up the count
---@return ea.FormulaRows # at most so many, going round at the end
function columns.stretch(rows, count, skipped, repeats)
  local function cut(list)
    local some = {}
    for i = 1, repeats and count or math.min(count, #list) do
      some[i] = list[((skipped or 0) + i - 1) % #list + 1]
    end
    return some
  end
  local inputs = tables.map(rows.inputs, cut)
  return { inputs = inputs, targets = cut(rows.targets), weights = cut(rows.weights) }
end

---@param values number[]
---@param weights number[]
---@return number mean
---@return number variance
function columns.moments(values, weights)
  local total, mean, squares = 0, 0, 0
  for i, weight in ipairs(weights) do
    local before = values[i] - mean
    total = total + weight
    mean = mean + before * weight / total
    squares = squares + weight * before * (values[i] - mean)
  end
  return mean, squares / math.max(total, 1e-300)
end

---Rows such as new data may bring. Each is a known row with about one number replaced by any in its
---range or a little outside it, though never on the other side of 0.
---@param rows ea.FormulaRows
---@param variables ea.FormulaVariable[]
---@param count integer
---@param seed integer
---@return ea.FormulaRows
function columns.unusual(rows, variables, count, seed)
  local known, made = #rows.targets, { inputs = {}, targets = {}, weights = {} }
  for j, variable in ipairs(variables) do
    local draws, cells = core.uniform(seed, 3, j, count), {}
    local lower, upper, reach =
      variable.lower, variable.upper, REACH * (variable.upper - variable.lower)
    lower = lower >= 0 and math.max(lower - reach, lower / 2) or lower - reach
    upper = upper <= 0 and math.min(upper + reach, upper / 2) or upper + reach
    for i, draw in ipairs(draws) do
      local share = draw * #variables -- below 1 for one cell of a row, on average
      local anywhere = variable.fill and lower + share * (upper - lower)
      cells[i] = share < 1 and anywhere or rows.inputs[j][(i - 1) % known + 1]
      made.targets[i], made.weights[i] = 0, 1
    end
    made.inputs[j] = cells
  end
  return made
end

---@param variable ea.FormulaVariable
---@param value number
---@return number # as the search sees it
function columns.scaled(variable, value) return (value - variable.centre) / variable.unit end

---Puts rows on a device, with the target standardised.
---@param kind ea.Trees
---@param search ea.FormulaSearch
---@param rows ea.FormulaRows
---@return ea.TreeData
function columns.upload(kind, search, rows)
  local inputs, lower, upper = {}, {}, {}
  for j, variable in ipairs(search.variables) do
    local function scaled(value) return columns.scaled(variable, value) end
    inputs[j] = tables.map(rows.inputs[j], scaled)
    lower[j], upper[j] = scaled(variable.lower), scaled(variable.upper)
  end
  local usual = columns.moments(rows.weights, rows.weights)
  return kind:data({
    inputs = inputs,
    targets = tables.map(rows.targets, function(y) return (y - search.mean) / search.spread end),
    weights = search.weighted and tables.map(rows.weights, function(w) return w / usual end) or nil,
    lower = lower,
    upper = upper,
  })
end

return columns
