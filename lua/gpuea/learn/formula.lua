-- What surrounds the loop of scripts/formula.lua: the rows, the two grids, and the stages in which
-- they take turns. Each stage fits on another sample, and the samples grow as the search goes on.
local answer = require("gpuea.learn.formula.answer")
local columns = require("gpuea.learn.formula.columns")
local core = require("gpuea.core")
local data = require("gpuea.data")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local expression = require("gpuea.learn.formula.expression")
local extensions = require("gpuea.learn.formula.extensions")
local grids = require("gpuea.learn.formula.grid")
local input = require("gpuea.learn.input")
local laws = require("gpuea.learn.formula.laws")
local object = require("gpuea.base.object")
local operators = require("gpuea.learn.formula.operators")
local parts = require("gpuea.data.part")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")
local trees = require("gpuea.optim.trees")

local formula = {}

local GENERATIONS, STAGES = 300, 14
local MOST_ROWS, LEAST_VALIDATED, FOLDS = 50000, 20, 5 -- one fold is held out
local FIRST_ROWS, GROWTH, NOISY = 400, 8, 0.2 -- a sample is smaller while the error is below NOISY
local MOST_CONSTANT = 1e30 -- that fp32 can work with
local MOST_TARGET = 1e120
local TILE = 256 -- the rows that trees are evaluated on at a time
local EXACT, PRECISE = 1e-11, 0.01 -- errors; below the second, the data may follow a law
local SHRINKING = 12 -- generations after an exact fit, in which it may lose nodes
local LAW_GENERATIONS = 300 -- after which the next stage of laws starts afresh
local LAW_SIZE, SCALING_NODES = 24, 4
local UNSMOOTH = { min = true, max = true, pow = true, aq = true } -- of no use around a power law

-- stylua: ignore start
local FITTED = { copy = 7, crossover = 4, graft = 2, subtree = 1, point = 3, insert = 2, delete = 3,
  prune = 2, constant = 1, term = 1 }
local LAWFUL = { copy = 8, crossover = 6, subtree = 3, point = 3, insert = 2, delete = 1, hoist = 1,
  constant = 1 }
local SHAPES = {
  cpu = {
    fitted = { islands = 2, niches = 8, children = 128, pressure = 24, menu = FITTED },
    laws = { islands = laws.FAMILIES, niches = 32, children = 4096, pressure = 100, menu = LAWFUL },
    rows = 1,
  },
  card = {
    fitted = { islands = 24, niches = 8, children = 4096, pressure = 24, menu = FITTED },
    laws = { islands = 8 * laws.FAMILIES, niches = 64, children = 65536, pressure = 60,
      menu = LAWFUL },
    rows = 2,
  },
}
-- stylua: ignore end

---@class ea.FormulaSearch
---@field generation integer how many there have been
---@field error number the least so far on the sample, as a share of the target's variance
---@field [string] any the library's own
local Search = object.class("a search for formulas")

---@param self ea.FormulaSearch
---@param part ea.Data|ea.Part
local function read_rows(self, part)
  local own = part == self.batch.data and part or (part --[[@as ea.Part]]):data()
  local whole = data.unshared(own --[[@as ea.Data]], "formula")
  local function read(source) return columns.read(source, self.variables, MOST_ROWS, self.seed) end
  self.variables = columns.variables(whole)
  self.all, self.dependent = read(whole), (whole.group or whole.order) ~= nil
  local fold = #self.all.targets >= LEAST_VALIDATED
    and parts.folds(whole, FOLDS, { seed = self.seed, fewer = true })[1]
  local sides = tables.map(fold and { fold.train, fold.test } or {}, function(side)
    local copy = side:data()
    local rows = read(copy)
    copy:free()
    return rows
  end)
  local held_out = sides[1] and sides[1].targets[2] and sides[2].targets[1]
  self.train, self.validation = held_out and sides[1] or self.all, held_out and sides[2] or nil
  local mean, variance = columns.moments(self.all.targets, self.all.weights)
  local largest = math.max(math.abs(mean), math.abs(self.all.targets[1] or 0), math.sqrt(variance))
  if not (largest < MOST_TARGET and (largest == 0 or largest > 1 / MOST_TARGET)) then
    errors.usage("the target is too large or too small to square, so give it in other units")
  end
  self.mean, self.spread, self.weighted =
    mean, variance > 0 and math.sqrt(variance) or 1, whole.weights ~= nil
  self.ended = not self.variables[1] or variance == 0
  if own ~= self.batch.data then
    (own --[[@as ea.Data]]):free()
  end
end

---Starts the search for one job of a batch, with its share of the time that is left. It obeys the
---settings `operators`, `define`, `max_size`, `max_nesting` and `generations` of `formula`.
---@param batch ea.Batch
---@param job ea.Job
---@return ea.FormulaSearch
function formula.new(batch, job)
  local options, number = batch.settings, tables.positions(batch)[job]
  local self = { batch = batch, job = job, options = options, generation = 0, error = 1 }
  self.operators = operators.choose(options.operators, options.define)
  self.seed = input.derived_seed(options.seed, batch.first + number - 2)
  if options.deadline then
    local share = (options.deadline - core.now()) / (#batch - number + 1)
    self.deadline = core.now() + share - math.min(0.15 * share, 0.2 + 0.02 * share) -- to finish in
  end
  object.new(Search, self, {})
  read_rows(self, job.part)
  if not self.variables[1] and job.part == batch.data then
    errors.usage("no usable column: each is constant, empty, or has another text in every row")
  end
  self.device = device.resolve(nil, 1)
  self.shapes = SHAPES[self.device.name == "cpu" and "cpu" or "card"]
  self.laws, self.guesses = not self.ended and laws.new(self) or nil, {}
  self.stage, self.skipped, self.started = 0, 0, core.now()
  function job.so_far() return self:answer() end
  return self
end

---@param self ea.FormulaSearch
---@param shape ea.FormulaGridShape
---@param list {given: any}[] operators
---@param options table for `ea.trees`
---@return ea.FormulaGrid
local function new_grid(self, shape, list, options)
  local kind = trees.new(tables.copy(options, {
    variables = #self.variables,
    operators = tables.pluck(list, "given"),
    max_nesting = self.options.max_nesting,
    seed = self.seed,
    device = self.device,
  }))
  return grids.new(kind, shape, self, options.max_size)
end

---@param self ea.FormulaSearch
---@return ea.FormulaGrid
local function law_grid(self)
  if not self.laws.grid then
    local list = tables.filter(
      self.operators.list,
      function(each) return not UNSMOOTH[each.name] end
    )
    local options =
      { max_size = math.min(self.options.max_size, LAW_SIZE), factors = 0, constants = 0.12 }
    self.laws:attach(new_grid(self, self.shapes.laws, list, options))
    self.laws.grid.extend = extensions.new(self, self.laws.grid)
  elseif self.laws.grid.launcher.round - (self.laws.cleared or 0) > LAW_GENERATIONS then
    self.laws.cleared = self.laws.grid.launcher.round
    grids.clear(self.laws.grid)
  end
  return self.laws.grid
end

---@param self ea.FormulaSearch
---@param progress number
---@return ea.FormulaGrid # on a new sample, and about to take in the best laws
local function fitted_grid(self, progress)
  if not self.fitted then
    -- The scale and the offset take nodes too. A small formula may do better without them.
    local most = self.options.max_size
    local options =
      { max_size = most > 12 and most - SCALING_NODES or most, factors = 0.25, constants = 0.15 }
    self.fitted = new_grid(self, self.shapes.fitted, self.operators.list, options)
    self.fitted.extend = extensions.new(self, self.fitted)
  end
  local grid, noise = self.fitted, math.min(math.sqrt(self.error / NOISY), 1.3)
  local wanted = FIRST_ROWS * self.shapes.rows * GROWTH ^ (progress ^ 2) * noise
  local count = TILE * math.max(math.floor(wanted / TILE + 0.5), 1)
  local sample = columns.stretch(self.train, count, self.skipped)
  grids.move_to(grid, columns.upload(grid.kind, self, sample))
  self.skipped = self.skipped + count
  local function leaf(each) return type(each) == "table" or math.abs(each) < MOST_CONSTANT end
  local function node(name, a, b) return a and b ~= false and self.operators.chosen[name] ~= nil end
  local function is_packable(law)
    return expression.size(law) <= grid.max_size and expression.fold(law, leaf, node)
  end
  grid.guests = tables.filter(self.guesses, is_packable)
  return grid
end

---@param self ea.FormulaSearch
---@return number # from 0 to 1, by the clock only if nothing else is set
local function progress_of(self)
  local generations = self.options.generations or not self.deadline and GENERATIONS
  if generations then return self.generation / generations end
  return math.min((core.now() - self.started) / math.max(self.deadline - self.started, 1e-9), 1)
end

---Laws get the first stage. They get every other one if the data seem to have little noise.
---@param self ea.FormulaSearch
---@param progress number
local function begin_stage(self, progress)
  local was_for_laws = self.grid and self.grid.for_laws
  if was_for_laws then self.guesses = self.laws:best() end
  local precise = self.law_error and math.min(self.error, self.law_error) < PRECISE
  self.stage = math.floor(progress * STAGES) + 1
  local lawful = self.laws and not self.last and not was_for_laws and (self.stage == 1 or precise)
  self.grid = lawful and self.stage < STAGES and law_grid(self) or fitted_grid(self, progress)
end

---Reads the generation's least error, and notes an exact fit.
---@param self ea.FormulaSearch
---@return boolean # whether that ends the stage
local function review(self)
  local grid = self.grid
  local least = grid and grid.costs:min() or 0
  if grid and not grid.for_laws then
    self.error = math.min(least, 1)
    self.last = self.last or least < EXACT and self.generation + SHRINKING or nil
    return false
  end
  self.law_error = grid and least / self.laws.variance
  if not self.last and self.laws and self.laws:is_exact(grid and least) then
    self.last, self.guesses = self.generation + (grid and 2 or 1) * SHRINKING, self.laws:best()
  end
  return self.generation + SHRINKING == self.last
end

---Gives the grid to breed in each generation, until a formula is exact, the generations or the time
---are spent, or a signal waits.
---@return fun(): ea.FormulaGrid?
function Search:generations()
  return function()
    if self.ended then return nil end
    local turning, progress = review(self), progress_of(self)
    local late = progress >= 1 or self.deadline and core.now() >= self.deadline
    self.ended = late and self.fitted ~= nil -- Laws alone suit few tables.
      or self.generation == self.last
      or signals.pending() ~= nil
    if self.ended then return nil end
    if late or turning or progress * STAGES >= self.stage then
      begin_stage(self, (late or self.options.generations == 1) and 1 or progress)
    end
    self.generation = self.generation + 1
    self.grid.mixing = self.grid.for_laws and 0 or progress ^ 2
    return self.grid
  end
end

---@param self ea.FormulaSearch
---@param some ea.Array of the fitted grid's kind
---@param rows ea.FormulaRows
---@return ea.Expression[]
local function fitted_to(self, some, rows)
  local kind = self.fitted.kind
  kind:fit(some, columns.upload(kind, self, rows), { steps = 8 })
  return tables.map(some:get(), function(row) return kind:unpack(row) end)
end

---The best formula so far and its front, as a learner returns them.
---@return table
function Search:answer()
  local leaders = self.fitted and grids.leaders(self.fitted, 2)
  local cores = leaders
      and fitted_to(self, leaders, columns.stretch(self.train, 4000 * self.shapes.rows))
    or {}
  local fitted = tables.positions(cores)
  local function refit(tree)
    return fitted[tree]
        and fitted_to(self, grids.own(self.fitted, self.fitted.kind:array({ tree })), self.all)[1]
      or tree
  end
  return answer.of(self, tables.joined({ self.laws and self.laws:best() or {}, cores }), refit)
end

---Gives the job its formula, and frees the grids.
---@return boolean # false if a signal waits, so that no other job may start
function Search:finish()
  self.job.rules, self.job.so_far = self:answer(), nil
  for _, grid in pairs({ self.fitted, self.laws and self.laws.grid }) do
    grids.free(grid)
  end
  self.job.done = signals.pending() == nil
  return self.job.done or not self.batch:must_stop()
end

function Search:__tostring()
  return ("a search for formulas, after %d generations"):format(self.generation)
end

return formula
