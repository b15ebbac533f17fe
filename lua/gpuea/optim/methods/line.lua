-- A global search along each variable. All lines pass through the same point, and their best moves
-- are then combined. Each line is searched by Brent-STEP (Baudiš and Pošík, 2015). It tries the
-- vertex of a parabola that promises an improvement, and otherwise the middle of the interval that
-- needs the least curvature to hold a new best value.
local bundled = require("gpuea.compute.bundled")
local point = require("gpuea.optim.methods.point")
local probes = require("gpuea.optim.methods.probes")

local line = {}

local MOST_POINTS = 256 -- in a batch
local USUAL_ROUNDS = 20
local MOST_KEPT = 2 ^ 24 -- points on all lines, in a stage of more than the usual rounds
local STEP_EVERY = 4 -- One round in so many uses STEP, whatever the parabolas promise.

-- Each variable has a row of places, in ascending order, a row of their costs, and their number.
-- stylua: ignore
local begin = bundled.kernel("line.begin", "fp64[][] fp64[][] integer[] fp64[][] number",
function(j, places, costs, lengths, base, cost)
  places[j][1], costs[j][1], lengths[j] = base[1][j], cost, 1
end)

---@param dim integer
---@return integer # in a batch of probes or of combinations
local function most_rows(dim)
  return math.max(probes.width(dim, MOST_POINTS, 1), (select(2, math.frexp(dim - 1))))
end

---@param run ea.Run
---@return table # the arrays that one batch needs
local function new_scratch(run)
  local dim = run.dim
  return {
    points = run:array { rows = most_rows(dim), columns = dim },
    plan = probes.new(run, probes.width(dim, MOST_POINTS, 1)),
    targets = run:array { rows = dim }, -- the best place on each line
    changes = run:array { rows = dim }, -- in the cost, by going there
    ranks = run:array { rows = dim, type = "integer" },
    totals = run:array { rows = 2 }, -- the lines that gain, and the sum of the changes
  }
end

---@param run ea.Run
---@param best {cost: number, x: number[]}
---@param rounds integer points on each line
---@param more? integer so many in all, if the variables then prove to be separable
---@return table state # with `in_steps` set in it, it combines moves whenever the rounds double
function line.new(run, best, rounds, more)
  local dim, most = run.dim, math.max(USUAL_ROUNDS, math.floor(MOST_KEPT / run.dim))
  local s = { method = "line", cost = best.cost, round = 1, next = 1 }
  s.rounds, s.more = math.min(rounds, most), more and math.min(more, most)
  local shape = { rows = dim, columns = 1 + (s.more or s.rounds) }
  local rows = most_rows(dim)
  run:expect_rows(rows)
  run:check_room(8 * dim * (2 * shape.columns + rows + 4), rows, "the line searches")
  s.places, s.costs, s.scratch = run:array(shape), run:array(shape), new_scratch(run)
  s.lengths, s.base =
    run:array { rows = dim, type = "integer" }, run:array { rows = 1, columns = dim }
  s.base:set({ best.x })
  run:launch(begin, dim, s.places, s.costs, s.lengths, s.base, s.cost)
  return s
end

---A stage that finds nothing better is followed by one with three times as many points.
function line.start(run, last)
  local memory, best = run.state.memory, run.state.best
  if not best then return point.start(run) end
  local idle = last and last.method == "line" and best.cost >= last.cost
  memory.rounds = (memory.rounds or USUAL_ROUNDS) * (idle and 3 or 1)
  return memory.rounds < 1000 and line.new(run, best, memory.rounds) or nil
end

---@param at number[]
---@param costs number[]
---@param length integer
---@param threshold number
---@return number? # the vertex of the deepest parabola at a local minimum, if under the threshold
local function by_parabola(at, costs, length, threshold)
  local chosen
  for i = 2, length - 1 do
    if costs[i] <= costs[i - 1] and costs[i] <= costs[i + 1] then
      local left, right = at[i] - at[i - 1], at[i + 1] - at[i]
      local fall, rise = (costs[i] - costs[i - 1]) / left, (costs[i + 1] - costs[i]) / right
      local curvature = (rise - fall) / (left + right)
      local move = -(fall + curvature * left) / (2 * curvature)
      local bottom = costs[i] - curvature * move * move
      if bottom < threshold and move > -left and move < right then
        chosen, threshold = at[i] + move, bottom
      end
    end
  end
  return chosen
end

---STEP halves the interval that needs the least curvature to reach the threshold.
---@param at number[]
---@param costs number[]
---@param length integer
---@param threshold number
---@param ceiling number stands for an infinite cost
---@param integer boolean
---@return number?
local function by_step(at, costs, length, threshold, ceiling, integer)
  local chosen, least, before = nil, math.huge, math.sqrt(math.min(costs[1], ceiling) - threshold)
  for i = 2, length do
    local root, middle =
      math.sqrt(math.min(costs[i], ceiling) - threshold), at[i - 1] + (at[i] - at[i - 1]) / 2
    local difficulty = (before + root) / (at[i] - at[i - 1])
    middle = integer and math.floor(middle) or middle
    if difficulty < least and middle > at[i - 1] and middle < at[i] then
      chosen, least = middle, difficulty
    end
    before = root
  end
  return chosen
end

---@param at number[]
---@param costs number[]
---@param length integer
---@param integer boolean
---@param round integer
---@return number? # where to look next between the ends of a line, unless it is exhausted
local function next_inside(at, costs, length, integer, round)
  local least, most = math.huge, -math.huge
  for i = 1, length do
    least, most =
      math.min(least, costs[i]), costs[i] < math.huge and math.max(most, costs[i]) or most
  end
  local threshold = least - math.max(1e-15 * math.max(most - least, math.abs(least)), 1e-300)
  local chosen = round % STEP_EVERY > 0 and by_parabola(at, costs, length, threshold)
  chosen = chosen and integer and math.floor(chosen + 0.5) or chosen
  for i = 1, chosen and length or 0 do
    chosen = chosen ~= at[i] and chosen
  end
  return chosen or by_step(at, costs, length, threshold - 1e-9 * (most - least), most, integer)
end

-- A line takes its two ends first. The bounds of an integer variable lie beyond its values.
-- stylua: ignore
local choose = bundled.kernel("line.choose",
  "integer[] integer[] fp64[][] fp64[][] fp64[][] integer[] fp64[] fp64[] integer[] "
    .. "integer integer",
function(entry, counts, variables, genes, places, costs, lengths, lower, upper, integers,
    first, round)
  local j, place = first + entry - 1, nil
  if j <= #lengths then
    local at, length, integer = places[j], lengths[j], integers[j] == 1
    local low = integer and math.ceil(lower[j]) + 0 or lower[j]
    local high = integer and math.floor(upper[j]) or upper[j]
    place = at[1] > low and low
      or at[length] < high and high
      or next_inside(at, costs[j], length, integer, round)
  end
  counts[entry], variables[entry], genes[entry][1] = place and 1 or 0, j, place or 0
end)

-- stylua: ignore
local insert = bundled.kernel("line.insert",
  "integer[] integer[] fp64[][] fp64[] fp64[] fp64[][] fp64[][] integer[]",
function(entry, counts, variables, genes, ends, told, places, costs, lengths)
  if counts[entry] == 0 then return end
  local j, place = variables[entry], genes[entry][1]
  local at, values, i = places[j], costs[j], lengths[j] + 1
  lengths[j] = i
  while i > 1 and at[i - 1] >= place do
    at[i], values[i], i = at[i - 1], values[i - 1], i - 1
  end
  at[i], values[i] = place, told[ends[entry]]
end)

-- stylua: ignore
local find_moves = bundled.kernel("line.find_moves",
  "fp64[] fp64[] fp64[][] fp64[][] integer[] number",
function(j, targets, changes, places, costs, lengths, base_cost)
  local least = 1
  for i = 2, lengths[j] do
    if costs[j][i] < costs[j][least] then least = i end
  end
  targets[j], changes[j] =
    places[j][least], costs[j][least] < base_cost and costs[j][least] - base_cost or 0
end)

local add_up = bundled.kernel("line.add_up", "fp64[] fp64[]", function(_, changes, totals)
  local moves, sum = 0, 0
  for j = 1, #changes do
    moves, sum = moves + (changes[j] < 0 and 1 or 0), sum + changes[j]
  end
  totals[1], totals[2] = moves, sum
end)

-- stylua: ignore
local combine = bundled.kernel("line.combine", "fp64[][] fp64[][] fp64[] integer[] integer",
function(row, points, base, targets, ranks, moves)
  local taken = math.min(bit.lshift(1, row), moves)
  for j = 1, #targets do
    points[row][j] = ranks[j] <= taken and targets[j] or base[1][j]
  end
end)

---Combines the best moves of the variables in sets of doubling size, with the greatest gains first.
---@param s table
---@param run ea.Run
---@return ea.Array? # the last point has them all
local function combinations(s, run)
  local own = s.scratch
  run:launch(find_moves, run.dim, own.targets, own.changes, s.places, s.costs, s.lengths, s.cost)
  run:launch(add_up, 1, own.changes, own.totals)
  local moves = own.totals:get()[1]
  if moves < 2 then return nil end
  local points = own.points:slice(1, select(2, math.frexp(moves - 1)))
  own.changes:rank(own.ranks)
  run:launch(combine, points.rows, points, s.base, own.targets, own.ranks, moves)
  return points
end

---@param s table
---@param costs ea.Array of the combinations
---@return boolean # whether all moves together gain the sum of what they gain alone
local function gains_add_up(s, costs)
  local promised = s.scratch.totals:get()[2]
  local error_allowed = -1e-6 * promised + 1e-13 * math.abs(s.cost)
  return math.abs(costs:get()[costs.rows] - (s.cost + promised)) <= error_allowed
end

function line.ask(s, run)
  if s.round > s.rounds then return combinations(s, run) end
  local p, box = s.scratch.plan, run.box
  -- stylua: ignore
  run:launch(choose, p.counts.rows, p.counts, p.variables, p.genes, s.places, s.costs, s.lengths,
    box.lower, box.upper, box.integer, s.next, s.round)
  local rows = probes.count(p)
  return rows > 0 and probes.write(run, p, s.base, s.scratch.points, rows) or nil
end

function line.tell(s, run, _, costs)
  if s.round > s.rounds then
    s.separable = s.separable
      or s.more and (run.dim == 1 or costs and gains_add_up(s, costs))
      or nil
    s.done = not (s.more and s.separable)
    s.rounds = s.more and s.in_steps and math.min(2 * s.rounds, s.more) or s.more or s.rounds
    s.more = s.more and s.more > s.rounds and s.more or nil
    return
  end
  local p = s.scratch.plan
  if costs then
    -- stylua: ignore
    run:launch(insert, p.counts.rows, p.counts, p.variables, p.genes, p.ends, costs, s.places,
      s.costs, s.lengths)
  end
  s.next = math.min(s.next + p.counts.rows - 1, run.dim) % run.dim + 1
  s.round = s.round + (s.next == 1 and 1 or 0)
end

function line.migrate(old, run)
  local s = line.new(run, { x = old.base, cost = old.cost }, old.rounds, old.more)
  local places, costs, lengths = s.places:get(), s.costs:get(), {}
  for j, kept in ipairs(old.lines) do
    lengths[j] = math.min(#kept.at, s.places.columns)
    table.move(kept.at, 1, lengths[j], 1, places[j])
    table.move(kept.costs, 1, lengths[j], 1, costs[j])
  end
  s.places:set(places)
  s.costs:set(costs)
  s.lengths:set(lengths)
  s.round, s.next = old.round, old.next
  return s
end

return line
