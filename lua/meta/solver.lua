---@meta
-- The functions of src/bind/solver.c. gpuea.optim.solver wraps them.

---@class ea.Core
local core = {}

---@return boolean # whether NLopt can be loaded
function core.has_solvers() end

---@param options ea.SolverOptions
---@return userdata solver
function core.new_solver(options) end

---@param solver userdata
---@return number[]? x nil if it has ended
---@return boolean|string # whether it wants slopes, or why it has ended
function core.ask_solver(solver) end

---@param solver userdata
---@param values number[]
---@param slopes? number[]
function core.tell_solver(solver, values, slopes) end
