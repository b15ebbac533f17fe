-- The surrogate of one generation. It is a Gaussian process on the nearest known points, in the
-- coordinates of the strategy. Its kernel, and a Box-Cox transform of the costs, are chosen by
-- their likelihood. All that it holds can be rebuilt from its settings and the points.
local core = require("gpuea.core")
local descent = require("gpuea.optim.methods.surrogate.descent")
local strategy = require("gpuea.optim.methods.surrogate.strategy")
local tables = require("gpuea.base.tables")

local model = {}

local MOST_POINTS = 300
local NO_VALUE = 1e100 -- A cost from here up is that of a failed or infeasible point.
local FARTHEST = 100 -- of the points, in lengths of a usual step
local RADIUS = 2 -- of the region in which its minimum is trusted, in the same lengths
local LEAST_HEIGHT = 0.1 -- gives even the best point some error
local KERNEL_EVERY = 2 -- generations
local CHECKED = 15 -- the latest points, on which the model is judged

-- A cost's height above the least, in units of the median height, is shifted and raised to a power.
-- stylua: ignore
local WARPS = {
  { power = 1, shift = 1 },
  { power = 2, shift = 0.3 }, { power = 2, shift = 1 }, { power = 2, shift = 3 },
  { power = 0.5, shift = 0.1 }, { power = 0.5, shift = 1 },
  { power = 0.1, shift = 0.1 }, { power = 0.1, shift = 1 },
}

-- A root turns a narrow valley into a crease. It then fits the valley's walls better and its floor
-- worse, so it must gain this much log-likelihood for each point.
local ROOT_PENALTY = 1

-- The changes to the kernel that are tried in turn, and the range of each of its parameters.
local MOVES = { { "length", 2 }, { "nugget", 30 }, { "quadratic", 30 } }
local RANGES = { length = { 1, 32 }, nugget = { 1e-12, 1 }, quadratic = { 1e-3, 1e3 } }

---@class ea.SurrogateSettings
---@field length number
---@field nugget number
---@field quadratic number
---@field warp integer

---@class ea.KnownPoints
---@field points number[][] in the unit cube
---@field costs number[]
---@field earlier integer so many are of past generations

---@class ea.Surrogate
---@field generation integer
---@field likelihood number
---@field handle ea.Handle
---@field es ea.Strategy
---@field settings ea.SurrogateSettings
---@field costs number[] of the known points
---@field places number[][] of those, in the model's coordinates
---@field members integer[] the known points that the process holds, in order
---@field best? integer the member with the least cost
---@field unit number a whitened length, which is 1 in the model's coordinates
---@field least number of the members' costs
---@field height number of their median above that
local Model = {}
Model.__index = Model

---@return ea.SurrogateSettings
function model.settings() return { length = 4, nugget = 1e-6, quadratic = 1, warp = 1 } end

---@param dim integer
---@return integer # points, which is half as many again as a quadratic has coefficients
function model.capacity(dim)
  return math.min(math.floor(1.5 * (dim + 1) * (dim + 2) / 2) + 10, MOST_POINTS)
end

---@param keys number[]
---@return integer[] # their places, from the least key to the greatest
function model.order_of(keys)
  local order = {}
  for k = 1, #keys do
    order[k] = k
  end
  table.sort(order, function(a, b) return keys[a] < keys[b] or keys[a] == keys[b] and a < b end)
  return order
end

---@param list number[]
---@param factor number
---@return number[] list
local function scale(list, factor)
  for j = 1, #list do
    list[j] = list[j] * factor
  end
  return list
end

---@param costs number[] which it sorts
---@return number least
---@return number height of the median above that, or else of the next cost that is higher
local function levels_of(costs)
  table.sort(costs)
  for k = math.max(math.ceil(#costs / 2), 1), #costs do
    if costs[k] > costs[1] then return costs[1], costs[k] - costs[1] end
  end
  return costs[1] or 0, 1
end

---Chooses the members, and the units of length and cost that suit them.
---@param points number[][]
---@param count integer of them
function Model:gather(points, count)
  local dim, squares, sum, costs = #self.es.mean, {}, 0, {}
  local capacity = model.capacity(dim)
  for k = 1, count do
    local z = strategy.whitened(self.es, points[k])
    self.places[k], squares[k] =
      z, math.abs(self.costs[k]) < NO_VALUE and tables.dot(z, z) or math.huge
  end
  local sorted = tables.copy_list(squares)
  table.sort(sorted)
  local reach = math.min(sorted[capacity] or math.huge, FARTHEST ^ 2 * dim)
  for k = 1, count do
    if squares[k] <= reach and #costs < capacity then
      self.members[#costs + 1], costs[#costs + 1], sum = k, self.costs[k], sum + squares[k]
      self.best = self.best and self.costs[self.best] <= self.costs[k] and self.best or k
    end
  end
  self.unit = math.sqrt(math.max(sum / math.max(#costs, 1), dim))
  self.least, self.height = levels_of(costs)
  for k = 1, count do
    scale(self.places[k], 1 / self.unit)
  end
end

---Below the least cost, the transform goes on as a line.
---@param cost number
---@return number value
---@return number stretch the logarithm of the transform's slope
function Model:warped(cost)
  local warp, height = WARPS[self.settings.warp], (cost - self.least) / self.height
  if height <= 0 or warp.power == 1 then return height, 0 end
  local rise = math.log(1 + height / warp.shift)
  return (math.exp(warp.power * rise) - 1) * warp.shift / warp.power, (warp.power - 1) * rise
end

---@return number # the log-likelihood of the members' costs, less any penalty
function Model:fit()
  local values, sum = {}, 0
  for row, k in ipairs(self.members) do
    local value, stretch = self:warped(self.costs[k])
    values[row], sum = value, sum + stretch
  end
  local penalty = WARPS[self.settings.warp].power < 1 and ROOT_PENALTY * #values or 0
  return core.gp_fit(self.handle, values) + sum - penalty
end

---Errors are taken to grow with a point's height, so the model is most exact at low costs.
---@param k integer
function Model:add(k)
  local height = math.min(math.max((self.costs[k] - self.least) / self.height, 0), 1e9)
  core.gp_add(self.handle, self.places[k], self.settings.nugget * (LEAST_HEIGHT + height) ^ 2)
end

---@return number # as `fit`
function Model:factorise()
  core.gp_clear(self.handle, self.settings.quadratic, self.settings.length)
  for _, k in ipairs(self.members) do
    self:add(k)
  end
  return self:fit()
end

---@param handle ea.Handle of a process with room for `model.capacity` points and a generation
---@param es ea.Strategy
---@param settings ea.SurrogateSettings
---@param known ea.KnownPoints
---@return ea.Surrogate
function model.new(handle, es, settings, known)
  local self = { handle = handle, es = es, settings = settings, costs = known.costs }
  self.generation = es.generation
  self.places, self.members = {}, {}
  setmetatable(self, Model):gather(known.points, known.earlier)
  self.likelihood = self:factorise()
  return self
end

---Keeps a change to a setting if the costs are then more likely.
---@param name string
---@param value number
---@param refit fun(self: ea.Surrogate): number
---@return boolean kept
function Model:try(name, value, refit)
  local before = self.settings[name]
  if value == before then return true end
  self.settings[name] = value
  local likelihood = refit(self)
  local kept = likelihood > self.likelihood
  self.settings[name], self.likelihood =
    kept and value or before, kept and likelihood or self.likelihood
  return kept
end

---Tries two other transforms, and now and then another kernel, which costs a new factor.
function Model:adapt()
  local turn = self.es.generation
  for k = 2 * turn, 2 * turn + 1 do
    self:try("warp", k % #WARPS + 1, Model.fit)
  end
  if turn % KERNEL_EVERY == 0 then
    turn = turn / KERNEL_EVERY
    local name, factor = unpack(MOVES[turn % #MOVES + 1])
    local value = self.settings[name] * factor ^ (math.floor(turn / #MOVES) % 2 * 2 - 1)
    value = math.min(math.max(value, RANGES[name][1]), RANGES[name][2])
    if not self:try(name, value, Model.factorise) then self:factorise() end
  end
  self:fit()
end

---@param x number[] in the unit cube
---@return number[] # in the model's coordinates
function Model:place_of(x) return scale(strategy.whitened(self.es, x), 1 / self.unit) end

---Takes in the points that have become known since the last call.
---@param points number[][]
function Model:catch_up(points)
  if #self.places == #points then return end
  for k = #self.places + 1, #points do
    self.places[k] = self:place_of(points[k])
    if math.abs(self.costs[k]) < NO_VALUE then
      self:add(k)
      table.insert(self.members, k)
    end
  end
  self:fit()
end

---@param x number[] in the unit cube
---@return number # a transformed cost
function Model:predict(x)
  local value = core.gp_predict(self.handle, self:place_of(x))
  return value == value and value or 0
end

---@return boolean # whether it has more points than a plane needs
function Model:is_ready() return self.best ~= nil and #self.members > #self.es.mean + 1 end

---@return number # Kendall's tau between the latest costs and what other points predict for them
function Model:agreement()
  if not self:is_ready() then return 0 end
  local costs, rows, guesses, sum = self.costs, tables.positions(self.members), {}, 0
  local count = math.min(#costs, CHECKED)
  for k = #costs - count + 1, #costs do
    guesses[k] = rows[k] and core.gp_left_out(self.handle, rows[k])
      or core.gp_predict(self.handle, self.places[k])
    for other = #costs - count + 1, k - 1 do
      local product = (guesses[k] - guesses[other]) * (costs[k] - costs[other])
      sum = sum + (product > 0 and 1 or product < 0 and -1 or 0)
    end
  end
  return sum / (count * (count - 1) / 2)
end

---@return number[]? # the least point within two usual steps of the best, unless that is the best
function Model:minimum()
  if not self:is_ready() then return nil end
  local from = self.places[self.best]
  local function at(place) return core.gp_predict(self.handle, place, true) end
  local found = descent.minimum(at, from, RADIUS * math.sqrt(#from) / self.unit)
  return found ~= from and strategy.point_at(self.es, scale(found, self.unit)) or nil
end

return model
