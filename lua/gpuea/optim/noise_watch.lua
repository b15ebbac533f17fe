-- Gives a notice if an objective is noisy although the user did not say so. It only looks at the
-- first values that the search gets anyway, since a further call could change a program's results.
local output = require("gpuea.base.output")
local program = require("gpuea.compute.program")
local text = require("gpuea.base.text")

local noise_watch = {}

local ADVICE = ", so the best value will be partly luck: for a fair estimate, set noisy"
local MOST_POINTS, MOST_GENES, FIRST_LOOK = 2048, 2 ^ 16, 32
local NEAR, FAR = 1e-5, 1000 -- as a share of the range, and as a multiple of the nearer distances
local LEAST_NEAR, MOST_CLUSTERS = 6, 8
local STEEPER = 100 -- than the usual slope: no smooth function changes so fast between near points
local NEARER, CALMER = 100, 30 -- So much nearer points of a fractal differ at least so much less.

---@class ea.NoiseWatch
---@field task ea.Task
---@field points number[][] with a finite value
---@field values number[]
---@field room integer for further points
---@field seen? integer the points at the last look
---@field due integer the points at which to look again
local Watch = {}
Watch.__index = Watch

---@param run ea.Run
---@return ea.NoiseWatch? # nil if there is no need to look at values, or it would make a card wait
function noise_watch.new(run)
  local t = run.task
  if t.noisy or t.data or t.objectives then return nil end
  if run.compiled and t.spec.draws then
    program.notice_once("the objective draws random numbers" .. ADVICE)
  end
  if run.compiled or t.foreign and t.foreign.on_device then return nil end
  local room = math.min(MOST_POINTS, MOST_GENES / t.dim)
  return setmetatable({ task = t, points = {}, values = {}, room = room, due = FIRST_LOOK }, Watch)
end

---@param a number[]
---@param b number[]
---@return number # the largest share of a variable's range between them
function Watch:distance(a, b)
  local lower, upper, most = self.task.lower, self.task.upper, 0
  for j = 1, #a do
    if a[j] ~= b[j] then most = math.max(most, math.abs(a[j] - b[j]) / (upper[j] - lower[j])) end
  end
  return most
end

---@param list number[]
---@return number?
local function median_of(list)
  table.sort(list)
  return list[math.ceil(#list / 2)]
end

---Sums in another order, as threads may make them, are no noise.
---@param scale number of the usual differences between values
---@return string? evidence
function Watch:find_repeat(scale)
  local first = {}
  for i, x in ipairs(self.points) do
    local key, value = 0, self.values[i]
    for j = 1, #x do
      key = key + x[j] * math.sqrt(j + 0.5)
    end
    first[key] = first[key] or i
    local before = self.values[first[key]]
    local differs = math.abs(value - before) > 1e-5 * math.max(math.abs(value), 1e-3 * scale)
    if differs and self:distance(x, self.points[first[key]]) == 0 then
      return ("is noisy: one point gave %s and then %s"):format(
        text.number(before),
        text.number(value)
      )
    end
  end
end

---Noise is as great between the nearest points as between others, but a fractal's roughness is not.
---@param cluster integer[] the positions of points that are near each other
---@param reach number of that cluster
---@return boolean
function Watch:is_calmer_close_up(cluster, reach)
  local close, apart = {}, {}
  for k = 2, #cluster do
    local i, before = cluster[k], cluster[k - 1]
    local is_close = self:distance(self.points[i], self.points[before]) < reach / NEARER
    table.insert(is_close and close or apart, math.abs(self.values[i] - self.values[before]))
  end
  return #close >= LEAST_NEAR and CALMER * median_of(close) < (median_of(apart) or 0)
end

---Around a step, near points share a few values, and around a cusp, far points are worse.
---@param centre number[]
---@param slope number that is usual between far points
---@return boolean? # whether the values near that point scatter as noise makes them; nil if unclear
function Watch:is_rough_at(centre, slope)
  local distances, cluster, near, reach = {}, {}, {}, 0
  for i, x in ipairs(self.points) do
    distances[i] = self:distance(x, centre)
    if distances[i] < NEAR then
      cluster[#cluster + 1] = i
      near[#near + 1], reach = self.task.sign * self.values[i], math.max(reach, distances[i])
    end
  end
  local levels = 1
  table.sort(near)
  for k = 2, #near do
    if near[k] == near[k - 1] then return false end
    local least = math.max(STEEPER * slope * reach, 1e-5 * math.abs(near[k]))
    levels = levels + (near[k] - near[k - 1] > least and 1 or 0)
  end
  if levels == 1 and #near >= LEAST_NEAR then return false end
  if levels < LEAST_NEAR then return nil end
  if self:is_calmer_close_up(cluster, reach) then return false end
  for i, distance in ipairs(distances) do
    if distance > FAR * reach and self.task.sign * self.values[i] < near[2] then return true end
  end
end

---@return string? evidence
function Watch:look()
  local points, values, slopes, changes, clusters = self.points, self.values, {}, {}, {}
  for i = 2, #points do
    local distance, change = self:distance(points[i], points[i - 1]), values[i] - values[i - 1]
    local last = clusters[#clusters]
    if distance > FAR * NEAR then
      slopes[#slopes + 1], changes[#changes + 1] = math.abs(change) / distance, math.abs(change)
    elseif distance < NEAR and not (last and self:distance(points[i], last) < NEAR) then
      clusters[#clusters + 1] = #clusters < MOST_CLUSTERS and points[i] or nil
    end
  end
  local slope, rough = median_of(slopes), nil
  for _, centre in ipairs(slope and clusters or {}) do
    if rough == nil then rough = self:is_rough_at(centre, assert(slope)) end
  end
  return self:find_repeat(median_of(changes) or 0)
    or rough and "seems noisy: points that are almost the same gave scattered values"
    or nil
end

---Looks at the points that it has not yet seen.
function Watch:finish()
  local evidence = #self.points > (self.seen or 1) and self:look()
  self.seen, self.due = #self.points, 4 * #self.points
  if not evidence then return end
  self.room = 0
  output.notice("the objective " .. evidence .. ADVICE)
end

---@param batch ea.PointBatch that has its values
function Watch:observe(batch)
  self.room = self.room - batch.points.rows
  if self.room < 0 then return self:finish() end
  local values = batch.objective:get()
  for i, x in ipairs(batch.points:get()) do
    if values[i] - values[i] == 0 then
      self.points[#self.points + 1], self.values[#self.values + 1] = x, values[i]
    end
  end
  if #self.points >= self.due then self:finish() end
end

return noise_watch
