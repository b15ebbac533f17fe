-- Chooses the sizes of the memetic method: its population, the length of its walks and the width of
-- its batches. They follow the budget and the genome, and never a clock or the number of threads.
local sizes = {}

local ISLAND, MOST_ON_CPU, MOST_ON_CARD, MOST_GENES = 32, 256, 2048, 2 ^ 24 -- members, and in all
local PASSES_A_MEMBER = 400 -- over its moves, which a member should have in the whole search
local FIRST_PASSES, LEAST_PASSES, MOST_PASSES = 4, 1, 2000 -- of one walk
local NEAR = 10 -- the neighbours that matter, for each item
local CPU_RATE = 3e9 -- operations a second
local LEAST_BATCHES, MOST_WIDTH, CARD_WIDTH = 1000, 32, 8 -- in a search, and points in each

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
function sizes.bounded_length(s, length)
  local least = math.max(LEAST_PASSES * s.neighbourhood, s.least_length)
  return math.ceil(math.max(math.min(length, MOST_PASSES * s.neighbourhood), least))
end

---@param s ea.Memetic
---@param run ea.Run
---@return boolean # whether a stall ends the stage, so that a larger population can follow
function sizes.can_grow(s, run)
  return s.islands.count == 1 and not (run.options.population or run.options.islands)
end

---A search without a known budget starts small. Each new stage has twice the members of the last.
---@param s ea.Memetic
---@param run ea.Run
---@param search ea.LocalSearch|false
---@return integer
local function members_for(s, run, search)
  local t, memory = run.task, run.state.memory
  local budget = math.min(s.left, run:evaluations_left())
  if search and t.seconds then budget = math.min(budget, t.seconds * CPU_RATE / search.cost) end
  local planned = budget < math.huge and budget / (PASSES_A_MEMBER * s.neighbourhood) or 1
  local members = math.max(math.min(planned, ISLAND), 2 * (memory.members or 0), 1)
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
  s.width = width_for(run, rows)
  s.least_length = search and (run.device.name == "cpu" and 256 or 4096) or 8 * s.width
  s.length = sizes.bounded_length(s, FIRST_PASSES * s.neighbourhood)
  if not search then run:expect_rows(rows * s.width) end
  local points = search and 0 or rows * s.width
  run:check_room(
    4 * rows * (3 * run.dim + size + 80) + 12 * points * run.dim,
    points,
    "a population"
  )
  return size, count
end

return sizes
