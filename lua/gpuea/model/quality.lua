-- How well a model does on labelled rows, from its confusion matrix and its probabilities.
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local ranking = require("gpuea.model.ranking")
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local quality = {}

---@class ea.Quality
---@operator add(ea.Quality): ea.Quality
---@field accuracy number
---@field balanced_accuracy number the mean recall of the classes that have rows
---@field auc? number the area under the ROC curve: the mean for each class against all the others
---@field log_loss? number the mean of -log(the probability of a row's own class)
---@field classes {class: string, rows: integer, precision: number?, recall: number?}[]
---@field confusion integer[][] by true class and then by prediction, both in the order of `classes`
local Quality = object.metatable()

local MAX_CLASSES_SHOWN = 30
local MAX_CLASSES_FILLED = 1000 -- beyond this, the confusion matrix is made only when it is read

---What is known of a model's probabilities for some rows.
---@class (private) ea.Scoring
---@field loss number summed
---@field rankings table<string, ea.Ranking> for the classes that the model knows

local counts_of = setmetatable({}, { __mode = "k" })
local scoring_of = setmetatable({}, { __mode = "k" })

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

---@param measures ea.Quality
---@return integer
function quality.rows(measures) return tables.total(tables.pluck(measures.classes, "rows")) end

---@param measures ea.Quality with probabilities
---@return fun(class: string): ea.Ranking # every row scores 0 for a class that the model lacks
function quality.rankings(measures)
  local all, rows = quality.rows(measures), {}
  for _, each in ipairs(measures.classes) do
    rows[each.class] = each.rows
  end
  return function(class)
    local own = rows[class] or 0
    return scoring_of[measures].rankings[class] or ranking.of({ { 0, own, all - own } }, 1)
  end
end

---@param measures ea.Quality with probabilities
---@return number? # over the classes that have rows, if there are two or more
local function mean_auc(measures)
  local sum, count, ranking_of = 0, 0, quality.rankings(measures)
  for _, each in ipairs(measures.classes) do
    local auc = ranking.auc(ranking_of(each.class))
    sum, count = sum + (auc or 0), count + (auc and 1 or 0)
  end
  return count > 0 and sum / count or nil
end

---@param classes string[]
---@param counts table<integer, integer>[] the confusion matrix, without its zeros
---@param scoring? ea.Scoring
---@return ea.Quality
function quality.of(classes, counts, scoring)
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
  if scoring then
    scoring_of[measures] = scoring
    measures.auc, measures.log_loss = mean_auc(measures), scoring.loss / all
  end
  return with_confusion(measures, counts)
end

---@param measures ea.Quality
---@return table<integer, integer>[] # its confusion matrix, without the zeros
function quality.counts(measures) return counts_of[measures] end

---@param a ea.Quality
---@param b ea.Quality
---@return ea.Scoring?
local function pooled_scoring(a, b)
  local first, second, rankings = scoring_of[a], scoring_of[b], {}
  if not (first and second) then return nil end
  local known = tables.sorted_keys(tables.copy(first.rankings, second.rankings))
  if #known > ranking.MOST_CLASSES then return nil end
  local of_a, of_b = quality.rankings(a), quality.rankings(b)
  for _, class in ipairs(known) do
    rankings[class] = ranking.pool({ of_a(class), of_b(class) }, #known)
  end
  return { loss = first.loss + second.loss, rankings = rankings }
end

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
  return quality.of(classes, counts, pooled_scoring(self, other))
end

---@param share? number
---@return string
local function percent(share) return share and ("%.1f%%"):format(100 * share) or "-" end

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
  local scores = self.auc and ("\nAUC: %.4f, log loss: %.4f"):format(self.auc, self.log_loss) or ""
  local form = "balanced accuracy: %.2f%%%s\n\n%s"
  return form:format(
    100 * self.balanced_accuracy,
    scores,
    table.concat(text.aligned(lines, 1), "\n")
  )
end

return quality
