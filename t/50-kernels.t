#!/usr/bin/env t/run
-- NVRTC accepts every kernel, for the oldest card and for Hopper, and the cache can be trusted.
local core = require("gpuea.core")
local tap = require("tap")

local version, problem = core.nvrtc_version()
if not version and os.getenv("GPUEA_REQUIRE_NVRTC") then error(problem, 0) end
if not version then tap.skip_all("no NVRTC") end

for _, path in ipairs(core.embedded_paths()) do
  local file = path:match("^kernels/(.*%.cu)$")
  for _, capability in ipairs(file and (tap.emulated and { 90 } or { 75, 90 }) or {}) do
    local ok, size = pcall(core.compile, file, capability)
    tap.ok(ok and size > 0, file .. " for sm_" .. capability, size)
  end
end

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
