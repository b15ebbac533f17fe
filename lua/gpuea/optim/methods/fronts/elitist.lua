-- Joins a survival and a variation into a method, in which each generation breeds as many children
-- as there are members, and keeps the better half of them all.
local discrete = require("gpuea.base.lazy").module("gpuea.optim.methods.fronts.discrete")
local pool = require("gpuea.optim.methods.fronts.pool")
local workspace = require("gpuea.optim.workspace")

local elitist = {}

local LEAST_SIZE, MOST_SIZE = 20, 1000 -- of a population that follows the size of the front
local SURVIVAL_GENES = 64 -- that could be bred in the time that a member's survival takes, at least

---A variation owns the members' genes, which it keeps as the array `x` of its state.
---@class ea.Variation
---@field new fun(run: ea.Run, members: integer): table
---@field breed fun(genes: table, run: ea.Run, p: ea.Members, how: any): ea.Array
---@field inherit fun(genes: table, run: ea.Run, sources: ea.Array)

---@param t ea.Task
---@return ea.Work
function elitist.work(t) return { genes = 2 * t.dim + 4 * SURVIVAL_GENES * t.objectives } end

---@param survival ea.Survival
---@param variation ea.Variation|table
---@param how? table is passed on to `breed`
---@return table method with its `survival`, and `new`, which starts it with any sizes
function elitist.method(survival, variation, how)
  local method = { survival = survival }
  local function variation_for(run) return run.genome and discrete or variation end

  function method.shape(t)
    local size = t.options.population or math.min(math.max(t.front_size, LEAST_SIZE), MOST_SIZE)
    return size, t.options.islands or 1, elitist.work(t)
  end

  function method.new(run, size, islands)
    local members = size * islands
    run:expect_rows(math.ceil(members * (1 + SURVIVAL_GENES / run.dim)))
    run:check_room(8 * members * (3 * run.dim + 8 * run.objectives + 32), members, "a population")
    local s = { pool = pool.new(run, size, islands), genes = variation_for(run).new(run, members) }
    survival.start(s.pool, run)
    return s
  end

  function method.start(run) return method.new(run, method.shape(run.task)) end

  ---The first children are the members themselves. The last batch is cut to fit the budget.
  function method.ask(s, run)
    local is_first = s.pool.generation == 0
    local children = is_first and s.genes.x or variation_for(run).breed(s.genes, run, s.pool, how)
    local affordable = math.max(run:evaluations_left(), 1) -- One too many ends the search.
    return workspace.slice(children, 1, math.min(children.rows, affordable))
  end

  function method.tell(s, run, _, costs, violations)
    variation_for(run).inherit(s.genes, run, pool.select(s.pool, run, survival, costs, violations))
  end

  return method
end

return elitist
