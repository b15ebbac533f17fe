-- Reads a user's C file and its local includes into one text, and checks it.
local c_state = require("gpuea.compute.serial_c.state")
local errors = require("gpuea.base.errors")

local c_text = {}

---@class ea.CFile
---@field path string
---@field text string with local includes in place, and without comments or `main`
---@field state? string where it changes a variable that all its calls share

---@param text string
---@return string # only its line breaks
local function blank(text) return " " .. text:gsub("[^\n]", "") end

---@param text string
---@return string
local function without_comments(text)
  local pieces, at = {}, 1
  while at <= #text do
    local first, mark = text:match("()([\"'/])", at)
    if not first then break end
    local last = select(2, text:find("^/%*.-%*/", first))
      or select(2, text:find("^//[^\n]*", first))
    pieces[#pieces + 1] = text:sub(at, first - 1) .. (last and blank(text:sub(first, last)) or "")
    if not last then
      last = first
      while mark ~= "/" and last < #text do
        last = last + 1
        local char = text:sub(last, last)
        if char == mark or char == "\n" then break end
        last = last + (char == "\\" and 1 or 0)
      end
      pieces[#pieces + 1] = text:sub(first, last)
    end
    at = last + 1
  end
  return table.concat(pieces) .. text:sub(at)
end

---@param text string
---@return string
local function plain_text(text)
  return without_comments((text:gsub("^\239\187\191", ""):gsub("\r\n?", "\n")))
end

---@param path string
---@return string?
---@return string? problem
local function read(path)
  local file, problem = io.open(path, "rb")
  if not file then return nil, problem end
  local text, unreadable = file:read("*a")
  file:close()
  if not text or text:find("\0", 1, true) then
    return nil, ("%s: %s"):format(path, unreadable or "not a text file")
  end
  return plain_text(text)
end

---@param path string
---@param number integer
---@return string
function c_text.line_mark(path, number)
  return ('#line %d "%s"'):format(
    number,
    path:gsub('[%c"\\?]', function(char) return ("\\%03o"):format(char:byte()) end)
  )
end

---@param path string
---@return string # without `.` and `..`, so that a file has one name
local function plain_path(path)
  local parts = {}
  for part in (path .. "/"):gmatch("(.-)/") do
    if part == ".." and (parts[#parts] or "..") ~= ".." then
      parts[#parts] = nil
    elseif part ~= "." then
      parts[#parts + 1] = part
    end
  end
  return table.concat(parts, "/")
end

---A card has no system headers.
---@param path string
---@param text string
---@param lines string[]
---@param closed table<string, boolean> files that are being read, or are to be read once
local function gather(path, text, lines, closed)
  local number = 0
  closed[path], lines[#lines + 1] = true, c_text.line_mark(path, 1)
  for line in (text .. "\n"):gmatch("(.-)\n") do
    local quote, name = line:match('^%s*#%s*include%s*(["<])(.-)[">]')
    local inner = quote == '"' and (name:match("^/") and "" or path:match(".*/") or "") .. name
    local included = inner and read(inner)
    inner = inner and plain_path(inner)
    number = number + 1
    if included and #lines > 1e6 then errors.fail("%s:%d: the includes never end", path, number) end
    if included and not closed[inner] then
      gather(inner --[[@as string]], included, lines, closed)
    elseif name and not included then
      lines[#lines + 1] = ("#ifndef __CUDACC__\n%s\n#include <%s>\n#endif"):format(
        c_text.line_mark(path, number),
        name
      )
    end
    lines[#lines + 1] = name and c_text.line_mark(path, number + 1)
      or line:match("^%s*#%s*pragma%s+once") and ""
      or line
  end
  closed[path] = text:match("#%s*pragma%s+once") ~= nil
end

---@param text string
---@param at integer
---@return string # the file and line
local function place_of(text, at)
  local number, path, rest = text:sub(1, at):match('.*#line (%d+) "(.-)"\n(.*)')
  return ("%s:%d"):format(path, number + select(2, rest:gsub("\n", "")))
end

---@param path string
---@param entry string the function that it must define
---@param source? string is taken in place of the file's text, and `path` only names it
---@return ea.CFile
function c_text.read(path, entry, source)
  local text, problem = source and plain_text(source), nil
  if not text then
    text, problem = read(path)
  end
  local lines = {}
  gather(path, text or error("cannot read " .. problem, 0), lines, {})
  text = table.concat(lines, "\n")
  local code = c_state.code_of(text)
  local parameters = code:match("%f[%w_]" .. entry .. "%s*(%b())%s*{")
  if not parameters then errors.fail("%s: there is no function named %s", path, entry) end
  if entry == "objective" and parameters:find("%f[%w_]float%f[^%w_]") then
    errors.fail("%s: expected double objective(const double *x, int n)", path)
  end
  local first, last = code:find("%f[%w_]int%s+main%s*%b()%s*%b{}")
  local name, at, only_main = c_state.find(code, first or 0)
  if only_main then
    errors.fail(
      "%s: only main sets %s, and main is not run: give it a value here",
      place_of(text, at or 1),
      name
    )
  end
  local state = at
    and ("%s: this changes %s, which all calls share"):format(place_of(text, at), name)
  if first then
    local directives = text
      :sub(first, last)
      :gsub("[^\n]+", function(line) return line:match("^%s*#.*") or "" end)
    text = text:sub(1, first - 1) .. directives .. text:sub(last + 1)
  end
  return { path = path, text = text, state = state }
end

return c_text
