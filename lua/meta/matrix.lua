---@meta
-- The functions of src/bind/matrix.c.

---@class ea.Core
local core = {}

---@param operation "multiply"|"cholesky"|"solve"
---@param settings table<string, any>
---@param ... ea.Handle? the arrays
---@return number multiplications
---@return "cuBLAS"|"cuSOLVER"|nil library that a card would call
function core.plan_matrix(operation, settings, ...) end

---@param operation "multiply"|"cholesky"|"solve"
---@param settings table<string, any>
---@param ... ea.Handle? the arrays
function core.run_matrix(operation, settings, ...) end

---@param device ea.Handle
---@return integer? # the first matrix of a batch that was not positive definite
function core.matrix_fault(device) end

---@return integer
function core.largest_own_matrix() end

---@param library "cuBLAS"|"cuSOLVER"
---@return string? problem
function core.missing_library(library) end
