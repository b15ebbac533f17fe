-- Checkpoints: a search's state in a file, together with the identity of that search.
local cluster = require("gpuea.base.cluster")
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local output = require("gpuea.base.output")
local packing = require("gpuea.base.packing")
local tables = require("gpuea.base.tables")
local workspace = require("gpuea.optim.workspace")

local checkpoint = {}

local VERSION, FIRST_LINE = 2, "gpuea checkpoint %d %.0f\n"
local USUAL_SECONDS, MOST_SHARE = 10, 0.05 -- By default, writing takes at most 5% of the time.
local NO_SUCH_FILE = 2

---@class ea.Checkpoint
---@field identity table<string, any>
---@field platform string
---@field due_at number
---@field together boolean all ranks take part in writing it
local Checkpoint = {}
Checkpoint.__index = Checkpoint

---@param path string
---@return table? content nil if there is no such file
local function read(path)
  local file, cause, code = io.open(path, "rb")
  if not file then return code ~= NO_SUCH_FILE and errors.fail("cannot read %s", cause) or nil end
  local version, sum, size = (file:read(64) or ""):match("^gpuea checkpoint (%d+) (%d+)\n()")
  local body = version and file:seek("set", size - 1) and file:read("*a")
  file:close()
  if not body then errors.fail("%s is not a checkpoint, so it is left as it is", path) end
  if tonumber(version) < 1 or tonumber(version) > VERSION then
    errors.fail("%s: this gpuea reads checkpoints up to version %d, not %s", path, VERSION, version)
  end
  local ok, content = core.checksum(body or "") == tonumber(sum), nil
  if ok then
    ok, content = pcall(packing.unpack, body)
  end
  if not (ok and type(content) == "table" and content.identity and content.state) then
    errors.fail("%s: the checkpoint is damaged: remove it to start again", path)
  end
  content.version = tonumber(version)
  return content
end

---@param path string
---@return table<string, any>? # that of the search which the file holds, if there is such a file
function checkpoint.identity_in(path)
  local content = cluster.writes() and core.is_plain_file(path) and read(path) or nil
  local identity = content and content.identity
  if cluster.ranks() > 1 then return cluster.broadcast(identity) end
  return identity
end

---Probes are compared loosely, as another maths library may round them differently.
---@param a any
---@param b any
---@param loosely boolean
---@return boolean
local function same(a, b, loosely)
  if type(a) == "table" and type(b) == "table" then
    for key in pairs(tables.copy(a, b)) do
      if not same(a[key], b[key], loosely) then return false end
    end
    return true
  end
  local numbers = loosely and type(a) == "number" and type(b) == "number"
  return a == b or numbers and math.abs(a - b) <= 1e-11 * math.abs(a)
end

---@param saved table<string, any>
---@param identity table<string, any>
---@return string? # a key that differs. Probed ones come last, as other bounds change them too
local function difference(saved, identity)
  if not same(saved.variables, identity.variables, false) then return "variables" end
  local keys = tables.sorted_keys(tables.copy(saved, identity))
  for _, probed in ipairs({ false, true }) do
    for _, key in ipairs(keys) do
      local in_turn = probed == (key == "objective" or key == "constraints")
      if in_turn and not same(saved[key], identity[key], probed) then return key end
    end
  end
end

---Gives a run its checkpoint. The file must be writable, and either absent or of this search.
---@param run ea.Run
---@param identity table<string, any> all that shapes the search, but not its limits
---@return table? state that the file holds
---@return integer? version of its format
function checkpoint.open(run, identity)
  local path, on = run.task.checkpoint, run.device
  local platform = on.name == "cpu" and "cpu (" .. on.simd .. ")" or "cuda"
  local self = { identity = identity, platform = platform, due_at = 0 }
  output.write_file(path)
  local content = cluster.writes() and read(path) or nil
  self.together, run.checkpoint = cluster.ranks() > 1, setmetatable(self, Checkpoint)
  if self.together then content = cluster.broadcast(content) end
  if not content then return nil end
  local key = difference(content.identity, identity)
  if key then
    local form = "%s is the checkpoint of another problem or search: it differs in %s. "
    errors.fail(form .. "Remove it to start again", path, key)
  end
  local form = "; it was written on %s, so the run may differ from an unbroken one"
  local warning = content.platform ~= platform and form:format(content.platform) or ""
  output.notice("resuming from " .. path .. warning)
  run:thaw(content.state, content.arrays or {})
  return content.state, content.version
end

---@return boolean
function Checkpoint:due()
  local due = core.now() >= self.due_at
  return self.together and cluster.first(due) ~= nil or due
end

---If writing fails, the search goes on and the previous file stays intact.
---@param run ea.Run
function Checkpoint:write(run)
  local start, path = core.now(), run.task.checkpoint
  local state, arrays = workspace.freeze(run:snapshot())
  local body = packing.pack({
    identity = self.identity,
    platform = self.platform,
    state = state,
    arrays = arrays,
  })
  local content = FIRST_LINE:format(VERSION, core.checksum(body)) .. body
  output.try_writing(path, function() output.write_file(path, content) end)
  if self.together then cluster.wait() end -- A rank that went on might end the job too soon.
  local usual = math.max(USUAL_SECONDS, (core.now() - start) / MOST_SHARE)
  self.due_at = core.now() + (run.task.checkpoint_every or usual)
end

return checkpoint
