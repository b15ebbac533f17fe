-- Chooses the sizes of the memetic method: its population, the length of its walks and the width of
-- its generations. They follow the budget and the genome, and never a clock. Only a budget in
-- seconds depends on the number of threads.
local sizes = {}

local ISLAND, MOST_ON_CPU, MOST_ON_CARD, MOST_GENES = 32, 256, 512, 2 ^ 24 -- members, and in all
local PASSES_A_MEMBER = 400 -- over its moves, which a member should have in the whole search
local COMPILED_PASSES = 2000 -- likewise, on the CPU with long cycles
local FIRST_PASSES, LEAST_PASSES, MOST_PASSES = 4, 1, 2000 -- of one short walk
local FEW_SUCCESSES, MANY_SUCCESSES = 0.1, 0.3 -- as shares of the children
local LONGER = 1.5
local LONG_IN_SHORTS = 8 -- at least
local LONG_SHARE = 2 -- moves in long cycles for each one in short cycles
local NEAR = 10 -- the neighbours that matter, for each item
local CPU_RATE = 3e9 -- operations a second, on each thread
local LEAST_BATCHES, MOST_WIDTH, CARD_WIDTH = 1000, 32, 8 -- in a search, and points in each

-- A generation of compiled walks takes about so long, unless the search is very short.
local CARD_SECONDS, CPU_SECONDS, LEAST_GENERATIONS = 0.02, 0.2, 20

---A card is taken to be kept full, and to have as much time as the search allows.
---@param t ea.Task
---@return integer
---@return integer
---@return ea.Work
function sizes.shape(t)
  local members = (t.options.population or ISLAND) * (t.options.islands or 1)
  return (t.options.population or t.options.islands) and members or MOST_ON_CARD, 1, { genes = 0 }
end

---@param t ea.Task
---@return integer # about how many moves of one kind a genome has
local function neighbourhood_of(t)
  local shape, n, values = assert(t.genome), t.dim, 0
  if t.permutation then return t.neighbours and n * math.min(NEAR, n) or n * (n - 1) / 2 end
  for j = 1, n do
    values = values + (shape.lower and shape.upper[j] - shape.lower[j] or 1)
  end
  return math.max(values, 1)
end

---@param s ea.Memetic
---@param length number
---@return integer
local function bounded_length(s, length)
  local least = math.max(LEAST_PASSES * s.neighbourhood, s.least_length)
  return math.ceil(math.max(math.min(length, MOST_PASSES * s.neighbourhood), least))
end

---Some problems yield to many crossovers with a short walk after each, and others only to a long
---walk, whose worth no short one shows. So the two kinds of cycle share the moves. Short walks grow
---when few children succeed, and each long one is longer than the last.
---@param s ea.Memetic
---@param successes number their share of the last cycle's children
function sizes.plan_cycle(s, successes)
  if s.is_long then
    s.long, s.saved = math.ceil(LONGER * s.long), 0
  else
    local factor = successes < FEW_SUCCESSES and LONGER
      or successes > MANY_SUCCESSES and 1 / LONGER
      or 1
    s.short = bounded_length(s, math.min(factor * s.short, (s.long or math.huge) / LONG_IN_SHORTS))
    s.saved = s.saved + s.length
  end
  s.is_long = s.long and LONG_SHARE * s.saved >= s.long
  s.length = s.is_long and s.long or s.short
end

---@param s ea.Memetic
---@param run ea.Run
---@return boolean # whether a stall ends the stage, so that a larger population can follow
function sizes.can_grow(s, run)
  return s.islands.count == 1 and not (run.options.population or run.options.islands)
end

---@param run ea.Run
---@return integer # that compiled walks can count on
local function threads_for(run)
  return run.task.seconds and run.device.name == "cpu" and run:agreed(run.device.threads) or 1
end

---A search without a known budget starts small. Each new stage has twice the members of the last.
---@param s ea.Memetic
---@param run ea.Run
---@param search ea.LocalSearch|false
---@return integer
local function members_for(s, run, search)
  local t, memory = run.task, run.state.memory
  local budget = math.min(s.left, run:evaluations_left())
  local threads, passes =
    search and threads_for(run) or 1, search and COMPILED_PASSES or PASSES_A_MEMBER
  if search and t.seconds then
    budget = math.min(budget, t.seconds * threads * CPU_RATE / search.cost)
  end
  local planned = budget < math.huge and budget / (passes * s.neighbourhood) or 1
  local members = math.max(math.floor(math.min(planned, ISLAND) / threads), 1) * threads
  members = math.max(members, 2 * (memory.members or 0))
  members = math.min(members, MOST_ON_CPU, math.max(budget / (FIRST_PASSES * s.neighbourhood), 1))
  if run.compiled and run.device.name ~= "cpu" then
    local affordable = math.min(s.left, run:evaluations_left())
      / (PASSES_A_MEMBER * s.neighbourhood)
    members = math.max(members, math.min(affordable, MOST_ON_CARD))
  end
  memory.members = math.max(math.floor(math.min(members, MOST_GENES / run.dim)), 1)
  return memory.members
end

---A walk learns nothing within a batch, so the batches are as narrow as their own cost allows.
---@param run ea.Run
---@param rows integer
---@return integer
local function width_for(run, rows)
  if run.compiled and run.device.name ~= "cpu" then return CARD_WIDTH end
  local budget = run.task.evaluations or run.task.costly and 1 or math.huge
  local points = math.min(math.ceil(budget / LEAST_BATCHES), MOST_WIDTH)
  local workers = run.task.costly and run.workers or 1
  return math.ceil(math.ceil(points / workers) * workers / rows)
end

---A call evaluates each walk in full a few times, which a card does on one thread. The moves in
---between must be worth that.
---@param s ea.Memetic
---@param run ea.Run
---@param search ea.LocalSearch
---@param rows integer
local function size_compiled(s, run, search, rows)
  local on_cpu = run.device.name == "cpu"
  local worthwhile = (on_cpu and 8 or 128) * math.max(search.full_cost / search.cost, 1)
  s.least_length = math.max(on_cpu and 256 or 4096, worthwhile)
  local seconds = math.min(CPU_SECONDS, (run.task.seconds or math.huge) / LEAST_GENERATIONS)
  local trials = on_cpu and seconds * CPU_RATE / search.cost / math.ceil(rows / threads_for(run))
    or search:trials_for(rows, CARD_SECONDS)
  s.width = math.ceil(math.max(trials, worthwhile))
end

---Sets the lengths of a new state, and chooses the site of its stage.
---@param s ea.Memetic|table
---@param run ea.Run
---@param search ea.LocalSearch|false
---@return integer size of an island
---@return integer islands
function sizes.choose(s, run, search)
  s.neighbourhood = neighbourhood_of(run.task)
  local members = members_for(s, run, search)
  local count = run.options.islands
    or not run.options.population and math.floor(members / ISLAND)
    or 1
  count = math.max(count, 1)
  local size = run.options.population or math.min(math.ceil(members / count), ISLAND)
  local rows = size * count
  if search then
    size_compiled(s, run, search, rows)
  else
    s.width = width_for(run, rows)
    s.least_length = 8 * s.width
    run:expect_rows(rows * s.width)
  end
  s.length = bounded_length(s, FIRST_PASSES * s.neighbourhood)
  s.short, s.saved = s.length, 0
  s.long = search and run.options.search ~= "descent" and LONG_IN_SHORTS * s.length or nil
  local points = search and 0 or rows * s.width
  run:check_room(
    4 * rows * (3 * run.dim + size + 80) + 12 * points * run.dim,
    points,
    "a population"
  )
  return size, count
end

return sizes
