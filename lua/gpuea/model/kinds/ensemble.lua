-- An ensemble: several rule lists that vote.
local decisions = require("gpuea.model.decisions")
local rule_list = require("gpuea.rules.list")
local scores = require("gpuea.model.scores")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local ensemble = {}

local MOST_SHOWN = 10

ensemble.plan = scores.election

---Each list's deciding rule contributes its votes for the predicted class, as a share of all votes.
---@param content ea.ModelContent
---@param source ea.Data
---@return ea.Explainer
function ensemble.explainer(content, source)
  local ballots, texts = scores.election(content).ballots, summary.rule_texts(content)
  local numbers, decided = tables.positions(content.classes), decisions.by_list(content, source)
  return function(row, outcome)
    local reasons, before = {}, 0
    for l, list in ipairs(content.lists) do
      local r = decided[l][row]
      local votes = scores.votes_for(ballots[before + r], numbers[outcome.class])
      local share = not content.stale and votes / scores.VOTES / #content.lists or nil
      reasons[l] = { rule = l .. ":" .. r, contribution = share, text = texts[l][r] }
      before = before + #list
    end
    return reasons
  end
end

---@param threshold? {class: string, least: number}
---@return string
local function threshold_text(threshold)
  if not threshold then return "" end
  local form = "\npredict %s if its probability is at least %s"
  return form:format(rule_list.word(threshold.class), text.number(threshold.least))
end

---@param uses table[] either result of `importance`
---@param noun string
---@return string # the first few, as a paragraph
local function uses_text(uses, noun)
  if not uses[1] then return "" end
  local lines, width = { "\n\nrules that test each " .. noun }, #tostring(uses[1].rules)
  if #uses > MOST_SHOWN then
    lines[1] = ("%s (the first %d of %d)"):format(lines[1], MOST_SHOWN, #uses)
  end
  for k = 1, math.min(#uses, MOST_SHOWN) do
    local words = tables.map(uses[k].attributes or { uses[k].attribute }, rule_list.name)
    lines[k + 1] = ("  %" .. width .. "d  %s"):format(uses[k].rules, table.concat(words, " and "))
  end
  return table.concat(lines, "\n")
end

---@param content ea.ModelContent
---@return string
function ensemble.text(content)
  local lists, rules, conditions = summary.size(content)
  local singles, couples = summary.importance(content)
  return ("an ensemble of %d lists, with %s and %s%s%s%s"):format(
    lists,
    text.count(rules, "rule"),
    text.count(conditions, "condition"),
    threshold_text(content.threshold),
    uses_text(singles, "attribute"),
    uses_text(couples, "pair")
  )
end

return ensemble
