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
---@field real? integer the position of an array that may be of either precision
---@field stream integer keys its random numbers
---@field rounding "exact"|"fused"|"fast"
---@field program? ea.Program what `bundled.obstacle` compiled
---@field captures? ea.Captures if it calls a user's functions

---The seed and the round key a launch's random numbers.
---@class ea.Launcher
---@field device ea.Device
---@field seed integer
---@field round integer

---@type table<string, ea.Bundled> by name
bundled.all = {}

---@param name string
---@param kinds string
---@param f function
---@return ea.Bundled
local function declare(name, kinds, f)
  local kernel = { name = name, f = f, kinds = {}, stream = core.checksum(name) }
  for element, brackets in kinds:gmatch("(%w+)([][]*)") do
    table.insert(kernel.kinds, { element = element, depth = #brackets / 2 })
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
  assert(not bundled.all[name], name)
  bundled.all[name] = declare(name, kinds, f)
  bundled.all[name].rounding = options and options.fast_math and "fast" or "fused"
  return bundled.all[name]
end

---Declares a kernel around a user's functions. It is built at run time, with all its checks, and it
---rounds as LuaJIT does.
---@param name string
---@param kinds string
---@param f function
---@return ea.Bundled
function bundled.around(name, kinds, f)
  local kernel = declare(name, kinds, f)
  kernel.captures, kernel.rounding = require("gpuea.compute.compiler").captures(), "exact"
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
  local options = { fp64 = fp64, independent = true, literal = around, captures = kernel.captures }
  options.bundled, options.trusted = not around, not (around or CHECKED and next(arrays))
  local compiled, refusal =
    require("gpuea.compute.compiler").kernel(kernel.f, ANY_COUNT, parameters, options)
  if refusal and not around then error(refusal, 0) end
  local made = program.of(compiled, refusal, fp64, kernel.rounding) --[[@as table]]
  made.launch, made.built = program.launch_of(parameters), {}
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

---What has been built on each device, by kernel and then by shapes.
---@type table<ea.Device, table<ea.Bundled, table>>
local built = setmetatable({}, { __mode = "k" })

---A card's team is chosen for the whole of a sliced array, so a shrinking batch builds nothing new.
---@param count integer
---@param arrays table<integer, ea.ArrayState>
---@return integer
local function count_for_layout(count, arrays)
  local first = arrays[1]
  return 2
    ^ math.ceil(math.log(first and first.rows == count and (first.root or first).rows or count, 2))
end

---@param on ea.Device
---@param kernel ea.Bundled
---@param fp64 boolean
---@param arrays table<integer, ea.ArrayState>
---@return ea.Program|table
local function variant_for(on, kernel, fp64, arrays)
  local variants, shapes = built[on][kernel], fp64 and "fp64" or "fp32"
  for k = 1, #kernel.kinds do
    local given = arrays[k]
    if given then
      local form = given.root and "%s slice %d %d %d" or "%s all %d %d %d"
      shapes = form:format(shapes, (given.root or given).rows, given.columns or 0, given.pitch)
    end
  end
  variants[shapes] = variants[shapes] or compile(kernel, fp64, arrays)
  return variants[shapes]
end

---@param on ea.Device
---@param made ea.Program|table
---@param count integer that chooses a card's teams
---@return ea.Handle
---@return number cost of one call
---@return function? check
local function specialised(on, made, count)
  if not made.built[count] then
    made.launch.count = count
    local handle = core.kernel(device.handle(on), made, made.launch, program.overrides)
    local function check() program.raise(made, core.kernel_fault(handle)) end
    made.built[count] = { handle, made.cost, made.checks and check or nil }
  end
  return unpack(made.built[count])
end

---@param on ea.Device
---@param kernel ea.Bundled
---@param fp64 boolean
---@param length number the items that one call may go through
---@return ea.Handle
---@return number cost of one call
local function prebuilt(on, kernel, fp64, length)
  local variants = built[on][kernel]
  variants[fp64] = variants[fp64] or { core.bundled_kernel(device.handle(on), kernel.name, fp64) }
  return variants[fp64][1], variants[fp64][2] * math.max(length / USUAL_LENGTH, 0.25)
end

---Checks the arrays of a launch, and finds what was built for them.
---@param on ea.Device
---@param kernel ea.Bundled
---@param count integer
---@param given any[]
---@return table plan which serves for as long as the count and the arrays are the same
local function plan_for(on, kernel, count, given)
  local plan = { count = count, arrays = setmetatable({}, { __mode = "v" }), handles = {} }
  local arrays, items = {}, 0
  local fp64 = not kernel.real or given[kernel.real].type == "fp64"
  for k, kind in ipairs(kernel.kinds) do
    if kind.depth > 0 then
      local state = object.state(given[k], array.class, kernel.name)
      local element = kind.element == "real" and (fp64 and "fp64" or "fp32") or kind.element
      if state.type ~= element or (state.columns and 2 or 1) ~= kind.depth or state.group > 0 then
        error(("%s: argument %d is not of the declared kind"):format(kernel.name, k))
      end
      arrays[k], items = state, math.max(items, state.rows * (state.columns or 1))
    end
    plan.arrays[k], plan.handles[k] =
      arrays[k] and given[k], arrays[k] and arrays[k].handle or false
  end
  if kernel.program then
    plan.handle, plan.cost, plan.check = specialised(on, kernel.program, 1)
  elseif on.name == "cpu" and not CHECKED then
    plan.handle, plan.cost = prebuilt(on, kernel, fp64, items / count)
  else
    local made = variant_for(on, kernel, fp64, arrays)
    plan.handle, plan.cost, plan.check = specialised(on, made, count_for_layout(count, arrays))
  end
  return plan
end

---Queues a kernel for the individuals 1 to `count`.
---@param launcher ea.Launcher
---@param kernel ea.Bundled
---@param count integer
---@param ... ea.Array|number
function bundled.launch(launcher, kernel, count, ...)
  local given = { ... } ---@type any[]
  local on, arguments = launcher.device, #kernel.kinds
  built[on] = built[on] or setmetatable({}, { __mode = "k" })
  local variants = built[on][kernel] or {}
  local plan = variants.last
  local fits = plan and plan.count == count
  for k = 1, fits and arguments or 0 do
    fits = fits and (not plan.handles[k] or plan.arrays[k] == given[k])
  end
  if not fits then
    built[on][kernel] = variants
    plan = plan_for(on, kernel, count, given)
    variants.last = plan
  end
  for k = 1, arguments do
    given[k] = plan.handles[k] or given[k]
  end
  local seed, stream, round = launcher.seed, kernel.stream, launcher.round
  core.launch_kernel(
    plan.handle,
    count,
    plan.cost,
    seed,
    stream,
    round,
    unpack(given, 1, arguments)
  )
  if plan.check then device.watch(on, plan.check) end
end

-- Traces through a function that so many kernels share take longer than the interpreter does.
jit.off(bundled.launch)

return bundled
