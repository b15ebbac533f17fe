-- A beam that is welded to a wall and carries 6,000 lb at 14 inches (Deb and Sundar, 2006). A
-- stiffer beam costs more, so the answer is a front. It takes the flags of the script `minimize`.
--   gpuea run examples/welded-beam.lua --front-size 20 --front beam.csv --report beam.html
local ea = require("gpuea")

local LOAD, SPAN = 6000, 14

local function cost_and_deflection(x)
  local cost = 1.10471 * x.weld ^ 2 * x.length + 0.04811 * x.height * x.width * (SPAN + x.length)
  return cost, 2.1952 / (x.width * x.height ^ 3)
end

local function shear_stress(x)
  local radius = math.sqrt(x.length ^ 2 + (x.weld + x.height) ^ 2) / 2
  local area = math.sqrt(2) * x.weld * x.length
  local polar_moment = area * (x.length ^ 2 / 12 + (x.weld + x.height) ^ 2 / 4)
  local direct = LOAD / area
  local twisting = LOAD * (SPAN + x.length / 2) * radius / polar_moment
  return math.sqrt(direct ^ 2 + twisting ^ 2 + x.length * direct * twisting / radius)
end

-- Each must be at most 0.
local function limits(x)
  local bending_stress = 6 * LOAD * SPAN / (x.width * x.height ^ 2)
  local buckling_load = 64746.022 * (1 - 0.0282346 * x.height) * x.height * x.width ^ 3
  return shear_stress(x) / 13600 - 1,
    bending_stress / 30000 - 1,
    1 - buckling_load / LOAD,
    x.weld - x.width
end

local _, search =
  ea.search_options { about = "Trades a beam's cost against its deflection.", minimize = true }

search:minimize {
  objective = cost_and_deflection,
  objectives = 2,
  objective_names = { "cost", "deflection" },
  variables = { -- in inches
    { name = "weld", lower = 0.125, upper = 5 },
    { name = "length", lower = 0.1, upper = 10 },
    { name = "height", lower = 0.1, upper = 10 },
    { name = "width", lower = 0.125, upper = 5 },
  },
  inequalities = { limits },
}
search:report()
