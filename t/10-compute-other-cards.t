#!/usr/bin/env t/run
-- Drivers, compilers and cards that are not at hand, played by mock libraries.
local tap = require("tap")

-- `name` is also the library's path in the test's folder.
local function build(name, arguments)
  local command = "cd %s && mkdir -p $(dirname %s) && cc -shared -fPIC -Wl,-soname,%s -o %s %s"
  local built = tap.shell(command:format(tap.folder, name, name:match("[^/]*$"), name, arguments))
  assert(built.status == 0, built.err)
end

-- Gives the C files of a mock, in which every other call that `user` names just succeeds.
local function sources(mock, user, prefix)
  local stubs = {}
  for symbol in tap.read(user):gmatch('X%([%w_]+, "(' .. prefix .. '[%w_]+)"') do
    stubs[#stubs + 1] = ("__attribute__((weak)) int %s(void) { return 0; }\n"):format(symbol)
  end
  return tap.write(mock, tap.read("t/specimen/" .. mock))
    .. " "
    .. tap.write("stubs_" .. mock, table.concat(stubs))
end

local function build_nvrtc(folder, major)
  local files = sources("mock_nvrtc.c", "src/device/nvrtc.c", "nvrtc")
  build(("%s/libnvrtc.so.%d"):format(folder, major), ("-DMAJOR=%d %s -ldl"):format(major, files))
  build(("%s/libnvrtc-builtins.so.%d.77"):format(folder, major), "stubs_mock_nvrtc.c")
end

build("driver/libcuda.so.1", sources("mock_driver.c", "src/device/driver.h", "cu"))
build_nvrtc("both", 12)
build_nvrtc("both", 13)

local function command(settings, arguments, program)
  local form = "cd %s; unset GPUEA_NVRTC CUDA_HOME CONDA_PREFIX VIRTUAL_ENV PYTHONUSERBASE; "
    .. "export HOME=none XDG_CACHE_HOME=/dev/null/cache LD_LIBRARY_PATH=driver:both:$LD_LIBRARY_PATH "
    .. "DRIVER=13000 CARD=86 %s; %s %s"
  return form:format(tap.folder, settings, program or "gpuea", arguments)
end

local function search(precision)
  local code = [[
    local problem = ea.problem({ objective = "sphere", dim = 100, precision = "%s" })
    ea.islands(problem, { count = 1, size = 4096, device = "cuda" }):run(4000)]]
  return "run " .. tap.write(precision .. ".lua", code:format(precision))
end
local fp32, fp64 = search("fp32"), search("fp64")

for _, case in ipairs({
  { "DRIVER=13000", "CUBIN for sm_86 by NVRTC 13" },
  { "DRIVER=14000", "CUBIN for sm_86 by NVRTC 13" },
  { "DRIVER=12020", "CUBIN for sm_86 by NVRTC 12" },
  { "DRIVER=12020 CARD=70", "CUBIN for sm_70 by NVRTC 12" },
  { "CARD=89", "PTX for compute_86 by NVRTC 13" },
  { "CARD=120", "PTX for compute_90 by NVRTC 13" },
  { "LD_LIBRARY_PATH=driver GPUEA_NVRTC=both/libnvrtc.so.12", "CUBIN for sm_86 by NVRTC 12" },
}) do
  tap.has(tap.shell(command(case[1], fp32)).err, case[2], case[1] .. " gives " .. case[2])
end

local large = "run biohel --preset classic --json --threads 1 --max-rules 0 --train "
  .. tap.write("large.csv", "x,y\n" .. ("1,a\n2,b\n"):rep(20000))
for _, case in ipairs({
  { "CARD=70", "the card is too old: it has compute capability 7.0" },
  { "DRIVER=12020 CARD=61", "the card is too old: it has compute capability 6.1" },
  { "DRIVER=12020 GPUEA_NVRTC=both/libnvrtc.so.13", "NVRTC 13.77 is too new" },
  { "DRIVER=11080", "NVRTC 13.77 is too new for the NVIDIA driver, which is for CUDA 11.8" },
}) do
  tap.fails(command(case[1], fp32), 1, case[2])
  tap.has(tap.shell(command(case[1], large)).err, "using the CPU: " .. case[2])
end
tap.fails(command("LAUNCH_RESULT=702", fp32), 1, "longer than a card with a display allows")

local function launches(settings, script)
  return select(2, tap.shell(command(settings, script)).err:gsub("evolve\n", ""))
end
tap.is({ launches("", fp32), launches("", fp64) }, { 1, 1 }, "a short run is one launch")
local single, double = launches("WATCHDOG=1", fp32), launches("WATCHDOG=1", fp64)
tap.ok(single > 1, "but several on a small card with a watchdog", single)
tap.ok(double > 8 * single, "and many more where fp64 is slow", double)

local children = tap.write(
  "children.lua",
  [[
  local show = "echo ${CUDA_DEVICE_MAX_CONNECTIONS-unset}"
  assert(ea.device("cuda"))
  os.execute(show)
  io.write(io.popen(show):read("*a"))
  local command = show .. " >seen; while read -r x; do echo 1; done"
  ea.minimize { command = command, dim = 1, lower = 0, upper = 1, generations = 1, workers = 1 }
  io.write(io.open("seen"):read("*a"))]]
)
for setting, want in pairs({
  ["; unset CUDA_DEVICE_MAX_CONNECTIONS"] = "unset\n",
  ["CUDA_DEVICE_MAX_CONNECTIONS=1"] = "1\n",
}) do
  local ran = tap.shell(command(setting, "run " .. children))
  tap.is(ran.out, want:rep(3), "programs get the user's environment: " .. setting)
end

-- The libraries that a card needs for large matrices, here for a driver of CUDA 12.
local wheels = "wheels/lib/python3.12/site-packages/nvidia/"
local algebra = {}
for symbol in tap.read("src/device/cuda_algebra.c"):gmatch('X%(%S+, "(cu[%w_]+)"') do
  algebra[#algebra + 1] = ("int %s(void) { return 0; }\n"):format(symbol)
end
build(wheels .. "cublas/lib/libcublas.so.12", tap.write("algebra.c", table.concat(algebra)))
build(wheels .. "cusolver/lib/libcusolver.so.11", "algebra.c")
local function lacking(settings, size)
  local code = "-e \"print(require('gpuea.compute.matrix').missing_library(%d))\""
  return tap.shell(command("DRIVER=12020 " .. settings, code:format(size))).out
end
tap.is(
  lacking("VIRTUAL_ENV=wheels", 1000),
  "nil\n",
  "cuBLAS and cuSOLVER are found in pip's wheels"
)
tap.is(lacking("GPUEA_CUBLAS=/missing", 256), "nil\n", "small matrices need neither")
tap.has(lacking("GPUEA_CUBLAS=/missing", 257), "pip install nvidia-cublas-cu12")
tap.has(lacking("VIRTUAL_ENV=wheels GPUEA_CUSOLVER=/missing", 257), "cuSOLVER (libcusolver.so.11)")

local function compiler(settings)
  local listed = tap.shell(command("DRIVER=12020 LD_LIBRARY_PATH=driver " .. settings, "devices"))
  return listed.out:match("compiled by NVRTC (%S+)")
end
if compiler("") then
  tap.skip("the system's NVRTC 12 comes before conda's and pip's")
else
  build_nvrtc("conda/lib", 12)
  build_nvrtc("pip/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib", 12)
  build_nvrtc("home/.local/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib", 12)
  for _, place in ipairs({
    "CUDA_HOME=conda",
    "CONDA_PREFIX=conda",
    "VIRTUAL_ENV=pip",
    "PYTHONUSERBASE=pip",
    "HOME=home",
  }) do
    tap.is(compiler(place), "12.77", "NVRTC is found through " .. place)
  end

  -- As pip lays them out, in an environment that is not active and whose name is no pattern.
  assert(
    tap.shell(
      [[cd "$TEST_FOLDER" && cp -r pip 'v[1]' && cd 'v[1]' && mkdir bin && cp "$GPUEA" bin &&
    cd lib/*/site-packages && mkdir gpuea && cp "${GPUEA%/*}/libgpuea.so.0" gpuea &&
    ln -s "${GPUEA%/*}/gpuea-libs" gpuea]]
    ).status == 0
  )
  tap.is(compiler("GPUEA='v[1]/bin/gpuea'"), "12.77", "and from the place of the program")
  local ask = "import gpuea; print(gpuea.run_lua('return require([[gpuea.core]]).nvrtc_version()'))"
  local package = "GPUEA='v[1]/lib/python3.12/site-packages/gpuea/gpuea'"
  local through_python = command(
    "DRIVER=12020 LD_LIBRARY_PATH=driver " .. package,
    ('-c "%s"'):format(ask),
    '"$OLDPWD/t/lib/python"'
  )
  tap.is(tap.shell(through_python).out, "12.77\n", "and from that of the library")
end
tap.done()
