-- The rules behind each row's prediction, as a line of text.
local kinds = require("gpuea.model.kinds")

local explanations = {}

---@param reason ea.Reason
---@param part string
---@return string
local function reason_text(reason, part)
  local amount = reason.contribution
  return (reason.rule and part .. " " .. reason.rule or "base")
    .. (amount and (" %+.7g"):format(amount == 0 and 0 or amount) or "")
    .. (reason.text and " [" .. reason.text .. "]" or "")
end

---A sum's base comes first, and then the largest contributions. Ties keep the model's order.
---@param content ea.ModelContent
---@param source ea.Data
---@return fun(row: integer, outcome: ea.Outcome): string
function explanations.writer(content, source)
  local explain = kinds.of(content).explainer(content, source)
  return function(row, outcome)
    local reasons, sizes, order = explain(row, outcome), {}, {}
    for k, reason in ipairs(reasons) do
      order[k], sizes[k] = k, reason.rule and math.abs(reason.contribution or 0) or math.huge
    end
    local function before(a, b) return sizes[a] > sizes[b] or sizes[a] == sizes[b] and a < b end
    table.sort(order, before)
    for place, k in ipairs(order) do
      order[place] = reason_text(reasons[k], kinds.of(content).part or "rule")
    end
    return table.concat(order, "; ")
  end
end

return explanations
