-- Finds a model's minimum within a trust region, by BFGS.
local tables = require("gpuea.base.tables")

local descent = {}

local MOST_STEPS, MOST_HALVINGS = 25, 12

---@param inverse number[][] of the Hessian
---@param move number[]
---@param change number[] of the gradient over that move
local function learn(inverse, move, change)
  local product = tables.dot(move, change)
  if product <= 0 then return end
  local image = tables.map(inverse, function(row) return tables.dot(row, change) end)
  local weight = 1 + tables.dot(change, image) / product
  for i, row in ipairs(inverse) do
    for j = 1, #row do
      row[j] = row[j]
        + (weight * move[i] * move[j] - image[i] * move[j] - move[i] * image[j]) / product
    end
  end
end

---@param a number[]
---@param factor number
---@param b number[]
---@return number[]
local function plus(a, factor, b)
  local sum = {}
  for j = 1, #a do
    sum[j] = a[j] + factor * b[j]
  end
  return sum
end

---@param at fun(point: number[]): number, number[] gives the value and the gradient
---@param from number[]
---@param radius number of a ball around that point. The search ends where it meets the surface
---@return number[]
function descent.minimum(at, from, radius)
  local u, inverse = from, {}
  local value, slopes = at(u)
  local scale = radius / 4 / math.sqrt(tables.dot(slopes, slopes))
  for i = 1, #u do
    inverse[i] = plus(u, -1, u)
    inverse[i][i] = scale
  end
  for _ = 1, scale < math.huge and MOST_STEPS or 0 do
    local direction = tables.map(inverse, function(row) return -tables.dot(row, slopes) end)
    local way, square = plus(u, -1, from), tables.dot(direction, direction)
    if square <= 1e-10 * tables.dot(way, way) then break end
    local along = tables.dot(way, direction) / square
    local reach = math.sqrt(along ^ 2 + (radius ^ 2 - tables.dot(way, way)) / square) - along
    local length, trial, new_slopes, new_value = 2 * math.min(reach, 1), u, slopes, value
    for _ = 1, MOST_HALVINGS do
      length = length / 2
      trial = plus(u, length, direction)
      new_value, new_slopes = at(trial)
      if new_value < value then break end
    end
    if new_value >= value or new_value ~= new_value then break end
    if length == reach then return trial end
    learn(inverse, plus(trial, -1, u), plus(new_slopes, -1, slopes))
    u, value, slopes = trial, new_value, new_slopes
  end
  return u
end

return descent
