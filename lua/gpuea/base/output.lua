-- What a script says: results on standard output, progress and notices on standard error.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local json = require("gpuea.base.json")
local schema = require("gpuea.base.schema")
local session = require("gpuea.base.session")
local tables = require("gpuea.base.tables")

local output = {}

local REDRAW_SECONDS = 0.1

local drawn_at, showing = -math.huge, false
local unwritten = {} ---@type table<string, string?> by path: why
local write = io.stderr.write -- as it is before `guard_progress`

---Takes the progress line off the terminal.
function output.clear_progress()
  if showing then write(io.stderr, "\r\27[K") end
  showing = false
end

---Makes Lua's own ways of writing take the progress line off the terminal first.
function output.guard_progress()
  if not core.terminal_width(2) then return end
  for library, name in pairs({ [_G] = "print", [io] = "write" }) do
    local plain = library[name]
    library[name] = function(...)
      output.clear_progress()
      return plain(...)
    end
  end
  getmetatable(io.stderr).__index.write = function(file, ...)
    if file == io.stdout or file == io.stderr then output.clear_progress() end
    return write(file, ...)
  end
end

---Shows a line that the next one replaces. It appears on a terminal only.
---@param format string as for `string.format`
---@param ... any
function output.progress(format, ...)
  if session.quiet or cluster.rank > 0 or core.now() < drawn_at + REDRAW_SECONDS then return end
  drawn_at = core.now()
  local width = core.terminal_width(2)
  if not width then return end
  write(io.stderr, "\r", string.format(format, ...):sub(1, width - 1), "\27[K")
  showing = true
end

---Tells the user something that is not the result, unless `--quiet` is set.
---@param message string
function output.notice(message)
  schema.argument({ "message", "string" }, message, "notice")
  if session.quiet or cluster.rank > 0 then return end
  output.clear_progress()
  io.stderr:write("gpuea: ", message, "\n")
end

---Prints a script's result: the record under `--json`, and else the text.
---@param record table<string, any>
---@param text string
function output.result(record, text)
  schema.argument({ "text", "string" }, text, "result")
  output.clear_progress()
  print(session.json and json.encode(record) or text)
end

---Writes a file whole, or leaves the old one as it was. Only one rank does.
---@param path string
---@param content? string with none, it only fails now if writing would
function output.write_file(path, content)
  if cluster.writes() then core.replace_file(path, content) end
end

---Calls `write_it`, whose failure does not end the script, as the result is worth more than a file.
---It is told at the end, unless a later try succeeds.
---@param path string
---@param write_it fun()
---@return boolean written
function output.try_writing(path, write_it)
  local written, problem = pcall(write_it)
  if not (written or unwritten[path]) then output.notice("going on without saving " .. path) end
  unwritten[path] = not written and tostring(problem) or nil
  return written
end

---Says which files could not be written, after all that the script has printed.
---@return boolean # whether there are any
function output.tell_unwritten()
  if not next(unwritten) then return false end
  io.stdout:flush()
  for _, path in ipairs(tables.sorted_keys(unwritten)) do
    io.stderr:write("gpuea: ", unwritten[path], "\n")
  end
  return true
end

return output
