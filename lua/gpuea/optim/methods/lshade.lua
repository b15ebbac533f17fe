-- L-SHADE (Tanabe and Fukunaga, 2014): differential evolution that remembers which weights and
-- crossover rates have worked, with a population that shrinks as its budget runs out.
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local point = require("gpuea.optim.methods.point")

local lshade = {}

local SIZE_A_VARIABLE, LEAST_SIZE, MOST_GENES = 18, 4, 2e6
local MEMORY, ELITE_SHARE, ARCHIVE_SHARE = 6, 0.11, 2.6
local DRAWS = 9 -- for each trial, beside one for each gene
local BUDGET_A_VARIABLE = 1e4 -- evaluations before a restart

function lshade.check(t)
  local genes = (t.given.population or 1) * t.dim
  if genes > 2 ^ 26 then -- All their random numbers are drawn at once.
    errors.fail("%s: lshade takes a population of at most 2^26 genes in all: use de", t.caller)
  end
  device.check_host_room(4 * genes, "a population")
end

---@param run ea.Run
---@param budget number evaluations
---@return table state
function lshade.new(run, budget)
  local t, memory = run.task, run.state.memory
  memory.lshades, budget = (memory.lshades or 0) + 1, math.min(budget, run:evaluations_left())
  local stream, from = point.STREAM + memory.lshades, memory.lshades == 1 and t.start or nil
  local usual = math.min(SIZE_A_VARIABLE * t.dim, math.max(MOST_GENES / t.dim, 20), budget / 20)
  local s = { method = "lshade", stream = stream, budget = budget, from = from, spent = 0 }
  s.first_size = t.options.population or math.max(math.floor(usual), LEAST_SIZE)
  s.generation, s.members, s.archive, s.weights, s.rates, s.slot = 0, {}, {}, {}, {}, 1
  for k = 1, MEMORY do
    s.weights[k], s.rates[k] = 0.5, 0.5
  end
  return s
end

function lshade.start(run) return lshade.new(run, BUDGET_A_VARIABLE * run.dim) end

---@param s table
---@param t ea.Task
---@return number[][]
local function first_generation(s, t)
  local draws, points = core.uniform(t.seed, s.stream, 0, s.first_size * t.dim), {}
  for i = 1, s.first_size do
    points[i] = point.in_box(t, table.move(draws, (i - 1) * t.dim + 1, i * t.dim, 1, {}), 0)
  end
  points[1] = s.from or points[1]
  return points
end

---@param draw number
---@param count integer
---@return integer
local function pick(draw, count) return math.floor(draw * count) + 1 end

---Draws a weight from a Cauchy distribution cut off at 0, and a crossover rate from a normal one.
---@param s table
---@param draws number[]
---@param at integer
---@return number weight
---@return number rate
local function draw_parameters(s, draws, at)
  local slot = pick(draws[at + 1], MEMORY)
  local least = math.atan(-s.weights[slot] / 0.1)
  local weight = s.weights[slot] + 0.1 * math.tan(least + draws[at + 2] * (math.pi / 2 - least))
  local normal = math.sqrt(-2 * math.log(draws[at + 3])) * math.cos(2 * math.pi * draws[at + 4])
  return math.min(weight, 1), math.min(math.max(s.rates[slot] + 0.1 * normal, 0), 1)
end

---Makes a trial vector by current-to-pbest/1/bin. The members are in order of cost.
---@param s table
---@param t ea.Task
---@param i integer
---@param draws number[]
---@return number[] trial
---@return number weight
---@return number rate
local function make_trial(s, t, i, draws)
  local members, size, at = s.members, #s.members, (i - 1) * (t.dim + DRAWS)
  local weight, rate = draw_parameters(s, draws, at)
  local first, second = pick(draws[at + 5], size - 1), pick(draws[at + 6], size + #s.archive - 2)
  first = first + (first >= i and 1 or 0)
  second = second + (second >= math.min(i, first) and 1 or 0)
  second = second + (second >= math.max(i, first) and 1 or 0)
  local own, plus = members[i].x, members[first].x
  local minus = second <= size and members[second].x or s.archive[second - size]
  local elite = members[pick(draws[at + 7], math.max(2, math.floor(ELITE_SHARE * size + 0.5)))].x
  local forced, trial, lower, upper = pick(draws[at + 8], t.dim), {}, t.lower, t.upper
  for j = 1, t.dim do
    local gene = own[j]
    if draws[at + DRAWS + j] < rate or j == forced then
      local mutant = gene + weight * (elite[j] - gene) + weight * (plus[j] - minus[j])
      local inside = mutant >= lower[j] and math.min(mutant, upper[j]) or lower[j]
      gene = inside == mutant and mutant or inside + (gene - inside) / 2
    end
    trial[j] = gene
  end
  return trial, weight, rate
end

function lshade.ask(s, run)
  local t = run.task
  if s.generation == 0 then return first_generation(s, t) end
  local draws = core.uniform(t.seed, s.stream, s.generation, #s.members * (t.dim + DRAWS))
  local trials = { weights = {}, rates = {}, draws = draws }
  for i = 1, #s.members do
    trials[i], trials.weights[i], trials.rates[i] = make_trial(s, t, i, draws)
  end
  return trials
end

---Returns the weighted Lehmer mean, which leans towards the larger values.
---@param values number[]
---@param gains table<integer, number>
---@return number?
local function lehmer_mean(values, gains)
  local squares, sum = 0, 0
  for i, value in ipairs(values) do
    squares, sum = squares + (gains[i] or 0) * value ^ 2, sum + (gains[i] or 0) * value
  end
  return sum > 0 and squares / sum or nil
end

---@param s table
---@param t ea.Task
---@param trials table
---@param costs number[]
local function select(s, t, trials, costs)
  local gains, room = {}, math.floor(ARCHIVE_SHARE * #s.members)
  for i, member in ipairs(s.members) do
    if costs[i] < member.cost then
      local slot = #s.archive < room and #s.archive + 1
        or pick(trials.draws[(i - 1) * (t.dim + DRAWS) + DRAWS], #s.archive)
      gains[i], s.archive[slot] = math.min(member.cost - costs[i], 1e300), member.x
    end
    if costs[i] <= member.cost then
      member.x, member.cost = trials[i], costs[i]
    end
  end
  if not next(gains) then return end
  s.weights[s.slot] = lehmer_mean(trials.weights, gains) or s.weights[s.slot]
  s.rates[s.slot], s.slot = lehmer_mean(trials.rates, gains) or 0, s.slot % MEMORY + 1
end

---@param a {cost: number, number: integer}
---@param b {cost: number, number: integer}
---@return boolean
local function fitter(a, b) return a.cost < b.cost or a.cost == b.cost and a.number < b.number end

function lshade.tell(s, run, points, costs)
  local members = s.members
  if s.generation > 0 then select(s, run.task, points, costs) end
  for i = 1, s.generation == 0 and #points or 0 do
    members[i] = { x = points[i], cost = costs[i], number = i }
  end
  s.generation, s.spent = s.generation + 1, s.spent + #points
  table.sort(members, fitter)
  local size = math.floor(s.first_size + (LEAST_SIZE - s.first_size) * s.spent / s.budget + 0.5)
  for i = #members, math.max(size, LEAST_SIZE) + 1, -1 do
    members[i] = nil
  end
  for i = #s.archive, math.floor(ARCHIVE_SHARE * #members) + 1, -1 do
    s.archive[i] = nil
  end
  local least = members[1].cost
  s.level = members[#members].cost - least <= 1e-14 * math.abs(least) and (s.level or 0) + 1 or 0
  s.done = s.spent + #members > s.budget or s.level > 10 or least == math.huge
end

return lshade
