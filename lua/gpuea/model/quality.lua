-- How well a model does on labelled rows, from its confusion matrix.
local errors = require("gpuea.base.errors")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")

local quality = {}

---@class ea.Quality
---@operator add(ea.Quality): ea.Quality
---@field accuracy number
---@field balanced_accuracy number the mean recall of the classes that have rows
---@field classes {class: string, rows: integer, precision: number?, recall: number?}[]
---@field confusion integer[][] by true class and then by prediction, both in the order of `classes`
local Quality = {}

local MAX_CLASSES_SHOWN = 30
local MAX_CLASSES_FILLED = 1000 -- beyond this, the confusion matrix is made only when it is read

local counts_of = setmetatable({}, { __mode = "k" })

---@param counts table<integer, integer>[]
---@return integer[][]
local function filled(counts)
  local confusion = {}
  for c, line in ipairs(counts) do
    confusion[c] = {}
    for other = 1, #counts do
      confusion[c][other] = line[other] or 0
    end
  end
  return confusion
end

---@param measures table all of a quality but its confusion matrix
---@param counts table<integer, integer>[]
---@return ea.Quality
local function with_confusion(measures, counts)
  local function fill(self, key)
    if key == "confusion" then self.confusion = filled(counts) end
    return rawget(self, key)
  end
  if #counts <= MAX_CLASSES_FILLED then fill(measures, "confusion") end
  counts_of[measures] = counts
  return setmetatable(
    measures,
    { __tostring = Quality.__tostring, __add = Quality.__add, __index = fill }
  )
end

---@param counts table<integer, integer>[]
---@return integer[] rows by true class
---@return table<integer, integer> predicted by class, for those that ever are
local function margins(counts)
  local rows, predicted = {}, {}
  for c, line in ipairs(counts) do
    rows[c] = 0
    for other, count in pairs(line) do
      rows[c], predicted[other] = rows[c] + count, (predicted[other] or 0) + count
    end
  end
  return rows, predicted
end

---@param classes string[]
---@param counts table<integer, integer>[] the confusion matrix, without its zeros
---@return ea.Quality
function quality.of(classes, counts)
  local each, right, all, recalls, present = {}, 0, 0, 0, 0
  local rows, predicted = margins(counts)
  for c, class in ipairs(classes) do
    local hits = counts[c][c] or 0
    each[c] = {
      class = class,
      rows = rows[c],
      recall = rows[c] > 0 and hits / rows[c] or nil,
      precision = predicted[c] and hits / predicted[c],
    }
    right, all = right + hits, all + rows[c]
    recalls, present = recalls + (each[c].recall or 0), present + (rows[c] > 0 and 1 or 0)
  end
  local measures = { accuracy = right / all, balanced_accuracy = recalls / present, classes = each }
  return with_confusion(measures, counts)
end

---@param measures ea.Quality
---@return table<integer, integer>[] # its confusion matrix, without the zeros
function quality.counts(measures) return counts_of[measures] end

---The measures of both sets of rows together, as for the folds of a cross-validation.
---@param other ea.Quality
---@return ea.Quality
function Quality:__add(other)
  if not (counts_of[self] and counts_of[other]) then
    errors.fail("only an assessment can be added to another")
  end
  local classes, numbers, counts = {}, {}, {}
  local function number_of(class)
    if not numbers[class] then
      local c = #classes + 1
      classes[c], numbers[class], counts[c] = class, c, {}
    end
    return numbers[class]
  end
  for _, each in ipairs({ self, other }) do
    local own = tables.map(tables.pluck(each.classes, "class"), number_of)
    for c, line in ipairs(counts_of[each]) do
      for predicted, count in pairs(line) do
        local sums = counts[own[c]]
        sums[own[predicted]] = (sums[own[predicted]] or 0) + count
      end
    end
  end
  return quality.of(classes, counts)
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
