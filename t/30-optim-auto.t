#!/usr/bin/env t/run
-- The turns of `auto` change as a search goes on. They widen on a card, if the objective is costly
-- and the budget is large.
local auto = require("gpuea.optim.methods.auto")
local card_time = require("gpuea.optim.methods.card_time")
local minimize = require("gpuea.optim.minimize")
local tables = require("gpuea.base.tables")
local tap = require("tap")
local task = require("gpuea.optim.task")

local function task_of(terms, options)
  local function objective(x)
    local sum = 0
    for k = 1, terms do
      sum = sum + math.sin(k * x[1] + x[2])
    end
    return sum
  end
  local box = { objective = objective, dim = 2, lower = 0, upper = 1 }
  return task.complete(task.read(tables.copy(box, options), "minimize"))
end

local cheap, costly = task_of(10, { seconds = 9 }), task_of(1e6, { seconds = 9 })
tap.is(
  { card_time.is_costly(cheap), card_time.is_costly(costly) },
  { false, true },
  "what is costly"
)
tap.ok(card_time.points_at_once(costly) < card_time.points_at_once(cheap), "and needs larger teams")
tap.is((select(2, auto.shape(task_of(10, {})))), nil, "the usual budget is not worth a card")

require("gpuea.base.context").quiet = true

do -- A search that lasts has runs from the best point, and a walk that hops between minima.
  local on = tap.card() or "cpu"
  local options = { objective = "rastrigin", dim = 2, evaluations = 6000, device = on }
  local near, walk
  local whole = minimize.solve(options, "minimize", function(run)
    local stage, state = run.state.current, run.state
    near = near or stage.turn == "near" and { stage.runs[1].mean, state.best.x }
    walk = walk or stage.walkers and { at = state.generations, after = state.evaluations }
  end)
  tap.near(near[1][1], near[2][1], 1e-6, "a late run starts from the best point")
  tap.ok(walk.after >= 2000, "the walk waits until the search has lasted", walk.after)
  local path = tap.folder .. "/walk"
  ea.minimize(tables.copy(options, { checkpoint = path, generations = walk.at + 30 }))
  local resumed = ea.minimize(tables.copy(options, { checkpoint = path }))
  tap.is({ resumed.x, resumed.generations }, { whole.x, whole.generations }, "and resumes")
end

if not tap.card() then return tap.done() end

-- The rest makes a cheap objective pass for a costly one, on a card that takes 24 points at once.
function card_time.is_costly() return true end
function card_time.points_at_once() return 24 end

local start, stages = auto.start, {}
function auto.start(run, last)
  local stage = start(run, last)
  stages[#stages + 1] = stage.method .. (stage.side_by_side and " wide" or "")
  return stage
end

local function solve(options)
  stages = {}
  local search = { objective = "rosenbrock", dim = 2, device = tap.card(), instances = 2 }
  local result = ea.minimize(tables.copy(search, options))
  return { result.best, result.x, result.evaluations }, table.concat(stages, ", ")
end

local _, turns = solve({ evaluations = 1e5, generations = 40 })
tap.is(turns:match("^[^,]+, [^,]+, [^,]+"), "point, line, polish", "a small budget stays narrow")

local path = tap.folder .. "/saved"
local want, wide_turns = solve({ evaluations = 4e5, generations = 2200 })
tap.has(
  wide_turns,
  "point, line, lshade wide, polish, cmaes",
  "a large one opens with a population"
)
tap.has(wide_turns, "hopping wide", "and later has many walkers")
tap.ok(want[1] < 1e-12, "it finds the minimum", want[1])
solve({ evaluations = 4e5, generations = 101, checkpoint = path })
tap.is(
  solve({ evaluations = 4e5, generations = 2200, checkpoint = path }),
  want,
  "and resumes exactly"
)
tap.done()
