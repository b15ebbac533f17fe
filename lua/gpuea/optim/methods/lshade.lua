-- L-SHADE (Tanabe and Fukunaga, 2014): differential evolution that remembers which weights and
-- crossover rates have worked, with a population that shrinks as its budget runs out. The members
-- are kept in order of cost, so shrinking only shortens the slices that the kernels get.
local bundled = require("gpuea.compute.bundled")
local normal = require("gpuea.compute.normal")
local workspace = require("gpuea.optim.workspace")

local lshade = {}

local SIZE_A_VARIABLE, LEAST_SIZE, MOST_GENES = 18, 4, 2e6
local MEMORY, ELITE_SHARE, ARCHIVE_SHARE = 6, 0.11, 2.6
local BUDGET_A_VARIABLE = 1e4 -- evaluations before a restart
local LEAST_CUT = 0.01 -- of the population, as a share of it
local LEVEL_GENERATIONS = 10 -- for which all costs may be equal

local WEIGHT, RATE = 1, 2 -- the columns of the memory, and of each trial's parameters
-- The items of `counters`: the rows in the archive, the place for the next, the memory's next row,
-- and the generations for which the costs have been level.
local ARCHIVED, HEAD, SLOT, LEVEL = 1, 2, 3, 4

-- stylua: ignore start
local scatter = bundled.kernel("lshade.scatter", "fp64[][] fp64[] fp64[]",
function(i, trials, lower, upper)
  local trial = trials[i]
  for j = 1, #trial do
    trial[j] = math.min(lower[j] + math.random() * (upper[j] - lower[j]), upper[j])
  end
end)

---Makes a trial vector by current-to-pbest/1/bin. Its weight has a Cauchy distribution that is cut
---off at 0, and its crossover rate a normal one.
local breed = bundled.kernel("lshade.breed",
  "fp64[][] fp64[][] fp64[][] fp64[][] fp64[][] integer[] fp64[] fp64[]",
function(i, trials, parameters, x, archive, memory, counters, lower, upper)
  local size, centre = #trials, memory[math.random(MEMORY)]
  local least = math.atan(-centre[WEIGHT] / 0.1)
  local angle = least + math.random() * (math.pi / 2 - least)
  local weight = math.min(centre[WEIGHT] + 0.1 * math.tan(angle), 1)
  local rate = math.min(math.max(centre[RATE] + 0.1 * normal(), 0), 1)
  parameters[i][WEIGHT], parameters[i][RATE] = weight, rate

  local first, second = math.random(size - 1), math.random(size + counters[ARCHIVED] - 2)
  first = first + (first >= i and 1 or 0)
  second = second + (second >= math.min(i, first) and 1 or 0)
  second = second + (second >= math.max(i, first) and 1 or 0)
  local trial, own, plus = trials[i], x[i], x[first]
  local minus = second <= size and x[second] or archive[second - size]
  local elite = x[math.random(math.max(2, math.floor(ELITE_SHARE * size + 0.5)))]
  local forced = math.random(#own)
  for j = 1, #trial do
    local gene = own[j]
    local mutant = gene + weight * (elite[j] - gene) + weight * (plus[j] - minus[j])
    local inside = math.min(math.max(mutant, lower[j]), upper[j])
    mutant = inside == mutant and mutant or inside + (gene - inside) / 2
    trial[j] = math.random() < (j == forced and 1 or rate) and mutant or gene
  end
end)

---Gives the survivor's cost, and a successful trial's terms of two weighted Lehmer means.
local compare = bundled.kernel("lshade.compare", "fp64[] integer[] fp64[][] fp64[] fp64[] fp64[][]",
function(i, survivors, successes, terms, trial_costs, costs, parameters)
  local cost, weight, rate = trial_costs[i], parameters[i][WEIGHT], parameters[i][RATE]
  local gain = cost < costs[i] and math.min(costs[i] - cost, 1e290) or 0
  survivors[i], successes[i] = math.min(cost, costs[i]), gain > 0 and 1 or 0
  local row = terms[i]
  row[1], row[2], row[3], row[4] = gain * weight ^ 2, gain * weight, gain * rate ^ 2, gain * rate
end)

---Moves each survivor to the row of its rank. Parents that lost go to the archive, side by side.
local survive = bundled.kernel("lshade.survive",
  "fp64[][] fp64[] fp64[][] fp64[] fp64[][] fp64[] fp64[][] integer[] integer[] integer[] integer",
function(i, next_x, next_costs, trials, tried, x, costs, archive, ranks, places, counters, room)
  next_x[ranks[i]] = tried[i] <= costs[i] and trials[i] or x[i]
  next_costs[ranks[i]] = math.min(tried[i], costs[i])
  if tried[i] < costs[i] and room > 0 then
    archive[(counters[HEAD] + places[i] - 1) % room + 1] = x[i]
  end
end)

---Updates the memory and the counters. Once the archive is full, newcomers replace a stretch of it
---that starts anywhere, so each entry is as likely to go as any other.
local adapt = bundled.kernel("lshade.adapt",
  "fp64[][] integer[] fp64[] integer[] fp64[] integer integer integer",
function(_, memory, counters, sums, places, costs, size, room, next_room)
  local successes, slot = room > 0 and places[#places] or 0, counters[SLOT]
  if successes > 0 then
    if sums[2] > 0 then memory[slot + 1][WEIGHT] = sums[1] / sums[2] end
    memory[slot + 1][RATE] = sums[4] > 0 and sums[3] / sums[4] or 0
    counters[SLOT] = (slot + 1) % MEMORY
  end
  local archived = math.min(counters[ARCHIVED] + successes, next_room)
  counters[ARCHIVED] = archived
  counters[HEAD] = archived < next_room and archived or math.random(next_room) - 1
  local least = costs[1]
  local level = costs[size] - least <= 1e-14 * math.abs(least) and counters[LEVEL] + 1 or 0
  counters[LEVEL] = least < math.huge and level or LEVEL_GENERATIONS + 1
end)
-- stylua: ignore end

---@param size integer of the population
---@return integer
local function archive_room(size) return math.floor(ARCHIVE_SHARE * size) end

---@param count integer
---@param item any
---@return any[]
local function repeated(count, item)
  local list = {}
  for k = 1, count do
    list[k] = item
  end
  return list
end

---@param s table with its `first_size`
---@param run ea.Run
local function allocate(s, run)
  local size = s.first_size
  local function rows(columns, kind)
    return run:array({ rows = size, columns = columns, type = kind })
  end
  run:expect_rows(size)
  run:check_room(8 * size * ((3 + ARCHIVE_SHARE) * run.dim + 16), size, "L-SHADE's population")
  s.x, s.costs = rows(run.dim), run:array({ values = repeated(size, math.huge) })
  s.archive = run:array({ rows = archive_room(size), columns = run.dim })
  s.memory = run:array({ values = repeated(MEMORY, { 0.5, 0.5 }) })
  s.counters = run:array({ rows = LEVEL, type = "integer" })
  s.scratch = { trials = rows(run.dim), parameters = rows(2), terms = rows(4), survivors = rows() }
  s.scratch.next_x, s.scratch.next_costs, s.scratch.sums =
    rows(run.dim), rows(), run:array({ rows = 4 })
  for _, name in ipairs({ "successes", "places", "ranks" }) do
    s.scratch[name] = rows(nil, "integer")
  end
end

---@param t ea.Task
---@param budget number evaluations
---@return integer
local function first_size(t, budget)
  local usual = math.min(SIZE_A_VARIABLE * t.dim, math.max(MOST_GENES / t.dim, 20), budget / 20)
  return t.options.population or math.max(math.floor(usual), LEAST_SIZE)
end

---@param run ea.Run
---@param budget number evaluations
---@param size? integer of the first generation, in place of the usual one
---@return table state
function lshade.new(run, budget, size)
  local memory = run.state.memory
  memory.lshades, budget = (memory.lshades or 0) + 1, math.min(budget, run:evaluations_left())
  local s = { method = "lshade", budget = budget, spent = 0 }
  s.first_size, s.from =
    size or first_size(run.task, budget), memory.lshades == 1 and run.start or nil
  s.size = s.first_size
  allocate(s, run)
  return s
end

---A population that is larger than usual gets as many generations as the usual one.
function lshade.start(run)
  local variables = math.max(run.dim, (run.options.population or 0) / SIZE_A_VARIABLE)
  return lshade.new(run, BUDGET_A_VARIABLE * variables)
end

---It spends most generations at less than half of its first size.
function lshade.shape(t) return math.ceil(first_size(t, math.huge) / 2), 1 end

function lshade.ask(s, run)
  local trials, box = workspace.slice(s.scratch.trials, 1, s.size), run.box
  if s.spent > 0 then
    -- stylua: ignore
    run:launch(breed, s.size, trials, s.scratch.parameters, s.x, s.archive, s.memory, s.counters,
      box.lower, box.upper)
    return trials
  end
  run:launch(scatter, s.size, trials, box.lower, box.upper)
  if s.from then trials:slice(1, 1):set({ s.from }) end
  return trials
end

---The population shrinks linearly. A large one does so in steps, as each size needs new slices.
---@param s table
---@return integer
local function next_size(s)
  local size = math.floor(s.first_size + (LEAST_SIZE - s.first_size) * s.spent / s.budget + 0.5)
  return s.size - size >= LEAST_CUT * s.size and math.max(size, LEAST_SIZE) or s.size
end

function lshade.tell(s, run, trials, costs)
  local size, w = s.size, s.scratch
  local function live(whole) return workspace.slice(whole, 1, size) end
  local survivors, successes, terms = live(w.survivors), live(w.successes), live(w.terms)
  local places, ranks = live(w.places), live(w.ranks)
  local room = s.spent > 0 and archive_room(size) or 0 -- The first generation has no parents.
  s.spent = s.spent + size
  s.size = next_size(s)
  s.done = s.spent + s.size > s.budget

  run:launch(compare, size, survivors, successes, terms, costs, s.costs, w.parameters)
  survivors:rank(ranks)
  successes:scan(places)
  terms:sum(w.sums)
  -- stylua: ignore
  run:launch(survive, size, live(w.next_x), w.next_costs, trials, costs, s.x, s.costs,
    s.archive, ranks, places, s.counters, room)
  s.x, w.next_x, s.costs, w.next_costs = w.next_x, s.x, w.next_costs, s.costs
  -- stylua: ignore
  run:launch(adapt, 1, s.memory, s.counters, w.sums, places, s.costs, s.size, room,
    archive_room(s.size))
end

function lshade.poll(s) s.done = s.done or s.counters:get()[LEVEL] > LEVEL_GENERATIONS end

function lshade.migrate(old, run)
  local s = { budget = old.budget, spent = old.spent, first_size = old.first_size, from = old.from }
  local x, costs, memory = {}, {}, {}
  for i, member in ipairs(old.members) do
    x[i], costs[i] = member.x, member.cost
  end
  for k = 1, MEMORY do
    memory[k] = { old.weights[k], old.rates[k] }
  end
  s.size = x[1] and #x or s.first_size
  allocate(s, run)
  for name, rows in pairs({ x = x, costs = costs, archive = old.archive, memory = memory }) do
    if rows[1] then s[name]:slice(1, #rows):set(rows) end
  end
  local head = #old.archive % archive_room(s.size)
  s.counters:set({ #old.archive, head, old.slot - 1, old.level or 0 })
  return s
end

return lshade
