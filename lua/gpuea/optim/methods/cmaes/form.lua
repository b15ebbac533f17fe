-- Chooses how a stage of CMA-ES runs, from sizes alone. These are the forms:
--
--   fused    a batch of runs, each on one thread or block, which also evaluates its points
--   unfused  the same batch, but the driver evaluates the points of all its runs together
--   large    one run, spread over the whole device
local card_time = require("gpuea.optim.methods.card_time")
local matrix = require("gpuea.compute.matrix")
local program = require("gpuea.compute.program")

local form = {}

-- A run's own work in a generation, as `work_of` counts it, from which all CPU threads share it.
local LARGE_ON_CPU = 2 ^ 22
-- So many runs side by side are worth one run that is so many times as fast, but more are not.
local MOST_WORTH = 4

-- These are rough times on a card, in seconds.
local BLOCK_GENERATION, BLOCK_OPERATION = 1e-5, 3e-10 -- of the method, in one block
local WAIT = 4e-5 -- that an unfused generation adds, in launches and a wait for the card
local LARGE_GENERATION, LARGE_COLUMN = 6e-5, 7e-7 -- its launches, and a column of its factor

local MOST_TEAM, CARD_THREADS, evaluating =
  card_time.MOST_TEAM, card_time.THREADS, card_time.evaluating
local FUSED_TEAM, FUSED_THREADS = 16, { 128, 512 } -- the threads that evaluate in a fused block
local WIDE_VARIABLES = 64 -- from which a fused block has the larger number

---@param n integer variables
---@param size integer
---@param diagonal boolean
---@return number # the operations of a generation, without the objective's
function form.work_of(n, size, diagonal) return size * (n * (diagonal and 60 or 60 + n) + size) end

---@param t ea.Task
---@param size integer
---@param diagonal boolean
---@param instances integer
---@return table<"fused"|"unfused"|"large", number> # the seconds of a generation
local function card_seconds(t, size, diagonal, instances)
  local block = BLOCK_GENERATION + BLOCK_OPERATION * form.work_of(t.dim, size, diagonal)
  local team = t.spec.parallelism >= FUSED_TEAM and FUSED_TEAM or 1
  local threads = FUSED_THREADS[t.dim >= WIDE_VARIABLES and 2 or 1]
  local large = LARGE_GENERATION + (diagonal and 0 or LARGE_COLUMN * t.dim)
  return {
    fused = block + evaluating(t, size, team, math.min(threads, CARD_THREADS / instances)),
    unfused = block + WAIT + evaluating(t, size * instances, MOST_TEAM, CARD_THREADS),
    large = large + evaluating(t, size, MOST_TEAM, CARD_THREADS),
  }
end

---@param t ea.Task
---@param size integer
---@param diagonal boolean
---@return boolean # whether one run gains from a whole card, rather than one block
function form.fills_card(t, size, diagonal)
  local seconds = card_seconds(t, size, diagonal, 1)
  return seconds.large < seconds.fused
end

---@param run ea.Run
---@param size integer the population of one run
---@param diagonal boolean
---@param instances integer the runs that a batch would have
---@param insisted boolean the user asked for so many
---@return "fused"|"unfused"|"large"
function form.choose(run, size, diagonal, instances, insisted)
  local t, usual = run.task, run.fused and "fused" or "unfused"
  if run.precision == "fp32" then return "large" end
  if run.device.name == "cpu" then
    local large = form.work_of(t.dim, size, diagonal) >= LARGE_ON_CPU
    return large and instances == 1 and "large" or usual
  end
  local seconds = card_seconds(t, size, diagonal, instances)
  -- Only fused runs are shared out among ranks.
  local batch = run.ranks == 1 and seconds.unfused < seconds.fused and "unfused" or usual
  local worth = math.min(instances, MOST_WORTH)
  if insisted and instances > 1 or worth * seconds.large >= seconds[batch] then return batch end
  local problem = not diagonal and matrix.missing_library(t.dim)
  if problem then program.notice_once("a run of CMA-ES uses only one block: " .. problem) end
  return problem and batch or "large"
end

return form
