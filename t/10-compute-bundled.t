#!/usr/bin/env t/run
-- The built-in methods' kernels need no C compiler, and a shrinking population builds nothing.
local bundled = require("gpuea.compute.bundled")
local core = require("gpuea.core")
local optim = require("optim")
local tap = require("tap")

require("gpuea.optim.run").most_host_genes = 0 -- so that a card runs small stages itself

local SEARCH =
  "gpuea run minimize --objective rastrigin --dim 5 --integer 2 --evaluations 6000 --json "

for _, name in ipairs(optim.ALGORITHMS) do
  local command = SEARCH .. "--device cpu --algorithm " .. name
  local ran = tap.shell("export XDG_CACHE_HOME=$TEST_FOLDER GPUEA_CC=/none; " .. command)
  local result = core.read_json(ran.out)
  tap.ok(result and result.best < 30 and ran.err == "", name .. " needs no compiler", tap.dump(ran))
end

local FRONT = "gpuea run minimize --objectives 3 --dim 2 --lower 0 --upper 1 --generations 3 --json "
  .. "--device cpu --objective 'function(x) return x[1], x[2], -x[1] - x[2] end' --front-size 9"
local without = tap.shell("export XDG_CACHE_HOME=$TEST_FOLDER GPUEA_CC=/none; " .. FRONT)
local found = core.read_json(without.out)
tap.ok(found and #found.front == 9, "nor does a front", tap.dump(without))

if tap.card() then
  local build, builds = core.kernel, 0
  function core.kernel(...)
    builds = builds + 1
    return build(...)
  end
  local function builds_for(generations)
    local options = { algorithm = "lshade", objective = "sphere", dim = 3, population = 70 }
    options.evaluations, options.generations, options.device, builds =
      600, generations, tap.card(), 0
    ea.minimize(options)
    return builds
  end
  tap.ok(builds_for(2) > 0, "a card builds L-SHADE's kernels in its first two generations")
  tap.is(builds_for(100), 0, "and none as the population shrinks from 70 to 4")
  core.kernel = build
end

require("gpuea.optim.methods.evolution")
local copy = bundled.all["evolution.copy"]
local launcher = { device = ea.device("cpu"), seed = 1, round = 0 }
local list = ea.array({ rows = 2, device = launcher.device })
local whole = ea.array({ like = list, type = "integer" })
tap.raises("argument 2 is not of the declared kind", bundled.launch, launcher, copy, 2, list, whole)

-- They are joined into one file for each precision, since each call of NVRTC takes a while.
for _, path in ipairs(core.embedded_paths()) do
  local declares = path:match("^lua/gpuea/.*%.lua$")
    and core.embedded(path):find("= bundled.kernel(", 1, true)
  if declares then require((path:match("^lua/(.*)%.lua$"):gsub("/", "."))) end
end
local WRAPPED = [[
#define ea_kernel_body %s
%s
#undef ea_kernel_body
extern "C" __global__ void %s_entry(ea_call call) { %s(&call); }
]]
for _, fp64 in
  ipairs(core.nvrtc_version() and not os.getenv("GPUEA_QUICK") and { true, false } or {})
do
  local sources = {}
  for name, kernel in pairs(bundled.all) do
    local symbol = name:gsub("%W", "_")
    local source = (fp64 or kernel.real) and bundled.for_any_size(kernel, fp64).source
    sources[#sources + 1] = source and WRAPPED:format(symbol, source, symbol, symbol) or nil
  end
  local settings = "#define EA_FP64 %d\n#define EA_TEAM 8\n#define EA_MAX_BLOCK 128\n"
    .. "#define EA_MIN_BLOCKS 0\n"
  local all = table.concat(sources) .. "EA_KERNEL(ea_kernel_body) {}\n"
  local ok, size = pcall(core.compile, "user_kernel.cu", 90, settings:format(fp64 and 1 or 0), all)
  tap.ok(
    ok and size > 0,
    ("NVRTC compiles all %d in fp%d"):format(#sources, fp64 and 64 or 32),
    size
  )
end
tap.done()
