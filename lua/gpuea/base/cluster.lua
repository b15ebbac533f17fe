-- The ranks of an MPI job, which all run the same script. A lone process is a job of one.
local core = require("gpuea.core")
local errors = require("gpuea.base.errors")
local packing = require("gpuea.base.packing")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")
local text_file = require("gpuea.base.text_file")

local cluster = {}

local place = core.place()
local alone = false

cluster.rank, cluster.size, cluster.local_rank = place.rank, place.size, place.local_rank

---@param value any
---@param caller string
---@return string
local function packed(value, caller)
  packing.check(value, caller, "sent", 1)
  return packing.pack({ value })
end

---Gives every rank the value of one.
---@generic T
---@param value T numbers, text, booleans and tables of them; it counts only on the root
---@param root? integer 0 if not given
---@return T
function cluster.broadcast(value, root)
  root =
    schema.argument({ "root", "integer", min = 0, max = place.size - 1 }, root or 0, "broadcast")
  local bytes = core.broadcast(root == place.rank and packed(value, "broadcast") or "", root)
  return packing.unpack(bytes)[1]
end

---Gives every rank the values of all.
---@generic T
---@param value T
---@return T[] # rank 0's first
function cluster.gather(value)
  local gathered = core.gather(packed(value, "gather"))
  return tables.map(gathered, function(bytes) return packing.unpack(bytes)[1] end)
end

local OPERATIONS = { sum = function(a, b) return a + b end, min = math.min, max = math.max }

---@param a any
---@param b any
---@param operation fun(a: number, b: number): number
---@return any
local function combined(a, b, operation)
  if a == nil or b == nil then return a == nil and b or a end
  if type(a) == "number" and type(b) == "number" then return operation(a, b) end
  if type(a) ~= "table" or type(b) ~= "table" then
    local form = "all_reduce: expected numbers or tables of them, got %s and %s"
    errors.fail(form, text.show(a), text.show(b))
  end
  for key, item in pairs(b) do
    a[key] = combined(a[key], item, operation)
  end
  return a
end

---Combines the values of all ranks, in their order, and gives each the result.
---@generic T
---@param value T a number, or a table of them, which goes key by key
---@param how? "sum"|"min"|"max"|fun(a: T, b: T): T "sum" if not given; a function gets whole values
---@return T
function cluster.all_reduce(value, how)
  local named = type(how) ~= "function"
    and schema.argument({ "how", { "sum", "min", "max" } }, how or "sum", "all_reduce")
  local values = cluster.gather(value)
  local result = values[1]
  for r = 2, place.size do
    if named then
      result = combined(result, values[r], OPERATIONS[named])
    else
      result = (how --[[@as function]])(result, values[r])
    end
  end
  return result
end

---@param on boolean
local function set_alone(on)
  alone = on
  core.set_alone(on)
end

---@param before boolean
---@param ok boolean
---@param ... any
---@return any ...
local function leave(before, ok, ...)
  set_alone(before)
  if not ok then error((...), 0) end
  return ...
end

---Runs `work` as if this rank were the only one, so that each can do something of its own.
---@param work function
---@return any ... what it returns
function cluster.alone(work)
  schema.argument({ "work", "function" }, work, "alone")
  local before = alone
  set_alone(true)
  return leave(before, xpcall(work, errors.remember_place))
end

-- The rest is private.

---@return integer # the number of ranks that share new work
function cluster.ranks() return alone and 1 or place.size end

---@return boolean # whether this rank is the one that writes files
function cluster.writes() return alone or place.rank == 0 end

---Lets the ranks agree on an event that one may see before another, such as running out of time.
---@generic T
---@param value T
---@return T? # the first that is neither nil nor false, in the order of the ranks
function cluster.first(value)
  local values = core.count_ranks(value) > 0 and cluster.gather(value or false) or {}
  for _, each in ipairs(values) do
    if each then return each end
  end
  return nil
end

---Returns when all ranks have called it.
function cluster.wait() core.count_ranks(false) end

---@param a table
---@param b table
---@return string? key
local function first_difference(a, b)
  local keys = {}
  for key in pairs(tables.copy(a, b)) do
    keys[#keys + 1] = a[key] ~= b[key] and tostring(key) or nil
  end
  table.sort(keys)
  return keys[1]
end

---Fails unless all ranks are about to share the same work.
---@param identity table with names as keys, if the message is to tell what differs
---@param caller string
function cluster.check_alike(identity, caller)
  local sums = {}
  for key, value in pairs(identity) do
    sums[key] = core.checksum(packing.pack(value))
  end
  local all = cluster.gather(sums)
  for r = 2, #all do
    local key = first_difference(all[1], all[r])
    if key then
      local form = "%s: the ranks share this work, but rank %d has other settings than rank 0%s; "
        .. "for work of its own, use ea.cluster.alone"
      errors.fail(form, caller, r - 1, tonumber(key) and "" or ": they differ in " .. key)
    end
  end
end

---@param count integer of things that are split evenly, in order
---@param part integer from 0
---@param parts integer
---@return integer before how many are in earlier parts
---@return integer own
local function split(count, part, parts)
  local before = math.floor(count * part / parts)
  return before, math.floor(count * (part + 1) / parts) - before
end

---@param count integer of things that are shared out in order
---@return integer before how many go to earlier ranks
---@return integer own
function cluster.share(count) return split(count, place.rank, place.size) end

---Splits a list into batches, which the ranks take in turn.
---@param list any[]
---@param count integer of batches
---@param ranks integer 1 if each rank takes them all
---@return table[] # this rank's: lists with their `number`, and the place of their `first` item
function cluster.deal(list, count, ranks)
  local own = {}
  for b = place.rank % ranks, count - 1, ranks do
    local before, size = split(#list, b, count)
    local batch = { number = b + 1, first = before + 1 }
    own[#own + 1] = table.move(list, before + 1, before + size, 1, batch)
  end
  return own
end

---@generic T: table
---@param map T whose keys no other rank has
---@return T # the same table, now with the entries of all ranks
function cluster.unite(map)
  for _, theirs in ipairs(cluster.gather(map)) do
    tables.update(map, theirs)
  end
  return map
end

---A launcher may give each rank cores of its own, or let several share the same ones.
---@return integer # the ranks on this rank's cores, itself among them
function cluster.neighbours()
  if place.size == 1 then return 1 end
  local cores = text_file.read_or_empty("/proc/self/status"):match("Cpus_allowed:%s*(%S+)") or ""
  local own, count = text_file.read_or_empty("/proc/sys/kernel/hostname") .. cores, 0
  for _, other in ipairs(core.gather(own)) do
    count = count + (other == own and 1 or 0)
  end
  return count
end

return cluster
