-- An array is a list or a table of numbers that lives on a device, for users' kernels.
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local schema = require("gpuea.base.schema")
local sequence = require("gpuea.compute.sequence")
local text = require("gpuea.base.text")

local array = {}

---@class ea.Array
---@field rows integer
---@field columns? integer nil for a list
---@field type "fp32"|"fp64"|"integer"
---@field device ea.Device
local Array = object.class("an array")
array.class = Array

function Array.__index(_, key)
  if type(key) == "number" then
    errors.fail("an array is indexed only inside a kernel: outside, use :get()")
  end
  return rawget(Array, key)
end

---@class ea.ArrayState
---@field handle ea.Handle
---@field rows integer
---@field columns? integer
---@field type "fp32"|"fp64"|"integer"
---@field device ea.Device
---@field insisted? boolean the user named its device
---@field floating? boolean it goes where the work on it is done
---@field boxed? "alike"|"each" for genes: whether all have the same bounds
---@field set? fun(values: table, clamped: boolean?) for a view
---@field pitch? integer
---@field group? integer
---@field root? ea.Array for a slice: the array that owns the memory, which may have been freed
---@field first? integer for a slice: the row of the root at which it starts

---Counts moves between devices, after which a prepared call must look again.
array.moves = 0

---@type ea.Option[]
local OPTIONS = {
  { "rows", "integer", min = 1, max = 2 ^ 30, help = "give this, values or like" },
  { "columns", "integer", min = 1, max = 1e7, help = "without them, it is a list" },
  { "type", { "fp32", "fp64", "integer" }, help = "of its items (default: fp64)" },
  { "values", "any", help = "a list of numbers, or of rows" },
  { "like", "any", help = "an array or population whose shape, type and device to use" },
  { "device", "any", help = "a device or its name (default: --device)" },
}

---@param state ea.ArrayState
---@return ea.Array
function array.wrap(state)
  state.pitch, state.group = core.array_layout(state.handle)
  return object.new(
    Array,
    { rows = state.rows, columns = state.columns, type = state.type, device = state.device },
    state
  )
end

---A population stands for its genes.
---@param given any
---@return ea.Array?
function array.of(given)
  if object.is(given, Array) then return given end
  local class = object.class_of(given)
  return class and class.arrays and (class.arrays(given)) or nil
end

---@param self any
---@param caller string
---@return ea.ArrayState
local function state_of(self, caller) return object.state(array.of(self) or self, Array, caller) end

---Fills in what the options leave open.
---@param settings table<string, any>
local function complete(settings)
  local values, like =
    settings.values, settings.like ~= nil and state_of(settings.like, "array: like")
  if values ~= nil and (type(values) ~= "table" or #values == 0) then
    errors.fail("array: values: expected a list of numbers or of rows, got %s", text.show(values))
  end
  local shape = values
      and { rows = #values, columns = type(rawget(values, 1)) == "table" and #values[1] or nil }
    or like
  if not settings.rows and shape then
    settings.rows, settings.columns = shape.rows, settings.columns or shape.columns
  end
  if not settings.rows then errors.fail("array: give rows, values or like") end
  settings.type = settings.type or like and like.type or "fp64"
  if like and settings.device == nil then
    settings.device, settings.floating, settings.insisted =
      like.device, like.floating, like.insisted
  else
    settings.floating = device.is_automatic(settings.device)
    settings.device, settings.insisted = device.resolve(settings.device, 0), not settings.floating
  end
end

---Makes an array. Its items are 0 unless `values` are given.
---@param options table
---@return ea.Array
function array.new(options)
  local state = schema.apply(OPTIONS, options, "array")
  complete(state)
  local values = state.values
  state.handle, state.values, state.like = core.array(device.handle(state.device), state), nil, nil
  local made = array.wrap(state)
  if values then made:set(values) end
  return made
end

---Brings arrays to one device. That is the device of any that cannot move, or else a card in use.
---@param arrays ea.Array[]
---@param saving number what a card would save, in seconds
---@param caller string
---@return ea.Device
---@return boolean insisted whether the user named it
function array.bring_together(arrays, saving, caller)
  local fixed, card, insisted = nil, nil, false
  for _, each in ipairs(arrays) do
    local state = state_of(each, caller)
    if fixed and not state.floating and state.device ~= fixed then
      errors.fail("%s: the arrays are on different devices, %s and %s", caller, fixed, state.device)
    end
    fixed = fixed or not state.floating and state.device or nil
    card, insisted =
      card or state.device.name ~= "cpu" and state.device or nil,
      insisted or state.insisted or false
  end
  local chosen = fixed or card or device.resolve("auto", saving)
  for _, each in ipairs(arrays) do
    local state = state_of(each, caller)
    if state.device ~= chosen then
      device.raise_faults(state.device)
      local old = state.handle
      state.handle, state.device, each.device =
        core.copy_array(old, device.handle(chosen)), chosen, chosen
      core.free(old)
      array.moves = array.moves + 1
    end
  end
  return chosen, insisted
end

---Its items, as a list or a list of rows. It waits for the device.
---@return table
function Array:get()
  local state = state_of(self, "get")
  device.finish(state.device, "get")
  return core.read_array(state.handle, state.columns ~= nil)
end

---A view of some of its rows, which shares their memory. The array then stays on its device.
---@param first integer
---@param last integer
---@return ea.Array
function Array:slice(first, last)
  local whole = state_of(self, "slice")
  local handle = core.slice_array(whole.handle, first, last)
  local rows, columns = last - first + 1, whole.columns
  whole.floating = false
  local state = {
    handle = handle,
    rows = rows,
    columns = columns,
    type = whole.type,
    device = whole.device,
    insisted = whole.insisted,
    pitch = whole.pitch,
    group = whole.group,
    root = whole.root or self,
    first = (whole.first or 1) + first - 1,
  }
  local public = { rows = rows, columns = columns, type = whole.type, device = whole.device }
  return object.new(Array, public, state)
end

---The rows that an array has of some memory.
---@class ea.Extent
---@field memory ea.Array the array that owns it
---@field first integer row of that array
---@field last integer

---@param self ea.Array
---@return ea.Extent
function array.extent(self)
  local state = state_of(self, "kernel")
  local first = state.first or 1
  return { memory = state.root or self, first = first, last = first + state.rows - 1 }
end

---@param a ea.Extent
---@param b ea.Extent
---@return boolean
function array.overlap(a, b)
  local rows_meet = a.first <= b.last and b.first <= a.last
  return rows_meet and a.memory == b.memory
end

---A kernel takes different arrays to be different memory, so one that it writes must be.
---@param arguments any[]
---@param written integer the position of an array among them
function array.refuse_overlap(arguments, written)
  local own = array.extent(arguments[written])
  for position, other in ipairs(arguments) do
    local distinct = type(other) == "table" and other ~= arguments[written]
    if distinct and array.overlap(own, array.extent(other)) then
      errors.fail("kernel: it writes argument %d, which overlaps argument %d", written, position)
    end
  end
end

---Reads an array for a kernel that LuaJIT runs. A fitness that has no values yet reads as empty.
---@param self ea.Array
---@return table
function array.peek(self)
  local known, items = pcall(Array.get, self)
  if known or not tostring(items):match("have not been evaluated") then
    return known and items or error(items, 0)
  end
  return {}
end

---@param list any
---@param length integer
---@param name string
local function expect_list(list, length, name)
  if type(list) ~= "table" or #list ~= length then
    errors.fail(
      "set: %s: expected a list of %d, got %s",
      name,
      length,
      type(list) == "table" and "one of " .. #list or text.show(list)
    )
  end
end

---Replaces all its items.
---@param values table as `get` gives them
function Array:set(values)
  local state, items = state_of(self, "set"), {}
  device.forbid_recording("set")
  expect_list(values, state.rows, "values")
  if state.set then return state.set(values) end
  for i = 1, state.columns and state.rows or 0 do
    local row = rawget(values, i)
    expect_list(row, state.columns, "row " .. i)
    for j = 1, state.columns do
      local item = rawget(row, j)
      if type(item) ~= "number" then
        errors.fail("set: row %d, column %d: expected a number, got %s", i, j, text.show(item))
      end
      items[#items + 1] = item
    end
  end
  core.write_array(state.handle, state.columns and items or values)
end

---Like `set`, but genes are brought into their box, as when a compiled kernel writes them.
---@param self ea.Array
---@param values table
function array.poke(self, values)
  local set = state_of(self, "kernel").set
  if set then return set(values, true) end
  self:set(values)
end

---@param self ea.Array
---@param name string
---@param into ea.Array
local function queue_summary(self, name, into)
  local from, to = state_of(self, name), object.state(into, Array, name)
  sequence.step(function()
    if from.device ~= to.device then array.bring_together({ self, into }, 0, name) end
    core.summarise(from.handle, name, to.handle)
  end, { array.of(self), into }, { heeds_latch = true })
end

---Queues a reduction or a sort. Methods come here in every generation, so the usual case makes no
---closure and no table.
---@param self ea.Array
---@param name string
---@param into any
local function summarise_into(self, name, into)
  local from, to = state_of(self, name), object.state(into, Array, name)
  if device.recording or from.device ~= to.device then return queue_summary(self, name, into) end
  core.summarise(from.handle, name, to.handle)
end

---Has `fill` store a result in a new array, and returns that array's items.
---@param caller string
---@param options table as for `array.new`
---@param fill fun(into: ea.Array)
---@return table
function array.fetch(caller, options, fill)
  device.forbid_recording(caller)
  local into = array.new(options)
  fill(into)
  local items = into:get()
  into:free()
  return items
end

---@param self ea.Array
---@param name string
---@param shape {rows: integer, columns: integer?, type: string?}
---@return table
local function fetch_summary(self, name, shape)
  local options = { like = self, rows = shape.rows, columns = shape.columns, type = shape.type }
  return array.fetch(name, options, function(into) summarise_into(self, name, into) end)
end

---@param self ea.Array
---@param name string
---@param into any
---@param type string of the result
---@return any
local function reduce(self, name, into, type)
  if into ~= nil then return summarise_into(self, name, into) end
  local columns = state_of(self, name).columns
  local items = fetch_summary(self, name, { rows = columns or 1, type = type })
  return columns and items or items[1]
end

---@param self ea.Array
---@param name string
---@param into any
---@return any
local function sort(self, name, into)
  if into ~= nil then return summarise_into(self, name, into) end
  local from = state_of(self, name)
  return fetch_summary(
    self,
    name,
    name == "sort" and from or { rows = from.rows, type = "integer" }
  )
end

---@param self ea.Array
---@param name string
---@param k any
---@param into any
---@return any
local function select_rows(self, name, k, into)
  local rows = state_of(self, name).rows
  if type(k) ~= "number" or k % 1 ~= 0 or k < 1 or k > rows then
    errors.fail("%s: k: expected an integer from 1 to %d, got %s", name, rows, text.show(k))
  end
  if into == nil then return fetch_summary(self, name, { rows = k, type = "integer" }) end
  if object.state(into, Array, name).rows ~= k then
    errors.fail("%s: the result needs a list of %d", name, k)
  end
  summarise_into(self, name, into)
end

---The sum of a list, or of each column.
---@param into? ea.Array takes the result, which then stays on the device and is not returned
---@return any # a number, or a list with one for each column
function Array:sum(into) return reduce(self, "sum", into, "fp64") end

---The mean, as for `sum`.
---@param into? ea.Array
---@return any
function Array:mean(into) return reduce(self, "mean", into, "fp64") end

---The least item, as for `sum`.
---@param into? ea.Array
---@return any
function Array:min(into) return reduce(self, "min", into, "fp64") end

---The row of the least item, as for `sum`.
---@param into? ea.Array
---@return any
function Array:argmin(into) return reduce(self, "argmin", into, "integer") end

---The greatest item, as for `sum`.
---@param into? ea.Array
---@return any
function Array:max(into) return reduce(self, "max", into, "fp64") end

---The row of the greatest item, as for `sum`.
---@param into? ea.Array
---@return any
function Array:argmax(into) return reduce(self, "argmax", into, "integer") end

---A list's items from the least up, or a table's rows by their first column, then by their second,
---and so on. `into` is as for `sum`.
---@param into? ea.Array
---@return any
function Array:sort(into) return sort(self, "sort", into) end

---Its row numbers, in the order of `sort`.
---@param into? ea.Array
---@return any
function Array:order(into) return sort(self, "order", into) end

---Each row's place in the order of `sort`.
---@param into? ea.Array
---@return any
function Array:rank(into) return sort(self, "rank", into) end

---The numbers of the `k` rows that are least, from the least up.
---@param k integer
---@param into? ea.Array
---@return any
function Array:bottom_k(k, into) return select_rows(self, "bottom_k", k, into) end

---The numbers of the `k` rows that are greatest, from the greatest down.
---@param k integer
---@param into? ea.Array
---@return any
function Array:top_k(k, into) return select_rows(self, "top_k", k, into) end

---Releases its device memory. The collector does the same, but later.
function Array:free() core.free(object.state(self, Array, "free").handle) end

function Array:__tostring()
  local state = state_of(self, "tostring")
  return ("%d%s %s on %s"):format(
    state.rows,
    state.columns and " x " .. state.columns or "",
    state.type,
    state.device
  )
end

return array
