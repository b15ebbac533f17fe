#!/usr/bin/env t/run
-- No output destroys an input, and a file that cannot be written is never passed over in silence.
local tap = require("tap")

local HERE = 'cd "$TEST_FOLDER"; '
local function shell(command) return tap.shell(HERE .. command) end
local function read(name) return tap.read(tap.folder .. "/" .. name) end

local INPUTS = {
  ["rows.csv"] = "x,y\n" .. ("1,a\n2,b\n"):rep(20),
  ["run.yaml"] = "seed: 2\n",
  ["empty.yaml"] = "",
  ["own.lua"] = tap.read("scripts/ga.lua"),
  ["cost.lua"] = 'local shift = require("shift") + io.open("offset.csv"):read("*n") + dofile("more.lua")\n'
    .. "return function(x) return (x[1] - shift) ^ 2 end\n",
  ["shift.lua"] = "return 0.25\n",
  ["more.lua"] = "return 0\n",
  ["offset.csv"] = "0.5\n",
  ["cost.c"] = '#include "scale.h"\ndouble objective(const double *x, int n) { return SCALE * x[0]; }\n',
  ["scale.h"] = "#define SCALE 2\n",
  ["walls.lua"] = 'local wall = tonumber(io.lines("wall.txt")())\n'
    .. "return { inequalities = { function(x) return x[1] - wall end } }\n",
  ["wall.txt"] = "0.5\n",
  ["my cost.sh"] = "while read -r x; do echo 1; done\n",
}
for name, content in pairs(INPUTS) do
  tap.write(name, content)
end
shell("ln -s cost.lua soft; ln cost.lua hard; gpuea run biohel --train rows.csv --model m.json")
INPUTS["m.json"] = assert(read("m.json"))

local BOX = " --dim 1 --lower 0 --upper 1 --generations 2 --device cpu --quiet "
for _, flag in ipairs({ "--log", "--report", "--checkpoint" }) do
  for _, case in ipairs({
    { "ga --objective cost.lua", "cost.lua", "also the file of --objective" },
    { "ga --objective cost.lua", "soft", "also the file of --objective" },
    { "minimize --objective cost.lua", "hard", "also the file of --objective" },
    { "pso --objective cost.lua", "shift.lua", "shift.lua, which this run reads" },
    { "islands --objective cost.lua", "offset.csv", "offset.csv, which this run reads" },
    { "ga --objective cost.lua", "more.lua", "more.lua, which this run reads" },
    { "ga --objective cost.c", "scale.h", "scale.h, which this run reads" },
    { "minimize --objective cost.lua", "offset.csv", "offset.csv, which this run reads" },
    { "minimize --constraints walls.lua", "walls.lua", "also the file of --constraints" },
    { "minimize --constraints walls.lua", "wall.txt", "wall.txt, which this run reads" },
    { [[minimize --command "sh 'my cost.sh'"]], "'my cost.sh'", "also the file of --command" },
    { "minimize --command 'sh <wall.txt'", "wall.txt", "also the file of --command" },
    { "ga --config run.yaml", "./run.yaml", "also the file of --config" },
    { "own.lua", "own.lua", "would overwrite the script" },
  }) do
    tap.fails(HERE .. "gpuea run " .. case[1] .. BOX .. flag .. " " .. case[2], 2, case[3])
  end
end
local predict = "predict --model m.json --data "
for _, case in ipairs({
  { predict .. "rows.csv --output m.json", "also the file of --model" },
  { predict .. "- --output rows.csv <rows.csv", "also the file of --data" },
  { predict .. "rows.csv --config run.yaml --output run.yaml", "also the file of --config" },
  { "biohel --train rows.csv --config empty.yaml --model empty.yaml", "also the file of --config" },
  { "ga --log new --checkpoint ./new", "also the file of --checkpoint" },
  { "biohel --model m.json", "the bundled example does not replace it" },
}) do
  tap.fails(HERE .. "gpuea run " .. case[1], 2, case[2])
end
for name, content in pairs(INPUTS) do
  tap.is(read(name), content, name .. " is as it was")
end

tap.write("blank.json", "")
tap.is(shell("gpuea run biohel --model blank.json").status, 0, "the example may fill an empty file")
local ga = "gpuea run ga --objective sphere" .. BOX
tap.has(shell(ga .. "--log /dev/stdout").out, "best,mean\n0,500,", "a log may go to a pipe")
tap.is(shell(ga .. "--config /dev/null --log /dev/null").status, 0, "a device is not overwritten")
tap.write("old.csv", ("old\n"):rep(1000))
shell("gpuea run minimize --objective none.lua" .. BOX .. "--log old.csv")
tap.is(#read("old.csv"), 4000, "a run that cannot start keeps the old log")
shell(ga .. "--log old.csv")
tap.ok(
  read("old.csv"):find("^generation,") and not read("old.csv"):find("old"),
  "another replaces it"
)

-- A limit on the size of files stands for a full disk.
for _, arguments in ipairs({
  "ga --generations 40 --checkpoint full",
  "ga --generations 40 --check-every 1 --log full",
  "ga --generations 40 --report full",
  "minimize --dim 30 --evaluations 4000 --checkpoint full",
  "minimize --evaluations 4000 --algorithm lshade --log full",
  "biohel --model full",
}) do
  local ran = shell("rm -f full; ulimit -f 1; gpuea run " .. arguments .. " --quiet --json 2>&1")
  tap.ok(
    ran.status == 1 and ran.out:find("^{.*}\ngpuea: cannot write [^\n]*full: [^\n]*\n$"),
    "the result, a message and status 1: " .. arguments,
    tap.dump(ran)
  )
end

tap.write(
  "outage.lua",
  [[
  local options, search = ea.search_options {}
  local ga, step = ea.ga(search.problem, { size = 4 }), 0
  for generations in search:steps(ga) do
    step = step + 1
    if step == 1 then os.rename("disk", "away") end
    if step == 3 then os.rename("away", "disk") end
    ga:run(generations)
  end]]
)
local outage = "mkdir -p disk; gpuea run outage.lua --checkpoint disk/%d --checkpoint-every 0 "
  .. "--check-every 1 --generations %d"
local mended = shell(outage:format(1, 4))
tap.is(
  { mended.status, select(2, mended.err:gsub("without saving", "")) },
  { 0, 1 },
  "a later save makes up for failed ones"
)
tap.fails(HERE .. outage:format(2, 2), 1, "cannot write disk/2")

local KEPT = { "other.gpuea-a1B2c3", "saved.backup", "saved.gpuea-LOCKED", "saved.gpuea-notes.txt" }
local cleared = shell(
  ("mkdir drafts; cd drafts; touch saved.gpuea-a1B2c3 %s; "):format(table.concat(KEPT, " "))
    .. 'flock saved.gpuea-LOCKED "$GPUEA" run ga --checkpoint saved'
    .. BOX
    .. ">/dev/null; LC_ALL=C ls"
)
table.insert(KEPT, 2, "saved")
tap.is(
  cleared.out,
  table.concat(KEPT, "\n") .. "\n",
  "only this file's abandoned drafts are removed"
)

-- Formulas in predictions

local LIVE = { "=1+1", "@SUM(A1:A2)", "+A1", "-2+3", "-cmd|x!A0", "+1*2", " =A1", "\t=A1", "=1" }
-- stylua: ignore
local HARMLESS = {
  "+", "-", "--", "+/-", "-5", "+1.5e-3", "-1,5", "-1,234.50", "-5%", "-$5.00", "-inf",
  "+44 20 7946 0958", "+1 (555) 010-0000", "+1-555-0100 ext. 12", "a=b", "me@example.org",
}
local lines, want = { "=note,x" }, { "'=note" }
for _, list in ipairs({ LIVE, HARMLESS }) do
  for _, cell in ipairs(list) do
    lines[#lines + 1], want[#want + 1] =
      ('"%s",1'):format(cell), (list == LIVE and "'" or "") .. cell
  end
end
tap.write("notes.csv", table.concat(lines, "\n") .. "\n")
local function first_cells(csv)
  local cells = {}
  for line in csv:gmatch("[^\n]+") do
    cells[#cells + 1] = line:match('^"(.-)"') or line:match("^[^,]*")
  end
  return cells
end
local keep = "gpuea run " .. predict .. "notes.csv --keep =note"
local guarded, verbatim = shell(keep), shell(keep .. " --verbatim")
tap.is(first_cells(guarded.out), want, "formulas become text, and nothing else changes")
tap.is(select(2, guarded.err:gsub("formula", "")), 1, "with one notice")
tap.is(first_cells(verbatim.out), first_cells(read("notes.csv")), "--verbatim changes no cell")
tap.ok(not verbatim.err:find("formula"), "and gives no notice")
tap.write("classes.csv", "x,y\n" .. ("1,=A1\n2,-\n"):rep(20))
local classes = first_cells(
  shell(
    "gpuea run biohel --train classes.csv --model c.json >/dev/null; "
      .. "gpuea run predict --model c.json --data classes.csv"
  ).out
)
tap.is({ classes[2], classes[3] }, { "'=A1", "-" }, "a class is a cell too")
tap.done()
