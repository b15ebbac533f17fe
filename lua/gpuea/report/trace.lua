-- Watching an optimiser for its report: the best value, and how far apart its islands are.
local algorithms = require("gpuea.optim.algorithms")
local history = require("gpuea.optim.history")
local object = require("gpuea.base.object")

local trace = {}

---@class ea.TraceEntry: ea.HistoryEntry
---@field spread? number[] of the islands' best values: least, quartiles and greatest

---@class ea.ReportedSearch
---@field options table<string, any> the script's
---@field problem? ea.Problem
---@field device? ea.Device
---@field history? ea.HistoryEntry[]
---@field spreads? ea.TraceEntry[]
---@field implied? table<string, any> options that were not given, and that a repeat may need
---@field trace? ea.History

trace.new = history.new

---@param algorithm ea.Algorithm
---@return integer # of one island
local function island_size(algorithm)
  return object.state(algorithm, algorithms.class, "report").island_size
end

---@param algorithm ea.Algorithm
---@return number[]? # nothing without islands. Those with no finite value are left out
local function spread_of(algorithm)
  local size, sign = island_size(algorithm), algorithm.problem.maximize and -1 or 1
  if size == algorithm.size then return nil end
  local fitness, bests, spread = algorithm:fitness(), {}, {}
  for first = 1, #fitness, size do
    local least = math.huge
    for i = first, first + size - 1 do
      if sign * fitness[i] < least then least = sign * fitness[i] end
    end
    if least - least == 0 then bests[#bests + 1] = sign * least end
  end
  table.sort(bests)
  for quarter = 0, 4 do
    spread[quarter + 1] = bests[math.floor((#bests - 1) * quarter / 4 + 1.5)]
  end
  return spread[1] and spread
end

---@param algorithm ea.Algorithm
---@return table?
local function entry_of(algorithm)
  local best = algorithm:best()
  return best and { best = best, spread = spread_of(algorithm) }
end

---Cuts a search's steps wherever an entry is due. Its limits are still checked only between whole
---steps, so it ends as it would with no report.
---@param h ea.History
---@param algorithm ea.Algorithm
---@param next_step fun(): integer?
---@return fun(): integer?
function trace.follow(h, algorithm, next_step)
  local left = 0
  return function()
    local _, evaluations = algorithm:progress()
    history.note(h, evaluations, function() return entry_of(algorithm) end)
    if left == 0 then left = next_step() or 0 end
    if left == 0 then return nil end
    local piece = math.min(left, history.generations_left(h, evaluations, algorithm.size))
    left = left - piece
    return piece
  end
end

---@param state table of an `ea.Search` that has ended
---@return ea.ReportedSearch
function trace.outcome(state)
  local algorithm, options = state.algorithm, state.values
  if not options.report then return { options = options } end
  local entries =
    history.list(state.trace or history.new(), select(2, algorithm:progress()), entry_of(algorithm))
  return {
    options = options,
    problem = algorithm.problem,
    device = algorithm.device,
    history = entries,
    spreads = entries,
    implied = { check_every = options.log and state.step }, -- which a log changes
  }
end

---Follows each step of `ea.minimize`. Its islands hold the objective's own values only when they
---run compiled generations.
---@param reported ea.ReportedSearch
---@param run ea.Run
function trace.watch(reported, run)
  local t, algorithm = run.task, run.fused and run.live and run.live.algorithm
  reported.problem, reported.device, reported.trace =
    t.problem, run.device, reported.trace or history.new()
  reported.implied = { evaluations = t.evaluations } -- which plans go by
  if algorithm then
    history.note(reported.trace, run.state.evaluations, function() return entry_of(algorithm) end)
    reported.spreads = reported.trace.entries
  end
end

return trace
