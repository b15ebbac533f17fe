-- Two short stages of `auto` for costly objectives. One opens the search, and finds out whether the
-- variables are separable. The other evaluates random points that are new.
local cube = require("gpuea.optim.methods.cube")
local tables = require("gpuea.base.tables")

local sample = { keeps_budget = true }

local AT_A_TIME, MOST_DRAWS = 8, 1000 -- in a search for new points
local REACH = 0.25 -- of the opening's points from the first, as a share of the ranges

---@param run ea.Run
---@param points number[][] as shares
---@return table state
local function new(run, points)
  run:expect_rows(1)
  return { method = "sample", points = points, costs = {} }
end

---@param run ea.Run
---@return number[] shares
local function random_shares(run) return run:random(#cube.variables(run.task)) end

---After the first guess or the centre come a point near it, and two that exchange alternate
---variables of those. Further random points fill the batch.
---@param run ea.Run
---@return table state
function sample.opening(run)
  local t, draws = run.task, random_shares(run)
  local first = t.start and cube.shares(t, t.start) or tables.map(draws, function() return 0.5 end)
  local points = { first, {}, {}, {} }
  for k, share in ipairs(first) do
    local low = math.min(math.max(share - REACH, 0), 1 - 2 * REACH)
    local other = low + 2 * REACH * draws[k]
    points[2][k], points[3 + k % 2][k], points[4 - k % 2][k] = other, share, other
  end
  local known = t.stored and t.start and 1 or 0
  for k = 5, run.workers * math.ceil((4 - known) / run.workers) + known do
    points[k] = random_shares(run)
  end
  local s = new(run, points)
  s.first = t.start -- exactly as it was given
  return s
end

---@param s table an opening that has ended
---@return boolean # whether the changes in two halves of the variables add up
function sample.is_separable(s)
  local a, b, c, d = unpack(s.costs, 1, 4)
  local change = math.max(a, b, c, d) - math.min(a, b, c, d)
  return #s.points[1] > 1
    and change > 0
    and change < math.huge
    and math.abs(a + b - c - d) <= 1e-9 * change + 1e-14 * math.abs(a)
end

---@param run ea.Run
---@return table state
function sample.unseen(run)
  local points, seen, wanted = {}, {}, run.workers * math.ceil(AT_A_TIME / run.workers)
  for draw = 1, MOST_DRAWS + run.workers do
    local shares = random_shares(run)
    local key = not run.archive and draw or run.archive:key_if_new(cube.point(run.task, shares))
    if key and not seen[key] then
      points[#points + 1], seen[key] = shares, true
    end
    if #points == wanted then break end
  end
  return new(run, points[1] and points or { random_shares(run) })
end

function sample.ask(s, run)
  local points = {}
  local known = #s.costs == 0 and s.first and run.task.stored and 1 or 0
  local count = known + math.min(run.workers, run:evaluations_left())
  for k = #s.costs + 1, math.min(#s.points, #s.costs + count) do
    points[#points + 1] = k == 1 and s.first or cube.point(run.task, s.points[k])
  end
  return points
end

function sample.tell(s, _, _, costs)
  table.move(costs, 1, #costs, #s.costs + 1, s.costs)
  s.done = #s.costs == #s.points
  return s.done and 1 or 0
end

return sample
