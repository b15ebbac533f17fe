-- Real-valued individuals on a device, and what every kind of population can do with them.
local core = require("gpuea.core")
local device = require("gpuea.device")
local errors = require("gpuea.errors")
local object = require("gpuea.object")
local problem = require("gpuea.problem")
local schema = require("gpuea.schema")
local session = require("gpuea.session")
local text = require("gpuea.text")

local population = {}

---Tests and tuning overrule the choice of kernel here: see ea_layout_options.
---@type table<string, integer|boolean>
population.overrides = {}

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

---A guess, from sizes alone, at how long the CPU needs for some evaluations and their breeding.
---@param source ea.Problem
---@param size integer individuals in a generation
---@param generations number
---@return number
function population.cpu_seconds(source, size, generations)
  local spec = problem.spec(source, "device")
  local each = (spec.cost * 0.03 + spec.dim * 0.8) * (spec.fp64 and 1.6 or 1) + 15
  local threads = math.max(1, math.min(session.threads, size * each / 3000))
  return generations * size * each * 1e-9 / threads ^ 0.8
end

---The options that every kind takes, after its own.
---@param own ea.Option[]
---@return ea.Option[]
function population.options(own)
  own[#own + 1] = { "seed", "integer", min = 0 }
  own[#own + 1] = { "device", "any" }
  return own
end

---@generic T
---@param class T
---@param source ea.Problem
---@param settings table<string, any>
---@param caller string
---@return T
function population.create(class, source, settings, caller)
  local spec, box = problem.spec(source, caller)
  local size, plain = settings.size * (settings.count or 1), settings.algorithm == "none"
  local chosen = device.resolve(
    settings.device,
    population.cpu_seconds(source, size, plain and 1 or USUAL_GENERATIONS)
  )
  settings.seed = settings.seed or session.seed
  for key, value in pairs(population.overrides) do
    settings[key] = value
  end
  local handle = core.population(device.handle(chosen), spec, settings)
  if not plain then core.evaluate(handle) end
  local state = { handle = handle, size = size, spec = spec, box = box }
  return object.new(class, { size = size, problem = source, device = chosen }, state)
end

local OPTIONS = population.options({
  { "size", "integer", default = 100, min = 1, max = 2 ^ 30 },
  { "layout", population.LAYOUTS, default = "auto" },
  { "cache", { "auto", "shared", "l1", "off" }, default = "auto" },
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

---Evaluates every individual.
function Population:evaluate() core.evaluate(object.state(self, Population, "evaluate").handle) end

---The best of all evaluations so far. It waits for the device.
---@return number? fitness nil while there has been none, or only NaN and the wrong infinity
---@return number[]? genes
function Population:best()
  local fitness, genes = core.best(object.state(self, Population, "best").handle)
  return fitness, genes
end

---@return integer generations that have been run
---@return integer evaluations of the objective
function Population:progress()
  return core.progress(object.state(self, Population, "progress").handle)
end

---@param self ea.Population
---@param first any
---@param count any
---@param caller string
---@return ea.Handle handle
---@return integer first
---@return integer count
local function range(self, first, count, caller)
  local state = object.state(self, Population, caller)
  first = schema.argument({ "first", "integer", min = 1, max = state.size }, first or 1, caller)
  local rest = state.size - first + 1
  return state.handle,
    first,
    schema.argument({ "count", "integer", min = 0, max = rest }, count or rest, caller)
end

---A list of genes for each individual.
---@param first? integer 1 if not given
---@param count? integer all the rest if not given
---@return number[][]
function Population:genes(first, count)
  local handle, from, number = range(self, first, count, "genes")
  return core.read_genes(handle, from, number)
end

---@param first? integer
---@param count? integer
---@return number[]
function Population:fitness(first, count)
  return core.read_fitness(range(self, first, count, "fitness"))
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
---@return number[] # inside the box after rounding too
local function checked_genes(row, state, number)
  local spec, box, genes = state.spec, state.box, {}
  if type(row) ~= "table" or #row ~= spec.dim then
    errors.fail(
      "set_genes: individual %d: expected a list of %s",
      number,
      text.count(spec.dim, "number")
    )
  end
  for j = 1, spec.dim do
    local gene, low, high = rawget(row, j), box.lower[j], box.upper[j]
    if type(gene) ~= "number" or not (gene >= low and gene <= high) then
      local form = "set_genes: individual %d, variable %d: expected a number from %s to %s, got %s"
      errors.fail(form, number, j, text.number(low), text.number(high), text.show(gene))
    end
    genes[j] = math.min(math.max(gene, spec.lower[j]), spec.upper[j])
  end
  return genes
end

---Replaces individuals, from `first` on. The population must then be evaluated again, which `run`
---does by itself.
---@param rows number[][]
---@param first? integer
function Population:set_genes(rows, first)
  local handle, from, count = range(self, first, length_of(rows, "set_genes"), "set_genes")
  local state, checked = object.state(self, Population, "set_genes"), {}
  for i = 1, count do
    checked[i] = checked_genes(rawget(rows, i), state, from + i - 1)
  end
  core.write_genes(handle, from, checked)
end

---Gives individuals a fitness that was computed elsewhere. It counts towards the best.
---@param values number[]
---@param first? integer
function Population:set_fitness(values, first)
  local handle, from = range(self, first, length_of(values, "set_fitness"), "set_fitness")
  core.write_fitness(handle, from, values)
end

---Releases its device memory. The collector does the same, but later.
function Population:free() core.free(object.state(self, Population, "free").handle) end

function Population:__tostring()
  return ("%s of %s on %s, to %s"):format(
    getmetatable(self).__name,
    text.count(self.size, "individual"),
    self.device,
    self.problem
  )
end

return population
