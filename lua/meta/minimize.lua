---@meta
-- The parts of the private C module that src/bind/cmaes.c, minimize.c and interrupt.c implement.

---@class ea.Core
local core = {}

---@param device ea.Handle
---@param problem ea.ProblemSpec
---@param options table a list of `ea.CmaRun`, with `seed`, `diagonal`, `external` and `floor`
---@return ea.Handle cmaes
function core.cmaes(device, problem, options) end

---@param cmaes ea.Handle
---@param generations integer
---@return integer? code of a failed check
---@return number? culprit
function core.cmaes_run(cmaes, generations) end

---It waits for the last `cmaes_tell`.
---@param cmaes ea.Handle
---@return integer # the points in a generation of the runs that have not stopped
function core.cmaes_rows(cmaes) end

---@param cmaes ea.Handle
---@param points ea.Handle an array, which gets those points
---@param first integer the row of the first one
function core.cmaes_ask(cmaes, points, first) end

---@param cmaes ea.Handle
---@param costs ea.Handle an array
---@param first integer
function core.cmaes_tell(cmaes, costs, first) end

---Sets the `cost`, `x`, `generations` and `stop` of each.
---@param cmaes ea.Handle
---@param runs ea.CmaRun[]
function core.cmaes_status(cmaes, runs) end

---@param cmaes ea.Handle
---@return string
function core.cmaes_save(cmaes) end

---@param cmaes ea.Handle
---@param bytes string
function core.cmaes_restore(cmaes, bytes) end

---@param seed integer
---@param stream integer
---@param round integer
---@param count integer
---@return number[] # so many, between 0 and 1
function core.uniform(seed, stream, round, count) end

---@param command string
---@param count integer
---@param timeout number 0 to go by the slowest answer
---@param width? integer the numbers in an answer, if they are several. A value is then a list
---@return ea.Handle workers
function core.workers(command, count, timeout, width) end

---@param workers ea.Handle
---@param lines string[] one for each point
---@param into any[] takes the values even if Ctrl-C comes, with NaN for those that are missing
---@return any[]? values nothing if a held signal came
---@return integer failures so far
---@return string cause of the latest
function core.work(workers, lines, into) end

---Exchanges chosen points with three objectives for others that add more to the hypervolume.
---@param points number[][] normalised
---@param chosen integer[] positions, which it changes
---@param fixed integer how many of the first of those stay
---@param reference number of each objective
---@param passes integer at most
function core.improve_volume(points, chosen, fixed, reference, passes) end

---@param bytes string
---@return integer # CRC-32
function core.checksum(bytes) end

function core.hold_signals() end

---@return "interrupted"|"terminated"|nil
function core.held_signal() end

---@return "interrupted"|"terminated"|nil
function core.release_signals() end

---Raises the error that Ctrl-C does.
function core.interrupt() end
