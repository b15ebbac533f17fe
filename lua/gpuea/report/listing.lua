-- A rule list in a report: each rule with the rows that it decides, and how many it gets right.
local chart = require("gpuea.report.chart")
local contents = require("gpuea.model.contents")
local data = require("gpuea.data")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local rule_list = require("gpuea.rules.list")
local scores = require("gpuea.model.scores")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")

local listing = {}

---What one rule, or the default, does with the rows that reach it.
---@class (private) ea.Firing
---@field class string
---@field rows table<string, integer> by their true class
---@field all integer
---@field right integer

---@param content ea.ModelContent of a single list
---@param source ea.Data
---@return ea.Firing[] # the default's last
function listing.firings(content, source)
  local lists, firings = contents.rule_lists(content, source.attributes, "report", true), {}
  local decided = data.tally(source, lists, "report")
  for r, outcome in ipairs(scores.outcomes(content)) do
    local class, rows = outcome.class, decided[r]
    firings[r] = { class = class, rows = rows, all = tables.total(rows), right = rows[class] or 0 }
  end
  return firings
end

---@param rule ea.Rule
---@param attributes ea.Attribute[]
---@return any[] # "if A and B", of which a line breaks only between conditions if it can
function listing.conditions(rule, attributes)
  local words = {}
  for k, condition in ipairs(rule_list.condition_texts(rule, attributes)) do
    words[k] =
      { k > 1 and " ", h("span", { h("i", k > 1 and "and " or "if "), h("bdi", condition) }) }
  end
  return words
end

---@param rule? ea.Rule nil for the default
---@param class string
---@param attributes ea.Attribute[]
---@return ea.Markup # whose text is the printed rule
local function text_of(rule, class, attributes)
  local name = h("b", rule_list.word(class))
  if not rule then return h("code", { h("i", "else "), name }) end
  local words = listing.conditions(rule, attributes)
  return h(
    "code",
    { words[1] and words or { h("i", "if "), "true" }, " ", h("span", { h("i", "then "), name }) }
  )
end

---@param sets ea.ReportedRows[]
---@param r integer
---@param widest number the greatest share of rows that a rule decides, which fills a bar
---@return ea.Markup[]
local function bars_of(sets, r, widest)
  local coverage, precision = {}, {}
  for k, set in ipairs(sets) do
    local decided = set.firings[r].all
    local share = decided > 0 and set.firings[r].right / decided or nil
    coverage[k] = chart.bar(decided / set.data.rows / widest, figures.count(decided), set.style)
    precision[k] = chart.bar(share, figures.percent(share), set.style)
  end
  return { h("div.coverage", coverage), h("div.precision", precision) }
end

---@param sets ea.ReportedRows[]
---@param columns string[] the headings of the two columns of bars
---@param list ea.Markup
---@param whole? boolean it does not scroll, however long it is
---@return ea.Markup
function listing.box(sets, columns, list, whole)
  local keys = tables.map(sets, function(set) return h("span.key.band." .. set.style, set.name) end)
  local headings = { h("span.keys", keys), h("span", columns[1]), h("span", columns[2]) }
  local box = whole and "div.scroll.whole" or "div.scroll.tall"
  return h(box, { tabindex = 0, h("div.headings", headings), list })
end

---@param content ea.ModelContent of a single list
---@param sets ea.ReportedRows[]
---@return ea.Markup
function listing.of(content, sets)
  local items, widest, lists, attributes = {}, 0, summary.printable(content)
  for _, set in ipairs(sets) do
    for _, firing in ipairs(set.firings) do
      widest = math.max(widest, firing.all / set.data.rows)
    end
  end
  for r, firing in ipairs(sets[1].firings) do
    local written = text_of(lists[1][r], firing.class, attributes)
    items[r] = h("li", { h("span.place", r), written, bars_of(sets, r, widest) })
  end
  local list = h("ol.rules", { id = "rule_list", items })
  return listing.box(sets, { "Coverage, in rows", "Precision" }, list)
end

return listing
