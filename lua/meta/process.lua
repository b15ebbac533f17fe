---@meta gpuea.cli.process
-- The private C module that src/cli/main.c implements. Only the program has it.

local process = {}

---@param file 0|1|2 a standard file descriptor
---@return integer? columns nothing unless it is a terminal
function process.terminal_width(file) end

---@param seconds number at most 1
function process.pause(seconds) end

---For the REPL. From the first call on, Ctrl-C stops compiled loops too, never ends the process,
---and does nothing between calls.
---@param work fun(): any
---@param on_error fun(problem: any): any
---@return boolean finished
---@return any result or the error
---@return boolean interrupted
function process.attempt(work, on_error) end

return process
