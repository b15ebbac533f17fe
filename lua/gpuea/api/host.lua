-- What surrounds each call of a program that embeds the engine. src/api/gpuea.c calls it.
local context = require("gpuea.base.context")
local ea = require("gpuea")
local errors = require("gpuea.base.errors")
local json = require("gpuea.base.json")
local output = require("gpuea.base.output")
local signals = require("gpuea.base.signals")
local unfinished = require("gpuea.optim.unfinished")

local host = {}

---@param send fun(kind: "notice"|"progress"|"text"|"json", text: string) calls the host's callback
function host.start(send)
  rawset(_G, "ea", ea)
  local sink = output.sink
  function sink.notice(message) send("notice", message) end
  function sink.progress(format, ...) send("progress", string.format(format, ...)) end
  function sink.result(record, text)
    send("text", text)
    send("json", json.encode(record))
  end
end

---@param source string
---@param name string?
---@param argument any
---@return any
function host.run(source, name, argument)
  name = name or "chunk"
  local chunk, problem = load(source, "=" .. name, "t")
  if not chunk then error(problem, 0) end
  local ok, result = pcall(chunk, argument)
  if ok then return result end
  local own = type(result) == "string" and result:sub(1, #name + 1) == name .. ":"
  if own then errors.note("other", result) end
  error(result, 0)
end

---Undoes whatever an error or a cancellation left half done.
---@return boolean cancelled even though the chunk may have gone on to its end
---@return string? problem with a file that could not be written
function host.finish() return signals.reset(), output.take_unwritten()[1] end

---Frees what its last user has left, for a host that keeps the context for another.
function host.sweep()
  unfinished.forget()
  collectgarbage()
  collectgarbage() -- for what only a weak table held during the first cycle
end

---The next user may be on a thread where OpenMP has another limit.
function host.reuse() context.threads = context.default_threads() end

return host
