-- A review finds the best of a few points of a noisy objective, and estimates its value. A race
-- drops the worse half of the points in each round (successive halving: Karnin, Koren and Somekh,
-- 2013). The winner was partly lucky, so its estimate is the mean of new values only. To the driver
-- a review is a method, whose batches come between those of the search and are no generations.
local tables = require("gpuea.base.tables")

local review = {}

local MOST_ROWS = 512 -- of a batch
local FAVOUR = 1.5 -- The first point stays ahead unless it is so many standard errors behind.

---The running mean and sum of squared deviations of finite numbers (Welford, 1962).
---@class ea.Tally
---@field count integer
---@field mean number
---@field squares number

---@class ea.Entrant: ea.Tally of its costs, or in the end of its values
---@field x number[]
---@field owed integer evaluations in this round
---@field place integer in the list that the review was given
---@field evaluated? number[] x as it was repaired
---@field violation? number
---@field constraints? number[] their latest values
---@field value? number the latest, which need not be finite

---@class ea.Review
---@field entrants ea.Entrant[]
---@field left integer evaluations
---@field for_estimate integer of those

---@param x number[]
---@param place integer
---@return ea.Entrant
local function entrant(x, place)
  return { x = x, place = place, owed = 0, count = 0, mean = 0, squares = 0 }
end

---@param tally ea.Tally
---@param value number
local function add(tally, value)
  if value - value ~= 0 then return end
  local deviation = value - tally.mean
  tally.count = tally.count + 1
  tally.mean = tally.mean + deviation / tally.count
  tally.squares = tally.squares + deviation * (value - tally.mean)
end

---@param tally ea.Tally
---@return number? # of its mean
local function standard_error(tally)
  return tally.count > 1 and math.sqrt(tally.squares / (tally.count - 1) / tally.count) or nil
end

---@param r ea.Review
local function plan_round(r)
  local count = #r.entrants
  local rounds = math.ceil(math.log(count, 2))
  local each = count > 1 and math.floor((r.left - r.for_estimate) / rounds / count) or 0
  if each == 0 then r.entrants = { entrant(r.entrants[1].x, 1) } end
  for _, e in ipairs(r.entrants) do
    e.owed = each > 0 and each or r.left
  end
end

---@param r ea.Review
local function drop_worse_half(r)
  local score = {}
  for _, e in ipairs(r.entrants) do
    local favour = e.place == 1 and FAVOUR * math.sqrt(2) * (standard_error(e) or 0) or 0
    score[e] = e.count > 0 and e.mean - favour or math.huge
  end
  table.sort(r.entrants, function(a, b)
    if score[a] ~= score[b] then return score[a] < score[b] end
    return a.place < b.place
  end)
  r.entrants = table.move(r.entrants, 1, math.ceil(#r.entrants / 2), 1, {})
end

---@param points number[][] the likeliest first. A small review takes only the first few
---@param evaluations integer
---@return ea.Review
function review.new(points, evaluations)
  local r = { entrants = {}, left = evaluations, for_estimate = math.ceil(evaluations / 2) }
  local room = evaluations - r.for_estimate
  for k = 1, math.min(#points, room >= 48 and 8 or room >= 16 and 4 or 2) do
    r.entrants[k] = entrant(points[k], k)
  end
  plan_round(r)
  return r
end

---@param r ea.Review
---@return ea.Entrant[] # one for each row of the next batch, in turn, in case the objective drifts
local function next_rows(r)
  local rows = {}
  for _ = 1, math.min(r.entrants[1].owed, MOST_ROWS / #r.entrants) do
    table.move(r.entrants, 1, #r.entrants, #rows + 1, rows)
  end
  return rows
end

function review.ask(_, run) return tables.pluck(next_rows(run.state.noise.review), "x") end

---@param r ea.Review
---@param batch ea.PointBatch
local function take_values(r, batch)
  local winner, violations = r.entrants[1], batch.violations:get()
  winner.evaluated = batch.points:slice(1, 1):get()[1]
  winner.constraints = batch:constraints_in(batch.values:slice(1, 1):get()[1])
  for i, value in ipairs(batch.objective:get()) do
    add(winner, value)
    winner.value, winner.violation = value, math.max(winner.violation or 0, violations[i])
  end
end

function review.tell(_, run, _, costs)
  local r = run.state.noise.review ---@type ea.Review
  local racing = #r.entrants > 1
  for i, e in ipairs(next_rows(r)) do
    e.owed, r.left = e.owed - 1, r.left - 1
    if racing then add(e, costs[i]) end
  end
  if not racing then take_values(r, run.batch) end
  if racing and r.entrants[1].owed == 0 then
    drop_worse_half(r)
    plan_round(r)
  end
  return 0
end

---@param r ea.Review that has no evaluations left
---@return ea.Best? # nil if its winner is feasible and gave no finite value
function review.estimate(r)
  local e = r.entrants[1]
  if e.count == 0 and e.violation == 0 then return nil end
  return {
    x = e.evaluated,
    value = e.count > 0 and e.mean or e.value,
    violation = e.violation,
    constraints = e.constraints,
    standard_error = standard_error(e),
    samples = e.count,
  }
end

return review
