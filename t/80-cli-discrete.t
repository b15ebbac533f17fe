#!/usr/bin/env t/run
-- Orders and strings of bits on the command line and in reports, and whole runs of their examples.
local core = require("gpuea.core")
local tap = require("tap")
local text = require("gpuea.base.text")

local HERE = 'cd "$TEST_FOLDER"; '
local MINIMIZE = HERE .. "gpuea run minimize --device cpu --evaluations 30000 "
local SORT = MINIMIZE .. "--objective sort.lua --permutation "

tap.write(
  "sort.lua",
  "return function(p, n) local s = 0 for i = 1, n do s = s + i * p[i] end return s end"
)
tap.write(
  "odd.lua",
  "return function(x, n) local s = 0 for i = 1, n do s = s + x[i] * (i % 7 - 0.5) end return s end"
)
tap.write(
  "swap.lua",
  "return { moves = { swap = function(p, n, i, j) return (p[i] - p[j]) * (j - i) end } }"
)
tap.write("corners.csv", "east,north\n0,0\n\n40,0\n40,10\n0,10\n")

local function outcome(command)
  local ran = tap.shell(command .. " --json")
  return core.read_json(ran.out) or error(command .. ": " .. ran.err)
end
local function read(name) return tap.read(tap.folder .. "/" .. name) or "" end
local function page_of(name)
  local read_back = tap.shell(('python3 t/lib/read_page.py "$TEST_FOLDER/%s"'):format(name))
  if read_back.status == 127 then return tap.skip("no Python to read the page") end
  tap.is(read_back.err, "", name .. " is well formed")
end

-- The flags and the printed result

local falling = table.concat(tap.list_of(24, function(i) return 25 - i end), ", ")
local printed = tap.shell(SORT .. "24 --moves swap.lua --log log.csv --report order.html").out
tap.has(printed, "best: 2600\nx: " .. falling .. "\n", "an order is printed whole")
tap.has(read("log.csv"), ",2600\n", "and its value is logged")
tap.has(
  read("order.html"),
  "<li><i>2</i><b>23</b></li>",
  "a report has each item under its position"
)
page_of("order.html")
local resumed = outcome(SORT .. "24 --moves swap.lua --generations 1 --start '" .. falling .. "'")
tap.is(resumed.best, 2600, "--start takes a printed order")

printed = tap.shell(MINIMIZE .. "--objective odd.lua --binary --dim 30 --report bits.html").out
tap.has(printed, "\nones (4 of 30): 7, 14, 21, 28\n", "a bare --binary, and the bits that are set")
tap.is(text.matches(read("bits.html"), "<li><b>(%d+)</b>"), { "7", "14", "21", "28" }, "its report")
page_of("bits.html")

-- This compiler gets Ctrl-C with the search, as from a terminal, in its first build of a kernel.
tap.write(
  "cut-cc",
  [[#!/bin/sh
case "$*" in *user_kernel*) mkdir "$TEST_FOLDER/cut" 2>/dev/null && kill -INT $PPID $$ ;; esac
exec cc "$@"]]
)
local CUT = 'chmod +x cut-cc; export GPUEA_CC="$PWD/cut-cc" XDG_CACHE_HOME="$PWD/unused"; '
local cut = tap.shell(HERE .. CUT .. SORT .. "5 --moves swap.lua")
tap.ok(cut.out:find("by: interrupted") and not cut.err:find("failed"), "Ctrl-C in a build", cut.err)

-- A tour

tap.is(
  outcome(SORT .. "4 --coordinates corners.csv --report tour.html").x,
  { 4, 3, 2, 1 },
  "a tour"
)
tap.has(
  read("tour.html"),
  'd="M0.0 0.0L1000.0 0.0L1000.0 250.0L0.0 250.0L0.0 0.0"',
  "is drawn closed, with north up and both axes to one scale"
)
page_of("tour.html")

tap.write("bad.csv", "0,0\n1,one\n")
tap.write("flip.lua", "return { moves = { flip = function() return 0 end } }")
for _, case in ipairs({
  { MINIMIZE .. "--permutation 4", 2, "--permutation needs --objective or --command" },
  { MINIMIZE .. "--coordinates corners.csv", 2, "--coordinates needs --permutation" },
  { SORT .. "5 --coordinates corners.csv", 1, "a line for each of the 5 items, got 4" },
  { SORT .. "2 --coordinates bad.csv", 1, 'bad.csv:2: expected two numbers, x and y, got "1,one"' },
  { SORT .. "4 --coordinates corners.csv --report corners.csv", 2, "the file of --coordinates" },
  { SORT .. "4 --moves sort.lua", 1, "expected `return { moves = {...}, neighbours = {...} }`" },
  { SORT .. "4 --moves flip.lua", 1, "is not a move of a permutation" },
  { SORT .. "3 --start 1,2,2", 1, "start: expected an order of 1 to 3" },
  { SORT .. "99999", 2, "--permutation: expected a whole number from 2 to" },
}) do
  tap.fails(unpack(case))
end

local OWN = "local _, search = ea.search_options { minimize = true }\n"
  .. 'search:minimize { permutation = 4, objective = "sort.lua", evaluations = 30000 }\n'
  .. "search:report { %s }"
for shown, complaint in pairs({
  ["coordinates = { { 0, 0 } }"] = "coordinates: expected 4 points, got 1",
  ["coordinates = { { 0, 0 / 0 } }"] = "coordinates[1]: expected { x, y }",
  ["routes = function(p) return p end"] = "routes: expected it to return a list of lists",
  ["coordinates = { { 0, 0 } }, routes = function(p) return { p } end"] = "route 1: expected",
}) do
  tap.write("own.lua", OWN:format(shown))
  local ran = tap.shell(HERE .. "gpuea run own.lua --device cpu")
  tap.ok(ran.status == 1 and ran.err:find(complaint, 1, true), complaint, ran.err)
  tap.has(ran.out, "x: 4, 3, 2, 1\n", "but the result is printed")
end

-- An example searches the problem that it makes up, away from its files too.

local load_example = require("bench.examples")
local QUICK = os.getenv("GPUEA_QUICK")
for _, name in ipairs({ "vrp", not QUICK and "knapsack" or nil }) do
  local command = "%sgpuea run examples/%s.lua --device cpu --evaluations 50000 --report %s.html"
  local found, problem = outcome(command:format(HERE, name, name)), load_example(name, {})
  tap.is(found.best, problem.objective(found.x, #found.x), name .. ": the value is its point's")
  tap.ok(found.feasible, name .. ": which is feasible")
  if found.routes then
    local _, drawn = read("vrp.html"):gsub("<title>route %d+</title>", "")
    tap.ok(drawn == #found.routes and drawn > 1, "each route is drawn")
    page_of("vrp.html")
  end
end

-- The benchmark

local folder = tap.shared .. "/instances"
if QUICK or not tap.read(folder .. "/nug30.dat") then
  tap.skip("no benchmark on " .. folder)
  return tap.done()
end
local BENCH = "gpuea run bench --suite discrete --device cpu --repeats 1 --data " .. folder
local row = outcome(BENCH .. " --sets ulysses22 --until-target").rows[1]
tap.ok(
  row.gap <= 1 and row.seeds_on_target == 1,
  "a benchmark that stops at its target",
  tap.dump(row)
)
tap.fails(BENCH .. " --sets pcb443", 2, "--sets: expected pymoo, an example such as tsp, or one of")
tap.done()
