-- Makes islands that are spread over the ranks look like one population. Each function wraps one of
-- the core's, and takes the population's state in place of its handle.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local tables = require("gpuea.base.tables")

local share = {}

---Finds the part of a range of individuals that this rank holds.
---@param state table
---@param first integer
---@param count integer
---@return integer from the first of those individuals that this rank has, by its own numbers
---@return integer own how many of them it has
---@return integer skipped how many of them come before
local function overlap(state, first, count)
  if not state.islands then return first, count, 0 end
  local before, own = cluster.share(state.islands)
  local size = state.size / state.islands
  local from, to =
    math.max(first - 1, before * size), math.min(first - 1 + count, (before + own) * size)
  if from >= to then return 1, 0, 0 end
  return from - before * size + 1, to - from, from - first + 1
end

---@param state table
---@return number? fitness
---@return number[]? genes
function share.best(state)
  local fitness, genes = core.best(state.handle)
  if not state.islands then return fitness, genes end
  local best, sign = {}, state.spec.maximize and -1 or 1
  for _, each in ipairs(cluster.gather({ fitness, genes })) do
    if each[1] and (not best[1] or sign * each[1] < sign * best[1]) then best = each end
  end
  return best[1], best[2]
end

---@param state table
---@param read fun(handle: ea.Handle, first: integer, count: integer): any[]
---@param first integer
---@param count integer
---@return any[]
function share.read(state, read, first, count)
  local from, own = overlap(state, first, count)
  local list = read(state.handle, from, own)
  return state.islands and tables.joined(cluster.gather(list)) or list
end

---@param state table
---@param write fun(handle: ea.Handle, first: integer, list: any[])
---@param first integer
---@param list any[]
function share.write(state, write, first, list)
  local from, own, skipped = overlap(state, first, #list)
  if #list == 0 then return end
  write(
    state.handle,
    from,
    own == #list and list or table.move(list, skipped + 1, skipped + own, 1, {})
  )
end

---@param state table
---@return table # the same on any number of ranks
function share.save(state)
  local saved = core.save_population(state.handle)
  local all = state.islands and cluster.gather(saved)
  for name, value in pairs(all and saved or {}) do
    local pieces = {}
    for r = 1, type(value) == "string" and #all or 0 do
      pieces[r] = all[r][name]
    end
    saved[name] = pieces[1] and table.concat(pieces) or value
  end
  return saved
end

---@param state table
---@param saved table
function share.restore(state, saved)
  local islands, kept = state.islands, {}
  if not islands then return core.restore_population(state.handle, saved) end
  local before, own = cluster.share(islands)
  for name, value in pairs(saved) do
    local each = type(value) == "string" and #value / islands
    kept[name] = each and value:sub(before * each + 1, (before + own) * each) or value
  end
  core.restore_population(state.handle, kept)
end

return share
