-- Runs chunks for a program that embeds the engine. src/api/gpuea.c calls it.
local json = require("gpuea.base.json")
local output = require("gpuea.base.output")
local signals = require("gpuea.base.signals")

local host = {}

---@param source string
---@param name string?
---@param send fun(kind: "notice"|"progress"|"text"|"json", text: string) calls the host's callback
function host.run(source, name, send)
  local sink = output.sink
  function sink.notice(message) send("notice", message) end
  function sink.progress(format, ...) send("progress", string.format(format, ...)) end
  function sink.result(record, text)
    send("text", text)
    send("json", json.encode(record))
  end
  local chunk, problem = load(source, "=" .. (name or "chunk"), "t")
  if not chunk then error(problem, 0) end
  chunk()
end

---Undoes whatever an error or a cancellation left half done.
---@return boolean cancelled even though the chunk may have gone on to its end
---@return string? problem with a file that could not be written
function host.finish() return signals.reset(), output.take_unwritten()[1] end

return host
