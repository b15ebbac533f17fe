-- The file of past entries, one a line. Entries are appended, so REPLs that run at once lose none.
-- Whatever goes wrong with it costs only the history.
local core = require("gpuea.core")
local editor = require("gpuea.editor")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")

local history = { MAX_ENTRIES = 1000 }

local ESCAPES = { ["\\"] = "\\\\", ["\n"] = "\\n" }
local ESCAPED = { ["\\\\"] = "\\", ["\\n"] = "\n" }

---@param variable string
---@return string? # the XDG specification has relative paths ignored
local function folder_in(variable) return (os.getenv(variable) or ""):match("^/.*") end

local state = folder_in("XDG_STATE_HOME")
  or folder_in("HOME") and folder_in("HOME") .. "/.local/state"
local path = state and state .. "/gpuea/history"

---@return string[] entries the oldest first
function history.read()
  if not path then return {} end
  local lines, entries = text.matches(text_file.read_or_empty(path), "[^\n%z]+"), {}
  local first = math.max(#lines - history.MAX_ENTRIES + 1, 1)
  if first > history.MAX_ENTRIES then
    pcall(core.replace_file, path, table.concat(lines, "\n", first) .. "\n")
  end
  for i = first, #lines do
    entries[#entries + 1] = lines[i]:gsub("\\.", ESCAPED)
  end
  return entries
end

---@param entry string
function history.append(entry)
  if not path then return end
  editor.make_parents(path)
  local file = io.open(path, "ab")
  if not file then return end
  file:write(entry:gsub("[\\\n]", ESCAPES) .. "\n")
  file:close()
end

return history
