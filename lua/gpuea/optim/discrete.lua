-- The options of a search over a discrete genome, checked against the rest of its task. To the
-- driver, a permutation is a point of integer variables that it repairs by ranking them.
local constraints = require("gpuea.optim.constraints")
local errors = require("gpuea.base.errors")
local genome = require("gpuea.optim.genome")
local objective = require("gpuea.optim.objective")
local tables = require("gpuea.base.tables")

local discrete = {}

local MOST_VALUES, LARGEST = 256, 2 ^ 29 -- of a small integer

---What a method knows of a discrete genome, as `run.genome`.
---@class ea.GenomeShape
---@field kind "permutation"|"bits"|"integers"
---@field length integer
---@field lower? integer[] of integers
---@field upper? integer[]

---@param t ea.Task
---@param format string
---@param ... any
local function refuse(t, format, ...) errors.fail("%s: %s", t.caller, format:format(...)) end

---@param t ea.Task
local function read_permutation(t)
  local n = t.permutation
  for _, name in ipairs({ "lower", "upper", "integer", "binary", "variables" }) do
    if t[name] ~= nil then refuse(t, "give permutation or %s, not both", name) end
  end
  if t.dim and t.dim ~= n then refuse(t, "dim is %d, but permutation is %d", t.dim, n) end
  if tables.positions(objective.names())[t.objective] then
    refuse(t, "%s is for real variables: a permutation needs an objective of its own", t.objective)
  elseif t.precision == "fp32" and not t.foreign or t.fast_math then
    refuse(t, "a permutation's cost is found in fp64, so it takes neither fp32 nor fast_math")
  elseif not (t.own or t.objectives or t.algorithm == "auto" or t.algorithm == "memetic") then
    refuse(t, "%s is for numbers: for a permutation, the algorithm is auto or memetic", t.algorithm)
  end
  local flaw = t.start ~= nil and genome.flaw_in_order(t.start, n)
  if flaw then refuse(t, "start: expected an order of 1 to %d, but %s", n, flaw) end
  tables.update(t, { dim = n, lower = 1, upper = n, integer = true })
end

-- What `moves` cannot go with, as it spares the objective most of the points.
local AGAINST_MOVES = {
  { "objectives", "a move function gives the change in one value" },
  { "variables", "a move function gets positions: use integer, lower and upper" },
  { "data", "a move function does not get its problem's item" },
  { "noisy", "a change cannot be checked against a noisy objective" },
  { "costly", "a costly search remembers the value of each point" },
  { "points", "the points that a local search tries are not kept" },
}

---@param t ea.Task
---@param name "moves"|"neighbours"
local function check_hint(t, name)
  if t.own or not (t.objectives or t.algorithm == "auto" or t.algorithm == "memetic") then
    refuse(t, "%s is for the algorithm auto or memetic, not %s", name, t.algorithm)
  elseif name == "neighbours" and not t.permutation then
    refuse(t, "neighbours says which items go well side by side, so it needs permutation")
  end
end

---@param t ea.Task as it was read, with `permutation`, `moves` or `neighbours`
function discrete.read(t)
  if t.permutation then read_permutation(t) end
  if t.neighbours ~= nil then
    check_hint(t, "neighbours")
    genome.read_neighbours(t.neighbours, t.dim, t.caller)
  end
  if t.moves ~= nil then
    check_hint(t, "moves")
    if type(t.moves) ~= "table" or not next(t.moves) then
      refuse(t, "moves: expected functions by name, as in { swap = function(p, n, i, j) ... end }")
    end
    if t.external then
      refuse(t, "moves needs a compiled local search, but the objective is not in Lua")
    end
    for _, each in ipairs(AGAINST_MOVES) do
      if t[each[1]] then refuse(t, "moves does not go with %s, as %s", each[1], each[2]) end
    end
  end
  local first = t.algorithm == "auto" and not t.objectives and tables.sorted_keys(t.given)[1]
  if first then
    refuse(t, "%s is for CMA-ES, which a search with moves or a permutation lacks", first)
  end
end

---@param t ea.Task with its `integers`
---@return ea.GenomeShape?
local function shape_of(t)
  if t.permutation then return { kind = "permutation", length = t.dim } end
  local lower, upper, binary = {}, {}, true
  for j = 1, t.dim do
    local range = t.integers[j]
    if not range or range.high - range.low >= MOST_VALUES or math.abs(range.low) > LARGEST then
      return nil
    end
    lower[j], upper[j], binary =
      range.low, range.high, binary and range.low == 0 and range.high == 1
  end
  if binary then return { kind = "bits", length = t.dim } end
  return { kind = "integers", length = t.dim, lower = lower, upper = upper }
end

---Finds the genome of a task, and refuses options that need one, or another kind.
---@param t ea.Task with its `integers`
---@return ea.GenomeShape?
function discrete.genome_of(t)
  local shape = shape_of(t)
  local needing = t.moves and "moves" or t.algorithm == "memetic" and "memetic"
  if needing and not shape then
    local form = "%s needs a permutation, or variables that are all integers of at most %d values"
    refuse(t, form, needing, MOST_VALUES)
  end
  local crossover, suited = not t.own and t.given.crossover, genome.CROSSOVERS[shape and shape.kind]
  if crossover and crossover ~= "none" and not tables.positions(suited)[crossover] then
    local form = "crossover: %s is for another kind of genome: expected %s or none"
    refuse(t, form, crossover, table.concat(suited, ", "))
  end
  return shape
end

---A local search tries about n² moves in each pass, so the budget for real variables is too small.
---@param t ea.Task whose objective compiles
---@return integer
function discrete.usual_budget(t)
  local budget = math.min(math.max(1000 * t.dim ^ 2, 1e5), 2e7)
  return t.target and math.max(1e6 * t.dim, budget) or budget
end

---@param shape ea.GenomeShape
---@return table # the options that say the same to `ea.genome` and `ea.local_search`
function discrete.options_of(shape)
  if shape.kind == "integers" then return { lower = shape.lower, upper = shape.upper } end
  return { [shape.kind] = shape.length }
end

---@param run ea.Run
---@return ea.Genome # at the site of the present stage
function discrete.operators(run)
  local site, t = run.site, run.task
  if not site.operators then
    local own = { neighbours = t.neighbours, seed = t.seed, device = site.device }
    site.operators = genome.new(tables.update(own, discrete.options_of(t.genome)))
  end
  return site.operators
end

---Makes an array of random genomes, whose first rows are the given points.
---@param run ea.Run
---@param rows integer
---@param points number[][] in the box that methods search
---@return ea.Array
function discrete.population(run, rows, points)
  local operators, packed = discrete.operators(run), {}
  local genomes = run:array({ rows = rows, columns = operators.columns, type = "integer" })
  operators:set_round(run.round)
  operators:randomize(genomes)
  for k = 1, math.min(#points, rows) do
    packed[k] = operators:pack(constraints.rounded_point(run.task, points[k]))
  end
  if packed[1] then genomes:slice(1, #packed):set(packed) end
  return genomes
end

return discrete
