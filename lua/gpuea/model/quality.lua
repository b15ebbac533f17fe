-- How well a model does on labelled rows, from its confusion matrix.
local rule_list = require("gpuea.rule_list")

local quality = {}

---@class ea.Quality
---@field accuracy number
---@field balanced_accuracy number the mean recall of the classes that have rows
---@field classes {class: string, rows: integer, precision: number?, recall: number?}[]
---@field confusion integer[][] by true class and then by prediction, both in the order of `classes`
local Quality = {}

local MAX_CLASSES_SHOWN = 30

---@param classes string[]
---@param confusion integer[][]
---@return ea.Quality
function quality.of(classes, confusion)
  local each, right, all, recalls, present = {}, 0, 0, 0, 0
  for c, class in ipairs(classes) do
    local rows, predicted, hits = 0, 0, confusion[c][c]
    for other in ipairs(classes) do
      rows, predicted = rows + confusion[c][other], predicted + confusion[other][c]
    end
    each[c] = {
      class = class,
      rows = rows,
      recall = rows > 0 and hits / rows or nil,
      precision = predicted > 0 and hits / predicted or nil,
    }
    right, all = right + hits, all + rows
    recalls, present = recalls + (each[c].recall or 0), present + (rows > 0 and 1 or 0)
  end
  return setmetatable({
    accuracy = right / all,
    balanced_accuracy = recalls / present,
    classes = each,
    confusion = confusion,
  }, Quality)
end

---@param share? number
---@return string
local function percent(share) return share and ("%.1f%%"):format(100 * share) or "-" end

---@param cell string
---@return integer # in characters, if it is UTF-8
local function width_of(cell) return #cell:gsub("[\128-\191]", "") end

---@param lines string[][]
---@return string # the first column to the left, and the others to the right
local function aligned(lines)
  local widths, out = {}, {}
  for _, line in ipairs(lines) do
    for k, cell in ipairs(line) do
      widths[k] = math.max(widths[k] or 0, width_of(cell))
    end
  end
  for i, line in ipairs(lines) do
    for k, cell in ipairs(line) do
      local padding = (" "):rep(widths[k] - width_of(cell))
      line[k] = k == 1 and cell .. padding or padding .. cell
    end
    out[i] = table.concat(line, "  ")
  end
  return table.concat(out, "\n")
end

function Quality:__tostring()
  local lines, word = { { "class", "rows", "precision", "recall" } }, rule_list.word
  for c, each in ipairs(self.classes) do
    lines[c + 1] =
      { word(each.class), tostring(each.rows), percent(each.precision), percent(each.recall) }
    for other, count in ipairs(#self.classes <= MAX_CLASSES_SHOWN and self.confusion[c] or {}) do
      lines[1][4 + other], lines[c + 1][4 + other] =
        "as " .. word(self.classes[other].class), tostring(count)
    end
  end
  return ("balanced accuracy: %.2f%%\n\n%s"):format(100 * self.balanced_accuracy, aligned(lines))
end

return quality
