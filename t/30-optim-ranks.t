#!/usr/bin/env t/run
-- Islands, restarts and points that are dealt to ranks give what they give in one process.
local core = require("gpuea.core")
local ranks = require("ranks")
local tap = require("tap")

if not ranks.available() then return tap.done() end

local ISLANDS = [[
  local function noisy(x) return math.abs(x[1] * x[2]) + x[3] + math.random() end
  for k, topology in ipairs({ "ring", "two-way-ring", "torus", "random", "full" }) do
    local problem = ea.problem { objective = k == 1 and noisy or "rastrigin", dim = 5, lower = -4, upper = 5, maximize = k == 2 }
    local islands = ea.islands(problem, { count = k == 5 and 2 or 8, size = 7 })
    islands:run(7, { every = 3, topology = topology, count = 2 })
    islands:set_genes({ { 1, 1, 1, 1, 1 }, { 2, 2, 2, 2, 2 } }, k == 5 and 7 or 14)
    islands:run(1)
    islands:migrate({ topology = topology })
    islands:run(2)
    say(islands:genes(), islands:fitness(5, 9), { islands:best() }, islands:progress())
  end
]]

local RESTARTS = [[
  local function show(r) say(r.best, r.x, r.evaluations, r.generations, r.stopped) end
  show(ea.minimize { objective = "rastrigin", dim = 3, algorithm = "cmaes", instances = 4, evaluations = 3000 })
  show(ea.minimize { objective = "rastrigin", dim = 3, algorithm = "islands", generations = 25 })
  local function moved(x, _, by) return (x[1] - by[1]) ^ 2 + x[2] ^ 2 end
  for _, r in ipairs(ea.minimize { objective = moved, data = { { 1 }, { 2 } }, dim = 2, lower = -3, upper = 3, evaluations = 200 }) do
    show(r)
  end
]]

local ORDERS = [[
  local function misplaced(p, n)
    local sum = 0
    for k = 1, n do sum = sum + math.abs(p[k] - k * 7 % n) end
    return tonumber(tostring(sum))
  end
  local r = ea.minimize { permutation = 20, objective = misplaced, evaluations = 1200, costly = false }
  say(r.best, r.x, r.evaluations, r.generations)
]]
ranks.alike("a permutation", ORDERS)

local function outcome(count, arguments)
  local ran = ranks.run(count, arguments)
  local result = core.read_json(ran.out) or ran
  result.seconds = nil
  return result
end

for _, device in ipairs({ "cpu", tap.card() and "cuda" }) do
  ranks.alike("islands on " .. device, ISLANDS, "--device " .. device)
  ranks.alike("runs of CMA-ES on " .. device, RESTARTS, "--device " .. device)
  for _, script in ipairs({
    "islands --islands 7 --population 9",
    "minimize --instances 3 --algorithm cmaes",
  }) do
    local run = ("run %s --objective rastrigin --dim 3 --json --device %s --generations "):format(
      script,
      device
    )
    local saving = " --checkpoint " .. tap.folder .. "/saved"
    os.remove(tap.folder .. "/saved")
    ranks.run(3, run .. 13 .. saving)
    ranks.run(1, run .. 20 .. saving)
    tap.is(
      outcome(2, run .. 40 .. saving),
      outcome(1, run .. 40),
      "saved on 3 ranks, and resumed on 1 and then on 2: " .. script
    )
  end
end

local counted = ranks.script(
  2,
  [[
  local calls = 0
  local function f(x)
    calls = calls + #tostring(0)
    return x[1] ^ 2 + x[2] ^ 2
  end
  local function solve() return ea.minimize { objective = f, dim = 2, lower = -1, upper = 2, algorithm = "de", generations = 9 } end
  local together, own = solve(), calls
  say(together.evaluations / own, together.best == ea.cluster.alone(solve).best)
  local most = 0
  ea.minimize { objective = "sphere", dim = 4, algorithm = "cmaes", callback = function(r)
    most = r.evaluations
    return ea.cluster.rank == 1
  end }
  say(most)
]]
)
tap.is(
  counted.out,
  "{1=2,2=true}\n{1=16}\n",
  "each rank takes half of the points, and a run of CMA-ES"
)

local worker = tap.write(
  "worker.sh",
  'while read -r a b; do [ "$OMPI_COMM_WORLD_RANK" = "${FAILING:-none}" ] && exit 3; echo "$a"; done'
)
local command = ("run minimize --command 'sh %s' --dim 2 --lower 1 --upper 2 --evaluations 99 --json"):format(
  worker
)
tap.is(
  outcome(2, command .. " --workers 1"),
  outcome(1, command .. " --workers 2"),
  "each rank has workers of its own"
)
tap.has(
  ranks.run(2, (command:gsub("'sh", "'FAILING=1 sh"))).err,
  "a worker ended with status 3",
  "and rank 0 tells of another's failure"
)

local log = tap.folder .. "/log.csv"
local timed = outcome(3, "run islands --json --seconds 0.5 --check-every 1 --log " .. log)
local _, lines = (tap.read(log) or ""):gsub("\n", "")
tap.is(
  { timed.stopped, lines },
  { "seconds", (timed.generations or 0) + 2 },
  "ranks stop together, and one writes the log"
)
tap.done()
