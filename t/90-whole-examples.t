#!/usr/bin/env t/run
-- Every file in examples/, and the benchmarks at a small size.
local tap = require("tap")

local checked = {}
local function example(name)
  checked[name] = true
  return "examples/" .. name
end

local make = "gpuea run " .. example("make-loans.lua")
tap.is(
  tap.shell(make .. " --rows 1500 --seed 1").out,
  tap.read(example("loans-train.csv")),
  "the training rows"
)
tap.is(
  tap.shell(make .. " --rows 500 --seed 2").out,
  tap.read(example("loans-test.csv")),
  "the test rows"
)
for part, flags in pairs({ train = "--rows 1500 --seed 3", test = "--rows 500 --seed 4" }) do
  local made = tap.shell(make .. " --defaults " .. flags).out
  tap.is(made, tap.read(example("defaults-" .. part .. ".csv")), "the defaults to " .. part)
end
for part, flags in pairs({ train = "--rows 400 --seed 1", test = "--rows 200 --seed 2" }) do
  local made = tap.shell(("gpuea run %s %s"):format(example("make-pendulum.lua"), flags)).out
  tap.is(made, tap.read(example("pendulum-" .. part .. ".csv")), "the pendulums to " .. part)
end
tap.has(
  tap.shell("gpuea run biohel --device cpu --config " .. example("loans.yaml")).out,
  "test accuracy"
)
local own = tap.shell("gpuea run " .. example("own-fitness.lua") .. " --device cpu").out
tap.ok(
  tonumber(own:match("test accuracy: +([%d.]+)")) > 95,
  "a loop and a fitness of one's own",
  own
)

local on = " --device " .. (tap.card() and "cuda" or "cpu")
local function run(script, flags)
  return tap.shell("gpuea run " .. script .. " " .. (flags or "") .. on).out
end
local function below(limit, name, out, pattern)
  tap.ok(math.abs(tonumber(out:match(pattern)) or 9) < limit, name, out)
end
below(0.1, "PSO in Lua", run(example("pso.lua")), "to (%S+),")
below(1e-9, "DE in Lua", run(example("de.lua")), "to (%S+),")
below(0.1, "a GA in Lua", run(example("ga.lua")), "to (%S+),")
local grid = run(example("map-elites.lua"), "--dim 4 --cells 8 --batch 50 --generations 150 --json")
tap.has(grid, '"coverage": 1,', "MAP-Elites fills a small grid")
below(0.5, "and the elite of the optimum's cell is near it", grid, '"best": (%S+),')
tap.has(
  run(example("fit-curve.lua"), "--data " .. example("wave.csv")),
  "3.00 exp(-0.40 time) sin(4.00 time"
)
below(
  1e-6,
  "an objective in Lua",
  run("islands --dim 10 --lower=-10 --upper 10 --target 1e-6 --objective", example("levy.lua")),
  "best: (%S+)"
)
tap.has(
  run("pso --dim 12 --lower=-1.5 --upper 1.5 --target=-5.999 --objective", example("cluster.c")),
  "stopped by: target"
)
tap.has(run(example("vessel.lua")), "cost 6059.71")
below(
  1e-6,
  "a method of one's own",
  run("minimize --objective rastrigin --dim 5 --chains 32 --algorithm", example("annealing.lua")),
  "best: (%S+)"
)
-- The stiffest beam is the largest that the bounds allow, and the cheapest costs 2.38.
local beam = example("welded-beam.lua") .. " --evaluations 5000 --front-size 5"
for _, method in ipairs({ "auto", example("pareto-de.lua") }) do
  local front = run(beam, "--algorithm " .. method)
  tap.near(
    tonumber(front:match("\n +5 +%S+ +(%S+)")),
    2.1952 / 5000,
    2e-5,
    method .. ": the stiffest beam"
  )
  tap.near(tonumber(front:match("\n +1 +(%S+)")), 4.88, 2.5, method .. ": a cheap one")
end

for name in ("tsp qap flow-shop vrp max-cut knapsack reader tsplib"):gmatch("%S+") do
  example(name .. ".lua") -- t/90-whole-instances.t and t/80-cli-discrete.t have them
end
example("embed.c") -- t/90-whole-embedding.t builds it

for name in tap.shell("ls examples").out:gmatch("%S+") do
  tap.ok(checked[name], name .. " is tested")
end

local bench = "gpuea run bench --repeats 1 --device "
  .. (tap.card() and not tap.emulated and "cuda" or "cpu")
if not os.getenv("GPUEA_QUICK") then
  tap.has(tap.shell(bench .. " --scale 0.001 --json").out, '"kernel": "planes"')
  tap.has(tap.shell(bench .. " --scale 0.0001 --suite sums --sets regress").out, "first_seconds")
  for suite, column in pairs({
    values = "cpu_seconds",
    layouts = "paper_microseconds",
    islands = "giga_iigg",
    compiler = "with a cached one",
    generations = "best_peer_ratio",
    fitting = "first_call",
    variables = "solved_if_linear",
    ranking = "crowding_us",
    trees = "us_a_tree",
    ["costly --sets hartmann,workers"] = "busy",
    ["fronts --sets generations"] = "megabytes",
  }) do
    tap.has(tap.shell(bench .. " --scale 0.001 --suite " .. suite).out, column)
  end
end
for _, part in ipairs({ "train", "test" }) do
  tap.write("loans-" .. part .. ".arff", tap.read("examples/loans-" .. part .. ".csv"))
end
tap.ok(
  tap
    .shell(bench .. ' --suite small --other "$GPUEA" --data ' .. tap.folder).out
    :find("all +other +[%d.]+ +4 "),
  "small tables, beside another build"
)
tap.write("few-train.arff", "x,y\n" .. ("1,p\n2,q\n3,q\n"):rep(9))
tap.has(
  tap.shell(bench .. " --suite learning --sets loans --data " .. tap.folder).out,
  "test_accuracy"
)
tap.has(
  tap.shell(bench .. " --suite predict --scale 0.003 --sets loans --data " .. tap.folder).out,
  "rows_a_second"
)
tap.has(
  tap.shell(bench .. " --suite calibration --scale 0.1 --sets few --data " .. tap.folder).out,
  "excess_with_chosen"
)
tap.write("tiny-train.arff", "@attribute a real\n@attribute y {p,q}\n@data\n1,p\n2,q\n")
tap.has(tap.shell(bench .. " --suite loading --sets tiny --data " .. tap.folder).out, "peak_mb")
tap.done()
