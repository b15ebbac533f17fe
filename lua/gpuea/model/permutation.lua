-- Permutation importance (Breiman, 2001): how much worse a model predicts some rows when one
-- attribute's cells are shuffled among them. The loss is the log loss, or for numbers the RMSE.
local core = require("gpuea.core")
local data = require("gpuea.data")
local ffi = require("ffi")
local measures = require("gpuea.model.measures")
local outputs = require("gpuea.model.outputs")
local tables = require("gpuea.base.tables")

local permutation = {}

local SHUFFLES = 5 -- of each attribute
local MOST_ROWS, FEWEST_ROWS = 5000, 500 -- of the sample
local MOST_WORK = 1e5 -- rows of the sample, times the lists or the classes
local MOST_CELLS = 2 ^ 23 -- of the shuffled copies, where a probability counts as eight

---What shuffling did to a model, or to the model of each fold.
---@class (private) ea.Shuffles
---@field rows integer that the rises stand for
---@field rises table<string, number[]> by attribute, one for each shuffle

---@class (private) ea.PermutationImportance
---@field attribute string
---@field mean number the rise in the loss
---@field std number its standard deviation over the shuffles

---Takes one row at random from each of `count` stretches, so a sorted table is sampled evenly.
---@param source ea.Data
---@param count integer
---@param seed integer
---@return ea.Data # which all ranks hold whole
local function sample_of(source, count, seed)
  if source.rows <= count then return data.unshared(source, "assess") end
  local part, size =
    ffi.new("char[?]", source.rows), --[[@as any]]
    source.rows / count
  for k, share in ipairs(core.uniform(seed, 0, 0, count)) do
    local first, last = math.floor((k - 1) * size), math.floor(k * size)
    part[first + math.floor(share * (last - first))] = 1
  end
  return data.unshared(data.select(source, ffi.string(part, source.rows)), "assess")
end

---@param content ea.ModelContent
---@param sample ea.Data
---@return fun(said: ea.Outputs, first: integer): number # the loss of the copy from that row on
local function loss_for(content, sample)
  local block = core.target_block(data.handle(sample, "assess"), 0, sample.rows)
  local width, _, numbers = #content.classes, measures.classes(content, sample)
  return function(said, first)
    ---@type any, any, number
    local targets, values, sum = ffi.cast("double *", block), said.values, 0
    for row = 0, sample.rows - 1 do
      if width == 0 then
        sum = sum + (targets[row] - values[first + row]) ^ 2
      else
        local c = numbers[targets[row] + 1]
        sum = sum + measures.log_loss(c <= width and values[(first + row) * width + c - 1] or 0)
      end
    end
    return width == 0 and math.sqrt(sum / sample.rows) or sum / sample.rows
  end
end

---An ensemble is slow to prepare, so it is applied to the shuffles of many attributes at once.
---@param content ea.ModelContent
---@param sample ea.Data
---@param seed integer
---@return table<string, number[]> # by attribute, one for each shuffle
local function rises_on(content, sample, seed)
  local used, rows, rises = #content.attributes, sample.rows, {}
  local fitting = MOST_CELLS / (SHUFFLES * rows * (used + 8 * #content.classes + 1))
  local group = math.max(math.floor(math.min(fitting, used, #(content.lists or {}))), 1)
  -- The first copy stays as it is.
  local which = { first = 0, rows = rows, copies = group * SHUFFLES + 1 }
  local copies, loss_of = measures.copy_rows(content, sample, which), loss_for(content, sample)
  local handle = data.handle(copies, "assess")
  local apply = outputs.prepare(content, copies, { values = true }, "assess")
  for first = 1, used, group do
    local last = math.min(first + group - 1, used)
    for a = first, last do
      core.shuffle_copies(handle, a, rows, seed, (a - first) * SHUFFLES, SHUFFLES)
    end
    local said = apply()
    local unshuffled = loss_of(said, 0)
    for a = first, last do
      local own = {}
      for s = 1, SHUFFLES do
        own[s] = loss_of(said, ((a - first) * SHUFFLES + s) * rows) - unshuffled
      end
      rises[content.attributes[a].name] = own
      if last < used then core.shuffle_copies(handle, a, rows, seed, 0, 0) end
    end
  end
  copies:free()
  return rises
end

---All ranks must call it together if they share the rows.
---@param content ea.ModelContent
---@param source ea.Data rows that the model was not learned from
---@param seed integer
---@return ea.Shuffles? # nil if there is one row, or the model has no loss
function permutation.shuffle(content, source, seed)
  measures.check_task(content, source, "assess")
  if source.rows < 2 or not measures.has_loss(content) then return nil end
  local work = math.max(content.lists and #content.lists or 1, #content.classes)
  local count = math.floor(math.min(math.max(MOST_WORK / work, FEWEST_ROWS), MOST_ROWS))
  local sample = sample_of(source, count, seed)
  local rises = rises_on(content, sample, seed)
  if sample ~= source then sample:free() end
  return { rows = source.rows, rises = rises }
end

---A fold counts by its rows, and gives 0 for an attribute that its model does not use.
---@param each ea.Shuffles[] of the test rows, or of every fold
---@return ea.PermutationImportance[]? # the greatest first; nil if nothing was shuffled
function permutation.importance(each)
  local rises, weight = {}, SHUFFLES * tables.total(tables.pluck(each, "rows"))
  for _, shuffles in ipairs(each) do
    tables.update(rises, shuffles.rises)
  end
  local function average(name, term)
    local sum = 0
    for _, shuffles in ipairs(each) do
      for s = 1, SHUFFLES do
        sum = sum + shuffles.rows * term(shuffles.rises[name] and shuffles.rises[name][s] or 0)
      end
    end
    return sum / weight
  end
  local ranked = tables.map(tables.sorted_keys(rises), function(name)
    local mean = average(name, function(rise) return rise end)
    local variance = average(name, function(rise) return (rise - mean) ^ 2 end)
    return { attribute = name, mean = mean, std = math.sqrt(variance) }
  end)
  table.sort(
    ranked,
    function(a, b) return a.mean > b.mean or a.mean == b.mean and a.attribute < b.attribute end
  )
  return each[1] and ranked or nil
end

return permutation
