-- A foreign function is a C callback of the program that embeds the engine. It evaluates a whole
-- batch where that lies, unless it needs the points on another device or in another form.
local array = require("gpuea.compute.array")
local buffer = require("gpuea.optim.buffer")
local bundled = require("gpuea.compute.bundled")
local device = require("gpuea.compute.device")
local object = require("gpuea.base.object")
local workspace = require("gpuea.optim.workspace")

local foreign = {}

---@class ea.Foreign
---@field call fun(points: ea.Handle, values: ea.Handle, rows: integer, dim: integer, width: number)
---@field width integer the values that it gives for each point
---@field type "fp32"|"fp64" of its points and values
---@field on_device boolean it takes them on the run's device, and not always in host memory
---@field dense boolean its rows must have no padding, and start where an allocation does
---@field space? ea.Space through which its points go
---@field lower? number[] the range of each value, if it is a constraint
---@field upper? number[]
local Foreign = object.class("a callback")

-- stylua: ignore start
local function copy_row(i, items, points)
  local x = points[i]
  for j = 1, #x do
    items[(i - 1) * #x + j] = x[j]
  end
end

local pack = bundled.kernel("foreign.pack", "real[] real[][]", copy_row)
local narrow = bundled.kernel("foreign.narrow", "fp32[] fp64[][]", copy_row)

local widen = bundled.kernel("foreign.widen", "fp64[] fp32[]", function(i, to, from)
  to[i] = from[i]
end)
-- stylua: ignore end

---@param fields ea.Foreign
---@return ea.Foreign
function foreign.new(fields) return object.new(Foreign, fields, {}) end

---@param value any
---@return boolean
function foreign.is(value) return object.is(value, Foreign) end

---@param each ea.Array
---@return ea.ArrayState
local function state_of(each) return object.state(each, array.class, "a callback") end

---@param points ea.Array
---@return boolean
local function is_dense(points)
  local state = state_of(points)
  return state.pitch == state.columns and (state.first or 1) == 1
end

---@param on ea.Device of a run
---@return ea.Device # where that run keeps what is in host memory
function foreign.host_of(on) return on.name == "cpu" and on or device.resolve("cpu", 0) end

---Returns a function that evaluates points into a list of `f.width` values for each, in their
---precision and on their device. That list is `into`, or else is valid until the next call.
---@param f ea.Foreign
---@param on ea.Device of the run
---@return fun(points: ea.Array, into: ea.Array?): ea.Array
function foreign.open(f, on)
  local site = { device = f.on_device and on or foreign.host_of(on), seed = 0, round = 0 }
  local sent, packed, found = buffer.new(), buffer.new(), buffer.new()
  local returned, scaled = buffer.new(), buffer.new()
  on = site.device
  return function(points, into)
    local home, kind, rows, columns = points.device, points.type, points.rows, points.columns
    local count = rows * f.width
    if home ~= on then points = workspace.transfer(points, sent:rows(on, kind, rows, columns)) end
    if f.space then points = f.space:numbers(points, scaled) end
    if kind ~= f.type or f.dense and not is_dense(points) then
      local items = packed:rows(on, f.type, rows * columns)
      bundled.launch(site, kind == f.type and pack or narrow, rows, items, points)
      points = items
    end
    into = into or returned:rows(home, kind, count)
    local values = home == on and kind == f.type and into or found:rows(on, f.type, count)
    f.call(
      state_of(points).handle,
      state_of(values).handle,
      rows,
      columns --[[@as integer]],
      f.width
    )
    if home ~= on then return workspace.transfer(values, into) end
    if values ~= into then bundled.launch(site, widen, count, into, values) end
    return into
  end
end

---Evaluates a single point.
---@param evaluate fun(points: ea.Array): ea.Array from `foreign.open`
---@param x number[]
---@return number[] values
function foreign.at(evaluate, x)
  return evaluate(array.new({ values = { x }, device = device.resolve("cpu", 0) })):get()
end

return foreign
