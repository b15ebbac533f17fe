-- Joins a survival and a variation into a method, in which each generation breeds as many children
-- as there are members, and keeps the better half of them all.
local pool = require("gpuea.optim.methods.fronts.pool")
local workspace = require("gpuea.optim.workspace")

local elitist = {}

local LEAST_SIZE, MOST_SIZE = 20, 1000 -- of a population that follows the size of the front
local SURVIVAL_GENES = 200 -- that could be bred in the time that survival takes for a member

---@param t ea.Task
---@return integer size of an island
---@return integer islands
---@return ea.Work
function elitist.shape(t)
  local size = t.options.population or math.min(math.max(t.front_size, LEAST_SIZE), MOST_SIZE)
  return size, t.options.islands or 1, { genes = 10 * t.dim + SURVIVAL_GENES * t.objectives }
end

---@param survival ea.Survival
---@param variation table with `new`, `breed` and `inherit`, as in variation.lua
---@param how table is passed on to `breed`
---@return ea.Method|table
function elitist.method(survival, variation, how)
  local method = { survival = survival, shape = elitist.shape }

  function method.start(run)
    local size, islands = run.task.method.shape(run.task)
    local members = size * islands
    run:expect_rows(members)
    run:check_room(8 * members * (3 * run.dim + 8 * run.objectives + 32), members, "a population")
    local s = { pool = pool.new(run, size, islands), genes = variation.new(run, members) }
    survival.start(s.pool, run)
    return s
  end

  function method.ask(s, run)
    local children = variation.breed(s.genes, run, s.pool, how)
    return workspace.slice(children, 1, math.min(children.rows, run:evaluations_left()))
  end

  function method.tell(s, run, _, costs, violations)
    variation.inherit(s.genes, run, pool.select(s.pool, run, survival, costs, violations))
  end

  return method
end

return elitist
