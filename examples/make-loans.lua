-- Writes the bundled example, invented loan applications whose fate follows a few rules:
--   gpuea run examples/make-loans.lua --rows 1500 --seed 1 > examples/loans-train.csv
--   gpuea run examples/make-loans.lua --rows 500 --seed 2 > examples/loans-test.csv
-- With --defaults and seeds 3 and 4, it writes defaults-*.csv, where a risk follows a scorecard.
local ea = require("gpuea")

local options = ea.options {
  { "rows", "integer", default = 1500, min = 1 },
  { "defaults", "boolean", default = false },
}
local state = options.seed % 2147483646 + 1

---Park and Miller's generator, so that the files do not depend on LuaJIT's own.
---@param count integer
---@return integer # from 1 to count
local function draw(count)
  state = state * 48271 % 2147483647
  return state % count + 1
end

print(
  "age,income,debt_ratio,employment,housing,late_payments,"
    .. (options.defaults and "defaulted" or "decision")
)
for _ = 1, options.rows do
  local age, income, debt = 17 + draw(52), 1000 * (14 + draw(50) + draw(50)), draw(80) / 100
  local employment = ({ "salaried", "salaried", "self-employed", "retired", "none" })[draw(5)]
  local housing = ({ "owns", "rents", "family" })[draw(3)]
  local late = math.max(0, draw(12) - 7)
  local decision = "approve"
  if late >= 4 or (debt >= 0.6 and income <= 60000) then
    decision = "decline"
  elseif (employment == "none" and housing ~= "owns") or (age <= 24 and debt >= 0.4) then
    decision = "review"
  end
  if options.defaults then
    local log_odds = -4.5 + 4 * debt + (late >= 3 and 2 or 0) + (age <= 29 and 1.5 or 0)
    log_odds = log_odds + (employment == "none" and housing ~= "owns" and 2.5 or 0)
    decision = draw(1000) * (1 + math.exp(-log_odds)) <= 1000 and "yes" or "no"
  end
  local stated_age = decision == "approve" and draw(25) == 1 and "" or age
  print(table.concat({ stated_age, income, debt, employment, housing, late, decision }, ","))
end
