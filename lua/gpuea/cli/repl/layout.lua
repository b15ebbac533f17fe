-- Fitting text to a terminal.
local text = require("gpuea.base.text")

local layout = {}

---@param s string
---@param width integer
---@param indent? string of the lines after the first
---@return string
function layout.wrap(s, width, indent)
  local lines = {}
  for space, word in s:gmatch("( *)([^ ]+)") do
    local longer = (lines[#lines] or "") .. space .. word
    if not lines[1] or text.length(longer) < width then
      lines[math.max(#lines, 1)] = longer
    else
      lines[#lines + 1] = (indent or "") .. word
    end
  end
  return table.concat(lines, "\n")
end

---Indented lines of a name and a text, with the texts aligned.
---@param rows {[1]: string, [2]: string}[]
---@param width integer
---@return string
function layout.pairs(rows, width)
  local widest, lines = 0, {}
  for _, row in ipairs(rows) do
    widest = math.max(widest, math.min(text.length(row[1]), math.floor(width / 3)))
  end
  for i, row in ipairs(rows) do
    local gap = (" "):rep(widest - text.length(row[1])) .. "  "
    lines[i] = layout.wrap("  " .. row[1] .. gap .. row[2], width, (" "):rep(widest + 4))
  end
  return table.concat(lines, "\n")
end

---@param words string[]
---@param width integer
---@return string # in columns, read downwards
function layout.columns(words, width)
  local widest, lines = 0, {}
  for _, word in ipairs(words) do
    widest = math.max(widest, text.length(word) + 2)
  end
  local rows = math.ceil(#words / math.max(math.floor(width / widest), 1))
  for i, word in ipairs(words) do
    local row = (i - 1) % rows + 1
    local gap = words[i + rows] and (" "):rep(widest - text.length(word)) or ""
    lines[row] = (lines[row] or "") .. word .. gap
  end
  return table.concat(lines, "\n")
end

return layout
