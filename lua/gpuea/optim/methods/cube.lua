-- Methods for costly objectives measure each variable that is not fixed as a share of its range.
local constraints = require("gpuea.optim.constraints")
local tables = require("gpuea.base.tables")

local cube = {}

local free = setmetatable({}, { __mode = "k" })

---@param t ea.Task
---@return integer[] # the variables that are not fixed
function cube.variables(t)
  if free[t] then return free[t] end
  free[t] = {}
  for j = 1, t.dim do
    if t.lower[j] < t.upper[j] then table.insert(free[t], j) end
  end
  return free[t]
end

---@param t ea.Task
---@param x number[]
---@return number[] shares
function cube.shares(t, x)
  local shares = {}
  for k, j in ipairs(cube.variables(t)) do
    shares[k] = (x[j] - t.lower[j]) / (t.upper[j] - t.lower[j])
  end
  return shares
end

---@param t ea.Task
---@param shares number[] from 0 to 1
---@return number[] x in the box, with its integers rounded
function cube.point(t, shares)
  local x = tables.copy_list(t.lower)
  for k, j in ipairs(cube.variables(t)) do
    local low, high = t.lower[j], t.upper[j]
    local gene = shares[k] < 1 and math.min(low + shares[k] * (high - low), high) or high
    x[j] = t.integers[j] and constraints.rounded(gene, low, high) or gene
  end
  return x
end

---@param shares number[] which are moved into the cube
---@return number[] shares
function cube.clip(shares)
  for k, share in ipairs(shares) do
    shares[k] = math.min(math.max(share, 0), 1)
  end
  return shares
end

---@param a number[]
---@param b number[]
---@return number # the greatest difference in a variable
function cube.distance(a, b)
  local most = 0
  for k = 1, #a do
    most = math.max(most, math.abs(a[k] - b[k]))
  end
  return most
end

return cube
