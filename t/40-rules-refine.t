#!/usr/bin/env t/run
-- Clean, prune and swap: cases worked out on paper, and their promises against a plain matcher.
local tables = require("tables")
local tap = require("tap")

local data = ea.data({
  { x = 1, c = "p", y = "b" },
  { x = 10, c = "q", y = "b" },
  { x = 31, c = "p", y = "a" },
  { x = 38, c = "q", y = "a" },
  { x = 35, c = "r", y = "b" },
  { x = 90, c = "s", y = "b" },
  { x = 95, c = "t", y = "b" },
}, { target = "y" })

local function refined(rules, step)
  return (ea.describe_rules(ea.refine(rules, data, { step }), data))
end

local wide = { { x = { min = 5, max = 80 }, c = { except = { "t" } }, class = "a" }, default = "b" }
tap.is(refined(wide, "clean")[1], "if c in {p, q} and 20 <= x <= 60 then a", "clean")
tap.is(
  refined(wide, "cautious-clean")[1],
  "if c not in {r, t} and 20 <= x <= 80 then a",
  "cautious-clean shuts out only what let a wrong row in"
)
tap.is(refined(wide, "prune")[1], "if 5 <= x <= 80 then a", "prune")
tap.is(wide[1], { x = { min = 5, max = 80 }, c = { except = { "t" } }, class = "a" }, "on a copy")
tap.is(
  refined({ { x = { max = 30 }, class = "b" }, default = "a" }, "clean")[1],
  "if x <= 20 then b",
  "the data's edge stays open"
)
tap.is(
  refined(
    { { x = { min = 92 }, class = "b" }, { x = { min = 50 }, class = "b" }, default = "a" },
    "swap"
  ),
  { "if x >= 50 then b", "else a" },
  "swap drops a rule that another covers"
)
tap.is(
  refined(
    { { x = { max = 20 }, class = "b" }, { x = { max = 40 }, class = "a" }, default = "b" },
    "swap"
  ),
  { "if x <= 20 then b", "if x <= 40 then a", "else b" },
  "but keeps an order that matters"
)
tap.raises(
  'step: expected one of clean, cautious-clean, prune, swap, got "tidy"',
  ea.refine,
  wide,
  data,
  { "tidy" }
)
tap.is(
  refined({ { x = { min = 90 }, class = "b" }, { class = "a" }, default = "b" }, "swap"),
  { "if x >= 90 then b", "else a" },
  "a rule with no conditions becomes the default"
)
tap.is(ea.refine(ea.model(wide, data):rules(data), data), ea.refine(wide, data), "a model's rules")

local function matches(rule, columns)
  local right, wrong = {}, {}
  for row, label in ipairs(columns[#columns]) do
    if tables.matches(rule, columns, row) then
      table.insert(label == rule.class and right or wrong, row)
    end
  end
  return table.concat(right, " "), table.concat(wrong, " "), #wrong
end

local function right_rows(rules, columns)
  local right = 0
  for row, label in ipairs(columns[#columns]) do
    local r = 1
    while rules[r] and not tables.matches(rules[r], columns, row) do
      r = r + 1
    end
    right = right + ((rules[r] and rules[r].class or rules.default) == label and 1 or 0)
  end
  return right
end

local broken, shrunk = {}, 0
for seed = 1, 40 do
  math.randomseed(seed)
  local source, columns =
    tables.random(60, { "few?", "vast", "tiny?", "seven?", "pair", "many", "constant", "empty" }, 3)
  local rules = { default = "c1" }
  for r = 1, 8 do
    rules[r] = tables.random_rule(source, columns, 4)
  end
  local conditions = select(2, ea.describe_rules(rules, source))
  for _, step in ipairs({ "clean", "cautious-clean", "prune", "swap", "all" }) do
    local after = ea.refine(rules, source, step ~= "all" and { step } or nil)
    local left = select(2, ea.describe_rules(after, source))
    local holds = right_rows(after, columns) >= right_rows(rules, columns) and left <= conditions
    for r = 1, (step == "swap" or step == "all") and 0 or #rules do
      local right, wrong, count = matches(rules[r], columns)
      local right_after, wrong_after, count_after = matches(after[r], columns)
      holds = holds
        and (
          step == "prune" and wrong == wrong_after
          or right == right_after and count_after <= count
        )
    end
    shrunk = shrunk + (left < conditions and 1 or 0)
    if not holds then broken[#broken + 1] = step .. " " .. seed end
  end
end
tap.is(
  broken,
  {},
  "no step loses accuracy or a correct match, or adds a condition or a wrong match"
)
tap.ok(shrunk > 80, "and lists do shrink", shrunk)

local noisy = tap.write(
  "noisy.csv",
  tables.csv(select(2, tables.random(300, { "few", "real", "seven", "byte" }, 3)))
)
local function conditions(more)
  local learn =
    "gpuea run biohel --preset classic --device cpu --json --population 30 --generations 10 --train "
  return tonumber(tap.shell(learn .. noisy .. more).out:match('"conditions": (%d+)'))
end
tap.ok(conditions(" --refine") < conditions(""), "--refine")
tap.done()
