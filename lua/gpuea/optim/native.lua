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
---@field walk? ea.NativeWalk its form for a local search, if its variables are discrete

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
local FUNCTION = ffi.typeof("int (*)(const void *, const void *, double *, int, int32_t, int32_t)")

---@param given ea.NativeOption
---@param point string its bytes
function native.fail_at(given, point)
  pointer(EXPLAIN, given.explain)(point)
  errors.fail("the objective raised an exception")
end

---@param given ea.NativeOption
---@param dim integer
---@return ea.Compiled
function native.objective(given, dim)
  local head = ffi.new("uintptr_t[2]", given._native, given.arrays)
  local function fail(point) native.fail_at(given, point) end
  return {
    source = "",
    data = ("\0"):rep(8 * dim) .. ffi.string(head, ffi.sizeof(head)),
    faults = { { message = "", shows_value = false } }, -- `fail_at` explains it
    cost = given.cost,
    parallelism = given.parallelism,
    branches = true,
    native = { given = given, cpu_only = given.cpu_only, fail_at = fail },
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

---@param given ea.NativeOption
---@return fun(genes: any, results: any, phase: integer, lane: integer, team: integer): boolean
function native.caller(given)
  local call, arrays = pointer(FUNCTION, given._native), pointer("void *", given.arrays)
  return function(genes, ...) return call(genes, arrays, ...) == 0 end
end

---@param given ea.NativeOption
---@param dim integer
---@param count integer of its values
---@return function # which LuaJIT can call as it does a user's objective
function native.as_function(given, dim, count)
  local call = native.caller(given)
  ---@type any, any
  local genes, results = ffi.new("double[?]", dim), ffi.new("double[?]", count)
  return function(x)
    local values = {}
    for j = 1, dim do
      genes[j - 1] = x[j]
    end
    if not call(genes, results, 0, 0, 1) then native.fail_at(given, ffi.string(genes, 8 * dim)) end
    for m = 1, count do
      values[m] = results[m - 1]
    end
    return unpack(values)
  end
end

---The kernel around an objective with several values.
---@param spec ea.ProblemSpec
---@param count integer
---@param on ea.Device
---@return ea.Compiled
function native.kernel(spec, count, on)
  local made = native.objective(spec.native.given, spec.dim) --[[@as ea.Program]]
  if on.name == "cpu" then
    made.source = '#include "native.h"\n'
  elseif not made.native.cpu_only then
    native.prepare_for_card(made)
  end
  local sizes = "#define EA_NATIVE_GENES %d\n#define EA_NATIVE_VALUES %d\n"
  made.source = sizes:format(spec.dim, count) .. made.source
  return made
end

return native
