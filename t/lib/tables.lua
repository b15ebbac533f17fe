-- Random tables and rules, and a plain matcher that shares no code with the product.
local tables = {}

-- Kinds of column: each returns a cell.
tables.KINDS = {
  constant = function() return 7 end,
  empty = function() return false end,
  few = function() return math.random(0, 9) end,
  byte = function() return math.random(256) end,
  real = function() return math.random() * 200 - 100 end,
  skewed = function()
    if math.random() < 0.7 then return 0 end
    return math.floor(math.exp(20 * math.random()))
  end,
  tiny = function() return math.random(1000) * 1e-8 end,
  vast = function() return (2 * math.random() - 1) * 1.7e308 end,
  one = function() return "only" end,
  pair = function() return math.random() < 0.3 and "no" or "yes" end,
  seven = function() return "v" .. math.random(7) end,
  many = function() return "v" .. math.random(70) end,
  wide = function() return "v" .. math.random(400) end,
}

-- `kinds` names each attribute's kind; a "?" after it makes a fifth of its cells missing.
function tables.random(rows, kinds, classes)
  local columns = {}
  for a, kind in ipairs(kinds) do
    local draw = tables.KINDS[kind:match("%a+")]
    columns[a] = { name = "x" .. a, nominal = type(draw()) == "string" }
    for row = 1, rows do
      columns[a][row] = not (kind:find("?", 1, true) and math.random() < 0.2) and draw()
    end
  end
  local labels = { name = "y" }
  for row = 1, rows do
    local first = columns[1][row]
    local leaning = #tostring(first) + (tonumber(first) and first > 4 and 1 or 0)
    labels[row] = "c" .. (math.random() < 0.5 and leaning % classes + 1 or math.random(classes))
  end
  columns[#columns + 1] = labels
  return require("gpuea.data").from_columns(columns), columns
end

local function random_bound(column)
  local cell = column[math.random(#column)] or 0
  return math.random() < 0.6 and cell
    or cell + (math.random() - 0.5) * math.min(math.abs(cell) + 1e-8, 1e300)
end

local function random_condition(column, values)
  local condition = { missing = math.random() < 0.4 or nil }
  if values then
    local list, share = {}, math.random()
    for _, value in ipairs(values) do
      if math.random() < share then list[#list + 1] = value end
    end
    if math.random() < 0.5 then
      condition.except = list
      return condition
    end
    list.missing = condition.missing
    return list
  end
  local a, b = random_bound(column), random_bound(column)
  if a > b and math.random() < 0.9 then
    a, b = b, a
  end
  condition.min, condition.max = math.random() < 0.6 and a or nil, math.random() < 0.6 and b or nil
  return condition
end

function tables.random_rule(data, columns, most)
  local rule = { class = data.classes[math.random(#data.classes)] }
  for _ = 1, math.random(0, most) do
    local a = math.random(#data.attributes)
    rule[columns[a].name] = random_condition(columns[a], data.attributes[a].values)
  end
  return rule
end

local function passes(condition, cell)
  if not cell then return condition.missing == true or condition.missing == "only" end
  if condition.missing == "only" then return false end
  if type(cell) == "number" then
    return cell >= (condition.min or -math.huge) and cell <= (condition.max or math.huge)
  end
  for _, value in ipairs(condition.except or condition) do
    if value == cell then return not condition.except end
  end
  return condition.except ~= nil
end

function tables.matches(rule, columns, row)
  for a = 1, #columns - 1 do
    local condition = rule[columns[a].name]
    if condition and not passes(condition, columns[a][row]) then return false end
  end
  return true
end

-- The three counts of each rule, over the rows that are not in the set `gone`.
function tables.count(rules, columns, gone)
  local counts, labels = {}, columns[#columns]
  for r, rule in ipairs(rules) do
    local c = { matched = 0, correct = 0, positives = 0 }
    for row = 1, #labels do
      if not (gone and gone[row]) then
        local positive, matched =
          labels[row] == rule.class and 1 or 0, tables.matches(rule, columns, row) and 1 or 0
        c.matched, c.correct, c.positives =
          c.matched + matched, c.correct + matched * positive, c.positives + positive
      end
    end
    counts[r] = c
  end
  return counts
end

function tables.remove(rule, columns, gone)
  local removed = 0
  for row = 1, #columns[1] do
    if not gone[row] and tables.matches(rule, columns, row) then
      gone[row], removed = true, removed + 1
    end
  end
  return removed
end

function tables.csv(columns, first, last)
  local lines = {}
  for row = (first or 1) - 1, last or #columns[1] do
    local cells = {}
    for c, column in ipairs(columns) do
      local cell = #lines == 0 and column.name or column[row]
      cells[c] = type(cell) == "number" and ("%.17g"):format(cell) or cell or "?"
    end
    lines[#lines + 1] = table.concat(cells, ",")
  end
  return table.concat(lines, "\n") .. "\n"
end

return tables
