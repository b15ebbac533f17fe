#!/usr/bin/env t/run
-- A search that is saved and resumed, in a new process, is the unbroken one.
local core = require("gpuea.core")
local packing = require("gpuea.base.packing")
local tap = require("tap")

local path = tap.folder .. "/saved"
local PROBLEM = " --objective rastrigin --dim 3 --lower=-4 --upper 5 --json "

local function outcome(command)
  local ran = tap.shell(command)
  local result = core.read_json(ran.out) or ran
  result.seconds = nil
  return result
end

local scripts = {
  "ga --population 33",
  "islands --islands 3 --migrate-every 4",
  "pso --topology ring --population 9",
  "pso --population 9 --precision fp32",
}
for _, algorithm in ipairs(require("optim").ALGORITHMS) do
  scripts[#scripts + 1] = "minimize --algorithm " .. algorithm
end
for _, device in ipairs({ "cpu", tap.card() and "cuda" }) do
  for _, script in ipairs(scripts) do
    for _, more in ipairs({ "", device == "cpu" and script:find("^min") and "--integer 2 " or nil }) do
      local run = ("gpuea run %s%s%s--device %s --evaluations 1e5 --generations "):format(
        script,
        PROBLEM,
        more,
        device
      )
      local want = outcome(run .. 100)
      os.remove(path)
      local first = outcome(run .. "37 --checkpoint " .. path)
      tap.ok(
        first.generations == 37 or first.stopped == "converged",
        "37 generations",
        tap.dump(first)
      )
      tap.is(
        outcome(run .. "100 --checkpoint " .. path),
        want,
        ("and 63 more: %s %son %s"):format(script, more, device)
      )
    end
  end
end

-- The objective sends the signal itself, at a call that moves on each time.
local signalling = tap.write(
  "signalling.lua",
  [[
local ffi, calls = require("ffi"), 0
ffi.cdef("int raise(int);")
return function(x)
  calls = calls + 1
  if calls == tonumber(os.getenv("AT")) then ffi.C.raise(tonumber(os.getenv("SIGNAL"))) end
  return math.sin(5 * x[1] * x[2]) + (x[1] - 1) ^ 2 + math.abs(x[2] - x[3])
end]]
)
for _, script in ipairs({
  "minimize",
  "minimize --algorithm lshade",
  "minimize --algorithm pso",
  "ga --population 50 --check-every 2",
}) do
  local run = ("gpuea run %s --objective %s --dim 3 --lower=-4 --upper 5 --json --evaluations 4000 "):format(
    script,
    signalling
  )
  local want, statuses = outcome("export AT=0; " .. run), {}
  os.remove(path)
  run = run .. "--checkpoint " .. path
  for k, step in ipairs({ { 9, 0 }, { 2, 100 }, { 15, 100 }, { 9, 0.001 }, { 9, 0 } }) do
    local line = "export AT=%d SIGNAL=%d; %s --checkpoint-every %s"
    statuses[k] = tap.shell(line:format(300 + 71 * k, step[1], run, step[2])).status
  end
  tap.is(statuses, { 137, 130, 143, 137, 137 }, "killed, interrupted and terminated: " .. script)
  local resumed = tap.shell("export AT=3500 SIGNAL=9; " .. run)
  local got = core.read_json(resumed.out) or resumed
  got.seconds = nil
  tap.is(got, want, "it ends as if it had not been, and does not start again")
end

local run = "gpuea run minimize" .. PROBLEM .. "--generations 9 --checkpoint " .. path
os.remove(path)
tap.shell(run)
local whole = tap.read(path)
for flags, key in pairs({
  ["--seed 2"] = "seed",
  ["--objective sphere"] = "objective",
  ["--dim 4"] = "lower",
  ["--maximize"] = "maximize",
  ["--algorithm de"] = "algorithm",
}) do
  tap.fails(
    run:gsub("--objective rastrigin", flags:find("objective") and "" or "%0") .. " " .. flags,
    1,
    "another problem or search: it differs in " .. key
  )
end
tap.fails(run:gsub("minimize", "ga"), 1, "another problem or search")
tap.is(tap.read(path), whole, "a refused file is left as it is")
for message, content in pairs({
  ["is damaged"] = whole:sub(1, -9),
  ["checkpoint is damaged"] = whole:sub(1, 99) .. string.char(255 - whole:byte(100)) .. whole:sub(
    101
  ),
  ["is not a checkpoint"] = "my notes\n",
  ["up to version 2, not 3"] = whole:gsub("checkpoint 2", "checkpoint 3"),
}) do
  tap.write("saved", content)
  tap.fails(run, 1, message)
end
tap.fails(run .. "/none/x", 1, "cannot write")

os.remove(path)
require("gpuea.base.context").quiet = true
local function shifted(by)
  return {
    objective = function(x) return (x[1] - by) ^ 2 end,
    dim = 1,
    lower = -5,
    upper = 5,
    generations = 3,
    checkpoint = path,
  }
end
ea.minimize(shifted(1))
tap.raises("it differs in objective", ea.minimize, shifted(2))
local wider = shifted(1)
wider.upper = 6
tap.raises("it differs in upper", ea.minimize, wider)

os.remove(path)
local function walled(least)
  local options = shifted(0)
  options.generations = 40
  options.objective = function(x) return x[1] > -3 and math.huge or x[1] + least end
  return options
end
ea.minimize(walled(1))
tap.raises("it differs in objective", ea.minimize, walled(2))

local function many(seconds, checkpoint)
  local results = ea.minimize({
    objective = function(x, _, k) return math.sin(k * x[1]) + x[1] ^ 2 end,
    data = { 3, 4, 5 },
    dim = 1,
    lower = -5,
    upper = 5,
    seconds = seconds,
    evaluations = 3000,
    checkpoint = checkpoint,
  })
  return { results[3].x, results[3].evaluations, results[3].stopped }
end
os.remove(path)
tap.is(many(0, path)[3], "seconds", "many problems, cut short")
tap.is(many(nil, path), many(), "and resumed")

local value = { 0.1, -math.huge, { a = "x\0y", [2] = false, list = { 1, 2 } }, {}, true }
tap.is(packing.unpack(packing.pack(value)), value, "packing is exact")

-- Files of version 1 must open in every release.
for _, algorithm in ipairs({ "auto", "cmaes", "lshade", "pso" }) do
  tap.write("saved", tap.read("t/stored/" .. algorithm .. "-1.checkpoint"))
  local resumed = outcome(
    ("gpuea run minimize%s--algorithm %s --generations 40 --checkpoint %s"):format(
      PROBLEM,
      algorithm,
      path
    )
  )
  tap.write("saved", tap.read("t/stored/" .. algorithm .. "-1.checkpoint"))
  local stored = outcome(
    ("gpuea run minimize%s--algorithm %s --generations 0 --checkpoint %s"):format(
      PROBLEM,
      algorithm,
      path
    )
  )
  tap.ok(
    stored.generations == 12 and resumed.generations == 40 and resumed.best <= stored.best,
    "a stored checkpoint of " .. algorithm,
    tap.dump(resumed)
  )
end

-- Release 0.1 wrote these after 12 generations.
for name, script in pairs({
  ga = "ga --population 6",
  islands = "islands --islands 3 --population 4 --migrate-every 5 --report " .. path .. ".html",
  swarm = "pso --population 6",
  ["told-de"] = "minimize --algorithm de --population 6 --integer 2",
  ["told-islands"] = "minimize --algorithm islands --islands 2 --population 4 --integer 2",
  ["told-pso"] = "minimize --algorithm pso --population 6 --integer 2",
}) do
  local stored = "t/stored/" .. name .. "-1.checkpoint"
  local state = packing.unpack(tap.read(stored):match("^.-\n(.*)")).state
  local population = state.population or state.current.saved
  local function resume(generations)
    tap.write("saved", tap.read(stored))
    local form = "gpuea run %s%s--device cpu --generations %d --checkpoint %s"
    local result = outcome(form:format(script, PROBLEM, generations, path))
    local now = packing.unpack(tap.read(path):match("^.-\n(.*)")).state
    return result, now.population or now.current.saved
  end
  local result, kept = resume(12)
  tap.is({ result.best, result.generations, result.evaluations, kept.genes, kept.fitness }, {
    tonumber(state.best) or state.best.value,
    12,
    state.evaluations or population.evaluations,
    population.genes,
    population.fitness,
  }, "a stored checkpoint keeps its best, counts and population: " .. name)
  local later = resume(40)
  tap.ok(later.generations == 40 and later.best < result.best, "and goes on", tap.dump(later))
end
tap.done()
