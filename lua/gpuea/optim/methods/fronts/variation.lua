-- Breeds real and integer genes: tournaments, simulated binary crossover (Deb and Agrawal, 1995)
-- and polynomial mutation. A gene that leaves the box goes to its bound.
local bundled = require("gpuea.compute.bundled")

local variation = {}

local MUTATION_INDEX = 20

---The members' genes. The pool keeps their costs, in the same order.
---@class ea.Genes
---@field x ea.Array
---@field scratch {children: ea.Array, next_x: ea.Array}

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

---Half of the genes stay `own`. The others are spread about either parent's.
---@param own number
---@param other number
---@param index number
---@return number
local function crossed(own, other, index)
  local choice, u = math.random(), math.random()
  local spread = (u < 0.5 and 2 * u or 0.5 / (1 - u)) ^ (1 / (index + 1))
  local gene = (own + other + (choice < 0.25 and spread or -spread) * (own - other)) / 2
  return choice < 0.5 and gene or own
end

---Mutates one gene in `dim`, but at most one in two. An integer moves by at least 1.
---@param gene number
---@param dim integer
---@param lower number
---@param upper number
---@param integer integer 1 or 0
---@return number
local function mutated(gene, dim, lower, upper, integer)
  local u = math.random() * math.max(dim, 2) -- which is uniform again if it is below 1
  if u < 1 then
    local share = 1 - (2 * math.min(u, 1 - u)) ^ (1 / (MUTATION_INDEX + 1))
    local step = math.max(share * (upper - lower), integer)
    gene = gene + (u < 0.5 and -step or step)
  end
  return math.min(math.max(gene, lower), upper)
end

-- stylua: ignore start
local scatter = bundled.kernel("variation.scatter", "fp64[][] fp64[] fp64[]",
function(i, x, lower, upper)
  for j = 1, #lower do
    x[i][j] = math.min(lower[j] + math.random() * (upper[j] - lower[j]), upper[j])
  end
end)

local copy = bundled.kernel("variation.copy", "fp64[][] fp64[][]", function(i, to, from)
  to[i] = from[i]
end)

local breed = bundled.kernel("variation.breed",
  "fp64[][] fp64[][] fp64[] fp64[] fp64[] integer[] integer number number integer",
function(i, children, x, violations, lower, upper, integer, size, index, rate, tournament)
  local first = pick(i, violations, size, tournament == 1)
  local second = math.random() < rate and pick(i, violations, size, tournament == 1) or first
  local child, own, other = children[i], x[first], x[second]
  for j = 1, #child do
    child[j] = mutated(crossed(own[j], other[j], index), #child, lower[j], upper[j], integer[j])
  end
end)

local inherit = bundled.kernel("variation.inherit", "fp64[][] fp64[][] fp64[][] integer[]",
function(i, next_x, children, x, sources)
  local k = sources[i]
  next_x[i] = k <= #x and children[k] or x[k - #x]
end)
-- stylua: ignore end

variation.pick, variation.crossed, variation.mutated = pick, crossed, mutated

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
---@param p ea.Pool
---@param how ea.Breeding
---@return ea.Array children which at first are the members themselves
function variation.breed(g, run, p, how)
  local children, box = g.scratch.children, run.box
  if p.generation == 0 then
    run:launch(copy, children.rows, children, g.x)
  else
    -- stylua: ignore
    run:launch(breed, children.rows, children, g.x, p.violations, box.lower, box.upper, box.integer,
      p.size, how.index, how.rate, how.tournament and 1 or 0)
  end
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
