-- An ensemble: several rule lists that vote.
local rule_list = require("gpuea.rules.list")
local scores = require("gpuea.model.scores")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local ensemble = {}

local MOST_SHOWN = 10

---@param content ea.ModelContent
---@return table
function ensemble.plan(content) return { ballots = scores.ballots(content) } end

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
  return ("an ensemble of %d lists, with %s and %s%s%s"):format(
    lists,
    text.count(rules, "rule"),
    text.count(conditions, "condition"),
    uses_text(singles, "attribute"),
    uses_text(couples, "pair")
  )
end

return ensemble
