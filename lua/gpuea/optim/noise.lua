-- The driver's part in a search with `noisy`. The least value seen is mostly luck, so this gathers
-- better guesses from any method's batches, and plans reviews of them: one whenever the evaluations
-- have doubled, so that a search that is cut short has an estimate, and a larger one at the end.
local constraints = require("gpuea.optim.constraints")
local response = require("gpuea.optim.response")
local review = require("gpuea.optim.review")
local tables = require("gpuea.base.tables")

local noise = {}

local LAST_SHARE = 0.12 -- of the evaluations or seconds, for the last review
local INTERIM_SHARE, FIRST_DUE = 0.03, 40
local LEAST_REVIEW, MOST_REVIEW = 8, 5e4 -- evaluations
local MOST_LUCKY, MOST_PAST = 3, 3

---@alias ea.PointSum {total: number[], rows: integer, batches: integer}

---This is `run.state.noise`. A stage that is still on its way down says so by `unsettled`.
---@class ea.Noise
---@field due number the evaluations at which to hold the next review
---@field review? ea.Review under way
---@field closing? boolean that is the last one
---@field closed_at? integer the evaluations at the end of the last one
---@field reached? boolean an estimate has met the target
---@field estimate? ea.Best from the latest review
---@field lucky {cost: number, x: number[]}[] the least costs since that
---@field past number[][] the outcomes of the latest stages, and former winners
---@field latest? number[] the centre of the last batch
---@field older? ea.PointSum with `newer`, the points of the last third or so of the present stage
---@field newer? ea.PointSum
---@field batches integer of that stage
---@field samples? number[][] its points and costs, for a response surface

---@return ea.Noise
function noise.new() return { due = FIRST_DUE, lucky = {}, past = {}, batches = 0 } end

---@param evaluations number
---@param share number
---@return integer
local function review_size(evaluations, share)
  return math.min(math.max(math.ceil(share * evaluations), LEAST_REVIEW), MOST_REVIEW)
end

---@param run ea.Run
---@return integer # the evaluations that methods must leave for the last review
function noise.reserve(run)
  local budget, n = run.task.evaluations, run.state.noise
  if not (n and budget) or n.review then return 0 end
  return math.min(review_size(budget, LAST_SHARE), math.floor(budget / 2))
end

---@param seconds number the run's limit
---@return number # those that methods may take before the last review
function noise.seconds_to_search(seconds) return seconds * (1 - LAST_SHARE) end

---A method's points scatter around a minimum, so their mean is nearer to it than most of them.
---@param n ea.Noise
---@return number[]?
local function centre_of(n)
  local older, newer, x = n.older, n.newer, {}
  if not newer then return nil end
  for j, total in ipairs(newer.total) do
    x[j] = (total + (older and older.total[j] or 0)) / (newer.rows + (older and older.rows or 0))
  end
  return x
end

---@param n ea.Noise
---@param x number[]
local function keep(n, x)
  table.insert(n.past, 1, x)
  n.past[MOST_PAST + 1] = nil
end

---Takes note of a method's batch that has been judged.
---@param n ea.Noise
---@param batch ea.PointBatch
function noise.observe(n, batch)
  local rows, cost = batch.points.rows, batch.costs:min()
  n.latest, n.batches = batch.points:mean(), n.batches + 1
  if not n.newer or n.newer.batches > n.batches / 4 then
    n.older, n.newer = n.newer, { total = {}, rows = 0, batches = 0 }
  end
  local sum = assert(n.newer)
  sum.rows, sum.batches = sum.rows + rows, sum.batches + 1
  for j, gene in ipairs(n.latest) do
    sum.total[j] = (sum.total[j] or 0) + rows * gene
  end
  if batch.run.task.box_only and batch.run.dim <= response.MOST_VARIABLES then
    n.samples = n.samples or {}
    response.add(n.samples, batch.points:get(), batch.costs:get())
  end
  local place = #tables.filter(n.lucky, function(each) return each.cost <= cost end) + 1
  if place > MOST_LUCKY or cost == math.huge then return end
  table.insert(n.lucky, place, { cost = cost, x = batch.points:gather(batch.winner)[1] })
  n.lucky[MOST_LUCKY + 1] = nil
end

---@param n ea.Noise
function noise.end_stage(n)
  if n.batches > 1 then keep(n, response.minimum(n.samples or {}) or assert(centre_of(n))) end
  n.older, n.newer, n.samples, n.batches = nil, nil, nil, 0
end

---@param run ea.Run
---@return number[][] # different ones, with the likeliest first
local function guesses_of(run)
  local t, n, stage = run.task, assert(run.state.noise), run.state.current
  local lucky, winner = tables.pluck(n.lucky, "x"), n.estimate and n.estimate.x
  local settled = not (stage and stage.unsettled) and centre_of(n) or nil
  local fitted, moving = response.minimum(n.samples or {}), not settled
  -- stylua: ignore
  local ordered = { fitted, settled, moving and n.past[1], moving and n.latest, lucky[1], winner,
    n.latest, n.past[1], n.past[2], lucky[2], n.past[3], lucky[3], run.state.best.x }
  local guesses, seen = {}, {}
  for k = 1, table.maxn(ordered) do
    local x = {}
    for j, gene in ipairs(ordered[k] or {}) do
      x[j] = t.integers[j] and constraints.rounded(gene, t.lower[j], t.upper[j])
        or math.min(math.max(gene, t.lower[j]), t.upper[j])
    end
    local key = table.concat(x, " ")
    guesses[#guesses + 1], seen[key] = x[1] and not seen[key] and x or nil, true
  end
  return guesses
end

---Starts a review if one is due, unless the last one is near.
---@param run ea.Run
function noise.review_if_due(run)
  local n, spent = assert(run.state.noise), run.state.evaluations
  if n.review or spent < n.due or not run.state.best then return end
  n.due = 2 * spent
  if run:evaluations_left() < spent / 2 then return end
  n.review = review.new(guesses_of(run), review_size(spent, INTERIM_SHARE))
end

---Starts the last review of a search that is at a limit.
---@param run ea.Run
---@param limit string
---@return boolean # false if there is none to hold, so that the search stops
function noise.close(run, limit)
  local n, spent = assert(run.state.noise), run.state.evaluations
  local size = math.min(
    limit == "evaluations" and MOST_REVIEW or review_size(spent, LAST_SHARE),
    (run.task.evaluations or math.huge) - spent
  )
  if n.closed_at == spent or size < 1 or not run.state.best then return false end
  n.review, n.closing = review.new(guesses_of(run), size), true
  return true
end

---Takes the estimate of a review that has just ended. A search that stopped because an estimate
---was good would report luck, so one that meets the target only leads to the last review.
---@param run ea.Run
function noise.conclude(run)
  local t, n = run.task, assert(run.state.noise)
  if not n.review or n.review.left > 0 then return end
  local estimate = review.estimate(n.review)
  if estimate and n.estimate then keep(n, n.estimate.x) end
  if estimate and t.target and estimate.violation == 0 and estimate.standard_error then
    n.reached = n.reached or t.sign * (estimate.value - t.target) + 2 * estimate.standard_error <= 0
  end
  n.estimate, n.closed_at = estimate or n.estimate, n.closing and run.state.evaluations or nil
  n.review, n.closing, n.lucky = nil, nil, {}
end

return noise
