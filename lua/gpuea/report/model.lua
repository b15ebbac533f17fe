-- What the reports on learning and on evaluating share: a model of any kind, and its measures.
local confusion = require("gpuea.report.confusion")
local curves = require("gpuea.report.curves")
local figures = require("gpuea.report.figures")
local formula = require("gpuea.report.formula")
local growth = require("gpuea.report.growth")
local importance = require("gpuea.report.importance")
local listing = require("gpuea.report.listing")
local page = require("gpuea.report.page")
local residuals = require("gpuea.report.residuals")
local scorecard = require("gpuea.report.scorecard")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")
local thresholds = require("gpuea.model.thresholds")

local model = {}

---@class ea.ReportedRows
---@field name string
---@field style string
---@field data ea.Data
---@field accuracy? number of the whole model
---@field firings? ea.Firing[] of its first list

---@class (private) ea.ReportedModel
---@field content ea.ModelContent
---@field sets ea.ReportedRows[] on which its rules are counted
---@field quality ea.Quality|ea.NumericQuality
---@field judged string the rows that `quality` is of
---@field result table<string, any> as for `--json`
---@field brief? boolean

local MOST_IN_VIEW = 25 -- short rules, in the box that the style sheet gives them

local function percent(share) return figures.percent(share, 2) end

local MEASURES = {
  accuracy = { "accuracy", percent },
  balanced_accuracy = { "balanced accuracy", percent },
  auc = { "AUC", figures.fixed },
  log_loss = { "log loss", figures.fixed },
  r2 = { "R²", figures.fixed },
  rmse = { "RMSE", function(rmse) return figures.real(rmse, rmse < 1e4 and 4 or 6) end },
}
local PREFIXES = { [""] = "", test_ = "Test ", cv_ = "Cross-validated ", train_ = "Training " }

---@param result table<string, any>
---@param prefix ""|"test_"|"cv_"|"train_" of its keys
---@param names string[] of measures, of which those that the result lacks are left out
---@param detail? string
---@return ea.Markup[]
function model.measure_tiles(result, prefix, names, detail)
  local tiles = {}
  for _, name in ipairs(names) do
    local value, title = result[prefix .. name], PREFIXES[prefix] .. MEASURES[name][1]
    title = title:gsub("^%l", string.upper)
    tiles[#tiles + 1] = value and page.tile(prefix .. name, title, MEASURES[name][2](value), detail)
  end
  return tiles
end

---@param content ea.ModelContent
---@return ea.Markup[]
function model.size_tiles(content)
  local lists, rules, conditions = summary.size(content)
  if content.tree then return { page.tile("size", "Size", figures.count(conditions), "nodes") } end
  local each = conditions > 0 and ("%.1f a rule"):format(conditions / rules) or nil
  local within = content.lists and "in " .. figures.counted(lists, "list") or "terms of a sum"
  return {
    page.tile("rules", "Rules", figures.count(rules), within),
    page.tile("conditions", "Conditions", figures.count(conditions), each),
  }
end

---@param content ea.ModelContent
---@param sets ea.ReportedRows[] which get their `firings`
---@return ea.Markup
local function first_list(content, sets)
  local single = tables.copy(content, { kind = "list", lists = { content.lists[1] } })
  for _, set in ipairs(sets) do
    set.firings = listing.firings(single, set.data)
  end
  return listing.of(single, sets)
end

---By kind of model, the sections that show its rules.
---@type table<string, fun(m: ea.ReportedModel): any>
local KINDS = {}

function KINDS.list(m)
  local list, rules = first_list(m.content, m.sets), #m.content.lists[1] - 1
  local about = rules == 0 and "There are no rules, so every row gets one class."
    or "The first rule that matches a row decides it. Precision is the share that it gets right."
  if rules >= MOST_IN_VIEW then about = about .. " The list scrolls." end
  return { rules > 0 and growth.by_rules(m.sets), page.section("list", "Rules", about, list) }
end

function KINDS.ensemble(m)
  local lists = figures.counted(#m.content.lists, "list")
  local about = ("The model is the vote of %s, which are too many to read."):format(lists)
  local first = page.folded("The first list", first_list(m.content, m.sets))
  local grown = not m.brief and growth.by_lists(m.content, m.sets)
  return { grown, page.section("list", "Rules", about, first) }
end

function KINDS.sum(m) return scorecard.section(m.content, m.sets) end

function KINDS.formula(m) return formula.sections(m.content, m.result.front) end

---@param m ea.ReportedModel
---@return any[]
function model.sections(m)
  ---@type any, string
  local q, task = m.quality, m.content.classes[1] and "classify" or "regress"
  return {
    KINDS[m.content.kind](m),
    task == "regress" and residuals.section(q, m.judged),
    task == "classify" and curves.section(q, thresholds.positive(m.content), m.judged),
    task == "classify" and confusion.sections(q, m.judged),
    importance.by_shuffling(m.result.permutation_importance, task, m.judged),
  }
end

---@param path? string
---@param source ea.Data
---@param attributes? boolean whether to count them
---@return string
function model.subtitle(path, source, attributes)
  local parts = { path == "-" and "standard input" or path or "a data set" }
  parts[2] = figures.counted(source.rows, "row")
  parts[3] = attributes and figures.counted(#source.attributes, "attribute") or nil
  parts[#parts + 1] = source.task == "regress" and "a numeric target"
    or figures.counted(#source.classes, "class", "classes")
  return table.concat(parts, " · ")
end

return model
