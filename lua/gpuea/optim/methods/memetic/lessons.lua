-- What the compiled walks of the memetic method learn as they go: the scales of the cost and of the
-- violation, the moves that pay, and which items go well side by side.
local bandit = require("gpuea.optim.methods.memetic.bandit")
local bundled = require("gpuea.compute.bundled")
local tables = require("gpuea.base.tables")

local lessons = {}

local NEIGHBOURS = 10 -- that are kept for each item
local FIRST_TEACHERS, TEACHERS = 8, 2 -- walks whose neighbours are noted after a step
local LEAST_PENALTY, MOST_PENALTY = 1e-3, 1e9 -- times the first

---@class ea.Lessons
---@field moves ea.Bandit
---@field scales? {unit: number, penalty: number, slack: number} once a walk has measured them
---@field first_penalty? number
---@field neighbours? ea.Array unless the user has given some, or they would be of no use

-- stylua: ignore start
---Moves the two items beside each one to the front of its list. The lists then hold what the walks
---have lately found good enough, which is what a move should try.
local meet = bundled.kernel("memetic.meet", "integer[][] integer[][] integer",
function(k, neighbours, walkers, row)
  local p, n = walkers[row], #neighbours
  local list = neighbours[p[k]]
  for side = 0, 1 do
    local met = p[(k + side * (n - 2)) % n + 1]
    local held, passed = met, false
    for rank = 1, #list do
      local own = list[rank]
      if not passed then list[rank], held = held, own end
      passed = passed or own == met
    end
  end
end)
-- stylua: ignore end

---A user who can price only swaps has a cost of items in places, and not of items side by side.
---@param run ea.Run
---@return ea.Lessons
function lessons.new(run)
  local t, kinds = run.task, run.search.moves
  local learns = not t.neighbours and tables.positions(kinds).near_insert
  local shape = { rows = run.dim, columns = NEIGHBOURS, type = "integer" }
  return { moves = bandit.new(#kinds), neighbours = learns and run:array(shape) or nil }
end

---@param own ea.Lessons
---@param search ea.LocalSearch
---@return number[] # a row of settings
function lessons.settings(own, search)
  local row = search:settings(own.scales)
  for k, share in ipairs(bandit.shares(own.moves)) do
    row[search.setting[search.moves[k]]] = share
  end
  return row
end

---The unit stays as it was first measured, so that what is learned of temperatures holds.
---@param own ea.Lessons
---@param mean fun(statistic: string): number
local function learn_scales(own, mean)
  own.scales = own.scales or { unit = mean("unit"), slack = mean("slack") }
  own.first_penalty = own.first_penalty or mean("penalty")
  local least, most = LEAST_PENALTY * own.first_penalty, MOST_PENALTY * own.first_penalty
  own.scales.penalty = math.min(math.max(mean("penalty"), least), most)
  for name, scale in pairs(own.scales) do
    own.scales[name] = scale < math.huge and scale or 0 -- which has it measured in each call
  end
end

---@param own ea.Lessons
---@param kinds string[]
---@param mean fun(statistic: string): number
local function learn_moves(own, kinds, mean)
  local tries = tables.map(kinds, function(name) return mean(name .. "_trials") end)
  local gains = tables.map(kinds, function(name) return mean(name .. "_gains") end)
  local all_tries, all_gains = tables.total(tries), tables.total(gains)
  if not (all_gains > 0 and all_gains < math.huge) then return end
  bandit.forget(own.moves)
  for k = 1, #kinds do
    bandit.note(own.moves, k, tries[k] / all_tries, gains[k] / all_gains)
  end
end

---@param own ea.Lessons
---@param run ea.Run
---@param walkers ea.Array after a step
---@param sums number[] of their statistics
function lessons.learn(own, run, walkers, sums)
  local rows, search = walkers.rows, run.search --[[@as ea.LocalSearch]]
  local function mean(name) return sums[search.statistic[name]] / rows end
  local teachers = own.neighbours and math.min(own.scales and TEACHERS or FIRST_TEACHERS, rows)
  for k = 1, teachers or 0 do
    run:launch(meet, run.dim, own.neighbours, walkers, (run.round * teachers + k) % rows + 1)
  end
  learn_scales(own, mean)
  learn_moves(own, search.moves, mean)
end

return lessons
