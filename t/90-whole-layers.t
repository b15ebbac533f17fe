#!/usr/bin/env t/run
-- A folder depends only on those below it, no two Lua modules require each other, and the bundled
-- algorithms need nothing but the public library.
local tap = require("tap")

-- Each from the top down.
local LAYERS = {
  ["lua/gpuea"] = "init api cli report learn model rules optim data compute base core",
  src = "cli api bind model rules optim data compute device cluster base",
  kernels = "rules optim compute common",
}

local function files(folder)
  return tap.shell("find " .. folder .. " -type f | sort").out:gmatch("[^\n]+")
end

local function height(root, name)
  local at = (" " .. LAYERS[root] .. " "):find(" " .. tostring(name) .. " ", 1, true)
  return at and -at
end

local faults
local function check(path, root, own, other, what)
  local from, to = height(root, own), height(root, other)
  if not (from and to and to <= from) then faults[#faults + 1] = path .. " needs " .. what end
end

local requires = {}
faults = {}
for path in files("lua/gpuea") do
  local name, own = path:sub(5, -5):gsub("/", "."), path:match("^lua/gpuea/(%a+)")
  requires[name] = {}
  for module, top in tap.read(path):gmatch('require%("(gpuea%.?(%a*)[^"]*)"') do
    requires[name][module] = true
    -- Both doors run on the public library, which in turn offers the command line's options.
    local wiring = (own == "cli" or own == "api") and module == "gpuea"
      or own == "cli" and module == "gpuea.editor"
    if not wiring then check(path, "lua/gpuea", own, top, module) end
  end
end
tap.is(faults, {}, "Lua's folders depend downwards")

local function reaches(from, to, seen)
  for other in pairs(not seen[from] and requires[from] or {}) do
    seen[from] = true
    if other == to or reaches(other, to, seen) then return true end
  end
end
faults = {}
for name in pairs(requires) do
  faults[name] = reaches(name, name, {})
end
tap.is(faults, {}, "no module leads back to itself")

local kernel_folder = {}
for path in files("kernels") do
  local folder, name = path:match("^kernels/(%a+)/([^/]+)$")
  assert(not kernel_folder[name], "two kernel files are named " .. name)
  kernel_folder[name] = folder
end
faults = {}
for path in files("src kernels") do
  local root, own = path:match("^(%a+)/(%a+)/")
  for header in tap.read(path):gmatch('#include "([^"]+)"') do
    local folder = header:match("^(%a+)/") or kernel_folder[header]
    if folder and not (root == "src" and folder == "common") then
      check(path, root, own, folder, header)
    end
  end
end
tap.is(faults, {}, "so do those of C and of the kernels")

faults = {}
for path in files("lua/gpuea scripts examples tools") do
  for module in tap.read(path):gmatch('require%("([^"]+)"') do
    if tap.read("lua/compat/" .. module:gsub("%.", "/") .. ".lua") then faults[path] = module end
  end
end
tap.is(faults, {}, "only users' copies require lua/compat")

faults = {}
for _, name in ipairs({ "biohel", "ga", "islands", "pso" }) do
  for module in tap.read("scripts/" .. name .. ".lua"):gmatch('require%("([^"]+)"') do
    faults[name] = module ~= "gpuea" and module or faults[name]
  end
end
tap.is(faults, {}, "the bundled algorithms require only gpuea")
-- A thread without the context crashes only if it happens to get work that needs it.
local regions = tap.shell("grep -rh 'pragma omp parallel' src --exclude=parallel.c").out
tap.is(
  regions:gsub("[^\n]* copyin%(ea_current%)[^\n]*\n", ""),
  "",
  "OpenMP regions get the context"
)
tap.done()
