-- Real-valued individuals on a device, and what every kind of population can do with them.
local array = require("gpuea.compute.array")
local cluster = require("gpuea.base.cluster")
local context = require("gpuea.base.context")
local core = require("gpuea.core")
local device = require("gpuea.compute.device")
local errors = require("gpuea.base.errors")
local object = require("gpuea.base.object")
local objective = require("gpuea.optim.objective")
local problem = require("gpuea.optim.problem")
local program = require("gpuea.compute.program")
local schema = require("gpuea.base.schema")
local sequence = require("gpuea.compute.sequence")
local share = require("gpuea.optim.share")
local tables = require("gpuea.base.tables")
local text = require("gpuea.base.text")

local population = {}

---@class ea.Population
---@field size integer all individuals, of every island
---@field problem ea.Problem
---@field device ea.Device
local Population = object.class("a population")
population.class = Population

-- stylua: ignore
population.LAYOUTS = {
  "auto", "s1", "s1-float2", "s1-float4", "as3", "s4", "s4-float2", "s4-float4", "warp", "block",
}

local USUAL_GENERATIONS = 1000 -- assumed when choosing a device for an algorithm

---Appends the options that every kind of population takes.
---@param own ea.Option[]
---@return ea.Option[]
function population.options(own)
  own[#own + 1] = { "seed", "integer", min = 0, help = "of its random numbers (default: --seed)" }
  own[#own + 1] = { "device", "any", help = "a device or its name (default: --device)" }
  return own
end

---@param spec ea.ProblemSpec
---@param on ea.Device
---@param insisted boolean
---@param settings table<string, any>
---@return ea.Handle
---@return boolean interpreted whether LuaJIT runs the objective
local function open(spec, on, insisted, settings)
  local host = not objective.compiles(spec, on, insisted) and objective.interpreter(spec, spec.f)
  return core.population(device.handle(on), spec, settings, host or nil), host ~= false
end

---Chooses the device. With `--device auto`, C that NVRTC cannot compile falls back to the CPU.
---@param spec ea.ProblemSpec
---@param settings table<string, any>
---@param size integer
---@return table state
local function place(spec, settings, size)
  local automatic = device.is_automatic(settings.device)
    or settings.device ~= nil and settings.device == spec.automatic_choice
  local generations = settings.algorithm == "none" and 1 or USUAL_GENERATIONS
  local on = device.resolve(settings.device, program.card_saves(spec, size, spec.dim, generations))
  local opened, handle, interpreted = pcall(open, spec, on, not automatic, settings)
  if not opened and automatic and tostring(handle):match("^NVRTC cannot") then
    program.notice_once("using the CPU: " .. tostring(handle))
    on = device.resolve("cpu", 0)
    handle, interpreted = open(spec, on, false, settings)
  elseif not opened then
    error(handle, 0)
  end
  local state = { handle = handle, device = on, insisted = not automatic }
  if spec.checks or interpreted then
    state.check = function()
      if not state.freed then program.raise(spec, core.population_fault(handle)) end
    end
  end
  return state
end

---Queues a call of the core that may evaluate.
---@param state table
---@param call function
---@param first? any
---@param second? any
function population.queue(state, call, first, second)
  sequence.step(function()
    call(state.handle, first, second)
    if state.check then device.watch(state.device, state.check) end
  end)
end

---@generic T
---@param class T
---@param source ea.Problem
---@param settings table<string, any>
---@param caller string
---@return T
function population.create(class, source, settings, caller)
  local spec = problem.spec(source, caller)
  local size = settings.size * (settings.count or 1)
  device.forbid_recording(caller)
  settings.seed = settings.seed or context.seed
  tables.update(settings, program.overrides)
  settings.told = spec.told
  settings.spread = not spec.told and cluster.ranks() > 1 and (settings.count or 1) >= cluster.size
  if settings.spread then
    local shared = tables.copy(settings)
    shared.device = tostring(settings.device):match("^%a+") -- Each rank may have another card.
    problem.check_alike(source, shared, caller)
  end
  local state = place(spec, settings, size)
  state.size, state.spec, state.box = size, spec, { lower = source.lower, upper = source.upper }
  state.islands = settings.spread and settings.count or nil
  device.mention_overflow(state.device)
  if settings.algorithm ~= "none" and not spec.unevaluated then
    population.queue(state, core.evaluate)
  end
  state.island_size = settings.size
  return object.new(class, { size = size, problem = source, device = state.device }, state)
end

---@param self ea.Population
---@param caller string
---@return table state once the errors of queued work have been raised
local function finished(self, caller)
  local state = object.state(self, Population, caller)
  device.finish(state.device, caller)
  return state
end

local OPTIONS = population.options({
  { "size", "integer", default = 100, min = 1, max = 2 ^ 30, help = "individuals" },
  { "layout", population.LAYOUTS, default = "auto", help = "how threads share them" },
  { "cache", { "auto", "shared", "l1", "off" }, default = "auto", help = "what a card favours" },
})

---Makes individuals anywhere in the problem's box. They have not been evaluated.
---@param source ea.Problem
---@param options? table
---@return ea.Population
function population.new(source, options)
  local settings = schema.apply(OPTIONS, options, "population")
  settings.algorithm = "none"
  return population.create(Population, source, settings, "population")
end

---Makes a population without individuals, whose only use is `evaluate_rows`.
---@param source ea.Problem
---@param size integer the rows for which a card's layout is chosen
---@param on ea.Device
---@param seed integer
---@return ea.Population
function population.rowless(source, size, on, seed)
  local settings = schema.apply(OPTIONS, { size = size, device = on, seed = seed }, "population")
  settings.algorithm, settings.rowless = "none", true
  return population.create(Population, source, settings, "population")
end

---@param self ea.Population
---@param points ea.Array
---@param values ea.Array
---@param round integer keys the objective's random numbers
function population.evaluate_rows(self, points, values, round)
  local state, class = object.state(self, Population, "evaluate"), array.class
  local from, to = object.state(points, class, "evaluate"), object.state(values, class, "evaluate")
  core.evaluate_rows(state.handle, from.handle, to.handle, round)
  if state.check then device.watch(state.device, state.check) end
end

---Evaluates every individual.
function Population:evaluate()
  local state = object.state(self, Population, "evaluate")
  state.counter = state.counter
    or { calls = 0, adjust = function(calls) core.count_rounds(state.handle, calls) end }
  local counter = state.counter
  sequence.step(function()
    core.evaluate(state.handle, counter.calls_a_replay)
    counter.calls = counter.calls + 1
    if state.check then device.watch(state.device, state.check) end
  end, {}, { device = state.device, counters = { counter }, heeds_latch = true })
end

---The best of all evaluations so far. It waits for the device.
---@return number? fitness nil while there has been none, or only NaN and the wrong infinity
---@return number[]? genes
function Population:best() return share.best(finished(self, "best")) end

---Returns the work that it has done so far.
---@return integer generations that have been run
---@return integer evaluations of the objective
function Population:progress()
  return core.progress(object.state(self, Population, "progress").handle)
end

---@param self ea.Population
---@param first any
---@param count any
---@param caller string
---@return table state
---@return integer first
---@return integer count
local function range(self, first, count, caller)
  local state = finished(self, caller)
  first = schema.argument({ "first", "integer", min = 1, max = state.size }, first or 1, caller)
  local rest = state.size - first + 1
  count = schema.argument({ "count", "integer", min = 0, max = rest }, count or rest, caller)
  return state, first, count
end

---A list of genes for each individual.
---@param first? integer 1 if not given
---@param count? integer all the rest if not given
---@return number[][]
function Population:genes(first, count)
  local state, from, number = range(self, first, count, "genes")
  device.check_host_room(number * state.spec.dim, "the list of genes")
  return share.read(state, core.read_genes, from, number)
end

---The objective's value for each individual, as for `genes`.
---@param first? integer
---@param count? integer
---@return number[]
function Population:fitness(first, count)
  local state, from, number = range(self, first, count, "fitness")
  return share.read(state, core.read_fitness, from, number)
end

---@param list any
---@param caller string
---@return integer
local function length_of(list, caller)
  if type(list) ~= "table" then
    errors.fail("%s: expected a list, got %s", caller, text.show(list))
  end
  return #list
end

---@param row any
---@param state table
---@param number integer
---@param clamped? boolean
---@return number[] # inside the box after rounding too
local function checked_genes(row, state, number, clamped)
  local spec, box, genes = state.spec, state.box, {}
  if type(row) ~= "table" or #row ~= spec.dim then
    local form = "set_genes: individual %d: expected a list of %s"
    errors.fail(form, number, text.count(spec.dim, "number"))
  end
  for j = 1, spec.dim do
    local gene, low, high = rawget(row, j), box.lower[j], box.upper[j]
    if clamped and type(gene) == "number" then gene = gene > low and math.min(gene, high) or low end
    if type(gene) ~= "number" or not (gene >= low and gene <= high) then
      local form = "set_genes: individual %d, variable %d: expected a number from %s to %s, got %s"
      errors.fail(form, number, j, text.number(low), text.number(high), text.show(gene))
    end
    genes[j] = math.min(math.max(gene, spec.lower[j]), spec.upper[j])
  end
  return genes
end

---@param state table
---@param rows number[][]
---@param first integer
---@param clamped? boolean
local function write_genes(state, rows, first, clamped)
  local checked = {}
  for i = 1, #rows do
    checked[i] = checked_genes(rawget(rows, i), state, first + i - 1, clamped)
  end
  share.write(state, core.write_genes, first, checked)
end

---Replaces individuals, from `first` on. The population must then be evaluated again, which `run`
---does by itself.
---@param rows number[][]
---@param first? integer
function Population:set_genes(rows, first)
  local state, from = range(self, first, length_of(rows, "set_genes"), "set_genes")
  write_genes(state, rows, from)
end

---Gives individuals a fitness that was computed elsewhere. It counts towards the best.
---@param values number[]
---@param first? integer
function Population:set_fitness(values, first)
  local state, from = range(self, first, length_of(values, "set_fitness"), "set_fitness")
  share.write(state, core.write_fitness, from, values)
end

-- By population. Views refer to its state, so in that state they would never be collected.
local views = setmetatable({}, { __mode = "k" })

---Its genes and its fitness, as arrays for kernels. They are views, not copies.
---@return ea.Array genes
---@return ea.Array fitness
function Population:arrays()
  local state = object.state(self, Population, "arrays")
  if state.islands then
    errors.fail("a kernel cannot reach islands on other ranks: make them in ea.cluster.alone")
  end
  local function view(handle, columns, set)
    return array.wrap({
      handle = handle,
      rows = state.size,
      columns = columns,
      type = state.spec.fp64 and "fp64" or "fp32",
      device = state.device,
      insisted = state.insisted,
      boxed = columns and (problem.has_one_range(state.spec) and "alike" or "each"),
      set = set,
    })
  end
  if not views[self] then
    local genes, fitness = core.population_arrays(state.handle)
    views[self] = {
      view(genes, state.spec.dim, function(rows, clamped) write_genes(state, rows, 1, clamped) end),
      view(fitness, nil, function(values) core.write_fitness(state.handle, 1, values) end),
    }
  end
  return views[self][1], views[self][2]
end

---Releases its device memory. The collector does the same, but later.
function Population:free()
  local state = object.state(self, Population, "free")
  core.free(state.handle)
  state.freed = true
  for _, view in ipairs(views[self] or {}) do
    view:free()
  end
end

function Population:__tostring()
  return ("%s of %s on %s, to %s"):format(
    getmetatable(self).__name,
    text.count(self.size, "individual"),
    self.device,
    self.problem
  )
end

return population
