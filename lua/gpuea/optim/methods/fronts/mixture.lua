-- The variation of `auto`, which mixes three operators. SBX swaps genes between parents. A step
-- along the difference of two neighbours follows a front in any orientation. DE/rand/1 on a few
-- genes jumps between the basins of each. Every member remembers the operator that made it, and a
-- child often uses that of a member, so those that succeed are used more.
local bundled = require("gpuea.compute.bundled")
local variation = require("gpuea.optim.methods.fronts.variation")

local mixture = {}

local pick, cross, move = variation.pick, variation.cross, variation.move

local SBX, NEIGHBOURS, FEW_GENES = 0, 1, 2
local SBX_SHARE, NEIGHBOURS_SHARE, FEW_GENES_SHARE = 0.2, 0.15, 0.1 -- of the children, at least
local SBX_INDEX, CROSSOVER_RATE = 20, 0.1
local TRIES = 8 -- members, of which the nearest counts as a neighbour
local MUTATED_SHARE = 0.1 -- of the children of differences. All those of SBX are mutated
local MUTATION_SCALE = 0.08 -- of a gene's range

-- stylua: ignore start
---@return integer # a member near to `first`, but neither a copy of it nor `taken`, if it finds one
local function neighbour(first, taken, x, size, lower, upper)
  local before, own = math.floor((first - 1) / size) * size, x[first]
  local nearest, least = first, math.huge
  for _ = 1, TRIES do
    local k, square = before + math.random(size), 0
    for j = 1, #own do
      square = square + ((own[j] - x[k][j]) / math.max(upper[j] - lower[j], 1e-300)) ^ 2
    end
    if square < least and square > 0 and k ~= taken then nearest, least = k, square end
  end
  return nearest
end

---The binomial crossover of `own` with base + weight * (plus - minus).
local function add_difference(child, own, base, plus, minus, weight, rate, lower, upper)
  local forced = math.random(#child)
  for j = 1, #child do
    local mutant = math.min(math.max(base[j] + weight * (plus[j] - minus[j]), lower[j]), upper[j])
    child[j] = math.random() < (j == forced and 1 or rate) and mutant or own[j]
  end
end

---Only one gene mutates, so that no other spoils a lucky step. That step has a Cauchy distribution,
---which can reach the far side of the box.
local breed = bundled.kernel("mixture.breed",
  "fp64[][] integer[] fp64[][] integer[] fp64[] fp64[] fp64[] integer[] integer",
function(i, children, used, x, operators, violations, lower, upper, integer, size)
  local u, operator = math.random(), operators[pick(i, violations, size, false)]
  if u < SBX_SHARE + NEIGHBOURS_SHARE + FEW_GENES_SHARE then
    operator = u < SBX_SHARE and SBX or u < SBX_SHARE + NEIGHBOURS_SHARE and NEIGHBOURS or FEW_GENES
  end
  local first, second = pick(i, violations, size, true), pick(i, violations, size, false)
  local child, own = children[i], x[first]
  if operator == SBX then
    cross(child, own, x[second], SBX_INDEX, lower, upper)
  elseif operator == NEIGHBOURS then
    local plus = neighbour(first, 0, x, size, lower, upper)
    local minus, weight = neighbour(first, plus, x, size, lower, upper), 0.3 + 0.9 * math.random()
    add_difference(child, own, own, x[plus], x[minus], weight, 1, lower, upper)
  else
    local base, minus = pick(i, violations, size, true), pick(i, violations, size, false)
    add_difference(child, own, x[base], x[second], x[minus], 0.5, CROSSOVER_RATE, lower, upper)
  end
  used[i] = operator
  if operator == SBX or math.random() < MUTATED_SHARE then
    local share = MUTATION_SCALE * math.tan(math.pi * (math.random() - 0.5))
    move(child, math.random(#child), share, lower, upper, integer)
  end
end)

local inherit = bundled.kernel("mixture.inherit", "integer[] integer[] integer[] integer[]",
function(i, next_operators, used, operators, sources)
  local k = sources[i]
  next_operators[i] = k <= #used and used[k] or operators[k - #used]
end)
-- stylua: ignore end

---@param run ea.Run
---@param members integer
---@return ea.Genes
function mixture.new(run, members)
  local g, shape = variation.new(run, members), { rows = members, type = "integer" }
  g.operators, g.scratch.next_operators = run:array(shape), run:array(shape)
  g.scratch.used = run:array(shape)
  return g
end

---@param g ea.Genes
---@param run ea.Run
---@param p ea.Members
---@return ea.Array children
function mixture.breed(g, run, p)
  local children, box = g.scratch.children, run.box
  -- stylua: ignore
  run:launch(breed, children.rows, children, g.scratch.used, g.x, g.operators, p.violations,
    box.lower, box.upper, box.integer, p.size)
  return children
end

---@param g ea.Genes
---@param run ea.Run
---@param sources ea.Array
function mixture.inherit(g, run, sources)
  local w = g.scratch
  variation.inherit(g, run, sources)
  run:launch(inherit, sources.rows, w.next_operators, w.used, g.operators, sources)
  g.operators, w.next_operators = w.next_operators, g.operators
end

return mixture
