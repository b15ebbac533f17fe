#!/usr/bin/env t/run
-- NLopt's solvers, driven by ask and tell.
local solver = require("gpuea.optim.solver")
local tables = require("gpuea.base.tables")
local tap = require("tap")

local function new(more)
  local options = { dim = 2, start = { -3, 1 }, lower = { -5, -5 }, upper = { 5, 5 } }
  return solver.new(tables.update(options, tables.copy(more, { x_tolerance = 1e-9 })))
end

local function bowl(x) return { (x[1] - 1) ^ 2 + 10 * (x[2] - 2) ^ 2 } end

-- Returns the points that were asked for.
local function drive(s, answer, most)
  local asked = {}
  while #asked < most and solver.ask(s) do
    asked[#asked + 1] = solver.ask(s)
    solver.tell(s, answer(asked[#asked]))
  end
  return asked
end

local BOBYQA = { algorithm = "bobyqa", steps = { 1, 1 } }
local path = drive(new(BOBYQA), bowl, 500)
tap.near(bowl(path[#path])[1], 0, 1e-9, "BOBYQA finds the bottom of a bowl")

local paused = new(BOBYQA)
drive(paused, bowl, 7)
solver.free(paused)
tap.is(drive(paused, bowl, 500), { unpack(path, 8) }, "a freed solver catches up by replaying")
tap.raises("this solver has ended", solver.tell, paused, { 1 })

local sqp = new { algorithm = "slsqp", inequalities = 1, equalities = 1 }
path = drive(sqp, function(x)
  local values = { bowl(x)[1], x[1] + x[2] - 1, x[2] - 3 * x[1] }
  return values, { 2 * (x[1] - 1), 20 * (x[2] - 2), 1, 1, -3, 1 }
end, 100)
local last = path[#path]
tap.near(
  math.abs(last[1] - 0.25) + math.abs(last[2] - 0.75),
  0,
  1e-7,
  "SLSQP ends where its two constraints meet"
)

tap.raises("values: expected 1 numbers, got 2", solver.tell, new(BOBYQA), { 1, 2 })
tap.raises("cannot take this problem", solver.ask, new { algorithm = "bobyqa", inequalities = 1 })

tap.done()
