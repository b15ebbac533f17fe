-- CMA-ES with restarts. A stage is either a batch of small runs (cmaes/batch.lua), or one large run
-- (cmaes/full.lua or cmaes/diagonal.lua).
local batch = require("gpuea.optim.methods.cmaes.batch")
local errors = require("gpuea.base.errors")
local form = require("gpuea.optim.methods.cmaes.form")
local point = require("gpuea.optim.methods.point")
local restarts = require("gpuea.optim.methods.restarts")

-- The state of a batch names this file as its method, and stored checkpoints rely on that.
local cmaes = { ask = batch.ask, tell = batch.tell, advance = batch.advance, fp32 = true }

local MOST_INSTANCES = 128 -- on one card
local EVALUATIONS_AN_INSTANCE, EVALUATIONS_A_RANK = 1e5, 2500 -- for each variable
local OPERATIONS_A_GENE = 6 -- so many of CMA-ES take as long as breeding a gene in a population

function cmaes.shape(t)
  local size, diagonal, instances =
    restarts.usual_size(t), restarts.is_diagonal(t), t.options.instances
  if (instances or 1) > 1 or not form.fills_card(t, size, diagonal) then return size, instances end
  local genes = form.work_of(t.dim, size, diagonal) / size / OPERATIONS_A_GENE
  return size, 1, { genes = genes, matrix = not diagonal and t.dim or nil }
end

function cmaes.check(t)
  if t.precision == "fp32" and not (t.given.diagonal and (t.given.instances or 1) == 1) then
    errors.fail("%s: in fp32, cmaes needs diagonal = true and a single instance", t.caller)
  end
end

---Each rank gets one run and a card gets many, as far as the budget allows.
---@param run ea.Run
---@return integer # runs at a time
local function usual_instances(run)
  local each = (run.task.evaluations or math.huge) / run.dim
  if not run.fused then return 1 end
  local on_cards = math.min(each / EVALUATIONS_AN_INSTANCE, MOST_INSTANCES * run.ranks)
  local on_ranks = math.min(each / EVALUATIONS_A_RANK, run.ranks)
  return math.floor(math.max(run.device.name ~= "cpu" and on_cards or 1, on_ranks, 1))
end

---The stage's state lists its `runs`. It is marked `large` unless it is `small`, whatever its form.
---@param run ea.Run
---@param small boolean whether it is of BIPOP's regime of small populations
---@param from? number[] where its runs start
---@param wanted? {size: integer?, diagonal: boolean?, regime: ea.Regime?} a `size` asks for one run
---of that size
---@return table state of the next stage
function cmaes.restart(run, small, from, wanted)
  local t, memory, size = run.task, run.state.memory, wanted and wanted.size
  if not memory.restarts then
    memory.restarts, memory.diagonal = restarts.new(), restarts.is_diagonal(t)
    memory.instances = t.options.instances or usual_instances(run)
  end
  local function next_run()
    local own = restarts.next(memory.restarts, t, small, run:best_cost(), from, size)
    if wanted and wanted.regime then wanted.regime(own, t, memory.restarts) end
    local workers = t.costly and t.algorithm == "auto" and run.workers or 1
    own.size = workers * math.ceil(own.size / workers) -- so that none of them waits
    return own
  end
  local runs, instances, diagonal = { next_run() }, size and 1 or memory.instances, memory.diagonal
  if wanted and wanted.diagonal ~= nil then diagonal = wanted.diagonal == true end
  local chosen = form.choose(run, runs[1].size, diagonal, instances, t.options.instances ~= nil)
  for k = 2, chosen == "large" and 1 or instances do
    runs[k] = next_run()
  end
  local file = "gpuea.optim.methods.cmaes." .. (diagonal and "diagonal" or "full")
  local s = chosen == "large" and require(file).new(run, runs[1]) or batch.new(runs, diagonal)
  s.large, s.unfused = not small, chosen == "unfused" and run.fused or nil
  return s
end

function cmaes.start(run, last)
  local memory, strategy = run.state.memory, run.options.restarts
  if not last and run.start then return point.start(run) end
  if not (last and memory.restarts) then
    memory.large, memory.small = 0, 0
    return cmaes.restart(run, false, run.start)
  end
  if strategy == "none" then return nil end
  if last.large then restarts.grow(memory.restarts, last.runs[1]) end
  local regime = last.large and "large" or "small"
  memory[regime] = memory[regime] + last.evaluations
  return cmaes.restart(run, strategy ~= "ipop" and memory.small < memory.large)
end

return cmaes
