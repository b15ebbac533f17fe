-- The archive of a run holds the values of the points that it has evaluated, so that a costly
-- objective never gets one twice. It narrows each batch to its new points, and afterwards gives
-- the method all of them back. It also writes the file of `points`.
local buffer = require("gpuea.optim.buffer")
local front_task = require("gpuea.base.lazy").module("gpuea.optim.front.task")
local points_file = require("gpuea.base.lazy").module("gpuea.optim.points_file")
local tables = require("gpuea.base.tables")
local workspace = require("gpuea.optim.workspace")

local archive = {}

local MOST_GENES = 2 ^ 21 -- An objective that has had more is cheap, so the rest are forgotten.
local MOST_IDLE_BATCHES = 200 -- in a row, with no new point

---What a checkpoint holds of an archive, as `run.state.known`.
---@class ea.Known
---@field values table<string, number|number[]> by a point's key; a list for several objectives
---@field count integer
---@field idle integer
---@field rescued table<string, true> from a batch that was cut short, and not yet counted

---@class ea.Archive
---@field run ea.Run
---@field known? ea.Known none if it only writes points
---@field write? fun(keys: string[], values: any[], violations: number[])
---@field size number of a search space that has only integers; otherwise infinity
---@field fresh ea.Buffer
---@field sifted? {keys: string[], rows: integer[], whole: table?} of the present batch
local Archive = {}
Archive.__index = Archive

---@param t ea.Task
---@return number
local function count_points(t)
  local count = 1
  for j = 2, t.permutation or 0 do
    count = count * j
  end
  for j = 1, t.permutation and 0 or t.dim do
    local v = t.space and t.space.variables[j]
    local low, high = v and v.lower or t.problem.lower[j], v and v.upper or t.problem.upper[j]
    local whole = t.integers[j] or v and v.integer
    count = count
      * (low == high and 1 or whole and math.floor(high) - math.ceil(low) + 1 or math.huge)
  end
  return count
end

---Reads `start_from` into `t.stored`, and makes the best of those points the first guess.
---@param t ea.Task
function archive.read_start(t)
  local best
  t.stored = points_file.read(t)
  if t.objectives then return front_task.order_starts(t) end
  for _, point in ipairs(t.stored) do
    local cost = t.sign * point.value
    local better = not best
      or point.violation < best.violation
      or point.violation == best.violation and cost < t.sign * best.value
    best = better and cost < math.huge and point or best
  end
  if not best then return end
  best.genes = t.space and t.space:genes(best.x, t.start_from, true) or best.genes
  t.start = best.genes
end

---A search that began without remembering its points goes on in that way.
---@param run ea.Run which has resumed, if it is going to
---@return ea.Archive?
function archive.open(run)
  local t, state = run.task, run.state
  local remembers = not t.noisy and (t.stored or t.costly and state.evaluations == 0)
  state.known = state.known
    or remembers and { values = {}, count = 0, idle = 0, rescued = {} }
    or nil
  if not (state.known or t.points) then return nil end
  local self = { run = run, known = state.known, size = count_points(t), fresh = buffer.new() }
  setmetatable(self, Archive).write = t.points and points_file.open(t)
  for _, point in ipairs(self.known and t.stored or {}) do
    self:remember(points_file.key(t, point.genes), point.value)
  end
  return self
end

---@param key string
---@param value number|number[]
function Archive:remember(key, value)
  local known = assert(self.known)
  if known.values[key] or known.count * self.run.dim >= MOST_GENES then return end
  known.values[key], known.count = value, known.count + 1
end

---@param genes number[] with the integers rounded
---@return string? key unless the point's value is known
function Archive:key_if_new(genes)
  local key = points_file.key(self.run.task, genes)
  local known = self.known
  return (not known or known.rescued[key] or not known.values[key]) and key or nil
end

---@return boolean # whether the method has no new point to give
function Archive:is_exhausted()
  local known = self.known
  return known ~= nil
    and (known.idle >= MOST_IDLE_BATCHES or known.count >= self.size and self.run:has_points())
end

---Leaves in a batch only the points that need evaluating.
---@param batch ea.PointBatch
---@return integer # how many they are
function Archive:narrow(batch)
  local points, values, seen = batch.points:get(), self.known and self.known.values, {}
  local keys, rows = {}, {}
  -- An infeasible point that was kept from a callback has only a stand-in for its value.
  local wants_all = self.run.task.ranges and self.run.state.current.exact_points
  for row, genes in ipairs(points) do
    local key = points_file.key(self.run.task, genes)
    if values and wants_all and values[key] == self.run.task.sign * math.huge then
      values[key], self.known.count = nil, self.known.count - 1
    end
    if not (values and (values[key] or seen[key])) then rows[#rows + 1] = row end
    keys[row], seen[key] = key, true
  end
  self.sifted = { keys = keys, rows = rows }
  if #rows == #points or #rows == 0 then return #rows end
  local whole = { points = batch.points }
  for name, column in pairs(batch.whole) do
    whole[name], batch[name] = batch[name], workspace.slice(column, 1, #rows)
  end
  batch.points =
    self.fresh:rows(whole.points.device, whole.points.type, #rows, self.run.dim, batch.room)
  batch.points:set(tables.map(rows, function(row) return points[row] end))
  self.sifted.whole = whole
  return #rows
end

---Remembers the new values, and gives the batch back all its points with theirs.
---@param batch ea.PointBatch
---@return integer # how many of the others had been rescued, and so count only now
function Archive:widen(batch)
  local sifted, known = assert(self.sifted), self.known
  if not known then return 0 end
  local found, values = sifted.rows[1] and batch.objective:get(), {}
  for k, row in ipairs(sifted.rows) do
    values[sifted.keys[row]] = found[k]
    self:remember(sifted.keys[row], found[k])
  end
  known.idle = found and 0 or known.idle + 1
  if #sifted.rows == #sifted.keys then return 0 end
  tables.update(batch, sifted.whole)
  batch.objective:set(
    tables.map(sifted.keys, function(key) return values[key] or known.values[key] end)
  )
  local held = batch.constraints
  if held and held.assess then held.assess(batch.points, batch.values, batch.violations) end
  local rescued = 0
  for _, key in ipairs(sifted.keys) do
    rescued, known.rescued[key] = rescued + (known.rescued[key] and 1 or 0), nil
  end
  return rescued
end

---Keeps a value of a batch that was cut short.
---@param number integer of the point among those that were to be evaluated
---@param value number|number[]
---@param violation number
function Archive:rescue(number, value, violation)
  local key = self.sifted.keys[self.sifted.rows[number]]
  if self.write then self.write({ key }, { value }, { violation }) end
  if not self.known then return end
  self:remember(key, value)
  self.known.rescued[key] = self.known.values[key] and true
end

---Writes the new points of a batch that has been judged.
---@param batch ea.PointBatch
function Archive:note(batch)
  local sifted = assert(self.sifted)
  if not (self.write and sifted.rows[1]) then return end
  local function of_new(list)
    return tables.map(sifted.rows, function(row) return list[row] end)
  end
  self.write(of_new(sifted.keys), of_new(batch.objective:get()), of_new(batch.violations:get()))
end

return archive
