#!/usr/bin/env t/run
-- `biohel --preset classic`, as a user runs it.
local tables = require("tables")
local tap = require("tap")

local function biohel(arguments)
  local result = tap.shell("gpuea run scripts/biohel.lua --preset classic --json " .. arguments)
  assert(result.status == 0, result.err)
  local record = { text = result.out:match('"rule_list": (%b[])') }
  for key, value in result.out:gmatch('"([%w_]+)": "?([%w.:-]+)') do
    record[key] = tonumber(value) or value
  end
  return record
end

local demo = tap.shell("cd / && gpuea run biohel --device cpu")
tap.has(demo.out, "if late_payments >= 4 then decline  # 250 rows, 100.0%\n")
tap.ok(demo.out:match("\nelse approve .*test accuracy: +[19][09]"), "the bundled example", demo.out)

math.randomseed(1)
local _, columns = tables.random(400, { "few", "real?", "seven?", "many" }, 3)
local small = "--train "
  .. tap.write("small.csv", tables.csv(columns))
  .. " --population 24 --generations 12 "
for _, more in ipairs({
  "--max-rules 3 --seed 0",
  "--max-rules 3 --strata 3 --default-class disabled",
}) do
  local want = biohel(small .. more .. " --device cpu --threads 1")
  tap.is(want.rules, 3, more)
  tap.is(
    biohel(small .. more .. " --device cpu --threads 5").text,
    want.text,
    "the same on five threads"
  )
  tap.is(
    biohel(small .. more .. " --device cpu --counting scalar").text,
    want.text,
    "the same by the reference"
  )
  if tap.card() then
    local got = biohel(small .. more .. " --device cuda")
    tap.is({ got.device, got.text }, { "cuda:0", want.text }, "the same on the card")
  end
end
small = small .. "--device cpu "
tap.ok(
  biohel(small .. "--seed 1").text ~= biohel(small .. "--seed 4294967297").text,
  "seeds differ"
)
tap.is(biohel(small .. "--seconds 0").rules, 0, "--seconds stops it")
tap.is(biohel(small .. "--seconds 1e6").text, biohel(small).text, "and changes nothing else")
local capped = biohel(small .. "--max-conditions 1")
tap.ok(capped.rules > 0 and capped.conditions <= capped.rules, "--max-conditions")
tap.has(biohel(small .. "--default-class c3").text, '"else c3"]')

local tiny = "--train " .. tap.write("tiny.csv", "x,y\n1e-8,a\n2e-8,a\n3e-8,b\n4e-8,b\n5e-8,b\n")
local outside = " --test " .. tap.write("outside.csv", "y,x\na,-1\nb,1\n")
local record = biohel(tiny .. outside)
tap.is(
  { record.text, record.test_accuracy },
  { '["if x <= 2.5e-08 then a", "else b"]', 1 },
  "edges are open"
)
tap.has(biohel(tiny .. " --default-class minor").text, '["if x >= 2.5e-08 then b", "else a"]')
tap.has(biohel(tiny .. " --default-class disabled").text, '["if x <= 2.5e-08 then a", "else b"]')
tap.is(biohel("--train " .. tap.write("one.csv", "x,y\n1,a\n")).text, '["else a"]', "one row")

-- Class b is the commoner above 10 and the rarer overall, and no second bound tells it from a.
local mixed = { "x,y" }
for row = 1, 260 do
  mixed[row + 1] = row <= 200 and "1,a" or row <= 240 and "20,b" or "20,a"
end
mixed = "--train " .. tap.write("mixed.csv", table.concat(mixed, "\n"))
for _, more in ipairs({ "", " --refine" }) do
  record = biohel(mixed .. " --default-class disabled --coverage-breakpoint 0.5" .. more)
  tap.ok(
    record.text:find('^%["if [^"]*x <?= 1%d? then a", "else b"%]$'),
    "no dead else",
    record.text
  )
  tap.is({ record.rules, record.train_accuracy }, { 1, 240 / 260 }, "and the same predictions")
end

local named = ea.load(tap.write("named.csv", 'class,a b,n,y\nif,"p,q",1,k\nv,r,2,l\nw,s,3,l\n'))
tap.is({
  ea.describe_rules({
    {
      class = "k",
      [1] = { "if" },
      ["a b"] = { except = { "p,q", "r" }, missing = true },
      n = { min = 1, max = 2.5 },
    },
    { class = "l" },
    default = "k",
  }, named),
}, {
  {
    'if class = "if" and ("a b" not in {"p,q", r} or missing) and 1 <= n <= 2.5 then k',
    "if true then l",
    "else k",
  },
  3,
}, "rules as text")
tap.has(
  biohel("--train " .. tap.write("class.csv", "class,y\nu,k\nv,l\nv,l\n")).text,
  "if class = u then k"
)
local unseen = ea.load(tap.write("unseen.csv", "c,y\nnew,k\n"))
tap.is(
  ea.accuracy({ { class = "k", c = { except = { "old" } } } }, unseen),
  1,
  "an unseen value passes `not in`"
)
tap.is(ea.accuracy({ { class = "k", c = { "old" } } }, unseen), 0, "and fails `in`")

local run = "gpuea run biohel "
tap.fails(run .. "--train none.arff", 1, "none.arff: No such file")
tap.fails(run .. tiny .. " --test none.arff", 1, "none.arff: No such file")
tap.fails(run .. small .. outside, 1, 'column "x1" is missing')
tap.fails(run .. outside, 2, "--test needs --train")
tap.fails(run .. tiny .. " --default-class z", 2, "--default-class: expected")
local config = " --config " .. tap.write("c.yaml", "default_class: z")
tap.fails(run .. tiny .. config, 1, "c.yaml:1: default_class: expected")
tap.fails(run .. tiny .. " --preset modern", 2, "--preset: expected one of")
tap.fails(run .. tiny .. " --device cuda:99", 1, "no CUDA device")
tap.fails(
  run .. tiny .. " --population 1e6 --repetitions 1000",
  1,
  "out of host memory for a population"
)

-- A fitness that prefers rules with few matches gives other rules than the built-in one.
local own = tap.write(
  "own.lua",
  [[
  local biohel = require("biohel")
  biohel.options[#biohel.options].default = function(score)
    return score.correct == score.matched and score.correct >= 10 and score.matched or 1e9
  end
  return ea.learner(biohel)
]]
)
local narrow = tap.shell("gpuea run " .. own .. " --preset classic --device cpu --max-rules 1").out
tap.has(narrow, "# 10 rows, 100.0%", "a fitness of one's own, as the default of its option")

local stopping = tap.write(
  "stop.lua",
  [[
  local ffi = require("ffi")
  ffi.cdef("int raise(int);")
  function ea.progress(_, stage)
    if stage == "learning: 1 rules" then ffi.C.raise(2) end
  end
  return ea.learner(require("biohel"))
]]
)
local stopped = tap.shell("gpuea run " .. stopping .. " --preset classic --device cpu")
tap.ok(
  stopped.status == 130 and stopped.out:find("rules: 1,"),
  "Ctrl-C keeps the rules so far",
  tap.dump(stopped)
)
tap.done()
