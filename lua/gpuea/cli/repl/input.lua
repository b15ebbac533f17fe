-- Where the REPL's lines come from: the line editor on a terminal, and else plain standard input.
local complete = require("gpuea.cli.repl.complete")
local editor = require("gpuea.editor")
local history = require("gpuea.cli.repl.history")
local process = require("gpuea.cli.process")

local input = {}

---@class (private) ea.Input
---@field read fun(prompt: string, earlier: string): string? given the entry's earlier lines
---@field remember fun(entry: string)

---@return ea.Input
local function plain()
  local function read(prompt)
    if process.terminal_width(0) then io.stderr:write(prompt) end
    return io.stdin:read("*l")
  end
  return { read = read, remember = function() end }
end

---@return ea.Input
local function edited()
  local handle, latest = editor.open(history.MAX_ENTRIES), nil
  for _, entry in ipairs(history.read()) do
    editor.remember(handle, entry)
    latest = entry
  end
  local function read(prompt, earlier)
    return editor.read(
      handle,
      prompt,
      function(typed) return complete.at_end(earlier .. typed, process.terminal_width(1) or 80) end
    )
  end
  local function remember(entry)
    if entry == latest or not entry:find("%S") then return end
    latest = entry
    editor.remember(handle, entry)
    history.append(entry)
  end
  return { read = read, remember = remember }
end

---@return ea.Input
function input.open()
  return process.terminal_width(0) and process.terminal_width(1) and edited() or plain()
end

return input
