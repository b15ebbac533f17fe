-- The archive of a front holds the points that no other has dominated, on the run's device. A batch
-- is only copied to its end, by one kernel. When many points are waiting there, a merge drops the
-- dominated ones, and thins the rest if they are too many.
local array = require("gpuea.compute.array")
local bundled = require("gpuea.compute.bundled")
local sieve = require("gpuea.optim.front.sieve")
local workspace = require("gpuea.optim.workspace")

local archive = {}

local USUAL_KEPT, KEPT_A_POINT = 4096, 8 -- after a merge; for each point of the result
local BATCHES_A_MERGE, ON_CARD = 32, 128 -- A card's merge takes as long as several generations.
local LEAST_WAITING, MOST_WAITING = 2048, 2 ^ 18
local MOST_GENES = 2 ^ 23 -- kept, and as many waiting, unless a front or a batch has more
local RANKED_A_KEPT = 4 -- Ranking is quadratic, so more candidates than that are thinned first.
local PARTS = { "points", "values", "violations" }

-- stylua: ignore
local append = bundled.kernel("front.append",
  "fp64[][] fp64[][] fp64[] fp64[][] fp64[][] fp64[] integer",
function(i, points, values, violations, all_points, all_values, all_violations, before)
  for j = 1, #points[i] do
    all_points[before + i][j] = points[i][j]
  end
  for k = 1, #values[i] do
    all_values[before + i][k] = values[i][k]
  end
  all_violations[before + i] = violations[i]
end)

---Arrays with a row for each point. `values` has the objectives', and then the constraints'.
---@class ea.ArchivePool
---@field points ea.Array
---@field values ea.Array
---@field violations ea.Array

---A merge replaces this as a whole, so that Ctrl-C cannot leave half of one.
---@class ea.FrontState
---@field count integer rows in use
---@field kept integer the first rows, which the last merge left
---@field violation number the least, at the last merge
---@field pool? ea.ArchivePool

---@class ea.FrontArchive
---@field state ea.FrontState
---@field spare? ea.ArchivePool into which the next merge copies
---@field site ea.Launcher
---@field signs ea.Array
---@field sieve ea.Sieve
---@field size integer of the result's front
---@field most_rows integer that take up no more than MOST_GENES
---@field most_kept integer
local Archive = {}
Archive.__index = Archive

---@param t ea.Task
---@param on ea.Device
---@return ea.FrontArchive
function archive.new(t, on)
  local self = { site = { device = on, seed = 0, round = 0 }, size = t.front_size }
  self.state = { count = 0, kept = 0, violation = math.huge }
  self.signs = array.new({ values = t.signs, device = on })
  self.sieve, self.most_rows = sieve.new(self.site, self.signs), math.ceil(MOST_GENES / t.dim)
  local wanted = math.max(USUAL_KEPT, KEPT_A_POINT * t.front_size)
  self.most_kept = math.max(math.min(wanted, self.most_rows), 2 * t.front_size)
  return setmetatable(self, Archive)
end

---@param like ea.ArchivePool
---@param rows integer
---@return ea.ArchivePool
local function new_pool(like, rows)
  local pool = {}
  for _, name in ipairs(PARTS) do
    pool[name] = array.new({ like = like[name], rows = rows, columns = like[name].columns })
  end
  return pool
end

---@param pool ea.ArchivePool
---@param count integer
---@return ea.ArchivePool # its first rows
local function head_of(pool, count)
  local head = {}
  for _, name in ipairs(PARTS) do
    head[name] = workspace.slice(pool[name], 1, count)
  end
  return head
end

---@param pool? ea.ArchivePool
local function free_pool(pool)
  for _, part in pairs(pool or {}) do
    part:free()
  end
end

---@param from ea.ArchivePool
---@param to ea.ArchivePool
---@param before integer rows of `to` that stay
function Archive:copy(from, to, before)
  -- stylua: ignore
  bundled.launch(self.site, append, from.points.rows, from.points, from.values, from.violations,
    to.points, to.values, to.violations, before)
end

---@param like ea.ArchivePool
---@param rows integer
function Archive:reserve(like, rows)
  local state, old = self.state, self.state.pool
  if old and old.points.rows >= rows then return end
  local pool, spare =
    new_pool(like, old and math.max(rows, 2 * old.points.rows) or rows), self.spare
  if old then self:copy(head_of(old, state.count), pool, 0) end
  state.pool, self.spare = pool, nil
  free_pool(old)
  free_pool(spare)
end

---Takes in a batch. When the merges come depends only on the batches, so a resumed run agrees.
---@param points ea.Array
---@param values ea.Array
---@param violations ea.Array
---@param room integer the most rows that such a batch has
function Archive:add(points, values, violations, room)
  local batch = { points = points, values = values, violations = violations }
  local batches = self.site.device.name == "cpu" and BATCHES_A_MERGE or ON_CARD
  local usual = math.min(math.max(batches * room, LEAST_WAITING), MOST_WAITING)
  local most_waiting = math.max(math.min(usual, self.most_rows), room)
  if self.state.count - self.state.kept + points.rows > most_waiting then self:merge() end
  local state = self.state
  self:reserve(batch, self.most_kept + most_waiting)
  self:copy(batch, state.pool, state.count)
  state.count = state.count + points.rows
end

---Leaves in the sieve the rows that a merge would keep. There must be some. This waits.
---@return number violation the least
function Archive:sift()
  local state, own = self.state, self.sieve
  local pool = assert(state.pool)
  local violations = workspace.slice(pool.violations, 1, state.count)
  local least = state.violation == 0 and 0 or violations:min()
  if least > 0 then
    own:take_least_violating(pool, violations, self.most_kept)
    return least
  end
  local is_merged = state.kept == state.count
  own:take_feasible(pool, violations, is_merged and state.count or nil)
  if is_merged then return 0 end
  own:thin(RANKED_A_KEPT * math.max(self.most_kept, USUAL_KEPT))
  own:drop_dominated()
  own:thin(self.most_kept)
  return 0
end

function Archive:merge()
  local pool = self.state.pool
  if not pool or self.state.kept == self.state.count then return end
  local violation, rows = self:sift(), self.sieve.rows
  local merged = self.spare or new_pool(pool, pool.points.rows)
  for _, name in ipairs(PARTS) do
    pool[name]:gather(rows, workspace.slice(merged[name], 1, rows.rows))
  end
  self.state, self.spare =
    { count = rows.rows, kept = rows.rows, violation = violation, pool = merged }, pool
end

---Reads the best of what it holds, without a merge, so that looking does not change the search.
---@param most integer to which the points are thinned
---@return number violation the least. It is infinite if no point has had values
---@return integer[] rows
---@return number[][]? costs of those rows, if they are feasible
function Archive:candidates(most)
  local violation = self.state.count > 0 and self:sift() or math.huge
  if violation == math.huge then return violation, {} end
  if violation > 0 then return violation, self.sieve.rows:get() end
  self.sieve:thin(most)
  return 0, self.sieve.rows:get(), self.sieve:costs():get()
end

---@param rows integer[]
---@return {points: number[][], values: number[][], violations: number[]}
function Archive:read(rows)
  local numbers, found =
    array.new({ values = rows, type = "integer", device = self.site.device }), {}
  for _, name in ipairs(PARTS) do
    found[name] = self.state.pool[name]:gather(numbers)
  end
  numbers:free()
  return found
end

---@return ea.FrontState # with only the rows in use, for a checkpoint
function Archive:save()
  local state = self.state
  local pool = state.count > 0 and head_of(state.pool, state.count) or nil
  return { count = state.count, kept = state.kept, violation = state.violation, pool = pool }
end

---@param saved ea.FrontState whose arrays it copies
function Archive:restore(saved)
  if not saved.pool then return end
  self:reserve(saved.pool, saved.count)
  self:copy(saved.pool, self.state.pool, 0)
  self.state.count, self.state.kept, self.state.violation = saved.count, saved.kept, saved.violation
end

function Archive:free()
  free_pool(self.state.pool)
  free_pool(self.spare)
  self.sieve:free()
  self.signs:free()
end

return archive
