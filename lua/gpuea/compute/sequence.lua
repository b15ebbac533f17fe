-- A sequence records calls that queue work on a device, so that they can be replayed.
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")

local sequence = {}

---@class ea.Sequence
local Sequence = object.class("a sequence")

---A counter keys the random numbers of some calls. A graph makes calls that the host does not see.
---@class ea.Counter
---@field calls integer
---@field calls_a_replay? integer in the graph that is being recorded
---@field adjust? fun(calls: integer) is told what is added to `calls` afterwards

---@class ea.StepTraits
---@field counters? ea.Counter[] one for each call
---@field heeds_latch? boolean its kernels change nothing once `ea_has_stopped`: see replay.h
---@field device? ea.Device where it runs, if its arrays do not say
---@field preparers? (fun(): ea.Prepared)[] for calls of users' kernels, which the next may join

---@class ea.Step: ea.StepTraits
---@field run fun()
---@field arrays? ea.Array[] if all that it does is to launch kernels on these

---@type ea.Option[]
local RUN_OPTIONS = {
  { "stop", "any", help = "a list on the device: a pass that leaves its first item not 0 is last" },
}

-- Making a graph costs as much as a hundred launches or so.
local CALLS_A_GRAPH, MAX_CALLS, LEAST_REPLAYS = 32, 64, 8
-- Faults are raised this often, or one that kept a flag from being set would never be seen.
local MAX_REPLAYS = 1024

---Takes a step now, or notes it for later.
---@param run fun()
---@param arrays? ea.Array[]
---@param traits? ea.StepTraits
function sequence.step(run, arrays, traits)
  if not device.recording then return run() end
  table.insert(device.recording, tables.copy(traits or {}, { run = run, arrays = arrays }))
end

---Calls `work`, noting the kernels and other queued calls in it instead of running them.
---@param work fun()
---@return ea.Sequence
function sequence.record(work)
  schema.argument({ "work", "function" }, work, "record")
  local steps, outer, calls = {}, device.recording, 0
  device.recording = steps
  local done, failure = xpcall(work, errors.remember_place)
  device.recording = outer
  if not done then error(failure, 0) end
  for _, step in ipairs(steps) do
    calls = calls + (step.counters and #step.counters or 1)
  end
  return object.new(Sequence, {}, { steps = steps, calls = calls })
end

---@param array any
---@param caller string
---@return ea.ArrayState
local function state_of(array, caller)
  return object.state(array, object.classes["an array"], caller) -- array.lua requires this module
end

---@param steps ea.Step[]
local function take(steps)
  for k = 1, #steps do
    steps[k].run()
  end
end

---@param steps ea.Step[]
---@param flag? ea.Array
---@return ea.Device? # the card that can go through many passes without the host
local function card_for(steps, flag)
  local devices = { flag and flag.device }
  for _, step in ipairs(steps) do
    if not step.arrays or flag and not step.heeds_latch then return nil end
    devices[#devices + 1] = step.device
    for _, array in ipairs(step.arrays) do
      devices[#devices + 1] = state_of(array, "run").device
    end
  end
  local card = steps[1] and devices[1]
  local scattered = tables.any(devices, function(other) return other ~= card end)
  return card and not scattered and card.name ~= "cpu" and card or nil
end

---@param steps ea.Step[]
---@param passes integer in one replay
---@return fun(made: integer) # sets the counters to where that many passes from now leave them
local function hold_counters(steps, passes)
  local each, before = {}, {}
  for _, step in ipairs(steps) do
    for _, counter in ipairs(step.counters or {}) do
      each[counter], before[counter] = (each[counter] or 0) + 1, counter.calls
      counter.calls_a_replay = each[counter] * passes
    end
  end
  return function(made)
    for counter, calls in pairs(each) do
      local missed = before[counter] + calls * made - counter.calls
      counter.calls = counter.calls + missed
      if counter.adjust then counter.adjust(missed) end
    end
  end
end

---@param steps ea.Step[]
---@param card ea.Device
---@param passes integer over the steps, in one replay
---@param replays integer more than one makes a graph
---@param flag? ea.Array
---@return integer made the passes that had an effect
---@return boolean stopped
local function replay(steps, card, passes, replays, flag)
  local function launch()
    for _ = 1, passes do
      take(steps)
      if flag then core.end_pass(state_of(flag, "run").handle) end
    end
  end
  device.raise_faults(card)
  local set_counters = hold_counters(steps, passes)
  local done, failure = pcall(core.replay, device.handle(card), launch, replays, flag ~= nil)
  local graphs, counted, stopped = replays, 0, false
  if flag or not done then
    graphs, counted, stopped = core.replay_progress(device.handle(card))
  end
  local made = flag and counted or graphs * passes
  set_counters(made)
  if not done then error(failure, 0) end
  return made, stopped
end

---@param state {steps: ea.Step[], calls: integer}
---@param card ea.Device
---@param times integer
---@param flag? ea.Array
---@return integer made
local function run_on_card(state, card, times, flag)
  local passes, made, stopped = math.ceil(CALLS_A_GRAPH / state.calls), 0, false
  while made < times and not stopped do
    local more, replays = 1, math.min(math.floor((times - made) / passes), MAX_REPLAYS)
    if replays >= LEAST_REPLAYS and state.calls <= MAX_CALLS then
      more, stopped = replay(state.steps, card, passes, replays, flag)
    elseif flag then
      more, stopped = replay(state.steps, card, math.min(passes, times - made), 1, flag)
    else
      take(state.steps)
    end
    made = made + more
  end
  if flag then device.raise_faults(card) end
  return made
end

---One pass brings the arrays together, if they are apart. One more on the card builds the kernels,
---reserves their memory, and leaves populations in the state that every later pass starts from.
---@param state {steps: ea.Step[], calls: integer}
---@param times integer
---@param flag? ea.Array
---@return integer made
local function run(state, times, flag)
  for made = 1, times do
    local card = made <= 2 and made < times and card_for(state.steps, flag)
    take(state.steps)
    if flag and flag:get()[1] ~= 0 then return made end
    if card then return made + run_on_card(state, card, times - made, flag) end
  end
  return times
end

---Replays it, with fresh random draws each time.
---@param times? number the most passes to make, or 1 if not given. With `stop` it may be math.huge
---@param options? {stop: ea.Array?}
---@return integer? passes that were made, or nil within a recording
function Sequence:run(times, options)
  local state = object.state(self, Sequence, "run")
  local flag = options ~= nil and schema.apply(RUN_OPTIONS, options, "run").stop or nil
  local unlimited = flag and times == math.huge
  times = unlimited and times or schema.argument({ "times", "integer", min = 0 }, times or 1, "run")
  if flag ~= nil and state_of(flag, "run: stop").columns then
    errors.fail("run: stop: expected a list, got a table of %s", flag)
  end
  if device.recording then
    return sequence.step(function() run(state, times, flag) end)
  end
  return (state.steps[1] or flag) and run(state, times, flag) or times
end

function Sequence:__tostring()
  return "a sequence of " .. object.state(self, Sequence, "tostring").calls .. " calls"
end

return sequence
