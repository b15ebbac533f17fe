---@meta
-- The functions of src/bind/sums.c. A list is one output of one sum, and a rule goes by its number.

---@class ea.Core
local core = {}

---@param rows ea.Handle
---@param plans {train: string|false, test: string|false, ridge: number}[]
---@param options table `max_rules`, `linear`, the number of the `positive` class, and `trends`
---@return ea.Handle sums
function core.sums(rows, plans, options) end

---@param sums ea.Handle
---@param seed integer
---@return ea.Goal[] # by list
function core.set_sum_gradients(sums, seed) end

---Forgets all other rules that no term or candidate has.
---@param sums ea.Handle
---@param rules ea.Conditions[]
---@param numbers integer[]
function core.define_sum_rules(sums, rules, numbers) end

---@param sums ea.Handle
---@param numbers integer[][] by list
function core.propose_rules(sums, numbers) end

---@param sums ea.Handle
---@param step "refit"|"propose_linear"|"add_best"|"prune"
function core.step_sums(sums, step) end

---@param sums ea.Handle
---@param sum integer
---@param paused boolean
function core.pause_sum(sums, sum, paused) end

---@param sums ea.Handle
---@param sum integer
---@return ea.SumLoss
function core.measure_sum(sums, sum) end

---@param sums ea.Handle
---@param sum integer
---@param unit number of which the weights become multiples, or 0 for the digits that matter
---@return ea.CoreTerm[][] # by output
function core.read_sum(sums, sum, unit) end

---@param sums ea.Handle
---@param sum integer
---@param outputs ea.CoreTerm[][]
function core.write_sum(sums, sum, outputs) end
