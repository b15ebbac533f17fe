-- The report on a rule list or an ensemble.
local chart = require("gpuea.report.chart")
local confusion = require("gpuea.report.confusion")
local figures = require("gpuea.report.figures")
local growth = require("gpuea.report.growth")
local listing = require("gpuea.report.listing")
local models = require("gpuea.model")
local page = require("gpuea.report.page")
local report = require("gpuea.report")
local settings = require("gpuea.report.settings")
local summary = require("gpuea.model.summary")

local rules = {}

---@class ea.ReportedRows
---@field name string
---@field style string
---@field data ea.Data
---@field accuracy number of the whole model
---@field firings ea.Firing[] of its first list

local MOST_ATTRIBUTES = 500
local MOST_IN_VIEW = 25 -- short rules, in the box that the style sheet gives them

---@param run ea.Learned
---@param judged string the rows that `run.quality` is of
---@return any[]
local function tiles_of(run, judged)
  local result, test, folds = run.result, run.test, run.options.folds
  local function accuracy(key, name, detail)
    return result[key] and page.tile(key, name, figures.percent(result[key], 2), detail)
  end
  local lists = "in " .. figures.counted(result.lists, "list")
  local each = result.rules > 0 and ("%.1f a rule"):format(result.conditions / result.rules) or nil
  return {
    accuracy("test_accuracy", "Test accuracy", test and figures.counted(test.rows, "row")),
    accuracy("cv_accuracy", "Cross-validated", folds and figures.counted(folds, "fold")),
    accuracy("train_accuracy", "Training accuracy", figures.counted(run.train.rows, "row")),
    accuracy("balanced_accuracy", "Balanced accuracy", judged),
    page.tile("rules", "Rules", figures.count(result.rules), lists),
    page.tile("conditions", "Conditions", figures.count(result.conditions), each),
  }
end

---@param run ea.Learned
---@param sets ea.ReportedRows[]
---@return ea.Markup
local function list_section(run, sets)
  local list = listing.of(run.lists[1], run.train.attributes, sets)
  if run.lists[2] then
    local about = ("The model is the vote of %s, which are too many to read."):format(
      figures.counted(#run.lists, "list")
    )
    return page.section("list", "Rules", about, page.folded("The first list", list))
  end
  local about = not run.lists[1][1] and "There are no rules, so every row gets one class."
    or "The first rule that matches a row decides it. Precision is the share that it gets right."
  if run.lists[1][MOST_IN_VIEW] then about = about .. " The list scrolls." end
  return page.section("list", "Rules", about, list)
end

---@param run ea.Learned
---@param sets ea.ReportedRows[]
---@return ea.Markup?
local function growth_section(run, sets)
  if run.lists[2] then return not run.brief and growth.by_lists(run, sets) or nil end
  return run.lists[1][1] and growth.by_rules(run.lists[1], sets)
end

---@param run ea.Learned
---@return ea.Markup?
local function importance_section(run)
  local uses, train, rows = run.model:importance(), run.train, {}
  if not uses[1] then return nil end
  local decided = summary.rows_by_attribute(models.content(run.model, "report"))
  for k = 1, math.min(#uses, MOST_ATTRIBUTES) do
    local name, count = uses[k].attribute, uses[k].rules
    local share = decided[name] / train.rows / #run.lists
    rows[k] = {
      name,
      chart.bar(count / uses[1].rules, figures.count(count), "first"),
      chart.bar(share, figures.percent(share), "first"),
    }
  end
  local attributes = figures.counted(#train.attributes, "attribute")
  local about = ("The rules test %s of %s"):format(figures.count(#uses), attributes)
    .. (#uses > #rows and ("; these are the first %d. "):format(#rows) or ". ")
    .. "For each: how many rules do, and the share of the training rows that those decide."
  local uses_table = page.table("importance", { "Attribute", "Rules", "Rows decided" }, rows)
  return page.section("attributes", "Attribute importance", about, uses_table)
end

---@param run ea.Learned
---@return ea.Markup
local function repeat_section(run)
  local about = settings.summary(run.result, run.result.device)
  if run.from_lua then return settings.section(run.options, about) end
  if run.cut_short then
    about = about .. " It was cut short, so a repeat will stop elsewhere."
  else
    about = about .. " This command gives the same rules on any device."
  end
  if run.options.train == "-" or run.options.test == "-" then
    about = about .. " It needs the same standard input."
  end
  local pinned = { seed = run.result.seed }
  return settings.section(run.options, about, pinned, { seconds = not run.cut_short })
end

---@param run ea.Learned
---@return string
function rules.page(run)
  local train, first, path = run.train, run.lists[1], run.options.train
  local judged = run.test and "test rows"
    or run.result.cv_accuracy and "held-out folds"
    or "training rows"
  local sets = {
    { name = "training", style = "first", data = train, accuracy = run.result.train_accuracy },
    run.test
      and { name = "test", style = "second", data = run.test, accuracy = run.quality.accuracy },
  }
  for _, set in ipairs(sets) do
    set.firings = listing.firings(first, set.data)
  end
  return page.document({
    title = "Rules for " .. train.target,
    subtitle = ("%s · %s · %s · %s"):format(
      path == "-" and "standard input" or path or "a data set",
      figures.counted(train.rows, "row"),
      figures.counted(#train.attributes, "attribute"),
      figures.counted(#train.classes, "class", "classes")
    ),
    warning = run.cut_short and ("Cut short (%s): this is what had been learned."):format(
      run.cut_short
    ) or judged == "training rows" and (run.training_only or report.TRAINING_ONLY) or nil,
    tiles = tiles_of(run, judged),
    growth_section(run, sets),
    list_section(run, sets),
    confusion.sections(run.quality, judged),
    importance_section(run),
    repeat_section(run),
  })
end

return rules
