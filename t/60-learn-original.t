#!/usr/bin/env t/run
-- Standing in for the original BioHEL: its rule text, its config files and its output.
local ea = require("gpuea")
local tap = require("tap")

local notices = {}
require("gpuea.base.output").notice = function(message) notices[#notices + 1] = message end

local function load(content) return ea.load_model(tap.write("rules.txt", content)) end

-- Reading rule text

local RULES = [[
Att x is [<0.306137]|Att col is r,g|yes
Att x is [0.493420,0.802492]|Att petal width is [>0.679114]|maybe so
Default rule -> no
]]
local NUMBERED = "0:" .. RULES:gsub("\nAtt", "\n1:Att"):gsub("\nDefault", "\n2:Default")
local ROWS = {
  { x = 0.306137, col = "g" },
  { x = -1e9, col = "r" },
  { x = 0.3, col = "b" },
  { col = "r" },
  { x = 0.49342, ["petal width"] = 0.679114 },
  { x = 0.802493, ["petal width"] = 1 },
}
for name, content in pairs({
  ["bare rules"] = RULES,
  ["numbered rules"] = NUMBERED,
  ["a whole output"] = "Rule:Att x is [>9]|no\nPhenotype: \n" .. NUMBERED .. "\n\n0: error : 0\n",
  ["a file from Windows"] = "\239\187\191# mine\r\n\r\n" .. RULES:gsub("\n", "\r\n"),
  ["UTF-16"] = "\255\254" .. RULES:gsub(".", "%0\0"),
}) do
  local model = load(content)
  tap.is(model:predict(ROWS), { "yes", "yes", "no", "no", "maybe so", "no" }, name)
  tap.is(model:export("biohel"), RULES, name .. ", exported")
end
tap.has(notices[1], "rules.txt: rule text has no counts of rows")

tap.is(load("Att x is [>1]|yes"):predict({ { x = 0 } }), { "unclassified" }, "no default rule")
tap.has(notices[#notices], "there is no default rule")
tap.is(
  load("Att age is [0-5],[5-9]|young\nDefault rule -> old"):predict({ { age = "[5-9]" } }),
  { "young" },
  "values in brackets"
)

-- The original keeps the quotes of an ARFF file in its values and classes.
local quoted = load([[
Att place is 'river delta',"a, b",'it\'s','caf\u00e9\t',o'clock,'90s|'very wet'
Default rule -> 'dry'
]])
tap.has(notices[#notices - 1], "quotes are taken as in ARFF, so 'river delta' stands for")
for place, class in pairs({
  ["river delta"] = "very wet",
  ["a, b"] = "very wet",
  ["it's"] = "very wet",
  ["café\t"] = "very wet",
  ["o'clock"] = "very wet",
  ["'90s"] = "very wet",
  ["a"] = "dry",
}) do
  tap.is(quoted:predict({ { place = place } }), { class }, "a quoted list, and " .. place)
end
load("Att place is a%2C b|wet\nDefault rule -> dry")
tap.has(notices[#notices - 1], '"a%2C b" is read as it stands. If it holds escapes')

local saved = tap.folder .. "/saved.json"
load(RULES):save(saved)
tap.is(ea.load_model(saved):export("biohel"), RULES, "rule text can be saved as a model")

local predict = ("gpuea run predict --data %s --model "):format(
  tap.write("new.csv", "col,x\ng,0.1\nb,0.1\n")
)
tap.is(
  tap.shell(predict .. tap.write("rules.txt", "Att x is [<1]|Att col is g|yes\nDefault rule -> no")).out,
  "prediction,confidence,rule\nyes,0.5,1\nno,0.5,2\n",
  "predict takes rule text"
)

for _, case in ipairs({
  { "\nAtt x is [<abc]|yes", '2: expected a number, got "abc"' },
  { "Att x is [<1e999]|yes", '1: expected a number, got "1e999"' },
  { "Att x is [<1|yes", '1: expected ] at the end of "[<1"' },
  { "Att x is [<1]", "1: expected |CLASS after the last condition" },
  { "Att x is [<1]|", "1: the class is missing" },
  { "Att x is a,,b|yes", "1: a value is missing" },
  { "Att x is [<1]|y > 2|yes", '1: expected "Att NAME is ...", got "y > 2"' },
  { "Att x is [<1]|Att x is [>0]|yes", '1: two conditions on "x"' },
  { "Att x is [<1]|yes\nAtt x is a|no", '2: "x" is nominal here, but not in an earlier rule' },
  { "My rules\n" .. RULES, '1: expected a rule, got "My rules"' },
  { RULES .. RULES, "4: expected nothing after the default rule" },
  { ("Phenotype: \n" .. NUMBERED):rep(2), "5: a second Phenotype block" },
  { "Random seed 1\nPhenotype: ", "2: there are no rules" },
  { RULES .. "# Rule 1: Att col is r,g|or missing", "4: this note fits no condition of rule 1" },
  { RULES .. "# Rule 0: Att col is r,g|or mising", "4: this note fits no condition" },
  { RULES .. "# Rule 0: Att col is r,g,y|or anything but b", "4: this note fits no condition" },
  { RULES .. "# Rule 0: Att col is r,g|or anything but g", '4: this note shuts out "g"' },
}) do
  tap.raises("rules.txt:" .. case[2], load, case[1])
end

-- Exporting

-- Each is in turn a name, a value and a class.
-- stylua: ignore
local AWKWARD = {
  "plain", "a|b", "a,b", " edge ", "two\nlines", "100%", "%41", "[1,2]", "[<3]", "this is it", "is",
  "Att a is b", "Default rule -> x", "Phenotype:", "# hash", "7:seven", "{brace", "café", "anything but x",
  "\239\187\191marked", "'quoted'", '"twice"', "'open",
}
local function round_trips(word)
  local data = ea.data({
    { [word] = word, n = 1, label = word },
    { [word] = "other", n = 2, label = "rest" },
    { [word] = "third", n = 3, label = "rest" },
  }, { target = "label" })
  local model = ea.model({
    { [word] = { word }, n = { min = 1 / 3, max = 1e21 }, class = word },
    { [word] = { except = { word }, missing = true }, n = { max = 1e-60 }, class = "rest" },
    { n = { min = 2.5e-8, missing = true }, class = "rest" },
    { n = {}, class = "rest" },
    { class = word },
    default = word,
  }, data)
  tap.is(
    load(model:export("biohel")):rules(data),
    model:rules(data),
    "exported and loaded: " .. word
  )
end
for _, word in ipairs(AWKWARD) do
  round_trips(word)
end

local colours = ea.data({
  { col = "r", n = 1, label = "yes" },
  { col = "g", n = 2, label = "yes" },
  { col = "b", n = 3, label = "no" },
}, { target = "label" })
local negated = { { col = { except = { "b" } }, class = "yes" }, default = "no" }
ea.model(negated, colours):save(saved)
local exported = tap.shell("gpuea run export --format biohel --model " .. saved)
tap.is(
  exported.out,
  "Att col is g,r|yes\nDefault rule -> no\n# Rule 0: Att col is g,r|or anything but b\n",
  "the values that pass are listed, and a note has the rest"
)
tap.has(exported.err, "the biohel format cannot say all of this model")

local unlisted =
  ea.load_model(tap.write("unlisted.json", (tap.read(saved):gsub(', "values": %b[]', ""))))
tap.raises("the model has only those that fail", unlisted.export, unlisted, "biohel")
local ensemble = ea.model({ negated, negated }, colours)
tap.raises("holds one rule list, but this is an ensemble of 2", ensemble.export, ensemble, "biohel")

-- Config files

local original_config = require("gpuea.learn.original_config")

local CONFIG = [[
crossover operator 1px
default class major
fitness function mdl
initialization min classifiers 20
initialization max classifiers 20
iterations 20
mdl initial tl ratio 0.25
mdl iteration 10
mdl weight relax factor 0.90
pop size 60
prob crossover 0.6
prob individual mutation 0.6
prob one 0.75
selection algorithm tournamentwor
tournament size 4
windowing ilas 2
dump evolution stats
smart init
class wise init
coverage breakpoint 0.1
repetitions of rule learning 2
coverage ratio 0.90
kr hyperrect
num expressed attributes init 15
hyperrectangle uses list of attributes
prob generalize list 0.10
prob specialize list 0.10
]]

local function parse(more) return original_config.parse(CONFIG .. more, "a.conf") end

local edited = parse("# again\r\nPOP  Size\t90 # more\r\ncoverage breakpoint 1e-3").settings
tap.is({ edited.population, edited.coverage_breakpoint }, { 90, 0.001 }, "the last duplicate wins")
tap.is(parse("mdl iteration 0").settings.weight_from, 2, "iteration 0 acts as 1")
tap.is(original_config.parse("smart init", "a").settings.seeding, "frequency", "seeding")
tap.is(original_config.parse("pop size 9", "a").settings.seeding, "none", "no seeding")
tap.is(
  parse("pruning auto threshold2\nprob smart crossover 0.1\ncuda enabled\nwindowing gws 3").remarks,
  {
    "windowing gws: ilas is used",
    "these have no effect: cuda enabled, dump evolution stats, initialization max classifiers, "
      .. "initialization min classifiers, pruning, smart crossover",
  },
  "what is not done as it says"
)
for line, cause in pairs({
  ["pop sise 5"] = 'unknown phrase "pop sise 5" (did you mean pop size?)',
  ["smart int"] = 'unknown phrase "smart int" (did you mean smart init?)',
  ["pop size"] = "pop size needs a value",
  ["prob one 1,5"] = 'prob one: expected a number from 0 to 1, got "1,5"',
  ["smart init no"] = 'smart init: expected no value, got "no"',
  ["default class mayor"] = "default class: expected one of major",
  ["default class fixed"] = 'this needs a line "fixed default class N"',
}) do
  tap.raises("a.conf:28: " .. cause, parse, line)
end

-- Whole runs

-- The classes are declared in byte order unless `classes` says otherwise.
local function arff(name, first, last, classes)
  local lines = {
    "@relation r\n@attribute x real\n@attribute col {r,g,b}",
    ("@attribute class {%s}\n@data"):format(classes or "high,low,red"),
  }
  for i = first, last do
    local x, col = i * 37 % 100, ({ "r", "g", "b" })[i % 3 + 1]
    local class = col == "r" and "red" or x < 20 and "low" or "high"
    lines[#lines + 1] = ("%s,%s,%s"):format(i % 17 == 0 and "?" or x, col, class)
  end
  return tap.write(name, table.concat(lines, "\n"))
end
local train, test = arff("train.arff", 1, 150), arff("test.arff", 151, 210)

local function command(more, flags)
  local path = tap.write("a.conf", CONFIG .. more)
  return ("gpuea run biohel %s %s %s %s"):format(path, train, test, flags or "")
end
local function phenotype(more, flags)
  local result = tap.shell(command(more, flags))
  return assert(result.out:match("\nPhenotype: \n(.-\n)\n\nTrain accuracy"), result.err)
end

local result = tap.shell(command("random seed 5", "--model " .. saved))
tap.is(result.status, 0, "a run with the original's arguments")
tap.ok(
  result.err:find("^gpuea: [^\n]*a.conf: these have no effect: [^\n]*\n$"),
  "one notice",
  result.err
)
local SHAPE = "^Random seed 5\nRule:Att [^\n]*\n"
  .. "Removed %d+ instances%. %d+ Instances left%. Acc of rule [%d.]+%-[%d.]+ \nAccuracy : [%d.]+\n"
  .. "0\t1\t2\t\n.*"
  .. "Phenotype: \n0:Att .*\n%d+:Default rule %-> high\n\n\nTrain accuracy : %d%.%d%d%d%d%d%d\n.*"
  .. "\nTotal time: [%d.]+ [%d.]+\n$"
tap.ok(result.out:find(SHAPE), "the original's output", result.out)

local data = ea.load(train)
local printed = load(result.out)
tap.is(printed:rules(data), ea.load_model(saved):rules(data), "the printed rules are the model")
for name, rows in pairs({ Train = data, Test = ea.load(test, { like = data }) }) do
  local accuracy = printed:assess(rows).accuracy
  tap.has(
    result.out,
    ("%s accuracy : %f\n%s error : %f\n"):format(name, accuracy, name, 1 - accuracy)
  )
end

-- Each rule is followed by the matrix of the list so far; with no default, of its rows alone.
local function first_matrix(more, default)
  local out = tap.shell(command("random seed 5\n" .. more)).out
  local first, want = load(out):rules(data)[1], "0\t1\t2\t\n"
  local _, _, counted = ea.accuracy({ first, default = default }, data)
  for _, class in ipairs(data.classes) do
    local line = counted[class]
    want = want .. ("%d\t%d\t%d\t\n"):format(line.high or 0, line.low or 0, line.red or 0)
  end
  tap.is(out:match("\nAccuracy : [%d.]+\n([%d\t\n]*)"), want, "a matrix after a rule: " .. more)
end
first_matrix("default class major", "high")
first_matrix("default class disabled")

local high, low, red = data.class_rows.high, data.class_rows.low, data.class_rows.red
local counts = ([[
Train not classified : 0.000000
Train For each class:
0: accuracy : HIGH
0: error : 0
0: not classified : 0
1: accuracy : 0
1: error : LOW
1: not classified : 0
2: accuracy : 0
2: error : RED
2: not classified : 0
Train Confusion Matrix. Row real class, Column predicted class
0~1~2~
HIGH~0~0~
LOW~0~0~
RED~0~0~
Performance of each classifier:
Classifier 0: HIGH/150=%f%%
]]):format(high / 1.5):gsub("%u%u+", { HIGH = high, LOW = low, RED = red }):gsub("~", "\t")
tap.has(tap.shell(command("", "--max-rules 0")).out, counts, "the counts by class")

local flags = " --preset classic --population 60 --generations 20 --strata 2 --patience 0"
  .. " --coverage-breakpoint 0.1 --seed 5 --model "
local by_flags = tap.folder .. "/flags.json"
tap.shell("gpuea run biohel --train " .. train .. flags .. by_flags)
tap.is(tap.read(saved), tap.read(by_flags), "the config file gives the model of classic")

local seeded = phenotype("random seed 5")
tap.is(phenotype("random seed 6", "--seed 5"), seeded, "flags win")
local function seed()
  return assert(tap.shell(command("", "--max-rules 0")).out:match("^Random seed (%d+)"))
end
tap.ok(seed() ~= seed(), "with no seed, each run has its own")

tap.has(phenotype("default class minor"), "Default rule -> low")
tap.has(phenotype("default class fixed\nfixed default class 2"), "Default rule -> red")
tap.has(phenotype("random seed 5\ndefault class disabled"), "|high\n", "rules for any class")
tap.has(tap.shell(command("", "--json")).out, '"test_accuracy"')
tap.fails(
  command("default class fixed\nfixed default class 3"),
  1,
  "a.conf:29: fixed default class: expected a class from 0 to 2, got 3"
)
tap.fails(command("", "--ensemble 3"), 2, "the original's interface has no")
tap.fails(
  ("gpuea run biohel %s %s %s"):format(train, test, test),
  1,
  "the config file comes before"
)
tap.fails(("gpuea run biohel none.conf %s %s"):format(train, test), 1, "none.conf: No such file")

test = tap.write("odd.csv", "x,col,class\n1,r,red\n50,y,blue\n")
tap.has(
  tap.shell(command("random seed 5")).out,
  "Test Confusion Matrix. Row real class, Column predicted class\n0\t1\t2\t3\t\n",
  "a class that only the test rows have comes last"
)

train = arff("declared.arff", 1, 150, "red,unused,low,high")
test = train
tap.has(phenotype("default class fixed\nfixed default class 0"), "Default rule -> red")
tap.has(tap.shell(command("", "--max-rules 0")).out, ("\n3: accuracy : %d\n"):format(high))
tap.fails(
  command("default class fixed\nfixed default class 1"),
  1,
  'no training row has the class "unused"'
)

local places =
  { "'north, coast'", '"river delta"', "'40-49'", "desert", "'high plain'", "moor", "fen" }
local lines = {
  ("@relation r\n%% a comment\n@attribute 'the place' {%s}"):format(table.concat(places, ", ")),
  "@attribute risk {'flood risk',dry}\n@data",
}
for i = 0, 69 do
  lines[#lines + 1] = places[i % 7 + 1] .. (i % 7 < 3 and ",'flood risk'" or ",dry")
end
train = tap.write("quoted.arff", table.concat(lines, "\n"))
test = train
local block = phenotype("random seed 5\ncoverage breakpoint 0.5")
tap.is(
  block,
  [[0:Att the place is '40-49','north, coast',"river delta"|'flood risk']]
    .. "\n1:Default rule -> dry\n",
  "values are printed as the training file writes them"
)
tap.is(load(block):assess(ea.load(train)).accuracy, 1, "and the block alone is the model")
tap.done()
