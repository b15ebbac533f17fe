-- Where the objective's values come from: compiled code on a device, LuaJIT, or other processes.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local object = require("gpuea.base.object")
local objective = require("gpuea.optim.objective")
local output = require("gpuea.base.output")
local population = require("gpuea.optim.population")
local session = require("gpuea.base.session")
local signals = require("gpuea.base.signals")
local tables = require("gpuea.base.tables")

local values = {}

local MOST_GENES = 2 ^ 20 -- that go to a device at a time
local MOST_POINTS = 4096

---@class ea.Values
---@field of fun(points: number[][], round: integer): number[]? nothing if a signal came first
---@field close fun()
---@field failures? integer
---@field cause? string of the first failure

---@param t ea.Task
---@return ea.Values
local function of_command(t)
  local workers, self = core.workers(t.command, t.workers or session.threads, t.timeout or 0), {}
  function self.of(points)
    local list, failures, cause = core.work(workers, points, t.dim)
    self.cause = self.cause or list and failures > 0 and cause or nil
    self.failures = failures or self.failures
    return list
  end
  function self.close() core.free(workers) end
  return self
end

---@param f function
---@return ea.Values
local function of_luajit(f)
  local function of(points)
    local list = {}
    for i, x in ipairs(points) do
      if signals.pending() then return nil end
      list[i] = objective.expect_number(f, f(tables.copy_list(x), #x), "the objective")
    end
    return list
  end
  return { of = of, close = function() end }
end

---@param t ea.Task
---@param on ea.Device
---@return ea.Values
local function of_device(t, on)
  local size = math.max(1, math.min(MOST_POINTS, math.floor(MOST_GENES / t.dim)))
  local plain = population.new(t.problem, { size = size, device = on, seed = t.seed })
  local state = object.state(plain, population.class, t.caller)
  local function of(points, round)
    local list = {}
    for first = 1, #points, size do
      local some = #points <= size and points
        or table.move(points, first, math.min(first + size - 1, #points), 1, {})
      table.move(core.try_points(state.handle, some, round + first * 2 ^ 20), 1, #some, first, list)
    end
    if state.check then state.check() end
    device.raise_faults(on)
    return list
  end
  return { of = of, close = function() plain:free() end }
end

---Each rank finds the values of its share of the points.
---@param own ea.Values
---@return ea.Values
local function dealt(own)
  local self = { close = own.close }
  function self.of(points, round)
    local before, count = cluster.share(#points)
    local mine = table.move(points, before + 1, before + count, 1, {})
    local lists, whole = {}, true
    self.failures = nil
    local list = own.of(mine, round)
    local all = cluster.gather({ list = list, failures = own.failures, cause = own.cause })
    for r, each in ipairs(all) do
      self.cause = self.cause or each.cause
      lists[r], whole = each.list, whole and each.list ~= nil
      self.failures = each.failures and (self.failures or 0) + each.failures or self.failures
    end
    return whole and tables.joined(lists) or nil
  end
  return self
end

---Gives a notice of the first failure, whichever rank had it.
---@param source ea.Values
---@return ea.Values
local function announcing(source)
  local of = source.of
  function source.of(points, round)
    local told = source.cause
    local list = of(points, round)
    if source.cause and not told then
      output.notice(source.cause .. "; such a point counts as NaN, and the worker is replaced")
    end
    return list
  end
  return source
end

---@param t ea.Task
---@param on ea.Device
---@param compiled boolean
---@return ea.Values
function values.open(t, on, compiled)
  if compiled then return of_device(t, on) end
  local own = t.command and of_command(t) or of_luajit(t.spec.f)
  return announcing(cluster.ranks() > 1 and dealt(own) or own)
end

return values
