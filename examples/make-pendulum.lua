-- Writes the bundled example for formulas: invented timings of pendulums, with an error of 0.2%.
-- The mass and the material of the bob have no effect.
--   gpuea run examples/make-pendulum.lua --rows 400 --seed 1 > examples/pendulum-train.csv
--   gpuea run examples/make-pendulum.lua --rows 200 --seed 2 > examples/pendulum-test.csv
local ea = require("gpuea")

local options = ea.options { { "rows", "integer", default = 400, min = 1 } }
local state = options.seed % 2147483646 + 1

---Park and Miller's generator, so that the files do not depend on LuaJIT's own.
---@param count integer
---@return integer # from 1 to count
local function draw(count)
  state = state * 48271 % 2147483647
  return state % count + 1
end

print("length,gravity,angle,mass,bob,period")
for _ = 1, options.rows do
  local length, gravity = (19 + draw(281)) / 100, (149 + draw(1051)) / 100
  local angle, mass, bob = draw(100) / 100, draw(50) / 10, ({ "brass", "steel", "wood" })[draw(3)]
  local period = 2 * math.pi * math.sqrt(length / gravity) * (1 + angle ^ 2 / 16)
  local timed = period * (1 + (draw(999) - draw(999)) / 2e5)
  print(("%g,%g,%g,%g,%s,%.4f"):format(length, gravity, angle, mass, bob, timed))
end
