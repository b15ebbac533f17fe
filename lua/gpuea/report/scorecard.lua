-- A rule sum in a report, as a scorecard: each term with its weight, and the rows that it covers.
local chart = require("gpuea.report.chart")
local contents = require("gpuea.model.contents")
local data = require("gpuea.data")
local figures = require("gpuea.report.figures")
local h = require("gpuea.report.html").element
local listing = require("gpuea.report.listing")
local page = require("gpuea.report.page")
local printed = require("gpuea.model.scorecard")
local rule_list = require("gpuea.rules.list")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")

local scorecard = {}

local PROBABILITIES = { 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99 }
local MOST_IN_VIEW = 50 -- terms; with more, the scorecard scrolls
local RAISING, LOWERING = "third", "fourth" -- styles, as the first two stand for sets of rows

---@param content ea.ModelContent
---@param source ea.Data
---@return integer[] # for each term, the rows that meet its conditions
local function covers(content, source)
  local rules = contents.rule_lists(content, source.attributes, "report", true)[1]
  if not rules[1] then return {} end
  local rows = data.tally(source, tables.map(rules, function(rule) return { rule } end), "report")
  local counts = {}
  for t = 1, #rules do
    counts[t] = tables.total(rows[2 * t - 1])
  end
  return counts
end

---@param term ea.ModelTerm
---@return number[]? # the least and the most that it adds to a score, if its factor is bounded
local function reach_of(term)
  local linear, low, high = term.linear, 0, 0
  if linear and not (linear.min and linear.max) then return nil end
  local factors = linear and { linear.min - linear.centre, linear.max - linear.centre } or { 1 }
  for _, weight in ipairs(term.weights) do
    for _, factor in ipairs(factors) do
      low, high = math.min(low, weight * factor), math.max(high, weight * factor)
    end
  end
  return high - low < math.huge and { low, high } or nil
end

---@param reach? number[]
---@param widest number
---@return ea.Markup?
local function reach_bar(reach, widest)
  if not reach or widest == 0 then return nil end
  local from, to = (1 + reach[1] / widest) / 2, (1 + reach[2] / widest) / 2
  local style = reach[1] == 0 and RAISING or reach[2] == 0 and LOWERING or "plain"
  return chart.span({ from = from, to = to, zero = 0.5 }, "", style)
end

---@param weights number[]
---@param classes string[]
---@param words any what follows the weight
---@return ea.Markup
local function term_text(weights, classes, words)
  local chips, several = {}, classes[3] ~= nil
  for c, weight in ipairs(weights) do
    local name = several and { " ", h("bdi", rule_list.word(classes[c])) }
    local chip = h("b." .. (weight < 0 and LOWERING or RAISING), { printed.signed(weight), name })
    chips[#chips + 1] = (weight ~= 0 or not several) and { chip, " " } or nil
  end
  return h(several and "code.several" or "code", { h("div.weights", chips), h("div", words) })
end

---@param content ea.ModelContent
---@return any[] # for each term, what follows its weight
local function term_words(content)
  local words, lists, attributes = {}, summary.printable(content)
  local function bare(term) return { conditions = {}, linear = term.linear } end
  local factors =
    printed.term_texts(tables.copy(content, { terms = tables.map(content.terms, bare) }))
  for t, term in ipairs(content.terms) do
    local conditions = listing.conditions(lists[1][t], attributes)
    local factor = (term.linear or not conditions[1]) and h("span", h("bdi", factors[t]))
    words[t] = { factor, factor and conditions[1] and " ", conditions }
  end
  return words
end

---@param content ea.ModelContent
---@param sets ea.ReportedRows[]
---@return ea.Markup
local function terms_of(content, sets)
  local classes, words, widest = content.classes, term_words(content), 0
  local counts = tables.map(sets, function(set) return covers(content, set.data) end)
  for _, term in ipairs(content.terms) do
    local reach = reach_of(term) or { 0, 0 }
    widest = math.max(widest, -reach[1], reach[2])
  end
  local items = { h("li", { h("span.place"), term_text(content.base, classes, h("i", "base")) }) }
  for t, term in ipairs(content.terms) do
    local bars = {}
    for k, set in ipairs(term.conditions[1] and sets or {}) do
      local share = counts[k][t] / set.data.rows
      bars[k] = chart.bar(share, figures.percent(share), set.style)
    end
    items[t + 1] = h("li", {
      h("span.place", t),
      term_text(term.weights, classes, words[t]),
      h("div.coverage", { reach_bar(reach_of(term), widest) }),
      h("div", bars),
    })
  end
  local list = h("ol.rules.scorecard", { id = "terms", items })
  return listing.box(sets, { "What it adds", "Cover" }, list, #content.terms <= MOST_IN_VIEW)
end

---@param content ea.ModelContent of two classes
---@return ea.Markup # the sums at which the probability reaches some round values
local function conversion_of(content)
  local columns, sums = { "Probability" }, { "Sum" }
  for k, p in ipairs(PROBABILITIES) do
    columns[k + 1] = "#" .. figures.percent(p, 0)
    sums[k + 1] = figures.real(math.log(p / (1 - p)) / content.unit, 3)
  end
  return page.table("conversion", columns, { sums })
end

---@param content ea.ModelContent
---@param sets ea.ReportedRows[]
---@return ea.Markup
function scorecard.section(content, sets)
  local about = "Add to the base the weight of each term whose conditions hold. "
    .. "Its cover is the share of the rows for which they do."
  if tables.any(content.terms, function(term) return term.linear end) then
    about = about .. " A term with * adds nothing where its attribute is missing."
  end
  if #content.terms > MOST_IN_VIEW then about = about .. " The list scrolls." end
  local decision = printed.decision_text(content)
  return page.section("scorecard", "Scorecard", about, {
    h("p.formula", h("code", printed.heading(content))),
    terms_of(content, sets),
    decision and h("p.formula", h("code", { id = "decision", decision })),
    content.positive and conversion_of(content),
  })
end

return scorecard
