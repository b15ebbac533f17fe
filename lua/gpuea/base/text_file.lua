-- Small text files as editors save them: config files and rule text.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local text = require("gpuea.base.text")

local text_file = {}

local MAX_CONFIG_BYTES = 2 ^ 20

---@param content string
---@param at integer a position in it
---@return integer
function text_file.line_at(content, at)
  local _, breaks = content:sub(1, at - 1):gsub("\n", "")
  return breaks + 1
end

---From UTF-8, UTF-16 or Windows-1252 with any line ends, to UTF-8 with LF and no byte-order mark.
---@param bytes string
---@param path string for messages
---@return string
function text_file.decode(bytes, path) return core.decode_text(bytes, path) end

---@param content string that has been decoded
---@return string[]
function text_file.lines(content)
  return text.matches((content:gsub("[^\n]$", "%0\n")), "([^\n]*)\n")
end

---@param path string
---@return string bytes
function text_file.read_config(path)
  local file, problem = io.open(path, "rb")
  if not file then error(problem, 0) end
  local bytes, failure = file:read(MAX_CONFIG_BYTES + 1)
  file:close()
  if failure then errors.fail("%s: %s", path, failure) end
  if bytes and #bytes > MAX_CONFIG_BYTES then
    errors.fail("%s: too large for a config file, which has 1 MiB at most", path)
  end
  return bytes or ""
end

---@param path string
---@return string # its bytes, or "" if it cannot be read
function text_file.read_or_empty(path)
  local file = io.open(path, "rb")
  if not file then return "" end
  local bytes = file:read("*a")
  file:close()
  return bytes or ""
end

return text_file
