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
---@field tell fun(state: table, run: ea.Run, points: any, costs: any, values: ea.Array?): integer?
---@field poll? fun(state: table, run: ea.Run) may read from the device, to set `state.done`
---@field migrate? fun(old: table, run: ea.Run): table? a state from a checkpoint of version 1
---@field advance? fun(state: table, run: ea.Run, most: integer): integer?, integer? see `Run:step`
---@field shape? fun(t: ea.Task): integer, integer?, ea.Work? a population's size, and their number
---@field check? fun(t: ea.Task) refuses a task that is too large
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
-- stylua: ignore end

local function population(min, max, default)
  return { "population", "integer", min = min, max = max, default = default }
end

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
}

local entries = {} -- by name
methods.NAMES = {} ---@type string[]

---The options of all built-in methods. They have no defaults, since no method is chosen yet.
methods.OPTIONS = {} ---@type ea.Option[]

for k, entry in ipairs(REGISTRY) do
  methods.NAMES[k], entries[entry.name] = entry.name, entry
  -- The first three lead the help, and give `population` its widest range.
  for _, option in ipairs({ POPULATION, ISLANDS, RESTARTS, unpack(entry.options) }) do
    local copy = tables.copy(option)
    copy.default = nil
    if not schema.find(methods.OPTIONS, option[1]) then table.insert(methods.OPTIONS, copy) end
  end
end

---@param option string
---@return string # the methods that have it, as a message lists them
local function methods_with(option)
  local names = {}
  for _, entry in ipairs(REGISTRY) do
    names[#names + 1] = schema.find(entry.options, option) and entry.name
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
---@return ea.Method
function methods.built_in(name, given, caller)
  local entry = entries[name]
  for _, key in ipairs(tables.sorted_keys(given)) do
    if not schema.find(entry.options, key) then
      errors.fail("%s: %s is for the algorithm %s, not %s", caller, key, methods_with(key), name)
    end
  end
  local method = tables.copy(methods.load(entry.file or name))
  method.name, method.options = name, entry.options
  return method
end

return methods
