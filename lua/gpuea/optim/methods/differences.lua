-- The finite differences of a local search, as helpers for kernels. A search has `width` entries in
-- the plan of a batch, one for each of the variables that it takes up next. A team shares the loops
-- over those only if it can tell that their indices are integers, which `bit.tobit` shows.
local lbfgs = require("gpuea.optim.methods.lbfgs")

local differences = {}

local PHASE, LEVEL, KNOWN, COST = lbfgs.PHASE, lbfgs.LEVEL, lbfgs.KNOWN, lbfgs.COST
local GRADIENT, DONE = lbfgs.GRADIENT, lbfgs.DONE

---The differences are forward ones at first, then central ones, and then finer central ones. They
---have a point on each side that is wanted and lies in the box.
---@param s ea.Search
---@param j integer
---@param level integer
---@return integer count of points
---@return number first the variable's value in the first of them
---@return number second
local function sides(s, j, level)
  local gene, range = s.point[j], s.upper[j] - s.lower[j]
  local size = level == 0 and 2e-8 or level == 1 and 2e-6 or 2e-9
  local step = math.min(size * math.max(math.abs(gene), 0.02 * range), range / 4)
  local up, down = gene + step, gene - step
  local rises = up ~= gene and up <= s.upper[j]
  local falls = down ~= gene and down >= s.lower[j] and (level > 0 or not rises)
  return (rises and 1 or 0) + (falls and 1 or 0), rises and up or down, down
end

---Plans a search's part of the next batch: its differences, its own point, or nothing.
---@param s ea.Search
---@param plan table the arrays of ea.Probes
---@param k integer the number of the search
---@param width integer
function differences.plan(s, plan, k, width)
  local phase, level, known = s.status[PHASE], s.status[LEVEL], bit.tobit(s.status[KNOWN])
  local before = (k - 1) * width
  for place = 1, width do
    local entry, j = before + place, known + place
    local count, variable = place == 1 and phase ~= GRADIENT and phase ~= DONE and 1 or 0, 0
    if phase == GRADIENT and j <= #s.point and s.integer[j] == 0 then
      variable, count, plan.genes[entry][1], plan.genes[entry][2] = j, sides(s, j, level)
    end
    plan.counts[entry], plan.variables[entry] = count, variable
  end
end

---Turns the costs of the differences into slopes. The search's own point stands in for a side that
---is missing or has no value, so a variable that has neither side gets the slope 0.
---@param s ea.Search
---@param plan table
---@param k integer
---@param width integer
---@param costs number[] of the whole batch
---@return boolean # whether the gradient is now complete
function differences.take(s, plan, k, width, costs)
  local known, own_cost = bit.tobit(s.status[KNOWN]), s.status[COST]
  local function side(entry, j, number)
    local count = plan.counts[entry]
    local cost = number <= count and costs[plan.ends[entry] - count + number] or math.huge
    if cost < math.huge then return plan.genes[entry][number], cost end
    return s.point[j], own_cost
  end
  for place = 1, math.min(width, #s.point - known) do
    local entry, j = (k - 1) * width + place, known + place
    local gene, cost = side(entry, j, 1)
    local other_gene, other_cost = side(entry, j, 2)
    local way = gene - other_gene
    s.slopes[j] = way ~= 0 and (cost - other_cost) / (way / (s.upper[j] - s.lower[j])) or 0
  end
  local complete = known + width >= #s.point
  s.status[KNOWN] = complete and 0 or known + width
  return complete
end

return differences
