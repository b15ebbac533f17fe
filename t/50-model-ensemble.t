#!/usr/bin/env t/run
-- Ensembles: their vote against a plain one in Lua, their exports really run, and their files.
local data_module = require("gpuea.data")
local exports = require("exports")
local context = require("gpuea.base.context")
local tables = require("tables")
local tap = require("tap")

local path = tap.folder .. "/model.json"

local function decider(rules, columns, row)
  local r = 1
  while rules[r] and not tables.matches(rules[r], columns, row) do
    r = r + 1
  end
  return r
end

-- For each rule of a list, its votes for every class.
local function plain_votes(rules, trained, classes)
  local counts, votes = {}, {}
  for r = 1, #rules + 1 do
    counts[r], votes[r] = { [0] = 0 }, {}
  end
  for row, label in ipairs(trained[#trained]) do
    local count = counts[decider(rules, trained, row)]
    count[label], count[0] = (count[label] or 0) + 1, count[0] + 1
  end
  for r, count in ipairs(counts) do
    for c, class in ipairs(classes) do
      votes[r][c] = math.floor(((count[class] or 0) + 1 / #classes) / (count[0] + 1) * 1e6 + 0.5)
    end
  end
  return votes
end

local function plain_outcome(lists, votes, power, classes, columns, row)
  local sums, deciders, total, best, backer, scores = {}, {}, 0, 1, 1, {}
  for l, rules in ipairs(lists) do
    deciders[l] = decider(rules, columns, row)
    for c, vote in ipairs(votes[l][deciders[l]]) do
      sums[c] = (sums[c] or 0) + vote
    end
  end
  for _, sum in ipairs(sums) do
    total = total + sum ^ power
  end
  for c, sum in ipairs(sums) do
    scores[c], best = sum ^ power / total, sum > sums[best] and c or best
  end
  for l, r in ipairs(deciders) do
    if votes[l][r][best] > votes[backer][deciders[backer]][best] then backer = l end
  end
  local rule = backer .. ":" .. deciders[backer]
  return { class = classes[best], confidence = scores[best], rule = rule, scores = scores }
end

-- Returns the model, saved at `path`, and the class of each row.
local function check_vote(name, lists, trained, columns)
  local train, votes, want, classes, right = data_module.from_columns(trained), {}, {}, {}, 0
  local built, test = ea.model(lists, train), data_module.from_columns(columns)
  built:save(path)
  local model, power = ea.load_model(path), tonumber(tap.read(path):match('"power": ([%d.]+)'))
  for l, rules in ipairs(lists) do
    votes[l] = plain_votes(rules, trained, train.classes)
  end
  for row, label in ipairs(columns[#columns]) do
    want[row] = plain_outcome(lists, votes, power, train.classes, columns, row)
    classes[row], right = want[row].class, right + (want[row].class == label and 1 or 0)
  end
  tap.is(select(2, model:decide(test)), want, name .. ": the vote")
  tap.is(
    { built:predict(exports.records(columns)) },
    { model:predict(test) },
    name .. ": before saving"
  )
  tap.is(model:assess(test).accuracy, right / test.rows, name .. ": its accuracy")
  return model, classes
end

local function random_lists(trained, count, length, most_matched)
  local train, lists = data_module.from_columns(trained), {}
  for l = 1, count do
    lists[l] = { default = train.classes[1] }
    while #lists[l] < length do
      local rule = tables.random_rule(train, trained, 6)
      local matched = tables.count({ rule }, trained)[1].matched
      if matched <= most_matched then table.insert(lists[l], rule) end
    end
  end
  return lists
end

math.randomseed(1)
local KINDS = { "few?", "vast", "tiny?", "real?", "seven?", "wide?", "constant", "empty", "one" }
for threads, rows in ipairs({ 1, 64, 513, 1700 }) do
  context.threads = threads
  local trained, columns =
    select(2, tables.random(300, KINDS, 4)), select(2, tables.random(rows, KINDS, 5))
  check_vote(rows .. " rows", random_lists(trained, 5, 12, 100), trained, columns)
end

for seed = 1, 2 do
  math.randomseed(seed)
  local trained, columns = exports.awkward_columns(200), exports.awkward_columns(600, true)
  local lists = random_lists(trained, 4, 15, 25)
  lists[5] = { default = "yes" }
  local model, want = check_vote("awkward names", lists, trained, columns)
  exports.check(path, columns, want, "awkward names")
  local train, saved = data_module.from_columns(trained), tap.read(path)
  ea.model(model:rules(train), train):save(path)
  tap.is(tap.read(path), saved, "its rules make the same model")
  ea.model({ lists[1] }, train):save(path)
  saved = tap.read(path)
  ea.model(lists[1], train):save(path)
  tap.is(tap.read(path), saved, "a list of one list is that list")
end

do -- Ties of b with c, of all three, and of no votes, under names that the SQL has a use for.
  local trained = {
    { name = "class_id", 1, 1, 2, 2, 2, 3 },
    { name = "CLASS_ID_", 1, 1, 2, 2, 2, 3 },
    { name = "classes", 1, 1, 2, 2, 2, 3 },
    { name = "y", "c", "b", "c", "b", "a", "c" },
  }
  local columns, lists = { [4] = { name = "y", "a", "a", "a", "a" } }, {}
  for a = 1, 3 do
    columns[a], lists[a] = { name = trained[a].name, 1, 2, 3, 4 }, { default = "c" }
    for r = 1, 3 do
      lists[a][r] = { [trained[a].name] = { max = r }, class = "c" }
    end
  end
  local _, want = check_vote("ties", lists, trained, columns)
  tap.is(want, { "b", "a", "c", "a" }, "the first class wins a tie")
  exports.check(path, columns, want, "ties")
end

do
  math.randomseed(3)
  local _, trained = tables.random(300, { "byte", "seven" }, 2)
  local _, columns = tables.random(12, { "byte", "seven" }, 2)
  for row = 1, 300 do
    trained[3][row] = "c" .. row
  end
  local lists = {}
  for l = 1, 1100 do
    local low = math.random(256)
    local rule = { x1 = { min = low, max = low + 40 }, x2 = { "v" .. l % 7 + 1 }, class = "c1" }
    lists[l] = { rule, default = "c2" }
  end
  local weights = {} -- most classes weigh nothing, which keeps the exports small
  for row = 1, 300 do
    weights["c" .. row] = row % 30 == 0 and 1 or 0
  end
  local model = ea.model(lists, data_module.from_columns(trained), { class_weights = weights })
  model:save(path)
  exports.check(path, columns, model:predict(exports.records(columns)), "1,100 lists")
  local _, want = check_vote("300 classes", { unpack(lists, 1, 5) }, trained, columns)
  exports.check(path, columns, want, "300 classes")
end

do
  local long, data =
    { default = "a" }, ea.data({ { x = 1, y = "a" }, { x = 34000.3, y = "b" } }, { target = "y" })
  for r = 1, 34000 do
    long[r] = { x = { min = r + 0.25, max = r + 0.5 }, class = "b" }
  end
  local predict = assert(load(ea.model({ long, { default = "a" } }, data):export("lua")))()
  tap.is(
    { predict({ x = 34000.3 }), predict({ x = 1 }) },
    { "b", "a" },
    "more constants than a Lua function holds"
  )
end

do -- More decisions than are made at once.
  local trained, lists = { { name = "x" }, { name = "y" } }, {}
  for row = 1, 9000 do
    trained[1][row], trained[2][row] = row, row <= 8500 and "a" or "b"
  end
  for l = 1, 1000 do
    lists[l] = { { x = { max = l < 1000 and 8500 or 7 }, class = "a" }, default = "b" }
  end
  local data = data_module.from_columns(trained)
  local model = ea.model(lists, data)
  model:save(path)
  tap.is(model:assess(data).accuracy, 1, "many lists on many rows")
  tap.has(tap.read(path), '"rows": {"a": 8493, "b": 500}}\n    ]\n  ]', "and the last one's counts")
end

-- A file of version 2, as released. It must always open.
local RELEASED = [=[
{"format": "gpuea model", "version": 2, "target": "y", "classes": ["a", "b, c"],
 "attributes": [{"name": "x", "type": "numeric"}, {"name": "c d", "type": "nominal"},
                {"name": "z", "type": "numeric"}],
 "lists": [
  [{"class": "a", "conditions": [{"attribute": "c d", "except": ["u"]}, {"attribute": "x", "max": 2}],
    "rows": {"a": 6}, "weights": {"a": 3}},
   {"class": "b, c", "conditions": [], "rows": {"a": 4, "b, c": 2}, "weights": {"a": 2, "b, c": 7}}],
  [{"class": "a", "conditions": [{"attribute": "z", "min": 9}, {"attribute": "c d", "values": ["v"]}],
    "rows": {}, "weights": {}},
   {"class": "a", "conditions": [{"attribute": "c d", "values": ["w"], "missing": true}],
    "rows": {"a": 9}, "weights": {"a": 4}},
   {"class": "b, c", "conditions": [], "rows": {"a": 1, "b, c": 2}, "weights": {"a": 0.5, "b, c": 6.5}}]]}
]=]
local released = tap.write("released.json", RELEASED)
local rows = tap.write("new.csv", "id,x,c d,z\n01,1,w,0\n02,5,u,0\n03,1,v,9\n")
tap.is(
  tap.shell(("gpuea run predict --model %s --data %s --keep id --scores"):format(released, rows)).out,
  'id,prediction,confidence,rule,p_a,"p_b, c"\n01,a,0.8875,2:2,0.8875,0.1125\n'
    .. '02,"b, c",0.8125,2:3,0.1875,0.8125\n03,a,0.6875,1:1,0.6875,0.3125\n',
  "predict"
)
local model = ea.load_model(released)
tap.is({ model:size() }, { 2, 3, 5 }, "its size")
tap.is({ model:importance() }, {
  {
    { attribute = "c d", rules = 3 },
    { attribute = "x", rules = 1 },
    { attribute = "z", rules = 1 },
  },
  { { attributes = { "x", "c d" }, rules = 1 }, { attributes = { "c d", "z" }, rules = 1 } },
}, "importance")
tap.is(
  tostring(model),
  "an ensemble of 2 lists, with 3 rules and 5 conditions\n\n"
    .. 'rules that test each attribute\n  3  "c d"\n  1  x\n  1  z\n\n'
    .. 'rules that test each pair\n  1  x and "c d"\n  1  "c d" and z',
  "its text"
)
tap.is({ model:predict({}) }, { {}, {} }, "no records")
tap.is({ model:predict(tap.write("none.csv", "x,c d,z\n")) }, { {}, {} }, "no rows")

for message, change in pairs({
  ["expected a list of rule lists"] = { '"lists"', '"rules"' },
  ["list 1: expected a list of rules"] = { '"lists": %[', '"lists": [[],' },
  ['list 1: rule 1: "q" is not among the classes'] = { '{"a": 6}', '{"q": 6}' },
  ["list 1: rule 1: a count of rows is not a whole number"] = { '"a": 6', '"a": 6.5' },
  ["list 2: rule 2: a weight is not a number from 0"] = { '{"a": 4}', '{"a": -4}' },
  ["list 2: rule 1: only some rules have weights"] = { ', "weights": {}', "" },
  ["list 2: rule 1: expected rows by class"] = { '"rows": {}', '"rows": 0' },
  ['the class "a" is there twice'] = { '%["a",', '["a", "a",' },
}) do
  tap.raises(message, ea.load_model, tap.write("bad.json", (RELEASED:gsub(unpack(change)))))
end
tap.is(exports.strange_faults(RELEASED, "sql"), {}, "a damaged file works or is refused by name")

local data, plain = tables.random(50, { "few", "seven" }, 2), { default = "c1" }
for message, second in pairs({
  ["model: list 2: the rule list needs a default class"] = {},
  ['model: list 2: default: no row has the class "c9"'] = { default = "c9" },
  ['list 2: rule 1: there is no attribute "x9"'] = { { x9 = {}, class = "c1" }, default = "c1" },
  ["list 2: expected a list of rules, got number"] = 7,
}) do
  tap.raises(message, ea.model, { plain, second }, data)
end
local twice = { { x2 = { "v1" }, class = "c1" }, default = "c2" }
local given = ea.model({ twice, twice }, data):rules(data)
tap.ok(given[1][1][2] ~= given[2][1][2], "the rules that it gives share no table")
tap.is(
  { ea.model(twice, data):importance() },
  { { { attribute = "x2", rules = 1 } }, {} },
  "importance in a single list"
)
tap.is(
  tostring(ea.model({ plain, plain }, data)),
  "an ensemble of 2 lists, with 0 rules and 0 conditions",
  "no rules"
)
tap.done()
