#!/usr/bin/env t/run
-- The scripts ga, pso and islands: results, stopping and the log.
local optim = require("optim")
local tap = require("tap")

local function run(script, flags)
  local result = tap.shell(("gpuea run %s --device cpu --json %s"):format(script, flags))
  local chunk =
    load("return " .. result.out:gsub('"(%w+)": ', "%1 = "):gsub("%[", "{"):gsub("%]", "}"))
  return chunk and chunk() or error(tap.dump(result))
end

for script, size in pairs({ ga = 20, pso = 20, islands = 64 * 20 }) do
  local small = "--objective sphere --dim 3 --population 20 "
  local r = run(script, "")
  tap.ok(
    r.best < 5 and #r.x == 10 and r.device == "cpu" and r.seed == 1 and r.seconds > 0,
    script .. " runs an example",
    tap.dump(r)
  )
  optim.close(r.best, optim.functions.rastrigin(r.x), 1e-12, "and its x has that value")
  r = run(script, small .. "--generations 123")
  tap.is(
    { r.stopped, r.generations, r.evaluations },
    { "generations", 123, 124 * size },
    "stops by generations"
  )
  tap.is(run(script, small .. "--generations 123 --check-every 7").x, r.x, "however often it looks")
  r = run(script, small .. "--evaluations " .. 9 * size - 1)
  tap.is({ r.stopped, r.evaluations }, { "evaluations", 8 * size }, "by evaluations")
  r = run(script, small .. "--target 1e-4")
  tap.ok(r.stopped == "target" and r.best <= 1e-4, "by a target", tap.dump(r))
  r = run(script, small .. "--seconds 0.05")
  tap.ok(r.stopped == "seconds" and r.seconds >= 0.05, "by time", tap.dump(r))
  r = run(script, small .. "--lower 1 --upper 1 --target 0")
  tap.is(
    { r.stopped, r.generations, r.x },
    { "stall", 1000, { 1, 1, 1 } },
    "by a stall, if the target is out of reach"
  )

  local log = tap.folder .. "/log.csv"
  r = run(
    script,
    "--objective sphere --lower=-1,-1 --upper 2,1 --maximize --target 4.99 --check-every 1 --log "
      .. log
  )
  local lines, rising, last = tap.read(log), true, 0
  for best in lines:gmatch("\n%d+,%d+,[%d.]+,([^,]+),[%d.]+") do
    rising, last = rising and tonumber(best) >= last, tonumber(best)
  end
  tap.ok(
    r.stopped == "target" and r.best >= 4.99 and rising and last == r.best,
    "a maximum keeps its sign",
    lines
  )
  tap.has(lines, "generation,evaluations,seconds,best,mean\n0,", "the log's header")
end

tap.has(
  tap.shell("gpuea run pso --device cpu --generations 0").out,
  "generations: 0, evaluations: 500, stopped by: generations"
)
tap.fails("gpuea run ga --objective sphere", 1, "dim, the number of variables, is missing")
tap.fails("gpuea run ga --lower 1,x", 2, '--lower: variable 2: expected a number, got "x"')
tap.fails("gpuea run ga --evaluations 10", 2, "10 are fewer than one generation of 500")
tap.fails("gpuea run ga --log /dev/null/log", 1, "cannot write the log")
tap.fails("gpuea run islands --migrants 33 --device cpu", 1, "33 migrants are more than")
local config =
  tap.write("run.yaml", "objective: sphere\nlower: [1, 2]\nupper: 3\ngenerations: 200\n")
tap.is(run("pso", "--config " .. config).x, { 1, 2 }, "a config file")

-- The log's first line shows that the search has begun. A job in the background would ignore
-- Ctrl-C.
local stopped = tap.shell([[cd "$TEST_FOLDER"; sh -c '
  (until grep -qs ^0, begun.csv; do sleep 0.05; done; kill -INT $$) &
  exec "$GPUEA" run ga --device cpu --generations 1e9 --check-every 1e9 --log begun.csv'; exit $?]])
tap.ok(
  stopped.status == 130 and stopped.out:find("stopped by: interrupted"),
  "Ctrl-C gives the best so far",
  tap.dump(stopped)
)
tap.done()
