-- Fits a damped wave to the points of a CSV file. The points are uploaded, not compiled in.
--   gpuea run examples/fit-curve.lua --data examples/wave.csv
local ea = require("gpuea")

local options = ea.options {
  { "data", "path", default = "examples/wave.csv", help = "a header, then lines of time,height" },
}

local points, number = {}, 0
for line in io.lines(options.data) do
  local time, height = line:match("^(.-),(.*)")
  local point = { time = tonumber(time), height = tonumber(height) }
  number = number + 1
  if point.time and point.height then
    points[#points + 1] = point
  elseif number > 1 and line:find("%S") then
    error(("%s:%d: expected two numbers"):format(options.data, number), 0)
  end
end

local function mean_square_error(x)
  local size, decay, frequency, phase = unpack(x)
  local sum = 0
  for _, point in ipairs(points) do
    local wave = size * math.exp(-decay * point.time) * math.sin(frequency * point.time + phase)
    sum = sum + (wave - point.height) ^ 2
  end
  return sum / #points
end

local fit = ea.minimize {
  objective = mean_square_error,
  lower = { 0, 0, 0, -math.pi },
  upper = { 10, 2, 10, math.pi },
  evaluations = 20000,
}
print(("height = %.2f exp(-%.2f time) sin(%.2f time + %.2f)"):format(unpack(fit.x)))
print(("root mean square error %.3f"):format(math.sqrt(fit.best)))
