-- A sequence records calls that queue work on a device, so that they can be replayed.
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")

local sequence = {}

---@class ea.Sequence
local Sequence = object.class("a sequence")

---@class ea.Step
---@field run fun()
---@field arrays? ea.Array[] if all that it does is to launch kernels on these
---@field counter? {calls: integer, calls_a_replay: integer?} that keys its random numbers

-- Making a graph costs as much as a hundred launches or so.
local STEPS_A_GRAPH, MAX_STEPS, LEAST_REPLAYS = 32, 64, 8

---Takes a step now, or notes it for later.
---@param run fun()
---@param arrays? ea.Array[]
---@param counter? table
function sequence.step(run, arrays, counter)
  if not device.recording then return run() end
  device.recording[#device.recording + 1] = { run = run, arrays = arrays, counter = counter }
end

---Calls `work`, noting the kernels and other queued calls in it instead of running them.
---@param work fun()
---@return ea.Sequence
function sequence.record(work)
  schema.argument({ "work", "function" }, work, "record")
  local steps, outer = {}, device.recording
  device.recording = steps
  local done, failure = xpcall(work, errors.remember_place)
  device.recording = outer
  if not done then error(failure, 0) end
  return object.new(Sequence, {}, { steps = steps })
end

---@param steps ea.Step[]
---@param times integer
local function take(steps, times)
  for _ = 1, times do
    for _, step in ipairs(steps) do
      step.run()
    end
  end
end

---Views of a population cannot be in a graph, as the host must track what happens to them.
---@param steps ea.Step[]
---@return ea.Device? # the card that can replay them all from a graph
local function card_for(steps)
  local card
  for _, step in ipairs(steps) do
    if not step.arrays then return nil end
    for _, array in ipairs(step.arrays) do
      local state = object.state(array, object.class_of(array) or {}, "run")
      if state.set or state.device.name == "cpu" or card and card ~= state.device then
        return nil
      end
      card = state.device
    end
  end
  return card
end

---@param steps ea.Step[]
---@param card ea.Device
---@param passes integer over the steps, in one replay of the graph
---@param replays integer
local function replay(steps, card, passes, replays)
  local calls = {}
  for _, step in ipairs(steps) do
    if step.counter then calls[step.counter] = (calls[step.counter] or 0) + passes end
  end
  device.raise_faults(card)
  for counter, each in pairs(calls) do
    counter.calls_a_replay = each
  end
  local done, failure = pcall(
    core.replay,
    device.handle(card),
    function() take(steps, passes) end,
    replays
  )
  for counter, each in pairs(calls) do
    counter.calls, counter.calls_a_replay = counter.calls + each * (replays - 1), nil
  end
  if not done then error(failure, 0) end
end

---Replays it, with fresh random draws each time.
---@param times? integer 1 if not given
function Sequence:run(times)
  local steps = object.state(self, Sequence, "run").steps
  times = schema.argument({ "times", "integer", min = 0 }, times or 1, "run")
  if times == 0 or not steps[1] then return end
  sequence.step(function()
    take(steps, 1) -- which builds the kernels, and brings the arrays together
    local passes = math.ceil(STEPS_A_GRAPH / #steps)
    local replays = math.floor((times - 1) / passes)
    local card = replays >= LEAST_REPLAYS and #steps <= MAX_STEPS and card_for(steps)
    if card then replay(steps, card, passes, replays) end
    take(steps, times - 1 - (card and replays * passes or 0))
  end)
end

function Sequence:__tostring()
  return "a sequence of " .. #object.state(self, Sequence, "tostring").steps .. " calls"
end

return sequence
