-- A response surface is a quadratic that is fitted to noisy costs by least squares (Box and Wilson,
-- 1951). A search's early points lie far apart, and so place a smooth minimum much better than its
-- last ones do. The fit therefore reaches back for as long as a quadratic still explains the costs.
local response = {}

response.MOST_VARIABLES = 12
local MOST_POINTS = 8192
local ROWS_A_TERM, GROWTH = 3, 1.1 -- of the first fit, and from one fit to the next
local MISFIT = 3 -- standard deviations by which further points may raise the residuals
local REACH = 2 -- standard deviations of the points, within which the minimum must lie

---Adds points to a list of samples, each of which is a point's genes and then its cost.
---@param samples number[][]
---@param points number[][] which it keeps
---@param costs number[]
function response.add(samples, points, costs)
  for i, x in ipairs(points) do
    if costs[i] - costs[i] == 0 then
      samples[#samples + 1], x[#x + 1] = x, costs[i]
    end
  end
  local excess = #samples - MOST_POINTS
  if excess > 0 then table.move(samples, excess + 1, #samples + excess, 1) end
end

---@param a number[][] symmetric, of which only the lower triangle is read
---@param b number[]
---@return number[]? # x with a x = b, if `a` is clearly positive definite
local function solve(a, b)
  local factor, x = {}, {}
  for i = 1, #b do
    local row = {}
    factor[i], x[i] = row, b[i]
    for j = 1, i do
      local sum, other = a[i][j], factor[j]
      for k = 1, j - 1 do
        sum = sum - row[k] * other[k]
      end
      if j == i and sum <= 1e-12 * math.abs(a[i][i]) then return nil end
      row[j] = j < i and sum / other[j] or math.sqrt(sum)
      x[i] = j < i and x[i] - row[j] * x[j] or x[i] / row[i]
    end
  end
  for i = #b, 1, -1 do
    for k = i + 1, #b do
      x[i] = x[i] - factor[k][i] * x[k]
    end
    x[i] = x[i] / factor[i][i]
  end
  return x
end

---@param samples number[][]
---@param first integer
---@return number[] means of each column, from that sample on
---@return number[] deviations
local function moments(samples, first)
  local means, deviations, count = {}, {}, #samples - first + 1
  for j = 1, #samples[1] do
    local sum, squares, origin = 0, 0, samples[first][j]
    for i = first, #samples do
      sum, squares = sum + (samples[i][j] - origin), squares + (samples[i][j] - origin) ^ 2
    end
    means[j] = origin + sum / count
    deviations[j] = math.sqrt(math.max(squares / count - (sum / count) ^ 2, 0))
  end
  return means, deviations
end

---The normal equations of a fit, in standard units. Its terms are 1, each z[j], and each z[j] z[k].
---@class ea.ResponseFit
---@field free integer[] the variables that vary
---@field means number[]
---@field deviations number[]
---@field products number[][]
---@field sums number[] of each term times the cost
---@field squares number of the costs

---@param fit ea.ResponseFit
---@param sample number[]
local function take(fit, sample)
  local terms, cost = { 1 }, sample[#sample] - fit.means[#sample]
  for j, variable in ipairs(fit.free) do
    terms[1 + j] = (sample[variable] - fit.means[variable]) / fit.deviations[variable]
  end
  for j = 1, #fit.free do
    for k = 1, j do
      terms[#terms + 1] = terms[1 + j] * terms[1 + k]
    end
  end
  fit.squares = fit.squares + cost * cost
  for j, term in ipairs(terms) do
    local row = fit.products[j] or {}
    fit.products[j], fit.sums[j] = row, (fit.sums[j] or 0) + term * cost
    for k = 1, j do
      row[k] = (row[k] or 0) + term * terms[k]
    end
  end
end

---@param fit ea.ResponseFit which gains the samples, from the latest back
---@param samples number[][]
---@param least integer samples in a fit
---@return number[]? coefficients of the last fit that held
---@return integer count of its samples
local function widest_fit(fit, samples, least)
  local kept, kept_count, kept_residual = nil, 0, 0
  for count = 1, #samples do
    take(fit, samples[#samples + 1 - count])
    local due = count >= least and (count >= GROWTH * kept_count or count == #samples)
    local coefficients = due and solve(fit.products, fit.sums)
    if coefficients then
      local residual, added = fit.squares, count - kept_count
      for j, sum in ipairs(fit.sums) do
        residual = residual - coefficients[j] * sum
      end
      local freedom = kept_count - #fit.sums
      local slack = kept and 1 + MISFIT * math.sqrt(2 / added + 2 / freedom)
      if kept and (residual - kept_residual) / added > slack * kept_residual / freedom then
        break
      end
      kept, kept_count, kept_residual = coefficients, count, residual
    elseif due then
      least = GROWTH * count
    end
  end
  return kept, kept_count
end

---@param coefficients number[]
---@param dim integer
---@return number[]? # in standard units; nil unless the quadratic is a bowl
local function bottom_of(coefficients, dim)
  local hessian, descent, at = {}, {}, 1 + dim
  for j = 1, dim do
    hessian[j], descent[j] = {}, -coefficients[1 + j]
    for k = 1, j do
      hessian[j][k] = (k == j and 2 or 1) * coefficients[at + k]
    end
    at = at + j
  end
  return solve(hessian, descent)
end

---@param samples number[][] in the order of a search
---@return number[]? # the minimum of the surface, if it has one among the points
function response.minimum(samples)
  if not samples[1] then return nil end
  local means, deviations = moments(samples, math.ceil(#samples / 2))
  local fit = { free = {}, means = means, deviations = deviations }
  fit.products, fit.sums, fit.squares = {}, {}, 0
  for j = 1, #means - 1 do
    fit.free[#fit.free + 1] = deviations[j] > 0 and j or nil
  end
  local dim = #fit.free
  local least = math.max(ROWS_A_TERM * (dim + 1) * (dim + 2) / 2, #samples / 4)
  local coefficients, count = widest_fit(fit, samples, least)
  local bottom = coefficients and bottom_of(coefficients, dim)
  if not bottom then return nil end
  local x, _, reach = { unpack(means, 1, #means - 1) }, moments(samples, #samples - count + 1)
  for j, variable in ipairs(fit.free) do
    local step = bottom[j] * deviations[variable]
    if step ~= step or math.abs(step) > REACH * reach[variable] then return nil end
    x[variable] = x[variable] + step
  end
  return x
end

return response
