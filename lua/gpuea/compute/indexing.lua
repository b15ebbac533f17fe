-- Gives arrays their scans, compaction, gathers and scatters.
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local sequence = require("gpuea.compute.sequence")
local text = require("gpuea.base.text")

---@class ea.Array
local Array = array.class

---For each device, the function that raises the fault that a primitive has met there.
---@type table<ea.Device, fun()>
local checks = setmetatable({}, { __mode = "k" })

---Has the next wait for a device raise the fault of any primitive that was queued there.
---@param on ea.Device
function array.watch_faults(on)
  if not checks[on] then
    local handle = device.handle(on)
    checks[on] = function() core.take_fault(handle) end
  end
  device.watch(on, checks[on])
end

---@param given any
---@param caller string
---@param name string
---@return ea.Array
local function expect(given, caller, name)
  local found = array.of(given)
  if not found then
    errors.fail("%s: %s: expected an array, got %s", caller, name, text.show(given))
  end
  return found --[[@as ea.Array]]
end

---Queues a function of the core, which is given the arrays' handles and then `number`.
---@param caller string
---@param primitive function
---@param arrays ea.Array[]
---@param can_fault boolean
---@param number? number
local function queue(caller, primitive, arrays, can_fault, number)
  sequence.step(function()
    for k = 2, #arrays do
      if arrays[k].device ~= arrays[1].device then array.bring_together(arrays, 0, caller) end
    end
    local given = {}
    for k, each in ipairs(arrays) do
      given[k] = object.state(each, Array, caller).handle
    end
    given[#given + 1] = number
    primitive(unpack(given))
    if can_fault then array.watch_faults(arrays[1].device) end
  end, arrays, { heeds_latch = true })
end

---A list's prefix sums, each of which includes its own row.
---@param into? ea.Array takes the result, which then stays on the device and is not returned
---@return any
function Array:scan(into)
  local list = expect(self, "scan", "self")
  if into == nil then
    return array.fetch("scan", { like = list, type = "fp64" }, function(to) list:scan(to) end)
  end
  into = expect(into, "scan", "into")
  queue("scan", core.scan, { list, into }, into.type == "integer")
end

---The rows that a list of row numbers names, in its order. `into` is as for `scan`.
---@param indices ea.Array
---@param into? ea.Array
---@return any
function Array:gather(indices, into)
  local from = expect(self, "gather", "self")
  indices = expect(indices, "gather", "indices")
  if into == nil then
    local shape = { like = from, rows = indices.rows, columns = from.columns }
    return array.fetch("gather", shape, function(to) from:gather(indices, to) end)
  end
  queue("gather", core.gather_array, { from, indices, expect(into, "gather", "into") }, true)
end

---@param caller string
---@param inputs ea.Array[]
---@param shape table of the result, as for `ea.array`
---@param into any
---@param count any
---@return table?
local function compact(caller, inputs, shape, into, count)
  if into ~= nil or count ~= nil then
    inputs[#inputs + 1] = expect(into, caller, "into")
    inputs[#inputs + 1] = expect(count, caller, "count")
    return queue(caller, core[caller], inputs, false)
  end
  local kept
  local rows = array.fetch(caller, shape, function(to)
    local one = { like = to, rows = 1, type = "integer" }
    kept = array.fetch(caller, one, function(n) compact(caller, inputs, shape, to, n) end)[1]
  end)
  return table.move(rows, 1, kept, 1, {})
end

---The numbers of a list's rows that are not 0.
---@param into? ea.Array as long as the list; takes them in its first rows, and keeps its other rows
---@param count? ea.Array a list of one integer, which goes with `into` and takes how many they are
---@return any
function Array:nonzero(into, count)
  local flags = expect(self, "nonzero", "self")
  local shape = { like = flags, rows = flags.rows, type = "integer" }
  return compact("nonzero", { flags }, shape, into, count)
end

---Its rows whose flags are not 0. `into` and `count` are as for `nonzero`.
---@param flags ea.Array a list with an item for each row
---@param into? ea.Array
---@param count? ea.Array
---@return any
function Array:compact(flags, into, count)
  local from = expect(self, "compact", "self")
  return compact(
    "compact",
    { from, expect(flags, "compact", "flags") },
    { like = from },
    into,
    count
  )
end

---Adds each row of `values` to the row that its index names, in the order of the rows.
---@param indices ea.Array
---@param values ea.Array|number a number is added once for each index
function Array:scatter_add(indices, values)
  local arrays = { expect(self, "scatter_add", "self"), expect(indices, "scatter_add", "indices") }
  if type(values) == "number" then
    return queue("scatter_add", core.scatter_add, arrays, true, values)
  end
  arrays[3] = expect(values, "scatter_add", "values")
  queue("scatter_add", core.scatter_add, arrays, true)
end

---Lowers each item of a list to the least of the values whose indices name it.
---@param indices ea.Array
---@param values ea.Array
---@param winners? ea.Array takes, for each item, the row of `values` that lowered it, or else 0
function Array:scatter_min(indices, values, winners)
  queue("scatter_min", core.scatter_min, {
    expect(self, "scatter_min", "self"),
    expect(indices, "scatter_min", "indices"),
    expect(values, "scatter_min", "values"),
    winners ~= nil and expect(winners, "scatter_min", "winners") or nil,
  }, true)
end
