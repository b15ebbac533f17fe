#!/usr/bin/env t/run
-- Changing a model: thresholds, edits by hand and recounts, and what `show` and `predict` then say.
local tap = require("tap")

-- Of the 20 rows at each x from 0 to 9, x are ill.
local lines = { "x,c,y" }
for row = 0, 199 do
  local x, k = row % 10, math.floor(row / 10)
  lines[row + 2] = ("%d,%s,%s"):format(x, k % 2 == 0 and "u" or "v", k < x and "ill" or "well")
end
local rows = tap.write("rows.csv", table.concat(lines, "\n") .. "\n")
local data = ea.load(rows)

local function list(bound)
  return {
    { x = { min = bound }, class = "ill" },
    { x = { min = 3 }, c = { "u" }, class = "well" },
    default = "well",
  }
end
local KINDS = {
  list = list,
  ensemble = function(bound) return { list(bound), list(5), list(8) } end,
  sum = function(bound)
    return {
      base = -1.5,
      positive = "ill",
      { weight = 0.75, rule = { x = { min = bound } } },
      { weight = 0.25, linear = { attribute = "x", centre = 4 } },
    }
  end,
}

local path, fresh = tap.folder .. "/model.json", tap.folder .. "/fresh.json"
local show = "gpuea run show --model " .. path .. " "
local predict = ("gpuea run predict --model %s --data %s "):format(path, rows)

local function answers(model, class)
  local decided, outcomes = model:decide(data)
  local c, classes, scores = model.classes[1] == class and 1 or 2, {}, {}
  for row, k in ipairs(decided) do
    classes[row], scores[row] = outcomes[k].class, outcomes[k].scores[c]
  end
  return classes, scores
end

local function check_threshold(model, given, class, least, name)
  local other, scores = class == "ill" and "well" or "ill", select(2, answers(model, class))
  local want = tap.list_of(
    #scores,
    function(row) return scores[row] >= least and class or other end
  )
  model:with_threshold(given):save(path)
  tap.is({ answers(ea.load_model(path), class) }, { want, scores }, name .. ": " .. tap.dump(given))
  tap.ok(
    table.concat(want):find("ill") and table.concat(want):find("well"),
    "which splits the rows"
  )
end

local function check_edit(rules_of, options, name)
  ea.model(rules_of(7), data, options):save(path)
  local saved = tap.read(path)
  tap.write("model.json", (saved:gsub("\n *", " "):gsub('"min": 7', '"min": 7.0')))
  local shown = tap.shell(show .. "--all")
  tap.ok(shown.err == "" and shown.out:find("# 60 rows"), name .. ": a new layout is no edit")

  tap.write("model.json", (saved:gsub('"min": 7', '"min": 6')))
  shown = tap.shell(show .. "--all --output " .. path)
  tap.has(shown.err, "the rules were edited", name .. ": an edit is noticed")
  tap.ok(shown.out:find("x >= 6") and not shown.out:find("rows"), "and hides the counts", shown.out)
  tap.has(tap.shell(show).err, "the rules were edited", "even after saving")
  local said = tap.shell(predict .. "--scores").out:match("\n(.-)\n")
  tap.is(said:find("^well,,[%d:]+,,$") ~= nil, name ~= "sum", "only a sum still has probabilities")
  if name ~= "sum" then
    tap.fails("gpuea run export --result score --model " .. path, 1, "it has no probabilities")
    tap.fails(predict .. "--threshold 0.3", 1, "it has no probabilities")
  end

  ea.model(rules_of(6), data, options):save(fresh)
  shown = tap.shell(("%s --recount %s --output %s"):format(show, rows, path))
  tap.is(tap.read(path), tap.read(fresh), name .. ": a recount gives the model of those rules")
  tap.is({ shown.out, shown.err }, { tostring(ea.load_model(fresh)) .. "\n", "" }, "and shows it")
end

for _, name in ipairs({ "list", "ensemble", "sum" }) do
  local options = { class_weights = { ill = 3 } }
  local model = ea.model(KINDS[name](7), data, options)
  local plain_classes, plain_scores = answers(ea.model(KINDS[name](7), data), "ill")
  local classes, scores = answers(model, "ill")
  tap.is(scores, plain_scores, name .. ": class weights do not move the probabilities")
  if name ~= "list" then -- whose rules name their classes
    tap.ok(tap.dump(classes) ~= tap.dump(plain_classes), "but they move the decisions")
  end
  check_threshold(model, 0.22, "ill", 0.22, name)
  check_threshold(model, "well=0.7", "well", 0.7, name)
  local by_file = tap.shell(predict).out
  model:save(path)
  tap.is(tap.shell(predict .. "--threshold well=0.7").out, by_file, "as does predict --threshold")
  tap.is(
    tostring(ea.model(KINDS[name](7), data, { threshold = { ill = 0.3 } })) .. "\n",
    tap.shell(show .. "--threshold 0.3").out,
    "and ea.model and show"
  )
  check_edit(KINDS[name], options, name)
end

ea.model(list(7), data):save(path)
tap.write("model.json", (tap.read(path):gsub('"class": "ill"', '"class": "well"')))
tap.has(
  tap.shell(show).out,
  "if x >= 7 then well  # 60 rows, 60.0%",
  "a new class needs no recount"
)
tap.ok(
  tap
    .shell(predict .. "--explain").out
    :find("\nwell,(0%.%d%d%d)%d*,1,rule 1 %+%1%d* %[if x >= 7 then"),
  "a list's rule contributes its confidence"
)
local gaps =
  { { x = { missing = "only" }, class = "ill" }, { c = { missing = "only" }, class = "ill" } }
gaps[3], gaps.default = list(7)[1], "well"
local rule_text = tap.write("rules.txt", ea.model(gaps, data):export("biohel"))
tap.is(
  tap.shell(("%s --model %s --recount %s --target y"):format(show, rule_text, rows)).out,
  tostring(ea.model(gaps, data)) .. "\n",
  "rule text keeps `is missing`, and gets its counts back"
)
ea.model(KINDS.ensemble(7), data):save(path)
local total = 0
for share in tap.shell(predict .. "--explain").out:match("\n(.-)\n"):gmatch("rule %d:3 (%S+)") do
  total = total + share
end
local function votes(well, all) return (well + 0.5) / (all + 1) / 3 end
tap.near(total, votes(89, 100) + votes(74, 80) + votes(96, 110), 1e-6, "an ensemble's, their votes")
tap.has(tap.shell(show .. "--json").out, '"kind": "ensemble", "lists": 3, "rules": 6')

local before, strange = tap.read(path), tap.write("strange.csv", "x,c,y\n1,u,gone\n2,u,ill\n")
local recount = ("%s --output %s --recount "):format(show, path)
tap.fails(recount .. strange, 1, 'the rows have the class "gone", and the model does not')
tap.fails(recount .. tap.write("bare.csv", "x,c\n1,u\n"), 1, 'the column "y" is missing')
tap.fails(recount .. rows .. " --output " .. rows, 2, "that would overwrite")
tap.fails(show .. "--output " .. strange, 1, "exists and is not a model")
tap.is(tap.read(path), before, "a recount that fails leaves the file alone")
tap.fails(show .. "--threshold 1", 1, "expected a probability above 0 and below 1, got 1")
tap.fails(show .. "--threshold il=0.2", 1, '"il" is not among the classes (did you mean ill?)')
tap.has(tap.shell("gpuea run show").out, "then decline", "with no options it shows an example")
tap.done()
