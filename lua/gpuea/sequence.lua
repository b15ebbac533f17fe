-- Calls that queue work on a device, recorded to be replayed.
local errors = require("gpuea.errors")
local object = require("gpuea.object")
local schema = require("gpuea.schema")

local sequence = {}

---@class ea.Sequence
local Sequence = object.class("a sequence")

local recording ---@type fun()[]?

---Takes a step now, or notes it for later.
---@param step fun()
function sequence.step(step)
  if not recording then return step() end
  recording[#recording + 1] = step
end

---@param caller string
function sequence.forbid(caller)
  if recording then
    errors.fail("%s: a recording cannot move values between Lua and the device", caller)
  end
end

---Calls `work`, noting the kernels and other queued calls in it instead of running them.
---@param work fun()
---@return ea.Sequence
function sequence.record(work)
  schema.argument({ "work", "function" }, work, "record")
  local steps, outer = {}, recording
  recording = steps
  local done, failure = xpcall(work, errors.remember_place)
  recording = outer
  if not done then error(failure, 0) end
  return object.new(Sequence, {}, { steps = steps })
end

---Replays it. Random draws are fresh each time.
---@param times? integer 1 if not given
function Sequence:run(times)
  local steps = object.state(self, Sequence, "run").steps
  times = schema.argument({ "times", "integer", min = 0 }, times or 1, "run")
  sequence.step(function()
    for _ = 1, steps[1] and times or 0 do
      for _, step in ipairs(steps) do
        step()
      end
    end
  end)
end

function Sequence:__tostring()
  return "a sequence of " .. #object.state(self, Sequence, "tostring").steps .. " calls"
end

return sequence
