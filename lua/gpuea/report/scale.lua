-- The axes of charts: where a value lies on one, and its round ticks.
local figures = require("gpuea.report.figures")

local scale = {}

---@class ea.Scale
---@field place fun(value: number): number from 0 to 1
---@field ticks {place: number, label: string}[]

---@class ea.ScaleStyle
---@field label? fun(value: number): string
---@field whole? boolean
---@field tight? boolean the axis ends at the values, not at ticks
---@field steps? number between ticks, of which the values span at most so many; 5 if not given

local LARGEST = 1e300 -- leaves room to subtract and round up
local FINEST = 1e-12 -- a range under this share of its values is drawn as a constant

---@param x number
---@param low number
---@param high number
---@return number
local function clamp(x, low, high) return math.min(math.max(x, low), high) end

---@param least number
---@return number # 1, 2 or 5 times a power of ten
local function round_step(least)
  local power = 10 ^ math.floor(math.log10(least))
  for _, factor in ipairs({ 1, 2, 5 }) do
    if factor * power >= least * (1 - 1e-9) then return factor * power end
  end
  return 10 * power
end

---@param value number
---@return string
local function plain_label(value) return figures.real(value, 14) end

---A short label for a count: 500, 20k, 1.5M.
---@param value number
---@return string
function scale.count_label(value)
  local thousands = clamp(math.floor(math.log10(math.max(value, 1)) / 3), 0, 4)
  return figures.real(value / 1000 ^ thousands, 6) .. ("kMGT"):sub(thousands, thousands)
end

---@param values number[]
---@return number low
---@return number high
function scale.range_of(values)
  local low, high = math.huge, -math.huge
  for _, value in ipairs(values) do
    low, high = math.min(low, value), math.max(high, value)
  end
  return low, high
end

---@param value number
---@param from number
---@param to number
---@return number # of the way from one to the other, or a half if they are equal
function scale.share(value, from, to)
  local half_way = to / 2 - from / 2 -- Halves do not overflow.
  return half_way == 0 and 0.5 or (value / 2 - from / 2) / half_way
end

---@param low number
---@param high number
---@param style? ea.ScaleStyle
---@return ea.Scale
function scale.linear(low, high, style)
  style, low, high = style or {}, clamp(low, -LARGEST, LARGEST), clamp(high, -LARGEST, LARGEST)
  local size = math.max(-low, high)
  if high - low <= math.max(FINEST * size, 1 / LARGEST) then
    local margin = (style.whole or size < 1 / LARGEST) and 1 or size / 10
    low, high = low - margin, high + margin
  end
  local step, ticks =
    math.max(round_step((high - low) / (style.steps or 5)), style.whole and 1 or 0), {}
  if not style.tight then
    low, high = math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step
  end
  local function place(value) return clamp((value - low) / (high - low), 0, 1) end
  for k = math.ceil(low / step - 1e-3), math.floor(high / step + 1e-3) do
    ticks[#ticks + 1] = { place = place(k * step), label = (style.label or plain_label)(k * step) }
  end
  return { place = place, ticks = ticks }
end

---@param exponent integer
---@return string
local function power_label(exponent)
  return math.abs(exponent) <= 3 and plain_label(10 ^ exponent) or "1e" .. exponent
end

---A logarithmic axis for values. With `zero`, its foot, a step below the least power, stands for 0.
---@param low number above 0
---@param high number
---@param zero boolean
---@return ea.Scale
function scale.logarithmic(low, high, zero)
  local first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
  local step, ticks = math.max(round_step(math.max(last - first, 1) / 7), 1), {}
  first = math.floor(first / step) * step - (zero and step or 0)
  last = math.max(math.ceil(last / step) * step, first + step)
  for exponent = first, last, step do
    local label = zero and exponent == first and "0" or power_label(exponent)
    ticks[#ticks + 1] = { place = (exponent - first) / (last - first), label = label }
  end
  local function place(value) return clamp((math.log10(value) - first) / (last - first), 0, 1) end
  return { place = place, ticks = ticks }
end

---A logarithmic axis for counts, which ends at them.
---@param low integer at least 1
---@param high integer greater
---@return ea.Scale
function scale.growing(low, high)
  local function place(value) return math.log(value / low) / math.log(high / low) end
  local decades, ticks = math.log10(high / low), {}
  for exponent = 0, math.log10(high), decades > 6 and 2 or 1 do
    for _, factor in ipairs(decades <= 2 and { 1, 2, 5 } or { 1 }) do
      local value = factor * 10 ^ exponent
      if value >= low and value <= high then
        ticks[#ticks + 1] = { place = place(value), label = scale.count_label(value) }
      end
    end
  end
  return { place = place, ticks = ticks }
end

---Logarithmic if none of the values is negative and they span two powers of ten.
---@param values number[] finite, and at least one
---@return ea.Scale
---@return boolean logarithmic
function scale.fitting(values)
  local low, high, least_positive = math.huge, -math.huge, math.huge
  for _, value in ipairs(values) do
    low, high = math.min(low, value), math.max(high, value)
    if value > 0 then least_positive = math.min(least_positive, value) end
  end
  if low >= 0 and high >= 100 * least_positive then
    return scale.logarithmic(least_positive, high, low == 0), true
  end
  return scale.linear(low, high), false
end

return scale
