-- `auto` for several objectives: NSGA-II's survival for two and NSGA-III's for more, neither of
-- which depends on their scales, with a mixture of operators. The driver's archive fills the front,
-- so the population follows the budget, and not the size of that front.
local elitist = require("gpuea.optim.methods.fronts.elitist")
local methods = require("gpuea.optim.methods")
local mixture = require("gpuea.optim.methods.fronts.mixture")

local LEAST_SIZE, MOST_ON_CPU, MOST_ON_CARD, MOST_GENES = 12, 256, 8192, 2 ^ 24
local PULL = 0.2 -- as the penalty 5 of θ-DEA (Yuan, Xu, Wang and Yao, 2016)
-- Without a limit on the evaluations, it plans for so many in all, or on a card in a second.
local USUAL_BUDGET, CARD_RATE = 3e4, 1e7

local survival = {}

---@param run ea.Run
---@return ea.Survival
local function survival_for(run)
  local method = methods.load(run.objectives == 2 and "nsga2" or "nsga3") --[[@as table]]
  return method.survival
end

function survival.start(p, run)
  p.pull = PULL
  survival_for(run).start(p, run)
end

function survival.judge(p, run) survival_for(run).judge(p, run) end

local auto = elitist.method(survival, mixture)

---The members and the generations both grow as the root of the budget. A card takes no longer for
---thousands of members, so there the generations stop growing once they are plenty.
---@param t ea.Task
---@param on_card boolean
---@return integer size of an island
---@return integer islands
local function shape_for(t, on_card)
  local planned = on_card and CARD_RATE * math.min(t.seconds or 1, 1e3) or USUAL_BUDGET
  local budget, islands = t.evaluations or planned, t.options.islands or 1
  local members = math.sqrt(10 * budget / (t.dim + 20))
  if on_card then members = math.max(members, budget / (50 * (t.dim + 20))) end
  members = math.min(members, on_card and MOST_ON_CARD or MOST_ON_CPU, MOST_GENES / t.dim)
  local size = math.max(math.floor(members / islands), LEAST_SIZE, 4 * t.objectives)
  return t.options.population or size, islands
end

function auto.shape(t)
  local size, islands = shape_for(t, true)
  return size, islands, elitist.work(t)
end

---A batch keeps all the workers of a costly objective busy.
function auto.start(run)
  local size, islands = shape_for(run.task, run.device.name ~= "cpu")
  if not run.options.population and islands == 1 then
    size = math.ceil(size / run.workers) * run.workers
  end
  return auto.new(run, size, islands)
end

return auto
