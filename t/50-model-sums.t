#!/usr/bin/env t/run
-- Rule sums as models: against a plain adder, through their files, and as `predict` explains them.
local data_module = require("gpuea.data")
local exports = require("exports")
local tables = require("tables")
local tap = require("tap")

require("gpuea.base.context").quiet = true
local path = tap.folder .. "/model.json"

local function factor(linear, columns, row)
  if not linear then return 1 end
  for _, column in ipairs(columns) do
    local x = column.name == linear.attribute and column[row]
    if x then
      return math.min(math.max(x, linear.min or x), linear.max or math.huge) - (linear.centre or 0)
    end
  end
  return 0
end

local function plain_score(sum, class, columns, row)
  local function own(weight) return type(weight) == "table" and (weight[class] or 0) or weight end
  local total = own(sum.base)
  for _, term in ipairs(sum) do
    if tables.matches(term.rule or {}, columns, row) then
      total = total + own(term.weight) * factor(term.linear, columns, row)
    end
  end
  return sum.unit * total
end

local function plain_probabilities(sum, classes, columns, row)
  local shares, total = {}, 0
  for c, class in ipairs(classes) do
    local baseline = sum.positive and class ~= sum.positive
    shares[c] = baseline and 1 or math.exp(plain_score(sum, class, columns, row))
    total = total + shares[c]
  end
  return tap.list_of(#classes, function(c) return shares[c] / total end)
end

local function check_classes(model, sum, weights, columns, name)
  local outcomes, error_sum, got, want =
    select(2, model:decide(exports.records(columns))), 0, {}, {}
  for row, outcome in ipairs(outcomes) do
    local most = -1
    for c, p in ipairs(plain_probabilities(sum, model.classes, columns, row)) do
      local class = model.classes[c]
      error_sum = error_sum + math.abs(outcome.scores[c] - p)
      if p * (weights[class] or 1) > most then
        most, want[row] = p * (weights[class] or 1), class
      end
    end
    got[row] = outcome.class
  end
  tap.near(error_sum, 0, 1e-10, name .. ": the probabilities, which no class weight moves")
  tap.is(got, want, name .. ": the classes, which they do")
end

-- The contributions in each line of `predict --explain` must add up to the row's score.
local function check_explanations(model, sum, columns, name)
  local rows, row, error_sum = tap.write("rows.csv", exports.csv(columns)), 0, 0
  local csv = tap.shell(("gpuea run predict --explain --model %s --data %s"):format(path, rows)).out
  local predictions = model:predict(rows)
  for base, rest in (csv .. ",base +0 "):gsub(',"?base ', "\0"):gmatch("%z([-+][%d.e]+)(%Z*)") do
    local total = tonumber(base)
    for amount in rest:gmatch("; rule %d+ (%S+) %[") do
      total = total + tonumber(amount)
    end
    row = row + 1
    if not predictions[row] then break end
    local want = plain_score(sum, predictions[row], columns, row)
    error_sum = error_sum + math.abs(sum.unit * total - want)
  end
  tap.is(row, #columns[1] + 1, name .. ": each row is explained")
  tap.near(error_sum, 0, 1e-5 * row, name .. ": by contributions that add up")
end

for _, classes in ipairs({ 0, 2, 3 }) do
  math.randomseed(classes)
  local trained = exports.with_target(exports.awkward_columns(200), classes)
  local columns, name = exports.awkward_columns(600, true), classes .. " classes"
  local train, weights = data_module.from_columns(trained), classes > 0 and { yes = 3 } or nil
  local sum = exports.awkward_sum(train, trained)
  local built = ea.model(sum, train, { class_weights = weights })
  built:save(path)
  local model, saved = ea.load_model(path), tap.read(path)
  tap.is(tostring(model), tostring(built), name .. ": a saved sum is the same sum")
  if weights then
    check_classes(model, sum, weights, columns, name)
  else
    local error_sum = 0
    for row, value in ipairs(model:predict(exports.records(columns))) do
      error_sum = error_sum + math.abs(value - plain_score(sum, nil, columns, row))
    end
    tap.near(error_sum, 0, 1e-10, "the predicted numbers")
  end
  check_explanations(model, sum, columns, name)
  ea.model(model:rules(train), train, { class_weights = weights }):save(path)
  tap.is(tap.read(path), saved, name .. ": its rules make the same model")
  model:recount(train):save(path)
  tap.is(tap.read(path), saved, name .. ": and so does a recount on its own rows")
end

local rows = tap.write("flats.csv", "area,lift,rent\n30,yes,500\n80,,900.5\n,no,700\n")
local flats = ea.load(rows, { task = "regress" })
local RENT = {
  base = 600,
  { weight = 5.5, linear = { attribute = "area", centre = 50, max = 70 } },
  { weight = -40, rule = { lift = { missing = "only" } } },
}
ea.model(RENT, flats):save(path)
local predict = ("gpuea run predict --model %s --data %s "):format(path, rows)
tap.is(tap.shell(predict).out, "prediction,rule\n490,1\n670,1\n600,0\n", "a number's CSV")
tap.has(
  tap.shell(predict .. "--explain").out,
  '\n670,1,"base +600; rule 1 +110 [5.5 * (min(area, 70) - 50)]; rule 2 -40 [if lift is missing]"\n'
)
local export = "gpuea run export --model " .. path
tap.fails(predict .. "--scores", 2, "this model predicts a number")
tap.fails(predict .. "--threshold 0.5", 1, "a threshold needs two classes")
tap.fails(export .. " --result confidence", 1, "a predicted number has no confidence")
tap.fails(export .. " --format biohel", 1, "this is a rule sum")
tap.raises("a numeric target needs a rule sum", ea.model, { default = "a" }, flats)

local stored = tap.read(path)
for message, change in pairs({
  ['rule 1: weight: expected a finite number, got "5"'] = { "5%.5", '"5"' },
  ['rule 2: an unknown key "wieght"'] = { '"weight": %-', '"wieght": -' },
  ['rule 1: linear: "lift" is not a numeric attribute'] = {
    'attribute": "area',
    'attribute": "lift',
  },
  ["unit: expected a positive number"] = { '"unit": 1', '"unit": 0' },
  ['an unknown key "treshold" (did you mean threshold?)'] = { '"unit"', '"treshold"' },
  ['kind: expected list, ensemble, sum or formula, got "tree"'] = { '"sum"', '"tree"' },
}) do
  tap.raises(message, ea.load_model, tap.write("bad.json", (stored:gsub(unpack(change)))))
end
tap.is(exports.strange_faults(stored, "sql"), {}, "a damaged file works or is refused by name")
tap.done()
