-- Translates the bundled kernels to C. The Makefile runs it.
local bundled = require("gpuea.compute.bundled")
local ea = require("gpuea")
local tables = require("gpuea.base.tables")

local options = ea.options({
  { "folder", "path", help = "for fp32.c and fp64.c" },
  { "files", "string", help = "the Lua files that declare the kernels, with spaces between them" },
})

local HEAD = [[
/* tools/bundle.lua wrote this file. */
#define EA_FP64 %d
#include "compute/bundled.h"
#include "kernel_cpu.h"

]]
local KERNEL = [[
#define ea_kernel_body %s_body
%s
#undef ea_kernel_body
static EA_KERNEL_ENTRY(%s, %s_body)

]]
local ENTRY = '    {"%s", %s, "%s", %d, %d, %d, %.17g},\n'

---@param bytes string
---@return string # as the inside of a C string
local function escaped(bytes)
  return (bytes:gsub(".", function(byte) return ("\\%03o"):format(byte:byte()) end))
end

---@param fp64 boolean
---@return string
local function source(fp64)
  local text, entries = { HEAD:format(fp64 and 1 or 0) }, {}
  for _, name in ipairs(tables.sorted_keys(bundled.all)) do
    if fp64 or bundled.all[name].real then
      local made, symbol = bundled.for_any_size(bundled.all[name], fp64), name:gsub("%W", "_")
      local data, reads, writes = made.data, made.launch.reads, made.launch.writes
      table.insert(text, KERNEL:format(symbol, made.source, symbol, symbol))
      table.insert(
        entries,
        ENTRY:format(name, symbol, escaped(data), #data, reads, writes, made.cost)
      )
    end
  end
  local list = ("const ea_bundled EA_BUNDLED[] = {\n%s    {0}};\n"):format(table.concat(entries))
  return table.concat(text) .. list
end

---@param path string
---@param text string
local function write_if_changed(path, text)
  local old = io.open(path, "rb")
  if old and old:read("*a") == text then return end
  local file = assert(io.open(path, "wb"))
  assert(file:write(text))
  assert(file:close())
end

for path in options.files:gmatch("lua/(%S+)%.lua") do
  require((path:gsub("/", ".")))
end
write_if_changed(options.folder .. "/fp32.c", source(false))
write_if_changed(options.folder .. "/fp64.c", source(true))
