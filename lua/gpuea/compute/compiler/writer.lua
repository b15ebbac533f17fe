-- A writer collects the lines of a C function, with their variables and labels.
local expression = require("gpuea.compute.compiler.expression")

---@class ea.Writer
---@field g ea.Graph
---@field lines any[] strings, lists of declarations, labels, and places for a cut
---@field depth integer
---@field declared string[] where variables go: those of a shared loop are its own
---@field names integer
---@field weight integer of all nodes so far: see parts.lua
---@field helpers ea.Helpers
---@field result? "value"|"real"
---@field sharing? ea.Loop the shared loop that is being written
---@field can_fail boolean
---@field teamed boolean whether any loop is shared
---@field escape table the label to go to after a failed check
local Writer = {}
Writer.__index = Writer

---@param format string
---@param ... any
function Writer:line(format, ...)
  table.insert(self.lines, ("    "):rep(self.depth) .. format:format(...))
end

---Only letters, digits and underscores of a user's name reach the source.
---@param label? string
---@return string
function Writer:name(label)
  self.names = self.names + 1
  local stem = (label or ""):gsub("%W+", "_"):match("%a[%w_]*") or "t"
  return stem:sub(1, 24):lower():gsub("_$", "") .. "_" .. self.names
end

Writer.c_type = expression.c_type

---@param format string
---@param ... any
function Writer:declare(format, ...) table.insert(self.declared, format:format(...)) end

---@param kind string
---@param label? string
---@return string name
function Writer:variable(kind, label)
  local name = self:name(label)
  self:declare("%s %s;", Writer.c_type(kind), name)
  return name
end

function Writer:open_scope()
  self.declared = { depth = self.depth }
  table.insert(self.lines, self.declared)
end

---@param target table a block, or any other place with a label
---@return string
function Writer:jump(target)
  target.label = target.label or self:name("at")
  return ("goto %s;"):format(target.label)
end

---Lets the places from this line on take new labels, while the lines keep the present ones.
---@param first integer
function Writer:fix_labels(first)
  for k = first, #self.lines do
    local line = self.lines[k]
    if line.place then line.place = { label = line.place.label } end
  end
end

---Says that a long function may be cut here, unless this is within a short loop.
---@param loop? ea.Loop
function Writer:allow_cut(loop)
  if (loop or self.g).long then table.insert(self.lines, { weight = self.weight }) end
end

---@param first integer
---@param last integer
---@return string
function Writer:text(first, last)
  local lines = {}
  for k = first, last do
    local line = self.lines[k]
    if type(line) == "string" then lines[#lines + 1] = line end
    if line.place and line.place.label then lines[#lines + 1] = line.place.label .. ":;" end
    for _, declaration in ipairs(line.depth and line or {}) do
      lines[#lines + 1] = ("    "):rep(line.depth) .. declaration
    end
  end
  return table.concat(lines, "\n")
end

return Writer
