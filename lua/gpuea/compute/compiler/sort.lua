-- This is `table.sort` in Lua that compiles. It is LuaJIT's quicksort, comparison for comparison,
-- so that items that tie end up in the same order.
local bit = require("gpuea.compute.compiler.original").bit

local sort = {}

local assert, rshift = assert, bit.rshift

---Tells the compiler that an index is an integer from 1 to `last`.
---@param index integer
---@param last integer
---@return integer
local function within(index, last) return index <= last and index or 1 end
sort.within = within

---@param a any
---@param b any
---@return boolean
local function ascending(a, b) return a < b end

---@param t any[]
---@param i integer
---@param j integer
local function swap(t, i, j)
  t[i], t[j] = t[j], t[i]
end

---Moves what comes before the pivot, t[high - 1], to its left.
---@param t any[]
---@param n integer
---@param before fun(a: any, b: any): any
---@param low integer
---@param high integer
---@return integer # where the pivot ends up
local function partition(t, n, before, low, high)
  local i, j = low, within(high - 1, n)
  local pivot = t[j]
  while true do
    repeat
      i = within(i + 1, n)
      local goes_on = before(t[i], pivot)
      assert(not goes_on or i < high, "invalid order function for sorting")
    until not goes_on or i >= high
    repeat
      j = within(j - 1, n)
      local goes_on = before(pivot, t[j])
      assert(not goes_on or j > low, "invalid order function for sorting")
    until not goes_on or j <= low
    if j < i then break end
    swap(t, i, j)
  end
  swap(t, within(high - 1, n), i)
  return i
end

---Puts the first, the middle and the last item in order, and partitions by the middle one.
---@param t any[]
---@param n integer
---@param before fun(a: any, b: any): any
---@param low integer
---@param high integer
---@return integer? # the pivot's index, unless the range is now sorted
local function split(t, n, before, low, high)
  if before(t[high], t[low]) then swap(t, low, high) end
  if high - low == 1 then return nil end
  local middle = within(rshift(low + high, 1), n)
  if before(t[middle], t[low]) then
    swap(t, middle, low)
  elseif before(t[high], t[middle]) then
    swap(t, middle, high)
  end
  if high - low == 2 then return nil end
  swap(t, middle, within(high - 1, n))
  return partition(t, n, before, low, high)
end

---The larger side of each split waits on a stack, which therefore stays under 32 ranges.
---@param t any[]
---@param before? fun(a: any, b: any): any
function sort.sort(t, before)
  local n, lows, highs, waiting = #t, {}, {}, 0
  local low, high = 1, n
  while true do
    local pivot = low < high and split(t, n, before or ascending, within(low, n), within(high, n))
    if pivot then
      local top = within(waiting + 1, 32)
      if pivot - low < high - pivot then
        lows[top], highs[top], high = pivot + 1, high, pivot - 1
      else
        lows[top], highs[top], low = low, pivot - 1, pivot + 1
      end
      waiting = top
    elseif waiting > 0 then
      local top = within(waiting, 32)
      low, high, waiting = within(lows[top], n), within(highs[top], n), top - 1
    else
      return
    end
  end
end

return sort
