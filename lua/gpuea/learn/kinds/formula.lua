-- What the path does for formulas.
local errors = require("gpuea.base.errors")
local formula_text = require("gpuea.model.formula.text")
local formulas = require("gpuea.model.formula")
local measures = require("gpuea.model.measures")
local models = require("gpuea.model")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local tree = require("gpuea.model.formula.tree")

---One formula of a result's `front`.
---@class (private) ea.FrontEntry
---@field formula string
---@field size integer
---@field train_rmse number
---@field validation_rmse? number
---@field chosen? boolean it is the model

---@param train ea.Data
local function check_rows(train)
  for _, attribute in ipairs(train.attributes) do
    local cells = train:column(attribute.name)
    if tables.any(cells, function(cell) return cell ~= cells[1] end) then return end
  end
  local form = "no usable column: but for the target %s, each is constant or empty"
  errors.usage(form, text.show(train.target))
end

---@param found any
---@param caller string
---@return ea.FormulaModel
local function checked(found, caller)
  if type(found) ~= "table" or found.formula == nil then
    local got = type(found) == "table" and "a table with none" or text.show(found)
    errors.fail("%s: expected it to return a table with a formula, got %s", caller, got)
  end
  local function is_bad(entry)
    return type(entry) ~= "table" or entry.formula == nil or type(entry.error or 0) ~= "number"
  end
  if type(found.front or {}) ~= "table" or tables.any(found.front or {}, is_bad) then
    errors.fail("%s: front: expected a list of tables with a formula, and perhaps an error", caller)
  end
  return found
end

---@param setup ea.Setup
---@param task ea.LearningTask
---@return table[]
local function so_far(setup, task)
  local job = task.jobs[1] or {}
  local own = job.so_far and job.so_far() or job.rules
  if own and own.formula ~= nil then return { checked(own, "so_far") } end
  return { { formula = tree.number(formulas.target_mean(setup.train)) } }
end

---@param a ea.FrontEntry
---@param b ea.FrontEntry
---@return boolean
local function is_smaller(a, b)
  if a.size ~= b.size then return a.size < b.size end
  return a.train_rmse > b.train_rmse or a.train_rmse == b.train_rmse and a.formula < b.formula
end

---Each entry is measured as the model is, so that its figures are those of its text.
---@param learned ea.Learned
---@return ea.FrontEntry[] # by size, with the model among them
local function front_of(learned)
  local found, front, seen = learned.members[1], {}, {}
  local fills = tables.copy(found.fills or {}, models.content(learned.model, "learn").fills)
  for _, entry in ipairs(tables.joined({ found.front or {}, { found } })) do
    local given = { formula = entry.formula, fills = fills, operators = found.operators }
    given.otherwise = found.otherwise
    local content = formulas.content(given, learned.train, "fit: front")
    local written = formula_text.of(content.tree)
    tables.update(fills, content.fills)
    if not seen[written] then
      seen[written], front[#front + 1] =
        true, {
          formula = written,
          size = tree.size(content.tree),
          train_rmse = measures.of(content, learned.train).rmse,
          validation_rmse = entry.error,
          chosen = written == learned.model.formula or nil,
        }
    end
  end
  table.sort(front, is_smaller)
  return front
end

---@param learned ea.Learned
local function describe(learned)
  local result = learned.result
  result.formula, result.size = learned.model.formula, result.conditions
  result.lists, result.rules, result.conditions = nil, nil, nil
  result.front, result.device = front_of(learned), learned.members[1].device or result.device
end

---@type ea.ModelKind
return {
  tasks = { "regress" },
  example = "pendulum",
  flags = {},
  unindexed = true,
  check_rows = check_rows,
  checked = checked,
  finished = function(jobs) return { jobs[1].rules } end,
  so_far = so_far,
  describe = describe,
}
