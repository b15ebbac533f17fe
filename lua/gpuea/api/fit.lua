-- `ea.fit` for the Python package. Its arrays are too large to pass as lists, so they are copied
-- from and to the package's memory, which it holds for the length of the call.
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local ffi = require("ffi")
local fit = require("gpuea.optim.fit")
local formula = require("gpuea.optim.fit.formula")
local object = require("gpuea.base.object")

local api = {}

local PIECE_ITEMS, DOUBLE_BYTES = 2 ^ 14, 8 -- a piece's copies stay in the cache

---@class (private) ea.HostMatrix
---@field address number of contiguous doubles
---@field rows integer
---@field columns integer

---@param whole ea.Array
---@param address number
---@param copy fun(handle: ea.Handle, place: ffi.cdata*, bytes: integer)
local function by_pieces(whole, address, copy)
  local columns = whole.columns or 1
  local step = whole.device.name == "cpu" and math.ceil(PIECE_ITEMS / columns) or whole.rows
  for first = 1, whole.rows, step do
    local piece = whole:slice(first, math.min(first + step - 1, whole.rows))
    local place = ffi.cast("double *", ffi.cast("uintptr_t", address)) + (first - 1) * columns
    copy(object.state(piece, array.class, "fit").handle, place, piece.rows * columns * DOUBLE_BYTES)
    piece:free()
  end
end

---@param matrix ea.HostMatrix
---@return ea.Array
function api.upload(matrix)
  local made = array.new({ rows = matrix.rows, columns = matrix.columns, device = "cpu" })
  by_pieces(
    made,
    matrix.address,
    function(handle, place, bytes) core.restore_array(handle, ffi.string(place, bytes)) end
  )
  return made
end

---@param request {options: table, objective: ea.Foreign?, into: table<string, number>} with an
---address for each of the result's arrays that is wanted
function api.fit(request)
  local options = request.options
  if request.objective then -- It gives a value for each data point.
    options.model, request.objective.width = request.objective, options.outputs.columns
  end
  local fits = fit.fit(options) --[[@as table<string, ea.Array>]]
  for name, address in pairs(request.into) do
    by_pieces(
      fits[name],
      address,
      function(handle, place, bytes) ffi.copy(place, core.save_array(handle), bytes) end
    )
  end
end

---@param request {model: string, inputs: string[], parameters: string[]?}
---@return string[] # the formula's parameters
function api.parameters(request)
  return (
    formula.resolve(formula.parse(request.model, "f"), request.inputs, request.parameters, "f")
  )
end

return api
