-- How a search went, in a bounded number of entries. They are taken on a ladder of evaluation
-- counts whose rungs grow geometrically, since most happens early and the end is not known. The
-- ladder alone decides, so a history does not depend on where a search was paused.
local tables = require("gpuea.base.tables")

local history = {}

local MOST_ENTRIES = 200
local FIRST_RUNGS = 32 -- for each doubling of the evaluations

---Plain data, which a checkpoint holds.
---@class ea.History
---@field entries {evaluations: integer}[]
---@field rungs number for each doubling
---@field due number the evaluations at which to take the next entry

---@return ea.History
function history.new() return { entries = {}, rungs = FIRST_RUNGS, due = 1 } end

---@param evaluations integer at least 1
---@param rungs number
---@return number # the first rung above
local function next_rung(evaluations, rungs)
  local _, exponent = math.frexp(evaluations)
  local spacing = 2 ^ (exponent - 1) / rungs
  return (math.floor(evaluations / spacing) + 1) * spacing
end

---Drops every other rung.
---@param h ea.History
local function thin(h)
  local kept, due = {}, 1
  h.rungs = h.rungs / 2
  for _, entry in ipairs(h.entries) do
    if entry.evaluations >= due then
      kept[#kept + 1], due = entry, next_rung(entry.evaluations, h.rungs)
    end
  end
  h.entries = kept
end

---@param h ea.History
---@param evaluations integer so far
---@param describe fun(): table? called only if an entry is due; nothing while there is no best
function history.note(h, evaluations, describe)
  if evaluations < h.due then return end
  local entry = describe()
  if entry then
    entry.evaluations, h.entries[#h.entries + 1] = evaluations, entry
  end
  if #h.entries >= MOST_ENTRIES then thin(h) end
  h.due = next_rung(evaluations, h.rungs)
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
---@param last? table how things stand now
---@return table[] # a copy, which ends with that
function history.list(h, evaluations, last)
  local list = {}
  for k, entry in ipairs(h.entries) do
    list[k] = tables.copy(entry)
  end
  if last then
    if list[1] and list[#list].evaluations == evaluations then list[#list] = nil end
    last.evaluations, list[#list + 1] = evaluations, last
  end
  return list
end

return history
