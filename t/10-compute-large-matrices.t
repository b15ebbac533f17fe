#!/usr/bin/env t/run
-- Large matrices go to OpenBLAS, cuBLAS and cuSOLVER, and what happens where those are missing.
local ffi = require("ffi")
local matrices = require("matrices")
local tap = require("tap")

ffi.cdef([[
  int setenv(const char *name, const char *value, int overwrite);
  int openblas_get_num_threads(void);
  void openblas_set_num_threads(int threads);]])

local SIZE = require("gpuea.core").largest_own_matrix() + 1
local card, cpu = tap.card(), ea.device("cpu", { threads = 2 })

if tap.emulated then
  local built = tap.shell(([[
    compile() { cc -O1 -fPIC -c -DREAL=$1 -DLETTER=$2 -o %s/$2.o t/specimen/mock_cublas.c; }
    compile float S && compile double D && cd %s && cc -shared -o mock.so S.o D.o -lm
  ]]):format(tap.folder, tap.folder))
  assert(built.status == 0, built.err)
  ffi.C.setenv("GPUEA_CUBLAS", tap.folder .. "/mock.so", 1)
  ffi.C.setenv("GPUEA_CUSOLVER", tap.folder .. "/mock.so", 1)
end

local lacking = card and require("gpuea.compute.matrix").missing_library(SIZE)
if lacking then tap.skip(lacking) end
local devices = { cpu, not lacking and card or nil }

math.randomseed(1)
local function check(name, case)
  for _, on in ipairs(devices) do
    local problem = case(on, "fp32") or case(on, "fp64")
    tap.ok(not problem, name .. " on " .. tap.label(on), problem)
  end
end

for form, sizes in ipairs({
  { 5, SIZE, SIZE + 9 },
  { SIZE + 9, 5, SIZE },
  { SIZE, SIZE + 9, 5 },
  { 6, SIZE + 9, SIZE },
}) do
  local options = { transpose_a = form % 2 == 1, transpose_b = form > 2, scale = -0.5 }
  options.batches, options.keep = form == 3 and 2 or 1, form % 3
  check(
    "product " .. tap.dump(options),
    matrices.product_case(sizes[1], sizes[2], sizes[3], options)
  )
end
check("a factor", matrices.cholesky_case(SIZE, 1))
for _, rows in ipairs({ 1, 5 }) do
  for _, transpose in ipairs({ false, true }) do
    local options = { transpose = transpose }
    check(
      ("solving %d rows %s"):format(rows, tap.dump(options)),
      matrices.solve_case(SIZE, rows, options)
    )
  end
end

for _, on in ipairs(devices) do
  local failed, flags = ea.array({ rows = 1, type = "integer", device = on }), {}
  local function ending_in(last)
    local values = matrices.filled(SIZE, SIZE, function(i, j) return i == j and 1 or 0 end)
    values[SIZE][SIZE] = last
    return ea.array({ values = values, device = on })
  end
  for n, last in ipairs({ -1, 1, 0 / 0 }) do
    local a = ending_in(last)
    a:cholesky(a, { failed = failed })
    flags[n] = failed:get()[1]
  end
  tap.is(flags, { 1, 0, 1 }, "failures are flagged on " .. tap.label(on))
  tap.raises("cholesky: matrix 1 is not positive definite", function()
    local a = ending_in(0)
    a:cholesky(a)
    on:wait()
  end)

  local factor, x =
    ending_in(2),
    ea.array({ values = matrices.filled(1, SIZE, function() return 1 end), device = on })
  ea.record(function() factor:solve(x) end):run(300)
  tap.is(x:get()[1][SIZE], 2 ^ -300, "a recorded call is repeated on " .. tap.label(on))
end

local rough = matrices.filled(SIZE, SIZE, function() return math.random() end)
local function square(threads)
  local a = ea.array({ values = rough, device = ea.device("cpu", { threads = threads }) })
  local into = ea.array({ like = a })
  into:multiply(a, a)
  return into:sum()
end
tap.is(square(3), square(1), "the threads do not change a result")

local loaded = tap.read("/proc/self/maps"):find("libopenblas") ~= nil
local installed, openblas = pcall(ffi.load, "libopenblas.so.0")
assert(installed or not os.getenv("GPUEA_REQUIRE_OPENBLAS"), openblas)
if installed and not os.getenv("GPUEA_OPENBLAS") then
  tap.ok(loaded, "OpenBLAS was loaded")
  openblas.openblas_set_num_threads(3)
  local before = openblas.openblas_get_num_threads()
  tap.is(
    { square(2), openblas.openblas_get_num_threads() },
    { square(1), before },
    "and keeps the threads that its other user gave it"
  )
else
  tap.skip("no OpenBLAS")
end

local own_loops = tap.write(
  "own.lua",
  ([[
  local cpu, matrices = ea.device("cpu"), require("matrices")
  io.write(matrices.cholesky_case(%d, 1)(cpu, "fp64") or "right")]]):format(SIZE)
)
tap.is(
  tap.shell("GPUEA_OPENBLAS=/missing gpuea run " .. own_loops).out,
  "right",
  "the CPU needs no OpenBLAS"
)

-- In this script, a card would repay its start many times over.
local script = tap.write(
  "large.lua",
  [[
  local a, into = ea.array({ rows = 512, columns = 512 }), ea.array({ rows = 512, columns = 512 })
  into:multiply(a, a)
  io.write(into.device.name)]]
)
if card then
  local command = "GPUEA_CUBLAS=/missing gpuea run " .. script .. " --threads 1 --device "
  tap.fails(command .. "cuda", 1, "multiply: cuBLAS (libcublas.so.1")
  local automatic = tap.shell(command .. "auto")
  tap.is(automatic.out, "cpu", "without cuBLAS, auto takes the CPU")
  tap.has(automatic.err, "using the CPU: cuBLAS")
  tap.has(automatic.err, "pip install nvidia-cublas")
end
tap.done()
