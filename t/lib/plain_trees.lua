-- Expression trees by plain recursion, in double precision, as a reference.
local plain = {}

local FUNCTIONS = setmetatable({
  ["+"] = function(a, b) return a + b end,
  ["-"] = function(a, b) return a - b end,
  ["*"] = function(a, b) return a * b end,
  ["/"] = function(a, b) return a / b end,
  aq = function(a, b) return a / (1 + b ^ 2) ^ 0.5 end,
  square = function(a) return a ^ 2 end,
  cube = function(a) return a ^ 3 end,
  gauss = function(a) return math.exp(-a * a) end,
  hypot = function(a, b) return (a ^ 2 + b ^ 2) ^ 0.5 end,
}, { __index = math })

-- `noise` is a relative error for each operator to make.
function plain.value(tree, columns, row, noise)
  if type(tree) == "number" then return tree end
  if tree.variable then return columns[tree.variable][row] end
  local f, a = FUNCTIONS[tree[1]], plain.value(tree[2], columns, row, noise)
  local value = tree[3] and f(a, plain.value(tree[3], columns, row, noise)) or f(a)
  return noise and value * (1 + noise * (2 * math.random() - 1)) or value
end

function plain.values(tree, columns, noise)
  local values = {}
  for row = 1, #columns[1] do
    values[row] = plain.value(tree, columns, row, noise)
  end
  return values
end

local function mean_product(a, b, weights)
  local sum, total = 0, 0
  for i = 1, #a do
    local weight = weights and weights[i] or 1
    sum, total = sum + weight * a[i] * (b and b[i] or 1), total + weight
  end
  return sum / total
end

local function less(a, factor, b)
  local result = {}
  for i = 1, #a do
    result[i] = a[i] - factor * (b and b[i] or 1)
  end
  return result
end

-- Returns the relative error of the best line through the values, its offset and its scale.
function plain.line(values, targets, weights)
  local mean_value, mean_target =
    mean_product(values, nil, weights), mean_product(targets, nil, weights)
  local f, y = less(values, mean_value), less(targets, mean_target)
  local scale = mean_product(f, y, weights) / mean_product(f, f, weights)
  local r = less(y, scale, f)
  local error = mean_product(r, r, weights) / mean_product(y, y, weights)
  return error, mean_target - scale * mean_value, scale
end

-- The Gauss-Newton step of the constant in `tree_at(constant)`, by finite differences.
function plain.step(tree_at, constant, columns, targets)
  local function centred(list) return less(list, mean_product(list)) end
  local function values_at(c) return centred(plain.values(tree_at(c), columns)) end
  local f, y = values_at(constant), centred(targets)
  local function rest(list) return less(list, mean_product(f, list) / mean_product(f, f), f) end
  local change = rest(less(values_at(constant + 1e-6), 1, values_at(constant - 1e-6)))
  local scale = mean_product(f, y) / mean_product(f, f)
  return 2e-6 * mean_product(change, rest(y)) / mean_product(change, change) / scale
end

-- Returns its size, its depth, and how deeply functions are nested in it.
function plain.measure(tree)
  if type(tree) == "number" or tree.variable then return 1, 1, 0 end
  local size, depth, nesting = plain.measure(tree[2])
  if tree[3] then
    local s, d, n = plain.measure(tree[3])
    size, depth, nesting = size + s, math.max(depth, d), math.max(nesting, n)
  end
  return size + 1, depth + 1, nesting + (tree[1]:match("^%a") and 1 or 0)
end

-- Lists each subtree with its parent and its place there, parents first.
function plain.places(tree, parent, place, list)
  list = list or {}
  list[#list + 1] = { tree = tree, parent = parent, place = place }
  for k = 2, type(tree) == "table" and #tree or 0 do
    plain.places(tree[k], tree, k, list)
  end
  return list
end

function plain.show(tree)
  if type(tree) == "number" then return ("%.9g"):format(tree) end
  if tree.variable then return "x" .. tree.variable end
  local second = tree[3] and " " .. plain.show(tree[3]) or ""
  return ("(%s %s%s)"):format(tree[1], plain.show(tree[2]), second)
end

-- Reads what `show` writes.
function plain.read(written)
  local lua = written:gsub("x(%d)", "{variable=%1}"):gsub("%((%S+)", '{"%1"'):gsub("%)", "}")
  return assert(load("return " .. lua:gsub(" ", ",")))()
end

return plain
