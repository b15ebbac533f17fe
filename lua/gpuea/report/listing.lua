-- A rule list in a report: each rule with the rows that it decides, and how many it gets right.
local chart = require("gpuea.report.chart")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local rule_list = require("gpuea.rules.list")
local tables = require("gpuea.base.tables")

local listing = {}

---What one rule, or the default, does with the rows that reach it.
---@class (private) ea.Firing
---@field class string
---@field rows table<string, integer> by their true class
---@field all integer
---@field right integer

---@param rules ea.RuleList
---@param source ea.Data
---@return ea.Firing[] # the default's last
function listing.firings(rules, source)
  local firings = {}
  for r, rows in ipairs((select(4, rule_list.accuracy(rules, source)))) do
    local class, all = rules[r] and rules[r].class or rules.default, tables.total(rows)
    firings[r] = { class = class, rows = rows, all = all, right = rows[class] or 0 }
  end
  return firings
end

---@param rules ea.RuleList
---@param r integer
---@param attributes ea.Attribute[]
---@return ea.Markup # whose text is the printed rule
local function text_of(rules, r, attributes)
  local rule = rules[r]
  local class = h("b", rule_list.word(rule and rule.class or tostring(rules.default)))
  if not rule then return h("code", { h("i", "else "), class }) end
  local words = {}
  for k, condition in ipairs(rule_list.condition_texts(rule, attributes)) do
    words[k] =
      { k > 1 and " ", h("span", { h("i", k > 1 and "and " or "if "), h("bdi", condition) }) }
  end
  return h(
    "code",
    { words[1] and words or { h("i", "if "), "true" }, " ", h("span", { h("i", "then "), class }) }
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

---@param rules ea.RuleList
---@param attributes ea.Attribute[]
---@param sets ea.ReportedRows[]
---@return ea.Markup
function listing.of(rules, attributes, sets)
  local keys, items, widest = {}, {}, 0
  for k, set in ipairs(sets) do
    keys[k] = h("span.key.band." .. set.style, set.name)
    for _, firing in ipairs(set.firings) do
      widest = math.max(widest, firing.all / set.data.rows)
    end
  end
  for r = 1, #rules + 1 do
    local bars = bars_of(sets, r, widest)
    items[r] = h("li", { h("span.place", r), text_of(rules, r, attributes), bars })
  end
  local headings = { h("span.keys", keys), h("span", "Coverage, in rows"), h("span", "Precision") }
  local list = h("ol.rules", { id = "rule_list", items })
  return h("div.scroll.tall", { tabindex = 0, h("div.headings", headings), list })
end

return listing
