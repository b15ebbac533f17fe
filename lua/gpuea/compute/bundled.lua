-- A bundled kernel is a kernel of the library's own. It declares the kinds of its arguments, so
-- `make` can build it for the CPU ahead of time, with all sizes as arguments. A card builds it for
-- the shapes of its arrays, but for any count and slices of any length. Its indices are trusted.
local array = require("gpuea.compute.array")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local object = require("gpuea.base.object")
local program = require("gpuea.compute.program")
local tables = require("gpuea.base.tables")

local bundled = {}

local ANY_COUNT = 2 ^ 30 - 1
local USUAL_LENGTH = 16 -- of a loop whose length the compiler does not know

-- For debugging, the kernels can be built when they are first used, with all their checks.
local CHECKED = os.getenv("GPUEA_CHECK_KERNELS") ~= nil

---@class ea.Bundled
---@field name string
---@field f function
---@field kinds {element: string, depth: integer}[] depth is 0 for a number, and 2 for a table
---@field positions integer[] of the arrays
---@field real? integer the position of an array that may be of either precision
---@field stream integer keys its random numbers
---@field rounding "exact"|"fused"|"fast"
---@field program? ea.Program what `bundled.obstacle` compiled
---@field captures? ea.Captures if it calls a user's functions
---@field trusted? boolean though it is built at run time
---@field objectives? integer as for the compiler

---The seed and the round key a launch's random numbers.
---@class ea.Launcher
---@field device ea.Device
---@field seed integer
---@field round integer

---@type table<string, ea.Bundled> by name
bundled.all = {}
local files = {} ---@type table<string, string> in which they are declared

---@param name string
---@param kinds string
---@param f function
---@return ea.Bundled
local function declare(name, kinds, f)
  local kernel = { name = name, f = f, kinds = {}, positions = {}, stream = core.checksum(name) }
  for element, brackets in kinds:gmatch("(%w+)([][]*)") do
    table.insert(kernel.kinds, { element = element, depth = #brackets / 2 })
    kernel.positions[#kernel.positions + 1] = brackets ~= "" and #kernel.kinds or nil
    kernel.real = kernel.real or element == "real" and #kernel.kinds or nil
  end
  assert(#kernel.kinds == debug.getinfo(f, "u").nparams - 1, name)
  return kernel
end

---Declares a kernel, at the top level of a module.
---@param name string that no other has
---@param kinds string of the arguments after `i`, as in "fp64[][] real[] integer[] integer number"
---@param f function
---@param options? {fast_math: boolean?} as for `ea.kernel`
---@return ea.Bundled
function bundled.kernel(name, kinds, f, options)
  -- A module that a cancellation cut short is loaded again, so only another file's name is taken.
  local file = debug.getinfo(f, "S").source
  assert((files[name] or file) == file, name)
  files[name] = file
  bundled.all[name] = declare(name, kinds, f)
  bundled.all[name].rounding = options and options.fast_math and "fast" or "fused"
  return bundled.all[name]
end

---Declares a kernel around a user's functions. It is built at run time, with all its checks unless
---it is `trusted`, and it rounds as LuaJIT does unless it is `fused`.
---@param name string
---@param kinds string
---@param f function
---@param options? {fused: boolean?, trusted: boolean?, objectives: integer?}
---@return ea.Bundled
function bundled.around(name, kinds, f, options)
  local kernel = declare(name, kinds, f)
  kernel.captures = require("gpuea.compute.compiler").captures()
  kernel.rounding = options and options.fused and "fused" or "exact"
  kernel.trusted, kernel.objectives = options and options.trusted, options and options.objectives
  return kernel
end

---@param kernel ea.Bundled
---@param fp64 boolean
---@param arrays table<integer, table> the shapes by position; one that is missing can be any
---@return ea.Program|table
local function compile(kernel, fp64, arrays)
  local parameters, around = {}, kernel.captures ~= nil
  for k, kind in ipairs(kernel.kinds) do
    local given, whole = arrays[k], kind.element == "integer"
    parameters[k] = kind.depth == 0 and { position = k, whole = whole, declared = whole }
      or {
        position = k,
        type = kind.element == "real" and (fp64 and "fp64" or "fp32") or kind.element,
        rows = given and not around and (given.root or given).rows or nil,
        open = not given or around or given.root ~= nil,
        columns = kind.depth == 2 and (not given or given.columns) or nil,
        pitch = given and not around and given.pitch or nil,
        group = 0,
      }
  end
  local options = { fp64 = fp64, independent = true, captures = kernel.captures }
  options.bundled, options.literal = not around, kernel.rounding == "exact"
  options.objectives = kernel.objectives
  options.trusted = kernel.trusted or not (around or CHECKED and next(arrays))
  local compiled, refusal =
    require("gpuea.compute.compiler").kernel(kernel.f, ANY_COUNT, parameters, options)
  if refusal and not around then error(refusal, 0) end
  local made = program.of(compiled, refusal, fp64, kernel.rounding) --[[@as table]]
  made.launch = program.launch_of(parameters)
  made.written = tables.map(parameters, function(each) return each.written or false end)
  return made
end

---@param kernel ea.Bundled
---@param fp64 boolean
---@return ea.Program|table
function bundled.for_any_size(kernel, fp64) return compile(kernel, fp64, {}) end

---Compiles a kernel of `bundled.around`, which must be done before it is launched.
---@param on ea.Device
---@param kernel ea.Bundled
---@param shapes {columns: integer?}[]
---@return string? obstacle why it cannot run there
---@return boolean[] written for each argument
function bundled.obstacle(on, kernel, shapes)
  local made = compile(kernel, true, shapes)
  kernel.program = made
  return program.obstacle(made, on, false, "user_kernel.c"), made.written
end

---What has been built on each device, by kernel and then by the layouts of its arrays.
---@type table<ea.Device, table<ea.Bundled, table>>
local built = setmetatable({}, { __mode = "k" })

---Names all that a kernel is built for in an array. All slices of an array have the same layout.
---@param state ea.ArrayState|table which keeps the answer
---@return string
local function layout_of(state)
  if state.root then
    local root = object.state(state.root, array.class, "slice")
    root.slice_layout = root.slice_layout or ("part of " .. layout_of(root))
    state.layout = root.slice_layout
  else
    local form = "%s %d x %d, %d %d"
    state.layout = form:format(state.type, state.rows, state.columns or 0, state.pitch, state.group)
  end
  return state.layout
end

---What runs a kernel on arrays of certain layouts.
---@class ea.Variant
---@field layouts table<integer, string> by position
---@field made? ea.Program|table unless it was built with gpuea
---@field builds table<integer, {handle: ea.Handle, cost: number, check: function?}> by count

---@param kernel ea.Bundled
---@param arrays table<integer, ea.ArrayState>
---@return boolean fp64
local function check_kinds(kernel, arrays)
  local fp64 = not kernel.real or arrays[kernel.real].type == "fp64"
  for k, state in pairs(arrays) do
    local kind = kernel.kinds[k]
    local element = kind.element == "real" and (fp64 and "fp64" or "fp32") or kind.element
    if state.type ~= element or (state.columns and 2 or 1) ~= kind.depth or state.group > 0 then
      error(("%s: argument %d is not of the declared kind"):format(kernel.name, k))
    end
  end
  return fp64
end

---@param on ea.Device
---@param kernel ea.Bundled
---@param ... ea.Array|number
---@return ea.Variant
local function variant_for(on, kernel, ...)
  local arrays, layouts, key = {}, {}, ""
  for _, k in ipairs(kernel.positions) do
    arrays[k] = object.state((select(k, ...)), array.class, kernel.name)
    layouts[k] = layout_of(arrays[k])
    key = key .. layouts[k] .. "; "
  end
  local variants, fp64 = built[on][kernel] or {}, check_kinds(kernel, arrays)
  local variant = variants[key] or { layouts = layouts, builds = {} }
  if on.name == "cpu" and not (CHECKED or kernel.program) then
    if not variants[fp64] then
      local handle, cost = core.bundled_kernel(device.handle(on), kernel.name, fp64)
      variants[fp64] = { { handle = handle, cost = cost } }
    end
    variant.builds = variants[fp64]
  else
    variant.made, variants[key] =
      variant.made or kernel.program or compile(kernel, fp64, arrays), variant
  end
  built[on][kernel], variants.last = variants, variant
  return variant
end

---@param on ea.Device
---@param variant ea.Variant
---@param count integer that chooses a card's teams
---@return table build
local function build(on, variant, count)
  local made = variant.made --[[@as table]]
  made.launch.count = count
  local handle = core.kernel(device.handle(on), made, made.launch, program.overrides)
  local function check() program.raise(made, core.kernel_fault(handle)) end
  variant.builds[count] =
    { handle = handle, cost = made.cost, check = made.checks and check or nil }
  return variant.builds[count]
end

---Queues a kernel for the individuals 1 to `count`.
---@param launcher ea.Launcher
---@param kernel ea.Bundled
---@param count integer
---@param ... ea.Array|number
function bundled.launch(launcher, kernel, count, ...)
  local given, on = { ... }, launcher.device ---@type any[], ea.Device
  built[on] = built[on] or setmetatable({}, { __mode = "k" })
  local variant, room, items = built[on][kernel] and built[on][kernel].last, count, 0
  for _, k in ipairs(kernel.positions) do
    local state = object.state(given[k], array.class, kernel.name)
    if variant and variant.layouts[k] ~= (state.layout or layout_of(state)) then variant = nil end
    -- Teams are chosen for the whole of a sliced array, so a shrinking batch builds nothing new.
    if k == 1 and state.root and state.rows == count then room = state.root.rows end
    given[k], items = state.handle, math.max(items, state.rows * (state.columns or 1))
  end
  variant = variant or variant_for(on, kernel, ...)
  room = variant.made and not kernel.program and 2 ^ math.ceil(math.log(room, 2)) or 1
  local ready = variant.builds[room] or build(on, variant, room)
  local cost = ready.cost * (variant.made and 1 or math.max(items / count / USUAL_LENGTH, 0.25))
  -- stylua: ignore
  core.launch_kernel(ready.handle, count, cost, launcher.seed, kernel.stream, launcher.round,
    unpack(given, 1, #kernel.kinds))
  if ready.check then device.watch(on, ready.check) end
end

-- Traces through a function that so many kernels share take longer than the interpreter does.
jit.off(bundled.launch)

return bundled
