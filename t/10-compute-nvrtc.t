#!/usr/bin/env t/run
-- NVRTC accepts every kernel, for the oldest card and for Hopper, and the cache can be trusted.
local core = require("gpuea.core")
local tap = require("tap")

local version, problem = core.nvrtc_version()
if not version and os.getenv("GPUEA_REQUIRE_NVRTC") then error(problem, 0) end
if not version then tap.skip_all("no NVRTC") end

local specimen, generated = tap.read("t/specimen/settings.h"), tap.read("t/specimen/generated.h")

local function compiles(file, capability, changes, source)
  if os.getenv("GPUEA_QUICK") and file ~= "evaluate.cu" then return end
  local settings, changed = specimen, ""
  for name, value in (changes or ""):gmatch("(%S+)=(%S+)") do
    settings = settings:gsub("#define EA_" .. name .. " %S+", "")
    changed = changed .. ("#define EA_%s %s\n"):format(name, value)
  end
  local ok, size = pcall(core.compile, file, capability, settings .. changed, source or generated)
  tap.ok(ok and size > 0, ("%s for sm_%d %s"):format(file, capability, changes or ""), size)
end

-- This must be the first compilation, and one that no cache has.
local ffi = require("ffi")
ffi.cdef([[
typedef struct { void *handler; char mask[128]; int flags; void *restorer; } action;
int sigaction(int, const action *, action *);]])
local function interrupt_action()
  local action = ffi.new("action")
  ffi.C.sigaction(2, nil, action)
  return { tostring(action.handler), action.flags }
end
local before = interrupt_action()
core.compile("replay.cu", 90, "", ("// %s"):format(tap.folder))
tap.is(interrupt_action(), before, "NVRTC leaves the handler of Ctrl-C with the flags that it had")

for _, path in ipairs(core.embedded_paths()) do
  local file = path:match("^kernels/.*/(.*%.cu)$")
  for _, capability in ipairs(file and (tap.emulated and { 90 } or { 75, 90 }) or {}) do
    compiles(file, capability)
  end
end

-- The code that the specimen's settings leave out.
compiles("evaluate.cu", 90, "FP64=1 STAGE=0 LOAD=4 GROUPED=1 SKIP_L1=1")
compiles("evaluate.cu", 90, "TEAM=256 ATOMIC_SUMS=1")
compiles("islands.cu", 90, "FP64=1 STAGE=10 PER_THREAD=1 PLAIN=1")
compiles("ga.cu", 90, "FP64=1 TEAM=64 STAGE=0")
compiles("de.cu", 90, "FP64=1 TEAM=8 STAGE=0 SAME_BOUNDS=1")
compiles("cmaes.cu", 90, "FP64=1 TEAM=16 STAGE=0")
compiles("pso.cu", 90, "FP64=1 TEAM=8 SAME_BOUNDS=1 RESIDENT=1 STAGE=40")

-- Turing has the fewest threads and blocks a multiprocessor. No NVRTC knows the second card.
if not tap.emulated then
  compiles("ga.cu", 75, "TEAM=64 MAX_BLOCK=64 MIN_BLOCKS=16")
  compiles("evaluate.cu", 9990)
end

-- What the compiler writes, and users' C.
local programs = require("programs")
local function source_of(objective)
  return ea.problem({ objective = objective, dim = 6, lower = 0, upper = 1 }):source()
end
for seed = 1, 4 do
  math.randomseed(seed)
  local f = assert(load(programs.PRELUDE .. "return " .. programs.random(seed == 1)))()
  compiles("evaluate.cu", 90, "GENES=6 TEAM=8 FP64=" .. seed % 2, source_of(f))
end
local function trajectory(x)
  local path = {}
  while #path < 1e4 * x[1] do
    path[#path + 1] = x[#path % 6 + 1]
  end
  table.sort(path)
  return path[1]
end
compiles("evaluate.cu", 90, "GENES=6 TEAM=8 FP64=1", source_of(trajectory))
local terms = ("s = s + math.sin(x[j] * s)\n"):rep(200)
local long =
  "return function(x, n) local m = 1 for j = 1, n do local s = 1 %s m = math.min(m, s) end return m end"
compiles("ga.cu", 90, "GENES=6 TEAM=64 STAGE=0", source_of(assert(load(long:format(terms)))()))
local in_c = tap
  .read("examples/cluster.c")
  :gsub("double energy = 0", "double energy = rand() + sqrt(n) + M_PI + DBL_MIN")
compiles("islands.cu", 90, "GENES=6", source_of(tap.write("cluster.c", in_c)))

-- Fused kernels, one of them without shared loops, in the largest team.
local function member_of(f, teamed)
  local source = ea.kernel(f):source(ea.array({ rows = 2, columns = 9, type = "fp32" }))
  return { program = { source = source, teamed = teamed }, given = { "x" } }
end
local fused = require("gpuea.compute.fusion").source({
  member_of(function(i, x) x[i][1] = math.random() end, false),
  member_of(function(i, x)
    local sum = 0
    for j = 1, #x[i] do
      sum = sum + math.sin(x[i][j])
    end
    for j = 1, #x[i] do
      x[i][j] = sum * math.random()
    end
  end, true),
})
compiles("fused_kernels.cu", 90, "TEAM=1024 MAX_BLOCK=1024 MIN_BLOCKS=0", fused)

-- Local searches.
local function walk_source(kind, range, options)
  local genome = { kind = kind, length = 9, range = range, lower = {}, upper = {} }
  local prices = { 3, 1, 4, 1, 5, 9, 2, 6, 5 }
  function options.objective(x) return prices[x[1] % 9 + 1] end
  return assert(require("gpuea.optim.walk.source").compile(options, genome)).source
end
local function first_gene(x) return x[1] end
local walks = "FP64=1 TEAM=128 MAX_BLOCK=128 MIN_BLOCKS=0"
compiles("user_kernel.cu", 75, walks, walk_source("permutation", { 1, 9 }, { moves = {} }))
local flips = { moves = { flip = first_gene }, violation = first_gene }
compiles("user_kernel.cu", 90, walks, walk_source("bits", { 0, 1 }, flips))

local function compile(cache)
  local code = "print(require('gpuea.core').compile('build_index.cu', 90))"
  return tap.shell(('XDG_CACHE_HOME=%s gpuea -e "%s"'):format(cache, code)).out
end
local function entry() return tap.shell("ls -i " .. tap.folder .. "/gpuea/*").out end

local size = compile(tap.folder)
local first = entry()
tap.ok(tonumber(size) and first:match("^ *%d+ %S+%.kernel\n$"), "one entry is written", first)
tap.is({ compile(tap.folder), entry() }, { size, first }, "and read back")
local path = first:match("%d+ (%S+)")
local whole = tap.read(path)
for name, damaged in pairs({
  short = whole:sub(1, 100),
  changed = whole:sub(1, -9) .. "damaged!",
  empty = "",
}) do
  tap.write(path:sub(#tap.folder + 2), damaged)
  tap.is(
    { compile(tap.folder), tap.read(path) == whole },
    { size, true },
    "an entry is mended when " .. name
  )
end
tap.is(compile("/dev/null/cache"), size, "an unwritable cache is no error")
tap.done()
