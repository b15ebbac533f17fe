-- Looks for laws of the form c * x1^p1 * x2^p2 ... * tree^q. In logarithms that is linear in c and
-- all powers, so least squares gives them for nothing, and the search only has to find the tree.
-- Such trees need no fitting: their constants are drawn from a few simple ones.
local algebra = require("gpuea.learn.formula.algebra")
local answer = require("gpuea.learn.formula.answer")
local bundled = require("gpuea.compute.bundled")
local columns = require("gpuea.learn.formula.columns")
local expression = require("gpuea.learn.formula.expression")
local grids = require("gpuea.learn.formula.grid")
local operators = require("gpuea.learn.formula.operators")
local tables = require("gpuea.base.tables")

local laws = {}

laws.ROWS = 64
laws.FAMILIES = 6 -- no function, roots, exponentials, waves, any other function, and mixtures

local MOST_VARIABLES, SPARE_ROWS = 24, 6
local EXACT = 1e-10 -- a mean squared error in the logarithm, with room for fp32
local CONSTANTS = { 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 0.5, 3, 4, math.pi, 2 * math.pi }
local EXPONENTIAL, WAVE, OTHER, ROOT = 1, 2, 4, 8
-- stylua: ignore
local MARKS = { ["+"] = 0, ["-"] = 0, ["*"] = 0, ["/"] = 0, square = 0, cube = 0, sqrt = ROOT,
  exp = EXPONENTIAL, sin = WAVE, cos = WAVE }
local SIZE, ERROR, OFFSET, SCALE = 1, 2, 3, 4 -- the columns of a tree's row

-- stylua: ignore start
---Makes a child's constants simple, and finds its cell. Mixtures of functions approximate anything,
---and would crowd out the plain trees that lead to a law. So each family has an island of its own,
---in the first parent's group of islands. The niche stands for the variables.
local prepare = bundled.kernel("formula.prepare_law",
  "fp32[][] integer[] integer[] integer[][] fp32[] integer[] integer integer",
function(i, children, cells, allowed, mates, constants, marks, niches, sizes)
  local child, variables, used, size = children[i], 0, 0, 0
  child[OFFSET], child[SCALE] = 0, 1
  for k = 1, child[SIZE] do
    local code = math.floor(child[3 + 2 * k])
    size = size + (code > 0 and marks[code] % ROOT > 0 and 2 or 1)
    if code < 0 then
      variables = bit.bor(variables, bit.lshift(1, -code))
    elseif code > 0 then
      used = bit.bor(used, marks[code])
    else
      local simple = false
      for c = 1, #constants do simple = simple or child[4 + 2 * k] == constants[c] end
      if not simple then child[4 + 2 * k] = constants[math.random(#constants)] end
    end
  end
  local rest = used % ROOT
  local family = rest == 0 and math.floor(used / ROOT)
    or rest <= WAVE and rest + 1 or rest == OTHER and 4 or 5
  local group = math.floor((mates[i][1] - 1) / (laws.FAMILIES * niches * sizes))
  local niche = math.floor(math.sqrt(variables + 2) * 104729) % niches
  cells[i] = ((group * laws.FAMILIES + family) * niches + niche) * sizes + math.min(size, sizes)
  allowed[i] = 1
end)

---The row `count` of `basis` is what those before it, which are orthonormal, leave of the target.
local project = bundled.kernel("formula.project", "fp32[][] fp32[][] fp64[][] integer number",
function(i, children, outputs, basis, count, unexplained)
  local logs, own = {}, 0
  for row = 1, laws.ROWS do logs[row] = math.log(math.abs(outputs[i][row])) end
  for row = 1, laws.ROWS do own = own + logs[row] ^ 2 end
  local whole, product = own, 0
  for b = 1, count do
    own = own - product ^ 2
    product = 0
    for row = 1, laws.ROWS do product = product + logs[row] * basis[b][row] end
  end
  local left = math.max(unexplained - product ^ 2 / own, 0) / laws.ROWS
  children[i][ERROR] = own > 1e-7 + 1e-10 * whole and left < math.huge and left or math.huge
end)
-- stylua: ignore end

---@class (private) ea.Laws
---@field search ea.FormulaSearch
---@field rows ea.FormulaRows whose inputs are as the search sees them
---@field box ea.Box likewise
---@field logs number[] of the targets
---@field basis ea.Basis of a constant and the variables' logarithms
---@field variance number of `logs`
---@field tried number the least error that was examined for exactness
local Laws = {}
Laws.__index = Laws

---Orthonormal vectors, each with the `variable` that it brought in and its `parts` along the rest.
---@alias ea.Basis {variable: integer?, parts: number[], [integer]: number}[]

---@param values number[]
---@return number[]
local function logs_of(values)
  return tables.map(values, function(value) return math.log(math.abs(value)) end)
end

---@param vector number[]
---@param basis ea.Basis
---@return table # what is left of it, with its `parts` along the basis
local function remainder(vector, basis)
  local left = tables.copy(vector, { parts = {} })
  for b, unit in ipairs(basis) do
    left.parts[b] = tables.dot(left, unit)
    for i = 1, #left do
      left[i] = left[i] - left.parts[b] * unit[i]
    end
  end
  return left
end

---One step of Gram-Schmidt, unless the vector is not finite or the basis nearly spans it.
---@param basis ea.Basis
---@param vector number[]
---@param variable? integer
local function extend(basis, vector, variable)
  local unit = remainder(vector, basis)
  local length = math.sqrt(tables.dot(unit, unit))
  if length - length ~= 0 or length < 1e-5 then return end
  for i = 1, #unit do
    unit[i] = unit[i] / length
  end
  unit.variable, unit.parts[#basis + 1], basis[#basis + 1] = variable, length, unit
end

---@param basis ea.Basis
---@param vector number[]
---@return number[] # the least-squares weights of the vectors that made the basis
local function solve(basis, vector)
  local weights = remainder(vector, basis).parts
  for b = #basis, 1, -1 do
    weights[b] = weights[b] / basis[b].parts[b]
    for earlier = 1, b - 1 do
      weights[earlier] = weights[earlier] - weights[b] * basis[b].parts[earlier]
    end
  end
  return weights
end

---@param search ea.FormulaSearch
---@return ea.Laws? # nothing if the table or the operators allow no such law
function laws.new(search)
  local rows, allowed = columns.stretch(search.train, laws.ROWS, 0, true), search.operators.allowed
  local self = { search = search, rows = rows, box = {}, basis = {}, tried = math.huge }
  self.logs = logs_of(rows.targets)
  self.variance = select(2, columns.moments(self.logs, rows.weights))
  local possible = #search.variables <= math.min(MOST_VARIABLES, #search.train.targets - SPARE_ROWS)
  if not (possible and allowed["*"] and self.variance > 0) then return nil end
  extend(self.basis, tables.map(rows.targets, function() return 1 end))
  for j, variable in ipairs(search.variables) do
    local function scaled(value) return columns.scaled(variable, value) end
    rows.inputs[j] = tables.map(rows.inputs[j], scaled)
    self.box[j] = { lower = scaled(variable.lower), upper = scaled(variable.upper) }
    extend(self.basis, logs_of(rows.inputs[j]), j)
  end
  return setmetatable(self, Laws)
end

---Gives a grid what it needs to score its children as laws.
---@param grid ea.FormulaGrid
function Laws:attach(grid)
  local left = remainder(self.logs, self.basis)
  local basis, marks = {}, {}
  for name, code in pairs(grid.kind.codes) do
    marks[code] = MARKS[name] or OTHER
  end
  for b = 1, MOST_VARIABLES + 2 do -- A card builds a kernel for each shape, so all tables get one.
    basis[b] = tables.copy_list(self.basis[b] or left)
  end
  self.grid, self.unexplained = grid, tables.dot(left, left)
  grid.laws, grid.for_laws = self, true
  self.on_device = {
    basis = grids.list(grid, basis, "fp64"),
    constants = grids.list(grid, CONSTANTS, "fp32"),
    marks = grids.list(grid, marks),
    outputs = grids.array(grid, grid.children.rows, "fp32", laws.ROWS),
  }
  grid.rows =
    columns.upload(grid.kind, self.search, columns.stretch(self.search.train, laws.ROWS, 0, true))
end

---Gives each of the grid's children the error of its best law.
function Laws:score()
  local grid, own = self.grid, self.on_device
  -- stylua: ignore
  grids.launch(grid, prepare, grid.children, grid.cells, grid.allowed, grid.mates, own.constants,
    own.marks, grid.shape.niches, grid.max_size)
  grid.kind:predict(grid.children, grid.rows, own.outputs)
  grids.launch(
    grid,
    project,
    grid.children,
    own.outputs,
    own.basis,
    #self.basis + 1,
    self.unexplained
  )
end

---@param power number
---@return number
local function to_halves(power) return math.floor(2 * power + 0.5) / 2 end

---@param power number
---@return number
local function unless_slight(power)
  return math.abs(power - to_halves(power)) < 0.02 and to_halves(power) or power
end

---@param tree? ea.Expression
---@param adjust fun(power: number): number
---@return ea.Expression? # the law around the tree, if that keeps the limits
function Laws:assemble(tree, adjust)
  local basis, targets = self.basis, tables.copy_list(self.logs)
  local law = 1 ---@type ea.Expression
  if tree then
    local values = expression.values(tree, self.rows)
    local logs, sign = logs_of(values), values[1] < 0 and -1 or 1
    local left = remainder(logs, basis)
    local power = tables.dot(left, targets) / tables.dot(left, left)
    power = tree[1] == "exp" and power or adjust(power)
    if power - power ~= 0 then return nil end
    for i = 1, #targets do
      targets[i] = targets[i] - power * logs[i]
    end
    law = { "pow", { "*", sign, tree }, power }
  end
  for b, power in ipairs(solve(basis, targets)) do
    if b > 1 then law = { "*", law, { "pow", { variable = basis[b].variable }, adjust(power) } } end
  end
  local search = self.search
  law = algebra.simplify(law, search.operators.allowed, self.box)
  return operators.keeps(law, search.operators.allowed, search.options.max_nesting) and law or nil
end

---@return ea.Expression[] # the laws of no tree, and of each tree that beats all smaller ones
function Laws:best()
  local found, least, seen = {}, math.huge, {}
  local leaders = self.grid and grids.leaders(self.grid, 2)
  local trees = { false } ---@type any[]
  for _, row in ipairs(leaders and leaders:get() or {}) do
    if row[ERROR] < math.max(0.9 * least, EXACT) then
      trees[#trees + 1], least = self.grid.kind:unpack(row), row[ERROR]
    end
  end
  for _, tree in ipairs(trees) do
    local own = tree and operators.expanded(self.search.operators, tree) or nil
    for _, adjust in ipairs({ to_halves, unless_slight }) do
      local law = self:assemble(own, adjust)
      if law and not seen[expression.key(law)] then
        found[#found + 1], seen[expression.key(law)] = law, true
      end
    end
  end
  return found
end

---Whether a law fits exactly. The host looks only when the error has become tiny, or fallen again.
---@param least? number the grid's error, once there is one
---@return boolean
function Laws:is_exact(least)
  if least and (least > EXACT or least >= self.tried / 4) then return false end
  self.tried = least or self.tried
  return tables.any(self:best(), function(law) return answer.is_exact(self.search, law) end)
end

return laws
