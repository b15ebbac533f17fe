---@meta
-- The part of the private C module that deals with arrays and kernels.

---@class ea.Core
local core = {}

---@param device ea.Handle
---@param shape {rows: integer, columns: integer?, type: string}
---@return ea.Handle array
function core.array(device, shape) end

---@param array ea.Handle
---@param device ea.Handle
---@return ea.Handle array
function core.copy_array(array, device) end

---@param array ea.Handle
---@return integer pitch
---@return integer group
function core.array_layout(array) end

---@param array ea.Handle
---@param as_rows boolean
---@return table items a list of numbers, or of rows
function core.read_array(array, as_rows) end

---@param array ea.Handle
---@param first integer
---@param last integer
---@return ea.Handle slice
function core.slice_array(array, first, last) end

---@param array ea.Handle
---@param items number[]
function core.write_array(array, items) end

---@param array ea.Handle
---@param summary string
---@param into ea.Handle
function core.summarise(array, summary, into) end

---@param list ea.Handle
---@param into ea.Handle
function core.scan(list, into) end

---@param flags ea.Handle
---@param into ea.Handle
---@param count ea.Handle
function core.nonzero(flags, into, count) end

---@param array ea.Handle
---@param flags ea.Handle
---@param into ea.Handle
---@param count ea.Handle
function core.compact(array, flags, into, count) end

---@param array ea.Handle
---@param indices ea.Handle
---@param into ea.Handle
function core.gather_array(array, indices, into) end

---@param array ea.Handle
---@param indices ea.Handle
---@param values ea.Handle|number
function core.scatter_add(array, indices, values) end

---@param list ea.Handle
---@param indices ea.Handle
---@param values ea.Handle
---@param winners? ea.Handle
function core.scatter_min(list, indices, values, winners) end

---@param values ea.Handle
---@param objectives integer
---@param violations? ea.Handle
---@param into ea.Handle
---@param enough integer
function core.pareto_ranks(values, objectives, violations, into, enough) end

---@param values ea.Handle
---@param objectives integer
---@param ranks? ea.Handle
---@param into ea.Handle
function core.crowding_distances(values, objectives, ranks, into) end

---@param values ea.Handle
---@param objectives integer
---@param reference ea.Handle|number[]
---@param into ea.Handle
---@param exact boolean
function core.hypervolume(values, objectives, reference, into, exact) end

---@param values ea.Handle
---@param objectives integer
---@param front ea.Handle
---@param into ea.Handle
function core.igd(values, objectives, front, into) end

---Queues an operator on discrete genomes. kernels/optim/genome_job.h numbers the operations.
---@param caller string
---@param operation integer
---@param kind integer
---@param length integer
---@param ranges? ea.Handle
---@param neighbours? ea.Handle
---@param seed integer
---@param stream integer
---@param round integer
---@param to ea.Handle
---@param from? ea.Handle
---@param others? ea.Handle
---@param choice ea.Handle|integer
---@param most_choice integer
---@param count ea.Handle|integer
-- stylua: ignore
function core.genome_operator(caller, operation, kind, length, ranges, neighbours, seed, stream,
  round, to, from, others, choice, most_choice, count) end

---Queues an evaluation, a fit, predictions or bounds. kernels/optim/tree_job.h has the meanings.
---@param call table task, trees, data, ranges, where, into, rows, mean, spread, check and steps
---@param kind ea.TreesState
---@param caller string
function core.run_trees(call, kind, caller) end

---Queues the making of new trees or of children.
---@param call table children, parents, mates, how and limits
---@param kind ea.TreesState
---@param caller string
function core.vary_trees(call, kind, caller) end

---Raises the error that a primitive has met on the device, if there is one.
---@param device ea.Handle
function core.take_fault(device) end

---@param device ea.Handle
---@param program ea.Program
---@param file string
---@return string? obstacle
function core.try_native(device, program, file) end

---@param device ea.Handle
---@param program ea.Program
---@param launch table see ea_user_kernel_options
---@param overrides table
---@return ea.Handle kernel
---@return integer team the threads for each individual on a card, or 0
function core.kernel(device, program, launch, overrides) end

---@param fused? ea.Handle|false the kernel that a card has made of several calls
---@param ... table calls, each a list of a kernel, its round, its rounds a replay and its arguments
function core.run_kernels(fused, ...) end

---@param device ea.Handle the CPU
---@param name string
---@param fp64 boolean
---@return ea.Handle kernel
---@return number cost of a call, if its loops are of the usual length
function core.bundled_kernel(device, name, fp64) end

---@param kernel ea.Handle
---@param count integer
---@param cost number of one call
---@param seed integer
---@param stream integer
---@param round integer
---@param ... ea.Handle|number
function core.launch_kernel(kernel, count, cost, seed, stream, round, ...) end

---@param kernel ea.Handle
---@return integer? code of a failed check, which is then forgotten
---@return number? culprit
function core.kernel_fault(kernel) end

---@param device ea.Handle
---@param launches fun()
---@param replays integer more than one makes a graph
---@param can_stop boolean
function core.replay(device, launches, replays, can_stop) end

---@param flag ea.Handle an array, whose first item stops the replay unless it is 0
function core.end_pass(flag) end

---@param device ea.Handle
---@return integer graphs that the last replay has run
---@return integer passes that it has made, if it could stop
---@return boolean stopped
function core.replay_progress(device) end

---@param population ea.Handle of rules
---@return ea.Handle heads
---@return ea.Handle fitness
---@return table<string, integer> columns
function core.rule_arrays(population) end

---@return boolean
function core.nvrtc_in_sight() end
