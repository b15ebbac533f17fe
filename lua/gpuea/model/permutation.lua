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
---@return fun(values: any, first: integer): number # the loss of the copy that begins at a row
local function loss_for(content, sample)
  local block = core.target_block(data.handle(sample, "assess"), 0, sample.rows)
  local width, _, numbers = #content.classes, measures.classes(content, sample)
  return function(values, first)
    ---@type any, number
    local targets, sum = ffi.cast("double *", block), 0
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
  local sample, rises = sample_of(source, count, seed), {}
  -- The first copy stays as it is. All are applied at once, as a large model is slow to prepare.
  local which = { first = 0, rows = sample.rows, copies = SHUFFLES + 1 }
  local copies, loss_of = measures.copy_rows(content, sample, which), loss_for(content, sample)
  local handle = data.handle(copies, "assess")
  local apply = outputs.prepare(content, copies, { values = true }, "assess")
  for a, attribute in ipairs(content.attributes) do
    core.shuffle_copies(handle, a, sample.rows, seed)
    local said, own = apply(), {}
    local unshuffled = loss_of(said.values, 0)
    for s = 1, SHUFFLES do
      own[s] = loss_of(said.values, s * sample.rows) - unshuffled
    end
    rises[attribute.name] = own
    core.shuffle_copies(handle, a, sample.rows)
  end
  copies:free()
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
