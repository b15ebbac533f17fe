-- Sums of many numbers whose digits depend neither on their order nor on how the ranks split them.
local bit = require("bit")
local cluster = require("gpuea.base.cluster")
local ffi = require("ffi")

local exact_sum = {}

---Item p counts multiples of 2 ^ (p + LOWEST). A term adds less than 2 ^ 21 to a count, so those of
---a whole table fit a double.
---@alias ea.ExactSum any

local PLACES, LOWEST = 2048 + 32, -1075

---@type any
local term = ffi.new("union { double number; struct { int32_t low, high; }; }")

---@return ea.ExactSum
function exact_sum.new() return ffi.new("double[?]", PLACES) end

---@param sum ea.ExactSum
---@param x number below 2 ^ -1022 it counts as 0
function exact_sum.add(sum, x)
  term.number = x
  local low, high = term.low, term.high
  local p = bit.band(bit.rshift(high, 20), 0x7ff)
  local sign = bit.bor(bit.arshift(high, 31), 1) * math.min(p, 1)
  sum[p] = sum[p] + sign * bit.band(low, 0xffff)
  sum[p + 16] = sum[p + 16] + sign * bit.rshift(low, 16)
  sum[p + 32] = sum[p + 32] + sign * bit.bor(bit.band(high, 0xfffff), 0x100000)
end

---@param sum ea.ExactSum
---@param shared? boolean add up the sums of all ranks, which must call this together
---@return number
function exact_sum.value(sum, shared)
  local counts, total = {}, 0
  for p = 0, PLACES - 1 do
    counts[p] = sum[p] ~= 0 and sum[p] or nil
  end
  counts = shared and cluster.all_reduce(counts) or counts
  for p = 0, PLACES - 1 do
    if counts[p] then total = total + math.ldexp(counts[p], p + LOWEST) end
  end
  return total
end

return exact_sum
