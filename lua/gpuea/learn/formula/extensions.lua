-- A mutation that knows the data. It puts a few nodes after a node of a postfix tree, which makes
-- that node an operand of something new. A new term starts with a weight of 0, so the child starts
-- as good as its parent, and new constants suit the units of their variables.
local bundled = require("gpuea.compute.bundled")
local columns = require("gpuea.learn.formula.columns")
local core = require("gpuea.core")
local grids = require("gpuea.learn.formula.grid")
local tables = require("gpuea.base.tables")

local extensions = {}

local SIZE, ERROR, OFFSET, SCALE = 1, 2, 3, 4 -- the columns of a tree's row
local GENERAL, FOR_A_VARIABLE, FOR_THE_ROOT = 2048, 24, 8 -- extensions in each part of the table
local MOST_NODES, TRIES = 16, 6
local AFTER_VARIATION = 0.15 -- the chance that a child which is no plain copy is extended too

-- These are in postfix. x, y and z are random variables. For x, q is one of its values, r lies
-- below them all, and a * x + b varies by about 1 around 0.
-- stylua: ignore
local BLOCKS = {
  "x", "x", "x", "x", "x", "x", "x y *", "x y *", "x y /", "x y -", "x y +", "x square",
  "x q - square", "x q - y *", "x q max", "x q min", "x q - abs", "x log", "x r - log", "x sqrt",
  "x r - y /", "y x r - /", "x a * F", "x a * F", "x a * b + F", "x F", "x y + F", "x y - F",
}
-- stylua: ignore
local JOINS = {
  "B 0 * +", "B 0 * +", "B 0 * +", "B 0 * +", "B 0 * +", "B 0 * +", "B 0 * 1 + *", "B 0 * 1 + /",
  "B *", "B /", "B +", "x q - *", "x r - *", "x r - /", "1 pow", "0 +", "1 *",
}
-- stylua: ignore
local OF_A_VARIABLE = {
  "q -", "q - square", "q max", "q min", "q - abs", "r - log", "log", "sqrt", "1 pow", "a * F",
  "a * b + F", "y 0 * +",
}
local OF_THE_ROOT = { "1 * 0 + F" } -- the kernel scales the constants to the standardised target
local FITTED = { root = OF_THE_ROOT, joins = JOINS, blocks = BLOCKS, variable = OF_A_VARIABLE }
-- A law's constants are not fitted. S is + or -, and P is * or /.
-- stylua: ignore
local LAWFUL = {
  root = { "" },
  joins = { "B S", "B S", "B P", "B P", "1 S", "1 S", "x P 1 S", "F 1 S", "F x P", "B F P", "B F S",
    "square B S", "square B square +" },
  blocks = { "x", "x", "x", "x y P", "x y P", "x y S", "x square", "x y P z P", "x y P square",
    "x y P 1 S", "x y S square" },
  variable = { "y S", "y P", "F", "square", "y P F", "y S square", "1 S" },
}

-- stylua: ignore start
local extend = bundled.kernel("formula.extend", "fp32[][] integer[] fp32[][] integer",
function(i, children, how, choices, max_size)
  local child = children[i]
  local size = math.floor(child[SIZE])
  for _ = 1, (how[i] == 0 or math.random() < AFTER_VARIATION) and TRIES or 0 do
    local draw, row = math.random(), FOR_THE_ROOT + math.random(GENERAL)
    local k = draw < 0.3 and size or math.random(size)
    local variable = -math.floor(child[3 + 2 * k])
    if draw < 0.04 then
      row = math.random(FOR_THE_ROOT)
    elseif variable > 0 and draw > 0.6 then
      row = FOR_THE_ROOT + GENERAL + (variable - 1) * FOR_A_VARIABLE + math.random(FOR_A_VARIABLE)
    end
    local nodes = choices[row]
    local count = math.floor(nodes[1])
    if count > 0 and size + count <= max_size then
      for item = 4 + 2 * size, 5 + 2 * k, -1 do child[item + 2 * count] = child[item] end
      for item = 1, 2 * count do child[4 + 2 * k + item] = nodes[1 + item] end
      if row <= FOR_THE_ROOT then
        local gain = 0.3 + math.random()
        child[6 + 2 * k] = gain * child[SCALE]
        child[10 + 2 * k] = gain * child[OFFSET] + math.random() - 0.5
      end
      child[SIZE], child[ERROR] = size + count, math.huge
      break
    end
  end
end)
-- stylua: ignore end

---@param seed integer
---@return fun(count?: integer): number # draws as `math.random` does
local function generator(seed)
  local draws, used, round = {}, 0, 0
  return function(count)
    if used == #draws then
      draws, used, round = core.uniform(seed, 2, round, 4096), 0, round + 1
    end
    used = used + 1
    return count and math.ceil(draws[used] * count) or draws[used]
  end
end

---@param search ea.FormulaSearch
---@param rows ea.FormulaRows
---@param j integer
---@param random fun(count?: integer): number
---@return table<string, number> # the constants q, r, a and b of the patterns
local function constants_for(search, rows, j, random)
  local variable, cells = search.variables[j], rows.inputs[j]
  local spread = math.sqrt((select(2, columns.moments(cells, rows.weights)))) / variable.unit
  local lower, q =
    columns.scaled(variable, variable.lower), columns.scaled(variable, cells[random(#cells)])
  spread = spread > 0 and spread or columns.scaled(variable, variable.upper) - lower
  local a = (random() < 0.5 and -1 or 1) * 0.3 * 8 ^ random() / spread
  return { q = q, r = lower - spread * 100 ^ (random() - 0.6), a = a, b = -a * q }
end

---@param search ea.FormulaSearch
---@param kind ea.Trees
---@param set table<string, string[]> patterns
---@return number[][] # each has its number of nodes, and then the code and value of each
local function table_of(search, kind, set)
  local random, rows = generator(search.seed), columns.stretch(search.train, 64)
  local functions = tables.filter(search.operators.list, function(each) return each.arity == 1 end)
  local classes =
    { S = { "+", "-" }, P = { "*", "/" }, F = functions[1] and tables.pluck(functions, "name") }
  local function pick(list) return list[random(#list)] end
  local function nodes_of(pattern, x)
    local leaves, nodes =
      { x = -x, y = -random(#search.variables), z = -random(#search.variables) }, { 0 }
    local constants = constants_for(search, rows, x, random)
    for word in pattern:gsub("B", pick(set.blocks)):gmatch("%S+") do
      local name, value =
        classes[word] and pick(classes[word]) or word, constants[word] or tonumber(word)
      local code = value and 0 or leaves[word] or search.operators.chosen[name] and kind.codes[name]
      if not code then return nil end
      nodes[1], nodes[#nodes + 1], nodes[#nodes + 2] = nodes[1] + 1, code, value or 0
    end
    return nodes
  end
  local choices = {}
  local function add(count, patterns, x)
    for _ = 1, count do
      local nodes
      for _ = 1, TRIES do
        nodes = nodes or nodes_of(pick(patterns), x or random(#search.variables))
      end
      nodes = nodes or {}
      for item = #nodes + 1, 1 + 2 * MOST_NODES do
        nodes[item] = 0
      end
      choices[#choices + 1] = nodes
    end
  end
  add(FOR_THE_ROOT, set.root)
  add(GENERAL, set.joins)
  for j = 1, #search.variables do
    add(FOR_A_VARIABLE, set.variable, j)
  end
  -- A card builds a kernel for each shape, so most tables get the same.
  for row = #choices + 1, 2 ^ math.ceil(math.log(#choices, 2)) do
    choices[row] = choices[1]
  end
  return choices
end

---@param search ea.FormulaSearch
---@param grid ea.FormulaGrid
---@return fun() # extends each child that is a plain copy, and a few of the others
function extensions.new(search, grid)
  local choices =
    grids.list(grid, table_of(search, grid.kind, grid.for_laws and LAWFUL or FITTED), "fp32")
  return function() grids.launch(grid, extend, grid.children, grid.how, choices, grid.max_size) end
end

return extensions
