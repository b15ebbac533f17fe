#!/usr/bin/env t/run
-- pip installs the checkout, a clone and the wheel. It needs PyPI, so `make test` leaves it out.
-- GPUEA_OLDEST_PYTHON, if it is set, is a Python 3.9 for the wheel.
local ranks = require("ranks")
local tap = require("tap")
local terminal = require("terminal")

local ENTER = 'top=$PWD; unset MAKEFLAGS PYTHONPATH GPUEA_LIBRARY; cd "$TEST_FOLDER" && '

local function succeeds(command, name)
  local result = tap.shell(ENTER .. command)
  tap.ok(result.status == 0, name, result.err .. result.out:sub(-1400))
  return result.out
end

local function install(python, folder, packages)
  local form = "%s -m venv %s && %s/bin/pip install --quiet --no-compile %s"
  succeeds(form:format(python, folder, folder, packages), "pip install " .. packages)
end

tap.write(
  "use.py",
  [[
import importlib.metadata, numpy, gpuea
print(gpuea.__version__, importlib.metadata.version("gpuea"))
X = numpy.arange(60.0).reshape(-1, 1)
print(*gpuea.RuleListClassifier(device="cpu").fit(X, X[:, 0] > 29).predict([ [3], [50] ]))
for objective in (lambda x: (x[0] - 2) ** 2, "return function(x) return (x[1] - 2) ^ 2 end"):
    print("%.3f" % gpuea.minimize(objective, [(-5, 5)], seed=1, device="cpu").x[0])
print(gpuea.run_lua("""jit.off()
    for x = 1, 2, 1e-5 do if x ^ 2 ~= x * x then return "odd squares" end end
    return "exact squares" """))
]]
)

-- Nothing is on the path but the environment's own programs, so there is no C compiler.
local function works(folder)
  local bare = ("env -i PATH=%s/%s/bin "):format(tap.folder, folder)
  tap.is(
    succeeds(bare .. "python use.py", folder .. ": the package"),
    ("%s %s\nFalse True\n2.000\n2.000\nexact squares\n"):format(ea.version, ea.version),
    "it learns and minimises"
  )
  local learnt = succeeds(bare .. "gpuea run biohel --preset classic", folder .. ": the command")
  tap.has(learnt, "test accuracy", "it learns")
  tap.is(tap.read(("%s/%s/bin/gpuea"):format(tap.folder, folder)):sub(1, 4), "\127ELF", "no script")
end

install("python3", "checkout", '"$top"')
works("checkout")

if tap.shell("test -e .git && git rev-parse HEAD").status == 0 then
  install("python3", "clone", '"git+file://$top"')
  works("clone")
else
  tap.skip("not a git checkout")
end

local wheel = succeeds('make -s -C "$top" wheel >&2 && ls "$top"/build/wheel/*', "make wheel")
tap.ok(wheel:find("^[^\n]*%-py3%-none%-manylinux[%w_]*%.whl\n$"), "one wheel for any Python", wheel)
local oldest = os.getenv("GPUEA_OLDEST_PYTHON")
install(
  oldest or "python3",
  "wheel",
  '"$top"/build/wheel/* pytest' .. (oldest and " numpy==1.21.0" or "")
)
works("wheel")

local PACKAGE = "wheel/lib/python3*/site-packages/gpuea"
local EVERYWHERE = { libc = true, libm = true, libmvec = true, libgcc_s = true, libz = true }
local needs, lacking = succeeds("ldd wheel/bin/gpuea " .. PACKAGE .. "/libgpuea.so", "ldd"), {}
for name, path in needs:gmatch("(lib[%w_]+)%S* => (%S+)") do
  if path:find("/gpuea.libs/", 1, true) then
    succeeds(("test -s %s/licenses/%s*"):format(PACKAGE, name), "the licence of " .. name)
  elseif not EVERYWHERE[name] then
    lacking[#lacking + 1] = name
  end
end
tap.has(needs, "/gpuea.libs/libluajit", "the wheel carries LuaJIT")
tap.is(lacking, {}, "and all else that a Linux may lack")
succeeds("test -s " .. PACKAGE .. "/licenses/libnlopt", "the licence of NLopt")
for who, command in pairs({
  program = "gpuea run minimize --objective sphere --dim 2 --algorithm sqp",
  package = [[python -c "import gpuea; gpuea.minimize('sphere', [(-1, 2)], algorithm='sqp')"]],
}) do
  local loaded = succeeds(("LD_DEBUG=libs wheel/bin/%s 2>&1"):format(command), who .. ": sqp")
  tap.ok(loaded:find("init: %S+/gpuea%-libs/libnlopt"), "with the wheel's own NLopt")
end

terminal.session(function()
  terminal.type(tap.folder .. "/wheel/bin/gpuea\n")
  terminal.await(">$")
  terminal.type("6 * 7\n")
  terminal.await("\n42\n")
  terminal.press("Up BSpace 8 Enter")
  tap.ok(terminal.await("\n48\n"), "its REPL edits lines")
end)

if ranks.available() then
  local ran = ranks.run(2, "-e 'print(ea.cluster.size)'", tap.folder .. "/wheel/bin/gpuea")
  tap.is({ ran.out, ran.err }, { "2\n", "" }, "it runs under the machine's mpirun")
end

succeeds(
  'cp -r "$top/t" "$top/examples" "$top/docs" . && GPUEA="$PWD/wheel/bin/gpuea" '
    .. "wheel/bin/python -m pytest -q --tb=short t/python",
  "it passes the Python tests that need only NumPy"
)
tap.done()
