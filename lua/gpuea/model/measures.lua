-- Measures a model of any kind on rows whose target is known. Every row counts alike, and ranks
-- that share the rows get the digits that one process would.
local cluster = require("gpuea.base.cluster")
local contents = require("gpuea.model.contents")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local exact_sum = require("gpuea.model.exact_sum")
local ffi = require("ffi")
local model_attributes = require("gpuea.model.attributes")
local numeric_quality = require("gpuea.model.numeric_quality")
local outputs = require("gpuea.model.outputs")
local quality = require("gpuea.model.quality")
local ranking = require("gpuea.model.ranking")
local scores = require("gpuea.model.scores")
local spellings = require("gpuea.data.spellings")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local measures = {}

measures.NUMBERS_AT_ONCE = 2 ^ 25 -- outputs in memory; tests lower it

local LEAST_PROBABILITY = 2 ^ -52 -- so that one row cannot make the log loss infinite

---@param probability? number that a model gives a row's own class; nil if it lacks the class
---@return number
function measures.log_loss(probability)
  return -math.log(math.max(probability or 0, LEAST_PROBABILITY))
end

---A list's probabilities come from its counts, which rule text lacks and editing makes stale. Very
---many classes would take too long.
---@param content ea.ModelContent
---@return boolean
function measures.has_loss(content)
  if #content.classes > ranking.MOST_CLASSES then return false end
  if not content.lists then return true end
  return not content.stale and tables.any(content.lists[1], function(r) return next(r.rows) end)
end

---@param content ea.ModelContent
---@param source ea.Data
---@return string[] classes the model's, and then those that only the rows have
---@return integer[] numbers among those, of each class of the data set
function measures.classes(content, source)
  local classes, spell = tables.copy_list(content.classes), spellings.speller(content.classes)
  local known = tables.positions(classes)
  local function number_of(class)
    if not known[spell(class)] then table.insert(classes, class) end
    return known[spell(class)] or #classes
  end
  return classes, tables.map(select(2, data.handle(source, "assess")), number_of)
end

---Copies some of this rank's rows, with only the attributes that the model uses.
---@param content ea.ModelContent
---@param source ea.Data
---@param which {first: integer, rows: integer, copies: integer}
---@return ea.Data
function measures.copy_rows(content, source, which)
  local numbers = model_attributes.locate(content.attributes, source.attributes, "assess")
  local used = tables.map(content.attributes, function(own) return numbers[own.name] end)
  return data.wrap(core.copy_rows(data.handle(source, "assess"), tables.update(used, which)))
end

---Applies the model to this rank's rows, in pieces if all its outputs would take much memory.
---@param content ea.ModelContent
---@param source ea.Data
---@param values boolean whether the outputs must have them
---@param visit fun(said: ea.Outputs, targets: userdata, first: integer) `targets` is a block
local function each_piece(content, source, values, visit)
  local handle, width = data.handle(source, "assess"), values and #content.classes + 2 or 2
  local rows = core.own_rows(handle)
  local whole = rows * width <= measures.NUMBERS_AT_ONCE
  local step = whole and rows or measures.NUMBERS_AT_ONCE / (width + #content.attributes)
  step = math.max(math.floor(step), 1)
  for first = 0, rows - 1, step do
    local which = { first = first, rows = math.min(step, rows - first), copies = 1 }
    local piece = whole and source or measures.copy_rows(content, source, which)
    local said = outputs.of(content, piece, { values = values }, "assess")
    local targets = core.target_block(handle, first, which.rows)
    visit(said, targets, first)
    if not whole then piece:free() end
  end
end

---@param classes string[]
---@return table<integer, integer>[] # a confusion matrix with no rows yet
local function no_counts(classes)
  return tables.map(classes, function() return {} end)
end

---@param content ea.ModelContent
---@param each table[] for each rule: its `scores`, its `rows` by class, and `all` of those
---@return ea.Scoring
local function score_rules(content, each)
  local scoring, classes = { loss = 0, rankings = {} }, #content.classes
  for _, rule in ipairs(each) do
    for _, c in ipairs(tables.sorted_keys(rule.rows)) do
      scoring.loss = scoring.loss + rule.rows[c] * measures.log_loss(rule.scores[c])
    end
  end
  for c, class in ipairs(content.classes) do
    local function group_of(rule)
      return { rule.scores[c], rule.rows[c] or 0, rule.all - (rule.rows[c] or 0) }
    end
    scoring.rankings[class] = ranking.of(tables.map(each, group_of), classes)
  end
  return scoring
end

---The rows that a rule decides all get the same answer, so a list needs only their counts.
---@param content ea.ModelContent
---@param source ea.Data
---@param counted? boolean
---@return ea.Quality
local function rule_by_rule(content, source, counted)
  local classes, numbers = measures.classes(content, source)
  local outcomes = scores.outcomes(content, measures.has_loss(content))
  local tallies = counted and tables.pluck(content.lists[1], "rows")
    or data.tally(source, contents.rule_lists(content, source.attributes, "assess", true), "assess")
  local labels = data.by_class(select(2, data.handle(source, "assess")), numbers)
  local counts, predictions, each = no_counts(classes), tables.positions(content.classes), {}
  for r, by_class in ipairs(tallies) do
    local rows, predicted = {}, predictions[outcomes[r].class]
    for class, count in pairs(by_class) do
      local c = labels[class]
      rows[c], counts[c][predicted] = (rows[c] or 0) + count, (counts[c][predicted] or 0) + count
    end
    each[r] = { scores = outcomes[r].scores or {}, rows = rows, all = tables.total(rows) }
  end
  return quality.of(classes, counts, each[1].scores[1] and score_rules(content, each))
end

---@param pieces ea.Ranking[][] by piece and class
---@param classes string[]
---@return ea.Ranking[]
local function pooled(pieces, classes)
  if #pieces == 1 then return pieces[1] end
  local rankings = {}
  for c = 1, #classes do
    rankings[c] = ranking.pool(tables.pluck(pieces, c), #classes)
  end
  return rankings
end

---@param content ea.ModelContent
---@param source ea.Data
---@return ea.Quality
local function row_by_row(content, source)
  local classes, numbers = measures.classes(content, source)
  local width, counts, loss, rankings = #content.classes, no_counts(classes), exact_sum.new(), nil
  local scored = measures.has_loss(content)
  each_piece(content, source, scored, function(said, targets)
    ---@type any, any, any
    local labels, decisions, values = ffi.cast("double *", targets), said.decisions, said.values
    for row = 0, said.rows - 1 do
      local c, predicted = numbers[labels[row] + 1], decisions[row] + 1
      labels[row], counts[c][predicted] = c - 1, (counts[c][predicted] or 0) + 1
      if scored then
        exact_sum.add(loss, measures.log_loss(c <= width and values[row * width + c - 1] or 0))
      end
    end
    if not scored then return end
    local capacity = ranking.capacity(width)
    local own = core.rank_rows(targets, said.blocks.values, width, capacity, context.threads)
    rankings = pooled({ own, rankings }, content.classes)
  end)
  if source.shared then counts = cluster.all_reduce(counts) end
  if not scored then return quality.of(classes, counts) end
  if source.shared then rankings = pooled(cluster.gather(rankings or {}), content.classes) end
  local by_name = data.by_class(content.classes, rankings --[[@as any]]) --[[@as any]]
  local total = exact_sum.value(loss, source.shared)
  return quality.of(classes, counts, { loss = total, rankings = by_name })
end

---Distances are measured from one of the targets, so that a large mean cancels no digits.
---@param source ea.Data
---@return number
local function first_target(source)
  local handle = data.handle(source, "assess")
  local block = core.own_rows(handle) > 0 and core.target_block(handle, 0, 1)
  local target = block and ffi.cast("double *", block)[0]
  return source.shared and cluster.first(target) or target --[[@as number]]
end

---@param content ea.ModelContent
---@param source ea.Data
---@return ea.NumericQuality
local function numeric(content, source)
  local origin, _, before = first_target(source), core.own_rows((data.handle(source, "assess")))
  local distances, squares, misses, sample = exact_sum.new(), exact_sum.new(), exact_sum.new(), {}
  each_piece(content, source, true, function(said, block, first)
    ---@type any, any
    local targets, values = ffi.cast("double *", block), said.values
    for row = 0, said.rows - 1 do
      local actual, predicted, number = targets[row], values[row], before + first + row
      exact_sum.add(distances, actual - origin)
      exact_sum.add(squares, (actual - origin) * (actual - origin))
      exact_sum.add(misses, (actual - predicted) * (actual - predicted))
      if numeric_quality.is_sampled(number, source.rows) then
        sample[#sample + 1] = { row = number, predicted = predicted, actual = actual }
      end
    end
  end)
  local offset = exact_sum.value(distances, source.shared) / source.rows
  return numeric_quality.of({
    rows = source.rows,
    mean = origin + offset,
    scatter = exact_sum.value(squares, source.shared) - source.rows * offset * offset,
    squared_error = exact_sum.value(misses, source.shared),
    sample = source.shared and tables.joined(cluster.gather(sample)) or sample,
  })
end

---@param content ea.ModelContent
---@param source ea.Data
---@param caller string
function measures.check_task(content, source, caller)
  data.handle(source, caller)
  if (source.task == "regress") == not content.classes[1] then return end
  local own, theirs = "numbers", "classes"
  if content.classes[1] then
    own, theirs = theirs, own
  end
  local form = "%s: the model predicts %s, but %s was read as %s: see the option task"
  errors.fail(form, caller, own, text.show(source.target), theirs)
end

---All ranks must call it together if they share the rows.
---@param content ea.ModelContent
---@param source ea.Data
---@param counted? boolean the model's counts are of these very rows, so a list needs no pass
---@return ea.Quality|ea.NumericQuality
function measures.of(content, source, counted)
  measures.check_task(content, source, "assess")
  if not content.classes[1] then return numeric(content, source) end
  if content.kind == "list" then return rule_by_rule(content, source, counted) end
  return row_by_row(content, source)
end

return measures
