#!/usr/bin/env t/run
-- Rule learning gives the same on any number of ranks, whether lists or rows are dealt to them.
local ranks = require("ranks")
local tables = require("tables")
local tap = require("tap")

if not ranks.available() then return tap.done() end

-- Some classes and values occur only in the last rank's share, and a column of numbers ends in
-- words.
math.randomseed(1)
local _, columns = tables.random(2600, { "few", "real?", "seven?", "wide", "few" }, 3)
for row = 2300, 2600 do
  columns[5][row], columns[6][row] = "w" .. row % 2, row > 2550 and "late" or columns[6][row]
end
columns[6][7] = false
local train = tap.write("train.csv", tables.csv(columns))
local tiny = tap.write("tiny.csv", "x,y\n1,a\n2,b\n")

local arff = tap.write(
  "train.arff",
  "@relation r\n@attribute x {u,v}\n@attribute y {q,p}\n@data\n" .. ("u,p\n% it's\nv,q\n"):rep(9)
)

local PRIMITIVES = [[
  local tables = require("tables")
  math.randomseed(2)
  local data = ea.load(%q, { share = true, nominal = { "x4" } })
  assert(not data.shared == (ea.cluster.size == 1))
  say(data.rows, data.attributes, data.class_rows)
  local rules = {
    { class = "c1", x2 = { min = -3.21, max = 50.5 } },
    { class = "late", x5 = { "w1" }, x3 = { "v1", "v2", missing = true } },
    { class = "c2", x4 = { except = { "v7" } }, x1 = { max = 4 } },
    default = "c3",
  }
  local rows = ea.upload(data, { strata = 3, copies = 2 })
  say(rows:evaluate({ unpack(rules) }), rows:remove(rules[3]))
  say(rows:evaluate({ unpack(rules) }, rows:stratum(2)), ea.accuracy(rules, data))
  -- Ranks with unequal memory must still skip the same rules when they count.
  local bits = ea.generate("multiplexer", { address = 2, rows = 2000, share = true })
  local cramped = ea.upload(bits, { index_memory = ea.cluster.rank == 0 and 0 or 1e9 })
  local population = ea.rule_population(cramped, { size = 12 })
  for _ = 1, 6 do
    population:breed()
    population:evaluate()
  end
  say(population:best())
  local model, fold = ea.model(rules, data), ea.folds(data, 3)[2].test:data()
  say(fold.class_rows, model:assess(fold).confusion, ea.model({ rules, rules }, data):assess(fold).confusion)
  say(ea.refine(rules, data), model:predict(fold))
  model:save(tap.folder .. "/saved.json")
  print(ea.load_model(tap.folder .. "/saved.json"))
  local declared = ea.load(%q, { share = true })
  say(declared.declared_classes, declared.class_rows)
  local made = ea.generate("waveform", { rows = 2500, noise = 1000, share = true })
  say(ea.accuracy({ { class = "1", noise1000 = { min = 0 } } }, made))
]]

local function learn(count, flags)
  local path = tap.folder .. "/model.json"
  os.remove(path)
  local ran = ranks.run(count, ("run biohel --model %s %s"):format(path, flags))
  return { ran.status, ran.out, (ran.err:gsub("[%d.]+ s on", "")), tap.read(path) }
end

for _, device in ipairs({ "cpu", tap.card() and "cuda" }) do
  local slow = device == "cuda" and tap.emulated
  ranks.alike(
    "shared rows from Lua on " .. device,
    PRIMITIVES:format(train, arff),
    "--device " .. device
  )
  for _, flags in ipairs({
    "--preset classic --share-rows --strata 3 --threads 2 --test " .. train,
    "--preset classic --ensemble 4 --folds 2",
    not slow and "--share-rows --class-weights balanced --refine" or nil,
    not slow and "--ensemble 3" or nil,
    not slow and "--preset classic --share-rows --train " .. tiny or nil,
    not slow and device == "cuda" and "--preset classic --share-rows --device-memory 20K" or nil,
  }) do
    local search = (slow or tap.sanitized) and "--population 12 --generations 3"
      or "--population 40 --generations 8"
    local all = ("--train %s --max-rules 4 %s --device %s %s"):format(train, search, device, flags)
    local want = learn(1, all)
    tap.ok(want[1] == 0 and want[4], flags .. " on " .. device, want[3])
    for count = 2, 3 do
      local got = learn(count, all)
      if flags:find("memory") then got[3] = want[3] end -- a share needs less of it
      tap.is(got, want, ("the same model and words on %d ranks"):format(count))
    end
  end
end

-- The script signals itself in the middle of a rule, but not on a third rank.
local SIGNALLED = [[
  local ffi, calls = require("ffi"), 0
  ffi.cdef("int raise(int)")
  function ea.progress()
    calls = calls + 1
    if calls == 8 and ea.cluster.rank < 2 then ffi.C.raise(ea.cluster.size > 1 and 15 or 2) end
  end
  return ea.learner(require("biohel"))
]]
local function cut_short(count, flags)
  local path = tap.folder .. "/short.json"
  os.remove(path)
  local search = "--preset classic --population 20 --generations 3 --model %s %s"
  local ran = ranks.script(count, SIGNALLED, search:format(path, flags))
  return { ran.status, ran.out:match("rules: %d+"), tap.read(path) }
end
local alone = cut_short(1, "")
tap.is({ alone[1], alone[2] }, { 130, "rules: 2" }, "Ctrl-C keeps the rules so far")
tap.is(cut_short(3, "--share-rows"), { 143, alone[2], alone[3] }, "so does SIGTERM on some ranks")
local dealt = cut_short(2, "--ensemble 2")
tap.is({ dealt[1], dealt[2] }, { 143, "rules: 4" }, "and of an ensemble, those of every rank")

local page = tap.folder .. "/page.html"
ranks.run(2, "run biohel --share-rows --preset classic --report " .. page)
tap.has(tap.read(page), "mpirun -n 2 gpuea run biohel", "one rank writes the report")

local late = ranks.run(
  2,
  "run biohel --share-rows --preset classic --generations 1e9 --patience 0 --seconds 0.5 --train "
    .. train
)
tap.ok(
  late.status == 0 and late.err:find("time is up"),
  "ranks that share rows stop together",
  late.err
)
tap.done()
