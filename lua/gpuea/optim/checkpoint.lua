-- Checkpoints: a search's state in a file, with what it takes to know that it is the same search.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")
local packing = require("gpuea.base.packing")
local population = require("gpuea.optim.population")
local problem = require("gpuea.optim.problem")

local checkpoint = {}

local VERSION, FIRST_LINE = 1, "gpuea checkpoint %d %.0f\n"
local USUAL_SECONDS, MOST_SHARE = 10, 0.05 -- of the time may go to writing, unless the user says
local PROBES, MOST_PROBES = 2, 32 -- points with a finite value, and tries at finding them
local NO_SUCH_FILE = 2

---@class ea.Checkpoint
---@field path string
---@field identity table<string, any>
---@field platform string
---@field every? number seconds
---@field due_at number
---@field together boolean all ranks take part in writing it
---@field saved? table what the file held
local Checkpoint = {}
Checkpoint.__index = Checkpoint

---A function is known by its values at a few points, as its compiled form may differ between
---releases.
---@param value_at fun(x: number[]): number
---@param box {lower: number[], upper: number[]}
---@return (number|string)[]|false # false if it is noisy
function checkpoint.probe(value_at, box)
  local function at(k)
    local x = {}
    for j, low in ipairs(box.lower) do
      x[j] = math.min(low + (j * 0.618034 + k * 0.414214) % 1 * (box.upper[j] - low), box.upper[j])
    end
    local sound, value = pcall(value_at, x)
    return sound and type(value) == "number" and value - value == 0 and value or "none"
  end
  local values, finite = {}, 0
  while finite < PROBES and #values < MOST_PROBES do
    local value = at(#values)
    values[#values + 1], finite = value, finite + (value ~= "none" and 1 or 0)
    if value ~= "none" and finite == 1 and at(#values - 1) ~= value then return false end
  end
  return values
end

---@param described ea.Problem
---@return any # what its objective is known by
function checkpoint.objective_of(described)
  local spec = problem.spec(described, "checkpoint")
  if spec.built_in then return spec.built_in end
  if spec.f then
    return checkpoint.probe(function(x) return spec.f(x, #x) end, described)
  end
  local lone = population.new(described, { size = 1, device = "cpu" })
  return checkpoint.probe(function(x)
    lone:set_genes({ x })
    lone:evaluate()
    return lone:fitness()[1]
  end, described)
end

---@param path string
---@return table? content nil if there is no such file
local function read(path)
  local file, cause, code = io.open(path, "rb")
  if not file then return code ~= NO_SUCH_FILE and errors.fail("cannot read %s", cause) or nil end
  local version, sum, size = (file:read(64) or ""):match("^gpuea checkpoint (%d+) (%d+)\n()")
  local body = version and file:seek("set", size - 1) and file:read("*a")
  file:close()
  if not body then errors.fail("%s is not a checkpoint, so it is left as it is", path) end
  if tonumber(version) ~= VERSION then
    errors.fail("%s: this gpuea reads checkpoints of version %d, not %s", path, VERSION, version)
  end
  local sound, content = false, nil
  if
    core.checksum(body --[[@as string]]) == tonumber(sum)
  then
    sound, content = pcall(packing.unpack, body)
  end
  if not (sound and type(content) == "table" and content.identity and content.state) then
    errors.fail("%s: the checkpoint is damaged: remove it to start again", path)
  end
  return content
end

---Probes are compared loosely, as another maths library may round them differently.
---@param a any
---@param b any
---@param loosely boolean
---@return boolean
local function same(a, b, loosely)
  if type(a) == "table" and type(b) == "table" then
    for _, side in ipairs({ a, b }) do
      for key in pairs(side) do
        if not same(a[key], b[key], loosely) then return false end
      end
    end
    return true
  end
  local numbers = loosely and type(a) == "number" and type(b) == "number"
  return a == b or numbers and math.abs(a - b) <= 1e-11 * math.abs(a)
end

---@param saved table<string, any>
---@param identity table<string, any>
---@return string? # a key that differs; probes come last, as other bounds change them too
local function difference(saved, identity)
  local settings, probes = {}, {}
  for _, side in ipairs({ saved, identity }) do
    for key in pairs(side) do
      local probed = key == "objective" or key == "constraints"
      local keys = probed and probes or settings
      keys[#keys + 1] = not same(saved[key], identity[key], probed) and key or nil
    end
  end
  table.sort(settings)
  table.sort(probes)
  return settings[1] or probes[1]
end

---Fails unless the file is absent or is a sound checkpoint of this search, and can be written.
---@param path string
---@param identity table<string, any> all that shapes the search, but not its limits
---@param on ea.Device
---@param every? number
---@return ea.Checkpoint
function checkpoint.open(path, identity, on, every)
  local platform = on.name == "cpu" and "cpu (" .. on.simd .. ")" or "cuda"
  local self = { path = path, identity = identity, platform = platform, every = every, due_at = 0 }
  output.write_file(path)
  local content = cluster.writes() and read(path) or nil
  self.together = cluster.ranks() > 1
  if self.together then content = cluster.broadcast(content) end
  local key = content and difference(content.identity, identity)
  if key then
    local form = "%s is the checkpoint of another problem or search: it differs in %s. "
      .. "Remove it to start again"
    errors.fail(form, path, key)
  end
  if content then
    local form = "; it was written on %s, so the run may differ from an unbroken one"
    output.notice(
      "resuming from "
        .. path
        .. (content.platform ~= platform and form:format(content.platform) or "")
    )
    self.saved = content.state
  end
  return setmetatable(self, Checkpoint)
end

---@return boolean
function Checkpoint:due()
  local due = core.now() >= self.due_at
  return self.together and cluster.first(due) ~= nil or due
end

---The search goes on after a failure, and the last file is still whole.
---@param state_of fun(): table
function Checkpoint:write(state_of)
  local start = core.now()
  local body =
    packing.pack({ identity = self.identity, platform = self.platform, state = state_of() })
  local content = FIRST_LINE:format(VERSION, core.checksum(body)) .. body
  output.try_writing(self.path, function() output.write_file(self.path, content) end)
  if self.together then cluster.wait() end -- a rank that went on might end the job too soon
  self.due_at = core.now()
    + (self.every or math.max(USUAL_SECONDS, (core.now() - start) / MOST_SHARE))
end

return checkpoint
