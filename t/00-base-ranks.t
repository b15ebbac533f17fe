#!/usr/bin/env t/run
-- What Lua can do among MPI ranks, and how a job ends.
local ranks = require("ranks")
local tap = require("tap")

local cluster = ea.cluster
tap.is({
  cluster.rank,
  cluster.size,
  cluster.gather("a"),
  cluster.all_reduce(2),
  cluster.broadcast({ 1 }),
}, { 0, 1, { "a" }, 2, { 1 } }, "a lone process is a job of one")
local loop = {}
loop[1] = loop
tap.raises("gather: the table holds itself", cluster.gather, loop)
tap.raises("can be sent, not a function", cluster.gather, { f = print })
tap.raises("can be sent, not an object", cluster.broadcast, ea.device("cpu"))
tap.raises("root: expected", cluster.broadcast, 1, 1)
tap.raises("how: expected one of", cluster.all_reduce, 1, "mean")
tap.fails(
  "OMPI_COMM_WORLD_SIZE=2 GPUEA_MPI=/nowhere gpuea run biohel",
  1,
  "several ranks need gpuea-mpi.so"
)
if not ranks.available() then return tap.done() end
tap.fails(
  'ASAN_OPTIONS=detect_leaks=0 PMI_SIZE=2 gpuea -e "print(1)"',
  1,
  "but MPI sees only this one"
)

local ran = ranks.script(
  3,
  [[
  local cluster, rank = ea.cluster, ea.cluster.rank
  say(cluster.size, cluster.gather(rank == 1 and { "a\0b", x = false } or rank))
  say(cluster.gather(cluster.broadcast({ from = rank }, 2)), cluster.broadcast(nil))
  say(cluster.all_reduce(rank + 0.5), cluster.all_reduce({ rank, -rank }, "max"))
  say(cluster.all_reduce({ ["k" .. rank % 2] = 1 }))
  say(cluster.all_reduce("r" .. rank, function(a, b) return a .. b end))
  local own = cluster.alone(function()
    return ea.minimize({ objective = "sphere", dim = 1, lower = rank, upper = 9, evaluations = 200 * (rank + 1) })
  end)
  say(cluster.gather(math.floor(own.best + 0.5)))
  local spread = ea.islands(ea.problem { objective = "sphere", dim = 2 })
  local _, refusal = pcall(cluster.alone, function() return spread:best() end)
  assert(tostring(refusal):find("cannot be done in ea.cluster.alone"), refusal)
  ea.notice("once")
  os.exit(0)
]],
  "--no-quiet"
)
tap.is(ran, {
  status = 0,
  err = "gpuea: once\n",
  out = '{1=3,2={1=0,2={1="a\\0b",x=false},3=2}}\n{1={1={from=2},2={from=2},3={from=2}}}\n'
    .. '{1=4.5,2={1=2,2=-0}}\n{1={k0=2,k1=1}}\n{1="r0r1r2"}\n{1={1=0,2=1,3=4}}\n',
}, "broadcast, gather, all_reduce and alone; one rank prints")

local function ends(result, status, part)
  local _, times = result.err:gsub(part:gsub("%p", "%%%0"), "")
  tap.ok(
    result.status == status and times == 1,
    "the job ends, and says once: " .. part,
    tap.dump(result)
  )
end
ends(
  ranks.script(3, 'if ea.cluster.rank == 2 then error("mine alone") end ea.cluster.gather(1)'),
  1,
  "mine alone"
)
ends(
  ranks.script(2, 'if ea.cluster.rank == 0 then error("first") end while true do end'),
  1,
  "first"
)
ends(
  ranks.script(2, "if ea.cluster.rank == 0 then ea.cluster.gather(1) end"),
  1,
  "rank 0 is gathering while rank 1 is ending"
)
ends(
  ranks.script(
    2,
    'ea.islands(ea.problem { objective = "sphere", dim = 2 }, { seed = ea.cluster.rank })'
  ),
  1,
  "rank 1 has other settings"
)

-- Each rank has a folder of its own, and in it a copy of the files or others of the same size.
tap.shell('cd "$TEST_FOLDER"; mkdir 0 1')
for rank = 0, 1 do
  local rows = ("1,a\n2,b\n"):rep(20)
  tap.write(rank .. "/same.csv", "x,y\n" .. rows)
  tap.write(rank .. "/other.csv", ("x,y\n%s%d,a\n"):format(rows, rank))
  tap.write(rank .. "/same.c", "double objective(const double *x, int n) { return x[0]; }")
  tap.write(
    rank .. "/other.lua",
    ("return function(x) return #tostring(x[1]) + %d end"):format(rank)
  )
end
local function each_its_own(script, flags)
  local source = [[
    for i, word in ipairs(require("gpuea.base.context").arguments) do
      word = word:gsub("DIR", tap.folder .. "/RANK"):gsub("RANK", ea.cluster.rank)
      require("gpuea.base.context").arguments[i] = word
    end %s]]
  return ranks.script(2, source:format(tap.read("scripts/" .. script .. ".lua")), flags)
end
local box = " --dim 1 --lower 0 --upper 1 --generations 2 --device cpu"
for _, case in ipairs({
  { "biohel", "--train DIR/other.csv --ensemble 2", "the file of --train" },
  { "biohel", "--train DIR/other.csv --share-rows", "the file of --train" },
  { "biohel", "--train generated:poker,rows=50,seed=RANK", "the file of --train" },
  { "biohel", "--ensemble 2 --max-rules RANK", "--max-rules" },
  { "islands", "--migrants RANK" .. box, "--migrants" },
  { "islands", "--objective DIR/other.lua" .. box, "objective" },
  { "minimize", "--objective DIR/other.lua" .. box, "the file of --objective" },
}) do
  ends(each_its_own(case[1], case[2]), 1, "they differ in " .. case[3])
end
for script, flags in pairs({
  biohel = "--train DIR/same.csv --ensemble 2 --threads 1RANK --model DIR/model.json",
  islands = "--objective DIR/same.c --threads 1RANK --log DIR/log.csv" .. box,
  minimize = "--objective DIR/same.c" .. box,
}) do
  local job = each_its_own(script, flags)
  tap.is({ job.status, job.err }, { 0, "" }, script .. " takes copies of a file under other names")
end
ends(
  ranks.script(
    2,
    [[local shift = ea.cluster.rank
    ea.minimize { objective = function(x) return x[1] + shift end, dim = 1, lower = 0, upper = 1 }]]
  ),
  1,
  "they differ in objective"
)

ends(ranks.run(2, "run biohel --strata 0"), 2, "--strata: expected")
ends(ranks.run(2, "run biohel --train -"), 1, "only one rank would get standard input")
local ragged = tap.write("ragged.csv", "a,y\n" .. ("1,p\n2,q\n"):rep(3000) .. "3,p,9\n")
ends(ranks.run(3, "run biohel --share-rows --train " .. ragged), 1, "ragged.csv:6002:")
tap.done()
