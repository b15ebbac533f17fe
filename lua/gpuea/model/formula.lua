-- The contents of a model that is a formula, from Lua or from a file.
local contents = require("gpuea.model.contents")
local core = require("gpuea.core")
local data = require("gpuea.data")
local errors = require("gpuea.base.errors")
local formula_text = require("gpuea.model.formula.text")
local operators = require("gpuea.model.formula.operators")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local tree = require("gpuea.model.formula.tree")

local formulas = {}

---@class ea.FormulaModel
---@field formula string|table its text, or its tree
---@field fills? table<string, number> what stands for a missing number; by default the mean
---@field otherwise? number the prediction where it is undefined; by default the target's mean
---@field operators? table<string, string|function> your own: a formula of x and y, or a function
---@field front? {formula: string|table, error: number?}[] a learner's other formulas, with their
---RMSE in validation
---@field device? string the name of the one that a learner used

local KEYS = {
  { "formula", "any" },
  { "fills", "any" },
  { "otherwise", "any" },
  { "operators", "any" },
  { "front", "any" },
  { "device", "string" },
}

---@param value any
---@param label string
---@return number
local function finite(value, label)
  if type(value) == "number" and math.abs(value) < math.huge then return value end
  error(("%s: expected a finite number, got %s"):format(label, text.show(value)), 0)
end

---@param mean number
---@param least number
---@param most number
---@return number # with no digits below a thousandth of the range, so that it is short to read
local function rounded(mean, least, most)
  if mean == 0 or least >= most then return mean end
  local digits = math.floor(math.log10(math.abs(mean)))
    - math.floor(math.log10(most / 2 - least / 2))
  if digits < -3 then return 0 end
  return tonumber(("%%.%de"):format(math.min(digits + 3, 16)):format(mean)) --[[@as number]]
end

---@param source ea.Data
---@param name string
---@return number # of the cells that are not missing, or 0
local function column_mean(source, name)
  local mean, count, least, most = 0, 0, math.huge, -math.huge
  for _, x in ipairs(source:column(name)) do
    if type(x) == "number" then
      count, least, most = count + 1, math.min(least, x), math.max(most, x)
      mean = mean + (x / count - mean / count)
    end
  end
  return rounded(mean, least, most)
end

---@param source ea.Data with a numeric target
---@return number
function formulas.target_mean(source)
  local about = core.describe(data.outline(source, "model"))
  return rounded(about.mean, about.least, about.most)
end

---Fails unless each leaf reads an attribute of the type that it needs.
---@param root ea.FormulaTerm
---@param types table<string, string> by attribute
---@param label string
local function check_cells(root, types, label)
  for _, leaf in ipairs(tree.cells(root)) do
    local kind, shown = types[leaf.name], text.show(leaf.name)
    if not kind then
      local hint = #leaf.name < 100 and text.suggest(leaf.name, tables.sorted_keys(types)) or ""
      errors.fail("%s: %s is not among the attributes%s", label, shown, hint)
    elseif leaf.op == "name" and kind == "nominal" then
      local form = '%s: %s is nominal, so it needs an indicator such as [%s = "VALUE"]'
      errors.fail(form, label, shown, formula_text.name(leaf.name))
    elseif leaf.op == "is" and kind ~= "nominal" then
      errors.fail("%s: %s is not nominal, so it has no value to indicate", label, shown)
    end
  end
end

---@param root ea.FormulaTerm
---@param given any
---@param types table<string, string> by attribute
---@param label string
---@param default? fun(name: string): number
---@return table<string, number> # for the numbers that the formula reads
local function fills_of(root, given, types, label, default)
  if type(given or {}) ~= "table" then errors.fail("%s: expected numbers by attribute", label) end
  for name in pairs(given or {}) do
    if not types[name] then
      errors.fail("%s: %s is not among the attributes", label, text.show(name))
    end
  end
  local fills = {}
  for _, leaf in ipairs(tree.cells(root)) do
    local name = leaf.name --[[@as string]]
    if leaf.op == "name" and not fills[name] then
      local fill = given and given[name]
      if fill == nil and default then fill = default(name) end
      fills[name] = finite(fill, ("%s: %s"):format(label, text.show(name)))
    end
  end
  return fills
end

---@param given ea.FormulaModel
---@param source ea.Data
---@param caller string
---@return ea.ModelContent
function formulas.content(given, source, caller)
  schema.apply(KEYS, given, caller)
  if source.task ~= "regress" then
    local form = "%s: a formula predicts numbers, but %s was read as classes: see the option task"
    errors.fail(form, caller, text.show(source.target))
  end
  local label, types = caller .. ": formula", {}
  local root = tree.of(given.formula, label, operators.all(given.operators, caller))
  root = tree.of(formula_text.of(root), label) -- so its file is sure to open, to the same model
  for _, attribute in ipairs(source.attributes) do
    types[attribute.name] = data.type_of(attribute)
  end
  check_cells(root, types, label)
  local function mean_of(name) return column_mean(source, name) end
  local content = {
    kind = "formula",
    classes = {},
    tree = root,
    fills = fills_of(root, given.fills, types, caller .. ": fills", mean_of),
    otherwise = finite(given.otherwise or formulas.target_mean(source), caller .. ": otherwise"),
  }
  contents.add_columns(content, source)
  return content
end

---An attribute that an edit has left unused is dropped, so that new rows need not have it.
---@param document table of a file, whose target and attributes have been checked
---@return ea.ModelContent
function formulas.read(document)
  if type(document.formula) ~= "string" then errors.fail("formula: expected its text") end
  local root, types = tree.of(document.formula, "formula"), {}
  for _, attribute in ipairs(document.attributes) do
    types[attribute.name] = attribute.type
  end
  check_cells(root, types, "formula")
  local used = tables.positions(tables.pluck(tree.cells(root), "name"))
  return {
    kind = "formula",
    version = document.version,
    target = document.target,
    missing = document.missing,
    classes = {},
    attributes = tables.filter(document.attributes, function(own) return used[own.name] end),
    tree = root,
    fills = fills_of(root, document.fills, types, "fills"),
    otherwise = finite(document.otherwise, "otherwise"),
  }
end

---@param content ea.ModelContent
---@return ea.FormulaModel
function formulas.in_lua(content)
  local written = formula_text.of(content.tree)
  return { formula = written, fills = tables.copy(content.fills), otherwise = content.otherwise }
end

return formulas
