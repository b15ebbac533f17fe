---@meta
-- The part of the private C module that src/bind/population.c implements.

---@class ea.Core
local core = {}

---@class ea.ProblemSpec: ea.Program
---@field name string
---@field built_in? string
---@field f? function
---@field dim integer
---@field lower number[]
---@field upper number[]
---@field maximize boolean
---@field problems? integer how many share it, each with its own data
---@field told? boolean the caller writes each fitness: see `problem.of_box`
---@field unevaluated? boolean an algorithm's first generation is left for the caller to evaluate
---@field automatic_choice? ea.Device what `auto` gave a search

---@param device ea.Handle
---@param problem ea.ProblemSpec
---@param options table<string, any>
---@param interpreter? function that the CPU calls in place of compiled code
---@return ea.Handle population
function core.population(device, problem, options, interpreter) end

---@param population ea.Handle
---@param rounds_a_replay? integer in a graph
function core.evaluate(population, rounds_a_replay) end

---@param population ea.Handle
---@param rounds integer of evaluations to add to its counts, or to take back
function core.count_rounds(population, rounds) end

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

---Raises the error of an objective that LuaJIT ran.
---@param population ea.Handle
---@return integer? code of a failed check, which is then forgotten
---@return number? culprit
function core.population_fault(population) end

---@param population ea.Handle
---@return ea.Handle genes
---@return ea.Handle fitness
function core.population_arrays(population) end

---@param population ea.Handle that is rowless
---@param points ea.Handle
---@param values ea.Handle
---@param round integer
function core.evaluate_rows(population, points, values, round) end

---@param array ea.Handle
---@return string items
function core.save_array(array) end

---@param array ea.Handle
---@param items string
function core.restore_array(array, items) end

---@param population ea.Handle
---@return table state
function core.save_population(population) end

---@param population ea.Handle
---@param state table
function core.restore_population(population, state) end
