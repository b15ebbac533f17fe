-- The cheapest pressure vessel that holds its volume: constraints, and two variables that come in
-- steps of 1/16 inch. The least cost is 6059.714.
--   gpuea run examples/vessel.lua
local ea = require("gpuea")

local STEP = 0.0625

local result = ea.minimize {
  -- x is the steps in the shell's and in the heads' thickness, the radius, and the length.
  objective = function(x)
    local shell, head, radius, length = x[1] * STEP, x[2] * STEP, x[3], x[4]
    return 0.6224 * shell * radius * length
      + 1.7781 * head * radius ^ 2
      + 3.1661 * shell ^ 2 * length
      + 19.84 * shell ^ 2 * radius
  end,
  lower = { 1, 1, 10, 10 },
  upper = { 99, 99, 200, 200 },
  integer = { 1, 2 },
  inequalities = { -- each must be at most 0
    function(x) return 0.0193 * x[3] - x[1] * STEP end,
    function(x) return 0.00954 * x[3] - x[2] * STEP end,
    function(x) return 1296000 - math.pi * x[3] ^ 2 * (x[4] + 4 / 3 * x[3]) end,
  },
}

ea.result(result, ("cost %.3f at %s"):format(result.best, table.concat(result.x, ", ")))
