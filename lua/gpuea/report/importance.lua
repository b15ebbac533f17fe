-- The sections of a report on which attributes matter: by shuffling them, and by counting rules.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local page = require("gpuea.report.page")
local summary = require("gpuea.model.summary")

local importance = {}

local MOST_ATTRIBUTES = 500

---@param largest number
---@return fun(value: number): string # with the same decimals for all, so that a column lines up
local function writer_for(largest)
  local decimals = 2 - math.floor(math.log10(largest))
  if math.abs(decimals) > 6 then
    return function(value) return figures.real(value, 3) end
  end
  local form = "%." .. math.max(decimals, 0) .. "f"
  return function(value) return (form:format(value):gsub("^%-([0.]+)$", "%1")) end
end

---@param ranked? ea.PermutationImportance[]
---@param task "classify"|"regress"
---@param judged string which rows were shuffled
---@return ea.Markup?
function importance.by_shuffling(ranked, task, judged)
  if not (ranked and ranked[1]) then return nil end
  local shown, rows, low, high = table.move(ranked, 1, MOST_ATTRIBUTES, 1, {}), {}, 0, 0
  for _, each in ipairs(shown) do
    low, high = math.min(low, each.mean - each.std), math.max(high, each.mean + each.std)
  end
  local function place(rise)
    return high > low and high - low < math.huge and (rise - low) / (high - low) or 0
  end
  local written = writer_for(math.max(-low, high))
  for k, each in ipairs(shown) do
    local ends = { from = place(0), to = place(each.mean), zero = place(0) }
    ends.low, ends.high = place(each.mean - each.std), place(each.mean + each.std)
    local label = written(each.mean) .. " ± " .. written(each.std)
    rows[k] = { each.attribute, chart.span(ends, label, each.mean < 0 and "second" or "first") }
  end
  local loss = task == "regress" and "RMSE" or "log loss"
  local form = "How much the %s of the %s rises when an attribute is shuffled among them: the mean "
    .. "and the standard deviation over the shuffles.%s"
  local about =
    form:format(loss, judged, #ranked > #rows and " These are the first " .. #rows .. "." or "")
  local grid = page.table("permutation_importance", { "Attribute", "Rise in " .. loss }, rows)
  return page.section("shuffling", "Permutation importance", about, grid)
end

---@param content ea.ModelContent
---@param train ea.Data
---@return ea.Markup?
function importance.by_rules(content, train)
  local uses, rows = summary.importance(content), {}
  if not uses[1] then return nil end
  local decided = content.lists and summary.rows_by_attribute(content)
  for k = 1, math.min(#uses, MOST_ATTRIBUTES) do
    local name, count = uses[k].attribute, uses[k].rules
    local share = decided and decided[name] / train.rows / #content.lists
    rows[k] = {
      name,
      chart.bar(count / uses[1].rules, figures.count(count), "first"),
      share and chart.bar(share, figures.percent(share), "first"),
    }
  end
  local attributes = figures.counted(#train.attributes, "attribute")
  local about = ("The rules test %s of %s"):format(figures.count(#uses), attributes)
    .. (#uses > #rows and ("; these are the first %d. "):format(#rows) or ". ")
    .. "For each: how many rules do"
    .. (decided and ", and the share of the training rows that those decide." or ".")
  local grid = page.table("importance", { "Attribute", "Rules", decided and "Rows decided" }, rows)
  return page.section("attributes", "Attribute importance", about, grid)
end

return importance
