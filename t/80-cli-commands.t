#!/usr/bin/env t/run
-- The command line and Ctrl-C.
local tap = require("tap")

tap.is(tap.shell("gpuea --version").out, "gpuea " .. ea.version .. "\n", "--version")
tap.has(tap.shell("gpuea --help").out, "biohel")
tap.has(tap.shell("gpuea devices").out, "cpu ")
tap.is(tap.shell("gpuea -e 'print(1 + 1, type(ea.load))'").out, "2\tfunction\n", "-e")
tap.has(tap.shell("cd / && gpuea run scripts/biohel.lua --help").out, "--coverage-breakpoint X")

tap.fails("gpuea devcies", 2, 'unknown command "devcies" (did you mean devices?)')
tap.fails("gpuea biohel", 2, "did you mean run biohel?")
tap.fails("gpuea mine.lua", 2, "did you mean run mine.lua?")
tap.fails("gpuea run biohel a.csv", 2, "(did you mean --train a.csv?)")
tap.fails("gpuea run minimize a.lua", 2, "(did you mean --objective a.lua?)")
tap.fails("gpuea run export a.json", 2, "(did you mean --model a.json?)")
tap.fails("gpuea run", 2, "expected a script")
tap.fails("gpuea run bihel", 2, "did you mean biohel?")
tap.fails("gpuea -e", 2, "expected some Lua code")
tap.fails("gpuea run nowhere.lua", 1, "nowhere.lua: No such file")
tap.fails("gpuea run t/lib", 1, "t/lib: Is a directory")
tap.fails("gpuea -e 'x ='", 1, "-e:1:")
tap.fails("gpuea -e 'error({})'", 1, "table")
tap.fails("gpuea --version >/dev/full", 1, "cannot write to standard output")

local script = tap.write("plain.lua", "local n = 1\nea.load(n)\n")
tap.fails(
  "gpuea run " .. script,
  1,
  "load: path: expected a file's name, got 1\n  at " .. script .. ":2"
)
tap.fails("gpuea run " .. script .. " --sede 1", 2, "did you mean --seed?")
tap.fails("gpuea run " .. script .. " stray", 2, "Try: gpuea run " .. script .. " --help")
tap.has(tap.shell("gpuea -e 'x = 1' --help").out, "usage: gpuea -e CODE [options]")
tap.has(tap.shell("gpuea -e --help").out, "usage: gpuea -e CODE [options]")
tap.is(
  tap.shell("gpuea -e 'ea.result({ a = 1 }, 1) -- no ea.options{} here' --json").out,
  '{"a": 1}\n',
  "a comment declares no options"
)
tap.fails("gpuea -e 'if x then ea.options {} end' --seed 2", 2, '"--seed" had no effect')
tap.write("helper.lua", "return 42")
tap.is(
  tap.shell("gpuea run " .. tap.write("uses.lua", "print((require('helper')))")).out,
  "42\n",
  "requires a neighbour"
)

local record =
  [[ea.result({ s = "a\"\n\1é\233", n = { 0.1, 1e300, 3, 0 / 0 }, e = {}, b = true }, "text")]]
script = tap.write("result.lua", "ea.notice('hello') ea.progress('%d', 1) " .. record)
tap.is(
  tap.shell("gpuea run " .. script),
  { status = 0, out = "text\n", err = "gpuea: hello\n" },
  "text result"
)
tap.is(tap.shell("gpuea run " .. script .. " --json --quiet"), {
  status = 0,
  err = "",
  out = '{"b": true, "e": [], "n": [0.1, 1e+300, 3, null], "s": "a\\"\\n\\u0001é\\u00e9"}\n',
}, "JSON result")

-- The script signals itself, so no timing is involved.
local CTRL_C = "local ffi = require('ffi') ffi.cdef('int raise(int);') "
  .. "local function ctrl_c() ffi.C.raise(2) end "
local function interrupted(code)
  return tap.shell("gpuea run " .. tap.write("signal.lua", CTRL_C .. code))
end
tap.is(
  interrupted("ctrl_c() while true do io.write('') end"),
  { status = 130, out = "", err = "gpuea: interrupted\n" },
  "Ctrl-C"
)
tap.is(
  interrupted("print(ea.interruptible(function() ctrl_c() while true do io.write('') end end))"),
  { status = 130, out = "false\n", err = "" },
  "a script reports after Ctrl-C"
)
for _, code in ipairs({ "ctrl_c() print()", "ea.interruptible(ctrl_c)" }) do
  local signal_of = [[perl -e 'system @ARGV; print STDERR "signal ", $? & 127' "$GPUEA" run ]]
  tap.has(tap.shell(signal_of .. tap.write("signal.lua", CTRL_C .. code)).err, "signal 2", code)
end
local repl = tap.shell(
  "gpuea <"
    .. tap.write("input", "x = 5\n" .. CTRL_C .. "ctrl_c() while true do io.write('') end\nx\n")
)
tap.is(repl, { status = 0, out = "5\n", err = "\ninterrupted\n" }, "the REPL survives Ctrl-C")
local openmp = tap.shell("unset OMP_WAIT_POLICY; OMP_DISPLAY_ENV=verbose gpuea --version").err
if openmp:find("GOMP_SPINCOUNT") then
  tap.has(openmp, "GOMP_SPINCOUNT = '10000'", "idle threads soon sleep")
end
local simd = "export GPUEA_SIMD=%s; gpuea -e 'print(ea.device(\"cpu\").simd)'"
tap.is(tap.shell(simd:format("portable")).out, "portable\n", "GPUEA_SIMD")
tap.has(
  tap.shell(simd:format("mmx") .. " 2>&1; gpuea run ga 2>&1").out,
  "GPUEA_SIMD: simd: expected one of"
)
local twice = tap.write(
  "twice.lua",
  [[
local ffi = require("ffi")
ffi.cdef("int raise(int);")
local function terminate() return ffi.C.raise(15) + ffi.C.raise(15) > 0 end
ea.minimize({ objective = "sphere", dim = 2, device = "cpu", checkpoint = os.getenv("TEST_FOLDER") .. "/twice", callback = terminate })
]]
)
tap.is(
  tap.shell("gpuea run " .. twice).status,
  143,
  "two SIGTERMs at once, as `timeout` sends them"
)
local resumed = "gpuea -e 'ea.minimize { objective = [[sphere]], dim = 2, device = [[cpu]], checkpoint = [[%s/twice]],\n"
  .. "callback = function(r) print(r.generations) return true end }'"
tap.is(
  tap.shell(resumed:format(tap.folder)).out,
  "2\n",
  "still leave a checkpoint of the first generation"
)
tap.done()
