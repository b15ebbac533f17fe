-- The part of `auto` for a discrete genome. The memetic method has the whole search, unless the
-- genes behave as quantities, where the methods for real variables see much that it cannot. A probe
-- finds that out: of three values in a row, a quantity's middle one tends to have the middle cost.
local frugal = require("gpuea.base.lazy").module("gpuea.optim.methods.frugal")
local memetic = require("gpuea.optim.methods.memetic")
local tables = require("gpuea.base.tables")

local auto_discrete = {}

local TRIPLES = 16
local ORDERED_SHARE = 0.6 -- of the triples. Labels give a third
local LEAST_BUDGET = 500 -- for the probe to be worth its evaluations
local QUANTITY_SHARE, LABEL_SHARE = 0.25, 4 -- of the evaluations, as in auto.lua
local FIRST_TURN = 500 -- evaluations for each variable

---@param choice ea.Choice
---@return boolean
local function is_name(choice) return type(choice) ~= "number" end

---@param run ea.Run
---@return integer[] # the variables that have three values or more, all of them numbers
---@return boolean # whether another has as many choices, which are names
local function candidates(run)
  local shape, space, found, has_names = assert(run.genome), run.task.space, {}, false
  for j = 1, shape.kind == "integers" and run.dim or 0 do
    local is_wide = shape.upper[j] - shape.lower[j] >= 2
    local is_named = tables.any(space and space.variables[j].choices or {}, is_name)
    found[#found + 1] = is_wide and not is_named and j or nil
    has_names = has_names or is_wide and is_named
  end
  return found, has_names
end

function auto_discrete.ask(_, run)
  local shape, points, list = assert(run.genome), {}, candidates(run)
  for k = 1, TRIPLES do
    local draws, x = run:random(run.dim + 1), {}
    local varied = list[math.ceil(draws[run.dim + 1] * #list)]
    for j = 1, run.dim do
      local values = shape.upper[j] - shape.lower[j] + (j == varied and -1 or 1)
      x[j] = shape.lower[j] + math.floor(draws[j] * values)
    end
    for step = 0, 2 do
      points[3 * k - 2 + step] = tables.copy(x, { [varied] = x[varied] + step })
    end
  end
  return points
end

function auto_discrete.tell(s, run, _, costs)
  local ordered, telling = 0, 0
  for k = 1, #costs, 3 do
    local a, b, c = costs[k], costs[k + 1], costs[k + 2]
    ordered = ordered + ((a < b and b < c or a > b and b > c) and 1 or 0)
    telling = telling + ((a ~= b or b ~= c) and 1 or 0)
  end
  s.done, run.state.memory.quantities = true, ordered >= ORDERED_SHARE * telling
end

---@param t ea.Task
---@return boolean # whether the options ask for methods that take the genes as real numbers
local function wants_reals(t) return t.noisy or next(t.given) ~= nil end

---@param run ea.Run
---@return table? # a turn of the memetic method among those of the others
function auto_discrete.turn(run)
  local memory = run.state.memory
  memory.memetic_turn = 2 * (memory.memetic_turn or FIRST_TURN / 2)
  local state = memetic.new(run, memory.memetic_turn * run.dim)
  state.side_by_side = run.device.name ~= "cpu" and state.walkers.rows or nil
  return state
end

---@param run ea.Run
---@return number # that of the memetic method, where it takes turns with the others
function auto_discrete.share(run)
  return wants_reals(run.task) and 0 or candidates(run)[1] and QUANTITY_SHARE or LABEL_SHARE
end

---Equalities need the driver's repairs, which only those other methods have.
---@param run ea.Run
---@return table? # the next stage; nil if the schedule for real variables is to choose it
function auto_discrete.start(run)
  local t, memory = run.task, run.state.memory
  if t.permutation or t.moves then return memetic.new(run) end
  if wants_reals(t) or t.equalities[1] then return nil end
  local numbers, has_names = candidates(run)
  local suits_surrogate = t.costly and (numbers[1] or not has_names)
  if (suits_surrogate or memory.frugal) and frugal.applies(run) then return nil end
  if memory.quantities == false or not numbers[1] then return memetic.new(run) end
  local is_due = memory.turns
    and memory.quantities == nil
    and run:evaluations_left() >= LEAST_BUDGET
  return is_due and { method = "auto_discrete" } or nil
end

return auto_discrete
