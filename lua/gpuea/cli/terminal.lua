-- The command line's sink: results go to standard output, progress and notices to standard error.
local context = require("gpuea.base.context")
local json = require("gpuea.base.json")
local process = require("gpuea.cli.process")

---@class (private) ea.Terminal: ea.Sink
local terminal = {}

local showing = false -- whether a progress line is on the terminal
local write = io.stderr.write -- as it is before `guard_progress`

function terminal.clear_progress()
  if showing then write(io.stderr, "\r\27[K") end
  showing = false
end

---Makes Lua's own ways of writing take the progress line off the terminal first.
function terminal.guard_progress()
  if not process.terminal_width(2) then return end
  for library, name in pairs({ [_G] = "print", [io] = "write" }) do
    local plain = library[name]
    library[name] = function(...)
      terminal.clear_progress()
      return plain(...)
    end
  end
  getmetatable(io.stderr).__index.write = function(file, ...)
    if file == io.stdout or file == io.stderr then terminal.clear_progress() end
    return write(file, ...)
  end
end

function terminal.progress(format, ...)
  local width = process.terminal_width(2)
  if not width then return end
  write(io.stderr, "\r", string.format(format, ...):sub(1, width - 1), "\27[K")
  showing = true
end

function terminal.notice(message)
  terminal.clear_progress()
  io.stderr:write("gpuea: ", message, "\n")
end

function terminal.result(record, text)
  terminal.clear_progress()
  print(context.json and json.encode(record) or text)
end

return terminal
