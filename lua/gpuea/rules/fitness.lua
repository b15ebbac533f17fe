-- Runs a user's fitness for rules, as a compiled kernel if possible and otherwise in LuaJIT.
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local kernel = require("gpuea.compute.kernel")
local program = require("gpuea.compute.program")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local rule_fitness = {}

---@param fitness fun(score: ea.Score): number
---@param at table<string, number> the columns of a rule's record, which holds its class and counts
---@param classes string[]
---@return function
local function for_each_slot(fitness, at, classes)
  return function(i, heads, values)
    local head, value = heads[i], math.huge
    if head[at.class_id] >= 0 then
      value = fitness({
        class = classes[head[at.class_id] + 1],
        matched = head[at.matched] * at.rows_a_unit,
        correct = head[at.correct] * at.rows_a_unit,
        positives = head[at.positives] * at.rows_a_unit,
        conditions = head[at.conditions],
        length = head[at.length] % 2 ^ 32 / at.whole_length,
      })
      assert(value and value ~= true, "fitness: expected it to return a number")
    end
    values[i] = value < math.huge and value or math.huge
  end
end

---@param fitness fun(score: ea.Score): number
---@param handle ea.Handle
---@return number[]
local function interpret(fitness, handle)
  local values = {}
  for slot, score in ipairs(core.slot_scores(handle)) do
    local value = math.huge
    if score then value = fitness(score) end
    if type(value) ~= "number" then
      errors.fail("fitness: expected it to return a number, got %s", text.show(value))
    end
    values[slot] = value == value and value or math.huge
  end
  return values
end

---Freezes what the function captures. NaN counts as the worst fitness.
---@param fitness fun(score: ea.Score): number
---@param state {handle: ea.Handle, device: ea.Device, classes: string[], views: ea.Array[]?}
---@return fun(): true|number[] # gives each slot's fitness, or leaves it on the device
function rule_fitness.prepare(fitness, state)
  for _, view in ipairs(state.views or {}) do
    view:free()
  end
  local heads, values, at = core.rule_arrays(state.handle)
  local shape = { rows = at.rows, device = state.device }
  state.views = {
    array.wrap(tables.copy(shape, { handle = heads, columns = at.columns, type = "integer" })),
    array.wrap(tables.copy(shape, { handle = values, type = "fp64" })),
  }
  local launch, obstacle =
    kernel.literal(for_each_slot(fitness, at, state.classes), unpack(state.views))
  return function()
    if launch then return launch() or true end
    local interpreted = interpret(fitness, state.handle)
    program.notice_once(obstacle .. ", so LuaJIT runs the fitness")
    return interpreted
  end
end

return rule_fitness
