-- The registry of methods. To add one, write its file in methods/ and its line in REGISTRY.
local errors = require("gpuea.base.errors")
local schema = require("gpuea.base.schema")
local tables = require("gpuea.base.tables")

local methods = {}

---A method works in stages, such as the restarts of CMA-ES, and `start` makes the state of each.
---docs/extending.md has the contract. The members after `poll` are for built-in methods only.
---@class ea.Method
---@field name string
---@field options ea.Option[]
---@field start fun(run: ea.Run, last: table?): table? a state's `method` can name another file
---@field ask fun(state: table, run: ea.Run): ea.Array|number[][]|nil
---@field tell fun(state: table, run: ea.Run, points: any, costs: any, ...: any): integer?
---@field fronts? boolean it is for several objectives
---@field poll? fun(state: table, run: ea.Run) may read from the device, to set `state.done`
---@field migrate? fun(old: table, run: ea.Run): table? a state from a checkpoint of version 1
---@field advance? fun(state: table, run: ea.Run, most: integer): integer?, integer? see `Run:step`
---@field shape? fun(t: ea.Task): integer, integer?, ea.Work? a population's size, and their number
---@field check? fun(t: ea.Task) refuses a task that is too large
---@field walks? fun(run: ea.Run): boolean whether it can `advance`, though the run is not fused
---@field fp32? boolean
---@field keeps_budget? boolean only the points that the archive knows take a batch past the budget

---What a method does beside evaluating, if that is more than breeding the genes of a population.
---@class ea.Work
---@field genes number that could be bred in the time that it takes for each point
---@field matrix? integer the rows of the square matrices that it multiplies and factors
---@field evaluations? integer to expect, in place of the budget
---@field threads? integer the most that it keeps busy on the CPU

-- stylua: ignore start
local POPULATION = { "population", "integer", min = 1, max = 2 ^ 30,
  help = "individuals, on one island; only for methods that have a population" }
local ISLANDS = { "islands", "integer", min = 1, max = 2 ^ 30, default = 16,
  help = "how many, if the algorithm is islands" }
local RESTARTS = { "restarts", { "bipop", "ipop", "none" }, default = "bipop",
  help = "how cmaes starts again (default: bipop)" }
local DIAGONAL = { "diagonal", "boolean", help = "CMA-ES learns only each variable's scale" }
local INSTANCES = { "instances", "integer", min = 1, max = 1e6, help = "runs or walkers at a time" }
local SIGMA = { "sigma", "number", min = 1e-30, max = 1,
  help = "its first steps, as a share of the range" }
local LEARNING_RATE = { "learning_rate", "number", min = 1e-30, max = 1, default = 0.05,
  help = "how far openai-es first moves, as a share of the range" }
local DECAY = { "decay", "number", min = 0.5, max = 1,
  help = "multiplies its sigma and learning_rate in each generation" }
local CROSSOVER = { "crossover", { "order", "pmx", "cycle", "edge", "uniform", "k-point", "none" },
  help = "the only one that memetic uses" }
local SEARCH = { "search", { "descent", "annealing", "tabu" }, help = "its only local search" }
-- stylua: ignore end

local function population(min, max, default)
  return { "population", "integer", min = min, max = max, default = default }
end

local SOME_ISLANDS = { "islands", "integer", min = 1, max = 2 ^ 20 }

-- A method is in the file of its name unless `file` says otherwise. Where an option has no default
-- here, the method chooses a value from the size of the problem.
local REGISTRY = {
  { name = "auto", options = { DIAGONAL, INSTANCES, SIGMA } },
  { name = "cmaes", options = { population(4, 2 ^ 16), RESTARTS, DIAGONAL, INSTANCES, SIGMA } },
  {
    name = "openai-es",
    file = "openai_es",
    options = {
      population(4, 2 ^ 20),
      tables.copy(SIGMA, { default = 0.05 }),
      LEARNING_RATE,
      DECAY,
    },
  },
  { name = "de", file = "evolution", options = { population(4, 2 ^ 30) } },
  { name = "lshade", options = { population(4, 2 ^ 28) } },
  { name = "line", options = {} },
  { name = "polish", options = { INSTANCES } },
  { name = "sqp", options = { INSTANCES } },
  { name = "hopping", options = { INSTANCES } },
  { name = "surrogate", options = { SIGMA } },
  { name = "bobyqa", options = { SIGMA } },
  { name = "ga", file = "evolution", options = { population(1, 2 ^ 30, 100) } },
  { name = "islands", file = "evolution", options = { population(1, 2 ^ 30, 32), ISLANDS } },
  { name = "pso", file = "evolution", options = { population(1, 2 ^ 30, 50) } },
  { name = "memetic", options = { population(1, 1024), SOME_ISLANDS, CROSSOVER, SEARCH } },
}

-- The methods for several objectives.
local ON_ISLANDS = { population(4, 2 ^ 28), SOME_ISLANDS }
local FRONT_REGISTRY = {
  { name = "auto", file = "fronts.auto", options = ON_ISLANDS },
  { name = "nsga2", options = ON_ISLANDS },
  { name = "nsga3", options = ON_ISLANDS },
  { name = "rvea", options = ON_ISLANDS },
}

local entries, front_entries = {}, {} -- by name
methods.NAMES = {} ---@type string[]
methods.FOR_ONE_OBJECTIVE = tables.pluck(REGISTRY, "name") ---@type string[]

---The options of all built-in methods. They have no defaults, since no method is chosen yet.
methods.OPTIONS = {} ---@type ea.Option[]

for k, entry in ipairs(tables.joined({ REGISTRY, FRONT_REGISTRY })) do
  local by_name = k <= #REGISTRY and entries or front_entries
  methods.NAMES[#methods.NAMES + 1] = not entries[entry.name] and entry.name or nil
  by_name[entry.name] = entry
  -- The first three lead the help, and give `population` its widest range.
  for _, option in ipairs({ POPULATION, ISLANDS, RESTARTS, unpack(entry.options) }) do
    local copy = tables.copy(option)
    copy.default = nil
    if not schema.find(methods.OPTIONS, option[1]) then table.insert(methods.OPTIONS, copy) end
  end
end

---@param registry table[]
---@param option? string
---@return string # its methods that have the option, as a message lists them
local function methods_with(registry, option)
  local names = {}
  for _, entry in ipairs(registry) do
    names[#names + 1] = (not option or schema.find(entry.options, option)) and entry.name or nil
  end
  return (table.concat(names, ", "):gsub(", ([^,]+)$", " or %1"))
end

---@param file string in methods/
---@return ea.Method
function methods.load(file) return require("gpuea.optim.methods." .. file) end

---Returns a built-in method. It is an error if `given` holds an option of another one.
---@param name string
---@param given table<string, any>
---@param caller string
---@param several? boolean the search has several objectives
---@return ea.Method
function methods.built_in(name, given, caller, several)
  local registry = several and FRONT_REGISTRY or REGISTRY
  local entry = (several and front_entries or entries)[name]
  if not entry and several then
    local form = "%s: %s is for one objective: for several, the algorithm is %s"
    errors.fail(form, caller, name, methods_with(registry))
  elseif not entry then
    errors.fail("%s: %s is for several objectives, so it needs the option objectives", caller, name)
  end
  for _, key in ipairs(tables.sorted_keys(given)) do
    if not schema.find(entry.options, key) then
      local others = methods_with(registry, key)
      if others == "" then
        local form = several and "one objective" or "several objectives"
        errors.fail("%s: %s is only for methods for %s", caller, key, form)
      end
      errors.fail("%s: %s is for the algorithm %s, not %s", caller, key, others, name)
    end
  end
  local method = tables.copy(methods.load(entry.file or name))
  method.name, method.options = name, entry.options
  return method
end

return methods
