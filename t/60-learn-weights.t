#!/usr/bin/env t/run
-- Row and class weights: how they are read, and that a weight of 2 is a row given twice.
local core = require("gpuea.core")
local data_module = require("gpuea.data")
local exports = require("exports")
local context = require("gpuea.base.context")
local tables = require("tables")
local tap = require("tap")

context.quiet = true

local function load(content, options)
  return ea.load(tap.write("data", content), options or { weights = "w" })
end
local function facts(data)
  local weights = core.row_weights((data_module.handle(data, "test")))
  return { data.attributes, data.target, data.weights, data.class_totals, weights }
end

local WANT = { { { name = "x" } }, "y", "w", { a = 2.5, b = 0 }, { 2, 0, 0.5 } }
local CSV = "x,y,w\n1,a,2\n2,b,0\n9,?,?\n3,a,.5\n"
local RECORDS =
  { { x = 1, y = "a", w = 2 }, { x = 2, y = "b", w = 0 }, { x = 3, y = "a", w = 0.5 } }
local ARFF =
  "@relation r\n@attribute w %s\n@attribute x real\n@attribute y {a,b}\n@data\n2,1,a\n0,2,b\n.5,3,a\n"
tap.is(facts(load(CSV)), WANT, "the weights are neither an attribute nor the target")
tap.is(facts(load(ARFF:format("real"), { weights = 1 })), WANT, "ARFF, and by number")
tap.is(facts(ea.data(RECORDS, { target = "y", weights = "w" })), WANT, "records")
for name, test in pairs({
  ["a test file needs none"] = load("y,x\na,1\n", { like = load(CSV) }),
  ["and ignores them"] = load("y,x,w\na,1,-1\n", { like = load(CSV) }),
  ["as do records"] = ea.data({ { x = 1, y = "a", w = -1 } }, { like = load(CSV) }),
}) do
  tap.is(facts(test), { WANT[1], "y", nil, { a = 1 } }, name)
end

for _, case in ipairs({
  { "data:6: w: the weight is missing", CSV .. "1,a,\n" },
  { "data:7: w: expected a weight of at least 0, got -1", CSV .. "\n1,a,-1\n" },
  { 'data:6: w: expected a finite number, got "heavy"', CSV .. "1,a,heavy\n" },
  { "data: w: every row weighs 0", "x,y,w\n1,a,0\n" },
  { "data: w: the weights are too large to add up", "x,y,w\n1,a,1e308\n1,a,1e308\n" },
  { 'weights: none of its 2 columns is "w"', "x,y\n1,a\n" },
  { "there is no attribute beside the target", "w,y\n1,a\n" },
  { 'the weights, "w", are not a numeric column', ARFF:format("{2,0,.5}") },
  { 'the target, "w", is also the weights', CSV, { weights = "w", target = "w" } },
}) do
  tap.raises(case[1], load, case[2], case[3])
end
for message, weight in pairs({
  ["row 2: w: the weight is missing"] = 0 / 0,
  ["row 2: w: expected a weight of at least 0, got -1"] = -1,
  ['row 2: w is numeric, but got "2"'] = "2",
  ["data: w: every row weighs 0"] = 0,
}) do
  local records = { { x = 1, y = "a", w = 0 }, { x = 1, y = "a", w = weight } }
  tap.raises(message, ea.data, records, { target = "y", weights = "w" })
end
tap.raises("both in target and in weights", ea.data, RECORDS, { target = "w", weights = "w" })

local lines, kept = { "w,x,y" }, {}
for row = 1, 40000 do
  lines[row + 1] = ("%d,1.25,%s"):format(row, row % 9 == 0 and "?" or "a")
  kept[#kept + 1] = row % 9 ~= 0 and row or nil
end
local big = table.concat(lines, "\n")
context.threads = 3
tap.is(facts(load(big))[5], kept, "a large file, on threads")
tap.raises("data:40002: w: the weight is missing", load, big .. "\n?,1,a\n")

for message, weights in pairs({
  ['class_weights: no row has the class "c"'] = { c = 1 },
  ["class_weights: a: expected a number of at least 0, got -1"] = { a = -1 },
  ["class_weights: expected classes as text, got the key 1"] = { 2 },
  ["class_weights: every row weighs 0"] = { a = 0 },
  ["class_weights: expected a table from class to weight"] = "balanced",
}) do
  local options = { class_weights = weights }
  tap.raises("model: " .. message, ea.model, { default = "a" }, load(CSV), options)
  tap.raises("refine: " .. message, ea.refine, { default = "a" }, load(CSV), nil, options)
end

local CLASS_WEIGHTS = { c1 = 3, c3 = 2 }

-- Random rows with whole weights, the same with each row repeated that often, and rules for them.
local function twins(seed)
  math.randomseed(seed)
  local _, columns = tables.random(80, { "few?", "real", "seven?" }, 3)
  local weights, repeated = { name = "w" }, {}
  for c, column in ipairs(columns) do
    repeated[c] = { name = column.name, nominal = column.nominal }
  end
  for row, label in ipairs(columns[4]) do
    weights[row] = math.random(4)
    for _ = 1, weights[row] * (CLASS_WEIGHTS[label] or 1) do
      for c, column in ipairs(columns) do
        table.insert(repeated[c], column[row])
      end
    end
  end
  local weighted, rules = data_module.from_columns(columns, weights), { default = "c1" }
  while #rules < 8 do
    local rule = tables.random_rule(weighted, columns, 3)
    if tables.count({ rule }, columns)[1].matched < 50 then rules[#rules + 1] = rule end
  end
  return weighted, data_module.from_columns(repeated), rules, columns
end

local path, options = tap.folder .. "/model.json", { class_weights = CLASS_WEIGHTS }
do
  local weighted, repeated, rules, columns = twins(1)
  ea.model(rules, weighted, options):save(path)
  local model, worst = ea.load_model(path), 0
  local _, outcomes = model:decide({})
  local _, without = ea.model(rules, weighted):decide({})
  tap.is(outcomes, without, "class weights leave the probabilities alone")
  local smoothing = tonumber(tap.read(path):match('"smoothing": ([%d.]+)'))
  local counts, all = core.apply_rules(data_module.handle(repeated, "test"), rules, 1), { 0, 0, 0 }
  for _, count in ipairs(counts) do
    for c = 1, 3 do
      count[c] = count[c] / (CLASS_WEIGHTS["c" .. c] or 1)
      all[c] = all[c] + count[c]
    end
  end
  local scale = weighted.rows / (all[1] + all[2] + all[3])
  for r, count in ipairs(counts) do
    local total = count[1] + count[2] + count[3]
    for c = 1, 3 do
      local prior = (all[c] * scale + 1 / 3) / (weighted.rows + 1)
      local want = (count[c] * scale + smoothing * prior) / (total * scale + smoothing)
      worst = worst + math.abs(outcomes[r].scores[c] - want)
    end
  end
  tap.near(worst, 0, 1e-12, "scores are those of repeated rows, scaled to a mean weight of 1")
  local plain = ea.model(rules, data_module.from_columns(columns))
  tap.is(tostring(model), tostring(plain), "printed counts are of rows")
  tap.is(model:assess(weighted).classes, plain:assess(weighted).classes, "and so is the quality")
  tap.is(ea.accuracy(rules, weighted), plain:assess(weighted).accuracy, "and the accuracy")
  local ensemble =
    ea.model({ rules, select(3, twins(2)), (select(3, twins(3))) }, weighted, options)
  ensemble:save(path)
  exports.check(path, columns, ensemble:predict(weighted), "a weighted ensemble")
end

local unlike, changed = {}, 0
for seed = 1, 30 do
  local weighted, repeated, rules, columns = twins(seed)
  local refined = tap.dump(ea.refine(rules, weighted, nil, options))
  if refined ~= tap.dump(ea.refine(rules, repeated)) then unlike[#unlike + 1] = seed end
  local unweighted = ea.refine(rules, data_module.from_columns(columns))
  changed = changed + (refined ~= tap.dump(unweighted) and 1 or 0)
end
tap.is(unlike, {}, "refining with weights is refining repeated rows")
tap.ok(changed > 0, "which is not what it does without them")
tap.done()
