#!/usr/bin/env t/run
-- After Ctrl-C or an error in the objective, the caller can still get the best point so far.
local core = require("gpuea.core")
local ea = require("gpuea")
local tables = require("gpuea.base.tables")
local tap = require("tap")

require("gpuea.base.output").notice = function() end

local FAILURE = { "the user's own" }
local calls, fails_at, least

local function fragile(x)
  calls = calls + 1
  if calls == fails_at then error(FAILURE) end
  local value = math.sin(5 * x[1]) + x[1] ^ 2 + math.abs(x[2] - 1)
  least = x[1] >= -0.1 and math.min(least, value) or least
  return value
end

local function attempt(at, more)
  calls, fails_at, least = 0, at, math.huge
  local usual = { objective = fragile, dim = 2, lower = -5, upper = 5, evaluations = 400 }
  usual.inequalities = { function(x) return -0.1 - x[1] end }
  return select(2, pcall(ea.minimize, tables.copy(usual, more or {})))
end

for _, case in ipairs({ { 2, "auto" }, { 150, "auto" }, { 20, "de" }, { 333, "pso" } }) do
  local raised, so_far = attempt(case[1], { algorithm = case[2] }), ea.unfinished_result()
  tap.ok(raised == FAILURE, "the error is raised as it is")
  tap.is(
    { so_far.best, so_far.evaluations, so_far.stopped, so_far.history[#so_far.history].best },
    { least, case[1] - 1, "error", least },
    ("the best feasible value before call %d of %s"):format(unpack(case))
  )
end
attempt(1)
tap.is(ea.unfinished_result(), nil, "nothing, if the first call fails")
attempt(50)
attempt(0)
tap.is(ea.unfinished_result(), nil, "or after a search that returns")
attempt(50)
attempt(50, { misspelt = 1 })
tap.is(ea.unfinished_result(), nil, "or after one that is refused")

attempt(500, { data = { 1, 2, 3 } })
tap.is(tables.pluck(ea.unfinished_result(), "stopped"), { "evaluations", "error" }, "many problems")

do
  local saving = { algorithm = "de", checkpoint = tap.folder .. "/saved" }
  attempt(300, saving)
  local resumed = attempt(0, saving)
  tap.ok(calls < 150, "an error saves the checkpoint", calls)
  tap.is(resumed.x, attempt(0, { algorithm = "de" }).x, "which resumes as if there had been none")
end

tap.write(
  "fragile.lua",
  [[
local ffi, calls = require("ffi"), 0
ffi.cdef("int raise(int);")
return function(x)
  calls = calls + 1
  if calls == 6 then assert(os.getenv("CTRL_C"), "broken") ffi.C.raise(2) end
  return calls == 4 and 7.25 or 9
end]]
)
local HERE = ("cd %s; "):format(tap.folder)
local SCRIPT = "gpuea run minimize --algorithm de --variables a=0:1 "
local ran = tap.shell(HERE .. SCRIPT .. "--objective fragile.lua")
tap.ok(ran.status == 1 and ran.err:find("fragile.lua:5: broken"), "the script fails", ran.err)
tap.ok(ran.out:find("best: 7.25\nx: a = .*stopped by: error"), "after its result", ran.out)

local LUA = [[gpuea -e 'local _, so_far = ea.interruptible(function()
  ea.minimize { objective = "fragile.lua", dim = 1, lower = 0, upper = 1, algorithm = "de", %s } end)
  print(so_far.best, so_far.stopped)']]
for _, more in ipairs({ "", 'checkpoint = "held"' }) do
  ran = tap.shell(HERE .. "export CTRL_C=1; " .. LUA:format(more))
  tap.ok(ran.status == 130 and ran.out:find("\tinterrupted"), "Ctrl-C " .. more, tap.dump(ran))
end

local WORKER = 'for v in 9 7.25 9; do read -r x; echo $v; done; read -r x; kill -INT "$1"; sleep 9'
tap.write("worker", WORKER)
ran = tap.shell(HERE .. SCRIPT .. [[--json --workers 1 --command 'sh worker $PPID']])
local result = core.read_json(ran.out) or ran
tap.is({ result.best, result.evaluations }, { 7.25, 3 }, "a program's answers in the last batch")

tap.done()
