---@meta
-- The parts of the C module for large jobs: ranks, shared and generated tables, and full cards.

---@class ea.Core
local core = {}

---@return {rank: integer, size: integer, local_rank: integer}
function core.place() end

---@param bytes string
---@return string[] # of each rank
function core.gather(bytes) end

---@param bytes string
---@param root integer
---@return string
function core.broadcast(bytes, root) end

---@param flag any
---@return integer # the ranks on which it is neither nil nor false
function core.count_ranks(flag) end

---@param on boolean whether to refuse every exchange with other ranks
function core.set_alone(on) end

---@param share ea.Handle this rank's rows
---@return ea.Handle outline all rows, with only their classes
---@return integer first of this rank's
---@return integer rows that this rank has
function core.outline(share) end

---@param share ea.Handle that has an outline
---@return ea.Handle data of all rows
function core.gather_rows(share) end

---@param columns ea.Attribute[] the class last
---@param rows integer
---@param next_piece fun(): ea.Handle, integer an array on the CPU, and its first row to take
---@param threads integer
---@return ea.Handle data
function core.generate_table(columns, rows, next_piece, threads) end

---@param device ea.Handle
---@return number # in host memory, because the card was full
function core.pinned_bytes(device) end

---@param device ea.Handle
---@return number
function core.free_bytes(device) end

---@param rows ea.Handle
---@param size integer
---@param max_conditions integer
---@return number # about what a run of a rule population takes on the device
function core.run_bytes(rows, size, max_conditions) end

---@param rows ea.Handle
---@return number # that counting has copied to the card so far
function core.streamed_bytes(rows) end

---@param card ea.Handle
---@param bytes integer
---@return number seconds to copy so many from pinned memory
function core.time_copy(card, bytes) end
