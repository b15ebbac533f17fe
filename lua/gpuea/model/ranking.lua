-- A class's ranking (see src/model/ranking.h), and the measures and curves that follow from it. It
-- is a string of doubles: the number of dropped bits, and then for each score from the highest
-- down, that score, the rows of the class and the other rows.
local core = require("gpuea.core")
local ffi = require("ffi")

local ranking = {}

---@alias ea.Ranking string

ranking.MOST_CLASSES = 1000 -- with more, there are no rankings, and so no AUC

---How many distinct scores a ranking keeps, which bounds the memory of all classes together.
---@param classes integer
---@return integer
function ranking.capacity(classes) return math.floor(math.min(2 ^ 17, 2 ^ 21 / classes)) end

---@param rankings ea.Ranking[]
---@param classes integer
---@return ea.Ranking
function ranking.pool(rankings, classes)
  return core.pool_rankings(rankings, ranking.capacity(classes))
end

---@param groups number[][] each a score, the rows of the class that have it, and the other rows
---@param classes integer
---@return ea.Ranking
function ranking.of(groups, classes)
  ---@type any
  local numbers = ffi.new("double[?]", 1 + 3 * #groups)
  for g, group in ipairs(groups) do
    numbers[3 * g - 2], numbers[3 * g - 1], numbers[3 * g] = group[1], group[2], group[3]
  end
  return ranking.pool({ ffi.string(numbers, ffi.sizeof(numbers)) }, classes)
end

---Goes from the highest score down.
---@param ranked ea.Ranking
---@param visit fun(score: number, positives: integer, negatives: integer)
local function each_score(ranked, visit)
  ---@type any
  local numbers = ffi.new("double[?]", #ranked / 8)
  ffi.copy(numbers, ranked, #ranked)
  for k = 1, #ranked / 8 - 1, 3 do
    visit(numbers[k], numbers[k + 1], numbers[k + 2])
  end
end

---The chance that a row of the class scores higher than another row, where a tie counts half.
---@param ranked ea.Ranking
---@return number? auc nil unless there are rows of both kinds
---@return integer positives
---@return integer negatives
function ranking.auc(ranked)
  local wins, above, others = 0, 0, 0
  each_score(ranked, function(_, positives, negatives)
    wins = wins + negatives * (above + positives / 2)
    above, others = above + positives, others + negatives
  end)
  return above * others > 0 and wins / (above * others) or nil, above, others
end

---What each threshold gives, if the rows that reach it are taken for the class. A threshold is left
---out if it moves neither rate by `resolution`.
---@param ranked ea.Ranking with rows of both kinds
---@param resolution number
---@return {recall: number, false_positive_rate: number, precision: number}[] points
---@return number average_precision the mean, over the class's rows, of the precision at their score
function ranking.thresholds(ranked, resolution)
  local _, all_positives, all_negatives = ranking.auc(ranked)
  local points, found, mistaken, last, sum = {}, 0, 0, -1, 0
  each_score(ranked, function(_, positives, negatives)
    found, mistaken = found + positives, mistaken + negatives
    local recall, rate = found / all_positives, mistaken / all_negatives
    local precision = found / (found + mistaken)
    sum = sum + positives * precision
    if recall + rate - last >= resolution or recall + rate == 2 then
      points[#points + 1] = { recall = recall, false_positive_rate = rate, precision = precision }
      last = recall + rate
    end
  end)
  return points, sum / all_positives
end

---Puts the rows in bins of about equal size by their score. Rows with one score stay together.
---@param ranked ea.Ranking
---@param count integer of bins, at most
---@return {score: number, share: number, rows: integer}[] # the mean score, and the class's share
function ranking.calibration(ranked, count)
  local _, all_positives, all_negatives = ranking.auc(ranked)
  local bins, size, before, last = {}, (all_positives + all_negatives) / count, 0, nil
  each_score(ranked, function(score, positives, negatives)
    local rows = positives + negatives
    local place = math.floor((before + rows / 2) / size)
    if place ~= last then bins[#bins + 1] = { score = 0, share = 0, rows = 0 } end
    local bin = bins[#bins]
    bin.score, bin.share = bin.score + score * rows, bin.share + positives
    bin.rows, before, last = bin.rows + rows, before + rows, place
  end)
  for _, bin in ipairs(bins) do
    bin.score, bin.share = bin.score / bin.rows, bin.share / bin.rows
  end
  return bins
end

return ranking
