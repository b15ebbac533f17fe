-- Opens devices, and chooses between the CPU and a card for a job.
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local output = require("gpuea.base.output")
local schema = require("gpuea.base.schema")
local text = require("gpuea.base.text")

local device = {}

-- Starting and leaving CUDA takes this long, so a job that the CPU ends sooner stays there.
local CUDA_START_SECONDS = 0.15
local MAX_WATCHED = 64

---@class ea.Device
---@field name string "cpu" or "cuda:N"
---@field threads integer
---@field simd string
local Device = object.class("a device")

---@type ea.Option[]
local OPTIONS = {
  { "threads", "integer", min = 1, max = 1024, help = "on the CPU (default: --threads)" },
  { "simd", { "avx512", "avx2", "portable" }, help = "the best there is, if not given" },
  { "memory", "integer", min = 0, help = "the most bytes to allocate there" },
}

local shared = {} ---@type table<string, ea.Device>
local has_card ---@type boolean?

---@param name any
---@return integer? card its number from 1, or 0 for the CPU
local function card_of(name)
  if name == "cpu" then return 0 end
  local number = name == "cuda" and "0"
    or type(name) == "string" and name:match("^cuda:(%d%d?%d?)$")
  return number and tonumber(number) + 1 or nil
end

---@param name string
---@return boolean
function device.is_name(name) return name == "auto" or card_of(name) ~= nil end

---@return string
local function default_simd()
  local chosen = os.getenv("GPUEA_SIMD")
  return chosen and schema.argument(OPTIONS[2], chosen, "GPUEA_SIMD") or core.describe_cpu().simd
end

---@param name any
---@param options any
---@return ea.Device
local function open(name, options)
  local settings = schema.apply(OPTIONS, options, "device")
  settings.card = card_of(name)
  if not settings.card then
    errors.fail("device: expected cpu, cuda or cuda:N, got %s", text.show(name))
  end
  if name == "cuda" and cluster.size > 1 then
    settings.card = cluster.local_rank % math.max(#(core.describe_cards() or {}), 1) + 1
  end
  settings.memory = settings.memory or settings.card > 0 and context.device_memory or 2 ^ 53
  settings.threads = settings.threads or context.threads
  settings.simd = settings.simd or default_simd()
  local public = {
    name = settings.card == 0 and "cpu" or "cuda:" .. settings.card - 1,
    threads = settings.threads,
    simd = settings.simd,
  }
  return object.new(Device, public, { handle = core.open_device(settings), watched = {} })
end

---@param self ea.Device
---@return ea.Handle
function device.handle(self) return object.state(self, Device, "device").handle end

---Raises the first error that compiled code has met on the device since it was last asked.
---@param self ea.Device
function device.raise_faults(self)
  local watched = object.state(self, Device, "device").watched
  while watched[1] do
    local check = table.remove(watched, 1)
    watched[check] = nil
    check()
  end
end

---Notes that queued code may meet an error. A card is not asked until something waits for it.
---@param self ea.Device
---@param check fun() raises that error
function device.watch(self, check)
  local watched = object.state(self, Device, "device").watched
  if not watched[check] then
    watched[check], watched[#watched + 1] = true, check
  end
  if self.name == "cpu" or #watched > MAX_WATCHED then device.raise_faults(self) end
end

---While `ea.record` runs, this collects the calls that would have queued work.
---@type ea.Step[]?
device.recording = nil

---@param caller string
function device.forbid_recording(caller)
  if device.recording then
    errors.fail("%s: a recording cannot move values between Lua and the device", caller)
  end
end

---Call this before anything that reads from the device.
---@param self ea.Device
---@param caller string
function device.finish(self, caller)
  device.forbid_recording(caller)
  device.raise_faults(self)
end

---Says, once, that a card has run out of memory and carries on with the host's.
---@param self ea.Device
function device.mention_overflow(self)
  local state = object.state(self, Device, "device")
  local bytes = not state.overflowed and core.pinned_bytes(state.handle) or 0
  if bytes == 0 then return end
  state.overflowed = true
  output.notice(
    ("%s is full, so %.3g MB stay in host memory, which is slower"):format(self, bytes / 1e6)
  )
end

---Refuses Lua tables that cannot fit. They grow bit by bit, so no one allocation would be refused
---before the system ended the process.
---@param numbers number how many they hold, at least
---@param what string
function device.check_host_room(numbers, what)
  local bytes, limit = 8 * numbers, core.describe_cpu().memory
  if bytes <= limit then return end
  local form = "out of host memory for %s: %.1f MB needed, %.1f MB in all"
  errors.fail(form, what, bytes / 1e6, limit / 1e6)
end

---Refuses work that cannot fit a device, before any of it is allocated.
---@param self ea.Device
---@param bytes number
---@param what string
function device.check_room(self, bytes, what)
  if self.name == "cpu" then return device.check_host_room(bytes / 8, what) end
  if bytes > core.free_bytes(device.handle(self)) then collectgarbage() end
  local free = core.free_bytes(device.handle(self))
  local form = "out of device memory for %s: %.1f MB needed, %.1f MB free"
  if bytes > free then errors.fail(form, what, bytes / 1e6, free / 1e6) end
end

---Blocks until the device has done all the work given to it.
function Device:wait()
  device.finish(self, "wait")
  core.wait(device.handle(self))
end

function Device:__tostring() return self.name end

---Opens a device with settings of its own.
---@param name string "cpu", "cuda" or "cuda:N"
---@param options? {threads: integer?, simd: string?, memory: integer?}
---@return ea.Device? device nil if it is missing or cannot start
---@return string? problem
function device.open(name, options)
  schema.apply(OPTIONS, options, "device")
  if not card_of(name) then open(name) end -- misuse raises
  local ok, result = pcall(function()
    local opened = open(name, options)
    core.wait(device.handle(opened))
    return opened
  end)
  if ok then return result end
  return nil, result --[[@as string]]
end

---@param name string
---@return ea.Device
local function shared_device(name)
  local card = name == "cuda" and cluster.size > 1 and name or card_of(name) or name
  local key = ("%s %d %s"):format(card, context.threads, context.device_memory)
  shared[key] = shared[key] or open(name)
  return shared[key]
end

---@param saving number as for `resolve`
---@return boolean
function device.is_worth_starting(saving) return saving > CUDA_START_SECONDS end

---@param saving number
---@return boolean
local function card_pays(saving)
  if has_card ~= nil then return has_card and saving > CUDA_START_SECONDS end
  if saving <= CUDA_START_SECONDS and core.nvrtc_in_sight() then return false end
  if not core.has_driver() then return false end
  local compiler, problem = core.nvrtc_version()
  if compiler and saving <= CUDA_START_SECONDS then return false end
  if compiler then
    has_card, problem = pcall(function() core.wait(device.handle(shared_device("cuda"))) end)
  else
    has_card, problem = false, core.describe_cards() and problem or nil
  end
  if problem and not problem:match("^no CUDA device") then
    output.notice("using the CPU: " .. problem)
  end
  return has_card
end

---@param choice any as for `resolve`
---@return boolean
function device.is_automatic(choice)
  return choice == "auto" or choice == nil and context.device == "auto"
end

---Chooses the device for a job.
---@param choice ea.Device|string|nil nil for the script's `--device`
---@param saving number how much longer the CPU takes than a started card, from sizes alone
---@return ea.Device
function device.resolve(choice, saving)
  if choice == nil then choice = context.device end
  if object.is(choice, Device) then
    return choice --[[@as ea.Device]]
  end
  if choice == "auto" then choice = card_pays(saving) and "cuda" or "cpu" end
  if not card_of(choice) then
    errors.fail("device: expected auto, cpu, cuda, cuda:N or a device, got %s", text.show(choice))
  end
  return shared_device(choice --[[@as string]])
end

---Returns the text that `gpuea devices` prints.
---@return string
function device.describe_all()
  local cpu, cards, no_cards = core.describe_cpu(), core.describe_cards()
  local lines = { ("cpu     %s, %s"):format(text.count(cpu.threads, "thread"), cpu.simd) }
  for i, card in ipairs(cards or {}) do
    local form = "cuda:%d  %s, %.1f GB, %d multiprocessors, compute capability %.1f"
    lines[#lines + 1] =
      form:format(i - 1, card.name, card.memory / 1e9, card.multiprocessors, card.capability / 10)
  end
  local version, no_compiler = core.nvrtc_version()
  lines[#lines + 1] = no_cards or no_compiler or "kernels are compiled by NVRTC " .. version
  return table.concat(lines, "\n")
end

return device
