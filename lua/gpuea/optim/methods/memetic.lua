-- The memetic method, for permutations and for strings of bits or small integers. In each cycle
-- every member breeds a child, a walk improves each child, and the children compete for places.
-- Bandits learn which variations and searches pay, and sizes.lua plans the lengths of the walks.
local bandit = require("gpuea.optim.methods.memetic.bandit")
local batches = require("gpuea.optim.methods.memetic.batches")
local compiled = require("gpuea.optim.methods.memetic.compiled")
local discrete = require("gpuea.optim.discrete")
local islands = require("gpuea.optim.methods.memetic.islands")
local sizes = require("gpuea.optim.methods.memetic.sizes")
local tables = require("gpuea.base.tables")

local memetic = { shape = sizes.shape }

local MOST_RECIPES = 32 -- in one cycle

-- `hot` is a temperature, in units of the change that a move makes. `tabu` is a tenure, in genes.
local SEARCHES = {
  { name = "annealing", hot = 0.5 },
  { name = "annealing", hot = 0.25 },
  { name = "annealing", hot = 0.12 },
  { name = "annealing", hot = 0.06 },
  { name = "annealing", hot = 0.03 },
  { name = "annealing", hot = 0.012 },
  { name = "descent" },
  { name = "tabu", tabu = 0.02 },
  { name = "tabu", tabu = 0.2 },
}

---@class ea.Memetic
---@field islands ea.Islands
---@field walkers ea.Array the points that the walks have reached. The children are their best
---@field neighbourhood integer about how many moves a genome has
---@field length integer the moves that each walk of this cycle tries
---@field tried integer of those
---@field width integer the most of those in one generation
---@field short integer the length in a short cycle
---@field long? integer that in the next long one, if the walks are compiled
---@field is_long? boolean whether this cycle is long
---@field descends? boolean in the first cycle, which is all that a small budget allows
---@field saved number the moves of each walk in the short cycles since the last long one
---@field lessons? ea.Lessons
---@field left number the evaluations that the stage may still plan for
---@field variations {crossover: integer, kicks: number}[] the kicks are a share of the genes
---@field searches table[]
---@field recipes {variation: integer, search: integer}[] of this cycle
---@field varying ea.Bandit
---@field searching ea.Bandit
---@field searching_long? ea.Bandit
---@field scratch table<string, ea.Array>
---@field [string] any what the walks keep

---@param run ea.Run
---@param members integer
---@return table[] # without a crossover, a child is its parent after a few random moves or many
local function variations_for(run, members)
  local wanted, list = run.options.crossover, {}
  for k, name in ipairs(discrete.operators(run).crossovers) do
    local used = name == wanted or not wanted and members > 1
    list[#list + 1] = used and { crossover = k, kicks = 0 } or nil
  end
  if wanted and list[1] then return list end
  return tables.joined({ list, { { crossover = 0, kicks = 0 }, { crossover = 0, kicks = 0.1 } } })
end

---@param run ea.Run
---@return table[]
local function searches_for(run)
  local wanted = run.options.search
  return tables.filter(
    SEARCHES,
    function(how) return how.name == wanted or not wanted and (run.search or how.name ~= "tabu") end
  )
end

---@param s ea.Memetic
---@return ea.Bandit # for the kind of cycle that this is
local function searching(s) return s.is_long and s.searching_long or s.searching end

---Draws the recipes of a cycle. Their order is random, so no member keeps to one.
---@param s ea.Memetic
---@param run ea.Run
---@return integer[][] # as `islands.breed` takes them
local function draw_recipes(s, run)
  local variations, searches = bandit.shares(s.varying), bandit.shares(searching(s))
  local rows, mutations = {}, #discrete.operators(run).mutations
  for k = 1, s.scratch.recipes.rows do
    local u = run:random(4)
    local recipe =
      { variation = bandit.draw(variations, u[1]), search = bandit.draw(searches, u[2]) }
    local how = s.variations[recipe.variation]
    local kicks = how.crossover == 0 and 2 + math.floor(2 * u[4] * how.kicks * run.dim) or 0
    s.recipes[k], rows[k] = recipe, { how.crossover, math.ceil(u[3] * mutations), kicks }
  end
  return rows
end

---Starts the walks from the children. The last of a budget are stretched or cut to use it all.
---@param s ea.Memetic
---@param run ea.Run
local function start_walks(s, run)
  local each = math.floor(math.min(s.left, run:evaluations_left()) / s.walkers.rows)
  s.length, s.tried = each < 1.5 * s.length and math.max(each, 1) or s.length, 0
  islands.copy(run, s.walkers, s.islands.children)
end

---@param s ea.Memetic
---@param tally number[][] as `islands.survive` gives it
local function learn(s, tally)
  local children, successes = 0, 0
  bandit.forget(s.varying)
  bandit.forget(searching(s))
  for k, recipe in ipairs(s.recipes) do
    bandit.note(s.varying, recipe.variation, tally[k][1], tally[k][2])
    bandit.note(searching(s), recipe.search, tally[k][1], tally[k][2])
    children, successes = children + tally[k][1], successes + tally[k][3]
  end
  sizes.plan_cycle(s, successes / children)
end

---Takes the walks further, and if they are at their end begins the next cycle.
---@param s ea.Memetic
---@param run ea.Run
---@param trials integer of each
local function go_on(s, run, trials)
  s.tried, s.left = s.tried + trials, s.left - trials * s.walkers.rows
  if s.tried < s.length then return end
  local w, p = s.scratch, s.islands
  w.tally:set(tables.map(s.recipes, function() return { 0, 0, 0 } end))
  islands.survive(p, run, w.tally)
  learn(s, w.tally:get())
  s.descends = nil
  s.done = s.left < s.walkers.rows or sizes.can_grow(s, run) and p.bests:min() == math.huge
  w.recipes:set(draw_recipes(s, run))
  islands.breed(p, run, w.recipes)
  start_walks(s, run)
end

---@param run ea.Run
---@param budget? number the evaluations of the stage, if it is one turn among other methods'
---@return ea.Memetic # which starts from the best point so far, or else from the user's guesses
function memetic.new(run, budget)
  local best, s = run.state.best, { method = "memetic", left = budget or math.huge, recipes = {} }
  local size, count = sizes.choose(s, run, compiled.search(run))
  local rows, recipes = size * count, math.min(size * count, MOST_RECIPES)
  s.islands = islands.new(run, size, count, best and { best.x } or run.task.starts or { run.start })
  s.walkers = run:array({ rows = rows, columns = s.islands.members.columns, type = "integer" })
  s.variations, s.searches = variations_for(run, rows), searches_for(run)
  s.varying, s.searching = bandit.new(#s.variations), bandit.new(#s.searches)
  s.searching_long = s.long and bandit.new(#s.searches)
  s.descends = not run.options.search
  s.scratch = {
    recipes = run:array({ rows = recipes, columns = 3, type = "integer" }),
    tally = run:array({ rows = recipes, columns = 3 }),
  }
  draw_recipes(s, run)
  start_walks(s, run)
  return s
end

function memetic.start(run) return memetic.new(run) end

function memetic.walks(run) return compiled.search(run) and true end

function memetic.advance(s, run)
  run.round = run.state.batches or 0
  discrete.operators(run):set_round(run.round)
  local trials = compiled.step(s, run)
  if not trials then return nil end
  run.state.batches = run.round + 1
  run:count(0, trials * s.walkers.rows)
  go_on(s, run, trials)
  return 1, 0
end

memetic.ask = batches.ask

function memetic.tell(s, run, _, costs) go_on(s, run, batches.tell(s, run, costs)) end

return memetic
