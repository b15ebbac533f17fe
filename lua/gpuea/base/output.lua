-- What a run produces: results, progress, notices and files. Nothing is printed here.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")

local output = {}

local REDRAW_SECONDS = 0.1

local shown_at = -math.huge
local unwritten = {} ---@type table<string, string?> by path: why

---@class (private) ea.Sink
---@field notice fun(message: string)
---@field progress fun(format: string, ...: any)
---@field clear_progress fun()
---@field result fun(record: table<string, any>, text: string)

local function drop() end

---Where messages go. The command line puts its terminal here, and the C interface its callbacks.
---@type ea.Sink
output.sink = { notice = drop, progress = drop, clear_progress = drop, result = drop }

function output.clear_progress() output.sink.clear_progress() end

---Shows a line that the next one replaces. It appears on a terminal only.
---@param format string as for `string.format`
---@param ... any
function output.progress(format, ...)
  if context.quiet or cluster.rank > 0 or core.now() < shown_at + REDRAW_SECONDS then return end
  shown_at = core.now()
  output.sink.progress(format, ...)
end

---Tells the user something that is not the result, unless `--quiet` is set.
---@param message string
function output.notice(message)
  schema.argument({ "message", "string" }, message, "notice")
  if not context.quiet and cluster.rank == 0 then output.sink.notice(message) end
end

---Prints a script's result: the record under `--json`, and else the text.
---@param record table<string, any>
---@param text string
function output.result(record, text)
  schema.argument({ "text", "string" }, text, "result")
  output.sink.result(record, text)
end

---Writes a file whole, or leaves the old one as it was. Only one rank does.
---@param path string
---@param content? string with none, it only fails now if writing would
function output.write_file(path, content)
  if cluster.writes() then core.replace_file(path, content) end
end

---Calls `write_it`, whose failure does not end the script, as the result is worth more than a file.
---The failure is reported at the end, unless a later try succeeds.
---@param path string
---@param write_it fun()
---@return boolean written
function output.try_writing(path, write_it)
  local written, problem = pcall(write_it)
  if not (written or unwritten[path]) then output.notice("going on without saving " .. path) end
  unwritten[path] = not written and tostring(problem) or nil
  return written
end

---@return string[] # why each file could not be written, since the last call
function output.take_unwritten()
  local problems = {}
  for i, path in ipairs(tables.sorted_keys(unwritten)) do
    problems[i] = unwritten[path]
  end
  unwritten = {}
  return problems
end

return output
