-- Prints a rule sum so that a person can add it up. Every number is printed in full.
local dates = require("gpuea.data.dates")
local rule_list = require("gpuea.rules.list")
local summary = require("gpuea.model.summary")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local thresholds = require("gpuea.model.thresholds")

local scorecard = {}

local word = rule_list.word

---@param x number
---@return string
function scorecard.signed(x) return (x < 0 and "-" or "+") .. text.number(math.abs(x)) end

---@param linear ea.Linear
---@param dated boolean
---@return string # what the weight is multiplied by
local function factor_text(linear, dated)
  local written, x = dated and dates.text or text.number, rule_list.name(linear.attribute)
  local min, max = linear.min and written(linear.min), linear.max and written(linear.max)
  x = min and max and ("clamp(%s, %s, %s)"):format(x, min, max)
    or min and ("max(%s, %s)"):format(x, min)
    or max and ("min(%s, %s)"):format(x, max)
    or x
  if dated then return ("seconds(%s - %s)"):format(x, written(linear.centre)) end
  if linear.centre == 0 then return x end
  return ("(%s %s %s)"):format(
    x,
    linear.centre < 0 and "+" or "-",
    written(math.abs(linear.centre))
  )
end

---@param content ea.ModelContent
---@return string[] # for each term, what follows its weight: "if A and B", "* (X - 5)" or both
function scorecard.term_texts(content)
  local conditions, texts = summary.condition_texts(content)[1], {}
  local numbers = rule_list.numbers(content.attributes)
  for t, term in ipairs(content.terms) do
    local linear, parts = term.linear, {}
    if linear then
      parts[1] = "* "
        .. factor_text(linear, content.attributes[numbers[linear.attribute]].type == "date")
    end
    if term.conditions[1] then parts[#parts + 1] = "if " .. conditions[t] end
    texts[t] = parts[1] and table.concat(parts, " ") or "always"
  end
  return texts
end

---@param content ea.ModelContent
---@return string
function scorecard.heading(content)
  local total = content.unit == 1 and "the sum" or text.number(content.unit) .. " * the sum"
  local subject = content.classes[3] and "each class's score"
    or content.positive and "log odds of " .. word(content.positive)
    or rule_list.name(content.target)
  return ("%s = %s of"):format(subject, total)
end

---@param content ea.ModelContent
---@return string? # how the scores become a class
function scorecard.decision_text(content)
  local classes, offsets = content.classes, thresholds.offsets(content)
  if classes[3] and content.class_weights then
    local function weighted(class)
      return ("%s=%.6g"):format(word(class), content.class_weights[class])
    end
    return "predict the class with the greatest exp(score) * weight, where "
      .. table.concat(tables.map(classes, weighted), ", ")
  elseif classes[3] then
    return "predict the class with the greatest score"
  elseif classes[1] then
    local form = "predict %s if the sum is at least %.6g (a probability of %.6g), else %s"
    local other = classes[classes[1] == content.positive and 2 or 1]
    local least = offsets[1] == 0 and 0 or -offsets[1] / content.unit
    return form:format(word(content.positive), least, 1 / (1 + math.exp(offsets[1])), word(other))
  end
end

---@param content ea.ModelContent
---@param rows table<string, integer>
---@return string
local function coverage(content, rows)
  if content.stale then return "" end
  local total, positive = tables.total(rows), content.positive
  local share = positive
    and total > 0
    and (", %.1f%% %s"):format(100 * (rows[positive] or 0) / total, word(positive))
  return ("  # %s%s"):format(text.count(total, "row"), share or "")
end

---@param content ea.ModelContent
---@return string
function scorecard.text(content)
  local grid, ends, texts = {}, {}, scorecard.term_texts(content)
  local function add(label, cells, rest)
    grid[#grid + 1], ends[#ends + 1] = tables.joined({ { label }, cells }), rest
  end
  local function cell_of(x) return x == 0 and content.classes[3] and "." or scorecard.signed(x) end
  if content.classes[3] then add("", tables.map(content.classes, word), "") end
  add("", tables.map(content.base, cell_of), " base" .. coverage(content, content.rows))
  for t, term in ipairs(content.terms) do
    local counted = term.conditions[1] and coverage(content, term.rows) or ""
    add(t .. ":", tables.map(term.weights, cell_of), " " .. texts[t] .. counted)
  end
  local lines = { scorecard.heading(content) }
  for k, line in ipairs(text.aligned(grid, 0)) do
    lines[k + 1] = line .. ends[k]
  end
  if tables.any(content.terms, function(term) return term.linear end) then
    lines[#lines + 1] = "a term with * adds nothing where its attribute is missing"
  end
  lines[#lines + 1] = scorecard.decision_text(content)
  return table.concat(lines, "\n")
end

return scorecard
