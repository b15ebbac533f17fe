-- Reads the numbers of a text file, plain or gzipped. An error names the file and the line.
local ea = require("gpuea")

---@class example.Reader
---@field path string
---@field text string
---@field at integer the position after what has been read
local Reader = {}
Reader.__index = Reader

---@param path string
---@return example.Reader
function Reader.open(path)
  return setmetatable({ path = path, text = ea.read_text(path), at = 1 }, Reader)
end

---Raises an error about what was read last.
---@param format string
---@param ... any
function Reader:fail(format, ...)
  local _, breaks = self.text:sub(1, self.at - 1):gsub("\n", "")
  error(("%s:%d: %s"):format(self.path, breaks + 1, format:format(...)), 0)
end

---@param what string
---@param found? string
function Reader:expected(what, found)
  local shown = found and ('"%s"'):format(found:sub(1, 40):gsub("%c", "?"))
  self:fail("expected %s, got %s", what, shown or "the end of the file")
end

---Reads what comes next, after any spaces, if it matches the pattern.
---@param pattern string
---@return string?
function Reader:take(pattern)
  local _, last, found = self.text:find("^%s*(" .. pattern .. ")", self.at)
  self.at = last and last + 1 or self.at
  return found
end

---@param what string for an error
---@param least? number
---@return number
function Reader:number(what, least)
  local word = self:take("%S+")
  local value = tonumber(word)
  if not (value and value - value == 0) then self:expected(what, word) end
  if least and value < least then self:expected(("%s of at least %g"):format(what, least), word) end
  return value --[[@as number]]
end

---@param what string
---@param least integer
---@param most integer
---@return integer
function Reader:integer(what, least, most)
  local word = self:take("%S+")
  local value = tonumber(word)
  if not (value and value % 1 == 0 and value >= least and value <= most) then
    self:expected(("%s, from %d to %d"):format(what, least, most), word)
  end
  return value --[[@as integer]]
end

---@param count integer
---@param what string one of them
---@param least? number
---@return number[]
function Reader:list(count, what, least)
  local list = {}
  for k = 1, count do
    list[k] = self:number(what, least)
  end
  return list
end

---@param rows integer
---@param columns integer
---@param what string one of its items
---@param least? number
---@return number[][]
function Reader:matrix(rows, columns, what, least)
  local matrix = {}
  for r = 1, rows do
    matrix[r] = self:list(columns, what, least)
  end
  return matrix
end

---Fails if anything is left.
function Reader:finish()
  local word = self:take("%S+")
  if word then self:expected("the end of the file", word) end
end

return Reader
