-- MAP-Elites keeps the best point of each cell of a grid. Here it is written as Lua kernels, on the
-- sphere task of pyribs, where a point's cell is given by the sums of its two halves.
--   gpuea run examples/map-elites.lua --dim 100 --cells 100 --batch 32768 --precision fp32
local ea = require("gpuea")

-- stylua: ignore
local options = ea.options {
  about = "MAP-Elites on the sphere function.",
  { "dim", "integer", default = 20, min = 2, help = "variables" },
  { "cells", "integer", default = 50, min = 1, max = 4096, help = "along each side of the grid" },
  { "batch", "integer", default = 500, min = 1, help = "children in a generation" },
  { "generations", "integer", default = 1000, min = 1, help = "how many" },
  { "precision", { "fp32", "fp64" }, default = "fp64", help = "of the arrays" },
}

local BOUND, OPTIMUM, ISO_SIGMA, LINE_SIGMA = 5.12, 2.048, 0.5, 0.2
local CELLS, WORST = options.cells, options.dim * (BOUND + OPTIMUM) ^ 2

-- The place, from 0, on one side of the grid.
local function place(x, first, last)
  local sum = 0
  for j = first, last do
    sum = sum + (math.abs(x[j]) <= BOUND and x[j] or BOUND / x[j])
  end
  local share = (sum / (last - first + 1) + BOUND) / (2 * BOUND)
  return math.min(math.max(math.floor(share * CELLS), 0), CELLS - 1)
end

local assess = ea.kernel(function(i, children, cost, cell)
  local x, sum = children[i], 0
  for j = 1, #x do
    sum = sum + (x[j] - OPTIMUM) ^ 2
  end
  local half = math.floor(#x / 2)
  cost[i], cell[i] = sum, place(x, 1, half) * CELLS + place(x, half + 1, #x) + 1
end)

local adopt = ea.kernel(function(c, elites, filled, quality, winner, children, cost)
  if winner[c] > 0 then
    elites[c] = children[winner[c]]
    filled[c], quality[c] = 1, 100 * (1 - cost[winner[c]] / WORST)
  end
end)

-- This is the Iso+LineDD operator: noise in all directions, and along the line to a second elite.
local breed = ea.kernel(function(i, children, elites, parents, count)
  local a, b = elites[parents[math.random(count[1])]], elites[parents[math.random(count[1])]]
  local along = LINE_SIGMA * ea.normal()
  for j = 1, #a do
    children[i][j] = a[j] + ISO_SIGMA * ea.normal() + along * (b[j] - a[j])
  end
end)

local fill = ea.kernel(function(i, list, value) list[i] = value end)

local children = ea.array { rows = options.batch, columns = options.dim, type = options.precision }
local elites = ea.array { like = children, rows = CELLS ^ 2, columns = options.dim }
local function list(rows, type) return ea.array { like = children, rows = rows, type = type } end
local cost, cell, count = list(children.rows), list(children.rows, "integer"), list(1, "integer")
local least, quality, filled = list(elites.rows), list(elites.rows), list(elites.rows)
local winner, parents = list(elites.rows, "integer"), list(elites.rows, "integer")

-- Until a cell is filled, the only parent is a row of zeros.
fill(least, math.huge)
fill(parents, 1)
fill(count, 1)
local generation = ea.record(function()
  breed(children, elites, parents, count)
  assess(children, cost, cell)
  least:scatter_min(cell, cost, winner)
  adopt(elites, filled, quality, winner, children, cost)
  filled:nonzero(parents, count)
end)

generation:run() -- which compiles the kernels
children.device:wait()
local started = ea.clock()
generation:run(options.generations)
local coverage = count:get()[1] / elites.rows
local rate = options.generations * options.batch / (ea.clock() - started)
local qd_score, device = quality:sum(), children.device.name
local form = "coverage %.1f%%, QD score %.0f, at %.3g evaluations a second on %s"
ea.result({
  coverage = coverage,
  qd_score = qd_score,
  best = least:min(),
  evaluations_a_second = rate,
  device = device,
}, form:format(100 * coverage, qd_score, rate, device))
