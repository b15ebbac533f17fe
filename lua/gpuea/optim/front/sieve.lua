-- A sieve narrows down a list of an archive's rows on the device, and leaves the archive as it is.
local buffer = require("gpuea.optim.buffer")
local bundled = require("gpuea.compute.bundled")
local pareto = require("gpuea.compute.pareto")

local sieve = {}

local HALF_KEY = 2 ^ 20 -- A key has two halves, as `bit` works on 32 bits.

-- stylua: ignore start
local flag_equal = bundled.kernel("front.flag_equal", "integer[] fp64[] number",
function(i, flags, list, wanted)
  flags[i] = list[i] == wanted and 1 or 0
end)

local take_costs = bundled.kernel("front.take_costs", "fp64[][] fp64[][] integer[] fp64[]",
function(i, costs, values, rows, signs)
  for m = 1, #costs[i] do
    costs[i][m] = signs[m] * values[rows[i]][m]
  end
end)

---Puts a cost between 0 and 1, in such a way that a few huge ones leave room for the others.
local function squashed(cost, least, mean)
  local above = cost - least
  local share = above / (above + 4 * math.max(mean - least, 0))
  return share > 0 and share or 0
end

---Projects each point along the diagonal, and gives it its place on a Z-order curve through that
---plane. Points whose keys start with the same bits share a cell, and the lower of them is better.
local locate = bundled.kernel("front.locate", "fp64[] fp64[] fp64[][] integer[] fp64[]",
function(i, keys, heights, costs, leaders, means)
  local count, height, key = #costs[i], 0, 0
  for m = 1, count do
    height = height + squashed(costs[i][m], costs[leaders[m]][m], means[m]) / count
  end
  local first, step = HALF_KEY * HALF_KEY, 0.5 ^ (count - 1)
  for m = 1, count - 1 do
    first = first / 2
    local place = squashed(costs[i][m], costs[leaders[m]][m], means[m]) - height + 0.5
    local weight, rest = first, math.min(math.max(place, 0), 1 - 1e-15)
    while weight >= 1 do
      local digit = rest >= 0.5 and 1 or 0
      key, rest, weight = key + digit * weight, 2 * rest - digit, weight * step
    end
  end
  keys[i], heights[i] = key, height
end)

---About the size of the least cell that holds both keys, in units of half a key.
local function apart(a, b)
  local a_high, b_high = math.floor(a / HALF_KEY), math.floor(b / HALF_KEY)
  local low = bit.bxor(a - a_high * HALF_KEY, b - b_high * HALF_KEY)
  return bit.bxor(a_high, b_high) + low / HALF_KEY
end

---A point's claim is the size of the largest cell in which it is the best, so the greatest claims
---are those of the best point in each cell of a grid, of whatever fineness. Each objective's best
---point has the greatest of all. The search for a better point goes at most `reach` rows each way.
local claim = bundled.kernel("front.claim", "fp64[] fp64[] fp64[] integer[] integer[] integer",
function(i, claims, keys, heights, order, leaders, reach)
  local own, size = order[i], HALF_KEY
  for step = 1, reach do
    local before, after = order[math.max(i - step, 1)], order[math.min(i + step, #order)]
    local left = i - step >= 1 and apart(keys[own], keys[before]) or size
    local right = i + step <= #order and apart(keys[own], keys[after]) or size
    if left >= size and right >= size then break end
    if heights[before] <= heights[own] then size = math.min(size, left) end
    if heights[after] < heights[own] then size = math.min(size, right) end
  end
  for m = 1, #leaders do
    size = leaders[m] == own and math.huge or size
  end
  claims[own] = size
end)
-- stylua: ignore end

---@class ea.Sieve
---@field site ea.Launcher
---@field signs ea.Array
---@field buffers table<string, ea.Buffer>
---@field pool ea.ArchivePool
---@field rows ea.Array the numbers of the pool's rows that are left
---@field turn string the buffer that holds them
local Sieve = {}
Sieve.__index = Sieve

---@param site ea.Launcher
---@param signs ea.Array
---@return ea.Sieve
function sieve.new(site, signs)
  return setmetatable({ site = site, signs = signs, buffers = {} }, Sieve)
end

---@param name string
---@param kind string
---@param count integer
---@param columns? integer
---@return ea.Array # of the same layout for any count, so that a card builds each kernel once
function Sieve:scratch(name, kind, count, columns)
  self.buffers[name] = self.buffers[name] or buffer.new()
  local room = math.max(self.pool.violations.rows, self.signs.rows)
  return self.buffers[name]:rows(self.site.device, kind, count, columns, room)
end

---@param places ea.Array the positions, among the rows that are left, of those to keep
function Sieve:keep(places)
  self.turn = self.turn == "odd" and "even" or "odd"
  local rows = self:scratch(self.turn, "integer", places.rows)
  self.rows:gather(places, rows)
  self.rows = rows
end

---This waits for the device, unless their number is `known`.
---@param list ea.Array
---@param wanted number which it holds at least once
---@param name string of a buffer
---@param known? integer
---@return ea.Array # the positions where it does
function Sieve:find(list, wanted, name, known)
  local flags, count =
    self:scratch("flags", "integer", list.rows), self:scratch("count", "integer", 1)
  bundled.launch(self.site, flag_equal, list.rows, flags, list, wanted)
  flags:nonzero(self:scratch(name, "integer", list.rows), count)
  return self:scratch(name, "integer", known or count:get()[1])
end

---Starts with the feasible rows.
---@param pool ea.ArchivePool
---@param violations ea.Array of the rows in use, of which some are 0
---@param known? integer how many
function Sieve:take_feasible(pool, violations, known)
  self.pool = pool
  self.rows = self:find(violations, 0, "first", known)
end

---Starts with the rows of least violation, from the least up.
---@param pool ea.ArchivePool
---@param violations ea.Array of the rows in use
---@param most integer
function Sieve:take_least_violating(pool, violations, most)
  self.pool = pool
  self.rows = self:scratch("first", "integer", math.min(most, violations.rows))
  violations:bottom_k(self.rows.rows, self.rows)
end

---@return ea.Array # of the rows that are left
function Sieve:costs()
  local count = self.rows.rows
  local costs = self:scratch("costs", "fp64", count, self.signs.rows)
  bundled.launch(self.site, take_costs, count, costs, self.pool.values, self.rows, self.signs)
  return costs
end

function Sieve:drop_dominated()
  local ranks = self:scratch("ranks", "fp64", self.rows.rows)
  pareto.ranks(self:costs(), { enough = 1, into = ranks })
  self:keep(self:find(ranks, 1, "places"))
end

---Keeps the best point of each cell of the finest grid that has few enough cells, and the extremes.
---This costs two sorts, whatever the number of objectives, and does not wait.
---@param most integer
function Sieve:thin(most)
  local count, objectives = self.rows.rows, self.signs.rows
  if count <= most then return end
  local costs = self:costs()
  local leaders, means =
    self:scratch("leaders", "integer", objectives), self:scratch("means", "fp64", objectives)
  local keys, heights = self:scratch("keys", "fp64", count), self:scratch("heights", "fp64", count)
  local order, claims =
    self:scratch("flags", "integer", count), self:scratch("ranks", "fp64", count)
  costs:argmin(leaders)
  costs:mean(means)
  bundled.launch(self.site, locate, count, keys, heights, costs, leaders, means)
  keys:order(order)
  local reach = math.ceil(4 * count / most)
  bundled.launch(self.site, claim, count, claims, keys, heights, order, leaders, reach)
  local places = self:scratch("places", "integer", most)
  claims:top_k(most, places)
  self:keep(places)
end

function Sieve:free()
  for _, each in pairs(self.buffers) do
    each:free()
  end
end

return sieve
