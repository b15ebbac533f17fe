-- What the Python package does with a model beyond gpuea.h. Each function takes one request, and
-- tables of results go by columns, as a DataFrame is made from those.
local contents = require("gpuea.model.contents")
local decisions = require("gpuea.model.decisions")
local evaluation = require("gpuea.model.evaluation")
local formula_tree = require("gpuea.model.formula.tree")
local host_model = require("gpuea.api.model")
local kinds = require("gpuea.model.kinds")
local models = require("gpuea.model")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")

local python = {}

---@class (private) ea.PythonRequest
---@field model ea.Model
---@field table? ea.DataFrame
---@field target? string its column of true values
---@field options? table<string, any> as for `gpuea_predict`
---@field [string] any

local UNKNOWN = 0 / 0 -- NaN, which a DataFrame takes for missing

---@param names string[]
---@return table<string, any[]> columns
---@return fun(row: table<string, any>) add
local function empty_columns(names)
  local columns, count = {}, 0
  for _, name in ipairs(names) do
    columns[name] = {}
  end
  return columns,
    function(row)
      count = count + 1
      for name, column in pairs(columns) do
        column[count] = row[name] or UNKNOWN
      end
    end
end

---@param request ea.PythonRequest
---@return table<string, any>
function python.describe(request)
  local content = models.content(request.model, "describe")
  local names, decided =
    tables.pluck(content.attributes, "name"), summary.rows_by_attribute(content)
  for _, leaf in ipairs(content.tree and formula_tree.cells(content.tree) or {}) do
    decided[leaf.name] = (decided[leaf.name] or 0) + 1
  end
  return {
    formula = request.model.formula,
    size = content.tree and formula_tree.size(content.tree),
    otherwise = content.otherwise,
    kind = content.kind,
    classes = content.classes,
    unit = content.unit,
    attributes = names,
    importance = tables.map(names, function(name) return decided[name] or 0 end),
  }
end

---@param content ea.ModelContent
---@return table<string, any[]> # an item for each rule, list by list
local function list_columns(content)
  local columns, add = empty_columns({ "list", "rule", "conditions", "class", "rows", "precision" })
  local texts = summary.condition_texts(content)
  contents.each_rule(content, function(rule, l, r)
    local rows = not content.stale and tables.total(rule.rows)
    add({
      list = l,
      rule = r,
      conditions = texts[l][r] or "",
      class = rule.class,
      rows = rows,
      precision = rows and (rule.rows[rule.class] or 0) / rows,
    })
  end)
  return columns
end

---@param content ea.ModelContent
---@return table<string, any[]> # an item for each weight, where the base is rule 0
local function sum_columns(content)
  local names =
    { "rule", "class", "weight", "conditions", "attribute", "centre", "min", "max", "rows" }
  local columns, add = empty_columns(names)
  local texts, several = summary.condition_texts(content)[1], content.classes[3] ~= nil
  for t = 0, #content.terms do
    local term = content.terms[t] or { weights = content.base, rows = content.rows }
    local row = tables.copy(term.linear or {}, { rule = t, conditions = texts[t] or "" })
    row.rows = not content.stale and tables.total(term.rows)
    for c, weight in ipairs(term.weights) do
      row.class, row.weight = several and content.classes[c] or content.positive, weight
      if weight ~= 0 or t == 0 or not several then add(row) end
    end
  end
  return columns
end

---@param request ea.PythonRequest
---@return table<string, any[]>
function python.rules(request)
  local content = models.content(request.model, "rules")
  return (content.terms and sum_columns or list_columns)(content)
end

---@param request ea.PythonRequest with a `threshold`
---@return ea.Model
function python.with_threshold(request) return request.model:with_threshold(request.threshold) end

---@generic T
---@param request ea.PythonRequest
---@param caller string
---@param work fun(content: ea.ModelContent, rows: ea.Data): T
---@return T
local function with_rows(request, caller, work)
  local content = models.content(request.model, caller)
  return host_model.with_table(content, request.table, request.options, caller, function()
    local rows = decisions.table_in(content, request.table, request.target)
    local result = work(content, rows)
    rows:free()
    return result
  end)
end

---@param request ea.PythonRequest with a table and its target
---@return ea.Model
function python.recount(request)
  return with_rows(request, "recount", function(_, rows) return request.model:recount(rows) end)
end

---@param request ea.PythonRequest with a table, its target and a `seed`; `html` asks for the report
---@return table<string, any>|string
function python.evaluate(request)
  return with_rows(request, "evaluate", function(content, rows)
    local result, quality = evaluation.of(content, rows, request.seed or 1)
    if not request.html then return result end
    local run = { model = request.model, data = rows, quality = quality, result = result }
    return require("gpuea.report.evaluation").page(run)
  end)
end

---Each rule's text is given once, as many rows share it.
---@param content ea.ModelContent
---@param rows ea.Data
---@return table<string, any[]> # whose `reason` is an offset into `rules` and `texts`
local function reasons_of(content, rows)
  local columns, add = empty_columns({ "row", "reason", "contribution" })
  local explain, rules, texts, places = kinds.of(content).explainer(content, rows), {}, {}, {}
  local decided, outcomes = decisions.of(content, rows, false, "explain")
  for row, k in ipairs(decided) do
    for _, reason in ipairs(explain(row, outcomes[k])) do
      local rule, written = reason.rule or 0, reason.text or "base"
      places[rule] = places[rule] or {}
      if not places[rule][written] then
        places[rule][written], rules[#rules + 1], texts[#texts + 1] = #rules, rule, written
      end
      add({ row = row - 1, reason = places[rule][written], contribution = reason.contribution })
    end
  end
  return tables.copy(columns, { rules = rules, texts = texts })
end

---@param request ea.PythonRequest with a table
---@return table<string, any[]>
function python.explain(request) return with_rows(request, "explain", reasons_of) end

return python
