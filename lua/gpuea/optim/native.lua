-- An objective that the host program has compiled itself. The Python package makes these with
-- Numba. They are private to it, as they hold addresses. kernels/optim/native.h has the rest.
local errors = require("gpuea.base.errors")
local ffi = require("ffi")

local native = {}

---@class ea.NativeOption
---@field _native number the address of an ea_native_function
---@field arrays number the address of what it reads
---@field array_bytes integer
---@field cost number
---@field parallelism number
---@field cpu_only? string why a card cannot run it
---@field card_source number the address of a function that compiles it for a card
---@field explain number the address of one that is given the point at which it failed

---@class ea.Native
---@field given ea.NativeOption
---@field cpu_only? string
---@field fail_at fun(point: string)

---@param given any
---@return boolean
function native.is(given) return type(given) == "table" and rawget(given, "_native") ~= nil end

---@param kind any
---@param address number
---@return any
local function pointer(kind, address) return ffi.cast(kind, ffi.cast("uintptr_t", address)) end

-- LuaJIT would make a new type at each mention of these.
local EXPLAIN, CARD_SOURCE =
  ffi.typeof("int (*)(const char *)"), ffi.typeof("int (*)(const char **)")

---@param given ea.NativeOption
---@param dim integer
---@return ea.Compiled
function native.objective(given, dim)
  local head = ffi.new("uintptr_t[2]", given._native, given.arrays)
  local function fail_at(point)
    pointer(EXPLAIN, given.explain)(point)
    errors.fail("the objective raised an exception")
  end
  return {
    source = "",
    data = ("\0"):rep(8 * dim) .. ffi.string(head, ffi.sizeof(head)),
    faults = { { message = "", shows_value = false } }, -- `fail_at` explains it
    cost = given.cost,
    parallelism = given.parallelism,
    branches = true,
    native = { given = given, cpu_only = given.cpu_only, fail_at = fail_at },
  }
end

---Has the host compile for a card, and adds the arrays to the data that is uploaded.
---@param spec ea.Program
function native.prepare_for_card(spec)
  if spec.source ~= "" then return end
  ---@type ea.NativeOption, any
  local given, source = spec.native.given, ffi.new("const char *[1]")
  if pointer(CARD_SOURCE, given.card_source)(source) ~= 0 then
    errors.fail("the objective could not be compiled for a card")
  end
  spec.source = ffi.string(source[0])
  spec.data = spec.data .. ffi.string(pointer("const char *", given.arrays), given.array_bytes)
end

return native
