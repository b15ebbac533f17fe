-- Reads the LuaLS annotations of a source file.
local core = require("gpuea.core")
local text_file = require("gpuea.base.text_file")

local annotations = {}

---A parameter, a result, a field or an option.
---@class (private) ea.Item
---@field name string "" for a result that has none
---@field type string
---@field note string
---@field optional? boolean
---@field default? string

---A run of `---` lines.
---@class (private) ea.Annotation
---@field note string the description
---@field params ea.Item[]
---@field returns ea.Item[]
---@field fields ea.Item[]
---@field operators string[]
---@field generic? string
---@field class? string
---@field parent? string
---@field alias? string
---@field type? string
---@field code string the line that follows

local NESTING = { ["("] = 1, ["["] = 1, ["{"] = 1, ["<"] = 1 }
for closer in (")]}>"):gmatch(".") do
  NESTING[closer] = -1
end

---A type ends at a space, unless that is in brackets or before a function's result.
---@param s string
---@return string type
---@return string rest
local function split_type(s)
  local depth = 0
  for at = 1, #s do
    local char = s:sub(at, at)
    depth = depth + (NESTING[char] or 0)
    if char == " " and depth == 0 and s:sub(at - 1, at - 1) ~= ":" then
      return s:sub(1, at - 1), s:match("^%s*(.*)", at)
    end
  end
  return s, ""
end

---@param s string such as `size? integer how many`
---@return ea.Item
local function named_item(s)
  local name, rest = split_type(s)
  local kind, note = split_type(rest)
  local bare = name:match("^(.*)%?$")
  note = note:match("^#? *(.*)")
  return { name = bare or name, optional = bare ~= nil, type = kind, note = note }
end

---@param list ea.Item[]
---@param item ea.Item
---@return ea.Item
local function add(list, item)
  list[#list + 1] = item
  return item
end

-- Each reader returns the item that a following line of plain text goes on to describe.
---@type table<string, fun(block: ea.Annotation, rest: string): {note: string}?>
local TAGS = {
  param = function(block, rest) return add(block.params, named_item(rest)) end,
  field = function(block, rest) return add(block.fields, named_item(rest)) end,
  operator = function(block, rest) table.insert(block.operators, rest) end,
  generic = function(block, rest) block.generic = rest end,
  type = function(block, rest) block.type = split_type(rest) end,
  alias = function(block, rest)
    block.alias, block.type = rest:match("^(%S+)%s*(.*)")
  end,
  ["return"] = function(block, rest)
    local kind, after = split_type(rest)
    local name, note = after:match("^([%w_]*)%s*#?%s*(.*)")
    return add(block.returns, { name = name, type = kind, note = note })
  end,
  class = function(block, rest)
    local name, after = rest:gsub("^%b()%s*", ""):match("^([%w_.]*)(.*)")
    block.class, block.parent = name, after:match("^:%s*([%w_.]+)")
    local note = after:gsub("^:%s*[%w_.]+", ""):match("%S.*")
    if note then block.note = note:gsub("^%l", string.upper) .. "." end
  end,
}

---@param lines string[] without their dashes
---@param code string
---@return ea.Annotation
local function read_block(lines, code)
  local block = { note = "", params = {}, returns = {}, fields = {}, operators = {}, code = code }
  local described = block ---@type {note: string}
  for _, line in ipairs(lines) do
    local tag, rest = line:match("^@(%a+)%s*(.*)")
    if not tag then
      described.note = (described.note .. " " .. line):match("^%s*(.*)")
    elseif TAGS[tag] then
      described = TAGS[tag](block, rest) or block
    end
  end
  return block
end

---@param source string
---@return table<integer, ea.Annotation> # by the number of the line that follows each
function annotations.parse(source)
  local blocks, lines, number = {}, {}, 0
  for line in (source .. "\n\n"):gmatch("([^\n]*)\n") do
    local comment = line:match("^%s*%-%-%-([^\r]*)")
    number = number + 1
    if comment then
      lines[#lines + 1] = comment
    elseif lines[1] then
      blocks[number], lines = read_block(lines, line), {}
    end
  end
  return blocks
end

local embedded = {} ---@type table<string, table<integer, ea.Annotation>>

---@param path string of an embedded file, or else of one on disk
---@return table<integer, ea.Annotation>
function annotations.of_file(path)
  local source = core.embedded(path)
  if source then
    embedded[path] = embedded[path] or annotations.parse(source)
    return embedded[path]
  end
  return annotations.parse(text_file.read_or_empty(path))
end

---@param f function
---@return ea.Annotation # an empty one if it has none
function annotations.of_function(f)
  local info = debug.getinfo(f, "S")
  local path = info.source:match("^@(.*)")
  return path and annotations.of_file(path)[info.linedefined] or read_block({}, "")
end

return annotations
