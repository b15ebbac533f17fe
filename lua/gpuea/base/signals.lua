-- Holding Ctrl-C and SIGTERM back, so that a search ends between two steps, where it can be saved.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")

local signals = {}

local depth = 0

function signals.hold()
  depth = depth + 1
  if depth == 1 then core.hold_signals() end
end

---@return "interrupted"|"terminated"|nil
function signals.pending() return depth > 0 and core.held_signal() or nil end

---A signal becomes the script's exit status.
---@param signal string|false|nil
local function note(signal)
  context.interrupted = context.interrupted or signal == "interrupted"
  context.terminated = context.terminated or signal == "terminated"
end

function signals.release()
  depth = depth - 1
  note(depth == 0 and core.release_signals())
end

---Raises the error of Ctrl-C on all ranks if any of them holds a signal. All ranks must call it.
function signals.heed()
  if cluster.first(signals.pending()) then core.interrupt() end
end

---All ranks call this in place of `release`. If any has had a signal they all go on holding, since
---the launcher may yet signal the others, and that must not end them before the results are out.
---@return boolean # whether any has had one
function signals.settle()
  local signal = cluster.first(signals.pending())
  note(signal)
  if not signal then signals.release() end
  return signal ~= nil
end

---For a context that goes on after a chunk, whose error may have come before a release.
---@return boolean # whether Ctrl-C had cut some work short
function signals.reset()
  while depth > 0 do
    signals.release()
  end
  local interrupted = context.interrupted
  context.interrupted = false
  return interrupted
end

return signals
