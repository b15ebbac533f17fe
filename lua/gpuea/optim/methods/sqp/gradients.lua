-- The gradients of the objective and of every constraint, from one batch of finite differences.
local tables = require("gpuea.base.tables")

local gradients = {}

-- The steps, as shares of a variable's magnitude. Coarse ones are for values of few digits.
local STEPS = { forward = 1.5e-8, central = 2e-7, coarse = 3e-3 }
local JUMP = 1e3 -- A side that rises so much faster than the other has a step in it.

---@alias ea.Row number[] the cost of the objective alone, and then each constraint's value

---@class ea.Probe
---@field variable integer
---@field gene number its value in the probe

---@class ea.Gradient how a row changes with one variable
---@field slopes number[] one for each item of the row
---@field wall? 1|-1 the side on which the objective jumps up, or on which there is no value

---@param row ea.Row
---@return boolean
function gradients.is_finite(row)
  return not tables.any(row, function(value) return value - value ~= 0 end)
end

---@param t ea.Task
---@param rows ea.Row[] of some probes
---@return boolean # whether they come from fp32, or from a program that prints few digits
function gradients.are_coarse(t, rows)
  local function is_single(f) return f.type == "fp32" end
  local function has_many_digits(row) return tonumber(("%.9g"):format(row[1])) ~= row[1] end
  return tables.any({ t.foreign or {}, unpack(t.ranges or {}) }, is_single)
    or t.external and not tables.any(rows, has_many_digits)
end

---Near zero it goes by the range, unless that only stands for "unbounded".
---@param t ea.Task
---@param x number[]
---@param j integer
---@return number
function gradients.magnitude(t, x, j)
  local range, size = t.upper[j] - t.lower[j], math.abs(x[j])
  return math.max(math.min(size, math.sqrt(size * range)), math.min(range / 100, 100))
end

---@param t ea.Task
---@param x number[]
---@param free integer[] the variables
---@param kind "forward"|"central"|"coarse" all but the first probe both sides
---@return ea.Probe[] # none of which is on a bound
function gradients.probes(t, x, free, kind)
  local share, probes = STEPS[kind], {}
  for _, j in ipairs(free) do
    local step = math.min(share * gradients.magnitude(t, x, j), (t.upper[j] - t.lower[j]) / 4)
    local up, down = x[j] + step < t.upper[j], x[j] - step > t.lower[j]
    if up then table.insert(probes, { variable = j, gene = x[j] + step }) end
    if down and (kind ~= "forward" or not up) then
      table.insert(probes, { variable = j, gene = x[j] - step })
    end
  end
  return probes
end

---@param above? number[]|false the slopes on that side; false if it has no value
---@param below? number[]|false
---@param width integer
---@param noise number the slope that rounding the objective can give
---@return ea.Gradient
local function combine(above, below, width, noise)
  if above and below and above[1] > JUMP * (math.abs(below[1]) + noise) then above = false end
  if above and below and -below[1] > JUMP * (math.abs(above[1]) + noise) then below = false end
  local slopes, first, second = {}, above or below, below or above
  for k = 1, width do
    slopes[k] = first and second and (first[k] + second[k]) / 2 or 0
  end
  return { slopes = slopes, wall = above == false and 1 or below == false and -1 or nil }
end

---@param x number[]
---@param row ea.Row there
---@param free integer[]
---@param probes ea.Probe[]
---@param rows ea.Row[] one for each probe
---@param coarse boolean
---@return ea.Gradient[] # one for each free variable
function gradients.from(x, row, free, probes, rows, coarse)
  local above, below, noise = {}, {}, {}
  for i, probe in ipairs(probes) do
    local way, slopes = probe.gene - x[probe.variable], {}
    for k, value in ipairs(rows[i]) do
      slopes[k] = (value - row[k]) / way
    end
    local side = way > 0 and above or below
    side[probe.variable] = gradients.is_finite(slopes) and slopes
    noise[probe.variable] = (coarse and 1e-5 or 1e-15) * math.abs(row[1] / way)
  end
  return tables.map(free, function(j) return combine(above[j], below[j], #row, noise[j]) end)
end

return gradients
