-- Errors are plain strings with no place in the library's own code; the runner adds the user's.
local core = require("gpuea.core")

local errors = {}

local MAX_PLACES = 8

local last_usage ---@type string?
local remembered = {} ---@type {message: any, places: string[]?}

---Raises an error about bad input or a misused function.
---@param format string
---@param ... any
function errors.fail(format, ...) error(format:format(...), 0) end

---@alias ea.ErrorKind "value"|"type"|"file"|"memory"|"device"|"other"

---Gives the next error its kind for a host program, if it has this text in it. Other errors are
---about a value, unless they speak of memory or end with the system's reason.
---@type fun(kind: ea.ErrorKind, message: string)
errors.note = core.note_cause

---As `fail`, for an error of another kind than a bad value.
---@param kind ea.ErrorKind
---@param format string
---@param ... any
function errors.fail_as(kind, format, ...)
  local message = format:format(...)
  errors.note(kind, message)
  error(message, 0)
end

---Raises an error about the command line, which ends a script with status 2.
---@param format string
---@param ... any
function errors.usage(format, ...)
  last_usage = format:format(...)
  error(last_usage, 0)
end

---@param message any
---@return boolean
function errors.is_usage(message) return message ~= nil and message == last_usage end

---@param source string a chunk's name
---@return boolean
local function is_users(source)
  local path = source:match("^@(.*)")
  return path ~= nil and not (path:match("^lua/gpuea/") and core.embedded(path))
end

---An error handler that notes which lines of the user's files were running.
---@param message any
---@return any message
function errors.remember_place(message)
  local raised_again = remembered.places and rawequal(remembered.message, message)
  if raised_again then return message end
  local places, level = {}, 2
  local frame = debug.getinfo(level, "Sl")
  while frame and #places < MAX_PLACES do
    if is_users(frame.source) then
      places[#places + 1] = frame.source:sub(2) .. ":" .. frame.currentline
    end
    level = level + 1
    frame = debug.getinfo(level, "Sl")
  end
  remembered = { message = message, places = places }
  return message
end

---The lines that were running when the last error was raised, innermost first.
---@return string[]
function errors.take_places()
  local places = remembered.places or {}
  remembered = {}
  return places
end

return errors
