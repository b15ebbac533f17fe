#!/usr/bin/env t/run
-- A front on the command line: its table, its file, its log and its report agree with `--json`.
local core = require("gpuea.core")
local tap = require("tap")
local text = require("gpuea.base.text")

local HERE = 'cd "$TEST_FOLDER"; '
local MINIMIZE = HERE .. "gpuea run minimize --device cpu --generations 8 --population 24 "

tap.write(
  "two.lua",
  "return function(x) return x['-a'], (1 - x['-a']) ^ 2 * (x.kind == '@b' and 1 or 2) end"
)
tap.write(
  "many.lua",
  "return function(x) return x[1], x[2], x[3], x[4], 4 - x[1] - x[2] - x[3] - x[4] end"
)
tap.write("three.lua", "return function(x) return x[1], x[2], x[1] + x[2] end")
tap.write("never.lua", "return { inequalities = { function(x) return 2 - x[1] end } }")
tap.write(
  "two.yaml",
  [[
objective: two.lua
objectives: 2
objective_names: ["<cost>", "+mass"]
variables: [{ name: "-a", lower: 0, upper: 1 }, { name: kind, choices: ["@b", "c,d"] }]
]]
)
local TWO = MINIMIZE .. "--config two.yaml --front-size 6 "
local THREE = MINIMIZE .. "--objective three.lua --objectives 3 --dim 40 --lower 0 --upper 1 "

local function outcome(command)
  local ran = tap.shell(command .. " --json")
  return core.read_json(ran.out) or error(command .. ": " .. ran.err)
end
local function read(name) return text.matches(tap.read(tap.folder .. "/" .. name), "[^\n]+") end
local function cells(line) return text.matches(line, "[^,]+") end

-- The table, the file and the log

local result = outcome(TWO .. "--front two.csv --log log.csv --report two.html")
local printed, saved = text.matches(tap.shell(TWO).out, "[^\n]+"), read("two.csv")
tap.is(text.matches(printed[1], "%S+"), { "point", "<cost>", "+mass", "-a", "kind" }, "headings")
tap.is({ saved[1], #saved, #result.front }, { "'-a,kind,<cost>,'+mass,knee", 7, 6 }, "the header")
for i, point in ipairs(result.front) do
  local words, row = text.matches(printed[i + 1], "%S+"), cells(saved[i + 1])
  tap.near(tonumber(words[3]), point.values[2], 1e-4, "a printed value")
  tap.is(words[#words] == "knee", i == result.knee, "only the knee is marked")
  tap.is(
    { tonumber(row[1]), tonumber(row[#row - 1]), row[#row] },
    { point.x["-a"], point.values[2], point.knee and "1" or "0" },
    "the file is exact"
  )
end
tap.has(saved[3], ",'@b,", "a choice stays text in a spreadsheet")
tap.has(printed[8], ("front: 6 points, hypervolume: %.6g"):format(result.hypervolume))
local log = read("log.csv")
tap.is(log[1], "generation,evaluations,seconds,points,violation,best_<cost>,best_+mass", "the log")
local last = cells(log[#log])
tap.is({ tonumber(last[2]), last[5] }, { result.evaluations, "0" }, "which ends with the search")
tap.near(tonumber(last[6]), result.front[1].values[1], 0.01, "and has each objective's best")
local resumed = outcome(TWO .. "--start-from two.csv --generations 1 --front-size 100")
tap.ok(resumed.front[1].values[1] <= result.front[1].values[1], "a search starts from that file")

local wide = tap.shell(THREE .. "--directions min,min,max --report three.html").out
tap.ok(wide:find("^point +value1 +value2 +value3 %(max%) +x1 "), "names and directions", wide)
tap.ok(#wide:match("[^\n]*<%- knee") < 120 and wide:find("not shown: %d+ variables"), "it fits")

local NEVER = THREE .. "--constraints never.lua --front-size 4 "
local nearest = tap.shell(NEVER .. "--front never.csv --report never.html").out
tap.ok(nearest:find("^point +violation") and not nearest:find("knee"), "no feasible point", nearest)
tap.has(nearest, "NOT feasible: the nearest of 4 points misses the constraints by 1")
tap.has(read("never.csv")[1], "value3,violation")

local source = tap.shell(TWO .. "--show-source")
tap.ok(source.status == 0 and source.out:find("EA_KERNEL"), "the C source", source.err)

for _, case in ipairs({
  { HERE .. "gpuea run minimize --front one.csv", 2, "--front needs --objectives 2 or more" },
  { TWO .. "--front two.lua", 2, "also the file of --objective" },
  { TWO .. "--front same --log same", 2, "also the file of --front" },
  { TWO .. "--front none/front.csv", 1, "cannot write none/front.csv" },
  { TWO .. "--objective-names a", 1, "objective_names has 1 item, but objectives is 2" },
  { TWO .. "--objective-names a,kind", 1, 'names nothing else, got "kind"' },
  { "gpuea run examples/welded-beam.lua --objective sphere", 2, "has its own objective" },
}) do
  tap.fails(unpack(case))
end

tap.write(
  "fragile.lua",
  [[
local calls = 0
return function(x)
  calls = calls + 1
  assert(calls < 100, "broken")
  return x[1], 1 - x[1], x[2]
end]]
)
local broken = tap.shell(THREE .. "--objective fragile.lua --front so-far.csv")
tap.ok(broken.status == 1 and broken.out:find("by: error"), "an error leaves the front so far")
tap.is(#read("so-far.csv") - 1, tonumber(broken.out:match("front: (%d+)")), "and its file")

-- The REPL

local input = tap.write(
  "input",
  [[
r = ea.minimize { objective = dofile("three.lua"), objectives = 3, dim = 2, lower = 0, upper = 1,
  directions = { "min", "min", "max" }, generations = 3, front_size = 30, device = "cpu" }
r
for _, point in ipairs(r.front) do point.values[3] = nil end
r.front
{ { values = 1, violation = 2 } }
]]
)
local shown = tap.shell(HERE .. "gpuea <" .. input).out
tap.ok(shown:find("value3 %(max%).*<%- knee.*not shown: 1%d points"), "a result's table", shown)
tap.ok(not shown:find("front = ") and shown:find("hypervolume = "), "beside its other fields")
tap.ok(shown:find("\nvalue2\n.*K.* value1\n"), "two objectives are plotted")
tap.has(shown, "{ { values = 1, violation = 2 } }", "another list is no front")

-- The report

if tap.shell("command -v python3").status ~= 0 then
  tap.skip("no python3")
  return tap.done()
end

local function page_of(name)
  local ran = tap.shell("python3 t/lib/read_page.py $TEST_FOLDER/" .. name)
  tap.ok(ran.status == 0, name .. " is well-formed and inert", ran.err)
  return core.read_json(ran.out)
end

local function value_at(chart, height)
  local low, high = chart.ticks[1], chart.ticks[#chart.ticks]
  return low.label + (high.label - low.label) * (height - low.at) / (high.at - low.at)
end

local page = page_of("two.html")
local scatter, growth = page.front[1], page.convergence[1]
tap.is({ #page.front, scatter.title, scatter.dots }, { 1, "+mass", 7 }, "a scatter plot")
for i, tip in ipairs(scatter.tips) do
  local place = i <= 6 and i or result.knee -- The knee is drawn last.
  tap.has(tip.text, ("Point %d: <cost> "):format(place))
  tap.near(value_at(scatter, tip.at), result.front[place].values[2], 1e-3, "a dot's height")
end
tap.is(page["front-points"][result.knee][1], result.knee .. " knee", "the table marks the knee")
tap.near(tonumber(page["knee-values"][2][2]), result.values[2], 1e-4, "which has its section")
local line = growth.lines[1]
tap.near(value_at(growth, line[#line][2]), result.hypervolume, 1e-3, "the hypervolume's curve")
tap.is(outcome(HERE .. page.command).front, result.front, "its command repeats the search")
tap.ok(not page.command:find("two.csv"), "and overwrites nothing")

page = page_of("three.html")
tap.is(
  { #page.front, page.front[3].title },
  { 4, "value3 (max)" },
  "three pairs, and parallel axes"
)
result = outcome(
  MINIMIZE
    .. "--objective many.lua --objectives 5 --dim 4 --lower 0 --upper 1 --front-size 9 --report many.html"
)
page = page_of("many.html")
local lines = page.front[1].lines
tap.is({ #page.front, #lines, #lines[9] }, { 1, 9, 5 }, "only parallel axes for five objectives")
local low, high = result.front[1].values[1], result.front[9].values[1]
tap.near(lines[9][1][1], (result.values[1] - low) / (high - low), 1e-3, "with the knee on top")

page = page_of("never.html")
tap.has(page.warning, "No point is feasible")
tap.is(
  { page.hypervolume, page.convergence[1].title },
  { nil, "Violation of the constraints" },
  "its only curve"
)
tap.done()
