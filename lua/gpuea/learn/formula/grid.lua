-- The population of a search for formulas: a grid that keeps the best tree of each size in each
-- niche of each island, as in MAP-Elites (Mouret and Clune, 2015). A tree's niche is a hash of the
-- functions that it uses, so that unlike trees do not compete.
local array = require("gpuea.compute.array")
local bundled = require("gpuea.compute.bundled")
local object = require("gpuea.base.object")
local tables = require("gpuea.base.tables")

local grid = {}

local SIZE, ERROR = 1, 2 -- the columns of a tree's row
local LAST_ARITHMETIC = 4 -- the codes after those of + - * / are functions
local MOST_OPERANDS = 128 -- that wait for their operators, in a tree of 255 nodes
local FOREIGN_MATES = 0.15 -- the chance that the second parent may be of any island

---@class ea.FormulaGrid
---@field kind ea.Trees which varies, evaluates and fits the trees
---@field trees ea.Array the best of each cell
---@field children ea.Array
---@field mates ea.Array the two parents of each child
---@field how ea.Array the variation that makes it
---@field max_size integer of a child
---@field allowed ea.Array 1 for each child that keeps the limits
---@field for_laws boolean its trees are scored by `score_laws`, and are not fitted
---@field rows ea.TreeData the sample that the errors are measured on
---@field [string] any the library's own
local Grid = object.class("a grid of formulas")

-- stylua: ignore start
---The best of some cells of about one size, in one island or, with `island` 0, in any.
local function tournament(costs, island, islands, niches, sizes, size, entrants)
  local best = 0
  for _ = 1, entrants do
    local draw = math.random(0, 3 * (island > 0 and niches or islands * niches) - 1)
    local niche = math.max(island - 1, 0) * niches + math.floor(draw / 3)
    local cell = niche * sizes + math.max(size - draw % 3, 1)
    if best == 0 or costs[cell] < costs[best] then best = cell end
  end
  return best
end

local choose = bundled.kernel("formula.choose",
  "integer[][] integer[] fp32[] integer[] integer integer integer integer number number",
function(i, mates, how, costs, menu, afresh, islands, niches, sizes, pressure, mixing)
  local island = math.random() < mixing and 0 or math.random(islands)
  local entrants = math.ceil(pressure ^ math.random())
  local size = math.ceil(sizes * math.random() ^ 0.7)
  local mother = tournament(costs, island, islands, niches, sizes, size, entrants)
  if math.random() < FOREIGN_MATES then island = 0 end
  mates[i][1] = mother
  mates[i][2] = tournament(costs, island, islands, niches, sizes, math.random(sizes), entrants)
  how[i] = costs[mother] < math.huge and menu[math.random(#menu)] or afresh
end)

---Finds each child's cell, in its first parent's island, and whether its functions nest too deeply.
local place = bundled.kernel("formula.place",
  "integer[] integer[] fp32[][] integer[][] integer[] integer integer integer",
function(i, cells, where, children, mates, arities, niches, sizes, max_nesting)
  local child, nesting, top, used = children[i], {}, 0, 0
  for k = 1, MOST_OPERANDS do nesting[k] = 0 end
  for k = 1, child[SIZE] do
    local code = math.floor(child[3 + 2 * k])
    if code <= 0 then
      top = top + 1
      nesting[top] = 0
    elseif arities[code] == 2 then
      top = top - 1
      nesting[top] = math.max(nesting[top], nesting[top + 1])
    end
    if code > LAST_ARITHMETIC then
      nesting[top] = nesting[top] + 1
      used = bit.bor(used, bit.lshift(1, code))
    end
  end
  local island = math.floor((mates[i][1] - 1) / (niches * sizes))
  local niche = math.floor(math.sqrt(used + 2) * 104729) % niches
  cells[i] = (island * niches + niche) * sizes + math.min(child[SIZE], sizes)
  where[i] = nesting[1] <= max_nesting and child[SIZE] <= sizes and 1 or 0
  if where[i] == 0 then child[ERROR] = math.huge end
end)

local screen = bundled.kernel("formula.screen", "integer[] fp32[][] integer[] integer[][] fp32[]",
function(i, where, children, cells, mates, costs)
  local own, mother = children[i][ERROR], costs[mates[i][1]]
  local close = own < 1.1 * costs[cells[i]] and own < 1.3 * mother
  where[i] = close and math.abs(own - mother) > 1e-4 * own and 1 or 0
end)

local read_errors = bundled.kernel("formula.read_errors", "fp32[] fp32[][] integer[]",
function(i, costs, trees, where)
  costs[i] = where[i] > 0 and trees[i][ERROR] or math.huge
end)

local find_taken = bundled.kernel("formula.find_taken", "integer[] fp32[]",
function(i, taken, costs)
  taken[i] = costs[i] < math.huge and 1 or 0
end)

local clear = bundled.kernel("formula.clear", "fp32[]", function(i, costs) costs[i] = math.huge end)

local settle = bundled.kernel("formula.settle", "fp32[][] fp32[][] integer[]",
function(i, trees, children, winners)
  if winners[i] > 0 then trees[i] = children[winners[i]] end
end)
-- stylua: ignore end

---@class (private) ea.FormulaGridShape
---@field islands integer
---@field niches integer in an island
---@field children integer of a generation
---@field pressure number the most entrants of a tournament
---@field menu table<string, integer> the relative chance of each variation, or of a plain `copy`

---@param kind ea.Trees
---@param chances table<string, integer>
---@return integer[]
local function menu_of(kind, chances)
  local menu, numbers = {}, tables.positions(kind.variations)
  for _, name in ipairs(tables.sorted_keys(chances)) do
    for _ = 1, chances[name] do
      menu[#menu + 1] = numbers[name] or 0
    end
  end
  return menu
end

---@param kind ea.Trees
---@param shape ea.FormulaGridShape
---@param search ea.FormulaSearch
---@param max_size integer
---@return ea.FormulaGrid
function grid.new(kind, shape, search, max_size)
  local self = { kind = kind, shape = shape, max_size = max_size, owned = {}, mixing = 0 }
  self.for_laws = false
  self.device, self.launcher =
    search.device, { device = search.device, seed = search.seed, round = 0 }
  self.max_nesting = search.options.max_nesting
  object.new(Grid, self, {})
  local cells, children, arities = shape.islands * shape.niches * max_size, shape.children, {}
  for _, operator in ipairs(search.operators.list) do
    local code = kind.codes[operator.name] or 0
    for earlier = #arities + 1, code do
      arities[earlier] = 2
    end
    arities[code] = code > 0 and operator.arity or nil
  end
  self.trees, self.children =
    grid.own(self, kind:array(cells)), grid.own(self, kind:array(children))
  self.costs, self.child_costs = grid.array(self, cells, "fp32"), grid.array(self, children, "fp32")
  self.winners, self.mates =
    grid.array(self, cells, "integer"), grid.array(self, children, "integer", 2)
  for _, name in ipairs({ "how", "cells", "where", "allowed" }) do
    self[name] = grid.array(self, children, "integer")
  end
  self.menu, self.arities = grid.list(self, menu_of(kind, shape.menu)), grid.list(self, arities)
  self.afresh = tables.positions(kind.variations).random
  grid.clear(self)
  return self
end

---@param self ea.FormulaGrid
---@param made ea.Array
---@return ea.Array # which the grid frees
function grid.own(self, made)
  table.insert(self.owned, made)
  return made
end

---@param self ea.FormulaGrid
---@param rows integer
---@param type string
---@param columns? integer
---@return ea.Array
function grid.array(self, rows, type, columns)
  return grid.own(
    self,
    array.new({ rows = rows, columns = columns, type = type, device = self.device })
  )
end

---@param self ea.FormulaGrid
---@param values number[]|number[][]
---@param type? string
---@return ea.Array
function grid.list(self, values, type)
  return grid.own(
    self,
    array.new({ values = values, type = type or "integer", device = self.device })
  )
end

---@param self ea.FormulaGrid
---@param kernel ea.Bundled
---@param first ea.Array which has a row for each individual
---@param ... ea.Array|number
function grid.launch(self, kernel, first, ...)
  bundled.launch(self.launcher, kernel, first.rows, first, ...)
end

---Fills `mates` by tournaments among trees of a size, and `how` with random variations.
function Grid:choose_parents()
  local shape = self.shape
  self.launcher.round = self.launcher.round + 1
  self.kind:set_round(self.launcher.round)
  -- stylua: ignore
  grid.launch(self, choose, self.mates, self.how, self.costs, self.menu, self.afresh,
    shape.islands, shape.niches, self.max_size, shape.pressure, self.mixing)
end

---Finds the children's cells, and sets `allowed` for those that keep the limits.
function Grid:place_children()
  for k, guest in ipairs(self.guests or {}) do
    local row = self.children:slice(k, k)
    row:set({ self.kind:pack(guest) })
    row:free()
  end
  self.guests = nil
  -- stylua: ignore
  grid.launch(self, place, self.cells, self.allowed, self.children, self.mates, self.arities,
    self.shape.niches, self.max_size, self.max_nesting)
end

---Adds a few nodes that suit the data to each child that is a plain copy, and to some others.
function Grid:extend_children() self.extend() end

---Finds the children's cells, and the error of each one's best law.
function Grid:score_laws() self.laws:score() end

---Finds the children that are new and nearly good enough, so that they can be fitted further.
---@return ea.Array # a list that has 1 for each of them
function Grid:promising()
  grid.launch(self, screen, self.where, self.children, self.cells, self.mates, self.costs)
  return self.where
end

---Gives each cell to its best child, if that has a lower error than the cell's tree.
function Grid:keep_best()
  grid.launch(self, read_errors, self.child_costs, self.children, self.allowed)
  self.costs:scatter_min(self.cells, self.child_costs, self.winners)
  grid.launch(self, settle, self.trees, self.children, self.winners)
end

---Empties all cells.
---@param self ea.FormulaGrid
function grid.clear(self) grid.launch(self, clear, self.costs) end

---Fits the trees to other rows, on which children then compete with them.
---@param self ea.FormulaGrid
---@param rows ea.TreeData
function grid.move_to(self, rows)
  self.rows = rows
  grid.launch(self, find_taken, self.winners, self.costs)
  self.kind:fit(self.trees, rows, { steps = 3, where = self.winners })
  grid.launch(self, read_errors, self.costs, self.trees, self.winners)
end

---@param self ea.FormulaGrid
---@param count integer the most of one size
---@return ea.Array? # copies of the best trees of each size, from the smallest up
function grid.leaders(self, count)
  local costs, cells = self.costs:get(), {}
  for size = 1, self.max_size do
    for _ = 1, count do
      local best = size
      for cell = size, #costs, self.max_size do
        if costs[cell] < costs[best] then best = cell end
      end
      cells[#cells + 1], costs[best] = costs[best] < math.huge and best or nil, math.huge
    end
  end
  if not cells[1] then return nil end
  local copies = grid.array(self, #cells, "fp32", self.kind.columns)
  self.trees:gather(grid.list(self, cells), copies)
  return copies
end

---@param self ea.FormulaGrid
function grid.free(self)
  for _, each in ipairs(self.owned) do
    each:free()
  end
end

function Grid:__tostring() return ("a grid of %d formulas"):format(self.trees.rows) end

return grid
