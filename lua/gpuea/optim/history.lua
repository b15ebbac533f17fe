-- The history of a search's best value, in a bounded number of entries. Entries are due at counts
-- of evaluations that grow geometrically, since most progress comes early and the end is not known.
-- Those counts are fixed, so a history does not depend on where a search was paused.
local tables = require("gpuea.base.tables")

local history = {}

local MOST_ENTRIES = 200
local FIRST_DENSITY = 32

---@class ea.HistoryEntry
---@field evaluations integer
---@field best number
---@field hypervolume? number in place of `best`, with several objectives
---@field violation? number while the best point is not feasible

---Plain data, which a checkpoint holds.
---@class ea.History
---@field entries {evaluations: integer}[]
---@field rungs number the entries for each doubling of the evaluations
---@field due number the evaluations at which to take the next entry

---@return ea.History
function history.new() return { entries = {}, rungs = FIRST_DENSITY, due = 1 } end

---@param evaluations integer at least 1
---@param rungs number
---@return number # the next count at which an entry is due
local function next_due(evaluations, rungs)
  local _, exponent = math.frexp(evaluations)
  local spacing = 2 ^ (exponent - 1) / rungs
  return (math.floor(evaluations / spacing) + 1) * spacing
end

---Halves the density of the entries.
---@param h ea.History
local function thin(h)
  local kept, due = {}, 1
  h.rungs = h.rungs / 2
  for _, entry in ipairs(h.entries) do
    if entry.evaluations >= due then
      kept[#kept + 1], due = entry, next_due(entry.evaluations, h.rungs)
    end
  end
  h.entries = kept
end

---@param best? {value: number?, violation: number}
---@return table?
function history.entry(best)
  return best and { best = best.value, violation = best.violation > 0 and best.violation or nil }
end

---@param cost number of a point in a problem without constraints
---@param sign 1|-1
---@return table?
function history.entry_at(cost, sign)
  if cost < math.huge then return { best = sign * cost + 0 } end
end

---@param h ea.History
---@param evaluations integer so far
---@param describe fun(...): table? makes an entry that is due, or gives nil if there is no best
---@param ... any its arguments
function history.note(h, evaluations, describe, ...)
  if evaluations < h.due then return end
  local entry = describe(...)
  if entry then
    entry.evaluations, h.entries[#h.entries + 1] = evaluations, entry
  end
  if #h.entries >= MOST_ENTRIES then thin(h) end
  h.due = next_due(evaluations, h.rungs)
end

---@param h ea.History
---@param evaluations integer so far
---@param size integer of a generation
---@return integer # generations until an entry is due
function history.generations_left(h, evaluations, size)
  return math.max(math.ceil((h.due - evaluations) / size), 1)
end

---@param h ea.History
---@param evaluations integer so far
---@param last? table an entry for the present
---@return table[] # a copy, which ends with that
function history.list(h, evaluations, last)
  local list = tables.map(h.entries, tables.copy)
  if last then
    if list[1] and list[#list].evaluations == evaluations then list[#list] = nil end
    last.evaluations, list[#list + 1] = evaluations, last
  end
  return list
end

return history
