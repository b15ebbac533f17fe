-- Breeds real and integer genes: tournaments, simulated binary crossover (Deb and Agrawal, 1995)
-- and polynomial mutation. A gene that leaves the box goes to its bound.
local bundled = require("gpuea.compute.bundled")

local variation = {}

local MUTATION_INDEX = 20

---The members' genes. The pool keeps their costs, in the same order.
---@class ea.Genes
---@field x ea.Array
---@field scratch table<string, ea.Array>
---@field operators? ea.Array that made the members, in a mixture

---How a method breeds.
---@class ea.Breeding
---@field index number of SBX. The higher it is, the nearer children are to their parents
---@field rate number the share of children that are crossed
---@field tournament? boolean the better of two members breeds, and not just the less violating

---Picks a member of the island of child `i`.
---@param i integer
---@param violations number[] of the members
---@param size integer of an island
---@param tournament boolean
---@return integer
local function pick(i, violations, size, tournament)
  local before = math.floor((i - 1) / size) * size
  local a, b = before + math.random(size), before + math.random(size)
  if tournament then return math.min(a, b) end
  return violations[b] < violations[a] and b or a
end

---Half of the child's genes are its first parent's. The others are spread about either parent's.
---@param child number[]
---@param own number[]
---@param other number[]
---@param index number
---@param lower number[]
---@param upper number[]
local function cross(child, own, other, index, lower, upper)
  for j = 1, #child do
    local draw = 4 * math.random() -- Its whole part makes the choices, and its fraction the spread.
    local u = draw - math.floor(draw)
    local spread = math.exp(math.log(u < 0.5 and 2 * u or 0.5 / (1 - u)) / (index + 1))
    local gene = (own[j] + other[j] + (draw < 1 and spread or -spread) * (own[j] - other[j])) / 2
    child[j] = math.min(math.max(draw < 2 and gene or own[j], lower[j]), upper[j])
  end
end

---Moves a gene by a share of its range. An integer moves by at least 1.
---@param child number[]
---@param j integer
---@param share number
---@param lower number[]
---@param upper number[]
---@param integer integer[] 1 or 0
local function move(child, j, share, lower, upper, integer)
  local step = math.max(math.abs(share) * (upper[j] - lower[j]), integer[j])
  child[j] = math.min(math.max(child[j] + (share < 0 and -step or step), lower[j]), upper[j])
end

---Mutates one gene on average, but at most one in two. It draws the gaps between them.
---@param child number[]
---@param lower number[]
---@param upper number[]
---@param integer integer[]
local function mutate(child, lower, upper, integer)
  local decay, j = math.log(1 - 1 / math.max(#child, 2)), 0
  while true do
    j = j + 1 + math.floor(math.min(math.log(1 - math.random()) / decay, #child))
    if j > #child then break end
    local u = math.random()
    local share = 1 - (2 * math.min(u, 1 - u)) ^ (1 / (MUTATION_INDEX + 1))
    move(child, j, u < 0.5 and -share or share, lower, upper, integer)
  end
end

-- stylua: ignore start
local scatter = bundled.kernel("variation.scatter", "fp64[][] fp64[] fp64[]",
function(i, x, lower, upper)
  for j = 1, #lower do
    x[i][j] = math.min(lower[j] + math.random() * (upper[j] - lower[j]), upper[j])
  end
end)

local breed = bundled.kernel("variation.breed",
  "fp64[][] fp64[][] fp64[] fp64[] fp64[] integer[] integer number number integer",
function(i, children, x, violations, lower, upper, integer, size, index, rate, tournament)
  local first = pick(i, violations, size, tournament == 1)
  local second = math.random() < rate and pick(i, violations, size, tournament == 1) or first
  cross(children[i], x[first], x[second], index, lower, upper)
  mutate(children[i], lower, upper, integer)
end)

local inherit = bundled.kernel("variation.inherit", "fp64[][] fp64[][] fp64[][] integer[]",
function(i, next_x, children, x, sources)
  local k = sources[i]
  next_x[i] = k <= #x and children[k] or x[k - #x]
end)
-- stylua: ignore end

variation.pick, variation.cross, variation.move = pick, cross, move

---@param run ea.Run
---@param members integer
---@return ea.Genes # at random, but for the user's first guesses
function variation.new(run, members)
  local shape = { rows = members, columns = run.dim }
  local x, scratch = run:array(shape), { children = run:array(shape), next_x = run:array(shape) }
  run:launch(scatter, members, x, run.box.lower, run.box.upper)
  local guesses = table.move(run.starts or { run.start }, 1, members, 1, {})
  if guesses[1] then x:slice(1, #guesses):set(guesses) end
  return { x = x, scratch = scratch }
end

---@param g ea.Genes
---@param run ea.Run
---@param p ea.Members
---@param how ea.Breeding
---@return ea.Array children
function variation.breed(g, run, p, how)
  local children, box = g.scratch.children, run.box
  -- stylua: ignore
  run:launch(breed, children.rows, children, g.x, p.violations, box.lower, box.upper, box.integer,
    p.size, how.index, how.rate, how.tournament and 1 or 0)
  return children
end

---@param g ea.Genes
---@param run ea.Run
---@param sources ea.Array as `pool.select` returns them
function variation.inherit(g, run, sources)
  run:launch(inherit, g.x.rows, g.scratch.next_x, g.scratch.children, g.x, sources)
  g.x, g.scratch.next_x = g.scratch.next_x, g.x
end

return variation
