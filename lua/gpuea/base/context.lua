-- What holds for one context: the running script, and the options that every script takes.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")

if not require("ffi").abi("gc64") then error("gpuea needs a LuaJIT built with GC64", 0) end

---@return integer
local function default_threads()
  return math.max(math.floor(core.describe_cpu().threads / cluster.neighbours()), 1)
end

---@class (private) ea.Context
local context = {
  version = "", -- init.lua sets it
  -- From init.lua, for the folders below it: the names of the `bundled` learners, and the modules
  -- `options` and `report`.
  wiring = {}, ---@type table<string, any>
  program = "gpuea", -- as it was called
  command = "gpuea", -- what comes before the options, for messages
  arguments = {}, ---@type string[]
  parsed = false, -- whether anything has read the arguments
  origins = {}, ---@type table<string, string> by flag: where a config file gave its value
  declared = {}, ---@type ea.Option[] the script's options
  given = {}, ---@type table<string, any> the values of those that a flag or a config file set
  interrupted = false,
  terminated = false, -- by SIGTERM, while signals were held

  device = "auto",
  device_memory = nil, ---@type number? bytes
  threads = default_threads(),
  default_threads = default_threads,
  seed = 1,
  quiet = false,
  json = false,
}

return context
