---@meta
-- The part of the private C module that src/bind/population.c implements.

---@class ea.Core
local core = {}

---@class ea.ProblemSpec
---@field name string
---@field built_in string
---@field cost number rough operations in one evaluation
---@field spread number iterations that a team can share
---@field dim? integer
---@field lower? number[]
---@field upper? number[]
---@field fp64? boolean
---@field maximize? boolean
---@field fast_math? boolean

---@param device ea.Handle
---@param problem ea.ProblemSpec
---@param options table<string, any>
---@return ea.Handle population
function core.population(device, problem, options) end

---@param population ea.Handle
function core.evaluate(population) end

---@param population ea.Handle
---@param generations integer
---@param schedule? table
function core.run(population, generations, schedule) end

---@param population ea.Handle
---@param migration table
function core.migrate(population, migration) end

---@param population ea.Handle
---@return integer generations
---@return integer evaluations
function core.progress(population) end

---@param population ea.Handle
---@return number? fitness
---@return number[]? genes
function core.best(population) end

---@param population ea.Handle
---@param first integer
---@param count integer
---@return number[][]
function core.read_genes(population, first, count) end

---@param population ea.Handle
---@param first integer
---@param rows number[][]
function core.write_genes(population, first, rows) end

---@param population ea.Handle
---@param first integer
---@param count integer
---@return number[]
function core.read_fitness(population, first, count) end

---@param population ea.Handle
---@param first integer
---@param values number[]
function core.write_fitness(population, first, values) end
